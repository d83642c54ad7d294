"""Asks whatif and diff about a case's recordings."""

import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gains.kept import CozResult, Result, load_coz, load_result


@dataclass(frozen=True)
class Estimate:
    speedup: float
    low: float
    high: float


@dataclass(frozen=True)
class Answer:
    name: str
    real: Result
    coz: CozResult | None
    estimate: Estimate | None
    replay_error: float | None
    whatif_seconds: float
    diff_speedup: float | None
    went: list[str]

    def error(self, speedup: float) -> float:
        return speedup / self.real.gain - 1


def report_or_nothing(cpuwhy: str, *words: str) -> dict[str, Any]:
    """A refusal counts as a miss, and leaves the other cases their rows."""
    done = subprocess.run([cpuwhy, *words, "--json"], stdout=subprocess.PIPE)
    if done.returncode:
        print(f"cpuwhy {' '.join(words)} ended with status {done.returncode}", file=sys.stderr)
        return {}
    return dict(json.loads(done.stdout))


def estimate_of(whatif: dict[str, Any]) -> Estimate | None:
    rows = whatif.get("estimates")
    if not rows or rows[0]["speedup"] is None:
        return None
    return Estimate(rows[0]["speedup"], rows[0]["low"], rows[0]["high"])


def ask(cpuwhy: str, folder: Path) -> Answer:
    real = load_result(folder)
    broken, fixed = str(folder / "broken.trace"), str(folder / "fixed.trace")
    start = time.perf_counter()
    whatif = report_or_nothing(cpuwhy, "whatif", "-i", broken, *real.question.split())
    seconds = time.perf_counter() - start
    diff = report_or_nothing(cpuwhy, "diff", broken, fixed)
    return Answer(
        name=folder.name,
        real=real,
        coz=load_coz(folder),
        estimate=estimate_of(whatif),
        replay_error=whatif.get("replay_error"),
        whatif_seconds=seconds,
        diff_speedup=diff.get("speedup"),
        went=[row["id"] for row in diff.get("findings", []) if row["change"] == "went"],
    )
