"""Damage in an image's tables costs it those tables, and one note says so."""

import lzma
import os
import re
import struct
import sys

import pytest
from named import leaves, sample, with_mini_debug_info
from support import CPUWHY, build, by, report, run

pytestmark = pytest.mark.usefixtures("home")

BUSY = r"""
#include <time.h>
__attribute__((noinline)) void busy(void)
{
    asm(RULES);
    while (clock() < CLOCKS_PER_SEC / 20)
        for (volatile int i = 0; i < 1000000; i++) {}
}
int main(void) { busy(); return 0; }
"""
VAST_REGISTER = ".cfi_escape 0x07, 0xf0, 0xff, 0xff, 0x3f"
ENDLESS_MEMORY = r".rept 100000\n.cfi_escape 0x0a\n.endr"


def record(*flags, rules=""):
    program = build("busy", BUSY, "-O1", "-g", "-Wl,--build-id", f'-DRULES="{rules}"', *flags)
    sample("-N", "--call-graph", "dwarf", program)
    return program


def overwrite(path, section, offset, data):
    headers = run("-SW", path, program="readelf").stdout
    start = int(re.search(rf" {section} +\S+ +\S+ (\S+)", headers)[1], 16)
    with open(path, "r+b") as file:
        file.seek(start + offset)
        file.write(data)


def outcome():
    """Whether the hot function has its caller, and its line; and the notes on damage."""
    result = report("profile", "--lines", "perf.data")
    assert by("symbol", result["symbols"])["busy"]["share"] > 0.5
    folded = run("profile", "--folded", "perf.data").stdout
    notes = [row for row in result["notes"] if "damaged" in str(row)]
    return ";main;busy " in folded, bool(result["lines"][0]["line"]), len(notes)


@pytest.mark.parametrize("flags", ["-gz", "-gsplit-dwarf", "-fno-asynchronous-unwind-tables -gz"])
def test_sound_tables_get_no_note(flags):
    record(*flags.split())
    assert outcome() == (True, True, 0)


def test_rules_need_no_section_headers():
    program = record("-rdynamic")
    content = bytearray(program.read_bytes())
    content[40:48], content[60:64] = bytes(8), bytes(4)
    program.write_bytes(content)
    assert ";__libc_start_main;" in run("profile", "--folded", "perf.data").stdout


@pytest.mark.parametrize("table", ["-funwind-tables", "-fno-asynchronous-unwind-tables"])
@pytest.mark.parametrize("rules", [VAST_REGISTER, ENDLESS_MEMORY])
def test_rules_that_would_take_much_memory_are_left_out(table, rules):
    record(table, rules=rules)
    assert outcome()[1:] == (True, 1)
    assert peak_mib("profile", "perf.data") < 300


def peak_mib(*words):
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL)\n"
    script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    return int(run("-c", script, CPUWHY, *words, program=sys.executable).stdout) / 1024


@pytest.mark.parametrize(
    "section, offset, data",
    [
        (".eh_frame", 0, struct.pack("<I", 1 << 30)),
        (".eh_frame_hdr", 8, struct.pack("<I", 1 << 30)),
        (".eh_frame_hdr", 16, struct.pack("<I", 1 << 30)),
    ],
)
def test_damaged_rules_leave_the_lines(section, offset, data):
    overwrite(record(), section, offset, data)
    assert outcome()[1:] == (True, 1)


@pytest.mark.parametrize("flag", ["-gz=none", "-gz"])
@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line"])
def test_damaged_lines_leave_the_rules(section, flag):
    overwrite(record(flag), section, 0, bytes(32))
    assert outcome() == (True, False, 1)


def test_a_file_name_without_an_end_is_damage():
    program = record()
    run("--dump-section=.debug_line_str=names", program, program="objcopy")
    overwrite(program, ".debug_line_str", os.path.getsize("names") - 1, b"x")
    assert outcome() == (True, False, 1)


@pytest.mark.parametrize(
    "pack",
    [
        lambda file: lzma.compress(file)[:-40],
        lambda file: lzma.compress(file + bytes(129 << 20), preset=0),
    ],
    ids=["cut", "vast"],
)
def test_damaged_mini_debug_info_leaves_the_dynamic_symbols(save, pack):
    found = leaves(save(with_mini_debug_info(pack)))
    assert [(frame.symbol, frame.flaw) for frame in found] == [("", "damaged"), ("exported", "")]
