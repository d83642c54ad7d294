"""What `diff` says happened, on generated runs whose work is known."""

import pytest

import faults
import recording as rec
from faults import A, B, C, sampled
from scene import PID, THROTTLED, Scene, stack
from support import MS, report, run

SAMPLE_MS = 2


def compute(scene, tid, start, end, *functions, cpu=0, kernel=()):
    """The samples of a thread that runs for that time."""
    times = range(-int(-start // SAMPLE_MS) * SAMPLE_MS, -int(-end // 1), SAMPLE_MS)
    sampled(scene, tid, cpu, stack(*functions, kernel=kernel), [at + 0.001 for at in times])


def ended(scene, command="server", status=0, **info):
    """As a recording of a program that was run to its end."""
    info = info or {"program_exit_code": status, "program_stopped": 0}
    scene.trace.info.update(program=command, program_pid=PID, **info)
    for tid in {event.tid for event in scene.trace.events if event.kind == rec.THREAD}:
        scene.add(0, rec.PROGRAM, tid=tid)
    return scene


def worker(ms, work, wait=0, reason="io", name="server", function="parse", on="/data/log"):
    """Each round computes, and then waits. The odd lengths keep it out of step with the samples."""
    scene, at = Scene({PID: name}), 0
    call = "fsync" if reason == "io" else None
    while wait and at + work + wait <= ms:
        scene.start(at, PID)
        compute(scene, PID, at, at + work, function, "main")
        frames = stack("commit" if reason == "io" else "next_round", "main")
        scene.sleep(at + work, reason, call=call, on=on if reason == "io" else None, frames=frames)
        at += work + wait
    compute(scene.start(at, PID), PID, at, ms, function, "main")
    return scene.end(ms)


def locked(ms, has_lock, address=0x1000, function="update", name="worker"):
    """Two threads that work for 5 ms at a time, in turns or side by side."""
    scene = Scene({A: f"{name}-1", B: f"{name}-2"}, cpus=2).start(0, A)
    if not has_lock:
        scene.start(0, B, cpu=1)
        for cpu, tid in enumerate([A, B]):
            compute(scene, tid, 0, ms, "work", "serve", cpu=cpu)
        return scene.end(ms)
    for turn in range(ms // 5):
        tid, other = (B, A) if turn % 2 else (A, B)
        compute(scene, tid, 5 * turn, 5 * turn + 5, "work", "serve")
        scene.wake(5 * turn + 5, other)
        scene.sleep(5 * turn + 5, "lock", next=other, on=address, frames=stack(function, "serve"))
    return scene.end(ms)


def shared_cpu(ms, has_neighbour):
    scene = Scene({PID: "server", C: "backup"}, pids={C: C}).start(0, PID)
    if has_neighbour:
        scene.wake(0, C, irq="timer")
    for turn in range(ms // 10):
        tid = C if has_neighbour and turn % 2 else PID
        if tid != scene.running[0]:
            scene.switch(10 * turn, 0, tid)
        compute(scene, tid, 10 * turn, 10 * turn + 10, "work" if tid == PID else "deflate", "main")
    return scene.end(ms)


def pipeline(ms, encode, write):
    """The encoder is always busy, and hands each item to the writer."""
    scene = Scene({A: "encoder", B: "writer"}, cpus=2).start(0, A)
    compute(scene, A, 0, ms, "encode", "run_encoder")
    for item in range(1, int(ms / encode)):
        at = item * encode
        scene.wake(at, B, to=1).switch(at, 1, B)
        compute(scene, B, at, at + write, "put_out", "run_writer", cpu=1)
        scene.sleep(at + write, "pipe", cpu=1, call="read", frames=stack("read_item", "run_writer"))
    return scene.end(ms)


def barrier(ms, first, second):
    """Two threads compute for so long in each round, and the quicker waits for the other."""
    scene = Scene({A: "left", B: "right"}, cpus=2).start(0, A).start(0, B, cpu=1)
    length, quick = max(first, second), int(second < first)
    for turn in range(int(ms / length)):
        at, end = turn * length, (turn + 1) * length
        compute(scene, A, at, at + first, "step_left", "run_left")
        compute(scene, B, at, at + second, "step_right", "run_right", cpu=1)
        frames = stack("pthread_barrier_wait", ["run_left", "run_right"][quick])
        scene.sleep(at + min(first, second), "lock", cpu=quick, frames=frames)
        scene.wake(end, [A, B][quick], cpu=1 - quick, to=quick).switch(end, quick, [A, B][quick])
    return scene.end(ms)


def section(ms, inside, outside):
    """Two threads pass a lock to each other, and then compute for less long without it."""
    scene = Scene({A: "worker-1", B: "worker-2"}, cpus=2).start(0, A)
    for turn in range(int(ms / inside) - 1):
        cpu, end = turn % 2, (turn + 1) * inside
        tid, other = (B, A) if cpu else (A, B)
        compute(scene, tid, end - inside, end, "update", "serve", cpu=cpu)
        scene.wake(end, other, cpu=cpu, to=1 - cpu).switch(end, 1 - cpu, other)
        compute(scene, tid, end, end + outside, "reply", "serve", cpu=cpu)
        scene.sleep(end + outside, "lock", cpu=cpu, on=0x1000, frames=stack("take", "serve"))
    return scene.end(ms)


def ticked(ms, tick):
    """Each 10 ms a ticker takes the CPU from a worker that is always busy."""
    scene = Scene({A: "worker", B: "ticker"}).start(0, A)
    for at in range(0, ms, 10):
        scene.start(at + 0.5, B).sleep(at + 0.5 + tick, "timer", next=A, frames=stack("tick"))
    return scene.end(ms)


def batched(ms, items, setup=1.3, each=0.7):
    """A round has a fixed cost, one for each item, and a sleep."""
    scene, length = Scene({PID: "server"}), setup + items * each
    for turn in range(int(ms / (length + 3.1))):
        at = turn * (length + 3.1)
        compute(scene.start(at, PID), PID, at, at + setup, "connect", "main")
        compute(scene, PID, at + setup, at + length, "handle", "main")
        scene.sleep(at + length, "net", frames=stack("await_reply", "main"))
    return scene.end(ms)


def mixed(*parts):
    """A thread that is always busy, for so many ms in each function or system call."""
    scene, at = Scene({PID: "server"}).start(0, PID), 0
    for function, ms in parts:
        kernel = [function] if function.startswith("sys_") else []
        compute(scene, PID, at, at + ms, "flush" if kernel else function, "main", kernel=kernel)
        at += ms
    return scene.end(at)


@pytest.fixture
def diff(save):
    return lambda before, after, *words: report("diff", save(before), save(after), *words)


def moves(result):
    return [(row["change"], row["id"]) for row in result["findings"]]


def test_two_runs_of_the_same_work_are_compared_by_their_times(save):
    paths = save(ended(worker(2400, 1.1, 8.9))), save(ended(worker(240, 1.1)))
    result = report("diff", *paths)
    assert (result["speedup"], result["measure"]) == (10, "duration")
    assert [result[side]["duration_ns"] for side in ("before", "after")] == [2400 * MS, 240 * MS]
    assert moves(result)[0] == ("went", "io-wait")
    assert [(row["before"]["kind"], row["after"]["kind"]) for row in result["limits"]] == [
        ("io", "cpu")
    ]
    running = {(row["name"], row["detail"]): row for row in result["changes"]}["server", "running"]
    assert (running["before_ns"], running["after_ns"]) == (264 * MS, 240 * MS)
    assert running["change"] == pytest.approx(-0.01)
    text = run("diff", *paths).stdout
    assert text.startswith("10 times as fast: the program ran for 240.0 ms, against 2.400 s")
    assert "-24.00 ms 264.0 ms 240.0 ms" in text
    assert run("diff", *paths[::-1]).stdout.startswith("10 times as slow")


def test_a_lock_that_went_has_the_first_row(diff):
    result = diff(ended(locked(2400, True)), ended(locked(1200, False)))
    assert result["speedup"] == 2 and ("went", "lock-contention") in moves(result)
    first = result["waits"][0]
    assert (first["reason"], first["function"]) == ("lock", "update")
    assert (first["before_ns"], first["after_ns"]) == (2395 * MS, 0)
    assert first["before_p99_ns"] == pytest.approx(5 * MS, rel=0.01)
    assert first["after_p99_ns"] is None


FIXES = {
    "lock": (lambda: locked(1000, True), lambda: locked(1000, False), 2, "own-code"),
    "flush": (lambda: worker(1000, 1.3, 3.9), lambda: worker(1000, 1.3), 4, "own-code"),
    "disk": (lambda: worker(1000, 1.3, 3.9), lambda: worker(1000, 1.3, 1.3), 2, "own-code"),
    "sleep": (
        lambda: worker(1000, 1.3, 6.5, "timer"),
        lambda: worker(1000, 1.3, 1.3, "timer"),
        3,
        "rounds",
    ),
    "neighbour": (lambda: shared_cpu(1000, True), lambda: shared_cpu(1000, False), 2, "cpu-time"),
    "slow stage": (lambda: pipeline(1000, 9.4, 0.3), lambda: pipeline(1000, 4.7, 0.3), 2, "rounds"),
    "other stage": (lambda: pipeline(1000, 4.7, 3), lambda: pipeline(1000, 4.7, 1), 1, "rounds"),
    "paced": (
        lambda: worker(1000, 3.3, 1.4, "poll"),
        lambda: worker(1000, 1.1, 3.6, "poll"),
        1,
        "rounds",
    ),
}


@pytest.mark.parametrize("whole_runs", [False, True])
@pytest.mark.parametrize("fix", FIXES)
def test_in_a_fixed_time_it_is_the_work_that_is_compared(diff, fix, whole_runs):
    *sides, gain, measure = FIXES[fix]
    broken, fixed = (ended(side(), "bench -T 1") if whole_runs else side() for side in sides)
    result = diff(broken, fixed)
    assert (result["speedup"], result["measure"]) == (pytest.approx(gain, rel=0.03), measure)
    assert result["speedup_low"] <= result["speedup"] <= result["speedup_high"]
    assert ("About as fast" in result["summary"]) == (gain == 1)
    assert ("fixed time" in result["summary"]) == whole_runs
    assert diff(fixed, broken)["speedup"] == pytest.approx(1 / gain, rel=0.03)


def test_a_quota_or_an_affinity_shows_without_a_profile(diff):
    def spread():
        scene = Scene({20: "spinner", 21: "spinner"}, cpus=2)
        return scene.start(0, 20).start(0, 21, cpu=1).end(400)

    def limited(allowed_ms):
        scene = Scene({PID: "server"}).start(0, PID)
        for at in range(0, 1000, 100) if allowed_ms < 100 else []:
            scene.switch(at + allowed_ms, 0, 0, rec.RUNNABLE | THROTTLED)
            scene.add(at + 100, rec.THROTTLE, tid=PID, value=(100 - allowed_ms) * MS)
            scene.switch(at + 100, 0, PID)
        return scene.end(1000)

    assert diff(faults.spinners(2, "0"), spread())["speedup"] == 2
    result = diff(limited(25), limited(100))
    assert result["speedup"] == 4 and ("went", "cgroup-throttled") in moves(result)


def test_jobs_are_counted(diff):
    result = diff(faults.forking(1.8, 200).end(400), faults.forking(1.8, 100).end(400))
    assert (result["speedup"], result["measure"]) == (0.5, "jobs")
    assert "was started and finished" in result["summary"]


@pytest.mark.parametrize(
    "before, after",
    [
        (
            lambda: mixed(("scan", 900), ("reply", 100)),
            lambda: mixed(("scan", 500), ("reply", 500)),
        ),
        (
            lambda: mixed(("scan", 900), ("sys_write", 100)),
            lambda: mixed(("scan", 300), ("sys_write", 700)),
        ),
        (lambda: worker(1000, 18.3, 2), lambda: worker(1000, 1.3, 2)),
        (lambda: worker(1000, 5), lambda: worker(1000, 2.3, 2.4, "poll")),
    ],
    ids=["function", "between calls", "between flushes", "keeps up with its load"],
)
def test_faster_code_is_never_taken_for_less_work(diff, before, after):
    for sides in (before(), after()), (after(), before()):
        result = diff(*sides)
        assert result["speedup"] is result["measure"] is None
        assert "is not shown" in result["summary"]


def test_larger_batches_are_not_fewer_rounds(diff):
    result = diff(pipeline(1000, 1.3, 0.1), pipeline(1000, 13, 1))
    assert result["summary"].startswith("About as fast as before, unless its code has changed")


@pytest.mark.parametrize(
    "shape, before, after, gain",
    [
        (barrier, (6.2, 3.1), (1.3, 3.1), 2),
        (barrier, (6.2, 3.1), (6.2, 1.3), 1),
        (section, (6.2, 1.1), (3.1, 1.1), 2),
        (section, (6.2, 1.9), (6.2, 0.3), 1),
    ],
    ids=["slower at a barrier", "quicker at a barrier", "inside a lock", "outside a lock"],
)
def test_rounds_count_the_work_whatever_each_costs(diff, shape, before, after, gain):
    result = diff(shape(2000, *before), shape(2000, *after))
    assert (result["speedup"], result["measure"]) == (pytest.approx(gain, rel=0.02), "rounds")


def test_a_thread_that_a_timer_paces_does_not_hide_what_the_others_gain(diff):
    result = diff(ticked(1000, 4), ticked(1000, 1), "-p", "10")
    assert result["speedup"] == pytest.approx(1.5, rel=0.01)


def test_less_cpu_time_beside_a_full_queue_is_not_less_work(diff):
    def producer(work, queued, full):
        scene = Scene({A: "producer", C: "backup"}, pids={C: C}).start(0, A)
        scene.wake(0, C, irq="timer")
        for at in range(0, 1000, 10) if full else []:
            scene.sleep(at + work, "parked", next=C, frames=stack("put", "main"))
            scene.wake(at + work + full, A).switch(at + work + full + queued, 0, A)
        return scene.end(1000)

    assert diff(producer(10, 0, 0), producer(5, 3.5, 1.5), "-p", "10")["speedup"] is None


@pytest.mark.parametrize(
    "shape, before, after",
    [(batched, (1,), (8,)), (section, (3.1, 1.1), (6.2, 1.1)), (barrier, (1.3, 3.1), (6.2, 3.1))],
    ids=["calls", "lock", "barrier"],
)
def test_fewer_rounds_that_may_be_larger_are_no_slowdown(diff, shape, before, after):
    result = diff(shape(2000, *before), shape(2000, *after))
    assert result["speedup"] is None and "less work or larger batches" in result["summary"]


def test_equal_times_with_fewer_rounds_are_not_called_the_same(diff):
    result = diff(ended(barrier(1400, 1.3, 3.1), "job"), ended(barrier(1400, 6.2, 3.1), "job"))
    assert result["speedup"] is None and "ran for 1.400 s" in result["summary"]


def test_housekeeping_at_its_own_pace_does_not_outvote_the_work(diff):
    def side(encode):
        scene = Scene({A: "encoder", B: "writer", C: "compiler"}, cpus=3).start(0, A)
        for item in range(1, 1400 // encode):
            at = item * encode
            scene.wake(at, B, to=1).switch(at, 1, B).sleep(at + 1.5, "pipe", cpu=1)
        for at in range(5, 1400, 20):
            scene.wake(at, C, to=2).switch(at, 2, C).sleep(at + 0.1, "parked", cpu=2)
        return scene.end(1400)

    assert diff(side(8), side(4), "-p", "10")["speedup"] == pytest.approx(2, rel=0.02)


def test_the_first_line_says_what_is_a_thread_and_what_a_function(diff):
    def summary(shape, *lengths):
        return diff(shape(1000, *lengths), shape(1000, *lengths))["summary"]

    assert "program server waited in function await_reply" in summary(batched, 1)
    assert "woke or was woken by thread" in summary(barrier, 6.2, 3.1)


def test_a_neighbour_that_gets_less_is_no_slowdown(diff):
    def shared(own_ms):
        scene = Scene({PID: "server", C: "backup"}, pids={C: C}).start(0, C)
        scene.wake(0, PID, irq="timer")
        for at in range(0, 1000, 10):
            scene.switch(at + 10 - own_ms, 0, PID).switch(at + 10, 0, C)
        return scene.end(1000)

    result = diff(shared(1), shared(4))
    assert result["speedup"] is None
    assert "0.67 times that before in backup, and 4.00 in server" in result["summary"]
    assert diff(shared(1), shared(4), "-p", "server")["speedup"] == 4


def test_runs_for_two_fixed_times_are_not_compared_by_them(diff):
    def side(seconds, option):
        return ended(worker(1000 * seconds, 1.3, 3.9, "timer"), f"bench {option}{seconds}")

    for option in "-T ", "--duration=":
        assert diff(side(2, option), side(1, option))["speedup"] == pytest.approx(1, rel=0.01)
    assert diff(side(2, "--files "), side(1, "--files "))["speedup"] == 2


def test_equal_times_with_another_pace_and_cost_are_not_called_the_same(diff):
    result = diff(*(ended(worker(1300, work, 3.9, "timer"), "job") for work in (6.1, 1.3)))
    assert result["speedup"] is None and "fixed time" in result["summary"]


def test_equal_times_are_no_change_only_if_no_clock_set_them(diff):
    def side(scan_ms, ms, command):
        return ended(mixed(("scan", scan_ms), ("reply", ms - scan_ms)), command)

    assert diff(side(1300, 1400, "job"), side(700, 1400, "job"))["speedup"] == 1
    assert diff(side(1300, 1400, "job 1.4"), side(700, 1400, "job 1.4"))["speedup"] is None
    assert diff(side(900, 1000, "job"), side(500, 1000, "job"))["speedup"] is None
    hidden = diff(ended(locked(1400, True)), ended(locked(1400, False)))
    assert hidden["speedup"] == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize(
    "first, second, words",
    [
        ({}, {"status": 1}, "the second run failed with status 1 after 100.0 ms"),
        ({"status": 2}, {}, "the first run failed with status 2 after 700.0 ms"),
        ({"status": 1}, {"status": 1}, "700.0 ms, and the second run failed"),
        ({}, {"program_signal": 11}, "the second run was killed by signal 11"),
    ],
)
def test_a_run_that_failed_is_no_speedup(diff, first, second, words):
    result = diff(ended(worker(700, 1), **first), ended(worker(100, 1), **second))
    assert result["speedup"] is None and words in result["summary"]


def test_the_length_of_a_run_that_was_cut_says_nothing(diff):
    stopped = ended(locked(700, True), program_signal=15, program_stopped=1)
    assert diff(stopped, ended(locked(100, True)))["speedup"] == pytest.approx(1, rel=0.02)
    sides = ended(locked(700, True)), ended(locked(350, True))
    parts = diff(*sides, "--time", "+0.1,+0.7", "--time", "+0.1,+0.3")
    assert parts["speedup"] == pytest.approx(1, rel=0.02)
    timeouts = (ended(locked(1000, lock), "timeout 1 server", 124) for lock in (True, False))
    assert diff(*timeouts)["speedup"] == pytest.approx(2, rel=0.01)


def test_work_is_not_counted_across_lost_events(diff):
    lossy = locked(1000, False).add(200, rec.GAP, flags=rec.GAP_OVERFLOW, value=9)
    result = diff(locked(1000, False), lossy.add(800, rec.RESUME))
    assert result["speedup"] is None and "time is unknown" in result["summary"]


def test_findings_are_matched_whatever_their_addresses_paths_and_programs(diff):
    def of(id, result):
        return [change for change, each in moves(result) if each == id]

    same = diff(locked(1000, True), locked(1000, True, address=0x7000))
    assert of("lock-contention", same) == ["stayed"]
    (wait,) = (row for row in same["waits"] if row["reason"] == "lock")
    assert wait["before_ns"] == wait["after_ns"] == 995 * MS
    other = diff(locked(1000, True), locked(1000, True, function="write_log"))
    assert of("lock-contention", other) == ["went", "came"]

    old = worker(1000, 1.3, 3.9, name="old", on="/tmp/a1b2/log")
    new = worker(1000, 1.3, 2.6, name="new", on="/tmp/zz9/log")
    assert of("io-wait", diff(old, new)) == ["went", "came"]
    renamed = diff(ended(old, "old"), ended(new, "new"))
    assert of("io-wait", renamed) == ["stayed"]
    assert len(renamed["limits"]) == len(renamed["waits"]) == 1
    assert renamed["speedup"] == pytest.approx(4 / 3, rel=0.03)


def test_a_finding_has_not_gone_because_the_second_trace_cannot_see_it(diff):
    blind = Scene({A: "worker-1"}, sees=rec.ALL_SEEN).start(0, A).end(1000)
    result = diff(locked(1000, True), blind)
    assert ("went", "lock-contention") not in moves(result) and result["waits"] == []
    assert "only one of the two could show" in str(result["notes"])
