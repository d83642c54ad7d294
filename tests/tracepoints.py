"""The events of an ftrace.Text as typed fields, for the writers of binary formats."""

import collections
import re

Event = collections.namedtuple("Event", "ns cpu owner name fields")
Loss = collections.namedtuple("Loss", "cpu count")

LINE = re.compile(r".*-(\d+) +(?:\(.*\) )?\[(\d+)\] \S+ (\d+)\.(\d+): (\w+): (.*)")
FIELD = re.compile(r"(\w+)=(.*?)(?= \w+=| ==>|$)")
# As Linux has numbered them since 4.20. A test of another kernel gives numbers.
STATES = {"R": 0, "S": 1, "D": 2, "T": 4, "t": 8, "X": 16, "Z": 32, "P": 64, "I": 128, "R+": 256}


def typed(key, value):
    if key.endswith("comm") or key == "name":
        return value
    return STATES[value] if value in STATES else 1 if value == "handled" else int(value)


def events(text):
    for line in text.lines:
        if lost := re.fullmatch(r"CPU:(\d+) \[LOST (\d+) EVENTS\]", line):
            yield Loss(*map(int, lost.groups()))
        elif found := LINE.fullmatch(line):
            owner, cpu, seconds, ns, name, rest = found.groups()
            fields = {key: typed(key, value) for key, value in FIELD.findall(rest.split(" [")[0])}
            yield Event(int(seconds + ns), int(cpu), int(owner), name, fields)


def examples(items):
    """The fields of one event of each name."""
    return {item.name: item.fields for item in items if isinstance(item, Event)}


def untie(text):
    """Binary formats keep no order between CPUs at one nanosecond, so each line gets its own."""
    for number, line in enumerate(text.lines):
        if found := LINE.fullmatch(line):
            ns = str(int(found[3] + found[4]) + number)
            text.lines[number] = f"{line[:found.start(3)]}{ns[:-9]}.{ns[-9:]}{line[found.end(4):]}"
    return text
