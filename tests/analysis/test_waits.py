"""Wait sites, their stacks and their chains, with exact values."""

import pytest
import recording as rec
from ftrace import Text
from scene import HOLDER, PID, WORKER, Scene, queue_of, sleeping_holder, stack
from support import MS, by, chain, report, run, sites, table

A, B, C = 11, 12, 13


def test_a_lock_comes_first_with_its_figures_and_its_chain(save):
    lock, *_ = sites(save(sleeping_holder(10)))
    assert (lock["reason"], lock["pid"], lock["comm"]) == ("lock", PID, "server")
    assert (lock["blocked_ns"], lock["count"], lock["waiters"]) == (980 * MS, 10, 1)
    assert (lock["threads"], lock["per_second"], lock["max_ns"]) == (0.98, 10, 98 * MS)
    assert lock["p99_ns"] == pytest.approx(98 * MS, rel=0.01)
    assert lock["stack"] == ["schedule", "take", "work", "main"]
    assert (lock["kernel_frames"], lock["function"], lock["address"]) == (1, "take", "0x1000")
    assert chain(lock) == [("worker", "lock"), ("holder", "timer"), ("timer", "timer")]
    assert [link["tid"] for link in lock["chain"]] == [WORKER, HOLDER, None]
    assert {row["reason"]: row["share"] for row in lock["outcomes"]} == pytest.approx(
        {"timer": 97.5 / 98, "running": 0.5 / 98}, rel=1e-5
    )


def test_threads_that_wake_each_other_are_one_lock_whatever_the_addresses(save):
    lock, *_ = sites(save(queue_of(8)))
    assert (lock["reason"], lock["waiters"], lock["object_count"]) == ("lock", 8, 8)
    assert lock["threads"] == 7
    # The last waker spent most of the wait in the same queue. The chain is about its head.
    assert chain(lock) == [("server", "lock"), ("server", "net"), ("eth0", "interrupt")]
    assert lock["chain"][1]["threads"] == 8
    assert lock["chain"][1]["share"] == pytest.approx(0.8, abs=0.02)


def test_the_same_waits_ended_by_an_outsider_are_a_parked_pool(save):
    reasons = by("call", sites(save(queue_of(8, mutual=False))))
    assert reasons["futex"]["reason"] == "parked" and reasons["futex"]["threads"] > 6


def futex_site(trace):
    (site,) = (site for site in sites(trace) if site["call"] == "futex")
    return site


def hogged(
    held="timer", frames=None, nap=10, depth=64, overlap=False, passed_on=True, detour=False, idle=0
):
    """For 1 s one thread sleeps and wakes another, which finds nothing and waits again. Then it
    stops, and each of the others goes on to one sleep at `depth`. `idle` threads only ever wait."""
    hog, *others = tids = [20, 21, 22, 23]
    idlers = list(range(30, 30 + idle))
    scene = Scene(dict.fromkeys(tids + idlers, "server")).start(0, hog)
    for tid in others + idlers:
        scene.asleep(tid, "futex")
    scene.sleep(0, held, frames=frames)
    for turn in range(1, 100):
        at, other = 10 * turn, (others + idlers)[turn % (3 + idle)]
        scene.start(at - 10 + nap, hog).wake(at + 0.1, other)
        scene.sleep(at + 0.1, held, next=other, frames=frames).sleep(at + 0.2, "futex", on=0x1000)
    scene.start(990 + nap, hog).wake(1000, others[0])
    scene.sleep(1000, held if overlap else "pipe", next=others[0])
    for at, tid, next in zip([1000, 1010, 1020], others, [*others[1:], 0]):
        if detour:
            scene.sleep(at + 0.5, "lock", call="flock").start(at + 0.6, tid)
        scene.sleep(at + 1, held, depth=depth, frames=frames).start(at + 9, tid)
        if next:
            scene.wake(at + 10, next, irq=None if passed_on else "timer")
        scene.sleep(at + 10, "pipe", next=next)
    return scene.end(1030)


@pytest.mark.parametrize(
    "difference, reason",
    [
        ({}, "lock"),
        ({"held": "io"}, "lock"),
        ({"held": "other"}, "lock"),
        ({"detour": True}, "lock"),
        ({"nap": 6}, "lock"),
        ({"idle": 2}, "lock"),
        ({"held": "poll"}, "parked"),
        ({"held": "parked"}, "parked"),
        ({"held": "other", "frames": stack("main", kernel=["ep_poll"])}, "parked"),
        ({"nap": 3}, "parked"),
        ({"depth": 96}, "parked"),
        ({"overlap": True}, "parked"),
        ({"passed_on": False}, "parked"),
        ({"idle": 4}, "parked"),
    ],
)
def test_a_holder_that_takes_the_lock_straight_back_is_no_producer(save, difference, reason):
    site = futex_site(save(hogged(**difference)))
    assert (site["reason"], site["waiters"]) == (reason, 3 + difference.get("idle", 0))


@pytest.mark.parametrize("every", [1, 2, 4])
def test_a_producer_that_does_jobs_itself_holds_no_lock(save, every):
    """The jobs never overlap, and at the end the workers wake each other to leave."""
    producer, *workers = tids = [20, 21, 22, 23]
    scene = Scene(dict.fromkeys(tids, "server")).start(0, producer)
    for tid in workers:
        scene.asleep(tid, "futex")
    for turn in range(100):
        at, worker = 10 * turn, workers[turn % 3]
        if turn % every:
            scene.sleep(at + 1, "timer")
        else:
            scene.wake(at + 1, worker).sleep(at + 1, "timer", next=worker, depth=96)
            scene.sleep(at + 2, "timer").start(at + 8, worker).sleep(at + 9, "futex", on=0x1000)
        scene.start(at + 10, producer)
    scene.sleep(1001, "timer").start(1007, producer)
    for at, tid in enumerate(workers, 1008):
        scene.wake(at, tid).sleep(at, "pipe", next=tid)
    site = futex_site(save(scene.end(1011)))
    assert (site["reason"], site["waiters"]) == ("parked", 3)


def test_a_chain_stops_at_eight_links(save):
    tids = list(range(20, 32))
    scene = Scene(dict.fromkeys(tids, "stage"))
    for tid in tids:
        scene.start(0, tid).sleep(0, "pipe", depth=tid)
    scene.start(100, tids[-1])
    for tid in reversed(tids[:-1]):
        scene.wake(100, tid).sleep(100, "parked", next=tid)
    longest = max(sites(save(scene.end(101))), key=lambda site: len(site["chain"]))
    assert len(longest["chain"]) == 8


def test_a_waker_that_has_exited_is_still_followed(save):
    scene = Scene({A: "parent", B: "child"}).start(0, A).sleep(1, "child").start(1, B)
    scene.sleep(2, "io").start(10, B, irq="disk").wake(11, A).switch(11, 0, A, rec.DEAD).end(12)
    site = by("reason", sites(save(scene)))["child"]
    assert chain(site) == [("parent", "child"), ("child", "io"), ("disk", "interrupt")]
    assert site["chain"][1]["share"] == 0.8


def test_a_kworker_that_ends_a_wait_is_shown_with_its_work(save):
    scene = Scene({A: "writer", B: "kworker/u4:1"}, pids={B: B}).start(0, A).sleep(1, "io")
    scene.start(1, B).add(1, rec.WORK, tid=B, name="end_io_work").wake(5, A).switch(5, 0, A)
    (_, link) = sites(save(scene.end(6)))[0]["chain"]
    assert (link["comm"], link["work"], link["reason"]) == (
        "kworker/u4:1",
        "end_io_work",
        "running",
    )


def test_a_softirq_that_a_thread_raised_is_that_threads_wake_up(save):
    scene = Scene({A: "server", B: "client"}).start(0, A).sleep(1, "net").start(1, B)
    scene.add(5, rec.IRQ_ENTRY, flags=2, value=3, name="NET_RX").wake(5, A)
    scene.add(5, rec.IRQ_EXIT, flags=2).switch(6, 0, A).end(7)
    assert chain(by("reason", sites(save(scene)))["net"]) == [
        ("server", "net"),
        ("client", "running"),
    ]


def sampled(samples):
    """A site with 100 ms of waits that have no stack, after those in `samples`."""
    scene, at = Scene({A: "walker"}), 0
    for name, length, weight in [*samples, (None, 100, 0)]:
        scene.start(at, A).sleep(at, "timer", frames=name and stack(name), weight=weight)
        at += length
    return scene.start(at, A)


def by_function(site):
    return {
        row["function"]: (row["blocked_ns"] / MS, row["inferred_ns"] / MS) for row in site["stacks"]
    }


def test_time_without_a_stack_goes_to_the_samples_by_their_time_and_weight(save):
    (site,) = sites(save(sampled([("rare", 4, 0), ("short", 1, 9), ("long", 3, 9)])))
    shares = by_function(site)
    assert shares["long"] == pytest.approx((78, 75), abs=0.02)
    assert shares["short"] == pytest.approx((26, 25), abs=0.02)
    assert shares["rare"] == pytest.approx((4, 0), abs=0.02)
    assert (site["inferred_ns"], site["no_stack_ns"]) == (100 * MS, 0)


def test_a_site_without_samples_has_a_no_stack_row(save):
    (site,) = sites(save(sampled([])))
    assert [(row["stack"], row["blocked_ns"]) for row in site["stacks"]] == [(None, 100 * MS)]
    assert (site["stack"], site["no_stack_ns"]) == (None, 100 * MS)


def test_a_thread_that_sleeps_throughout_has_what_the_task_snapshot_found(save):
    scene = Scene({A: "daemon"}).asleep(A, "poll", stack(kernel=["schedule", "ep_poll"])).end(50)
    (site,) = sites(save(scene))
    assert (site["reason"], site["stack"]) == ("poll", ["schedule", "ep_poll"])
    assert (site["open_ns"], site["count"], site["p99_ns"]) == (50 * MS, 0, None)


def test_a_task_snapshot_does_not_overrule_a_switch(save):
    scene = Scene({A: "busy"}).start(0, A).sleep(0, "io").asleep(A, "poll").end(5)
    assert [site["reason"] for site in sites(save(scene))] == ["io"]


def test_unnamed_frames_keep_their_image_and_get_a_note(save):
    frames = "u\tfsync\t/lib/libc.so.6\nu\t\t/bin/db\t1a20\tstripped\tabcdef\nu\tcommit\t/bin/db\n"
    trace = save(Scene({A: "db"}).start(0, A).sleep(0, "io", frames=frames).end(5))
    result = report("waits", "-i", trace)
    assert result["sites"][0]["stack"] == ["fsync", "db+0x1a20", "commit"]
    assert result["sites"][0]["function"] == "commit"
    assert "/usr/lib/debug/.build-id/ab/cdef.debug" in result["notes"][0]["note"]
    assert "ab/cdef.debug" in run("waits", "-i", trace).stdout


@pytest.mark.parametrize(
    "function, reason",
    [("ep_poll", "poll"), ("anon_pipe_read", "pipe"), ("io_schedule", "io"), ("frob", "other")],
)
def test_without_sites_the_kernel_stack_gives_the_reason(save, function, reason):
    scene = Scene({A: "a"}, sees=["wakeups", "stacks"]).start(0, A)
    scene.add(0, rec.STACK, tid=A, name=stack("main", kernel=["schedule", function]))
    (site,) = sites(save(scene.switch(0, 0, 0, rec.SLEEPING).end(5)))
    assert (site["reason"], site["call"]) == (reason, None)


def test_a_text_trace_has_chains_though_no_stacks(save):
    text = Text({A: "a", B: "b"}).switch(0, 0, A, "S", B).waking(4, 0, A).switch(5, 0, B, "S", A)
    trace = save(text.mark(5))
    (site,) = sites(trace, "-t", A)
    assert (site["blocked_ns"], chain(site)) == (4 * MS, [("a", "other"), ("b", "running")])
    assert "Not in this trace: system calls" in run("waits", "-i", trace).stdout


def test_sites_survive_a_checkpoint(save):
    run("record", "-i", save(sleeping_holder(200)), "-o", "whole")
    data = open("whole", "rb").read()
    first = next(chunk for chunk in rec.chunks(data) if chunk.kind == rec.EVENTS)
    hole = first.offset + 60
    lock, *_ = sites(save(data[:hole] + b"?" * 8 + data[hole + 8 :]))
    assert (lock["reason"], lock["function"], lock["no_stack_ns"]) == ("lock", "take", 0)
    assert lock["threads"] == pytest.approx(0.98, abs=0.01)


def test_the_text_and_the_csv(save):
    trace = save(sleeping_holder(10))
    assert run("waits", "-i", trace, "--limit", 1).stdout.splitlines()[2:10] == [
        "1. lock: 0.98 of 1 thread of server[10] waits in take",
        "   time    980.0 ms; 10 waits ended, 10 a second; p99 98.00 ms",
        "   on      0x1000",
        "   chain    100%  worker[11]: blocked, lock (lock)",
        "             99%  for holder[12]: blocked, timer (timer)",
        "             99%  for a timer (timer)",
        "   user    take < work < main",
        "",
    ]
    rows = table("waits", "-i", trace, "--limit", 1)
    assert [row["chain_comm"] for row in rows] == ["worker", "holder", "timer"]
    assert rows[0]["stack"] == "schedule;take;work;main"


def test_names_in_a_stack_stay_text(save):
    frames = stack("=evil\x1b[2J", "a;b")
    trace = save(Scene({A: "t"}).start(0, A).sleep(0, "io", on="/\x1b", frames=frames).end(200))
    for words in ["waits"], ["explain", "-t", A], ["offcputime"], ["offcputime", "-f"]:
        assert "\x1b" not in run(*words, "-i", trace).stdout
    assert run("offcputime", "-fU", "-i", trace).stdout == "t;a\\x3bb;=evil\\x1b[2J 200000\n"


def test_the_critical_path(save):
    result = report("threads", "-i", save(sleeping_holder(10)), "-t", WORKER, "--path")
    rows = [(r["depth"], r["comm"], r["reason"], r["total_ns"] / MS) for r in result["path"]]
    assert rows[:4] == [
        (0, "worker", "lock", 980),
        (1, "holder", "timer", 975),
        (2, "timer", "timer", 975),
        (1, "holder", "running", 5),
    ]
    assert sum(row["own_ns"] for row in result["path"]) == result["threads"][0]["wall_ns"]


def test_a_past_that_is_too_long_to_keep_keeps_its_proportions(save):
    scene = Scene({A: "parent", B: "child"}).start(0, A).sleep(0, "child").start(0, B)
    scene.sleep(0, "io").start(1000, B, irq="disk")
    for cycle in range(40000):
        at = 1000 + cycle / 100
        scene.sleep(at + 0.0025, "timer").start(at + 0.01, B)
    trace = save(scene.wake(1400, A).switch(1400, 0, A, rec.DEAD))
    path = report("threads", "-i", trace, "-t", A, "--path")["path"]
    childs = {row["reason"]: row["total_ns"] / MS for row in path if row["depth"] == 1}
    assert childs == pytest.approx({"io": 1000, "timer": 300, "running": 100}, abs=12)


@pytest.mark.parametrize("inner", [("__lll_lock_wait", "pthread_mutex_lock"), ("read",)])
def test_a_static_programs_c_library_is_not_its_own_function(save, inner):
    scene = Scene({PID: "server"}).asleep(PID, "lock", stack(*inner, "read_row", "main")).end(10)
    assert sites(save(scene))[0]["function"] == "read_row"


def test_a_lock_is_also_known_by_its_function(save):
    futex = ["schedule", "futex_wait"]
    scene = Scene({A: "a", B: "b"}).start(0, A)
    scene.sleep(0, "futex", frames=stack("syscall", "Mutex::lock_contended", kernel=futex))
    scene.start(0, B).sleep(0, "futex", depth=96, frames=stack("Condvar::wait", kernel=futex))
    assert [site["reason"] for site in sites(save(scene.end(5)))] == ["lock", "parked"]


def test_each_stack_of_a_kernel_thread_gives_its_own_reason(save):
    scene = Scene({A: "khugepaged"}).start(0, A)
    scene.sleep(0, "other", depth=0, frames=stack(kernel=["rwsem_down_read_slowpath"])).start(1, A)
    scene.sleep(1, "other", depth=0, frames=stack(kernel=["khugepaged"])).end(500)
    assert {s["reason"]: s["blocked_ns"] / MS for s in sites(save(scene))} == {
        "lock": 1,
        "other": 499,
    }
