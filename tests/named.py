"""Small programs, traces that stop in them, and the frames that cpuwhy makes of those."""

import collections
import os
import re
from pathlib import Path

from perf_data import PerfData
from recording import STACK, SWITCH, events
from support import build, cannot_run, run

PID, TID = 10, 11
BASE, KERNEL_BASE = 0x7F0000000000, 0xFFFFFFFF81000000
BIAS = 0x10000000
ID = "ab" + "cd" * 19
FIELDS = "side symbol image address flaw id line marks"
Frame = collections.namedtuple("Frame", FIELDS, defaults=[""] * 5)

LIBRARY = """
static int hidden(int x) { return x * 3 + 1; }
int before(int x) { return x + 1; }
static int helper(int x) { return hidden(x) * hidden(x + 1); }
int exported(int x) { return helper(x) + 2; }
int __GI___exported(int) __attribute__((alias("exported")));
"""


def library(name="lib.so", source=LIBRARY, id=ID, **options):
    return build(name, source, "-shared", "-fPIC", f"-Wl,--build-id=0x{id}", **options)


def addresses(path):
    lines = run("--defined-only", path, program="nm").stdout.splitlines()
    return {name: int(address, 16) for address, _, name in map(str.split, lines)}


def stacks(trace, *words):
    """Each is checked to come just before the switch that it belongs to."""
    run("record", "-f", "-i", trace, "-o", "out.trace", *words)
    found, all = [], events(Path("out.trace"))
    for event, next in zip(all, all[1:]):
        if event.kind == STACK:
            assert (next.kind, next.current, next.time) == (SWITCH, event.tid, event.time)
            found.append([Frame(*line.split("\t")) for line in event.name.splitlines()])
    return found


def in_library(path, places, id=ID, **form):
    """A trace that blocks once at each address of the file."""
    trace = PerfData(chains=True, **form).mmap(None, 0, PID, BASE, path)
    for ms, place in enumerate(places):
        trace.switch(ms, 0, TID, "S", TID, user=[BASE + place])
    return trace.build_id(path, id) if id else trace


def code_of(path):
    """The offset, address and size of its segment of code."""
    headers = run("-lW", path, program="readelf").stdout
    (code,) = re.findall(r"LOAD +(\S+) (\S+) \S+ (\S+) \S+ R E", headers)
    return [int(number, 16) for number in code]


def in_program(path, chains):
    """A trace that blocks once in each chain of the file's own addresses."""
    offset, start, size = code_of(path)
    trace = PerfData(chains=True).mmap(None, 0, PID, BIAS + start, path, offset, size=size)
    for ms, chain in enumerate(chains):
        trace.switch(ms, 0, TID, "S", TID, user=[BIAS + place for place in chain])
    notes = run("-n", path, program="readelf").stdout
    return trace.build_id(path, re.search(r"Build ID: (\w+)", notes)[1])


def with_mini_debug_info(pack):
    """As Fedora makes it: the functions that the dynamic symbols lack."""
    path = library()
    at = addresses(path)
    run("--only-keep-debug", path, "mini", program="objcopy")
    run("--strip-all", "--keep-symbol=helper", "mini", program="objcopy")
    Path("mini.xz").write_bytes(pack(Path("mini").read_bytes()))
    run("--strip-all", "--add-section=.gnu_debugdata=mini.xz", path, program="objcopy")
    return in_library(path, [at["helper"], at["exported"]])


def leaves(trace, *words):
    return [stack[0] for stack in stacks(trace, *words)]


def perf(*words):
    if os.geteuid() != 0:
        cannot_run("perf needs root to record the scheduler")
    # perf mounts tracefs if it finds none, which must not outlast the test.
    run("--mount", "perf", *words, program="unshare")


def sample(*words):
    perf("record", "-o", "perf.data", "--no-bpf-event", "-e", "cpu-clock:u", "-F", 999, *words)


def user_stacks(*words):
    return {" ".join(f.symbol or "?" for f in stack if f.side == "u") for stack in stacks(*words)}
