"""Runs the fuzz targets, one on each core at a time, and fails if any finds a fault.

Without --seconds each makes a fixed number of runs from fresh seeds. With it they share that time,
and go on from what earlier long runs found.
"""

import argparse
import concurrent.futures
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import go_programs
import installed
import seeds

# A target that runs a command takes some hundred times as long for each input as the others.
SHORT_RUNS = {True: 250, False: 5_000}
SHARES = {True: 8, False: 1}
QUICK = {"kallsyms", "jit-map", "stack", "proc", "words"}
LIMITS = ["-timeout=30", "-malloc_limit_mb=512", "-rss_limit_mb=2048", "-max_len=16384"]
# A large quarantine makes each fork slow.
SANITIZERS = {"ASAN_OPTIONS": "quarantine_size_mb=16", "UBSAN_OPTIONS": "print_stacktrace=1"}
# For the readers of run times. Each must work for some seconds.
BUSY = Path(__file__).resolve().parents[1] / "runtimes" / "programs"


def programs():
    """Debian 12's own Node.js is too old to be read."""
    commands = [f"{sys.executable} {BUSY}/busy.py", f"java {BUSY}/busy.java"]
    if (installed.FOLDER / "node22").exists():
        commands.append(f"{installed.program('node22', 'node')} {BUSY}/busy.js")
    if (installed.FOLDER / "go").exists():
        commands.append(str(go_programs.built("go", "busy.go", go_programs.STRIPPED)))
    return "\n".join(commands)


def fuzz(program, target, inputs, folder, flags):
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(inputs):
        (folder / "corpus" / f"seed{number}").write_bytes(seed)
    environment = {**SANITIZERS, "FUZZ_PROGRAMS": programs(), **os.environ, "FUZZ_TARGET": target}
    result = subprocess.run(
        [program, *LIMITS, *flags, "-close_fd_mask=3", "-reload=0", "corpus"],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        errors="replace",
    )
    progress = re.findall(r"^#(\d+)\s.* cov: (\d+).*$", result.stderr, re.MULTILINE)
    if result.returncode == 0:
        print("{}: {} runs, {} edges".format(target, *progress[-1]), flush=True)
        return True
    log = re.sub(r"(?m)^#\d+\s.*\n", "", result.stderr)
    again = f"cd {folder} && FUZZ_TARGET={target} {program} FILE"
    print(f"{log}\n{target} failed. To see it again: {again}", flush=True)
    return False


def main():
    inputs = seeds.by_target()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("targets", nargs="*", help=", ".join(inputs))
    parser.add_argument("--seconds", type=int)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    targets, build = options.targets or list(inputs), options.build.resolve()
    if unknown := set(targets) - set(inputs):
        parser.error(f"no such target: {', '.join(unknown)}")
    shares = sum(SHARES[target not in QUICK] for target in targets)
    jobs = min(options.jobs, len(targets))

    def one(target):
        folder = build / ("long" if options.seconds else "short") / target
        if options.seconds:
            seconds = options.seconds * jobs * SHARES[target not in QUICK] // shares
            flags = [f"-max_total_time={max(1, min(seconds, options.seconds))}"]
        else:
            shutil.rmtree(folder, ignore_errors=True)
            flags = ["-seed=1", f"-runs={SHORT_RUNS[target not in QUICK]}"]
        return fuzz(build / "tests/fuzz/fuzz", target, inputs[target], folder, flags)

    with concurrent.futures.ThreadPoolExecutor(jobs) as pool:
        return 0 if all(list(pool.map(one, sorted(targets, key=QUICK.__contains__)))) else 1


if __name__ == "__main__":
    sys.exit(main())
