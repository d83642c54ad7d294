"""The throughput of MariaDB under sysbench, with and without a tracer."""

import contextlib
import getpass
import os
import re
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from measure import judge, print_table, private_tracefs, report, running, scaled
from targets import at_most, share_of

# A shared host changes its speed from second to second, so the runs are many and short.
ROUNDS = scaled(8, least=2)
SECONDS = 1
LONGEST_START_SECONDS = 60


@contextlib.contextmanager
def serving(folder: Path) -> Iterator[list[str]]:
    """Yields the command for a read-only load, which no disk has a part in."""
    common = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
    install = ["mariadb-install-db", *common, "--auth-root-authentication-method=normal"]
    subprocess.run(install, check=True, capture_output=True)
    socket = f"{folder}/socket"
    options = [f"--socket={socket}", "--skip-networking", f"--log-error={folder}/log"]
    client = ["mariadb", "--no-defaults", f"--socket={socket}", "--user=root", "--wait"]
    sysbench = ["sysbench", "--mysql-user=root", f"--mysql-socket={socket}", "oltp_read_only"]
    with running(["/usr/sbin/mariadbd", *common, *options], signal.SIGTERM):
        deadline = time.monotonic() + LONGEST_START_SECONDS
        while not os.path.exists(socket) and time.monotonic() < deadline:
            time.sleep(0.1)
        for command in [*client, "-e", "CREATE DATABASE sbtest"], [*sysbench, "prepare"]:
            subprocess.run(command, check=True, capture_output=True)
        yield sysbench


def per_second(load: list[str]) -> float:
    out = subprocess.check_output(load, text=True)
    return float(re.findall(r"transactions: +\d+ +\(([\d.]+) per sec", out)[0])


def database(build: Path, scratch: Path) -> list[bool]:
    cpuwhy, trace = str(build / "cpuwhy"), str(scratch / "database.trace")
    record = [cpuwhy, "record", "--force", "-o", trace]
    tracers = {
        "cpuwhy record": record,
        "cpuwhy watch": [cpuwhy, "watch", "--when", "queued>10s", "-o", str(scratch)],
        "perf sched record": private_tracefs(
            ["perf", "sched", "record", "-o", str(scratch / "database.data")]
        ),
    }
    # Enough to fill every CPU, so that a tracer's own time is taken from the server too.
    clients = 2 * len(os.sched_getaffinity(0))
    losses: dict[str, list[float]] = {name: [] for name in tracers}
    switches: list[float] = []
    lost = 0
    with serving(scratch) as sysbench:
        load = [*sysbench, f"--threads={clients}", f"--time={SECONDS}", "run"]
        per_second(load)  # fills the caches
        untraced = [per_second(load)]
        for _ in range(ROUNDS):
            for name, command in tracers.items():
                with running(command):
                    traced = per_second(load)
                for path in scratch.glob("database.data*"):  # before its write-back can cost a run
                    path.unlink()
                untraced.append(per_second(load))
                losses[name].append(1 - traced / statistics.mean(untraced[-2:]))
                if command is record:
                    counts = report(cpuwhy, "info", trace)["counts"]
                    lost += counts["lost"]
                    switches.append(counts["switches"] / SECONDS)

    loss = {name: statistics.mean(runs) for name, runs in losses.items()}
    print_table(
        f"MariaDB under sysbench oltp_read_only, {clients} clients, {ROUNDS} rounds: "
        f"{statistics.median(untraced):,.0f} transactions a second untraced, "
        f"{statistics.median(switches):,.0f} switches a second",
        ["Tracer", "Throughput lost", "Two standard errors"],
        [
            [f"`{name}`", f"{loss[name]:.1%}", f"{200 * statistics.stdev(runs) / ROUNDS**0.5:.1f}"]
            for name, runs in losses.items()
        ],
    )
    share = share_of(loss["cpuwhy record"], loss["perf sched record"])
    return [
        at_most("Throughput that `record` costs MariaDB, as a share of perf's", share, 1),
        judge(f"{lost} events dropped under the database; none wanted", lost == 0),
    ]
