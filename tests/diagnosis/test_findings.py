"""Each finding on a machine that has the problem, and on a near twin that does not."""

import random
import shlex

import pytest
import recording as rec
from ftrace import Text
from sampled import Sampled
from scene import PID, Scene, stack
from support import MS, SECOND, US, findings, report, run, terms_ms, threads

A, B = 11, 12
USER_TICK = 10 * MS


def ids(trace, *words):
    return [finding["id"] for finding in findings(trace, *words)]


def periodic(period, tick, seconds=20, sampled_process=False, work=0.2):
    """One periodic thread on CPU 1, and the counters of a kernel that samples at each tick."""
    jitter = random.Random(1).randrange
    end = seconds * SECOND
    trace = rec.Recording(tick_ns=tick)
    trace.snapshot(0, {0: 0, 1: 0}, [(A, A, "mixer", rec.SLEEPING, 1)]).add(0, rec.WINDOW)
    runs = []
    for due in range(tick // 2, end - 2 * period, period):
        start = due + jitter(10 * US, 60 * US)
        runs.append((start, start + int(work * period)))
        trace.add(start - 5 * US, rec.WAKING, cpu=1, tid=A).switch(start, 1, 0, rec.RUNNABLE, A)
        trace.switch(runs[-1][1], 1, A, rec.SLEEPING, 0)

    for now in range(0, end + 1, 500 * MS):
        over = [(start, min(stop, now)) for start, stop in runs if start < now]
        sampled = sum((stop // tick - start // tick) * tick for start, stop in over)
        exact = sum(stop - start for start, stop in over)
        trace.procstat(now, 0, user=0, idle=now)
        trace.procstat(now, 1, user=sampled, idle=now - sampled)
        own = (sampled if sampled_process else exact) // USER_TICK * USER_TICK
        trace.add(now, rec.COUNTER, tid=A, flags=rec.THREAD_CPU, value=own)
    return trace


@pytest.mark.parametrize(
    "period, tick, beat",
    [(4002 * US, 4 * MS, 8.004), (8004 * US, 4 * MS, 8.004), (2001 * US, 4 * MS, 4.002)],
)
def test_tick_aliasing(save, period, tick, beat):
    (finding,) = findings(save(periodic(period, tick, work=0.3)))
    assert (finding["id"], finding["severity"]) == ("tick-aliasing", "warning")
    assert finding["subject"] == {"cpu": 1, "tid": A, "pid": A, "comm": "mixer"}
    evidence = finding["evidence"]
    assert evidence["period_ns"] == pytest.approx(period, abs=100)
    assert evidence["beat_ns"] == pytest.approx(beat * SECOND, rel=0.05)
    assert evidence["cpu_figure_wrong"] and not evidence["process_figure_wrong"]
    assert f"mixer[{A}] wakes every {period / MS:.3f} ms" in finding["summary"]


def test_a_board_whose_per_process_figure_is_sampled_too(save):
    trace = save(periodic(10_005 * US, 10 * MS, seconds=45, sampled_process=True))
    (finding,) = findings(trace)
    assert finding["title"] == f"top is wrong about CPU 1 and mixer[{A}]"
    assert f"per-process figure for mixer[{A}] swung between 0% and 100%" in finding["summary"]
    assert finding["evidence"]["beat_ns"] == pytest.approx(20 * SECOND, rel=0.05)
    second = threads(trace, "--time", "+1,+2")[A]
    assert (second["procstat_cpu_ns"], terms_ms(second)["running"]) == (0, pytest.approx(200, 0.01))


def test_a_thread_locked_to_the_tick(save):
    (finding,) = findings(save(periodic(4 * MS, 4 * MS, seconds=5)))
    assert "stayed at 0%; the true load held at 20%" in finding["summary"]
    assert "stay in step" in finding["summary"] and finding["evidence"]["beat_ns"] is None


@pytest.mark.parametrize("tick", [MS, 4 * MS, 10 * MS])
def test_no_aliasing_at_another_period(save, tick):
    assert ids(save(periodic(5300 * US, tick, sampled_process=True))) == []


def test_a_wrong_figure_without_a_culprit_is_unexplained(save):
    trace = periodic(5300 * US, 4 * MS, seconds=5)
    trace.events = [e for e in trace.events if e.kind != rec.COUNTER]
    for now in range(0, 5 * SECOND + 1, SECOND):
        trace.procstat(now, 1, user=0, idle=now)
    (finding,) = findings(save(trace))
    assert finding["severity"] == "info" and "unexplained" in finding["summary"]
    assert "tid" not in finding["subject"]


def two_busy_cpus(handlers):
    text = Text({A: "victim"}).switch(0, 0, 0, "R", A).switch(0, 1, 0, "R", B)
    for ms in range(1000):
        handlers(text, ms)
    return text.mark(1000)


def test_interrupt_theft(save):
    trace = save(two_busy_cpus(lambda text, ms: text.irq(ms, ms + 0.15, 0)))
    (finding,) = findings(trace)
    assert (finding["id"], finding["impact_ns"]) == ("interrupt-theft", 150 * MS)
    assert (finding["subject"]["tid"], finding["subject"]["cpu"]) == (A, 0)
    assert (finding["evidence"]["irq"], finding["evidence"]["share"]) == ("eth0", 0.15)
    assert "/proc/irq/24/" in finding["advice"]
    assert ids(trace, "-t", B) == ids(trace, "-C", 1) == []


def test_as_many_cheap_interrupts_steal_nothing(save):
    assert ids(save(two_busy_cpus(lambda text, ms: text.irq(ms, ms + 0.005, 0)))) == []


def cheap_storm(text, ms, count, *irq):
    for turn in range(count):
        start = ms + 0.001 + turn * 0.0003
        text.irq(start, start + 0.0002, 0, *irq)
    return text


def storm(per_ms, cost_ms=0.0002, **info):
    scene = Scene({A: "victim", B: "other"}, cpus=2).start(0, A).start(0, B, cpu=1)
    scene.trace.info.update(info)
    for turn in range(200 * per_ms):
        scene.add(turn / per_ms, rec.IRQ_ENTRY, value=24, name="eth0")
        scene.add(turn / per_ms + cost_ms, rec.IRQ_EXIT)
    return scene.end(200)


def test_the_sender_of_interrupts_does_not_hide_the_gain_of_its_victim(save):
    scene = Scene({A: "victim", B: "sender"}, cpus=2).start(0, A).start(0, B, cpu=1)
    for ms in range(1, 4):
        scene.sleep(ms, "other", cpu=1, depth=64 * ms).start(ms + 0.1, B, cpu=1)
    for ms in range(1000):
        scene.add(ms, rec.IRQ_ENTRY, value=251, name="call_function_single")
        scene.add(ms + 0.5, rec.IRQ_EXIT)
    (finding,) = findings(save(scene.end(1000)))
    assert finding["gain"]["speedup"] == pytest.approx(2, rel=0.01)


def test_the_cost_of_entering_interrupts_is_estimated_beside_their_handlers(save):
    (finding,) = findings(save(storm(110, is_guest=1)))
    evidence = finding["evidence"]
    assert (finding["id"], finding["impact_ns"]) == ("interrupt-theft", 4400 * US)
    assert (evidence["share"], evidence["estimated_share"]) == (0.022, 0.4427)
    assert finding["title"] == f"Interrupts take about 44% of victim[{A}]'s time"
    assert ids(save(storm(10, is_guest=1))) == ids(save(storm(110))) == []


@pytest.mark.parametrize("kind, expected", [("hard", ["interrupt-theft"]), ("soft", [])])
def test_only_a_hardirq_costs_its_entry(save, kind, expected):
    def handlers(text, ms):
        irq = ("soft", 3) if kind == "soft" else ()
        cheap_storm(text.irq(ms, ms + 0.0001, 0), ms, 110, *irq)

    assert ids(save(two_busy_cpus(handlers))) == expected


@pytest.mark.parametrize("cpu, tid", [(0, A), (1, B)])
def test_the_victim_that_lost_most_is_named(save, cpu, tid):
    def handlers(text, ms):
        text.irq(ms, ms + 0.05, 1 - cpu).irq(ms + 0.1, ms + 0.6, cpu)

    (finding,) = findings(save(two_busy_cpus(handlers)))
    assert (finding["subject"]["tid"], finding["severity"]) == (tid, "warning")
    assert (finding["evidence"]["victims"], finding["impact_ns"]) == (2, 550 * MS)


@pytest.mark.parametrize("delay, expected", [(0.001, ["interrupt-theft"]), (0.3, [])])
def test_a_softirq_is_theft_unless_the_thread_raised_it(save, delay, expected):
    def handlers(text, ms):
        text.irq(ms, ms + 0.002, 0).irq(ms + 0.002 + delay, ms + 0.2 + delay, 0, "soft", 3)

    assert ids(save(two_busy_cpus(handlers))) == expected


def spinners(count, cpus):
    text = Text()
    for cpu in range(cpus):
        text.switch(0, cpu, 0, "R", A + cpu) if cpu < count else text.mark(0, cpu)
    return text.mark(1000)


def test_single_cpu_saturated(save):
    (finding,) = findings(save(spinners(1, 4)))
    assert (finding["id"], finding["subject"]["tid"]) == ("single-cpu-saturated", A)
    assert "25% busy" in finding["summary"]


@pytest.mark.parametrize("count, cpus", [(1, 1), (2, 2), (7, 8), (0, 2)])
def test_no_saturation_is_hidden_by_the_average(save, count, cpus):
    assert ids(save(spinners(count, cpus).switch(1000, 0, A * (count > 0), "R", 99))) == []


def test_a_cause_ranks_before_its_symptom(save):
    text = Text().switch(0, 0, 0, "R", A).mark(0, 1).mark(0, 2).irq(100, 200, 0).mark(1000)
    assert ids(save(text)) == ["interrupt-theft", "single-cpu-saturated"]


def round_robin(count, slice_ms, turns=2000):
    text = Text().switch(0, 0, 0, "R", A)
    for turn in range(1, turns):
        text.switch(turn * slice_ms, 0, A + (turn - 1) % count, "R", A + turn % count)
    return text


@pytest.mark.parametrize("count, severity", [(2, "warning"), (8, "critical")])
def test_oversubscribed(save, count, severity):
    (finding,) = findings(save(round_robin(count, 3)))
    assert (finding["id"], finding["severity"]) == ("oversubscribed", severity)
    assert finding["evidence"]["runnable_threads"] == pytest.approx(count, rel=0.01)


def test_short_waits_are_not_oversubscription(save):
    assert ids(save(round_robin(3, 0.1, turns=6000))) == []


def test_waiting_for_an_idle_cpu_is_not_oversubscription(save):
    """This is what a quota looks like."""
    text = Text()
    for ms in range(0, 2000, 100):
        text.switch(ms, 0, 0, "R", A).switch(ms + 10, 0, A, "R", 0)
    assert ids(save(text)) == ["idle-while-queued"]
    (row,) = threads(save(text), "--blame")[A]["waited_for"]
    assert (row["cause"], row["tid"], row["queued_ns"]) == ("idle", None, 19 * 90 * MS)


@pytest.mark.parametrize("share, expected", [(0.3, ["warning"]), (0.15, ["info"]), (0.07, [])])
def test_steal(save, share, expected):
    trace = rec.Recording().snapshot(0, {0: A}, [(A, A, "job", rec.RUNNABLE, 0)]).add(0, rec.WINDOW)
    for now in range(0, 5 * SECOND + 1, SECOND):
        trace.procstat(now, 0, user=now - int(now * share), idle=0, steal=int(now * share))
    found = findings(save(trace))
    assert [(f["id"], f["severity"]) for f in found] == [("steal", level) for level in expected]
    assert all(finding["impact_ns"] == int(5 * SECOND * share) for finding in found)


def test_events_lost(save):
    text = Text().switch(0, 0, 0, "R", A).switch(10, 0, A, "S", 0).lost(0, 1234).mark(100)
    (finding,) = findings(save(text))
    assert (finding["id"], finding["impact_ns"]) == ("events-lost", 90 * MS)
    assert "1,234 events" in finding["summary"]


def test_a_few_silently_missed_switches_merit_no_warning(save):
    text = Text().switch(0, 0, 0, "R", A).switch(10, 0, B, "S", 0).mark(1000)
    assert ids(save(text)) == []


def test_check_sets_the_exit_status(save):
    lossy = Text().switch(0, 0, 0, "R", A).lost(0, 1).mark(100)
    for trace, status in (spinners(2, 2), 0), (spinners(1, 4), 3), (lossy, 4):
        path = save(trace)
        assert run("--check", "-i", path, status=status).stdout == run("-i", path).stdout


def test_the_suggested_command_runs_on_the_same_part(save, tmp_path):
    trace = save(round_robin(8, 3)).rename(tmp_path / "it's a trace")
    result = report("explain", "-i", trace, "--time", "+1,+2")
    name, *words = shlex.split(result["findings"][0]["command"])
    again = report(*words)
    assert (name, again["start_ns"], again["end_ns"]) == (
        "cpuwhy",
        result["start_ns"],
        result["end_ns"],
    )
    assert len(again["threads"][0]["waited_for"]) == 7


def test_a_crowd_of_brief_threads(save):
    text = Text(dict.fromkeys(range(100, 12_104), "job")).switch(0, 0, 0, "R", 100)
    for turn in range(100, 12_100):
        text.wakeup_new(turn - 100, 0, turn + 4)
        text.switch(turn - 99, 0, turn, "X", turn + 1)
    (finding,) = findings(save(text))
    assert finding["id"] == "oversubscribed" and finding["evidence"]["waiting_threads"] >= 11_990
    assert "largest user was job, with 100%" in finding["summary"]


def test_a_long_queue_of_short_waits_is_oversubscription(save):
    (finding,) = findings(save(round_robin(8, 0.05, turns=6000)))
    assert (finding["id"], finding["severity"]) == ("oversubscribed", "critical")
    assert finding["evidence"]["runnable_threads"] == pytest.approx(8, rel=0.01)


def test_a_neighbour_outside_the_scope_is_named(save):
    text = round_robin(4, 3)
    content = text.content().replace("task12", "task13").replace("task14", "task13")
    (finding,) = findings(save(content), "-t", A)
    assert "task13, with 75% of the busy time. That is outside the scope" in finding["summary"]


def test_aliasing_of_a_light_load_shows_in_one_second(save):
    (finding,) = findings(save(periodic(4002 * US, 4 * MS, seconds=7, work=0.07)))
    assert (finding["id"], finding["subject"]["tid"]) == ("tick-aliasing", A)


def test_a_cpu_filled_by_one_thread_after_another(save):
    text = Text().switch(0, 0, 0, "R", A).mark(0, 1)
    for turn in range(1, 5):
        text.fork(turn * 300, 0, A + turn).switch(turn * 300, 0, A + turn - 1, "X", A + turn)
    (finding,) = findings(save(text))
    assert (finding["id"], finding["severity"]) == ("single-cpu-saturated", "info")


def test_no_command_is_suggested_without_a_file_to_run_it_on():
    content = spinners(1, 4).content()
    assert report("explain", "-i", "-", input=content)["findings"][0]["command"] is None
    assert "See it" not in run("-i", "-", input=content).stdout


def build(*jobs):
    """Each job is a name, a CPU, and when it starts and ends. They are all of process 10."""
    names = {100 + number: job[0] for number, job in enumerate(jobs)}
    scene = Scene({PID: "make"}, cpus=2)
    steps = [(job[2], 1, 100 + number) for number, job in enumerate(jobs)]
    steps += [(job[3], 0, 100 + number) for number, job in enumerate(jobs)]
    for at, starts, tid in sorted(steps):
        cpu = jobs[tid - 100][1]
        if starts:
            scene.start(at, PID, cpu).add(at, rec.FORK, cpu=cpu, current=PID, tid=tid, value=PID)
            scene.add(at, rec.NAME, cpu=cpu, tid=tid, name=names[tid]).wake(at, tid, cpu)
            scene.sleep(at, "child", cpu, next=tid)
        else:
            scene.switch(at, cpu, 0, rec.DEAD)
    return scene


def compiles(cpus, until):
    starts = range(0, until, 100)
    return [("cc", cpu, at, at + 100) for at in starts for cpu in cpus or [at // 100 % 2]]


def test_jobs_that_run_one_at_a_time_on_any_cpu(save):
    trace = save(build(*compiles(None, 1000)))
    (finding,) = findings(trace, "-p", PID)
    assert (finding["id"], finding["severity"]) == ("single-cpu-saturated", "warning")
    assert (finding["evidence"]["serial_ns"], finding["impact_ns"]) == (SECOND, 500 * MS)
    assert "10 jobs, one after another" in finding["summary"]
    assert [finding["severity"] for finding in findings(trace)] == ["info"]
    assert ids(save(build(*compiles([0, 1], 1000))), "-p", PID) == []


def test_serial_time_includes_a_job_that_a_neighbour_starved(save):
    scene = build(*compiles([0], 1000)).start(1000, PID)
    scene.add(1000, rec.FORK, cpu=0, current=PID, tid=200, value=PID).wake(1000, 200, 0)
    scene.sleep(1000, "child", 0, next=200).wake(1010, 300, 0).switch(1010, 0, 300)
    scene.switch(1090, 0, 200, rec.DEAD).switch(1100, 0, 0, rec.DEAD)
    serial = [
        f["evidence"]
        for f in findings(save(scene), "-t", ",".join(map(str, range(100, 110))) + ",200")
        if "serial_ns" in f["evidence"]
    ]
    assert [(facts["serial_ns"], facts["threads"]) for facts in serial] == [(1100 * MS, 11)]


def test_the_serial_step_of_a_parallel_build(save):
    (finding,) = findings(save(build(*compiles([0, 1], 1200), ("ld", 0, 1200, 2000))), "-p", PID)
    assert finding["title"] == "The work is serial for 40% of the time"
    assert "one step: ld[124], alone for 800.0 ms" in finding["summary"]
    (finding,) = findings(save(build(*compiles([0, 1], 400), ("ld", 0, 400, 2000))), "-p", PID)
    assert finding["evidence"]["serial_ns"] == 1600 * MS
    assert ids(save(build(*compiles([0, 1], 1400), ("ld", 0, 1400, 2000))), "-p", PID) == []


def test_a_service_that_runs_a_job_now_and_then_is_not_serial(save):
    assert ids(save(build(("report", 0, 100, 900)).end(2000)), "-p", PID) == []


def jobs_that_share_cpu_0(lanes, life_ms):
    """CPU 1 runs one job at a time, and CPU 0 that many, in turns of 5 ms."""
    rounds = range(0, 2000, life_ms)
    names = {100 + at + lane: "cc" for at in rounds for lane in range(lanes + 1)}
    text = Text(names)
    text.running = {0: 0, 1: 0}
    for at in rounds:
        alone, *sharers = (100 + at + lane for lane in range(lanes + 1))
        for tid in alone, *sharers:
            text.fork(at, int(tid == alone), tid).wakeup_new(at, int(tid == alone), tid)
        text.switch(at, 1, text.running[1], "X" if at else "R", alone)
        for turn in range(life_ms // 5):
            ends = at > 0 if turn == 0 else turn > life_ms // 5 - lanes
            text.switch(at + 5 * turn, 0, text.running[0], "RX"[ends], sharers[turn % lanes])
    return text.mark(2000, 0).mark(2000, 1)


def test_a_build_may_run_one_job_more_than_there_are_cpus(save):
    assert ids(save(jobs_that_share_cpu_0(2, life_ms=200))) == []
    assert ids(save(jobs_that_share_cpu_0(4, life_ms=200))) == ["oversubscribed"]
    assert ids(save(jobs_that_share_cpu_0(2, life_ms=2000))) == ["oversubscribed"]


def test_the_shares_of_many_stacks_add_up_to_exactly_all(save):
    trace = Sampled({10: "server"}, cpus=2).start(0, 10)
    for n in range(20):
        trace.samples(100 * n, 100 * (n + 1), 10, frames=stack(f"job{n}", kernel=["copy"]))
    (finding,) = findings(save(trace.end(2000)), "-p", 10)
    assert "is 0% user and 100% system" in finding["summary"]
