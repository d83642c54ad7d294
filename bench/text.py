"""Measures the reading of a text trace, beside grep. It needs no privilege.

Usage: text.py BUILD
"""

import random
import statistics
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from measure import MIB, judge, peak_mib, report, timed

ROUNDS = 9
SWITCHES = 70_000
CPUS = 8
THREADS = 400
NAMES = ["mysqld", "kworker/u16:2", "Web Content", "RenderThread", "nginx", "Binder:1579_9"]


class Machine:
    """Prints what the kernel would, with record-tgid and the events of sched and irq."""

    def __init__(self) -> None:
        self.random = random.Random(1)
        self.us = 86_400_000_000
        self.running = [0] * CPUS
        self.queues: list[deque[int]] = [deque() for _ in range(CPUS)]
        self.asleep = self.random.sample(range(1000, 400_000), THREADS)

    def name(self, tid: int, cpu: int) -> str:
        return NAMES[tid % len(NAMES)] if tid else f"swapper/{cpu}"

    def line(self, cpu: int, flags: str, event: str) -> str:
        self.us += self.random.randrange(8)
        tid = self.running[cpu]
        comm, pid = (self.name(tid, cpu), 900 + tid % len(NAMES)) if tid else ("<idle>", "-------")
        time = f"{self.us // 10**6}.{self.us % 10**6:06}"
        return f"{comm:>16}-{tid:<7} ({pid:>7}) [{cpu:03}] {flags} {time}: {event}\n"

    def wake(self, cpu: int, flags: str) -> Iterator[str]:
        if not self.asleep:
            return
        tid = self.asleep.pop(self.random.randrange(len(self.asleep)))
        target = self.random.randrange(CPUS)
        task = f"comm={self.name(tid, cpu)} pid={tid} prio=120"
        yield self.line(cpu, flags, f"sched_waking: {task} target_cpu={target:03}")
        if self.random.random() < 0.1:
            move = f"orig_cpu={target} dest_cpu={(target := (target + 1) % CPUS)}"
            yield self.line(cpu, flags, f"sched_migrate_task: {task} {move}")
        yield self.line(cpu, flags, f"sched_wakeup: {task} target_cpu={target:03}")
        self.queues[target].append(tid)

    def interrupt(self, cpu: int) -> Iterator[str]:
        yield self.line(cpu, "d.h1.", "irq_handler_entry: irq=24 name=eth0-rx-0")
        yield self.line(cpu, "d.h1.", "softirq_raise: vec=3 [action=NET_RX]")
        yield self.line(cpu, "d.h1.", "irq_handler_exit: irq=24 ret=handled")
        yield self.line(cpu, "..s1.", "softirq_entry: vec=3 [action=NET_RX]")
        yield from self.wake(cpu, "d.s4.")
        yield self.line(cpu, "..s1.", "softirq_exit: vec=3 [action=NET_RX]")

    def switch(self, cpu: int) -> Iterator[str]:
        prev, queue = self.running[cpu], self.queues[cpu]
        state = self.random.choice(["S", "S", "S", "D", "R+" if queue else "S"]) if prev else "R"
        after = queue.popleft() if queue else 0
        comm = self.name(prev, cpu)
        if prev:
            runtime = f"runtime={self.random.randrange(10**6)} [ns]"
            yield self.line(cpu, "d..2.", f"sched_stat_runtime: comm={comm} pid={prev} {runtime}")
            (queue if state == "R+" else self.asleep).append(prev)
        yield self.line(
            cpu,
            "d..2.",
            f"sched_switch: prev_comm={comm} prev_pid={prev} prev_prio=120 prev_state={state} ==> "
            f"next_comm={self.name(after, cpu)} next_pid={after} next_prio=120",
        )
        self.running[cpu] = after

    def trace(self, switches: int) -> Iterator[str]:
        yield "# tracer: nop\n#\n"
        while switches:
            cpu, chance = self.random.randrange(CPUS), self.random.random()
            if chance < 0.1:
                yield from self.interrupt(cpu)
            elif chance < 0.5 and self.running[cpu]:
                yield from self.wake(cpu, "d..3.")
            elif chance >= 0.5 and (self.running[cpu] or self.queues[cpu]):
                switches -= 1
                yield from self.switch(cpu)


def text(build: Path, scratch: Path) -> list[bool]:
    cpuwhy = str(build / "cpuwhy")
    small, large = scratch / "small.txt", scratch / "large.txt"
    for path, switches in (small, SWITCHES), (large, 10 * SWITCHES):
        with open(path, "w") as file:
            file.writelines(Machine().trace(switches))
        if report(cpuwhy, "info", str(path))["counts"]["switches"] != switches:
            sys.exit(f"cpuwhy does not find the {switches:,} switches of {path}")
    readers = {
        "threads, a tenth": [cpuwhy, "threads", "-i", str(small)],
        "threads": [cpuwhy, "threads", "-i", str(large)],
        "grep -c": ["grep", "-c", "sched_switch", str(large)],
    }
    # GNU grep stops at the first match if its output is /dev/null.
    with open(scratch / "output", "w") as out:
        runs = [{name: timed(words, out) for name, words in readers.items()} for _ in range(ROUNDS)]

    size = large.stat().st_size / MIB
    print(f"\nA text trace of {10 * SWITCHES:,} switches in {size:.0f} MiB, {ROUNDS} rounds")
    print(f"{'':20}{'wall s':>9}{'CPU s':>9}")
    wall = {name: statistics.median(run[name][0] for run in runs) for name in readers}
    for name in readers:
        print(f"{name:20}{wall[name]:9.3f}{statistics.median(run[name][1] for run in runs):9.3f}")
    times = wall["threads"] / wall["grep -c"]
    growth = wall["threads"] / wall["threads, a tenth"]
    less, more = (peak_mib([cpuwhy, "threads", "--json", "-i", str(p)]) for p in (small, large))
    return [
        judge(f"{times:.1f} times as long as grep; at most 8 wanted", times <= 8),
        judge(f"{growth:.1f} times as long as on a tenth; at most 11 wanted", growth <= 11),
        judge(
            f"{more:.1f} MiB, and {less:.1f} on a tenth; at most 10% more wanted",
            more <= 1.1 * less,
        ),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not all(text(Path(sys.argv[1]).resolve(), Path(folder))))
