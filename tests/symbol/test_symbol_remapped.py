"""Code that is copied in place keeps its names, and a JIT's code gets none from a library."""

import subprocess
from pathlib import Path

import pytest
from live import need_root, started
from named import BASE, ID, PID, TID, addresses, leaves, library, sample
from perf_data import PerfData
from support import build, run

pytestmark = pytest.mark.usefixtures("home")

HOT = r"""
#define OWN_PAGE __attribute__((noinline, aligned(4096)))
OWN_PAGE void leaf(void) { for (volatile int i = 0; i < 2000000; i++) {} }
volatile int calls;
OWN_PAGE void middle(void) { leaf(); calls++; }
OWN_PAGE void after(void) {}
"""
# It is a library of its own, so that it can replace all the code of any other image.
COPIER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
static char *start, *end;
static int find_segment(struct dl_phdr_info *image, size_t size, void *inside)
{
    for (const ElfW(Phdr) *at = image->dlpi_phdr; at < image->dlpi_phdr + image->dlpi_phnum; at++) {
        size_t from = image->dlpi_addr + at->p_vaddr, page = getpagesize();
        if (at->p_type == PT_LOAD && (size_t)inside - from < at->p_memsz) {
            start = (char *)(from & -page);
            end = (char *)((from + at->p_memsz + page - 1) & -page);
        }
    }
    return 0;
}
void work(char *how, void *image)
{
    void (*call)(void) = dlsym(image, "middle");
    start = dlsym(image, "leaf"), end = dlsym(image, "after");
    if (strstr(how, "whole"))
        dl_iterate_phdr(find_segment, call);
    int fd = memfd_create("copy", 0), size = end - start;
    write(fd, start, size);
    if (strstr(how, "unload")) {
        call = dlsym(image, "leaf");
        dlclose(image);
    }
    if (strstr(how, "memfd")) {
        mmap(start, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, 0);
    } else {
        mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1, 0);
        pread(fd, start, size, 0);
        mprotect(start, size, PROT_READ | PROT_EXEC);
    }
    __builtin___clear_cache(start, end);
    write(1, "\n", 1);
    while (strstr(how, "endless") || clock() < CLOCKS_PER_SEC / 10)
        call();
}
"""
MAIN = """
#include <dlfcn.h>
void work(char *, void *);
int main(int argc, char **argv) { work(argv[1], dlopen(argv[2], RTLD_NOW)); return 0; }
"""
FLAGS = "-O1", "-fomit-frame-pointer", "-fno-toplevel-reorder", "-w"


def command(where, how):
    """The hot code is in a program, in a library that its library needs, or in a plug-in."""
    linker = ["-fuse-ld=gold"] * ("gold" in how) + ["-fuse-ld=lld"] * ("lld" in how)
    hot = build("libhot.so", HOT, *FLAGS, "-shared", "-fPIC", *linker)
    needs = "-Wl,--no-as-needed", "-x", "none"
    copier = library("libcopier.so", COPIER)
    if where == "needed":
        copier = build("libcopier.so", COPIER, "-w", "-shared", "-fPIC", *needs, hot)
    own = where.startswith("-")
    flags = [where, "-rdynamic", *linker] if own else []
    program = build("app", MAIN + HOT * own, *FLAGS, *flags, *needs, copier)
    return [program, how] + [hot] * (where == "plug-in")


def hottest(*words):
    lines = run("profile", "--folded", *words).stdout.splitlines()
    return max(lines, key=lambda line: int(line.split()[-1])).split()[0]


WHOLE_STACK = ";main;work;middle;leaf"


@pytest.mark.parametrize("how", ["anonymous", "memfd", "whole"])
@pytest.mark.parametrize("where", ["-no-pie", "-pie", "needed"])
def test_a_copy_in_a_perf_data_is_named_and_unwound(where, how):
    sample("-N", "--call-graph", "dwarf", *command(where, how))
    assert hottest("perf.data").endswith(WHOLE_STACK)


@pytest.mark.parametrize(
    "where, how",
    [
        ("-pie", "anonymous"),
        ("-pie", "whole lld"),
        ("-no-pie", "whole memfd"),
        ("plug-in", "memfd"),
        ("plug-in", "whole"),
    ],
)
def test_a_copy_from_before_a_live_trace_is_named_and_unwound(where, how):
    need_root()
    with started(*command(where, f"{how} endless"), stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert hottest("-d", 0.5, "-p", process.pid).endswith(WHOLE_STACK)


def test_a_copy_from_before_a_perf_data_is_named_and_unwound():
    with started(*command("plug-in", "endless"), stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        sample("-N", "--call-graph", "dwarf", "-p", process.pid, "sleep", 0.5)
    assert hottest("perf.data").endswith(WHOLE_STACK)


@pytest.mark.parametrize("where", ["-pie", "plug-in"])
def test_a_copy_during_a_live_trace_is_named_and_unwound(where):
    need_root()
    assert hottest("-d", 1, "--", *command(where, "endless")).endswith(WHOLE_STACK)


@pytest.mark.parametrize("how", ["unload", "unload memfd", "unload whole"])
def test_code_in_the_place_of_an_unloaded_library_is_a_jits(how):
    sample("-N", *command("plug-in", how))
    assert ";[jit]" in hottest("perf.data")
    assert ";[jit]" in hottest("-d", 0.5, "--", *command("plug-in", f"{how} endless"))


def test_a_copy_can_be_a_file_in_hugetlbfs(save):
    path = build("app", "int main(void) {}", "-pie", "-fPIE", f"-Wl,--build-id=0x{ID}")
    trace = PerfData(chains=True).mmap(0, 0, PID, BASE, path).build_id(path, ID)
    trace.mmap(1, 0, PID, BASE, "/mnt/pages/text", size=2 << 20)
    trace.switch(2, 0, TID, "S", 0, user=[BASE + addresses(path)["main"]])
    (frame,) = leaves(save(trace))
    assert (frame.symbol, Path(frame.image)) == ("main", path)
