"""What linkers make of calls on each machine: stubs in a PLT, and the marks of Thumb code."""

import re
from pathlib import Path

import pytest
from named import ID, PID, TID, leaves
from perf_data import PerfData
from support import run

TRIPLETS = {
    "x86-64": "x86_64-linux-gnu",
    "i386": "i686-linux-gnu",
    "arm64": "aarch64-linux-gnu",
    "armhf": "arm-linux-gnueabihf",
}
BIAS = 0x10000000


def link(machine, name, source, *flags):
    target = f"--target={TRIPLETS[machine]}", "-nostdlib", f"-Wl,--build-id=0x{ID}"
    run(*target, "-O1", "-o", name, *flags, "-x", "c", "-", program="clang", input=source)
    return Path(name).resolve()


def names_at(save, path, places):
    headers = run("-lW", path, program="readelf").stdout
    (code,) = re.findall(r"LOAD +(\S+) (\S+) \S+ (\S+) \S+ R E", headers)
    offset, start, size = (int(number, 16) for number in code)
    trace = PerfData(chains=True).mmap(None, 0, PID, BIAS + start, path, offset, size=size)
    for ms, place in enumerate(places):
        trace.switch(ms, 0, TID, "S", TID, user=[BIAS + place])
    return [frame.symbol for frame in leaves(save(trace.build_id(path, ID)))]


def test_a_thumb_function_starts_at_its_first_instruction(save):
    source = "int one(int x) { return x + 1; } int two(int x) { return x + 2; }"
    source += r'asm(".type $t.old, %function\n.set $t.old, two + 2");'
    path = link("armhf", "lib.so", source, "-shared", "-mthumb", "-march=armv7-a")
    table = run("-sW", path, program="readelf").stdout
    one, two = (int(re.search(rf": (\w+) .* {name}\n", table)[1], 16) for name in ("one", "two"))
    assert one % 2 and two % 2 and " $t" in table
    assert names_at(save, path, [one - 1, two - 3, two - 1, two + 1]) == ["one"] * 2 + ["two"] * 2
