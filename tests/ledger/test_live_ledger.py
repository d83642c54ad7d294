"""Live numbers against the workload's own clocks and counts, and live findings.

The machine may be busy with other things, so each bound allows for what the trace itself shows of
that: steal, unknown time, and other threads' use of the CPUs.
"""

import math
import os

import pytest
import recording as rec
from live import act, act_at_once, between, need_two_cpus, on_all, on_whole_machine, recorder
from support import MS, US, cpus, findings, histogram, on_cpu_ns, report, series, threads

# /proc/stat counts steal in steps of 10 ms, and its readings are 100 ms apart.
STEAL_STEP = 10 * MS


def steal_around(trace, first, last):
    part = f"{first.time - 100 * MS}ns,{last.time + 100 * MS}ns"
    rows = cpus(trace, "--time", part).values()
    if any(row["steal_ns"] is None for row in rows):
        rows = cpus(trace).values()
    return sum(row["steal_ns"] or 0 for row in rows)


def compare(trace, first, last):
    """The thread's row, and by how much its time on CPU is off once steal and unknown are aside."""
    result = report("threads", "-i", trace, "-t", first.tid, *between(first, last))
    (row,) = result["threads"]
    excess = on_cpu_ns(row) - (last.cpu_ns - first.cpu_ns)
    if excess > 0:
        return row, result["quality"], excess - steal_around(trace, first, last) - STEAL_STEP
    return row, result["quality"], -excess - row["unknown_ns"]


def waking_ns(trace, first, last):
    """Its waits for a CPU that was still leaving idle, which its own clock counts as running."""
    (row,) = threads(trace, "-t", first.tid, "--blame", *between(first, last)).values()
    return sum(wait["queued_ns"] for wait in row["waited_for"] if wait["cause"] == "idle")


def act_with_wakeups(backend, *words):
    """Also returns a trace of it that has wake-ups, where we may make one."""
    if "user" not in backend or os.geteuid() != 0:
        trace, cast = act(*words, record=backend)
        return trace, cast, trace
    with recorder("whole.trace", "--stacks", "none", "--no-profile") as whole:
        trace, cast = act(*words, record=backend)
        whole.terminate()
        assert whole.wait() == 0
    return trace, cast, "whole.trace"


@pytest.mark.parametrize(
    "words",
    [
        "spin",
        "spin --threads 5",
        "periodic --period 10ms --work 1.5ms",
        "yield --work 50us",
        "lock",
    ],
)
@on_all
def test_time_and_slices_match_the_threads_own(backend, words):
    trace, cast, whole = act_with_wakeups(backend, *words.split(), "-d", 2)
    for first, *_, last in cast:
        row, quality, error = compare(trace, first, last)
        if on_cpu_ns(row) < last.cpu_ns - first.cpu_ns:
            error -= waking_ns(whole, first, last)
        assert error <= 0.02 * (last.cpu_ns - first.cpu_ns) + 15 * US * (row["slices"] + 1)
        switches = last.voluntary + last.involuntary - first.voluntary - first.involuntary
        missed = quality["missed_switches"] + quality["stale_wakeups"] if row["unknown_ns"] else 0
        assert switches - missed <= row["slices"] <= switches
        assert row["unknown_ns"] < row["wall_ns"] / 2 and not quality["lost_events"]


@on_all
def test_slices_that_end_in_sleep_are_counted(backend):
    trace, ((first, *_, last),) = act(
        "periodic", "--period", "10ms", "--work", "1.5ms", "-d", 1, record=backend
    )
    row = histogram("cpudist", trace, "-t", first.tid, *between(first, last))
    slept = sum(bucket["blocked"] for bucket in row["buckets"])
    missed = report("info", trace)["quality"]["missed_switches"]
    assert (
        last.voluntary - first.voluntary - 1 - missed <= slept <= last.voluntary - first.voluntary
    )
    assert slept > 0


def top_says(*rows):
    rows = [row for row in rows if row["procstat_total_ns"]]
    busy_ns = sum(row["procstat_busy_ns"] for row in rows)
    return busy_ns / sum(row["procstat_total_ns"] for row in rows) if rows else math.nan


@pytest.fixture(scope="module")
def aliased(checkup, tmp_path_factory):
    """The same ten seconds by each back end that works here, and the thread's marks."""
    names = [name for name in ("bpf", "perf", "user") if checkup[name]["status"] != "no"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("aliased"))
        traces, (marks,) = act_at_once(names, "periodic", "-d", 10)
    return dict(zip(names, traces)), marks


@on_all
def test_aliasing_is_read_right_in_every_second_and_named(backend, aliased):
    traces, marks = aliased
    trace = traces[backend[1]]
    for first, last in zip(marks[::10], marks[10::10]):
        assert compare(trace, first, last)[2] <= 0.02 * (last.time - first.time)

    seconds = [
        p["cpus"][0] for p in series("cpus", "-i", trace, "-C", marks[0].cpu, "--interval", 1)
    ]
    if sum(row["busy_ns"] > 0.7 * row["wall_ns"] for row in seconds) >= 5:
        return  # Others kept that CPU busy, so top's figure had no room to swing.

    if "user" in backend and sum(top_says(row) < 0.05 for row in seconds) < 2:
        return  # Others, which it cannot see, kept top's figure from falling below ours.

    result = report("explain", "-i", trace)
    (finding,) = (f for f in result["findings"] if f["id"] == "tick-aliasing")
    assert (finding["subject"]["tid"], finding["subject"]["cpu"]) == (marks[0].tid, marks[0].cpu)
    tick = result["source"]["tick_ns"]
    assert finding["evidence"]["period_ns"] == pytest.approx(tick * 1.0005, rel=0.0002)
    assert not finding["evidence"]["process_figure_wrong"]


def own_findings(trace):
    """Steal and one late cycle are the host's doing, and no workload can promise their absence."""
    return [finding for finding in findings(trace) if finding["id"] not in ("steal", "stall")]


def test_the_same_load_at_another_period_raises_no_warning():
    trace, _ = act("periodic", "--period", "5.3ms", "-d", 5)
    assert [f for f in own_findings(trace) if f["severity"] != "info"] == []


@on_whole_machine
def test_the_interrupt_storm(backend):
    need_two_cpus()
    trace, (victim, _) = act("storm", "-d", 2, record=backend)
    finding = own_findings(trace)[0]
    assert (finding["id"], finding["subject"]["tid"]) == ("interrupt-theft", victim[0].tid)
    rows = report("irqs", "-i", trace, "-t", victim[0].tid)["irqs"]
    assert rows[0]["name"] == finding["evidence"]["irq"]
    assert sum(row["total_ns"] for row in rows) == threads(trace)[victim[0].tid]["interrupted_ns"]


@on_all
def test_a_pinned_spinner(backend):
    need_two_cpus()
    trace, (marks,) = act("spin", "-d", 2, record=backend)
    found = own_findings(trace)
    rows = cpus(trace).values()
    average = sum(r["busy_ns"] for r in rows) / sum(r["wall_ns"] - r["unknown_ns"] for r in rows)
    if "user" in backend:  # it sees no other program, so top's figure must do
        average = top_says(*rows)
    if average > max(0.5, 1 / len(rows) + 0.25):
        # Others keep the machine busy, so its average hides nothing.
        assert "single-cpu-saturated" not in [finding["id"] for finding in found]
        return
    assert found[0]["id"] == "single-cpu-saturated"
    assert (found[0]["subject"]["tid"], found[0]["subject"]["cpu"]) == (marks[0].tid, marks[0].cpu)


@on_all
def test_eight_spinners_on_two_cpus(backend):
    trace, cast = act("spin", "--threads", 8, "--cpus", 2, "-d", 2, record=backend)
    assert own_findings(trace)[0]["id"] == "oversubscribed"
    tids = {marks[0].tid for marks in cast}
    for tid, row in threads(trace, "--blame").items():
        assert sum(other["queued_ns"] for other in row["waited_for"]) == row["queued_ns"]
        assert tid not in tids or tids & {other["tid"] for other in row["waited_for"]}


@on_all
def test_top_agrees_about_a_spinner(backend):
    trace, (marks,) = act("spin", "-d", 1, record=backend)
    row = threads(trace)[marks[0].tid]
    own_ns, tops_ns = marks[-1].cpu_ns, row["procstat_cpu_ns"]
    if "bpf" in backend:
        assert own_ns - 10 * MS <= tops_ns <= own_ns + 10 * MS
    else:  # Only BPF has a reading at the thread's exit; without it, a figure covers 95%.
        assert tops_ns is None or 0.95 * own_ns - 20 * MS <= tops_ns <= own_ns + 10 * MS


@on_whole_machine
def test_wakers_forks_names_and_exits_are_recorded(backend):
    trace, (worker, holder, _) = act("lock", "-d", 1, record=backend)
    events = rec.events(trace)
    pid, worker, holder = worker[0].pid, worker[0].tid, holder[0].tid
    assert any(e.kind == rec.WAKING and (e.current, e.tid) == (holder, worker) for e in events)
    assert any(
        e.kind == rec.FORK and (e.current, e.tid, e.value) == (pid, worker, pid) for e in events
    )
    assert any(e.kind == rec.EXEC and e.tid == pid for e in events)
    assert any(e.kind == rec.NAME and (e.tid, e.name) == (worker, "worker") for e in events)
    assert any(e.kind == rec.EXIT and e.tid == worker for e in events)
    rows = threads(trace)
    assert [rows[tid]["comm"] for tid in (pid, worker, holder)] == ["workload", "worker", "holder"]
    assert rows[worker]["wall_ns"] < rows[pid]["wall_ns"]
    assert {"hardirq", "softirq"} == {
        row["kind"] for row in report("irqs", "-i", trace, "--system-wide")["irqs"]
    }
