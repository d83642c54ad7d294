"""The docs' examples that read files. examples.py says what counts as one."""

import functools
import re
from pathlib import Path

import ctf
import examples
import orders
import pytest
from ftrace import Text
from perf_data import PerfData
from perf_profile import CLOCK, Profile
from support import ROOT
from trace_dat import TraceDat

# The traces that the manual's outputs are of. Any other is a stand-in, whose output differs.
SHOWN = {"orders.trace": orders.Orders, "orders.data": orders.throttled_profile}


@functools.cache
def shown(name):
    return SHOWN[name]().content()


def turns(trace):
    for ms in range(0, 3000, 100):
        trace.waking(ms, 0, 10).switch(ms + 1, 0, 0, "R", 10).switch(ms + 50, 0, 10, "S", 0)
    return trace


def write_input(command, path):
    """A trace of the format that its name suggests."""
    name = Path(path).name if path != "-" else "input.trace"
    if "lttng" in path:
        return ctf.write(Path(name), ctf.Lttng(turns(Text())).files())
    if name in SHOWN:
        content = shown(name)
    elif name.endswith(".data") and command in ("profile", "audit", "diff"):
        content = Profile(CLOCK, hz=100).runs(0, 3000).samples(0, 3000, 300).content()
    elif name.endswith(".data"):
        content = turns(PerfData()).content()
    elif name.endswith(".dat"):
        content = TraceDat(turns(Text())).content()
    else:
        content = shown("orders.trace")
    Path(name).write_bytes(content)
    return name


def matches(expected, output):
    pattern = re.escape(expected.strip("\n")).replace(r"\.\.\.", "(?s:.*?)")
    return re.fullmatch(pattern, output.strip("\n"))


@pytest.mark.parametrize("example", examples.distinct(live=False), ids=examples.name_of)
def test_an_example_runs_and_prints_what_it_shows(example):
    write_input("info", "cpuwhy.trace")
    if SHOWN.keys() & set(example.words):
        result = examples.run_with(example, {}, make_input=write_input)
        output = result.stdout + result.stderr
        assert not example.output or matches(example.output, output), f"it prints:\n{output}"
    else:
        task = 10 if re.search(r"\.data?\b|lttng", " ".join(example.words)) else orders.SERVER
        scope = {"--pid": task, "--tid": task, "--cpu": 0, "--cgroup": "/", "--time": "+1,+2"}
        examples.run_with(example, scope | {"--run": "true"}, make_input=write_input)


def test_each_make_target_exists():
    lists = re.findall(r"^\.PHONY:(.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)
    targets = " ".join(lists).split()
    make = re.compile("make")
    named = [word for page in examples.PAGES for e in examples.find(page, make) for word in e.words]
    assert "demo" in named
    assert {word for word in named if re.fullmatch(r"[a-z][a-z-]*", word)} <= set(targets)


def test_every_form_of_example_is_found():
    Path("page.md").write_text(
        "The `cpuwhy` program has `cpuwhy diff`, and `sudo cpuwhy idle\n-C 1`.\n\n"
        "    apt-get install cpuwhy && build/cpuwhy irqs 2>/dev/null | head  # it's brief\n"
        "    systemctl start cpuwhy\n    ssh board ./cpuwhy cpus -i x\n\n"
        "```sh\n$ cpuwhy top -bn1 \\\n  -p $(pidof mariadbd) > out\ncpuwhy top - 1 s\n```\n"
    )
    found = {example.words: example for example in examples.find(Path("page.md"))}
    top = "top", "-bn1", "-p", "VALUE"
    assert list(found) == [
        top,
        ("irqs",),
        ("cpus", "-i", "x"),
        ("diff", "--help"),
        ("idle", "-C", "1"),
    ]
    assert [examples.traces(example) for example in found.values()] == [1, 1, 0, 0, 1]
    assert found[top].output == "cpuwhy top - 1 s\n"
    options = [("--batch", None), ("--iterations", "1"), ("--pid", "VALUE")]
    assert examples.parts(found[top]) == ("top", options, [])
    assert matches("a\n...\nd\n", "a\nb\nc\nd\n") and not matches("a\n...\nd\n", "a\nb\nc\ne\n")
