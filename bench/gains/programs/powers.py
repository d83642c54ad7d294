"""Two threads compute in the interpreter, which runs one at a time."""

import time
from concurrent.futures import ThreadPoolExecutor

SECONDS = 1.4


def count_powers(end: float) -> int:
    done = 0
    while time.monotonic() < end:
        pow(3, 2**500, 2**521 - 1)
        done += 1
    return done


with ThreadPoolExecutor(2) as pool:
    powers = sum(pool.map(count_powers, [time.monotonic() + SECONDS] * 2))
print(f"{powers / SECONDS:.2f} items a second")
