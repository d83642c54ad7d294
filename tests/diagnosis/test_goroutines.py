"""Readings of goroutines in recordings that we make up: their rows, findings and limits."""

import pytest
import recording as rec
from sampled import Sampled
from scene import PID, Scene
from scene import stack as thread_stack
from support import MS, SECOND, report, run, sites, threads

RUNNABLE, MUTEX, SEND, RECEIVE, SELECT, SLEEP, NET = range(1, 8)
POOL, AT_BUFFER, GONE_ON, READING = 11, 0x20, 0x40, 0x80
LOCK, CHANNEL = 0xC000010000, 0xC000020000


def stack(*functions):
    """Innermost first, each with its line after a colon."""
    places = [name.partition(":") for name in ("runtime.gopark", *functions, "runtime.goexit")]
    return "".join(f"u\t{name}\t/bin/shop\t\t\t\ta.go:{line or 1}\n" for name, _, line in places)


def parked(state, count, at, *functions, moves=True, readings=range(10)):
    return state, count, at, stack(*functions), moves, readings


def shop(*groups, readings=10):
    """Two seconds in which its one thread sleeps."""
    scene = Scene({PID: "shop"}, cpus=2).asleep(PID, "parked", stack("runtime.futex"))
    for reading in range(readings):
        ms, about = 200 * (reading + 1), {"tid": PID}
        scene.add(ms, rec.GOROUTINES, flags=READING, value=200 * MS, **about)
        for state, count, at, frames, moves, seen_in in groups:
            about |= {"current": count, "value": at, "name": frames}
            if moves and reading - 1 in seen_in:
                scene.add(ms, rec.GOROUTINES, flags=state | GONE_ON, **about)
            if reading in seen_in:
                scene.add(ms, rec.GOROUTINES, flags=state, **about)
    return scene.end(2001)


def at_mutex(count, at=LOCK, **options):
    return parked(MUTEX, count, at, "sync.(*Mutex).Lock", "main.pay:10", "main.serve", **options)


def senders(count, **options):
    return parked(SEND, count, CHANNEL, "runtime.chansend", "main.order", "main.serve", **options)


def workers(state):
    return parked(state, 4, CHANNEL, "net/http.Get", "shop/kitchen.cook", "main.worker")


@pytest.fixture
def explain(save):
    return lambda *groups, **options: report("explain", "-p", PID, save(shop(*groups, **options)))


def test_they_have_rows_of_their_own_and_leave_the_ledger_alone(save):
    idle = parked(NET, 500, 0, "net.(*conn).Read", "go.etcd.io/raft.listen", moves=False)
    trace, without = save(shop(idle, at_mutex(30, readings=range(5)))), save(shop(readings=0))
    keys = "reason", "function", "goroutines", "blocked_ns", "ended", "readings", "source"
    assert [[row[key] for key in keys] for row in report("waits", trace)["goroutines"]] == [
        ["mutex", "main.pay", 15, 30 * SECOND, 150, 10, "sampled"],
        ["net", "go.etcd.io/raft.listen", 500, 1000 * SECOND, 0, 10, "sampled"],
    ]
    assert threads(trace) == threads(without) and sites(trace) == sites(without)
    assert "mutex: 15.0 goroutines of shop[10] wait in main.pay\n" in run("waits", trace).stdout
    assert len(report("waits", "--reason", "lock", trace)["goroutines"]) == 1


def test_an_interval_has_only_its_own_readings(save):
    trace = save(shop(at_mutex(30, readings=range(5))))
    (row,) = report("waits", "--time", "+0.7s,+1.5s", trace)["goroutines"]
    assert (row["readings"], row["blocked_ns"]) == (4, 30 * 300 * MS)


def test_a_mutex_is_a_lock_with_its_holders_work(explain):
    result = explain(
        at_mutex(31),
        parked(SLEEP, 1, 0, "time.Sleep", "main.audit", "main.pay:12", "main.serve"),
        parked(SLEEP, 1, 0, "time.Sleep", "main.warmUp", "main.pay:8", "main.serve"),
    )
    (finding,), (limit,) = result["findings"], result["limits"]
    assert (finding["id"], finding["severity"]) == ("lock-contention", "critical")
    keys = "function", "line", "goroutines", "holder_function", "holder_reason"
    found = [finding["evidence"][key] for key in keys]
    assert found == ["main.pay", "a.go:10", 31, "main.audit", "sleep"]
    assert "sampled" in finding["gain_reason"]
    assert (limit["kind"], limit["share"]) == ("lock", 1)


MAIN = parked(SLEEP, 1, 0, "time.Sleep", "main.main", moves=False)


@pytest.mark.parametrize("readings", [range(10), [4]], ids=["always", "in a batch"])
def test_many_past_a_mutex_are_not_its_holder(explain, readings):
    later = parked(SLEEP, 9, 0, "time.Sleep", "main.pay:20", "main.serve", readings=readings)
    (finding,) = explain(MAIN, at_mutex(31), later)["findings"]
    assert "holder_function" not in finding["evidence"]


def test_a_batch_of_readers_does_not_hide_the_writer_that_holds_the_lock(explain):
    (finding,) = explain(
        at_mutex(31),
        parked(SLEEP, 11, 0, "time.Sleep", "main.pay:20", "main.serve", readings=[4]),
        parked(MUTEX, 1, LOCK, "sync.(*RWMutex).Lock", "main.reload:30"),
        parked(SLEEP, 1, 0, "time.Sleep", "main.audit", "main.reload:31"),
    )["findings"]
    assert finding["evidence"]["holder_function"] == "main.audit"


def test_the_holder_is_found_where_only_every_other_goroutine_is_read(explain):
    holder = parked(SLEEP, 2, 0, "time.Sleep", "main.audit", "main.pay:12", readings=range(5))
    (finding,) = explain(at_mutex(4000), holder)["findings"]
    assert finding["evidence"]["holder_function"] == "main.audit"


def test_a_pool_that_is_never_free_is_the_bottleneck_and_not_the_stage_before_it(explain):
    source = parked(SEND, 20, CHANNEL + 96, "runtime.chansend", "main.accept")
    result = explain(source, senders(8), workers(NET))
    (finding,) = result["findings"]
    assert finding["id"] == "bottleneck" and result["limits"][0]["kind"] == "serial"
    assert finding["evidence"]["function"] == "main.order"
    assert finding["evidence"]["holder_function"] == "shop/kitchen.cook"


@pytest.mark.parametrize(
    "groups, expected",
    [
        ([at_mutex(30, readings=range(4))], []),
        ([at_mutex(30, readings=range(5))], [("lock-contention", "critical")]),
        ([at_mutex(1)], [("lock-contention", "warning")]),
        ([at_mutex(30, moves=False)], [("stuck", "warning")]),
        ([at_mutex(3, LOCK + 8 * each, readings=[each]) for each in range(10)], []),
        ([senders(1)], []),
        ([senders(1), workers(NET)], [("bottleneck", "info")]),
        ([senders(1), workers(SLEEP)], [("bottleneck", "warning")]),
        ([senders(1, moves=False)], []),
        ([senders(50, moves=False)], [("stuck", "info")]),
        ([parked(POOL, 9, 0, "database/sql.(*DB).conn", "main.ask")], [("bottleneck", "critical")]),
        ([parked(state, 99, 0, "main.idle") for state in (SEND, RECEIVE, SELECT, SLEEP, NET)], []),
    ],
)
def test_a_queue_is_judged_by_how_often_it_is_found_and_whether_it_moves(explain, groups, expected):
    result = explain(*groups)
    assert [(each["id"], each["severity"]) for each in result["findings"]] == expected
    is_healthy = all(severity == "info" for _, severity in expected)
    assert (result["limits"][0]["kind"] == "demand") == is_healthy


def receivers(*callers, room=0, call="runtime.chanrecv1", count=18, **options):
    state = RECEIVE | (AT_BUFFER if room else 0)
    return parked(state, count, room, call, *callers, **options)


def borrowers(*callers, count=2, **options):
    return parked(SLEEP, count, 0, "time.Sleep", "main.query", "main.fetch:15", *callers, **options)


FETCH, SERVE = "main.fetch:14", "main.serve"
OTHERS = parked(SLEEP, 1, 0, "time.Sleep", "main.tick")
ODD, EVEN = {"readings": range(1, 10, 2)}, {"readings": range(0, 10, 2)}


@pytest.mark.parametrize(
    "groups",
    [
        [receivers(FETCH, SERVE), borrowers(SERVE)],
        [receivers(FETCH, SERVE, room=2), borrowers(SERVE), OTHERS],
        [receivers(FETCH, room=2), borrowers()],
        [receivers("main.get", FETCH, SERVE, room=2), borrowers(SERVE), OTHERS],
        [receivers(FETCH, SERVE), receivers(FETCH, SERVE, **ODD), borrowers(SERVE)],
        [
            receivers(FETCH, SERVE, room=2),
            receivers(FETCH, SERVE, room=2, count=1, readings=[2, 4, 6]),
            borrowers(SERVE, count=1),
            borrowers(SERVE, count=1, readings=set(range(10)) - {2, 4, 6}),
            OTHERS,
        ],
    ],
)
def test_a_channel_of_connections_is_a_pool(explain, groups):
    result = explain(*groups)
    (finding,) = result["findings"]
    assert (finding["id"], finding["evidence"]["holder_function"]) == ("bottleneck", "main.query")
    assert "main.fetch" in finding["summary"] and result["limits"][0]["kind"] == "serial"


@pytest.mark.parametrize(
    "groups",
    [
        [receivers(FETCH, SERVE, room=2)],
        [receivers(FETCH), borrowers()],
        [receivers(FETCH, SERVE, room=64), borrowers(SERVE), OTHERS],
        [receivers(FETCH, "main.main.gowrap1", room=2), borrowers("main.main.gowrap1"), OTHERS],
        [receivers(FETCH, SERVE, room=2, call="runtime.chanrecv2"), borrowers(SERVE)],
        [
            receivers(FETCH, SERVE, room=2, count=17, **ODD),
            receivers(FETCH, SERVE, room=2, count=19, **EVEN),
            borrowers(SERVE, count=3, **ODD),
            borrowers(SERVE, count=1, **EVEN),
        ],
    ],
)
def test_idle_workers_are_at_no_pool(explain, groups):
    result = explain(*groups)
    assert not result["findings"] and result["limits"][0]["kind"] == "demand"


def test_those_with_a_databases_connections_are_at_the_same_line_of_the_users(explain):
    callers = "main.ask:7", SERVE
    (finding,) = explain(
        parked(POOL, 9, 0, "database/sql.(*DB).conn", "database/sql.(*DB).query:5", *callers),
        parked(NET, 2, 0, "pq.recv", "database/sql.(*DB).query:9", *callers),
    )["findings"]
    keys = "function", "holder_function", "holder_reason"
    assert [finding["evidence"][key] for key in keys] == ["main.ask", "pq.recv", "net"]


def test_explain_lists_their_main_waits(save):
    trace = save(shop(at_mutex(31)))
    assert "\n  31.0  mutex in main.pay\n" in run("explain", "-p", PID, trace).stdout
    assert report("explain", trace)["goroutines"] == report("waits", trace)["goroutines"]


def test_the_run_times_idle_threads_are_no_limit(save):
    scene = Scene({PID: "shop"}, cpus=2)
    for turn in range(20):
        ms = 100 * turn
        scene.start(ms, PID).sleep(ms + 1, "timer", frames=stack("runtime.usleep"))
        scene.add(ms + 2, rec.GOROUTINES, tid=PID, flags=READING, value=100 * MS)
    scene.start(1999, PID).switch(1999.5, 0, 0, rec.DEAD)
    (limit,) = report("explain", "-p", PID, save(scene.end(2000)))["limits"]
    assert limit["kind"] == "demand"


def test_the_run_times_leaves_count_for_the_function_that_calls_them(save):
    trace = Sampled({PID: "shop"}, cpus=2).start(0, PID)
    trace.samples(0, 400, 40, "runtime.nextFreeFast", "runtime.mallocgc", "main.build")
    trace.samples(400, 800, 40, "runtime.scanSpan", "runtime.gcAssistAlloc", "main.build")
    trace.samples(800, 1400, 60, "runtime.memmove", "main.build")
    trace.samples(1400, 2000, 60, "main.hash")
    (finding,) = report("explain", "-p", PID, save(trace.end(2000)))["findings"]
    evidence = finding["evidence"]
    assert (evidence["hot_function"], evidence["hot_share"]) == ("main.build", pytest.approx(0.7))
    assert "allocation and garbage collection take 40%" in finding["summary"]


def test_without_readings_the_limit_says_that_they_are_unseen(explain):
    (limit,) = explain(readings=0)["limits"]
    assert limit["kind"] == "unknown" and "goroutines are unseen" in limit["summary"]


@pytest.mark.parametrize("parked_beside", [0, 5])
def test_one_goroutine_fills_a_cpu_though_none_of_its_threads_does(save, parked_beside):
    trace = Sampled({PID: "shop", 11: "shop"}, cpus=2)
    for turn in range(10):
        ms = 200 * turn
        trace.start(ms, PID + turn % 2)
        trace.samples(ms, ms + 199, 20, "main.hash", "main.serve")
        trace.sleep(ms + 199, "parked", frames=stack("runtime.futex"))
        trace.add(ms + 199, rec.GOROUTINES, tid=PID, flags=READING, value=200 * MS)
        idle = {"flags": NET, "current": parked_beside, "name": stack("main.serve")}
        trace.add(ms + 199, rec.GOROUTINES, tid=PID, **idle)
    found = report("explain", "-p", PID, save(trace.end(2000)))["findings"]
    expected = [] if parked_beside else [("single-cpu-saturated", "main.hash")]
    assert [(each["id"], each["evidence"]["hot_function"]) for each in found] == expected


def test_idle_threads_that_wake_each_other_are_no_lock(save):
    tids = [PID, 11, 12, 13]
    scene = Scene(dict.fromkeys(tids, "shop"), cpus=2).start(0, PID)
    frames = thread_stack("runtime.futex", "runtime.mPark", kernel=["futex_wait"])
    for turn in range(1, 200):
        next = tids[turn % len(tids)]
        scene.wake(5 * turn, next).sleep(5 * turn, "futex", next=next, on=next, frames=frames)
    trace = save(scene.end(1000))
    assert "lock" not in [row["reason"] for row in sites(trace)]
    assert "lock-contention" not in [each["id"] for each in report("explain", trace)["findings"]]


def test_the_limit_names_the_full_one_of_several_like_threads(save):
    trace = Sampled({PID: "shop", 11: "shop"}, cpus=2)
    frames = stack("runtime.futex")
    for ms in range(0, 2000, 200):
        trace.start(ms, 11).samples(ms, ms + 10, 1, "main.hash")
        trace.sleep(ms + 10, "parked", frames=frames)
        trace.start(ms + 10, PID).samples(ms + 10, ms + 199, 19, "main.hash")
        trace.sleep(ms + 199, "parked", frames=frames)
    (limit,) = report("explain", "-p", PID, save(trace.end(2000)))["limits"]
    assert "limited by one thread: shop[10] is on a CPU" in limit["summary"]
