"""Stacks on arm64 that pass through code without unwinding rules, from samples that we make up."""

from pathlib import Path

import pytest
from perf_data import USER
from perf_profile import USER_STATE, Profile
from support import run

CODE, STACK = 0x400000, 0x7000
PROGRAM = """
.macro function name; .globl \\name; .type \\name, %function; \\name:; .endm
function _start; .cfi_startproc; .cfi_undefined x30; bl outer; in_start: .space 64; .cfi_endproc
.size _start, . - _start
function outer; .cfi_startproc; sub sp, sp, #48; stp x29, x30, [sp, #16]; add x29, sp, #16
.cfi_def_cfa_offset 48; .cfi_offset x29, -32; .cfi_offset x30, -24
bl bare; in_outer: nop; .cfi_endproc; .size outer, . - outer
function bare; bl leaf; in_bare: nop; .size bare, . - bare
function leaf; .cfi_startproc; ret; .cfi_endproc; .size leaf, . - leaf
"""


@pytest.mark.parametrize("saved", [0, 10, 18])
def test_registers_may_be_saved_above_a_frame_record(saved):
    """V8 saves 10 in a regular expression's code, and 18 where C++ calls JavaScript."""
    Path("a.s").write_text(PROGRAM)
    run("a.s", "-o", "a.o", program="aarch64-linux-gnu-as")
    run("a.o", "-o", "a.out", program="aarch64-linux-gnu-ld")
    lines = run("--defined-only", "a.out", program="aarch64-linux-gnu-nm").stdout.splitlines()
    at = {name: int(address, 16) for address, _, name in map(str.split, lines)}

    bare = [STACK + 8 * (4 + saved), at["in_outer"], *[1] * saved]
    words = [*bare, 1, 1, 0, at["in_start"], 1, 1]
    trace = Profile(period=1)
    trace.sample_type |= USER_STATE
    trace.register_mask = 15 << 29
    trace.add(80, trace.pack("QI8s", 6, 8, b"aarch64")).mapping(0, CODE, "/a.out")
    registers = [STACK, at["in_bare"], STACK, at["leaf"]]
    numbers = [1, 2, *registers, 8 * len(words), *words, 8 * len(words)]
    body = trace.pack("Q", at["leaf"]) + trace.place(1, 10, 0)
    body += trace.pack(f"{len(numbers)}Q", *numbers)
    Path("perf.data").write_bytes(trace.add(9, body, USER).content())
    folded = run("profile", "--folded", "--symfs", ".", "perf.data").stdout
    assert folded.split()[0].split(";")[1:] == ["_start", "outer", "bare", "leaf"]
