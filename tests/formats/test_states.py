"""A thread that leaves its CPU does the same on every kernel, however that one spells it."""

import pytest
from ctf import Lttng, write
from ftrace import Text
from support import run, terms_ms, threads
from trace_dat import TraceDat
from tracepoints import STATES

# What each of these does next, and the term that it is then in.
THREADS = {
    "preempted": ("make", "queued"),
    "yields": ("spin", "queued"),
    "sleeps": ("sh", "blocked"),
    "reads": ("cat", "blocked"),
    "stops": ("vi", "blocked"),
    "idles": ("kworker/0:1", "blocked"),
    "parks": ("cpuhp/1", "blocked"),
    "dies": ("true", None),
}
RAW = dict(zip("SDTtXZxKWPN", (1 << n for n in range(11))))
# By release: the words in the order of THREADS, and the letters of its print format.
KERNELS = {
    "3.4.0": ([0x200, 0, 1, 2, 0x84, 1, 1, 0x40], {**RAW, "R+": 0x200}),
    "3.14.23": ([0x400, 0, 1, 2, 0x84, 1, 0x200, 0x40], {**RAW, "R+": 0x400}),
    "4.4.3": ([0x800, 0, 1, 0x82, 0x84, 0x402, 0x200, 0x40], {**RAW, "R+": 0x800}),
    "4.9.0": ([0x1000, 0, 1, 0x82, 0x84, 0x402, 0x200, 0x40], {**RAW, "R+": 0x1000}),
    "4.14.20": ([0x1000, 0, 1, 2, 3, 8, 7, 5], STATES),
    "4.14.80": ([0x100, 1, 2, 4, 8, 0x100, 0x80, 0x20], STATES),
    "4.18.0": ([0x100, 1, 2, 4, 8, 0x100, 0x80, 0x40], STATES),
    "4.18.0-553.el8": ([0x100, 0, 1, 2, 4, 0x80, 0x40, 0x10], STATES),
    "6.1.0": ([0x100, 0, 1, 2, 4, 0x80, 0x40, 0x20], STATES),
}


def printed(word, letters):
    mark = letters["R+"]
    flags = [letter for letter, bit in letters.items() if 0 < bit < mark and word & bit]
    return ("|".join(flags) or "R") + "+" * bool(word & mark)


def scene(words, spell=str):
    """Each thread runs for 1 ms, and leaves; the idle task is as runnable as one that yields."""
    text = Text({tid: name for tid, (name, _) in enumerate(THREADS.values(), 1)})
    for tid, word in enumerate(words, 1):
        text.switch(2 * tid, 0, 0, spell(words[1]), tid).switch(2 * tid + 1, 0, tid, spell(word), 0)
    return text.mark(20)


def check(trace):
    rows = threads(trace)
    for tid, (deed, (_, term)) in enumerate(THREADS.items(), 1):
        terms = terms_ms(rows[tid])
        terms.pop("unknown", None)
        assert terms == {"running": 1, **({term: 19 - 2 * tid} if term else {})}, deed


@pytest.mark.parametrize("release", KERNELS)
def test_in_every_format(release, save, tmp_path):
    words, letters = KERNELS[release]
    check(save(scene(words)))
    check(save(scene(words, lambda word: printed(word, letters))))
    check(save(TraceDat(scene(words), release=release, letters=letters)))
    check(write(tmp_path / "kernel", Lttng(scene(words), release=release).files()))


def test_an_old_lttng_gives_the_raw_word_of_a_new_kernel(tmp_path):
    for idle in 0x402, 1:
        text = scene([0x1000, 0, 1, 0x102, 0x104, idle, 0x40, 0x80])
        trace = Lttng(text, release="4.15.0", tracer=(2, 10, 5))
        check(write(tmp_path / str(idle), trace.files()))


def test_only_a_kernel_that_has_the_bug_is_said_to(save):
    for release, has_bug in ("4.18.0", True), ("4.18.0-553.el8", False):
        trace = save(TraceDat(scene(KERNELS[release][0]), release=release))
        assert ("one letter off" in run("threads", "-i", trace).stderr) == has_bug


def test_shifted_states_are_found_out_on_a_machine_that_never_idles(save):
    """There S is a preemption, and D a sleep."""
    text = Text().switch(0, 0, 13, "D", 11).waking(0.5, 0, 13)
    for turn in range(1, 21):
        text.switch(turn, 0, 12 - turn % 2, "S", 11 + turn % 2)
    trace = save(text)
    assert terms_ms(threads(trace)[11]) == {"running": 10, "queued": 10}
    assert "one letter off" in run("cpus", "-i", trace).stderr
