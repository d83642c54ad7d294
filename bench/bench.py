"""Measures cpuwhy beside its peers, in one run. docs/performance.md has the method.

Usage: bench.py BUILD [PART]..., where a part is one of the functions that main lists
Exits 1 if a target is missed. Nothing else should run on the machine meanwhile.
"""

import os
import platform
import sys
import tempfile
from pathlib import Path

from database import database
from page import page
from profiling import aliasing, reading, sampling
from reading import many_cpus, memory, timehist
from text import text
from top import top
from tracing import messaging, pingpong, start


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    parts = [pingpong, messaging, start, database, timehist, memory, many_cpus]
    parts += [sampling, reading, aliasing, text, top, page]
    wanted = [part for part in parts if part.__name__ in sys.argv[2:] or not sys.argv[2:]]
    if unknown := set(sys.argv[2:]) - {part.__name__ for part in parts}:
        sys.exit(f"no part is named {', '.join(sorted(unknown))}")
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("the benchmark needs two CPUs: one for the workload and one for the tracer")
    print(f"Linux {platform.release()} on {platform.machine()}, {os.cpu_count()} CPUs")
    with tempfile.TemporaryDirectory() as scratch:
        return not all([met for part in wanted for met in part(build, Path(scratch))])


if __name__ == "__main__":
    sys.exit(main())
