"""The process tree: --tree, parents, and short-lived processes under the one that starts them."""

import contextlib
import sqlite3

import recording as r
from support import MS, SECOND, by, findings, on_cpu_ns, report, run, threads

INIT, AGENT, HELPER, OTHER = 1, 50, 40, 60


class Family:
    """One CPU. The helper is the agent's child, though its id is lower."""

    def __init__(self, **info):
        self.trace = r.Recording(**info)
        self.now = 1000 * MS
        self.last_pid = 100
        self.trace.add(self.now, r.SNAPSHOT_BEGIN).add(self.now, r.RUNNING)
        for pid, name, parent in [
            (INIT, "init", 0),
            (HELPER, "helper", AGENT),
            (AGENT, "agent", INIT),
            (OTHER, "other", INIT),
        ]:
            self.trace.add(
                self.now, r.THREAD, tid=pid, value=pid, name=name, current=parent, flags=r.SLEEPING
            )
        self.trace.add(self.now, r.SNAPSHOT_END).add(self.now, r.WINDOW)

    def work(self, pid, length, state=r.SLEEPING):
        self.trace.add(self.now, r.WAKING, tid=pid).switch(self.now, 0, 0, r.RUNNABLE, pid)
        self.leave(pid, length, state)

    def leave(self, pid, length, state):
        self.now += length
        self.trace.switch(self.now, 0, pid, state, 0)

    def start(self, parent, name, length=MS, state=r.SLEEPING):
        """The child runs for `length`, and then sleeps or ends."""
        pid = self.last_pid = self.last_pid + 1
        self.trace.add(self.now, r.WAKING, tid=parent).switch(self.now, 0, 0, r.RUNNABLE, parent)
        self.trace.add(self.now, r.FORK, tid=pid, value=pid, current=parent)
        self.trace.add(self.now, r.WAKEUP_NEW, tid=pid, current=parent)
        self.now += MS // 20
        self.trace.switch(self.now, 0, parent, r.SLEEPING, pid)
        self.trace.add(self.now, r.NAME, tid=pid, value=pid, name=name)
        self.leave(pid, length, state)
        return pid

    def save(self, folder):
        self.work(OTHER, MS)
        path = folder / "family.trace"
        path.write_bytes(self.trace.content())
        return path


def with_orphan(folder, **info):
    family = Family(**info)
    shell = family.start(HELPER, "sh")
    daemon = family.start(shell, "daemon")
    family.work(shell, MS, r.DEAD)
    worker = family.start(daemon, "worker")
    family.start(OTHER, "stranger")
    return family.save(folder), shell, daemon, worker


def test_a_tree_has_old_and_new_descendants_and_orphans(tmp_path):
    trace, shell, daemon, worker = with_orphan(tmp_path)
    assert threads(trace, "--tree", AGENT).keys() == {AGENT, HELPER, shell, daemon, worker}
    assert threads(trace, "--tree", shell).keys() == {shell, daemon, worker}
    assert threads(trace, "--tree", daemon, "-p", OTHER).keys() == {daemon, worker, OTHER}
    assert threads(trace, "--tree", f"{daemon},{OTHER}").keys() == {
        daemon,
        worker,
        OTHER,
        worker + 1,
    }


def test_a_recording_keeps_its_tree(tmp_path):
    trace, *born = with_orphan(tmp_path, scope_trees=HELPER)
    assert threads(trace).keys() == {HELPER, *born}
    assert report("threads", "-i", trace)["scope"]["tree"] == str(HELPER)
    assert OTHER in threads(trace, "--system-wide")


def test_a_wrong_tree_is_refused(tmp_path):
    trace, *_ = with_orphan(tmp_path)
    assert "no process 999" in run("threads", "-i", trace, "--tree", 999, status=1).stderr
    assert "process ids" in run("threads", "-i", trace, "--tree", "agent", status=2).stderr


def test_parents_are_in_the_tables(tmp_path):
    trace, shell, daemon, worker = with_orphan(tmp_path)
    parents = {INIT: None, HELPER: AGENT, shell: HELPER, daemon: shell, worker: daemon}
    rows = threads(trace)
    assert {pid: rows[pid]["ppid"] for pid in parents} == parents
    run("export", "--format", "sqlite", "-i", trace, "-o", tmp_path / "family.sqlite")
    with contextlib.closing(sqlite3.connect(tmp_path / "family.sqlite")) as database:
        assert parents.items() <= dict(database.execute("SELECT pid, ppid FROM threads")).items()
    for command in "threads", "top":
        group = by("ppid", report(command, "-i", trace, "--by", "parent")["threads"])[INIT]
        assert (group["parent_comm"], group["threads"]) == ("init", 2)
        assert group["running_ns"] == rows[AGENT]["running_ns"] + rows[OTHER]["running_ns"]
        assert "PPID" in run(command, "-i", trace, "--by", "parent").stdout


def with_script(folder, runs=8):
    """Every 4 s the agent runs a script of about a second, through `sh -c`."""
    family = Family()
    family.trace.add(family.now, r.NAME, tid=AGENT, value=AGENT, name="wrapper")
    if runs > 2:
        family.start(AGENT, "dirname", state=r.DEAD)
    family.trace.add(family.now, r.NAME, tid=AGENT, value=AGENT, name="agent")
    for number in range(runs):
        family.now = (2 + 4 * number) * SECOND
        shell = family.start(AGENT, "sh")
        script = family.start(shell, "check.sh")
        for _ in range(20):
            xargs = family.start(script, "xargs", 15 * MS)
            for name in "grep", "sh":
                family.start(xargs, name, 15 * MS, r.DEAD)
            family.work(xargs, MS, r.DEAD)
        family.work(script, MS, r.DEAD)
        family.work(shell, MS, r.DEAD)
    family.now += 2 * SECOND
    return family.save(folder)


def test_a_script_is_one_finding_that_names_its_starter(tmp_path):
    trace = with_script(tmp_path)
    (spike,) = [row for row in findings(trace) if row["id"] == "periodic-spike"]
    assert spike["title"] == f"agent[{AGENT}] runs check.sh every 4.0 s"
    assert (spike["evidence"]["culprit"], spike["evidence"]["starter_pid"]) == ("check.sh", AGENT)
    assert f"--tree {AGENT}" in spike["command"]


def test_a_trigger_names_the_starter(tmp_path):
    trace = with_script(tmp_path, runs=1)
    words = "--tree", 103, "--when", "queued>10us", "-o", tmp_path
    assert f"[103] (under agent[{AGENT}])" in run("watch", "-i", trace, *words).stdout


def test_short_lived_processes_are_one_row_of_top(tmp_path):
    trace = with_script(tmp_path, runs=2)
    rows = report("top", "-i", trace, "-d", 60)["threads"]
    each = report("top", "-i", trace, "-d", 60, "-H")["threads"]
    assert (len(rows), len(each)) == (4 + 1, 4 + 124)
    assert sum(map(on_cpu_ns, rows)) == sum(map(on_cpu_ns, each))
    assert sum(row["wall_ns"] for row in rows) == sum(row["wall_ns"] for row in each)
    expected = {"pid": None, "ppid": AGENT, "script": "check.sh", "short_lived": 124}
    assert expected.items() <= rows[0].items()
    text = run("top", "-b", "-i", trace, "-d", 60).stdout
    assert f"check.sh < agent[{AGENT}], 124 short-lived" in text
