"""Builds the Go programs, with one cache for all: compiling the standard library is dear."""

import functools
import os
from pathlib import Path

import installed
from support import BUILD, run

PROGRAMS = Path(__file__).parent / "programs"
FOLDER = BUILD / "go"
# The newest, the oldest whose goroutines are read, and any others that are installed.
VERSIONS = sorted({"go", "go1.19", *(path.name for path in installed.FOLDER.glob("go1.*[0-9]"))})
STRIPPED = "-ldflags=-s -w"


@functools.cache
def built(version, source, *flags):
    path = FOLDER / "".join(filter(str.isalnum, version + "".join(flags))) / Path(source).stem
    uses_c = 'import "C"' in (PROGRAMS / source).read_text()
    settings = {"GOCACHE": os.getenv("GOCACHE", str(FOLDER / "cache")), "GOPATH": str(FOLDER)}
    settings |= {"CGO_ENABLED": str(int(uses_c)), "CC": "gcc", "GOTOOLCHAIN": "local"}
    go = installed.program(version, "go")
    run("build", *flags, "-o", path, PROGRAMS / source, program=go, env=os.environ | settings)
    return path


def line_of(source, remark):
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if line.endswith("// " + remark)]
    return number
