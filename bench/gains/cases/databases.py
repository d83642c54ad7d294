"""SQLite's shell, and PostgreSQL under pgbench."""

import contextlib
import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

from gains.case import Case, Run, Server, Trial, shell
from measure import running

# It refuses to run as root.
AS_USER = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] * (os.geteuid() == 0)
ROWS = 1000
ANY_ROW = f"random(1, {ROWS})"
UPDATE = "UPDATE counters SET n = n + 1 WHERE id = :id;"


@contextlib.contextmanager
def sqlite_flush() -> Iterator[Trial]:
    inserts = "".join(f"INSERT INTO log VALUES ({row}, 'a line');\n" for row in range(1200))
    Path("load.sql").write_text(f"CREATE TABLE log (id, line);\n{inserts}")

    def load(synchronous: str) -> Run:
        pragma = f"PRAGMA synchronous = {synchronous}"
        return Run(shell(f"rm -f log.db; exec sqlite3 -bail -cmd '{pragma}' log.db <load.sql"))

    yield Trial(load("FULL"), load("OFF"), "--without io-wait")


def program(name: str) -> str:
    return str(max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}")))


def address() -> list[str]:
    return ["-h", str(Path.cwd()), "-U", "bench", "postgres"]


@contextlib.contextmanager
def postgresql() -> Iterator[int]:
    """Yields the pid of a server that listens only on a socket in the current folder."""
    if AS_USER:
        shutil.chown(".", "nobody")
    initdb = [*AS_USER, program("initdb"), "-D", "data", "-A", "trust", "-U", "bench"]
    subprocess.run(initdb, check=True, capture_output=True)
    server = [program("postgres"), "-D", "data", "-k", str(Path.cwd()), "--listen_addresses="]
    with running([*AS_USER, *server], signal.SIGQUIT):
        table = f"counters AS SELECT generate_series(1, {ROWS}) AS id, 0 AS n"
        fill = f"CREATE TABLE {table}; ALTER TABLE counters ADD PRIMARY KEY (id); ANALYZE counters"
        subprocess.run([program("psql"), "-Xq", "-c", fill, *address()], check=True)
        yield int(Path("data/postmaster.pid").read_text().split()[0])


def pgbench(pid: int, name: str, script: str, clients: int, flush: str) -> Run:
    Path(name).write_text(script)
    options = f"PGOPTIONS=--synchronous_commit={flush}"
    load = ["env", options, program("pgbench"), "-nf", name, f"-c{clients}", *address()]
    return Run([*load, "-T1"], r"tps = ([\d.]+)", Server(pid, [*load, "-T60"]))


@contextlib.contextmanager
def hot_row() -> Iterator[Trial]:
    transaction = f"BEGIN;\n{UPDATE}\n\\sleep 2 ms\nCOMMIT;"
    with postgresql() as pid:
        yield Trial(
            pgbench(pid, "one.sql", f"\\set id 1\n{transaction}", 6, "off"),
            pgbench(pid, "any.sql", f"\\set id {ANY_ROW}\n{transaction}", 6, "off"),
            "--without lock-contention",
        )


@contextlib.contextmanager
def commit_flush() -> Iterator[Trial]:
    script = f"\\set id {ANY_ROW}\n{UPDATE}"
    with postgresql() as pid:
        broken, fixed = (pgbench(pid, "any.sql", script, 1, flush) for flush in ("on", "off"))
        yield Trial(broken, fixed, "--without io-wait")


CASES = [
    Case("sqlite-flush", "SQLite flushes each insert", "`synchronous = OFF`", sqlite_flush),
    Case("postgres-row", "PostgreSQL's clients update one row", "Spread the updates", hot_row),
    Case(
        "postgres-flush",
        "PostgreSQL flushes each commit",
        "`synchronous_commit = off`",
        commit_flush,
    ),
]
