"""Puts a `--faster` question to Coz. It is told the line and the amount, which spares it its usual
search, so one run with no virtual speedup and one with it give an answer."""

import re
from pathlib import Path

from gains.case import PROGRAMS, CozQuestion, compile_program
from gains.kept import CozResult, save
from gains.measuring import execute, in_scratch_folder

# About as long as our recording, and then long enough for ten of its experiments.
RUN_MS = 1500, 6000
# Coz reads neither DWARF 5 nor GCC's location views.
PLAIN_DWARF = "-gdwarf-4", "-gno-variable-location-views"


def line_of(question: CozQuestion) -> str:
    source = PROGRAMS / f"{question.program}.c"
    before, _ = source.read_text().split(f"static void {question.function}(")
    return f"{source.name}:{len(before.splitlines()) + 3}"


def experiment(command: list[str], line: str, percent: int) -> tuple[float, float]:
    """The items in a nanosecond of virtual time, and the seconds that it took."""
    profile = Path("profile.coz")
    profile.unlink(missing_ok=True)
    options = ["--fixed-line", line, "--fixed-speedup", str(percent), "-o", str(profile)]
    _, seconds = execute(["coz", "run", *options, "---", *command])
    text = profile.read_text()
    durations = re.findall(r"^experiment\t.*\bduration=(\d+)", text, re.MULTILINE)
    items = re.findall(r"^throughput-point\t.*\bdelta=(\d+)", text, re.MULTILINE)
    if not items:
        raise SystemExit(f"Coz finished no experiment on {line}")
    return sum(map(int, items)) / sum(map(int, durations)), seconds


def ask_coz(question: CozQuestion, folder: Path) -> CozResult:
    result, line = CozResult([], []), line_of(question)
    with in_scratch_folder():
        program = compile_program(question.program, "-DWITH_COZ", *PLAIN_DWARF, "-ldl")
        for ms in RUN_MS:
            command = [program, f"ms={ms}", *question.settings.split()]
            before, first_seconds = experiment(command, line, 0)
            after, second_seconds = experiment(command, line, round(100 - 100 / question.factor))
            result.speedups.append(after / before)
            result.seconds.append(first_seconds + second_seconds)
    folder.mkdir(parents=True, exist_ok=True)
    save(folder / "coz.json", result)
    return result
