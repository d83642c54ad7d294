"""A file that cpuwhy does not read is named, with a command that gets the trace out."""

import bz2
import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from pathlib import Path

import pytest
import zstandard
from ftrace import Text
from support import CPUWHY, refusal, run

STORY = Text().switch(0, 0, 0, "R", 11).switch(4, 0, 11, "S", 0).content()


def tar(name="trace", format=tarfile.GNU_FORMAT):
    out, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = len(STORY)
    with tarfile.open(fileobj=out, mode="w", format=format) as archive:
        archive.addfile(member, io.BytesIO(STORY.encode()))
    return out.getvalue()


def zipped():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("trace", STORY)
    return out.getvalue()


KINDS = {
    "tar": ("a tar archive", tar()),
    "POSIX tar": ("a tar archive", tar(format=tarfile.PAX_FORMAT)),
    "tar.gz": ("a tar archive", gzip.compress(tar())),
    "tar.zst": ("a tar archive", zstandard.compress(tar())),
    "perf archive": ("`perf archive`", gzip.compress(tar(".build-id/ab/cdef"))),
    "zip": ("a zip archive", zipped()),
    "7z": ("a 7z archive", b"7z\xbc\xaf\x27\x1c\0\4"),
    "xz": ("with xz", lzma.compress(STORY.encode())),
    "lzma": ("with lzma", lzma.compress(STORY.encode(), lzma.FORMAT_ALONE)),
    "bzip2": ("with bzip2", bz2.compress(STORY.encode())),
    "lz4": ("with lz4", b"\x04\x22\x4d\x18\x64\x40\xa7"),
    "zlib": ("zlib", zlib.compress(STORY.encode())),
    "gzip twice": ("gzip inside another", gzip.compress(gzip.compress(STORY.encode()))),
    "UTF-16": ("UTF-16", STORY.encode("utf-16")),
    "UTF-16LE": ("UTF-16", STORY.encode("utf-16-le")),
    "UTF-16BE": ("UTF-16", STORY.encode("utf-16-be")),
    "UTF-32": ("UTF-32", STORY.encode("utf-32")),
}


@pytest.mark.parametrize("kind", KINDS)
def test_it_is_named_and_no_report_replaces_it(save, kind):
    what, content = KINDS[kind]
    other = save(content)
    assert what in refusal("-i", other)
    assert what in refusal("cpus", "-i", save(STORY), "-o", other)
    assert Path(other).read_bytes() == content


@pytest.mark.parametrize("kind", ["tar", "tar.gz", "UTF-16", "UTF-16BE"])
def test_the_command_that_it_gives_gets_the_trace_out(save, kind):
    Path("it's mine").write_bytes(KINDS[kind][1])
    command = re.search("`(.*?)`", refusal("-i", "it's mine"))[1]
    environment = {**os.environ, "PATH": f"{CPUWHY.parent}:{os.environ['PATH']}"}
    printed = run("-c", command, program="sh", env=environment).stdout
    assert Path("trace").read_text() == STORY if "tar" in kind else "task11" in printed


@pytest.mark.parametrize(
    "format, what",
    [("perfetto", "a Perfetto trace"), ("pprof", "a pprof profile"), ("sqlite", "an SQLite")],
)
def test_an_export_is_named(save, format, what):
    run("export", "--format", format, "-i", save(STORY), "-o", "out")
    assert what in refusal("-i", "out")


def test_a_program_is_named():
    assert "an ELF program" in refusal("-i", CPUWHY)


def test_text_after_a_blank_line_is_no_protobuf(save):
    assert "task11" in run("threads", "-i", save("\n" * 40 + STORY)).stdout
