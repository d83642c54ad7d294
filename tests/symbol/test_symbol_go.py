"""Go's names and stacks in a perf.data, from a program and samples that we make up."""

import struct
from pathlib import Path

import pclntab
import pytest
from pclntab import address
from perf_data import CALLCHAIN, CONTEXTS, USER
from perf_profile import USER_STATE, Profile
from support import report

STACK, OTHER_STACK = 0x7000, 0xC000
LEAF, CALLER, END = "main.leaf[go.shape.int]", "main.caller", "runtime.goexit"
IN_CALLER, AT_END = address(CALLER, 8), address(END, 4)
WHOLE = ["main.leaf[...]", CALLER, END]

on_both = pytest.mark.parametrize("is_arm", [False, True], ids=["x86-64", "arm64"])


def frame(is_arm, caller):
    """The words of one, from the stack pointer up."""
    return [caller, 0] if is_arm else [0, 0, caller]


def frames_at(pc, words, is_arm=False, link=0, fp=0, chain=(), program=None):
    Path("a.out").write_bytes(program or pclntab.program(is_arm))
    trace = Profile(period=1)
    trace.sample_type |= CALLCHAIN | USER_STATE
    trace.register_mask = 15 << 29 if is_arm else trace.register_mask
    trace.add(80, trace.pack("QI8s", 6, 8, b"aarch64" if is_arm else b"x86_64"))
    trace.mapping(0, pclntab.BASE, "/a.out")
    entries = [CONTEXTS[USER], pc, *chain]
    registers = [fp, link, STACK, pc] if is_arm else [fp, STACK, pc]
    numbers = [1, len(entries), *entries, 2, *registers, 8 * len(words), *words, 8 * len(words)]
    body = trace.pack("Q", pc) + trace.place(1, 10, 0) + trace.pack(f"{len(numbers)}Q", *numbers)
    Path("perf.data").write_bytes(trace.add(9, body, USER).content())
    (row,) = report("profile", "-g", "--symfs", ".", "-i", "perf.data")["stacks"]
    return row["frames"]


def names_at(*args, **options):
    return [each["function"] for each in frames_at(*args, **options)]


@on_both
@pytest.mark.parametrize("is_old", [False, True])
def test_a_frame_has_its_line_and_its_inlined_calls(is_arm, is_old):
    words = frame(is_arm, IN_CALLER) + frame(is_arm, AT_END)
    frames = frames_at(address(LEAF, 12), words, is_arm, program=pclntab.program(is_arm, is_old))
    assert [(f["function"], f["kind"], f["file"], f["line"]) for f in frames] == [
        ("main.inner", "inlined", "/src/a.go", 30),
        ("main.leaf[...]", "native", "/src/a.go", 11),
        (CALLER, "native", "/src/a.go", 11),
        (END, "native", "/src/a.go", 10),
    ]


@on_both
def test_a_function_is_left_before_it_has_a_frame(is_arm):
    words = ([] if is_arm else [IN_CALLER]) + frame(is_arm, AT_END)
    assert names_at(address(LEAF, 0), words, is_arm, link=IN_CALLER) == WHOLE


@on_both
def test_preempted_code_is_at_its_own_instruction(is_arm):
    words = frame(is_arm, address(LEAF, 0)) + ([IN_CALLER, 0] if is_arm else [IN_CALLER])
    found = names_at(address("runtime.asyncPreempt", 8), words + frame(is_arm, AT_END), is_arm)
    assert found == ["runtime.asyncPreempt", *WHOLE]


@on_both
@pytest.mark.parametrize(
    "chain, rest",
    [([IN_CALLER, AT_END], [CALLER, END]), ([], ["[truncated]"]), ([8], ["[truncated]"])],
)
def test_only_the_kernels_chain_leads_from_the_system_stack(is_arm, chain, rest):
    stale = frame(is_arm, address(LEAF, 8)) + frame(is_arm, AT_END)
    found = names_at(address("runtime.systemstack", 20), stale, is_arm, fp=OTHER_STACK, chain=chain)
    assert found == ["runtime.systemstack", *rest]


@pytest.mark.parametrize("depth", [0, 1])
def test_arm64s_innermost_frame_record_is_not_in_the_copy(depth):
    """It starts just below the stack pointer."""
    callers = [IN_CALLER] * depth + [address("runtime.systemstack", 20)]
    words = [IN_CALLER, OTHER_STACK] * depth + [callers[-1], 0]
    chain = [*callers, IN_CALLER, AT_END]
    found = names_at(address(LEAF, 4), words, True, fp=STACK - 8, chain=chain)
    assert found == ["main.leaf[...]", *[CALLER] * depth, "runtime.systemstack", CALLER, END]


@on_both
def test_a_signal_handler_leads_to_the_code_that_it_interrupted(is_arm):
    context = [0] * 56
    context[2:5] = STACK, 0, 0x1000
    if is_arm:
        context[54:56] = OTHER_STACK, address(LEAF, 4)
    else:
        context[20:22] = OTHER_STACK, address(LEAF, 4)
    words = frame(is_arm, AT_END) + [0] * 16 * is_arm + context
    found = names_at(address("runtime.sigtramp", 8), words, is_arm)
    assert found[1:] == ["runtime.sigtramp", "main.leaf[...]", "[truncated]"]


def test_the_scheduler_has_no_caller():
    assert names_at(address("runtime.mcall", 8), frame(False, IN_CALLER)) == ["runtime.mcall"]


def test_tables_of_an_unknown_format_name_nothing():
    program = pclntab.program().replace(struct.pack("<I", 0xFFFFFFF1), b"\xf2\xff\xff\xff", 1)
    assert names_at(address(LEAF, 4), [0], program=program) == ["a.out+0x400004", "[truncated]"]
