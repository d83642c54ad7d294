"""top on the running machine, against what the workloads know of themselves."""

import re
import sys
from pathlib import Path

import pytest
import screen
from live import AHEAD, on_all, started, tid_named, wait_for
from screen import names, rows
from support import WORKLOAD, by, check_sums, on_cpu_ns, run, series

pytestmark = pytest.mark.in_company

# Takes tens of thousands of new names a second.
RENAMER = """
import itertools, os, time
comm = os.open("/proc/self/comm", os.O_WRONLY)
for number in itertools.count():
    os.write(comm, b"name%d" % number)
    if number % 500 == 0:
        time.sleep(0.01)
"""
# Is quiet, then switches as fast as it can, and prints how often it did.
BURST = """
import os, resource, time
os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
(ping, to_ping), (pong, to_pong) = os.pipe(), os.pipe()
is_parent = os.fork()
time.sleep(0.2)
for _ in range(60000):
    if is_parent:
        os.write(to_ping, b"x"), os.read(pong, 1)
    else:
        os.read(ping, 1), os.write(to_pong, b"x")
if is_parent:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    open("switches", "w").write(f"{os.getpid()} {usage.ru_nvcsw + usage.ru_nivcsw}")
"""


@on_all
def test_batch_prints_so_many_pages_of_a_process(backend):
    with started(*AHEAD, WORKLOAD, "spin", "--name", "spinner") as spinner:
        tid = tid_named(spinner.pid, "spinner")
        pages = run("top", "-bH", "-n2", "-d0.15", "-p", spinner.pid, *backend).stdout.split("\n\n")
    assert len(pages) == 2
    for page in pages:
        assert "the last 150.0 ms" in page
        row = by("TID", rows(page))[str(tid)]
        terms = [row[term] for term in ("RUN", "IRQ", "QUEUE", "THROT", "BLOCK", "UNKN")]
        assert abs(sum(float(term) for term in terms if term != "-") - 100) <= 0.3
        assert row["BLOCK"] == "0.0" and float(row["%CPU"]) > 0


@pytest.mark.alone
def test_a_burst_during_a_doze_loses_nothing():
    """It writes more than a ring holds, while the reader would otherwise sleep."""
    results = series("top", "-H", "--", *AHEAD, sys.executable, "-c", BURST)
    pid, switches = map(int, Path("switches").read_text().split())
    assert sum(result["quality"]["lost_events"] for result in results) == 0
    own = [row for result in results for row in result["threads"] if row["tid"] == pid]
    assert abs(sum(row["slices"] for row in own) - switches) < switches / 100


@on_all
def test_names_come_and_go_with_no_gap_in_the_trace(backend):
    """So many are freed on the way that a name which was not spared would show as another."""
    with started("sleep", "60") as quiet, started(*AHEAD, sys.executable, "-c", RENAMER) as renamer:
        tid_named(quiet.pid, "sleep")
        results = series("top", "-H", "-n8", "-d0.2", "-p", f"{renamer.pid},{quiet.pid}", *backend)
    for before, result in zip(results, results[1:]):
        check_sums(result)
        assert result["start_ns"] == before["end_ns"]
        threads = by("tid", result["threads"])
        assert threads[quiet.pid]["comm"] == "sleep"
        assert re.fullmatch(r"name\d+", threads[renamer.pid]["comm"])
    assert on_cpu_ns(threads[renamer.pid]) > 0


def test_the_screen_refreshes_pauses_and_takes_stacks_when_asked():
    with started(*AHEAD, WORKLOAD, "lock", "-d", "60") as workload, screen.opened(120, 70) as top:
        tid_named(workload.pid, "ticker")
        before = top.state()
        text = top.start("-H", "-d", "1h", "-p", workload.pid)
        assert {"worker", "holder", "ticker"} < set(names(text)) and "the last 500.0 ms" in text
        top.press("Space", until=lambda now: "the last 500.0 ms" not in now)
        top.press("d", "0.3", "Enter", until="the last 300.0 ms")

        text = top.press("p", until="PAUSED")
        assert "schedule" not in top.press("/", "ticker", "Enter", "Enter", until="from now on")
        assert top.text().splitlines()[0] == text.splitlines()[0]
        text = top.press("p", until=r"nanosleep.* \[k\]$")
        assert re.search(r"% +timer in clock_nanosleep", text)

        workload.kill()
        wait_for(lambda: "is not in this interval" in top.text())
        top.press("q", until="status=0")
        assert top.state() == before
