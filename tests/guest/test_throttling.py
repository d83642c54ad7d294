"""Real throttling of samples, which needs a lowered rate limit and so a guest."""

import json

import pytest
from guest import run_in_guest
from support import audit_file

pytestmark = pytest.mark.xdist_group("throttling")

SCRIPT = """
echo 250 > /proc/sys/kernel/perf_event_max_sample_rate
perf record -B -N -e cpu-clock -c 1000000 --switch-events -o fast.data -- workload spin -d 3
again=$(cpuwhy audit fast.data | sed -n 's/^ *-> //p' | sed 's/fast.data/again.data/')
eval "$again"
cpuwhy audit -e cpu-clock -c 1000000 --json -o live.json -- workload spin -d 3
cpuwhy profile -g --json -o profile.json -- workload spin -d 5
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    return run_in_guest(folder, SCRIPT, cpus=1, programs=["perf"], paced=True)


def check_throttled(event):
    assert event["verdict"] == "biased"
    assert event["throttled"] > event["expected"] / 2
    assert abs(event["unexplained"]) <= 0.05 * event["expected"], event


def test_throttles_explain_perfs_shortfall_and_the_suggested_rate_works(files):
    (fast,), (again,) = audit_file(files / "fast.data"), audit_file(files / "again.data")
    check_throttled(fast)
    assert again["verdict"] == "sound", again
    assert again["throttled"] <= 0.1 * again["expected"], again


def test_they_explain_a_live_experiments_too(files):
    check_throttled(*json.loads((files / "live.json").read_text())["events"])


def test_our_profile_stays_sound_under_the_same_limit(files):
    result = json.loads((files / "profile.json").read_text())
    (event,) = result["audit"]["events"]
    assert event["verdict"] == "sound", event
    assert event["received"] >= 50
    assert any(
        row["symbol"] == "act_spin" and row["total_share"] > 0.8 for row in result["symbols"]
    )
