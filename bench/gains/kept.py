"""What a case's folder keeps beside broken.trace and fixed.trace."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Result:
    """result.json"""

    fault: str
    fix: str
    question: str
    finding: str | None
    gains_nothing: bool
    blind: bool
    gain: float
    # For each round, the work done in a second by the broken program and by the fixed one.
    runs: list[list[float]]
    record_seconds: float

    def ratios(self) -> list[float]:
        return sorted(fixed / broken for broken, fixed in self.runs)


@dataclass(frozen=True)
class CozResult:
    """coz.json. Each list has an entry for each length of run."""

    speedups: list[float]
    seconds: list[float]


def save(path: Path, result: Result | CozResult) -> None:
    path.write_text(json.dumps(asdict(result), indent=2) + "\n")


def load_result(folder: Path) -> Result:
    return Result(**json.loads((folder / "result.json").read_text()))


def load_coz(folder: Path) -> CozResult | None:
    path = folder / "coz.json"
    return CozResult(**json.loads(path.read_text())) if path.exists() else None
