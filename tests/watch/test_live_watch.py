"""watch on the running machine, against what the workloads know of themselves."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from live import AHEAD, need_root, on, on_all, on_whole_machine, quota, started, tid_named, wait_for
from support import CPUWHY, MS, SECOND, WORKLOAD, by, cpus, report, run, series, sites, threads

pytestmark = pytest.mark.in_company

PINNED = "taskset", "-c", max(os.sched_getaffinity(0))
# Wakes every millisecond, ahead of all but the culprit.
VICTIM = """
import os, time
os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
open("/proc/self/comm", "w").write("victim")
while True:
    time.sleep(0.001)
"""
# Holds its CPU for 50 ms once it has read a line, and prints when.
CULPRIT = """
import os, time
open("/proc/self/comm", "w").write("culprit")
input()
os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(2))
start = time.monotonic_ns()
while time.monotonic_ns() < start + 50_000_000:
    pass
print(start, time.monotonic_ns(), flush=True)
input()
"""
# Its threads come and go, with new names.
CHURNER = """
import itertools, threading, time
def live(number):
    for step in range(100):
        open("/proc/thread-self/comm", "w").write(f"job{number}.{step}")
    time.sleep(0.005)
for number in itertools.count():
    (thread := threading.Thread(target=live, args=(number,))).start()
    thread.join()
"""


@contextlib.contextmanager
def watching(*words, under=()):
    """A `cpuwhy watch` whose window has opened."""
    command = *under, CPUWHY, "watch", "--json", "-d", "60", "-o", "saved", *words
    with started(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watch:
        said(watch, f"SIGUSR1 to process {watch.pid}")
        yield watch


def said(watch, text):
    """Its next message that has the text."""
    lines = []
    for line in watch.stderr:
        if text in line:
            return line
        lines.append(line)
    raise AssertionError("".join(lines))


def next_save(watch):
    line = watch.stdout.readline()
    assert line, watch.stderr.read()
    return json.loads(line)


def ask(watch):
    watch.send_signal(signal.SIGUSR1)
    return next_save(watch)


def stop(watch, status=0):
    watch.terminate()
    out, err = watch.communicate(timeout=60)
    assert watch.returncode == status, err
    return out, err


def first_save(*words):
    with watching("--after", "0", *words) as watch:
        saved = next_save(watch)
        stop(watch)
    assert cpus(saved["recording"]) and threads(saved["recording"])
    return saved, Path(saved["explanation"]).read_text()


@pytest.mark.alone
@on_whole_machine
def test_a_stall_is_saved_with_the_seconds_before_it_and_its_culprit(backend):
    """A hypervisor may stall the victim too, so other saves are let be."""
    need_root()
    python = *PINNED, sys.executable, "-c"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with started(*python, VICTIM) as victim, started(*python, CULPRIT, **pipes) as culprit:
        tid_named(victim.pid, "victim"), tid_named(culprit.pid, "culprit")
        words = "--when", "queued>40ms", "--keep", "2s", "--after", "0.3", "--cooldown", "0"
        with watching(*words, "-p", victim.pid, *backend) as watch:
            time.sleep(3.6)
            print(file=culprit.stdin, flush=True)
            start_ns, end_ns = map(int, culprit.stdout.readline().split())
            while (saved := next_save(watch))["end_ns"] < end_ns:
                pass
            stop(watch)

    assert saved["tid"] == victim.pid and saved["start_ns"] <= saved["to_ns"] - 2 * SECOND
    assert saved["end_ns"] >= saved["to_ns"] + 300 * MS
    whole = report("info", "-i", saved["recording"])
    assert (whole["start_ns"], whole["end_ns"]) == (saved["start_ns"], saved["end_ns"])
    assert not whole["quality"]["truncated"] and not whole["quality"]["damaged_parts"]
    assert cpus(saved["recording"]) and threads(saved["recording"])[victim.pid]["slices"] > 100

    rows = threads(saved["recording"], "--system-wide", "--time", f"{start_ns}ns,{end_ns}ns")
    assert rows[victim.pid]["running_ns"] == 0 and rows[victim.pid]["queued_ns"] > 40 * MS
    if not saved["others"]:
        assert saved["from_ns"] < start_ns + 10 * MS and saved["to_ns"] >= end_ns
        blame = Path(saved["explanation"]).read_text().split("$ cpuwhy")[1]
        assert f"culprit[{culprit.pid}]" in blame


@on_all
def test_a_signal_saves_whole_recordings_while_names_come_and_go(backend):
    with started(*AHEAD, sys.executable, "-c", CHURNER) as churner, started("sleep", "60") as quiet:
        tid_named(quiet.pid, "sleep")
        words = "--keep", "0.5", "--after", "0", "--interval", "0.1", "--stacks", "auto"
        with watching(*words, "-p", f"{churner.pid},{quiet.pid}", *backend) as watch:
            time.sleep(1.5)
            before_ns = time.monotonic_ns()
            first, second = ask(watch), ask(watch)
            assert "saved 2 recordings" in stop(watch)[1]
    assert first["trigger"] == "SIGUSR1" and before_ns < first["to_ns"] < second["to_ns"]
    for saved in first, second:
        rows = threads(saved["recording"])
        assert rows.pop(quiet.pid)["comm"] == "sleep" and len(rows) > 3
        assert all(re.fullmatch(r"python.*|job\d+\.\d+", row["comm"]) for row in rows.values())
        assert sites(saved["recording"])


def test_cpu_names_the_thread_and_its_hot_function():
    with started(*AHEAD, WORKLOAD, "spin", "-d", "60", "--name", "spinner") as spinner:
        tid = tid_named(spinner.pid, "spinner")
        saved, text = first_save("--when", "cpu>20%", "-p", spinner.pid)
    _, busiest, profile, *_ = text.split("$ cpuwhy")
    assert re.search(rf"^ *{tid} +{spinner.pid} +spinner", busiest, re.M)
    assert re.search(r"^\d+ .* (workload|\[vdso\]|libc.*) +\w+$", profile, re.M)
    time = "--time", f"{saved['from_ns']}ns,{saved['to_ns']}ns"
    rows = threads(saved["recording"], *time).values()
    on_cpu_ns = sum(row["running_ns"] + row["interrupted_ns"] + row["unknown_ns"] for row in rows)
    assert on_cpu_ns >= saved["value_ns"] > 200 * MS


def test_a_quota_fires_throttled():
    with quota(20) as (enter, _), started(*enter, *AHEAD, WORKLOAD, "spin", "-d", "60") as spinner:
        saved, _ = first_save("--when", "throttled>100ms", "-p", spinner.pid)
    assert "in cgroup /cpuwhy-test-" in saved["summary"] and saved["pid"] == spinner.pid


def test_a_finding_fires():
    with started(*AHEAD, WORKLOAD, "lock", "-d", "60") as workload:
        tid_named(workload.pid, "ticker")
        saved, text = first_save("--when", "lock-contention", "--interval", "1", "-p", workload.pid)
    assert saved["summary"] in text.split("$ cpuwhy")[1]


def test_it_ends_with_its_program_and_saves_what_was_pending():
    (saved,) = series("watch", "--when", "blocked:timer>300ms", "--after", "1h", "--", "sleep", 0.6)
    assert saved["comm"] == "sleep" and saved["value_ns"] > 300 * MS
    assert by("tid", report("threads", "-i", saved["recording"])["threads"]).keys() == {
        saved["tid"]
    }


def test_it_ends_with_the_process_that_it_was_given():
    with started("sleep", "600") as sleeper, watching("-p", sleeper.pid, "-d", "1h") as watch:
        sleeper.kill()
        assert watch.wait(60) == 0 and "saved 0 recordings" in watch.stderr.read()


def test_a_full_disk_is_reported_and_the_tracing_goes_on():
    need_root()
    os.mkdir("saved")
    mount = 'mount -t tmpfs -o size=2m none saved && exec "$@"'
    with watching("--after", "0", under=("unshare", "--mount", "sh", "-c", mount, "sh")) as watch:
        folder = Path(f"/proc/{watch.pid}/cwd/saved")
        (folder / "ballast").write_bytes(bytes(2 << 20))
        watch.send_signal(signal.SIGUSR1)
        assert "No space left on device" in said(watch, "no recording is saved")
        assert os.listdir(folder) == ["ballast"]
        (folder / "ballast").unlink()
        assert cpus(folder / Path(ask(watch)["recording"]).name)
        assert "saved 1 recording; 1 save failed" in stop(watch, status=1)[1]


@pytest.mark.alone
def test_a_hanging_program_is_reported_and_the_tracing_goes_on():
    program = Path("hang").resolve()
    program.write_text("#!/bin/sh\necho $$ >>pids\nexec sleep 600\n")
    program.chmod(0o755)
    with watching("--after", "0", "--run", program, "--run-timeout", "1.5") as watch:
        first, second = ask(watch), ask(watch)
        for saved in first, second:
            assert saved["recording"] in said(watch, "is being ended")
        last = ask(watch)
        assert second["recording"] != last["recording"] and last["start_ns"] == first["start_ns"]
        stop(watch)
    assert report("info", "-i", last["recording"])["quality"]["lost_events"] == 0
    pids = Path("pids").read_text().split()
    assert len(pids) == 3
    wait_for(lambda: not any(Path("/proc", pid).exists() for pid in pids))


@on("user")
def test_a_trigger_that_the_back_end_cannot_see_is_refused(backend):
    result = run("watch", "--when", "irq>20%", "-p", os.getpid(), *backend, status=1)
    assert "could never fire" in result.stderr
