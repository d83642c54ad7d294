"""The answers as Markdown, and whether they are good enough."""

from collections.abc import Callable

from gains.asking import Answer
from gains.coz import RUN_MS
from measure import judge

CLOSE = 0.2
NO_GAIN = 0.1
FAITHFUL = 0.05
HEADINGS = [
    *("Case", "Fault", "Fix", "Question", "Estimate", "Range", "Real gain (runs)", "Error"),
    *("Replay error", "`diff`", "Names what went"),
]


def print_table(title: str, headings: list[str], rows: list[list[str]]) -> None:
    print(f"\n### {title}\n")
    for cells in headings, ["---"] * len(headings), *rows:
        print("|", " | ".join(cells), "|")
    print()


def figure(value: float | None, form: str = ".2f") -> str:
    return "none" if value is None else format(value, form)


def error_of(answer: Answer) -> float | None:
    return answer.error(answer.estimate.speedup) if answer.estimate else None


def is_close(answer: Answer) -> bool:
    error = error_of(answer)
    return error is not None and abs(error) <= CLOSE


def is_in_range(answer: Answer) -> bool:
    estimate = answer.estimate
    return estimate is not None and estimate.low <= answer.real.gain <= estimate.high


def promises_nothing(answer: Answer) -> bool:
    return answer.estimate is None or answer.estimate.speedup <= 1 + NO_GAIN


def is_faithful(answer: Answer) -> bool:
    return answer.replay_error is not None and abs(answer.replay_error) <= FAITHFUL


def has_direction(answer: Answer) -> bool:
    if answer.diff_speedup is None:
        return False
    change = answer.diff_speedup - 1
    if answer.real.gains_nothing:
        return abs(change) <= NO_GAIN
    return change > min(NO_GAIN, (answer.real.gain - 1) / 2)


def names_what_went(answer: Answer) -> bool:
    return answer.real.finding in answer.went


def row(answer: Answer) -> list[str]:
    real, estimate, ratios = answer.real, answer.estimate, answer.real.ratios()
    return [
        answer.name,
        real.fault,
        real.fix,
        f"`{real.question}`",
        figure(estimate.speedup if estimate else None),
        f"{estimate.low:.2f} to {estimate.high:.2f}" if estimate else "",
        f"{real.gain:.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})",
        figure(error_of(answer), "+z.0%"),
        figure(answer.replay_error, ".1%"),
        figure(answer.diff_speedup),
        ("yes" if names_what_went(answer) else "no") if real.finding else "",
    ]


def check(claim: str, test: Callable[[Answer], bool], answers: list[Answer], wanted: float) -> bool:
    misses = [answer.name for answer in answers if not test(answer)]
    hits = len(answers) - len(misses)
    text = f"{claim}: {hits} of {len(answers)}; {wanted:.0%} wanted"
    print("- ", end="")
    return judge(text + f" (not {', '.join(misses)})" * bool(misses), hits >= wanted * len(answers))


def print_cases(title: str, answers: list[Answer]) -> list[bool]:
    print_table(title, HEADINGS, [row(answer) for answer in answers])
    useless = [answer for answer in answers if answer.real.gains_nothing]
    with_finding = [answer for answer in answers if answer.real.finding]
    return [
        check(f"the estimate is within {CLOSE:.0%} of the real gain", is_close, answers, 0.8),
        check("the real gain is inside the range", is_in_range, answers, 0.9),
        check(f"a useless fix is promised {NO_GAIN:.0%} at most", promises_nothing, useless, 1),
        check(f"unchanged, the replay is within {FAITHFUL:.0%}", is_faithful, answers, 1),
        check("`diff` has the right direction", has_direction, answers, 1),
        check("`diff` names the finding that went", names_what_went, with_finding, 1),
    ]


def print_coz(answers: list[Answer]) -> None:
    def cell(answer: Answer, speedup: float | None, seconds: float) -> str:
        if speedup is None:
            return "none"
        return f"{speedup:.2f} ({answer.error(speedup):+z.0%}) in {seconds:.1f} s"

    rows = []
    for answer in answers:
        if answer.coz:
            real, ours = answer.real, answer.estimate.speedup if answer.estimate else None
            cells = [cell(answer, ours, real.record_seconds + answer.whatif_seconds)]
            cells += [cell(answer, *run) for run in zip(answer.coz.speedups, answer.coz.seconds)]
            rows.append([answer.name, f"`{real.question}`", f"{real.gain:.2f}", *cells])
    if rows:
        theirs = [f"Coz, two runs of {ms / 1000:g} s" for ms in RUN_MS]
        headings = ["Case", "Question", "Real gain", "`record` and `whatif`", *theirs]
        print_table("Beside Coz", headings, rows)


def print_report(answers: list[Answer]) -> bool:
    verdicts = []
    for title, blind in ("Cases known while the model was made", False), ("Blind cases", True):
        if group := [answer for answer in answers if answer.real.blind == blind]:
            verdicts += print_cases(title, group)
    print_coz(answers)
    return all(verdicts)
