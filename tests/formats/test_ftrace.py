"""The spellings of a text trace, and what is not one."""

import re
import zlib

import pytest
from ftrace import Text
from support import MS, SECOND, US, corpus, cpus, refusal, report, run, sites, terms_ms, threads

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


def with_numeric_states(text, spell=str):
    for letter, number in {"S": 1, "D": 2, "R+": 4096, "X": 64}.items():
        text = text.replace(f"={letter} ==>", f"={spell(number)}")
    return text


EVENT = re.compile(r"^ *(.*)-(\d+) +\[(\d+)\] d\.\.2\. (\d+)\.(\d{9}): (\w+): ", re.MULTILINE)


def headed(form, flags="d..2."):
    """Prints what stands before each event's fields in another form."""

    def head(match):
        comm, tid, cpu, seconds, ns, event = match.groups()
        return form.format(
            comm=comm,
            tid=int(tid),
            cpu=int(cpu),
            flags=flags,
            time=f"{seconds}.{ns[:6]}",
            us=(int(seconds + ns) - 100 * SECOND) // US,
            event=event,
            tracepoint=f"{event.split('_')[0]}:{event}",
        )

    return lambda text: EVENT.sub(head, text)


as_latency_format = headed("{comm:>8.8}-{tid:<7} {cpu:3}{flags} {us:4}us+: {event}: ")
with_instance = headed("  wifi: {comm:>16}-{tid:<5} [{cpu:03}] {time}: {event}: ")
as_perf_prints_it = headed("{comm:>16} {tid:5} [{cpu:03}] {time}: {tracepoint:>24}: ")
PERF_NOTES = """\
# cmdline : /usr/bin/perf record -e sched:sched_switch -a
         swapper     0 [003]     0.000000: PERF_RECORD_MMAP -1/0: [0xffff(0x13) @ 0xffff]: x vmlinux
            init     0 [000]     0.000000: PERF_RECORD_COMM: init:1/1
"""
CALL_CHAIN = "\n\tffffffff813c4d50 __schedule+0x440 ([kernel.kallsyms])\n\t 7f3a f[2] (/a-1)\n\n"
QUOTED = "x-9 [002] d..2. 5.000000: sched_switch: x:9 [120] S ==> y:8 [120]"


def as_systrace_page(text, viewer_bytes=600_000, json_bytes=100):
    blocks = [
        "PROCESS DUMP\nUSER PID PPID WCHAN PC S NAME COMM\nroot 1 0 0 0 S init [init]\n",
        text,
        f'{{"systemTraceEvents": "{QUOTED}{"x" * json_bytes}"}}',
    ]
    page = f"<!DOCTYPE html>\n<html>\n<script>\n{QUOTED}\n{'f();' * (viewer_bytes // 4)}</script>\n"
    for block in blocks:
        page += f'  <script class="trace-data" type="application/text">\n{block}  </script>\n'
    return page + "<!-- END TRACE -->\n</body>\n</html>"


def as_first_systrace_page(text):
    string = text.replace("\n", "\\n\\\n")
    string += "           dummy-0000  [000] 0.0: 0: trace_event_clock_sync: parent_ts=0.0"
    return f'<html>\n  <script>\n  var linuxPerfData = "\\\n{string}\\n";\n  </script>\n</html>\n'


def as_atrace_compresses_it(text):
    return b"capturing trace... done\nTRACE:\n" + zlib.compress(text.encode())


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
    "hexadecimal states": lambda text: with_numeric_states(text, hex),
    "sentence below": lambda text: text + "Why is that sched_switch: so late on 5.15.0-50?\n",
    "prompt below": lambda text: text + "root@board-2:/sys/kernel/tracing# ",
    "prompt and mark": lambda text: "$ cat trace\r\n\ufeff" + text.split("\n", 2)[2],
    "four flags": lambda text: text.replace(" d..2.", " d..2"),
    "unknown names": headed("           <...>-{tid:<5} [{cpu:03}] {flags} {time}: {event}: "),
    "unknown tgids": headed("{comm}-{tid} (-----) [{cpu:03}] {flags} {time}: {event}: "),
    "latency format": as_latency_format,
    "trace-cmd -l": headed("{comm:>8.8}-{tid:<5} {cpu:3}{flags} {time}: {event}:   "),
    "trace-cmd -l -R": headed("{comm:>8.8}-{tid:<5} {cpu:3}-0x1 {time}: {event}:   "),
    "trace-cmd --ts-diff": headed("{comm:>16}-{tid:<5} [{cpu:03}] {time}: (+10)    {event}: "),
    "trace-cmd instance": with_instance,
    "perf": as_perf_prints_it,
    "perf with notes": lambda text: PERF_NOTES + as_perf_prints_it(text),
    "perf with chains": lambda text: as_perf_prints_it(text).replace("\n", CALL_CHAIN),
    "perf +misc,+period": headed("{comm} {tid:5} [{cpu:03}] K     {time}:    1 {tracepoint}: "),
    "perf -comm": headed("{tid:5} [{cpu:03}] {time}: {tracepoint}: "),
    "perf -tid": headed("{comm:>16} [{cpu:03}] {time}: {tracepoint}: "),
    "perf -comm,-tid": headed("[{cpu:03}] {time}: {tracepoint}: "),
    "atrace": lambda text: "capturing trace... done\nTRACE:\n" + text,
    "atrace -z": as_atrace_compresses_it,
    "systrace": as_systrace_page,
    "systrace with crlf": lambda text: as_systrace_page(text).replace("\n", "\r\n"),
    "systrace with no last newline": lambda text: as_systrace_page(text.rstrip()),
    "systrace with long lines": lambda text: as_systrace_page(text, 17 << 20, 17 << 20),
    "first systrace": as_first_systrace_page,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_read_alike(save, spelling):
    trace = save(SPELLINGS[spelling](sample()))
    assert {tid: (row["comm"], terms_ms(row)) for tid, row in threads(trace).items()} == {
        A: ("a b", {"running": 7, "interrupted": 1, "queued": 2}),
        B: ("task12", {"running": 2, "queued": 1, "blocked": 7}),
    }
    assert not run("threads", "-i", trace).stderr
    assert [(row["name"], row["count"]) for row in report("irqs", "-i", trace)["irqs"]] == [
        ("eth0", 1)
    ]
    assert not any(report("cpus", "-i", trace)["quality"].values())


@pytest.mark.parametrize(
    "spell",
    [
        headed("{comm:>16}-{tid:<7} (      7) [{cpu:03}] {flags} {time}: {event}: "),
        headed("{comm:>16}     7/{tid:<5} [{cpu:03}] {time}: {tracepoint}: "),
    ],
)
def test_the_column_of_processes(save, spell):
    assert [row["pid"] for row in threads(save(spell(sample()))).values()] == [7, 7]


def test_an_owner_that_is_a_process_is_not_taken_for_a_thread(save):
    text = Text().mark(0).switch(1, 0, A, "S", B).waking(2, 0, A).switch(3, 0, B, "S", A).mark(4)
    spell = headed("{comm:>16}     7 [{cpu:03}] {time}: {tracepoint}: ")
    trace = save(spell(text.content()))
    assert threads(trace).keys() == {A, B}
    assert [link["tid"] for link in sites(trace, "-t", A)[0]["chain"]] == [A, B]


def test_a_thread_that_wakes_the_first_of_its_process_has_not_run_exec(save):
    text = Text(pids={B: A}).switch(0, 0, 0, "R", B).waking(1, 0, A).switch(2, 0, B, "S", A)
    rows = threads(save(text.mark(3)))
    assert terms_ms(rows[B]) == {"running": 2, "blocked": 1}


def test_an_instance_is_no_part_of_a_name(save):
    text = Text({A: "a: b"}).switch(0, 0, 0, "R", B)
    text.running[1] = A
    assert threads(save(with_instance(text.mark(1, 1).mark(2).content())))[A]["comm"] == "a: b"


def test_an_event_that_is_quoted_in_another_is_not_read(save):
    text = Text().switch(0, 0, 0, "R", A).line(1, 0, "print", QUOTED).content()
    for spelled in text, as_latency_format(text):
        assert threads(save(spelled)).keys() == {A}


@pytest.mark.parametrize(
    "wrap", [as_systrace_page, lambda text: "Some words.\n" * 60_000 + text], ids=["page", "words"]
)
def test_what_is_judged_from_the_start_is_judged_from_the_first_events(save, wrap):
    shifted = Text().switch(0, 0, 0, "S", A).switch(1, 0, A, "S", B).switch(3, 0, B, "D", A).mark(4)
    no_exits = Text().mark(0).switch(1, 0, 0, "R", A).enter(2, 0, "vector", 236, "local_timer")
    assert threads(save(wrap(shifted.content()))) == threads(save(shifted))
    padded = no_exits.mark(4).content().replace("_entry: ", "_entry:    ")
    assert terms_ms(cpus(save(wrap(padded)))[0]) == {"idle": 1, "task": 3}


LOSSES = [
    (str, "CPU:0 [LOST 5 EVENTS]", 5),
    (str, "CPU:0 [LOST EVENTS]", 0),
    (str, "CPU:0 [5 EVENTS DROPPED]", 5),
    (str, "CPU:0 [EVENTS DROPPED]", 0),
    (with_instance, "  wifi: CPU:0 [5 EVENTS DROPPED]", 5),
    (as_perf_prints_it, "  task12    12 [000] 100.005000: PERF_RECORD_LOST lost 5", 5),
]


@pytest.mark.parametrize("spell, marker, count", LOSSES, ids=[loss[1] for loss in LOSSES])
def test_a_marker_of_lost_events_is_unknown_time(save, spell, marker, count):
    lines = spell(sample()).splitlines(keepends=True)
    result = report("cpus", "-i", save("".join([*lines[:-2], marker + "\n", *lines[-2:]])))
    assert terms_ms(result["cpus"][0]) == {"task": 7, "hardirq": 1, "unknown": 2}
    assert result["quality"]["lost_events"] == count


@pytest.mark.parametrize(
    "header, marker",
    [
        ("# entries-in-buffer/entries-written: 4/9   #P:2", ""),
        ("# latency: 0 us, #4/9, CPU#1 | (M:preempt VP:0, KP:0, SP:0 HP:0 #P:2)", ""),
        ("", "##### CPU 1 buffer started ####"),
    ],
)
def test_no_sleep_is_measured_while_a_cpu_was_overwritten(save, header, marker):
    text = Text().switch(0, 0, A, "S", 0).waking(1, 0, B)
    text.lines = [header, *text.lines, marker]
    trace = save(text.mark(2, 1).switch(3, 0, 0, "R", A).mark(4))
    assert terms_ms(threads(trace)[A]) == {"unknown": 3, "running": 1}
    assert terms_ms(cpus(trace)[1]) == {"unknown": 2, "idle": 2}


def test_a_page_or_a_stream_that_stops_short_is_cut_off(save):
    page = as_systrace_page(sample())
    for content in page[: page.index(sample()) + len(sample())], as_atrace_compresses_it(page)[:-2]:
        result = report("cpus", "-i", save(content))
        assert result["quality"]["truncated"] and result["cpus"][0]["switches"] == 4


def test_a_line_past_the_limit_is_refused(save):
    line = refusal("cpus", "-i", "-", input=sample() + "x" * ((16 << 20) + 1))
    assert "line 10 is longer than the limit of 16 MiB" in line
    assert cpus(save(sample() + "x" * (16 << 20) + "\n"))[0]["switches"] == 4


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
    for length in range(last + len(f"{'a b':>16}"), text.rindex("next_prio=") + len("next_prio=")):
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
        (b"\x07\x02\x01\x01\0\0\0", "not a cpuwhy recording"),
        (sample().encode("utf-16"), "iconv"),
        (sample().replace("\n", "\r"), "CR alone"),
        (Text().mark(0).waking(1, 0, A).content(), "no scheduler events"),
        (re.sub(r"100\.0+(\d+):", r"\1:", sample()), "not in seconds"),
        (re.sub(r"us\+:", ":", as_latency_format(sample())), "x86-tsc"),
        (headed("{comm} {tid} {time}: {tracepoint}: ")(sample()), "line 3 lacks its CPU"),
        (re.sub("prev_comm.*", "", as_perf_prints_it(sample())), "line 3 lacks its fields"),
        (as_systrace_page("", 0), "no ftrace text in a trace-data block"),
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
        result = report("threads", "-i", trace)
        assert result["threads"] and not result["quality"]["missed_switches"]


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


def test_in_a_trace_of_some_tasks_a_last_sleep_is_not_believed(save):
    text = Text().switch(0, 0, B, "S", 0)
    for ms in range(1, 6):
        text.switch(ms, 0, A, "S", 0)
    assert terms_ms(threads(save(text))[B]) == {"unknown": 5}


@pytest.mark.parametrize(
    "prose",
    [
        "Trace from web-01 2024-01-05 10:30 UTC",
        "See bug-1234 [2] 3.5: it stalls",
        "root@db-1 2024-01-05 10:30:15 $ cat trace",
    ],
)
def test_a_sentence_in_the_shape_of_an_event_changes_nothing(prose, save):
    text = Text().switch(0, 0, B, "S", A).switch(4, 0, A, "R+", B).content()
    assert threads(save(f"{prose}\n{text}{prose}\n")) == threads(save(text))


@pytest.mark.parametrize("flags", ["d.h3.", "d..h3..", "dNLh311"])
def test_the_flags_tell_of_an_interrupt_with_or_without_the_lazy_column(flags, save):
    text = Text().switch(0, 0, A, "S", B).waking(4, 0, A).switch(5, 0, B, "S", A)
    text.lines[-2] = text.lines[-2].replace("d..2.", flags)
    assert "for an interrupt" in run("waits", "-t", A, "-i", save(text)).stdout


def test_times_that_are_differences_are_refused(save):
    text = Text()
    for turn in range(40):
        text.switch(0.01 * (turn * 7 % 5), 0, A + turn % 2, "R", B - turn % 2)
    assert "--deltatime" in refusal("threads", "-i", save(text.content().replace(" 100.", " 0.")))


def test_switches_without_their_name_are_refused(save):
    text = Text().switch(0, 0, B, "S", A).content().replace("sched_switch: ", "")
    assert "+event" in refusal("threads", "-i", save(text))


def test_each_switch_twice_is_named(save):
    text = Text()
    for turn in range(10):
        for _ in range(2):
            text.switch(turn, 0, A + turn % 2, "R", B - turn % 2)
    assert "each switch twice" in run("cpus", "-i", save(text)).stderr


def test_in_a_part_of_a_trace_of_some_tasks_a_last_idle_time_is_not_believed(save):
    text = Text().switch(0, 1, B, "S", 0).mark(4, 1)
    for ms in range(5, 10):
        text.switch(ms, 0, A, "S", 0)
    assert terms_ms(cpus(save(text), "--time", "+0.001,+0.002")[1]) == {"unknown": 1}
