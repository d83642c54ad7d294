"""periodic-spike on real programs, against their own clocks. All run side by side, once."""

import contextlib
import json
import os
import shlex
import statistics
import subprocess

import pytest
from live import need_root, need_two_cpus, started, wait_for
from support import CPUWHY, MS, WORKLOAD, findings, run

SECONDS = 15
# The bursts start together, so they must not share a CPU. Each is (CPU, nice, words).
CASES = {
    "bursty": (0, -15, ["bursts"]),
    "steady": (0, -15, ["periodic", "--period", "10.3ms", "--work", "1ms"]),
    "neighbour": (1, -15, ["bursts", "--period", "2s", "--name", "backup"]),
    "victim": (1, -10, ["spin"]),
    "single": (1, -15, ["bursts", "--period", "1000s"]),
}
# Where each session is a scheduling group, a thread's nice value counts only within its own.
NICED = 'test ! -e /proc/self/autogroup || echo $0 > /proc/self/autogroup; exec nice -n $0 "$@"'


class Case:
    def __init__(self, trace, process):
        lines = [line.split() for line in process.communicate(timeout=60)[0].splitlines()]
        self.pid = process.pid
        self.bursts = [(int(line[1]), int(line[2])) for line in lines if line[0] == "burst"]
        self.found = [f for f in findings(trace, "-p", self.pid) if f["id"] == "periodic-spike"]

    def own(self):
        return [finding for finding in self.found if finding["evidence"]["load"] != "queueing"]

    def check(self, finding):
        evidence = finding["evidence"]
        steps = [after[0] - before[0] for before, after in zip(self.bursts, self.bursts[1:])]
        assert (evidence["cause"], evidence["culprit_pid"]) == ("work", self.pid)
        assert evidence["period_ns"] == pytest.approx(statistics.mean(steps), rel=0.15)
        assert evidence["burst_ns"] == pytest.approx(300 * MS, rel=0.3)
        assert evidence["hot_function"] == "rebuild_index"
        assert any(a < evidence["end_ns"] and evidence["start_ns"] < b for a, b in self.bursts)


@pytest.fixture(scope="module")
def stage(tmp_path_factory, has_bpf):
    """The cases, and what a live `explain` of the whole machine made of them."""
    need_two_cpus()
    need_root()
    cache, cpus = tmp_path_factory.mktemp("cache"), sorted(os.sched_getaffinity(0))
    with contextlib.ExitStack() as stack:

        def start(nice, *words, **options):
            words = "setsid", "sh", "-c", NICED, nice, *words
            return stack.enter_context(started(*words, stdout=subprocess.PIPE, **options))

        environment = {**os.environ, "XDG_CACHE_HOME": str(cache)}
        tracer = start(-15, CPUWHY, "explain", "--json", "-d", SECONDS, env=environment)
        wait_for(lambda: any(path.is_file() for path in cache.rglob("*")))
        processes = {
            name: start(nice, "taskset", "-c", cpus[cpu], WORKLOAD, *words, "-d", SECONDS)
            for name, (cpu, nice, words) in CASES.items()
        }
        live = json.loads(tracer.communicate(timeout=60)[0])
        (trace,) = cache.rglob("*.trace")
        return {name: Case(trace, process) for name, process in processes.items()}, live


def risen(finding):
    changes = json.loads(run(*shlex.split(finding["command"])[1:], "--json").stdout)["changes"]
    return {row["name"] for row in changes if row["change"] > 0.1}


def test_a_burst_from_one_function_of_a_steady_program(stage):
    case = stage[0]["bursty"]
    (finding,) = case.own()
    case.check(finding)
    assert "indexer" in risen(finding)


def test_a_bursty_neighbour(stage):
    cases, _ = stage
    neighbour = cases["neighbour"]
    (finding,) = (f for f in cases["victim"].found if f["evidence"]["culprit"] == "backup")
    neighbour.check(finding)
    assert finding["subject"]["pid"] == cases["victim"].pid
    assert "backup" in risen(finding)


def test_a_live_trace_of_the_machine_names_both(stage):
    cases, live = stage
    found = [finding for finding in live["findings"] if finding["id"] == "periodic-spike"]
    for case in cases["bursty"], cases["neighbour"]:
        (finding,) = (f for f in found if f["evidence"]["culprit_pid"] == case.pid)
        case.check(finding)


def test_a_steady_load_and_a_single_burst_are_not_periodic(stage):
    cases, _ = stage
    assert len(cases["single"].bursts) == 1
    assert cases["steady"].own() == cases["single"].own() == cases["victim"].own() == []
