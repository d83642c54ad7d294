"""A command that loads fewer hooks has the figures of a recording that was made with all."""

import json
from pathlib import Path

import pytest
from live import AHEAD, quota, read_marks
from support import CPUWHY, MS, WORKLOAD, by, report, run

pytestmark = pytest.mark.alone

SITES_AND_TIMERS = {"sites", "timers", "stacks"}
COMMANDS = {
    "on": (["cpudist", "-L"], SITES_AND_TIMERS | {"wakeups"}),
    "off": (["cpudist", "-L", "-O"], SITES_AND_TIMERS),
    "queued": (["runqlat", "-L"], SITES_AND_TIMERS),
    "threads": (["threads"], SITES_AND_TIMERS),
}


def endings(histogram):
    keys = "preempted", "blocked", "exited", "new", "throttled"
    return {key: sum(bucket[key] for bucket in histogram["buckets"]) for key in keys}


def test_a_throttled_thread_that_sleeps_has_the_same_figures():
    """Each tracer is the program of the next, so that all see the whole act."""
    with quota(20) as (inside, throttled_ns):
        words = *inside, *AHEAD, WORKLOAD, "periodic", "--period", "10ms", "--work", "4ms", "-d", 1
        words = CPUWHY, "record", "-o", "all.trace", "--", *words, "--marks", "marks"
        for name, (command, _) in COMMANDS.items():
            words = CPUWHY, *command, "--json", "-o", name, "--", *words
        run(*words[1:])
        assert throttled_ns() > 100 * MS
    ((first, *_),) = read_marks()

    for name, (command, unseen) in COMMANDS.items():
        live, full = json.loads(Path(name).read_text()), report(*command, "-i", "all.trace")
        assert set(live["source"]["unseen"]) == unseen
        table = "threads" if name == "threads" else "histograms"
        own, wanted = (by("tid", result[table])[first.tid] for result in (live, full))
        # Each tracer reads the clock for itself, some microseconds after the last.
        terms = "running_ns", "throttled_ns", "blocked_ns"
        for key in terms if name == "threads" else ["total_ns"]:
            assert own[key] == pytest.approx(wanted[key], rel=0.05, abs=20 * MS), (name, key)
        if name != "threads":
            assert endings(own) == pytest.approx(endings(wanted), abs=2), name
            assert endings(own)["throttled"] > 2
