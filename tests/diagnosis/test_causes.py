"""The faults that only the whole wait graph shows, and what limits a program that has none."""

import pytest
import recording as rec
from faults import A, B, C, backends, barrier, collector, forking, inversion, pipeline, reclaiming
from faults import sampled, spinners, writer
from scene import PID, Scene, sleeping_holder, stack
from support import MS, findings, report, run


def ids(trace, *words):
    return [finding["id"] for finding in findings(trace, *words)]


def limits(trace, *words):
    return report("explain", "-i", trace, *words)["limits"]


def test_a_stage_that_is_never_free(save):
    (finding,) = findings(save(pipeline()))
    assert (finding["id"], finding["subject"]["tid"]) == ("bottleneck", B)
    assert "look_up < enrich" in finding["summary"]


def large_pool(queued):
    """Forty threads take requests in turn. Each then waits for a stage, behind `queued` others."""
    tids = list(range(20, 60))
    scene = Scene({A: "mailer", **dict.fromkeys(tids, "request")})
    for tid in tids:
        scene.asleep(tid, "net", stack("accept", "serve"))
    for turn in range(400):
        at, new, done = 4 * turn, tids[turn % 40], tids[(turn - queued - 1) % 40]
        scene.start(at, new, irq="eth0")
        scene.sleep(at + 0.05, "parked", depth=128, frames=stack("await_reply", "order", "serve"))
        scene.start(at + 0.1, A)
        if turn > queued:
            scene.wake(at + 0.15, done)
        scene.sleep(at + 0.15, "timer", next=done if turn > queued else 0, frames=stack("mail"))
        if turn > queued:
            scene.sleep(at + 0.2, "net", call="accept", frames=stack("accept", "serve"))
    return scene.end(1600)


def test_a_stage_holds_up_a_pool_whose_threads_are_mostly_idle(save):
    trace = save(large_pool(queued=3))
    (finding,), (limit,) = findings(trace), limits(trace)
    assert (finding["id"], finding["subject"]["tid"]) == ("bottleneck", A)
    assert limit["kind"] == "serial" and limit["share"] > 0.9
    assert "With 10 threads like mailer" in run("explain", "-i", trace).stdout


def test_a_source_that_paces_itself_and_a_stage_with_time_to_spare_are_none(save):
    assert ids(save(pipeline(producer_blocks=False))) == ids(save(pipeline(stage_ms=3))) == []


def test_a_program_whose_reader_waits_for_a_paced_source_keeps_up(save):
    scene = Scene({A: "encoder", B: "reader", C: "camera"}, pids={C: C})
    for at in range(0, 1000, 40):
        scene.start(at, C).wake(at + 1, B).sleep(at + 1, "timer", next=B)
        scene.wake(at + 2, A).sleep(at + 2, "pipe", call="read", next=A)
        scene.sleep(at + 5, "futex", frames=stack("pthread_cond_wait", "await_reply", "main"))
    assert ids(save(scene.end(1000))) == []


def test_one_system_call_waits_for_work_or_is_stuck_by_its_place(save):
    assert ids(save(backends("secure_read", "ReadCommand"))) == []
    (finding,) = findings(save(backends("ProcSleep", "heap_update")))
    assert (finding["id"], finding["impact_ns"]) == ("stuck", 6 * 2000 * MS)
    assert "ProcSleep" in finding["summary"]


def test_a_wait_for_a_lock_that_times_out_and_goes_on_is_one_wait(save):
    scene = Scene({A: "server"})
    for at in range(0, 3000, 1000):
        scene.start(at, A).sleep(at + 0.01, "poll", frames=stack("epoll_wait", "ProcSleep"))
    (finding,) = findings(save(scene.end(2200)))
    assert (finding["id"], finding["impact_ns"]) == ("stuck", 2_199_970_000)


def test_an_inversion_names_all_three(save):
    first = findings(save(inversion()))[0]
    assert first["id"] == "priority-inversion"
    assert {A, B, C} <= {each["tid"] for each in first["participants"]}
    assert all(name in first["summary"] for name in ["control[11]", "logger[12]", "cruncher[13]"])
    assert "priority-inversion" not in ids(save(inversion(waiter_priority=120)))


def test_sleeps_in_reclaim_are_memory_pressure(save):
    (finding,) = findings(save(reclaiming(7)))
    assert (finding["id"], finding["impact_ns"]) == ("memory-pressure", 700 * MS)
    assert ids(save(reclaiming(0.5))) == []


def test_a_collector_that_takes_most_of_the_time(save):
    (finding,) = findings(save(collector(80)))
    assert finding["id"] == "runtime-pause" and "80% of a CPU" in finding["summary"]
    assert ids(save(collector(3))) == []


def test_a_collector_that_runs_in_the_programs_own_thread(save):
    scene, times = Scene({A: "script"}).start(0, A), range(5, 1000, 10)
    sampled(scene, A, 0, stack("gc_collect_main", "main", kernel=[]), times[:70])
    sampled(scene, A, 0, stack("main", kernel=[]), times[70:])
    (finding,) = findings(save(scene.end(1000)))
    assert (finding["id"], finding["evidence"]["collecting_ns"]) == ("runtime-pause", 700 * MS)


@pytest.mark.parametrize("spins, expected", [(90, ["spin-wait"]), (5, [])])
def test_spinning_is_a_wait(save, spins, expected):
    scene = Scene({A: "solver", B: "solver"}, cpus=2).start(0, A).start(0, B, cpu=1)
    times, work = range(5, 1000, 10), stack("solve", "main", kernel=[])
    sampled(scene, A, 0, work, times)
    sampled(scene, B, 1, stack("pthread_spin_lock", "solve", "main", kernel=[]), times[:spins])
    found = findings(save(sampled(scene, B, 1, work, times[spins:]).end(1000)))
    assert [(f["id"], f["impact_ns"]) for f in found] == [(id, 900 * MS) for id in expected]


def test_a_process_for_each_request(save):
    first = findings(save(forking(1)))[0]
    assert first["id"] == "process-churn" and f"server[{PID}] starts" in first["title"]
    assert "more CPUs" not in first["advice"]
    assert ids(save(forking(100, rounds=12))) == []


@pytest.mark.parametrize("kernel, expected", [([], "spin-wait"), (["_copy_to_iter"], "single")])
def test_a_loop_that_reads_and_gets_nothing_spins(save, kernel, expected):
    scene, times = Scene({A: "consumer"}, cpus=2).start(0, A), range(5, 1000, 10)
    sampled(scene, A, 0, stack("read", "main", kernel=[*kernel, "sock_read_iter"]), times[:40])
    sampled(scene, A, 0, stack("main", kernel=[]), times[40:])
    (id,) = ids(save(scene.end(1000)))
    assert id.startswith(expected)


@pytest.mark.parametrize("long_ms, expected", [(40, [("event-loop-blocked", 400 * MS)]), (10, [])])
def test_a_handler_that_computes_for_long(save, long_ms, expected):
    scene = Scene({A: "server", B: "client"}, pids={B: B})
    for at, ms in [(at, 0.1 if at % 100 else long_ms) for at in range(0, 1000, 5)]:
        if at % 100 == 0 or at % 100 > long_ms:
            scene.start(at, B).wake(at, A).sleep(at, "timer", next=A)
            scene.sleep(at + ms, "poll", call="epoll_wait")
    assert [(f["id"], f["impact_ns"]) for f in findings(save(scene.end(1000)))] == expected


def test_a_parent_that_waits_for_a_child_whose_pipe_it_does_not_read(save):
    scene = Scene({PID: "script"}).start(0, PID)
    scene.add(1, rec.FORK, tid=20, current=PID, value=20, name="git")
    scene.add(1, rec.WAKEUP_NEW, tid=20, value=1).sleep(2, "child", call="wait4", next=20)
    scene.sleep(3, "pipe", call="write").trace.owner(500 * MS, 20, owner=PID)
    (finding,) = findings(save(scene.end(1000)))
    assert (finding["id"], finding["evidence"]["cycle"]) == ("deadlock", f"{PID},20")
    assert "Read from the pipe" in finding["advice"]


@pytest.mark.parametrize("flags, pids", [(0, [PID]), (rec.HAS_EXECED, [PID, 20])])
def test_a_namesake_is_its_parents_worker_unless_it_has_run_exec(save, flags, pids):
    trace = rec.Recording().add(0, rec.SNAPSHOT_BEGIN)
    for cpu, (pid, parent) in enumerate([(PID, 1), (20, PID)]):
        trace.add(0, rec.RUNNING, cpu=cpu, tid=pid)
        trace.add(0, rec.THREAD, tid=pid, value=pid, current=parent, name="python3", flags=flags)
    trace.add(0, rec.SNAPSHOT_END).add(0, rec.WINDOW).end = 1000 * MS
    assert sorted(limit["subject"]["pid"] for limit in limits(save(trace))) == pids


def idle_server():
    scene = Scene({A: "server"})
    for at in range(0, 1000, 10):
        scene.start(at, A, irq="eth0").sleep(at + 1, "poll", call="epoll_wait")
    return scene.end(1000)


def two_spinners():
    return Scene({A: "scan", B: "scan"}, cpus=2).start(0, A).start(0, B, cpu=1).end(1000)


@pytest.mark.parametrize(
    "scene, kind, share",
    [
        (idle_server(), "demand", 0.9),
        (two_spinners(), "cpu", 1),
        (barrier(1, names=("parser", "logger")), "serial", 1),
        (sleeping_holder(10), "lock", 0.98),
        (writer(9, 1, 0), "io", 0.9),
        (reclaiming(7), "memory", 0.7),
        (backends("ProcSleep"), "stuck", 1),
    ],
)
def test_every_program_has_a_limit(save, scene, kind, share):
    trace = save(scene)
    first = limits(trace)[0]
    assert (first["kind"], first["share"]) == (kind, pytest.approx(share, abs=0.01))
    assert first["summary"][:40] in " ".join(run("explain", "-i", trace).stdout.split())


@pytest.mark.parametrize("state", [rec.SLEEPING, rec.UNINTERRUPTIBLE])
def test_a_source_that_sees_too_little_says_so(save, state):
    scene = Scene({A: "server"}, sees=["wakeups"])
    for at in range(0, 1000, 10):
        scene.start(at, A, irq=None).switch(at + 1, 0, 0, state)
    (limit,) = limits(save(scene.end(1000)))
    assert limit["kind"] == "unknown"


def test_threads_that_an_affinity_crowds_lose_their_time_once(save):
    assert sum(f["impact_ns"] for f in findings(save(spinners(7, "0-1")))) == 6 * 400 * MS


@pytest.mark.parametrize("cpus, allowed", [(1, "0"), (2, "0"), (2, "0-1")])
def test_a_lock_among_queued_threads_is_a_fault_where_a_cpu_is_free(save, cpus, allowed):
    tids = A, B, C
    scene = Scene(dict.fromkeys(tids, "clerk"), cpus).affinity(allowed, *tids)
    scene.start(0, A).wake(0, B).wake(0, C)
    for turn in range(100):
        at, waiter = 10 * turn, tids[turn % 3]
        scene.sleep(at + 0.1, "lock", next=tids[(turn + 2) % 3], on=0x1000, frames=stack("post"))
        scene.wake(at + 7, waiter).switch(at + 10, 0, tids[(turn + 1) % 3])
    assert ("lock-contention" in ids(save(scene.end(1000)))) == (allowed == "0-1")


@pytest.mark.parametrize("shared_ms, cpus, ran", [(400, 2, "2.000 s"), (0, 1, "1.000 s")])
def test_a_crowd_that_is_spread_unevenly(save, shared_ms, cpus, ran):
    """Three threads take turns on CPU 0. CPU 1 has two for a while, and later they trade one."""
    tids = list(range(20, 25))
    scene = Scene(dict.fromkeys(tids, "hasher"), 2).affinity("0-1", *tids)
    here, there = tids[:3], tids[3:] if shared_ms else tids[3:4]
    for cpu, group in enumerate((here, there)):
        for tid in group:
            scene.wake(0, tid, cpu=cpu, irq="timer")
    for at in range(0, 1000, 10):
        if at == shared_ms > 0:
            scene.sleep(at, "parked", cpu=1, next=there[0])
            there.pop()
        elif at == 500:
            here[at // 10 % 3], there[0] = there[0], here[at // 10 % 3]
            scene.switch(at, 1, there[0])
        elif not at or at < shared_ms:
            scene.switch(at, 1, there[at // 10 % len(there)])
        scene.switch(at, 0, here[at // 10 % 3])
    (finding,) = findings(save(scene.end(1000)))
    assert (finding["id"], finding["evidence"]["cpus"]) == ("oversubscribed", cpus)
    assert f"ran there for {ran}" in finding["summary"]


def test_many_small_roles_that_crowd_scattered_cpus(save):
    tids, crowded = range(100, 160), range(0, 40, 2)
    names = {tid: "job" + chr(97 + tid % 26) + chr(97 + tid // 26) for tid in tids}
    scene = Scene(names, 40).affinity(",".join(map(str, crowded)), *tids)
    for tid in tids:
        scene.wake(0, tid, cpu=crowded[tid % 20], irq="timer")
    for turn in range(60):
        for index, cpu in enumerate(crowded):
            scene.switch(10 * turn, cpu, tids[turn % 3 * 20 + index])
    trace = save(scene.end(600))
    (finding,) = findings(trace)
    assert "20 of the 40 CPUs" in finding["title"]
    assert report("whatif", "-i", trace, "--without", 1)["estimates"][0]["speedup"] > 1.5
