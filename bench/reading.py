"""Measures the reading of binary traces: its speed beside perf, its memory, and many CPUs."""

import os
import statistics
import subprocess
from pathlib import Path

from measure import (
    MESSAGING,
    judge,
    median_times,
    peak_mib,
    private_tracefs,
    report,
    run_in_turn,
    timed,
)

ROUNDS = 21
MILLION = 10**6
MOST_MIB = 48
# Two peaks count as the same within this.
SAME_MIB = 2
MEMORY_CPUS, MEMORY_THREADS = 8, 200

CPU_COUNTS = 2, 256, 1024
THREADS_ON_CPU = 4
WIDE_SWITCHES = 500_000
WIDE_ROUNDS = 3


def counts(cpuwhy: str, path: Path) -> dict[str, int]:
    return dict(report(cpuwhy, "info", str(path))["counts"])


def timehist(build: Path, scratch: Path) -> list[bool]:
    """Our recording is of the whole machine and has no stacks, like perf's."""
    cpuwhy, data, trace = str(build / "cpuwhy"), scratch / "read.data", scratch / "read.trace"
    timed(private_tracefs(["perf", "sched", "record", "-o", str(data), "--", *MESSAGING]))
    record = [cpuwhy, "record", "--system-wide", "--stacks", "none", "-o", str(trace)]
    timed([*record, "--", *MESSAGING])
    os.sync()
    readers = {
        "perf": private_tracefs(["perf", "sched", "timehist", "-s", "-i", str(data)]),
        "perf.data": [cpuwhy, "timehist", "-s", "-i", str(data)],
        "our recording": [cpuwhy, "timehist", "-s", "-i", str(trace)],
    }
    runs = run_in_turn({**readers, "start": [cpuwhy, "--version"]}, ROUNDS)
    times = {name: median_times(runs[name]) for name in runs}

    print(f"\ntimehist -s after {' '.join(MESSAGING)}, {ROUNDS} rounds")
    print(f"{'':20}{'switches':>11}{'wall ms':>9}{'CPU ms':>9}{'MiB':>7}")
    for name, words in readers.items():
        switches, (wall, cpu) = counts(cpuwhy, Path(words[-1]))["switches"], times[name]
        print(f"{name:20}{switches:11,}{wall * 1e3:9.1f}{cpu * 1e3:9.1f}{peak_mib(words):7.0f}")
    print(f"{'cpuwhy --version':31}{times['start'][0] * 1e3:9.1f}")

    def compare(name: str, least: int) -> bool:
        """Within a round, since a shared host changes its speed between them."""
        speed = statistics.median(a[0] / b[0] for a, b in zip(runs["perf"], runs[name]))
        return judge(f"{name}: {speed:.2f} times perf's speed; {least} wanted", speed >= least)

    return [compare("perf.data", 5), compare("our recording", 15)]


def generate(build: Path, trace: Path, cpus: int, threads: int, switches: int) -> bool:
    """Whether the ledger then agrees with the generator's own books."""
    words = [str(word) for word in (build / "generate", cpus, threads, switches, trace)]
    on_cpu_ns, queued_ns = map(int, subprocess.check_output(words).split())
    rows = report(str(build / "cpuwhy"), "threads", "-i", str(trace))["threads"]
    errors_ns = [
        sum(row["running_ns"] + row["interrupted_ns"] for row in rows) - on_cpu_ns,
        sum(row["queued_ns"] for row in rows) - queued_ns,
        sum(row["unknown_ns"] for row in rows),
    ]
    wrong_ns = sum(map(abs, errors_ns))
    return judge(f"{switches:,} switches on {cpus:,} CPUs: off by {wrong_ns} ns", not wrong_ns)


def memory(build: Path, scratch: Path) -> list[bool]:
    cpuwhy, sizes = str(build / "cpuwhy"), (MILLION, 10 * MILLION)
    traces = [scratch / f"{switches}.trace" for switches in sizes]
    print(f"\nPeak memory for {sizes[0]:,} and {sizes[1]:,} switches")
    print(f"Generated recordings of {MEMORY_THREADS} threads")
    met = [generate(build, t, MEMORY_CPUS, MEMORY_THREADS, n) for t, n in zip(traces, sizes)]

    def compare(name: str, commands: list[list[str]]) -> bool:
        less, more = map(peak_mib, commands)
        claim = f"{name}: {less:.1f} and {more:.1f} MiB; the same, at most {MOST_MIB} wanted"
        return judge(claim, more <= less + SAME_MIB and max(less, more) <= MOST_MIB)

    for command in "explain", "threads", "waits", "runqlat", "timehist -s":
        met.append(compare(command, [[cpuwhy, *command.split(), "-i", str(t)] for t in traces]))

    print("Live, of a ping-pong on one CPU")
    record = [cpuwhy, "record", "--force", "-o", str(scratch / "live.trace"), "--"]
    record += ["taskset", "-c", str(max(os.sched_getaffinity(0))), "perf", "bench", "sched", "pipe"]
    return [*met, compare("record", [[*record, "-l", str(switches // 2)] for switches in sizes])]


def many_cpus(build: Path, scratch: Path) -> list[bool]:
    cpuwhy = str(build / "cpuwhy")
    traces = {cpus: scratch / f"wide-{cpus}.trace" for cpus in CPU_COUNTS}
    print(f"\nGenerated recordings with {THREADS_ON_CPU} threads for each CPU")
    met = [generate(build, t, n, THREADS_ON_CPU * n, WIDE_SWITCHES) for n, t in traces.items()]
    events = [counts(cpuwhy, trace)["events"] for trace in traces.values()]

    print(f"{'CPU time an event':20}" + "".join(f"{cpus:14,} CPUs" for cpus in CPU_COUNTS))
    for command in "explain", "idle", "threads", "timehist -s":
        readers = {t.name: [cpuwhy, *command.split(), "-i", str(t)] for t in traces.values()}
        times = map(median_times, run_in_turn(readers, WIDE_ROUNDS).values())
        costs = [cpu * 1e9 / number for (_, cpu), number in zip(times, events)]
        peaks = map(peak_mib, readers.values())
        print(f"{command:20}" + "".join(f"{c:8.0f} ns{p:4.0f} MiB" for c, p in zip(costs, peaks)))

    def stage_costs(trace: Path) -> list[float]:
        runs = [subprocess.check_output([build / "stages", trace]) for _ in range(WIDE_ROUNDS)]
        return [statistics.median(map(float, ns)) for ns in zip(*(run.split() for run in runs))]

    names = "the merge", "the ledger", "the writer"
    for name, *figures in zip(names, *map(stage_costs, traces.values())):
        print(f"{name:20}" + "".join(f"{ns:8.0f} ns{'':8}" for ns in figures).rstrip())
    return met
