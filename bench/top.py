"""The CPU time of `cpuwhy top -H` beside that of `top -H`, each on a terminal of its own."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from measure import print_table, scaled
from targets import at_most

DELAYS = 3, 1
SECONDS = scaled(12, least=3)
START_SECONDS = 1.2
LINES, COLUMNS = 50, 160


@dataclass
class Cost:
    start_ms: float
    ms_per_second: float


def cpu_ms(pid: int) -> float:
    """To the nanosecond, which the process's stat is not."""
    paths = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in paths) / 1e6


def watch(terminal: int, seconds: float) -> None:
    end = time.monotonic() + seconds
    while select.select([terminal], [], [], max(0, end - time.monotonic()))[0]:
        os.read(terminal, 1 << 16)


def cost(command: list[str], scratch: Path) -> Cost:
    """The empty home keeps a user's own settings from top."""
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", LINES, COLUMNS, 0, 0))
    environment = {"TERM": "xterm", "LANG": "C.UTF-8", "HOME": str(scratch), "PATH": os.defpath}
    with subprocess.Popen(
        ["setsid", "--ctty", *command], stdin=theirs, stdout=theirs, env=environment
    ) as process:
        os.close(theirs)
        try:
            watch(ours, START_SECONDS)
            start_ms = cpu_ms(process.pid)
            watch(ours, SECONDS)
            return Cost(start_ms, (cpu_ms(process.pid) - start_ms) / SECONDS)
        finally:
            process.kill()
            os.close(ours)


def top(build: Path, scratch: Path) -> list[bool]:
    threads = len(list(Path("/proc").glob("[0-9]*/task/*")))
    rows, results = [], []
    for delay in DELAYS:
        words = ["top", "-H", "-d", str(delay)]
        # At the same time, since the cost of waking from idle drifts on a shared host.
        with ThreadPoolExecutor() as pool:
            ours, theirs = pool.map(cost, [[str(build / "cpuwhy"), *words], words], [scratch] * 2)
        rates = ours.ms_per_second, theirs.ms_per_second
        rows.append([f"`-d {delay}`, ms a second", *(f"{rate:.2f}" for rate in rates)])
        name = f"CPU time of `top -d {delay}`, as a share of top's"
        results.append(at_most(name, rates[0] / rates[1], 1))
    rows.append(["The start, ms", f"{ours.start_ms:.0f}", f"{theirs.start_ms:.0f}"])
    title = f"top -H with {threads} threads, for {SECONDS} s after its start"
    print_table(title, ["", "cpuwhy", "top"], rows)
    return results
