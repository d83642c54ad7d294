"""Runs a shell script as root in a QEMU guest that has no network, and brings back its files."""

import os
import platform
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from support import BUILD, CPUWHY, WORKLOAD, cannot_run

KERNEL = Path(os.environ.get("CPUWHY_KERNEL", BUILD / "kernels" / "vmlinuz")).resolve()

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc none /proc; mount -t sysfs none /sys; mount -t devtmpfs none /dev
mount -t tracefs none /sys/kernel/tracing; mount -t cgroup2 none /sys/fs/cgroup
cd /out && CPUWHY_DEBUG=1 sh -e /script && touch done
stty -F /dev/ttyS1 raw && tar cz . > /dev/ttyS1
poweroff -f
"""


def make_root(root, script, programs):
    for name in "bin", "proc", "sys", "dev", "out":
        (root / name).mkdir(parents=True)
    programs = [CPUWHY, *map(shutil.which, programs)]
    for program in shutil.which("busybox"), WORKLOAD, *programs:
        shutil.copy(program, root / "bin")
    needs = subprocess.check_output(["ldd", *programs], text=True)
    for library in set(re.findall(r"(/\S+) \(0x", needs)):
        (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root / library[1:])
    (root / "script").write_text(script)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)


def run_in_guest(folder, script, cpus=4, programs=()):
    """Returns a folder with the files that the script left in its own."""
    if platform.machine() != "x86_64":
        cannot_run("the guest runs this machine's binaries, and is x86-64")
    make_root(folder / "root", script, programs)
    pack = "find . | cpio -o -H newc --quiet > ../initrd"
    subprocess.run(pack, shell=True, cwd=folder / "root", check=True)
    # With a thread for each CPU, QEMU 7.2 now and then locks up as any tracepoint is switched on
    # or off, with or without cpuwhy.
    machine = f"-accel tcg,thread=single -smp {cpus} -m 1024 -nic none -display none -no-reboot"
    words = ["qemu-system-x86_64", *machine.split(), "-kernel", KERNEL, "-initrd", "initrd"]
    words += ["-append", "console=ttyS0 quiet panic=-1"]
    words += ["-serial", "file:console", "-serial", "file:out.tar.gz"]
    subprocess.run(words, cwd=folder, check=True, timeout=240, stdin=subprocess.DEVNULL)

    console = (folder / "console").read_text(errors="replace")
    assert (folder / "out.tar.gz").stat().st_size, console
    with tarfile.open(folder / "out.tar.gz") as archive:
        archive.extractall(folder / "out")
    assert (folder / "out" / "done").exists(), console
    return folder / "out"
