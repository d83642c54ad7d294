"""Measures tracing: its cost to a workload, the size of its file, and the time to a report."""

import os
import shutil
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

from measure import MESSAGING, judge, median_times, private_tracefs, report, run_in_turn, running

ROUNDS = 11
START_ROUNDS = 9
# Runs are compared only if their reference loops took within this much of the median time.
SAME_LEVEL = 0.12


@dataclass
class Sample:
    ratio: float
    switch_ns: float
    reference_ns: float


def libbpf_tool(name: str) -> list[str]:
    return [shutil.which(name, path="/usr/sbin:/usr/bin") or name]


def pingpong(build: Path, scratch: Path) -> list[bool]:
    tracer_cpu, *_, workload_cpu = sorted(os.sched_getaffinity(0))
    cpuwhy, trace = str(build / "cpuwhy"), str(scratch / "pingpong.trace")
    record = [cpuwhy, "record", "--force", "-o", trace, "--stacks"]
    perf = ["perf", "sched", "record", "-o", str(scratch / "pingpong.data")]
    tracers = {
        "untraced": None,
        "--stacks none": [*record, "none"],
        "--stacks auto": [*record, "auto"],
        "--stacks all, fp": [*record, "all", "--unwind", "fp"],
        "--backend perf": [*record, "auto", "--backend", "perf"],
        "cpudist": libbpf_tool("cpudist"),
        "offcputime": libbpf_tool("offcputime"),
        "perf sched": private_tracefs(perf),
        "perf sched -g": private_tracefs([*perf, "-g"]),
    }
    samples: dict[str, list[Sample]] = {name: [] for name in tracers}
    reader_ns: dict[str, list[float]] = {name: [] for name in tracers if name.startswith("--")}
    lost = 0
    for _ in range(ROUNDS):
        for name, command in tracers.items():
            with running(command and ["taskset", "-c", str(tracer_cpu), *command]):
                line = subprocess.check_output(
                    ["taskset", "-c", str(workload_cpu), build / "pingpong"], text=True
                )
            samples[name].append(Sample(*map(float, line.split())))
            if name in reader_ns:
                info = report(cpuwhy, "info", trace)
                lost += info["counts"]["lost"]
                reader_ns[name].append(info["source"]["cost_ns"] / info["counts"]["events"])

    level = statistics.median(s.reference_ns for runs in samples.values() for s in runs)
    kept = {
        name: [s for s in runs if abs(s.reference_ns / level - 1) <= SAME_LEVEL] or runs
        for name, runs in samples.items()
    }
    base = statistics.median(s.ratio for s in kept["untraced"])
    slowdown = {n: statistics.median(s.ratio for s in runs) / base - 1 for n, runs in kept.items()}
    print(f"\nPing-pong, {ROUNDS} rounds")
    print(f"{'':20}{'slowdown':>9}{'range':>17}{'ns a switch':>13}{'runs':>6}  reader")
    for name, runs in kept.items():
        low, high = (pick(s.ratio for s in runs) / base - 1 for pick in (min, max))
        switch_ns = statistics.median(s.switch_ns for s in runs)
        cost = (
            f"  {statistics.median(reader_ns[name]):.0f} ns an event" if name in reader_ns else ""
        )
        print(
            f"{name:20}{slowdown[name]:9.1%}{low:9.1%}{high:8.1%}{switch_ns:13.0f}{len(runs):6}"
            + cost
        )

    def compare(ours: str, peer: str, most: float) -> bool:
        share = slowdown[ours] / slowdown[peer]
        return judge(f"{ours}: {share:.2f} of {peer}; at most {most:.2f} wanted", share <= most)

    return [
        compare("--stacks none", "cpudist", 0.6),
        compare("--stacks none", "perf sched", 0.25),
        compare("--stacks auto", "offcputime", 0.25),
        compare("--stacks all, fp", "perf sched -g", 0.4),
        compare("--backend perf", "perf sched", 0.99),
        judge(f"{lost} events dropped in the ping-pong", lost == 0),
    ]


def perf_bytes_per_switch(data: Path) -> float:
    record = ["perf", "sched", "record", "-z", "-o", str(data), "--", *MESSAGING]
    subprocess.run(private_tracefs(record), check=True, capture_output=True)
    script = private_tracefs(["perf", "script", "-i", str(data), "-F", "event"])
    events = subprocess.run(script, check=True, capture_output=True).stdout
    return data.stat().st_size / events.count(b"sched_switch")


def messaging(build: Path, scratch: Path) -> list[bool]:
    cpuwhy, trace = str(build / "cpuwhy"), scratch / "messaging.trace"
    record = [cpuwhy, "record", "--stacks", "none", "-o", str(trace), "--", *MESSAGING]
    subprocess.run(record, check=True, capture_output=True)
    info = report(cpuwhy, "info", str(trace))
    counts, cost_ns = info["counts"], info["source"]["cost_ns"]
    ours = trace.stat().st_size / counts["switches"]
    perf = perf_bytes_per_switch(scratch / "messaging.data")

    print(f"\n{' '.join(MESSAGING)}")
    print(
        f"{counts['switches']:,} switches and {counts['events']:,} events "
        f"in {(info['end_ns'] - info['start_ns']) / 1e9:.1f} s; "
        f"the reader took {cost_ns / counts['events']:.0f} ns an event"
    )
    print(f"bytes a switch: cpuwhy {ours:.1f}, perf sched record -z {perf:.1f}")
    return [
        judge(f"{counts['lost']} events dropped; none wanted", counts["lost"] == 0),
        judge(f"{ours:.1f} bytes a switch; at most 10 wanted", ours <= 10),
        judge(f"{ours / perf:.2f} of perf's bytes; at most 0.2 wanted", ours <= 0.2 * perf),
    ]


def start(build: Path, scratch: Path) -> list[bool]:
    data = scratch / "start.data"
    perf = f"perf sched record -o {data} -- sleep 0.1 && perf sched latency -i {data}"
    ours = ["env", f"XDG_CACHE_HOME={scratch}", str(build / "cpuwhy"), "-d", "0.1"]
    commands = {"cpuwhy -d 0.1": ours, "perf sched": private_tracefs(["sh", "-c", perf])}
    times = {name: median_times(runs) for name, runs in run_in_turn(commands, START_ROUNDS).items()}
    print(f"\nA trace of 0.1 s, from start to finished report, {START_ROUNDS} rounds")
    print(f"{'':20}{'wall s':>9}{'CPU s':>9}")
    for name, (wall, cpu) in times.items():
        print(f"{name:20}{wall:9.3f}{cpu:9.3f}")
    share = times["cpuwhy -d 0.1"][0] / times["perf sched"][0]
    return [judge(f"{share:.2f} of perf's time; no more than it wanted", share <= 1)]
