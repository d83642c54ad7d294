"""timehist and latency on small traces, with exact values."""

import os
import subprocess
from pathlib import Path

import pytest
from ftrace import Text
from recording import RUNNABLE, SLEEPING, WAKING, WINDOW, Recording
from support import CPUWHY, MS, by, refusal, report, run, series, table

A, B, C, NEW = 11, 12, 21, 22
STACK, PRIORITY = 25, 28


def scenario():
    trace = Text({A: "a", B: "b", C: "c", NEW: "c"}, {A: A, B: A, C: C, NEW: C})
    trace.switch(0, 0, 0, "R", A).switch(0, 1, 0, "R", C)
    trace.waking(1, 0, B).switch(2, 0, A, "R+", B).switch(5, 0, B, "D", A)
    trace.irq(6, 6.5, 0).switch(7, 0, A, "S", 0).irq(8, 9, 0)
    trace.waking(10, 0, B).migrate(10.25, 1, B, 0, 1).switch(11, 1, C, "R", B)
    trace.waking(12, 1, A, 0).switch(13, 0, 0, "R", A).switch(15, 1, B, "Z", C)
    trace.switch(16, 0, A, "I", 0).fork(17, 1, NEW).wakeup_new(17, 1, NEW, 0)
    return trace.switch(18, 0, 0, "R", NEW).switch(19, 0, NEW, "T", 0).mark(20)


@pytest.fixture
def trace(save):
    return save(scenario())


def text(trace, *words, command="timehist"):
    return run(command, "-i", trace, *words).stdout


def rows(trace, *words):
    """Each row's words, with its time in milliseconds."""
    lines = [line.split() for line in text(trace, *words).splitlines()[3:]]
    return [" ".join([f"{(float(time) - 100) * 1000:g}", *rest]) for time, *rest in lines]


def sums(trace, *words):
    return report("timehist", "-s", "-i", trace, *words)


def in_ms(row, *keys):
    return tuple(None if row[f"{key}_ns"] is None else row[f"{key}_ns"] / MS for key in keys)


def test_rows_have_perfs_layout(trace):
    assert text(trace).splitlines() == [
        "           time    cpu  task name                       wait time  sch delay   run time",
        "                        [tid/pid]                          (msec)     (msec)     (msec)",
        "--------------- ------  ------------------------------  ---------  ---------  ---------",
        "     100.000000 [0000]  <idle>                                  -      0.000          -",
        "     100.000000 [0001]  <idle>                                  -      0.000          -",
        "     100.002000 [0000]  a[11]                                   -          -      2.000",
        "     100.005000 [0000]  b[12/11]                                -      1.000      3.000",
        "     100.007000 [0000]  a[11]                               3.000      3.000      2.000",
        "     100.011000 [0001]  c[21]                                   -          -     11.000",
        "     100.013000 [0000]  <idle>                              7.000      0.000      6.000",
        "     100.015000 [0001]  b[12/11]                            6.000      1.000      4.000",
        "     100.016000 [0000]  a[11]                               6.000      1.000      3.000",
        "     100.018000 [0000]  <idle>                              3.000      0.000      2.000",
        "     100.019000 [0000]  c[22/21]                            0.000      1.000      1.000",
    ]
    assert text(trace, "-f", "-g") == text(trace)


def test_states_and_who_is_next(trace):
    assert [row.split()[6:] for row in rows(trace, "--state", "-n")[2:]] == [
        [state, "next:", task]
        for state, task in zip(
            "RDSRIXIIT",
            "b[12] a[11] swapper/0[0] b[12] a[11] c[21] swapper/0[0] c[22] swapper/0[0]".split(),
        )
    ]


def test_wakeups_and_migrations(trace):
    plain = rows(trace)
    assert [row for row in rows(trace, "-w") if row not in plain] == [
        "1 [0000] a[11] awakened: b[12]",
        "10 [0000] swapper awakened: b[12/11]",
        "12 [0001] b[12/11] awakened: a[11]",
        "17 [0001] c[21] awakened: c[22]",
    ]
    assert [row for row in rows(trace, "-M") if row not in plain] == [
        "10.25 [0001] c[21] migrated: b[12/11] cpu 0 => 1"
    ]


def test_the_cpu_chart_is_as_wide_as_the_machine(trace):
    lines = text(trace, "-VM").splitlines()
    assert [line[22:28] for line in lines[:3]] == ["  01  ", "      ", "  --  "]
    assert "|".join(line[24:26] for line in lines[3:]) == "i | i|s |s |s | m| s|i | s|s |i |s "


def test_the_delay_before_a_move(trace, save):
    assert [row.split()[6] for row in rows(trace, "-P", "-t", B)] == ["0.000", "0.250"]
    untold = Text().switch(0, 0, A, "R", 0).switch(0, 1, B, "S", 0)
    untold = save(untold.switch(2, 1, 0, "R", A).switch(3, 1, A, "S", 0))
    assert rows(untold, "-PM", "-t", A)[1:] == [
        "2 [0001] - migrated: task11[11] cpu 0 => 1",
        "3 [0001] task11[11] 2.000 2.000 1.000 -",
    ]


@pytest.mark.parametrize(
    "words, times",
    [
        (["-p", A], "2 5 7 15 16"),
        (["-p", "c"], "11 19"),
        (["-t", B], "5 15"),
        (["-t", B, "-wM"], "1 5 10 10.25 12 15"),
        (["-C", 1], "0 11 15"),
        (["-C", 1, "-w"], "0 11 12 15 17"),
        (["-d", "7ms"], "0 0 2 5"),
    ],
)
def test_a_scope_picks_rows(trace, words, times):
    picked = rows(trace, *words)
    assert " ".join(row.split()[0] for row in picked) == times
    assert set(picked) <= set(rows(trace, "-wM"))


@pytest.mark.parametrize("flags", ["-n", "-I"])
def test_a_row_is_the_same_in_any_part_of_the_trace(trace, flags):
    whole = rows(trace, flags)
    assert rows(trace, flags, "--interval", "1ms") == whole
    part = [row for row in whole if 12 <= float(row.split()[0]) < 17]
    assert rows(trace, flags, "--time", "100.012,100.017") == part and part


def test_the_summary(trace):
    expected = f"""
Runtime summary
{"comm":>30}  parent   sched-in     run-time    min-run     avg-run     max-run  stddev  migrations
{"":>30}            (count)       (msec)     (msec)      (msec)      (msec)       %
{"-" * 117}
{"a[11]":>30}       -          3        7.000      2.000       2.333       3.000   14.29       0
{"b[12/11]":>30}       -          2        7.000      3.000       3.500       4.000   14.29       1
{"c[21]":>30}       -          1       11.000     11.000      11.000      11.000    0.00       0
{"c[22/21]":>30}      21          1        1.000      1.000       1.000       1.000    0.00       0

Idle stats:
    CPU  0 idle for      8.000  msec  ( 40.00%)  open 1.000 (5.00%)
    CPU  1 idle for      0.000  msec  (  0.00%)

    Total number of unique tasks: 4
Total number of context switches: 11
           Total run time (msec): 26.000
    Total scheduling time (msec): 20.000  (x 2)

Open run time, not counted above because an end was not seen (msec):
{"c[21]":>30}                           5.000
"""
    assert text(trace, "-s") == expected
    assert text(trace, "-S") == text(trace) + expected


def test_waits_are_summed_by_the_state_that_began_them(trace):
    lines = text(trace, "-s", "--state").splitlines()
    assert lines[1] == "Wait-time summary"
    assert [line.split()[3:] for line in lines[5:7]] == [
        ["7.000", "6.000", "0.000", "3.000", "4.000"],
        ["7.000", "0.000", "6.000", "0.000", "2.000"],
    ]


def test_sums_take_the_part_inside_the_interval(trace):
    result = sums(trace, "--time", "+0.010,+0.014")
    assert in_ms(by("tid", result["tasks"])[C], "total", "max", "open") == (1, 11, 0)
    assert in_ms(by("tid", result["tasks"])[B], "total", "max", "open") == (0, None, 3)
    assert in_ms(result["idle"][0], "idle", "open", "unknown") == (3, 0, 0)
    assert "CPU  0 idle entire time window" in text(trace, "-s", "--time", "+0.008,+0.009")


def test_idle_time_goes_to_the_last_thread(trace):
    assert rows(trace, "-I", "-wM", "-C", 0) == [
        "0 [0000] <idle> - 0.000 - after: -",
        "13 [0000] <idle> 7.000 0.000 6.000 after: a[11]",
        "18 [0000] <idle> 3.000 0.000 2.000 after: a[11]",
    ]
    tasks = by("tid", sums(trace, "-I")["tasks"])
    assert {tid: (row["count"], *in_ms(row, "total", "open")) for tid, row in tasks.items()} == {
        A: (2, 8, 0),
        NEW: (0, 0, 1),
    }
    assert (*in_ms(tasks[A], "min", "avg", "max"), tasks[A]["stddev_percent"]) == (2, 4, 6, 50)


def test_idle_time_goes_to_a_thread_that_has_ended_too(save):
    trace = Text(pids={A: B}).switch(0, 0, 0, "R", A).switch(1, 0, A, "X", 0)
    trace = save(trace.wakeup_new(2, 0, C).switch(4, 0, 0, "R", C))
    (task,) = sums(trace, "-I", "-p", B)["tasks"]
    assert (task["tid"], task["comm"], task["total_ns"]) == (A, "task11", 3 * MS)


@pytest.mark.parametrize("reported", [True, False])
def test_nothing_is_measured_across_a_gap(save, reported):
    trace = Text().switch(0, 0, 0, "R", A).switch(1, 0, A, "R", B).switch(2, 0, B, "S", 0)
    if reported:
        trace.lost(0, 5)
    trace.switch(9, 0, C, "S", A).switch(10, 0, A, "S", 0).switch(12, 0, 0, "R", C)
    trace = save(trace)
    assert rows(trace)[3:] == [
        "9 [0000] task21[21] - - -",
        "10 [0000] task11[11] - - 1.000",
        "12 [0000] <idle> - 0.000 2.000",
    ]
    result = sums(trace, "-I")
    assert [(row["tid"], row["total_ns"]) for row in result["tasks"]] == [(A, 2 * MS)]
    assert in_ms(result["idle"][0], "idle", "open", "unknown") == (2, 0, 7)
    assert not any(row["switches"] for row in report("latency", "-i", trace)["tasks"])


def test_json_and_csv_have_the_rows_of_the_text(trace):
    events = report("timehist", "-i", trace, "-wM")["events"]
    assert len(events) == len(rows(trace, "-wM"))
    move, switch = ({k: v for k, v in events[i].items() if v is not None} for i in (7, 11))
    assert move == dict(
        time_ns=100_010_250_000,
        cpu=1,
        event="migration",
        **dict(tid=C, pid=C, comm="c", target_tid=B, target_pid=A, target_comm="b"),
        **dict(from_cpu=0, to_cpu=1),
    )
    assert (switch["event"], switch["state"], switch["target_tid"]) == ("switch", "X", C)
    assert in_ms(switch, "wait", "delay", "run", "premigration") == (6, 1, 4, 0.25)
    as_text = [{k: "" if v is None else str(v) for k, v in row.items()} for row in events]
    assert table("timehist", "-i", trace, "-wMS") == as_text
    assert [row["count"] for row in table("timehist", "-i", trace, "-s")] == ["3", "2", "1", "1"]


def test_a_series_has_each_row_once_and_survives_empty_pages(trace):
    words = "-i", trace, "-t", B, "--interval", "4ms"
    pages = series("timehist", "-S", *words)
    assert [len(page["events"]) for page in pages] == [0, 1, 0, 1, 0]
    assert [page["totals"]["total_ns"] / MS for page in pages] == [0, 1, 0, 3, 0]
    starts = [int(row["start_ns"]) for row in table("timehist", *words)]
    assert starts == [pages[1]["start_ns"], pages[3]["start_ns"]]


def test_names_are_escaped(save):
    trace = Text({A: "\x1b[2J", B: "é"}).switch(0, 0, B, "S", A).waking(1, 0, B)
    trace = save(trace.switch(2, 0, A, "R", 0).switch(3, 0, 0, "R", B).switch(4, 0, B, "S", A))
    for output in text(trace, "-Swn"), text(trace, "-IS"), text(trace, command="latency"):
        assert "\\x1b[2J" in output and "\x1b" not in output
    assert {len(line) for line in text(trace).splitlines()} == {87}


def test_rows_go_to_a_file_and_a_failed_write_fails(trace):
    assert not text(trace, "-o", "out")
    assert Path("out").read_text() == text(trace)
    assert "cannot write" in refusal("timehist", "-i", trace, "-o", "/dev/full")


def turns(first, last):
    trace = Text()
    for step in range(first, last):
        trace.switch(step * 100, 0, A + step % 2, "R", B - step % 2)
    return trace.content().encode()


@pytest.mark.parametrize("form", [[], ["--json"], ["--csv"]])
def test_memory_does_not_follow_the_rows(form, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "quarantine_size_mb=0")
    command = [CPUWHY, "timehist", "-S", "-i", "-", *form]
    with subprocess.Popen(command, stdin=-1, stdout=subprocess.DEVNULL) as process:
        peaks_kb = []
        for part in turns(0, 20_000), turns(20_000, 80_000):
            process.stdin.write(part)
            status = Path(f"/proc/{process.pid}/status").read_text()
            peaks_kb.append(int(status.split("VmHWM:")[1].split()[0]))
    assert process.returncode == 0 and peaks_kb[1] - peaks_kb[0] < 2048


def test_rows_come_before_the_input_ends_and_a_closed_pipe_ends_the_run():
    with subprocess.Popen([CPUWHY, "timehist", "-i", "-"], stdin=-1, stdout=-1) as process:
        os.write(process.stdin.fileno(), turns(0, 10))
        assert b"task name" in process.stdout.readline()
        process.stdout.close()
        os.write(process.stdin.fileno(), turns(10, 20))
        assert process.wait(60) == 1


def frames(*symbols):
    return "".join(f"k\t{symbol}\t[kernel]\n" for symbol in symbols)


NAP = frames("__schedule", "schedule", "nap", "f2", "f3", "f4", "f5")
STRIPPED = frames("schedule", "io_schedule") + "u\t\t/bin/app\t1a\tstripped\t\n"


def recorded():
    """Each turn is a millisecond on the CPU, and then idle time."""
    trace = Recording([*Recording().sees, "stacks"])
    trace.snapshot(0, {0: 0}, [(A, A, "a", SLEEPING, 0), (B, B, "b", SLEEPING, 0)]).add(0, WINDOW)
    now = MS
    for tid, stack, idle_ms, priorities in [
        (A, NAP + frames("one"), 2, (120, 120)),
        (A, NAP + frames("other"), 4, (120, 49)),
        (B, STRIPPED, 3, (100, 100)),
        (B, STRIPPED, 5, (100, 100)),
        (A, None, 1, (49, 49)),
    ]:
        trace.add(now, WAKING, tid=tid).add(now, PRIORITY, tid=tid, value=priorities[0] + 1)
        trace.switch(now, 0, 0, RUNNABLE, tid)
        trace.add(now + MS, PRIORITY, tid=tid, value=priorities[1] + 1)
        if stack:
            trace.add(now + MS, STACK, tid=tid, name=stack)
        trace.switch(now + MS, 0, tid, SLEEPING, 0)
        now += (1 + idle_ms) * MS
    return trace.add(now, WAKING, tid=A).switch(now, 0, 0, RUNNABLE, A)


def test_stacks_follow_the_rows_without_the_schedulers_frames(save):
    trace = save(recorded())

    def stacks(*words):
        return [line[87:] for line in text(trace, "-t", A, *words).splitlines()[3:]]

    assert stacks() == ["    nap <- f2 <- f3 <- f4 <- f5"] * 2 + [""]
    assert stacks("--max-stack", 2)[0] == "    nap <- f2"
    assert stacks("--max-stack", 9)[1].endswith("f5 <- other")
    assert stacks("--no-call-graph") == [""] * 3
    assert rows(trace, "-I", "-t", B)[0].endswith("3.000 after: b[12] io_schedule <- app+0x1a")
    assert table("timehist", "-i", trace, "-t", B)[0]["stack"] == "io_schedule;app+0x1a"


def test_a_note_on_frames_without_names_comes_once(save):
    trace = save(recorded())
    (note,) = run("timehist", "-i", trace, "--interval", "5ms").stderr.splitlines()
    assert "/bin/app is stripped" in note
    assert not run("timehist", "-i", trace, "--max-stack", 1).stderr


def test_idle_time_by_callchain_adds_up(save):
    trace = save(recorded())
    expected = f"""
Idle stats by callchain:
  CPU  0:    15.000  msec
  Idle time (msec)     Count  Callchains
  ----------------  --------  {"-" * 50}
             8.000         2  io_schedule <- app+0x1a
             6.000         2  nap <- f2 <- f3 <- f4 <- f5
             1.000         1  (no stack)
"""
    assert expected in text(trace, "-Is")
    (cpu,) = sums(trace, "-I", "-t", A, "--max-stack", 1)["idle"]
    assert [(row["idle_ns"] / MS, row["stack"], row["label"]) for row in cpu["callchains"]] == [
        (8, None, "other threads"),
        (6, ["nap"], None),
        (1, None, "no stack"),
    ]
    assert "callchain" not in text(trace, "-Is", "--no-call-graph")


def test_priorities(save):
    trace = save(recorded())

    def shown(*words):
        return [row.split()[3] for row in rows(trace, "--show-prio", *words)]

    assert shown("-t", A) == ["120", "120->49", "49"]
    assert shown("--prio", "0-100") == ["100", "100", "49"]
    assert shown("--prio", "1,120", "--prio", "2") == ["120", "120->49"]
    assert sums(trace, "-I", "--prio", 100)["totals"]["total_ns"] == 8 * MS


def test_a_trace_without_priorities_says_so(save):
    trace = Recording().snapshot(0, {0: A}, [(A, A, "a", RUNNABLE, 0)]).add(0, WINDOW)
    trace = save(trace.switch(MS, 0, A, SLEEPING, 0))
    assert "no priorities" in run("timehist", "-i", trace, "--prio", 120).stderr


@pytest.mark.parametrize(
    "words",
    [["timehist", "--prio", bad] for bad in ("140", "5-1", "1,", "high")]
    + [["timehist", "--max-stack", "x"], ["latency", "-s", "avg,least"]],
)
def test_wrong_usage(trace, words):
    assert f"'{words[-1]}'" in refusal(*words, "-i", trace, status=2)


def test_latency_has_perfs_layout(trace):
    lines = text(trace, command="latency").splitlines()
    assert lines[2].split("|")[:3] == ["  Task" + " " * 18, "   Runtime ms  ", " Switches "]
    assert lines[4:] == [
        "  c:(2)                 |     17.000 ms |        2 | avg:   2.500 ms | max:   4.000 ms |"
        " max start:   100.011000 s | max end:   100.015000 s",
        "  a:11                  |      7.000 ms |        2 | avg:   2.000 ms | max:   3.000 ms |"
        " max start:   100.002000 s | max end:   100.005000 s",
        "  b:12                  |      7.000 ms |        2 | avg:   1.000 ms | max:   1.000 ms |"
        " max start:   100.001000 s | max end:   100.002000 s",
        " " + "-" * 113,
        "  TOTAL:                |     31.000 ms |        6 |",
        " " + "-" * 51,
        "",
    ]


@pytest.mark.parametrize(
    "words, tasks",
    [
        ("-p", "c:21 a:11 b:12 c:22"),
        ("-p -s runtime", "c:21 a:11 b:12 c:22"),
        ("-p -s switch,max", "a:11 b:12 c:21 c:22"),
        ("-p -s switch -s pid", "b:12 a:11 c:22 c:21"),
        ("-C 1", "c:21 b:12"),
        ("--CPU 0 --sort max", "a:11 b:12 c:22"),
        ("--pid 21 -p", "c:21 c:22"),
    ],
)
def test_latency_groups_sorts_and_scopes(trace, words, tasks):
    lines = text(trace, *words.split(), command="latency").splitlines()
    assert " ".join(line.split()[0] for line in lines if "avg:" in line) == tasks


def test_latency_has_no_mean_without_a_wait(trace):
    words = "-i", trace, "-t", C, "-d", "5ms"
    (row,) = report("latency", *words)["tasks"]
    assert (row["switches"], *in_ms(row, "runtime", "avg_delay", "max_delay")) == (0, 5, None, None)
    assert "avg:       - ms" in run("latency", *words).stdout
