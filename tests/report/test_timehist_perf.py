"""timehist and latency beside perf sched, on files that perf has just made, and live."""

import collections
import os
import re
import subprocess

import pytest
from live import started
from support import CPUWHY, MS, US, WORKLOAD, cannot_run, report, run

ROW = re.compile(
    r" *(\d+\.\d{6}) \[(\d+)\]  (<idle>|.*\[(-?\d+)(?:/-?\d+)?\]) +(\S+) +(\S+) +(\S+)(?: +(.*))?"
)
TASK_SUM = re.compile(r".*\[(-?\d+)(?:/-?\d+)?\] +-?\d* +(\d+) +(\d+\.\d+) .*")
CPU_SUM = re.compile(r" +CPU +(\d+) idle for +(\S+) .*")
Row = collections.namedtuple("Row", "time cpu task tid wait delay run stack")
# What perf calls a thread at its last switch, when the kernel has taken back its id.
GONE = -1


def perf(*words):
    # perf mounts tracefs if it finds none, which must not outlast the test.
    return run("--mount", "perf", *words, program="unshare", errors="replace")


def record(folder, *words):
    """The file, and the ticker's tid: the machine may have other threads of that name."""
    if os.geteuid() != 0:
        cannot_run("perf needs root to record the scheduler")
    path = folder.mktemp("perf") / "perf.data"
    script = '"$0" yield -d 0.05; "$0" lock -d 1'
    said = perf(*words, "-m", "8M", "-o", path, "--", "sh", "-c", script, WORKLOAD)
    return path, int(re.search(r"ticker\[(\d+)\]", said.stdout + said.stderr)[1])


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return record(tmp_path_factory, "sched", "record", "-g")


@pytest.fixture
def data(recorded):
    return recorded[0]


@pytest.fixture
def ticks(recorded):
    return [pair for pair in paired_rows(recorded[0]) if pair[1].tid == recorded[1]]


def both(*words):
    return run(*words).stdout, perf("sched", *words).stdout


def matches(pattern, text):
    return [match.groups() for match in map(pattern.fullmatch, text.splitlines()) if match]


def micros(ms):
    return round(float(ms) * 1000)


def paired_rows(data):
    """By CPU, because two CPUs' events of one instant may come in either order."""
    ours, theirs = (
        [Row(*row[:3], int(row[3] or 0), *row[4:]) for row in matches(ROW, text)]
        for text in both("timehist", "-i", data)
    )
    assert len(ours) == len(theirs) == report("info", data)["counts"]["switches"]
    return list(zip(*(sorted(rows, key=lambda row: row.cpu) for rows in (ours, theirs))))


def count_gaps(data):
    quality = report("info", data)["quality"]
    return quality["missed_switches"] + quality["gaps"]


def test_rows_agree_with_perf(data, ticks):
    pairs = paired_rows(data)
    for ours, theirs in pairs:
        assert (ours.time, ours.cpu) == (theirs.time, theirs.cpu)
        assert ours.run in (theirs.run, "-")
        if theirs.tid != GONE:
            assert ours.tid == theirs.tid and ours.wait in (theirs.wait, "-")

    # A dash needs a reason: a CPU's or a thread's first row, or a gap.
    gaps, cpus = count_gaps(data), {ours.cpu for ours, _ in pairs}
    assert sum(ours.run == "-" for ours, _ in pairs) <= len(cpus) + gaps
    assert len(ticks) > 20 and sum(ours.wait == "-" for ours, _ in ticks) <= 1 + 2 * gaps
    assert all(ours.task == theirs.task for ours, theirs in ticks)


def test_idle_time_agrees_with_perf(data):
    ours, theirs = both("timehist", "-i", data, "-I", "-s")
    # Each is [count, microseconds, how many of those may be lost in cutting figures short].
    tasks = collections.defaultdict(lambda: [0, 0, 1])
    for tid, count, ms in matches(TASK_SUM, theirs):
        tasks[int(tid)][:2] = int(count), micros(ms)
    cpus = {int(cpu): [0, micros(ms), 1] for cpu, ms in matches(CPU_SUM, theirs)}

    def move(sums, sign, row):
        sums[:] = sums[0] + sign, sums[1] + sign * micros(row.run), sums[2] + 1

    # Take out what perf measures across a gap, and give back what it takes from ended threads.
    pairs = paired_rows(data)
    for (our_last, their_last), (our_row, their_row) in zip(pairs, pairs[1:]):
        if our_row.tid or our_row.cpu != our_last.cpu:
            continue
        if our_row.run == "-":
            move(cpus[int(our_row.cpu)], -1, their_row)
            move(tasks[their_last.tid], -1, their_row)
        elif their_last.tid == GONE:
            move(tasks[our_last.tid], 1, their_row)

    found = {int(tid): (int(count), micros(ms)) for tid, count, ms in matches(TASK_SUM, ours)}
    assert found.keys() == {tid for tid, sums in tasks.items() if tid > 0 and sums[0]}
    for tid, (count, idle) in found.items():
        assert count == tasks[tid][0] and abs(idle - tasks[tid][1]) <= tasks[tid][2]
    for cpu, ms in matches(CPU_SUM, ours):
        _, idle, slack = cpus.get(int(cpu), (0, 0, 0))
        assert abs(micros(ms) - idle) <= slack


def test_a_preempted_thread_has_the_delay_that_perf_6_1_lacks(data):
    states, delays = {}, []
    for row in report("timehist", "-i", data)["events"]:
        if states.get(row["tid"]) == "R" and None not in (row["wait_ns"], row["delay_ns"]):
            delays.append((row["delay_ns"], row["wait_ns"]))
        states[row["tid"]] = row["state"]
    assert delays and all(delay == wait > 0 for delay, wait in delays)


def check_the_ticker_has_the_idle_time(result):
    """The worker waits for the holder, but it is the ticker that leaves the CPU last."""
    idle = collections.Counter()
    for row in result["tasks"]:
        idle[row["comm"]] += row["total_ns"]
    if idle["ticker"] + idle["worker"] + idle["holder"] < 100 * MS:
        cannot_run("other work kept the workload's CPU from idling")
    assert idle["ticker"] > 5 * (idle["worker"] + idle["holder"])
    for cpu in result["idle"]:
        assert sum(row["idle_ns"] for row in cpu["callchains"]) == cpu["idle_ns"]
    naps = [
        row["idle_ns"]
        for cpu in result["idle"]
        for row in cpu["callchains"]
        if any("nanosleep" in frame for frame in row["stack"] or [])
    ]
    assert sum(naps) > idle["ticker"] / 2


def test_the_ticker_is_charged_in_perfs_file(data):
    check_the_ticker_has_the_idle_time(report("timehist", "-I", "-s", "-i", data))


def test_the_ticker_is_charged_live(has_bpf):
    check_the_ticker_has_the_idle_time(report("timehist", "-Is", "--", WORKLOAD, "lock", "-d", 1))


def test_stacks_agree_with_perf(ticks):
    naps = [(ours, theirs) for ours, theirs in ticks if theirs.stack.startswith("do_nanosleep")]
    assert naps
    # Further out, a function may have several names, and each tool picks its own.
    assert all(ours.stack.split()[:3] == theirs.stack.split()[:3] for ours, theirs in naps)


def test_latency_agrees_with_perf(tmp_path_factory):
    # perf 6.1 hears only sched_wakeup here, which its own `sched record` leaves out.
    events = ",".join(f"sched:sched_{e}" for e in ("switch", "wakeup", "wakeup_new"))
    data, tid = record(tmp_path_factory, "record", "-a", "-c", "1", "-e", events)
    pattern = re.compile(rf"  ticker:{tid} .* (\d+) \| avg: *(\S+) .* max: *(\S+) ms.* (\S+) s")
    theirs = perf("sched", "latency", "-p", "-i", data).stdout
    ((count, mean, longest, end),) = matches(pattern, theirs)
    (ours,) = report("latency", "-i", data, "-t", tid)["tasks"]
    rows = report("timehist", "-i", data, "-t", tid)["events"]

    # We drop a wait beside a gap, and perf misses one after a preemption inside the kernel.
    odd = count_gaps(data) + sum(row["state"] == "R" for row in rows)
    assert abs(ours["switches"] - int(count)) <= odd
    slack_ns = US + 2 * odd * max(ours["max_delay_ns"], micros(longest) * US) / int(count)
    assert abs(ours["avg_delay_ns"] - micros(mean) * US) <= slack_ns
    delays = {(row["time_ns"] - (row["run_ns"] or 0)) // US: row["delay_ns"] for row in rows}
    same_ns = delays.get(int(end.replace(".", "")))
    if same_ns is None:
        assert count_gaps(data)
    else:
        assert abs(same_ns - micros(longest) * US) <= US and ours["max_delay_ns"] >= same_ns


def test_live_rows_appear_while_the_trace_goes_on(has_bpf):
    with started(CPUWHY, "timehist", "-d", "5m", stdout=subprocess.PIPE) as process:
        lines = [process.stdout.readline() for _ in range(4)]
        assert ROW.fullmatch(lines[3].rstrip("\n")) and process.poll() is None
        process.stdout.close()
        assert process.wait(60) == 1
