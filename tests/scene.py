"""A recording in which threads wait for each other, written a step at a time. Times are in ms."""

import recording as rec
from support import MS

REASONS = "other io lock timer poll pipe net child memory parked futex".split()
SEEN = [*rec.ALL_SEEN, "throttled", "stacks", "sites", "timers"]
PID = 10
ABOUT_TASK_SNAPSHOT, THROTTLED = 0x80, 0x20


def stack(*functions, kernel=("schedule",)):
    """Innermost first."""
    text = "".join(f"k\t{name}\t[kernel]\n" for name in kernel)
    return text + "".join(f"u\t{name}\t/bin/server\n" for name in functions)


class Scene:
    """Every thread starts asleep, for no known reason, and is in one process unless `pids` says."""

    def __init__(self, names, cpus=1, pids=None, sees=SEEN):
        self.trace = rec.Recording(sees=sees)
        self.running = dict.fromkeys(range(cpus), 0)
        pids = pids or {}
        threads = [(tid, pids.get(tid, PID), name, rec.SLEEPING, 0) for tid, name in names.items()]
        self.trace.snapshot(0, self.running, threads).add(0, rec.WINDOW)

    def content(self):
        return self.trace.content()

    def add(self, ms, kind, **fields):
        self.trace.add(round(ms * MS), kind, **fields)
        return self

    def end(self, ms):
        self.trace.end = round(ms * MS)
        return self

    def switch(self, ms, cpu, next, flags=rec.RUNNABLE):
        prev, self.running[cpu] = self.running[cpu], next
        return self.add(ms, rec.SWITCH, cpu=cpu, current=prev, flags=flags, tid=next)

    def wake(self, ms, tid, cpu=0, irq=None, to=None, due=None, slack=0, interrupted=None):
        """By whatever runs on `cpu`, or by an interrupt there that takes no time.

        With `due`, it is a timer's doing, which may have `interrupted` a stack.
        """
        if irq:
            self.add(ms, rec.IRQ_ENTRY, cpu=cpu, value=len(irq), name=irq)
        target = (cpu if to is None else to) + 1
        self.add(ms, rec.WAKING, cpu=cpu, tid=tid, current=self.running[cpu], value=target)
        if due is not None:
            context = rec.IN_HARDIRQ if irq else rec.IN_SOFTIRQ
            at, due, slack = (round(each * MS) for each in (ms, due, slack))
            self.trace.timer(at, cpu, tid, due, slack, context, interrupted)
        return self.add(ms, rec.IRQ_EXIT, cpu=cpu) if irq else self

    def start(self, ms, tid, cpu=0, irq="timer", due=None, slack=0):
        return self.wake(ms, tid, cpu, irq, due=due, slack=slack).switch(ms, cpu, tid)

    def sleep(self, ms, reason, cpu=0, next=0, call=None, depth=64, on=None, frames=None, weight=0):
        """The thread on `cpu` blocks, `on` a name or an address."""
        about = {"cpu": cpu, "tid": self.running[cpu]}
        code = REASONS.index(reason)
        self.add(ms, rec.SITE, flags=code, current=depth, name=call or reason, **about)
        if on:
            self.add(ms, rec.OBJECT, **{"name" if isinstance(on, str) else "value": on}, **about)
        if frames:
            self.add(ms, rec.STACK, name=frames, value=16 * weight, **about)
        return self.switch(ms, cpu, next, rec.IOWAIT if reason == "io" else rec.SLEEPING)

    def asleep(self, tid, reason, frames=None, depth=64):
        """What the task snapshot found it waiting for."""
        flags = ABOUT_TASK_SNAPSHOT | REASONS.index(reason)
        self.add(0, rec.SITE, tid=tid, flags=flags, current=depth, name=reason)
        return self.add(0, rec.STACK, tid=tid, flags=ABOUT_TASK_SNAPSHOT, name=frames)

    def affinity(self, cpus, *tids):
        for tid in tids:
            self.add(0, rec.AFFINITY, tid=tid, name=cpus)
        return self


WORKER, HOLDER, TICKER = 11, 12, 13


def sleeping_holder(rounds, ticks=True, held="timer", cpus=1):
    """Each 100 ms the holder sleeps 98 with the lock, and the worker waits 98 for it."""
    scene = Scene({PID: "server", WORKER: "worker", HOLDER: "holder", TICKER: "ticker"}, cpus)
    scene.start(0, HOLDER)
    for at in range(0, 100 * rounds, 100):
        on = "/data/log" if held == "io" else None
        scene.wake(at + 0.5, WORKER, irq="timer")
        scene.sleep(at + 0.5, held, next=WORKER, on=on, frames=stack("hold", "main"))
        scene.sleep(at + 1, "lock", on=0x1000, frames=stack("take", "work", "main"))
        for tick in range(2, 98, 2) if ticks else []:
            scene.start(at + tick, TICKER).sleep(at + tick + 0.25, "timer", depth=32)
        scene.start(at + 98.5, HOLDER, irq="disk" if held == "io" else "timer")
        scene.wake(at + 99, WORKER).switch(at + 99, 0, WORKER)
        scene.sleep(at + 100, "timer", next=HOLDER, depth=48)
    return scene.end(100 * rounds)


def queue_of(count, rounds=20, mutual=True):
    """`count` threads on futexes of their own. Each wakes the next, or an outsider does."""
    tids = list(range(20, 20 + count))
    scene = Scene({PID: "server", **dict.fromkeys(tids, "server")}).start(0, tids[0])
    for tid in tids[1:]:
        scene.asleep(tid, "futex")
    for turn in range(rounds * count):
        at, tid, next = 10 * turn, tids[turn % count], tids[(turn + 1) % count]
        scene.sleep(at + 1, "net", call="recvfrom").start(at + 9, tid, irq="eth0")
        frames = stack("lock_row", "update")
        if mutual:
            scene.wake(at + 10, next).sleep(at + 10, "futex", next=next, on=tid, frames=frames)
        else:
            scene.sleep(at + 9.5, "futex", on=tid, frames=frames).start(at + 9.5, PID)
            scene.wake(at + 10, next).sleep(at + 10, "poll", next=next)
    return scene
