"""The rarer forms of a text trace, lines that are not understood, and times that are wrong."""

import json
import quopri
import re
import textwrap

import pytest
from ftrace import Text
from support import MS, SECOND, cpus, refusal, report, run, terms_ms, threads
from test_ftrace import A, B, as_latency_format, as_perf_prints_it, headed, sample

PERF = "{comm:>16} {tid:5} [{cpu:03}] "
DAY = "2031-05-06 17:08:09.123456"


def as_graph(columns):
    def spell(text):
        text = headed("{time:>12} | {cpu:3}) " + columns + "/* {event}: ")(text)
        call = f"\n  100.003000 |   0) {columns.format(comm='a b', tid=A, flags='.....')}f();\n"
        turn = f"\n {'-' * 42}\n 0)   a b-11   =>   task12-12\n {'-' * 42}\n\n"
        text = re.sub(r"(/\*.*)", r"\1 */", text)
        return re.sub(r"(next_pid=12.*)\n", r"\1" + turn, re.sub(r"(cpu=.*)\n", r"\1" + call, text))

    return spell


def with_every_field(text):
    for letter, number in {"S": 1, "D": 2, "R+": 256, "X": 16}.items():
        text = text.replace(f"={letter} ==>", f"={number}")
    return re.sub(r"=(\d+)\b", lambda found: f"={int(found[1]):#x} ({int(found[1])})", text)


def followed_by(columns):
    return lambda text: re.sub(r"(?m)^( .*)$", r"\1" + columns, as_perf_prints_it(text))


FORMS = {
    "time of day": headed(PERF + DAY + " {time:>12}: {tracepoint}: "),
    "misc and time of day": headed(PERF + "K     " + DAY + " {time:>12}: {tracepoint}: "),
    "terms": headed(PERF + "{time}: {tracepoint}/call-graph=no,max-stack=4/: "),
    "modifiers": headed(PERF + "{time}: {tracepoint}:kS: "),
    "no subsystem": headed(PERF + "{time}: {event}: "),
    "perf -L": headed("{comm:>8.8} {tid:5} {cpu:3} {time:>12}: {tracepoint}: "),
    "a guest's": headed("VM: 4000 VCPU:001 " + PERF + "{time}: {tracepoint}: "),
    "address": followed_by(" ffffffff81000010 f+0x10 ([kernel.kallsyms])"),
    "data address": followed_by(f"{0:16x}"),
    "cgroup": followed_by(" /system.slice/a.service"),
    "source line": followed_by(" ffffffff81000010\n  core.c:12"),
    "registers": followed_by("\n\tffffffff81000010 f\n ABI:2    AX:0x1    BX:0x2"),
    "verbose": headed("{comm} {tid:7} {cpu:3} 1 02 1f [{us:08x}] 1.0ms (+0.1ms): {event}: "),
    "fields": with_every_field,
    "graph": as_graph("              |  "),
    "graph without durations": as_graph(""),
    "graph with tasks and flags": as_graph("{comm:>7}-{tid:<6} |  {flags} |               |  "),
    "functions": lambda text: re.sub(r"(.*: )sched_waking.*\n", r"\g<0>\1f <-g\n\1h\n", text),
    "a marker of two lines": lambda text: re.sub(
        r"(.*: )sched_waking.*\n", r"\g<0>\1tracing_mark_write: at 1.000000: one\ntwo\n", text
    ),
    "numbered by grep": lambda text: re.sub(r"(?m)^ ", "trace.txt:12: ", text),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_read_alike(save, form):
    trace, plain = save(FORMS[form](sample())), save(sample())
    assert threads(trace) == threads(plain)
    assert report("irqs", "-i", trace)["irqs"] == report("irqs", "-i", plain)["irqs"]
    assert cpus(trace).keys() == {0}
    assert not run("cpus", "-i", trace).stderr


@pytest.mark.parametrize(
    "spell, words",
    [
        (headed("{comm} {tid} K " + DAY + " {time}: {tracepoint}: "), "line 3 lacks its CPU"),
        (headed("{time:>12} |  /* {event}: "), "line 3 lacks its CPU"),
        (headed(PERF + "{tracepoint}: "), "line 3 lacks its time"),
        (headed(PERF + DAY + " {tracepoint}: "), "line 3 lacks its time"),
        (headed("{event}: "), "context-info"),
        (headed(" {cpu})   |  /* {event}: "), "funcgraph-abstime"),
        (headed(PERF + "{time}: "), "line 3 lacks the name of its event"),
        (lambda text: "11 0 7041962794 type: 310\n", "options raw and hex"),
        (lambda text: json.dumps({"systemTraceEvents": text}), "jq -r .systemTraceEvents"),
        (lambda text: json.dumps({"systemTraceEvents": text}, indent=1), "is JSON"),
        (lambda text: json.dumps({"traceEvents": [{"name": "a"}]}), "is JSON"),
        (lambda text: json.dumps({"a": "x" * (17 << 20), "systemTraceEvents": text}), "is JSON"),
        (lambda text: repr(text), "line 1 holds several events"),
        (lambda text: text.replace("\n", " "), "line 1 holds several events"),
        (lambda text: as_latency_format(text).replace("\n", ""), "line 1 holds several events"),
        (lambda text: text.replace(" ", "\xa0"), "line 3 is not as perf and ftrace print"),
        (lambda text: quopri.encodestring(text.encode()), "line 3 is not as perf and ftrace print"),
        (lambda text: "\n".join(textwrap.fill(line) for line in text.split("\n")), "line 3 "),
    ],
)
def test_a_form_without_the_answer_is_refused_with_what_it_lacks(save, spell, words):
    trace = save(spell(sample()))
    assert words in refusal("cpus", "-i", trace)
    assert words in refusal("info", trace)


def story():
    """The wake-up is on line 5."""
    text = Text().switch(0, 0, 0, "R", A).switch(2, 0, A, "S", 0).waking(5, 0, A)
    return text.switch(6, 0, 0, "R", A).switch(9, 0, A, "S", 0).waking(10, 0, A).mark(10)


def assert_hides_the_sleep(trace, line):
    assert re.search(rf"line {line}\b", run("threads", "-i", trace).stderr)
    assert terms_ms(threads(trace)[A]) == {"running": 5, "blocked": 1, "unknown": 4}
    assert terms_ms(cpus(trace)[0]) == {"task": 5, "idle": 1, "unknown": 4}
    assert report("cpus", "-i", trace)["quality"]["damaged_parts"]


CHANGES = {
    "no-break spaces": lambda line: line.replace(" ", "\xa0"),
    "one before the name": lambda line: re.sub(r"(\d:) ", "\\1\xa0", line),
    "one after the name": lambda line: line.replace(": comm", ":\xa0comm"),
    "some in the padding": lambda line: line.replace("  ", "\xa0 ", 4),
    "wrapped": lambda line: textwrap.fill(line, 72),
    "wrapped at the time": lambda line: re.sub(r"(\d:) ", "\\1\n", line),
    "quoted-printable": lambda line: quopri.encodestring(line.encode()).decode(),
    "tabs": lambda line: line.replace(" ", "\t"),
    "left out": lambda line: "[...]",
    "zeroed": lambda line: "\0" * len(line),
    "without its point": lambda line: line.replace("100.", "100"),
    "joined": lambda line: line.replace("sched_waking", "sched_stat_wait") + line,
    "joined to a marker": lambda line: line.replace("sched_waking", "print") + line,
}


@pytest.mark.parametrize("spell", [str, as_perf_prints_it], ids=["ftrace", "perf"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_line_is_named_and_hides_what_it_may_have_told(save, change, spell):
    lines = spell(story().content()).split("\n")
    lines[0] += " " * 600  # so that it is known for text, whatever follows
    lines[4] = CHANGES[change](lines[4])
    assert_hides_the_sleep(save("\n".join(lines)), 5)


def test_the_only_wake_up_is_missed_too(save):
    text = story()
    text.lines[4] = text.lines[4].replace(" ", "\xa0")
    del text.lines[-2]
    assert terms_ms(threads(save(text))[A])["unknown"] == 4


def test_a_line_that_is_not_understood_may_be_of_any_cpu(save):
    text = Text().switch(0, 0, 0, "R", A).switch(0, 1, 0, "R", B)
    text.lines.append("<snip>")
    rows = cpus(save(text.mark(3).mark(4, 1).mark(5)))
    assert [terms_ms(rows[cpu])["unknown"] for cpu in rows] == [3, 4]


@pytest.mark.parametrize("number", [3, 9])
def test_a_changed_line_at_an_end_is_no_sentence(save, number):
    text = story()
    text.lines[number - 1] = text.lines[number - 1].replace(" ", "\xa0")
    assert f"line {number} " in run("cpus", "-i", save(text)).stderr


@pytest.mark.parametrize(
    "prose",
    [
        "It stalls at 100.002000: see prev_pid=11 there.",
        "$ perf script | grep 'sched:sched_switch: ' | head",
        "[ perf record: Captured and wrote 0.1 MB perf.data (7 samples) ]",
        "On Monday, 12 May 2031 at 10:30:15, someone wrote:",
        "-- \n  A. Reader, room 12",
    ],
)
@pytest.mark.parametrize("spell", [str, as_perf_prints_it], ids=["ftrace", "perf"])
def test_words_around_a_trace_are_no_damage(save, prose, spell):
    trace = save(f"{prose}\n{spell(sample())}{prose}\n")
    assert threads(trace) == threads(save(sample()))
    assert not run("threads", "-i", trace).stderr


@pytest.mark.parametrize("time", ["900.005", "100.105", "10.005", "99.905", "100.0095"])
def test_a_time_that_its_neighbours_contradict_is_a_lost_event(save, time):
    assert_hides_the_sleep(save(story().content().replace("100.005", time)), 5)


@pytest.mark.parametrize("index, time", [(2, " 0."), (2, " 900."), (-1, " 9000."), (-1, " 1.")])
def test_a_wrong_time_at_an_end_does_not_stretch_the_window(save, index, time):
    text = Text().switch(0, 0, 0, "R", A)
    for ms in range(1, 101):
        text.mark(ms)
    text.lines[index] = text.lines[index].replace(" 100.", time)
    result = report("info", "-i", save(text))
    assert result["end_ns"] - result["start_ns"] == 99 * MS
    assert "contradicted" in run("info", save(text)).stderr


def test_a_long_silence_and_clocks_that_differ_a_little_are_no_damage(save):
    text = Text().switch(0, 0, 0, "R", A).mark(2).mark(1, 1).mark(60_000).mark(60_001)
    assert cpus(save(text))[0]["task_ns"] == 60 * SECOND + MS
    assert not run("cpus", "-i", save(text)).stderr


def test_perfs_rounds_are_not_in_order(save):
    text = Text().switch(0, 0, 0, "R", A).mark(50).mark(1, 1).content()
    trace = save(as_perf_prints_it(text) + "PERF_RECORD_FINISHED_ROUND\n")
    assert "--show-round-events" in refusal("cpus", "-i", trace)
