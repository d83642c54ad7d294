"""Capture goes on while the analysis is held up, here by output that nobody reads."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
import recording as rec
from live import AHEAD, need_root, need_two_cpus, on, on_all, on_whole_machine, own_cgroup, quota
from live import started, tid_named, wait_for
from support import CPUWHY, MS, WORKLOAD, report, threads

pytestmark = pytest.mark.alone

BUSY = *AHEAD, WORKLOAD, "yield", "--work", "10us", "--threads", 2, "--cpus", 1, "-d", 60
# Each CPU has a reader of its own, so whatever holds that up holds up the CPU's events too.
RINGS = "--buffer", "256K", "--readers", 1000, "--stacks", "none"
# Of each thread. The rings, and the chunks that may wait in memory, hold under half of them.
SWITCHES = 60_000


def spools(tool):
    links = {}
    for fd in Path(f"/proc/{tool.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            links[fd] = os.readlink(fd)
    return [fd for fd, path in links.items() if path.startswith(os.path.abspath("spool"))]


def is_held_up(tool):
    return "pipe_write" in Path(f"/proc/{tool.pid}/wchan").read_text()


@contextlib.contextmanager
def held_up(*words, under=()):
    """A `record` of a busy workload, which waits for its output to be read."""
    Path("spool").mkdir()
    gate = "sh", "-c", 'read go; exec "$@"', "sh", *BUSY
    with contextlib.ExitStack() as stack:
        busy = stack.enter_context(started(*gate, stdin=subprocess.PIPE))
        command = *under, CPUWHY, "record", "-o", "-", "-p", busy.pid, *RINGS, *words
        options = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE, pipesize=4096)
        environment = {**os.environ, "TMPDIR": os.path.abspath("spool")}
        tool = stack.enter_context(started(*command, env=environment, **options))
        tool.head = tool.stdout.buffer.read1(1)
        busy.stdin.write("go\n")
        busy.stdin.flush()
        wait_for(lambda: is_held_up(tool))
        yield tool, busy


def finish(tool):
    """Returns what it has said."""
    Path("held.trace").write_bytes(tool.head + tool.stdout.buffer.read())
    said = tool.stderr.read()
    assert tool.wait() == 0, said
    return said


def switches_of(tid):
    lines = Path(f"/proc/{tid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if "ctxt_switches" in line)


def let_work(busy):
    """Stops it once it has made enough switches. Returns a worker, and the kernel's count."""
    tid = tid_named(busy.pid, "yielder")
    wait_for(lambda: switches_of(tid) > SWITCHES)
    busy.send_signal(signal.SIGSTOP)
    os.waitpid(busy.pid, os.WUNTRACED)
    time.sleep(0.05)
    return tid, switches_of(tid)


@on_all
def test_no_event_is_lost_while_the_analysis_waits(backend):
    with held_up(*backend) as (tool, busy):
        tid, switches = let_work(busy)
        assert any(fd.stat().st_size for fd in spools(tool)) and not os.listdir("spool")
        tool.send_signal(signal.SIGINT)
        assert "early" not in finish(tool)
    assert report("info", "held.trace")["quality"]["lost_events"] == 0
    assert threads("held.trace")[tid]["slices"] == pytest.approx(switches, abs=2)


@on_whole_machine
def test_a_cgroup_is_read_in_time_and_an_affinity_is_not_read_late(backend):
    need_two_cpus()
    first, *_, last = sorted(os.sched_getaffinity(0))
    with quota(100) as (inside, _), held_up(*backend) as (tool, busy):
        busy.send_signal(signal.SIGSTOP)
        with started("taskset", "-c", first, *inside, "sleep", 0.3) as brief:
            assert brief.wait() == 0
        with started("taskset", "-c", first, "sleep", 60) as mover:
            time.sleep(2.5)
            moved_ns = time.monotonic_ns()
            os.sched_setaffinity(mover.pid, {last})
            tool.send_signal(signal.SIGINT)
            finish(tool)
    assert brief.pid in threads("held.trace", "--cgroup", "/" + own_cgroup().name)
    told = [
        event.name
        for event in rec.events(Path("held.trace"))
        if (event.kind, event.tid) == (rec.AFFINITY, mover.pid) and event.time < moved_ns
    ]
    assert told and str(last) not in told


@on("bpf")
@pytest.mark.parametrize("limit", ["budget", "disk", "folder"])
def test_a_spool_that_cannot_grow_ends_the_trace_whole(backend, limit):
    need_root()
    mount = {"disk": "-o size=64k", "folder": "-o ro"}.get(limit, "")
    under = "unshare", "-m", "sh", "-c", f'mount -t tmpfs {mount} none spool && exec "$@"', "sh"
    words = ["--spool", "32K"] if limit == "budget" else []
    with held_up(*backend, *words, under=under) as (tool, busy):
        tid, switches = let_work(busy)
        said = finish(tool)
    cause = {"budget": "--spool", "disk": "too full", "folder": "Read-only"}[limit]
    assert "the trace ends early" in said and cause in said
    result = report("threads", "-i", "held.trace")
    assert result["quality"]["lost_events"] == 0 and not result["quality"]["truncated"]
    assert 1000 < threads("held.trace")[tid]["slices"] < switches


@on("bpf")
def test_without_a_spool_an_overload_is_counted(backend):
    with held_up(*backend, "--small") as (tool, busy):
        tid, _ = let_work(busy)
        assert not spools(tool)
        tool.send_signal(signal.SIGINT)
        assert "events were lost" in finish(tool)
    assert threads("held.trace")[tid]["unknown_ns"] > 100 * MS
