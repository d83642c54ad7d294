"""A pool's or a run time's idle threads are no fault, and set no pace."""

import itertools

import pytest
import recording as rec
from faults import A, B
from scene import PID, Scene, stack
from simulated import Machine, Waiters, compute, repeat, sleep
from support import findings, report

WOKEN_TO_DIE = 3


def parked(*functions):
    waiters = Waiters("futex", "_".join(functions), "futex:wait")
    waiters.site["frames"] = stack(*functions)
    return waiters


def callers_and_pool(callers, workers, job, pause, others=None):
    """Each caller hands the pool a job, waits until it is done, and then does `pause()`."""
    jobs, idle = [], parked("wait_for_job", "start")

    def call():
        jobs.append(parked("await_the_result", "start"))
        result = jobs[-1]
        yield from compute(0.05)
        yield "wake", idle
        yield "wait", result

    def work():
        while True:
            while not jobs:
                yield "wait", idle
            result = jobs.pop(0)
            yield from job()
            yield "wake", result

    threads = {f"pool-{n}": work() for n in range(workers)}
    threads |= {f"http-{n}": repeat(50, lambda: (call(), pause())) for n in range(callers)}
    return Machine(threads | (others or {}), cpus=4)


def gain(trace, faster):
    (row,) = report("whatif", "-i", trace, "--faster", faster)["estimates"]
    return row


def test_callers_that_pause_do_not_hold_up_their_larger_pool(save):
    assert not findings(save(callers_and_pool(3, 4, lambda: compute(0.3), lambda: sleep(20))))


def test_a_pool_that_sleeps_does_hold_up_its_callers(save):
    machine = callers_and_pool(10, 2, lambda: itertools.chain(sleep(10), compute(0.1)), tuple)
    (finding,) = findings(save(machine))
    assert finding["id"] == "bottleneck" and finding["subject"]["comm"].startswith("pool")


def test_a_collector_that_is_woken_now_and_then_sets_no_pace(save):
    idle = parked("wait_for_operation", "start")
    main = repeat(4, lambda: (compute(1), [("wake", idle)]))
    collector = repeat(4, lambda: ([("wait", idle)], compute(0.1)))
    threads = {
        "VM Thread": itertools.chain(collector, repeat(4, lambda: (sleep(249), compute(0.1)))),
        "java": itertools.chain(main, compute(1000)),
    }
    assert gain(save(Machine(threads, cpus=2)), "java=2")["speedup"] == pytest.approx(2, 0.01)


def test_an_idle_thread_that_frees_the_memory_at_exit_sets_no_pace(save):
    scene = Scene({A: "java", B: "Finalizer"}, cpus=2).start(0, A).start(0, B, cpu=1)
    scene.sleep(1, "parked", cpu=1)
    scene.add(1000, rec.WAKING, cpu=0, tid=B, current=A, value=2, flags=WOKEN_TO_DIE)
    scene.switch(1000, 0, 0, rec.DEAD).switch(1000, 1, B).switch(1150, 1, 0, rec.DEAD)
    assert gain(save(scene), "java=2")["speedup"] == pytest.approx(2, 0.01)


def test_a_loop_of_timers_waits_for_no_other_process(save):
    scene = Scene({A: "loop"}).start(0, A)
    for at in range(0, 1000, 10):
        late = at / 100
        scene.sleep(at + late + 5, "poll", call="epoll_wait").start(at + late + 10, A)
    assert gain(save(scene), "loop=2")["next_limit"] == "timer"


def paused_jvm(helpers=12):
    """Each 100 ms the program stands still for 90, and its idle helpers for a moment."""
    tids = range(100, 100 + helpers)
    names = {PID: "java", A: "java", B: "GC Thread#0"} | dict.fromkeys(tids, "Service")
    scene = Scene(names, cpus=2).start(0, PID, cpu=1).start(0, A)
    scene.sleep(0.1, "child", cpu=1, frames=stack("JLI_Launch", "main"))
    idle = {"call": "futex:wait", "depth": 32, "frames": stack("wait", "thread_native_entry")}
    stopped = stack("SafepointSynchronize::block", "thread_native_entry")
    for at in range(0, 1000, 100):
        for tid in tids:
            start = at + 1 + (tid - 100) / 2
            scene.start(start, tid, cpu=1).sleep(start + 0.1, "futex", cpu=1, frames=stopped)
            scene.start(start + 0.2, tid, cpu=1).sleep(start + 0.3, "futex", cpu=1, **idle)
        frames = stack("VMThread::execute", "build_graph", "call_stub")
        scene.wake(at + 10, B).sleep(at + 10, "futex", next=B, depth=256, frames=frames)
        scene.wake(at + 100, A).sleep(at + 100, "futex", next=A, **idle)
    return scene


def test_idle_threads_do_not_dilute_a_pause(save):
    (limit,) = report("explain", "-p", PID, "-i", save(paused_jvm()))["limits"]
    assert "collects garbage" in limit["summary"]


def test_the_programs_waits_are_listed_before_the_run_times_own(save):
    sites = report("waits", "-i", save(paused_jvm()))["sites"]
    assert "build_graph" in str(sites[0]["stack"]) and "JLI_Launch" in str(sites[-1]["stack"])


def test_threads_that_an_unfair_semaphore_starves_are_in_its_queue(save):
    def methods(*names):
        lines = (f"j\t{name}\tA.java\t0\t\t\tA.java:1\n" for name in (*names, "Shop.admit"))
        return stack("pthread_cond_wait") + "".join(lines)

    waiting = methods("jdk.internal.misc.Unsafe.park", "java.util.concurrent.Semaphore.acquire")
    tids = range(A, A + 6)
    scene = Scene({tid: "request" for tid in tids}, cpus=2)
    for number, tid in enumerate(tids):
        scene.start(number / 10, tid)
        if tid != tids[-1]:
            scene.sleep(number / 10 + 0.05, "futex", call="futex", frames=waiting)
    for at, (holder, next_one) in zip(range(1, 1200, 3), itertools.cycle([tids[:3:-1], tids[4:]])):
        scene.sleep(at, "timer", call="nanosleep", frames=methods("Shop.query"))
        scene.start(at + 2.7, holder).wake(at + 2.8, next_one)
        scene.sleep(at + 2.9, "futex", next=next_one, call="futex", frames=waiting)
    first = findings(save(scene), "-p", PID)[0]
    assert (first["id"], first["evidence"]["waiters"]) == ("lock-contention", 6)
