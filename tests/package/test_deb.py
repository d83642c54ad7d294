"""The Debian package, in a root that has only a shell and the libraries that cpuwhy asks for.
`make test-fresh` tries it on a whole new system."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from live import need_root
from support import ROOT, check_sums, run

pytestmark = pytest.mark.xdist_group("deb")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    # One job, because a guest may have the other core.
    options = {**os.environ, "DEB_BUILD_OPTIONS": "noopt parallel=1"}
    subprocess.run(["make", "-C", ROOT, "deb", f"DEB_BUILD={folder}"], env=options, check=True)
    (path,) = folder.glob("cpuwhy_*.deb")
    return path


def field(package, name):
    return run("--field", package, name, program="dpkg-deb").stdout.strip()


def test_it_has_the_programs_version_and_names_its_libraries(package):
    assert run("--version").stdout.split()[:2] == ["cpuwhy", field(package, "Version")]
    needs = set(re.findall(r"(?:^|, )([\w.+-]+)", field(package, "Depends")))
    assert {"libbpf1", "libdw1", "libsqlite3-0", "libbabeltrace2-0"} <= needs
    assert field(package, "Built-Using").startswith("libiberty (= ")


def files(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}


def test_it_installs_explains_and_leaves_nothing(package, has_bpf, monkeypatch):
    need_root()
    root = Path("root").resolve()
    for folder in "bin", "dev", "proc", "run/systemd/system", "sys", "tmp", "var/lib/dpkg":
        (root / folder).mkdir(parents=True)
    # A stand-in for what starts and stops services, and a file for the scripts' other output.
    (root / "bin/deb-systemd-invoke").write_text('#!/bin/sh\necho "$@" >> /tmp/asked\n')
    (root / "bin/deb-systemd-invoke").chmod(0o755)
    (root / "tmp/asked").touch()
    (root / "dev/null").touch()
    shutil.copy("/bin/sh", root / "bin")
    run("--extract", package, "unpacked", program="dpkg-deb")
    for library in re.findall(r"(/\S+) \(0x", run("unpacked/usr/bin/cpuwhy", program="ldd").stdout):
        run("-D", library, f"{root}{library}", program="install")
    before = files(root)

    monkeypatch.setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")
    dpkg = f"--root={root}", "--log=dpkg.log", "--force-depends"
    run(*dpkg, "--install", package, program="dpkg")
    added = files(root) - before
    assert {
        "usr/share/man/man1/cpuwhy.1.gz",
        "usr/share/bash-completion/completions/cpuwhy",
        "usr/share/doc/cpuwhy/copyright",
    } <= added
    (unit,) = (name for name in added if name.endswith("systemd/system/cpuwhy.service"))
    assert "\nExecStart=/usr/bin/cpuwhy " in (root / unit).read_text()

    # The mounts end with their namespace, so nothing that removes this folder can reach them.
    script = """mount -t proc proc root/proc && mount -t sysfs -o ro sysfs root/sys &&
        chroot root /usr/bin/cpuwhy --json --no-save -d 0.2"""
    result = check_sums(json.loads(run("--mount", "sh", "-c", script, program="unshare").stdout))
    assert result["source"]["backend"] == "bpf" and "findings" in result
    assert sum(row["switches"] for row in result["cpus"]) > 0

    run(*dpkg, "--purge", "cpuwhy", program="dpkg")
    assert {name for name in files(root) if not name.startswith("var/lib/dpkg/")} == before
    assert (root / "tmp/asked").read_text() == "stop cpuwhy.service\n"
    assert not list(root.rglob("*cpuwhy*"))
