"""HotSpot's methods: in each version, beside Flight Recorder, and in what explain finds."""

import contextlib
import json
import subprocess
from pathlib import Path

import pytest
import stacks
from hosting import explain, first_of, two_cpus
from installed import program
from live import AHEAD, started
from stacks import line_of
from support import report, run

pytestmark = pytest.mark.usefixtures("has_bpf")

PROGRAMS = Path(__file__).parent / "programs"
VERSIONS = ["system", "java21"]
CALLEES = {
    "Churn.main": {"Churn.round"},
    "Churn.round": {f"Churn.{n}" for n in "dispatch guarded allocate rescue surprise".split()},
    "Churn.dispatch": {f"Churn${name}.area" for name in ("Square", "Circle", "Line")},
    "Churn.guarded": {"Churn.apply"},
    "Churn.apply": {"Churn.recurse"},
    "Churn.recurse": {"Churn.recurse"},
    "Churn.rescue": {"Churn.fail"},
    "Churn.surprise": {"Churn.recurse", "Churn.dispatch", "Churn.allocate"},
    "Churn.<clinit>": {f"Churn${name}.<init>" for name in ("Square", "Circle", "Line")},
}


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    """Gives the command that starts a version."""
    classes = tmp_path_factory.mktemp("classes")
    sources = [PROGRAMS / "Churn.java", PROGRAMS / "Scenes.java", PROGRAMS / "busy.java"]
    javac = program("system", "javac")
    subprocess.run([javac, "--release", "17", "-d", classes, *sources], check=True)
    return lambda version, *words: [program(version, "java"), "-cp", classes, *words]


def record(*words):
    run("record", "-f", "-F", 1999, "-o", "run.trace", "--", *AHEAD, *words)
    return stacks.sampled("run.trace")


@contextlib.contextmanager
def running(java, name, version="system", flags=()):
    """Gives the words with which to trace a scene that has started."""
    words = java(version, *flags, "Scenes", name, "60000")
    with two_cpus(), started(*AHEAD, *words, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready\n"
        yield "-p", process.pid, "-d", 1.2


def scene(java, name, version="system", flags=()):
    """The warnings about a process that was running before the trace."""
    with running(java, name, version, flags) as words:
        return explain(*words)


@pytest.mark.parametrize("version", VERSIONS)
def test_no_stack_is_impossible_while_code_is_compiled_and_collected(java, version):
    sampled = record(*java(version, "-Xmx32m", "Churn", "1500"))
    calls = stacks.calls(sampled, "Churn.java")
    assert stacks.impossible_share(calls, CALLEES) < stacks.MOST_IMPOSSIBLE
    whole = sum(weight for weight, names in calls if names[-1] in ("Churn.main", "Churn.<clinit>"))
    assert whole > 0.98 * sum(weight for weight, _ in calls)
    kinds = {f["kind"] for _, frames in sampled for f in frames if f["file"] == "Churn.java"}
    assert kinds == {"interpreted", "jit", "inlined"}


@pytest.mark.parametrize(
    "version, mode", [("system", "-XX:TieredStopAtLevel=1"), ("java21", "-Xint")]
)
def test_a_call_has_its_line(java, version, mode):
    sampled = record(*java(version, mode, "Churn", "1500"))
    lines = {
        (outer["function"], outer["line"])
        for _, frames in sampled
        for inner, outer in zip(frames, frames[1:])
        if inner["function"] == "Churn.apply"
    }
    assert lines == {("Churn.guarded", line_of("Churn.java", "apply(Churn::recurse"))}


def test_a_flat_profile_in_other_namespaces(java):
    apart = "unshare", "--mount", "--pid", "--fork", "--mount-proc"
    rows = report("profile", "--", *AHEAD, *apart, *java("system", "Scenes", "hot", "700"))
    first = rows["symbols"][0]
    assert (first["symbol"], first["image"]) == ("Scenes.checksum", "Scenes.java")


def test_an_inlined_loop_keeps_its_time(java):
    """It has three quarters, with inlining off. The debug information next to it is another's."""
    first = report("profile", "--", *AHEAD, *java("system", "busy"))["symbols"][0]
    assert first["symbol"] == "busy.collatz"


def test_shares_agree_with_flight_recorder(java):
    flight = "-XX:StartFlightRecording:filename=run.jfr,settings=none"
    flight += ",+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=1ms"
    sampled = record(*java("system", flight, "Scenes", "mixed", "3000"))
    text = run("print", "--json", "--stack-depth", 1, "run.jfr", program=program("system", "jfr"))
    methods = [
        event["values"]["stackTrace"]["frames"][0]["method"]
        for event in json.loads(text.stdout)["recording"]["events"]
    ]
    theirs = [(1, [f"Scenes.{m['name']}"]) for m in methods if m["type"]["name"] == "Scenes"]
    ours = stacks.shares(stacks.calls(sampled, "Scenes.java"))
    assert min(ours["Scenes.checksum"], ours["Scenes.scramble"]) > 0.05
    # On a busy machine the recorder gets few samples. This is three standard errors of a 15% share.
    chance = 3 * (0.15 * 0.85 / len(theirs)) ** 0.5
    assert stacks.disagreement(ours, stacks.shares(theirs)) < stacks.AGREEMENT + chance


@pytest.mark.parametrize(
    "name, version, function",
    [
        ("block", "system", "takeIdle"),
        ("method", "java21", "updateStock"),
        ("reentrant", "system", "holding"),
        ("readwrite", "java21", "holding"),
        ("stamped", "system", "holding"),
        ("semaphore", "java21", "admit"),
    ],
)
def test_a_lock_has_the_method_that_takes_it(java, name, version, function):
    first = scene(java, name, version)[0]
    assert first["id"] == "lock-contention" and "The lock is at" not in first["summary"]
    assert f"Scenes.{function} (Scenes.java:" in json.dumps(first)


@pytest.mark.parametrize(
    "name, version",
    [("future", "system"), ("latch", "java21"), ("queue", "system"), ("bounded", "java21")],
)
def test_a_pool_that_is_never_free(java, name, version):
    first = first_of(scene(java, name, version))
    assert first["id"] == "bottleneck"
    assert f"Scenes.query (Scenes.java:{line_of('Scenes.java', 'sleep(3)')})" in json.dumps(first)


def test_a_pool_that_falls_behind_is_the_limit_and_not_the_pace_of_its_jobs_arrival(java):
    with running(java, "unbounded") as words:
        (limit,) = report("explain", *words)["limits"]
    assert "Scenes.query" in limit["summary"]


@pytest.mark.parametrize(
    "collector, version", [("G1", "java21"), ("Parallel", "system"), ("Serial", "system")]
)
def test_a_full_heap_has_the_method_that_allocates(java, collector, version):
    first = scene(java, "heap", version, [f"-XX:+Use{collector}GC", "-Xmx48m"])[0]
    assert (first["id"], first["evidence"]["allocator"]) == ("runtime-pause", "Scenes.refill")


@pytest.mark.parametrize("version", VERSIONS)
def test_threads_that_wait_for_work_are_healthy(java, version):
    assert scene(java, "healthy", version) == []
