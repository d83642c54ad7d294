"""The line of progress on a terminal."""

import contextlib
import itertools
import os
import select
import subprocess

import pytest
from ftrace import Text
from support import CPUWHY


def visible(output):
    """The lines that are left on the screen, where a carriage return lets text overwrite text."""
    lines = []
    for line in output.decode().split("\r\n"):
        shown = ""
        for part in line.split("\r"):
            shown = part + shown[len(part) :]
        lines.append(shown.rstrip())
    return lines


def read_all(terminal):
    output = b""
    with contextlib.suppress(OSError):  # how a terminal says that its other end is closed
        while part := os.read(terminal, 4096):
            output += part
    os.close(terminal)
    return output


@pytest.mark.parametrize("words", ["cpus", "export --format folded"])
def test_a_long_job_shows_a_line_and_leaves_only_its_result(words):
    ours, theirs = os.openpty()
    command = [CPUWHY, *words.split(), "-i", "-"]
    options = {"env": {**os.environ, "NO_COLOR": "1"}, "text": True}
    text, sent = Text().switch(0, 0, 0, "R", 11), ""
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=theirs, stderr=theirs, **options
    ) as tool:
        for ms in itertools.takewhile(lambda ms: tool.poll() is None, itertools.count(1)):
            whole = text.switch(ms, 0, 12 - ms % 2, "S", 11 + ms % 2).content()
            print(whole[len(sent) :], end="", file=tool.stdin, flush=True)
            sent = whole
            if select.select([ours], [], [], 0.03)[0]:
                break
    os.close(theirs)
    output = read_all(ours)
    assert output.startswith(b"\rcpuwhy: reading the trace, ")
    plain = subprocess.run(
        command, input=sent, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options
    )
    assert sorted(visible(output)) == sorted(line.rstrip() for line in plain.stdout.split("\n"))
