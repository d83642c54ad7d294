"""The rules of cpuwhy-ledger(7), each on a few lines of trace."""

import pytest
import recording as rec
from ftrace import Text
from support import MS, cpus, histogram, report, series, terms_ms, threads

A, B, C = 11, 12, 13


def quality(trace):
    return {key: n for key, n in report("cpus", "-i", trace)["quality"].items() if n}


def test_a_wake_up_divides_blocked_from_queued(save):
    text = Text().switch(0, 0, 0, "R", A).switch(2, 0, A, "S", B).waking(5, 0, A)
    trace = save(text.switch(9, 0, B, "R+", A).switch(10, 0, A, "S", B))
    rows = threads(trace)
    assert terms_ms(rows[A]) == {"running": 3, "blocked": 3, "queued": 4}
    assert terms_ms(rows[B]) == {"unknown": 2, "running": 7, "queued": 1}
    assert [(rows[t]["slices"], rows[t]["preemptions"]) for t in (A, B)] == [(2, 0), (1, 1)]


def test_threads_whose_ids_share_their_low_bits_are_kept_apart(save):
    twin = A + 2**16
    text = Text().switch(0, 0, 0, "R", A).switch(2, 0, A, "S", twin).waking(5, 0, A)
    text.switch(9, 0, twin, "X", A).switch(10, 0, A, "S", 0).mark(12)
    rows = threads(save(text))
    assert terms_ms(rows[A]) == {"running": 3, "blocked": 5, "queued": 4}
    assert terms_ms(rows[twin]) == {"unknown": 2, "running": 7}


def test_a_hardirq_inside_a_softirq_is_hardirq(save):
    text = Text().switch(0, 0, 0, "R", A).enter(1, 0, "soft", 3).irq(2, 3, 0)
    trace = save(text.leave(6, 0, "soft", 3).switch(10, 0, A, "S", 0).irq(11, 13, 0).mark(20))
    assert terms_ms(cpus(trace)[0]) == {"task": 5, "hardirq": 3, "softirq": 4, "idle": 8}
    assert terms_ms(threads(trace)[A]) == {"running": 5, "interrupted": 5, "blocked": 10}
    assert histogram("cpudist", trace)["total_ns"] == 10 * MS


def test_softirqs_are_ksoftirqds_own_work(save):
    text = Text({A: "ksoftirqd/0"}).switch(0, 0, 0, "R", A).enter(1, 0, "soft", 3).irq(2, 3, 0)
    trace = save(text.leave(9, 0, "soft", 3).switch(10, 0, A, "S", 0))
    assert terms_ms(cpus(trace)[0]) == {"task": 2, "hardirq": 1, "softirq": 7}
    assert terms_ms(threads(trace)[A]) == {"running": 9, "interrupted": 1}


def test_a_preempted_softirq_goes_with_its_thread(save):
    text = Text().switch(0, 0, 0, "R", A).enter(1, 0, "soft", 3).switch(2, 0, A, "R+", B)
    trace = save(text.switch(7, 0, B, "S", A).leave(9, 0, "soft", 3).mark(10))
    assert terms_ms(cpus(trace)[0]) == {"task": 7, "softirq": 3}
    assert not quality(trace)


def test_what_a_source_cannot_see_is_null(save):
    trace = save(Text().switch(0, 0, 0, "R", A).switch(1, 0, A, "S", 0).switch(5, 0, 0, "R", A))
    result = report("threads", "-i", trace)
    (row,) = result["threads"]
    assert {"wakeups", "hardirq", "softirq", "throttled"} <= set(result["source"]["unseen"])
    assert [row[k] for k in ("interrupted_ns", "throttled_ns", "procstat_cpu_ns")] == [None] * 3
    assert terms_ms(row) == {"running": 1, "blocked": 4}
    unseen = ("hardirq_ns", "softirq_ns", "steal_ns", "procstat_busy_ns")
    assert [cpus(trace)[0][key] for key in unseen] == [None] * 4


def test_a_cpu_is_unknown_before_its_first_event(save):
    trace = save(Text().switch(0, 0, 0, "R", A).switch(4, 1, B, "S", 0).mark(10))
    assert terms_ms(cpus(trace)[1]) == {"unknown": 4, "idle": 6}
    assert terms_ms(threads(trace)[B]) == {"unknown": 4, "blocked": 6}
    assert histogram("cpudist", trace)["count"] == 0


def test_queued_never_starts_before_the_switch_out(save):
    text = Text().switch(0, 0, 0, "R", A).mark(0, 1).waking(2, 1, A, 0).switch(3, 0, A, "S", 0)
    trace = save(text.switch(5, 0, 0, "R", A))
    assert terms_ms(threads(trace)[A]) == {"running": 3, "queued": 2}


def test_a_wake_up_of_a_running_thread_is_ignored(save):
    text = Text().switch(0, 0, 0, "R", A).waking(1, 0, A).wakeup(1, 0, A).switch(3, 0, A, "S", 0)
    trace = save(text.waking(8, 0, A).wakeup(8.5, 0, A).switch(9, 0, 0, "R", A))
    assert terms_ms(threads(trace)[A]) == {"running": 3, "blocked": 5, "queued": 1}
    assert not quality(trace)


def test_sched_wakeup_serves_where_there_is_no_sched_waking(save):
    text = Text().switch(0, 0, A, "S", 0).wakeup(4, 0, A).switch(5, 0, 0, "R", A)
    assert terms_ms(threads(save(text))[A]) == {"blocked": 4, "queued": 1}


def test_a_switch_in_needs_no_wake_up(save):
    text = Text().switch(0, 0, A, "S", 0).waking(1, 0, B).switch(5, 0, 0, "R", A)
    trace = save(text)
    assert terms_ms(threads(trace)[A]) == {"blocked": 5}
    assert quality(trace) == {"missed_wakeups": 1}


def test_a_migration_does_not_wake_a_sleeper(save):
    text = Text().switch(0, 0, A, "S", 0).mark(0, 1).migrate(1, 1, A, 0, 1).waking(6, 1, A)
    row = threads(save(text.switch(7, 1, 0, "R", A)))[A]
    assert (terms_ms(row), row["migrations"]) == ({"blocked": 6, "queued": 1}, 1)


def test_a_move_counts_without_its_event(save):
    text = Text().switch(0, 0, A, "R", 0).mark(0, 1).switch(1, 1, 0, "R", A).mark(2)
    assert threads(save(text))[A]["migrations"] == 1


def test_a_reused_tid_is_a_new_thread(save):
    text = Text({A: "old"}).switch(0, 0, 0, "R", A).switch(2, 0, A, "X", B)
    text.names[A] = "new"
    text.fork(5, 0, A).wakeup_new(5, 0, A).switch(6, 0, B, "S", A).mark(10)
    rows = report("threads", "-i", save(text), "-t", A)["threads"]
    assert {row["comm"]: terms_ms(row) for row in rows} == {
        "old": {"running": 2},
        "new": {"queued": 1, "running": 4},
    }


def test_a_thread_that_runs_exec_takes_the_id_of_its_process(save):
    text = Text().switch(0, 0, A, "S", B).waking(1, 0, A).mark(1, 1).switch(1, 1, 0, "R", A)
    text.switch(2, 1, A, "Z", 0).running[0] = A
    text.line(3, 0, "sched_process_exec", f"filename=/bin/true pid={A} old_pid={B}")
    trace = save(text.switch(8, 0, A, "X", 0))
    rows = report("threads", "-i", trace)["threads"]
    assert [(row["tid"], row["running_ns"]) for row in rows] == [(A, 8 * MS), (A, MS)]
    assert not quality(trace)


@pytest.mark.parametrize("first_sign", ["rename", "switch", "old leader"])
def test_the_ids_are_traded_before_the_exec_event(save, first_sign):
    text = Text(pids={B: A}).switch(0, 0, 0, "R", B).switch(0, 1, 0, "R", A).mark(0)
    text.line(1, 1, "sched_process_exit", f"comm=task{A} pid={A} prio=120").running[0] = A
    text.names[B] = text.names[A] = f"task{A}"
    if first_sign == "rename":
        text.line(2, 0, "task_rename", f"pid={A} oldcomm=x newcomm=task{A} oom_score_adj=0")
    if first_sign == "switch":
        text.switch(2, 0, A, "R", 0).switch(2, 0, 0, "R", A)
    text.switch(3, 1, B, "X", 0)
    text.line(4, 0, "sched_process_exec", f"filename=/bin/true pid={A} old_pid={B}")
    trace = save(text.switch(8, 0, A, "X", 0))
    assert {t: terms_ms(r) for t, r in threads(trace).items()} == {
        A: {"running": 8},
        B: {"running": 3},
    }
    assert not quality(trace)


def test_an_unannounced_prev_is_a_gap(save):
    text = Text().switch(0, 0, B, "S", A).switch(6, 0, B, "S", 0).waking(8, 0, A)
    trace = save(text.switch(9, 0, 0, "R", A).mark(10))
    assert terms_ms(cpus(trace)[0]) == {"unknown": 6, "idle": 3, "task": 1}
    rows = threads(trace)
    assert terms_ms(rows[A]) == {"unknown": 8, "queued": 1, "running": 1}
    assert terms_ms(rows[B]) == {"unknown": 6, "blocked": 4}
    assert histogram("cpudist", trace)["count"] == 0
    assert quality(trace) == {"missed_switches": 1}


def test_a_missed_switch_leaves_a_bystander_queued(save):
    text = Text().switch(0, 0, C, "R", A).switch(6, 0, B, "S", C)
    assert terms_ms(threads(save(text))[C]) == {"queued": 6}
    assert histogram("runqlat", save(text))["count"] == 0


def test_a_thread_cannot_be_on_two_cpus(save):
    trace = save(Text().switch(0, 0, 0, "R", A).mark(0, 1).switch(4, 1, 0, "R", A).mark(10, 1))
    assert terms_ms(cpus(trace)[0]) == {"unknown": 10}
    assert terms_ms(threads(trace)[A]) == {"unknown": 4, "running": 6}


def test_a_gap_spares_the_other_cpus(save):
    text = Text().switch(0, 0, 0, "R", A).switch(0, 1, C, "S", B).lost(0, 5)
    trace = save(text.switch(6, 0, A, "S", 0).switch(10, 1, B, "S", 0))
    rows = threads(trace)
    assert (terms_ms(rows[B]), terms_ms(rows[C])) == ({"running": 10}, {"blocked": 10})
    assert terms_ms(rows[A]) == {"unknown": 6, "blocked": 4}


def test_half_an_interrupt_is_unknown_time(save):
    text = Text().switch(0, 0, 0, "R", A).irq(1, 2, 0).leave(5, 0, "device", 24)
    trace = save(text.enter(6, 0, "device", 24, "eth0").switch(10, 0, A, "S", 0))
    assert terms_ms(cpus(trace)[0]) == {"task": 2, "hardirq": 1, "unknown": 7}
    assert terms_ms(threads(trace)[A]) == {"running": 2, "interrupted": 1, "unknown": 7}
    assert quality(trace) == {"unpaired_irqs": 2}


def test_an_event_slightly_out_of_order_is_counted(save):
    text = Text().switch(0, 0, 0, "R", A).mark(0, 1).switch(5, 1, 0, "R", B)
    trace = save(text.switch(4.999, 0, A, "S", 0).mark(6))
    assert terms_ms(cpus(trace)[0]) == {"task": 5, "idle": 1}
    assert quality(trace) == {"late_events": 1}


def test_a_softirq_without_its_exit_does_not_follow_a_sleeper(save):
    text = Text().switch(0, 0, 0, "R", A).irq(0, 1, 0, "soft", 1).enter(1, 0, "soft", 3)
    trace = save(text.switch(100, 0, A, "S", 0).switch(110, 0, 0, "R", A).mark(200))
    assert terms_ms(cpus(trace)[0]) == {"softirq": 1, "unknown": 99, "idle": 10, "task": 90}


def test_a_hardirq_without_its_exit_does_not_last_until_the_next(save):
    text = Text().switch(0, 0, 0, "R", A).irq(0, 1, 0).enter(1, 0, "device", 24, "eth0")
    trace = save(text.irq(99, 100, 0, "vector", 236, "local_timer"))
    assert terms_ms(cpus(trace)[0]) == {"hardirq": 2, "unknown": 98}


def test_entries_alone_show_no_interrupt_time(save):
    trace = save(Text().switch(0, 0, 0, "R", A).enter(1, 0, "device", 24, "eth0").mark(1000))
    assert (cpus(trace)[0]["hardirq_ns"], terms_ms(cpus(trace)[0])) == (None, {"task": 1000})


def test_a_thread_can_be_moved_before_its_first_wake_up(save):
    text = Text().switch(0, 0, 0, "R", A).fork(1, 0, B).migrate(1, 0, B, 0, 1)
    trace = save(text.wakeup_new(2, 0, B, 1).mark(2, 1).switch(3, 1, 0, "R", B))
    assert terms_ms(threads(trace)[B]) == {"blocked": 1, "queued": 1}


@pytest.mark.parametrize("reported", [True, False])
def test_a_gap_that_shows_only_after_the_part_asked_for(save, reported):
    text = Text().switch(0, 0, 0, "R", A).switch(0, 1, 0, "R", B).mark(900)
    text.lost(1, 5).switch(1000, 1, B, "S", 0) if reported else text.switch(1000, 1, C, "S", 0)
    rows = cpus(save(text), "--time", "+0,+0.8")
    assert [terms_ms(row) for row in rows.values()] == [{"task": 800}, {"unknown": 800}]


def test_an_overtaking_wake_up_is_queued_time_in_every_interval(save):
    trace = rec.Recording().snapshot(0, {0: A, 1: 0}, [(A, A, "a", rec.RUNNABLE, 0)])
    trace.add(0, rec.WINDOW)
    trace.add(MS, rec.WAKING, cpu=1, tid=A).switch(2 * MS, 0, A, rec.SLEEPING | 16, 0)
    trace.switch(30 * MS, 0, 0, rec.RUNNABLE, A)
    parts = series("threads", "-i", save(trace), "--interval", "10ms")
    assert [part["threads"][0]["queued_ns"] for part in parts] == [8 * MS, 10 * MS, 10 * MS]
