"""What the tests of real programs share."""

import contextlib
import os
from pathlib import Path

from live import AHEAD, started
from support import cpus, findings, run

HERE = Path(__file__).parent
# What too many threads on `two_cpus` look like.
CROWDED = "oversubscribed" if os.cpu_count() <= 2 else "idle-while-queued"


@contextlib.contextmanager
def two_cpus():
    """The faults are sized for two CPUs, which the server and its clients share."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:2])
    yield
    os.sched_setaffinity(0, allowed)


def warnings(found):
    """Steal is the host's doing, and true whatever the server does."""
    return [f for f in found if f["severity"] != "info" and f["id"] != "steal"]


def had_an_idle_cpu():
    """In the last recording. Where other programs take it, no finding can speak of one."""
    rows = cpus("run.trace").values()
    return sum(row["idle_ns"] / row["wall_ns"] for row in rows) >= 0.6


def explain(*words, status=0):
    """The warnings about a recording. It is made again if other programs crowded ours out."""
    for _ in range(3):
        run("record", "-f", "-o", "run.trace", *words, status=status)
        found = warnings(findings("run.trace"))
        if not any("outside the scope" in finding["summary"] for finding in found):
            break
    return found


def explain_program(*words, status=0):
    with two_cpus():
        return explain("--", *AHEAD, *words, status=status)


def explain_under_wrk(url, pids, paced=False):
    """The warnings about a server that 16 clients keep busy, or ask about 500 times a second."""
    Path("pace.lua").write_text("function delay() return math.random(10, 50) end")
    wrk = ["wrk", "-t1", "-c16", "-d60", "-H", "Accept-Encoding: gzip"]
    with two_cpus(), started(*AHEAD, *wrk, *(["-s", "pace.lua"] if paced else []), url) as client:
        found = explain("-p", ",".join(map(str, pids)), "-d", 1.5)
        assert client.poll() is None
    return found
