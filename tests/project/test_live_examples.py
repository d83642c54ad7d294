"""The docs' examples that trace, each cut short and turned on a workload of ours."""

import os

import re

import examples
import pytest
from live import started
from support import WORKLOAD


@pytest.fixture(scope="module")
def scope():
    with started(WORKLOAD, "lock", "-d", "10m") as server:
        cpu = max(os.sched_getaffinity(0))
        yield {"--pid": server.pid, "--tid": server.pid, "--cpu": cpu, "--cgroup": "/"}


@pytest.mark.parametrize("example", examples.distinct(live=True), ids=examples.name_of)
def test_an_example_runs(example, scope):
    command, _, program = examples.parts(example)
    # The last --duration counts, but offcputime's operand takes its place.
    values = scope | {"--run": "true"} | ({None: "50ms"} if command == "offcputime" else {})
    has_operand = command == "offcputime" and re.search(r" \d+$", examples.name_of(example))
    added = [] if program or has_operand or command == "doctor" else ["--duration", "50ms"]
    examples.run_with(example, values, added)
