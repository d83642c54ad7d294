"""What linkers make of calls on each machine: stubs in a PLT, and the marks of Thumb code."""

import re
from itertools import product
from pathlib import Path

import pytest
from named import ID, in_program, leaves
from support import run

TRIPLETS = {
    "x86-64": "x86_64-linux-gnu",
    "i386": "x86_64-linux-gnu",
    "arm64": "aarch64-linux-gnu",
    "armhf": "arm-linux-gnueabihf",
}
CALLEES = "".join(f"int {x}(int x) {{ return x; }}" for x in ("first", "second", "_ZN3app5thirdEi"))
INDIRECT = """
static int real(int x) { return x + 1; }
void *pick(void) { return real; }
int chosen(int) __attribute__((ifunc("pick")));
"""
CALLER = """
int first(int), second(int), chosen(int), _ZN3app5thirdEi(int), (*volatile taken)(int);
int _start(void) { taken = second; return first(1) + second(2) + _ZN3app5thirdEi(3) + chosen(4); }
int tail(int x) { return first(x); }
"""
CALLED = ["first@plt", "second@plt", "app::third@plt", "chosen@plt"]
LINKERS = "bfd", "gold", "lld"
FORMS = [
    *product(TRIPLETS, LINKERS, ["-fPIE -pie -Wl,-z,now", "-fno-PIE -no-pie"]),
    *product(["x86-64", "i386"], ["bfd"], ["-fPIE -pie -fcf-protection -Wl,-z,ibtplt"]),
    *product(["x86-64", "i386"], ["lld"], ["-fPIE -pie -fcf-protection -Wl,-z,force-ibt"]),
    ("x86-64", "lld", "-fPIE -pie -Wl,-z,retpolineplt"),
    ("arm64", "bfd", "-fno-PIE -no-pie -mbranch-protection=standard -Wl,-z,pac-plt"),
    ("arm64", "lld", "-fno-PIE -no-pie -mbranch-protection=standard -Wl,-z,pac-plt"),
    ("armhf", "bfd", "-fPIE -pie -mthumb -march=armv7-a -Wl,--long-plt"),
    ("armhf", "lld", "-fPIE -pie -Wl,--section-start=.got.plt=0x20000000"),
]


def link(machine, name, source, *flags):
    target = f"--target={TRIPLETS[machine]}", "-nostdlib", f"-Wl,--build-id=0x{ID}"
    flags += ("-m32",) * (machine == "i386")
    run(*target, "-O1", "-o", name, *flags, "-x", "c", "-", program="clang", input=source)
    return Path(name).resolve()


def names_at(save, path, places):
    return [frame.symbol for frame in leaves(save(in_program(path, [[at] for at in places])))]


def test_a_thumb_function_starts_at_its_first_instruction(save):
    source = "int one(int x) { return x + 1; } int two(int x) { return x + 2; }"
    source += r'asm(".type $t.old, %function\n.set $t.old, two + 2");'
    path = link("armhf", "lib.so", source, "-shared", "-mthumb", "-march=armv7-a")
    table = run("-sW", path, program="readelf").stdout
    one, two = (int(re.search(rf": (\w+) .* {name}\n", table)[1], 16) for name in ("one", "two"))
    assert one % 2 and two % 2 and " $t" in table
    assert names_at(save, path, [one - 1, two - 3, two - 1, two + 1]) == ["one"] * 2 + ["two"] * 2


def save_indirect():
    Path("indirect.c").write_text(INDIRECT)
    return "indirect.c"


def disassemble(machine, path):
    return run("-d", "-C", path, program=f"{TRIPLETS[machine]}-objdump").stdout


def calls_of(function, listing):
    body = re.search(f"<{function}>:\n(.*?)(\n\n|$)", listing, re.DOTALL)[1]
    targets = re.findall(r"\t(?:call|jmp|blx?|b|b\.w)\s+([0-9a-f]+) <", body)
    return [int(address, 16) for address in targets if f" {address}:" not in body]


@pytest.mark.parametrize("machine, linker, flags", FORMS)
def test_a_stub_is_named_after_what_it_calls(save, machine, linker, flags):
    callees = link(machine, "lib.so", CALLEES, "-shared", "-fPIC")
    words = callees, save_indirect(), f"-fuse-ld={linker}", *flags.split()
    path = link(machine, "app", CALLER, *words)
    listing = disassemble(machine, path)
    calls = calls_of("_start", listing) + calls_of("tail", listing)
    expected = [*CALLED, "first@plt"]
    assert names_at(save, path, calls + [call + 4 for call in calls]) == expected * 2
    labelled = dict(re.findall(r"^(\w+) <(\w+@plt)>:", listing, re.MULTILINE))
    if labelled:
        assert names_at(save, path, [int(at, 16) for at in labelled]) == list(labelled.values())


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("machine", TRIPLETS)
def test_a_static_program_has_stubs_for_its_indirect_functions(save, machine, linker):
    source = "int chosen(int); int _start(void) { return chosen(1) + 1; }"
    path = link(machine, "app", source, save_indirect(), "-static", f"-fuse-ld={linker}")
    (call,) = calls_of("_start", disassemble(machine, path))
    assert names_at(save, path, [call, call + 4]) == ["chosen@plt"] * 2
