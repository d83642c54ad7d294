"""Our own format: that it is what the manual says, and what damage to it costs."""

import json
import os
import random
import stat

import pytest
import recording as rec
from ftrace import Text
from schedule import Schedule
from support import (
    MS,
    SECOND,
    by,
    check_sums,
    cpus,
    findings,
    refusal,
    report,
    run,
    series,
    terms_ms,
    threads,
)

A = 11


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """About ten seconds in many chunks, with checkpoints among them."""
    folder = tmp_path_factory.mktemp("original")
    schedule = Schedule(seed=2, cpus=3, steps=40_000, longest_step=1_500_000)
    (folder / "text").write_text(schedule.text.content())
    run("record", "-i", folder / "text", "-o", folder / "recording")
    kinds = [chunk.kind for chunk in rec.chunks((folder / "recording").read_bytes())]
    assert kinds.count(rec.CHECKPOINT) >= 3 and kinds[-1] == rec.END
    return folder / "recording"


def spinner():
    trace = rec.Recording().roll(SECOND, {0: A}, [(A, A, "spin", rec.RUNNABLE, 0)])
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


def test_a_cut_file_yields_what_it_holds(original, save):
    content = original.read_bytes()
    chunks = [chunk for chunk in rec.chunks(content) if chunk.kind == rec.EVENTS]
    edges = [chunk.offset + chunk.size for chunk in chunks]
    for length in [*edges, *random.Random(1).sample(range(edges[0], len(content)), 25)]:
        trace = save(content[:length])
        end = max(chunk.end for chunk, edge in zip(chunks, edges) if edge <= length)
        result = report("cpus", "-i", trace)
        assert result["quality"]["truncated"] and result["end_ns"] == end
        whole = cpus(original, "--time", f",{end}ns")
        assert [terms_ms(row) for row in result["cpus"]] == [terms_ms(r) for r in whole.values()]
    assert "cut off" in run("cpus", "-i", trace).stderr


@pytest.mark.parametrize("length", [1, 7, 15, 16, 40, 150])
def test_a_file_cut_before_any_event(original, save, length):
    assert "cut off" in refusal("cpus", "-i", save(original.read_bytes()[:length]))


def flipped(content, offset):
    return content[:offset] + bytes([content[offset] ^ 1 << offset % 8]) + content[offset + 1 :]


def test_a_flipped_bit_is_detected_and_never_misread(original, save):
    content = original.read_bytes()
    whole = cpus(original)
    offsets = [*range(60), *random.Random(2).sample(range(len(content)), 60)]
    for chunk in rec.chunks(content):
        offsets += [chunk.offset + chunk.offset % 44, chunk.offset + chunk.size - 1]
    for offset in offsets:
        outcome = run("cpus", "--json", "-i", save(flipped(content, offset)))
        result = check_sums(json.loads(outcome.stdout))
        assert result["quality"]["truncated"] and "damaged at byte" in outcome.stderr, offset
        for row in result["cpus"]:
            for term in "task_ns", "idle_ns", "hardirq_ns", "softirq_ns", "switches":
                assert row[term] <= whole[row["cpu"]][term], offset


def test_damage_costs_only_the_time_to_the_next_checkpoint(original, save):
    content = original.read_bytes()
    chunks = list(rec.chunks(content))
    hit = [chunk for chunk in chunks if chunk.kind == rec.EVENTS][2]
    resume = next(c.start for c in chunks if c.kind == rec.CHECKPOINT and c.offset > hit.offset)
    trace = save(flipped(content, hit.offset + 100))

    for row in cpus(trace, "--time", f"{hit.start}ns,{resume}ns").values():
        assert row["unknown_ns"] == row["wall_ns"]
    for part in f",{hit.start}ns", f"{resume + 100 * MS}ns,":
        assert cpus(trace, "--time", part) == cpus(original, "--time", part)
        ours, theirs = (report("threads", "-i", t, "--time", part) for t in (trace, original))
        ours, theirs = by("comm", ours["threads"]), by("comm", theirs["threads"])
        assert {n: r["running_ns"] for n, r in ours.items() if r["running_ns"]} == {
            n: r["running_ns"] for n, r in theirs.items() if r["running_ns"]
        }
    assert "events-lost" in [finding["id"] for finding in findings(trace)]


def test_a_missing_chunk_is_a_gap(original, save):
    content = original.read_bytes()
    gone = [chunk for chunk in rec.chunks(content) if chunk.kind == rec.EVENTS][3]
    result = report("cpus", "-i", save(content[: gone.offset] + content[gone.offset + gone.size :]))
    assert result["quality"]["truncated"]
    assert all(row["unknown_ns"] >= gone.end - gone.start for row in result["cpus"])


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


def test_a_payload_that_breaks_the_format_is_damage(save):
    trace = spinner()
    payload = rec.encode(trace.events, SECOND)
    for offset in range(len(payload)):
        chunk = rec.chunk(rec.EVENTS, flipped(payload, offset), 0, SECOND, trace.end)
        outcome = run(
            "explain", "-i", save(rec.file_header() + trace.info_chunk() + chunk), status=None
        )
        assert "cpuwhy: " in outcome.stderr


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
    run("record", "-i", save(original.read_bytes()[:-5000]), "-o", "copy")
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
