"""Usage: threaded.py SECONDS JOB... A thread does each job over and over."""

import asyncio
import contextlib
import hashlib
import queue
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

lock = threading.Lock()
jobs: "queue.SimpleQueue[None]" = queue.SimpleQueue()
block = bytes(1 << 22)
small_pool, large_pool = ThreadPoolExecutor(2), ThreadPoolExecutor(16)
room = threading.Semaphore(8)


def compute(steps: int = 100_000) -> None:
    for step in range(steps):
        steps += step * step


def wait() -> None:
    time.sleep(0.005)
    compute(1000)


def hold() -> None:
    lock.acquire()
    wait()
    lock.release()


def produce() -> None:
    wait()
    jobs.put(None)


def consume() -> None:
    """Its native stack is that of `hold`, and it sleeps in the same function as the producer."""
    with contextlib.suppress(queue.Empty):
        jobs.get(timeout=0.2)
        wait()


def digest() -> None:
    """hashlib lets go of the interpreter's lock."""
    hashlib.sha256(block).digest()


def litter() -> None:
    """All that it makes stays in use for a while, so each collection goes through much."""
    kept: list = []
    for _ in range(400_000):
        kept.append([kept])


def crowd() -> None:
    small_pool.submit(wait).result()


def fill() -> None:
    room.acquire()
    small_pool.submit(wait).add_done_callback(lambda _: room.release())


def visit() -> None:
    large_pool.submit(wait).result()
    time.sleep(0.03)


async def handler(delay: float, blocks: bool) -> None:
    for _ in range(10):
        await asyncio.sleep(delay)
        if blocks:
            wait()


async def serve(blocks: bool) -> None:
    await asyncio.gather(*(handler(0.01 + client / 1000, blocks) for client in range(8)))


def blocked_loop() -> None:
    asyncio.run(serve(True))


def free_loop() -> None:
    asyncio.run(serve(False))


def repeat(job: str, end: float) -> None:
    while time.monotonic() < end:
        globals()[job]()


end = time.monotonic() + float(sys.argv[1])
threads = [threading.Thread(target=repeat, args=(job, end)) for job in sys.argv[2:]]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
