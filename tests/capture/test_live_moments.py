"""What one slow moment needs of a trace: when timers were due, and stacks of its own."""

import json
from pathlib import Path

import moments
import pytest
import recording as rec
from live import need_root, on
from support import CPUWHY, MS, SECOND, US, run

TRACE = Path("trace")
TRACEPOINTS = "sched:sched_switch", "sched:sched_waking", "timer:hrtimer_*"


@pytest.fixture(scope="module")
def program(program):
    return program(*moments.SOURCE)


@on("bpf")
@pytest.mark.parametrize("shift", [0, 100000], ids=["host", "time namespace"])
def test_each_timer_was_due_when_the_program_asked(backend, program, shift):
    need_root()
    words = CPUWHY, "record", *backend, "-o", TRACE, "--", program, "timers"
    printed = run("--time", "--fork", f"--monotonic={shift}", *words, program="unshare").stdout
    moments.check_timers(TRACE, printed)


def test_perfs_tracepoints_tell_the_same(home, program):
    """The kernel reads its clock a moment before it traces the expiry."""
    need_root()
    events = [word for name in TRACEPOINTS for word in ("-e", name)]
    words = "record", "-aBN", "-k", "mono", "-o", "perf.data", *events, "--", program, "timers"
    printed = run(*words, program="perf").stdout
    Path("script").write_text(run("script", "-i", "perf.data", "--ns", program="perf").stdout)
    for source in "perf.data", "script":
        run("record", "-f", "-i", source, "-o", TRACE)
        moments.check_timers(TRACE, printed, margin_ns=100 * US)


@on("bpf")
def test_a_brief_burst_is_named_by_the_timer_that_lands_in_it(backend, program):
    need_root()
    run("record", *backend, "-o", TRACE, "--", "sh", "-c", moments.against_cyclictest(program, 3))
    moments.check_interrupted(TRACE)


@on("bpf", "perf")
def test_the_worst_wake_up_is_the_one_that_cyclictest_reports(backend, program):
    need_root()
    script = moments.against_cyclictest(program, 30)
    run("stalls", *backend, "--json", "-o", "out", "--", "sh", "-c", script)
    moments.check_against_cyclictest(json.loads(Path("out").read_text()), "cyclictest", 30)


@on("bpf", "perf")
def test_one_long_wait_at_a_busy_lock_has_its_own_stack_and_so_has_the_holder(backend, program):
    """Only one in twenty of the waits there is sampled."""
    run("record", *backend, "-o", TRACE, "--", program, "lock", 450)
    left, stacks, long_sleeps = {}, {}, []
    for event in rec.events(TRACE):
        if event.kind == rec.STACK:
            stacks[event.tid] = event.name
        elif event.kind == rec.SWITCH:
            left[event.current] = event.time
            stack = stacks.pop(event.tid, "")
            if 400 * MS < event.time - left.pop(event.tid, event.time) < 10 * SECOND:
                long_sleeps.append(stack)
    for function in "take", "hold":
        assert any(f"\t{function}\t{program}" in stack for stack in long_sleeps)
