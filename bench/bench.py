"""Measures cpuwhy beside libbpf's tools and perf, in one run. docs/performance.md has the method.

Usage: bench.py BUILD [PART]..., where a part is one of the functions that main lists
Exits 1 if a target is missed. Nothing else should run on the machine meanwhile.
"""

import contextlib
import os
import platform
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from measure import MESSAGING, judge, private_tracefs, report
from page import page
from profiling import aliasing, reading, sampling
from reading import many_cpus, memory, timehist
from text import text
from top import top

ROUNDS = 11
# Runs are compared only if their reference loops took within this much of the median time.
SAME_LEVEL = 0.12


@dataclass
class Sample:
    ratio: float
    switch_ns: float
    reference_ns: float


@contextlib.contextmanager
def tracing(command: list[str] | None, cpu: int) -> Iterator[None]:
    if command is None:
        yield
        return
    with subprocess.Popen(
        ["taskset", "-c", str(cpu), *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as tracer:
        try:
            time.sleep(1.2)
            yield
            if tracer.poll() is not None:
                sys.exit(f"{command} ended early: {tracer.communicate()[1].decode()}")
        finally:
            tracer.send_signal(signal.SIGINT)
            tracer.communicate()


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
    lost = 0
    for _ in range(ROUNDS):
        for name, command in tracers.items():
            with tracing(command, tracer_cpu):
                line = subprocess.check_output(
                    ["taskset", "-c", str(workload_cpu), build / "pingpong"], text=True
                )
            samples[name].append(Sample(*map(float, line.split())))
            if name.startswith("--"):
                lost += report(cpuwhy, "info", trace)["counts"]["lost"]

    level = statistics.median(s.reference_ns for runs in samples.values() for s in runs)
    kept = {
        name: [s for s in runs if abs(s.reference_ns / level - 1) <= SAME_LEVEL] or runs
        for name, runs in samples.items()
    }
    base = statistics.median(s.ratio for s in kept["untraced"])
    slowdown = {n: statistics.median(s.ratio for s in runs) / base - 1 for n, runs in kept.items()}
    print(f"\nPing-pong, {ROUNDS} rounds")
    print(f"{'':20}{'slowdown':>9}{'range':>17}{'ns a switch':>13}{'runs':>6}")
    for name, runs in kept.items():
        low, high = (pick(s.ratio for s in runs) / base - 1 for pick in (min, max))
        switch_ns = statistics.median(s.switch_ns for s in runs)
        print(f"{name:20}{slowdown[name]:9.1%}{low:9.1%}{high:8.1%}{switch_ns:13.0f}{len(runs):6}")

    def compare(ours: str, peer: str, most: float) -> bool:
        share = slowdown[ours] / slowdown[peer]
        return judge(f"{ours}: {share:.2f} of {peer}; at most {most:.2f} wanted", share <= most)

    return [
        compare("--stacks none", "cpudist", 0.99),
        compare("--stacks none", "perf sched", 0.25),
        compare("--stacks auto", "offcputime", 1 / 3),
        compare("--stacks all, fp", "perf sched -g", 0.5),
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
    ]


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    parts = [pingpong, messaging, timehist, memory, many_cpus]
    parts += [sampling, reading, aliasing, text, top, page]
    wanted = [part for part in parts if part.__name__ in sys.argv[2:] or not sys.argv[2:]]
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("the benchmark needs two CPUs: one for the workload and one for the tracer")
    print(f"Linux {platform.release()} on {platform.machine()}, {os.cpu_count()} CPUs")
    with tempfile.TemporaryDirectory() as scratch:
        return not all([met for part in wanted for met in part(build, Path(scratch))])


if __name__ == "__main__":
    sys.exit(main())
