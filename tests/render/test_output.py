"""What the reports print: text, JSON and CSV, scopes and parts, and bcc's layout."""

import re

import pytest
import recording as rec
from ftrace import Text
from support import CPUWHY, MS, SECOND, by, cpus, histogram, report, run, series, table, threads

A, B, C = 11, 12, 13


@pytest.fixture
def trace(save):
    text = Text({A: "alpha", B: "beta", C: "gamma"}, pids={B: A})
    text.switch(0, 0, 0, "R", A).switch(0, 1, 0, "R", C).irq(1, 1.5, 0).irq(1.5, 1.75, 1)
    text.waking(2, 0, B).switch(3, 0, A, "R", B).switch(3.003, 0, B, "S", A)
    return save(text.switch(6.003, 0, A, "X", 0).irq(7, 8, 0, "soft", 1).mark(10))


@pytest.mark.parametrize(
    "command, key, fields",
    [
        (
            "cpus",
            "cpus",
            "cpu wall_ns task_ns hardirq_ns softirq_ns idle_ns unknown_ns steal_ns switches"
            " procstat_busy_ns",
        ),
        (
            "threads",
            "threads",
            "tid pid comm wall_ns running_ns interrupted_ns queued_ns throttled_ns blocked_ns"
            " unknown_ns slices preemptions migrations procstat_cpu_ns",
        ),
        ("cpudist", "histograms", "pid tid comm unit count total_ns buckets"),
        ("runqlat", "histograms", "pid tid comm unit count total_ns buckets"),
        ("explain", "findings", "id severity subject impact_ns summary evidence advice"),
    ],
)
def test_the_json_contract(save, command, key, fields):
    text = Text().switch(0, 0, 0, "R", A).mark(0, 1).mark(1000)
    result = report(command, "-i", save(text))
    assert result["schema"] == 1 and "unseen" in result["source"]
    assert {"lost_events", "truncated"} <= result["quality"].keys()
    assert set(fields.split()) <= result[key][0].keys()


@pytest.mark.parametrize("command", ["cpus", "threads", "irqs"])
def test_csv_has_the_same_rows_as_json(trace, command):
    rows = report(command, "-i", trace)[command]
    as_text = [{k: "" if value is None else str(value) for k, value in r.items()} for r in rows]
    assert table(command, "-i", trace) == as_text


def test_csv_has_a_row_for_each_nested_row(trace):
    rows = table("cpudist", "-i", trace)
    assert [
        (r["low"], r["high"], r["buckets_count"]) for r in rows if r["buckets_count"] != "0"
    ] == [
        ("2", "3", "1"),
        ("2048", "4095", "2"),
    ]
    rows = table("threads", "-i", trace, "--blame", "-t", B)
    assert [(r["waited_for_comm"], r["waited_for_queued_ns"]) for r in rows] == [("alpha", str(MS))]


def test_a_series_in_csv_has_one_header(trace):
    rows = table("cpus", "-i", trace, "-C", 0, "--interval", "4ms")
    assert [(int(r["start_ns"]) % SECOND, int(r["wall_ns"])) for r in rows] == [
        (0, 4 * MS),
        (4 * MS, 4 * MS),
        (8 * MS, 2 * MS),
    ]


def test_the_text_of_cpus(trace):
    assert run("cpus", "-i", trace).stdout.splitlines()[-4:] == [
        "CPU    TASK  HARDIRQ  SOFTIRQ    IDLE  UNKNOWN    BUSY  TOP-SAYS   STEAL  SWITCHES",
        "  0   55.0%     5.0%    10.0%   30.0%     0.0%   70.0%         -       -         4",
        "  1   97.5%     2.5%     0.0%    0.0%     0.0%  100.0%         -       -         1",
        "all   76.3%     3.8%     5.0%   15.0%     0.0%   85.0%         -       -         5",
    ]


def test_the_text_of_blame(trace):
    lines = run("threads", "-i", trace, "-t", B, "--blame").stdout.splitlines()
    assert lines[-2].split() == "12 11 beta 0.0% - 0.003 0.000 1.000 - 8.997+ 0.000 1 0 0".split()
    assert lines[-1].split() == "waited 1.000 ms 100% for alpha[11]".split()


def test_irqs(trace):
    rows = by("name", report("irqs", "-i", trace)["irqs"])
    picked = ("kind", "cpu", "count", "total_ns", "on_threads_ns", "max_ns")
    assert {name: [row[key] for key in picked] for name, row in rows.items()} == {
        "eth0": ["hardirq", None, 2, 750_000, 750_000, 500_000],
        "TIMER": ["softirq", 0, 1, MS, 0, MS],
    }
    assert len(report("irqs", "-i", trace, "--per-cpu")["irqs"]) == 3
    assert [row["total_ns"] for row in report("irqs", "-i", trace, "-t", C)["irqs"]] == [250_000]


def test_scopes(trace):
    assert (
        threads(trace, "-t", f"{A},{C}").keys() == threads(trace, "-t", A, "-t", C).keys() == {A, C}
    )
    assert threads(trace, "-C", 1).keys() == {C}
    assert cpus(trace, "-C", "1-7").keys() == {1}
    assert cpus(trace, "-p", "gamma") == cpus(trace)
    assert histogram("cpudist", trace, "-C", 1)["count"] == 0


def test_sort_and_limit(trace):
    assert list(threads(trace)) == [C, A, B]
    assert list(threads(trace, "--sort", "queued", "--limit", 2)) == [B, A]
    assert list(threads(trace, "--sort", "tid")) == [A, B, C]


def test_time_is_half_open(trace):
    assert cpus(trace, "--time", "100.003,100.006003")[0]["switches"] == 2
    assert cpus(trace, "--time", "+3ms,+6.003ms") == cpus(trace, "--time", "100.003,100.006003")
    assert cpus(trace, "--time", ",+3ms") == cpus(trace, "-d", "3ms")
    assert cpus(trace, "--time", "+3ms,+5")[0]["wall_ns"] == 7 * MS
    assert histogram("cpudist", trace, "--time", "+6ms,")["total_ns"] == 3 * MS


def machine():
    known = [(A, A, "a", rec.RUNNABLE, 0), (B, B, "b", rec.SLEEPING, 0)]
    trace = rec.Recording().snapshot(0, {0: A}, known).add(0, rec.WINDOW)
    trace.add(0, rec.CGROUP, tid=A, name="/app/web").add(0, rec.CGROUP, tid=B, name="/apple")
    trace.add(0, rec.CGROUP, tid=B, flags=1, name="/batch").add(0, rec.PIDNS, tid=A, value=77)
    trace.add(MS, rec.FORK, current=A, tid=C, value=C, name="c").add(MS, rec.WAKEUP_NEW, tid=C)
    trace.switch(2 * MS, 0, A, rec.RUNNABLE, C).switch(3 * MS, 0, C, rec.DEAD, A)
    for n in range(3):
        trace.add(n * SECOND, rec.COUNTER, flags=rec.FREQUENCY, value=n * 1000)
        trace.procstat(n * SECOND, 0, user=n * 300 * MS, idle=n * 600 * MS, steal=n * 100 * MS)
        trace.add(n * SECOND, rec.COUNTER, tid=A, flags=rec.THREAD_CPU, value=(5 + n) * 900 * MS)
    return trace


def test_cgroups(save):
    trace = save(machine())
    assert threads(trace, "--cgroup", "/app").keys() == {A, C}
    assert threads(trace, "--cgroup", "/sys/fs/cgroup/app/web/").keys() == {A, C}
    assert threads(trace, "--cgroup", "/sys/fs/cgroup/cpu,cpuacct/batch").keys() == {B}
    assert histogram("runqlat", trace, "-c", "/app")["count"] == 2
    assert "pidns = 77\n" in run("runqlat", "-i", trace, "--pidnss").stdout


def test_what_top_would_have_said(save):
    trace = save(machine())
    row = cpus(trace)[0]
    assert (row["procstat_busy_ns"], row["steal_ns"], row["frequency_khz"]) == (
        600 * MS,
        200 * MS,
        1500,
    )
    assert re.search(r" 100\.0% +30\.0% +10\.0% ", run("cpus", "-i", trace).stdout)
    parts = series("threads", "-i", trace, "--interval", "1s", "-t", A)
    assert [part["threads"][0]["procstat_cpu_ns"] for part in parts] == [900 * MS] * 2
    assert threads(trace)[B]["procstat_cpu_ns"] == 0


def test_readings_of_another_stretch_of_time_are_not_shown(save):
    trace = save(machine())
    for part in "+0.2,+0.7", "+0.8,+1.2", "+0.9,+1.9":
        assert cpus(trace, "--time", part)[0]["procstat_busy_ns"] is None
        assert threads(trace, "--time", part)[A]["procstat_cpu_ns"] is None


def test_bccs_layout(trace):
    assert run("cpudist", "-i", trace, "-mLe", "-t", A).stdout.splitlines() == [
        "",
        "",
        "tid = 11 alpha",
        "     msecs               : count    distribution",
        "         0 -> 1          : 0        |                                        |",
        "         2 -> 3          : 2        |****************************************|",
        "p50 = 3.000 ms, p90 = 3.000 ms, p99 = 3.000 ms, max = 3.000 ms",
        "",
        "avg = 3 msecs, total: 6 msecs, count: 2",
        "",
    ]
    assert "\npid = 11 alpha\n" in run("cpudist", "-i", trace, "-P").stdout


def test_why_splits_each_bucket(trace):
    lines = run("cpudist", "-i", trace, "-m", "--why").stdout.splitlines()
    assert lines[1].split()[-3:] == ["preempted", "blocked", "exited"]
    assert [line.split()[-3:] for line in lines[2:4]] == [["0", "1", "0"], ["1", "0", "1"]]
    waits = histogram("runqlat", trace)["buckets"]
    assert [(b["low"], b["preempted"], b["blocked"]) for b in waits if b["count"]] == [
        (2, 1, 0),
        (512, 0, 1),
    ]


def test_the_idle_task_is_off_the_cpu_while_it_is_busy(trace):
    with_idle, without = (histogram("cpudist", trace, flags) for flags in ("-OI", "-O"))
    assert with_idle["total_ns"] - without["total_ns"] == 6_003_000


def test_interval_and_count(trace):
    assert len(series("runqlat", "-i", trace, "2ms", 3)) == 3
    assert len(series("runqlat", "-i", trace, "2ms", 99999999)) == 5
    assert run("runqlat", "-i", trace, "-T", "5ms").stdout.splitlines()[1] == "100.005000"


@pytest.mark.parametrize("name", ["cpudist", "runqlat"])
def test_a_symlink_runs_the_command_of_its_name(trace, tmp_path, name):
    (tmp_path / name).symlink_to(CPUWHY)
    linked = run("-m", "-i", trace, "5ms", "2", program=tmp_path / name)
    assert linked.stdout == run(name, "-m", "-i", trace, "5ms", "2").stdout != ""


@pytest.mark.parametrize(
    "name, in_json, in_csv, on_terminal",
    [
        ("=1+1", "=1+1", "'=1+1", "=1+1"),
        ("@cmd", "@cmd", "'@cmd", "@cmd"),
        ('a,"b"\\', 'a,"b"\\', 'a,"b"\\', 'a,"b"\\'),
        ("\x1b[2J\n", "\x1b[2J\n", r"\x1b[2J\x0a", r"\x1b[2J\x0a"),
        ("\x9b1m", "\x9b1m", r"\xc2\x9b1m", r"\xc2\x9b1m"),
        (
            "\udcc0\udc80\udcf4\udc90\udc80\udc80",
            "\ufffd" * 6,
            *[r"\xc0\x80\xf4\x90\x80\x80"] * 2,
        ),
        ("caf\udce9 名\udce5", "caf\ufffd 名\ufffd", r"caf\xe9 名\xe5", r"caf\xe9 名\xe5"),
    ],
)
def test_names_stay_text(save, name, in_json, in_csv, on_terminal):
    trace = rec.Recording().snapshot(0, {0: A, 1: 0}, [(A, A, name, rec.RUNNABLE, 0)])
    trace.add(0, rec.WINDOW).end = SECOND
    trace = save(trace)
    assert threads(trace)[A]["comm"] == in_json
    assert table("threads", "-i", trace)[0]["comm"] == in_csv
    assert table("explain", "-i", trace)[0]["title"].startswith(in_csv)
    for words in ["threads"], ["cpudist", "-L"], ["explain"]:
        output = run(*words, "-i", trace).stdout
        assert on_terminal in output and not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", output)
