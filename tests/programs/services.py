"""Small services, by name. Each prints a line once it is under way."""

import asyncio
import os
import sys
import time


def compute(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(1000))


def flush():
    log = os.open(sys.argv[2], os.O_WRONLY | os.O_CREAT)
    while True:
        compute(0.0001)
        os.write(log, bytes(512))
        os.fdatasync(log)


def loop():
    async def handle():
        while True:
            await asyncio.sleep(0.05)
            time.sleep(0.1)

    asyncio.run(handle())


def save():
    for turn in range(sys.maxsize):
        if turn == 30 and os.fork() == 0:
            compute(1)
            os._exit(0)
        compute(0.0005)
        time.sleep(0.01)


print("ready", flush=True)
globals()[sys.argv[1]]()
