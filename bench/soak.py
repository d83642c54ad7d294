"""Runs `cpuwhy watch` for long, while threads and cgroups come and go under ever new names.

Usage: soak.py BUILD MINUTES [OPTION OF WATCH]...
Exits 1 if a target is missed. It needs root, and nothing else should run on the machine meanwhile.
"""

import contextlib
import itertools
import json
import multiprocessing
import multiprocessing.synchronize
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from measure import MIB, judge, report
from top import cpu_ms

# One of each measure, so that all are paid for. None is meant to fire.
TRIGGERS = "cpu:all>99.9%,irq>90%,queued>10s,blocked>1000s,throttled>10s"
THREADS_PER_SECOND = 100
THREADS_PER_CGROUP = 25
# Each wakes a thousand times a second, which is two switches each time.
TICKERS = 4
MOST_SWITCHES = 10_000
MOST_BYTES = 64 * MIB
# The allocator's ups and downs. A leak of 20 bytes for each thread passes it in 20 minutes.
FLAT_BYTES = 2 * MIB


@dataclass
class Reading:
    seconds: float
    cpu_ms: float
    switches: int
    resident_bytes: int


def live_briefly(number: int) -> None:
    Path("/proc/thread-self/comm").write_text(f"job{number}")
    time.sleep(0.03)


@contextlib.contextmanager
def new_cgroup(number: int) -> Iterator[Path]:
    version_1 = Path("/sys/fs/cgroup/cpu")
    root = version_1 if (version_1 / "cgroup.procs").exists() else version_1.parent
    group = root / f"cpuwhy-soak-{os.getpid()}-{number}"
    group.mkdir()
    try:
        yield group
    finally:
        group.rmdir()


def serve(group: Path, first: int) -> None:
    (group / "cgroup.procs").write_text("0")
    for number in range(first, first + THREADS_PER_CGROUP):
        threading.Thread(target=live_briefly, args=(number,)).start()
        time.sleep(1 / THREADS_PER_SECOND)


def churn(stop: multiprocessing.synchronize.Event) -> None:
    """Each cgroup has a process of its own, which leaves it empty by ending."""
    for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
        with new_cgroup(number) as group:
            server = multiprocessing.Process(
                target=serve, args=(group, number * THREADS_PER_CGROUP)
            )
            server.start()
            server.join()


@contextlib.contextmanager
def load(build: Path) -> Iterator[None]:
    stop = multiprocessing.Event()
    churner = multiprocessing.Process(target=churn, args=(stop,))
    ticker = [str(build / "workload"), "periodic", "-d", "24h", "--period", "1ms", "--work", "1us"]
    with contextlib.ExitStack() as stack:
        churner.start()
        stack.callback(churner.join)
        stack.callback(stop.set)
        for _ in range(TICKERS):
            process = stack.enter_context(subprocess.Popen(ticker, stdout=subprocess.DEVNULL))
            stack.callback(process.kill)
        yield
        if not churner.is_alive():
            sys.exit("the churn ended early")


def field(path: str, name: str) -> int:
    lines = Path(path).read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(name))


def read(pid: int) -> Reading:
    resident_bytes = field(f"/proc/{pid}/status", "VmRSS:") * 1024
    return Reading(time.monotonic(), cpu_ms(pid), field("/proc/stat", "ctxt"), resident_bytes)


def rates(first: Reading, last: Reading) -> tuple[float, float]:
    """Switches a second, and the share of one CPU."""
    seconds = last.seconds - first.seconds
    return (last.switches - first.switches) / seconds, (last.cpu_ms - first.cpu_ms) / 1e3 / seconds


def follow(watch: subprocess.Popen[str], minutes: int) -> list[Reading]:
    print(f"{'minute':>6}{'RSS, MiB':>10}{'switches a second':>19}{'of one CPU':>12}")
    readings = [read(watch.pid)]
    for minute in range(1, minutes + 1):
        with contextlib.suppress(subprocess.TimeoutExpired):
            sys.exit(f"watch ended early, with status {watch.wait(60)}")
        readings.append(read(watch.pid))
        switches, share = rates(*readings[-2:])
        resident = readings[-1].resident_bytes / MIB
        print(f"{minute:6}{resident:10.1f}{switches:19,.0f}{share:12.2%}", flush=True)
    return readings


def soak(build: Path, scratch: Path, minutes: int, options: list[str]) -> list[bool]:
    cpuwhy = str(build / "cpuwhy")
    command = [
        cpuwhy,
        "watch",
        "--json",
        "--when",
        TRIGGERS,
        "--keep",
        "20s",
        "-o",
        str(scratch),
        *options,
    ]
    with load(build), subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:
        try:
            time.sleep(2)
            readings = follow(watch, minutes)
            watch.send_signal(signal.SIGUSR1)
        finally:
            watch.terminate()
        saved = Path(json.loads(watch.communicate()[0].splitlines()[-1])["recording"])

    ring = saved.stat().st_size
    lost = report(cpuwhy, "info", str(saved))["counts"]["lost"]
    sizes = [reading.resident_bytes for reading in readings[1:]]
    growth = max(sizes) - sizes[0]
    switches, share = rates(readings[0], readings[-1])
    return [
        judge(
            f"memory grew by {growth / MIB:.1f} MiB after the first minute; "
            f"at most {FLAT_BYTES // MIB} wanted",
            growth <= FLAT_BYTES,
        ),
        judge(
            f"{max(sizes) / MIB:.1f} MiB at most, with {ring / MIB:.1f} in the ring; "
            f"under {MOST_BYTES // MIB} and the ring wanted",
            max(sizes) < MOST_BYTES + ring,
        ),
        judge(
            f"{share:.2%} of one CPU at {switches:,.0f} switches a second; "
            f"under 1% wanted below {MOST_SWITCHES:,}",
            share < 0.01,
        ),
        judge(f"{lost} events lost in the last recording; none wanted", lost == 0),
    ]


def main() -> int:
    if len(sys.argv) < 3 or not sys.argv[2].isdigit() or int(sys.argv[2]) < 2:
        sys.exit(f"{__doc__}MINUTES is 2 or more.")
    with tempfile.TemporaryDirectory() as scratch:
        build = Path(sys.argv[1]).resolve()
        return not all(soak(build, Path(scratch), int(sys.argv[2]), sys.argv[3:]))


if __name__ == "__main__":
    sys.exit(main())
