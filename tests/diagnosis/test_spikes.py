"""periodic-spike on generated recordings whose bursts are known. Times are in ms."""

import json
import random
import shlex

import pytest
import recording as rec
from sampled import Sampled
from scene import Scene
from support import MS, SECOND, US, findings, report, run
from test_findings import periodic

SERVER, WORKER, BACKUP = 10, 11, 20
NAMES = {SERVER: "server", WORKER: "worker", BACKUP: "backup"}
STARTS = [1000, 3200, 6100, 8500, 10_600, 13_400, 16_000]
END = 17_000


def spikes(trace, *words):
    return [finding for finding in findings(trace, *words) if finding["id"] == "periodic-spike"]


def facts(finding, *keys):
    return tuple(finding["evidence"][key] for key in keys)


def follow(finding):
    """What the suggested command shows to have risen."""
    program, *words = shlex.split(finding["command"])
    assert (program, words[0]) == ("cpuwhy", "diff")
    changes = json.loads(run(*words, "--json").stdout)["changes"]
    return {(row["name"], row["detail"]): row["change"] for row in changes if row["change"] > 0}


def machine(kind=Scene):
    return kind(NAMES, cpus=2, pids={BACKUP: BACKUP})


def bursty(starts=STARTS, length=300, end=END, beat=20, longest=None):
    """The worker serves for a tenth of each beat, and rebuilds in the bursts."""
    trace, due, at = machine(Sampled), list(starts), 0
    while at < end:
        trace.start(at, WORKER)
        if due and due[0] <= at:
            ms = length + 100 * (due.pop(0) == longest)
            trace.samples(at, at + ms, ms // 10, "rebuild", "main").sleep(at + ms, "timer")
            at += ms
        else:
            trace.samples(at, at + beat / 10, int(at % 100 == 0), "serve", "main")
            trace.sleep(at + beat / 10, "timer")
            at += beat
    return trace.end(at)


def lone(starts, length, end, trace=None, tid=BACKUP, cpu=1):
    """A thread that does nothing between its bursts."""
    trace = trace or machine()
    for at in starts:
        trace.start(at, tid, cpu).sleep(at + length, "timer", cpu)
    return trace.end(end)


def test_a_burst_from_one_function(save):
    (finding,) = findings(save(bursty(longest=8500)))
    assert (finding["id"], finding["severity"]) == ("periodic-spike", "warning")
    assert finding["title"] == "worker[11] bursts in rebuild every 2.5 s"
    assert finding["subject"] == {"tid": WORKER, "pid": SERVER, "comm": "worker"}
    assert facts(finding, "cause", "load", "hot_function") == ("work", "process", "rebuild")
    assert facts(finding, "bursts", "period_ns") == (7, 2500 * MS)
    assert facts(finding, "shortest_ns", "longest_ns") == (2100 * MS, 2900 * MS)
    assert facts(finding, "spread_ns") == (pytest.approx(322.49 * MS, abs=0.01 * MS),)
    assert facts(finding, "start_ns", "end_ns") == (8500 * MS, 8900 * MS)
    assert facts(finding, "quiet_load", "burst_load") == pytest.approx((0.1, 1))
    assert finding["impact_ns"] == pytest.approx(0.9 * 2200 * MS)
    risen = follow(finding)
    assert risen["worker", "running"] == pytest.approx(0.9, abs=0.005)
    assert risen["rebuild", "server"] == pytest.approx(1)


def test_a_pipe_gives_the_same_finding_without_a_command(save):
    path = save(bursty())
    with open(path, "rb") as pipe:
        (finding,) = report("explain", "-i", "-", stdin=pipe)["findings"]
    assert finding == {**findings(path)[0], "command": None}


def test_part_of_a_trace_suggests_two_windows_of_the_whole(save):
    (finding,) = spikes(save(bursty(longest=8500)), "--time", "+2,+17")
    assert facts(finding, "bursts", "start_ns") == (6, 8500 * MS)
    assert follow(finding)["rebuild", "server"] == pytest.approx(1)


def test_a_function_that_spreads_its_time_over_callees(save):
    trace = machine(Sampled)
    for at in STARTS:
        trace.start(at, WORKER)
        for n, callee in enumerate(["memcpy", "malloc", "qsort"]):
            frames = f"u\t{callee}\t/lib/libc.so.6\nu\trebuild\t/bin/server\n"
            trace.samples(at + 100 * n, at + 100 * n + 100, 10, frames=frames)
        trace.sleep(at + 300, "timer")
    (finding,) = spikes(save(trace.end(END)))
    assert facts(finding, "hot_function", "hot_caller") == ("rebuild", None)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("length", [300, 4000])
def test_every_15_to_30_seconds(save, seed, length):
    pauses = random.Random(seed).choices(range(15_000, 30_000, 20), k=8)
    starts = [5000 + sum(pauses[:n]) for n in range(9)]
    (finding,) = spikes(save(lone(starts, length, starts[-1] + 9000)))
    assert facts(finding, "period_ns", "burst_ns") == (sum(pauses) * MS // 8, length * MS)
    assert facts(finding, "shortest_ns", "longest_ns") == (min(pauses) * MS, max(pauses) * MS)


def test_a_burst_of_many_pulses_is_one(save):
    pulses = [at + 200 * n for at in range(3000, 120_000, 20_000) for n in range(15)]
    (finding,) = spikes(save(lone(pulses, 100, 120_000)))
    assert facts(finding, "bursts", "period_ns") == (6, 20 * SECOND)


def test_a_burst_that_goes_on_at_a_lower_level_has_its_whole_length(save):
    trace = lone(STARTS, 200, END)
    lone([at + ms for at in STARTS for ms in range(211, 600, 20)], 9, END, trace)
    (finding,) = spikes(save(trace))
    assert facts(finding, "burst_ns") == (600 * MS,)


@pytest.mark.parametrize("change", [{9000}, {10_000}], ids=["missing", "stray"])
def test_one_odd_burst_does_not_hide_the_rest(save, change):
    starts = sorted(set(range(1000, 20_000, 2000)) ^ change)
    (finding,) = spikes(save(lone(starts, 300, 20_000)))
    assert facts(finding, "period_ns") == (pytest.approx(2 * SECOND, rel=0.1),)


def test_hours_of_trace_have_wider_bins(save):
    starts = range(30_000, 7_200_000, 60_000)
    (finding,) = spikes(save(lone(starts, 1000, 7_200_000)))
    assert facts(finding, "bursts", "resolution_ns") == (120, 320 * MS)
    assert facts(finding, "period_ns") == (pytest.approx(60 * SECOND, rel=0.001),)


def test_many_busy_cpus_fill_the_log_and_the_bursts_remain(save):
    tids = range(100, 400)
    trace = Scene({**NAMES, **{tid: f"job{tid}" for tid in tids}}, 301, {BACKUP: BACKUP})
    for cpu, tid in enumerate(tids, 1):
        trace.start(0, tid, cpu)
    (finding,) = spikes(save(lone(range(2000, 100_000, 5000), 800, 100_000, trace, cpu=0)))
    assert facts(finding, "culprit", "bursts") == ("backup", 20)
    assert facts(finding, "resolution_ns") > (20 * MS,)


def neighbour(length=300):
    """The worker would fill CPU 0."""
    trace = machine(Sampled).start(0, WORKER)
    for at in STARTS:
        trace.start(at, BACKUP).samples(at, at + length, length // 10, "compress")
        trace.sleep(at + length, "timer", next=WORKER)
    return trace.end(END)


def test_a_bursty_neighbour(save):
    trace = save(neighbour())
    (finding,) = findings(trace, "-p", SERVER)[:1]
    assert finding["title"] == "backup[20] delays worker[11] every 2.5 s"
    assert facts(finding, "load", "culprit_tid", "hot_function") == ("queueing", BACKUP, "compress")
    assert (finding["subject"]["tid"], finding["impact_ns"]) == (WORKER, 2100 * MS)
    risen = follow(finding)
    assert risen["backup", "running"] == risen["worker", "queued"] == 1
    (finding,) = spikes(trace)
    assert facts(finding, "load", "culprit_tid", "victim_tid") == ("process", BACKUP, WORKER)


def test_a_neighbour_that_delays_several_threads(save):
    trace = machine().start(0, WORKER)
    for at in STARTS:
        trace.start(at, BACKUP).wake(at, SERVER, irq="timer")
        trace.sleep(at + 300, "timer", next=SERVER).sleep(at + 301, "timer", next=WORKER)
    (finding,) = spikes(save(trace.end(END)))
    assert "2.0 threads of server[10] were queued in the bursts and 0.0 " in finding["summary"]


def test_the_victim_among_threads_that_always_queue(save):
    trace = Scene({**NAMES, 12: "a", 13: "b", 14: "c"}, 1, {BACKUP: BACKUP}).start(0, WORKER)
    for tid in 12, 13, 14:
        trace.wake(0, tid, irq="timer")
    for at in STARTS:
        trace.start(at, BACKUP).sleep(at + 300, "timer", next=WORKER)
    (finding,) = spikes(save(trace.end(END)))
    assert facts(finding, "load", "culprit", "victim") == ("process", "backup", "worker")


def test_a_neighbour_among_the_lesser_bursts_of_another(save):
    trace = Scene({**NAMES, 30: "other"}, 1, {BACKUP: BACKUP, 30: 30}).start(0, WORKER)
    for at, offset in zip(range(1000, END, 2000), [500, 1200, 700, 1100, 450, 900, 1250, 600]):
        trace.start(at, BACKUP).sleep(at + 300, "timer", next=WORKER)
        for ms in range(at + offset, at + offset + 600, 20):
            trace.start(ms, 30).sleep(ms + 9, "timer", next=WORKER)
    (finding,) = spikes(save(trace.end(END)), "-p", SERVER)
    assert finding["title"] == "backup[20] delays worker[11] every 2.0 s"


def test_a_brief_stall_is_harm_though_so_small_a_load_is_not(save):
    (finding,) = spikes(save(neighbour(60)))
    assert (finding["severity"], *facts(finding, "load", "culprit")) == (
        "warning",
        "queueing",
        "backup",
    )
    assert spikes(save(lone(STARTS, 60, END))) == spikes(save(neighbour(20))) == []


def test_a_burst_on_a_full_cpu_gets_little_of_it_and_is_still_its_own_doing(save):
    trace = machine().start(0, BACKUP)
    for start in STARTS:
        trace.wake(start, WORKER, irq="timer")
        for at in range(start, start + 300, 10):
            trace.switch(at + 8, 0, WORKER)
            trace.switch(at + 10, 0, BACKUP, rec.SLEEPING if at == start + 290 else rec.RUNNABLE)
    (finding,) = spikes(save(trace.end(END)))
    assert facts(finding, "load", "culprit", "victim") == ("demand", "worker", "backup")
    assert "server wanted 100% of a CPU" in finding["summary"]
    assert "worker[11] used 20% of a CPU" in finding["summary"]


def test_a_neighbour_on_another_cpu_is_no_concern_of_the_scope(save):
    trace = save(lone(STARTS, 300, END, machine().start(0, WORKER)))
    assert spikes(trace, "-p", SERVER) == spikes(trace, "-C", 0) == []
    assert [facts(finding, "culprit", "victim") for finding in spikes(trace, "-C", 1)] == [
        ("backup", None)
    ]


def test_two_programs_with_periods_of_their_own(save):
    trace = lone(range(500, END, 1500), 200, END, bursty())
    assert {facts(finding, "culprit", "period_ns") for finding in spikes(save(trace))} == {
        ("worker", 2500 * MS),
        ("backup", 1500 * MS),
    }


def one_each(trace, names):
    """Each burst is a new process."""
    for tid, (at, name) in enumerate(zip(STARTS, names), 100):
        trace.add(at, rec.FORK, current=BACKUP, tid=tid, value=tid, name=name)
        trace.start(at, tid, 1).switch(at + 300, 1, 0, rec.DEAD)
    return trace.end(END)


def test_a_job_that_is_a_new_process_each_time(save):
    (finding,) = spikes(save(one_each(machine(), ["report"] * 7)))
    assert finding["title"] == "backup[20] runs report every 2.5 s"
    assert finding["subject"] == {"comm": "report"}
    assert follow(finding)["report", "running"] == 1


def test_different_jobs_of_one_starter(save):
    (finding,) = spikes(save(one_each(machine(), "abcdefg")))
    assert finding["title"] == "backup[20] runs short-lived processes every 2.5 s"


def test_a_cpu_whose_bursts_are_no_one_programs(save):
    scene = one_each(machine(), "abcdefg")
    events = scene.trace.events
    events[:] = [each._replace(current=0) if each.kind == rec.FORK else each for each in events]
    (finding,) = spikes(save(scene))
    assert finding["subject"] == {"cpu": 1}
    assert facts(finding, "load", "cause", "culprit") == ("cpu", "work", None)


def test_a_workqueue_function_on_any_kworker(save):
    names = {30: "kworker/1:0", 31: "kworker/1:2"}
    trace = Scene(names, cpus=2, pids={30: 30, 31: 31})
    for n, at in enumerate(STARTS):
        tid = 30 + n % 2
        trace.start(at, tid, 1).add(at, rec.WORK, cpu=1, tid=tid, name="scrub_pages")
        trace.add(at + 296, rec.IRQ_ENTRY, cpu=1, name="tick").add(at + 296, rec.IRQ_EXIT, cpu=1)
        trace.add(at + 299, rec.WORK, cpu=1, tid=tid, name="vmstat_update")
        trace.sleep(at + 300, "parked", 1)
    (finding,) = spikes(save(trace.end(END)))
    assert finding["title"] == "kworker bursts in scrub_pages every 2.5 s"


def storms(trace, length=300, handler=1):
    for at in STARTS:
        for ms in range(at, at + length, 2):
            trace.add(ms, rec.IRQ_ENTRY, value=24, name="eth0").add(ms + handler, rec.IRQ_EXIT)
    return trace.end(END)


def test_interrupts_that_land_on_a_steady_thread(save):
    trace = save(storms(machine().start(0, WORKER)))
    for scope in [], ["-t", WORKER]:
        finding, *others = findings(trace, *scope)
        assert finding["title"] == "The hardirq eth0 bursts every 2.5 s"
        assert facts(finding, "cause", "irq", "victim_tid") == ("interrupts", "eth0", WORKER)
        assert facts(finding, "culprit", "quiet_load", "burst_load") == (None, 0, 0.5)
        assert [other["id"] for other in others] == ["single-cpu-saturated"]
        assert follow(finding)["eth0", "hardirq"] == pytest.approx(0.5)
    assert spikes(trace, "-p", BACKUP) == []


def test_brief_handlers_are_named_without_a_warning(save):
    (finding,) = spikes(save(storms(machine().start(0, WORKER), handler=0.05)))
    assert (finding["severity"], *facts(finding, "irq", "victim")) == ("info", "eth0", "worker")


def test_constant_work_that_interrupts_stretch_is_not_the_threads_doing(save):
    trace = machine()
    for at in range(0, END, 20):
        stretch = 10 * any(start <= at < start + 300 for start in STARTS)
        trace.start(at, WORKER).add(at + 1, rec.IRQ_ENTRY, value=24, name="eth0")
        trace.add(at + 1 + stretch, rec.IRQ_EXIT).sleep(at + 2 + stretch, "timer")
    (finding,) = spikes(save(trace.end(END)))
    assert facts(finding, "cause", "irq", "victim_tid") == ("interrupts", "eth0", WORKER)


def test_interrupts_on_an_idle_cpu_delay_nobody(save):
    (finding,) = findings(save(storms(machine())))
    assert (finding["severity"], *facts(finding, "irq", "victim")) == ("info", "eth0", None)


def test_bursts_in_the_figure_alone_go_into_tick_aliasing(save):
    (finding,) = findings(save(periodic(4002 * US, 4 * MS, seconds=42)))
    assert (finding["id"], *facts(finding, "cause")) == ("tick-aliasing", "aliasing")
    assert facts(finding, "spike_period_ns") == (pytest.approx(8 * SECOND, rel=0.02),)
    assert "are false: the true load was 20% in the bursts and 20% between" in finding["summary"]


def test_a_figure_that_is_steadily_wrong_has_no_bursts(save):
    trace = machine()
    for at in range(0, END, 1000):
        trace.trace.procstat(at * MS, 1, user=at * MS * 3 // 10, idle=at * MS * 7 // 10)
    (finding,) = findings(save(trace.end(END)))
    assert finding["id"] == "tick-aliasing" and "bursts" not in finding["evidence"]


def swinging_figure(lost=False):
    """CPU 1 is 5% busy without a rhythm, and for 2 s in every 15 to 30 /proc/stat says 60%."""
    trace, chance, busy = machine(), random.Random(0), 0
    starts = [5000, 22_000, 50_000, 70_000, 94_000, 110_000, 135_000]
    for at in range(0, 140_000, 500):
        trace.trace.procstat(at * MS, 1, user=busy * MS, idle=(at - busy) * MS)
        in_burst = any(start <= at < start + 2000 for start in starts)
        busy += 300 if in_burst else 20
        if lost and in_burst:
            trace.add(at, rec.GAP, cpu=1, flags=rec.GAP_OVERFLOW, value=100)
            trace.add(at + 499, rec.RESUME, cpu=1).add(at + 499, rec.RUNNING, cpu=1)
        else:
            start = at + chance.uniform(0, 400)
            trace.start(start, WORKER, 1).sleep(start + 25, "timer", 1)
    return trace.end(140_000)


def test_a_false_figure_that_no_thread_accounts_for(save):
    trace = save(swinging_figure())
    (finding,) = findings(trace)
    assert finding["title"] == "top shows false bursts on CPU 1 every 21.7 s"
    assert facts(finding, "cause", "load", "bursts") == ("aliasing", "procstat", 7)
    assert facts(finding, "quiet_load", "burst_load") == pytest.approx((0.04, 0.6))
    assert "The true load was 5.0% in the bursts and 5.0% between" in finding["summary"]
    assert spikes(trace, "-p", BACKUP) == []


def test_a_figure_is_not_false_where_the_trace_has_gaps(save):
    assert spikes(save(swinging_figure(lost=True))) == []


@pytest.mark.parametrize(
    "starts",
    [[], [6000], [3000, 9000], [3000, 3500, 4000, 4500, 5000]],
    ids=["steady", "single", "two", "one flurry"],
)
def test_what_does_not_recur(save, starts):
    assert [row["id"] for row in findings(save(bursty(starts, 200)))] == ["stall"] * bool(starts)


@pytest.mark.parametrize("period, length", [(1000, 40), (10, 3), (100, 50), (300, 100)])
def test_ordinary_timers(save, period, length):
    assert findings(save(lone(range(period, 10_000, period), length, 10_000))) == []


@pytest.mark.parametrize("pause, length", [(2200, 300), (500, 100), (100, 20)])
def test_bursts_at_random_times(save, pause, length):
    for seed in range(10):
        chance, starts = random.Random(seed), [0]
        while starts[-1] < 60_000:
            starts.append(starts[-1] + length + chance.expovariate(1 / pause))
        assert spikes(save(lone(starts, length, starts[-1] + length))) == []


def crowd(jobs, end):
    """Each job is (starts, length), and has a program and a CPU of its own."""
    tids = range(1000, 1000 + len(jobs))
    trace = Scene({tid: f"job{tid}" for tid in tids}, len(jobs), {tid: tid for tid in tids})
    for cpu, (starts, length) in enumerate(jobs):
        lone(starts, length, end, trace, tids[cpu], cpu)
    return trace


def test_of_many_programs_that_burst_at_random_none_is_even_by_luck(save):
    chance = random.Random(0)
    jobs = [(sorted(chance.sample(range(1000, 59_000, 400), 6)), 300) for _ in range(1000)]
    jobs.append((range(1000, 59_000, 5000), 200))
    (finding,) = spikes(save(crowd(jobs, 60_000)))
    assert finding["title"] == "job2000[2000] bursts every 5.0 s"


def test_of_many_periodic_programs_the_largest_is_first(save):
    jobs = [(range(1000 + 20 * n, 40_000, 5000), 900 if n == 99 else 200) for n in range(100)]
    found = spikes(save(crowd(jobs, 40_000)))
    assert (len(found), *facts(found[0], "culprit")) == (3, "job1099")


def test_a_build_whose_steps_take_turns(save):
    trace, tid = machine(), 100
    for cpu in 0, 1:
        for at in range(100 * cpu, 20_000, 1500):
            for start, length, name in (at, 1200, "cc1"), (at + 1200, 300, "as"):
                tid += 1
                trace.add(start, rec.FORK, current=BACKUP, tid=tid, value=tid, name=name)
                trace.start(start, tid, cpu).switch(start + length, cpu, 0, rec.DEAD)
    assert spikes(save(trace)) == []


def test_a_spinner_that_moves_between_cpus(save):
    trace = machine().start(0, WORKER)
    for n, at in enumerate(range(1000, END, 1000)):
        trace.switch(at, n % 2, 0).switch(at, 1 - n % 2, WORKER)
    assert spikes(save(trace.end(END))) == []


def test_spinners_that_take_long_turns(save):
    trace = machine().start(0, WORKER).wake(0, BACKUP, irq="timer")
    for n, at in enumerate(range(500, END, 500)):
        trace.switch(at, 0, WORKER if n % 2 else BACKUP)
    assert spikes(save(trace.end(END))) == []


def test_a_steady_load_between_regular_losses(save):
    trace = machine().start(0, WORKER)
    for at in range(0, END, 1000):
        trace.add(at + 300, rec.GAP, flags=rec.GAP_OVERFLOW, value=100)
        trace.add(at + 1000, rec.RESUME).add(at + 1000, rec.RUNNING, tid=WORKER)
    assert [finding["id"] for finding in findings(save(trace))] == ["events-lost"]
