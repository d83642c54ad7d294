"""What the program's --help says of its commands."""

import collections
import functools
import re

from support import run

Option = collections.namedtuple("Option", "letter name value help")


@functools.cache
def commands():
    names = re.findall(r"^  (\w+) ", run("--help").stdout, re.MULTILINE)
    assert len(names) >= 22
    return names


@functools.cache
def sections(command):
    options, _, fields = run(command, "--help").stdout.partition("\nFields:\n")
    return options.partition("\nOptions:\n")[2].splitlines(), fields.splitlines()


def options(command):
    pattern = re.compile(r" +(?:(-\w), )?(--[\w-]+) (\S*) +(.*)")
    return [Option(*pattern.fullmatch(line).groups()) for line in sections(command)[0]]


def fields(command):
    return [line.split()[0] for line in sections(command)[1]]
