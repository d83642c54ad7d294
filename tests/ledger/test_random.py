"""On random schedules the ledger equals the generator's own books, to the nanosecond."""

import collections
import math

import pytest
from ftrace import BASE_NS
from schedule import Schedule
from support import CPU_TERMS, MS, THREAD_TERMS, by, causes, cpus, histogram, report, run
from support import series, sites

COUNTS = ["slices", "preemptions", "migrations"]
SHAPES = [(seed, cpus) for seed, cpus in enumerate([1, 1, 2, 2, 3, 3, 4, 8, 8, 17, 64, 64])]


@pytest.fixture(scope="module", params=SHAPES, ids=lambda shape: f"seed{shape[0]}-{shape[1]}cpus")
def truth(request):
    seed, count = request.param
    schedule = Schedule(seed, count, steps=4000 + 60 * count)
    assert schedule.reused and schedule.nested
    return schedule


@pytest.fixture(params=["text", "recording"])
def trace(request, truth, save):
    path = save(truth.text)
    if request.param == "text":
        return path
    run("record", "-i", path, "-o", "converted")
    return "converted"


def test_cpus(truth, trace):
    fields = CPU_TERMS + ["switches"]
    expected = {id: {field: cpu.books[field] for field in fields} for id, cpu in truth.cpus.items()}
    assert {id: {f: row[f] for f in fields} for id, row in cpus(trace).items()} == expected


def test_waits_and_idle_time_add_up(truth, trace):
    assert sites(trace)
    assert "no-work" in causes(trace)
    off_ns = sum(row["off_cpu_ns"] for row in report("offcputime", "-i", trace)["stacks"])
    seen = [thread.books for thread in truth.threads if thread.seen]
    assert off_ns == sum(books["blocked_ns"] + books["queued_ns"] for books in seen)


def test_threads_and_who_kept_them_waiting(truth, trace):
    result = report("threads", "-i", trace, "--blame")
    rows = by("comm", result["threads"])
    expected = {t.name: t for t in truth.threads if t.seen and sum(t.books.values())}
    assert rows.keys() == expected.keys()
    for name, row in rows.items():
        thread = expected[name]
        assert row["tid"] == thread.tid
        assert {f: row[f] or 0 for f in THREAD_TERMS + COUNTS} == {
            f: thread.books[f] for f in THREAD_TERMS + COUNTS
        }
        assert {r["comm"]: r["queued_ns"] for r in row["waited_for"]} == thread.waited_for
    assert not any(result["quality"].values())


def test_interrupts(truth, trace):
    rows = report("irqs", "-i", trace)["irqs"]
    assert {row["name"]: row["total_ns"] for row in rows} == truth.irqs


@pytest.mark.parametrize("command", ["cpudist", "runqlat"])
def test_histograms(truth, trace, command):
    lengths = sorted(truth.slices if command == "cpudist" else truth.waits)
    row = histogram(command, trace)
    assert (row["count"], row["total_ns"]) == (len(lengths), sum(lengths))
    assert (row["min_ns"], row["max_ns"]) == (lengths[0], lengths[-1])
    buckets = collections.Counter(2 ** max(1, (ns // 1000).bit_length()) - 1 for ns in lengths)
    assert {b["high"]: b["count"] for b in row["buckets"] if b["count"]} == buckets
    for percent in 50, 90, 99:
        exact = lengths[math.ceil(len(lengths) * percent / 100) - 1]
        assert row[f"p{percent}_ns"] == pytest.approx(exact, rel=0.01)


def test_intervals_add_up_to_the_whole(truth, trace):
    parts = series("cpus", "-i", trace, "--interval", "1ms")
    assert [part["start_ns"] for part in parts] == list(range(BASE_NS, BASE_NS + truth.now, MS))
    for id, cpu in truth.cpus.items():
        for field in CPU_TERMS + ["switches"]:
            assert sum(by("cpu", part["cpus"])[id][field] for part in parts) == cpu.books[field]

    sums = collections.defaultdict(collections.Counter)
    for part in series("threads", "-i", trace, "--interval", "1ms"):
        for row in part["threads"]:
            sums[row["comm"]].update({field: row[field] or 0 for field in THREAD_TERMS + COUNTS})
    # A sleeper is in no interval before the one in which the trace first mentions it.
    for thread in truth.threads:
        for field in ["running_ns", "interrupted_ns", "queued_ns", "unknown_ns"] + COUNTS:
            assert sums[thread.name][field] == thread.books[field]


def test_a_part_of_the_trace(truth, trace):
    (start, idle_before), (stop, idle_after) = truth.history[1000], truth.history[3000]
    rows = cpus(trace, "--time", f"{start}ns,{stop}ns").values()
    assert sum(row["idle_ns"] for row in rows) == idle_after - idle_before


def test_timehist_and_latency(truth, save):
    trace = save(truth.text)
    result = report("timehist", "-S", "-i", trace)
    rows = [row for row in result["events"] if row["tid"] and row["run_ns"] is not None]
    assert sorted(row["run_ns"] for row in rows) == sorted(truth.slices)
    delays = collections.Counter(row["delay_ns"] for row in rows)
    assert not delays - collections.Counter(truth.waits)
    on_cpu = {t.name: t.books["running_ns"] + t.books["interrupted_ns"] for t in truth.threads}
    assert all(row["total_ns"] + row["open_ns"] == on_cpu[row["comm"]] for row in result["tasks"])

    tasks = report("latency", "-i", trace)["tasks"]
    assert all(row["runtime_ns"] == on_cpu[row["comm"]] for row in tasks)
    assert sum(row["switches"] for row in tasks) == len(truth.waits)
    assert sum(row["delay_ns"] for row in tasks) == sum(truth.waits)
