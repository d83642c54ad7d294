"""Debian's PostgreSQL under pgbench. It waits for its clients and for its locks in one system call,
and has a process for each connection."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from hosting import two_cpus, warnings
from live import AHEAD, started, wait_for
from support import report, run

pytestmark = pytest.mark.usefixtures("has_bpf")

UPDATE = "UPDATE pgbench_branches SET bbalance = bbalance + 1 WHERE bid = 1;"
# It refuses to run as root.
AS_USER = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] * (os.geteuid() == 0)


def program(name):
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))


class Server:
    def __init__(self, folder, pid):
        self.pid, self.address = pid, ["-h", folder, "-U", "test", "postgres"]
        self.psql = [program("psql"), "-XAt", *self.address]

    def query(self, text, check=True):
        words = [*AHEAD, *self.psql, "-c", text]
        return subprocess.run(words, check=check, capture_output=True, text=True).stdout

    def clients(self, condition="true"):
        rows = "pg_stat_activity WHERE backend_type = 'client backend' AND pid != pg_backend_pid()"
        return int(self.query(f"SELECT count(*) FROM {rows} AND {condition}"))

    def explain(self, script, *options, clients, ready="true", least=None):
        """The first warning, if any, and the limit, under a load that has got going first."""
        Path("load.sql").write_text(script)
        load = [program("pgbench"), "-nf", "load.sql", f"-c{clients}", "-T60", *options]
        with started(*AHEAD, *load, *self.address, stderr=subprocess.DEVNULL):
            wait_for(lambda: self.clients(ready) >= (least or clients))
            run("record", "-f", "-o", "server.trace", "--tree", self.pid, "-d", 2)
        result = report("explain", "-i", "server.trace")
        return warnings(result["findings"]), result["limits"][0]


@pytest.fixture(scope="module")
def running():
    with tempfile.TemporaryDirectory() as folder, two_cpus():
        if AS_USER:
            shutil.chown(folder, "nobody")
        data = ["-D", f"{folder}/data"]
        initdb = [*AS_USER, program("initdb"), *data, "--no-sync", "-A", "trust", "-U", "test"]
        subprocess.run(initdb, check=True, capture_output=True, cwd=folder)
        settings = ["listen_addresses=", "fsync=off", "jit=off", "max_parallel_workers=0"]
        words = [*AS_USER, program("postgres"), *data, "-k", folder, *(f"--{s}" for s in settings)]
        with started(*AHEAD, *words, stderr=subprocess.DEVNULL, cwd=folder) as process:
            server = Server(folder, process.pid)
            with contextlib.ExitStack() as stack:
                stack.callback(process.wait)
                stack.callback(process.send_signal, signal.SIGQUIT)
                wait_for(lambda: server.query("SELECT 1", check=False))
                fill = [program("pgbench"), "-i", "-s2", *server.address]
                subprocess.run(fill, check=True, capture_output=True)
                yield server


@pytest.fixture
def server(running):
    yield running
    wait_for(lambda: running.clients() == 0)


def test_a_rate_limited_load_leaves_it_room(server):
    lookup = "SELECT abalance FROM pgbench_accounts WHERE aid = 7;"
    found, limit = server.explain(lookup, "--rate=200", clients=8)
    assert (found, limit["kind"]) == ([], "demand")


def test_one_row_whose_holder_waits_for_its_client(server):
    found, limit = server.explain(f"BEGIN;\n{UPDATE}\n\\sleep 1 ms\nCOMMIT;", clients=16)
    assert (found[0]["id"], limit["kind"]) == ("lock-contention", "lock")
    assert "ProcSleep" in found[0]["evidence"]["stack"]


def test_a_transaction_that_never_commits(server):
    with started(*server.psql, stdin=subprocess.PIPE) as holder:
        print(f"BEGIN; {UPDATE}", file=holder.stdin, flush=True)
        wait_for(lambda: server.clients("state = 'idle in transaction'"))
        found, limit = server.explain(UPDATE, clients=12, ready="wait_event_type = 'Lock'")
    assert (found[0]["id"], limit["kind"]) == ("stuck", "stuck")
    assert "ProcSleep" in found[0]["evidence"]["stack"]
    assert found[0]["evidence"]["threads"] == 12


def test_scans_that_fill_the_cpus(server):
    _, limit = server.explain("SELECT sum(abalance) FROM pgbench_accounts;", clients=2)
    assert limit["kind"] == ("cpu" if os.cpu_count() <= 2 else "serial")
    assert "ExecScan" in limit["stack"] or "standard_ExecutorRun" in limit["stack"]


def test_a_connection_for_each_query(server):
    found, _ = server.explain("SELECT 1;", "--connect", clients=4, least=1)
    assert (found[0]["id"], found[0]["evidence"]["parent_pid"]) == ("process-churn", server.pid)
    assert not any("more CPUs" in (finding["advice"] or "") for finding in found)
