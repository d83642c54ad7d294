"""A recording with cpuwhy's own profile in it, written a step at a time. Times are in ms."""

import recording as rec
from scene import Scene, stack
from support import MS

HARDWARE, CYCLES, CLOCK = 0, 1, 2
FREQUENCY, NO_KERNEL, CPU_WIDE, OURS, ADAPTIVE, STACKS = 1, 4, 64, 128, 256, 512
BLIND = 2048
SAMPLE, THROTTLE, UNTHROTTLE = 0, 1, 2
COUNTED, ENABLED, RUNNING, RATE, FULL, ROOM, EXCLUDED = range(11, 18)
NO_TID, NO_CPU = 0x20, 0x40


class Sampled(Scene):
    def __init__(self, names, hz=100, kind=CLOCK, traits=FREQUENCY, interval=None, **options):
        super().__init__(names, **options)
        traits |= CPU_WIDE | OURS | ADAPTIVE | STACKS
        name = ["cache-misses", "cycles", "cpu-clock"][kind]
        self.trace.info["sampled"] = f"0 {kind} {traits} {interval or hz} {name}"
        self.rate(0, hz)

    def mark(self, ms, kind, cpu=0, **fields):
        return self.add(ms, rec.MARK, flags=kind, current=1, cpu=cpu, **fields)

    def tell(self, ms, kind, value):
        return self.mark(ms, kind | NO_TID | NO_CPU, value=value)

    def rate(self, ms, hz):
        self.period = 1000 * MS // hz
        return self.tell(ms, RATE, 1000 * hz)

    def samples(self, start, end, count, *functions, cpu=0, kind=SAMPLE, frames=None):
        """Of the thread that runs there now, at the present rate. Innermost first."""
        about = {"tid": self.running[cpu], "value": self.period}
        frames = frames or stack(*functions or ["work"], kernel=())
        for n in range(count):
            self.mark(start + (end - start) * (n + 0.5) / count, kind, cpu, name=frames, **about)
        return self

    def throttle(self, start, end, cpu=0):
        tid = self.running[cpu]
        return self.mark(start, THROTTLE, cpu, tid=tid).mark(end, UNTHROTTLE, cpu, tid=tid)

    def overflow(self, start, end, cpu=0):
        return self.mark(start, FULL | NO_TID, cpu).mark(end, ROOM | NO_TID, cpu)


def frame(symbol="", image="/bin/server", address=0, flaw=""):
    return f"u\t{symbol}\t{image}\t{address:x}\t{flaw}\n"


def brief(count, ms, functions, **options):
    """`count` threads called job run in turn, `ms` each, and then the worker takes the CPU. The
    nth has one sample, in the function `functions(n)`, or none."""
    jobs = range(100, 100 + count)
    trace = Sampled({10: "server", 11: "worker", **dict.fromkeys(jobs, "job")}, **options)
    trace.start(0, jobs[0])
    for n, next in enumerate([*jobs[1:], 11]):
        end = ms * (n + 1)
        if functions(n):
            trace.samples(end - ms, end, 1, functions(n))
        trace.wake(end, next).switch(end, 0, next, rec.DEAD)
    return trace


def busy(ms=10_000, **options):
    """One thread that runs throughout. It has no samples yet."""
    return Sampled({10: "server", 11: "worker"}, **options).start(0, 11).end(ms)
