"""Debian's nginx, compressing a page for wrk: healthy, and with each of three faults."""

import getpass
import os
import random
import socket
from pathlib import Path

import pytest
from hosting import CROWDED, explain_under_wrk, had_an_idle_cpu, two_cpus
from live import AHEAD, need_two_cpus, quota, started, wait_for
from support import ROOT

pytestmark = pytest.mark.usefixtures("has_bpf")

NGINX = ROOT / "build-static" / "nginx" / "usr" / "sbin" / "nginx"
CONFIG = """
daemon off; user {user}; pid pid; worker_processes {workers}; {more}
events {{}}
http {{
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    access_log off; gzip on; gzip_comp_level 6;
    server {{ listen 127.0.0.1:{port} reuseport; root .; }}
}}
"""


def serve(workers=2, words=40_000, more="", under=(), paced=False):
    assert NGINX.exists(), "run `make test-all`, which unpacks nginx"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    Path("index.html").write_text(
        " ".join(map(str, random.Random(1).sample(range(10**6), words)))
    )
    config = CONFIG.format(user=getpass.getuser(), workers=workers, more=more, port=port)
    Path("nginx.conf").write_text(config)
    command = [*under, *AHEAD, NGINX, "-p", Path.cwd(), "-e", "log", "-c", "nginx.conf"]
    with two_cpus(), started(*command) as master:
        try:
            children = Path(f"/proc/{master.pid}/task/{master.pid}/children")
            wait_for(lambda: len(children.read_text().split()) == workers)
            pids = children.read_text().split()
            return explain_under_wrk(f"http://127.0.0.1:{port}/", pids, paced)
        finally:
            master.terminate()  # a kill would leave its workers
            master.wait()


def test_a_paced_load_is_healthy():
    assert serve(words=100, paced=True) == []


def test_workers_pinned_to_one_cpu():
    need_two_cpus()
    cpu = min(os.sched_getaffinity(0))
    first = serve(more=f"worker_cpu_affinity {1 << cpu:b} {1 << cpu:b};")[0]
    if first["id"] == "oversubscribed":
        assert first["subject"]["cpu"] == cpu and not had_an_idle_cpu()
    else:
        assert (first["id"], first["evidence"]["affinity"]) == ("idle-while-queued", str(cpu))


def test_32_workers_are_too_many():
    assert serve(workers=32)[0]["id"] == CROWDED


def test_a_quota():
    with quota(30) as (enter, read_throttled_ns):
        first = serve(under=enter)[0]
        assert read_throttled_ns() > 0
    assert (first["id"], first["title"]) == ("cgroup-throttled", "A CPU quota holds back nginx")
