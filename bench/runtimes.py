"""What tracing costs a busy program in each run time, and a Python one beside py-spy."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from statistics import median

from measure import print_table, scaled
from targets import at_most

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "tests" / "runtimes" / "programs"
INSTALLED = Path(os.environ.get("CPUWHY_RUNTIMES", ROOT / "build-static" / "runtimes"))
ROUNDS = scaled(15)
RATE = "999"
# Of a slowdown that is itself near the noise of the timing.
NOISE = 2


def tool(package: str, name: str) -> str:
    path = shutil.which(name, path=f"{INSTALLED / package / 'bin'}:{os.environ['PATH']}")
    if not path:
        raise SystemExit(f"{name} is not installed; see tools/runtimes.sh")
    return path


def busy_programs(scratch: Path) -> dict[str, list[str]]:
    go = [tool("go", "go"), "build", "-o", str(scratch / "busy"), str(PROGRAMS / "busy.go")]
    subprocess.run(go, check=True, env={**os.environ, "CGO_ENABLED": "0"})
    javac = [tool("system", "javac"), "-d", str(scratch), str(PROGRAMS / "busy.java")]
    subprocess.run(javac, check=True)
    return {
        "Python": ["/usr/bin/python3", str(PROGRAMS / "busy.py")],
        "Java": [tool("system", "java"), "-cp", str(scratch), "busy"],
        "Node.js": [tool("node22", "node"), str(PROGRAMS / "busy.js")],
        "Go": [str(scratch / "busy")],
    }


def own_seconds(command: list[str]) -> float:
    """By the program's own clock. py-spy may fail when its child has ended."""
    done = subprocess.run(command, capture_output=True, text=True)
    return float(re.findall(r"^\d+\.\d+$", done.stdout, re.MULTILINE)[0])


def slowdowns(program: list[str], tracers: dict[str, list[str]]) -> dict[str, float]:
    """Each run is set against the untraced one of its round, since the host's speed drifts."""
    ways: dict[str, list[str]] = {"untraced": [], **tracers}
    runs = [{name: own_seconds(ways[name] + program) for name in ways} for _ in range(ROUNDS)]
    return {name: 100 * median(run[name] / run["untraced"] - 1 for run in runs) for name in tracers}


def runtimes(build: Path, scratch: Path) -> list[bool]:
    cpuwhy, out = str(build / "cpuwhy"), str(scratch / "out")
    ours = {
        "`record`": [cpuwhy, "record", "-f", "-o", out, "--"],
        f"`profile -g`, {RATE} Hz": [cpuwhy, "profile", "-g", "-F", RATE, "--"],
    }
    spy = f"py-spy, {RATE} Hz"
    peer = {spy: [tool("py-spy", "py-spy"), "record", "-r", RATE, "-f", "raw", "-o", out, "--"]}
    found = {
        name: slowdowns(program, ours | (peer if name == "Python" else {}))
        for name, program in busy_programs(scratch).items()
    }
    print_table(
        f"Slowdown of a busy program, the median of {ROUNDS} rounds",
        ["Run time", *ours, spy],
        [
            [name, *(f"{row[way]:.1f}%" if way in row else "" for way in [*ours, spy])]
            for name, row in found.items()
        ],
    )
    default, dense = ours
    return [
        at_most("Slowdown of Python, over py-spy's", found["Python"][dense] / found["Python"][spy],
                0.5, noise=NOISE),
        at_most("Slowdown of the worst run time, `record`",
                max(row[default] for row in found.values()), 2, "%", NOISE),
    ]
