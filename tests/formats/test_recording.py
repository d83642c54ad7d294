"""Our own format: that it is what the manual says, and how it is written."""

import os
import random
import stat
from pathlib import Path

import pytest
import recording as rec
from ftrace import Text
from schedule import Schedule
from support import MS, SECOND, cpus, refusal, report, run, series, terms_ms, threads

A = 11


@pytest.fixture
def original(save):
    run("record", "-i", save(Schedule(1, 2, 500, 20 * MS).text), "-o", "original")
    return Path("original")


def spinner():
    trace = rec.Recording().snapshot(SECOND, {0: A}, [(A, A, "spin", rec.RUNNABLE, 0)])
    return trace.add(SECOND, rec.WINDOW).switch(SECOND + 5 * MS, 0, A, rec.SLEEPING, 0)


def test_the_manual_is_enough_to_read_it(save):
    text = Text({A: "a"}).switch(0, 3, 0, "R", A).waking(1, 3, 12, 2).irq(2, 2.000001, 3)
    run("record", "-i", save(text.switch(3, 3, A, "S", 0)), "-o", "out")
    events = [e for e in rec.events(save(open("out", "rb").read())) if e.kind != rec.NAME]
    t = 100 * SECOND
    assert events == [
        rec.Event(t, rec.WINDOW),
        rec.Event(t, rec.PRIORITY, cpu=3, tid=A, value=121),
        rec.Event(t, rec.SWITCH, cpu=3, tid=A),
        rec.Event(t + MS, rec.WAKING, cpu=3, tid=12, current=A, value=3),
        rec.Event(t + 2 * MS, rec.IRQ_ENTRY, cpu=3, value=24, name="eth0"),
        rec.Event(t + 2 * MS + 1, rec.IRQ_EXIT, cpu=3),
        rec.Event(t + 3 * MS, rec.SWITCH, cpu=3, flags=rec.SLEEPING, current=A),
    ]


def test_what_a_later_version_adds_is_skipped(save):
    trace = spinner().add(SECOND + MS, 200, tid=5, value=2**62, name="a stack")
    trace.info["future_key"] = "x"
    content = trace.content(extra=rec.chunk(77, b"symbols", encoding=9))
    result = report("threads", "-i", save(content))
    assert terms_ms(result["threads"][0]) == {"running": 5}
    assert not any(result["quality"].values())


def test_what_cannot_be_skipped_is_refused(save):
    content = spinner().content()
    assert "version 2" in refusal("info", save(rec.file_header(2) + content[16:]))
    content = spinner().content(extra=rec.chunk(rec.EVENTS, b"?", encoding=2))
    assert "newer cpuwhy" in refusal("info", save(content))


def test_a_recording_keeps_its_scope_until_told_otherwise(save):
    trace = (
        spinner()
        .switch(SECOND + 6 * MS, 0, 0, rec.RUNNABLE, 12)
        .add(2 * SECOND, rec.RUNNING, tid=12)
    )
    trace.info["scope_pids"] = "spin"
    assert threads(save(trace)).keys() == {A}
    assert threads(save(trace), "-t", 12).keys() == {12}
    assert threads(save(trace), "--system-wide").keys() == {A, 12}
    trace.info["scope_pids"] = "since renamed"
    assert report("info", save(trace))["counts"]["threads"] == 2


@pytest.mark.parametrize("seed", range(20))
def test_the_sums_hold_for_events_that_make_no_sense(save, seed):
    pick = random.Random(seed).randrange
    trace = rec.Recording(strict=seed % 2).add(0, rec.WINDOW)
    kinds = [*range(1, 23), *[rec.SWITCH, rec.WAKING, rec.IRQ_ENTRY, rec.IRQ_EXIT] * 8]
    for step in range(3000):
        fields = dict(cpu=pick(3), flags=pick(11), tid=pick(7), current=pick(7), value=pick(7))
        name = [None, "x", "ksoftirqd/0"][pick(3)]
        trace.add(step // 2 * MS, kinds[pick(len(kinds))], name=name, **fields)
    trace = save(trace)
    assert report("explain", "-i", trace)["cpus"]
    for row in report("threads", "-i", trace, "--blame")["threads"]:
        assert sum(other["queued_ns"] for other in row["waited_for"]) == row["queued_ns"]
    for command in "irqs", "cpudist", "runqlat":
        assert run(command, "-i", trace, "--interval", "100ms").stdout


def test_record_replaces_nothing_without_force(original, save):
    precious = save("precious")
    assert "--force" in refusal("record", "-i", original, "-o", precious)
    assert "no trace events" in refusal("record", "-i", save("junk\n"), "-o", precious, "--force")
    long_and_useless = Text()
    for ms in range(10_000):
        long_and_useless.irq(ms, ms + 0.1, 0)
    refusal("record", "-i", save(long_and_useless), "-o", precious, "--force")
    assert precious.read_text() == "precious" and not list(precious.parent.glob("*.draft"))
    run("record", "-i", original, "-o", precious, "--force")
    assert stat.S_IMODE(os.stat(precious).st_mode) == 0o600
    assert "would be destroyed" in refusal("record", "-i", precious, "-o", precious, "--force")
    assert "would be destroyed" in refusal("cpus", "-i", precious, "-o", precious)
    assert cpus(precious) == cpus(original)


def test_a_copy_of_a_cut_file_is_still_marked(original, save):
    run("record", "-i", save(original.read_bytes()[:-50]), "-o", "copy")
    assert report("info", "copy")["quality"]["truncated"]


def test_force_replaces_the_file_behind_a_link(original, save):
    target = save("old")
    os.symlink(target, "link")
    run("record", "-i", original, "-o", "link", "--force")
    assert os.path.islink("link") and cpus(target) == cpus(original)


def test_events_at_the_very_end_belong_to_the_last_interval(save):
    run("record", "-i", save(Text().switch(0, 0, 0, "R", A).switch(20, 0, A, "S", 0)), "-o", "out")
    parts = series("cpus", "-i", "out", "--interval", "10ms")
    assert [part["cpus"][0]["switches"] for part in parts] == [1, 1]
