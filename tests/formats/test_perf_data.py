"""perf.data in each of its forms, made by a generator, by perf itself, and by other projects."""

import gzip
import os
import re
import subprocess
from pathlib import Path

import pytest
from ftrace import Text
import perf_data
from perf_data import PerfData
from recording import PRIORITY, SWITCH, events
from support import (
    WORKLOAD,
    cannot_run,
    corpus,
    cpus,
    refusal,
    report,
    run,
    terms_ms,
    threads,
)

A, B, C = 11, 12, 21
FORMS = {
    "plain": {},
    "pipe": dict(pipe=True),
    "zstd": dict(zstd=81),
    "zstd 2 in a pipe": dict(zstd=83, pipe=True),
    "big-endian": dict(order=">"),
    "32-bit": dict(long=4, attr=80),
    "32-bit big-endian": dict(order=">", long=4),
    "big-endian pipe": dict(order=">", pipe=True, zstd=81),
    "a later attribute": dict(attr=256),
    "a vendor's kernel": dict(vendor=True),
}


def scenario(trace):
    """As perf writes it: a CPU at a time, so not in the order of time."""
    trace.switch(0, 0, B, "S", A).irq(1, 2, 0).switch(4, 0, A, "R+", B)
    trace.switch(0, 1, 0, "R", C).end_round()
    trace.switch(6, 0, B, "D", A).switch(10, 0, A, "X", 0)
    return trace.waking(3, 1, B).switch(12, 1, C, "R", 0).end_round()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike(save, form):
    trace = save(scenario(PerfData(**FORMS[form])))
    result = report("threads", "-i", trace)
    assert {row["comm"]: (row["pid"], terms_ms(row)) for row in result["threads"]} == {
        "task11": (10, {"running": 7, "interrupted": 1, "queued": 2}),
        "task12": (10, {"running": 2, "queued": 1, "blocked": 9}),
        "task21": (20, {"running": 12}),
    }
    assert result["source"]["hostname"] == "board" and not any(result["quality"].values())
    assert report("irqs", "-i", trace)["irqs"][0]["name"] == "eth0"


@pytest.mark.parametrize("form", ["perf.data", "text", "trace-cmd"])
def test_a_priority_is_told_when_it_is_new(save, form):
    switches = [(A, 120, B, -1), (B, -1, A, 120), (A, 49, 0, 120)]
    trace, text = PerfData(), ""
    for ms, (prev, prev_prio, next, next_prio) in enumerate(switches):
        trace.priorities = {prev: prev_prio, next: next_prio}
        trace.switch(ms, 0, prev, "S", next)
        text += f"a-{prev} [000] 1.00{ms}: sched_switch: " + (
            f"prev_comm=a prev_pid={prev} prev_prio={prev_prio} prev_state=S ==> "
            f"next_comm=a next_pid={next} next_prio={next_prio}\n"
            if form == "text"
            else f"a:{prev} [{prev_prio}] S ==> a:{next} [{next_prio}]\n"
        )
    run("record", "-i", save(trace if form == "perf.data" else text), "-o", "out")
    told = [(e.kind, e.tid, e.value) for e in events(Path("out")) if e.kind in (PRIORITY, SWITCH)]
    assert told == [
        (PRIORITY, A, 121),
        (PRIORITY, B, 0),
        (SWITCH, B, 0),
        (SWITCH, A, 0),
        (PRIORITY, A, 50),
        (SWITCH, 0, 0),
    ]


def test_a_long_file_reads_as_text_does(save):
    """The tids share their low bits, by which recent tasks are found."""
    tids = [A + 1024 * n for n in range(5)]
    trace, text = PerfData(), Text()
    for n in range(80_000):
        for each in trace, text:
            each.switch(n / 64, 0, tids[n % 5], "R", tids[(n + 1) % 5])
        if n % 100 == 0:
            trace.end_round()
    ours, theirs = save(trace), save(text)
    for words in [], ["-d", "5ms"]:
        assert {tid: terms_ms(row) for tid, row in threads(ours, *words).items()} == {
            tid: terms_ms(row) for tid, row in threads(theirs, *words).items()
        }


def test_other_tracepoints_show_who_runs_and_when_the_trace_ends(save):
    trace = PerfData().switch(0, 0, A, "R", B).switch(1, 0, B, "R", A).lost(2, 0, 1)
    trace.end_round().end_round().end_round().runtime(2.0625, 0).switch(3, 0, A, "R", B)
    trace.end_round().end_round().end_round().waking(4, 0, C).runtime(4.0625, 0)
    assert terms_ms(cpus(save(trace))[0]) == {"task": 3, "unknown": 1.0625}


def test_it_converts_to_a_recording(save):
    trace = save(scenario(PerfData()))
    run("record", "-i", trace, "-o", "out")
    assert threads("out") == threads(trace)


@pytest.mark.parametrize("order", "<>")
def test_a_loss_is_a_gap_on_its_cpu(save, order):
    trace = PerfData(order).switch(0, 0, 0, "R", A).switch(0, 1, 0, "R", B).lost(8, 1, 77)
    result = report("cpus", "-i", save(trace.switch(8, 1, B, "S", 0).switch(9, 0, A, "S", 0)))
    assert [terms_ms(row) for row in result["cpus"]] == [{"task": 9}, {"unknown": 8, "idle": 1}]
    assert result["quality"]["lost_events"] == 77


def test_both_modes_can_come_through_a_pipe(save):
    for pipe in True, False:
        with subprocess.Popen(["cat", save(scenario(PerfData(pipe=pipe)))], stdout=-1) as cat:
            assert report("info", "-", stdin=cat.stdout)["counts"]["switches"] == 6


def threads_folder(trace, files, **form):
    """As --threads writes it: a file for every so many CPUs, with no rounds."""
    folder = Path(f"threads-{files}")
    folder.mkdir()
    records, trace.records = trace.records, []
    (folder / "data").write_bytes(trace.content(flags=1 << 24))
    for number in range(files):
        part = PerfData(**form)
        mine = [record for record in records if record[0] == 9 and record[40] % files == number]
        part.records = sorted(mine, key=lambda record: record[40])
        (folder / f"data.{number}").write_bytes(part.data())
    trace.records = records
    return folder


def two_cpus(switches):
    trace = PerfData()
    trace.rings = 2
    for n in range(switches):
        trace.switch(n, 0, A + n % 2, "R", B - n % 2)
        if n % 3 == 0:
            trace.switch(n + 0.5, 1, C * (n % 2), "R", C - C * (n % 2))
    return trace


@pytest.mark.parametrize("files, zstd", [(2, None), (2, 81), (1, None)])
def test_the_folder_of_threads_reads_as_one_file_does(save, files, zstd):
    """It is long enough for several turns at each file."""
    trace = two_cpus(9000)
    folder = threads_folder(trace, files, zstd=zstd)
    for path in folder, folder / "data":
        assert not any(report("cpus", "-i", path)["quality"].values())
        assert threads(path) == threads(save(trace))


def test_a_file_that_is_missing_from_the_folder_is_named():
    folder = threads_folder(two_cpus(9), 2)
    (folder / "data.0").unlink()
    assert "events in data.0 are missing" in refusal("-i", folder)


def test_a_cut_in_one_file_of_the_folder_costs_only_its_cpu():
    folder = threads_folder(two_cpus(10), 2)
    os.truncate(folder / "data.0", 5 * 128 + 30)
    assert "data.0 is cut off at byte 640" in run("cpus", "-i", folder).stderr
    assert [terms_ms(row) for row in cpus(folder).values()] == [
        {"task": 4, "unknown": 5.5},
        {"unknown": 0.5, "task": 6, "idle": 3},
    ]


def test_the_folder_of_kcore_has_the_kernels_symbols():
    text = 0xFFFFFFFF81000000
    trace = PerfData(chains=True).mmap(None, 0, -1, text, "[kernel.kallsyms]_text", text, mode=1)
    trace.switch(0, 0, A, "S", 0, kernel=[text + 0x110]).switch(4, 0, 0, "R", A)
    Path("folder/kcore_dir").mkdir(parents=True)
    Path("folder/data").write_bytes(trace.content())
    symbols = {"_text": 0, "take_nap": 0x100, "_etext": 0x200}
    lines = [f"{text + offset:x} T {name}\n" for name, offset in symbols.items()]
    Path("folder/kcore_dir/kallsyms").write_text("".join(lines))
    assert run("offcputime", "-f", "-i", "folder").stdout == "task11;take_nap 4000\n"


@pytest.mark.parametrize("options", ["--threads", "--threads -z", "--threads=package"])
def test_perfs_own_folder_has_the_switches_that_perf_counts(options):
    if os.geteuid() != 0:
        cannot_run("perf needs root to record the scheduler")
    script = f"""set -e
        perf sched record -N {options} -o folder -- sleep 0.1
        perf script -i folder -F event | grep -c sched_switch
    """
    count = int(run("--mount", "sh", "-c", script, program="unshare").stdout)
    source = report("info", "folder")
    assert source["counts"]["switches"] == count and not source["quality"]["damaged_parts"]


def test_a_file_without_scheduler_events_is_told_what_to_record(save):
    assert "perf sched record" in refusal("-i", save(PerfData().irq(0, 1, 0)))


def test_public_files():
    for row in corpus("perf/"):
        path = row["trace"]
        if row["sched_switch"] == "0":
            assert "no sched:sched_switch" in refusal("threads", "-i", path)
            assert "no scheduler events" in run("-i", path).stdout
            continue
        counts = report("info", path)["counts"]
        assert (counts["switches"], counts["samples"]) == (
            int(row["sched_switch"]),
            int(row["SAMPLE"]),
        )
        assert report("explain", "-i", path)["cpus"]


@pytest.mark.parametrize("options", ["-o perf.data", "-g -z -o perf.data", "-o - > perf.data"])
def test_perfs_own_file_reads_as_its_own_text_does(options):
    if os.geteuid() != 0:
        cannot_run("perf needs root to record the scheduler")
    script = f"""set -e
        perf sched record -e 'irq:*' {options} -- sh -c '"$0" lock -d 0.5 >&2' "$1"
        perf script -i perf.data --ns -G -F comm,pid,tid,cpu,time,event,trace > perf.txt
    """
    # perf mounts tracefs if it finds none, which must not outlast the test.
    run("--mount", "sh", "-c", script, "sh", WORKLOAD, program="unshare")
    source = report("info", "perf.data")
    if source["quality"]["truncated"]:
        # -z has left the last events unwritten, and perf script goes on as if it had not.
        assert "-z" in options and not source["quality"]["damaged_parts"]
        lines = Path("perf.txt").read_text(errors="surrogateescape").splitlines(keepends=True)
        times = [int("".join(re.search(r" (\d+)\.(\d{9}):", line).groups())) for line in lines]
        kept = [line for line, time in zip(lines, times) if time <= source["end_ns"]]
        Path("perf.txt").write_text("".join(kept), errors="surrogateescape")
    ours, theirs = (
        report("threads", "-i", name, "-p", "workload") for name in ("perf.data", "perf.txt")
    )
    assert {"worker", "holder", "ticker"} <= {row["comm"] for row in ours["threads"]}
    assert ours["threads"] == theirs["threads"]
    assert cpus("perf.data") == cpus("perf.txt")


def test_an_event_that_was_given_twice_counts_once(save):
    class Twice(PerfData):
        TWIN = 999

        def attribute(self, id):
            return super().attribute(perf_data.SWITCH if id == self.TWIN else id)

        def switch(self, *details):
            record = super().switch(*details).records[-1]
            self.records.append(record[:32] + self.pack("Q", self.TWIN) + record[40:])
            return self

    twice, once = Twice(), PerfData()
    twice.formats[Twice.TWIN] = twice.formats[perf_data.RUNTIME]
    twice.layouts[Twice.TWIN] = twice.layouts[perf_data.RUNTIME]
    for trace in twice, once:
        trace.switch(0, 0, B, "S", A).switch(4, 0, A, "R+", B).switch(5, 0, B, "S", A)
    assert threads(save(twice)) == threads(save(once))


def test_the_end_that_perf_left_unwritten_costs_only_itself(save):
    trace = PerfData(zstd=81).switch(0, 0, B, "S", A).switch(9, 0, A, "S", B)
    trace.switch(1, 1, 0, "R", C).switch(6, 1, C, "S", 0).switch(8, 1, 0, "R", C)
    trace.records[-1] = trace.records[-1][:24]
    trace = save(trace)
    assert "`perf record -z` can leave unwritten" in run("cpus", "-i", trace).stderr
    assert terms_ms(cpus(trace)[1]) == {"unknown": 1, "task": 5}


@pytest.mark.parametrize("pipe", [False, True])
def test_a_file_that_is_read_ahead_gives_what_a_stream_of_it_does(save, pipe):
    trace = PerfData(pipe=pipe).switch(0, 0, 0, "R", A)
    for ms in range(1, 101, 2):
        trace.switch(ms, 0, A, "R+", B).switch(ms + 1, 0, B, "R+", A)
        trace.records += [trace.record(200, bytes(60_000 + 8 * ms))]
        trace.end_round()
    content = trace.content()
    assert len(content) > 5 << 19
    assert terms_ms(threads(save(content))[A]) == {"running": 50, "queued": 50}
    if pipe:
        cut = content[:-100_000]
        whole, streamed = (report("threads", "-i", save(c)) for c in (cut, gzip.compress(cut, 1)))
        assert whole["quality"]["truncated"] and whole["threads"] == streamed["threads"]
