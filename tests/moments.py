"""Checks recordings of tests/programs/moments.c, here and from guests."""

import re
from pathlib import Path

import pytest
import recording as rec
from support import MS, US

SOURCE = "moments.c", "gcc", "-O1", "-fno-inline", "-fno-optimize-sibling-calls", "-static"
SLACK_NS = 300 * US
WITH_SLACK = {"monotonic", "realtime", "boottime", "futex", "poll"}
KINDS = {*WITH_SLACK, "signal", "timerfd"}


def against_cyclictest(program, ms):
    """A shell script in which bursts of that length hold cyclictest back, on one CPU. They start
    once its thread has its priority."""
    return f"""
        taskset 1 cyclictest -q -N -p 10 -i 500 --default-system > cyclictest &
        while kill -0 $! && ! cut -d " " -f 40 /proc/$!/task/*/stat | grep -qx 10; do
            sleep 0.1
        done
        taskset 1 {program} burst {ms}; kill $!; wait
    """


def timers(trace, tid=None):
    return [e for e in rec.events(trace) if e.kind == rec.TIMER and tid in (None, e.tid)]


def check_timers(trace, printed, margin_ns=0):
    """Returns the waker contexts. A thread that is held up may find its time past and not sleep,
    so each kind of timer need be seen only once."""
    tid, *lines = printed.splitlines()
    waits = [(name, int(low), int(high)) for name, low, high in map(str.split, lines)]
    seen = {}
    for event in timers(trace, int(tid)):
        due = rec.due(event)
        for name, low, high in waits:
            if low - margin_ns - US < due <= high + margin_ns:
                seen[name] = event
                break
        else:
            assert margin_ns, f"nothing was due at {due}"
    assert seen.keys() == KINDS
    assert {name: e.current for name, e in seen.items()} == {
        name: SLACK_NS * (name in WITH_SLACK) for name in KINDS
    }
    return {event.flags for event in seen.values()}


def check_interrupted(trace):
    stacks = [event.name for event in timers(trace) if event.name]
    bursts = [stack for stack in stacks if "\thog_briefly\t" in stack]
    assert bursts and all("\tmain\t" in stack and "[kernel]" not in stack for stack in bursts)


def check_against_cyclictest(result, summary, burst_ms):
    """cyclictest reads its clock a little after it is switched in. What strikes in between is its
    latency and not ours, so the bursts must be far longer than its period and than other noise."""
    found = re.search(r"\( *(\d+)\).*Max: *(\d+)", Path(summary).read_text())
    tid, worst_ns = map(int, found.groups())
    (row,) = [row for row in result["periodic"] if row["tid"] == tid]
    assert result["measured_from"] == "timer"
    # perf's due times trail the kernel's by up to 100 us, and a period is taken over 256 cycles.
    margin_ns = 0 if result["source"]["backend"] == "bpf" else 100 * US / 256
    assert row["period_ns"] == pytest.approx(500 * US, rel=0, abs=margin_ns)
    assert worst_ns > (burst_ms - 1) * MS
    assert row["worst_wakeup_ns"] == pytest.approx(worst_ns, rel=0.05)
    stalls = [stall for stall in result["stalls"] if stall["tid"] == tid]
    assert "hog_briefly" in [part["function"] for stall in stalls for part in stall["parts"]]
