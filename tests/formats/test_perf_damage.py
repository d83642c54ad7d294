"""perf.data files that were cut off, whose recorder was killed, or in which a bit has changed."""

import os
import random
import struct
from pathlib import Path

import perf_data
import pytest
from damage import read
from perf_data import PerfData
from perf_profile import Profile
from support import MS, WORKLOAD, cannot_run, corpus, cpus, refusal, report, run, terms_ms, threads

A, B, C = 11, 12, 21
# In a sample that the generator writes.
TYPE, SIZE, TIME, ID, CPU, COMMON_TYPE, COMMON_PID, PREV_PID = 0, 6, 24, 32, 40, 60, 64, 84
FORMS = {
    "plain": {},
    "zstd": dict(zstd=81),
    "big-endian": dict(order=">"),
    "32-bit": dict(long=4, attr=80),
}


def story(rounds=4, **form):
    """Every 100 ms: on CPU 0, A for 60 with an interrupt of 10, then B; on CPU 1, C for 20."""
    trace = PerfData(**form)
    trace.rings = 2
    for at in range(0, 100 * rounds, 100):
        trace.switch(at, 0, B, "S", A).irq(at + 10, at + 20, 0).waking(at + 50, 0, B)
        trace.runtime(at + 55, 0).switch(at + 60, 0, A, "R+", B)
        trace.switch(at + 30, 1, 0, "R", C).switch(at + 50, 1, C, "D", 0).end_round()
    return trace


def cpu_terms(trace):
    return [terms_ms(row) for row in cpus(trace).values()]


def flip(trace, index, offset, bit):
    record = bytearray(trace.records[index])
    record[offset + bit // 8] ^= 1 << bit % 8
    trace.records[index] = bytes(record)
    return trace


def move(trace, index, ms):
    record = bytearray(trace.records[index])
    struct.pack_into("<Q", record, TIME, struct.unpack_from("<Q", record, TIME)[0] + ms * MS)
    trace.records[index] = bytes(record)
    return trace


@pytest.mark.parametrize("form", FORMS)
def test_a_killed_recorders_file_is_read_without_its_formats(save, form):
    trace = story(**FORMS[form])
    killed = save(trace.killed())
    assert cpu_terms(killed) == [
        {"task": 320, "hardirq": 40},
        {"task": 80, "idle": 240, "unknown": 40},
    ]
    assert all(threads(killed)[tid] == threads(save(trace))[tid] for tid in (B, C))
    message = run("cpus", "-i", killed).stderr
    assert "as when perf is killed" in message and "1 more only shows who ran" in message
    assert "sched_switch, irq_handler_entry, irq_handler_exit, sched_waking" in message


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize("inside", [0, 30])
def test_after_its_last_event_a_cpu_is_unknown(save, pipe, inside):
    """The cut takes the last round of CPU 1."""
    trace = story(pipe=pipe)
    content = trace.content()
    cut = save(content[: content.index(trace.records[-3]) + inside])
    assert report("cpus", "-i", cut)["quality"]["truncated"]
    assert cpu_terms(cut) == [
        {"task": 320, "hardirq": 40},
        {"task": 60, "idle": 160, "unknown": 140},
    ]


def test_a_cpu_whose_events_are_all_beyond_the_cut_is_unknown(save):
    trace = story(1)
    del trace.records[-3:]
    assert cpu_terms(save(trace.killed()))[1] == {"unknown": 60}


def test_a_cut_among_the_formats_costs_no_event(save):
    content = story().content()
    cut = save(content[: content.index(b"print fmt")])
    assert cpu_terms(cut) == cpu_terms(save(content))
    assert "after its events" in run("cpus", "-i", cut).stderr


def test_records_that_prove_nothing_are_not_guessed_at(save):
    unchained = PerfData().switch(0, 0, A, "S", B).switch(1, 0, C, "S", A).switch(2, 0, B, "S", C)
    for trace in unchained, story(vendor=True):
        assert "the formats of its tracepoints" in refusal("cpus", "-i", save(trace.killed()))


def test_a_record_like_a_wake_up_is_none_unless_its_task_runs(save):
    trace = PerfData().switch(0, 0, B, "S", A).waking(1, 0, C).switch(2, 0, A, "S", B)
    assert "wakeups" in report("cpus", "-i", save(trace.killed()))["source"]["unseen"]


def test_a_cut_before_the_attributes_names_them(save):
    assert "the attributes of its events" in refusal("-i", save(story().content()[:300]))


def test_a_killed_profile_needs_no_formats(save):
    trace = Profile(hz=1000).samples(0, 9, 9)
    attribute = trace.content()[24:152] + struct.pack("<QQ", 0, 0)
    header = b"PERFILE2" + struct.pack("<8Q", 104, 144, 104, 144, 248, 0, 0, 0).ljust(96, b"\0")
    result = report("profile", "-i", save(header + attribute + trace.data()[:-8]))
    assert (result["event"], result["samples"]) == ("cycles", 8) and result["quality"]["truncated"]


def without_formats(content):
    start, size = struct.unpack_from("<QQ", content, 40)
    return content[: start + size]


def test_a_public_file_reads_the_same_without_its_formats(save):
    (row,) = (row for row in corpus("perf/") if "mslt" in str(row["trace"]))
    whole = row["trace"]
    assert threads(save(without_formats(Path(whole).read_bytes()))) == threads(whole)


def test_this_kernels_tracepoints_are_recognised(save):
    if os.geteuid() != 0:
        cannot_run("perf needs root to record the scheduler")
    events = "sched:sched_wakeup,sched:sched_process_e*,sched:sched_process_free"
    script = f"""perf sched record -N -o perf.data -e '{events}' -- "$0" lock -d 0.2"""
    run("--mount", "sh", "-c", script, WORKLOAD, program="unshare")
    cut = save(without_formats(Path("perf.data").read_bytes()))
    assert threads(cut, "-p", "workload") == threads("perf.data", "-p", "workload")
    message = run("cpus", "-i", cut).stderr
    assert all(name in message for name in ("waking", "wakeup_new", "fork", "exec", "exit"))


@pytest.mark.parametrize("ms", [-90_000, -70, 70, 70_000_000])
@pytest.mark.parametrize("index", [9, 14], ids=["first of its ring", "last of its ring"])
def test_a_time_that_its_neighbours_contradict_costs_only_its_event(save, ms, index):
    outcome = read(save(move(story(), index, ms)), "cpus")
    result, quality = outcome.result, outcome.result["quality"]
    assert result["end_ns"] - result["start_ns"] == 360 * MS
    assert (quality["damaged_parts"], quality["late_events"]) == (1, 0)
    assert "is contradicted" in outcome.message
    assert terms_ms(result["cpus"][1]) == {"task": 80, "idle": 250, "unknown": 30}
    assert 0 < result["cpus"][0]["unknown_ns"] <= 50 * MS


@pytest.mark.parametrize("index, ms", [(0, -500), (-2, 500)])
def test_an_end_is_contradicted_by_the_span_that_the_file_tells(save, index, ms):
    trace = move(story(), index, ms)
    trace.span = 0, 360
    outcome = read(save(trace), "cpus")
    assert outcome.is_marked and outcome.result["end_ns"] - outcome.result["start_ns"] <= 360 * MS


@pytest.mark.parametrize("index, ms", [(0, -500), (-1, 500)])
def test_a_trace_of_the_whole_machine_has_no_lone_event_at_an_end(save, index, ms):
    def whole_machine():
        trace = PerfData().runtime(0, 0).switch(0.01, 0, B, "S", A).runtime(50, 0)
        trace.rings, trace.is_named = 1, True
        return trace.waking(99.99, 0, B).switch(100, 0, A, "R", B)

    assert not read(save(whole_machine()), "cpus").is_marked
    outcome = read(save(move(whole_machine(), index, ms)), "cpus")
    assert outcome.is_marked and outcome.result["end_ns"] - outcome.result["start_ns"] < 100 * MS


def test_a_format_whose_name_has_changed_is_damage(save):
    trace = story()
    trace.is_named = True
    damaged = trace.content().replace(b"name: irq_handler_entry", b"name: irq_handler_dntry")
    assert "has damaged formats" in run("cpus", "-i", save(damaged)).stderr


@pytest.mark.parametrize("index, ms", [(1, 200), (-3, -200)])
def test_a_time_on_a_quiet_cpu_is_contradicted_by_the_rounds(save, index, ms):
    def quiet():
        trace = PerfData()
        trace.rings = 2
        cpu = int(ms < 0)
        trace.switch(0, cpu, 0, "R", A).switch(1, cpu, A, "S", 0)
        for at in range(0, 500, 100):
            trace.switch(at, 1 - cpu, 0, "R", C).switch(at + 1, 1 - cpu, C, "S", 0).end_round()
        return trace.switch(500, cpu, 0, "R", A).switch(501, cpu, A, "S", 0).end_round()

    assert not read(save(quiet()), "cpus").is_marked
    outcome = read(save(move(quiet(), index, ms)), "cpus")
    assert outcome.is_marked and all(row["task_ns"] <= 5 * MS for row in outcome.result["cpus"])


def test_an_event_that_was_interrupted_on_its_way_to_the_ring_is_no_damage(save):
    trace = PerfData().switch(0, 0, B, "S", A).irq(2, 20, 0).runtime(1, 0).switch(30, 0, A, "S", B)
    assert not read(save(trace), "cpus").is_marked


def test_rings_that_belong_to_threads_need_not_keep_a_cpus_order(save):
    trace = PerfData().switch(0, 0, B, "S", A).switch(20, 0, B, "S", A).switch(10, 0, A, "S", B)
    trace.records.insert(0, trace.record(69, trace.pack("3Qqq", 1, perf_data.SWITCH, 0, -1, A)))
    assert not read(save(trace), "cpus").is_marked


@pytest.mark.parametrize(
    "offset, bit",
    [(TYPE, 0), (TYPE, 6), (SIZE, 8), (ID, 0), (CPU, 0), (CPU, 5), (COMMON_TYPE, 0)]
    + [(COMMON_PID, 2), (PREV_PID, 2)],
)
def test_a_switch_that_contradicts_itself_is_damage(save, offset, bit):
    outcome = read(save(flip(story(), 14, offset, bit)), "cpus")
    assert outcome.is_marked and "byte" in outcome.message
    assert len(outcome.result["cpus"]) == 2 and outcome.result["cpus"][0]["unknown_ns"]


def test_no_flipped_bit_moves_a_cpus_busy_time_in_silence(save):
    def busy(outcome):
        return [row["busy_ns"] / row["wall_ns"] for row in outcome.result["cpus"]]

    trace = story(12)
    trace.span, trace.is_named = (0, 1160), True
    content, choice = trace.content(), random.Random(1)
    whole = busy(read(save(content), "cpus"))
    for _ in range(150):
        damaged = bytearray(content)
        at = choice.randrange(len(content))
        damaged[at] ^= 1 << choice.randrange(8)
        outcome = read(save(bytes(damaged)), "cpus")
        assert outcome.message or busy(outcome) == pytest.approx(whole, abs=0.05), at
