"""Any file with the right build id names a program's code, and no other does."""

import os
import shutil
from pathlib import Path

import pytest
from named import BASE, ID, LIBRARY, PID, TID, addresses, in_library, leaves, library, sample
from perf_data import PerfData
from support import build, by, cannot_run, report, run

pytestmark = pytest.mark.usefixtures("home")

GONE = "/opt/app/lib.so"
LINK = f".build-id/{ID[:2]}/{ID[2:]}"
PLACES = [
    f".debug/{LINK}",
    f".debug/{LINK}/elf",
    f".debug/{LINK}/debug",
    f".debug{GONE}/{ID}",
    f".debug{GONE}/{ID}/elf",
    f"cache/{LINK}/elf",
    f"root{GONE}",
    "root/lib.so",
    f"root/{LINK}.debug",
    f"root/usr/lib/debug/{LINK}.debug",
    "root/builds/7/renamed",
]
BUSY = """
#include <time.h>
__attribute__((noinline)) void busy(void)
{
    while (clock() < CLOCKS_PER_SEC / 10)
        for (volatile int i = 0; i < 1000000; i++) {}
}
int main(void) { busy(); }
"""


def put(source, place):
    Path(place).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, place)


def symbols(trace, *words):
    return [frame.symbol for frame in leaves(trace, *words)]


@pytest.mark.parametrize("place", PLACES)
def test_a_file_serves_wherever_it_is_kept_if_it_is_of_the_same_build(save, monkeypatch, place):
    monkeypatch.setenv("PERF_BUILDID_DIR", "cache")
    trace = save(in_library(GONE, [addresses(library())["helper"]]))
    impostor = library("other.so", LIBRARY.replace("helper", "impostor"), "ee" * 20)
    put(impostor, f"root{GONE}")
    put(impostor, place)
    assert symbols(trace, "--symfs", "root") == [""]
    put("lib.so", place)
    assert symbols(trace, "--symfs", "root") == ["helper"]


def test_a_stripped_copy_does_not_hide_a_whole_one(save):
    trace = save(in_library(GONE, [addresses(library())["helper"]]))
    put("lib.so", "root/elsewhere/whole")
    run("lib.so", program="strip")
    put("lib.so", f"root{GONE}")
    assert symbols(trace, "--symfs", "root") == ["helper"]


@pytest.mark.parametrize("recorded, kept", [("", "00" * 4), ("00" * 4, "")])
def test_a_short_id_may_be_padded(save, recorded, kept):
    short = ID[:32]
    place = addresses(library(id=short))["helper"]
    put("lib.so", f".debug/.build-id/{short[:2]}/{short[2:]}{kept}")
    assert symbols(save(in_library(GONE, [place], short + recorded))) == ["helper"]


def test_another_kernels_vdso_comes_from_the_cache(save):
    trace = save(in_library("[vdso]", [addresses(library())["exported"]]))
    put("lib.so", f".debug/{LINK}/vdso")
    assert symbols(trace) == ["exported"]


def test_a_32_bit_process_does_not_get_the_names_of_the_64_bit_vdso(save):
    path = library()
    at = addresses(path)["helper"]
    trace = PerfData(chains=True)
    for ms, start in enumerate([BASE, 0xF7F00000]):
        trace.mmap(2 * ms, 0, PID, start, "[vdso]")
        trace.switch(2 * ms + 1, 0, TID, "S", TID, user=[start + at])
    found = leaves(save(trace.build_id("[vdso]", ID)), "--symfs", ".")
    assert [frame.symbol for frame in found] == ["helper", ""]


def test_under_sudo_the_invoking_users_cache_serves(save, monkeypatch):
    if os.geteuid() != 0:
        cannot_run("only root looks in another user's cache")
    trace = save(in_library(GONE, [addresses(library())["helper"]]))
    put("lib.so", f"theirs/.debug/{LINK}/elf")
    monkeypatch.setenv("SUDO_USER", "not in the local list")
    monkeypatch.setenv("SUDO_HOME", "theirs")
    assert symbols(trace) == ["helper"]


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize("kind", ["-pie", "-no-pie"])
def test_a_debug_file_serves_without_its_program(linker, kind):
    flags = "-g", "-fPIE", kind, f"-fuse-ld={linker}", "-Wl,--build-id"
    sample("-N", build("busy", BUSY, *flags))
    Path("root").mkdir()
    run("--only-keep-debug", "busy", "root/any.dbg", program="objcopy")
    Path("busy").unlink()
    result = report("profile", "--lines", "--symfs", "root", "perf.data")
    assert by("symbol", result["symbols"])["busy"]["share"] > 0.9
    assert result["lines"][0]["line"].endswith(":6")


def test_a_debug_file_serves_for_a_piece_of_the_code(save):
    source = LIBRARY + "__attribute__((aligned(4096))) void far(void) {}"
    far = addresses(library(source=source))["far"]
    run("--only-keep-debug", "lib.so", program="objcopy")
    path = Path("lib.so").resolve()
    trace = PerfData(chains=True).mmap(None, 0, PID, BASE + far, path, offset=far, size=4096)
    trace.switch(0, 0, TID, "S", 0, user=[BASE + far]).build_id(path, ID)
    assert symbols(save(trace)) == ["far"]


def test_perfs_own_copy_outlasts_a_rebuild():
    sample(build("busy", BUSY, "-Wl,--build-id"))
    build("busy", BUSY.replace("busy", "impostor"), "-Wl,--build-id")
    assert report("profile", "perf.data")["symbols"][0]["symbol"] == "busy"
