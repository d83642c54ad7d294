"""The `stall` finding: each planted slow moment is first, and its healthy twins have none."""

import shlex

import faults
import pytest
import recording as rec
import slow_moments as slow
from scene import stack
from slow_moments import LOOP
from support import MS, report

# The length of the worst, the cause, the culprit, the function, and a length that does no harm.
PLANTED = {
    slow.burst: (2.5, "preempted", "other", "recalibrate", 0.9),
    slow.held_lock: (200.6, "lock", "other", "rebuild", 3),
    slow.slow_handler: (100.1, "running", "loop", "render_report", 20),
    slow.long_fork: (15.1, "running", "loop", "take_snapshot", 5),
    slow.major_faults: (60.1, "io", "loop", "scan_index", 10),
    slow.quota_period: (70.6, "throttled", "/app", "compact", 3),
}


def findings(trace, *words):
    """The scenes have only the samples that matter, which is too few for the audit."""
    found = report("explain", "-i", trace, *words)["findings"]
    return [finding for finding in found if finding["id"] != "sampling-shortfall"]


def ids(trace):
    return [finding["id"] for finding in findings(trace, "-p", 10)]


@pytest.mark.parametrize("scene", PLANTED)
def test_it_is_first_with_its_time_culprit_and_function(save, scene):
    ms, cause, culprit, function, _ = PLANTED[scene]
    (finding,) = findings(save(scene()), "-p", 10)
    evidence, window = finding["evidence"], finding["window"]
    assert (finding["id"], finding["severity"]) == ("stall", "warning")
    assert (finding["subject"]["tid"], finding["gain"]) == (LOOP, None)
    assert (evidence["cause"], evidence["culprit"]) == (cause, culprit)
    assert 1000 * MS <= window["start_ns"] < 1015 * MS and "At +1.0" in finding["summary"]
    assert window["end_ns"] - window["start_ns"] == evidence["duration_ns"] == round(ms * MS)
    assert function in finding["summary"] and culprit in finding["summary"] + finding["title"]
    shown = report(*shlex.split(finding["command"])[1:])["stalls"][0]
    assert shown["start_ns"] == window["start_ns"]


@pytest.mark.parametrize("scene", PLANTED)
def test_its_healthy_twins_have_none(save, scene):
    assert ids(save(scene(moments=()))) == ids(save(scene(length=PLANTED[scene][-1]))) == []


def test_a_system_call_is_named(save):
    (finding,) = findings(save(slow.long_fork()))
    assert "running in the system call clone, in take_snapshot" in finding["summary"]


def test_a_fork_needs_no_sample(save):
    (finding,) = findings(save(slow.polling(slow.unsampled_fork(born=14.9), [1000])), "-p", 10)
    assert "15.10 ms running up to the end of a fork" in finding["summary"]
    assert ids(save(slow.polling(slow.unsampled_fork(born=1), [1000]))) == []


def test_a_long_fork_is_one_outside_an_event_loop_too(save):
    for born, length, expected in (59, 60, ["stall"]), (1, 60, []), (29, 30, []):
        scene = slow.polling(slow.unsampled_fork(born, length), [1000], reason="net", call="read")
        assert ids(save(scene)) == expected


@pytest.mark.parametrize("count, step, expected", [(2000, 0.035, ["stall"]), (100, 0.7, [])])
def test_faults_on_a_fast_disk_count_with_their_time_on_the_cpu(save, count, step, expected):
    def turn(scene, at):
        for fault in range(count):
            scene.sleep(at + (fault + 1) * step - 0.013, "io", call="fault", depth=96)
            scene.start(at + (fault + 1) * step, LOOP, irq="disk")
        return at + count * step

    assert ids(save(slow.polling(turn, [1000], reason="net", call="read"))) == expected


def test_a_script_is_named_before_its_run_time(save):
    names = "JS:^now node:perf_hooks:1:1", "JS:*render /app/a.js:1:9"
    frames = "".join(f"j\t{name}\t[jit]\n" for name in names) + stack("RunTimers", kernel=())
    trace = save(slow.polling(slow.computing(frames, 100), [1000]))
    assert findings(trace)[0]["evidence"]["function"] == names[1]
    assert report("stalls", "-i", trace)["groups"][0]["function"] == names[1]


def test_a_python_lock_in_a_paced_loop(save):
    def cycle(scene, at):
        scene.start(at - 1, slow.OTHER).sleep(at - 0.9, "timer", depth=200)
        waiting = stack("PyThread_acquire_lock_timed") + "p\tsave\t/a.py\t0\t\t\t/a.py:7\n"
        scene.start(at, LOOP, due=at).sleep(at + 0.1, "parked", call="futex", frames=waiting)
        scene.start(at + 200, slow.OTHER).wake(at + 200.1, LOOP)
        scene.sleep(at + 200.1, "timer", next=LOOP, depth=32)
        return at + 200.1

    (finding,) = findings(save(slow.paced(cycle, [1000], period=5, priority=120)), "-p", 10)
    assert (finding["id"], finding["evidence"]["culprit"]) == ("stall", "other")
    assert finding["severity"] == "warning"


def test_a_programs_start_and_exit_are_none(save):
    assert ids(save(slow.slow_handler(moments=(30, 2985)))) == []


def test_a_loop_that_is_busy_most_of_the_time_has_none(save):
    busy = slow.computing(stack("serve", kernel=()), 300)
    assert "stall" not in ids(save(slow.polling(busy, range(400, 2800, 340))))


def test_an_equal_that_has_the_cpu_for_a_while_is_none(save):
    assert ids(save(slow.burst(length=20, priority=120, own_priority=120))) == []


def test_a_late_timer_warns_unless_the_hypervisor_is_to_blame(save):
    assert ids(save(slow.late_timer(30, is_guest=True))) == []
    assert ids(save(slow.late_timer(30, is_guest=False))) == ["stall"]


def test_turns_of_all_lengths_are_none(save):
    lengths = iter([8] * 12 + [60])

    def turn(scene, at):
        return at + next(lengths)

    assert ids(save(slow.polling(turn, range(500, 1800, 100)))) == []


def test_what_a_steady_finding_tells_is_not_told_again(save):
    assert ids(save(slow.quota_period(moments=(1000, 1300, 1450, 2200)))) == ["cgroup-throttled"]


def test_a_steady_fault_comes_first_whatever_its_size(save):
    scene = slow.slow_handler(moments=(500,), length=600)
    steady = faults.writer(io_ms=9, work_ms=1, pause_ms=0).trace.events
    for event in steady:
        if event.kind not in (rec.WINDOW, rec.SNAPSHOT_BEGIN, rec.SNAPSHOT_END):
            moved = {key: 30 for key in ("tid", "current") if getattr(event, key) == faults.A}
            value = {rec.WAKING: 2, rec.THREAD: 30}.get(event.kind, event.value)
            scene.trace.events.insert(
                1 if event.kind in (rec.THREAD, rec.RUNNING) else len(scene.trace.events),
                event._replace(cpu=1, value=value, **moved),
            )
    assert [finding["id"] for finding in findings(save(scene))] == ["io-wait", "stall"]


def test_on_a_whole_machine_a_short_one_is_only_noted(save):
    frames = stack("render_report", kernel=())
    for length, severity in (50, "info"), (150, "warning"):
        (finding,) = findings(save(slow.polling(slow.computing(frames, length), [1000])))
        assert finding["severity"] == severity
