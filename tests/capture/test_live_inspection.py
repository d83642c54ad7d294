"""What is read from /proc beside a trace: sleepers' stacks, owners, limits and listeners."""

import contextlib
import fcntl
import os
import re
import signal
import socket
import struct
import sys
from pathlib import Path
from subprocess import PIPE

import pytest
import recording as rec
from live import on_whole_machine, own_cgroup, quota, recorder, started, wait_for
from support import WORKLOAD, report, run

PLAIN = "stuck.c", "gcc", "-O1", "-fno-inline"


def is_asleep(tid, where):
    return where in Path(f"/proc/{tid}/wchan").read_text()


def recorded(*words):
    run("record", "-f", "-o", "trace", "-d", "0.8", *words)
    return rec.events(Path("trace"))


def last(events, kind, tid):
    return [event for event in events if (event.kind, event.tid) == (kind, tid)][-1]


def findings(name, *words):
    found = report("explain", "-i", "trace", *words)["findings"]
    return [finding for finding in found if finding["id"] == name]


@contextlib.contextmanager
def two_locks(program, kind, under=()):
    """Yields the process, its threads' ids, and a function that sends them into the deadlock."""
    with started(*under, program, kind, stdin=PIPE, stdout=PIPE) as process:
        tids = [int(process.stdout.readline()) for _ in range(2)]

        def go():
            process.stdin.close()
            wait_for(lambda: is_asleep(process.pid, "futex"))
            wait_for(lambda: all(is_asleep(tid, "futex") or is_asleep(tid, "rt_") for tid in tids))

        yield process, tids, go


def check_deadlock(tids):
    cycles = {f"{tids[0]},{tids[1]}", f"{tids[1]},{tids[0]}"}
    (finding,) = [each for each in findings("deadlock") if each["evidence"]["cycle"] in cycles]
    return finding["summary"]


@on_whole_machine
@pytest.mark.parametrize("kind", ["plain", "robust", "inheriting", "rwlock"])
def test_a_deadlock_from_before_the_trace(program, backend, kind):
    with two_locks(program(*PLAIN), kind) as (process, tids, go):
        go()
        recorded(*backend, "-p", process.pid)
    summary = check_deadlock(tids)
    assert "forwards" in summary and "backwards" in summary
    assert ("rwlocks" if kind == "rwlock" else "mutexes") in summary


def test_one_in_musl(program):
    with two_locks(program("stuck.c", "musl-gcc"), "recursive") as (process, tids, go):
        go()
        recorded("-p", process.pid)
    check_deadlock(tids)


@on_whole_machine
def test_one_that_begins_in_a_trace_of_the_whole_machine(program, backend):
    with two_locks(program(*PLAIN), "plain") as (_, tids, go):
        with recorder("trace", *backend) as tool:
            go()
            wait_for(lambda: owners_so_far() >= {*tids})
            tool.send_signal(signal.SIGINT)
            assert tool.wait(60) == 0
    summary = check_deadlock(tids)
    assert "forwards" in summary and "backwards" in summary


def owners_so_far():
    with contextlib.suppress(AssertionError, struct.error):  # a chunk is being written
        return {event.current for event in rec.events(Path("trace")) if event.kind == rec.SLEEP}
    return set()


@on_whole_machine
@pytest.mark.parametrize("scope", ["name", "cgroup", "none"])
def test_a_sleeper_has_its_user_stack_in_any_scope(program, backend, scope):
    with_frame_pointers = program("stuck.c", "gcc", "-O0")
    with quota(100) as (under, _), two_locks(with_frame_pointers, "plain", under) as (_, tids, go):
        go()
        cgroup = f"/{own_cgroup().name}"
        words = {"name": ("-p", "stuck"), "cgroup": ("--cgroup", cgroup), "none": ()}[scope]
        events = recorded(*backend, *words)
    stacks = [last(events, rec.STACK, tid).name for tid in tids]
    own = [re.findall(r"u\t(\w+)\t\S*/stuck\b", stack) for stack in stacks]
    assert sorted(own) == [["take", "take_both", name] for name in ("backwards", "forwards")]
    assert all("futex_wait" in stack and "[truncated]" not in stack for stack in stacks)
    assert all(last(events, rec.SLEEP, tid).flags == 1 for tid in tids)


def python(code, **options):
    return started(sys.executable, "-c", f"import fcntl, os, socket, struct\n{code}", **options)


WHOLE_FILE = f"struct.pack('hh4xqqi4x', {fcntl.F_WRLCK}, 0, 0, 0, 0)"
LOCKINGS = {
    "flock": "fcntl.flock(file, fcntl.LOCK_EX)",
    "posix": "fcntl.lockf(file, fcntl.LOCK_EX)",
    "ofd": f"fcntl.fcntl(file, fcntl.F_OFD_SETLKW, {WHOLE_FILE})",
}


@pytest.mark.parametrize("kind", LOCKINGS)
def test_the_holder_of_a_lock_on_a_file(kind):
    code = f"file = open('lock', 'w'); {LOCKINGS[kind]}; print(flush=True); input()"
    with python(code, stdin=PIPE, stdout=PIPE) as holder:
        holder.stdout.readline()
        with python(code) as waiter:
            inode = f":{os.stat('lock').st_ino} "
            wait_for(lambda: Path("/proc/locks").read_text().count(inode) == 2)
            recorded("-p", waiter.pid)
    (finding,) = findings("stuck")
    assert finding["evidence"]["holder_tid"] == holder.pid


@pytest.mark.parametrize("kind", ["pipe", "socket"])
def test_the_process_that_does_not_read(kind):
    ends = os.pipe() if kind == "pipe" else [end.detach() for end in socket.socketpair()]
    with started("sleep", 60, stdin=ends[0]) as reader, started("yes", stdout=ends[1]) as writer:
        for end in ends:
            os.close(end)
        events = recorded("-p", writer.pid)
    assert last(events, rec.SLEEP, writer.pid).current == reader.pid


def test_the_quota_of_a_parent_that_a_sibling_spends():
    with quota(20), contextlib.ExitStack() as stack:
        parent = own_cgroup()
        processes = {}
        commands = {"hog": ["yes"], "victim": [WORKLOAD, "periodic", "--work", "50us", "-d", "60"]}
        for name, words in commands.items():
            (parent / name).mkdir()
            stack.callback((parent / name).rmdir)
            processes[name] = stack.enter_context(started(*words))
            (parent / name / "cgroup.procs").write_text(str(processes[name].pid))
        recorded("-p", processes["victim"].pid)
    (finding,) = findings("cgroup-throttled")
    assert finding["subject"]["cgroup"] == f"/{parent.name}"
    assert finding["evidence"]["quota_cpus"] == 0.2
    assert finding["evidence"]["spender_tid"] == processes["hog"].pid


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX], ids=["tcp", "unix"])
def test_connections_that_wait_to_be_accepted(family):
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(socket.socket(family))
        server.bind(("127.0.0.1", 0) if family == socket.AF_INET else "socket")
        server.listen(16)
        for _ in range(5):
            stack.enter_context(socket.socket(family)).connect(server.getsockname())
        listener = stack.enter_context(started("sleep", 60, stdin=server))
        other = stack.enter_context(started("sleep", 60))
        events = recorded("-p", f"{listener.pid},{other.pid}")
    assert last(events, rec.LISTEN, listener.pid)[3:7] == (1, listener.pid, 0, 5)
    assert other.pid not in {event.tid for event in events if event.kind == rec.LISTEN}


def test_it_knows_a_virtual_machine():
    flags = Path("/proc/cpuinfo").read_text().split()
    recorded("-p", os.getpid())
    info = next(rec.chunks(Path("trace").read_bytes())).payload.split(b"\0")
    assert b"is_guest=%d" % ("hypervisor" in flags) in info or "flags" not in flags
