"""A build, a compressor and a shell pipeline."""

import contextlib
import os
import random
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from gains.case import Case, Run, Trial, shell
from measure import MIB, timed

MAKEFILE = """\
all: $(patsubst %.c,%.o,$(wildcard *.c))
%.o: %.c $(ASSETS)
\tcc -O2 -c $<
both.gz:
\tgzip -c first second >$@
first.gz second.gz: %.gz:
\tgzip -c $* >$@
"""


def write_text(name: str, mib: int) -> None:
    """Flushed, so that its write-back costs no run."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=7)) for _ in range(2000)]
    with open(name, "w") as file:
        file.write(" ".join(chance.choices(words, k=MIB // 8)) * mib)
        file.flush()
        os.fsync(file)


@contextlib.contextmanager
def serial_step() -> Iterator[Trial]:
    Path("Makefile").write_text(MAKEFILE)
    for name in "first", "second":
        write_text(name, 8)
    body = "(int *v, int n) { int s = 0; while (n--) s += v[n] % (n + K); return s; }\n"
    source = "".join(f"int f{k}{body.replace('K', str(k + 1))}" for k in range(50))
    for unit in range(8):
        Path(f"unit{unit}.c").write_text(source)
    # Under `make gains`, MAKEFLAGS would pass on the outer make's options.
    make = ["env", "-u", "MAKEFLAGS", "make", "-sBj2"]
    broken, fixed = Run([*make, "ASSETS=both.gz"]), Run([*make, "ASSETS=first.gz second.gz"])
    yield Trial(broken, fixed, "--faster gzip=2")


@contextlib.contextmanager
def affinity() -> Iterator[Trial]:
    write_text("text", 16)
    xz = shell("exec xz -1 -T2 --block-size=512KiB -c text >/dev/null")
    pinned = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    yield Trial(Run([*pinned, *xz]), Run(xz), "--cpus 2")


@contextlib.contextmanager
def shell_pipeline() -> Iterator[Trial]:
    write_text("text", 24)
    subprocess.run(["xz", "-0k", "text"], check=True)

    def cpu_seconds(level: int) -> float:
        return timed(["gzip", f"-{level}c", "text"])[1]

    def recompress(level: int) -> Run:
        return Run(shell(f"xz -dc text.xz | gzip -{level} | sha256sum"))

    # The factor is what its user would know: that of gzip alone.
    factor = statistics.median(cpu_seconds(6) / cpu_seconds(1) for _ in range(3))
    yield Trial(recompress(6), recompress(1), f"--faster gzip={factor:.1f}")


CASES = [
    Case(
        "build",
        "A serial step in `make -j2`",
        "Split it into two jobs",
        serial_step,
        "single-cpu-saturated",
    ),
    Case("affinity", "`xz -T2` bound to one CPU", "Unbind it", affinity, "idle-while-queued"),
    Case(
        "shell-pipeline",
        "gzip between `xz -d` and `sha256sum`",
        "`gzip -1`",
        shell_pipeline,
        "single-cpu-saturated",
    ),
]
