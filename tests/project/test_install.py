"""make install and make uninstall, into a folder of the test's."""

import os
import re
from pathlib import Path

import pytest
from support import BUILD, ROOT, report, run

pytestmark = pytest.mark.skipif(BUILD != ROOT / "build", reason="make installs only from build/")


def make(*words, **options):
    return run("-s", "-C", ROOT, *words, program="make", **options)


def files(root):
    return {str(path.relative_to(root)): path for path in root.rglob("*") if not path.is_dir()}


def test_a_staged_install_is_whole_runs_and_comes_out_again():
    stage = Path("a stage").resolve()
    prefix, words = stage / "opt/why", ["PREFIX=/opt/why", f"DESTDIR={stage}"]
    make("install", *words, umask=0o077)
    installed = files(prefix)
    assert len(installed) == len(files(stage))
    for path in prefix.rglob("*"):
        assert path.stat().st_mode & 0o777 == (
            0o755 if path.is_dir() or "bin" in path.parts[-2:] else 0o644
        )

    for page in (ROOT / "docs").glob("*.scd"):
        assert ".TH " in installed[f"share/man/man{page.stem[-1]}/{page.stem}"].read_text()
    assert "share/bash-completion/completions/cpuwhy" in installed
    for unit in "lib/systemd/system/cpuwhy.service", "share/cpuwhy/watch.conf":
        assert re.findall(r"ExecStart=(\S+)", installed[unit].read_text()) == [
            "/opt/why/bin/cpuwhy"
        ]
    trace = ROOT / "tests/fixtures/version-1.trace"
    assert report("explain", "-i", trace, program=installed["bin/cpuwhy"])["findings"]

    (prefix / "share/cpuwhy/mine.conf").touch()
    make("uninstall", *words)
    assert list(files(prefix)) == ["share/cpuwhy/mine.conf"]
    assert not (prefix / "share/doc/cpuwhy").exists()


@pytest.mark.parametrize("prefix", ["", "usr", "/a b", "/a%b"])
def test_a_prefix_that_the_unit_could_not_hold_is_refused(prefix):
    words = "install", BUILD, prefix
    env = {**os.environ, "DESTDIR": f"{Path.cwd()}/stage/"}
    result = run(*words, program=ROOT / "tools/install.sh", status=2, env=env)
    assert "PREFIX must be an absolute path" in result.stderr and not Path("stage").exists()
