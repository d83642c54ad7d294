"""What a case is, and what cases share."""

import contextlib
import os
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent / "programs"
ITEMS_A_SECOND = r"([\d.]+) items a second"


@dataclass(frozen=True)
class Server:
    """A server is recorded from outside, under a load that outlasts the recording."""

    pid: int
    load: list[str]


@dataclass(frozen=True)
class Run:
    command: list[str]
    # Finds the work done in a second in its output. Without it, the work is fixed and is timed.
    rate: str | None = None
    server: Server | None = None


@dataclass(frozen=True)
class Trial:
    broken: Run
    fixed: Run
    # The options of `cpuwhy whatif`.
    question: str


@dataclass(frozen=True)
class CozQuestion:
    """For Coz a question is a line: here the first of a function's body."""

    program: str
    settings: str
    function: str
    factor: float


@dataclass(frozen=True)
class Case:
    name: str
    fault: str
    fix: str
    # Runs in an empty current folder, on a disk.
    prepare: Callable[[], contextlib.AbstractContextManager[Trial]]
    # The finding that the fix should end, if the question does not name it.
    finding: str | None = None
    gains_nothing: bool = False
    coz: CozQuestion | None = None


def shell(script: str) -> list[str]:
    return ["sh", "-ec", script]


def compile_program(name: str, *flags: str) -> str:
    """Nothing is inlined, since questions name functions."""
    common = ["-O1", "-g", "-fno-inline", "-pthread", "-D_GNU_SOURCE"]
    subprocess.run(["cc", *common, "-o", name, PROGRAMS / f"{name}.c", *flags], check=True)
    return f"./{name}"


@contextlib.contextmanager
def own_program(name: str, settings: str, fix: str, question: str) -> Iterator[Trial]:
    """One of `programs`. The settings of the fix come first, and so override the others."""
    program = compile_program(name)
    rate = ITEMS_A_SECOND if "ms=" in settings else None
    broken = Run([program, *settings.split()], rate)
    yield Trial(broken, Run([program, *fix.split(), *settings.split()], rate), question)


@contextlib.contextmanager
def quota(percent: int) -> Iterator[list[str]]:
    """Yields words that run a command in a new cgroup with that share of a CPU."""
    version_1 = Path("/sys/fs/cgroup/cpu/cpu.cfs_quota_us").exists()
    group = Path("/sys/fs/cgroup", "cpu" if version_1 else "", f"cpuwhy-gains-{os.getpid()}")
    group.mkdir()
    try:
        (group / ("cpu.cfs_quota_us" if version_1 else "cpu.max")).write_text(str(percent * 1000))
        yield [*shell(f'echo $$ > {group}/cgroup.procs; exec "$@"'), "sh"]
    finally:
        group.rmdir()
