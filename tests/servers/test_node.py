"""A Node.js service under wrk: healthy, and with each of three faults."""

import os
import subprocess

import pytest
from hosting import HERE, explain_under_wrk, first_of, two_cpus
from live import AHEAD, started

pytestmark = pytest.mark.usefixtures("has_bpf")


def serve(path, paced=False, pool=4):
    """The service's pid, and the warnings about it."""
    options = {"stdout": subprocess.PIPE, "env": {**os.environ, "UV_THREADPOOL_SIZE": str(pool)}}
    with two_cpus(), started(*AHEAD, "node", HERE / "service.js", **options) as node:
        url = f"http://127.0.0.1:{int(node.stdout.readline())}{path}"
        return node.pid, explain_under_wrk(url, [node.pid], paced)


def check_full_thread(found, part, key, pid):
    assert first_of(found)[part][key] == pid
    assert [finding["id"] for finding in found] == ["single-cpu-saturated"]


def test_light_requests_are_healthy():
    assert serve("/light", paced=True)[1] == []


def test_a_synchronous_call_blocks_the_loop():
    pid, (first, *_) = serve("/child")
    assert (first["id"], first["subject"]["tid"]) == ("event-loop-blocked", pid)
    assert "sleep[" in first["summary"] and "uv_run" in first["evidence"]["stack"]


def test_a_loop_that_computes_is_not_like_its_helpers():
    pid, found = serve("/heavy")
    check_full_thread(found, "subject", "tid", pid)


def test_a_pool_of_one_thread_holds_up_the_loop():
    pid, found = serve("/pool", pool=1)
    check_full_thread(found, "evidence", "waiter_tid", pid)
