"""The spellings of a text trace, and what is not one."""

import re

import pytest
from ftrace import Text
from support import MS, corpus, cpus, refusal, report, run, terms_ms, threads

A, B = 11, 12


def sample():
    text = Text({A: "a b"}).switch(0, 0, B, "S", A).irq(1, 2, 0).waking(3, 0, B)
    return text.switch(4, 0, A, "R+", B).switch(6, 0, B, "D", A).switch(10, 0, A, "X", 0).content()


def as_trace_cmd_prints_it(text):
    switch = (
        r"prev_comm=(.*) prev_pid=(\d+) \S+ prev_state=(\S+) ==> next_comm=(.*) next_pid=(\d+).*"
    )
    text = re.sub(switch, r"  \1:\2 [120] \3 ==> \4:\5 [120]", text.replace(" d..2.", ""))
    return "cpus=1\n" + re.sub(r"comm=(.*) pid=(\d+) \S+ target_cpu=", r"\1:\2 [120] CPU:", text)


def with_numeric_states(text):
    for letter, number in {"S": 1, "D": 2, "R+": 4096, "X": 64}.items():
        text = text.replace(f"={letter} ==>", f"={number}")
    return text


SPELLINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text.split("\n", 2)[2],
    "blank lines": lambda text: text.replace("\n", "\n\n  \n"),
    "pasted prompt": lambda text: "$ cat trace\nHere is sched_switch: have a look [1]\n" + text,
    "no final newline": lambda text: text.rstrip("\n"),
    "no flags": lambda text: text.replace(" d..2.", ""),
    "microseconds": lambda text: text.replace("000: ", ": "),
    "trace-cmd": as_trace_cmd_prints_it,
    "numeric states": with_numeric_states,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_read_alike(save, spelling):
    trace = save(SPELLINGS[spelling](sample()))
    assert {tid: (row["comm"], terms_ms(row)) for tid, row in threads(trace).items()} == {
        A: ("a b", {"running": 7, "interrupted": 1, "queued": 2}),
        B: ("task12", {"running": 2, "queued": 1, "blocked": 7}),
    }
    assert not run("threads", "-i", trace).stderr


def test_standard_input():
    assert report("info", "-i", "-", input=sample())["counts"]["switches"] == 4


@pytest.mark.parametrize(
    "state, terms",
    [(state, {"queued": 1}) for state in ["R", "R+", "D+", "0", "256", "2048"]]
    + [(state, {"blocked": 1}) for state in ["S", "D", "D|K", "I", "P", "T", "t", "W", "1026"]]
    + [(state, {}) for state in ["X", "Z", "x", "16", "32"]],
)
def test_task_states(save, state, terms):
    assert terms_ms(threads(save(Text().switch(0, 0, A, state, 0).mark(1)))[A]) == terms


def test_a_kernel_whose_state_letters_are_one_off(save):
    text = Text().switch(0, 0, 0, "S", A).switch(1, 0, A, "S", B).switch(3, 0, B, "D", A).mark(4)
    rows = threads(save(text))
    assert (rows[A]["queued_ns"], rows[B]["blocked_ns"]) == (2 * MS, MS)
    assert "one letter off" in run("threads", "-i", save(text)).stderr


def test_a_cut_anywhere_never_changes_what_came_before(save):
    text = sample()
    last = text.rindex("\n", 0, -1) + 1
    for length in range(last + 30, text.rindex("next_prio=") + len("next_prio=")):
        result = report("cpus", "-i", save(text[:length]))
        assert terms_ms(result["cpus"][0]) == {"task": 5, "hardirq": 1}
        assert result["quality"]["truncated"]


def test_a_mangled_event_is_a_gap(save):
    trace = save(sample().replace("prev_state=R+", "prev_state=?"))
    assert "line 7" in run("cpus", "-i", trace).stderr
    assert terms_ms(cpus(trace)[0]) == {"task": 6, "hardirq": 1, "unknown": 3}


def test_an_overrun_is_counted(save):
    header = "# entries-in-buffer/entries-written: 7/507   #P:1\n"
    assert report("info", "-i", save(header + sample()))["counts"]["lost"] == 500


@pytest.mark.parametrize(
    "content, words",
    [
        ("", "is empty"),
        ("Dear diary,\n", "no trace events"),
        (b"\x7fELF\x02\x01\x01\0\0\0", "not a cpuwhy recording"),
        (sample().encode("utf-16"), "iconv"),
        (sample().replace("\n", "\r"), "CR alone"),
        (Text().mark(0).waking(1, 0, A).content(), "no sched_switch"),
        (re.sub(r"100\.0+(\d+):", r"\1:", sample()), "not in seconds"),
        (sample() + sample().replace(" 100.", " 90."), "time goes back"),
        (Text().switch(0, 99999, 0, "R", A).content(), "limit is 16384 CPUs"),
    ],
    ids=lambda value: value if len(value) < 45 and isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(save, content, words):
    trace = save(content)
    line = refusal("cpus", "-i", trace)
    assert str(trace) in line and words in line


def test_public_traces():
    for row in corpus("text/"):
        trace = row["trace"]
        assert sum(cpu["switches"] for cpu in cpus(trace).values()) == int(row["sched_switch"])
        assert report("threads", "-i", trace)["threads"]


def test_a_stack_after_a_last_switch_is_no_new_thread(save):
    text = Text().switch(0, 0, 0, "R", A).switch(1, 0, A, "X", 0)
    text.running[0] = A
    text.line(1, 0, "kernel_stack", "<stack trace>").running[0] = 0
    assert terms_ms(threads(save(text.mark(9)))[A]) == {"running": 1}


def test_a_trace_of_one_task_says_nothing_about_the_rest_of_the_time(save):
    text = Text()
    for ms in range(5):
        text.switch(ms, 0, A, "S", 0)
    trace = save(text.mark(100, 1))
    assert terms_ms(cpus(trace)[0]) == {"unknown": 100}
    assert "only some tasks" in run("cpus", "-i", trace).stderr
