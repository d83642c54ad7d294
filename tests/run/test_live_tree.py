"""The process tree of real programs."""

import os
import signal
import subprocess
from pathlib import Path

from live import on_all, on_whole_machine, recorder, started
from support import on_cpu_ns, report, run, threads

# Its first line is the pid of a grandchild. Then it runs a new one for each line that it reads.
SHELL = """
(sleep 100 & echo $!; wait) &
while read line; do sh -c 'sh -c "echo \\$\\$"; true'; done
"""


@on_all
def test_a_tree_has_old_and_new_descendants(backend):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with started("sh", "-c", SHELL, **pipes) as shell:
        old = int(shell.stdout.readline())
        try:
            with recorder("tree.trace", *backend, "--tree", shell.pid) as tracer:
                print(file=shell.stdin, flush=True)
                new = int(shell.stdout.readline())
                tracer.send_signal(signal.SIGINT)
                assert tracer.wait() == 0
        finally:
            os.kill(old, signal.SIGKILL)
    rows = threads("tree.trace")
    assert {shell.pid, old, new} <= rows.keys()
    assert {row["comm"] for row in rows.values()} == {"sh", "sleep"}


@on_whole_machine
def test_a_scripts_commands_are_one_row_under_its_starter(backend):
    script = Path("check.sh")
    script.write_text("#!/bin/sh\nfor i in 1 2 3; do echo / | xargs ls -d; done\n")
    script.chmod(0o755)
    agent = "sh", "-c", "./check.sh; ./check.sh; true"
    run("record", "-o", "agent.trace", *backend, "--stacks", "none", "--", *agent)
    rows = report("top", "-i", "agent.trace", "-d", 600)["threads"]
    each = report("top", "-i", "agent.trace", "-d", 600, "-H")["threads"]
    assert sum(map(on_cpu_ns, rows)) == sum(map(on_cpu_ns, each))
    starter, commands = sorted(rows, key=lambda row: row["short_lived"])
    assert (commands["ppid"], commands["script"]) == (starter["pid"], "check.sh")
    assert commands["short_lived"] == len(each) - 1 == 2 * (1 + 3 * 3)
