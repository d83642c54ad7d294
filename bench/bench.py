"""Measures cpuwhy beside its peers, in one run. docs/performance.md has the method.

Usage: bench.py BUILD [PART]..., where a part is one of the functions in PARTS
It prints Markdown. It exits 1 if a part breaks, if a check fails, or if a figure is worse than
targets.py allows. Nothing else should run on the machine meanwhile. BENCH_SCALE=0.1 cuts sizes and
rounds to a tenth, to try a part.
"""

import os
import platform
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from commands import commands
from database import database
from page import page
from profiling import aliasing, reading, sampling
from reading import last_part, many_cpus, memory, timehist
from runtimes import runtimes
from targets import print_targets
from text import text
from top import top
from tracing import messaging, pingpong, readers, start

Part = Callable[[Path, Path], list[bool]]
PARTS: list[Part] = [
    pingpong,
    messaging,
    readers,
    start,
    database,
    timehist,
    last_part,
    memory,
    many_cpus,
    commands,
    sampling,
    runtimes,
    reading,
    aliasing,
    text,
    top,
    page,
]


def run(part: Part, build: Path) -> bool:
    """One that breaks does not cost the figures of the others."""
    started = time.monotonic()
    print(f"\n## {part.__name__}", flush=True)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            passed = all(part(build, Path(scratch)))
    except (Exception, SystemExit):
        traceback.print_exc()
        passed = False
    seconds = time.monotonic() - started
    print(f"\n{part.__name__} {'took' if passed else 'FAILED after'} {seconds:.0f} s.", flush=True)
    return passed


def main() -> int:
    build, names = Path(sys.argv[1]).resolve(), sys.argv[2:]
    parts = {part.__name__: part for part in PARTS}
    if unknown := set(names) - set(parts):
        sys.exit(f"no part is named {', '.join(sorted(unknown))}; there are {', '.join(parts)}")
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("the benchmark needs two CPUs: one for the workload and one for the tracer")
    print(f"Linux {platform.release()} on {platform.machine()}, {os.cpu_count()} CPUs")
    failed = [name for name in names or parts if not run(parts[name], build)]
    print_targets()
    if failed:
        print(f"\nFailed: {', '.join(failed)}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
