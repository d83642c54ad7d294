"""One wait is one row of `waits`, however many sites it has, and two waits are two."""

import pytest
from scene import Scene, stack
from support import MS, chain, sites

WAITER, PEER, OTHER = 10, 20, 30


def rows_of(folder, *waits):
    """Each is a waker, and how the waiter sleeps for 8 ms."""
    names = {WAITER: "tar", PEER: "gzip", OTHER: "tee"}
    scene = Scene(names, pids={tid: tid for tid in names}).start(0, WAITER)
    for number, (waker, reason, how) in enumerate(waits):
        at = 10 * number
        scene.wake(at + 2, waker).sleep(at + 2, reason, next=waker, depth=64 + 16 * number, **how)
        scene.wake(at + 10, WAITER).sleep(at + 10, "timer", next=WAITER)
    path = folder / "scene.trace"
    path.write_bytes(scene.end(10 * len(waits)).content())
    return sites(path, "-p", WAITER)


def test_a_pipe_is_one_row_for_each_peer(tmp_path):
    waits = [(PEER, "pipe", {"frames": stack("flush", *["dump"] * n, "main")}) for n in range(13)]
    first, second = rows_of(tmp_path, *waits, (OTHER, "pipe", {"frames": stack("log", "main")}))
    assert (first["blocked_ns"], first["count"], first["waiters"]) == (13 * 8 * MS, 13, 1)
    assert chain(first) == [("tar", "pipe"), ("gzip", "running")]
    assert [link["share"] for link in first["chain"]] == [1, 1]
    assert chain(second) == [("tar", "pipe"), ("tee", "running")]


@pytest.mark.parametrize("reason, one, other", [("lock", 0x1000, 0x2000), ("io", "/a", "/b")])
def test_each_object_is_one_row(tmp_path, reason, one, other):
    waits = [
        (PEER, reason, {"on": on, "frames": stack(caller, "main")})
        for on, caller in [(one, "first"), (other, "second"), (one, "third")]
    ]
    assert [row["count"] for row in rows_of(tmp_path, *waits)] == [2, 1]


def test_a_known_lock_in_a_poll_is_a_lock_of_its_own(tmp_path):
    client = PEER, "poll", {"frames": stack("WaitEventSetWait", "secure_read", "main")}
    lock = PEER, "poll", {"frames": stack("WaitEventSetWait", "WaitLatch", "ProcSleep", "main")}
    rows = [(row["reason"], row["function"]) for row in rows_of(tmp_path, client, lock)]
    assert rows == [("lock", "ProcSleep"), ("poll", "secure_read")]
