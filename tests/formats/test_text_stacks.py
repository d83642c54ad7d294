"""The stacks and the samples that perf script, ftrace and trace-cmd print."""

import re

import pytest
from ftrace import Text
from support import MS, audit_file, build, cannot_run, refusal, report, run
from test_ftrace import A, B, as_perf_prints_it

KERNEL = "[kernel.kallsyms]"
PROGRAM = "/opt/my (new) tools/app"
METHOD = "(anonymous namespace)::Pool<int, void (*)(long)>::operator()"
HIGH = 0xFFFFFFFF81000000


def frame(address, symbol, image=PROGRAM):
    return f"\t{address:16x} {symbol}{'' if symbol == '[unknown]' else '+0x1a'} ({image})\n"


SCHEDULER = frame(HIGH, "perf_trace_sched_switch", KERNEL) + frame(HIGH + 64, "__schedule", KERNEL)


def nap():
    text = Text().switch(0, 0, 0, "R", A).switch(2, 0, A, "S", 0).waking(5, 0, A)
    return text.switch(6, 0, 0, "R", A)


def with_chain(chain, text=None):
    printed = as_perf_prints_it((text or nap()).content())
    return re.sub(r"(?m)^ +(.*\n)", lambda line: f"{line[1]}{chain}\n", printed)


def folded(trace):
    return run("offcputime", "-f", "-i", trace).stdout.splitlines()


MAIN = frame(0x90, "main")
CHAINS = {
    "plain": (frame(0x10, "doze") + MAIN, "main;doze"),
    "C++": (frame(0x10, METHOD) + MAIN, f"main;{METHOD}"),
    "versioned": (frame(0x10, "read@@GLIBC_2.2.5") + frame(0x20, "f@plt"), "f@plt;read"),
    "unknown": (frame(0x10, "[unknown]", "/lib/a.so (deleted)") + MAIN, "main;a.so+0x10"),
    "unmapped": (frame(0x10, "[unknown]", "[unknown]") + MAIN, "main;0x10"),
    "astray": (MAIN + frame(0x7777, "[unknown]", "[unknown]"), "[truncated];main"),
    "inlined": (frame(0x90, "tiny", "inlined") + MAIN, "main"),
    "all inlined": (frame(0x10, "a", "inlined") + frame(0x10, "b", "inlined") + MAIN, "main;b"),
    "recursive": (frame(0x10, "f") * 2 + MAIN, "main;f;f"),
    "source lines": (f"\t{0x90:16x} tiny\n  a.h:3 (inlined)\n{MAIN}  a.c:9\n", "main"),
    "only symbols": (f"\t{0x10:16x} {METHOD}\n\t{0x90:16x} main\n", f"main;{METHOD}"),
    "tabs expanded": ((frame(0x10, "doze") + MAIN).expandtabs(), "main;doze"),
}


@pytest.mark.parametrize("chain", CHAINS)
def test_a_switch_has_the_stack_below_it(save, chain):
    frames, names = CHAINS[chain]
    trace = save(with_chain(SCHEDULER + frames))
    assert folded(trace) == [f"task11;{names};__schedule 4000"]
    assert "line" not in run("waits", "-i", trace).stderr


def test_a_stack_outlives_the_buffer_and_a_recording(save):
    text = Text()
    for turn in range(3000):
        text.switch(turn, 0, A + turn % 2, "S", B - turn % 2)
    trace = save(with_chain(SCHEDULER + MAIN, text))
    run("record", "-i", trace, "-o", "copy")
    for path in trace, "copy":
        assert sorted(folded(path)) == [
            "task11;main;__schedule 1500000",
            "task12;main;__schedule 1499000",
        ]


def test_a_stack_with_a_changed_line_is_left_out(save):
    trace = save(with_chain(SCHEDULER + frame(0x10, METHOD).replace(", ", ",\n") + MAIN))
    assert "line 7 " in run("offcputime", "-i", trace).stderr
    assert not any("Pool" in line for line in folded(trace))


NAMES = ["trace_event_raw_event_sched_switch", "__schedule", "do_nanosleep"]
FTRACE_STACKS = {
    "plain": "<stack trace>\n" + "".join(f" => {name}\n" for name in NAMES),
    "offsets": "<stack trace>\n" + "".join(f" => {name}+0x4/0x90 <{HIGH:x}>\n" for name in NAMES),
    "trace-cmd": "kernel_stack: <stack trace >\n" + "".join(f"=> {n} ({HIGH:x})\n" for n in NAMES),
    "trace-cmd -N": "kernel_stack: " + "".join(f"\t=> {name}\n" for name in [*NAMES, "0x0"]),
}


@pytest.mark.parametrize("form", FTRACE_STACKS)
def test_ftraces_stack_is_that_of_the_last_event_on_its_cpu(save, form):
    text = Text().switch(0, 0, 0, "R", A).switch(2, 0, A, "S", 0)
    for _ in range(300):
        text.mark(2, 1)
    head = f"          task11-{A}    [000] d..2. 100.002001: "
    text.lines.append(f"{head}{FTRACE_STACKS[form]}{head}<user stack trace>")
    text.lines += [" =>  <0000000000400034>", " => /bin/app[+0x12]"]
    text.waking(5, 0, A).line(5, 0, "kernel_stack", "<stack trace>\n=> try_to_wake_up")
    trace = save(text.switch(6, 0, 0, "R", A))
    assert folded(trace) == ["task11;app+0x12;0x400034;do_nanosleep;__schedule 4000"]
    assert not run("cpus", "-i", trace).stderr


def samples(form, periods=(MS, MS, MS, MS)):
    """Three of the method, and one of `light`."""
    lines = []
    for ms, (symbol, period) in enumerate(zip([METHOD] * 3 + ["light"], periods)):
        leaf = frame(0x1000 + ms, symbol)
        time = f"{100 + ms / 1000:12.6f}:"
        lines.append(form.format(time=time, period=period, leaf=leaf[1:], chain=leaf + MAIN))
    return "".join(lines)


CLOCK = "{time} {period:10} cpu-clock: "
CHAINED = "Worker 1    11 [000] " + CLOCK + "\n{chain}\n"
SAMPLES = {
    "chains": CHAINED,
    "one line": "        Worker 1    11 [000] " + CLOCK + " {leaf}",
    "no CPU": "        Worker 1    11 " + CLOCK + " {leaf}",
    "chains and no CPU": "Worker 1    11 " + CLOCK + "\n{chain}\n",
    "an old perf's lack of one": "        Worker 1    11 [-01] " + CLOCK + " {leaf}",
    "-L": "Worker 1    11   0 " + CLOCK + " {leaf}",
    "all columns": "Worker 1 7/11 U     2031-05-06 17:08:09.123456 " + CLOCK + " {leaf}",
    "no period": "Worker 1    11 {time} cycles:ppp:  {leaf}",
    "terms": "Worker 1    11 {time} {period:10} cpu_core/cycles,freq=1000/u:  {leaf}",
    "data address": "Worker 1    11 " + CLOCK + frame(0x5000, "table")[1:-1] + " {leaf}",
    "source lines": "Worker 1    11 " + CLOCK + " {leaf}  a.c:7\n|7        x++;\n",
}


def shares(trace, *words):
    rows = report("profile", "-i", trace, *words)["symbols"]
    return {row["symbol"]: row["share"] for row in rows}


@pytest.mark.parametrize("form", SAMPLES)
def test_samples_are_a_profile(save, form):
    trace = save(samples(SAMPLES[form]))
    assert shares(trace) == {METHOD: 0.75, "light": 0.25}
    assert {row["path"] for row in report("profile", "-i", trace)["symbols"]} == {PROGRAM}
    (event,) = audit_file(trace)
    assert [(row["comm"], row["received"]) for row in event["threads"]] == [("Worker 1", 4)]
    assert not run("explain", "-i", trace).stderr


def test_samples_have_callers_weights_and_lines(save):
    trace = save(samples(CHAINED.replace("cpu-clock", "cycles"), (100, 100, 200, 600)))
    run("record", "-i", trace, "-o", "copy")
    for path in trace, "copy":
        assert shares(path, "-g") == {METHOD: 0.4, "light": 0.6, "main": 0}
        assert "without callers" not in run("profile", "-g", "-i", path).stdout
    assert "a.c:7" in run("profile", "--lines", "-i", save(samples(SAMPLES["source lines"]))).stdout


def test_each_event_is_its_own_profile_and_time_comes_first(save):
    fault = "app 11 99.999000: 1 page-faults:u:  " + frame(0x10, "touch")[1:]
    trace = save(fault + samples(SAMPLES["no CPU"]))
    assert shares(trace) == {METHOD: 0.75, "light": 0.25}
    assert shares(trace, "-e", "page-faults") == {"touch": 1}
    assert "no scheduler events" in refusal("threads", "-i", trace)


def test_code_without_names_is_one_row_for_its_image(save):
    trace = save(re.sub(r" \(anon.*\+0x1a", " [unknown]", samples(CHAINED)))
    assert shares(trace) == {"(no symbols)": 0.75, "light": 0.25}


def test_the_rate_is_known_only_if_the_text_tells_it(save):
    text = samples(SAMPLES["no period"])
    (event,) = audit_file(save(text))
    assert (event["frequency"], event["period"], event["verdict"]) == (None, None, "undetermined")
    header = "# event : name = cycles:ppp, , { sample_period, sample_freq } = 997, freq = 1\n"
    assert audit_file(save(header + text))[0]["frequency"] == 997


def test_records_of_switches_give_the_time_on_a_cpu(save):
    turn = "Worker 1    11 {}: PERF_RECORD_SWITCH {}\n"
    text = turn.format("99.999500", "IN") + samples(SAMPLES["no CPU"])
    (event,) = audit_file(save(text + turn.format("100.003500", "OUT preempt")))
    assert (event["evidence"], event["expected"], event["verdict"]) == ("switches", 4, "sound")


@pytest.mark.parametrize(
    "form, words",
    [
        ("app 11 cpu-clock: \n{chain}\n", "no time and event"),
        ("app 11 {time}  {leaf}", "line 1 lacks the name of its event"),
    ],
)
def test_samples_without_a_time_or_an_event_are_refused(save, form, words):
    assert words in refusal("profile", "-i", save(samples(form)))


SPINNER = """
volatile long sink;
__attribute__((noinline)) void heavy(void) { for (int i = 0; i < 30000000; i++) sink++; }
__attribute__((noinline)) void light(void) { for (int i = 0; i < 10000000; i++) sink--; }
int main(void) { heavy(); light(); }
"""


@pytest.mark.parametrize("options", [[], ["-g"]])
def test_perfs_text_gives_the_profile_of_its_file(save, options):
    program = build("a spinner", SPINNER, "-O1", "-fno-omit-frame-pointer")
    words = ["record", "-N", "-e", "cpu-clock:u", *options, "-o", "perf.data", program]
    if run(*words, program="perf", status=(0, 1, 255)).returncode:
        cannot_run("perf may not sample here")
    trace = save(run("script", program="perf").stdout)
    ours, theirs = shares(trace), shares("perf.data")
    assert [ours["heavy"], ours["light"]] == [theirs["heavy"], theirs["light"]]
