"""Stalls and their parts, on generated traces."""

import bisect
import collections

import pytest
import recording as rec
import slow_moments as slow
from faults import sampled
from ftrace import BASE_NS
from scene import SEEN, Scene, stack
from schedule import Schedule
from slow_moments import LOOP, OTHER
from support import MS, US, refusal, report, run, table


def stalls(trace, *words):
    result = report("stalls", "-i", trace, *words)
    lengths = [stall["duration_ns"] for stall in result["stalls"]]
    assert lengths == sorted(lengths, reverse=True)
    assert lengths == [sum(part["ns"] for part in stall["parts"]) for stall in result["stalls"]]
    return result


def parts(stall):
    return [(part["cause"], part["culprit"], part["ns"] / MS) for part in stall["parts"]]


def test_a_wake_up_counts_from_its_timer_and_names_who_ran(save):
    result = stalls(save(slow.burst()))
    first, second = result["stalls"]
    assert (first["tid"], first["kind"], first["start_ns"]) == (LOOP, "wakeup", 1000 * MS)
    assert parts(first) == [("late-timer", "other", 0.002), ("preempted", "other", 2.498)]
    assert first["parts"][1]["stack"] == ["recalibrate", "calibrator"]
    assert (second["start_ns"], result["measured_from"]) == (1700 * MS, "timer")
    (group,) = result["groups"]
    assert (group["count"], group["total_ns"], group["function"]) == (2, 5 * MS, "recalibrate")


def test_a_periodic_thread_has_its_period_overruns_and_worst_response(save):
    (row,) = stalls(save(slow.burst(moments=(10, 1000, 1700))))["periodic"]
    assert (row["tid"], row["period_ns"], row["overruns"]) == (LOOP, MS, 3)
    assert (row["worst_wakeup_ns"], row["worst_response_ns"]) == (2500 * US, 2600 * US)
    assert stalls(save(slow.slow_handler()))["periodic"] == []


def test_an_overrun_that_neither_half_makes_alone_says_so(save):
    def cycle(scene, at):
        scene.start(at + 0.4, LOOP, due=at)
        return at + 1

    text = " ".join(run("stalls", "-i", save(slow.paced(cycle, [1000]))).stdout.split())
    assert "together took 1.100 ms, which overruns its period of 1.000 ms" in text


def test_a_turn_that_no_clock_began_is_no_cycle(save):
    scene = Scene({LOOP: "loop"})
    for at in range(5, 3000, 50):
        scene.start(at, LOOP, due=at).sleep(at + 0.1, "poll", call="epoll_wait")
    scene.start(3000, LOOP, irq="eth0").sleep(3060, "poll", call="epoll_wait")
    scene.start(3100, LOOP, due=3100)
    trace = save(scene.end(3101))
    assert stalls(trace)["periodic"][0]["overruns"] == 0
    text = " ".join(run("stalls", "-i", trace).stdout.split())
    assert "60.00 ms for one turn" in text and "an overrun" not in text


def test_a_few_page_faults_do_not_speak_for_a_function(save):
    def turn(scene, at):
        sampled(scene, LOOP, 0, stack("build", kernel=("exc_page_fault",)), [at + 1, at + 2])
        for step, caller in enumerate("abc"):
            sampled(scene, LOOP, 0, stack("build", caller, kernel=()), [at + 3 + step])
        return at + 50

    (stall,) = stalls(save(slow.polling(turn, [1000])))["stalls"]
    assert stall["parts"][0]["kernel_frames"] == 0 and stall["parts"][0]["samples"] == 5


def test_a_lock_leads_to_where_its_holder_slept(save):
    (stall,) = stalls(save(slow.held_lock()))["stalls"]
    assert (stall["kind"], stall["start_ns"]) == ("turn", 1000 * MS)
    assert parts(stall) == [
        ("running", "control", 0.6),
        ("lock", "other", 199.9),
        ("lock", "other", 0.1),
    ]
    asleep = stall["parts"][1]
    assert (asleep["state"], asleep["holder_tid"], asleep["object"]) == ("timer", OTHER, "table")
    assert "rebuild" in asleep["stack"] and "look_up" in asleep["wait_stack"]


def test_the_pieces_with_one_cause_are_one_part(save):
    (stall,) = stalls(save(slow.major_faults()))["stalls"]
    assert parts(stall) == [("running", "loop", 30.1), ("io", "loop", 30)]
    assert (stall["parts"][1]["count"], stall["parts"][1]["function"]) == (60, "scan_index")


def test_a_wait_without_a_stack_does_not_borrow_one(save):
    def turn(scene, at):
        frames, length = (stack("flush"), 1) if at < 2000 else (None, 90)
        scene.sleep(at, "io", call="fsync", frames=frames).start(at + length, LOOP, irq="disk")
        return at + length

    longest = stalls(save(slow.polling(turn, [500, 600, 2000])))["stalls"][0]
    assert (longest["parts"][0]["ns"], longest["parts"][0]["stack"]) == (90 * MS, None)


def test_a_sleep_inside_a_handler_does_not_end_the_turn(save):
    def turn(scene, at):
        scene.sleep(at + 1, "timer", depth=256, frames=stack("usleep", "retry_later", "main"))
        scene.start(at + 81, LOOP)
        return at + 81

    (stall,) = stalls(save(slow.polling(turn, [1000])))["stalls"]
    assert parts(stall) == [("running", "loop", 1.1), ("timer", "loop", 80)]


@pytest.mark.parametrize("is_guest, cause", [(False, "late-timer"), (True, "hypervisor")])
def test_an_idle_guest_that_does_not_answer_is_the_hypervisors_doing(save, is_guest, cause):
    (stall,) = stalls(save(slow.late_timer(8, is_guest)))["stalls"]
    assert [(part["cause"], part["ns"]) for part in stall["parts"]] == [(cause, 8 * MS)]


@pytest.mark.parametrize("ticks, stolen_ms", [(range(4, 100, 4), 0), ([4, 8, 96], 84)])
def test_so_is_a_busy_one_whose_tick_falls_silent(save, ticks, stolen_ms):
    def turn(scene, at):
        for tick in ticks:
            scene.add(at + tick, rec.IRQ_ENTRY, name="timer").add(at + tick, rec.IRQ_EXIT)
        return at + 100

    scene = slow.polling(turn, [1000])
    scene.trace.info["is_guest"] = 1
    (stall,) = stalls(save(scene))["stalls"]
    assert sum(ms for cause, _, ms in parts(stall) if cause == "hypervisor") == stolen_ms


def test_the_slack_that_a_thread_allows_is_no_stall(save):
    def cycle(scene, at):
        scene.start(at + 3, LOOP, due=at, slack=3)
        return at + 3

    trace = save(slow.paced(cycle, [1000], period=10))
    assert stalls(trace)["stalls"] == []
    (stall,) = stalls(trace, "--over", "2ms")["stalls"]
    assert parts(stall) == [("timer-slack", None, 3)]


def test_a_source_without_timers_measures_from_the_wake_up_and_says_so(save):
    scene = slow.burst(sees=[name for name in SEEN if name != "timers"])
    scene.trace.events = [event for event in scene.trace.events if event.kind != rec.TIMER]
    trace = save(scene)
    result = stalls(trace)
    assert (result["stalls"][0]["duration_ns"], result["measured_from"]) == (2498 * US, "wakeup")
    assert "Not in this trace: timers" in run("stalls", "-i", trace).stdout


def test_the_part_in_a_gap_is_unknown(save):
    def turn(scene, at):
        scene.add(at + 30, rec.GAP, flags=rec.GAP_OVERFLOW, value=5).add(at + 70, rec.RESUME)
        scene.add(at + 70, rec.RUNNING, tid=LOOP)
        return at + 100

    (stall,) = stalls(save(slow.polling(turn, [1000])))["stalls"]
    assert parts(stall) == [("running", "loop", 60.1), ("unknown", None, 40)]


def test_a_gap_is_no_overrun(save):
    def cycle(scene, at):
        scene.start(at, LOOP, due=at).add(at + 0.05, rec.GAP, flags=rec.GAP_OVERFLOW, value=5)
        scene.add(at + 20, rec.RESUME).add(at + 20, rec.RUNNING, tid=LOOP)
        return at + 20

    result = stalls(save(slow.paced(cycle, [1000])))
    (row,) = result["periodic"]
    assert (result["stalls"], row["overruns"], row["worst_response_ns"]) == ([], 0, 100 * US)


def test_a_threshold_shows_the_waits_of_a_thread_that_has_no_home(save):
    scene = Scene({LOOP: "batch"}).start(0, LOOP).sleep(10, "io", call="fsync", on="/data/log")
    trace = save(scene.start(60, LOOP, irq="disk").end(100))
    assert stalls(trace)["stalls"] == stalls(trace, "--over", "50ms")["stalls"] == []
    (stall,) = stalls(trace, "--over", "49ms")["stalls"]
    assert (stall["kind"], parts(stall)) == ("wait", [("io", "batch", 50)])


def test_only_the_longest_are_kept_and_it_says_so(save):
    trace = save(slow.burst(moments=(10, 5990), ms=6000))
    result = stalls(trace, "--over", "1us", "-t", LOOP)
    assert (len(result["stalls"]), result["complete_over_ns"]) == (4096, 95 * US)
    assert [stall["start_ns"] / MS for stall in result["stalls"][:2]] == [10, 5990]
    assert "too many to keep" in run("stalls", "-i", trace, "--over", "1us").stdout


def test_past_very_many_parts_the_rest_have_no_culprit(save):
    hogs = range(100, 200)
    scene = Scene({LOOP: "loop", **dict.fromkeys(hogs, "hog")}).wake(1, LOOP, irq="eth0")
    for tid in hogs:
        scene.start(tid - 99, tid).sleep(tid - 98, "timer")
    scene.add(101, rec.IRQ_ENTRY, name="late").add(151, rec.IRQ_EXIT).switch(151, 0, LOOP)
    trace = save(scene.end(200))
    (stall,) = stalls(trace, "--over", "100ms")["stalls"]
    assert parts(stall)[-2:] == [("preempted", None, 36), ("interrupt", "late", 50)]
    assert "which others had" in run("stalls", "-i", trace, "--over", "100ms").stdout


def test_the_scope_the_limit_and_the_other_forms(save):
    trace = save(slow.burst())
    assert stalls(trace, "-t", OTHER)["stalls"] == []
    assert len(stalls(trace, "--limit", 1)["stalls"]) == 1
    assert len(stalls(trace, "--time", "+1.5,+2")["stalls"]) == 1
    assert [row["cause"] for row in table("stalls", "-i", trace)] == ["late-timer", "preempted"] * 2
    text = " ".join(run("stalls", "-i", trace).stdout.split())
    assert "1. control[11] woke 2.500 ms late at +1.000000s. Its period is 1.000 ms" in text
    assert "+2.000 us 2.498 ms waiting for CPU 0, which other[12] had, in recalibrate" in text
    assert "2 stalls have this cause, 5.000 ms in all" in text
    assert "--over takes a time" in refusal("stalls", "-i", trace, "--over", "soon", status=2)


class Observed(Schedule):
    """It also notes, for each step of time, what held each thread."""

    def __init__(self, *arguments, **options):
        self.steps = collections.defaultdict(list)
        super().__init__(*arguments, **options)

    def held_by(self, thread):
        cpu = self.cpus[thread.cpu]
        is_own = cpu.thread is thread and thread.name.startswith("ksoftirqd/")
        if thread.state == "blocked":
            return "blocked", None
        if cpu.stack and not (is_own and cpu.stack[-1][0] == "soft"):
            return "interrupt", cpu.stack[-1][2]
        if thread.state == "running":
            return "running", thread.tid
        return ("preempted", cpu.thread.tid) if cpu.thread else ("wake-latency", None)

    def advance(self, step):
        for thread in self.alive.values() if step else []:
            self.steps[thread.tid].append((BASE_NS + self.now, step, self.held_by(thread)))
        super().advance(step)

    def books(self, tid, start_ns, end_ns):
        steps, sums = self.steps[tid], collections.Counter()
        first, last = (bisect.bisect_left(steps, (edge,)) for edge in (start_ns, end_ns))
        for _, ns, cause in steps[first:last]:
            sums[cause] += ns
        return sums


@pytest.mark.parametrize("seed, cpus", enumerate([1, 1, 2, 3, 4, 8]))
def test_on_random_schedules_the_parts_are_those_of_the_generators_books(save, seed, cpus):
    truth = Observed(seed, cpus, steps=2500)
    found = stalls(save(truth.text), "--over", "20us")["stalls"]
    assert {stall["kind"] for stall in found} >= {"wakeup", "turn"} and len(found) > 50
    for stall in found:
        sums = collections.Counter()
        for part in stall["parts"]:
            if part["cause"] in ("running", "preempted", "wake-latency", "interrupt"):
                sums[part["cause"], part["culprit_tid"] or part["culprit"]] += part["ns"]
            else:
                sums["blocked", None] += part["ns"]
        end_ns = stall["start_ns"] + stall["duration_ns"]
        assert sums == truth.books(stall["tid"], stall["start_ns"], end_ns), stall
    longest_wait_ns = max(truth.waits)
    assert found[0]["duration_ns"] >= longest_wait_ns
