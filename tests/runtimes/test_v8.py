"""Node.js's functions: in each version, beside its own profiler, and in what explain finds."""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest
import stacks
from hosting import explain, explain_under_wrk, first_of, two_cpus
from installed import program
from live import AHEAD, started, wait_for
from support import report, run

pytestmark = pytest.mark.usefixtures("has_bpf")

PROGRAMS = Path(__file__).parent / "programs"
FAULTS = PROGRAMS / "faults.js"
# Of these builds only the last has Maglev.
VERSIONS = [20, 22, 24]

CALLEES = {
    "<module>": {"<module>", "program", "work"},
    "work": {"Shape", "area", "volume", "match", "shift", "stretch", "descend"},
    "area": {"square", "width"},
    "volume": {"addCube"},
    "addCube": {"cube"},
    "shift": {"adder", "add"},
    "stretch": {"scaler", "scale"},
    "descend": {"descend", "square"},
}


def node(version=22):
    return program(f"node{version}", "node")


def record(*words):
    run("record", "-f", "-F", 999, "-o", "run.trace", *words)
    return stacks.sampled("run.trace")


def record_running(*words):
    """Of a program that prints a line, and then works until it is ended."""
    with started(*AHEAD, *words, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        return record("-p", process.pid, "-d", 0.3)


def explain_fault(name, *flags):
    """Once its workers have started, which crowds the CPUs for a while."""
    words = node(), *flags, FAULTS, name, 60000
    with two_cpus(), started(*AHEAD, *words, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready\n"
        return explain("-p", process.pid, "-d", 1.5)


def explain_service(name, paced=False, pool=4):
    options = {"stdout": subprocess.PIPE, "env": {**os.environ, "UV_THREADPOOL_SIZE": str(pool)}}
    with two_cpus(), started(*AHEAD, node(), FAULTS, name, 0, **options) as server:
        url = f"http://127.0.0.1:{int(server.stdout.readline())}/"
        return explain_under_wrk(url, [server.pid], paced)


# The manual says that Node.js 24 is not held to this bound.
@pytest.mark.parametrize("version", [20, 22])
def test_no_stack_is_impossible_while_code_is_compiled_and_collected(version):
    sampled = record("--", node(version), "--expose-gc", PROGRAMS / "churn.js", 5000)
    # Code that was freed before it could be read has a frame that says so.
    known = [row for row in sampled if all(frame["function"] != "<unknown>" for frame in row[1])]
    calls = stacks.calls(known, "churn.js")
    # Most of its time is the compilers' and the collector's, in other threads.
    assert sum(weight for weight, _ in calls) > 0.1
    assert stacks.impossible_share(calls, CALLEES) < stacks.MOST_IMPOSSIBLE
    kinds = {frame["kind"] for _, frames in known for frame in frames}
    assert {"interpreted", "jit", "inlined"} <= kinds


TIERS = [
    (version, flags)
    for version in VERSIONS
    for flags in ("--max-opt=0", "--always-sparkplug --max-opt=1", "")
] + [(24, "--max-opt=2")]


@pytest.mark.parametrize("version, flags", TIERS)
def test_each_tier_has_the_lines_of_calls(version, flags):
    # Otherwise V8 has no positions for a function until it optimises it.
    words = "--no-enable-lazy-source-positions", *flags.split()
    Path("a b").mkdir()
    Path("a b/main.mjs").write_text(
        "const SECRET = 'a value';\r\n"
        "const table = { lookup: (x) => {\n"
        "  x += SECRET.length;\n"
        "  return JSON.stringify([x, x + 0.5, 'ф']);\n"
        "} };\n"
        "function größe(x) {\n"
        "  if (x < 0) return 1e6;\n"
        "  return table.lookup(x).length;\n"
        "}\n"
        "[60000].forEach((ms) => { console.log(ms);\n"
        "  for (const end = Date.now() + ms; Date.now() < end; )\n"
        "    for (let i = 0; i < 100; i++) größe(i);\n"
        "});\n",
        encoding="utf-8",
    )
    sampled = record_running(node(version), *words, "a b/main.mjs")
    seen = Counter()
    for weight, frames in sampled:
        own = [f for f in frames if f["file"] == str(Path("a b/main.mjs").resolve())]
        seen[tuple((f["function"], f["line"]) for f in own)] += weight if own else 0
    ((first, _),) = seen.most_common(1)
    assert first == (("lookup", 4), ("größe", 8), ("<anonymous:10>", 12), ("<module>", 10))


def test_a_module_without_a_file_does_not_show_its_source():
    source = "console.log(1); const SECRET = Date.now() + 60000; while (Date.now() < SECRET);"
    Path("main.mjs").write_text(f"await import('data:text/javascript,{source}')")
    sampled = record_running(node(), "main.mjs")
    assert stacks.calls(sampled, "<anonymous>") and "SECRET" not in str(sampled)


def own_profile(path, suffix):
    profile = json.loads(Path(path).read_text())
    frames = {each["id"]: each["callFrame"] for each in profile["nodes"]}
    sampled = [frames[number] for number in profile["samples"]]
    return [
        (1, [frame["functionName"] or "unnamed"])
        for frame in sampled
        if frame["url"].endswith(suffix)
    ]


@pytest.mark.parametrize("version", [20, 22])
def test_shares_agree_with_its_own_profiler_on_the_same_run(version):
    flags = "--cpu-prof", "--cpu-prof-name=own.json", "--cpu-prof-interval=500"
    run("record", "-F", 1999, "-o", "run.trace", "--", node(version), *flags, PROGRAMS / "busy.js")
    ours = []
    for row in report("profile", "-g", "-i", "run.trace")["stacks"]:
        names = [frame["function"] or "" for frame in row["frames"]]
        own = [f["function"] for f in row["frames"] if (f["file"] or "").endswith("busy.js")]
        # It has the collector apart from the function that allocates.
        if own and not any("CollectGarbage" in name for name in names):
            ours.append((row["share"], ["unnamed" if own[0].startswith("<") else own[0]]))
    theirs = stacks.shares(own_profile("own.json", "busy.js"))
    assert theirs["totalsByCustomer"] > 0.1
    assert stacks.disagreement(stacks.shares(ours), theirs) < stacks.AGREEMENT


def test_a_flat_profile_has_the_hot_function():
    rows = report("profile", "--", node(20), FAULTS, "hot", 500)["symbols"]
    assert (rows[0]["symbol"], rows[0]["image"]) == ("crunch", "faults.js")


def test_a_real_program_has_its_own_functions():
    Path("main.ts").write_text("export const total: number = [1, 2].reduce((a, b) => a + b);\n")
    compiler = program("system", "tsc"), "--noEmit", "--lib", "es5", "main.ts"
    calls = stacks.calls(record("--", node(), *compiler), "/tsc.js")
    assert sum(weight for weight, names in calls if "executeCommandLine" in names) > 0.05
    assert any("parseSourceFile" in names for _, names in calls)


def test_a_process_that_slept_before_the_trace_in_a_container():
    source = (
        "function keeper() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0) }"
        "require('fs').writeFileSync('ready', ''); keeper()"
    )
    container = "unshare", "--mount", "--pid", "--fork", "--kill-child"
    with started(*container, node(), "-e", source) as outer:
        wait_for(Path("ready").exists)
        sites = report("waits", "--tree", outer.pid, "-d", 1)["sites"]
    assert "keeper" in {site["function"] for site in sites}


def test_a_version_that_is_not_read_has_one_note_and_its_perf_map():
    shell = "sh", "-c", 'echo $$ >pid; exec "$0" --perf-basic-prof "$1" hot 400'
    result = report("profile", "-g", "--", *shell, node(18), FAULTS)
    Path(f"/tmp/perf-{int(Path('pid').read_text())}.map").unlink()
    assert len([note for note in result["notes"] if "run time" in note["note"]]) == 1
    frames = [frame for row in result["stacks"] for frame in row["frames"]]
    named = [frame for frame in frames if "crunch" in (frame["function"] or "")]
    assert named and {frame["image"] for frame in named} == {"[jit]"}


def test_a_hot_function():
    first = first_of(explain_fault("hot"))
    assert (first["id"], first["evidence"]["hot_function"]) == ("single-cpu-saturated", "crunch")


@pytest.mark.parametrize(
    "name, function",
    [("lockComputing", "acquire"), ("lockSleeping", "acquire"), ("lockUnnamed", "open")],
)
def test_a_lock_of_workers(name, function):
    first = first_of(explain_fault(name))
    assert (first["id"], first["evidence"]["function"]) == ("lock-contention", function)


@pytest.mark.parametrize("name", ["lockBrief", "idleConsumers"])
def test_workers_that_wait_for_time_or_for_work_are_healthy(name):
    assert explain_fault(name) == []


@pytest.mark.parametrize(
    "name, function", [("slowHandler", "renderReport"), ("syncCrypto", "checkPassword")]
)
def test_a_handler_that_computes_for_long(name, function):
    first = explain_service(name, paced=True)[0]
    # Which of the two depends on the machine's speed.
    assert first["id"] in ("stall", "event-loop-blocked")
    assert f"{function} (faults.js:" in first["summary"]


def test_a_synchronous_call_has_the_users_function():
    first = explain_service("syncChild")[0]
    assert (first["id"], first["evidence"]["function"]) == ("event-loop-blocked", "askHelper")


def test_a_pool_of_workers_that_is_never_free():
    first = explain_service("waitingWorkers")[0]
    assert (first["id"], first["evidence"]["function"]) == ("bottleneck", "fetchQuote")


def test_libuvs_pool_is_too_small():
    first = first_of(explain_service("threadPool", pool=1))
    assert first["id"] == "single-cpu-saturated" and "UV_THREADPOOL_SIZE" in first["advice"]


def test_libuvs_pool_waits_for_a_slow_writer():
    first = explain_service("slowReads")[0]
    assert (first["id"], first["subject"]["comm"]) == ("bottleneck", "sh")


def test_a_stream_on_a_quiet_pipe_is_not_stuck():
    os.mkfifo("quiet")
    source = "fs.createReadStream('quiet', { flags: 'r+' }).resume(); console.log(1)"
    with started(*AHEAD, node(), "-e", source, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        assert explain("-p", process.pid, "-d", 1) == []


def test_garbage_collection_has_the_function_that_allocates():
    # Each collection is of the whole heap, as when that is nearly full.
    flags = "--gc-global", "--max-semi-space-size=2", "--single-threaded-gc"
    first = explain_fault("garbage", *flags)[0]
    assert first["id"] == "runtime-pause" and "/faults.js:" in first["evidence"]["line"]
