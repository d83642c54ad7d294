"""The throughput of MariaDB under sysbench, with and without a tracer."""

import contextlib
import getpass
import os
import re
import signal
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from measure import judge, private_tracefs, report, running

# A shared host changes its speed from second to second, so the runs are many and short.
ROUNDS = 24
SECONDS = 1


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
        "record": record,
        "record --stacks none": [*record, "--stacks", "none"],
        "watch": [cpuwhy, "watch", "--when", "queued>10s", "-o", str(scratch)],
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
                if name.startswith("record"):
                    counts = report(cpuwhy, "info", trace)["counts"]
                    lost += counts["lost"]
                    switches.append(counts["switches"] / SECONDS)

    print(f"\nMariaDB under sysbench oltp_read_only, {clients} clients, {ROUNDS} rounds")
    print(
        f"{statistics.median(untraced):,.0f} transactions a second untraced, "
        f"{statistics.median(switches):,.0f} switches a second"
    )
    print(f"{'':22}{'loss':>8}{'two standard errors':>21}")
    loss = {name: statistics.mean(runs) for name, runs in losses.items()}
    for name, runs in losses.items():
        print(f"{name:22}{loss[name]:8.1%}{2 * statistics.stdev(runs) / ROUNDS**0.5:21.1%}")
    ours, perf = loss["record"], loss["perf sched record"]
    return [
        judge(f"record costs {ours:.1%}, perf sched record {perf:.1%}; less wanted", ours < perf),
        judge(f"{lost} events dropped under the database; none wanted", lost == 0),
    ]
