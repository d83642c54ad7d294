"""When a wake-up's timer was due, from the tracepoints of high-resolution timers."""

from pathlib import Path

import ctf
import pytest
import recording as rec
from ftrace import BASE_NS, Text
from support import MS, report, run
from trace_dat import TraceDat

A, B, FIRST, SECOND = 11, 12, 4000, 8000


def clock(ms):
    """The timers' own, which is not the trace's."""
    return round((ms + 700) * MS)


class Timers(Text):
    def __init__(self):
        super().__init__()
        self.switch(0, 0, A, "S", 0).switch(0.001, 1, B, "S", 0)

    def start(self, ms, timer, due, slack=0, cpu=0):
        times = f"expires={clock(due + slack)} softexpires={clock(due)}"
        return self.line(ms, cpu, "hrtimer_start", f"hrtimer={timer} {times}")

    def expire(self, ms, timer, now=None):
        return self.line(ms, 0, "hrtimer_expire_entry", f"hrtimer={timer} now={clock(now or ms)}")

    def exit(self, ms, timer):
        return self.line(ms, 0, "hrtimer_expire_exit", f"hrtimer={timer}")

    def fire(self, ms, timer, tid, now=None):
        return self.expire(ms, timer, now).waking(ms + 0.01, 0, tid).exit(ms + 0.02, timer)

    def flags(self, flags):
        self.lines[-1] = self.lines[-1].replace("d..2.", flags)
        return self


def due(trace):
    run("record", "-f", "-i", trace, "-o", "converted")
    timers = [event for event in rec.events(Path("converted")) if event.kind == rec.TIMER]
    return [(e.tid, (rec.due(e) - BASE_NS) / MS, e.current / MS) for e in timers]


@pytest.mark.parametrize("form", ["text", "trace.dat", "ctf"])
def test_two_timers_of_one_interrupt_one_started_on_another_cpu(save, form):
    text = Timers().start(1, FIRST, due=10, slack=0.05).start(2, SECOND, due=11, cpu=1)
    text.fire(12, FIRST, A).fire(12.5, SECOND, B, now=12).switch(13, 0, 0, "R", A)
    if form == "ctf":
        ctf.write(trace := Path("lttng"), ctf.Lttng(text).files())
    else:
        trace = save(TraceDat(text) if form == "trace.dat" else text)
    assert due(trace) == [(A, 10, 0.05), (B, 11, 0)]
    assert "timers" not in report("cpus", "-i", trace)["source"]["unseen"]


def test_the_last_start_counts_and_only_once(save):
    text = Timers().start(1, FIRST, due=5).start(2, FIRST, due=10)
    assert due(save(text.fire(12, FIRST, A).fire(20, FIRST, B))) == [(A, 10, 0)]


def test_a_start_before_a_loss_may_not_be_the_last(save):
    assert due(save(Timers().start(1, FIRST, due=5).lost(1, 3).fire(12, FIRST, A))) == []


def test_a_wake_up_after_the_callback_is_not_the_timers(save):
    text = Timers().start(1, FIRST, due=5).expire(6, FIRST).exit(6.01, FIRST)
    assert due(save(text.waking(6.02, 0, A))) == []


def test_without_exits_only_a_prompt_first_wake_up_is(save):
    text = Timers().start(1, FIRST, due=5).start(2, SECOND, due=7)
    text.expire(6, FIRST).waking(6.01, 0, A).waking(6.02, 0, B).expire(8, SECOND).waking(9, 0, B)
    assert due(save(text)) == [(A, 5, 0)]


def test_a_hardirq_in_a_softirqs_timer_wakes_for_itself(save):
    text = Timers().start(1, FIRST, due=5).expire(6, FIRST).flags("..s2.")
    text.waking(6.01, 0, A).flags("d.H2.").waking(6.02, 0, B).flags("d.s2.")
    assert due(save(text)) == [(B, 5, 0)]


@pytest.mark.parametrize("fields", ["hrtimer=(____ptrval____) now=706000000", "hrtimer=4000", ""])
def test_a_timer_that_cannot_be_read_costs_nothing_else(save, fields):
    text = Timers().start(1, FIRST, due=5).line(6, 0, "hrtimer_expire_entry", fields)
    result = report("cpus", "-i", save(text.waking(6.01, 0, A)))
    assert "timers" in result["source"]["unseen"] and not result["quality"]["lost_events"]
