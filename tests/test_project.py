"""The shape of the project: its layers, and a manual that keeps up with the program."""

import re

from support import ROOT, run

LAYERS = """
    base event symbol tracepoint capture formats ledger report audit profile finding render run cli
""".split()


def test_a_folder_includes_only_from_those_before_it():
    assert sorted(path.name for path in (ROOT / "src").iterdir() if path.is_dir()) == sorted(LAYERS)
    for path in (ROOT / "src").glob("*/*.[ch]"):
        own = path.parent.name
        for other in re.findall(r'#include "(\w+)/', path.read_text()):
            assert LAYERS.index(other) <= LAYERS.index(own), f"{path} includes from {other}"
            assert {own, other} != {"capture", "formats"}, f"{path} includes from {other}"


def test_only_the_command_line_exits_and_reports_never_print():
    for path in (ROOT / "src").glob("*/*.[ch]"):
        assert not re.search(r"(?<!\w)exit\(", path.read_text()), path
        if path.parent.name in (
            "ledger",
            "report",
            "audit",
            "profile",
            "finding",
            "formats",
            "capture",
        ):
            assert not re.search(r"\b(f?printf|f?puts)\(", path.read_text()), path


def test_the_manual_has_every_command_and_option():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.1.scd"))
    commands = re.findall(r"^  (\w+) ", run("--help").stdout, re.MULTILINE)
    assert len(commands) >= 9
    for command in commands:
        assert f"## {command}" in manual or f", {command}" in manual
        for option in re.findall(r" (--[a-z-]+) ", run(command, "--help").stdout):
            assert f"*{option}*" in manual, f"{command} {option}"
