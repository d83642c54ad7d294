"""Judges the stacks of a profile by what is known of the program."""

from collections import Counter
from pathlib import Path

from support import report

# Of a share, between our profile and the run time's own.
AGREEMENT = 0.05
MOST_IMPOSSIBLE = 0.005


def line_of(name, text):
    lines = (Path(__file__).parent / "programs" / name).read_text().splitlines()
    return 1 + next(number for number, line in enumerate(lines) if text in line)


def sampled(trace, *words):
    """Pairs of a weight and the frames that have a source line, innermost first."""
    rows = report("profile", "-g", "-i", trace, *words)["stacks"]
    return [(row["share"], [f for f in row["frames"] if f["file"]]) for row in rows]


def calls(stacks, suffix):
    """The same with only the names of functions, of the sources whose paths end so."""
    named = [
        (weight, [f["function"] for f in frames if f["file"].endswith(suffix)])
        for weight, frames in stacks
    ]
    return [(weight, names) for weight, names in named if names]


def shares(stacks):
    """Of pairs of a weight and names: each name's share of the weight, as the innermost."""
    sums = Counter()
    for weight, names in stacks:
        sums[names[0]] += weight
    return {name: weight / sums.total() for name, weight in sums.items()}


def disagreement(ours, theirs):
    """The largest difference between two results of `shares`."""
    return max(abs(ours.get(name, 0) - theirs.get(name, 0)) for name in {*ours, *theirs})


def impossible_share(stacks, callees):
    """Of pairs of a weight and names. `callees` has all that each function may call."""
    wrong = sum(
        weight
        for weight, names in stacks
        if any(inner not in callees.get(outer, ()) for inner, outer in zip(names, names[1:]))
    )
    return wrong / sum(weight for weight, _ in stacks)
