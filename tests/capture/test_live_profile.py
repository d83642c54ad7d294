"""The profiler on this machine, against what the workload knows of itself."""

import collections
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from live import AHEAD, act, between, on_all, recorder, started, wait_for
from support import BUILD, CPUWHY, MS, SECOND, WORKLOAD, audit_file, by, cannot_run, findings
from support import refusal, report, run

HOT = BUILD / "hot"


def event_of(result):
    (event,) = result.get("audit", result)["events"]
    return event


def check_shares(rows):
    """`own` has what the program printed."""
    own = {name: int(ns) for name, ns in map(str.split, Path("own").read_text().splitlines())}
    for name, nominal in ("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1):
        assert rows[name]["share"] == pytest.approx(own[name] / sum(own.values()), abs=0.03)
        assert rows[name]["share"] == pytest.approx(nominal, abs=0.05)


HOT_INTO_OWN = ["--", "sh", "-c", f"exec {HOT} 2000 > own"]


@on_all
def test_three_functions_have_their_shares_their_lines_and_main(backend):
    result = report("profile", *backend, "-g", "--lines", "-F", 2000, *HOT_INTO_OWN)
    rows = by("symbol", [row for row in result["symbols"] if row["image"] == "hot"])
    check_shares(rows)
    for stack in result["stacks"]:
        if stack["stack"][0] in ("sixty", "thirty", "ten"):
            assert stack["stack"][1:3] == ["timed", "main"] and stack["stack"][-1] == "_start"
    path, number = result["lines"][0]["line"].rsplit(":", 1)
    assert (BUILD / path).read_text().splitlines()[int(number) - 1] == "HOT(sixty, 6)"


@pytest.mark.parametrize("options", [[], ["--call-graph", "dwarf", "-z"]])
def test_perfs_own_profile_reads_as_perf_reads_it(options):
    words = [
        "perf",
        "record",
        "-N",
        "-o",
        "perf.data",
        "-e",
        "cpu-clock",
        "-F",
        "2000",
        *options,
        *HOT_INTO_OWN,
    ]
    if subprocess.run(words, capture_output=True).returncode:
        cannot_run("perf is not allowed to record")
    symbols = report("profile", "-g", "perf.data")["symbols"]
    rows = by("symbol", [row for row in symbols if row["image"] == "hot"])
    check_shares(rows)
    assert ("main" in rows and rows["main"]["total_share"] > 0.95) == bool(options)
    words = "report --stdio --no-children -g none -F sample,sym".split()
    perfs = run(*words, program="perf").stdout
    for name in "sixty", "thirty", "ten":
        assert rows[name]["samples"] == int(re.search(rf"(\d+) +\[\.\] {name}\b", perfs)[1])


def test_work_in_step_with_the_tick_gets_its_share_in_every_second():
    hz = round(SECOND / report("cpus", "-d", "10ms")["source"]["tick_ns"])
    trace, (marks,) = act("periodic", "-d", 10, record=["-F", hz])

    def share(first, last):
        (event,) = audit_file(trace, "-t", first.tid, *between(first, last))
        return event["received"] / (hz * (last.cpu_ns - first.cpu_ns) / SECOND)

    for first, last in zip(marks[::10], marks[10::10]):
        assert share(first, last) == pytest.approx(1, abs=0.5)
    assert share(marks[0], marks[-1]) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("command", ["profile", "audit"])
@on_all
def test_no_thread_of_a_server_is_missed(backend, command):
    with started(*AHEAD, WORKLOAD, "server", "-d", 60) as server:
        wait_for(lambda: len(os.listdir(f"/proc/{server.pid}/task")) > 1)
        event = event_of(report(command, *backend, "--pid", server.pid, "-d", 1.5))
    rows = {int(r["comm"][5:]): r for r in event["threads"] if r["comm"].startswith("conn-")}
    assert len(rows) > 3 and sorted(rows) == list(range(min(rows), max(rows) + 1))
    hz = event["frequency"]
    for number in sorted(rows)[1:-1]:
        assert rows[number]["received"] >= 0.25 * hz * 0.02, rows[number]


def test_a_wall_profile_adds_up_and_finds_the_sleeper():
    result = report("profile", "--wall", "--", WORKLOAD, "lock", "-d", 1)
    sums = collections.Counter()
    for row in result["stacks"]:
        sums[row["tid"]] += row["time_ns"]
    assert sums == {row["tid"]: row["wall_ns"] for row in result["threads"]}
    # The holder and the ticker sleep in the one, and the workers wait for the lock in the other.
    blocked = [row["symbol"] for row in result["symbols"] if row["state"] == "blocked"]
    assert {"act_sleep_until", "take_turns"} <= set(blocked[:3])


def test_a_default_recording_names_the_busy_function():
    run("record", "--", *AHEAD, HOT, 1500)
    assert report("profile", "cpuwhy.trace")["symbols"][0]["symbol"] == "sixty"
    for finding in findings("cpuwhy.trace"):
        if finding["id"] == "single-cpu-saturated" and "tid" in finding["subject"]:
            assert finding["evidence"]["hot_function"] == "sixty"
    run("record", "-f", "--no-profile", "-d", "50ms")
    assert "no sampled event" in refusal("profile", "cpuwhy.trace")


def test_a_stopped_reader_loses_what_it_is_short_of():
    words = ["-F", 1000, "--buffer", "1M", "--", *AHEAD, HOT, 1500]
    with recorder("trace", *words) as process:
        time.sleep(0.3)
        process.send_signal(signal.SIGSTOP)
        time.sleep(1)
        process.send_signal(signal.SIGCONT)
        assert process.wait(60) == 0
    (event,) = audit_file("trace")
    assert event["verdict"] == "biased"
    assert event["lost"] > 5 * abs(event["unexplained"]), event
    assert "sampling-lost" in [finding["id"] for finding in findings("trace")]


@pytest.mark.parametrize("words", [["-e", "cpu-clock:k"], ["-e", "page-faults"], ["-F", 10]])
def test_rare_samples_leave_it_to_interrupts_to_show_up_missed_switches(has_bpf, words):
    assert "hardirq" not in report("audit", *words, "-d", "50ms")["source"]["unseen"]


def test_an_experiment_counts_by_the_ledger_and_by_the_counter():
    event = event_of(report("audit", "-e", "cpu-clock:k", "-c", 1 * MS, *HOT_INTO_OWN))
    own_ms = sum(int(word) for word in Path("own").read_text().split()[1::2]) / MS
    assert event["expected"] >= 0.98 * own_ms
    assert event["excluded"] == pytest.approx(own_ms, rel=0.15)
    assert event["received"] < 0.1 * own_ms

    touch = "import mmap; m = mmap.mmap(-1, 8192 << 12); m.madvise(15); m[::4096] = bytes(8192)"
    event = event_of(
        report("audit", "-e", "page-faults", "-c", 10, "--", sys.executable, "-c", touch)
    )
    assert (event["evidence"], event["verdict"]) == ("counter", "sound")
    assert event["received"] >= 800 and 0 <= event["unexplained"] <= 2 * os.cpu_count()


def test_operfs_words_and_bad_ones():
    words = ["--system-wide", "--callgraph", "-e", "CPU_CLK_UNHALTED:100000:0:1:1", "-d", "0.2"]
    result = run("profile", *words)
    assert ("of cpu-clock" in result.stdout) == ("cannot count cycles" in result.stderr)
    assert re.search(r"sample bogus; it has .*cpu-clock", refusal("profile", "-e", "bogus"))
    for event in "cycles:0", "cycles:x", "cycles:100:0:0:0", "cycles,cpu-clock":
        assert "-e takes" in refusal("audit", "-e", event, status=2)


def test_a_rate_above_the_limit_is_clamped():
    limit = int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())
    for command in "profile", "audit":
        result = run(command, "-F", 10 * limit, "--json", "--", "true")
        assert "too high" in result.stderr
        assert int(re.search(r'"frequency":(\d+)', result.stdout)[1]) <= limit


def test_a_target_that_ends_early_gets_its_profile():
    script = f"read go; exec {HOT} 300"
    with started("sh", "-c", script, stdin=subprocess.PIPE) as target:
        words = [CPUWHY, "profile", "-p", target.pid, "-d", "1h"]
        with started(*words, stdout=subprocess.PIPE) as profiler:
            maps = Path(f"/proc/{profiler.pid}/maps")
            wait_for(lambda: maps.read_text().count("perf_event") >= 2 * os.cpu_count())
            target.communicate("go\n")
            assert re.search(r"hot +sixty", profiler.communicate(timeout=60)[0])
