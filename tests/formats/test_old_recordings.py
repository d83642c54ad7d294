"""Recordings that earlier versions made open whole, with the totals that they had then."""

import collections
import json

import pytest
import recording as rec
from support import CPU_TERMS, ROOT, THREAD_TERMS, report, run

FIXTURES = ROOT / "tests" / "fixtures"
THREAD_SUMS = [*THREAD_TERMS, "slices", "preemptions", "migrations", "procstat_cpu_ns"]
# A command, its table, the columns that name a row, and those that are added up under that name.
TABLES = [
    ("cpus", "cpus", ["cpu"], [*CPU_TERMS, "steal_ns", "switches", "procstat_busy_ns"]),
    ("threads", "threads", ["tid", "pid", "comm"], THREAD_SUMS),
    ("threads --by cgroup", "threads", ["cgroup"], THREAD_SUMS),
    ("irqs", "irqs", ["kind", "name"], ["count", "total_ns"]),
    ("waits", "sites", ["call", "object"], ["blocked_ns", "count"]),
    ("offcputime", "stacks", ["kernel_frames", "user_frame"], ["off_cpu_ns", "inferred_ns"]),
    ("profile", "symbols", ["image", "symbol"], ["samples"]),
]
COUNTS = "cpus threads switches wakeups migrations forks execs interrupts samples lost".split()

every_fixture = pytest.mark.parametrize("name", ["version-1"])


def totals(trace):
    info = report("info", trace)
    found = {
        "window": [info["start_ns"], info["end_ns"]],
        "counts": [info["counts"][key] for key in COUNTS],
    }
    for command, table, names, sums in TABLES:
        for row in report(*command.split(), "--system-wide", "-i", trace)[table]:
            user = (row.get("stack") or [])[row.get("kernel_frames") :]
            row["user_frame"] = user[0] if user else None
            key = f"{command}: {' '.join(str(row[name]) for name in names)}"
            before = found.get(key, [0] * len(sums))
            found[key] = [total + (row[column] or 0) for total, column in zip(before, sums)]
    return found


def noted(name):
    return json.loads((FIXTURES / f"{name}.json").read_text())


@every_fixture
def test_it_opens_whole_with_the_same_totals(name):
    trace = FIXTURES / f"{name}.trace"
    quality = report("info", trace)["quality"]
    assert not quality["truncated"] and not quality["damaged_parts"]
    assert totals(trace) == noted(name)


@every_fixture
def test_a_copy_in_the_present_format_has_them_too(name):
    run("record", "-i", FIXTURES / f"{name}.trace", "-o", "copy.trace")
    assert totals("copy.trace") == noted(name)


def test_version_1_has_its_counts_by_the_manual_too_and_nearly_every_kind_of_event():
    events = rec.events(FIXTURES / "version-1.trace")
    kinds = collections.Counter(event.kind for event in events)
    counts = dict(zip(COUNTS, noted("version-1")["counts"]))
    inside = events[[event.kind for event in events].index(rec.WINDOW) :]
    assert counts["switches"] == sum(event.kind == rec.SWITCH for event in inside)
    assert counts["lost"] == sum(event.value for event in inside if event.kind == rec.GAP) > 0
    # Only other tools' traces have sched_wakeup.
    assert set(range(rec.WINDOW, rec.MARK + 1)) - kinds.keys() == {rec.WAKEUP}
