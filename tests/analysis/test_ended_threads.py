"""Chains and futexes forget the threads that ended long ago, and must still count them."""

import pytest
import recording as rec
from scene import PID, Scene
from support import sites

# The histories hold some 6,500 of these, and then 4,096 are forgotten at a time.
THREADS, RARE, FIRST = 12_000, 20, 100


def one_wait_each(mutual):
    """A thread waits 2 ms on a futex, until the one before it or the main thread wakes it, and then
    ends. One in twenty waits on a pipe instead, and of those the first waits longest."""
    scene = Scene({PID: "server"}, cpus=2).start(0, PID, cpu=1)
    for number in range(THREADS):
        at, tid = 4 * number, FIRST + number
        scene.add(at, rec.FORK, cpu=1, current=PID, tid=tid, value=PID, name="worker")
        if scene.running[0]:
            scene.switch(at, 0, 0)
        scene.start(at, tid)
        scene.sleep(at + (1 if number else 0.5), "futex" if number % RARE else "pipe")
        if number:
            scene.switch(at + 2, 0, tid - 1)
        scene.wake(at + 3, tid, cpu=0 if mutual and number else 1, to=0)
        if number:
            scene.add(at + 3, rec.EXIT, tid=tid - 1)
        scene.switch(at + 3, 0, tid, rec.DEAD if number else rec.RUNNABLE)
    return scene.end(4 * THREADS)


@pytest.mark.parametrize("mutual, reason", [(True, "lock"), (False, "parked")])
def test_forgotten_threads_still_count(save, mutual, reason):
    by_call = {site["call"]: site for site in sites(save(one_wait_each(mutual)))}
    futex, pipe = by_call["futex"], by_call["pipe"]
    assert (futex["reason"], futex["waiters"]) == (reason, THREADS - THREADS // RARE)
    assert (pipe["chain"][0]["threads"], pipe["chain"][0]["tid"]) == (THREADS // RARE, FIRST)
