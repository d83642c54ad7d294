"""Usage: threaded.py SECONDS JOB... A thread does each job over and over."""

import contextlib
import hashlib
import queue
import sys
import threading
import time

lock = threading.Lock()
jobs: "queue.SimpleQueue[None]" = queue.SimpleQueue()
block = bytes(1 << 22)


def compute(steps: int = 100_000) -> None:
    sum(step * step for step in range(steps))


def wait() -> None:
    time.sleep(0.005)
    compute(1000)


def hold() -> None:
    with lock:
        wait()


def produce() -> None:
    wait()
    jobs.put(None)


def consume() -> None:
    """It waits in the same function as `hold`, and sleeps at the same site as the producer."""
    with contextlib.suppress(queue.Empty):
        jobs.get(timeout=0.2)
        wait()


def digest() -> None:
    """hashlib lets go of the interpreter's lock."""
    hashlib.sha256(block).digest()


def repeat(job: str, end: float) -> None:
    while time.monotonic() < end:
        globals()[job]()


for job in sys.argv[2:]:
    threading.Thread(target=repeat, args=(job, time.monotonic() + float(sys.argv[1]))).start()
