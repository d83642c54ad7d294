"""trace.dat and CTF say what the same events say as text, and the public traces all open."""

import gzip
import struct
import subprocess

import pytest
import zstandard
from ctf import EPOCH_NS, Lttng, write
from ftrace import BASE_NS, Text
from perf_data import PerfData
from schedule import Schedule
from support import MS, by, corpus, cpus, refusal, report, run, table, terms_ms, threads
from trace_dat import OPTION_DATE, OPTION_OFFSET, OPTION_TSC2NSEC, TraceDat, trace_dat_as_version_7
from tracepoints import untie

A, B, C = 11, 12, 21


def results(trace):
    found = [report(command, "-i", trace) for command in ("cpus", "threads", "irqs", "waits")]
    return [{key: value for key, value in r.items() if key != "source"} for r in found]


def in_two_channels(text):
    trace = Lttng(text)
    trace.channels = 2
    return trace


def in_an_instance(text):
    trace = TraceDat(text)
    trace.instance = "other"
    return trace


WRITERS = {
    "trace.dat": lambda text, save, folder: save(TraceDat(text)),
    "trace.dat of 32 bits, big-endian": lambda text, save, folder: save(TraceDat(text, ">", 4)),
    "trace.dat version 7": lambda text, save, folder: trace_dat_as_version_7(save(TraceDat(text))),
    "trace.dat of an instance": lambda text, save, folder: save(in_an_instance(text)),
    "trace.dat version 7 of an instance": lambda text, save, folder: trace_dat_as_version_7(
        save(in_an_instance(text))
    ),
    "trace.dat in gzip": lambda text, save, folder: save(gzip.compress(TraceDat(text).content())),
    "LTTng": lambda text, save, folder: write(folder, Lttng(text).files()),
    "LTTng, big-endian": lambda text, save, folder: write(folder, Lttng(text, ">").files()),
    "LTTng in two channels": lambda text, save, folder: write(
        folder, in_two_channels(text).files()
    ),
}


@pytest.fixture(scope="module")
def random_text():
    return untie(Schedule(seed=4, cpus=3, steps=3000, longest_step=400_000).text)


@pytest.mark.parametrize("name", WRITERS)
def test_a_random_schedule_reads_as_its_text_does_and_converts(name, random_text, save, tmp_path):
    trace = WRITERS[name](random_text, save, tmp_path / "kernel")
    expected = results(save(random_text))
    assert results(trace) == expected
    run("record", "-i", trace, "-o", "converted")
    assert results("converted") == expected


def sample():
    text = Text().mark(0, 0).mark(0, 1).switch(1, 0, 0, "R", A).switch(2, 1, 0, "R", C)
    text.switch(3, 0, A, "S", B).waking(4, 1, A, 0).switch(5, 0, B, "R+", A)
    return text.switch(6, 1, C, "S", 0).switch(400, 0, A, "D", B).mark(401, 1)


@pytest.mark.parametrize(
    "writer",
    [
        lambda: TraceDat(sample()),
        lambda: PerfData().switch(0, 0, 0, "R", A).switch(2, 0, A, "S", 0),
    ],
)
def test_a_format_that_seeks_still_comes_through_a_pipe_and_zstd(save, writer):
    packed = save(zstandard.compress(writer().content()))
    with subprocess.Popen(["cat", packed], stdout=subprocess.PIPE) as cat:
        piped = report("threads", "-i", "-", stdin=cat.stdout)["threads"]
    assert by("tid", piped) == threads(save(writer())) and piped[0]["running_ns"]


def test_the_machine_is_described(save, tmp_path):
    source = report("info", save(TraceDat(sample(), release="5.10.9")))["source"]
    facts = "format", "version", "hostname", "kernel", "arch"
    assert [source[fact] for fact in facts] == ["trace.dat", 6, "board", "5.10.9", "m68k"]
    source = report("info", write(tmp_path / "t", Lttng(sample()).files()))["source"]
    facts = "format", "backend", "hostname", "kernel", "realtime_offset_ns"
    assert [source[fact] for fact in facts] == ["ctf", "lttng", "board", "6.1.0", EPOCH_NS]


@pytest.mark.parametrize("clock", ["x86-tsc", "counter", "uptime"])
def test_a_clock_that_is_not_in_seconds_is_refused_by_name(save, clock):
    assert f"clock {clock}," in refusal("-i", save(TraceDat(sample(), clock=clock)))


@pytest.mark.parametrize(
    "options, start_ns, length_ms",
    [
        ({OPTION_DATE: b"0x10\0", OPTION_OFFSET: b"-7\0"}, BASE_NS + 16_000 - 7, 401),
        ({OPTION_TSC2NSEC: struct.pack("<IIQ", 3 << 20, 20, 0)}, 3 * BASE_NS, 3 * 401),
    ],
)
def test_the_options_of_a_trace_dat_convert_its_clock(save, options, start_ns, length_ms):
    trace = TraceDat(sample())
    trace.options = options
    result = report("info", save(trace))
    assert (result["start_ns"], result["end_ns"]) == (start_ns, start_ns + length_ms * MS)


@pytest.mark.parametrize("name", ["trace.dat", "trace.dat version 7", "LTTng"])
def test_lost_events_are_unknown_time(name, save, tmp_path):
    text = Text().switch(0, 0, 0, "R", A)
    for ms in range(1, 41):  # LTTng's reader counts what is discarded from the second packet on
        text.switch(ms, 0, *((A, "R", B) if ms % 2 else (B, "R", A)))
    text.lost(0, 7).switch(50, 0, C, "S", A).switch(52, 0, A, "S", 0)
    result = report("cpus", "-i", WRITERS[name](text, save, tmp_path / "kernel"))
    assert result["quality"]["lost_events"] == 7
    # Its count does not say at which end of the packet.
    unknown = 11 if name == "LTTng" else 10
    assert terms_ms(result["cpus"][0]) == {"task": 52 - unknown, "unknown": unknown}


def three_packets():
    text = Text().mark(0, 0)
    for ms in range(120):
        text.switch(ms, 1, *((A, "R", B) if ms % 2 else (B, "R", A)))
    return Lttng(text.mark(120, 0))


@pytest.mark.parametrize(
    "kept, unknown", [((0, 1, 2), 0), ((1, 2), 40), ((0, 2), 41), ((0, 1), 41)]
)
def test_packets_that_lttng_overwrote_or_never_wrote_are_unknown_time(tmp_path, kept, unknown):
    trace = three_packets()
    packets = list(trace.packets(1))
    files = {**trace.files(), "channel0_1": b"".join(packets[n] for n in kept)}
    rows = cpus(write(tmp_path / "kernel", files))
    assert (rows[0]["unknown_ns"], rows[1]["unknown_ns"]) == (0, unknown * MS)


def test_the_state_dump_names_threads_and_their_processes(tmp_path):
    sleeper, runnable, zombie = (30, 30, "daemon", 5), (A, 10, "worker", 2), (31, 31, "gone", 4)
    trace = Lttng(sample(), owners=False).dump(1, [sleeper, runnable, zombie])
    rows = threads(write(tmp_path / "kernel", trace.files()))
    assert (rows[30]["comm"], terms_ms(rows[30])) == ("daemon", {"blocked": 401})
    assert rows[A]["pid"] == 10 and 31 not in rows


def test_without_owners_a_cpu_is_unknown_only_until_its_first_switch(tmp_path):
    rows = cpus(write(tmp_path / "kernel", Lttng(sample(), owners=False).files()))
    assert terms_ms(rows[0]) == {"task": 400, "unknown": 1}
    assert terms_ms(rows[1]) == {"task": 4, "idle": 395, "unknown": 2}


def test_a_session_folder_is_searched_for_its_kernel_trace(tmp_path):
    program = Lttng(Text().mark(900), number=2)
    program.domain = "ust"
    write(tmp_path / "session/ust/uid/1000/64-bit", program.files())
    write(tmp_path / "session/ust/uid/0/64-bit", program.files())
    assert "no kernel trace" in refusal("-i", "session")
    kernel = write(tmp_path / "session/kernel", Lttng(sample()).files())
    assert threads("session") == threads(kernel) == threads("session/")
    assert "give -i the folder" in refusal("-i", kernel / "metadata")
    assert "give -i the folder" in refusal("-i", kernel / "channel0_0")
    write(tmp_path / "session/other/kernel", Lttng(sample(), number=3).files())
    assert "several traces" in refusal("-i", "session")


def test_the_chunks_of_a_rotated_session_are_one_trace(tmp_path):
    trace = three_packets()
    files, packets = trace.files(), list(trace.packets(1))
    write(tmp_path / "session/archives/1/kernel", {**files, "channel0_1": packets[0]})
    later = {"metadata": files["metadata"], "channel0_1": b"".join(packets[1:])}
    write(tmp_path / "session/archives/2/kernel", later)
    assert cpus("session") == cpus(write(tmp_path / "whole", files))


@pytest.mark.parametrize("name", ["text", "trace.dat", "LTTng"])
def test_a_trace_without_scheduler_events_says_so(name, save, tmp_path):
    text = Text().mark(0).mark(5)
    trace = save(text) if name == "text" else WRITERS[name](text, save, tmp_path / "kernel")
    assert "has no scheduler events" in refusal("-i", trace)
    result = report("info", trace)
    assert result["end_ns"] - result["start_ns"] == 5 * MS
    assert all(row["lacks"] for row in result["questions"])
    assert "It can answer" not in run("info", trace).stdout


def test_info_says_which_questions_a_trace_answers(save):
    rows = by("id", report("info", save(sample()))["questions"])
    assert {id for id, row in rows.items() if not row["lacks"]} == {
        "cpu-time",
        "queueing",
        "wakers",
    }
    can, cannot = run("info", save(sample())).stdout.split("It can answer")[1].split("It cannot")
    assert "cpuwhy runqlat" in can and "it lacks stacks" in cannot
    assert table("info", save(sample()))[0]["switches"] == "6"


def test_every_public_trace_opens_with_its_switches():
    for row in corpus(""):
        trace, switches = row["trace"], int(row["sched_switch"])
        assert report("info", trace)["counts"]["switches"] == switches, trace
        if not switches:
            assert "has no sched" in refusal("threads", "-i", trace), trace
            continue
        assert sum(cpu["switches"] for cpu in cpus(trace).values()) == switches
        run("record", "--force", "-i", trace, "-o", "converted")
        assert (
            report("threads", "-i", "converted")["threads"]
            == report("threads", "-i", trace)["threads"]
        )
        run("-i", trace)


def test_a_whole_public_trace_has_no_unknown_time_after_each_cpu_has_switched():
    for row in corpus("tracedat/") + corpus("ctf/"):
        if int(row["sched_switch"]):
            firsts = {}
            for event in report("timehist", "-i", row["trace"])["events"]:
                firsts.setdefault(event["cpu"], event["time_ns"])
            for cpu, first_ns in firsts.items():
                assert not cpus(row["trace"], "--time", f"{first_ns}ns,")[cpu]["unknown_ns"], row
