"""The shape of the project: its layers, and a manual that keeps up with the program."""

import collections
import re

import pytest
import usage
from support import BUILD, ROOT

LAYERS = """
    base event symbol tracepoint capture formats ledger analysis report diagnosis render export top
    watch metrics page run cli
""".split()


def layer_of(path):
    return path.relative_to(ROOT / "src").parts[0]


def test_a_folder_includes_only_from_those_before_it():
    assert sorted(path.name for path in (ROOT / "src").iterdir() if path.is_dir()) == sorted(LAYERS)
    for path in (ROOT / "src").rglob("*.[ch]"):
        own = layer_of(path)
        for other in re.findall(r'#include "(\w+)/', path.read_text()):
            assert LAYERS.index(other) <= LAYERS.index(own), f"{path} includes from {other}"
            assert {own, other} != {"capture", "formats"}, f"{path} includes from {other}"


def test_only_the_command_line_exits_and_reports_never_print():
    for path in (ROOT / "src").rglob("*.[ch]"):
        assert not re.search(r"(?<!\w)exit\(", path.read_text()), path
        if layer_of(path) in LAYERS[LAYERS.index("capture") : LAYERS.index("render")]:
            assert not re.search(r"\b(f?printf|f?puts)\(", path.read_text()), path


def page(name):
    """Its sections, by title."""
    parts = re.split(r"^# (.*)\n", (ROOT / "docs" / f"{name}.1.scd").read_text(), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2]))


def flags(text):
    return set(re.findall(r"\*(--?[a-zA-Z][\w-]*)\*", text))


def test_the_pages_are_those_of_the_commands_and_all_are_built():
    names = {f"cpuwhy-{command}" for command in usage.commands()}
    assert {path.name for path in (ROOT / "docs").glob("*-*.1.scd")} == {
        f"{name}.1.scd" for name in names
    }
    assert set(re.findall(r"\*([\w-]+)\*\(1\)", page("cpuwhy")["COMMANDS"])) == names
    for path in (ROOT / "docs").glob("*.scd"):
        name, section = path.stem.split(".")
        assert path.read_text().startswith(f"{name}({section})\n\n# NAME\n\n{name} - ")
        assert (BUILD / "docs" / path.stem).exists()


@pytest.mark.parametrize("command", usage.commands())
def test_a_page_has_its_commands_options_and_no_others(command):
    """An option that most commands have, in the same sense, is in cpuwhy(1) instead."""
    uses = collections.Counter(o[1:] for other in usage.commands() for o in usage.options(other))
    own, shared = page(f"cpuwhy-{command}")["OPTIONS"], page("cpuwhy")["OPTIONS"]
    known = set()
    for option in usage.options(command):
        is_shared = 2 * uses[option[1:]] > len(usage.commands())
        spellings = {option.name, option.letter} - {None}
        assert spellings <= flags(own + shared * is_shared), option
        known |= spellings
    assert flags("".join(re.findall(r"^\*-.*(?=\n\t)", own, re.MULTILINE))) <= known


@pytest.mark.parametrize("command", usage.commands())
def test_a_page_has_its_commands_fields_its_overhead_and_an_example(command):
    """It may leave fields to another page by naming that."""
    sections = page(f"cpuwhy-{command}")
    text = sections["FIELDS"] + sections["OPTIONS"] * (command == "top")
    for other in re.findall(r"\*(cpuwhy-\w+)\*\(1\)", text):
        text += page(other)["FIELDS"]
    marked = set(re.findall(r"(?<![\w*])[*_]([\w-]+)[*_](?![\w*])", text))
    assert set(usage.fields(command)) <= marked
    assert sections["OVERHEAD"].strip()
    words = "(explain|-)" if command == "explain" else command
    assert re.search(rf"^\$ cpuwhy {words}.*\n(?!```)", sections["EXAMPLE"], re.MULTILINE)


def anchors(path):
    titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_docs_refer_only_to_pages_that_exist():
    for path in ROOT / "README.md", *(ROOT / "docs").glob("*.md"):
        for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", path.read_text()):
            linked = path.parent / (target or path.name)
            assert linked.exists(), f"{path}: {target}"
            assert not anchor or anchor in anchors(linked), f"{path}: {target}#{anchor}"
    for path in (ROOT / "docs").glob("*.scd"):
        pages = re.findall(r"\*(cpuwhy[\w-]*)\*\((\d)\)", path.read_text())
        files = re.findall(r"_docs/([\w.-]+)_", path.read_text())
        for target in files + [f"{name}.{section}.scd" for name, section in pages]:
            assert (path.parent / target).exists(), f"{path}: {target}"
