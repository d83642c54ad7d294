"""Checks recordings of tests/programs/moments.c, here and from guests."""

import recording as rec
from support import US

SOURCE = "moments.c", "gcc", "-O1", "-fno-inline", "-fno-optimize-sibling-calls", "-static"
SLACK_NS = 300 * US
WITH_SLACK = {"monotonic", "realtime", "boottime", "futex", "poll"}
KINDS = {*WITH_SLACK, "signal", "timerfd"}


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
