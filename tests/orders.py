"""The traces behind the manual's worked examples. Times are in ms.

A server, orders, has two workers. Each takes a request every 20 ms, and flushes a journal under a
lock. Halfway through the four seconds, gzip starts on the second worker's CPU.
"""

import collections
import random

import recording as rec
from perf_profile import CLOCK, Profile
from sampled import Sampled
from support import MS

SERVER, FIRST, SECOND, GZIP = 4410, 4411, 4412, 5200
NAMES = {SERVER: "orders", FIRST: "worker-0", SECOND: "worker-1", GZIP: "gzip"}
ROUND, ROUNDS, HZ = 20, 200, 499
VECTOR, SOFTIRQ = 1, 2


def stack(user, kernel="", image="/usr/bin/orders"):
    frames = [f"k\t{name}\t[kernel]\n" for name in kernel.split()]
    return "".join(frames + [f"u\t{name}\t{image}\n" for name in user.split()])


EPOLL = {"reason": "poll", "call": "epoll_wait", "depth": 32}
EPOLL["frames"] = stack("next_request serve", "schedule ep_poll")
FSYNC = {"reason": "io", "call": "fsync", "depth": 96, "on": "/srv/orders/journal"}
FSYNC["frames"] = stack("flush_journal commit serve", "schedule io_schedule ext4_sync_file")
LOCK = {"reason": "lock", "call": "futex:wait", "depth": 64, "on": "journal_lock"}
LOCK["frames"] = stack("commit serve", "schedule futex_wait")
WORK = [stack("parse_json serve")] * 2 + [stack("checksum commit serve")]
DEFLATE = [stack("deflate zip main", image="/usr/bin/gzip")]


class Orders(Sampled):
    def __init__(self):
        super().__init__(NAMES, HZ, cpus=2, pids={**dict.fromkeys(NAMES, SERVER), GZIP: GZIP})
        self.chance = random.Random(1).random
        self.since = [0, 0]
        self.cpu_ms, self.thread_ms = collections.Counter(), collections.Counter()
        self.other = 0  # who has CPU 1 when the worker does not
        for tid in NAMES:
            unit = "backup" if tid == GZIP else "orders"
            self.add(0, rec.CGROUP, tid=tid, name=f"/system.slice/{unit}.service")
        self.asleep(SERVER, "child", stack("main"))
        self.asleep(GZIP, "pipe", stack("main", image="/usr/bin/gzip"))
        self.read_proc(0)
        for number in range(ROUNDS):
            at = ROUND * number
            if number == ROUNDS // 2:
                self.other = GZIP
                self.start(at, GZIP, cpu=1, irq=None)
            self.serve(at + 0.1)
            if number % 5 == 4:
                self.read_proc(at + ROUND)
        self.end(ROUND * ROUNDS)

    def between(self, least, most):
        return least + (most - least) * self.chance()

    def book(self, ms, cpu):
        """Samples whoever has run on `cpu` since the last time, and counts that for /proc."""
        tid, start, self.since[cpu] = self.running[cpu], self.since[cpu], ms
        if not tid:
            return
        self.cpu_ms[cpu] += ms - start
        self.thread_ms[tid] += ms - start
        stacks = DEFLATE if tid == GZIP else WORK
        count = int((ms - start) * HZ / 1000 + self.chance())
        self.samples(start, ms, count, cpu=cpu, frames=stacks[int(self.between(0, len(stacks)))])

    def switch(self, ms, cpu, next, flags=rec.RUNNABLE):
        self.book(ms, cpu)
        return super().switch(ms, cpu, next, flags)

    def read_proc(self, ms):
        for cpu in 0, 1:
            self.book(ms, cpu)
            busy = int(self.cpu_ms[cpu] // 10 * 10)
            self.trace.procstat(ms * MS, cpu, busy * MS, (ms - busy) * MS)
        for tid in NAMES:
            used = int(self.thread_ms[tid] // 10 * 10)
            self.add(ms, rec.COUNTER, tid=tid, flags=rec.THREAD_CPU, value=used * MS)

    def handler(self, start, length, number, name, flags=0):
        self.add(start, rec.IRQ_ENTRY, value=number, name=name, flags=flags)
        self.add(start + length, rec.IRQ_EXIT, flags=flags)

    def packet(self, ms, tid, cpu):
        self.handler(ms, self.between(0.002, 0.004), 24, "eth0")
        self.handler(ms + 0.005, self.between(0.02, 0.04), 3, "NET_RX", SOFTIRQ)
        return self.wake(ms + 0.02, tid, to=cpu).dispatch(ms + 0.05, tid, cpu)

    def disk(self, ms, tid, cpu):
        self.handler(ms, self.between(0.004, 0.008), 31, "nvme0q1")
        return self.wake(ms + 0.003, tid, to=cpu).dispatch(ms + 0.01, tid, cpu)

    def dispatch(self, ms, tid, cpu):
        """A woken thread gets its CPU, after gzip's turn if that has it. Returns when."""
        ms += self.between(0.3, 1.5) if self.running[cpu] else self.between(0.002, 0.02)
        self.switch(ms, cpu, tid)
        return ms

    def serve(self, at):
        flushing = self.packet(at, FIRST, 0) + self.between(1, 2)
        waiting = self.packet(at + 0.5, SECOND, 1) + self.between(1.6, 2.4)
        self.sleep(flushing, **FSYNC).sleep(waiting, cpu=1, next=self.other, **LOCK)
        done = self.disk(flushing + self.between(4, 6), FIRST, 0) + 0.1
        self.wake(done, SECOND, to=1).sleep(done + 0.1, **EPOLL)
        flushing = self.dispatch(done, SECOND, 1) + 0.1
        self.sleep(flushing, cpu=1, next=self.other, **FSYNC)
        done = self.disk(flushing + self.between(4, 6), SECOND, 1) + 0.2
        self.sleep(done, cpu=1, next=self.other, **EPOLL)


def throttled_profile():
    """perf's of a busy thread, in which the kernel stops the event for 3 ms in each 4."""
    command = "perf record -e cpu-clock -F 20000 --switch-events -p 10".split()
    profile = Profile(CLOCK, hz=20_000, command=command)
    profile.runs(0, 100)
    for at in range(0, 100, 4):
        profile.samples(at, at + 1, 20, period=50_000).throttle(at + 1, at + 4)
    return profile
