"""In a time namespace, every time is by the clocks that the programs in it read."""

import json
import time
from pathlib import Path

import pytest
from live import need_root, on_all, read_marks
from support import CPUWHY, MS, SECOND, WORKLOAD, report, run, threads

# The clock cannot be set back to before the boot.
OFFSETS = {"ahead": 100000, "behind": -int(time.monotonic()) // 2}
offsets = pytest.mark.parametrize("seconds", OFFSETS.values(), ids=OFFSETS)


def run_shifted(seconds, *words):
    need_root()
    shifts = f"--monotonic={seconds}", f"--boottime={2 * abs(seconds)}"
    return run("--time", "--fork", *shifts, CPUWHY, *words, program="unshare")


@on_all
@offsets
def test_a_thread_is_seen_when_it_says_that_it_ran(backend, seconds):
    act = WORKLOAD, "periodic", "--period", "20ms", "--work", "1ms", "-d", 0.3, "--marks", "marks"
    run_shifted(seconds, "record", *backend, "-o", "trace", "--", *act)
    ((first, *_, last),) = read_marks()
    row = threads("trace", "--time", f"{first.time}ns,{last.time}ns")[first.tid]
    switches = last.voluntary + last.involuntary - first.voluntary - first.involuntary
    assert row["wall_ns"] == last.time - first.time
    assert row["slices"] == switches or 0 < row["unknown_ns"] < row["wall_ns"] / 2
    quality = report("threads", "-i", "trace")["quality"]
    assert quality["late_events"] < 10


@on_all
@offsets
def test_a_window_is_where_it_was_asked_for_and_has_its_events(backend, seconds):
    before_ns = time.monotonic_ns() + seconds * SECOND
    act = WORKLOAD, "periodic", "--period", "5ms", "-d", 20
    run_shifted(seconds, "threads", *backend, "-d", 0.3, "--json", "-o", "out", "--", *act)
    result = json.loads(Path("out").read_text())
    assert before_ns < result["start_ns"] < time.monotonic_ns() + seconds * SECOND
    assert result["end_ns"] - result["start_ns"] == 300 * MS
    (row,) = [row for row in result["threads"] if row["comm"] == "mixer"]
    assert row["slices"] > 1 and row["blocked_ns"] > 0
