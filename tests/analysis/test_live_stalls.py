"""Slow moments in a real program, against its own clock."""

import os

import pytest
from live import AHEAD, need_root
from support import MS, report, run


@pytest.fixture
def planted(program):
    """The words that run it on one CPU, and a function for the moments that it then printed."""
    need_root()
    path = program("stalls.c", "gcc", "-O1", "-g", "-pthread")
    pinned = "taskset", "-c", max(os.sched_getaffinity(0))

    def moments():
        with open("moments") as lines:
            return [tuple(map(int, line.split())) for line in lines]

    return [*AHEAD, *pinned, "sh", "-c", 'exec "$@" > moments', "sh", path], moments


def overlap_ns(stall, moment):
    return min(stall["start_ns"] + stall["duration_ns"], moment[1]) - max(
        stall["start_ns"], moment[0]
    )


# The share that a stall has of its moment allows for a loop that reaches it a period late, and for
# a host that takes some of it.
@pytest.mark.parametrize(
    "fault, victim, culprit, function",
    [
        ("burst", "control", "calibrator", "recalibrate"),
        ("lock", "control", "reloader", "rebuild_table"),
        ("handler", "loop", "loop", "render_report"),
    ],
)
def test_a_planted_moment_is_a_stall_with_its_culprit(planted, fault, victim, culprit, function):
    words, moments = planted
    stalls = report("stalls", "--", *words, fault, 1500, 3)["stalls"]
    told = [
        part
        for moment in moments()
        for stall in stalls
        if stall["comm"] == victim and overlap_ns(stall, moment) > (moment[1] - moment[0]) / 2
        for part in stall["parts"]
        if part["culprit"] == culprit and function in (part["stack"] or [])
    ]
    # One of the three may fall in a gap, or the host may have held the victim up at its start.
    assert len(told) >= 2
    assert all(sum(part["ns"] for part in row["parts"]) == row["duration_ns"] for row in stalls)


def test_a_default_recording_has_the_finding(planted):
    words, moments = planted
    run("record", "-o", "lock.trace", "--", *words, "lock", 1500, 1)
    ((start_ns, end_ns),) = moments()
    findings = report("explain", "-i", "lock.trace")["findings"]
    (finding,) = [row for row in findings if row["evidence"].get("culprit") == "reloader"]
    assert (finding["id"], finding["evidence"]["function"]) == ("stall", "rebuild_table")
    assert start_ns - 50 * MS < finding["window"]["start_ns"] < end_ns - 100 * MS
    assert finding["window"]["end_ns"] > end_ns - 50 * MS
