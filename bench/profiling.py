"""The profiler beside perf: what sampling costs, how fast a report is, and work in step with it."""

import json
import os
import statistics
import subprocess
from pathlib import Path

from measure import MIB, judge, private_tracefs, report, timed

ROUNDS = 3
READ_ROUNDS = 5
RATE = ["-e", "cpu-clock", "-F", "999"]
# The options of cpuwhy and of perf.
KINDS: dict[str, tuple[list[str], list[str]]] = {
    "flat": ([], []),
    "fp": (["-g", "--unwind", "fp"], ["-g"]),
    "dwarf": (["-g"], ["--call-graph", "dwarf"]),
}


def on_cpu(pick: int, *command: str | Path) -> list[str]:
    return ["taskset", "-c", str(sorted(os.sched_getaffinity(0))[pick]), *map(str, command)]


def perf_record(data: Path, *words: str) -> list[str]:
    return private_tracefs(["perf", "record", "-N", "-o", str(data), *words])


def perf_report(data: Path) -> list[str]:
    return private_tracefs(["perf", "report", "--stdio", "-i", str(data)])


def watch_gaps(profiler: list[str], build: Path, scratch: Path) -> tuple[float, float]:
    """The seconds that interrupts took from the spinner, and the profiler's own CPU time."""
    with open(scratch / "gaps.out", "w+") as out:
        _, cpu, _ = timed(on_cpu(0, *profiler, *on_cpu(-1, build / "gaps")), out)
        out.seek(0)
        _, taken, spinner = out.readline().split()
    return float(taken), cpu - float(spinner)


def switch_ratio(profiler: list[str], build: Path) -> float:
    words = on_cpu(0, *profiler, *on_cpu(-1, build / "pingpong"))
    return float(subprocess.check_output(words, stderr=subprocess.DEVNULL).split()[0])


def sampling(build: Path, scratch: Path) -> list[bool]:
    data = scratch / "cost.data"
    profilers: dict[str, list[str]] = {"untraced": []}
    for kind, (ours, perfs) in KINDS.items():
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
    print(f"\nProfiling a spinner for 4 s at 999 Hz, in ms of CPU time; {ROUNDS} rounds")
    print(f"{'':20}{'taken':>9}{'profiler':>9}{'report':>9}{'in all':>9}{'ping-pong':>11}")
    cost, slowdown = {}, {}
    for name, (taken, own, reading, ratio) in medians.items():
        parts = [1000 * part for part in (taken - base_taken, own - base_own, reading)]
        cost[name], slowdown[name] = sum(parts), ratio / base_ratio - 1
        figures = "".join(f"{part:9.0f}" for part in (*parts, cost[name]))
        print(f"{name:20}{figures}{slowdown[name]:11.1%}")
    return [
        judge(f"{kind}, {what}: {share:.2f} of perf's; at most 1 wanted", share <= 1)
        for what, table in (("CPU time", cost), ("ping-pong", slowdown))
        for kind in KINDS
        for share in [table[f"cpuwhy {kind}"] / table[f"perf {kind}"]]
    ]


def reading(build: Path, scratch: Path) -> list[bool]:
    cpuwhy, data = str(build / "cpuwhy"), scratch / "report.data"
    load = ["perf", "bench", "sched", "messaging", "-l", "1500"]
    print(f"\nA report of {' '.join(load)}, {READ_ROUNDS} rounds")
    print(f"{'':20}{'samples':>9}{'wall s':>9}{'CPU s':>9}{'MiB':>7}")
    results = []
    for kind, (ours, perfs) in KINDS.items():
        rate = ["-e", "cpu-clock", "-F", "4000" if kind == "dwarf" else "20000"]
        timed([*perf_record(data, *rate, *perfs), "--", *load])
        samples = report(cpuwhy, "info", str(data))["counts"]["samples"]
        readers = {"cpuwhy": [cpuwhy, "profile", *ours[:1], str(data)], "perf": perf_report(data)}
        runs = [{name: timed(words) for name, words in readers.items()} for _ in range(READ_ROUNDS)]
        wall = {}
        for name in readers:
            wall[name], cpu, peak = (statistics.median(x) for x in zip(*(r[name] for r in runs)))
            print(f"{f'{name} {kind}':20}{samples:9,}{wall[name]:9.3f}{cpu:9.3f}{peak / MIB:7.0f}")
        results.append((kind, wall["perf"] / wall["cpuwhy"]))
    return [
        judge(f"{kind}: {speed:.1f} times as fast as perf report; at least 2 wanted", speed >= 2)
        for kind, speed in results
    ]


def aliasing(build: Path, scratch: Path) -> list[bool]:
    cpuwhy, data, trace = str(build / "cpuwhy"), scratch / "step.data", scratch / "step.trace"
    load = ["--", str(build / "workload"), "periodic", "--name", "in-step"]
    timed([cpuwhy, "record", "-d", "0.01", "-o", str(trace)])
    rate = ["-F", str(round(1e9 / report(cpuwhy, "info", str(trace))["source"]["tick_ns"]))]
    timed([cpuwhy, "record", "-f", "-o", str(trace), *rate, *load])
    timed([*perf_record(data, "-a", "-e", "cpu-clock", "--switch-events", *rate), *load])

    print("\nWork that is in step with the tick, sampled CPU-wide at the tick's rate")
    print("Samples received over samples due, in each second")
    shares = {}
    for name, path in ("cpuwhy", trace), ("perf", data):
        words = [cpuwhy, "audit", str(path), "-p", "workload", "--interval", "1s", "--json"]
        events = [json.loads(x)["events"][0] for x in subprocess.check_output(words).splitlines()]
        shares[name] = [event["received"] / event["expected"] for event in events[:10]]
        print(f"{name:10}" + "".join(f"{share:6.2f}" for share in shares[name]))
    worst = max(abs(share - 1) for share in shares["cpuwhy"])
    return [judge(f"off by {worst:.0%} in the worst second; at most 50% wanted", worst <= 0.5)]
