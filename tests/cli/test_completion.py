"""dist/cpuwhy.bash, in an interactive bash on a terminal, where readline splits the words."""

import os
import pty
import select
from pathlib import Path

import pytest
import usage
from live import started
from support import BUILD, ROOT, refusal

TAB, INSERT_ALL, SHOW = "\t", "\x1b*", "\x14"
SETUP = rf"""
set -u
source {ROOT / "dist" / "cpuwhy.bash"}
bind -x '"\C-t": echo "$READLINE_LINE" >&$LINES_FD; READLINE_LINE='
"""


@pytest.fixture
def typed():
    """Types keys, and gives the line that they leave."""
    Path("bashrc").write_text(SETUP)
    Path("my traces").mkdir()
    Path("my traces/one.trace").touch()
    Path("mine.trace").touch()
    master, terminal = pty.openpty()
    reader, writer = os.pipe()
    env = {"PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": str(BUILD), "TERM": "dumb"}
    env |= {"INPUTRC": "/dev/null", "HISTFILE": "", "LINES_FD": str(writer)}
    ends = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)

    def type(keys):
        os.write(master, (keys + SHOW).encode())
        screen = b""
        while (ready := select.select([master, reader], [], [], 120)[0]) != [reader]:
            assert ready, screen
            screen += os.read(master, 65536)
        assert b"bash:" not in screen and b"cpuwhy:" not in screen
        return os.read(reader, 65536).decode().removesuffix("\n")

    bash = "bash", "--rcfile", "bashrc", "-i"
    with started(*bash, env=env, pass_fds=[writer], start_new_session=True, **ends):
        # Until readline has the terminal, the kernel would edit the keys.
        prompt = b""
        while not prompt.endswith((b"$ ", b"# ")):
            prompt += os.read(master, 4096)
        yield type
    for descriptor in master, terminal, reader, writer:
        os.close(descriptor)


def offers(typed, line):
    return sorted(typed(line + INSERT_ALL).split()[line.count(" ") :])


def test_commands_and_each_ones_options(typed):
    assert offers(typed, "cpuwhy ") == offers(typed, "cpuwhy help ") == sorted(usage.commands())
    for command in usage.commands():
        names = sorted(option.name for option in usage.options(command))
        assert offers(typed, f"cpuwhy {command} -") == names
    assert offers(typed, "cpuwhy --") == offers(typed, "cpuwhy explain --")


@pytest.mark.parametrize(
    "line, choices",
    [
        ("waits --stacks", "all auto none"),
        ("waits --reason", "child io lock memory net other parked pipe poll timer"),
        ("waits --unwind", "dwarf fp"),
        ("waits --backend", "bpf perf user"),
        ("threads --by", "cgroup comm parent process role"),
        ("top --by", "cgroup parent process thread"),
        ("latency -s", "avg max pid runtime switch"),
        ("export --format", "folded perfetto pprof sqlite"),
        ("export --format pprof --kind", "cpu off-cpu wall"),
    ],
)
def test_choices_are_those_that_the_program_takes(typed, line, choices):
    assert offers(typed, f"cpuwhy {line} ") == choices.split()
    for choice in choices.split():
        # A value that it does not know is refused before a live option beside a file is.
        words = *line.split(), choice, "-o", "out", "-i", "nonesuch"
        is_live = line.endswith(("--unwind", "--backend"))
        reason = "for a live trace" if is_live else "nonesuch"
        assert reason in refusal(*words, status=2 if is_live else 1)


def test_fields_are_those_that_can_be_sorted_by(typed):
    fields = offers(typed, "cpuwhy threads --sort ")
    assert {"queued", "slices", "tid"} <= set(fields) and not {"comm", "waited_for"} & set(fields)
    assert {"cpu", "comm"} <= set(offers(typed, "cpuwhy top --sort "))
    fields = "blocked count max open p99 per_second threads waiters"
    assert offers(typed, "cpuwhy waits --sort ") == fields.split()


def test_what_a_tab_makes_of_a_line(typed):
    for line, rest in [
        ("cpuwhy runq", "lat "),
        ("~/cpuwhy runq", "lat "),
        ("cpuwhy --no-s", "ave "),
        ("cpuwhy -p 1 --stacks n", "one "),
        ("cpuwhy waits --stacks=n", "one "),
        ("cpuwhy latency --sort max,r", "untime "),
        ("cpuwhy threads --blame --pa", "th "),
        ("cpuwhy -i mi", "ne.trace "),
        ("cpuwhy cpus --input=mi", "ne.trace "),
        ("cpuwhy record -fo mi", "ne.trace "),
        ("cpuwhy cpus -i my", "\\ traces/"),
        ("cpuwhy cpus -i my\\ traces/", "one.trace "),
        ("cpuwhy cpus -i 'my traces/", "one.trace' "),
        ("cpuwhy watch -o m", "y\\ traces/"),
        ("cpuwhy cpus mi", "ne.trace "),
        ("cpuwhy mi", "ne.trace "),
        ("cpuwhy waits --reason lock,me", "mory "),
        ("cpuwhy info mi", "ne.trace "),
        ("cpuwhy diff mine.trace mi", "ne.trace "),
        ("cpuwhy profile -g -- workloa", "d "),
        ("cpuwhy -- workload --marks mi", "ne.trace "),
        # No file, option or command belongs in these places.
        ("cpuwhy record mi", ""),
        ("cpuwhy cpus -d ", ""),
        ("cpuwhy cpus -- true --js", ""),
        ("cpuwhy nonesuch --js", ""),
    ]:
        assert typed(line + TAB) == line + rest
    assert typed("cpuwhy cpus --unwind=" + TAB + "f" + TAB) == "cpuwhy cpus --unwind=fp "
    assert typed("cpuwhy waits --symfs=" + TAB) == "cpuwhy waits --symfs=my\\ traces/"
