"""Generated recordings with what is read beside a trace: owners, limits and listeners."""

import json

import pytest
import recording as rec
from scene import PID, THROTTLED, Scene, stack
from support import MS, SECOND, by, report, run

A, B, HOG, PARENT = 11, 12, 20, 5


def found(trace, *words):
    return by("id", report("explain", "-i", trace, *words)["findings"])


def two_locks():
    scene = Scene({PID: "server", A: "a", B: "b"})
    for at, tid in enumerate([A, B], 1):
        frames = stack(f"take_{tid}", "main")
        scene.start(at, tid).sleep(at + 0.5, "lock", call="futex:wait", on=tid << 8, frames=frames)
    return scene


def test_owners_that_close_a_cycle_are_a_deadlock(save):
    scene = two_locks().end(1000)
    scene.trace.owner(200 * MS, A, B, slept=100 * MS).owner(200 * MS, B, A, slept=100 * MS)
    assert found(save(scene))["deadlock"]["evidence"]["cycle"] == f"{A},{B}"


@pytest.mark.parametrize("woken_ms", [150, 300], ids=["as it was looked at", "afterwards"])
def test_an_owner_is_void_for_a_later_sleep(save, woken_ms):
    scene = two_locks().start(woken_ms, B).sleep(woken_ms + 1, "lock", on=B << 8).end(1000)
    scene.trace.owner(200 * MS, A, B, slept=100 * MS).owner(200 * MS, B, A, slept=100 * MS)
    assert "deadlock" not in found(save(scene))


def test_threads_that_all_wait_without_a_limit_can_never_wake(save):
    scene = two_locks().asleep(PID, "futex").end(1000)
    assert "deadlock" not in found(save(scene), "-p", PID)
    for tid in PID, A, B:
        scene.trace.owner(200 * MS, tid, untimed=True)
    assert "deadlock" in found(save(scene), "-p", PID)


def shared_quota():
    scene = Scene({PID: "server", HOG: "hog"}, pids={HOG: HOG})
    for tid, name in (PID, "/pod/server"), (HOG, "/pod/hog"):
        scene.add(0, rec.CGROUP, tid=tid, name=name)
        scene.trace.limit(MS, tid, rec.LIMIT_CPU, "/pod", SECOND // 5)
    scene.start(0, HOG).wake(0, PID, irq="timer")
    for at in range(0, 1000, 100):
        scene.switch(at + 18, 0, PID, THROTTLED).switch(at + 20, 0, 0, THROTTLED)
        for tid in PID, HOG:
            scene.add(at + 100, rec.THROTTLE, tid=tid, value=80 * MS)
        scene.switch(at + 100, 0, HOG)
    return scene


def test_a_quota_is_its_cgroups_until_the_thread_leaves(save):
    scene = shared_quota()
    finding = found(save(scene), "-p", PID)["cgroup-throttled"]
    assert (finding["subject"]["cgroup"], finding["evidence"]["spender_tid"]) == ("/pod", HOG)
    scene.add(500, rec.CGROUP, tid=PID, name="/alone")
    assert found(save(scene), "-p", PID)["cgroup-throttled"]["subject"]["cgroup"] == "/alone"


def test_a_saved_window_restates_what_was_told_long_before(save):
    scene = two_locks().add(0, rec.SNAPSHOT_BEGIN)
    scene.add(0, rec.THREAD, tid=HOG, value=HOG, current=PARENT, name="hog", flags=rec.SLEEPING)
    scene.add(0, rec.SNAPSHOT_END)
    scene.trace.owner(200 * MS, A, B, untimed=True).owner(200 * MS, B, A).listen(200 * MS, HOG, 7)
    scene.trace.limit(200 * MS, A, rec.LIMIT_MEMORY, "/db", 1 << 30)
    for at in range(1000, 60_000, 100):
        delay = 50 if at == 40_000 else 0
        scene.wake(at, HOG, irq="timer").switch(at + delay, 0, HOG).sleep(at + delay + 1, "timer")
    result = run("watch", "--json", "-i", save(scene), "-o", "saved", "--when", "queued>20ms")
    saved = json.loads(result.stdout)
    assert saved["start_ns"] > 10 * SECOND
    assert found(saved["recording"])["deadlock"]["evidence"]["cycle"] == f"{A},{B}"

    with open(saved["recording"], "rb") as file:
        chunks = [each for each in rec.chunks(file.read()) if each.kind == rec.CHECKPOINT]
    told = {(event.kind, event.tid): event for event in rec.decode(chunks[0])}
    assert told[rec.THREAD, HOG].current == PARENT
    assert (told[rec.LISTEN, HOG].flags, told[rec.LISTEN, HOG].value) == (1, 7)
    assert (told[rec.LIMIT, A].name, told[rec.LIMIT, A].value) == ("/db", 1 << 30)
    assert [told[rec.SLEEP, tid].flags for tid in (A, B)] == [1, 0]
