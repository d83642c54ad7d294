"""A live run as a process: programs, signals, scopes, and the ways it can go wrong."""

import contextlib
import json
import os
import re
import resource
import signal
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from live import need_root, on_all, on_whole_machine, recorder, started, tid_named, wait_for
from support import (
    CPUWHY,
    MS,
    SECOND,
    WORKLOAD,
    by,
    cannot_run,
    check_sums,
    histogram,
    refusal,
    report,
    run,
    series,
    threads,
)

pytestmark = pytest.mark.in_company


@pytest.mark.alone
@on_all
def test_threads_that_never_switch_are_known(backend):
    with started("sleep", 60) as sleeper, started(WORKLOAD, "spin", "-d", 60) as busy:
        spinner = tid_named(busy.pid, "spinner")
        wait_for(lambda: "(sleep) S" in Path(f"/proc/{sleeper.pid}/stat").read_text())
        parts = series(
            "threads", *backend, "-d", 1, "--interval", "500ms", "-p", f"{sleeper.pid},workload"
        )
    assert len(parts) == 2
    for part in parts:
        rows = by("tid", part["threads"])
        asleep = rows[sleeper.pid]
        assert (asleep["comm"], asleep["blocked_ns"], asleep["slices"]) == ("sleep", 500 * MS, 0)
        assert (rows[spinner]["pid"], rows[spinner]["wall_ns"]) == (busy.pid, 500 * MS)
        assert rows[spinner]["blocked_ns"] == 0 < rows[spinner]["running_ns"]


@pytest.mark.alone
@on_whole_machine
def test_a_task_snapshot_of_thousands_on_a_machine_that_switches_hard(backend):
    code = """if True:
        import threading, time
        threading.stack_size(65536)
        for _ in range(3000):
            threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
        print(flush=True)
        time.sleep(60)
    """
    with started(sys.executable, "-c", code, stdout=subprocess.PIPE) as crowd:
        crowd.stdout.readline()
        with started(WORKLOAD, "yield", "-d", 60):
            result = report("threads", *backend, "-d", "200ms", "--buffer", "1M", "-p", crowd.pid)
    assert len(result["threads"]) == 3001


@on_whole_machine
def test_every_online_cpu_is_there(backend):
    online = re.findall(r"^cpu(\d+)", Path("/proc/stat").read_text(), re.MULTILINE)
    result = report("cpus", *backend, "-d", "300ms")
    assert [row["cpu"] for row in result["cpus"]] == [int(cpu) for cpu in online]
    assert result["end_ns"] - result["start_ns"] == 300 * MS


@on_all
def test_a_program_and_its_descendants(backend):
    outcome = run(
        "threads", *backend, "--json", "--", "sh", "-c", "echo hello; (sleep 0.1; :); exit 7"
    )
    result = check_sums(json.loads(outcome.stdout))
    assert sorted(row["comm"] for row in result["threads"]) == ["sh", "sh", "sleep"]
    assert (result["program"]["exit_code"], outcome.stderr) == (7, "hello\n")


def test_record_exits_as_the_program_did():
    run("record", "--", "sh", "-c", "exit 7", status=7)
    assert stat.S_IMODE(os.stat("cpuwhy.trace").st_mode) == 0o600
    run("record", "--force", "--", "sh", "-c", "kill -USR1 $$", status=128 + signal.SIGUSR1)
    assert report("info")["program"]["signal"] == signal.SIGUSR1


def test_the_program_gets_none_of_our_priority_or_files():
    script = "nice; ls /proc/self/fd; grep SigIgn /proc/self/status"
    alone = subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout
    assert run("record", "--", "sh", "-c", script).stdout == alone


@on_all
def test_a_program_that_outlives_the_trace_is_stopped(backend):
    program = report("cpus", *backend, "-d", "200ms", "--", "sleep", 60)["program"]
    assert program["stopped"] and not Path(f"/proc/{program['pid']}").exists()


FAMILY = """
    sleep 60 & echo $! > child
    (setsid sleep 60 & echo $! > orphan)
    sh -c 'trap "" TERM; echo $$ > deaf; exec sleep 60' &
    until [ -s deaf ]; do sleep 0.01; done
"""


def survivors():
    """It ends them."""
    names = []
    for name in "child", "orphan", "deaf":
        pid = int(Path(name).read_text())
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z":
                names.append(name)
                os.kill(pid, signal.SIGKILL)
    return names


@on_all
def test_the_descendants_of_a_program_that_is_stopped_end_with_it(backend):
    script = f"exec >&- 2>&-; {FAMILY} wait"
    said = run("record", *backend, "-d", 2, "--", "sh", "-c", script).stderr
    assert survivors() == []
    assert "ended the program, and 3 processes that it had started" in said


@on_all
def test_what_a_finished_program_leaves_running_is_named_and_left(backend):
    said = run("record", *backend, "--", "sh", "-c", f"exec >&- 2>&-; {FAMILY}").stderr
    assert survivors() == ["child", "orphan", "deaf"]
    assert "the program has left 3 processes running" in said


@pytest.mark.parametrize("command", ["runqlat", "cpudist", "offcputime"])
def test_a_second_pid_is_not_taken_for_a_time(command):
    with started("sleep", 60) as first, started("sleep", 60) as second:
        line = refusal(command, "-p", first.pid, second.pid, status=2)
    assert f"{second.pid} may be one more id" in line


def test_a_failed_recording_gives_the_old_one_back():
    def allow_little():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    need_root()
    Path("x").write_text("older")
    assert "the old file is back" in refusal("record", "-fo", "x", "-d", 1, preexec_fn=allow_little)
    assert Path("x").read_text() == "older"
    before = set(os.listdir())
    run("record", "-fo", "x", "-d", "100ms")
    assert report("cpus", "-i", "x")["cpus"] and set(os.listdir()) == before


def test_a_live_series_can_be_read_as_it_is_written():
    need_root()
    with started(CPUWHY, "runqlat", "--json", "-o", "log", "100ms") as process:
        wait_for(lambda: os.path.exists("log") and Path("log").read_text().count("\n") > 1)
        assert process.poll() is None


@pytest.mark.alone
@on_all
def test_exec_from_a_second_thread(backend):
    code = """if True:
        import os, threading
        threading.Thread(target=os.execvp, args=("sleep", ["sleep", "0.2"])).start()
        threading.Event().wait()
    """
    result = report("threads", *backend, "--", sys.executable, "-c", code)
    (row,) = (row for row in result["threads"] if row["comm"] == "sleep")
    assert row["tid"] == row["pid"] == result["program"]["pid"]
    assert row["blocked_ns"] + row["unknown_ns"] >= 190 * MS


def test_explain_keeps_the_trace_that_it_explains(tmp_path):
    saved = tmp_path / "cache" / "cpuwhy" / "last.trace"
    report("explain", "-d", "100ms", "--no-save")
    assert not saved.exists()
    live = report("explain", "--", WORKLOAD, "spin", "--threads", 8, "-d", 1)
    again = report("explain", "-i", saved)
    assert live["findings"] and all(
        live[key] == again[key] for key in ("findings", "cpus", "threads")
    )


def test_explain_goes_on_if_it_cannot_save(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null")
    outcome = run("-d", "100ms")
    assert "not saved" in outcome.stderr and "SWITCHES" in outcome.stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_capture_and_still_reports(number):
    with started(CPUWHY, "cpudist", stdout=subprocess.PIPE) as tool:
        assert tool.stdout.readline() == "Tracing on-CPU time... Hit Ctrl-C to end.\n"
        time.sleep(0.2)
        tool.send_signal(number)
        assert "usecs               : count" in tool.stdout.read()
        assert tool.wait() == 0


def test_bccs_interval_and_count():
    output = run("runqlat", "-T", "0.1", "3").stdout
    assert len(re.findall(r"^\d\d:\d\d:\d\d$", output, re.MULTILINE)) == 3


def test_failures_to_start_leave_nothing_behind():
    with open("/proc/sys/kernel/pid_max") as limit:
        assert "there is no process" in refusal("record", "-p", int(limit.read()))
    assert "No such file" in refusal("record", "--", "./missing")
    assert "no CPU 16000" in refusal("record", "-C", 16000, "--", "touch", "ran")
    assert "no cgroup" in refusal("record", "--cgroup", "/no/such/group")
    assert not {"cpuwhy.trace", "ran"} & set(os.listdir())


@pytest.mark.alone
def test_after_kill_9_the_recording_lacks_only_its_last_second():
    with recorder("killed.trace") as tool:
        time.sleep(2.2)
        killed = time.monotonic_ns()
        tool.kill()
        tool.wait()
    result = report("cpus", "-i", "killed.trace")
    assert result["quality"]["truncated"] and result["end_ns"] >= killed - SECOND


def test_after_a_full_disk_the_recording_lacks_only_its_last_second():
    need_root()
    os.mkdir("disk")
    # The size of the first chunk depends on all that the machine does, so the disk fills after it.
    fill = "until [ -s disk/full.trace ]; do sleep 0.1; done; sleep 1; cat /dev/zero 2>&- >disk/0"
    work = f"{WORKLOAD} yield --work 200us -d 4"
    script = f"""
        mount -t tmpfs -o size=32m none disk || exit
        {CPUWHY} record -o disk/full.trace -- sh -c '{fill}; {work}' > finished
        status=$?
        cp -p disk/full.trace . && exit $status
    """
    line = refusal("--mount", "sh", "-c", script, program="unshare")
    assert "No space left" in line and "can be read" in line
    assert "by its own clock" in Path("finished").read_text()

    result = report("cpus", "-i", "full.trace")
    last_write = os.stat("full.trace").st_mtime_ns - result["source"]["realtime_offset_ns"]
    assert result["quality"]["truncated"] and result["end_ns"] >= last_write - SECOND


def test_ctrl_c_lets_the_program_end_its_own_way():
    script = "trap 'sleep 0.5; exit 7' INT; touch ready; sleep 60"
    with started(CPUWHY, "record", "--", "sh", "-c", script, start_new_session=True) as tool:
        wait_for(lambda: os.path.exists("ready"))
        time.sleep(0.2)
        os.killpg(tool.pid, signal.SIGINT)
        assert tool.wait() == 7


def test_a_recording_on_standard_output_is_kept_apart_from_the_program():
    with open("out.trace", "w") as out:
        assert (
            "hello" in run("record", "-o", "/dev/stdout", "--", "echo", "hello", stdout=out).stderr
        )
    assert not report("info", "out.trace")["quality"]["truncated"]


@pytest.mark.alone
@on_whole_machine
def test_a_stalled_reader_gives_unknown_time_and_no_wrong_number(backend):
    words = [WORKLOAD, "yield", "--work", "20us", "-d", 60]
    with started(*words) as busy, recorder("stalled.trace", *backend, "--buffer", "256K") as tool:
        tid = tid_named(busy.pid, "yielder")
        time.sleep(0.5)
        tool.send_signal(signal.SIGSTOP)
        with started("sleep", 60) as unseen_birth:
            time.sleep(1.5)
            tool.send_signal(signal.SIGCONT)
            resumed = time.monotonic_ns()
            time.sleep(1)
            tool.send_signal(signal.SIGINT)
            assert tool.wait() == 0 and "events were lost" in tool.stderr.read()

    result = report("explain", "-i", "stalled.trace")
    assert result["quality"]["lost_events"] > 0
    assert "events-lost" in [finding["id"] for finding in result["findings"]]
    rows = threads("stalled.trace")
    assert rows[tid]["unknown_ns"] > 500 * MS and rows[unseen_birth.pid]["comm"] == "sleep"
    for command in "cpudist", "runqlat":
        assert histogram(command, "stalled.trace", "-p", busy.pid)["max_ns"] < 500 * MS
    after = threads("stalled.trace", "--time", f"{resumed + 500 * MS}ns,")
    assert after[tid]["running_ns"] > 0 and after[unseen_birth.pid]["blocked_ns"] > 0


@pytest.fixture
def cgroup():
    need_root()
    roots = [Path("/sys/fs/cgroup", name) for name in ("", "unified", "cpu")]
    roots = [root for root in roots if os.access(root / "cgroup.procs", os.W_OK)]
    if not roots:
        cannot_run("no cgroup hierarchy is writable")
    folder = Path(tempfile.mkdtemp(prefix="cpuwhy-test-", dir=roots[0]))
    yield folder
    wait_for(lambda: not (folder / "cgroup.procs").read_text())
    folder.rmdir()


@on_whole_machine
def test_a_process_that_joins_a_cgroup_during_the_trace(backend, cgroup):
    script = f"echo $$ > {cgroup}/cgroup.procs; sleep 0.5; :"
    result = report("threads", *backend, "--cgroup", cgroup, "--", "sh", "-c", script)
    assert sorted(row["comm"] for row in result["threads"]) == ["sh", "sleep"]
