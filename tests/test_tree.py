"""The process tree: --tree, parents, and short-lived processes under the one that starts them."""

import recording as r
from support import MS, report, run, threads

INIT, AGENT, HELPER, OTHER = 1, 50, 40, 60


class Family:
    """One CPU. The helper is the agent's child, though its id is lower."""

    def __init__(self, **info):
        self.trace = r.Recording(**info)
        self.now = 1000 * MS
        self.last_pid = 100
        self.trace.add(self.now, r.ROLL_BEGIN).add(self.now, r.RUNNING)
        for pid, name, parent in [
            (INIT, "init", 0),
            (HELPER, "helper", AGENT),
            (AGENT, "agent", INIT),
            (OTHER, "other", INIT),
        ]:
            self.trace.add(
                self.now, r.THREAD, tid=pid, value=pid, name=name, current=parent, flags=r.SLEEPING
            )
        self.trace.add(self.now, r.ROLL_END).add(self.now, r.WINDOW)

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
