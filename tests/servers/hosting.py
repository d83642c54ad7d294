"""What the tests of real programs share."""

import contextlib
import os
import re
from pathlib import Path

from live import AHEAD, started
from support import cannot_run, cpus, findings, run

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


def is_the_hosts(finding):
    """Steal, and one long wait for a shared disk or CPU, are true whatever the server does."""
    return finding["id"] == "steal" or (
        finding["id"] == "stall" and finding["evidence"]["cause"] != "running"
    )


def warnings(found):
    return [f for f in found if f["severity"] != "info" and not is_the_hosts(f)]


def had_an_idle_cpu():
    """In the last recording. Where other programs take it, no finding can speak of one."""
    rows = cpus("run.trace").values()
    return sum(row["idle_ns"] / row["wall_ns"] for row in rows) >= 0.6


def first_of(found):
    """The first finding, of a kind that needs an idle CPU."""
    if not found and not had_an_idle_cpu():
        cannot_run("other programs left no CPU idle")
    assert found
    return found[0]


def explain(*words, status=0):
    """The warnings about a recording."""
    run("record", "-f", "-o", "run.trace", *words, status=status)
    found = warnings(findings("run.trace"))
    if found and re.search(r"outside the scope; (?!wrk\[)", found[0]["summary"]):
        cannot_run(f"other programs crowded ours out: {found[0]['summary']}")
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
