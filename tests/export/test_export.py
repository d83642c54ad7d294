"""Each export, read back, has the ledger's totals; and no failure costs a good file."""

import collections
import contextlib
import os
import pty
import re
import resource
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest
import recording as rec
from exported import HOSTILE, Perfetto, export, folded_lines, pprof_samples, troubled
from ftrace import Text
from live import on_all, started, wait_for
from perf_profile import Profile
from sampled import Sampled, busy
from scene import HOLDER, PID, WORKER, Scene, queue_of, sleeping_holder, stack
from support import CPU_TERMS, CPUWHY, MS, ROOT, THREAD_TERMS, cpus, on_cpu_ns, refusal, report
from support import run, table

FORMATS = ["perfetto", "pprof", "folded", "sqlite"]
WAITS = ["queued_ns", "throttled_ns", "blocked_ns"]
PART = ["--time", "+2ms,+7.000001ms"]
# A seed, how many CPUs, and the options of both the export and the ledger.
CASES = [
    (0, 1, []),
    (1, 3, []),
    (2, 4, []),
    (3, 2, PART),
    (4, 3, ["-p", 500]),
    (6, 2, ["-p", 500, *PART]),
]

Case = collections.namedtuple("Case", "trace words threads cpus has_ties")


@pytest.fixture(scope="module", params=CASES, ids=lambda case: f"seed{case[0]}")
def case(request, tmp_path_factory):
    seed, count, words = request.param
    trace = troubled(seed, count, tmp_path_factory.mktemp("troubled"))
    threads = report("threads", "-i", trace, *words)["threads"]
    for row, as_text in zip(threads, table("threads", "-i", trace, *words)):
        row["comm"] = re.sub("^'(?==)", "", as_text["comm"]) or None
    assert all(sum(row[term] for row in threads) for term in THREAD_TERMS)
    return Case(trace, words, threads, cpus(trace, *words), seed % 2)


@contextlib.contextmanager
def database(trace, *words):
    with contextlib.closing(sqlite3.connect(export("sqlite", trace, *words))) as db:
        db.row_factory = sqlite3.Row
        yield db


def rows(db, query, *values):
    return [tuple(row) for row in db.execute(query, values)]


def sums(pairs):
    total = collections.Counter()
    for key, value in pairs:
        total[key] += value
    return +total


def off_cpu_ns(row):
    return sum(row[term] or 0 for term in WAITS)


KINDS = {"cpu": on_cpu_ns, "off-cpu": off_cpu_ns, "wall": lambda row: row["wall_ns"]}


def tiled_ns(intervals, start_ns, end_ns):
    """Their time by state, once they are seen to leave no hole and not to overlap."""
    for interval in intervals:
        assert interval["start_ns"] == start_ns
        start_ns += interval["duration_ns"]
        assert interval["end_ns"] == start_ns
    assert start_ns == end_ns
    return sums((interval["state"], interval["duration_ns"]) for interval in intervals)


def test_sqlite_has_each_threads_life(case):
    fields = ["tid", "pid", "comm", "wall_ns", *THREAD_TERMS, "slices", "preemptions", "migrations"]
    with database(case.trace, *case.words) as db:
        assert not rows(db, "PRAGMA foreign_key_check")
        threads = db.execute("SELECT * FROM threads WHERE in_scope").fetchall()
        stored, expected = (
            collections.Counter(tuple(row[field] for field in fields) for row in each)
            for each in (threads, case.threads)
        )
        assert stored == expected
        assert len(rows(db, "SELECT DISTINCT thread_id FROM intervals")) == len(threads)
        for thread in threads:
            query = "SELECT * FROM intervals WHERE thread_id = ? ORDER BY start_ns, end_ns"
            own = db.execute(query, [thread["id"]]).fetchall()
            terms = tiled_ns(own, thread["start_ns"], thread["end_ns"])
            terms["interrupted"] = sum(each["interrupted_ns"] or 0 for each in own)
            terms["running"] -= terms["interrupted"]
            assert [terms[term[:-3]] for term in THREAD_TERMS] == [thread[t] for t in THREAD_TERMS]
            assert sum(each["ended_by"] is not None for each in own) == thread["slices"]
        assert sums(rows(db, "SELECT tid, time_ns FROM stack_times")) == sums(
            (row["tid"], row["wall_ns"]) for row in case.threads
        )
        sites = report("waits", "-i", case.trace, *case.words)["sites"]
        reasons = rows(db, "SELECT reason, duration_ns FROM intervals WHERE state = 'blocked'")
        assert sums(reasons) == sums((site["reason"], site["blocked_ns"]) for site in sites)


def test_sqlite_has_each_cpus_window(case):
    with database(case.trace, *case.words) as db:
        about = dict(rows(db, "SELECT * FROM trace"))
        assert rows(db, f"SELECT cpu, {','.join(CPU_TERMS)}, switches FROM cpus") == [
            tuple(row[key] for key in ["cpu", *CPU_TERMS, "switches"]) for row in case.cpus.values()
        ]
        for cpu, row in case.cpus.items():
            query = "SELECT * FROM cpu_intervals WHERE cpu = ? ORDER BY start_ns, end_ns"
            own = db.execute(query, [cpu]).fetchall()
            terms = tiled_ns(own, about["start_ns"], about["end_ns"])
            terms -= sums((each["state"], each["irq_ns"]) for each in own)
            terms += sums(rows(db, "SELECT kind, duration_ns FROM interrupts WHERE cpu = ?", cpu))
            terms["task"] = terms["running"]
            assert [terms[term[:-3]] for term in CPU_TERMS] == [row[term] for term in CPU_TERMS]


def test_pprof_and_folded_have_the_ledgers_totals(case):
    samples = pprof_samples(export("pprof", case.trace, *case.words))
    for kind, time_ns in KINDS.items():
        assert sums(((int(s["tid"]), s.get("thread")), s[kind]) for s in samples) == sums(
            ((row["tid"], row["comm"]), time_ns(row)) for row in case.threads
        )
        lines = folded_lines(export("folded", case.trace, "--kind", kind, *case.words))
        assert sums((frames[0], ns) for frames, ns in lines) == sums(
            ((row["comm"] or "thread").replace(";", r"\x3b"), time_ns(row)) for row in case.threads
        )
    for term in [*WAITS, "unknown_ns"]:
        expected = sum(row[term] for row in case.threads)
        assert sum(each["wall"] for each in samples if each["state"] == term[:-3]) == expected
        assert sum(ns for frames, ns in lines if frames[-1] == f"[{term[:-3]}]") == expected


def test_perfetto_has_the_ledgers_totals(case):
    """Events of one time on two CPUs have no order, so then a reused tid's threads may mingle."""
    trace = Perfetto(export("perfetto", case.trace, *case.words))
    everyone = report("threads", "-i", case.trace, *(PART if PART[0] in case.words else []))

    def who(tid, pid, name):
        return tid if case.has_ties else (tid, pid, name)

    for term in [*WAITS, "unknown_ns"]:
        assert sums(
            (who(thread.tid, thread.pid, thread.name), ns)
            for thread in trace.threads
            for name, ns in thread.slices.items()
            if name.startswith(term[:-3])
        ) == sums((who(row["tid"], row["pid"], row["comm"]), row[term]) for row in case.threads)
    assert sums((thread.tid, thread.scheduled_ns) for thread in trace.threads) == sums(
        (row["tid"], on_cpu_ns(row)) for row in everyone["threads"]
    )
    with database(case.trace, *case.words) as db:
        hit = "SELECT cpu, irq_ns FROM cpu_intervals WHERE state = ?"
        in_threads, in_unknown = (sums(rows(db, hit, state)) for state in ("running", "unknown"))
    for cpu, row in case.cpus.items():
        shown = trace.cpus[cpu]
        assert (shown["hardirq"], shown["softirq"]) == (row["hardirq_ns"], row["softirq_ns"])
        assert shown["threads"] - in_threads[cpu] == row["task_ns"]
        assert trace.track_ns[f"Unknown on CPU {cpu}"] - in_unknown[cpu] == row["unknown_ns"]
    if case.has_ties:
        return
    assert all(thread.states["Running"] == thread.scheduled_ns for thread in trace.threads)
    # Perfetto's own states go on through unknown time, so only those without any must agree.
    sure = [thread for thread in trace.threads if thread.slices and not thread.slices["unknown"]]
    assert sure
    for thread in sure:
        thread.enter(None, everyone["end_ns"])
        assert thread.states["R"] == thread.slices["queued"] + thread.slices["throttled"]


def test_perfetto_shows_wakers_states_and_processes(save):
    trace = Perfetto(export("perfetto", save(sleeping_holder(2, ticks=False, held="io"))))
    worker, holder = (next(t for t in trace.threads if t.tid == tid) for tid in (WORKER, HOLDER))
    assert (worker.name, worker.pid, trace.processes[PID]["cmdline"]) == ("worker", PID, "server")
    assert worker.wakers == [0, HOLDER, 0, HOLDER]
    assert (worker.slices["blocked: lock"], worker.states["Running"]) == (196 * MS, 3 * MS)
    assert holder.states["D"] == holder.slices["blocked: io"] == 196 * MS


def test_perfetto_does_not_show_a_gap_as_running(save):
    text = Text().switch(0, 0, 0, "R", 11).irq(1, 2, 0).lost(0, 9).switch(7, 0, 11, "S", 0).mark(9)
    trace = Perfetto(export("perfetto", save(text)))
    (thread,) = trace.threads
    assert +thread.states == {"Running": 2 * MS, "N": 5 * MS}
    assert thread.slices == {"unknown": 5 * MS, "blocked: other": 2 * MS}
    assert trace.track_ns == {"Unknown on CPU 0": 5 * MS}


@pytest.mark.parametrize("first_is_seen", [False, True])
def test_perfetto_follows_a_thread_through_exec(save, first_is_seen):
    scene = Scene({WORKER: "worker", **({PID: "server"} if first_is_seen else {})}, cpus=2)
    scene.start(1, WORKER).sleep(2, "io").start(3, WORKER)
    if first_is_seen:
        scene.start(3, PID, cpu=1).switch(4, 1, 0, rec.DEAD)
    scene.add(5, rec.EXEC, tid=PID, value=WORKER).add(5, rec.NAME, tid=PID, name="new")
    scene.running[0] = PID
    shown = Perfetto(export("perfetto", save(scene.sleep(6, "io").end(9))))
    assert sum(thread.scheduled_ns for thread in shown.threads) == (4 + first_is_seen) * MS
    assert sum(thread.slices["blocked: io"] for thread in shown.threads) == 4 * MS
    assert {t.tid: t.name for t in shown.threads}[PID] == "new"
    assert len(shown.threads) == 1 + first_is_seen


def test_stacks_and_wakers(save):
    scene = Sampled({PID: "server", WORKER: "worker"}).start(0, WORKER)
    scene.samples(0, 30, 3, "parse", "main").samples(30, 40, 1, "send", "main")
    scene.sleep(40, "io", call="fsync", on="/data/log", frames=stack("commit", "main"))
    trace = save(scene.wake(90, WORKER, irq="disk").switch(95, 0, WORKER).end(95))
    assert run("export", "--format", "folded", "-i", trace).stdout.splitlines() == [
        "worker;main;parse 30000000",
        "worker;main;send 10000000",
    ]
    assert folded_lines(export("folded", trace, "--kind", "off-cpu", "-t", WORKER)) == [
        ("worker main commit schedule [blocked]".split(), 50 * MS),
        ("worker main commit schedule [queued]".split(), 5 * MS),
    ]
    longest = pprof_samples(export("pprof", trace, "-t", WORKER))[0]
    assert longest == {
        **{"cpu": 0, "off-cpu": 50 * MS, "wall": 50 * MS, "state": "blocked"},
        **{"thread": "worker", "tid": "11", "pid": "10", "stack": ["schedule", "commit", "main"]},
    }
    with database(trace, "-t", WORKER) as db:
        query = "SELECT reason, call, object, waker_irq, function, folded FROM intervals"
        assert rows(db, query + " JOIN stacks ON id = stack_id WHERE state = 'blocked'") == [
            ("io", "fsync", "/data/log", "disk", "commit", "main;commit;schedule")
        ]


def test_a_profile_without_switches_counts_samples(save):
    path = save(Profile(hz=100).samples(0, 1000, 100).samples(0, 1000, 30, tid=11, cpu=1))
    assert sum(sample["samples"] for sample in pprof_samples(export("pprof", path))) == 130
    result = run("export", "--format", "folded", "-i", path, "-p", 11)
    assert result.stdout.endswith(" 30\n") and "count samples" in result.stderr
    for words in ["perfetto"], ["sqlite"], ["folded", "--kind", "wall"]:
        assert "no sched:sched_switch" in refusal(
            "export", "-i", path, "-o", "x", "--format", *words
        )


def test_a_window_without_a_switch_counts_time(save):
    trace = save(busy().samples(0, 10_000, 1000))
    lines = folded_lines(export("folded", trace, "--time", "+1,+3"))
    assert lines == [(["worker", "work"], 2000 * MS)]


def test_a_waker_outside_the_scope_has_a_name_and_no_totals(save):
    with database(save(sleeping_holder(1, ticks=False)), "-t", WORKER) as db:
        query = "SELECT comm, in_scope, wall_ns FROM intervals JOIN threads ON id = waker_id"
        assert rows(db, query) == [("holder", 0, None)]


def test_a_futex_has_the_reason_that_the_whole_trace_gives_it(save):
    for mutual, reason in (True, "lock"), (False, "parked"):
        with database(save(queue_of(4, mutual=mutual))) as db:
            assert rows(db, "SELECT DISTINCT reason FROM intervals WHERE call = 'futex'") == [
                (reason,)
            ]


def test_a_process_that_a_text_trace_names_late_is_whole(save):
    text = Text(pids={12: 11}).switch(0, 0, 0, "R", 11).waking(1, 0, 12).migrate(2, 0, 12, 0, 1)
    trace = save(text.switch(3, 1, 0, "R", 12).switch(4, 1, 12, "S", 0).mark(5))
    with database(trace, "-p", 11) as db:
        query = "SELECT sum(duration_ns) FROM intervals JOIN threads ON id = thread_id"
        assert rows(db, query + " WHERE tid = 12") == [(5 * MS,)]
        assert rows(db, "SELECT DISTINCT interrupted_ns, throttled_ns FROM threads") == [
            (None, None)
        ]


def test_one_cpu(save):
    text = Text().switch(0, 0, 0, "R", 11).switch(0, 1, 0, "R", 12).switch(1, 0, 11, "S", 0)
    text.waking(2, 1, 11).switch(4, 1, 12, "R", 11).switch(7, 1, 11, "S", 12).switch(
        8, 0, 0, "R", 13
    )
    trace = save(text.mark(10))
    assert sorted(folded_lines(export("folded", trace, "-C", 1, "--kind", "wall", "-t", 11))) == [
        (["task11", "[no stack]", "[blocked]"], 4 * MS),
        (["task11", "[no stack]", "[on-cpu]"], 4 * MS),
        (["task11", "[no stack]", "[queued]"], 2 * MS),
    ]
    shown = Perfetto(export("perfetto", trace, "-C", 1))
    assert {cpu: +times for cpu, times in shown.cpus.items()} == {1: {"threads": 10 * MS}}
    assert {t.tid: t.slices["running on another CPU"] for t in shown.threads} == {11: MS, 12: 0}
    with database(trace, "-C", 1) as db:
        assert rows(db, "SELECT DISTINCT cpu FROM cpu_intervals") == [(1,)]
        assert rows(db, "SELECT tid, wall_ns FROM threads ORDER BY 1") == [
            (11, 10 * MS),
            (12, 10 * MS),
        ]


def test_some_cpus_choose_threads_and_keep_their_totals(tmp_path):
    trace = troubled(2, 4, tmp_path)
    words = "-C", max(cpus(trace))
    threads = report("threads", "-i", trace, *words)["threads"]
    assert len(threads) < len(report("threads", "-i", trace)["threads"])
    samples = pprof_samples(export("pprof", trace, *words))
    for kind, time_ns in KINDS.items():
        assert sums((int(sample["tid"]), sample[kind]) for sample in samples) == sums(
            (row["tid"], time_ns(row)) for row in threads
        )
    with database(trace, *words) as db:
        query = "SELECT tid || state, duration_ns FROM intervals JOIN threads ON id = thread_id"
        assert sums(rows(db, "SELECT tid || state, time_ns FROM stack_times")) == sums(
            rows(db, query)
        )


def test_perfetto_leaves_no_thread_runnable_that_runs_on_another_cpu(save):
    text = Text().switch(0, 0, 0, "R", 13).switch(0, 1, 0, "R", 11).switch(1, 1, 11, "R", 12)
    text.switch(2, 0, 13, "S", 11).switch(3, 0, 11, "S", 0)
    text.waking(10, 1, 11).switch(11, 0, 0, "R", 11).switch(12, 0, 11, "S", 0)
    text.waking(20, 1, 11).switch(22, 1, 12, "R", 11).switch(25, 1, 11, "S", 12).mark(30)
    threads = {t.tid: t for t in Perfetto(export("perfetto", save(text), "-C", 1)).threads}
    assert (threads[11].states["R"], threads[11].slices["queued"]) == (2 * MS, 4 * MS)
    assert threads[12].states["R"] == threads[12].slices["queued"]


@pytest.mark.parametrize("name, text", HOSTILE.items(), ids=range(len(HOSTILE)))
def test_names_stay_text(save, name, text):
    frames = stack(name.strip(), kernel=())
    symbol = text.replace(r"\x0a", "")
    scene = Scene({PID: name}).add(0, rec.CGROUP, tid=PID, name=name).start(0, PID)
    scene.sleep(1, "io", call=name, on=name, frames=frames).add(2, rec.IRQ_ENTRY, name=name)
    trace = save(scene.wake(2, PID).add(3, rec.IRQ_EXIT).switch(3, 0, PID).end(4))

    with database(trace) as db:
        assert rows(db, "SELECT comm, program, cgroup FROM threads") == [(text,) * 3]
        assert rows(db, "SELECT call, object, waker_irq FROM intervals WHERE reason = 'io'") == [
            (text,) * 3
        ]
        assert rows(db, "SELECT symbol FROM frames") == [(symbol,)]
    shown = Perfetto(export("perfetto", trace))
    assert shown.threads[0].name == shown.processes[PID]["cmdline"] == text
    assert shown.irqs[text] == MS
    sample = next(s for s in pprof_samples(export("pprof", trace)) if s["state"] == "blocked")
    assert (sample["thread"], sample["stack"]) == (text, [symbol])
    escaped = [each.replace(";", r"\x3b") for each in (text, symbol, "[blocked]")]
    assert (escaped, MS) in folded_lines(export("folded", trace, "--kind", "off-cpu"))


@pytest.mark.parametrize("name", list(HOSTILE)[:4], ids=range(4))
def test_cgroups_and_symbols_stay_text_in_the_reports(save, name):
    name, text = name.strip(), HOSTILE[name].replace(r"\x0a", "")
    scene = Scene({PID: name}).add(0, rec.CGROUP, tid=PID, name=name).start(0, PID)
    trace = save(scene.sleep(1, "io", frames=stack(name, kernel=())).end(100))
    as_json = name.encode(errors="surrogateescape").decode(errors="replace")
    as_csv = "'" * name.startswith("=") + text
    for words, key, column in [
        (["threads", "--by", "cgroup"], "threads", "cgroup"),
        (["offcputime"], "stacks", "function"),
        (["offcputime"], "stacks", "comm"),
    ]:
        assert report(*words, "-i", trace)[key][0][column] == as_json
        assert table(*words, "-i", trace)[0][column] == as_csv
        for form in [], ["--json"], ["--csv"]:
            output = run(*words, *form, "-i", trace).stdout
            assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", output)
            assert text in output or form


def test_the_manuals_schema_and_queries(save):
    manual = (ROOT / "docs" / "cpuwhy-exports.5.scd").read_text()
    scene = sleeping_holder(3, held="io")
    scene.wake(290, PID, irq="eth0").add(291, rec.IRQ_ENTRY, name="eth0").add(292, rec.IRQ_EXIT)
    with database(save(scene)) as db:
        for (name,) in rows(db, "SELECT name FROM sqlite_master WHERE type != 'index'"):
            (section,) = re.findall(rf"^## {name}\n(.*?)^#", manual, re.MULTILINE | re.DOTALL)
            cells = re.findall(r"^_.*_(?=\n\t)", section, re.MULTILINE)
            columns = [row[1] for row in rows(db, f"PRAGMA table_info({name})")]
            assert re.findall(r"_(\w+)_", " ".join(cells)) == columns
        queries = re.findall(r"```\n(SELECT.*?)```", manual, re.DOTALL)
        answers = [rows(db, query) for query in queries]
    assert len(answers) >= 4 and all(answers)
    assert answers[0][0] == ("holder", "io", 3, 294.0)


@pytest.mark.parametrize(
    "words, message",
    [
        ([], "needs --format"),
        (["--format", "json"], "not 'json'"),
        (["--format", "folded", "--kind", "gpu"], "not 'gpu'"),
        (["--format", "sqlite", "--kind", "cpu"], "leave out --kind"),
        (["--format", "sqlite"], "give -o a file"),
        (["--format", "sqlite", "-o", "/dev/null"], "give -o a file"),
        (["--format", "pprof", "-e", "cycles"], "leave out -e"),
        (["--format", "pprof", "--interval", "1"], "no option --interval"),
    ],
)
def test_wrong_usage(save, words, message):
    assert message in refusal("export", "-i", save(busy()), *words, status=2)


@pytest.mark.parametrize("format", FORMATS[:2])
def test_binary_goes_to_a_pipe_but_not_to_a_terminal(save, format):
    words = ["export", "--format", format, "-i", save(busy())]
    with open(words[-1]) as trace:
        piped = subprocess.run([CPUWHY, *words[:-1], "-"], stdin=trace, capture_output=True)
    assert piped.stdout == export(format, words[-1]).read_bytes()
    ours, theirs = pty.openpty()
    with open(ours), open(theirs):
        assert "is a terminal" in refusal(*words, stdout=theirs, status=2)
        assert "is a terminal" in refusal(*words, "-o", os.ttyname(theirs), status=2)


def limit_files(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("format", FORMATS)
def test_a_failure_leaves_the_old_file(save, format):
    trace, junk = save(sleeping_holder(1, ticks=False)), save("not a trace\n")
    good = export(format, trace, "--kind", "wall") if format == "folded" else export(format, trace)
    content, files = good.read_bytes(), set(os.listdir())
    words = ["export", "--format", format, "-o", good, "-i"]
    refusal(*words, junk)
    assert "no thread 99" in refusal(*words, trace, "-t", 99)
    assert "is the input too" in refusal(*words, good)
    size = {"folded": 20}.get(format, len(content) - 1)
    assert f"cannot write {good}" in refusal(*words, trace, preexec_fn=limit_files(size))
    if format in ("perfetto", "sqlite"):
        assert "scratch file" in refusal(*words, trace, env={**os.environ, "TMPDIR": "/absent"})
    assert good.read_bytes() == content and set(os.listdir()) == files


def test_a_scratch_file_that_fills_up_is_an_error(save):
    words = ["export", "--format", "perfetto", "-o", "/dev/null", "-i", save(sleeping_holder(2))]
    assert "scratch file" in refusal(*words, preexec_fn=limit_files(1000))


def test_a_signal_leaves_no_draft(save):
    trace = save(
        Text().switch(0, 0, 0, "R", 11).content() + Text().irq(1, 1, 0).content() * 100_000
    )
    with started(CPUWHY, "export", "--format", "sqlite", "-i", trace, "-o", "db") as process:
        wait_for(lambda: len(os.listdir()) > 1)
        process.send_signal(signal.SIGINT)
        was_in_time = process.wait() == -signal.SIGINT
    assert set(os.listdir()) - {"db"} == {trace.name}
    assert was_in_time or Path("db").exists()


def test_the_file_behind_a_link_is_replaced(save):
    Path("file:real").write_text("old")
    Path("out.sqlite").symlink_to("file:real")
    with database(save(busy())) as db:
        assert rows(db, "SELECT count(*) FROM cpus") == [(1,)]
    assert Path("out.sqlite").is_symlink() and Path("file:real").stat().st_mode & 0o777 == 0o600


def test_the_longest_name_will_do(save):
    trace = save(busy())
    run("export", "--format", "sqlite", "-i", trace, "-o", "e" * 255)
    run("record", "-i", trace, "-o", "r" * 255)
    assert set(os.listdir()) == {trace.name, "e" * 255, "r" * 255}


@on_all
def test_a_live_program(backend):
    words = ["--format", "sqlite", "-o", "db", *backend, "--stacks", "none"]
    run("export", *words, "--", "sh", "-c", "sleep 0.1; true")
    with contextlib.closing(sqlite3.connect("db")) as db:
        threads = rows(db, "SELECT comm, id, wall_ns FROM threads WHERE in_scope ORDER BY 1")
        assert [comm for comm, _, _ in threads] == ["sh", "sleep"]
        assert threads[1][2] >= 100 * MS
        assert sums(rows(db, "SELECT thread_id, duration_ns FROM intervals")) == {
            id: wall_ns for _, id, wall_ns in threads
        }


@pytest.mark.parametrize("backend", ["user"], indirect=True)
def test_a_programs_output_stays_out_of_the_export(backend):
    with open("piped", "w") as out:
        result = run("export", "--format", "perfetto", *backend, "--", "echo", "hi", stdout=out)
    assert "hi\n" in result.stderr and "The program exited with status 0." in result.stderr
    assert [thread.name for thread in Perfetto(Path("piped")).threads] == ["echo"]
