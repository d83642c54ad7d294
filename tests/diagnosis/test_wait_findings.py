"""The findings about waits and preemptors, each beside a near twin that raises nothing."""

import pytest
import recording as rec
from faults import A, B, C, D, barrier, event_loop, preemptors, spinners, writer
from scene import HOLDER, PID, SEEN, THROTTLED, WORKER, Scene, queue_of, sleeping_holder, stack
from support import MS, causes, findings, sites, terms_ms, threads


def ids(trace, *words):
    return [finding["id"] for finding in findings(trace, *words)]


def test_a_mutex_with_one_waiter_and_a_sleeping_holder(save):
    (finding,) = findings(save(sleeping_holder(10)))
    assert (finding["id"], finding["impact_ns"]) == ("lock-contention", 980 * MS)
    assert (finding["subject"]["tid"], finding["evidence"]["holder_tid"]) == (WORKER, HOLDER)
    assert "holder[12], was asleep on a timer 99% of the time" in finding["summary"]
    assert finding["summary"].endswith("Where: take < work < main")


def test_a_queue_needs_two_waiters_and_a_pool_is_none(save):
    (finding,) = findings(save(queue_of(8)))
    assert (finding["id"], finding["severity"]) == ("lock-contention", "critical")
    assert "holder was blocked in recvfrom (net)" in finding["summary"]
    assert finding["evidence"]["holder_share"] == pytest.approx(0.8, abs=0.02)
    assert ids(save(queue_of(2))) == ids(save(queue_of(8, mutual=False))) == []


def test_a_mutex_that_is_never_got_matters_only_in_a_scope(save):
    trace = save(Scene({A: "a", B: "b"}).asleep(A, "lock").asleep(B, "lock").end(1000))
    assert ids(trace) == []
    (finding,) = findings(trace, "-p", PID)
    assert "none of them ever got it" in finding["summary"] and "deadlock" in finding["advice"]


def test_a_lock_whose_holder_waits_for_the_disk_is_one_io_finding(save):
    (finding,) = findings(save(sleeping_holder(10, held="io")))
    assert (finding["id"], finding["evidence"]["file"]) == ("io-wait", "/data/log")
    assert finding["impact_ns"] == 2 * 980 * MS


@pytest.mark.parametrize(
    "times, expected", [((9, 1, 0), ["io-wait"]), ((3, 7, 0), ["io-wait"]), ((3, 1, 6), [])]
)
def test_a_writer_is_io_bound_unless_it_has_slack(save, times, expected):
    assert ids(save(writer(*times))) == expected


def test_affinity_is_the_cause_of_crowding_beside_an_idle_cpu(save):
    (finding,) = findings(save(spinners(4, "0")))
    assert (finding["id"], finding["severity"]) == ("idle-while-queued", "critical")
    assert (finding["evidence"]["affinity"], finding["subject"]["cpu"]) == ("0", 1)
    assert "Affinity forbade the move; spinner[20] may use only CPU 0" in finding["summary"]
    assert finding["impact_ns"] == 1200 * MS


def test_without_that_cause_or_that_cpu_crowding_stands(save):
    assert ids(save(spinners(4, "0-1")))[:2] == ["oversubscribed", "idle-while-queued"]
    assert ids(save(spinners(4, "0", cpus=1))) == ["oversubscribed"]


def bursts_beside_full_threads(pids=None, full=1, count=4, period=50, spare=0):
    """Each period `count` helpers wake together on one CPU, and run for 3 ms each."""
    loops, helpers = [A, B, C][:full], list(range(20, 20 + count))
    names = {**dict.fromkeys(loops, "loop"), **dict.fromkeys(helpers, "helper")}
    scene = Scene(names, cpus=full + 1 + spare, pids=pids)
    for cpu, tid in enumerate(loops):
        scene.start(0, tid, cpu)
    for at in range(0, 1000, period):
        for tid in helpers:
            scene.wake(at, tid, to=full)
        scene.switch(at, full, helpers[0])
        for turn, next in enumerate([*helpers[1:], 0], 1):
            scene.sleep(at + 3 * turn, "parked", cpu=full, next=next)
    return scene.end(1000)


def test_bursts_of_helpers_rank_after_their_own_full_thread(save):
    full, crowd = findings(save(bursts_beside_full_threads()))
    assert (full["id"], full["severity"]) == ("single-cpu-saturated", "warning")
    assert (crowd["id"], crowd["severity"]) == ("oversubscribed", "info")
    assert "not constant: it left CPU 1 idle 76%" in crowd["summary"]


@pytest.mark.parametrize(
    "difference, severity",
    [
        pytest.param({"pids": {A: A}}, "warning", id="another process is full"),
        pytest.param({"pids": {21: 21, 22: 21}}, "warning", id="another process waits too"),
        pytest.param({"count": 8}, "critical", id="more than one waits on average"),
    ],
)
def test_other_crowds_beside_a_full_thread_keep_their_severity(save, difference, severity):
    first = findings(save(bursts_beside_full_threads(**difference)))[0]
    assert (first["id"], first["severity"]) == ("oversubscribed", severity)


def test_a_storm_is_slices_that_are_little_more_than_the_switch(save):
    (finding,) = findings(save(spinners(4, "0", turn_ms=0.004, cpus=1)))
    assert (finding["id"], finding["evidence"]["mean_slice_ns"]) == ("switch-storm", 4000)
    assert "sched_yield" in finding["advice"]
    assert ids(save(spinners(2, "0", turn_ms=0.02, cpus=1))) == []


def test_a_storm_is_one_whoever_woke_its_threads_at_the_start(save):
    scene = Scene({5: "migration", PID: "server", A: "server", B: "server"}, pids={5: 5})
    scene.start(0, PID).switch(5, 0, 5).wake(5, A).wake(5, B, irq="timer")
    scene.sleep(5, "parked", next=A)
    scene.switch(5.004, 0, PID).sleep(5.004, "child", next=B)
    for turn in range(2, 40000):
        scene.switch(5 + turn * 0.004, 0, (A, B)[turn % 2])
    assert ids(save(scene)) == ["switch-storm"]


@pytest.mark.parametrize("burst_ms", [3, 9])
def test_a_real_time_preemptor_is_named_and_is_not_crowding(save, burst_ms):
    (finding,) = findings(save(preemptors(burst_ms, 49)))
    assert (finding["id"], finding["impact_ns"]) == ("preempted", 100 * burst_ms * MS)
    assert (finding["subject"]["tid"], finding["evidence"]["preemptor_tid"]) == (A, B)
    assert "nice 0, and the other real-time priority 50" in finding["summary"]


def test_preemptors_that_do_no_harm_or_were_invited(save):
    assert ids(save(preemptors(0.5, 49))) == []
    assert ids(save(preemptors(0.3, 120, period_ms=1))) == []
    assert ids(save(preemptors(0.3, 49, period_ms=1))) == ["preempted"]
    assert ids(save(preemptors(3, 120))) == ["preempted"]
    background = save(preemptors(3, 120, own_priority=139))
    assert (ids(background), ids(background, "-t", A)) == ([], ["preempted"])


def test_a_thread_that_keeps_its_peers_waiting(save):
    (finding,) = findings(save(barrier(1)))
    assert (finding["id"], finding["subject"]["tid"]) == ("uneven-threads", A)
    assert finding["impact_ns"] == 450 * MS
    assert ids(save(barrier(1, names=("solver-1", "solver-2")))) == ["uneven-threads"]


def test_even_threads_and_different_jobs_are_not_uneven(save):
    assert ids(save(barrier(9))) == []
    assert ids(save(barrier(1, names=("parser", "logger")))) == ["single-cpu-saturated"]


def test_a_preemptor_is_seen_though_the_wait_ends_in_a_move(save):
    scene = Scene({A: "victim", B: "hog"}, cpus=2, pids={A: A, B: B}).start(0, B)
    scene.add(0, rec.PRIORITY, tid=A, value=121).add(0, rec.PRIORITY, tid=B, value=50)
    for at in range(0, 1000, 10):
        scene.wake(at, A, cpu=1, irq="timer", to=0).add(at + 6, rec.MIGRATE, cpu=1, tid=A, value=1)
        scene.switch(at + 6, 1, A).sleep(at + 7, "timer", cpu=1)
        scene.add(at + 8, rec.MIGRATE, cpu=1, tid=A, value=0)
    first = findings(save(scene.end(1000)), "-t", A)[0]
    assert (first["id"], first["impact_ns"]) == ("preempted", 600 * MS)


def test_two_files_at_one_site_are_not_taken_for_one(save):
    scene = Scene({A: "writer"})
    for at in range(0, 1000, 20):
        scene.start(at, A).sleep(at, "io", on="/a").start(at + 11, A).sleep(at + 11, "io", on="/b")
    (finding,) = findings(save(scene.end(1000)))
    assert finding["evidence"]["file"] is None and "/a has most: 55%" in finding["summary"]


def test_a_pool_whose_leader_holds_the_lock_while_it_is_parked(save):
    assert ids(save(sleeping_holder(10, held="futex"))) == []


def test_the_processes_of_one_program_queue_for_one_file_lock(save):
    tids = [A, B, C, D]
    scene = Scene(dict.fromkeys(tids, "job"), pids={tid: tid for tid in tids})
    for tid in tids[1:]:
        scene.start(0, tid).sleep(0, "lock", call="flock", on="/run/lock")
    scene.start(0, A)
    for turn in range(40):
        at, holder, next = 10 * turn, tids[turn % 4], tids[(turn + 1) % 4]
        scene.sleep(at, "timer").start(at + 10, holder).wake(at + 10, next)
        scene.sleep(at + 10, "lock", call="flock", on="/run/lock", next=next)
    (finding,) = findings(save(scene))
    assert (finding["evidence"]["threads"], finding["evidence"]["holder_reason"]) == (3, "timer")
    assert "on the file `/run/lock`" in finding["summary"]


def test_a_deadlock_that_a_kill_ends_has_no_holder(save):
    scene = Scene({PID: "main", A: "a"}).start(0, A).sleep(0, "lock").start(500, PID)
    scene.add(500, rec.WAKING, tid=A, current=PID, flags=3).switch(500, 0, A, rec.DEAD)
    (finding,) = findings(save(scene), "-p", PID)
    assert "deadlock" in finding["advice"] and "holder_tid" not in finding["evidence"]


def test_a_quota_that_the_trace_cannot_see_is_suspected(save):
    scene = Scene({A: "spinner"}, sees=["wakeups"]).start(0, A)
    for at in range(0, 1000, 100):
        scene.switch(at + 10, 0, 0).switch(at + 100, 0, A)
    (finding,) = findings(save(scene))
    assert (finding["id"], finding["impact_ns"]) == ("idle-while-queued", 900 * MS)
    assert "cannot show quotas" in finding["summary"]


def test_one_mutex_at_several_sites_is_one_lock(save):
    def waiter_at_three_sites(addresses):
        scene = Scene({A: "waiter", B: "holder"})
        for turn in range(30):
            scene.start(30 * turn, A).sleep(
                30 * turn, "lock", depth=64 + turn % 3, on=addresses[turn % 3]
            )
            scene.start(30 * turn + 27, B).wake(30 * turn + 27, A).sleep(
                30 * turn + 27, "timer", next=A
            )
            scene.sleep(30 * turn + 27, "timer", depth=32)
        return save(scene.end(900))

    (finding,) = findings(waiter_at_three_sites([0x1000] * 3))
    assert (finding["id"], finding["impact_ns"]) == ("lock-contention", 810 * MS)
    assert "0.9 of 1 thread waits for it, at 3 places in the code" in finding["summary"]
    apart = findings(waiter_at_three_sites([0x1000, 0x1004, 0x1008]))
    assert [(f["id"], f["impact_ns"]) for f in apart] == [("lock-contention", 270 * MS)] * 3


def slow_holder(queues):
    """Three threads pass a row on at once. A fourth keeps it for 100 ms, for its client."""
    scene = Scene(dict.fromkeys([A, B, C, D], "server") | {20: "client"}, 2, pids={20: 20})
    for tid in A, B, C:
        scene.start(0, tid).sleep(0, "futex", on=8 * tid)
    scene.start(0, 20).sleep(0, "timer").start(0, D)
    for at in range(0, 1000, 100):
        scene.sleep(at, "poll").start(at + 99, 20).wake(at + 99, D).sleep(at + 99, "timer", next=D)
        scene.wake(at + 99, A, to=1).switch(at + 99, 1, A)
        if queues:
            scene.sleep(at + 99, "futex", on=8 * D)
        for tid, next in (A, B), (B, C):
            scene.wake(at + 99.5, next, cpu=1).sleep(at + 99.5, "futex", 1, next, on=8 * tid)
        if queues:
            scene.wake(at + 100, D, cpu=1, to=0).switch(at + 100, 0, D)
        scene.sleep(at + 100, "futex", cpu=1, on=8 * C)
    return scene.end(1000)


def test_a_slow_holder_that_queues_too_is_no_outsider(save):
    (finding,) = findings(save(slow_holder(queues=True)))
    assert (finding["id"], finding["evidence"]["holder_tid"]) == ("lock-contention", D)
    assert "was blocked in poll, waiting for client, 99% of the time" in finding["summary"]
    assert ids(save(slow_holder(queues=False))) == []


def timed_turns(by_peer=False, lag_ms=0, irq="timer", inner_mutex=False):
    """Two threads each run for 5 ms and wait for 5, at a new depth and word each time."""
    scene = Scene({PID: "server", A: "a", B: "b"}, cpus=2)
    steps = []
    for turn in range(200):
        cpu = turn % 2
        steps += [(5 * turn + cpu * lag_ms, 1, turn), (5 * turn + 5 + cpu * lag_ms, 0, turn)]
    for at, starts, turn in sorted(steps):
        tid, cpu = (A, B)[turn % 2], turn % 2
        if not starts:
            if by_peer and turn >= 3:
                scene.wake(at, A + B - tid, cpu, to=1 - cpu)
            scene.sleep(at, "futex", cpu, depth=64 + turn % 5, on=0x1000 + turn % 3 % 2 * 4)
        elif irq or turn < 4:
            scene.start(at, tid, cpu)
        elif by_peer:
            scene.switch(at, cpu, tid)
        else:
            scene.start(at, PID, cpu).wake(at, tid, cpu).sleep(at, "poll", cpu, next=tid)
        if starts and inner_mutex:
            scene.sleep(at, "lock", cpu, on=0x2000).start(at + 0.01, tid, cpu)
    return scene.end(1000 + lag_ms)


@pytest.mark.parametrize("inner_mutex", [False, True])
def test_threads_that_take_turns_by_timeouts_share_a_lock(save, inner_mutex):
    trace = save(timed_turns(inner_mutex=inner_mutex))
    (finding,) = findings(trace)
    assert (finding["id"], finding["impact_ns"]) == ("lock-contention", 995 * MS)
    assert "1.0 of 2 threads wait for it, at 5 places" in finding["summary"]
    assert "one at a time" in finding["summary"] and "other processes" in finding["advice"]
    assert causes(trace)["lock"]["idle_ns"] >= 995 * MS


def test_timed_waits_that_overlap_or_that_an_outsider_ends_are_no_turns(save):
    assert ids(save(timed_turns(lag_ms=2))) == ids(save(timed_turns(irq=None))) == []


def test_a_pool_whose_jobs_queue_each_other_takes_no_turns(save):
    """Its waits time out only while it is idle at the start."""
    assert ids(save(timed_turns(irq=None, by_peer=True))) == []


def behind_a_computing_thread(function):
    scene = Scene({A: "server", B: "server"}, cpus=2).start(0, A).start(0, B, cpu=1)
    frames = stack("pthread_cond_timedwait", function, "run", "run", kernel=["futex_wait"])
    for at in range(0, 1000, 10):
        scene.sleep(at, "futex", cpu=1, on=0x1000, frames=frames).start(at + 6, B, cpu=1)
        scene.sleep(at + 6, "futex", cpu=1, on=0x1000, frames=frames)
        scene.wake(at + 7, B, to=1).switch(at + 7, 1, B)
        scene.sleep(at + 7, "timer", cpu=1, depth=32).start(at + 10, B, cpu=1)
    return scene


def test_an_interpreters_lock_is_known_by_its_function_and_names_its_holder(save):
    lock, full = findings(save(behind_a_computing_thread("PyEval_RestoreThread")))
    assert (lock["id"], lock["impact_ns"], lock["evidence"]["holder_tid"]) == (
        "lock-contention",
        700 * MS,
        A,
    )
    assert lock["summary"].endswith("Where: run")
    assert ids(save(behind_a_computing_thread("await_job"))) == [full["id"]]


def main_and_helper(function):
    scene = Scene({PID: "server", B: "server"}, cpus=2).start(0, PID).start(0, B, cpu=1)
    frames = stack(function, "work", kernel=["futex_wait"])
    for at in range(0, 1000, 10):
        scene.sleep(at + 1, "futex", cpu=1, frames=frames)
        scene.wake(at + 10, B, to=1).switch(at + 10, 1, B)
    return scene


def test_a_main_threads_helpers_are_its_peers_only_at_a_barrier(save):
    assert ids(save(main_and_helper("pthread_barrier_wait"))) == ["uneven-threads"]
    assert ids(save(main_and_helper("await_job"))) == ["single-cpu-saturated"]


def loop_and_pool(reason):
    scene = Scene({A: "pool", B: "loop"}, cpus=2).start(0, A).start(0, B, cpu=1)
    for at in range(0, 1000, 10):
        scene.sleep(at + 1, reason, cpu=1).wake(at + 10, B, to=1).switch(at + 10, 1, B)
    return scene


def test_a_loop_that_waits_for_a_full_thread_is_named(save):
    (finding,) = findings(save(loop_and_pool("poll")))
    assert "loop[12] waits for it 90% of the time" in finding["summary"]
    assert "larger pool" in finding["advice"]
    (finding,) = findings(save(loop_and_pool("futex")))
    assert "waiter_tid" not in finding["evidence"]


@pytest.mark.parametrize("rest_ms, expected", [(0, ["single-cpu-saturated"]), (1, [])])
def test_a_thread_is_full_though_it_queues_behind_others(save, rest_ms, expected):
    scene = Scene({A: "loop", B: "client"}, cpus=2, pids={B: B}).start(0, A)
    for at in range(0, 1000, 5):
        scene.start(at, B).sleep(at + 0.75, "timer", next=A)
        if rest_ms:
            scene.sleep(at + 2, "poll").start(at + 2 + rest_ms, A)
    found = findings(save(scene.end(1000)))
    assert [finding["id"] for finding in found] == expected
    assert all("85% of the time and waiting for one 15%" in f["summary"] for f in found)


def test_a_sleep_in_a_handler_blocks_the_loop(save):
    (finding,) = findings(save(event_loop("timer", 6, "usleep", "handle", "dispatch", "main")))
    assert (finding["id"], finding["impact_ns"]) == ("event-loop-blocked", 600 * MS)
    assert (finding["subject"]["tid"], finding["evidence"]["waits"]) == (A, 100)
    assert "60% of the time" in finding["summary"] and "for a timer" in finding["summary"]


def test_a_short_sleep_or_one_outside_the_handlers_does_not(save):
    assert ids(save(event_loop("timer", 2, "usleep", "handle", "dispatch", "main"))) == []
    assert ids(save(event_loop("timer", 6, "usleep", "pace", "main"))) == []


def test_nor_does_one_in_another_thread_or_after_a_single_epoll(save):
    frames = "usleep", "handle", "dispatch", "main"
    assert ids(save(event_loop("timer", 6, *frames, poller=B))) == []
    assert ids(save(event_loop("timer", 6, *frames, idles=[0]))) == []


@pytest.mark.parametrize("driver, expected", [("uv_run", ["event-loop-blocked"]), ("serve", [])])
def test_a_librarys_timers_are_handlers_too(save, driver, expected):
    loop = driver, "main"
    assert ids(save(event_loop("timer", 6, "usleep", "on_timer", *loop, loop=loop))) == expected


def test_a_nested_loop_blocks_one_that_never_gets_to_wait(save):
    def loop(*outer):
        frames = "epoll_wait", "dispatch", "run_child", *outer
        return save(event_loop("poll", 10, *frames, call="epoll_wait", idles=()))

    assert ids(loop("handle", "dispatch", "main")) == ["event-loop-blocked"]
    assert ids(loop("main")) == []


@pytest.mark.parametrize("caller, blocks", [("dispatch", True), ("flusher", False)])
def test_io_in_a_handler_is_one_finding_that_says_so(save, caller, blocks):
    (finding,) = findings(save(event_loop("io", 6, "fsync", "save", caller, "main", call="fsync")))
    assert (finding["id"], "blocks an event loop" in finding["summary"]) == ("io-wait", blocks)


def in_one_call(*kernel_stacks):
    """Sleeps by turns under these functions, for their ms, in a call that the source took for I/O.
    Only the first round has stacks."""
    scene, at = Scene({PID: "server"}), 0
    for round in range(10):
        for functions, length in kernel_stacks:
            scene.start(at, PID).add(at, rec.SITE, tid=PID, flags=1, current=64, name="write")
            if round == 0:
                scene.add(at, rec.STACK, tid=PID, name=stack("main", kernel=functions.split()))
            scene.switch(at, 0, 0, rec.UNINTERRUPTIBLE)
            at += length
    return scene.start(at, PID).end(at)


@pytest.mark.parametrize(
    "functions, reason",
    [
        ("wait_for_completion __wait_rcu_gp synchronize_rcu ext4_write", "other"),
        ("rwsem_down_write_slowpath fuse_file_write_iter", "lock"),
        ("do_wait_for_common xfs_buf_iowait", "io"),
        ("rpc_wait_bit_killable nfs_file_write", "io"),
    ],
)
def test_the_stack_tells_whether_a_call_on_a_file_waits_for_io(save, functions, reason):
    trace = save(in_one_call((functions, 100)))
    assert [(row["reason"], row["blocked_ns"]) for row in sites(trace)] == [(reason, 1000 * MS)]
    assert ("io-wait" in ids(trace)) == (reason == "io")


def test_brief_waits_for_a_lock_do_not_hide_the_io_in_the_same_call(save):
    rows = sites(save(in_one_call(("__mutex_lock", 1), ("xfs_buf_iowait", 99))))
    assert {row["reason"]: row["blocked_ns"] for row in rows} == {"io": 999 * MS, "lock": MS}


def stopped_by_its_class(priority, sees=SEEN, preemptor=B):
    """For half of each 100 ms it is runnable, while its CPU idles or runs an ordinary thread."""
    scene = Scene({A: "control", B: "batch"}, cpus=2, pids={A: A, B: B}, sees=sees)
    scene.add(0, rec.PRIORITY, tid=A, value=priority + 1).add(0, rec.PRIORITY, tid=B, value=121)
    scene.add(0, rec.CGROUP, tid=A, name="/unlimited").start(0, A)
    for at in range(0, 1000, 100):
        if preemptor:
            scene.wake(at + 50, preemptor)
        scene.switch(at + 50, 0, preemptor, THROTTLED * ("throttled" in sees))
        if preemptor:
            scene.sleep(at + 75, "timer")
        scene.switch(at + 100, 0, A)
    return scene.end(1000)


BLIND = [sight for sight in SEEN if sight != "throttled"]


@pytest.mark.parametrize("sees", [SEEN, BLIND])
@pytest.mark.parametrize("preemptor", [B, 0])
def test_a_deadline_thread_that_gets_what_it_reserved_raises_nothing(save, sees, preemptor):
    assert ids(save(stopped_by_its_class(-1, sees, preemptor))) == []


def test_a_real_time_thread_is_held_by_its_limit_and_by_no_cgroup_or_preemptor(save):
    (finding,) = findings(save(stopped_by_its_class(89)))
    assert (finding["id"], finding["impact_ns"]) == ("realtime-throttled", 500 * MS)
    assert finding["subject"]["tid"] == A
    for preemptor in B, 0:
        (finding,) = findings(save(stopped_by_its_class(89, BLIND, preemptor)))
        assert "The limit on real-time threads does that" in finding["summary"]


def test_the_limit_ends_for_all_of_a_cpus_real_time_threads_at_once(save):
    scene = Scene({A: "high", B: "low"}).add(0, rec.PRIORITY, tid=A, value=10)
    scene.add(0, rec.PRIORITY, tid=B, value=20).start(0, A).switch(10, 0, 0, THROTTLED)
    scene.wake(20, B).add(20, rec.THROTTLE, tid=B, flags=1).switch(50, 0, A)
    rows = threads(save(scene.sleep(90, "timer", next=B).end(100)))
    assert terms_ms(rows[A]) == {"running": 50, "throttled": 40, "blocked": 10}
    assert terms_ms(rows[B]) == {"blocked": 20, "throttled": 30, "queued": 40, "running": 10}
