"""CPython's functions: in each version, beside py-spy, and in what explain finds."""

import sys
import time
from pathlib import Path

import pytest
import stacks
import zstandard
from hosting import explain_program, first_of
from installed import program
from live import started
from stacks import line_of
from support import report, run

pytestmark = pytest.mark.usefixtures("has_bpf")

PROGRAMS = Path(__file__).parent / "programs"
VERSIONS = ["3.9", "3.10", "system", "3.12", "3.13", "3.14"]


def python(version):
    return program(version if version == "system" else f"python{version}", "python3")


def threads(*jobs, version="system"):
    return explain_program(python(version), PROGRAMS / "threaded.py", 1.5, *jobs)


def record(*words):
    run("record", "-f", "-F", 999, "-o", "run.trace", *words)
    return stacks.sampled("run.trace")


def own_names(sampled, name):
    """Before 3.11 a function's name lacks its class."""
    calls = stacks.calls(sampled, name)
    return [(weight, [each.split(".")[-1] for each in names]) for weight, names in calls]


@pytest.mark.parametrize("version", VERSIONS)
def test_no_stack_is_impossible_while_code_is_compiled_and_freed(version):
    sampled = record("--", python(version), PROGRAMS / "changing.py", 1)
    callees = {f"outer{number}": {f"inner{number}"} for number in range(50)}
    # A frame whose code was freed before it could be read has no file, and so is not among these.
    callees["once"] = {"<module>", *callees, *(f"inner{number}" for number in range(50))}
    callees["<module>"] = callees["once"] | {"once"}
    calls = own_names(sampled, "changing.py")
    assert sum(weight for weight, names in calls if names[0].startswith("inner")) > 0.1
    assert stacks.impossible_share(calls, callees) < stacks.MOST_IMPOSSIBLE
    assert b"SECRET" not in unpacked("run.trace")


def unpacked(trace):
    content = Path(trace).read_bytes()
    frames = [zstandard.FRAME_HEADER + rest for rest in content.split(zstandard.FRAME_HEADER)[1:]]
    text = b"".join(zstandard.ZstdDecompressor().decompressobj().decompress(f) for f in frames)
    assert b"changing.py" in text
    return text


@pytest.mark.parametrize("version", VERSIONS)
def test_a_lock_beside_a_queue_has_its_function_and_line(version):
    first = threads(*["hold"] * 4, "produce", *["consume"] * 5, version=version)[0]
    evidence = first["evidence"]
    assert (first["id"], evidence["holder_reason"]) == ("lock-contention", "timer")
    # The lock is not fair, so one of the four may never have to wait.
    assert evidence["waiters"] in (3, 4) and evidence["threads"] == pytest.approx(3, abs=0.7)
    assert evidence["function"] == "hold"
    assert evidence["line"] == f"{PROGRAMS}/threaded.py:{line_of('threaded.py', 'lock.acquire')}"
    (row, *_) = [row for row in report("info", "run.trace")["runtimes"] if "CPython" in row["name"]]
    assert row["frames"] == "own"


def test_shares_agree_with_py_spy_on_the_same_run():
    with started(python("3.13"), PROGRAMS / "busy.py", 10**7) as busy:
        time.sleep(0.2)
        spy = [program("py-spy", "py-spy"), "record", "-p", busy.pid, "-r", 499, "-d", 4]
        with started(*spy, "--nolineno", "-f", "raw", "-o", "spy.txt") as peer:
            sampled = record("-p", busy.pid, "-d", 4)
            peer.wait()
    rows = [line.rsplit(" ", 1) for line in Path("spy.txt").read_text().splitlines()]
    theirs = [(int(count), [stack.split(";")[-1].split(" ")[0]]) for stack, count in rows if stack]
    ours = stacks.shares(own_names(sampled, ".py"))
    assert ours["checksum"] > 0.3
    assert stacks.disagreement(ours, stacks.shares(theirs)) < stacks.AGREEMENT


def test_a_flat_profile_has_the_hot_function():
    rows = report("profile", "--", python("system"), PROGRAMS / "busy.py", 4000)["symbols"]
    assert (rows[0]["symbol"], rows[0]["image"]) == ("checksum", "busy.py")


@pytest.mark.parametrize(
    "jobs",
    [["wait"] * 4, ["digest"] * 2, ["produce", *["consume"] * 6], ["visit"] * 3, ["free_loop"]],
)
def test_threads_that_let_go_of_the_interpreter_are_healthy(jobs):
    assert threads(*jobs) == []


@pytest.mark.parametrize("jobs", [["compute"] * 4, ["compute", "wait", "wait", "wait"]])
def test_threads_that_compute_hold_the_gil(jobs):
    first = first_of(threads(*jobs))
    assert first["id"] == "lock-contention" and "the GIL" in first["summary"]
    assert first["evidence"]["hot_function"] == "compute"
    assert first["evidence"]["function"] == jobs[-1]


@pytest.mark.parametrize("version", ["system", "3.12"])
def test_the_collector_is_seen_with_symbols_and_without(version):
    first = threads("litter", version=version)[0]
    assert first["id"] == "runtime-pause" and "litter" in first["summary"]


def test_timehist_has_the_function_and_a_joiner_is_no_limit():
    threads(*["visit"] * 3)
    assert " <- visit <- repeat" in run("timehist", "-i", "run.trace").stdout
    assert "<module>" not in report("explain", "-i", "run.trace")["limits"][0]["summary"]


@pytest.mark.parametrize("jobs", [["crowd"] * 10, ["fill"]], ids=["futures", "semaphore"])
def test_a_pool_that_is_never_free(jobs):
    first = threads(*jobs)[0]
    assert (first["id"], first["evidence"]["function"]) == ("bottleneck", "wait")


def test_a_handler_that_blocks_the_loop():
    first = threads("blocked_loop")[0]
    assert first["id"] == "event-loop-blocked" and "wait (threaded.py:" in first["summary"]
    assert " < handler" in first["summary"]


def test_a_real_program_is_limited_by_its_own_functions():
    run("record", "-o", "run.trace", "--", sys.executable, "-m", "pytest", "--collect-only", "-q",
        "-p", "no:cacheprovider", PROGRAMS.parents[1] / "report")
    sampled = stacks.sampled("run.trace")
    assert sum(weight for weight, _ in stacks.calls(sampled, "_pytest/main.py")) > 0.3


def test_threads_that_slept_before_the_trace_in_a_container():
    source = (
        "import threading, time\n"
        "def keeper(): lock.acquire(); time.sleep(99)\n"
        "def waiter(): lock.acquire()\n"
        "lock = threading.Lock()\n"
        "for job in keeper, waiter, waiter: threading.Thread(target=job).start(); time.sleep(.02)\n"
        "open('ready', 'w')\n"
    )
    container = "unshare", "--mount", "--pid", "--fork", "--kill-child"
    with started(*container, python("3.12"), "-c", source) as outer:
        while not Path("ready").exists():
            assert outer.poll() is None
            time.sleep(0.02)
        sites = report("waits", "--tree", outer.pid, "-d", 1)["sites"]
    reasons = {site["function"]: site["reason"] for site in sites}
    assert (reasons["waiter"], reasons["keeper"]) == ("lock", "timer")


def test_a_forked_child_and_an_exec_keep_their_own_names():
    source = (
        "import os, sys, time\n"
        "def spin():\n"
        "    end = time.process_time() + 0.2\n"
        "    while time.process_time() < end: sum(range(999))\n"
        "def child(): spin(); os.execv(sys.argv[1], sys.argv[1:])\n"
        "os.wait() if os.fork() else child()\n"
    )
    after = python("3.14"), PROGRAMS / "busy.py", 2000
    sampled = record("--", python("3.9"), "-c", source, *after)
    for weight, frames in sampled:
        assert not {"child", "serve"} <= {frame["function"] for frame in frames}
    assert sum(weight for weight, _ in stacks.calls(sampled, "<string>")) > 0.1
    assert sum(weight for weight, _ in stacks.calls(sampled, "busy.py")) > 0.1


@pytest.mark.parametrize("words", [["--backend", "perf"], []])
def test_what_cannot_be_read_has_native_frames_and_one_note(words):
    interpreter = python("system" if words else "3.8")
    result = report("profile", "-g", *words, "--", interpreter, PROGRAMS / "busy.py", 2000)
    assert len([note for note in result["notes"] if "run time" in note["note"]]) == 1
    kinds = {frame["kind"] for row in result["stacks"] for frame in row["frames"]}
    assert "native" in kinds and "interpreted" not in kinds
