"""A shell in tmux, on a server of its own, in which a test types as a user would."""

import contextlib
import itertools
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from support import CPUWHY

SHELL = "ulimit -c 0; exec env PS1=ready: HISTFILE= sh -i"


class Screen:
    def __init__(self, socket):
        self.socket = socket

    def tmux(self, *words):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *map(str, words)]
        environment = {**os.environ, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}
        environment.pop("NO_COLOR", None)
        return subprocess.check_output(command, encoding="utf-8", env=environment, timeout=30)

    def ask(self, name):
        return self.tmux("display", "-p", f"#{{{name}}}").strip()

    def text(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def wait_for(self, pattern):
        """The screen, once it is still and has the pattern, or a function holds for it."""
        holds = pattern if callable(pattern) else re.compile(pattern, re.MULTILINE).search
        deadline, before = time.monotonic() + 30, None
        while (text := self.text()) != before or not holds(text):
            assert time.monotonic() < deadline, f"no {pattern} in\n{text}"
            before = text
            time.sleep(0.002)
        return text

    def press(self, *keys, until=None):
        self.tmux("send-keys", *keys)
        return until and self.wait_for(until)

    def start(self, *words, before="", until="^Findings"):
        """The program's status follows it on the screen."""
        Path("start.sh").write_text(
            f"{before} exec {shlex.join(map(str, (CPUWHY, 'top', *words)))}"
        )
        return self.press("clear; sh start.sh; echo status=$?", "Enter", until=until)

    def pid(self):
        shell = self.ask("pane_pid")
        return int(Path(f"/proc/{shell}/task/{shell}/children").read_text())

    def state(self):
        """All that a program must put back."""
        flags = self.ask("alternate_on},#{cursor_flag},#{keypad_cursor_flag},#{keypad_flag")
        return flags, subprocess.check_output(["stty", "-g", "-F", self.ask("pane_tty")])


@contextlib.contextmanager
def opened(width=80, height=24):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        screen = Screen(f"{folder}/tmux")
        screen.tmux("new", "-d", "-x", width, "-y", height, SHELL)
        try:
            screen.wait_for("ready:")
            yield screen
        finally:
            # On a hang-up it would exit, and LeakSanitizer can then spin for good.
            with contextlib.suppress(ValueError, ProcessLookupError):
                os.kill(screen.pid(), signal.SIGKILL)
            screen.tmux("kill-server")


def cpu_lines(text):
    """The figures of each CPU that has a line, by its name."""
    headings = "BUSY TOP-SAYS TASK HARD SOFT IDLE UNKN STEAL".split()
    found = re.findall(r"^ *(\d+|all)((?: +(?:\d+\.\d|-)){8})", text.split("Findings")[0], re.M)
    return {name: dict(zip(headings, cells.split())) for name, cells in found}


def rows(text):
    """Those of the first table of threads or groups, each by its headings."""
    heading, *lines = re.search(r"^ [A-Z ]*%CPU .*", text, re.M | re.S)[0].splitlines()
    headings = heading.split()
    lines = itertools.takewhile(re.compile(r"[> ] *[\d-][\d.]* ").match, lines)
    return [dict(zip(headings, line[1:].split(None, len(headings) - 1))) for line in lines]


def chosen(text):
    return re.search(r"^> *(\d+)", text, re.MULTILINE)[1]


def names(text):
    return [row["COMMAND"] for row in rows(text)]
