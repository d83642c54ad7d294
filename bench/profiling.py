"""The profiler beside perf: what sampling costs, how fast a report is, and work in step with it."""

import json
import os
import statistics
import subprocess
from pathlib import Path

from measure import MESSAGING, peak_mib, print_table, private_tracefs, report, scaled, timed
from targets import at_least, at_most, share_of

ROUNDS = scaled(2)
RATE = ["-e", "cpu-clock", "-F", "999"]
# The options of cpuwhy and of perf.
KINDS: dict[str, tuple[list[str], list[str]]] = {
    "no stacks": ([], []),
    "frame pointers": (["-g", "--unwind", "fp"], ["-g"]),
    "DWARF": (["-g"], ["--call-graph", "dwarf"]),
}
# Frame pointers cost between these two.
SAMPLED_KINDS = "no stacks", "DWARF"


def on_cpu(pick: int, *command: str | Path) -> list[str]:
    return ["taskset", "-c", str(sorted(os.sched_getaffinity(0))[pick]), *map(str, command)]


def perf_record(data: Path, *words: str) -> list[str]:
    return private_tracefs(["perf", "record", "-N", "-o", str(data), *words])


def perf_report(data: Path) -> list[str]:
    return private_tracefs(["perf", "report", "--stdio", "-i", str(data)])


def watch_gaps(profiler: list[str], build: Path, scratch: Path) -> tuple[float, float]:
    """The seconds that interrupts took from the spinner, and the profiler's own CPU time."""
    with open(scratch / "gaps.out", "w+") as out:
        _, cpu = timed(on_cpu(0, *profiler, *on_cpu(-1, build / "gaps")), out)
        out.seek(0)
        _, taken, spinner = out.readline().split()
    return float(taken), cpu - float(spinner)


def switch_ratio(profiler: list[str], build: Path) -> float:
    words = on_cpu(0, *profiler, *on_cpu(-1, build / "pingpong"))
    return float(subprocess.check_output(words, stderr=subprocess.DEVNULL).split()[0])


def sampling(build: Path, scratch: Path) -> list[bool]:
    data = scratch / "cost.data"
    profilers: dict[str, list[str]] = {"untraced": []}
    for kind in SAMPLED_KINDS:
        ours, perfs = KINDS[kind]
        profilers[f"cpuwhy {kind}"] = [str(build / "cpuwhy"), "profile", *RATE, *ours, "--"]
        profilers[f"perf {kind}"] = [*perf_record(data, *RATE, *perfs), "--"]
    runs: dict[str, list[tuple[float, ...]]] = {name: [] for name in profilers}
    for _ in range(ROUNDS):
        for name, words in profilers.items():
            taken, own = watch_gaps(words, build, scratch)
            reading = timed(perf_report(data))[1] if name.startswith("perf") else 0
            runs[name].append((taken, own, reading, switch_ratio(words, build)))

    medians = {name: [statistics.median(x) for x in zip(*rows)] for name, rows in runs.items()}
    base_taken, base_own, _, base_ratio = medians.pop("untraced")
    cost = {n: m[0] - base_taken + m[1] - base_own + m[2] for n, m in medians.items()}
    slowdown = {name: figures[3] / base_ratio - 1 for name, figures in medians.items()}
    print_table(
        f"Profiling a spinner for 4 s at 999 Hz, {ROUNDS} rounds",
        ["Stacks", "CPU time, cpuwhy", "perf", "Ping-pong slowdown, cpuwhy", "perf"],
        [
            [kind]
            + [f"{cost[f'{tool} {kind}'] * 1000:.0f} ms" for tool in ("cpuwhy", "perf")]
            + [f"{slowdown[f'{tool} {kind}']:.1%}" for tool in ("cpuwhy", "perf")]
            for kind in SAMPLED_KINDS
        ],
    )
    # The slowdowns are a few points each, and so their ratio is the noisiest figure of all.
    return [
        at_most(f"`profile` with {kind}: {what}, as a share of perf's", share, 1, noise=noise)
        for what, table, noise in (("CPU time", cost, 0.5), ("ping-pong slowdown", slowdown, 2))
        for kind in SAMPLED_KINDS
        for share in [share_of(table[f"cpuwhy {kind}"], table[f"perf {kind}"])]
    ]


def reading(build: Path, scratch: Path) -> list[bool]:
    cpuwhy, data = str(build / "cpuwhy"), scratch / "report.data"
    rows, results = [], []
    for kind, (ours, perfs) in KINDS.items():
        rate = ["-e", "cpu-clock", "-F", "4000" if kind == "DWARF" else "20000"]
        timed([*perf_record(data, *rate, *perfs), "--", *MESSAGING])
        row = [kind, f"{report(cpuwhy, 'info', str(data))['counts']['samples']:,}"]
        readers = {"cpuwhy": [cpuwhy, "profile", *ours[:1], str(data)], "perf": perf_report(data)}
        runs = [{name: timed(words) for name, words in readers.items()} for _ in range(ROUNDS)]
        wall = {}
        for name, words in readers.items():
            wall[name] = statistics.median(run[name][0] for run in runs)
            row.append(f"{wall[name]:.2f} s, {peak_mib(words):.0f} MiB")
        rows.append(row)
        name = f"`profile` on a perf.data with {kind}, beside `perf report`"
        results.append(at_least(name, wall["perf"] / wall["cpuwhy"], 2, "times as fast"))
    title = f"A report of {' '.join(MESSAGING)}, {ROUNDS} rounds"
    print_table(title, ["Stacks", "Samples", "cpuwhy", "perf"], rows)
    return results


def aliasing(build: Path, scratch: Path) -> list[bool]:
    cpuwhy, data, trace = str(build / "cpuwhy"), scratch / "step.data", scratch / "step.trace"
    load = ["--", str(build / "workload"), "periodic", "--name", "in-step"]
    timed([cpuwhy, "record", "-d", "0.01", "-o", str(trace)])
    rate = ["-F", str(round(1e9 / report(cpuwhy, "info", str(trace))["source"]["tick_ns"]))]
    timed([cpuwhy, "record", "-f", "-o", str(trace), *rate, *load])
    timed([*perf_record(data, "-a", "-e", "cpu-clock", "--switch-events", *rate), *load])

    shares = {}
    for name, path in ("cpuwhy", trace), ("perf", data):
        words = [cpuwhy, "audit", str(path), "-p", "workload", "--interval", "1s", "--json"]
        events = [json.loads(x)["events"][0] for x in subprocess.check_output(words).splitlines()]
        shares[name] = [event["received"] / event["expected"] for event in events[:10]]
    print_table(
        "Work in step with the tick, sampled CPU-wide at its rate: samples over those due",
        ["Profiler", "In the second with the fewest", "With the most"],
        [[name, f"{min(each):.2f}", f"{max(each):.2f}"] for name, each in shares.items()],
    )
    worst = max(abs(share - 1) for share in shares["cpuwhy"])
    return [at_most("Error in samples of work in step with the tick, at worst", worst, 0.5)]
