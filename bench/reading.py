"""Measures the reading of binary traces: speed beside perf, parts, memory and many CPUs."""

import os
import statistics
import subprocess
from pathlib import Path

from measure import (
    Run,
    judge,
    median_times,
    peak_mib,
    print_table,
    private_tracefs,
    report,
    run_in_turn,
    scaled,
    timed,
)
from targets import NOISE_OF_SIZE, NOISE_OF_TIME, at_least, at_most

ROUNDS = scaled(11, 3)
MILLION = scaled(10**6)
MEMORY_CPUS, MEMORY_THREADS = 8, 200

CPU_COUNTS = 2, 256, 1024
THREADS_ON_CPU = 4
WIDE_SWITCHES = scaled(500_000)
WIDE_ROUNDS = 3


def counts(cpuwhy: str, path: Path) -> dict[str, int]:
    return dict(report(cpuwhy, "info", str(path))["counts"])


def ping_pong(switches: int) -> list[str]:
    pinned = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    return [*pinned, "perf", "bench", "sched", "pipe", "-l", str(switches // 2)]


def median_ratio(first: list[Run], second: list[Run]) -> float:
    """Of wall times within a round, since a shared host changes its speed between them."""
    return statistics.median(a[0] / b[0] for a, b in zip(first, second))


def timehist(build: Path, scratch: Path) -> list[bool]:
    """Our recording is of the whole machine and has no stacks, like perf's."""
    cpuwhy, data, trace = str(build / "cpuwhy"), scratch / "read.data", scratch / "read.trace"
    timed(private_tracefs(["perf", "sched", "record", "-o", str(data), "--", *ping_pong(MILLION)]))
    record = [cpuwhy, "record", "--system-wide", "--stacks", "none", "-o", str(trace)]
    timed([*record, "--", *ping_pong(MILLION)])
    os.sync()
    readers = {
        "perf": private_tracefs(["perf", "sched", "timehist", "-s", "-i", str(data)]),
        "a perf.data": [cpuwhy, "timehist", "-s", "-i", str(data)],
        "our recording": [cpuwhy, "timehist", "-s", "-i", str(trace)],
    }
    runs = run_in_turn(readers, ROUNDS)

    def row(name: str) -> list[str]:
        switches = counts(cpuwhy, Path(readers[name][-1]))["switches"]
        times = [f"{seconds * 1e3:.0f} ms" for seconds in median_times(runs[name])]
        return [name, f"{switches:,}", *times, f"{peak_mib(readers[name]):.0f} MiB"]

    def compare(name: str, least: int) -> bool:
        speed = median_ratio(runs["perf"], runs[name])
        return at_least(f"`timehist -s` on {name}, over perf's speed", speed, least)

    heading = "", "Switches", "Wall time", "CPU time", "Peak memory"
    print_table(f"`timehist -s` of a ping-pong, {ROUNDS} rounds", heading, map(row, readers))
    return [compare("a perf.data", 10), compare("our recording", 20)]


def generate(
    build: Path, trace: Path, cpus: int, threads: int, switches: int, life: int = 0
) -> bool:
    """Whether the ledger then agrees with the generator's own books."""
    words = [str(word) for word in (build / "generate", cpus, threads, switches, trace, life)]
    on_cpu_ns, queued_ns = map(int, subprocess.check_output(words).split())
    rows = report(str(build / "cpuwhy"), "threads", "-i", str(trace))["threads"]
    errors_ns = [
        sum(row["running_ns"] + row["interrupted_ns"] for row in rows) - on_cpu_ns,
        sum(row["queued_ns"] for row in rows) - queued_ns,
        sum(row["unknown_ns"] for row in rows),
    ]
    wrong_ns = sum(map(abs, errors_ns))
    return judge(f"{switches:,} switches on {cpus:,} CPUs: off by {wrong_ns} ns", not wrong_ns)


def last_part(build: Path, scratch: Path) -> list[bool]:
    cpuwhy, trace = str(build / "cpuwhy"), scratch / "long.trace"
    met = [generate(build, trace, MEMORY_CPUS, MEMORY_THREADS, 4 * MILLION)]
    window = report(cpuwhy, "info", str(trace))
    part = ["--time", f"+{0.98 * (window['end_ns'] - window['start_ns']) / 1e9:.6f},"]
    rows = []
    for command in "threads", "timehist -s", "explain":
        whole = [cpuwhy, *command.split(), "-i", str(trace)]
        runs = run_in_turn({"whole": whole, "part": [*whole, *part]}, WIDE_ROUNDS)
        times = (f"{median_times(each)[0] * 1e3:,.0f} ms" for each in runs.values())
        rows.append([f"`{command}`", *times])
        share = median_ratio(runs["part"], runs["whole"])
        met.append(at_most(f"`{command} --time` of the last 2%, over the whole", share, 0.1))
    heading = "", "The whole", "The last 2%"
    print_table(f"Wall time for a recording of {4 * MILLION:,} switches", heading, rows)
    return met


def memory(build: Path, scratch: Path) -> list[bool]:
    cpuwhy, sizes = str(build / "cpuwhy"), (MILLION, 10 * MILLION)
    traces = [scratch / f"{switches}.trace" for switches in sizes]
    met = [generate(build, t, MEMORY_CPUS, MEMORY_THREADS, n) for t, n in zip(traces, sizes)]
    commands = {
        command: [[cpuwhy, *command.split(), "-i", str(trace)] for trace in traces]
        for command in ("explain", "threads", "waits", "runqlat", "timehist -s")
    }
    record = [cpuwhy, "record", "--force", "-o", str(scratch / "live.trace"), "--"]
    commands["record"] = [[*record, *ping_pong(switches)] for switches in sizes]
    rows = []
    for command, both in commands.items():
        less, more = map(peak_mib, both)
        rows.append([f"`{command}`", f"{less:.1f}", f"{more:.1f}"])
        name = f"`{command}`: peak memory at ten times the switches, over that at one"
        met.append(at_most(name, more / less, 1.1, noise=NOISE_OF_SIZE))
    print_table("Peak memory in MiB", ["", *(f"{size:,} switches" for size in sizes)], rows)
    return met


def many_cpus(build: Path, scratch: Path) -> list[bool]:
    cpuwhy = str(build / "cpuwhy")
    traces = {cpus: scratch / f"wide-{cpus}.trace" for cpus in CPU_COUNTS}
    met = [generate(build, t, n, THREADS_ON_CPU * n, WIDE_SWITCHES) for n, t in traces.items()]
    events = [counts(cpuwhy, trace)["events"] for trace in traces.values()]

    rows = []
    for command in "explain", "idle", "threads", "timehist -s":
        readers = {t.name: [cpuwhy, *command.split(), "-i", str(t)] for t in traces.values()}
        times = map(median_times, run_in_turn(readers, WIDE_ROUNDS).values())
        costs = [cpu * 1e9 / number for (_, cpu), number in zip(times, events)]
        peaks = list(map(peak_mib, readers.values()))
        rows.append([f"`{command}`", *(f"{c:,.0f} ns, {p:.0f} MiB" for c, p in zip(costs, peaks))])
        if command == "explain":
            name = "`explain` on a file, for each event, at {:,} CPUs"
            met.append(at_most(name.format(CPU_COUNTS[0]), costs[0], 150, "ns", NOISE_OF_TIME))
            met.append(at_most(name.format(CPU_COUNTS[-1]), costs[-1], 400, "ns", NOISE_OF_TIME))
            name = f"`explain` on a file, peak memory at {CPU_COUNTS[-1]:,} CPUs"
            met.append(at_most(name, peaks[-1], 69, "MiB", NOISE_OF_SIZE))

    def stage_costs(trace: Path) -> list[float]:
        runs = [subprocess.check_output([build / "stages", trace]) for _ in range(WIDE_ROUNDS)]
        return [statistics.median(map(float, ns)) for ns in zip(*(run.split() for run in runs))]

    names = "the merge", "the ledger", "the writer"
    for name, *figures in zip(names, *map(stage_costs, traces.values())):
        rows.append([name, *(f"{ns:.0f} ns" for ns in figures)])
    heading = ["", *(f"{cpus:,} CPUs" for cpus in CPU_COUNTS)]
    print_table(f"CPU time an event, with {THREADS_ON_CPU} threads for each CPU", heading, rows)
    return met
