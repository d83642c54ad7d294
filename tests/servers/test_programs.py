"""Small programs in C, Java and Python, each with one kind of fault, or with none."""

import contextlib
import subprocess
import sys
import tempfile

import pytest
from hosting import explain, two_cpus, warnings
from live import AHEAD, need_two_cpus, started
from support import ROOT, WORKLOAD, cannot_run, findings, report, run

pytestmark = pytest.mark.usefixtures("has_bpf")

PROGRAMS = ROOT / "tests" / "programs"
SERVICE = sys.executable, PROGRAMS / "services.py"


def compiled(name, *flags):
    run(PROGRAMS / f"{name}.c", "-g", "-o", name, *flags, program="gcc")
    return f"./{name}"


def explain_running(*words, says_ready=True):
    with two_cpus(), started(*AHEAD, *words, stdout=subprocess.PIPE) as process:
        assert not says_ready or process.stdout.readline() == "ready\n"
        return explain("-p", process.pid, "-d", 2)


@contextlib.contextmanager
def file_on_a_disk():
    with tempfile.NamedTemporaryFile(dir="/var/tmp") as file:
        if "tmpfs" in subprocess.check_output(["stat", "-f", file.name], text=True):
            cannot_run("/var/tmp is not on a disk")
        yield file.name


def test_a_stage_that_sleeps_for_each_item():
    stages = compiled("stages", "-pthread")
    first = explain_running(stages, 10_000, 0, says_ready=False)[0]
    assert (first["id"], first["evidence"]["function"]) == ("bottleneck", "look_up")
    assert explain_running(stages, 2_000, 10_000, says_ready=False) == []


def test_a_thread_that_spins_at_a_barrier():
    need_two_cpus()
    first = explain_running(compiled("openmp", "-O2", "-fopenmp"), 10, says_ready=False)[0]
    assert first["id"] == "spin-wait" and "The work is uneven" in first["summary"]
    assert first["evidence"]["share"] == pytest.approx(0.45, abs=0.15)


def test_one_thread_that_flushes():
    with file_on_a_disk() as log:
        first = explain_running(*SERVICE, "flush", log)[0]
    assert (first["id"], first["evidence"]["file"]) == ("io-wait", log)


def test_a_coroutine_that_sleeps():
    assert explain_running(*SERVICE, "loop")[0]["id"] == "event-loop-blocked"


def test_a_child_that_saves_in_the_background_is_harmless():
    with two_cpus():
        assert explain("-d", 2, "--", *AHEAD, *SERVICE, "save") == []


@pytest.mark.parametrize("fault, id", [("heap", "runtime-pause"), ("monitor", "lock-contention")])
def test_java(fault, id):
    run("-d", ".", PROGRAMS / "Service.java", program="javac")
    found = [f["id"] for f in explain_running("java", "-XX:+UseG1GC", "-Xmx56m", "Service", fault)]
    assert found[0] == id and found.count(id) == 1


def test_a_process_in_fsync_hides_no_lock_of_another():
    with file_on_a_disk() as log, started(*AHEAD, *SERVICE, "flush", log) as flusher:
        with started(*AHEAD, WORKLOAD, "lock", "-d", "60s") as locker:
            run("record", "-f", "-o", "both.trace", "-p", f"{flusher.pid},{locker.pid}", "-d", 2)
    found = {(f["id"], f["subject"].get("pid")) for f in warnings(findings("both.trace"))}
    assert {("lock-contention", locker.pid), ("io-wait", flusher.pid)} <= found
    limits = report("explain", "-i", "both.trace")["limits"]
    assert {limit["subject"]["pid"] for limit in limits} == {locker.pid, flusher.pid}
