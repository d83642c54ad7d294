"""Generated machines, each with one fault. Their arguments also make the healthy twins."""

import recording as rec
from sampled import CLOCK, CPU_WIDE, FREQUENCY, STACKS
from scene import PID, Scene, stack

A, B, C, D = 11, 12, 13, 14


def writer(io_ms, work_ms, pause_ms):
    scene = Scene({A: "writer"})
    for at in range(0, 1000, io_ms + work_ms + pause_ms):
        scene.start(at, A).sleep(at + work_ms, "io", call="fsync", on="/data/log")
        if pause_ms:
            scene.start(at + work_ms + io_ms, A).sleep(at + work_ms + io_ms, "timer")
    return scene.end(1000)


def spinners(count, affinity, turn_ms=10, cpus=2, ms=400):
    tids = list(range(20, 20 + count))
    scene = Scene(dict.fromkeys(tids, "spinner"), cpus).affinity(affinity, *tids)
    for tid in tids:
        scene.wake(0, tid, irq="timer")
    for turn in range(round(ms / turn_ms)):
        scene.switch(turn * turn_ms, 0, tids[turn % count])
    return scene.end(ms)


def preemptors(burst_ms, priority, period_ms=10, own_priority=120):
    scene = Scene({A: "victim", B: "hog"}, pids={A: A, B: B}).start(0, A)
    scene.add(0, rec.PRIORITY, tid=A, value=own_priority + 1)
    scene.add(0, rec.PRIORITY, tid=B, value=priority + 1)
    for turn in range(round(1000 / period_ms)):
        scene.start(turn * period_ms, B).sleep(turn * period_ms + burst_ms, "timer", next=A)
    return scene.end(1000)


def barrier(light_ms, names=("server", "server")):
    scene = Scene({PID: "server", A: names[0], B: names[1]}, cpus=2).start(0, A).start(0, B, cpu=1)
    for at in range(0, 1000, 10):
        scene.sleep(at + light_ms, "futex", cpu=1).wake(at + 10, B, to=1).switch(at + 10, 1, B)
    return scene


def event_loop(reason, ms, *frames, call=None, idles=range(1000), poller=A, loop=("main",)):
    """Every 10 ms a thread sleeps that long with that stack; then `poller` waits for events."""
    scene = Scene({A: "loop", B: "loop"})
    waiting = stack("epoll_wait", "dispatch", *loop)
    for at in range(0, 1000, 10):
        scene.start(at, A).sleep(at, reason, call=call, depth=128, frames=stack(*frames))
        if at in idles:
            scene.start(at + ms, poller).sleep(at + ms, "poll", call="epoll_wait", frames=waiting)
    return scene.end(1000)


def pipeline(stage_ms=9.5, producer_blocks=True):
    """An item passes every 10 ms. The middle stage sleeps for each; the first has always more."""
    scene = Scene({A: "read", B: "enrich", C: "write"})
    for at in range(0, 1000, 10):
        scene.start(at, B).wake(at + 0.1, C)
        if producer_blocks:
            scene.wake(at + 0.1, A)
        scene.sleep(at + 0.1, "timer", next=C, frames=stack("nanosleep", "look_up", "enrich"))
        scene.sleep(at + 0.2, "pipe", call="read", frames=stack("read", "write_out"))
        if producer_blocks:
            scene.switch(at + 0.2, 0, A)
            scene.sleep(at + 0.3, "pipe", call="write", frames=stack("write", "read_in"))
        if stage_ms < 9:
            scene.start(at + 0.5 + stage_ms, B)
            scene.sleep(at + 0.5 + stage_ms, "pipe", call="read", depth=32)
    return scene.end(1000)


def backends(*functions, count=6):
    """Processes of one server that sleep in epoll for the whole trace."""
    tids = list(range(20, 20 + count))
    scene = Scene(dict.fromkeys(tids, "server"), pids={tid: tid for tid in tids})
    for tid in tids:
        scene.asleep(tid, "poll", stack("epoll_wait", "WaitEventSetWait", *functions, "main"))
    return scene.end(2000)


def inversion(waiter_priority=50):
    """Every 100 ms a preemptor keeps a lock's holder from running for 90."""
    scene = Scene({A: "control", B: "logger", C: "cruncher"}, pids={C: C})
    for tid, priority in (A, waiter_priority), (B, 120), (C, 80):
        scene.add(0, rec.PRIORITY, tid=tid, value=priority + 1)
    for at in range(0, 1000, 100):
        scene.start(at, B).start(at + 1, A)
        scene.sleep(at + 2, "lock", on=0x1000, next=B, frames=stack("lock", "steer"))
        scene.start(at + 3, C).sleep(at + 93, "timer", next=B)
        scene.wake(at + 94, A).sleep(at + 94, "timer", next=A).sleep(at + 95, "timer", depth=32)
    return scene.end(1000)


def sampled(scene, tid, cpu, frames, times):
    scene.trace.info["sampled"] = f"0 {CLOCK} {FREQUENCY | CPU_WIDE | STACKS} 100 cpu-clock"
    for at in times:
        scene.add(at, rec.MARK, cpu=cpu, tid=tid, current=1, name=frames)
    return scene


def reclaiming(ms):
    scene = Scene({A: "cache"})
    kernel = ["schedule", "mem_cgroup_handle_over_high"]
    for at in range(0, 1000, 10):
        scene.start(at, A).sleep(at + 10 - ms, "other", frames=stack("fill", kernel=kernel))
    return scene.end(1000)


def collector(pause_ms):
    """Every 100 ms a run time stops its two workers, and collects for that long."""
    scene = Scene({PID: "java", A: "worker-1", B: "worker-2", C: "GC Thread#0"}, cpus=2)
    stopped = stack("pthread_cond_wait", "SafepointSynchronize::block", "allocate")
    scene.start(0, A).start(0, B, cpu=1)
    for at in range(100, 1001, 100):
        scene.wake(at - pause_ms, C).sleep(at - pause_ms, "futex", next=C, frames=stopped)
        scene.sleep(at - pause_ms, "futex", cpu=1, frames=stopped)
        scene.wake(at, B, to=1).switch(at, 1, B).wake(at, A).sleep(at, "parked", next=A)
    return scene.end(1000)


def forking(job_ms, rounds=1000):
    """A server starts one process after another, and each runs for that long."""
    scene = Scene({PID: "server"})
    for turn in range(rounds):
        at, child = turn * (job_ms + 0.2), 1000 + turn
        scene.start(at, PID, irq="eth0")
        scene.add(at + 0.1, rec.FORK, tid=child, current=PID, value=child, name="server")
        scene.add(at + 0.1, rec.WAKEUP_NEW, tid=child, value=1)
        scene.sleep(at + 0.1, "poll", next=child).switch(at + 0.1 + job_ms, 0, 0, rec.DEAD)
    return scene
