"""Inlined calls and source lines, from each form of DWARF, and the rows that they leave whole."""

import csv
import os
import random
import re
import shutil
import sqlite3
import struct
from pathlib import Path

import pytest
from exported import pprof_samples
from live import need_root
from named import BIAS, code_of, in_program, sample, stacks
from support import CPUWHY, build, by, report, run

SHAPES = """\
#include <atomic>
#include <ctime>
#include <unistd.h>
#define INLINE inline __attribute__((always_inline))
std::atomic<long> total;
namespace app {
struct Grid { INLINE void churn(); };
INLINE void Grid::churn() { for (int i = 0; i < 100000; i++) total.fetch_add(i); }
namespace {
struct Local { static INLINE void step(Grid &grid) { grid.churn(); } };
}
INLINE void nap() {
    usleep(3000);
    usleep(1000);
}
}
int main(int count, char **) {
    app::Grid grid;
    while (clock() < count * CLOCKS_PER_SEC / 5) app::Local::step(grid);
    for (int i = 0; i < 5; i++) app::nap();
}
"""
STEP = "app::(anonymous namespace)::Local::step"
CALLERS = [("i", "app::Grid::churn", 8), ("i", STEP, 10), ("u", "main", 19)]


def shapes(*flags, compiler="g++", name="shapes"):
    Path("shapes.cc").write_text(SHAPES)
    run("-O2", "-g", "-Wl,--build-id", *flags, "shapes.cc", "-o", name, program=compiler)
    return Path(name).resolve()


def instructions(path, pattern):
    listing = run("-d", "--no-show-raw-insn", "--disassemble=main", path, program="objdump").stdout
    return [int(at, 16) for at in re.findall(rf"^ +(\w+):\t(?:{pattern})", listing, re.M)]


def at_the_addition(path):
    return in_program(path, [instructions(path, "lock |ldadd|bl.*ldadd")[:1]])


def outline(stack):
    return [(f.side, f.symbol, int(f.line.rpartition(":")[2] or 0)) for f in stack]


def check_addition(stack):
    assert stack[0].symbol == "std::__atomic_base<long>::fetch_add"
    assert "/atomic_base.h:" in stack[0].line
    assert [frame.marks for frame in stack] == ["system", "", "", ""]
    assert outline(stack[1:]) == CALLERS
    assert all("shapes.cc:" in frame.line and not frame.flaw for frame in stack[1:])


@pytest.mark.parametrize(
    "form",
    [
        "g++ -gdwarf-4 -gz=zlib-gnu",
        "g++ -gdwarf-5 -gz",
        "g++ -flto",
        "clang++ -gdwarf-4",
        "clang++ -gdwarf-5 -ffunction-sections",
    ],
)
def test_each_form_gives_the_calls_with_whole_names(save, form):
    compiler, *flags = form.split()
    (stack,) = stacks(save(at_the_addition(shapes(*flags, compiler=compiler))))
    check_addition(stack)


@pytest.mark.parametrize("link", ["common.debug", "/nowhere/common.debug"])
def test_an_alternate_file_is_found_by_its_path_or_its_id(save, link):
    path = shapes()
    shutil.copy(path, "twin")
    run("-m", "common.debug", "-M", link, path, "twin", program="dwz")
    (stack,) = stacks(save(at_the_addition(path)), *["--symfs", "."] * (link[0] == "/"))
    check_addition(stack)


def test_without_its_alternate_file_a_function_keeps_its_own_line(save):
    path = shapes()
    shutil.copy(path, "twin")
    run("-m", "common.debug", path, "twin", program="dwz")
    os.remove("common.debug")
    os.mkfifo("common.debug")
    (stack,) = stacks(save(at_the_addition(path)))
    assert outline(stack)[-1] == CALLERS[-1]


def test_debug_information_that_claims_to_be_vast_is_left_with_a_note(save):
    path = shapes("-gz")
    start = re.search(r" .debug_info +\S+ +\S+ (\S+)", run("-SW", path, program="readelf").stdout)
    with open(path, "r+b") as file:
        file.seek(int(start[1], 16) + 8)
        file.write(struct.pack("Q", 1 << 30))
    trace = save(at_the_addition(path))
    assert [(f.symbol, f.flaw, f.line) for f in stacks(trace)[0]] == [("main", "large", "")]


def told_by_addr2line(path, places):
    lines = run("-aif", "-e", path, *map(hex, places), program="addr2line").stdout
    for answer in re.split(r"^0x\w+\n", lines, flags=re.M)[1:]:
        words = answer.splitlines()
        numbers = [re.search(r":(\d*)[^:]*$", line)[1] for line in words[1::2]]
        yield [(name, int(number or 0)) for name, number in zip(words[::2], numbers)]


def test_a_thousand_addresses_of_cpuwhy_agree_with_addr2line(save):
    if ".debug_info" not in run("-SW", CPUWHY, program="readelf").stdout:
        pytest.skip("this cpuwhy was built without debug information")
    _, start, size = code_of(CPUWHY)
    places = random.Random(1).sample(range(start, start + size), 1000)
    ours = stacks(save(in_program(CPUWHY, [[at] for at in places])), "--lines")
    for at, stack, told in zip(places, ours, told_by_addr2line(CPUWHY, places), strict=True):
        found = [(name, line) for _, name, line in outline(stack)]
        # The outermost name is the symbol's, and the padding after a function has no line.
        assert found[:-1] == told[:-1], hex(at)
        assert found[-1][1] == told[-1][1] or not stack[-1].symbol, hex(at)
    assert sum(bool(stack[0].line) for stack in ours) > 500


def test_a_profile_names_the_inlined_function_and_not_the_systems():
    sample("-N", "--call-graph", "dwarf", shapes())
    result = report("profile", "-g", "--lines", "perf.data")
    hot = result["symbols"][0]
    assert hot["symbol"] == "app::Grid::churn" and hot["share"] > 0.8
    assert [caller["symbol"] for caller in hot["callers"]] == [STEP]
    assert not any("fetch_add" in row["symbol"] for row in result["symbols"])
    assert result["lines"][0]["line"].endswith("shapes.cc:8")

    top = result["stacks"][0]
    assert [frame["function"] for frame in top["frames"]] == top["stack"]
    main = top["stack"].index("main")
    assert {frame["kind"] for frame in top["frames"][:main]} == {"inlined"}
    frame = top["frames"][main]
    assert frame.pop("file").endswith("shapes.cc")
    assert frame == dict(function="main", image=os.path.abspath("shapes"), line=19, kind="native")

    run("export", "-i", "perf.data", "--format", "pprof", "-o", "out.pb.gz")
    leaves = [each["stack"][0] for each in pprof_samples(Path("out.pb.gz"))]
    assert any(leaf.endswith(f"app::Grid::churn in {STEP} in main") for leaf in leaves)


TWICE = """
#include <time.h>
static inline __attribute__((always_inline)) void burn(void)
{
    for (volatile int i = 0;
         i < 1000000;
         i++) {}
}
void (*volatile apart)(void) = burn;
int main(void) { while (clock() < CLOCKS_PER_SEC / 5) burn(), apart(); }
"""


def test_lines_and_inlined_copies_make_no_rows_of_their_own():
    sample("-N", "--call-graph", "dwarf", build("twice", TWICE, "-O1", "-g", "-Wl,--build-id"))
    result = report("profile", "-g", "perf.data")
    rows = by("symbol", [row for row in result["symbols"] if row["image"] == "twice"])
    assert rows["burn"]["share"] > 0.8
    lines = run("profile", "--folded", "perf.data").stdout.splitlines()
    assert len({line.rpartition(" ")[0] for line in lines}) == len(lines)


def test_waits_that_differ_in_lines_are_one_row_but_in_an_export(save):
    path = shapes()
    first, second = instructions(path, r"(?:call|bl)\s.*usleep")[:2]
    trace = in_program(path, [])
    for ms, length, place in (0, 1, first), (10, 5, second), (20, 2, first):
        trace.switch(ms, 0, 11, "S", 0, user=[BIAS + place])
        trace.switch(ms + length, 0, 0, "R", 11)
    trace = save(trace)
    (row,) = [row for row in report("offcputime", "-i", trace)["stacks"] if row["stack"]]
    assert (row["stack"], row["function"]) == (["app::nap", "main"], "app::nap")
    assert (row["off_cpu_ns"], row["frames"][0]["line"]) == (8_000_000, 14)
    (site,) = [site for site in report("waits", "-i", trace)["sites"] if site["stack"]]
    assert [share["stack"] for share in site["stacks"]] == [["app::nap", "main"]]
    for command in "offcputime", "waits":
        table = list(csv.reader(run(command, "-i", trace, "--csv").stdout.splitlines()))
        assert not {"frames", "stacks_frames"} & set(table[0])
        assert {len(line) for line in table} == {len(table[0])}
    folded = run("profile", "--wall", "--folded", "-i", trace).stdout
    assert folded.count("main;app::nap;[blocked]") == 1
    assert "nap" not in run("timehist", "-g", "-i", trace).stdout

    run("export", "-i", trace, "--format", "sqlite", "-o", "out.db")
    query = "SELECT symbol, kind, substr(line, -2) FROM frames ORDER BY line"
    assert sqlite3.connect("out.db").execute(query).fetchmany(3) == [
        ("app::nap", "inlined", "13"),
        ("app::nap", "inlined", "14"),
        ("main", "native", "20"),
    ]


def test_explain_names_the_inlined_function_and_its_line():
    need_root()
    text = " ".join(run("explain", "--", shapes(), *"1234").stdout.split())
    assert "app::Grid::churn (shapes.cc:8)" in text
