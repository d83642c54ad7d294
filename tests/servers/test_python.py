"""A threaded Python program: healthy, behind the interpreter's lock, and behind one of its own."""

import sys

import pytest
from hosting import HERE, explain_program, first_of

pytestmark = pytest.mark.usefixtures("has_bpf")


def threads(*jobs):
    return explain_program(sys.executable, HERE / "threaded.py", 1.5, *jobs)


@pytest.mark.parametrize("jobs", [["wait"] * 4, ["digest"] * 2, ["produce", *["consume"] * 6]])
def test_threads_that_let_go_of_the_interpreter_are_healthy(jobs):
    assert threads(*jobs) == []


@pytest.mark.parametrize("jobs", [["compute"] * 4, ["compute", "wait", "wait", "wait"]])
def test_threads_that_compute_hold_the_interpreter(jobs):
    first = first_of(threads(*jobs))
    assert first["id"] == "lock-contention" and "interpreter's global lock" in first["summary"]


def test_a_lock_that_is_held_over_a_sleep():
    first = threads(*["hold"] * 4)[0]
    assert (first["id"], first["evidence"]["holder_reason"]) == ("lock-contention", "timer")
    assert first["evidence"]["threads"] == pytest.approx(3, abs=0.7)
