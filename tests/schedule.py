"""A random scheduler that writes its own trace and keeps its own books.

The books are kept the slow, obvious way: at each step of time, every CPU and every thread adds the
step to the term that it is in. Nothing here resembles the ledger's way of working them out.
"""

import collections
import dataclasses
import random

from ftrace import BASE_NS, Text
from support import MS

HARDIRQS = [("device", 24, "eth0"), ("device", 24, "usb 1"), ("vector", 236, "local_timer")]
SOFTIRQS = [("soft", 1, "TIMER"), ("soft", 3, "NET_RX")]
TIDS = range(1000, 3000)


@dataclasses.dataclass(eq=False)
class Thread:
    tid: int
    name: str
    state: str
    cpu: int
    seen: bool = False
    has_run: bool = False
    since: int = 0
    books: collections.Counter = dataclasses.field(default_factory=collections.Counter)
    waited_for: collections.Counter = dataclasses.field(default_factory=collections.Counter)


@dataclasses.dataclass
class Cpu:
    id: int
    thread: Thread = None
    stack: list = dataclasses.field(default_factory=list)
    books: collections.Counter = dataclasses.field(default_factory=collections.Counter)


class Schedule:
    def __init__(self, seed, cpus, steps, longest_step=40_000):
        self.random = random.Random(seed)
        self.text = Text()
        self.now = 0
        self.with_wakeup = seed % 2 == 0
        self.cpus = {id: Cpu(id) for id in self.random.sample(range(2 * cpus), cpus)}
        self.threads, self.alive, self.dead_tids = [], {}, []
        self.slices, self.waits = [], []
        self.irqs = collections.Counter()
        self.history = []
        self.reused = self.nested = 0

        for cpu in self.cpus.values():
            self.create(10 + cpu.id, "blocked", cpu.id, f"ksoftirqd/{cpu.id}")
            for _ in range(2):
                self.create(self.free_tid(), "blocked", cpu.id)
            self.text.mark(0, cpu.id)
        actions = [self.wake] * 3 + [self.switch] * 5 + [self.interrupt] * 3
        actions += [self.migrate, self.fork, self.needless_wake]
        for _ in range(steps):
            self.advance(self.random.choice([0, 1, self.random.randrange(longest_step)]))
            self.random.choice(actions)(self.random.choice(list(self.cpus.values())))
        self.advance(1)
        self.text.mark(self.ms, min(self.cpus))

    @property
    def ms(self):
        return self.now / MS

    def free_tid(self):
        if self.dead_tids and self.random.random() < 0.8:
            self.reused += 1
            return self.dead_tids.pop()
        taken = {*self.alive, *self.dead_tids}
        return self.random.choice([tid for tid in TIDS if tid not in taken])

    def create(self, tid, state, cpu, name=None):
        thread = Thread(tid, name or f"t {len(self.threads)}", state, cpu)
        self.threads.append(thread)
        self.alive[tid] = thread
        self.text.names[tid] = thread.name
        return thread

    def advance(self, step):
        self.now += step
        for cpu in self.cpus.values():
            handler = cpu.stack[-1] if cpu.stack else None
            if handler:
                self.irqs[handler[2]] += step
                cpu.books["softirq_ns" if handler[0] == "soft" else "hardirq_ns"] += step
            else:
                cpu.books["task_ns" if cpu.thread else "idle_ns"] += step
        for thread in self.alive.values():
            cpu = self.cpus[thread.cpu]
            term = thread.state
            if term == "running" and cpu.stack:
                own = thread.name.startswith("ksoftirqd/") and cpu.stack[-1][0] == "soft"
                term = "running" if own else "interrupted"
            if term == "queued" and step:
                thread.waited_for[cpu.thread.name if cpu.thread else None] += step
            thread.books[term + "_ns"] += step
        self.history.append(
            (BASE_NS + self.now, sum(c.books["idle_ns"] for c in self.cpus.values()))
        )

    def pick(self, wanted):
        choices = [thread for thread in self.alive.values() if wanted(thread)]
        return self.random.choice(choices) if choices else None

    def tell_wake(self, cpu, thread, finished=True):
        self.text.waking(self.ms, cpu.id, thread.tid, thread.cpu)
        if self.with_wakeup and finished:
            self.text.wakeup(self.ms, cpu.id, thread.tid, thread.cpu)

    def wake(self, cpu):
        thread = self.pick(lambda t: t.state == "blocked")
        if thread:
            self.tell_wake(cpu, thread)
            thread.state, thread.since, thread.seen = "queued", self.now, True
            thread.preempted = False

    def needless_wake(self, cpu):
        """Of a thread that set a sleep state, and was woken or preempted before it slept."""
        thread = self.pick(lambda t: t.state == "queued" and t.preempted)
        if self.with_wakeup and self.random.random() < 0.5:
            thread = self.pick(lambda t: t.state == "running")
        if thread:
            self.tell_wake(cpu, thread)

    def leave(self, cpu, thread):
        state = self.random.choice(["R", "R+", "S", "S", "D", "I", "X", "Z", "overtaken"])
        if state in "XZ" and thread.tid not in TIDS:
            state = "S"
        thread.books["slices"] += 1
        thread.books["preemptions"] += state[0] == "R"
        self.slices.append(self.now - thread.since)
        thread.since, thread.preempted = self.now, state[0] == "R"
        thread.state = "queued" if state in ("R", "R+", "overtaken") else "blocked"
        if state in "XZ":
            self.dead_tids.append(self.alive.pop(thread.tid).tid)
        return state

    def switch(self, cpu):
        prev = cpu.thread
        next = self.pick(lambda t: t.state == "queued" and t.cpu == cpu.id)
        if cpu.stack or not (prev or next):
            return self.interrupt(cpu)
        state = self.leave(cpu, prev) if prev else "R"
        overtaken = state == "overtaken"
        if overtaken and not self.with_wakeup:
            prev.state, overtaken = "blocked", False
        if overtaken:
            self.tell_wake(self.random.choice(list(self.cpus.values())), prev, finished=False)
        ids = [thread.tid if thread else 0 for thread in (prev, next)]
        self.text.switch(self.ms, cpu.id, ids[0], "S" if state == "overtaken" else state, ids[1])
        if overtaken:
            self.text.wakeup(self.ms, cpu.id, prev.tid)
        cpu.books["switches"] += 1
        cpu.thread = next
        if next:
            self.waits.append(self.now - next.since)
            next.state, next.since, next.has_run = "running", self.now, True

    def interrupt(self, cpu):
        if cpu.stack and (cpu.stack[-1] in HARDIRQS or self.random.random() < 0.6):
            return self.text.leave(self.ms, cpu.id, *cpu.stack.pop())
        self.nested += len(cpu.stack)
        cpu.stack.append(self.random.choice(HARDIRQS if cpu.stack else HARDIRQS + SOFTIRQS))
        self.text.enter(self.ms, cpu.id, *cpu.stack[-1])

    def migrate(self, cpu):
        thread = self.pick(lambda t: t.state != "running" and t.has_run and t.cpu != cpu.id)
        if thread and thread.tid in TIDS:
            self.text.migrate(self.ms, cpu.id, thread.tid, thread.cpu, cpu.id)
            thread.cpu = cpu.id
            thread.books["migrations"] += 1

    def fork(self, cpu):
        if cpu.thread and not cpu.stack and len(self.alive) < 300:
            child = self.create(self.free_tid(), "queued", self.random.choice(list(self.cpus)))
            child.seen, child.since, child.preempted = True, self.now, False
            self.text.fork(self.ms, cpu.id, child.tid)
            self.text.wakeup_new(self.ms, cpu.id, child.tid, child.cpu)
