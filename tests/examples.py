"""Finds the example commands in the README, docs/*.md and the manual pages, and runs them.

An example is a `cpuwhy` command in a block of code, in backquotes or in the manual's bold. In a
block with a `$ ` prompt, the lines under it are its output, in which `...` is what is left out.

Only cpuwhy is ever run. So `sudo` or `ssh` before it, the rest of a pipeline, and other programs'
lines, such as apt's, systemctl's and perf's, are passed over. A stand-in takes the place of a
program after `--`.
"""

import collections
import re
import shlex
from pathlib import Path

import usage
from support import ROOT, WORKLOAD, run

Example = collections.namedtuple("Example", "page words output")

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES += sorted((ROOT / "docs").glob("*.scd"))

FENCED = re.compile(r"^[ \t]*```.*\n((?:.*\n)*?)[ \t]*```$", re.MULTILINE)
INDENTED = re.compile(r"(?<=\n\n)((?:    .*\n|\n)+)")
PROMPT = re.compile(r"^ *(?:\$ |# (?=\S*cpuwhy )|See it: )", re.MULTILINE)
PROGRAM = re.compile(r"(\S*/)?cpuwhy")


def lines_of(block):
    """Each line that may be a command, and its output."""
    block = block.replace("\\\n", " ")
    if not re.search(r"^ *\$ ", block, re.MULTILINE):
        return [(PROMPT.sub("", line), None) for line in block.splitlines()]
    found = [part.partition("\n")[::2] for part in re.split(r"(?m)^ *\$ ", block)[1:]]
    return found + [(line, None) for line in re.findall(r"See it: (.*)", block)]


def snippets(page):
    text = re.sub(r"(?s)\n# SYNOPSIS\n.*?(?=\n# )", "", page.read_text())
    blocks, text = FENCED.findall(text), FENCED.sub("", text)
    if page.suffix == ".md":
        blocks, text = blocks + INDENTED.findall(text), INDENTED.sub("", text)
        spans = [span.replace("\\|", "|") for span in re.findall(r"`([^`]+)`", text)]
    else:
        spans = re.findall(r"\*((?:cpuwhy|make) [^*]+)\*", text)
    # These cannot run without more words, so alone they are only names.
    spans = [re.sub(r"^cpuwhy\s+(diff|export)$", r"cpuwhy \1 --help", span) for span in spans]
    spans = [span for span in spans if not PROGRAM.fullmatch(span)]
    return [line for block in blocks for line in lines_of(block)] + [(s, None) for s in spans]


def split(line):
    """The simple commands of a line of shell, without redirections."""
    line = re.sub(r"\$\([^)]*\)", "VALUE", line)
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands, words = [[]], iter(lexer)
    for word in words:
        if word in ("|", "||", "&", "&&", ";"):
            commands.append([])
        elif word in ("<", ">", ">>", ">&"):
            next(words)
            commands[-1] = commands[-1][: -1 if commands[-1][-1:] == ["2"] else None]
        elif commands[-1] or not re.fullmatch(r"sudo|time|\w+=.*", word):
            commands[-1].append(word)
    return [words for words in commands if words]


def find(page, program=PROGRAM):
    start = re.compile(rf"(^|[|&;])\s*(sudo |time |\w+=\S* )*({program.pattern})(\s|$)")
    # As after ssh, docker or ExecStart=, where the word alone could be a package or a service.
    inner = re.compile(rf"(?<=[ /=])cpuwhy (?:{'|'.join(usage.commands())})(?!\S).*")
    return [
        Example(page.name, tuple(words[1:]), output)
        for line, output in snippets(page)
        for command in ([line] if start.search(line) else inner.findall(line))
        for words in split(command)
        if program.fullmatch(words[0])
    ]


def parts(example):
    """Its command; its options as (long name, value), with None for the name of an operand; and
    the program after `--`."""
    words = list(example.words)
    command = words.pop(0) if words and re.fullmatch("[a-z]+", words[0]) else "explain"
    assert command in usage.commands(), example
    known = {key: option for option in usage.options(command) for key in option[:2]}
    options = []
    while words and (word := words.pop(0)) != "--":
        if word == "-" or not word.startswith("-"):
            options.append((None, word))
            continue
        flag, rest = word.partition("=")[::2] if word.startswith("--") else (word[:2], word[2:])
        assert flag in known, f"{example.page}: {command} has no {flag}"
        if known[flag].value:
            assert rest or words, f"{example.page}: {command} {flag} has no value"
            options.append((known[flag].name, rest or words.pop(0)))
        else:
            options.append((known[flag].name, None))
            words[:0] = [f"-{rest}"] if rest else []
    return command, options, words


def is_input(name, value):
    """An operand is a file unless it is a time or a count."""
    return name == "--input" or (name is None and not value[0].isdigit())


def traces(example):
    """One that cannot be parsed does not, so that the tests that need no privilege report it."""
    try:
        command, options, _ = parts(example)
    except AssertionError:
        return False
    reads = any(is_input(*option) or option[0] in ("--help", "--version") for option in options)
    return not reads and command not in ("info", "diff")


def distinct(live):
    found = [example for page in PAGES for example in find(page) if traces(example) == live]
    return list({(e.words, None if live else e.output): e for e in found}.values())


def name_of(example):
    return f"{example.page}: cpuwhy {shlex.join(example.words)}"


def run_with(example, values, added=(), make_input=None):
    """Runs it in the current folder, with `values` in place of those of some options."""
    command, options, program = parts(example)
    words = [command]
    for name, value in options:
        if is_input(name, value):
            value = make_input(command, value)
        elif name in ("--output", "--metrics") and value != "-":
            value = Path(value).name
        words += [word for word in (name, values.get(name, value)) if word is not None]
    if program[:1] == ["build/workload"]:
        program = ["--", WORKLOAD, *program[1:], "-d", "50ms"]
    elif program:
        program = ["--", WORKLOAD, "spin", "-d", "50ms"]
    statuses = (0, 3, 4) if ("--check", None) in options else (0,)
    return run(*words, *added, *program, status=statuses, errors="replace")
