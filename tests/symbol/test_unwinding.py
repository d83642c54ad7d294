"""The stacks of 32-bit programs: i386 as it runs here, and ARM from samples that we make up."""

import platform
import re
import struct
from pathlib import Path

import pytest
from live import on_all, on_whole_machine
from named import sample
from perf_data import USER
from perf_profile import USER_STATE, Profile
from support import ROOT, cannot_run, report, run, sites

pytestmark = pytest.mark.usefixtures("home")

CALLS = ["sixth", "fifth", "fourth", "third", "second", "first", "begin", "_start"]


def i386(*more):
    if platform.machine() != "x86_64":
        pytest.skip("only x86-64 runs i386 programs")
    flags = "-m32 -O2 -DBARE -static -nostdlib -fno-pie -fno-optimize-sibling-calls -o deep".split()
    run(*flags, *more, ROOT / "tests" / "programs" / "deep.c", program="gcc")
    try:
        run(program="./deep")
    except OSError:
        cannot_run("the kernel runs no i386 programs")
    return "./deep"


def assert_whole(folded):
    hot = [line for line in folded.splitlines() if ";sixth " in line]
    assert {line.split()[0] for line in hot} == {";".join(["deep", *reversed(CALLS)])}


@on_whole_machine
def test_an_i386_wait_has_all_its_callers(backend):
    run("record", *backend, "--stacks", "all", "-o", "deep.trace", "--", i386())
    rows = [row for row in sites("deep.trace") if row["comm"] == "deep"]
    assert max(rows, key=lambda row: row["count"])["stack"][-len(CALLS) :] == CALLS


@on_all
def test_an_i386_sample_has_all_its_callers(backend):
    words = *backend, "--folded", "-e", "cpu-clock", "-F", 999
    assert_whole(run("profile", *words, "--", i386()).stdout)


@pytest.mark.parametrize("table", ["-funwind-tables", "-fno-asynchronous-unwind-tables"])
def test_an_i386_sample_in_a_perf_data_has_all_its_callers(table):
    sample("-N", "--call-graph", "dwarf", i386("-g", table))
    assert_whole(run("profile", "--folded", "perf.data").stdout)


CODE, STACK = 0x10000, 0x7000
R7, SP, LR, PC = 7, 13, 14, 15
# `inner` is the case's own. Its caller finds its frame by r7, so that must be restored too.
PROGRAM = """
.syntax unified; .arch armv7-a; .fpu vfpv3; .thumb
.macro function name; .globl \\name; .type \\name, %function; \\name:; .endm
function _start; .fnstart; .cantunwind; bl outer; in_start: .space 64; .fnend
function outer; .fnstart; .cantunwind
push {{r7, lr}}; mov r7, sp; sub sp, r0; bl inner; in_outer: mov sp, r7; pop {{r7, pc}}
.fnend; .size outer, . - outer; .size _start, outer - _start
function leaf; .fnstart; .cantunwind; bx lr; .fnend; .size leaf, 2
.balign 4; .{mode}; function inner; .fnstart; {body}; .fnend; .size inner, . - inner
function next; .fnstart; .cantunwind; push {{r4, r5, r6, lr}}; pop {{r4, r5, r6, pc}}; .fnend
.size next, . - next
"""


def assemble(body, mode="thumb"):
    Path("arm.s").write_text(PROGRAM.format(body=body, mode=mode))
    run("arm.s", "-o", "arm.o", program="arm-linux-gnueabihf-as")
    routines = [f"--defsym=__aeabi_unwind_cpp_pr{n}=0" for n in range(2)]
    run(*routines, "arm.o", "-o", "arm", program="arm-linux-gnueabihf-ld")
    lines = run("--defined-only", "arm", program="arm-linux-gnueabihf-nm").stdout.splitlines()
    return {name: int(address, 16) & ~1 for address, _, name in map(str.split, lines)}


def arm_stack(at, frame, in_call=False, mode="thumb"):
    """The frames of a sample at the label `here`, or in a call that returns there. `frame` is the
    words that `inner` has on the stack: its caller's r7 and lr, and so many others."""
    parts = [part if part in ("r7", "lr") else int(part) for part in frame.split()]
    names = [name for part in parts for name in (["-"] * part if type(part) is int else [part])]
    known = {"r7": STACK + 4 * len(names) + 8, "lr": at["in_outer"] | 1, "-": at["next"] | 1}
    words = [known[name] for name in [*names, "-", "-", "-"]] + [at["in_start"] | 1]
    registers = [0] * 16
    registers[R7] = STACK + 8 if "r7" in names else known["r7"]
    registers[SP], registers[PC] = STACK, at["leaf" if in_call else "here"]
    registers[LR] = 0 if "lr" in names else known["lr"]
    if in_call:
        registers[LR] = at["here"] | (mode == "thumb")

    trace = Profile(hz=100)
    trace.register_mask = 0xFFFF
    trace.sample_type |= USER_STATE
    trace.add(80, trace.pack("QI8s", 6, 8, b"armv7l")).mapping(0, CODE, "/arm")
    stack = struct.pack(f"<{len(words)}I", *words) + bytes(len(words) % 2 * 4)
    body = trace.pack("Q", registers[PC]) + trace.place(1, 10, 0) + trace.pack("Q", 1)
    body += trace.pack("18Q", 1, *registers, len(stack)) + stack + trace.pack("Q", len(stack))
    Path("perf.data").write_bytes(trace.add(9, body, USER).content())
    return run("profile", "--folded", "--symfs", ".", "perf.data").stdout.split()[0].split(";")[1:]


WHOLE = ["_start", "outer", "inner"]
# The code after the call tells nothing, so that only the table can.
TABLES = {
    "inline": (".save {r4-r7, lr}; .pad #8", "5 r7 lr"),
    "mask": (".save {r0, r1}; .save {r5, r7, r9, lr}; .save {r2}", "2 r7 1 lr 2"),
    "large": (".save {r7, lr}; .pad #2000", "500 r7 lr"),
    "floats": (".save {r7, lr}; .vsave {d8-d9}; .vsave {d16}; .vsave {d1}", "8 r7 lr"),
    "frame pointer": (".save {r7, lr}; .pad #24; .setfp r7, sp, #4", "7 r7 lr"),
    "personality": (".personality leaf; .save {r4, r7, lr}; .vsave {d8}; .pad #300", "78 r7 lr"),
}


@pytest.mark.parametrize("mode", ["thumb", "arm"])
@pytest.mark.parametrize("case", TABLES)
def test_arm_code_is_unwound_by_its_exception_table(case, mode):
    directives, frame = TABLES[case]
    at = assemble(f"{directives}; bl leaf; here: udf #0", mode)
    assert arm_stack(at, frame, True, mode) == [*WHOLE, "leaf"]


CODES = {
    "before the prologue": (".save {r7, lr}; here: push {r7, lr}; bl leaf; pop {r7, pc}", ""),
    "in the prologue": (
        ".save {r7, lr}; .pad #8; push {r7, lr}; here: sub sp, #8; add sp, #8; pop {r7, pc}",
        "r7 lr",
    ),
    "after the epilogue": (".save {r7, lr}; push {r7, lr}; pop {r7, lr}; here: bx lr", ""),
    "tail call": ("here: add sp, #8; pop {r7, lr}; b next", "2 r7 lr"),
    "floats": ("here: vpop {d8-d9}; add sp, #1024; pop {r7}; ldr pc, [sp], #4", "260 r7 lr"),
    "conditional": ("here: cmp r0, #0; itt eq; addeq sp, #8; popeq {r7, pc}; b here", "2 r7 lr"),
    "endless": ("push {r4, r7, lr}; sub sp, #12; 1: bl leaf; here: b 1b", "4 r7 lr"),
    "spilled link": ("here: str lr, [sp]; ldr lr, [sp]; b 1f; 1: pop {r3, r7, pc}", "1 r7 lr"),
    "last call": ("push {r7, lr}; here: bl leaf", "r7 lr"),
    "alloca": ("here: adds r7, #8; mov sp, r7; pop {r7, pc}", "4 r7 lr"),
}


@pytest.mark.parametrize("mode", ["thumb", "arm"])
@pytest.mark.parametrize("case", CODES)
def test_arm_code_is_unwound_at_any_instruction(case, mode):
    body, frame = CODES[case]
    assert arm_stack(assemble(body, mode), frame) == WHOLE


def test_a_loop_with_a_switch_is_unwound_without_symbols():
    switch = "1: cmp r0, #1; bhi 1b; tbb [pc, r0]; 2: .byte 1, 2; b 1b;"
    at = assemble(f".cantunwind; push {{r7, lr}}; sub sp, #8; {switch} bl leaf; here: b 1b")
    run("arm", program="arm-linux-gnueabihf-strip")
    places = [int(frame.split("+")[1], 16) + 1 for frame in arm_stack(at, "2 r7 lr", True)[:3]]
    assert places == [at["in_start"], at["in_outer"], at["here"]]


@pytest.mark.parametrize(
    "body",
    [
        ".cantunwind; push {r7, lr}; sub sp, r0; bl leaf; here: udf #0",
        # After the last call comes data that looks like an epilogue.
        ".cantunwind; push {r7, lr}; sub sp, r0; bl leaf; here: pop {r1, r2, r3, pc}",
        # It leads to an address in the code, but not to one after a call.
        ".save {r4, lr}; bl leaf; here: udf #0",
    ],
)
def test_no_arm_frame_is_invented(body):
    assert arm_stack(assemble(body), "2 r7 lr", True) == ["[truncated]", "inner", "leaf"]


def test_a_damaged_exception_table_is_left_out():
    at = assemble(".save {r7, lr}; push {r7, lr}; bl leaf; here: pop {r7, pc}")
    headers = run("-SW", "arm", program="readelf").stdout
    with open("arm", "r+b") as file:
        file.seek(int(re.search(r" .ARM.exidx +\S+ +\S+ (\S+)", headers)[1], 16) + 4)
        file.write(struct.pack("<I", 0x3000000))
    assert arm_stack(at, "r7 lr", True) == [*WHOLE, "leaf"]
    notes = report("profile", "--symfs", ".", "perf.data")["notes"]
    assert len([note for note in notes if "damaged" in str(note)]) == 1
