"""Debian's own kernel, whose verifier may refuse what a newer one loads. Emulated time is rough, so
these assert on counts and structure."""

import pytest
from guest import run_in_guest
from support import MS, chain, findings, report, sites, threads

pytestmark = pytest.mark.xdist_group("debian")

SCRIPT = """
cpuwhy record -o crowd.trace -- workload spin --threads 16 --cpus 4 -d 2

cpuwhy record -o lock.trace -- workload lock -d 2
cpuwhy record --stacks all --unwind fp -o fp.trace -- workload lock -d 0.5

echo +cpu > /sys/fs/cgroup/cgroup.subtree_control
mkdir -p /sys/fs/cgroup/limited/inner
echo 10000 > /sys/fs/cgroup/limited/cpu.max
echo +cpu > /sys/fs/cgroup/limited/cgroup.subtree_control
cpuwhy record -o quota.trace -- sh -c '
    echo $$ > /sys/fs/cgroup/limited/inner/cgroup.procs; exec workload spin -d 3'

mkdir /sys/fs/cgroup/shared
echo 40000 > /sys/fs/cgroup/shared/cpu.max
cpuwhy record -o shared.trace -- sh -c '
    echo $$ > /sys/fs/cgroup/shared/cgroup.procs; exec workload spin --threads 4 --cpus 4 -d 2'
cp /sys/fs/cgroup/shared/cpu.stat shared.stat

tracing=/sys/kernel/tracing
mount -t tracefs none $tracing
echo 0 > $tracing/tracing_on
echo 16384 > $tracing/buffer_size_kb
echo 1 > $tracing/options/record-tgid
echo 'sched:* irq:* irq_vectors:*' > $tracing/set_event
echo 1 > $tracing/tracing_on
cpuwhy record -o both.trace -- workload lock -d 1
echo 0 > $tracing/tracing_on
cat $tracing/trace > both.txt
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return run_in_guest(tmp_path_factory.mktemp("guest"), SCRIPT)


def test_oversubscription_is_found_and_nothing_is_unknown(files):
    assert findings(files / "crowd.trace")[0]["id"] == "oversubscribed"
    result = report("threads", "-i", files / "crowd.trace", "--system-wide")
    # Waking a thread that has not yet gone to sleep is the kernel's normal way, and loses nothing.
    assert {key for key, count in result["quality"].items() if count} <= {"stale_wakeups"}
    assert not any(row["unknown_ns"] for row in result["threads"])


def test_the_lock_has_its_chain_and_its_stack(files):
    lock = sites(files / "lock.trace")[0]
    assert chain(lock)[:2] == [("worker", "lock"), ("holder", "timer")]
    assert (lock["object"], lock["function"]) == ("contended", "take_turns")
    assert any("futex" in frame for frame in lock["stack"][: lock["kernel_frames"]])
    by_fp = sites(files / "fp.trace")[0]
    assert 0 < by_fp["kernel_frames"] < len(by_fp["stack"])


def test_a_quota_on_a_parent_in_cgroup_version_2(files):
    (row,) = [row for row in threads(files / "quota.trace").values() if row["comm"] == "spinner"]
    assert row["throttled_ns"] / row["wall_ns"] == pytest.approx(0.88, abs=0.08)
    first = findings(files / "quota.trace")[0]
    assert (first["id"], first["subject"]["cgroup"]) == ("cgroup-throttled", "/limited")


def test_one_thread_to_a_cpu_is_throttled_as_long_as_the_kernel_says(files):
    counts = dict(line.split() for line in (files / "shared.stat").read_text().splitlines())
    rows = threads(files / "shared.trace").values()
    kernels_ns = 1000 * int(counts["throttled_usec"])
    # Threads that share a CPU for a while count its time more than once.
    assert 0.85 * kernels_ns < sum(row["throttled_ns"] for row in rows) < 4 * 2200 * MS
    assert sum(row["queued_ns"] for row in rows) < 0.2 * kernels_ns


def test_bpf_and_the_kernels_text_trace_agree(files):
    ours, theirs = (threads(files / name, "-p", "workload") for name in ("both.trace", "both.txt"))
    assert ours.keys() == theirs.keys() and len(ours) == 4
    for tid, row in ours.items():
        if tid != row["pid"]:
            counts = "comm", "pid", "slices", "preemptions", "migrations"
            assert [row[key] for key in counts] == [theirs[tid][key] for key in counts]
            assert row["wall_ns"] == pytest.approx(theirs[tid]["wall_ns"], rel=0.05)
