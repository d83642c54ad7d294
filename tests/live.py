"""Runs the workload and the tracer, and reads what the workload says of itself."""

import collections
import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import CPUWHY, WORKLOAD, cannot_run, run

Mark = collections.namedtuple("Mark", "pid tid cpu time cpu_ns voluntary involuntary")
# Ahead of whatever else the machine runs, where we may be, but behind the tracer's reader.
AHEAD = ["nice", "-n", "-15"] if os.geteuid() == 0 else []


def on(*backends):
    return pytest.mark.parametrize("backend", backends, indirect=True)


on_all = on("bpf", "perf", "user")
on_whole_machine = on("bpf", "perf")


def need_root():
    if os.geteuid() != 0:
        cannot_run("it needs root")


def need_two_cpus():
    if len(os.sched_getaffinity(0)) < 2:
        cannot_run("it needs two CPUs")


def read_marks():
    marks = collections.defaultdict(list)
    for line in Path("marks").read_text().splitlines():
        mark = Mark(*map(int, line.split()))
        marks[mark.tid].append(mark)
    return list(marks.values())


def act(*words, record=(), under=()):
    """Records one act of the workload. Returns the recording, and each thread's marks in order."""
    workload = [*under, *AHEAD, WORKLOAD, *words, "--marks", "marks"]
    run("record", "-f", "-o", "act.trace", *record, "--", *workload)
    return Path("act.trace"), read_marks()


def between(first, last):
    return "--time", f"{first.time}ns,{last.time}ns"


@contextlib.contextmanager
def started(*words, **options):
    options.setdefault("stdout", subprocess.DEVNULL)
    with subprocess.Popen([str(word) for word in words], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextlib.contextmanager
def recorder(path, *words):
    """A `cpuwhy record` whose window has opened, which is when it creates the file."""
    with started(CPUWHY, "record", "-o", path, *words, stderr=subprocess.PIPE) as process:
        wait_for(lambda: os.path.exists(path) or process.poll() is not None)
        assert process.poll() is None, process.stderr.read()
        yield process


def act_at_once(backends, *words):
    """Records one act with these back ends at once. Returns their recordings, and its marks."""
    traces = [Path(f"{number}.trace").resolve() for number in range(len(backends))]
    with contextlib.ExitStack() as stack:
        held = "sh", "-c", 'read go; exec "$@"', "sh", WORKLOAD, *words, "--marks", "marks"
        target = stack.enter_context(started(*AHEAD, *held, stdin=subprocess.PIPE))
        tools = [
            stack.enter_context(recorder(trace, "--backend", name, "-p", target.pid))
            for trace, name in zip(traces, backends)
        ]
        target.communicate("go\n")
        assert target.wait(60) == 0
        for tool in tools:
            tool.send_signal(signal.SIGINT)
        assert [tool.wait(60) for tool in tools] == [0] * len(tools)
    return traces, read_marks()


def tid_named(pid, name):
    def find():
        paths = Path(f"/proc/{pid}/task").glob("*/comm")
        return [int(path.parent.name) for path in paths if path.read_text() == name + "\n"]

    wait_for(find)
    return find()[0]


def own_cgroup():
    """The folder that `quota` makes."""
    version_1 = Path("/sys/fs/cgroup/cpu/cpu.cfs_quota_us").exists()
    return Path("/sys/fs/cgroup", "cpu" if version_1 else "", f"cpuwhy-test-{os.getpid()}")


@contextlib.contextmanager
def quota(percent):
    """A cgroup of our own with that share of a CPU. Yields words that run a command in it, and a
    function that gives the kernel's count of its throttled time."""
    group = own_cgroup()
    root, version_1 = group.parent, group.parent.name == "cpu"
    limit = group / ("cpu.cfs_quota_us" if version_1 else "cpu.max")

    def throttled_ns():
        counts = dict(line.split() for line in (group / "cpu.stat").read_text().splitlines())
        return int(counts["throttled_time"]) if version_1 else int(counts["throttled_usec"]) * 1000

    if not os.access(root, os.W_OK):
        cannot_run("a quota needs the right to make a cgroup")
    group.mkdir()
    try:
        if not limit.exists():
            cannot_run("the cpu controller is not enabled for new cgroups")
        limit.write_text(str(percent * 1000))
        yield ["sh", "-c", f'echo $$ > {group}/cgroup.procs && exec "$@"', "sh"], throttled_ns
    finally:
        group.rmdir()
