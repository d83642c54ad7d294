"""The reasons of real sleeps that look like others: on shared futexes, and in calls on files."""

import os
from pathlib import Path

import pytest
from live import AHEAD, need_root, on, on_whole_machine, started, wait_for
from support import CPUWHY, cannot_run, report, run

NO_STACKS = "--stacks", "none"
LOCKS = "mutex", "robust", "inheriting", "rwlock", "semaphore"


def traced(options, *command):
    """Its wait sites, the longest first, and the ids of its findings."""
    run("record", "-f", "-o", "trace", *options, "--", *AHEAD, *command)
    sites = report("waits", "-i", "trace")["sites"]
    found = {finding["id"] for finding in report("explain", "-i", "trace")["findings"]}
    return sorted(sites, key=lambda site: -site["blocked_ns"]), found


def futexes(program, options, *words):
    """Without the main thread's own sites."""
    sites, found = traced(options, program("futexes.cc", "g++", "-std=c++20"), *words)
    return [site for site in sites if site["waiters"] > 1], found


@on_whole_machine
@pytest.mark.parametrize(
    "kind, between",
    [(kind, "processes") for kind in LOCKS] + [("rwlock", "threads"), ("atomic", "threads")],
)
def test_a_shared_futex_that_is_held_is_a_lock(program, backend, kind, between):
    (longest, *_), found = futexes(program, backend, kind, between)
    assert (longest["reason"], longest["waiters"]) == ("lock", 6)
    assert "lock-contention" in found


@pytest.mark.parametrize("kind", ["mutex", "rwlock", "atomic"])
def test_it_is_a_lock_without_stacks_too(program, kind):
    sites, _ = futexes(program, NO_STACKS, kind, "threads")
    assert sites[0]["reason"] == "lock"
    assert "child" not in [site["reason"] for site in sites]


@on_whole_machine
@pytest.mark.parametrize("kind", ["condition", "barrier", "latch"])
def test_one_where_nothing_is_held_is_parked(program, backend, kind):
    (longest, *_), found = futexes(program, backend, kind, "threads")
    assert longest["reason"] == "parked" and "lock-contention" not in found


def test_a_latch_of_two_is_no_mutex_without_stacks(program):
    assert futexes(program, NO_STACKS, "latch", "threads")[0][0]["reason"] == "parked"


def test_a_lock_that_sleeps_on_the_id_of_a_thread_is_no_join(program):
    need_root()
    command = program("futexes.cc", "g++", "-std=c++20"), "rwlock", "threads"
    sites, _ = traced(NO_STACKS, "unshare", "--pid", "--fork", *command)
    assert sites[0]["reason"] == "lock"


def futex_reasons(sites):
    return {site["reason"] for site in sites if (site["call"] or "").startswith("futex")}


@on_whole_machine
@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc", "musl-gcc -static"])
def test_a_join_waits_for_a_child(program, backend, compiler):
    sites, found = traced(backend, program("join.c", *compiler.split()), 150)
    assert futex_reasons(sites[:2]) == {"child"} and "lock-contention" not in found


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_so_does_one_from_before_the_trace(program, compiler):
    with started(program("join.c", compiler), 60000) as process:
        wait_for(lambda: "futex" in Path(f"/proc/{process.pid}/wchan").read_text())
        sites = report("waits", "-d", 0.1, "-p", process.pid, *NO_STACKS)["sites"]
    assert futex_reasons(sites) == {"child"}


def on_fuse(program, options, call):
    need_root()
    if not os.path.exists("/dev/fuse"):
        cannot_run("the kernel has no FUSE")
    sites, found = traced(options, program("slow_fs.c"), call)
    waits = [site for site in sites if site["comm"] == "client" and site["count"] >= 25]
    assert waits and {site["reason"] for site in waits} == {"io"}
    assert "io" not in [site["reason"] for site in sites if site["comm"] == "server"]
    return waits[0], found


@pytest.mark.parametrize("call", ["read", "write", "getdents", "open", "stat", "statfs", "chmod"])
def test_a_call_on_fuse_waits_for_io(program, call):
    site, _ = on_fuse(program, NO_STACKS, call)
    assert call in site["call"]
    assert call != "read" or site["object"].endswith("file")


@on_whole_machine
@pytest.mark.parametrize("call", ["read", "close", "sendfile"])
def test_a_stack_tells_fuse_where_the_call_does_not(program, backend, call):
    assert "io-wait" in on_fuse(program, backend, call)[1]


def reasons_in(sites, call):
    return {site["reason"] for site in sites if site["call"] == call}


@pytest.mark.parametrize("options", [(), NO_STACKS], ids=["stacks", "none"])
@pytest.mark.parametrize(
    "kind, call, reason",
    [("socket", "close", "other"), ("table", "openat", "other"), ("fifo", "openat", "pipe")],
)
def test_a_sleep_for_rcu_or_for_a_peer_is_not_io(program, options, kind, call, reason):
    need_root()
    sites, found = traced(options, program("not_io.c"), kind)
    assert next(site for site in sites if site["call"] == call)["reason"] == reason
    assert "io-wait" not in found


def test_nor_is_one_for_a_files_lock(program):
    sites, _ = traced((), program("not_io.c"), "file")
    queued = [site for site in sites if "rwsem_down_write_slowpath" in (site["stack"] or [])]
    if not queued:
        pytest.skip("the writers never met")
    assert queued[0]["reason"] == "lock"


@on("perf")
def test_nor_is_our_own_exit(backend):
    sites, found = traced((), CPUWHY, "cpus", *backend, "-d", 0.01)
    assert "io" not in reasons_in(sites, "close") and "other" in reasons_in(sites, "close")
    assert "io-wait" not in found
