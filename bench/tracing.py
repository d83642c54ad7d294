"""Measures tracing: its cost to a workload, the size of its file, and the time to a report."""

import os
import shutil
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

from measure import MESSAGING, judge, median_times, print_table, private_tracefs, report
from measure import run_in_turn, running, scaled
from targets import NOISE_OF_SIZE, NOISE_OF_TIME, at_least, at_most

ROUNDS = scaled(7)
START_ROUNDS = scaled(9)
RING_ROUNDS = scaled(5)
# On each of 256 CPUs, for 20 million events a second.
RING_RATE = 78_125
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
        "cpuwhy cpudist": [cpuwhy, "cpudist"],
        "cpuwhy runqlat": [cpuwhy, "runqlat"],
        "cpudist": libbpf_tool("cpudist"),
        "runqlat": libbpf_tool("runqlat"),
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
    rows = []
    for name, runs in kept.items():
        low, high = (pick(s.ratio for s in runs) / base - 1 for pick in (min, max))
        switch_ns = statistics.median(s.switch_ns for s in runs)
        cost = f"{statistics.median(reader_ns[name]):.0f}" if name in reader_ns else ""
        spread = f"{low:.1%} to {high:.1%}"
        rows.append([name, f"{slowdown[name]:.1%}", spread, f"{switch_ns:,.0f}", cost])
    heading = "Tracer", "Slowdown", "Range of runs", "ns a switch", "All of `record`, ns an event"
    print_table(f"Ping-pong, {ROUNDS} rounds", heading, rows)

    def compare(ours: str, peer: str, most: float) -> bool:
        name = f"record {ours}" if ours in reader_ns else ours.removeprefix("cpuwhy ")
        share = slowdown[ours] / slowdown[peer]
        return at_most(f"Ping-pong slowdown of `{name}`, as a share of `{peer}`'s", share, most)

    return [
        compare("cpuwhy cpudist", "cpudist", 0.5),
        compare("cpuwhy runqlat", "runqlat", 0.3),
        compare("--stacks none", "perf sched", 0.25),
        compare("--stacks auto", "offcputime", 0.125),
        compare("--stacks all, fp", "perf sched -g", 0.4),
        compare("--backend perf", "perf sched", 0.99),
        judge(f"{lost} events dropped in the ping-pong", lost == 0),
    ]


def readers(build: Path, scratch: Path) -> list[bool]:
    """The real readers on generated rings, with 16 CPUs each."""

    def drive(count: int, where: str) -> list[float]:
        words = [str(build / "rings"), str(16 * count), str(count), str(RING_RATE), where]
        environment = {**os.environ, "TMPDIR": str(scratch)}
        runs = [subprocess.check_output(words, env=environment) for _ in range(RING_ROUNDS)]
        return [statistics.median(map(float, each)) for each in zip(*map(bytes.split, runs))]

    results = {(n, where): drive(n, where) for where in ("memory", "spool") for n in (1, 2, 16)}
    rows = [
        [f"{n} on {16 * n} CPUs, to {where}", f"{ns:.0f}", f"{lost:.2%}", f"{written:.1f}"]
        for (n, where), (ns, lost, written) in results.items()
    ]
    heading = "Readers", "ns an event", "Lost", "Bytes written for each"
    print_table(f"Generated rings, at {RING_RATE:,} events a second on each CPU", heading, rows)
    name = "A reader's CPU time for each event"
    kept = 256 * RING_RATE * (1 - results[16, "spool"][1]) / 1e6
    return [
        at_most(name, results[1, "memory"][0], 60, "ns", NOISE_OF_TIME),
        at_most(f"{name} that it spools", results[1, "spool"][0], 60, "ns", NOISE_OF_TIME),
        at_most(
            "A spooling reader's CPU time beside a second, as a share of its own",
            results[2, "spool"][0] / results[1, "spool"][0],
            1.25,
        ),
        at_least("Events a second spooled from 256 generated rings", kept, 20, "million"),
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
        f"the tracer took {cost_ns / counts['events']:.0f} ns an event"
    )
    print(f"bytes a switch: cpuwhy {ours:.1f}, perf sched record -z {perf:.1f}")
    return [
        judge(f"{counts['lost']} events dropped; none wanted", counts["lost"] == 0),
        at_most("Bytes a switch under the messaging load", ours, 10, noise=NOISE_OF_SIZE),
        at_most("Bytes a switch, as a share of `perf sched record -z`'s", ours / perf, 0.2),
    ]


def start(build: Path, scratch: Path) -> list[bool]:
    data = scratch / "start.data"
    perf = f"perf sched record -o {data} -- sleep 0.1 && perf sched latency -i {data}"
    ours = ["env", f"XDG_CACHE_HOME={scratch}", str(build / "cpuwhy"), "-d", "0.1"]
    commands = {"cpuwhy -d 0.1": ours, "perf sched": private_tracefs(["sh", "-c", perf])}
    times = {name: median_times(runs) for name, runs in run_in_turn(commands, START_ROUNDS).items()}
    rows = [[name, f"{wall:.2f} s", f"{cpu:.2f} s"] for name, (wall, cpu) in times.items()]
    title = f"A trace of 0.1 s, from start to finished report, {START_ROUNDS} rounds"
    print_table(title, ["", "Wall time", "CPU time"], rows)
    share = times["cpuwhy -d 0.1"][0] / times["perf sched"][0]
    return [at_most("A trace of 0.1 s, as a share of perf's time", share, 1)]
