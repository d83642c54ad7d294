"""What the parts of the benchmark share."""

import contextlib
import json
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

MIB = 2**20
START_SECONDS = 1.2
Run = tuple[float, float]


def scaled(count: int, least: int = 1) -> int:
    """A size or a number of rounds, by BENCH_SCALE."""
    return max(least, round(count * float(os.environ.get("BENCH_SCALE", 1))))


MESSAGING = ["perf", "bench", "sched", "messaging", "-l", str(scaled(1000))]


def print_table(title: str, heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """As docs/performance.md has them: a column of names, then figures."""
    print(f"\n{title}\n\n| {' | '.join(heading)} |\n|---|{'--:|' * (len(heading) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def private_tracefs(command: list[str]) -> list[str]:
    """perf mounts tracefs if it finds none; keep that mount out of the machine's namespace."""
    return ["unshare", "--mount", *command]


def report(cpuwhy: str, *words: str) -> Any:
    return json.loads(subprocess.check_output([cpuwhy, *words, "--json"]))


def timed(command: list[str], out: Any = subprocess.DEVNULL) -> Run:
    """Its wall time and CPU time in seconds."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=out, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def peak_mib(command: list[str]) -> float:
    """GNU time forks it, because wait4's figure is never below that of the process that did."""
    words = ["time", "--format", "%M", *command]
    done = subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return int(done.stderr.split()[-1]) * 1024 / MIB


def run_in_turn(commands: dict[str, list[str]], rounds: int) -> dict[str, list[Run]]:
    runs = [{name: timed(words) for name, words in commands.items()} for _ in range(rounds)]
    return {name: [run[name] for run in runs] for name in commands}


def median_times(runs: list[Run]) -> tuple[float, float]:
    """The wall time and the CPU time."""
    return statistics.median(run[0] for run in runs), statistics.median(run[1] for run in runs)


@contextlib.contextmanager
def running(command: list[str] | None, stop: signal.Signals = signal.SIGINT) -> Iterator[None]:
    """A tracer or a server, for the length of a block. With None, nothing runs."""
    if command is None:
        yield
        return
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            time.sleep(START_SECONDS)
            yield
            if process.poll() is not None:
                sys.exit(f"{command} ended early: {process.communicate()[1].decode()}")
        finally:
            process.send_signal(stop)
            process.communicate()


def judge(claim: str, met: bool) -> bool:
    """For what must always hold. A figure with a target goes to targets.py."""
    print(f"{'met   ' if met else 'MISSED'} {claim}")
    return met
