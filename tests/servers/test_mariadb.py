"""Debian's MariaDB under sysbench: healthy, and with each of five faults."""

import contextlib
import getpass
import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from hosting import CROWDED, two_cpus, warnings
from live import AHEAD, quota, started, wait_for
from support import cannot_run, findings, run

pytestmark = pytest.mark.usefixtures("has_bpf")

SECONDS = 3
# Each client updates one row in a transaction, which holds the row's lock until it commits.
UPDATES = """
sysbench.cmdline.options = {apart = {"how far apart the clients' rows are", 0},
    pause = {"microseconds for which the first client delays its commits", 0}}
ffi.cdef("int usleep(unsigned)")
function thread_init() connection = sysbench.sql.driver():connect() end
function event(client)
    connection:query("BEGIN")
    connection:query(string.format("UPDATE sbtest1 SET c = '%d' WHERE id = %d",
        sysbench.rand.uniform(1, 1000000), 1 + client * sysbench.opt.apart))
    if client == 0 and sysbench.opt.pause > 0 then ffi.C.usleep(sysbench.opt.pause) end
    connection:query("COMMIT")
end
"""


class Server:
    def __init__(self, folder, process):
        self.folder, self.pid = folder, process.pid
        self.client = ["mariadb", "--no-defaults", f"--socket={folder}/socket", "--user=root"]
        self.sysbench = ["sysbench", "--mysql-user=root", f"--mysql-socket={folder}/socket"]

    def query(self, text, check=True):
        words = [*AHEAD, *self.client, "--skip-column-names", "-e", text]
        return subprocess.run(words, check=check, capture_output=True, text=True).stdout

    def commits(self):
        return int(self.query("SHOW GLOBAL STATUS LIKE 'Handler_commit'").split()[1])

    def waited_s(self):
        """How long statements have been off a CPU, by the server's own clocks."""
        table = "information_schema.USER_STATISTICS"
        return float(self.query(f"SELECT SUM(BUSY_TIME - CPU_TIME) FROM {table}"))

    def explain(self, *load, clients, durable=False):
        """The findings for a few seconds of that load, which has got going first."""
        self.query(f"SET GLOBAL innodb_flush_log_at_trx_commit = {int(durable)}")
        before = self.commits()
        with started(*AHEAD, *self.sysbench, *load, f"--threads={clients}", "--time=60", "run"):
            wait_for(lambda: self.commits() > before + 100)
            run("record", "-f", "-o", "server.trace", "-p", self.pid, "-d", SECONDS)
        wait_for(lambda: "sbtest" not in self.query("SHOW PROCESSLIST"))
        return findings("server.trace")


@contextlib.contextmanager
def serving(under=()):
    # Under /var/tmp, which is on a disk, and has a path short enough for a socket.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, two_cpus():
        common = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        install = ["mariadb-install-db", *common, "--auth-root-authentication-method=normal"]
        subprocess.run(install, check=True, capture_output=True)
        Path(folder, "updates.lua").write_text(UPDATES)
        options = [f"--socket={folder}/socket", "--skip-networking", f"--log-error={folder}/log"]
        options.append("--userstat")
        with started(*under, *AHEAD, "/usr/sbin/mariadbd", *common, *options) as process:
            server = Server(folder, process)
            wait_for(lambda: server.query("SELECT 1", check=False))
            server.query("CREATE DATABASE sbtest")
            prepare = [*server.sysbench, "oltp_read_write", "prepare"]
            subprocess.run(prepare, check=True, capture_output=True)
            yield server


@pytest.fixture(scope="module")
def server():
    with serving() as server:
        yield server


def test_a_rate_limited_load_with_durable_commits_is_healthy(server):
    """Unless the disk stalls, so that by the server's own clocks half a thread waits on average."""
    os.sync()
    before_s = server.waited_s()
    found = warnings(server.explain("oltp_read_write", "--rate=50", clients=8, durable=True))
    stalled = server.waited_s() - before_s >= SECONDS / 2
    assert [f for f in found if not (stalled and f["id"] == "io-wait")] == []


def test_updates_to_separate_rows_are_no_contention(server):
    found = server.explain(f"{server.folder}/updates.lua", "--apart=500", clients=16)
    assert "lock-contention" not in [finding["id"] for finding in found]


def test_64_clients_are_too_many(server):
    first = warnings(server.explain("oltp_read_only", clients=64))[0]
    assert first["id"] == CROWDED


def test_one_hot_row(server):
    first = warnings(server.explain(f"{server.folder}/updates.lua", clients=16))[0]
    assert (first["id"], first["subject"]["pid"]) == ("lock-contention", server.pid)
    assert first["evidence"]["threads"] > 8
    assert {"mysql_update", "dispatch_command"} <= set(first["evidence"]["stack"].split(";"))


def test_one_client_that_pauses_in_its_transactions(server):
    first = warnings(server.explain(f"{server.folder}/updates.lua", "--pause=50000", clients=8))[0]
    assert (first["id"], first["evidence"]["holder_reason"]) == ("lock-contention", "poll")
    assert "waiting for sysbench" in first["summary"]


def test_commits_that_are_bound_by_flushes(server):
    found = warnings(server.explain("oltp_update_non_index", clients=4, durable=True))
    if "tmpfs" in subprocess.check_output(["stat", "-f", server.folder], text=True):
        cannot_run("/var/tmp is not on a disk")
    assert found[0]["id"] == "io-wait" and "ib_logfile0" in found[0]["title"]
    assert found[0]["evidence"]["file"] == f"{server.folder}/data/ib_logfile0"
    assert "lock-contention" not in [finding["id"] for finding in found]


def test_a_quota():
    with quota(25) as (enter, _), serving(under=enter) as server:
        first = warnings(server.explain("oltp_read_only", clients=4))[0]
    assert first["id"] == "cgroup-throttled" and "cpuwhy-test" in first["subject"]["cgroup"]
