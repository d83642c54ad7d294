"""The command line: help, wrong usage, and failures."""

import gzip
import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
import usage
from ctf import Lttng
from ftrace import Text
from perf_data import PerfData
from scene import sleeping_holder
from support import CPUWHY, refusal, run
from trace_dat import TraceDat


@pytest.fixture
def trace(save):
    return save(Text(pids={12: 11}).switch(0, 0, 11, "S", 12).switch(5, 0, 12, "S", 0))


@pytest.mark.parametrize(
    "words, cause",
    [
        ("frobnicate", "'frobnicate' is not a command"),
        ("--frob", "no option --frob"),
        ("cpus --js", "no option --js"),
        ("cpus -O", "no option -O"),
        ("cpus --blame", "no option --blame"),
        ("cpus --json=yes", "takes no value"),
        ("cpus -d", "--duration needs a value"),
        ("cpus -d soon", "not 'soon'"),
        ("cpus -d 0", "above zero"),
        ("cpus -d 99999999999999999999", "above zero"),
        ("cpus --interval -1", "not '-1'"),
        ("cpus --json --csv", "exclude each other"),
        ("cpus -C 3-1", "not '3-1'"),
        ("cpus -t 0", "idle task"),
        ("cpus -p 1,,2", "empty item"),
        ("cpus -p 0", "idle task"),
        ("cpus --cgroup app", "starts with /"),
        ("cpus --time 1,2", "name one"),
        ("cpus -i x --time 5", "START,STOP"),
        ("cpus -i x --time 5,4", "must come after"),
        ("cpus -i x -i y", "given twice"),
        ("cpus -i x -- true", "one or the other"),
        ("cpus --", "followed by the program"),
        ("cpus x.trace y.trace", "does not expect 'y.trace'; it reads one file"),
        ("cpus x.trace -i y.trace", "not both"),
        ("cpus x.trace -- true", "one or the other"),
        ("record x.trace", "the file to write goes after -o"),
        ("cpudist 5x", "the interval takes a time"),
        ("cpus x --time 25:00:00", "clock times"),
        ("cpus x --time 9999-01-01T10:00:00", "clock times"),
        ("waits --sort comm", "cannot sort by 'comm'"),
        ("waits --sort inferred", "cannot sort by 'inferred'"),
        ("waits --reason lock,disk", "not 'disk'"),
        ("-d 1 cpus", "the command goes first"),
        ("threads --sort colour", "cannot sort by 'colour'"),
        ("record --stacks some", "--stacks takes none, auto or all, not 'some'"),
        ("waits --unwind orc", "--unwind takes dwarf or fp"),
        ("waits --symfs /", "are for a perf.data file"),
        ("threads --by user", "--by takes process, parent, comm, cgroup or role"),
        ("threads --by comm --blame", "leave out --by"),
        ("threads --path", "give -t its id"),
        ("offcputime -u -k", "exclude each other"),
        ("offcputime -m soon", "-m takes a number of microseconds"),
        ("offcputime -m 10 -M 5", "nothing would be counted"),
        ("offcputime --state D", "--state takes a mask"),
        ("record --buffer 3M", "power of two"),
        ("cpudist 1 0", "the count"),
        ("cpudist 1 2 3", "does not expect '3'"),
        ("doctor -- true", "runs no program"),
    ],
)
def test_wrong_usage(words, cause):
    assert cause in refusal(*words.split(), status=2)


@pytest.mark.parametrize(
    "words, cause",
    [
        ("threads -p 999", "no process 999"),
        ("cpus -p 999", "no process 999"),
        ("threads -p nginx", "no process called nginx"),
        ("threads -t 11,999", "no thread 999"),
        ("threads -t main", "no thread called main"),
        ("threads -p 12", "12 is a thread of process 11"),
        ("cpus -C 5", "no CPU 5"),
        ("threads --cgroup /app", "which cgroup"),
        ("cpus --time +1,+2", "ends at 100.005000"),
        ("cpus --time 1,2", "starts at 100.000000"),
        ("cpus -o missing/out", "No such file"),
        ("cpus -o .", "is a folder"),
        ("cpus -o /dev/full", "No space left"),
    ],
)
def test_failures(trace, words, cause):
    assert cause in refusal(*words.split(), "-i", trace)


def test_inputs_that_are_no_files():
    assert "No such file" in refusal("-i", "missing")
    assert "is a directory with no LTTng or CTF trace" in refusal("-i", ".")


def test_a_failure_leaves_the_output_file_alone(trace, save):
    output = save("earlier result")
    refusal("threads", "-i", trace, "-p", 999, "-o", output)
    assert output.read_text() == "earlier result"
    assert not run("threads", "-i", trace, "--json", "-o", output).stdout
    assert len(json.loads(output.read_text())["threads"]) == 2


WRITERS = ["explain", "cpus --json", "timehist", "view", "export --format pprof", "metrics"]


REPORTS = ["explain", "cpus --json", "timehist", "threads --csv --interval 1ms", "top -b"]


@pytest.mark.parametrize("words", REPORTS)
def test_a_report_is_for_its_owner_alone(trace, save, words):
    old = save("older")
    old.chmod(0o644)
    for path in old, Path("new"):
        run(*words.split(), "-i", trace, "-o", path)
        assert path.stat().st_mode & 0o777 == 0o600
        assert path.read_text() == run(*words.split(), "-i", trace).stdout


@pytest.mark.parametrize("words", REPORTS)
def test_a_failed_write_leaves_the_old_report(trace, save, words):
    def allow_little():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    old = save("older")
    before = set(os.listdir())
    line = refusal(*words.split(), "-i", trace, "-o", old, preexec_fn=allow_little)
    assert f"cannot write {old}: File too large" in line
    assert old.read_text() == "older" and set(os.listdir()) == before


@pytest.mark.parametrize("words", [*WRITERS, "diff trace0", "record --force"])
def test_the_input_is_never_written_to(trace, words):
    content = trace.read_bytes()
    os.link(trace, "twin")
    assert "is the input too" in refusal(*words.split(), "-i", trace, "-o", "twin")
    with open(trace, "a") as log:
        assert "is the input too" in refusal(*words.split(), "-i", trace, "-o", "-", stdout=log)
    assert trace.read_bytes() == content


def test_watch_does_not_log_onto_its_input(trace):
    with open(trace, "a") as log:
        words = ["watch", "--when", "queued>1ms", "-i", trace, "-o", "spool"]
        assert "is the input too" in refusal(*words, stdout=log)


@pytest.mark.parametrize("words", [*WRITERS, "diff trace0"])
def test_a_result_replaces_a_result_but_no_trace(trace, save, words):
    text = Text().switch(0, 0, 11, "S", 12).switch(5, 0, 12, "S", 0)
    recording = sleeping_holder(2).content()
    for what, content in [
        ("a recording", recording),
        ("a recording", gzip.compress(recording)),
        ("a perf.data file", PerfData().switch(0, 0, 11, "S", 12).content()),
        ("a trace.dat file", TraceDat(text).content()),
        ("a text trace", text.content().encode()),
        ("a text trace", text.lines[-1].encode()),
        ("a text trace", b"sh-11 [000] 1.000000: sys_enter: NR 0 (3, 0, 0, 0, 0, 0)\n"),
        *(("one file of a CTF trace", part) for part in Lttng(text).files().values()),
    ]:
        kept = save(content)
        assert f"{kept} is {what}, and would be" in refusal(*words.split(), "-i", trace, "-o", kept)
        assert kept.read_bytes() == content
    for _ in range(2):
        run(*words.split(), "-i", trace, "-o", "result")


def test_a_failed_write_to_standard_output_fails(trace):
    with open("/dev/full", "w") as full:
        assert "No space left" in refusal("cpus", "-i", trace, stdout=full)
        assert "No space left" in refusal("--help", stdout=full)


def test_a_closed_pipe_ends_quietly(trace):
    reader, writer = os.pipe()
    os.close(reader)
    assert run("cpus", "-i", trace, stdout=writer, status=1).stderr == ""
    os.close(writer)


def test_a_pipe_is_reported_on_as_it_flows():
    text = Text().switch(0, 0, 0, "R", 11)
    for ms in range(100, 1600, 100):
        text.mark(ms)
    words = [CPUWHY, "cpus", "-i", "-", "--interval", "1s", "--json"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as tool:
        tool.stdin.write(text.content())
        tool.stdin.flush()
        assert json.loads(tool.stdout.readline())["cpus"][0]["task_ns"] == 10**9
        assert json.loads(tool.communicate()[0])["cpus"][0]["task_ns"] == 10**9 // 2


@pytest.mark.parametrize("no_colour, coloured", [("", True), ("1", False)])
def test_colour_is_for_terminals(save, no_colour, coloured):
    trace = save(Text().switch(0, 0, 0, "R", 11).mark(0, 1).mark(1000))
    ours, theirs = os.openpty()
    run("-i", trace, stdout=theirs, env={**os.environ, "NO_COLOR": no_colour})
    shown = b""
    while b"busiest threads" not in shown:
        shown += os.read(ours, 4096)
    assert (b"\x1b[" in shown) == coloured
    assert "\x1b[" not in run("-i", trace).stdout
    os.close(ours)
    os.close(theirs)


def test_help_and_version():
    assert run("--version").stdout.startswith("cpuwhy ")
    assert "runqlat" in run("--help").stdout == run("help").stdout
    assert "queued_ns" in run("threads", "--help").stdout == run("help", "threads").stdout


def test_the_help_has_every_command_under_a_question():
    paragraphs = [text.splitlines() for text in run("--help").stdout.split("\n\n")]
    groups = [[line.split()[0] for line in rest] for head, *rest in paragraphs if head[-1] == "?"]
    assert sum(groups, []) == usage.commands() and all(groups)
    assert groups[0][0] == "explain" and ["profile", "audit"] in groups


def test_ctrl_c_ends_a_pipe_and_still_reports():
    os.mkfifo("fifo")
    text = Text().switch(0, 0, 0, "R", 11)
    for ms in range(100, 1600, 100):
        text.mark(ms)
    words = [CPUWHY, "cpus", "-i", "fifo", "--interval", "1s", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as tool, open("fifo", "w") as fifo:
        print(text.content(), end="", file=fifo, flush=True)
        tool.stdout.readline()
        tool.send_signal(signal.SIGINT)
        assert json.loads(tool.stdout.readline())["cpus"][0]["task_ns"] == 10**9 // 2
        assert tool.wait() == 0


@pytest.mark.parametrize("words", ["export --format folded --kind wall", "threads", "metrics"])
@pytest.mark.parametrize(
    "path, fd", [("/dev/fd/1", 1), ("/dev/stderr", 2), ("/proc/self/fd/3", 3), ("link", 1)]
)
def test_a_descriptor_by_its_name_is_appended_to(trace, words, path, fd):
    os.symlink("/dev/stdout", "link")
    script = f'echo keep >log; "$@" -o {path} {fd}>>log; cat log'
    log = run("-c", script, "sh", CPUWHY, *words.split(), "-i", trace, program="sh").stdout
    assert log.startswith("keep\n") and run(*words.split(), "-i", trace).stdout in log


def test_a_descriptor_that_cannot_be_written_is_refused(trace):
    words = "export", "--format", "folded", "-i", trace, "-o"
    assert "Bad file descriptor" in refusal(*words, "/dev/fd/3")
    with open("kept", "w"), open("kept") as kept:
        assert "Bad file descriptor" in refusal(*words, "/dev/stdin", stdin=kept)


def test_a_packed_file_is_unpacked_in_tmpdir(save):
    packed = save(gzip.compress(PerfData().switch(0, 0, 11, "S", 12).content()))
    message = refusal("threads", "-i", packed, env={**os.environ, "TMPDIR": "/absent"})
    assert "scratch file in /absent" in message
