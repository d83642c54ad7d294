"""Estimates against the truth, which is the same simulated program with the change made."""

import random

import faults
import pytest
import recording as rec
from ftrace import Text
from perf_data import PerfData
from scene import PID, SEEN, THROTTLED, Scene, stack
from simulated import Lock, Machine, Queue, Waiters, compute, flush, repeat, sleep, sleep_until
from support import findings, refusal, report, run, table

A, B = faults.A, faults.B


def estimate(trace, *words):
    result = report("whatif", "-i", trace, *words)
    (row,) = result["estimates"]
    assert row["replay_error"] == result["replay_error"]
    assert row["speedup"] is None or row["low"] < row["speedup"] < row["high"]
    return row


def check(save, broken, fixed, *words, within=1e-5):
    row = estimate(save(broken), *words)
    assert row["replay_error"] <= within
    assert row["speedup"] == pytest.approx(broken.ms / fixed.ms, rel=within)
    return row


def workers(count, outside, inside, locked=True, rounds=100, others=None, **machine):
    """Each does `outside()`, and then `inside()` with the lock."""
    lock = Lock()

    def work():
        return outside(), lock.around(inside()) if locked else inside()

    threads = {f"worker-{n}": repeat(rounds, work) for n in range(count)}
    return Machine(threads | (others or {}), **machine)


def pipeline(*times, room=4, items=200, **machine):
    queues = [Queue(room) for _ in times[1:]]

    def stage(number):
        def work():
            get = queues[number - 1].get() if number else ()
            put = queues[number].put() if number < len(queues) else ()
            return get, compute(times[number]), put

        return repeat(items, work)

    return Machine({"abcdef"[n]: stage(n) for n in range(len(times))}, **machine)


def test_a_lock_that_is_held_across_a_sleep(save):
    pair = [workers(4, lambda: compute(1), lambda: sleep(4), on, cpus=4) for on in (True, False)]
    row = check(save, *pair, "--without", "lock-contention")
    assert (row["next_limit"], row["finding"]) == ("timer", 1)


@pytest.mark.parametrize("cpus", [2, 4])
def test_a_lock_that_is_held_across_work_gains_what_the_cpus_allow(save, cpus):
    pair = [workers(4, lambda: (), lambda: compute(2), on, cpus=cpus) for on in (True, False)]
    assert check(save, *pair, "--without", 1)["next_limit"] == "cpu"


def test_a_lock_is_still_held_by_one_at_a_time(save):
    pair = [workers(4, lambda: compute(1), lambda: compute(2), cpus=cpus) for cpus in (4, 64)]
    assert check(save, *pair, "--cpus", 64)["next_limit"] == "lock"


def test_a_holder_that_waits_a_moment_itself_is_still_no_victim(save):
    def program(lock):
        holder = repeat(5, lambda: (lock.around(sleep(200)), sleep(0.5)))
        worker = repeat(5, lambda: (sleep(1), lock.around(compute(1))))
        return Machine({"holder": holder, "worker": worker}, cpus=2)

    assert estimate(save(program(Lock())), "--without", "lock-contention")["speedup"] > 50


def test_a_holder_that_waits_for_its_own_slow_client_does_not_set_the_pace(save):
    scene = Scene({A: "backend", B: "backend"}, cpus=2).start(0, A).start(0, B, cpu=1)
    for at in range(0, 1000, 50):
        scene.sleep(at + 1, "poll", call="poll").sleep(at + 1, "poll", cpu=1, call="poll")
        scene.start(at + 3, B, cpu=1).sleep(at + 4, "lock", cpu=1, on=0x1000, depth=128)
        scene.start(at + 49, A, irq="eth0").wake(at + 50, B, to=1).switch(at + 50, 1, B)
    (finding,) = findings(save(scene))
    assert finding["severity"] != "info" and finding["gain"]["high"] > 10


def test_a_lock_that_one_thread_always_gets(save):
    scene = Scene({A: "worker", B: "worker"}, cpus=2).start(0, A).start(0, B, cpu=1)
    for at in range(0, 1000, 5):
        scene.sleep(at + 0.001, "lock", cpu=1, on=0x1000)
        scene.wake(at + 5, B, to=1).switch(at + 5, 1, B)
    assert estimate(save(scene), "--without", 1)["speedup"] == pytest.approx(2, 1e-3)


@pytest.mark.parametrize(
    "name, factor, times, limit",
    [("b", 2, (1, 3, 2), "b"), ("b", 6, (1, 1, 2), "c"), ("a", 2, (0.5, 6, 2), "b")],
)
def test_a_pipeline_goes_at_the_pace_of_its_slowest_stage(save, name, factor, times, limit):
    pair = pipeline(1, 6, 2, cpus=4), pipeline(*times, cpus=4)
    row = check(save, *pair, "--faster", f"{name}={factor}", within=0.01)
    assert row["next_limit"] == "serial" and f"the code of {limit}[" in row["summary"].split(":")[1]


def test_a_slower_thread(save):
    pair = pipeline(1, 6, 2, cpus=4), pipeline(1, 6, 8, cpus=4)
    check(save, *pair, "--faster", "c=0.25", within=1e-3)


def spinners(count, **machine):
    return Machine({f"spinner-{n}": compute(600) for n in range(count)}, **machine)


@pytest.mark.parametrize("cpus", [1, 3, 4, 16])
def test_more_and_fewer_cpus(save, cpus):
    check(save, spinners(4, cpus=2), spinners(4, cpus=cpus), "--cpus", cpus, within=0.005)


def test_an_affinity(save):
    pair = spinners(3, cpus=2, pinned=True), spinners(3, cpus=2)
    check(save, *pair, "--without", "idle-while-queued")
    assert "no affinity" in check(save, *pair, "--cpus", 2, "-p", PID)["change"]


def test_changes_combine(save):
    broken = workers(4, lambda: (), lambda: compute(2), cpus=2)
    fixed = workers(4, lambda: (), lambda: compute(1), False, cpus=4)
    row = check(save, broken, fixed, "--without", 1, "--faster", "worker=2", "--cpus", 4)
    assert row["change"].count(", and with") == 2 and row["finding"] is None


def test_a_caller_and_its_server_gain_nothing_from_a_second_cpu(save):
    def exchange(cpus):
        there, back = Queue(1), Queue(1)
        client = repeat(200, lambda: (compute(1), there.put(), back.get()))
        server = repeat(200, lambda: (there.get(), compute(2), back.put()))
        return Machine({"server": server, "client": client}, cpus)

    check(save, exchange(1), exchange(2), "--cpus", 2)


def test_a_server_that_is_never_free_still_needs_its_requests(save):
    def program(ms):
        requests, answers, asked = Queue(9), [Queue(1), Queue(1)], []

        def client(own):
            def ask():
                asked.append(own)
                yield from requests.put()

            # It finds the server free only in the first rounds, when the other has yet to start.
            yield from sleep(1 + 40 * answers.index(own))
            yield from repeat(400, lambda: (compute(3), ask(), own.get()))

        def answer():
            yield from asked.pop(0).put()

        server = repeat(800, lambda: (requests.get(), compute(ms), answer()))
        clients = {f"client-{n}": client(own) for n, own in enumerate(answers)}
        return Machine({"server": server, **clients}, cpus=4)

    row = estimate(save(program(4)), "--faster", "server=4")
    assert row["speedup"] == pytest.approx(program(4).ms / program(1).ms, rel=0.05)


def test_threads_that_read_from_each_other_take_turns_though_they_wake_early(save):
    """As on a Unix socket: each wakes the other at the start of its turn, which then queues."""
    scene = Scene({A: "client", B: "server"}, cpus=2).affinity("0", A, B).start(0, A)
    for turn in range(500):
        next = (B, A)[turn % 2]
        scene.wake(turn + 0.01, next).sleep(turn + 1, "net", call="read", next=next)
    assert estimate(save(scene), "--cpus", 2)["speedup"] == pytest.approx(1, abs=0.01)


def writer(flushes, others=None):
    def work():
        return compute(1), *((compute(2, "fsync"), flush(6)) if flushes else ())

    return Machine({"writer": repeat(100, work), **(others or {})}, cpus=2, samples_apart=1)


def test_a_call_that_goes_takes_its_cpu_time_with_it(save):
    check(save, writer(True), writer(False), "--without", "io-wait")


def test_a_wait_that_holds_nothing_up_is_no_warning(save):
    (alone,) = findings(save(writer(True)))
    assert (alone["severity"], alone["gain"]["speedup"]) == ("warning", 9)
    beside = findings(save(writer(True, {"solver": compute(900)})))
    (wait,) = [finding for finding in beside if finding["id"] == "io-wait"]
    assert (wait["severity"], wait["gain"]["speedup"]) == ("info", 1)
    assert "the code of solver[12] is the limit" in wait["gain"]["summary"]


def test_two_faults_of_one_program_do_not_excuse_each_other(save):
    other = {"writer": repeat(160, lambda: (compute(2.5), flush(5)))}
    found = findings(save(workers(4, lambda: compute(1), lambda: sleep(3), others=other, cpus=8)))
    assert {f["id"] for f in found if f["severity"] != "info"} == {"lock-contention", "io-wait"}
    assert max(finding["gain"]["speedup"] for finding in found) < 1.01


@pytest.mark.parametrize("function, times", [("update", (2, 1)), ("parse", (1, 2))])
def test_a_function_counts_where_it_runs(save, function, times):
    def program(outside, inside):
        parts = lambda: compute(outside, "parse"), lambda: compute(inside, "update")  # noqa: E731
        return workers(4, *parts, cpus=4, samples_apart=0.5)

    check(save, program(2, 2), program(*times), "--faster", f"{function}=2", within=0.02)


def test_a_much_shorter_section_may_leave_its_lock_free(save):
    inside = lambda: [*compute(2, "update"), *compute(2, "unlock")]  # noqa: E731
    trace = save(workers(4, lambda: compute(0.1), inside, cpus=4, samples_apart=0.5))
    row = estimate(trace, "--faster", "update=50")
    assert row["speedup"] == pytest.approx(2, 0.1) and 7 < row["high"] <= 50


def test_a_stack_that_stops_short_counts_as_the_whole_ones_in_its_image(save):
    inner = "u\trounds\t/lib/libhash.so\n"
    scene = Scene({A: "job"}).start(0, A)
    kinds = [inner + stack("derive", "main", kernel=()), inner + "u\t[truncated]\t\n"]
    kinds += [stack("parse", "main", kernel=())] * 2
    for at in range(1000):
        faults.sampled(scene, A, 0, kinds[at % 4], [at])
    assert estimate(save(scene.end(1000)), "--faster", "derive=2")["speedup"] == pytest.approx(
        4 / 3, rel=1e-4
    )


def test_a_thread_that_waits_for_work_gains_latency(save):
    def rounds():
        for turn in range(1, 101):
            yield from compute(2)
            yield from sleep_until(10 * turn)

    row = estimate(save(Machine({"loop": rounds()}, cpus=1)), "--faster", "loop=4")
    assert (row["speedup"], row["latency"], row["next_limit"]) == (1, 4, "demand")
    assert "gains latency, not throughput" in row["summary"] and "25% as long" in row["summary"]


def test_a_thread_on_a_clock_does_not_set_the_pace_of_the_others(save):
    threads = {"solver": compute(1000), "monitor": repeat(100, lambda: (compute(1), sleep(9)))}
    assert estimate(save(Machine(threads, cpus=2)), "--faster", "solver=2")["speedup"] == 2


def test_a_thread_that_starts_the_others_and_then_sleeps_does_not_set_it(save):
    started = Waiters("parked", "await_start", "futex")

    def starter():
        yield from [("wait", started)] * 4
        yield from repeat(10, lambda: (compute(0.1), sleep(100)))

    def solver(number):
        yield from (*compute(number + 1), ("wake", started), *compute(1000))

    threads = {"starter": starter()} | {f"solver-{n}": solver(n) for n in range(4)}
    assert estimate(save(Machine(threads, cpus=5)), "--faster", "solver=2")["speedup"] == 2


def test_a_watcher_outside_the_scope_does_not_set_it_either(save):
    scene = Scene({A: "job", B: "watcher"}, cpus=2, pids={B: B}).start(0, A)
    for at in range(5, 1000, 10):
        scene.wake(at, B, to=1, irq="timer" if at % 20 == 5 else None).switch(at, 1, B)
        scene.sleep(at + 0.5, "poll", cpu=1).start(at + 1, B, cpu=1).wake(at + 1, PID, cpu=1)
        scene.sleep(at + 1, "timer", cpu=1, next=PID).sleep(at + 1, "parked", cpu=1)
    assert estimate(save(scene.end(1000)), "--faster", "job=2", "-p", PID)["speedup"] == 2


def test_a_quota_and_what_it_leaves_of_other_gains(save):
    scene = Scene({A: "spinner"}).start(0, A)
    for at in range(0, 1000, 100):
        scene.switch(at + 20, 0, 0, THROTTLED).switch(at + 100, 0, A)
    trace = save(scene)
    assert estimate(trace, "--without", "cgroup-throttled")["speedup"] == pytest.approx(5)
    row = estimate(trace, "--faster", "spinner=2")
    assert (row["speedup"], row["next_limit"]) == (pytest.approx(2), "quota")


def test_a_higher_priority_goes_first(save):
    trace = save(faults.preemptors(6, 49))
    assert estimate(trace, "--without", "preempted")["speedup"] == pytest.approx(2.5)
    assert estimate(trace, "--faster", "victim=2")["speedup"] == pytest.approx(2)


def test_an_event_loop_does_not_hold_its_peers_to_the_order_of_the_trace(save):
    """Three back ends take turns at a lock for 10 ms each, and one client drives them all."""
    tids = [20, 21, 22]
    names = {A: "client", **dict.fromkeys(tids, "backend")}
    scene = Scene(names, cpus=4, pids={A: A})
    for tid in tids[1:]:
        scene.asleep(tid, "lock", depth=128)
    scene.start(0, 20, cpu=1).asleep(A, "poll")
    for turn in range(90):
        at, tid, cpu, next = 10 * turn + 10, tids[turn % 3], 1 + turn % 3, (turn + 1) % 3
        scene.wake(at, tids[next], cpu, to=1 + next).switch(at, 1 + next, tids[next])
        scene.wake(at, A, cpu, to=0).switch(at, 0, A).sleep(at, "net", cpu, call="recvfrom")
        scene.wake(at + 0.01, tid, to=cpu).sleep(at + 0.01, "poll").switch(at + 0.01, cpu, tid)
        scene.sleep(at + 0.02, "lock", cpu, depth=128, on=0x1000)
    row = estimate(save(scene), "--without", "lock-contention")
    assert row["speedup"] == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize("seed", range(20))
def test_the_truth_about_a_random_pipeline_is_in_the_range(save, seed):
    def program(faster, factor):
        chance = random.Random(seed)
        means = [chance.uniform(1, 5) for _ in range(chance.randint(2, 5))]
        queues = [Queue(chance.choice([2, 8, 64])) for _ in means[1:]]

        def stage(number, own):
            def work():
                ms = means[number] * own.uniform(0.5, 1.5) / (factor if number == faster else 1)
                put = queues[number].put() if number < len(queues) else ()
                return queues[number - 1].get() if number else (), compute(round(ms, 3)), put

            return repeat(300, work)

        stages = {"abcde"[n]: stage(n, random.Random(seed + n)) for n in range(len(means))}
        return Machine(stages, cpus=chance.randint(1, 6))

    broken, fixed = program(seed % 2, 1), program(seed % 2, 3)
    row = estimate(save(broken), "--faster", f"{'ab'[seed % 2]}=3")
    assert row["replay_error"] < 0.05
    assert row["low"] < broken.ms / fixed.ms < row["high"]


def test_a_long_trace_is_replayed_in_excerpts_that_keep_its_quiet_phase(save):
    def program(serial):
        def first():
            yield from repeat(15000, lambda: (compute(0.01), flush(0.01)))
            yield from compute(serial)
            yield from repeat(15000, lambda: (compute(0.01), flush(0.01)))

        return Machine({"job": first()}, cpus=1, quantum=1000)

    row = estimate(save(program(600)), "--faster", "job=2")
    assert row["speedup"] == pytest.approx(1200 / 750, rel=0.01)


def test_without_a_question_it_ranks_the_changes(save):
    trace = save(workers(4, lambda: compute(1), lambda: sleep(4), cpus=4, samples_apart=1))
    rows = report("whatif", "-i", trace)["estimates"]
    assert rows[0]["change"] == "without the lock (finding 1)" and len(rows) == 3
    gains = [round(row["speedup"], 2) for row in rows]
    assert gains == sorted(gains, reverse=True)
    assert [row["change"] for row in table("whatif", "-i", trace)] == [r["change"] for r in rows]
    (finding,) = findings(trace)
    assert (finding["gain"]["speedup"], finding["gain_reason"]) == (rows[0]["speedup"], None)
    sentence = "Without this lock: about 3.2 times the throughput, 2.5 to 4.2; then the program"
    assert sentence in " ".join(run("explain", "-i", trace).stdout.split())


def test_a_name_that_two_roles_share_is_tried_once(save):
    threads = {"job3": repeat(50, lambda: (compute(8), sleep(12)))}
    machine = Machine(threads | {f"job3-{n}": compute(1000) for n in range(2)}, cpus=3)
    machine.scene.trace.events[:] = [
        event._replace(name="job3") if str(event.name).startswith("job3") else event
        for event in machine.scene.trace.events
    ]
    changes = [row["change"] for row in report("whatif", "-i", save(machine))["estimates"]]
    assert len(changes) == len(set(changes)) and any("3 threads" in text for text in changes)


def test_findings_of_one_severity_rank_by_gain_and_not_by_loss(save):
    names = {A: "slow", **{20 + n: "many" for n in range(3)}}
    scene = Scene(names, cpus=4, pids={A: A})
    for at in range(0, 1000, 10):
        for cpu, tid in enumerate(names):
            scene.start(at, tid, cpu)
        scene.sleep(at + 4, "io", call="fsync", on="/data/slow")
        for cpu in 1, 2, 3:
            scene.sleep(at + 6, "io", cpu, call="fsync", on="/data/many")
    slow, many = [f for f in findings(save(scene.end(1000))) if f["id"] == "io-wait"]
    assert slow["severity"] == many["severity"] and slow["impact_ns"] < many["impact_ns"]
    assert [f["gain"]["speedup"] for f in (slow, many)] == pytest.approx([2.5, 10 / 6], rel=1e-4)


def test_findings_with_the_same_gain_stay_in_the_order_of_their_losses(save):
    groups = {"most": ([20, 21, 22], 6), "more": ([30, 31], 6), "slow": ([40], 4)}
    names = {tid: name for name, (tids, _) in groups.items() for tid in tids}
    scene = Scene(names, cpus=6, pids={tid: groups[name][0][0] for tid, name in names.items()})
    for at in range(0, 1000, 10):
        for cpu, (tid, name) in enumerate(names.items()):
            scene.start(at, tid, cpu)
            scene.sleep(at + groups[name][1], "io", cpu, call="fsync", on=f"/data/{name}")
    scene.trace.events.sort(key=lambda event: event.time)
    found = [f for f in findings(save(scene.end(1000))) if f["id"] == "io-wait"]
    assert [finding["subject"]["comm"] for finding in found] == ["slow", "most", "more"]


def test_a_finding_that_is_named_twice_is_fixed_once(save):
    trace = save(writer(True))
    assert estimate(trace, "--without", "1,io-wait") == estimate(trace, "--without", 1)


def test_extreme_factors(save):
    """Hours, a million times as slow, are more nanoseconds than an integer holds."""
    trace = save(Scene({A: "job"}, cpus=2).start(0, A).end(2e7))
    summary = estimate(trace, "--faster", "job=1e-6")["summary"]
    assert "about 0.0000010 times" in summary and "job[11] is the limit" in summary
    for factor in "1e6", "1e-6":
        row = estimate(trace, "--faster", ",".join([f"job={factor}"] * 60))
        assert row["speedup"] is None and "takes no time, or never ends" in row["reason"]


def shards(cpus, rounds):
    """Two threads are pinned to each CPU, and one has it while the other waits."""
    chance = random.Random(0)
    scene = Scene({100 + n: "shard" for n in range(2 * cpus)}, cpus)
    for cpu in range(cpus):
        first, second = 100 + 2 * cpu, 101 + 2 * cpu
        scene.affinity(str(cpu), first, second)
        for at in range(0, 10 * rounds, 10):
            scene.start(at, first, cpu).wake(at + 1, second, cpu, irq="disk")
            scene.sleep(at + 3 + chance.random(), "io", cpu, next=second)
            scene.sleep(at + 6 + chance.random(), "io", cpu)
    scene.trace.events.sort(key=lambda event: event.time)
    return scene.end(10 * rounds)


def test_many_cpus_with_their_own_threads_are_replayed_up_to_a_cost(save):
    assert estimate(save(shards(64, 10)), "--cpus", 32)["speedup"] < 0.9
    assert "too long to replay" in estimate(save(shards(1024, 5)), "--cpus", 32)["reason"]


def test_the_order_of_samples_in_memory_does_not_decide_who_shares_a_lock(save):
    """The holder is one of the workers, though a few of its samples start elsewhere."""
    scene = Scene({A: "worker", B: "worker"}, cpus=2).start(0, A).start(0, B, cpu=1)
    for at in range(0, 1000, 5):
        scene.sleep(at + 0.001, "lock", cpu=1, on=0x1000, frames=stack("take", "start"))
        for apart, start in (1, "start"), (2, "start"), (3, f"handler{at}"):
            faults.sampled(scene, A, 0, stack("work", start, kernel=()), [at + apart])
        scene.wake(at + 5, B, to=1).switch(at + 5, 1, B)
    assert estimate(save(scene), "--without", 1)["speedup"] == pytest.approx(2, 1e-3)


@pytest.mark.parametrize(
    "scene, reason",
    [
        (lambda: faults.backends("ProcSleep", "LockAcquire"), "never ended"),
        (lambda: faults.spinners(4, "0", turn_ms=0.004, cpus=1), "while they run"),
    ],
)
def test_what_the_trace_does_not_show_has_a_reason(save, scene, reason):
    trace = save(scene())
    finding = findings(trace)[0]
    assert finding["gain"] is None and reason in finding["gain_reason"]
    row = estimate(trace, "--without", 1)
    assert (row["speedup"], row["low"], row["reason"]) == (None, None, finding["gain_reason"])


def test_a_trace_that_the_replay_cannot_reproduce(save):
    """A real-time thread waits behind an ordinary one, for a reason that no event tells."""
    scene = Scene({A: "first", B: "second"}, pids={B: B}).affinity("0", A, B)
    scene.add(0, rec.PRIORITY, tid=B, value=51).start(0, A).wake(0, B, irq="timer")
    scene.switch(500, 0, B, rec.DEAD).end(1000)
    row = estimate(save(scene), "--faster", "first=2")
    assert row["speedup"] is None and "100% off the trace" in row["reason"]


@pytest.mark.parametrize("make", [Text, PerfData])
def test_other_tools_traces_serve_too(save, make):
    text = make()
    for ms in range(0, 1000, 10):
        text.waking(ms, 0, 10).switch(ms, 0, 0, "R", 10).switch(ms + 6, 0, 10, "D", 0)
    assert estimate(save(text), "--faster", "10=2")["speedup"] == pytest.approx(10 / 7, rel=0.01)


def test_a_trace_without_wake_ups_is_refused(save):
    scene = Scene({A: "job"}, sees=[each for each in SEEN if each != "wakeups"])
    trace = save(scene.switch(0, 0, A).sleep(500, "io", frames=stack("read")).end(1000))
    assert "needs wake-ups" in refusal("whatif", "-i", trace)


@pytest.mark.parametrize(
    "words, message",
    [
        (["--without", "lock"], "no finding 'lock'; it has 1 (lock-contention)"),
        (["--without", "7"], "no finding '7'; it has 1 (lock-contention)"),
        (["--faster", "wroker-2=2"], "threads are worker-2, worker-0, worker-1"),
        (["--faster", "prase=2"], "functions parse, "),
    ],
)
def test_an_unknown_name_gets_the_nearest(save, words, message):
    program = workers(4, lambda: compute(1, "parse"), lambda: sleep(4), cpus=4, samples_apart=1)
    assert message in refusal("whatif", "-i", save(program), *words)


def test_names_reach_a_terminal_escaped(save):
    trace = save(Scene({A: "a\x1b[2Jb"}, cpus=2).start(0, A).end(1000))
    assert "a\\x1b[2Jb" in run("whatif", "-i", trace).stdout
    message = refusal("whatif", "-i", trace, "--faster", "c=2")
    assert "a\\x1b[2Jb, and no stack there names a function" in message


@pytest.mark.parametrize("value", ["a=0", "a=-2", "a=nan", "a=inf", "a", "a=", "=2", "a=2x"])
def test_a_bad_factor_is_a_usage_error(value):
    assert "--faster takes" in refusal("whatif", "-i", "absent", "--faster", value, status=2)
