"""Real throttling of perf's samples, which needs a lowered rate limit and so a guest."""

from guest import run_in_guest
from support import audit_file

SCRIPT = """
echo 250 > /proc/sys/kernel/perf_event_max_sample_rate
perf record -B -N -e cpu-clock -c 1000000 --switch-events -o fast.data -- workload spin -d 3
again=$(cpuwhy audit fast.data | sed -n 's/^ *-> //p' | sed 's/fast.data/again.data/')
eval "$again"
"""


def test_throttles_explain_the_shortfall_and_the_suggested_rate_works(tmp_path):
    files = run_in_guest(tmp_path, SCRIPT, cpus=1, programs=["perf"])
    (fast,), (again,) = audit_file(files / "fast.data"), audit_file(files / "again.data")
    assert fast["verdict"] == "biased"
    assert fast["throttled"] > fast["expected"] / 2
    assert abs(fast["unexplained"]) <= 0.05 * fast["expected"], fast
    assert again["verdict"] == "sound", again
    assert again["throttled"] <= 0.1 * again["expected"], again
