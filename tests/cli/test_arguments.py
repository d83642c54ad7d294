"""A file as a plain argument, threads by name, clock times, and the order and choice of waits."""

import json
import os
import shutil
from datetime import datetime, timezone
from pathlib import Path

import orders
import pytest
from ftrace import Text
from scene import Scene
from support import MS, SECOND, WORKLOAD, refusal, report, run, series, threads

REPORTS = """
    explain whatif stalls cpus threads irqs waits idle cpudist runqlat offcputime timehist latency
    profile audit info
""".split()
MIDNIGHT_NS = int(datetime(2026, 3, 2, tzinfo=timezone.utc).timestamp()) * SECOND
TOKYO = {**os.environ, "TZ": "JST-9"}


@pytest.fixture(scope="module")
def content():
    """Its four seconds begin two before midnight in UTC."""
    scene = orders.Orders()
    scene.trace.info["realtime_offset_ns"] = MIDNIGHT_NS - 2 * SECOND
    return scene.content()


@pytest.fixture
def trace(save, content):
    return save(content)


@pytest.mark.parametrize(
    "words", [*REPORTS, "top -b", "view -o -", "export --format folded", "metrics"]
)
def test_a_plain_file_is_the_input(trace, words):
    assert run(*words.split(), trace).stdout == run(*words.split(), "-i", trace).stdout != ""


def test_the_default_command_takes_a_file_first_or_last(trace):
    expected = run("-i", trace, "-p", "orders").stdout
    assert run(trace, "-p", "orders").stdout == run("-p", "orders", trace).stdout == expected


def test_a_dash_is_standard_input(trace):
    with open(trace) as content:
        assert len(report("cpus", "-", stdin=content)["cpus"]) == 2


def test_a_file_goes_anywhere_among_times_and_counts(trace):
    shutil.copy(trace, "2026.trace")
    for words in (trace, 1, 3), (1, trace, 3), (1, 3, trace), ("2026.trace", 1, 3):
        assert len(series("runqlat", *words)) == 3
    assert report("offcputime", trace, 1)["end_ns"] == SECOND


def test_a_number_stays_an_id_or_a_time_though_a_file_has_that_name(trace):
    for name in "2", "4412":
        shutil.copy(trace, name)
    assert len(series("runqlat", 2, trace)) == 2
    assert len(series("runqlat", "./2")) == 1
    assert set(threads(trace, "-t", 4411, 4412)) == {4411, 4412}


def test_a_program_without_dashes_is_not_run():
    assert "write -- before it" in refusal("threads", WORKLOAD)
    Path("notes").write_text("no trace\n")
    assert "write --" not in refusal("notes")


def test_threads_by_name(trace, save):
    assert set(threads(trace, "-t", "worker-1")) == {orders.SECOND}
    assert set(threads(trace, "-t", "worker-0,5200")) == {orders.FIRST, orders.GZIP}
    assert set(threads(trace, "-t", "orders")) == {orders.SERVER}
    paths = [report("threads", trace, "--path", "-t", t)["path"] for t in ("worker-1", 4412)]
    assert paths[0] == paths[1] != []
    pool = save(Scene({11: "a-very-long-nam", 12: "a-very-long-nam", 13: "a"}).end(10))
    assert set(threads(pool, "-t", "a-very-long-name")) == {11, 12}


@pytest.mark.parametrize(
    "time, start_ms, end_ms",
    [
        ("2026-03-01 23:59:59 UTC", 1000, 2000),
        ("20260302T000000Z", 2000, 3000),
        ("2026-03-01T23:59:59.25Z,2026-03-02T00:00:00.5Z", 1250, 2500),
        ("23:59:59,00:00:01 UTC", 1000, 3000),
        ("08:59:59,09:00:01", 1000, 3000),
        ("2026-03-02 09:00:01 JST", 3000, 4000),
        ("09:00:00.1", 2100, 2200),
        ("08:59", 0, 2000),
        ("09:00:00,", 2000, 4000),
        ("+0.5,09:00:00", 500, 2000),
    ],
)
def test_clock_times(trace, time, start_ms, end_ms):
    result = report("cpus", trace, "--time", time, env=TOKYO)
    assert (result["start_ns"], result["end_ns"]) == (start_ms * MS, end_ms * MS)


def test_the_times_that_watch_prints_hold_its_moment(trace):
    words = "--when", "queued>1ms", "-p", "orders", "-o", "spool"
    incident = json.loads(run("watch", trace, "--json", *words).stdout.splitlines()[0])
    printed = " ".join(Path(incident["explanation"]).read_text().split())
    stamp = Path(incident["recording"]).stem.removeprefix("cpuwhy-")
    for time in printed.partition("That was at ")[2].partition(". ")[0], stamp:
        result = report("cpus", incident["recording"], "--time", time, env=TOKYO)
        assert result["start_ns"] <= incident["to_ns"] < result["end_ns"]
        assert result["end_ns"] - result["start_ns"] <= SECOND


def test_clock_times_that_do_not_fit(trace, save):
    line = refusal("cpus", trace, "--time", "23:59:59", env=TOKYO)
    assert "at 2026-03-01 23:59:58 UTC, or 08:59:58 local time" in line
    assert "ends at 2026-03-02 00:00:02 UTC" in refusal("cpus", trace, "--time", "00:01Z")
    assert "must come after" in refusal("cpus", trace, "--time", "00:00:01,00:00:00Z", status=2)
    text = save(Text().switch(0, 0, 0, "R", 11).mark(10))
    assert "does not tell the time of day" in refusal("cpus", text, "--time", "10:00:00")


def test_a_missing_plus_is_suggested(save):
    text = save(Text().switch(0, 0, 0, "R", 11).mark(3000))
    assert refusal("cpus", text, "--time", "1,2.5").endswith("write --time +1,+2.5")
    assert refusal("cpus", text, "--time", ",500ms").endswith("write --time ,+0.5")
    assert "write --time +1,\n" in run("cpus", text, "--time", "1,").stderr
    assert "write --time" not in refusal("cpus", text, "--time", "98,99")
    for meant in "0,", "99,101", "1,101", "+1,2":
        assert not run("cpus", text, "--time", meant).stderr


@pytest.mark.parametrize("field", ["blocked_ns", "count", "per_second", "waiters", "max_ns"])
def test_waits_are_sorted_before_they_are_limited(trace, field):
    values = [site[field] or 0 for site in report("waits", trace)["sites"]]
    rows = report("waits", trace, "--sort", field.removesuffix("_ns"), "--limit", 3)["sites"]
    assert [site[field] for site in rows] == sorted(values, reverse=True)[:3]


def test_waits_by_reason(trace):
    rows = report("waits", trace)["sites"]
    result = report("waits", trace, "--reason", "lock", "--reason", "poll")
    assert result["sites"] == [site for site in rows if site["reason"] in ("lock", "poll")]
    assert result["counts"]["sites"] == 2
    assert "blocked for such a reason" in run("waits", trace, "--reason", "memory").stdout
