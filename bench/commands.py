"""Every command that reads a file, as text and as JSON: its CPU time and its peak memory."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from measure import MIB, print_table, private_tracefs, scaled, timed
from reading import CPU_COUNTS, THREADS_ON_CPU, generate, ping_pong
from targets import NOISE_OF_SIZE, at_most

SWITCHES = scaled(70_000)
PERF_SWITCHES = scaled(20_000)
CHURN_SWITCHES = scaled(40_000)
CPUS, THREADS = 8, 200
SLICES_IN_LIFE = 3
# An output counts as no larger within this, since its numbers get longer.
SAME_OUTPUT = 1.5

REPORTS = [
    *("explain", "whatif", "stalls", "cpus", "threads", "threads --by role", "irqs", "waits"),
    *("idle", "cpudist", "runqlat", "offcputime", "timehist", "timehist -s", "latency"),
    *("profile --wall", "diff", "top", "info"),
]
# These have one form only.
WRITERS = ["metrics", "record --force", "view", "view --limit 1000"]
WRITERS += [f"export --format {name}" for name in ("perfetto", "pprof", "folded", "sqlite")]


@dataclass
class Cost:
    seconds: float
    mib: float
    output_bytes: int


def measure(cpuwhy: Path, command: str, trace: Path) -> Cost:
    """GNU time forks it, because wait4's peak is never below that of the process that did."""
    output, usage = trace.with_name("output"), trace.with_name("usage")
    words = ["time", "--format", "%M", "--output", str(usage), str(cpuwhy), *command.split()]
    words += [str(trace)] * 2 if command.startswith("diff") else ["-i", str(trace)]
    with open(output, "w") as out:
        _, seconds = timed([*words, "-o", str(output)] if command in WRITERS else words, out)
    cost = Cost(seconds, int(usage.read_text()) * 1024 / MIB, output.stat().st_size)
    output.unlink()
    return cost


def tabulate(cpuwhy: Path, title: str, traces: dict[str, Path]) -> dict[str, list[Cost]]:
    forms = [f"{report}{form}" for report in REPORTS for form in ("", " --json")] + WRITERS
    costs = {form: [measure(cpuwhy, form, trace) for trace in traces.values()] for form in forms}

    def cells(form: str) -> list[str]:
        return [f"{cost.seconds:.2f} s, {cost.mib:.0f} MiB" for cost in costs.get(form, [])]

    blanks = [""] * len(traces)
    rows = [[f"`{c}`", *cells(c), *(cells(f"{c} --json") or blanks)] for c in REPORTS + WRITERS]
    heading = ["", *traces, *(f"{name}, JSON" for name in traces)]
    print_table(f"CPU time and peak memory: {title}", heading, rows)
    return costs


def judge_growth(name: str, costs: dict[str, list[Cost]]) -> bool:
    growths = {
        form: more.mib / less.mib
        for form, (less, more) in costs.items()
        if more.output_bytes <= SAME_OUTPUT * less.output_bytes
    }
    over = [f"`{form}` {growth:.2f}" for form, growth in growths.items() if growth > 1.1]
    print(f"Of {len(growths)} whose output is no larger, over 1.1: {', '.join(over) or 'none'}")
    claim = f"Any command on {name}: peak memory at ten times the length, over that at one"
    return at_most(claim, max(growths.values()), 1.1, noise=2 * NOISE_OF_SIZE)


def commands(build: Path, scratch: Path) -> list[bool]:
    met = []

    def generated(cpus: int, threads: int, switches: int, life: int = 0) -> Path:
        trace = scratch / f"{cpus}-{switches}-{life}.trace"
        met.append(generate(build, trace, cpus, threads, switches, life))
        return trace

    def recorded(switches: int) -> Path:
        data = scratch / f"{switches}.data"
        words = ["perf", "sched", "record", "-o", str(data), "--", *ping_pong(switches)]
        subprocess.run(private_tracefs(words), check=True, capture_output=True)
        return data

    pairs = {
        "a recording": {n: generated(CPUS, THREADS, n) for n in (SWITCHES, 10 * SWITCHES)},
        "a perf.data": {n: recorded(n) for n in (PERF_SWITCHES, 10 * PERF_SWITCHES)},
        "thread churn": {
            n: generated(CPUS, THREADS, n, SLICES_IN_LIFE)
            for n in (CHURN_SWITCHES, 10 * CHURN_SWITCHES)
        },
    }
    for name, pair in pairs.items():
        traces = {f"{switches:,} switches": trace for switches, trace in pair.items()}
        met.append(judge_growth(name, tabulate(build / "cpuwhy", name, traces)))
    wide = {f"{n:,} CPUs": generated(n, THREADS_ON_CPU * n, SWITCHES) for n in CPU_COUNTS}
    tabulate(build / "cpuwhy", f"{SWITCHES:,} switches", wide)
    return met
