"""Cuts a trace or flips its bits, and reads what is left under a cap on memory and time."""

import concurrent.futures
import dataclasses
import json
import os
import random
import re
import tempfile
import typing
from pathlib import Path

from support import BUILD, CPUWHY, check_sums, run

MOST_MEMORY_MIB = 512
MOST_CPU_SECONDS = 60
OFFSET = r"\bbyte \d+"


@dataclasses.dataclass
class Outcome:
    result: typing.Optional[dict]  # None if it was refused
    message: str

    @property
    def is_marked(self):
        quality = self.result["quality"]
        return bool(quality["truncated"] or quality["damaged_parts"])


def read(path, command="explain"):
    """It neither crashes, nor hangs, nor needs more memory than the cap; and any sums hold."""
    limits, environment = [f"--cpu={MOST_CPU_SECONDS}"], dict(os.environ)
    if "sanitized" in BUILD.name:
        # ASan maps terabytes for its shadow, so it has to keep the cap itself.
        environment["ASAN_OPTIONS"] += ":quarantine_size_mb=16"
        for option in "hard_rss_limit_mb", "max_allocation_size_mb":
            environment["ASAN_OPTIONS"] += f":{option}={MOST_MEMORY_MIB}"
    else:
        limits.append(f"--data={MOST_MEMORY_MIB << 20}")
    words = *limits, CPUWHY, command, "--json", "-i", path
    done = run(*words, program="prlimit", status=None, env=environment)
    result = None if done.returncode else check_sums(json.loads(done.stdout))
    return Outcome(result, done.stderr.replace(str(path), "FILE"))


def flipped(content, offset):
    return content[:offset] + bytes([content[offset] ^ 1 << offset % 8]) + content[offset + 1 :]


def cut(content, length):
    return content[:length]


def spread(content, count):
    return sorted(random.Random(1).sample(range(len(content)), min(count, len(content))))


@dataclasses.dataclass
class Subject:
    """A trace, and the one of its files that gets damaged."""

    files: dict  # contents by relative path; with more than one, the folder is the trace
    victim: str = "trace"
    commands: tuple = ("explain", "threads")
    # Lengths at which what is left is a whole, shorter trace.
    seams: frozenset = frozenset()
    # Without checksums, a flip can make it a sound trace of another kind, refused in these words.
    other_refusals: str = r"is not a cpuwhy recording|is empty"

    @property
    def content(self):
        return self.files[self.victim]

    def read(self, content, label, command):
        folder = Path(tempfile.mkdtemp(prefix=f"{label}-", dir="."))
        for name, data in {**self.files, self.victim: content}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return read(folder if len(self.files) > 1 else folder / self.victim, command)

    def outcomes(self, damage, offsets):
        """Each offset with one of the commands, in turn."""

        def one(turn, offset):
            command = self.commands[turn % len(self.commands)]
            return offset, command, self.read(damage(self.content, offset), offset, command)

        with concurrent.futures.ThreadPoolExecutor(2) as pool:
            return list(pool.map(one, range(len(offsets)), offsets))


def rows(outcome):
    return {key: outcome.result.get(key) for key in ("cpus", "threads", "events")}


def check_cuts(subject, lengths):
    """Each is marked or refused, with its offset, unless it costs nothing or falls on a seam.

    Returns how many gave a partial result.
    """
    whole = {c: rows(subject.read(subject.content, "whole", c)) for c in subject.commands}
    partial = 0
    for length, command, outcome in subject.outcomes(cut, lengths):
        if outcome.result and outcome.is_marked:
            partial += 1
        elif length in subject.seams or (outcome.result and rows(outcome) == whole[command]):
            continue
        assert not outcome.result or outcome.is_marked, length
        assert re.search(OFFSET, outcome.message) or length < 8, (length, outcome.message)
    return partial


def check_flips(subject, offsets):
    """Without checksums a flip can pass unseen. One that is seen comes with its offset."""
    for offset, _, outcome in subject.outcomes(flipped, offsets):
        if not outcome.result or outcome.is_marked:
            assert re.search(f"{OFFSET}|{subject.other_refusals}", outcome.message), outcome.message
