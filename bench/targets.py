"""Judges figures by their targets, and by what docs/performance.md says of them.

That page's table of targets has a row for each figure, which is found by its name. A figure that
misses its target is short. It fails the run only if it is also worse than the page's by more than
its noise.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from measure import print_table

PAGE = Path(__file__).resolve().parent.parent / "docs" / "performance.md"
HEADING = "Figure", "Measured", "Target", "Verdict"
# How far a figure may move between two runs on a shared host, as a share of itself.
NOISE_OF_TIME = 0.5
NOISE_OF_RATIO = 0.35  # of two times that are taken in turn
NOISE_OF_SIZE = 0.1


@dataclass
class Figure:
    name: str
    value: float
    target: float
    sign: int  # 1 if less is better, or else -1
    unit: str
    noise: float

    def spell(self, value: float) -> str:
        number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        return f"{number} {self.unit}".rstrip()

    def is_met(self) -> bool:
        return self.sign * self.value <= self.sign * self.target

    def is_worse(self) -> bool:
        before = documented().get(self.name)
        if self.is_met() or before is None:
            return False
        return self.sign * self.value > self.sign * before * (1 + self.noise) ** self.sign

    def row(self) -> list[str]:
        target = f"at {'most' if self.sign > 0 else 'least'} {self.spell(self.target)}"
        verdict = "met" if self.is_met() else "WORSE" if self.is_worse() else "short"
        return [self.name, self.spell(self.value), target, verdict]


figures: list[Figure] = []


def documented() -> dict[str, float]:
    table = PAGE.read_text().partition(f"| {' | '.join(HEADING)} |\n")[2].partition("\n\n")[0]
    rows = re.findall(r"^\| (.+?) \| (-?\d[\d,.e+-]*)", table, re.MULTILINE)
    return {name: float(number.replace(",", "")) for name, number in rows}


def share_of(cost: float, peers: float) -> float:
    """Noise can make a peer's cost negative, which must not turn ours into a win."""
    return cost / max(peers, 0.001)


def note(figure: Figure) -> bool:
    figures.append(figure)
    return not figure.is_worse()


def at_most(
    name: str, value: float, target: float, unit: str = "", noise: float = NOISE_OF_RATIO
) -> bool:
    """False if the run is to fail. `name` heads the figure's row, so it holds no measurement."""
    return note(Figure(name, value, target, 1, unit, noise))


def at_least(
    name: str, value: float, target: float, unit: str = "", noise: float = NOISE_OF_RATIO
) -> bool:
    return note(Figure(name, value, target, -1, unit, noise))


def print_targets() -> None:
    print_table("Targets", HEADING, [figure.row() for figure in figures])
    known = documented()
    for figure in figures:
        if figure.name not in known:
            print(f"- Not in {PAGE.name}: {figure.name}")
        elif figure.is_worse():
            print(f"- Worse than the {figure.spell(known[figure.name])} there: {figure.name}")
