"""Mistakes that other tools have made in public. Each test names the report, where there is one."""

import recording as rec
from ftrace import BASE_NS, Text
from support import (
    MS,
    SECOND,
    cpus,
    histogram,
    report,
    run,
    series,
    terms_ms,
    threads,
)

A, B, C = 11, 12, 13


def test_idle_is_per_cpu_and_not_a_thread(save):
    """iovisor/bcc#3924, #4011"""
    text = Text().switch(0, 0, A, "S", 0).switch(1, 1, B, "S", 0)
    trace = save(text.switch(3, 1, 0, "R", B).switch(10, 0, 0, "R", A))
    assert threads(trace).keys() == {A, B}
    assert histogram("cpudist", trace)["count"] == 0
    rows = report("cpudist", "-i", trace, "-I", "-L")["histograms"]
    idle = {row["comm"]: row["max_ns"] for row in rows if row["tid"] == 0}
    assert idle == {"swapper/0": 10 * MS, "swapper/1": 2 * MS}


def test_a_spinner_fills_every_interval(save):
    """iovisor/bcc#3973"""
    trace = save(Text().switch(0, 0, 0, "R", A).switch(3000, 0, A, "S", 0))
    parts = series("threads", "-i", trace, "--interval", "1")
    assert [part["threads"][0]["running_ns"] for part in parts] == [SECOND] * 3
    rows = [part["histograms"][0] for part in series("cpudist", "-i", trace, "1")]
    assert [(r["count"], r["total_ns"], r["open_ns"]) for r in rows] == [
        (0, 0, SECOND),
        (0, 0, SECOND),
        (1, 3 * SECOND, 0),
    ]


def test_sleeps_beyond_the_edges_count_up_to_them(save):
    """iovisor/bcc#558"""
    text = Text().mark(0).waking(4, 0, A).switch(4, 0, 0, "R", A).switch(5, 0, A, "S", 0)
    text.waking(6, 0, A).switch(6, 0, 0, "R", A).switch(7, 0, A, "S", 0).mark(10)
    trace = save(text)
    row = threads(trace)[A]
    assert (row["blocked_ns"], row["blocked_open_ns"]) == (8 * MS, 7 * MS)
    assert "8.000+" in run("threads", "-i", trace).stdout
    off = histogram("cpudist", trace, "-O")
    assert (off["count"], off["total_ns"], off["open_count"], off["open_ns"]) == (1, MS, 2, 7 * MS)


def two_threads(pids):
    text = Text({A: "server", B: "worker"}, pids).switch(0, 0, C, "S", A).switch(1, 0, A, "S", B)
    return text.switch(3, 0, B, "S", C).switch(4, 0, C, "S", 0)


def test_a_pid_selects_the_whole_process(save):
    """iovisor/bcc#2607"""
    trace = save(two_threads({B: A}))
    assert threads(trace, "-p", A).keys() == threads(trace, "-p", "server").keys() == {A, B}
    assert histogram("cpudist", trace, "-p", A)["total_ns"] == 3 * MS


def test_a_source_without_process_ids_says_so(save):
    trace = save(two_threads(None))
    assert "no process ids" in run("threads", "-i", trace, "-p", A).stderr
    assert "no process ids" in run("cpudist", "-i", trace, "-P").stderr
    assert threads(trace)[A]["pid"] is None


def test_the_last_slice_belongs_to_a_thread_without_an_id(save):
    """google/orbit#1565"""
    trace = save(
        "swapper     0 [000] 5.000000: sched:sched_switch: prev_comm=swapper/0 prev_pid=0"
        " prev_prio=120 prev_state=R ==> next_comm=job next_pid=11 next_prio=120\n"
        "    :-1    -1 [000] 5.002000: sched:sched_switch: prev_comm=job prev_pid=11"
        " prev_prio=120 prev_state=X ==> next_comm=swapper/0 next_pid=0 next_prio=120\n"
    )
    assert {tid: terms_ms(row) for tid, row in threads(trace).items()} == {A: {"running": 2}}


def test_names_and_ids_are_exact(save):
    """ARM-software/lisa#1608"""
    names = ["Web Content", "a:b: c", "[x] (y)", "a ==> b", "<...>", "x-1 [002]", " pid=7 ", "9"]
    names += ["x prev_pid=1", "x next_pid=2", "comm=z", "naïve 名"]
    text = Text(dict(enumerate(names, 100)), pids={}).mark(0)
    for tid in text.names:
        text.waking(tid, 0, tid).switch(tid, 0, 0, "R", tid).switch(tid + 0.5, 0, tid, "S", 0)
    rows = threads(save(text))
    assert {tid: row["comm"] for tid, row in rows.items()} == text.names
    assert {(row["running_ns"], row["pid"] - tid) for tid, row in rows.items()} == {(MS // 2, 0)}


def test_a_stand_in_is_not_a_name(save):
    content = Text().switch(0, 0, 0, "R", A).waking(1, 0, B).content()
    assert threads(save(content.replace("task11-11", "<...>-11")))[A]["comm"] == "task11"


def test_the_later_of_two_wake_ups_counts(save):
    text = Text().switch(0, 0, A, "S", 0).waking(1, 0, A).waking(400, 0, A)
    trace = save(text.switch(401, 0, 0, "R", A))
    assert terms_ms(threads(trace)[A]) == {"blocked": 400, "queued": 1}
    result = report("runqlat", "-i", trace)
    assert (result["histograms"][0]["max_ns"], result["quality"]["stale_wakeups"]) == (MS, 1)


def test_a_wake_up_from_before_the_sleep_is_stale_too(save):
    text = Text().switch(0, 0, 0, "R", A).waking(1, 0, A).switch(2, 0, A, "S", 0)
    trace = save(text.waking(400, 0, A).switch(401, 0, 0, "R", A))
    assert terms_ms(threads(trace)[A]) == {"running": 2, "blocked": 398, "queued": 1}
    parts = series("threads", "-i", trace, "--interval", "100ms")
    assert sum(part["threads"][0]["queued_ns"] for part in parts) == MS


def test_no_table_fills_up(save):
    """iovisor/bcc#2567, #3389"""
    text = Text().switch(0, 0, 0, "R", 1)
    for tid in range(1, 50_000):
        text.switch(tid / 100, 0, tid, "S", tid + 1)
    trace = save(text.switch(500, 0, 50_000, "S", 0))
    assert len(threads(trace)) == histogram("cpudist", trace)["count"] == 50_000


def test_sparse_and_high_cpu_numbers(save):
    """iovisor/bcc#893"""
    text = Text().switch(0, 2, 0, "R", A).switch(0, 8191, 0, "R", B).mark(1, 2)
    assert cpus(save(text)).keys() == {2, 8191}


def test_an_offline_cpu_is_not_idle(save):
    trace = rec.Recording().snapshot(0, {0: 0, 1: 0}, []).add(0, rec.WINDOW)
    trace.add(2 * MS, rec.IRQ_ENTRY, cpu=1, name="tick").add(3 * MS, rec.IRQ_EXIT, cpu=1)
    trace.add(5 * MS, rec.GAP, cpu=1, flags=rec.GAP_OFFLINE).add(8 * MS, rec.RUNNING, cpu=1)
    trace.end = 10 * MS
    assert terms_ms(cpus(save(trace))[1]) == {"idle": 4, "hardirq": 1, "unknown": 5}
    assert report("explain", "-i", save(trace))["findings"] == []


def test_losses_are_summed_not_counted(save):
    """iovisor/bcc#1496"""
    text = Text().switch(0, 0, 0, "R", A).lost(0, 100).switch(1, 0, A, "S", 0).lost(0, 23).mark(2)
    result = report("info", "-i", save(text))
    assert result["counts"]["lost"] == result["quality"]["lost_events"] == 123


def test_a_stalled_recorder_invents_no_run_and_no_delay(save):
    text = Text().switch(0, 0, B, "R", A).switch(1, 0, A, "R", B).lost(0, 5000)
    trace = save(text.switch(421, 0, B, "R", A).switch(422, 0, A, "R", B))
    assert terms_ms(cpus(trace)[0]) == {"task": 2, "unknown": 420}
    assert [row["unknown_ns"] for row in threads(trace).values()] == [420 * MS] * 2
    assert histogram("cpudist", trace)["max_ns"] == histogram("runqlat", trace)["max_ns"] == MS


def test_no_sleep_is_measured_across_a_gap(save):
    text = Text().switch(0, 0, A, "S", 0).lost(0, 9).waking(420, 0, A).switch(421, 0, 0, "R", A)
    assert histogram("cpudist", save(text), "-O")["count"] == 0


def test_an_overflow_hides_sleepers_until_the_task_snapshot(save):
    """A, asleep at both ends, may have run in between; B ran elsewhere; C died unseen."""
    known = [(A, A, "a", rec.SLEEPING, 0), (B, B, "b", rec.RUNNABLE, 1)]
    trace = rec.Recording().snapshot(BASE_NS, {0: 0, 1: B}, known + [(C, C, "c", rec.SLEEPING, 0)])
    trace.add(BASE_NS, rec.WINDOW).add(BASE_NS + 2 * MS, rec.GAP, flags=rec.GAP_OVERFLOW, value=7)
    trace.add(BASE_NS + 6 * MS, rec.RESUME).add(BASE_NS + 6 * MS, rec.RUNNING)
    trace.snapshot(BASE_NS + 7 * MS, {}, known).end = BASE_NS + 10 * MS
    assert {tid: terms_ms(row) for tid, row in threads(save(trace)).items()} == {
        A: {"blocked": 5, "unknown": 5},
        B: {"running": 10},
        C: {"blocked": 2, "unknown": 5},
    }
    assert terms_ms(cpus(save(trace))[0]) == {"idle": 6, "unknown": 4}
