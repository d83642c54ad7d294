"""No character that moves, hides or reorders text gets from a name into any output."""

import json
import re
import unicodedata
from pathlib import Path

import pytest
import recording as rec
import screen
from exposition import Metrics
from sampled import Sampled
from scene import Scene, stack
from support import refusal, run, threads

A, B = 11, 12
# Cc, Cf three times, Zl, Zp, Cn, and Cf past U+FFFF.
HIDDEN = "\x9b\xad\u200b\u202e\u2028\u2029\u0378\U000e0041"
NAME = f"a{HIDDEN}z"
# Each with its width on a terminal.
ORDINARY = {
    "plain": 5,
    "cafe\u0301": 4,
    "日本語": 6,
    "שלום": 4,
    "\u0915\u093f\u0924\u093e\u092c": 5,
    "\u1112\u1161\u11ab": 2,
    "x\U0001f525": 3,
}
REPORTS = [
    "explain",
    "threads --blame",
    "threads --by cgroup",
    "threads --by role",
    f"threads --path -t {A}",
    "irqs",
    "waits",
    "idle",
    "cpudist -L",
    "offcputime",
    "timehist -S",
    "latency",
    "profile -g",
    "profile --wall",
]


def spelt(text, form="\\x{:02x}"):
    return "".join(map(form.format, text.encode()))


def everywhere(name):
    """It is that of a thread, a cgroup, a function, a file and an interrupt."""
    scene = Sampled({10: name, A: name}, hz=10).add(0, rec.CGROUP, tid=A, name=f"/{name}")
    for at in range(0, 1000, 100):
        scene.start(at, A, irq=name).samples(at, at + 10, 1, name)
        scene.sleep(at + 10, "io", on=name, frames=stack(name))
        scene.add(at + 20, rec.IRQ_ENTRY, name=name).add(at + 21, rec.IRQ_EXIT)
    return scene.end(1000)


def in_turn(names):
    """A thread of each name, each in a process of its own and on the CPU for a millisecond."""
    by_tid = dict(enumerate(names, A))
    scene = Scene(by_tid, pids={tid: tid for tid in by_tid})
    for at, tid in enumerate(by_tid):
        scene.start(at, tid).sleep(at + 1, "timer")
    return scene.end(len(names))


@pytest.mark.parametrize("command", REPORTS)
def test_text_and_json_spell_them_out(save, command):
    words = [*command.split(), "-i", save(everywhere(NAME))]
    text, as_json = run(*words), run(*words, "--json")
    assert spelt(HIDDEN) in text.stdout
    assert json.dumps(NAME)[1:-1] in as_json.stdout
    assert not set(HIDDEN) & set(text.stdout + text.stderr + as_json.stdout + as_json.stderr)


@pytest.mark.parametrize(
    "command",
    ["threads --csv", "offcputime --csv", "offcputime -f", "top -b"]
    + [f"export -o - --format {form}" for form in ("perfetto", "folded --kind wall")],
)
def test_the_other_forms_do_too(save, command):
    with open("out", "wb") as out:
        run(*command.split(), "-i", save(everywhere(NAME)), stdout=out)
    written = Path("out").read_bytes()
    assert spelt(HIDDEN[:2]).encode() in written and HIDDEN[3].encode() not in written


def test_a_label_has_them_as_a_url_would(save):
    text = run("metrics", "-i", save(everywhere(NAME))).stdout
    assert f'"/a{spelt(HIDDEN, "%{:02X}")}z"' in text and text.isascii()
    assert any(("cgroup", f"/{NAME}") in key for key in Metrics(text).samples)


def test_a_message_has_none():
    assert f"a{spelt(HIDDEN)}z" in refusal("cpus", "-i", NAME)


def test_every_control_and_format_character_is_escaped_and_json_keeps_it(save):
    kinds = "Cc", "Cf", "Zl", "Zp"
    names = [chr(code) for code in range(1, 0xE0080) if unicodedata.category(chr(code)) in kinds]
    trace = save(in_turn(names))
    assert [row["comm"] for _, row in sorted(threads(trace, "--limit", 1000).items())] == names
    for form in [], ["--csv"], ["--json"]:
        assert re.fullmatch("[ -~\n]*", run("threads", "-i", trace, "--limit", 1000, *form).stdout)


def test_a_surrogate_is_three_bytes_that_are_not_text(save):
    trace = save(in_turn(["\udced\udca0\udc80"]))
    assert r"\xed\xa0\x80" in run("threads", "-i", trace).stdout
    assert threads(trace)[A]["comm"] == "\ufffd" * 3


def test_ordinary_scripts_stay_and_their_columns_line_up(save):
    widths = {**ORDINARY, spelt("\u202e"): 12}
    trace = save(in_turn([*ORDINARY, "\u202e"]))
    text = run("threads", "-i", trace, env={"LC_ALL": "C"}).stdout
    lines = [
        line.replace(name, "x" * width)
        for name, width in widths.items()
        for line in text.splitlines()
        if name in line
    ]
    assert len(lines) == len(widths) and len(set(map(len, lines))) == 1
    assert all(name in run("threads", "-i", trace, "--json").stdout for name in ORDINARY)


def test_tops_screen_has_none_and_cuts_a_name_at_its_edge(save):
    trace = save(in_turn(["a\u202ez", "日" * 60, "b" + "日" * 60]))
    with screen.opened(height=40) as terminal:
        text = terminal.start("-i", trace, "-H", until="b日")
    assert r"a\xe2\x80\xaez" in text and "\u202e" not in text
    cut = [line for line in text.splitlines() if re.match("[> ] *1[23] .*日", line)]
    assert sorted(len(line) + line.count("日") for line in cut) in ([79, 80], [80, 80])
