"""Reads a command's output with `select`, which is to `poll` with no timeout or to `block`."""

import os
import select
import subprocess
import sys

way, *command = sys.argv[1:]
output, into = os.pipe()
job = subprocess.Popen(command, stdout=into)
os.close(into)
while True:
    ready, _, _ = select.select([output], [], [], 0 if way == "poll" else None)
    if ready and not os.read(output, 65536):
        sys.exit(job.wait())
