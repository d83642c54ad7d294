"""Times a case before and after its fix, and records both."""

import contextlib
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from gains.case import Case, Run
from gains.kept import Result, save
from measure import running

ROUNDS = 3
SERVER_SECONDS = 1.5


@contextlib.contextmanager
def in_scratch_folder() -> Iterator[None]:
    """Not under /tmp, which may be in memory, where a flush costs nothing."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, contextlib.chdir(folder):
        yield


def execute(command: list[str]) -> tuple[str, float]:
    """Its output, and the seconds that it took."""
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command} failed: {done.stderr}")
    return done.stdout, time.perf_counter() - start


def work_a_second(run: Run) -> float:
    output, seconds = execute(run.command)
    return float(re.findall(run.rate, output)[0]) if run.rate else 1 / seconds


def record(cpuwhy: str, run: Run, trace: Path) -> float:
    """The seconds that it took."""
    words = [cpuwhy, "record", "--force", "-o", str(trace)]
    if not run.server:
        return execute([*words, "--", *run.command])[1]
    with running(run.server.load):
        return execute([*words, "--tree", str(run.server.pid), "-d", str(SERVER_SECONDS)])[1]


def measure(cpuwhy: str, case: Case, blind: bool, folder: Path) -> Result:
    folder.mkdir(parents=True, exist_ok=True)
    with in_scratch_folder(), case.prepare() as trial:
        runs = [[work_a_second(trial.broken), work_a_second(trial.fixed)] for _ in range(ROUNDS)]
        record_seconds = record(cpuwhy, trial.broken, folder / "broken.trace")
        record(cpuwhy, trial.fixed, folder / "fixed.trace")
    named = re.search(r"--without (\S+)", trial.question)
    result = Result(
        fault=case.fault,
        fix=case.fix,
        question=trial.question,
        finding=named[1] if named else case.finding,
        gains_nothing=case.gains_nothing,
        blind=blind,
        gain=statistics.median(fixed / broken for broken, fixed in runs),
        runs=runs,
        record_seconds=record_seconds,
    )
    save(folder / "result.json", result)
    return result
