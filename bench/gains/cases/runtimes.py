"""Programs in Perl, JavaScript, Java and Python, and git and gzip."""

import contextlib
import os
import random
import signal
import subprocess
import sys
from collections.abc import Iterator

from gains.case import ITEMS_A_SECOND, PROGRAMS, Case, Run, Trial, quota, shell
from gains.cases.tools import write_text
from measure import running


@contextlib.contextmanager
def script(
    runner: str, name: str, broken: str, fixed: str, question: str, rate: str | None = None
) -> Iterator[Trial]:
    """One of `programs`, whose fix is its one argument."""
    command = [runner, str(PROGRAMS / name)]
    yield Trial(Run([*command, broken], rate), Run([*command, fixed], rate), question)


def second_cpu(command: list[str], rate: str | None = None) -> Trial:
    pinned = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    return Trial(Run([*pinned, *command], rate), Run(command, rate), "--cpus 2")


@contextlib.contextmanager
def neighbour() -> Iterator[Trial]:
    write_text("text", 2)
    uploads = shell("for part in 1 2 3 4 5 6 7 8; do gzip -c text >/dev/null; sleep 0.04; done")
    free, taken = (["taskset", "-c", str(cpu)] for cpu in sorted(os.sched_getaffinity(0)))
    with running([*taken, "sha256sum", "/dev/zero"], signal.SIGTERM):
        broken, fixed = Run([*taken, *uploads]), Run([*free, *uploads])
        yield Trial(broken, fixed, "--without idle-while-queued")


@contextlib.contextmanager
def rotated_logs() -> Iterator[Trial]:
    write_text("log", 2)
    arrivals = "for turn in 1 2 3 4; do echo log; sleep 0.4; done"

    def compress(*prefix: str) -> Run:
        return Run([*shell(f'{arrivals} | "$@" xargs -n1 gzip -c >/dev/null'), "sh", *prefix])

    with quota(30) as limited:
        yield Trial(compress(*limited), compress(), "--without cgroup-throttled")


@contextlib.contextmanager
def repack() -> Iterator[Trial]:
    chance = random.Random(1)
    files = [[chance.randbytes(20).hex() for _ in range(800)] for _ in range(40)]
    history = []
    for commit in range(900):
        lines = files[commit % len(files)]
        for _ in range(80):
            lines[chance.randrange(len(lines))] = chance.randbytes(20).hex()
        history += ["commit refs/heads/main", f"committer A <a> {commit} +0000", "data 0"]
        history += [f"M 644 inline file{commit % len(files)}", "data <<END", *lines, "END"]
    subprocess.run(["git", "init", "-q", "--bare", "."], check=True)
    fill = ["git", "-c", "pack.compression=1", "fast-import", "--quiet"]
    subprocess.run(fill, input="\n".join(history) + "\n", text=True, check=True)
    options = "--all --no-reuse-object --threads=2 --stdout"
    yield second_cpu(shell(f"exec git pack-objects {options} </dev/null >/dev/null"))


@contextlib.contextmanager
def signer() -> Iterator[Trial]:
    subprocess.run(["javac", "-d", ".", PROGRAMS / "Signer.java"], check=True)
    java = ["java", "-cp", ".", "Signer"]
    broken, fixed = (Run([*java, steps], ITEMS_A_SECOND) for steps in ("1200000", "300000"))
    yield Trial(broken, fixed, "--faster signer=4")


CASES = [
    Case(
        "perl-flock",
        "Perl processes `flock` one journal",
        "A journal for each",
        lambda: script("perl", "journal.pl", "shared", "own", "--without lock-contention"),
    ),
    Case(
        "node-handler",
        "A Node.js handler waits synchronously",
        "Wait with a timer",
        lambda: script(
            "node", "handler.js", "sync", "async", "--without event-loop-blocked", ITEMS_A_SECOND
        ),
    ),
    Case(
        "neighbour",
        "A script that compresses and sleeps is bound to a busy CPU",
        "Move it to the idle one",
        neighbour,
    ),
    Case(
        "gzip-quota",
        "A quota slows gzip, which still ends each log before the next",
        "Lift the quota",
        rotated_logs,
        gains_nothing=True,
    ),
    Case("git-pack", "`git pack-objects` bound to one CPU", "Unbind it", repack),
    Case(
        "python-gil",
        "Two Python threads bound to one CPU",
        "Unbind them",
        lambda: contextlib.nullcontext(
            second_cpu([sys.executable, str(PROGRAMS / "powers.py")], ITEMS_A_SECOND)
        ),
        gains_nothing=True,
    ),
    Case("java-executor", "Java's callers wait for one executor", "Quarter its work", signer),
    Case(
        "python-logins",
        "A Python server derives a key for each login",
        "A quarter of the iterations",
        lambda: script(
            sys.executable, "logins.py", "4000", "1000", "--faster PKCS5_PBKDF2_HMAC=4"
        ),
    ),
]
