"""What a cut, a damaged time or a stray file costs a trace.dat or a CTF trace."""

import os
import random
import struct
from pathlib import Path

import pytest
from ctf import Lttng, write
from damage import read
from ftrace import Text
from support import MS, by, corpus, refusal, run, terms_ms
from trace_dat import OPTION_CPUSTAT, PAGE, TraceDat, trace_dat_as_version_7

CPUS, SWITCHES = 3, 400


def steady(cpus=range(CPUS)):
    """Each CPU is busy for every other millisecond."""
    text = Text()
    for ms in range(SWITCHES):
        for cpu in cpus:
            text.switch(ms, cpu, *((10 + cpu, "S", 0) if ms % 2 else (0, "R", 10 + cpu)))
    return text


def rows_of(outcome):
    return by("cpu", outcome.result["cpus"])


def check_only_cpu_suffers(outcome, cpu, most_lost):
    """It loses some switches and gains no busy time; the window and the other CPUs are whole."""
    assert outcome.is_marked and outcome.message
    for number, row in rows_of(outcome).items():
        if number == cpu:
            assert SWITCHES - most_lost <= row["switches"] < SWITCHES and row["unknown_ns"]
            assert row["task_ns"] <= row["switches"] // 2 * MS + MS
        else:
            assert terms_ms(row) == {"task": 200, "idle": 199}
    assert len(rows_of(outcome)) == CPUS


def table_at(content):
    return content.index(b"flyrecord\0") + 10


def pages_of(content, cpu):
    offset, size = struct.unpack_from("<QQ", content, table_at(content) + 16 * cpu)
    return range(offset, offset + size, PAGE)


def added(content, offset, amount, code="<Q"):
    changed = bytearray(content)
    struct.pack_into(code, changed, offset, struct.unpack_from(code, content, offset)[0] + amount)
    return bytes(changed)


@pytest.fixture
def dat():
    return TraceDat(steady()).content()


FORMS = ["6", "none", "zstd"]


def in_form(form, path):
    return Path(path if form == "6" else trace_dat_as_version_7(path, form)).read_bytes()


@pytest.mark.parametrize("form", FORMS)
def test_a_cut_trace_dat_is_read_up_to_the_cut(form, dat, save):
    content = in_form(form, save(dat))
    first = -(-content.index(b"flyrecord") // PAGE) * PAGE if form == "6" else PAGE
    counts = []
    for length in sorted(random.Random(1).sample(range(first + 100, len(content) - 300), 25)):
        outcome = read(save(content[:length]), "cpus")
        assert f"cut off at byte {length}" in outcome.message
        if outcome.result:
            rows = rows_of(outcome)
            counts.append([rows[cpu]["switches"] for cpu in range(CPUS)])
            for row in rows.values():
                known_ms = max(0, row["switches"] - 1)
                assert row["wall_ns"] - row["unknown_ns"] == known_ms * MS
    assert counts == sorted(counts) and len(counts) > 20
    assert any(one[0] == SWITCHES and not one[2] for one in counts)


def test_a_cut_page_gives_each_whole_record(dat, save):
    record = 4 + 8 + 16 + 4 + 4 + 8 + 16 + 4 + 4
    for spare in 0, record - 1:
        outcome = read(save(dat[: pages_of(dat, 1)[0] + 16 + 7 * record + spare]), "cpus")
        assert [row["switches"] for row in outcome.result["cpus"]] == [SWITCHES, 7, 0]


def test_a_killed_recorder_leaves_its_table_unfinished(dat, save):
    table = table_at(dat)
    killed = dat[: table + 16] + bytes(32) + dat[table + 48 : pages_of(dat, 1)[2]]
    rows = rows_of(read(save(killed), "cpus"))
    assert [row["switches"] for row in rows.values()] == [SWITCHES, 2 * 59, 0]
    assert terms_ms(rows[2]) == {"unknown": 399}


@pytest.mark.parametrize("form", ["none", "zstd"])
def test_without_a_table_the_idle_task_tells_whose_pages_they_are(form, save):
    content = in_form(form, save(TraceDat(steady([1, 4]))))
    outcome = read(save(content[: content.rindex(b"local\0")]), "cpus")
    assert outcome.is_marked
    assert {n: row["switches"] for n, row in rows_of(outcome).items()} == {1: 400, 4: 400}


def test_the_pages_of_a_killed_recorder_are_named_as_such(dat):
    Path("trace.dat.cpu1").write_bytes(dat[pages_of(dat, 1)[0] :])
    assert "lacks their formats" in refusal("-i", "trace.dat.cpu1")


@pytest.mark.parametrize("at, amount", [(16, PAGE), (16, 4), (24, -PAGE), (24, 2**40), (8, -8)])
def test_a_damaged_table_is_told_from_the_pages(dat, save, at, amount):
    outcome = read(save(added(dat, table_at(dat) + at, amount)), "cpus")
    assert outcome.is_marked
    assert [row["switches"] for row in outcome.result["cpus"]] == [SWITCHES] * CPUS


@pytest.mark.parametrize("page", [0, 3, -1])
@pytest.mark.parametrize("shift_ms", [-900, 900, 70_000_000, 2**62 // MS])
def test_a_shifted_page_is_unknown(dat, save, page, shift_ms):
    outcome = read(save(added(dat, pages_of(dat, 1)[page], shift_ms * MS)), "cpus")
    check_only_cpu_suffers(outcome, 1, 59)


def test_a_damaged_delta_costs_the_rest_of_its_page(dat, save):
    record = pages_of(dat, 1)[2] + 16 + 49 * 68
    outcome = read(save(added(dat, record, 2**26 << 5, "<I")), "cpus")
    check_only_cpu_suffers(outcome, 1, 10)
    assert f"time near byte {record} is contradicted" in outcome.message


@pytest.mark.parametrize("unread, is_marked", [(0, True), (5, False)])
def test_no_event_is_later_than_the_end_of_its_recording(save, unread, is_marked):
    trace = TraceDat(steady([0]).switch(3000, 0, 0, "R", 10))
    stats = f"CPU: 0\nentries: {unread}\nnow ts: 100.400000\nread events: 401\n"
    trace.options = {OPTION_CPUSTAT: stats.encode()}
    outcome = read(save(trace), "cpus")
    assert outcome.is_marked == is_marked
    assert rows_of(outcome)[0]["switches"] == SWITCHES + (not is_marked)


@pytest.mark.parametrize("at, code, switches", [(0, "<Q", 59), (16 + 49 * 68, "<I", 49 + 59)])
def test_of_a_trace_of_two_pages_one_is_kept(save, at, code, switches):
    trace = TraceDat(steady([0]))
    del trace.items[2 * 59 :]
    content = trace.content()
    outcome = read(save(added(content, pages_of(content, 0)[0] + at, 2**31, code)), "cpus")
    assert outcome.is_marked and rows_of(outcome)[0]["switches"] == switches


@pytest.mark.parametrize("amount", [-2, 2048])
def test_a_page_of_the_wrong_size_is_unknown(dat, save, amount):
    check_only_cpu_suffers(read(save(added(dat, pages_of(dat, 1)[2] + 8, amount)), "cpus"), 1, 59)


@pytest.mark.parametrize("name", ["trace.dat", "LTTng"])
@pytest.mark.parametrize("cpus", [[0], [0, 1]])
def test_a_quiet_hour_is_no_damage(name, cpus, save, tmp_path):
    text = steady(cpus).switch(3_600_000, 0, 0, "R", 10).switch(3_600_001, 0, 10, "S", 0)
    trace = write(tmp_path / "k", Lttng(text).files()) if name == "LTTng" else save(TraceDat(text))
    outcome = read(trace, "cpus")
    assert not outcome.message and rows_of(outcome)[0]["switches"] == SWITCHES + 2


@pytest.mark.parametrize("has_later_interrupt", [False, True])
def test_an_interrupt_without_its_exit_takes_no_time(has_later_interrupt, save):
    text = Text().switch(0, 0, 10, "S", 0).switch(0, 1, 0, "R", 11)
    text.irq(1, 2, 0, "soft", 3).enter(3, 0, "soft", 3)
    if has_later_interrupt:
        text.irq(900, 901, 0, "device", 9, "disk")
    outcome = read(save(TraceDat(text.switch(1000, 1, 11, "S", 0))), "cpus")
    assert rows_of(outcome)[0]["softirq_ns"] == MS and "were lost" in outcome.message


@pytest.mark.parametrize("switch, field", [(100, 28), (100, 60), (101, 28), (101, 60)])
def test_a_damaged_id_is_no_missed_switch(dat, save, switch, field):
    record = pages_of(dat, 1)[switch // 59] + 16 + switch % 59 * 68
    outcome = read(save(added(dat, record + field, 256, "<I")), "cpus")
    check_only_cpu_suffers(outcome, 1, 1)


def test_a_damaged_chunk_of_a_public_trace_costs_only_itself(save):
    (row,) = corpus("tracedat/langraph")
    content = bytearray(Path(row["trace"]).read_bytes())
    content[1559716] ^= 64
    outcome = read(save(bytes(content)), "cpus")
    cpu = rows_of(outcome)[1]
    assert outcome.is_marked and cpu["switches"] > 800 and cpu["busy_ns"] < cpu["wall_ns"] / 50


@pytest.fixture
def lttng():
    return Lttng(steady())


def read_lttng(trace, **changes):
    return read(write(Path(f"kernel{len(os.listdir())}"), {**trace.files(), **changes}), "cpus")


def event_at(trace, cpu, ms):
    """The offset of its time in its stream."""
    ns = next(item.ns for item in trace.items if item.ns >= trace.items[0].ns + ms * MS)
    return trace.files()[f"channel0_{cpu}"].rindex(struct.pack("<Q", ns))


@pytest.mark.parametrize("ms", [2, 39, 41, 222, 398])
def test_a_cut_stream_is_read_up_to_the_cut(lttng, ms):
    length = event_at(lttng, 1, ms) + 12
    outcome = read_lttng(lttng, channel0_1=lttng.files()["channel0_1"][:length])
    check_only_cpu_suffers(outcome, 1, SWITCHES - ms + 1)
    assert f"channel0_1 is cut off or damaged near byte {length}" in outcome.message


@pytest.mark.parametrize("packets, spare", [(0, 0), (0, 3), (0, 50), (4, 1), (4, 19), (4, 50)])
def test_a_cut_in_a_header_keeps_the_packets_before(lttng, packets, spare):
    whole = list(lttng.packets(1))
    outcome = read_lttng(lttng, channel0_1=b"".join(whole[:packets]) + whole[packets][:spare])
    check_only_cpu_suffers(outcome, 1, SWITCHES - 40 * packets)


@pytest.mark.parametrize("ms", [0, 1, 40, 79, 222, 399])
@pytest.mark.parametrize("shift_ms", [-900, 900, 70_000_000])
def test_one_wrong_time_in_a_stream_costs_one_event(lttng, ms, shift_ms):
    stream = added(lttng.files()["channel0_1"], event_at(lttng, 1, ms), shift_ms * MS)
    outcome = read_lttng(lttng, channel0_1=stream)
    check_only_cpu_suffers(outcome, 1, 1)
    assert f"channel0_1: the time in packet {ms // 40 + 1} is contradicted" in outcome.message


def test_a_stream_with_a_damaged_start_is_no_stray_file(lttng):
    outcome = read_lttng(lttng, channel0_1=b"?" + lttng.files()["channel0_1"][1:])
    check_only_cpu_suffers(outcome, 1, SWITCHES)


def test_stray_files_and_bad_indexes_change_nothing(lttng, tmp_path):
    files = lttng.files()
    expected = read_lttng(lttng).result["cpus"]
    strays = {"README": b"notes", ".DS_Store": bytes(99), "empty": b"", "report_1": b"{}"}
    strays |= {"metadata~": files["metadata"], "channel0_1.bak": files["channel0_1"][:3000]}
    folder = write(tmp_path / "trace", {**files, **strays, "channel0_2~": files["channel0_2"]})
    header = struct.pack(">4I", 0xC1F1DCC1, 1, 1, 72)
    stale = struct.pack(">9Q", 8, 8 * len(files["channel0_1"]), *[0] * 7)
    write(folder / "index", {"channel0_0.idx": header[:9], "channel0_1.idx": header + stale})
    run("view", "-i", ".", cwd=folder)
    outcome = read(folder, "cpus")
    assert outcome.result["cpus"] == expected and not outcome.message


def test_reading_a_folder_leaves_no_scratch_files(lttng, tmp_path):
    folder, scratch = write(tmp_path / "trace", lttng.files()), write(tmp_path / "scratch", {})
    run("cpus", "-i", folder, env={**os.environ, "TMPDIR": str(scratch)})
    assert not os.listdir(scratch)
