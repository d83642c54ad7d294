"""The waits and findings of real Go programs, all stripped."""

import os
import subprocess

import pytest
from go_programs import STRIPPED, VERSIONS, built, line_of
from hosting import explain, explain_program, first_of
from live import AHEAD, need_root, started
from support import report

pytestmark = pytest.mark.usefixtures("has_bpf")

DEPOSIT = "main.(*account).deposit"
# Time for seven readings, of which four must find a queue.
SECONDS = 1.5


def scene(name, version="go"):
    return explain_program(built(version, "scenes.go", STRIPPED), name, SECONDS)


def told(finding):
    return finding["id"], *(finding["evidence"].get(key) for key in ("function", "holder_function"))


@pytest.mark.parametrize("version", VERSIONS)
def test_readers_and_writers_wait_for_one_lock(version):
    found = scene("rwmutex", version)
    assert told(found[0]) == ("lock-contention", "main.(*account).lookUp", "main.audit")
    assert [each["id"] for each in found].count("lock-contention") == 1
    rows = report("waits", "--reason", "lock", "run.trace")["goroutines"]
    assert found[0]["evidence"]["goroutines"] == pytest.approx(sum(r["goroutines"] for r in rows))


@pytest.mark.parametrize("version", VERSIONS)
def test_a_select_that_sends_waits_for_a_pool(version):
    found = scene("pool-select", version)
    assert told(found[0]) == ("bottleneck", "main.orderOrQuit", "main.audit")


@pytest.mark.parametrize(
    "name, expected",
    [
        ("mutex", ("lock-contention", DEPOSIT, "main.mix")),
        ("abandoned", ("stuck", DEPOSIT, None)),
        ("pool", ("bottleneck", "main.order", "main.audit")),
        ("pool-busy", ("bottleneck", "main.order", "main.mix")),
        ("connections", ("bottleneck", "main.borrow", "main.audit")),
        ("tickets", ("bottleneck", "main.admit", "main.audit")),
    ],
)
def test_a_fault_is_the_first_finding(name, expected):
    assert told(scene(name)[0]) == expected


def test_a_hot_function_is_named_whichever_threads_run_it():
    first = first_of(scene("hot"))
    assert (first["id"], first["evidence"]["hot_function"]) == ("single-cpu-saturated", "main.mix")


def test_garbage_collection_names_the_function_that_allocates(monkeypatch):
    monkeypatch.setenv("GOGC", "25")
    assert told(scene("garbage")[0]) == ("runtime-pause", "main.grow", None)


def test_a_healthy_server_has_no_warning():
    assert not scene("server")
    rows = report("waits", "run.trace")["goroutines"]
    waits = {(row["reason"], row["function"]) for row in rows}
    assert {("net", "main.echo"), ("receive", "main.worker"), ("send", "main.leak")} <= waits


def test_a_process_that_runs_already_in_other_namespaces():
    need_root()
    program = built("go", "scenes.go", STRIPPED)
    words = "unshare", "--pid", "--mount", "--kill-child", *AHEAD, program, "mutex-sleep", 60
    with started(*words, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == "ready\n"
        found = explain("--tree", parent.pid, "-d", SECONDS)
    assert told(found[0]) == ("lock-contention", DEPOSIT, "main.audit")
    line = line_of("scenes.go", "deposit's line")
    assert os.path.basename(found[0]["evidence"]["line"]) == f"scenes.go:{line}"
    assert 30 <= found[0]["evidence"]["goroutines"] <= 32
