"""Compares what `cpuwhy whatif` promises for a fix with what the fix gains.

measure  times each case before and after its fix, and records both
coz      puts the --faster questions about our own programs to Coz
ask      asks whatif and diff about the recordings, and prints the tables
"""

import argparse
import os
import sys
from pathlib import Path

from gains.asking import ask
from gains.cases import all_cases
from gains.coz import ask_coz
from gains.measuring import measure
from gains.tables import print_report


def main() -> int:
    parser = argparse.ArgumentParser(
        "gains", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=["measure", "coz", "ask"])
    parser.add_argument("names", nargs="*", metavar="CASE", help="by default all")
    parser.add_argument("--keep", required=True, metavar="DIR", help="has a folder for each case")
    parser.add_argument("--cpuwhy", default="build/cpuwhy", metavar="PATH")
    options = parser.parse_intermixed_args()
    cpuwhy, kept = os.path.abspath(options.cpuwhy), Path(options.keep).resolve()

    cases = {case.name: (case, blind) for case, blind in all_cases()}
    if unknown := set(options.names) - set(cases):
        parser.error(f"no case {min(unknown)}; there are {', '.join(cases)}")
    names = options.names or list(cases)

    if options.step == "ask":
        measured = [name for name in names if (kept / name / "result.json").exists()]
        if missing := [name for name in names if name not in measured]:
            print(f"{kept} has no measurement of {', '.join(missing)}", file=sys.stderr)
        met = print_report([ask(cpuwhy, kept / name) for name in measured])
        return 0 if met and not missing else 1

    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        parser.error("the cases are sized for two CPUs")
    os.sched_setaffinity(0, cpus)
    for name in names:
        case, blind = cases[name]
        if options.step == "measure":
            gains = measure(cpuwhy, case, blind, kept / name).ratios()
        elif case.coz:
            gains = ask_coz(case.coz, kept / name).speedups
        else:
            continue
        print(f"{options.step} {name}:", *(f"{gain:.2f}" for gain in gains), file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
