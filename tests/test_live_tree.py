"""The process tree of real programs."""

import os
import signal
import subprocess

from live import on_all, recorder, started
from support import threads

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
