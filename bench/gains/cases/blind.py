"""Cases chosen after the model was finished, and settled before it was asked about any."""

import contextlib
import json
import os
import random
import signal
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from gains.case import ITEMS_A_SECOND, PROGRAMS, Case, Run, Trial, shell
from gains.cases.runtimes import script, second_cpu
from gains.cases.tools import write_text
from measure import running, timed


def write_files(count: int, size: int) -> None:
    chance = random.Random(1)
    Path("files").mkdir()
    for number in range(count):
        Path("files", str(number)).write_text(chance.randbytes(size // 2).hex())
    subprocess.run(["sync", "-f", "files"], check=True)


@contextlib.contextmanager
def git_flush() -> Iterator[Trial]:
    write_files(2500, 1000)

    def add(flushed: str) -> Run:
        git = f"git --git-dir=$(mktemp -dp .) --work-tree=files -c core.fsync={flushed}"
        return Run(shell(f'git="{git}"; $git init -q; exec $git add .'))

    yield Trial(add("loose-object"), add("none"), "--without io-wait")


@contextlib.contextmanager
def find_exec() -> Iterator[Trial]:
    write_files(1100, 128_000)
    find = ["find", "files", "-type", "f", "-exec", "md5sum", "{}"]
    yield Trial(Run([*find, ";"]), Run([*find, "+"]), "--without process-churn")


@contextlib.contextmanager
def serial_batch() -> Iterator[Trial]:
    write_files(15, 1_000_000)
    broken, fixed = (
        Run(shell(f"find files -type f | xargs -n1 -P{jobs} bzip2 -c >/dev/null"))
        for jobs in (1, 2)
    )
    yield Trial(broken, fixed, "--without single-cpu-saturated")


@contextlib.contextmanager
def locked_jobs() -> Iterator[Trial]:
    write_files(1, 600_000)
    Path("job").write_text("gzip -c files/0 >/dev/null; sleep 0.02\n")

    def backups(lock: str) -> Run:
        worker = f"for turn in $(seq 8); do flock {lock} sh job; done"
        return Run(shell(f"for site in a b c; do {worker} & done; wait"))

    yield Trial(backups("all.lock"), backups("$site.lock"), "--without lock-contention")


@contextlib.contextmanager
def busy_host() -> Iterator[Trial]:
    speed = "openssl speed -elapsed -seconds 1 -bytes 16384 -mr sha256".split()
    with contextlib.ExitStack() as stack:
        for cpu in sorted(os.sched_getaffinity(0)):
            pinned = ["taskset", "-c", str(cpu)]
            batch = [*pinned, "nice", "-n-4", "md5sum", "/dev/zero"]
            stack.enter_context(running(batch, signal.SIGTERM))
        broken, fixed = (
            Run(["nice", f"-n{nice}", *pinned, *speed], r"\+F:\d+:sha256:([\d.]+)")
            for nice in (0, -20)
        )
        yield Trial(broken, fixed, "--without preempted")


@contextlib.contextmanager
def young_generation() -> Iterator[Trial]:
    def node(mib: int) -> Run:
        sizes = [f"--{end}-semi-space-size={mib}" for end in ("min", "max")]
        return Run(["node", *sizes, str(PROGRAMS / "catalog.js")])

    yield Trial(node(1), node(64), "--without runtime-pause")


@contextlib.contextmanager
def supervisor() -> Iterator[Trial]:
    write_text("text", 18)
    python = [sys.executable, str(PROGRAMS / "supervisor.py")]
    broken, fixed = (Run([*python, way, "bzip2", "-c", "text"]) for way in ("poll", "block"))
    yield Trial(broken, fixed, "--without spin-wait")


@contextlib.contextmanager
def rate_limit() -> Iterator[Trial]:
    write_text("text", 12)

    def cpu_seconds(level: int) -> float:
        return timed(["gzip", f"-{level}c", "text"])[1]

    factor = statistics.median(cpu_seconds(6) / cpu_seconds(1) for _ in range(3))
    broken, fixed = (Run(shell(f"pv -qL 8m text | gzip -{n} >/dev/null")) for n in (6, 1))
    yield Trial(broken, fixed, f"--faster gzip={factor:.1f}")


@contextlib.contextmanager
def log_query() -> Iterator[Trial]:
    chance = random.Random(1)
    with open("log", "w") as log:
        for _ in range(260_000):
            line = {"path": f"/item/{chance.randrange(5000)}", "ms": chance.randrange(900)}
            print(json.dumps({**line, "request": chance.randbytes(8).hex()}), file=log)
    subprocess.run(["bzip2", "log"], check=True)
    yield second_cpu(shell("bzip2 -dc log.bz2 | jq -r 'select(.ms > 99).path' | sort | uniq -c"))


CASES = [
    Case("git-flush", "`git add` flushes each object", "`core.fsync=none`", git_flush),
    Case("find-exec", "`find` starts `md5sum` for each file", "`-exec {} +`", find_exec),
    Case("xargs-serial", "`xargs` runs one `bzip2` at a time", "`-P2`", serial_batch),
    Case("flock-jobs", "Three sites' backups share a `flock`", "A lock for each", locked_jobs),
    Case("openssl-nice", "Batch jobs on every CPU slow OpenSSL", "`nice -n -20`", busy_host),
    Case("node-gc", "Node.js has too small a young generation", "Make it 64 MiB", young_generation),
    Case(
        "python-poll",
        "Python polls for `bzip2`'s output, on a spare CPU",
        "Block in `select`",
        supervisor,
        gains_nothing=True,
    ),
    Case("pv-limit", "gzip behind `pv`'s rate limit", "`gzip -1`", rate_limit, gains_nothing=True),
    Case(
        "perl-crypt",
        "Three Perl processes hash passwords between lookups",
        "A third of the rounds",
        lambda: script(
            "perl", "passwords.pl", "15000", "5000", "--faster Perl_pp_crypt=3", ITEMS_A_SECOND
        ),
    ),
    Case("jq-pipeline", "`bzip2 -d`, `jq` and `sort` bound to one CPU", "Unbind them", log_query),
    Case(
        "node-pool",
        "Node.js and its thread pool bound to one CPU",
        "Unbind them",
        lambda: contextlib.nullcontext(
            second_cpu(["node", str(PROGRAMS / "uploads.js")], ITEMS_A_SECOND)
        ),
    ),
]
