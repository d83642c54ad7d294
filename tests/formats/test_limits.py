"""The numbers are still exact at 8,192 CPUs and a million threads. Past a limit, it is named."""

import json
import re
import subprocess

import pytest
from bulk import STEP_NS, Bulk
from ftrace import Text
from recording import AFFINITY, DEAD, FORK, IOWAIT, IRQ_ENTRY, IRQ_EXIT, MIGRATE, NAME, RUNNING
from recording import SLEEPING, SNAPSHOT_BEGIN, SNAPSHOT_END, SWITCH, THREAD, WAKEUP_NEW, WAKING
from schedule import Schedule
from support import BUILD, MS, by, causes, cpus, histogram, refusal, report, run, threads

CPUS = range(8192)
WORKERS = range(1000, 1000 + len(CPUS))
ROUNDS = 3
MILLION = 10**6


def is_sanitized():
    options = by("name", json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text()))
    return options["b_sanitize"]["value"] not in ("none", [])


unsanitized = pytest.mark.skipif(is_sanitized(), reason="too slow under the sanitizers")


def written(bulk, factory):
    path = factory.mktemp("bulk") / "trace"
    path.write_bytes(bulk.content())
    return path


def idle_machine():
    """Each CPU is idle, and has a worker that waits for the disk."""
    worker = dict(cpu=CPUS, tid=WORKERS, value=WORKERS[0], flags=IOWAIT, name="worker")
    bulk = Bulk().repeat(1, (SNAPSHOT_BEGIN, {}), step_ns=0)
    bulk.repeat(len(CPUS), (RUNNING, dict(cpu=CPUS)), (THREAD, worker), step_ns=0)
    return bulk.repeat(1, (SNAPSHOT_END, {}), step_ns=0)


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """In each round the workers wake in turn. Then in turn they take an interrupt, and block."""
    bulk, worker = idle_machine(), dict(cpu=CPUS, tid=WORKERS)
    for _ in range(ROUNDS):
        bulk.repeat(len(CPUS), (WAKING, worker), (SWITCH, worker))
        bulk.repeat(
            len(CPUS),
            (IRQ_ENTRY, dict(cpu=CPUS, value=CPUS, name="nic")),
            (IRQ_EXIT, dict(cpu=CPUS)),
            (SWITCH, dict(cpu=CPUS, current=WORKERS, flags=IOWAIT)),
        )
    return written(bulk, tmp_path_factory)


EACH_NS = ROUNDS * STEP_NS  # of one step in every round
RUNNING_NS = [(2 * len(CPUS) + cpu) * EACH_NS for cpu in CPUS]
IDLE_NS = [(3 * len(CPUS) - cpu - 1) * EACH_NS for cpu in CPUS]
BLOCKED_NS = [idle_ns - EACH_NS for idle_ns in IDLE_NS]


def column(rows, key):
    return [rows[id][key] for id in sorted(rows)]


def test_the_ledger_of_many_cpus(wide):
    run("record", "-i", wide, "-o", "converted")
    rows = cpus("converted")
    assert column(rows, "cpu") == list(CPUS)
    assert (column(rows, "task_ns"), column(rows, "idle_ns")) == (RUNNING_NS, IDLE_NS)
    rows = threads(wide)
    assert (column(rows, "running_ns"), column(rows, "blocked_ns")) == (RUNNING_NS, BLOCKED_NS)
    assert {(row["queued_ns"], row["interrupted_ns"]) for row in rows.values()} == {(EACH_NS,) * 2}
    irqs = report("irqs", "-i", wide)["irqs"]
    assert [row["total_ns"] for row in irqs] == [EACH_NS] * len(CPUS)


def test_the_waits_of_many_cpus(wide):
    idle = {cause: row["idle_ns"] for cause, row in causes(wide).items()}
    assert idle == {"io": sum(BLOCKED_NS), "wake-latency": len(CPUS) * EACH_NS}
    (site,) = report("explain", "-i", wide)["sites"]
    assert (site["blocked_ns"], site["waiters"]) == (sum(BLOCKED_NS), len(CPUS))
    row = histogram("runqlat", wide)
    assert (row["count"], row["total_ns"]) == (ROUNDS * len(CPUS), len(CPUS) * EACH_NS)
    tasks = by("tid", report("timehist", "-s", "-i", wide)["tasks"])
    assert column(tasks, "total_ns") == [ns + EACH_NS for ns in RUNNING_NS]


@pytest.mark.parametrize("count", [256, 1024])
def test_a_random_schedule_on_many_cpus_balances(count):
    words = [BUILD / "generate", str(count), str(4 * count), "20000", "trace"]
    on_cpu_ns, queued_ns = map(int, subprocess.check_output(words).split())
    rows = report("threads", "-i", "trace", "--blame")["threads"]
    assert sum(row["running_ns"] + row["interrupted_ns"] for row in rows) == on_cpu_ns
    assert sum(row["queued_ns"] for row in rows) == queued_ns
    holders = [holder for row in rows for holder in row["waited_for"]]
    assert sum(holder["queued_ns"] for holder in holders) == queued_ns
    books = cpus("trace").values()
    assert len(books) == count and not any(row["unknown_ns"] for row in [*books, *rows])
    assert sum(row["task_ns"] for row in books) == sum(row["running_ns"] for row in rows)
    idle_ns = sum(row["idle_ns"] for row in causes("trace").values())
    assert idle_ns == sum(row["idle_ns"] for row in books)


def test_threads_that_are_pinned_to_one_of_many_cpus(save):
    """They all queue for CPU 0, whose worker never leaves it, while the others are idle."""
    others, bulk = WORKERS[1:], idle_machine()
    bulk.repeat(1, (WAKING, dict(tid=WORKERS[0])), (SWITCH, dict(tid=WORKERS[0])), step_ns=0)
    moves = (AFFINITY, dict(tid=others, name="0")), (MIGRATE, dict(tid=others))
    bulk.repeat(len(others), *moves, (WAKING, dict(tid=others)), step_ns=0)
    bulk.repeat(1, (RUNNING, dict(tid=WORKERS[0])), step_ns=200 * MS)
    (cause,) = causes(save(bulk)).values()
    assert cause["cause"] == "queued-elsewhere"
    assert cause["idle_ns"] == cause["forbidden_ns"] == len(others) * 200 * MS


@pytest.mark.parametrize("seed, count", [(0, 2), (1, 5), (2, 24)])
def test_idle_time_has_the_same_causes_on_the_last_cpus_of_many(save, seed, count):
    """Threads are matched with CPUs in another way there."""
    text = Schedule(seed, count, steps=3000).text.content()
    moved = re.sub(r"(\[|_cpu=)(\d+)", lambda match: f"{match[1]}{int(match[2]) + 8000}", text)
    assert min(cpus(save(moved))) >= 8000
    low, high = (
        {cause: row["idle_ns"] for cause, row in causes(save(trace)).items()}
        for trace in (text, moved)
    )
    assert high == low and len(low) > 1


def parent():
    """Thread 1 runs on CPU 0, and CPU 1 is idle."""
    name = NAME, dict(tid=1, value=1, name="parent")
    return Bulk().repeat(1, (RUNNING, dict(tid=1)), (RUNNING, dict(cpu=1)), name, step_ns=0)


def brood(last_state):
    """A million threads in turn are born, wait one step for CPU 1, and run there for one."""
    tids = range(1000, 1000 + MILLION)
    return parent().repeat(
        MILLION,
        (FORK, dict(current=1, tid=tids, value=1, name="child")),
        (WAKEUP_NEW, dict(current=1, tid=tids, value=2)),
        (SWITCH, dict(cpu=1, tid=tids)),
        (SWITCH, dict(cpu=1, current=tids, flags=last_state)),
    )


BROOD_NS = MILLION * STEP_NS  # of one step in every life


@unsanitized
def test_a_million_threads_alive_at_once(save):
    result = report("explain", "-i", save(brood(SLEEPING)))
    row = by("cpu", result["cpus"])[1]
    assert (row["task_ns"], row["idle_ns"]) == (BROOD_NS, 3 * BROOD_NS)
    assert row["switches"] == 2 * MILLION
    # Each waits to be born, and all but the last then sleep to the end.
    assert {site["waiters"]: site["blocked_ns"] for site in result["sites"]} == {
        MILLION: BROOD_NS,
        MILLION - 1: 2 * (MILLION - 1) * BROOD_NS,
    }


@unsanitized
def test_a_million_threads_born_and_ended(save):
    trace = save(brood(DEAD))
    (row,) = report("threads", "--by", "process", "-i", trace)["threads"]
    assert (row["threads"], row["slices"]) == (MILLION + 1, MILLION)
    assert (row["running_ns"], row["queued_ns"]) == (5 * BROOD_NS, BROOD_NS)
    (site,) = report("waits", "-i", trace)["sites"]
    assert (site["waiters"], site["blocked_ns"]) == (MILLION, BROOD_NS)


def test_who_was_ahead_in_a_long_queue(save):
    tids = range(1000, 51_000)
    trace = parent().repeat(
        len(tids),
        (FORK, dict(current=1, tid=tids, value=1)),
        (WAKEUP_NEW, dict(current=1, tid=tids, value=2)),
    )
    trace.repeat(
        len(tids), (SWITCH, dict(cpu=1, tid=tids)), (SWITCH, dict(cpu=1, current=tids, flags=DEAD))
    )
    (row,) = threads(save(trace), "--blame", "-t", tids[-1]).values()
    ahead = {other["tid"]: other["queued_ns"] for other in row["waited_for"]}
    assert ahead == {None: len(tids) * STEP_NS, **dict.fromkeys(tids[:-1], STEP_NS)}


def test_the_limit_on_cpus(save):
    assert list(cpus(save(Text().switch(0, 16383, 0, "R", 5).switch(1, 16383, 5, "S", 0)))) == [
        16383
    ]
    assert "16384" in refusal("cpus", "-i", save(Text().switch(0, 16384, 0, "R", 5)))


@unsanitized
def test_the_limit_on_threads(save):
    limit = 4_194_304
    trace = save(parent().repeat(limit, (NAME, dict(tid=range(2, 2 + limit)))))
    assert "more than 4,194,304 threads" in refusal("cpus", "-i", trace)
