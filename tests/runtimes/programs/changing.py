"""Compiles functions, runs them once and frees them, so that their addresses are used again.
outerN calls only innerN, through a sort in C. No value of `secret` is the name of any code."""

import gc
import sys
import time

SOURCE = """
def inner{0}(item):
    secret = "SECRET-%d" % item
    for step in range(300):
        item += step + len(secret)
    return item

def outer{0}():
    return sorted(range({1}), key=inner{0})
"""


def once(number: int) -> None:
    names: dict = {}
    exec(compile(SOURCE.format(number % 50, 5 if number % 10 else 2500), __file__, "exec"), names)
    names[f"outer{number % 50}"]()
    names.clear()
    gc.collect(0)


end, count = time.monotonic() + float(sys.argv[1]), 0
while time.monotonic() < end:
    once(count := count + 7)
