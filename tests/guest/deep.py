"""Builds tests/programs/deep.c for 32-bit ARM, with each kind of unwinding table and with none."""

from pathlib import Path

from guest import STATIC
from support import ROOT, run

TRIPLET = "arm-linux-gnueabihf"
SYSROOT = STATIC / "armhf" / "sysroot"
# Debian's own, and so stripped. The cross compiler brings them.
LOADER, LIBC = (Path("/usr", TRIPLET, "lib", name) for name in ("ld-linux-armhf.so.3", "libc.so.6"))
CALLS = ["sixth", "fifth", "fourth", "third", "second", "first", "thread"]
BUILDS = {
    "thumb-plain": "-O2 -mthumb",
    "thumb-debug": "-O2 -mthumb -g",
    "thumb-exidx": "-O2 -mthumb -funwind-tables",
    "thumb-O0": "-O0 -mthumb",
    "arm-plain": "-O2 -marm",
    "arm-exidx": "-O2 -marm -funwind-tables",
}
SCRIPT = f"""
cpuwhy record --backend $B --stacks all -o deep.trace -- \\
    sh -c 'for name in {" ".join(BUILDS)}; do /in/$name; done'
cpuwhy profile --backend $B --folded -e cpu-clock -F 100 -o deep.folded -- /in/thumb-plain work
"""


def build_all(folder):
    """Returns the files that a guest needs in /in."""
    libraries = SYSROOT / "usr" / "lib" / TRIPLET
    common = [f"--sysroot={SYSROOT}", f"-B{libraries}", "-fno-optimize-sibling-calls"]
    common += [f"-isystem{SYSROOT}/usr/include/{TRIPLET}", ROOT / "tests" / "programs" / "deep.c"]
    common += ["-nodefaultlibs", LIBC, LOADER, "-lgcc", "-lgcc_eh"]
    common += [f"-Wl,--dynamic-linker=/in/{LOADER.name},-rpath=/in"]
    for name, flags in BUILDS.items():
        run(*flags.split(), *common, "-o", folder / name, program=f"{TRIPLET}-gcc")
    return [LOADER, LIBC, *(folder / name for name in BUILDS)]
