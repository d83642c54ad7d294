"""The page and the exports are made to be passed on, so they lack the program's arguments."""

import gzip
import json
import sqlite3
from pathlib import Path

import pytest
import recording as rec
from sampled import busy
from support import report, run
from test_audit import throttled
from test_view import page_of

SECRET = "--password=hunter2"


def recorded(command):
    """Its samples were throttled, so a finding repeats the command with a lower rate."""
    trace = busy().samples(0, 4000, 400).throttle(4000, 9000).add(0, rec.PROGRAM, tid=11)
    trace.trace.info.update(program=command, program_stopped=0)
    return trace


@pytest.mark.parametrize("name", ["mysql", "'/opt/my db/bin/it'\\''s'"])
def test_the_page_has_only_the_programs_name(save, name):
    trace = save(recorded(f"{name} {SECRET}"))
    assert json.dumps(report("explain", "-i", trace)).count(SECRET) >= 2
    description = page_of(trace).description()
    assert description["explain"]["program"]["command"] == name
    assert SECRET not in json.dumps(description)


def test_the_page_has_no_argument_from_perfs_command_line(save):
    command = ["perf", "record", "-F", "10000", "mysql", SECRET]
    trace = save(throttled(hz=10_000, command=command))
    assert SECRET in json.dumps(report("explain", "-i", trace))
    text = json.dumps(page_of(trace).description())
    assert "perf record -F 1000 ..." in text and SECRET not in text


@pytest.mark.parametrize("format", ["perfetto", "pprof", "folded", "sqlite"])
def test_no_export_has_an_argument(save, format):
    run("export", "-i", save(recorded(f"mysql {SECRET}")), "--format", format, "-o", "out")
    content = Path("out").read_bytes()
    content = gzip.decompress(content) if format == "pprof" else content
    assert b"worker" in content and SECRET.encode() not in content
    if format == "sqlite":
        query = "select value from trace where key = 'program.command'"
        assert sqlite3.connect("out").execute(query).fetchall() == [("mysql",)]
