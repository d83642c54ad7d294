"""`metrics` on generated traces: its counters are the ledger's, and its file is always whole."""

import os
import re
import resource
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest
import recording as rec
from exposition import Metrics, parse_series
from ftrace import Text
from live import started, wait_for
from scene import THROTTLED, Scene, sleeping_holder
from schedule import Schedule
from support import CPU_TERMS, CPUWHY, MS, ROOT, SECOND, THREAD_TERMS, findings, histogram
from support import cpus, refusal, run, series, threads

A, B = 11, 12
MINUTE_MS = 60_000


def results(trace, *words):
    return parse_series(run("metrics", "-i", trace, *words).stdout)


def metrics(trace, *words):
    (result,) = results(trace, *words)
    return result


def running(result):
    return result.by("cgroup", "cgroup_seconds_total", state="running")


def grouped(*paths):
    """A thread in each cgroup, from A up."""
    scene = Scene({A + n: f"task{n}" for n in range(len(paths))})
    for n, path in enumerate(paths):
        scene.add(0, rec.CGROUP, tid=A + n, name=path)
    return scene


def work(scene, tid, start_ms, ms):
    return scene.start(start_ms, tid).sleep(start_ms + ms, "timer")


def throttled():
    """Each 100 ms of a second: A runs 10, is throttled for 88, and waits 2 for B."""
    scene = Scene({A: "spinner", B: "neighbour"}, pids={A: A, B: B}).start(0, A)
    scene.add(0, rec.CGROUP, tid=A, name="/limited")
    for at in range(0, 1000, 100):
        scene.switch(at + 10, 0, 0, THROTTLED).start(at + 98, B)
        scene.add(at + 100, rec.THROTTLE, tid=A, value=88 * MS).sleep(at + 100, "timer", next=A)
    return scene


@pytest.fixture(scope="module")
def truth():
    return Schedule(2, 3, steps=3000, longest_step=400_000)


@pytest.mark.parametrize("words", [[], ["--interval", "7ms"]])
def test_the_counters_equal_the_generators_books(truth, save, words):
    last = results(save(truth.text), *words)[-1]
    assert last.value("traced_seconds_total") * SECOND == truth.now
    for id, cpu in truth.cpus.items():
        assert last.terms("cpu_seconds_total", cpu=id) == {t: cpu.books[t] for t in CPU_TERMS}
        assert last.value("cpu_switches_total", cpu=id) == cpu.books["switches"]
    terms = last.terms("thread_seconds_total")
    for term in "running_ns", "interrupted_ns", "queued_ns", "unknown_ns":
        assert terms[term] == sum(thread.books[term] for thread in truth.threads)

    for name, lengths in ("runqueue_wait", truth.waits), ("slice_duration", truth.slices):
        buckets = last.by("le", f"{name}_seconds_bucket")
        assert buckets == {le: sum(ns <= Decimal(le) * SECOND for ns in lengths) for le in buckets}
        assert last.value(f"{name}_seconds_count") == buckets["+Inf"] == len(lengths)
        assert last.value(f"{name}_seconds_sum") * SECOND == sum(lengths)


@pytest.mark.parametrize("scope", ["all", "thread", "time"])
def test_a_scope_means_what_it_does_in_the_reports(truth, save, scope):
    trace = save(truth.text)
    words = {
        "all": [],
        "thread": ["-t", truth.threads[1].tid],
        "time": ["--time", "+0.02,+0.09"],
    }[scope]
    result = metrics(trace, *words)
    (rows,) = [part["threads"] for part in series("threads", "-i", trace, *words)]
    sums = {term: sum(row[term] for row in rows) for term in set(THREAD_TERMS) - {"throttled_ns"}}
    assert result.terms("thread_seconds_total") == sums
    assert len(result.by("cpu", "cpu_switches_total")) == 3
    for name, command in ("runqueue_wait", "runqlat"), ("slice_duration", "cpudist"):
        assert result.value(f"{name}_seconds_count") == histogram(command, trace, *words)["count"]


def test_with_cpus_only_the_time_there_counts_whatever_the_interval(truth, save):
    trace, cpu = save(truth.text), max(truth.cpus)
    result = metrics(trace, "-C", cpu)
    terms = result.terms("thread_seconds_total")
    assert result.by("cpu", "cpu_switches_total").keys() == {str(cpu)}
    books = truth.cpus[cpu].books
    on_cpu_ns = terms["running_ns"] + terms["interrupted_ns"]
    assert 0 < books["task_ns"] <= on_cpu_ns <= truth.now - books["idle_ns"]
    assert results(trace, "-C", cpu, "--interval", "7ms")[-1].terms("thread_seconds_total") == terms
    for name, command in ("runqueue_wait", "runqlat"), ("slice_duration", "cpudist"):
        assert (
            result.value(f"{name}_seconds_count") == histogram(command, trace, "-C", cpu)["count"]
        )


def test_a_bucket_includes_its_bound(save):
    scene = work(work(grouped("/"), A, 1, 1), A, 5, 1.000001)
    buckets = metrics(save(scene)).by("le", "slice_duration_seconds_bucket")
    assert [buckets[le] for le in ("0.0003", "0.001", "0.003")] == [0, 1, 2]


def test_what_the_source_cannot_see_is_absent(save):
    result = metrics(save(Text().switch(0, 0, 0, "R", A).switch(5, 0, A, "S", 0).mark(8)))
    assert result.terms("cpu_seconds_total") == {"task_ns": 5e6, "idle_ns": 3e6, "unknown_ns": 0}
    assert not {"interrupted_ns", "throttled_ns"} & result.terms("thread_seconds_total").keys()
    assert not [name for name in result.types if re.search("cgroup|steal|runqueue|process", name)]


def test_losses_and_steal(save):
    text = Text().switch(0, 0, 0, "R", A).mark(2).lost(0, 70).switch(6, 0, B, "S", 0).mark(9)
    result = results(save(text), "--interval", "4ms")[-1]
    assert (result.value("lost_events_total"), result.value("gaps_total")) == (70, 1)
    assert result.terms("cpu_seconds_total")["unknown_ns"] == cpus(save(text))[0]["unknown_ns"] > 0

    scene = grouped("/")
    for n in range(11):
        scene.trace.procstat(n * 100 * MS, 0, user=0, idle=n * 90 * MS, steal=n * 10 * MS)
    result = results(save(scene), "--interval", "250ms")[-1]
    assert result.value("cpu_steal_seconds_total") == Decimal("0.1")


def test_a_cgroup_under_a_quota(save):
    trace = save(throttled())
    result = results(trace, "--interval", "330ms")[-1]
    row = threads(trace)[A]
    assert row["throttled_ns"] == 880 * MS
    assert result.terms("cgroup_seconds_total", cgroup="/limited") == {
        term: row[term] for term in THREAD_TERMS
    }
    assert result.by("cgroup", "cgroup_slices_total") == {"/limited": 10, "other": 10}
    assert result.by("cgroup", "cgroup_preemptions_total") == {"/limited": 10, "other": 0}


def test_a_thread_that_moves_leaves_its_time_behind(save):
    scene = work(grouped("/old"), A, 0, 10).add(20, rec.CGROUP, tid=A, name="/new")
    trace = save(work(scene, A, 30, 500))
    assert running(metrics(trace)) == {"/old": Decimal("0.01"), "/new": 0.5, "other": 0}
    assert running(metrics(trace, "--cgroup", "/new")) == {"/new": 0.5, "other": 0}


def test_any_bytes_make_a_label_of_their_own(save):
    paths = ['/a"b', "/a\\b", "/a\nb", "/a%0Ab", "/\udcff", "/\udcfe", "/é\x1b[2J", '/"} 1\n# x']
    result = metrics(save(work(grouped(*paths, "other"), A, 0, 1)))
    assert running(result).keys() == {*paths, "other"}


def test_the_busiest_cgroups_are_named_and_the_rest_summed(save):
    scene = grouped(*(f"/{n}" for n in range(120)))
    for n in range(120):
        work(scene, A + n, 1000 * n, n)
    trace = save(scene)
    few = metrics(trace, "--max-cgroups", 2)
    rest = sum(range(118))
    assert {path: 1000 * s for path, s in running(few).items()} == {
        "/119": 119,
        "/118": 118,
        "other": rest,
    }
    assert few.value("other_cgroups") == 118
    assert len(running(metrics(trace))) == 101


def test_labels_stay_bounded_and_no_time_is_dropped_under_churn(save):
    """Every 5 s for half an hour, a job works for a second in a new cgroup."""
    scene = grouped("/steady", "/0")
    for n in range(360):
        work(scene, A, 5000 * n, 2000).add(5000 * n + 2000, rec.CGROUP, tid=B, name=f"/{n}")
        work(scene, B, 5000 * n + 3000, 1000)
    totals = {}
    for result in results(save(scene), "--max-cgroups", 4, "--interval", 20):
        assert "/steady" in running(result) and len(running(result)) <= 5
        totals.update(running(result))
        assert sum(totals.values()) == result.value("thread_seconds_total", state="running")
    assert totals["/steady"] == 720
    assert 10 < len(totals) <= 2 + 3 * 31  # a place changes hands once a minute at most


def test_a_cgroup_that_returns_to_its_place_goes_on_from_its_total(save):
    scene = grouped("/a", "/b")
    for tid, minute in (A, 0), (B, 3), (A, 6):
        work(scene, tid, minute * MINUTE_MS, 20_000 if minute else 30_000)
    seen = [running(r) for r in results(save(scene), "--max-cgroups", 1, "--interval", 60)]
    assert seen == [
        *[{"/a": 30, "other": 0}] * 3,
        *[{"/b": 20, "other": 0}] * 3,
        {"/a": 50, "other": 0},
    ]


def test_a_cgroup_without_threads_goes_after_five_minutes(save):
    scene = grouped("/brief", "/asleep").start(0, A).switch(10, 0, 0, rec.DEAD)
    seen = [running(r) for r in results(save(scene.end(7 * MINUTE_MS)), "--interval", 60)]
    assert ["/brief" in each for each in seen] == [True] * 5 + [False] * 2
    assert "/asleep" in seen[-1]


def test_a_finding_is_active_while_it_lasts(save):
    trace = save(throttled().sleep(1000, "timer").end(2000))
    during, after = results(trace, "--interval", 1)
    (finding,) = findings(trace, "--time", "+0,+1")
    assert during.findings() == {("cgroup-throttled", finding["severity"])}
    assert not after.findings()
    assert during.samples.keys() == after.samples.keys()
    impacts = after.by("finding", "finding_impact_seconds_total")
    assert impacts.pop("cgroup-throttled") * SECOND == finding["impact_ns"]
    assert set(impacts.values()) == {0}


def test_the_manual_lists_exactly_the_metrics(save):
    manual = (ROOT / "docs" / "cpuwhy-metrics.1.scd").read_text()
    scene = throttled()
    scene.trace.info["realtime_offset_ns"] = 10**18
    for n in range(2):
        scene.trace.procstat(n * SECOND, 0, user=0, idle=n * SECOND)
    result = metrics(save(scene), "--interval", 1)
    assert result.value("last_update_timestamp_seconds") == 10**9 + 1
    live_only = {"process_cpu_seconds_total", "process_resident_memory_bytes"}
    assert set(re.findall(r"\*cpuwhy_(\w+)\*", manual)) == result.types.keys() | live_only
    used = re.findall(r"cpuwhy_(\w+?)(?:_bucket)?\b", (ROOT / "dist" / "alerts.yml").read_text())
    assert used and set(used) <= result.types.keys()


def test_the_file_is_replaced_whole_and_anyone_may_read_it(save):
    trace, path = save(throttled()), Path("out/cpuwhy.prom")
    path.parent.mkdir()
    path.write_text("old")
    with open(path) as reader:
        run("metrics", "-i", trace, "-o", path, umask=0o077)
        assert reader.read() == "old"
    assert path.read_text() == run("metrics", "-i", trace).stdout
    assert path.stat().st_mode & 0o777 == 0o644
    assert os.listdir("out") == [path.name]


def limit_files(size, pid=0):
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_with_no_room_it_warns_keeps_the_old_file_and_goes_on_counting():
    path, text = Path("cpuwhy.prom"), Text()
    words = CPUWHY, "metrics", "-i", "-", "--interval", 1, "-o", path
    with started(*words, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:

        def feed(start_ms, end_ms):
            for ms in range(start_ms, end_ms, 2):
                text.switch(ms, 0, 0, "R", A).switch(ms + 1, 0, A, "S", 0)
            process.stdin.write(text.content())
            process.stdin.flush()
            text.lines.clear()

        feed(0, 1900)
        wait_for(path.exists)
        limit_files(1000, process.pid)
        feed(1900, 4900)
        assert re.search("cannot write cpuwhy.prom: .* goes on", process.stderr.readline())
        assert Metrics(path.read_text()).value("traced_seconds_total") == 1
        limit_files(resource.RLIM_INFINITY, process.pid)
        feed(4900, 6000)
        assert process.communicate()[1] == "cpuwhy: cpuwhy.prom is up to date again\n"
        assert process.returncode == 0
    result = Metrics(path.read_text())
    assert result.value("cpu_seconds_total", state="task") == 3
    assert 1 <= result.value("write_failures_total") <= 3
    assert os.listdir() == [path.name]


def test_a_last_write_that_fails_is_a_failure(save):
    words = "metrics", "-i", save(throttled())
    assert "cannot write x" in refusal(*words, "-o", "x", preexec_fn=lambda: limit_files(1000))
    assert not list(Path().glob("x*"))
    assert "No space left" in refusal(*words, "-o", "/dev/full")


@pytest.mark.parametrize("command,flag", [("metrics", "-o"), ("watch", "--metrics")])
def test_a_wrong_place_is_refused_at_once(save, command, flag):
    trace = save(throttled())
    Path("kept").write_text("precious")
    Path("link").symlink_to("kept")
    causes = {"no/x": "No such file", trace: "the input too", "link": "a symbolic link"}
    for path, cause in causes.items():
        line = refusal(command, "-i", trace, flag, path)
        assert cause in line and line.endswith(f"give {flag} another file")
    assert Path("link").read_text() == "precious"


def test_watch_keeps_the_same_metrics_while_it_saves(save):
    trace = save(sleeping_holder(30))
    words = "-i", trace, "--interval", 1, "--max-cgroups", 1
    run("watch", *words, "--when", "blocked>50ms", "-o", "saved", "--metrics", "both.prom")
    run("metrics", *words, "-o", "alone.prom")
    assert len(list(Path("saved").glob("*.trace"))) == 1
    both = Metrics(Path("both.prom").read_text())
    assert both.samples == Metrics(Path("alone.prom").read_text()).samples
    assert {id for id, _ in both.findings()} == {"lock-contention"}
    assert "ordinary file" in refusal("watch", "-i", trace, "--metrics", "-", status=2)
    assert "for --metrics" in refusal("watch", "-i", trace, "--max-cgroups", 1, status=2)
