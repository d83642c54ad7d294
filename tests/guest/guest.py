"""Runs a shell script as root in a QEMU guest that has no network, and brings back its files.

The guest has Debian's kernel and busybox, and the static cpuwhy, workload and hot. Run as a
program, this fetches the kernels and packages that are missing.
"""

import os
import platform
import re
import shutil
import subprocess
import tarfile
from typing import NamedTuple

from support import ROOT, cannot_run

STATIC = ROOT / "build-static"


class Machine(NamedTuple):
    debian: str
    uname: str
    qemu: str
    boot: str


MACHINES = {
    "x86-64": Machine("amd64", "x86_64", "qemu-system-x86_64", "console=ttyS0"),
    # Its defences against speculation are slow to emulate.
    "arm64": Machine(
        "arm64",
        "aarch64",
        "qemu-system-aarch64 -M virt -cpu cortex-a57",
        "console=ttyAMA0 mitigations=off kpti=0",
    ),
    # This kernel spins without yielding, so CPUs that share a thread take minutes over the last
    # step of its boot. The others are brought online after that.
    "armhf": Machine(
        "armhf",
        "armv7l",
        "qemu-system-arm -M virt,highmem=off -cpu cortex-a15",
        "console=ttyAMA0 maxcpus=1",
    ),
}

# Each one's architecture and kernel package, and its release of Debian unless that is ours.
KERNELS = {
    "x86-64-6.1": ("x86-64", "linux-image-cloud-amd64"),
    "x86-64-5.10": ("x86-64", "linux-image-cloud-amd64", "bullseye"),
    "x86-64-6.12": ("x86-64", "linux-image-6.12-cloud-amd64"),
    "x86-64-rt": ("x86-64", "linux-image-6.12-rt-amd64"),
    "arm64-6.1": ("arm64", "linux-image-cloud-arm64"),
    "armhf-6.1": ("armhf", "linux-image-armmp"),
}
GUESTS = list(KERNELS)

# For the x86-64 guests: systemd, setcap, and the libraries that they load.
SYSTEM = STATIC / "guests" / "system"
SYSTEM_PACKAGES = """
    systemd libsystemd-shared libcap2-bin libacl1 libapparmor1 libaudit1 libblkid1 libc6 libcap2
    libcap-ng0 libcrypt1 libgcrypt20 libgpg-error0 libip4tc2 libkmod2 liblz4-1 liblzma5 libmount1
    libpam0g libpcre2-8-0 libseccomp2 libselinux1 libssl3 libzstd1
""".split()

PYTHON_PACKAGES = "python3.11-minimal libpython3.11-minimal libc6 libexpat1 zlib1g".split()

# An overlay may have another /bin/start, which must lead to /bin/run_script.
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc none /proc; mount -t sysfs none /sys; mount -t devtmpfs none /dev
mount -t cgroup2 none /sys/fs/cgroup
for cpu in /sys/devices/system/cpu/cpu*/online; do [ ! -e $cpu ] || echo 1 > $cpu; done
exec /bin/start
"""

# The virt machine has one UART, and Debian builds the drivers of its other devices as modules. So
# the files leave through a serial port on PCI, which every one of these kernels drives by itself.
RUN_SCRIPT = """#!/bin/sh
export PATH=/usr/bin:/bin:/sbin HOME=/root
cd /out && CPUWHY_DEBUG=1 sh -e /script && touch done
port=/dev/$(basename $(find /sys/devices -name "ttyS*" | grep /pci))
stty -F $port raw 115200 && tar cz . > $port
poweroff -f
"""

AS_USER = """#!/bin/sh
exec su user -c 'exec "$0" "$@"' -- "$@"
"""

FILES = {
    "init": INIT,
    "bin/start": RUN_SCRIPT,
    "bin/run_script": RUN_SCRIPT,
    "bin/as_user": AS_USER,
    "etc/passwd": "root:x:0:0::/root:/bin/sh\nuser:x:1000:1000::/tmp:/bin/sh\n",
    "etc/group": "root:x:0:\nuser:x:1000:\n",
}


def architecture(guest):
    return KERNELS[guest][0]


def unpacked(guest):
    return STATIC / "guests" / guest


def unpack(folder, suite, *packages):
    if not folder.exists():
        subprocess.run([ROOT / "tools" / "unpack.sh", suite, folder, *packages], check=True)


def python_for(debian):
    return STATIC / "guests" / f"python-{debian}"


def fetch():
    for guest, (arch, kernel, *release) in KERNELS.items():
        suite = "/".join([MACHINES[arch].debian, *release])
        unpack(unpacked(guest), suite, kernel, "busybox-static")
    unpack(SYSTEM, "amd64", *SYSTEM_PACKAGES)
    for debian in "amd64", "arm64":
        unpack(python_for(debian), debian, *PYTHON_PACKAGES)


def add_host_program(root, name):
    program = shutil.which(name)
    assert program, f"{name} is not installed"
    shutil.copy(program, root / "bin")
    needs = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    for library in re.findall(r"(/\S+) \(0x", needs):
        (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root / library[1:])


def make_root(root, guest, script, programs, inputs):
    for name in "bin", "etc", "proc", "sys", "dev", "root", "in", "out", "tmp":
        (root / name).mkdir(parents=True)
    shutil.copy(next(unpacked(guest).glob("**/bin/busybox")), root / "bin")
    for name in "cpuwhy", "workload", "hot":
        shutil.copy(STATIC / architecture(guest) / name, root / "bin")
    for name in programs:
        add_host_program(root, name)
    for path in inputs:
        shutil.copy(path, root / "in")
    for name, text in {**FILES, "script": script}.items():
        (root / name).write_text(text)
    # Whatever the umask here, the guest's ordinary user must be able to read it all.
    for path in root, *root.rglob("*"):
        path.chmod(0o1777 if path in (root / "out", root / "tmp") else 0o755)


def run_in_guest(
    folder,
    script,
    cpus=4,
    programs=(),
    guest=GUESTS[0],
    inputs=(),
    timeout=240,
    paced=False,
    overlays=(),
    has_disk=False,
    nodes=1,
):
    """Returns a folder with the files that the script left in its own.

    `programs` are this machine's, and `inputs` are files that the script finds in /in. In the
    script, `as_user COMMAND...` runs a command without privilege. tracefs is not mounted. The clock
    of a `paced` guest counts instructions, so that a slow host makes it miss no timer. The files
    in the folders of `overlays` are laid over its root, in that order. The disk is an empty
    /dev/nvme0n1 that moves 8 MB a second. The CPUs are dealt out among `nodes` in turn.
    """
    arch = architecture(guest)
    machine = MACHINES[arch]
    if programs and platform.machine() != machine.uname:
        cannot_run(f"the guest is {arch}, and would run this machine's {', '.join(programs)}")
    kernel = unpacked(guest) / "vmlinuz"
    assert kernel.exists() and (STATIC / arch / "cpuwhy").exists(), "run `make guests` first"
    if guest == GUESTS[0]:
        kernel = ROOT / os.environ.get("CPUWHY_KERNEL", kernel)

    make_root(folder / "root", guest, script, programs, inputs)
    pack = "find . -mindepth 1 | cpio -o -H newc -R 0:0 --quiet"
    with open(folder / "initrd", "wb") as initrd:
        for tree in folder / "root", *overlays:
            subprocess.run(pack, shell=True, cwd=tree, stdout=initrd, check=True)
    # With a thread for each CPU, QEMU 7.2 now and then locks up as any tracepoint is switched on
    # or off, with or without cpuwhy.
    options = f"-accel tcg,thread=single -smp {cpus} -m 1024 -nic none -display none -no-reboot"
    options += " -icount shift=3,sleep=off" * paced
    for node in range(nodes if nodes > 1 else 0):
        own = "".join(f",cpus={cpu}" for cpu in range(node, cpus, nodes))
        options += f" -object memory-backend-ram,id=node{node},size={1024 // nodes}M"
        options += f" -numa node,memdev=node{node}{own}"
    if has_disk:
        with open(folder / "disk", "wb") as disk:
            disk.truncate(128 << 20)
        options += " -drive file=disk,format=raw,if=none,id=disk,throttling.bps-total=8000000"
        options += " -device nvme,drive=disk,serial=1"
    words = [*machine.qemu.split(), *options.split(), "-kernel", kernel, "-initrd", "initrd"]
    words += ["-append", f"{machine.boot} quiet panic=-1", "-serial", "file:console"]
    words += ["-chardev", "file,id=out,path=out.tar.gz", "-device", "pci-serial,chardev=out"]
    try:
        subprocess.run(words, cwd=folder, check=True, timeout=timeout, stdin=subprocess.DEVNULL)
        ending = ""
    except subprocess.TimeoutExpired:
        ending = f"\nThe guest was still running after {timeout} s."

    console = (folder / "console").read_text(errors="replace") + ending
    assert not ending and (folder / "out.tar.gz").stat().st_size, console
    with tarfile.open(folder / "out.tar.gz") as archive:
        archive.extractall(folder / "out")
    assert (folder / "out" / "done").exists(), console
    return folder / "out"


if __name__ == "__main__":
    fetch()
