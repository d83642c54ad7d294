"""Sixteen CPUs on two memory nodes, traced at once with one reader and with several."""

import pytest
from guest import run_in_guest
from support import by, report, threads

# The inner recorder's analysis waits for its output to be read, so its readers do all the draining.
SCRIPT = """
cat > act <<END
for task in /proc/\\$PPID/task/*; do grep Cpus_allowed_list \\$task/status; done > places
workload periodic --name tick --cpus 16 --period 50ms --work 2ms -d 1 &
workload uneven --name meet --cpus 16 --threads 16 --work 1ms -d 1
wait
touch acted
END
cpuwhy record --stacks none --readers 1 -o one.trace -- sh -c '
    cpuwhy record --stacks none --readers 4 -o - -- sh act |
        { until [ -e acted ]; do sleep 0.2; done; cat > four.trace; }'
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return run_in_guest(tmp_path_factory.mktemp("guest"), SCRIPT, cpus=16, nodes=2)


@pytest.mark.xdist_group("readers")
def test_the_ledger_adds_up_and_is_the_same_with_one_reader_and_with_four(files):
    one, four = files / "one.trace", files / "four.trace"
    for trace in one, four:
        result = report("cpus", "-i", trace)  # which checks the sums
        assert sorted(by("cpu", result["cpus"])) == list(range(16))
        # A wake-up that reaches a thread before it sleeps is the kernel's doing, and loses nothing.
        assert {key for key, count in result["quality"].items() if count} <= {"stale_wakeups"}
        assert not any(row["unknown_ns"] for row in result["cpus"])

    wanted, found = threads(one, "-p", "workload"), threads(four, "-p", "workload")
    assert len(found) > 16 and found.keys() == wanted.keys()
    for tid, row in found.items():
        for key in "slices", "preemptions", "migrations":
            assert row[key] == wanted[tid][key], (tid, key)


@pytest.mark.xdist_group("readers")
def test_each_reader_stays_on_its_own_cpus_of_one_node(files):
    places = [line.split()[1] for line in (files / "places").read_text().splitlines()]
    assert sorted(places) == sorted(["0-15", "0,2,4,6", "8,10,12,14", "1,3,5,7", "9,11,13,15"])
