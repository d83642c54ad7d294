"""top on generated recordings: as plain text, and on a terminal."""

import os
import re
import signal

import pytest
import recording as rec
import screen
from scene import Scene, sleeping_holder, stack
from screen import chosen, cpu_lines, names, rows
from support import MS, SECOND, findings, refusal, report, run, series

MAIN, WORKER, HOG, SLEEPER = 10, 11, 20, 30
NAMES = {MAIN: "server", WORKER: "worker", HOG: "hog", SLEEPER: "sleeper"}
THREAD_SHARES = {
    "TOP-SAYS": "procstat_cpu_ns",
    "RUN": "running_ns",
    "IRQ": "interrupted_ns",
    "QUEUE": "queued_ns",
    "THROT": "throttled_ns",
    "BLOCK": "blocked_ns",
    "UNKN": "unknown_ns",
}
HOSTILE = ["\x1b]0;x\x07\x1b[2J", "a\udcff\udcfe\r\nb", "日本語日本語日本語", "</script>", "=1+1", "%s%n"]


def office(seconds=3):
    """Each second the worker runs 100 ms, waits 200 for the hog, and runs 100 more; an interrupt
    takes 50 of the hog's. On CPU 1 the main thread runs 100 ms more than the second before, which
    /proc/stat misses."""
    scene = Scene(NAMES, cpus=2, pids={HOG: HOG, SLEEPER: SLEEPER})
    for tid in NAMES:
        scene.add(0, rec.CGROUP, tid=tid, name="/db" if tid < HOG else "/batch")
    for second in range(seconds + 1):
        scene.trace.procstat(second * SECOND, 0, 600 * second * MS, 400 * second * MS)
        scene.trace.procstat(second * SECOND, 1, 0, second * SECOND)
        for tid, ms in (MAIN, 50 * (second + 1)), (WORKER, 210), (HOG, 200):
            scene.add(
                1000 * second, rec.COUNTER, tid=tid, flags=rec.THREAD_CPU, value=ms * second * MS
            )
    for second in range(seconds):
        at = 1000 * second
        scene.start(at + 100, WORKER).wake(at + 200, HOG).switch(at + 200, 0, HOG)
        scene.add(at + 250, rec.IRQ_ENTRY, value=9, name="eth0").add(at + 300, rec.IRQ_EXIT)
        scene.sleep(at + 400, "timer", next=WORKER)
        scene.sleep(at + 500, "io", call="fsync", on="/data/log", frames=stack("commit", "main"))
        scene.start(at + 1, MAIN, cpu=1).sleep(at + 101 + 100 * second, "poll", cpu=1)
    return scene


def crowd(cpus, threads):
    """Thread 100 + n is on CPU n for n ms, if there is one. /proc/stat misses CPU 200."""
    scene = Scene({100 + n: f"job{n}" for n in range(threads)}, cpus)
    for cpu in range(cpus):
        scene.start(1, 100 + cpu, cpu).sleep(1 + cpu, "timer", cpu)
        busy = 0 if cpu == 200 else cpu * MS
        scene.trace.procstat(0, cpu, 0, 0)
        scene.trace.procstat(SECOND, cpu, busy, SECOND - busy)
    return scene


def pages(trace, *words):
    return run("top", "-b", "-i", trace, *words).stdout.split("\n\n")


def share(part, whole):
    return "-" if part is None else f"{100 * part / whole:.1f}"


@pytest.fixture
def terminal():
    with screen.opened() as opened:
        yield opened


def test_a_page_has_each_cpu_beside_procstat_and_each_thread(save):
    page = pages(save(office()), "-H")[1]
    assert "+1.000 to +2.000 s, 6 switches" in page
    figures = {name: " ".join(line.values()) for name, line in cpu_lines(page).items()}
    assert figures == {
        "all": "30.0 30.0 27.5 2.5 0.0 70.0 0.0 0.0",
        "0": "40.0 60.0 35.0 5.0 0.0 60.0 0.0 0.0",
        "1": "20.0 0.0 20.0 0.0 0.0 80.0 0.0 0.0",
    }
    assert [" ".join(row.values()) for row in rows(page)] == [
        "10 10 20.0 20.0 20.0 0.0 0.0 0.0 80.0 0.0 1 0 0 server /db",
        "11 10 20.0 21.0 20.0 0.0 20.0 0.0 60.0 0.0 2 1 0 worker /db",
        "20 20 20.0 20.0 15.0 5.0 0.0 0.0 80.0 0.0 1 0 0 hog /batch",
        "30 30 0.0 0.0 0.0 0.0 0.0 0.0 100.0 0.0 0 0 0 sleeper /batch",
    ]


@pytest.mark.parametrize("by", ["thread", "process", "cgroup"])
def test_figures_equal_those_of_cpus_threads_and_explain(save, by):
    trace = save(office())
    words = "-i", trace, "--interval", "700ms"
    wanted = series("threads", *words, *(["--by", by] if by != "thread" else []))
    results = series("top", *words, "--by", by)
    assert [result["threads"] for result in results] == [result["threads"] for result in wanted]
    assert [result["cpus"] for result in results] == [r["cpus"] for r in series("cpus", *words)]
    no_gain = {"gain": None, "gain_reason": "this command makes no estimates; `cpuwhy whatif` does"}
    assert [result["findings"] for result in results] == [
        [finding | no_gain for finding in each["findings"]] for each in series("explain", *words)
    ]

    shown = pages(trace, "-d", "0.7", "--by", by)
    assert len(shown) == len(wanted) == 5
    for page, result in zip(shown, wanted):
        length = result["end_ns"] - result["start_ns"]
        assert sorted([row[heading] for heading in THREAD_SHARES] for row in rows(page)) == sorted(
            [share(row[key], length) for key in THREAD_SHARES.values()] for row in result["threads"]
        )


def process_of(runs):
    """One thread after another runs so many ms, while its counter moves so many, or is not read."""
    scene = Scene({MAIN + n: "job" for n in range(len(runs))})
    at = 0
    for tid, (ms, claimed) in enumerate(runs, MAIN):
        scene.start(at, tid).sleep(at + ms, "timer")
        at += ms
        if claimed is not None:
            scene.add(0, rec.COUNTER, tid=tid, flags=rec.THREAD_CPU)
            scene.add(1000, rec.COUNTER, tid=tid, flags=rec.THREAD_CPU, value=claimed * MS)
    return scene.end(1000)


@pytest.mark.parametrize(
    "runs, says",
    [
        ([(4, 0)] * 40, None),
        ([(4, 0), (4, 0), (4, 10), (4, 0), (4, 10)] * 8, 160),
        ([(200, 0)], 0),
        ([(400, 200), (400, 200)], 400),
        ([(250, 250), (3, None)], 250),
        ([(250, 250), (50, None)], None),
    ],
    ids="rounded-away rounded-evenly wrong both-wrong little-unread much-unread".split(),
)
def test_a_process_has_a_figure_only_if_it_is_near_tops(save, runs, says):
    trace = save(process_of(runs))
    (row,) = report("threads", "--by", "process", "-i", trace)["threads"]
    assert row["procstat_cpu_ns"] == (says and says * MS)
    assert rows(pages(trace)[0])[0]["TOP-SAYS"] == share(says, 1000)


def test_a_short_interval_without_readings_has_no_figure(save):
    page = pages(save(office()), "-H", "-d", "1ms", "--time", "+0.15,+0.151")[0]
    assert {(row["%CPU"], row["TOP-SAYS"]) for row in rows(page)} == {
        ("100.0", "-"),
        ("0.0", "0.0"),
    }


@pytest.mark.parametrize("backend", ["user"], indirect=True)
def test_a_programs_end_is_told_once(backend):
    text = run("top", "-bd.05", *backend, "--", "sh", "-c", "sleep .1; exit 7").stdout
    assert text.endswith("\nThe program exited with status 7.\n") and text.count("exited") == 1
    assert "was stopped" in run("top", "-bn1", "-d.05", *backend, "--", "sleep", "60").stdout


def test_flags_are_tops(save):
    trace = save(office())
    assert len(pages(trace)) == 3
    assert names(pages(trace)[2]) == ["server", "hog", "sleeper"]
    short = run("top", "-bHn2", "-d.5", "-p10", "-i", trace).stdout
    long = "--batch-mode", "--threads-show", "--iterations=2", "--delay=0.5", "--pid=10"
    assert short == run("top", *long, "--input", trace).stdout
    assert [names(page) for page in short.split("\n\n")] == [
        ["worker", "server"],
        ["server", "worker"],
    ]
    assert names(pages(trace, "-H", "--sort", "queued", "--limit", "1")[0]) == ["worker"]
    assert "\nThe first process by %CPU;" in pages(trace, "--limit", "1")[0]
    for words in [], ["--limit", "1"]:
        assert "; on average 0.50 threads on a CPU, 0.20 queued" in pages(trace, *words)[0]
    assert run("top", "-i", trace).stdout == run("top", "-b", "-i", trace).stdout


def test_what_a_trace_cannot_see_is_a_dash(save):
    line = "{}-{} [000] d... {}: sched_switch: prev_comm={} prev_pid={} prev_prio=120 "
    line += "prev_state=S ==> next_comm={} next_pid={} next_prio=120\n"
    text = line.format("a", 1, "1.0", "a", 1, "b", 2) + line.format("b", 2, "2.0", "b", 2, "a", 1)
    (page,) = pages(save(text))
    assert " ".join(cpu_lines(page)["0"].values()) == "100.0 - 100.0 - - 0.0 0.0 -"
    assert " ".join(rows(page)[0].values()) == "2 - 100.0 - 100.0 - 0.0 - 0.0 0.0 1 0 0 b -"
    assert "No wake-ups are seen" in page
    assert "\nNo cgroups are seen; on average" in pages(save(text), "--by", "cgroup")[0]


@pytest.mark.parametrize(
    "words, message",
    [
        ("-n 0", "--iterations takes a whole number"),
        ("-d soon", "--delay takes a time"),
        ("-d 1ms", "50 ms or more"),
        ("--by role", "--by takes thread, process, parent or cgroup"),
        ("-H --by cgroup", "-H is --by thread"),
        ("--sort tid", "cannot sort by 'tid'"),
    ],
)
def test_wrong_usage(words, message):
    assert message in refusal("top", *words.split(), status=2)


def test_the_screen_steps_through_a_file_at_either_size(save, terminal):
    trace = save(office())
    text = terminal.start("-H", "-i", trace)
    logged = pages(trace, "-H")
    for key, second in ("Space", 1), ("Right", 2), ("Left", 1), ("[", 0), ("]", 2):
        text = terminal.press(key, until=rf"\+{second}\.000 to")
        assert cpu_lines(text) == cpu_lines(logged[second])
        assert len(rows(text)) == 4
        for row, whole in zip(rows(text), rows(logged[second])):
            assert row.items() <= whole.items() and THREAD_SHARES.keys() < row.keys()
    text = terminal.wait_for("END$")
    assert re.search(r"^   1 .* ▂▂▃ +▁▁▁$", text, re.MULTILINE)

    terminal.tmux("resize-window", "-x", 200, "-y", 60)
    text = terminal.wait_for("MIGR COMMAND +CGROUP")
    assert rows(text) == rows(logged[2])
    assert text.splitlines()[59].startswith("h help") and len(text.splitlines()[0]) == 199
    assert "[■■■■■■■■            ]" in text
    for width, height in (3, 2), (30, 7), (80, 24):
        terminal.tmux("resize-window", "-x", width, "-y", height)
        terminal.wait_for(
            lambda text: text.splitlines()[height - 1].startswith("h help"[: width * (width > 5)])
        )
    assert "CGROUP" not in terminal.wait_for(r"^>.* server$")

    terminal.press("d", "0.25", "Enter", until=r"\+2\.000 to \+2\.250")
    terminal.press("p", until=r"\+2\.750 to \+3\.000.* END$")
    terminal.press("q", until="status=0")


def test_keys_sort_filter_and_group(save, terminal):
    def check(*keys, expect):
        terminal.press(*keys, until=lambda text: " ".join(names(text)) == expect)

    assert names(terminal.start("-i", save(office()))) == ["server", "hog", "sleeper"]
    check("H", expect="worker hog server sleeper")
    check("N", expect="server worker hog sleeper")
    check("R", expect="sleeper hog worker server")
    check("R", "I", expect="hog worker server sleeper")
    check(">", expect="worker hog server sleeper")
    check("B", expect="sleeper server hog worker")
    check("T", "<", "<", "i", expect="worker hog server")
    assert "3 active threads by %CPU;" in terminal.text()
    check("=", "/", "SERV", "Enter", expect="worker server")
    check("o", "!COMMAND=r", "Enter", expect="hog")
    check("o", "queue>19.99", "BSpace", "Enter", expect="worker")
    check("o", "command = hog ", "Enter", expect="hog")
    check("/", " QUEUED > 5", "Enter", expect="worker")
    terminal.press("o", "FOO>5", "Enter", until="There is no field FOO;")
    terminal.press("o", "PID=x", "Enter", until="PID is a number, and 'x' is not")
    terminal.press("/", "nobody", "Enter", until="No row matches")
    terminal.press("d", "x", "Enter", until="The delay is a time")

    text = terminal.press("=", "g", "g", until="2 cgroups")
    assert [(r["CGROUP"], r["THR"], r["%CPU"]) for r in rows(text)] == [
        ("/db", "2", "30.0"),
        ("/batch", "2", "20.0"),
    ]
    assert names(terminal.press("Down", "Enter", until="2 threads of /batch")) == ["hog", "sleeper"]
    terminal.press("Escape", until="^>.* /batch$")
    assert list(cpu_lines(terminal.press("1", until="^ all.*\nFindings"))) == ["all"]
    terminal.press("?", until="sort by the column to the left")
    terminal.press("q", until="2 cgroups")


def test_enter_shows_one_thread(save):
    with screen.opened(200, 60) as terminal:
        terminal.start("-H", "-i", save(office()))
        text = terminal.press("Right", "Q", "Enter", until=r"\+1\.000 to(.|\n)*Stacks")
    assert names(text) == ["worker"]
    lines = [" ".join(line.replace("■", "").split()) for line in text.splitlines()[3:-1] if line]
    assert lines == [
        "Wait reasons",
        "600.0 ms 100% io in fsync on /data/log; woken 1 time",
        "Preemptors: who had the CPU while it was queued",
        "200.0 ms 100% hog[20]",
        "Slices on a CPU, and waits for one",
        "usecs slices preempted waits",
        "0 -> 1 0 0 1",
        "2 -> 65535 0 0 0",
        "65536 -> 131071 2 1 0",
        "131072 -> 262143 0 0 1",
        "Longest slice: 100.0 ms. Longest wait: 200.0 ms.",
        "Stacks of its sleeps",
        "600.0 ms 100% io",
        "schedule [k]",
        "commit",
        "main",
    ]


def test_findings_are_a_line_and_a_page(save, terminal):
    trace = save(sleeping_holder(10))
    (finding,) = findings(trace)
    assert f"Findings: {finding['title']} (lock-contention, warning)" in pages(trace)[0]
    assert f"Findings: {finding['title']}\n" in terminal.start("-i", trace)
    assert "".join(finding["summary"].split()) in "".join(terminal.press("e", until="See").split())


def test_256_cpus_fit_a_small_screen(save, terminal):
    text = terminal.start("-H", "-i", save(crowd(256, 300)))
    assert re.search(r"^ 192-255  ▂{16} ▂{7}▃{9} ▃{16} ▃{16}$", text, re.MULTILINE)
    assert list(cpu_lines(text)) == ["all", "200", "253", "254", "255"]
    assert names(text) == [f"job{n}" for n in range(255, 247, -1)]
    assert chosen(terminal.press("NPage", "Down", until="job240")) == "346"
    assert chosen(terminal.press("End", until="job299")) == "399"
    terminal.press("1", until="236 more lines")
    assert cpu_lines(terminal.press("End", until="^ 236 +23"))["255"]["BUSY"] == "25.5"


def test_going_back_past_what_is_kept_reads_the_file_again(save, terminal):
    trace = save(crowd(1, 1))
    terminal.start("-d", "400us", "-i", trace)
    terminal.press("]", until=r"\+0\.999600 to.*END")
    terminal.press("[", until=r"\+0\.000000 to.*PAUSED")
    terminal.press("q", until="status=0")
    terminal.start("-d", "400us", "-i", "-", before=f"<{trace}")
    terminal.press("]", until=r"\+0\.999600 to.*END")
    terminal.press("[", until="a pipe cannot be read again")


def test_a_silent_pipe_delays_no_key(terminal):
    os.mkfifo("pipe")
    with open("pipe", "r+b", buffering=0):
        terminal.start("-i", "pipe", until="reading the first interval")
        terminal.press("h", until="pause, or go on")
        terminal.press("q", "q", until="status=0")


def test_names_stay_text(save, terminal):
    scene = Scene(dict(enumerate(HOSTILE, 10)), pids={tid: tid for tid in range(10, 20)})
    for tid, name in enumerate(HOSTILE, 10):
        scene.add(0, rec.CGROUP, tid=tid, name="/" + name)
    frames = stack(HOSTILE[0])
    trace = save(scene.start(1, 10).sleep(2, "io", on=HOSTILE[0], frames=frames).end(1000))
    shown = [r"\x1b]0;x\x07\x1b[2J", r"a\xff\xfe\x0d\x0ab", *HOSTILE[2:]]
    assert [(r["COMMAND"], r["CGROUP"]) for r in rows(pages(trace)[0])] == [
        (name, "/" + name) for name in shown
    ]
    title = terminal.ask("pane_title")
    cut = [shown[0][:15] + "+", shown[1][:15] + "+", "日本語日本語日+", *shown[3:]]
    assert names(terminal.start("-i", trace)) == cut
    terminal.press("/", "本語", "Enter", until="1 process with 本語")
    text = terminal.press("=", "Enter", until="Stacks")
    assert f"on {shown[0]};" in text and f"      {shown[0]}\n" in text
    assert terminal.ask("pane_title") == title


def test_colours_and_blocks_are_for_those_who_want_them(save, terminal):
    trace = save(office())
    colour = re.compile(r"\x1b\[[\d;]*3[0-7]m")
    assert "▄" in terminal.start("-i", trace) and colour.search(terminal.text("-e"))
    terminal.press("q", until="status=0")
    assert terminal.start("-i", trace, before="NO_COLOR=1 LC_ALL=C").isascii()
    assert not colour.search(terminal.text("-e"))


def test_the_last_screen_and_errors_stay_in_view(save, terminal):
    trace = save(office())
    before = terminal.state()
    text = terminal.start("-n2", "-d0.1", "-i", trace, until="status=0")
    assert "+0.100 to +0.200" in text and names(text)[0] == "server"
    assert "cannot open nothing" in terminal.start("-i", "nothing", until="status=1")
    for name in "dumb", "no-such-terminal":
        text = terminal.start("-i", trace, before=f"TERM={name}", until=f"{name}(.|\n)*status=1")
        assert "cannot draw on a terminal" in text
    assert terminal.state() == before


def test_any_signal_leaves_the_terminal_as_it_was(save, terminal):
    trace = save(office())
    before = terminal.state()
    for name in "INT TERM HUP QUIT ABRT SEGV BUS FPE ILL USR1 ALRM XCPU RTMIN".split():
        number = signal.Signals["SIG" + name]
        terminal.start(
            "-i", trace, before="ASAN_OPTIONS=handle_segv=0:handle_sigbus=0:handle_sigfpe=0"
        )
        assert terminal.state() != before
        os.kill(terminal.pid(), number)
        terminal.wait_for(f"status={0 if name in ('INT', 'TERM', 'HUP') else 128 + number}$")
        assert terminal.state() == before, name


def test_it_can_be_stopped_and_brought_back(save, terminal):
    before = terminal.state()
    text = terminal.start("-i", save(office()))
    running = terminal.state()
    terminal.press("C-z", until="status=148")
    assert terminal.state() == before
    terminal.press("bg; sleep 0.1; jobs", "Enter", until=r"Stopped \(tty output\)")
    assert terminal.state() == before
    assert terminal.press("fg", "Enter", until="^Findings") == text
    assert terminal.state() == running
    terminal.press("Right", until=r"\+1\.000 to")
    terminal.press("C-c", until=lambda text: "Findings" not in text)
    assert terminal.state() == before
