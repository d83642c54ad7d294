"""Measures the reading of a text trace, beside grep. It needs no privilege."""

import random
import statistics
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from measure import MIB, peak_mib, print_table, report, scaled, timed
from targets import NOISE_OF_SIZE, at_most

ROUNDS = scaled(5)
SWITCHES = scaled(40_000)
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
    wall = {name: statistics.median(run[name][0] for run in runs) for name in readers}
    less, more = (peak_mib([cpuwhy, "threads", "--json", "-i", str(p)]) for p in (small, large))
    print_table(
        f"A text trace of {10 * SWITCHES:,} switches in {size:.0f} MiB, {ROUNDS} rounds",
        ["", "Wall time", "Peak memory"],
        [
            ["`cpuwhy threads`", f"{wall['threads']:.3f} s", f"{more:.1f} MiB"],
            ["The same on a tenth", f"{wall['threads, a tenth']:.3f} s", f"{less:.1f} MiB"],
            ["`grep -c sched_switch`", f"{wall['grep -c']:.3f} s", ""],
        ],
    )
    growth = wall["threads"] / wall["threads, a tenth"]
    return [
        at_most("Reading text, beside grep", wall["threads"] / wall["grep -c"], 8, "times as long"),
        at_most("Reading ten times the text", growth, 11, "times as long"),
        at_most("Peak memory for ten times the text", more / less, 1.1, "times", NOISE_OF_SIZE),
    ]
