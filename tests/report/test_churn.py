"""Memory under thread churn, where what is kept of ended threads goes to a scratch file."""

import collections
import contextlib
import json
import os
import sqlite3
import subprocess

import pytest
from support import BUILD, CPUWHY, report, run

# Some 20,000 and 60,000 threads: both fill every buffer that has a limit.
SWITCHES = 80_000, 240_000
KEEPERS = "threads", "offcputime", "profile --wall --json", "runqlat -L", "timehist -s"
KEEPERS += "threads --blame", "export --format perfetto"


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    """Each path, and the generator's own figure for the time on a CPU."""
    paths = [tmp_path_factory.mktemp("churn") / "trace" for _ in SWITCHES]
    books = [run(2, 40, n, path, 3, program=BUILD / "generate") for n, path in zip(SWITCHES, paths)]
    return [(path, int(each.stdout.split()[0])) for path, each in zip(paths, books)]


def peak_mib(words, trace):
    """Read while its output is held up, which is after all that it keeps has been sorted."""
    with subprocess.Popen([CPUWHY, *words.split(), "-i", trace], stdout=subprocess.PIPE) as tool:
        tool.stdout.read(1)
        with open(f"/proc/{tool.pid}/status") as status:
            peak_kib = int(status.read().split("VmHWM:")[1].split()[0])
        tool.kill()
    return peak_kib / 1024


@pytest.mark.skipif(b"__asan_init" in CPUWHY.read_bytes(), reason="ASan keeps what is freed")
@pytest.mark.parametrize("words", KEEPERS)
def test_ended_threads_take_no_memory(traces, words):
    """In memory, the 40,000 more would take over 10 MiB."""
    less, more = (peak_mib(words, trace) for trace, _ in traces)
    assert more - less < 5


def test_rows_from_a_scratch_file_are_whole_and_in_order(traces):
    trace, on_cpu_ns = traces[0]
    threads = report("threads", "-i", trace)["threads"]
    times = [row["running_ns"] + row["interrupted_ns"] for row in threads]
    assert len({row["tid"] for row in threads}) == len(threads) > 15_000
    assert times == sorted(times, reverse=True) and sum(times) == on_cpu_ns

    for kind in "comm", "role":
        groups = report("threads", "--by", kind, "-i", trace)["threads"]
        assert sum(row["threads"] for row in groups) == len(threads)
        assert sum(row["running_ns"] + row["interrupted_ns"] for row in groups) == on_cpu_ns

    walls = collections.Counter()
    for row in report("profile", "--wall", "-i", trace)["stacks"]:
        walls[row["tid"]] += row["time_ns"]
    assert walls == {row["tid"]: row["wall_ns"] for row in threads if row["wall_ns"]}


def test_paged_histograms_blame_and_summaries_agree_with_the_threads(traces):
    trace = traces[0][0]
    threads = {row["tid"]: row for row in report("threads", "--blame", "-i", trace)["threads"]}
    for row in threads.values():
        assert sum(holder["queued_ns"] for holder in row["waited_for"]) == row["queued_ns"]
        assert all(each["tid"] in threads for each in row["waited_for"] if each["tid"])
    on_cpu = {tid: row["running_ns"] + row["interrupted_ns"] for tid, row in threads.items()}
    on_cpu = {tid: ns for tid, ns in on_cpu.items() if ns}

    histograms = report("cpudist", "-L", "-i", trace)["histograms"]
    assert all(sum(each["count"] for each in row["buckets"]) == row["count"] for row in histograms)
    for rows in histograms, report("timehist", "-s", "-i", trace)["tasks"]:
        times = [(row["tid"], row["total_ns"] + row["open_ns"]) for row in rows]
        assert [each for each in times if each[1]] == sorted(on_cpu.items())


def test_paged_intervals_add_up_to_their_threads(traces, tmp_path):
    trace, on_cpu_ns = traces[0]
    run("export", "--format", "sqlite", "-i", trace, "-o", tmp_path / "db")
    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as db:
        sums = db.execute("SELECT thread_id, sum(duration_ns) FROM intervals GROUP BY 1").fetchall()
        assert dict(sums) == dict(db.execute("SELECT id, wall_ns FROM threads WHERE wall_ns > 0"))
        running = "SELECT sum(duration_ns) FROM cpu_intervals WHERE thread_id IS NOT NULL"
        assert db.execute(running).fetchone() == (on_cpu_ns,)


def test_without_a_scratch_file_the_result_is_the_same(traces):
    words = "export", "--format", "folded", "--kind", "wall", "-i", traces[0][0]
    assert run(*words, env={**os.environ, "TMPDIR": "/absent"}).stdout == run(*words).stdout


def test_replays_are_the_same_on_one_cpu_and_without_a_scratch_file(tmp_path):
    trace = tmp_path / "trace"
    run(2, 8, 120_000, trace, program=BUILD / "generate")
    words = "whatif", "--cpus", "4", "--json", "-i", trace
    alone = run(
        *words,
        env={**os.environ, "TMPDIR": "/absent"},
        preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]),
    )
    assert alone.stdout == run(*words).stdout
    assert json.loads(alone.stdout)["estimates"][0]["speedup"] > 0
