"""A trace for each kind of trouble, from the generators that the rules are tested with."""

import faults
import recording as rec
import sampled
from faults import barrier, event_loop, preemptors
from faults import spinners as pinned
from ftrace import Text
from scene import THROTTLED, Scene, queue_of, sleeping_holder, stack
from support import MS, SECOND, US
from test_findings import periodic, round_robin, spinners, two_busy_cpus
from test_spikes import bursty

A, B = 11, 12
SOFT = 2


def quota():
    scene = Scene({A: "api"}).add(0, rec.CGROUP, tid=A, name="/kubepods/api").start(0, A)
    for at in range(0, 3000, 100):
        scene.switch(at + 25, 0, 0, rec.RUNNABLE | THROTTLED)
        scene.add(at + 100, rec.THROTTLE, tid=A, value=75 * MS).switch(at + 100, 0, A)
    return scene


def steal():
    trace = rec.Recording().snapshot(0, {0: A}, [(A, A, "job", rec.RUNNABLE, 0)]).add(0, rec.WINDOW)
    for now in range(0, 20 * SECOND + 1, 100 * MS):
        stolen = min(max(0, now - 11 * SECOND), 5 * SECOND) * 4 // 5
        trace.procstat(now, 0, user=now - stolen, idle=0, steal=stolen)
    return trace


def gap():
    text = Text().switch(0, 0, 0, "R", A).switch(700, 0, A, "S", 0).lost(0, 1234)
    return text.switch(790, 0, 0, "R", A).mark(1000)


def throttled_profile():
    trace = sampled.busy(4000, hz=1000).samples(0, 2000, 2000, "parse", "main")
    for at in range(2000, 4000, 4):
        trace.samples(at, at + 1, 1, "hash", "main").throttle(at + 1, at + 4)
    return trace


def short_profile():
    return sampled.busy().samples(0, 10_000, 460)


def board():
    """Its scheduler clock counts ticks, so the thread's own figure is wrong too."""
    return periodic(10_005 * US, 10 * MS, seconds=45, sampled_process=True)


def burst_of_interrupts():
    return two_busy_cpus(lambda text, ms: 600 <= ms < 900 and text.irq(ms, ms + 0.5, 0))


def deadlock():
    scene = Scene({A: "debit", B: "credit"}, cpus=2).start(0, A).start(0, B, cpu=1)
    for cpu, (tid, owner) in enumerate([(A, B), (B, A)]):
        scene.sleep(400, "lock", cpu=cpu, on=0x1000 * owner, frames=stack("lock", "transfer"))
        scene.add(900, rec.SLEEP, tid=tid, current=owner, value=100 * MS)
    return scene.end(2000)


def spinning():
    scene = Scene({A: "solver", B: "solver"}, cpus=2).start(0, A).start(0, B, cpu=1)
    for cpu, frames in enumerate([["solve"], ["pthread_spin_lock", "solve"]]):
        faults.sampled(scene, A + cpu, cpu, stack(*frames, kernel=[]), range(5, 1000, 10))
    return scene.end(1000)


def every_state():
    scene = Scene({A: "a", B: "b"}).start(0, A)
    scene.add(10, rec.IRQ_ENTRY, value=24, name="eth0").add(20, rec.IRQ_EXIT)
    scene.add(20, rec.IRQ_ENTRY, flags=SOFT, value=3, name="NET_RX")
    scene.add(30, rec.IRQ_EXIT, flags=SOFT)
    scene.start(30, B).sleep(40, "timer", next=A).switch(50, 0, 0, rec.RUNNABLE | THROTTLED)
    scene.add(60, rec.THROTTLE, tid=A, value=10 * MS).switch(60, 0, A).sleep(60, "io")
    scene.start(70, B).wake(75, A).sleep(75, "timer", next=A).sleep(80, "timer").start(90, A)
    scene.add(100, rec.GAP, flags=rec.GAP_OVERFLOW, value=1)
    return scene.end(110)


INCIDENTS = {
    "tick-aliasing": lambda: periodic(4002 * US, 4 * MS),
    "tick-aliasing on a board": board,
    "interrupt-theft": burst_of_interrupts,
    "periodic-spike": lambda: bursty(longest=8500),
    "single-cpu-saturated": lambda: spinners(1, 4),
    "oversubscribed": lambda: round_robin(8, 3),
    "preempted": lambda: preemptors(3, 49),
    "switch-storm": lambda: pinned(4, "0", turn_ms=0.008, cpus=1),
    "idle-while-queued": lambda: pinned(4, "0"),
    "uneven-threads": lambda: barrier(1),
    "lock-contention": lambda: sleeping_holder(30),
    "lock-contention in a queue": lambda: queue_of(8),
    "io-wait": lambda: sleeping_holder(30, held="io"),
    "event-loop-blocked": lambda: event_loop("timer", 6, "usleep", "handle", "dispatch", "main"),
    "bottleneck": faults.pipeline,
    "stuck": lambda: faults.backends("ProcSleep", "heap_update"),
    "deadlock": deadlock,
    "priority-inversion": faults.inversion,
    "memory-pressure": lambda: faults.reclaiming(7),
    "runtime-pause": lambda: faults.collector(80),
    "spin-wait": spinning,
    "process-churn": lambda: faults.forking(1),
    "cgroup-throttled": quota,
    "steal": steal,
    "events-lost": gap,
    "sampling-throttled": throttled_profile,
    "sampling-shortfall": short_profile,
}
