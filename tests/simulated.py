"""Runs small programs on simulated CPUs, and records them. Times are in ms.

A thread is a generator of the operations below. It keeps a CPU until it sleeps or has run for a
quantum. Nothing here knows how cpuwhy replays a trace, so running a fixed program gives the truth.
"""

import collections
import heapq
import itertools

import recording as rec
from faults import sampled
from scene import PID, Scene, stack


class Waiters(collections.deque):
    """Threads that sleep at one site until another wakes them."""

    def __init__(self, reason, function, call=None):
        super().__init__()
        self.site = {"call": call, "depth": 64 + len(function), "frames": stack(function, "start")}
        self.reason = reason


def compute(ms, function="work"):
    yield "run", ms, function


def sleep(ms):
    yield "delay", ms, "timer", {"call": "nanosleep", "frames": stack("nanosleep", "start")}


def sleep_until(at):
    yield "until", at


def flush(ms):
    frames = stack("fsync", "start", kernel=["schedule", "__x64_sys_fsync"])
    yield "delay", ms, "io", {"call": "fsync", "on": "/data/log", "depth": 32, "frames": frames}


class Lock:
    """It goes to the thread that has waited longest."""

    def __init__(self):
        self.is_held, self.waiters = False, Waiters("lock", "take")

    def around(self, *operations):
        if self.is_held:
            yield "wait", self.waiters
        self.is_held = True
        yield from itertools.chain(*operations)
        self.is_held = bool(self.waiters)
        yield "wake", self.waiters


class Queue:
    def __init__(self, room):
        self.items, self.room = 0, room
        self.readers = Waiters("pipe", "get", "read")
        self.writers = Waiters("pipe", "put_in", "write")

    def put(self):
        while self.items == self.room:
            yield "wait", self.writers
        self.items += 1
        yield "wake", self.readers

    def get(self):
        while not self.items:
            yield "wait", self.readers
        self.items -= 1
        yield "wake", self.writers


def repeat(count, make):
    """`make()` gives a round's operations."""
    for _ in range(count):
        yield from itertools.chain(*make())


class Machine:
    """Runs `threads`, which maps names to generators, to their end. `ms` is how long that took."""

    def __init__(self, threads, cpus, quantum=3, samples_apart=None, pinned=False):
        names = dict(enumerate(threads, PID + 1))
        self.scene = Scene({PID: "main", **names}, cpus)
        self.threads = dict(zip(names, threads.values()))
        self.usable = [0] if pinned else list(range(cpus))
        self.quantum, self.samples_apart = quantum, samples_apart
        self.ms, self.timers, self.order = 0, [], itertools.count()
        self.ready, self.left = collections.deque(), {}
        if pinned:
            self.scene.affinity("0", *names)
        for tid in names:
            self.later(0, self.wake, tid, 0, "start")
        while self.timers:
            self.ms, _, action, arguments = heapq.heappop(self.timers)
            action(*arguments)
            self.dispatch()
        self.scene.trace.events.sort(key=lambda event: event.time)
        self.scene.end(self.ms)

    def content(self):
        return self.scene.content()

    def later(self, ms, action, *arguments):
        heapq.heappush(self.timers, (round(self.ms + ms, 6), next(self.order), action, arguments))

    def idle_cpus(self):
        return [cpu for cpu in self.usable if not self.scene.running[cpu]]

    def wake(self, tid, cpu, irq=None):
        self.scene.wake(self.ms, tid, cpu, irq, to=[*self.idle_cpus(), 0][0])
        self.ready.append(tid)

    def dispatch(self):
        while self.ready and self.idle_cpus():
            cpu = self.idle_cpus()[0]
            self.scene.switch(self.ms, cpu, self.ready.popleft())
            self.go_on(cpu)

    def run(self, cpu, ms, function):
        part = min(ms, self.quantum)
        if self.samples_apart:
            first, end = (int(-(-at // self.samples_apart)) for at in (self.ms, self.ms + part))
            times = [n * self.samples_apart for n in range(first, end)]
            frames = stack(function, "start", kernel=())
            if function == "fsync":
                frames = stack(function, "start", kernel=["__x64_sys_fsync"])
            sampled(self.scene, self.scene.running[cpu], cpu, frames, times)
        if ms > part:
            self.left[self.scene.running[cpu]] = "run", ms - part, function
        self.later(part, self.take_turns if ms > part else self.go_on, cpu)

    def take_turns(self, cpu):
        if self.ready:
            self.ready.append(self.scene.running[cpu])
            self.scene.switch(self.ms, cpu, self.ready.popleft())
        self.go_on(cpu)

    def go_on(self, cpu):
        tid = self.scene.running[cpu]
        kind, *details = self.left.pop(tid, None) or next(self.threads[tid], ["exit"])
        if kind == "until":
            (_, *details), kind = next(sleep(max(0.001, details[0] - self.ms))), "delay"
        if kind == "run":
            self.run(cpu, *details)
        elif kind == "wake":
            if details[0]:
                self.wake(details[0].popleft(), cpu)
            self.go_on(cpu)
        elif kind == "wait":
            details[0].append(tid)
            self.scene.sleep(self.ms, details[0].reason, cpu, **details[0].site)
        elif kind == "delay":
            ms, reason, site = details
            self.scene.sleep(self.ms, reason, cpu, **site)
            self.later(ms, self.wake, tid, cpu, "disk" if reason == "io" else "timer")
        else:
            self.scene.switch(self.ms, cpu, 0, rec.DEAD)
