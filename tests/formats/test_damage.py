"""What a cut or a flipped bit costs each binary format. A new format joins SUBJECTS."""

import itertools
import random
import re
import struct
from pathlib import Path

import pytest
import recording as rec
import sampled
import zstandard
from ctf import Lttng
from damage import OFFSET, Subject, check_cuts, check_flips, flipped, read, spread
from ftrace import BASE_NS
from perf_data import PerfData
from perf_profile import Profile
from schedule import Schedule
from support import MS, SECOND, by, cpus, findings, report, run, terms_ms
from trace_dat import TraceDat, trace_dat_as_version_7
from tracepoints import untie

A, B, C = 11, 12, 21
CTF_PLACE = r"in packet \d+|on CPU \d+ at \d+ ns"


def perf_seams(content):
    """Pipe mode has no mark at its end, so a cut between two records cannot be seen."""
    seams, at = set(), 16
    while at < len(content):
        seams.add(at)
        type, size = struct.unpack_from("<I2xH", content, at)
        at += size + (struct.unpack_from("<I", content, at + 8)[0] if type == 66 else 0)
    return frozenset(seams)


def perf_subject(trace, **options):
    content = trace.content()
    return Subject(
        {"trace": content},
        seams=perf_seams(content) if trace.pipe else frozenset(),
        other_refusals=Subject.other_refusals
        + r"|no sched:sched_switch|formats are missing|no sampled event",
        **options,
    )


def perf_sched(**form):
    trace = PerfData(**form)
    for ms in range(0, 120, 10):
        trace.switch(ms, 0, B, "S", A).irq(ms + 1, ms + 2, 0).switch(ms + 5, 0, A, "R+", B)
        trace.switch(ms, 1, 0, "R", C).waking(ms + 3, 1, B).switch(ms + 7, 1, C, "S", 0).end_round()
    return perf_subject(trace)


def perf_profile():
    trace = Profile(hz=1000, command=["perf", "record", "-a"])
    for ms in range(0, 50, 10):
        trace.runs(ms, ms + 9).samples(ms, ms + 9, 8).throttle(ms + 3, ms + 4).end_round()
    return perf_subject(trace, commands=("audit", "profile"))


def schedule_text():
    return untie(Schedule(seed=4, cpus=2, steps=400).text)


def trace_dat(version):
    Path("v6").write_bytes(TraceDat(schedule_text()).content())
    content = Path(trace_dat_as_version_7("v6") if version == 7 else "v6").read_bytes()
    return Subject(
        {"trace": content}, other_refusals=Subject.other_refusals + "|no scheduler events"
    )


def ctf_stream():
    trace = Lttng(schedule_text())
    cpu = trace.items[0].cpu
    seams = frozenset(itertools.accumulate(map(len, trace.packets(cpu))))
    # The library does not say at which byte it is, and at a packet's negative size it aborts.
    refusals = f"{CTF_PLACE}|libbabeltrace2 crashes"
    return Subject(trace.files(), f"channel0_{cpu}", seams=seams, other_refusals=refusals)


def ctf_metadata():
    # It is text, so its place is a line; or none, if it disagrees with itself.
    refusals = f"metadata is cut off or damaged|no scheduler events|{CTF_PLACE}"
    return Subject(Lttng(schedule_text()).files(), "metadata", other_refusals=refusals)


SUBJECTS = {
    "trace.dat version 6": lambda: trace_dat(6),
    "trace.dat version 7": lambda: trace_dat(7),
    "a stream of CTF": ctf_stream,
    "the metadata of CTF": ctf_metadata,
    "perf.data": perf_sched,
    "perf.data in a pipe": lambda: perf_sched(pipe=True),
    "perf.data with zstd": lambda: perf_sched(zstd=81),
    "perf.data with zstd in a pipe": lambda: perf_sched(zstd=83, pipe=True),
    "a profile": perf_profile,
}


@pytest.fixture(autouse=True)
def foreign_leaks(save, monkeypatch):
    # libtraceevent's parser drops a token when it gives up on a format. Our own leaks still count.
    monkeypatch.setenv(
        "LSAN_OPTIONS", f"suppressions={save('leak:libtraceevent')}:print_suppressions=0"
    )


@pytest.mark.parametrize("name", SUBJECTS)
def test_a_cut_is_marked_or_refused_with_its_place(name):
    subject = SUBJECTS[name]()
    partial = check_cuts(subject, [12, 50, *spread(subject.content, 40)])
    # In file mode the formats come last, so a cut takes them.
    assert partial or "pipe" not in name


@pytest.mark.parametrize("name", SUBJECTS)
def test_a_flipped_bit_is_survived(name):
    subject = SUBJECTS[name]()
    check_flips(subject, [*range(0, 104, 5), *spread(subject.content, 50)])


def test_damaged_formats_are_survived():
    subject = perf_sched()
    start = subject.content.index(b"print fmt")
    offsets = range(start, start + 400, 2)
    for _, _, outcome in subject.outcomes(lambda c, at: c[:at] + b"Q" + c[at + 1 :], offsets):
        assert outcome.result or re.search(f"{OFFSET}|no sched:sched_switch", outcome.message)


def test_a_cut_between_compressed_records_is_seen_by_what_they_hold():
    subject = perf_sched(zstd=81, pipe=True)
    outcome = subject.read(subject.content[: max(subject.seams)], "cut", "cpus")
    assert outcome.result["quality"]["truncated"] and "cut off at byte" in outcome.message


def test_a_time_that_is_years_away_costs_only_its_event(save):
    trace = PerfData().switch(0, 0, 0, "R", A).waking(1e12, 0, B).end_round().end_round()
    outcome = read(save(trace.switch(2, 0, A, "S", 0).switch(3, 0, 0, "R", A)), "cpus")
    assert outcome.result["end_ns"] - outcome.result["start_ns"] == 3 * MS
    assert outcome.result["quality"]["lost_events"] == 1 and re.search(OFFSET, outcome.message)


def test_a_sample_that_is_years_away_is_not_passed_as_sound(save):
    trace = Profile(hz=1000).runs(0, 9).samples(0, 9, 8).samples(1e12, 1e12, 1)
    outcome = read(save(trace), "audit")
    assert outcome.result["events"][0]["received"] == 8
    assert outcome.is_marked and re.search(OFFSET, outcome.message)


def perf_pipe(records):
    return b"PERFILE2" + struct.pack("<Q", 16) + records


def perf_packed(data, **parameters):
    packer = zstandard.ZstdCompressor(
        compression_params=zstandard.ZstdCompressionParameters(**parameters)
    ).compressobj()
    packed = b"".join(map(packer.compress, data)) + packer.flush()
    return perf_pipe(struct.pack("<IHH", 81, 0, 8 + len(packed)) + packed)


def perf_with(offset, value):
    content = PerfData().switch(0, 0, 0, "R", A).content()
    return content[:offset] + struct.pack("<Q", value) + content[offset + 8 :]


def many_ids():
    """The size of the first attribute's ids, and as many bytes to be read as them."""
    return perf_with(104 + 5 * 8 + 128 + 8, 8 * (2**22 + 1)) + bytes(8 * 2**22)


def recording_of(payload):
    return rec.Recording().add(0, rec.WINDOW).content(extra=rec.chunk(rec.EVENTS, payload))


def large_chunk():
    fields = b"\xc7WHY", rec.EVENTS, 1, 1, 0, 0, (128 << 20) + 1, 0, 0, 0
    return rec.file_header() + rec.sealed(rec.HEADER.pack(*fields))


EXCESSES = {
    "128 MiB in a section": lambda: perf_with(32, (128 << 20) + 1),
    "128 MiB in a section at byte 32": lambda: perf_pipe(struct.pack("<IHHQ", 66, 0, 16, 2**31)),
    "16384 event attributes": lambda: perf_pipe(PerfData().record(64, bytes(64)) * 16385),
    "4194304 event ids": many_ids,
    "128 MiB for zstd's window": lambda: perf_packed([b"?"], window_log=28),
    "256 MiB in a decompressed record": lambda: perf_packed(
        [PerfData().record(70, bytes(65520))] * 4100, compression_level=1
    ),
    "128 MiB": large_chunk,
    "4194304 strings": lambda: recording_of(rec.varint(2**22 + 1) + bytes(2**22 + 2)),
    "16384 frames in a stack": lambda: recording_of(b"\1" + rec.block(b"u\n" * 16385) + b"\0"),
}


@pytest.mark.parametrize("limit", EXCESSES)
def test_a_size_past_a_limit_is_refused_by_name(save, limit):
    outcome = read(save(EXCESSES[limit]()))
    assert not outcome.result and f"limit of {limit}" in outcome.message
    assert re.search(OFFSET, outcome.message)


def test_a_stack_at_the_limit_is_read_whole(save):
    names = [f"f{n}" for n in range(16384)]
    trace = save(sampled.busy(100).samples(0, 100, 10, *names).trace)
    assert read(trace).result
    (line,) = run("profile", "--folded", "-i", trace).stdout.splitlines()
    assert line.endswith(";".join(reversed(names)) + " 10")


@pytest.mark.parametrize("days, count, fits", [(360, 9, True), (370, 1, False), (60, 999, False)])
def test_times_too_long_to_add_up_are_refused(save, days, count, fits):
    threads = [(tid, tid, "a", rec.SLEEPING, 0) for tid in range(1, count + 1)]
    trace = rec.Recording().snapshot(0, {0: 0}, threads).add(0, rec.WINDOW)
    outcome = read(save(trace.add(days * 86400 * SECOND, rec.RUNNING)))
    assert outcome.result if fits else "limit of one year, or of 146 years" in outcome.message


def test_a_wall_clock_is_no_damage_though_perf_makes_up_records_at_zero(save):
    trace, now = Profile(hz=1000), 17 * 10**11
    trace.add(3, trace.pack("ii8s", 10, 10, b"a") + trace.place(-BASE_NS // MS, 10, 0))
    outcome = read(save(trace.runs(now, now + 8).samples(now, now + 8, 8)), "audit")
    assert not outcome.is_marked and outcome.result["events"][0]["received"] == 8


def test_time_is_not_left_out_of_a_sum_when_the_info_lacks_its_sight(save):
    trace = rec.Recording(sees=[]).snapshot(0, {0: A}, [(A, A, "a", rec.RUNNABLE, 0)])
    trace.add(0, rec.WINDOW).add(MS, rec.IRQ_ENTRY).add(3 * MS, rec.IRQ_EXIT)
    trace.switch(4 * MS, 0, A, 0x20, 0).switch(9 * MS, 0, 0, rec.RUNNABLE, A)
    assert terms_ms(cpus(save(trace))[0]) == {"task": 2, "hardirq": 2, "idle": 5}
    (row,) = report("threads", "-i", save(trace))["threads"]
    assert terms_ms(row) == {"running": 2, "interrupted": 2, "throttled": 5}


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


def test_a_cut_recording_yields_what_it_holds(original, save):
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
def test_a_recording_cut_before_any_event(original, save, length):
    outcome = read(save(original.read_bytes()[:length]))
    assert not outcome.result and re.search(f"cut off .*{OFFSET}", outcome.message)


def check_always_detected(content, offsets):
    subject = Subject({"trace": content}, commands=("cpus",))
    whole = by("cpu", subject.read(content, "whole", "cpus").result["cpus"])
    for offset, _, outcome in subject.outcomes(flipped, offsets):
        assert (
            outcome.result["quality"]["truncated"] and "damaged at byte" in outcome.message
        ), offset
        for row in outcome.result["cpus"]:
            for term in "task_ns", "idle_ns", "hardirq_ns", "softirq_ns", "switches":
                assert (row[term] or 0) <= (whole[row["cpu"]][term] or 0), offset


def test_a_flipped_bit_in_a_recording_is_detected_and_never_misread(original):
    content = original.read_bytes()
    offsets = spread(content, 60)
    for chunk in rec.chunks(content):
        offsets += [chunk.offset + chunk.offset % 44, chunk.offset + chunk.size - 1]
    check_always_detected(content, offsets)


def test_no_byte_of_a_recording_is_unguarded():
    """Whichever chunk is hit, another has the info and some events."""
    info = rec.chunk(rec.INFO, b"")
    window, running = rec.Event(0, rec.WINDOW), rec.Event(0, rec.RUNNING)
    content = (
        rec.file_header() + info + rec.chunk(rec.EVENTS, rec.encode([running, window], 0)) + info
    )
    content += rec.chunk(rec.CHECKPOINT, rec.encode([running], 0), 1) + rec.chunk(rec.END, b"", 1)
    check_always_detected(content, range(len(content)))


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


def test_a_payload_that_breaks_the_format_is_damage(save):
    trace = rec.Recording().snapshot(SECOND, {0: A}, [(A, A, "spin", rec.RUNNABLE, 0)])
    trace.add(SECOND, rec.WINDOW).switch(SECOND + 5 * MS, 0, A, rec.SLEEPING, 0)
    payload = rec.encode(trace.events, SECOND)
    for offset in range(len(payload)):
        chunk = rec.chunk(rec.EVENTS, flipped(payload, offset), 0, SECOND, trace.end)
        outcome = run(
            "explain", "-i", save(rec.file_header() + trace.info_chunk() + chunk), status=None
        )
        assert "cpuwhy: " in outcome.stderr
