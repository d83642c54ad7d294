"""The names in the stacks of perf.data files: made by a generator, and by perf itself."""

import lzma
import os
import random
import re
import shutil
from pathlib import Path

import pytest
from named import BASE, ID, KERNEL_BASE, LIBRARY, PID, TID, Frame, addresses, in_library, leaves
from named import library, perf, stacks, user_stacks, with_mini_debug_info
from perf_data import KERNEL, PerfData
from recording import chunks
from support import build, refusal, run

pytestmark = pytest.mark.usefixtures("home")

MANGLED = """
namespace app { template <class T> struct Queue { void pop(T, int) {} }; }
template struct app::Queue<long>;
void legacy() asm("_ZN5tokio7runtime4park17h0123456789abcdefE");
void v0() asm("_RNvNtCs1234_7mycrate3net4recv");
void legacy() {}
void v0() {}
"""
SLEEPER = """
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#define KEEP __attribute__((noinline, noclone))
volatile int sink;
KEEP void nap(void) { usleep(5000); sink++; }
KEEP void descend(int n) { volatile char room[200]; room[0] = 0; n ? descend(n - 1) : nap();
                           sink += room[0]; }
KEEP void handler(int number) { nap(); sink++; }
KEEP void *worker(void *unused) { usleep(20000); nap(); return (void *)(long)sink; }
int main(int argc, char **argv)
{
    pthread_t thread;
    descend(1);
    descend(100);
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    if (!fork()) { ((void (*)(void *))dlsym(dlopen(argv[1], RTLD_NOW), "plugin"))(nap); _exit(0); }
    wait(0);
    pthread_create(&thread, 0, worker, 0);
    pthread_exit(0);
}
"""
PLUGIN = "int calls; void plugin(void (*call)(void)) { call(); calls++; }"
EARLY = "int usleep(int), n; __attribute__((constructor)) void early() { usleep(5000); n++; }"


@pytest.mark.parametrize("form", [{}, dict(pipe=True), dict(order=">", zstd=81)])
def test_functions_have_their_public_names(save, form):
    at = addresses(library())
    trace = save(in_library(Path("lib.so").resolve(), [at["exported"], at["helper"] + 5], **form))
    assert [frame.symbol for frame in leaves(trace)] == ["exported", "helper"]
    assert b"sees=stacks" in b"".join(c.payload for c in chunks(Path("out.trace").read_bytes()))


def test_cxx_and_rust_are_demangled(save):
    path = library(source=MANGLED, language="c++")
    places = [at for name, at in addresses(path).items() if name[:2] in ("_Z", "_R")]
    assert {frame.symbol for frame in leaves(save(in_library(path, places)))} == {
        "app::Queue<long>::pop",
        "tokio::runtime::park",
        "mycrate::net::recv",
    }


def test_a_return_address_belongs_to_the_call_before_it(save):
    path = library()
    at = addresses(path)
    chain = [BASE + at["helper"], BASE + at["helper"], 0x1234, BASE + at["helper"]]
    (stack,) = stacks(save(in_library(path, []).switch(0, 0, TID, "S", 0, user=chain)))
    assert [frame.symbol for frame in stack] == ["helper", "before", "[truncated]"]


def test_stripped_code_is_grouped_by_function_and_takes_no_neighbours_name(save):
    path = library()
    at = addresses(path)
    run(path, program="strip")
    unnamed = Frame("u", "", str(path), f"{at['helper']:x}", "stripped", ID)
    trace = in_library(path, [at["before"] + 2, at["helper"] + 2, at["helper"] + 9])
    assert leaves(save(trace)) == [Frame("u", "before", str(path)), unnamed, unnamed]


@pytest.mark.parametrize("id, symbol", [(ID, "helper"), ("ee" * 20, "")])
def test_a_debug_link_is_followed_to_a_file_of_the_same_build(save, id, symbol):
    path = library()
    at = addresses(path)
    run("--only-keep-debug", library("other.so", id=id), "lib.debug", program="objcopy")
    run("--strip-all", "--add-gnu-debuglink=lib.debug", path, program="objcopy")
    assert leaves(save(in_library(path, [at["helper"]])))[0].symbol == symbol


def test_mini_debug_info_adds_to_the_dynamic_symbols(save):
    trace = save(with_mini_debug_info(lzma.compress))
    assert [frame.symbol for frame in leaves(trace)] == ["helper", "exported"]


@pytest.mark.parametrize("id", [ID, None])
@pytest.mark.parametrize("fate", ["deleted", "a fifo", "rebuilt"])
def test_a_file_that_is_not_the_one_that_ran_gives_addresses(save, id, fate):
    path = library()
    place = addresses(path)["helper"]
    trace = save(in_library(path, [place], id))
    path.unlink()
    if fate == "a fifo":
        os.mkfifo(path)
    if fate == "rebuilt":
        library(source=LIBRARY.replace("helper", "impostor"), id="ee" * 20)
    flaw = "changed" if fate == "rebuilt" else "missing"
    assert leaves(trace) == [Frame("u", "", str(path), f"{place:x}", flaw)]


def test_a_damaged_file_is_never_a_crash(save, monkeypatch):
    # libelf drops a section that it has read if its header then proves wrong.
    monkeypatch.setenv("LSAN_OPTIONS", f"suppressions={save('leak:libelf')}:print_suppressions=0")
    at = addresses(library())
    whole, chance = Path("lib.so").read_bytes(), random.Random(1)
    trace = PerfData(chains=True)
    for n in range(300):
        content = bytearray(whole[: chance.choice([len(whole)] * 3 + [n * 50])])
        for offset in chance.sample(range(len(content)), min(len(content), 150)):
            content[offset] = chance.choice([0, 0xFF, chance.randrange(256)])
        trace.mmap(2 * n, 0, PID, BASE, save(bytes(content)))
        trace.switch(2 * n + 1, 0, TID, "S", TID, user=[BASE + at["helper"]]).end_round()
    assert len(stacks(save(trace))) == 300


def test_address_spaces_are_followed_in_time_order(save):
    first, second = library(), library("second.so", LIBRARY.replace("helper", "second"))
    chain = [BASE + addresses(first)["helper"]]
    trace = PerfData(chains=True)
    for ms, tid in (2, 11), (4, 21), (6, 11), (8, 21), (10, 21), (12, 21):
        trace.switch(ms, 0, tid, "S", 0, user=chain)
    trace.exec(0, 1, 10).mmap(1, 1, 10, BASE, first).fork(3, 1, 10, 20, 20).fork(3, 1, 20, 20, 21)
    trace.exec(5, 1, 10).mmap(7, 1, 20, BASE, second).exit(9, 1, 20, 20).exit(11, 1, 20, 21)
    names = [frame.symbol for frame in leaves(save(trace))]
    assert names == ["helper", "helper", "", "second", "second", ""]


def test_a_jit_map_names_anonymous_code(save):
    pid = 10**9 + 10 * os.getpid()
    trace = PerfData(chains=True).mmap(None, 0, pid, BASE, "//anon")
    trace.switch(0, 0, pid, "S", 0, user=[BASE + 0x10, BASE + 0x50, BASE + 0x90])
    jit_map = Path(f"/tmp/perf-{pid}.map")
    jit_map.write_text(f"{BASE:x} 80 old\nnonsense\n0x{BASE:x} 0x20 JS:*run app.js:3\n")
    try:
        (stack,) = stacks(save(trace))
    finally:
        jit_map.unlink()
    assert [frame.symbol for frame in stack] == ["JS:*run app.js:3", "old", ""]


def in_kernel(places, shift=0x200000):
    start = KERNEL_BASE + shift
    trace = PerfData(chains=True).build_id("[kernel.kallsyms]", ID, KERNEL)
    trace.mmap(None, 0, -1, start, "[kernel.kallsyms]_text", offset=start, mode=KERNEL)
    trace.switch(0, 0, 0, "R", TID, kernel=[start])
    return trace.switch(1, 0, TID, "S", 0, kernel=[start + place for place in places])


def write_kallsyms(path):
    names = ["_text", "perf_trace_sched_switch", "__schedule", "schedule", "_etext"]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{KERNEL_BASE + 256 * n:x} T {x}\n" for n, x in enumerate(names)))
    return path


def test_another_kernel_is_named_only_from_perfs_cache(save):
    trace = save(in_kernel([0x110, 0x210, 0x310, 0x410]))
    assert {(frame.symbol, frame.flaw) for frame in stacks(trace)[0]} == {("", "missing")}
    write_kallsyms(Path(".debug/.build-id", ID[:2], ID[2:], "kallsyms"))
    assert [frame.symbol for frame in stacks(trace)[0]] == ["__schedule", "schedule", ""]


def test_perfs_first_cache_had_a_file_for_the_kernels_id(save):
    write_kallsyms(Path(".debug/.build-id", ID[:2], ID[2:]))
    assert leaves(save(in_kernel([0x210])))[0].symbol == "__schedule"


def test_kallsyms_is_moved_to_where_the_kernel_was(save):
    trace = save(in_kernel([0x210, 0x400]))
    (stack,) = stacks(trace, "--kallsyms", write_kallsyms(Path("kallsyms")))
    assert [frame.symbol for frame in stack] == ["__schedule", "schedule"]


@pytest.mark.parametrize("id, symbol", [(ID, "helper"), ("ee" * 20, "")])
def test_a_vmlinux_of_the_same_build_names_the_kernel(save, id, symbol):
    at = addresses(library("vmlinux", "void _text(void) {}" + LIBRARY, id))
    trace = save(in_kernel([at["helper"] - at["_text"]]))
    assert leaves(trace, "--vmlinux", "vmlinux")[0].symbol == symbol
    assert leaves(trace, "--symfs", ".")[0].symbol == symbol


def test_symfs_holds_another_machines_files_and_debug_files(save):
    debug = Path("root/usr/lib/debug/.build-id", ID[:2], f"{ID[2:]}.debug")
    debug.parent.mkdir(parents=True)
    at = addresses(library("root/lib.so"))
    run("--only-keep-debug", "root/lib.so", debug, program="objcopy")
    run("root/lib.so", program="strip")
    trace = save(in_library("/lib.so", [at["helper"]]))
    assert leaves(trace, "--symfs", "root") == [Frame("u", "helper", "/lib.so")]


@pytest.mark.parametrize("option", ["--kallsyms", "--vmlinux", "--symfs"])
def test_a_path_that_cannot_be_read_is_refused(save, option):
    line = refusal("record", "-i", save(in_kernel([0])), "-o", "out", option, "nowhere")
    assert f"cannot read {option} nowhere: No such file" in line


@pytest.mark.parametrize(
    "flags, options",
    [
        ("-fPIE -pie", "--buildid-mmap"),
        ("-no-pie", "-N"),
        ("-g -fno-asynchronous-unwind-tables", "-z"),
    ],
)
def test_stacks_are_whole_without_frame_pointers(flags, options):
    program = build("sleeper", SLEEPER, "-O2", "-fomit-frame-pointer", "-pthread", *flags.split())
    plugin = library("plugin.so", PLUGIN)
    record = "record -o perf.data --no-bpf-event -e sched:sched_switch --call-graph dwarf"
    perf(*record.split(), options, program, plugin)
    found = user_stacks("perf.data")
    for pattern in (
        r"usleep nap descend descend main \S+ __libc_start_main _start",
        r"usleep nap( descend){20,} \[truncated\]",
        r"usleep nap handler .* raise main .* _start",
        r"usleep nap plugin main .* _start",
        r"usleep nap worker [^[]+",
    ):
        assert any(re.search(f" {pattern}$", stack) for stack in found), (pattern, found)

    # Overwritten in place, it keeps its inode.
    shutil.copyfile(build("impostor", SLEEPER.replace("nap", "impostor"), "-pthread"), program)
    found = user_stacks("perf.data")
    assert found and not any("nap" in stack or "impostor" in stack for stack in found)


def test_a_stack_from_before_main_is_whole():
    record = "record -o perf.data --no-bpf-event -N -e sched:sched_switch --call-graph dwarf"
    perf(*record.split(), "env", f"LD_PRELOAD={library('early.so', EARLY)}", "true")
    early = [stack for stack in user_stacks("perf.data") if " usleep early " in stack]
    assert early and not any("[truncated]" in stack for stack in early)


def test_perf_sched_record_has_the_kernels_frames_and_the_programs():
    program = build("sleeper", SLEEPER, "-fno-omit-frame-pointer", "-pthread")
    record = "sched record -o perf.data --no-bpf-event -g -N"
    perf(*record.split(), program, library("plugin.so", PLUGIN))
    named = [" ".join(frame.symbol for frame in stack) for stack in stacks("perf.data")]
    sleep = r"__schedule schedule do_nanosleep .* clock_nanosleep .*descend main"
    assert any(re.match(sleep, stack) for stack in named)
