"""Two seconds of compiling this project's sources, with more and fewer jobs than two CPUs want."""

from pathlib import Path

import pytest
from hosting import CROWDED, explain_program, first_of
from support import BUILD, ROOT

pytestmark = pytest.mark.usefixtures("has_bpf")

TIMED_OUT = 124
MAKEFILE = f"""
VPATH = {ROOT}/src/report {ROOT}/src/ledger {ROOT}/src/render/text {ROOT}/src/analysis/waits
CFLAGS = -O2 -D_GNU_SOURCE -I{ROOT}/src -I{BUILD} -I{BUILD}/src
all: $(patsubst %.c,%.o,$(notdir $(wildcard $(VPATH:%=%/*.c))))
"""


def make(jobs):
    Path("Makefile").write_text(MAKEFILE)
    found = explain_program(
        "env", "MAKEFLAGS=", "timeout", 2, "make", "-B", f"-j{jobs}", status=TIMED_OUT
    )
    assert jobs > 2 or list(Path().glob("*.o"))
    return found


def test_a_job_for_each_cpu_is_healthy():
    assert make(2) == []


def test_one_job_is_serial():
    found = make(1)
    first = first_of(found)
    assert (first["id"], first["subject"]["comm"]) == ("single-cpu-saturated", "cc1")
    assert first["evidence"]["threads"] >= len(list(Path().glob("*.o"))) / 2
    assert found == [first]


def test_32_jobs_are_too_many():
    assert make(32)[0]["id"] == CROWDED
