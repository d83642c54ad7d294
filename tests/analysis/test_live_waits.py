"""Waits, stacks and quotas on this machine, against what the workload knows of itself."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import recording as rec
from live import act, between, need_root, need_two_cpus, on_all, on_whole_machine, quota
from live import started, tid_named
from support import BUILD, MS, SECOND, WORKLOAD, by, cannot_run, causes, chain, cpus, findings
from support import build, report, run, sites, threads

# What the rest of the machine may do to any workload.
NOISE = set("steal stall events-lost tick-aliasing interrupt-theft single-cpu-saturated".split())
# syscall() makes no frame and leaves the frame pointer alone, so that nap() is passed over.
DIVE = """
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
void nap(void) { syscall(SYS_nanosleep, &(struct timespec){0, 200000000}, NULL); }
void dive(int depth) { depth > 1 ? dive(depth - 1) : nap(); }
void begin(int depth) { dive(depth); }
int main(int count, char **words) { begin(atoi(words[1])); }
"""
ASTRAY = """
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int main(void) {
    long junk[] = {-1, -1, -1}, call = SYS_nanosleep;
    struct timespec nap = {0, 200000000};
    asm volatile("mov %%2, %%%%rbp; syscall" : "+a"(call) : "D"(&nap), "d"((void *)(%s)), "S"(0L)
                 : "rcx", "r11", "memory");
    _exit(0);
}
"""


def own_findings(trace):
    return [finding for finding in findings(trace) if finding["id"] not in NOISE]


def ids(trace):
    return [finding["id"] for finding in own_findings(trace)]


def of_waits(trace):
    """Those that no neighbour on this machine can bring about."""
    return set(ids(trace)) - {"preempted", "oversubscribed", "idle-while-queued"}


def test_idle_time_goes_to_the_lock_and_not_to_the_ticker():
    trace, marks = act("lock", "-d", 1.2)
    first, *_ = causes(trace, "-C", marks[0][0].cpu).values()
    assert first["cause"] == "lock"
    assert chain(first)[:2] == [("worker", "lock"), ("holder", "timer")]
    assert (first["chain"][2]["tid"], first["chain"][2]["reason"]) == (None, "timer")

    lock = sites(trace)[0]
    assert (lock["reason"], lock["object"], lock["function"]) == ("lock", "contended", "take_turns")
    assert int(lock["address"], 16) and lock["stack"][-1].startswith("clone")
    assert own_findings(trace)[0]["id"] == "lock-contention"


@on_whole_machine
def test_a_parked_pool_is_no_lock(backend):
    trace, _ = act("pool", "-d", 0.7, record=backend)
    (pool,) = [site for site in sites(trace) if site["threads"] > 4]
    assert pool["reason"] == "parked"
    assert "perf" in backend or pool["object"].startswith("queue_has_work")
    assert not of_waits(trace)
    roles = report("threads", "-i", trace, "--by", "role")["threads"]
    assert sorted(row["threads"] for row in roles if row["comm"] == "pool") == [1, 8]


def test_a_file_has_its_whole_path_however_soon_it_is_closed():
    deep = Path.cwd().joinpath(*["folder"] * 30)
    deep.mkdir(parents=True)
    script = """for i in 1 2 3; do
        for path in "$@"; do dd if=/dev/zero of="$path" count=1 conv=fsync; rm "$path"; done
    done"""
    run("record", "-o", "dd.trace", "--", "sh", "-c", script, "sh", "journal", deep / "log")
    flushes = [site for site in sites("dd.trace") if site["call"] == "fsync"]
    if not flushes:
        cannot_run("the temporary folder is on a file system that flushes without waiting")
    cut, whole = sorted({each["name"] for site in flushes for each in site["objects"]})
    assert whole == str(Path.cwd() / "journal")
    assert re.fullmatch(r"\.\.\.(/folder)+/log", cut)


def test_a_writer_that_flushes_waits_for_io_on_its_file():
    trace, ((mark, *_),) = act("fsync", "-d", 1)
    io = [site for site in sites(trace) if site["reason"] == "io" and site["call"] == "fsync"]
    if not io:
        cannot_run("the temporary folder is on a file system that flushes without waiting")
    assert io[0]["object"] == str(Path.cwd() / "workload.log")
    idle = causes(trace, "-C", mark.cpu)
    assert max(idle.keys() - {"no-work", "wake-latency"}, key=lambda c: idle[c]["idle_ns"]) == "io"
    assert of_waits(trace) == {"io-wait"}
    assert not of_waits(act("fsync", "-d", 1, "--period", "200ms")[0])


def test_a_spinner_under_a_quota_is_throttled_and_nobody_is_blamed():
    with quota(10) as (enter, throttled_ns):
        trace, ((first, *_, last),) = act("spin", "-d", 1.5, under=enter)
        kernels_ns = throttled_ns()
    row = threads(trace, *between(first, last))[first.tid]
    assert row["throttled_ns"] / (row["wall_ns"] - row["unknown_ns"]) == pytest.approx(
        0.88, abs=0.1
    )
    whole = threads(trace)[first.tid]
    assert whole["throttled_ns"] == pytest.approx(kernels_ns, abs=whole["unknown_ns"] + 200 * MS)
    finding, *others = own_findings(trace)
    assert (finding["id"], others) == ("cgroup-throttled", [])
    assert "cpuwhy-test" in finding["subject"]["cgroup"]


def test_a_quota_that_is_not_reached_raises_nothing():
    with quota(80) as (enter, _):
        trace, _ = act("periodic", "--period", "5.3ms", "-d", 0.7, under=enter)
    assert not of_waits(trace)
    assert not any(row["throttled_ns"] for row in threads(trace).values())


def test_spinners_pinned_beside_an_idle_cpu():
    need_two_cpus()
    trace, marks = act("spin", "--threads", 4, "--cpus", 1, "-d", 1)
    stage = max(os.sched_getaffinity(0))
    idle_ns = sum(row["idle_ns"] for cpu, row in cpus(trace).items() if cpu != stage)
    first = own_findings(trace)[0]
    if idle_ns < 0.4 * SECOND:  # others kept the other CPUs busy
        assert first["id"] in ("oversubscribed", "idle-while-queued")
    else:
        assert (first["id"], first["evidence"]["affinity"]) == ("idle-while-queued", str(stage))
        assert "affinity" in first["title"]
        elsewhere = causes(trace)["queued-elsewhere"]
        assert elsewhere["forbidden_ns"] > 0.9 * elsewhere["idle_ns"]


def test_a_pinned_spinner_that_has_its_cpu_to_itself_is_not_held_back():
    trace, ((mark, *_),) = act("spin", "-d", 0.5)
    if threads(trace)[mark.tid]["queued_ns"] >= 100 * MS:
        cannot_run("other programs took the spinner's CPU")
    assert ids(trace) == []


def test_a_real_time_preemptor():
    if os.geteuid() != 0:
        cannot_run("a real-time thread needs root")
    trace, (victim, hog) = act("hog", "-d", 1)
    first = own_findings(trace)[0]
    assert (first["id"], first["subject"]["tid"]) == ("preempted", victim[0].tid)
    assert first["evidence"]["preemptor_tid"] == hog[0].tid
    assert first["impact_ns"] == pytest.approx(hog[-1].cpu_ns - hog[0].cpu_ns, rel=0.25)


def deadline_act(*words, record=()):
    need_root()
    if len(os.sched_getaffinity(0)) < os.cpu_count():
        cannot_run("a deadline thread must be free to use every CPU")
    trace, ((first, *_, last),) = act(
        "deadline", "--cpus", os.cpu_count(), "-d", 0.4, *words, record=record
    )
    return trace, threads(trace, *between(first, last))[first.tid]


@on_all
@pytest.mark.parametrize("work", ["1ms", "400ms"])
def test_a_deadline_thread_is_not_starved(backend, work):
    trace, row = deadline_act("--work", work, record=backend)
    assert not [f for f in own_findings(trace) if f["subject"].get("tid") == row["tid"]]
    if "bpf" in backend:
        paced_ns = row["blocked_ns" if work == "1ms" else "throttled_ns"]
        assert paced_ns > 0.6 * (row["wall_ns"] - row["running_ns"] - row["unknown_ns"])


def test_a_storm_of_yields():
    assert "switch-storm" in ids(act("yield", "-d", 0.5)[0])
    assert "switch-storm" not in ids(act("yield", "--work", "100us", "-d", 0.5)[0])


def test_every_one_of_20000_stacks_is_kept():
    # The sanitizers make the reader several times slower, and it falls further behind.
    room = ["--buffer", "256M"] if "sanitized" in BUILD.name else []
    trace, ((mark, *_),) = act("maze", record=["--stacks", "all", *room])
    result = report("offcputime", "-i", trace, "-t", mark.tid, "-U", "--state", 1)
    ways = {
        tuple(frame for frame in row["stack"] if frame.startswith("turn_"))
        for row in result["stacks"]
        if row["stack"] and "nap" in row["stack"] and row["stack"][-1].startswith("clone")
    }
    # The kernel may itself skip a switch; the ledger counts each such.
    quality = result["quality"]
    assert 20000 - quality["missed_switches"] - quality["missed_wakeups"] <= len(ways) <= 20000
    assert {len(way) for way in ways} == {15} and not quality["lost_events"]
    assert not any(row["inferred_ns"] for row in result["stacks"])


@on_whole_machine
def test_two_paths_of_equal_depth_get_their_shares_from_samples(backend):
    output = run("record", *backend, "-o", "paths", "--", WORKLOAD, "paths", "-d", 3).stdout
    truth = float(re.search(r"long_path has ([\d.]+)", output)[1])
    (site,) = [site for site in sites("paths") if site["reason"] == "timer"]
    long_ns = sum(row["blocked_ns"] for row in site["stacks"] if "long_path" in row["stack"])
    short_ns = sum(row["blocked_ns"] for row in site["stacks"] if "short_path" in row["stack"])
    assert long_ns + short_ns == site["blocked_ns"]
    assert site["inferred_ns"] > 0 or "perf" in backend  # which takes all at a lower rate
    assert long_ns / site["blocked_ns"] == pytest.approx(truth, abs=0.12)


def test_threads_that_were_asleep_before_the_trace_have_a_reason_and_a_stack():
    with started("sleep", 60) as sleeper, started("cat", stdin=subprocess.PIPE) as reader:
        for process, name in (sleeper, "sleep"), (reader, "cat"):
            tid_named(process.pid, name)
        result = report("waits", "-d", 0.2, "-p", f"{sleeper.pid},{reader.pid}")
    rows = by("comm", [site for site in result["sites"] if site["threads"] > 0.5])
    assert (rows["sleep"]["reason"], rows["cat"]["reason"]) == ("timer", "pipe")
    nap = rows["sleep"]
    assert any("nanosleep" in frame for frame in nap["stack"][: nap["kernel_frames"]])
    assert "__libc_start_main" in nap["stack"] or os.geteuid() != 0


def test_a_program_that_is_gone_before_its_stack_is_read_and_one_without_stacks():
    script = "for i in 1 2 3 4 5; do sleep 0.002; done"
    naps = [s for s in report("waits", "--", "sh", "-c", script)["sites"] if s["reason"] == "timer"]
    assert naps and all("clock_nanosleep" in site["stack"] for site in naps)
    assert all("__libc_start_main" in site["stack"] for site in naps)

    result = report("waits", "--stacks", "none", "--", "sleep", 0.05)
    (nap,) = [site for site in result["sites"] if site["reason"] == "timer"]
    assert (nap["call"], nap["stack"]) == ("clock_nanosleep", None)
    assert "stacks" in result["source"]["unseen"]


def user_frames_by_pointers(*command):
    result = report("waits", "--stacks", "all", "--unwind", "fp", "--", *command)
    (nap,) = [site for site in result["sites"] if site["reason"] == "timer"]
    return nap["stack"][nap["kernel_frames"] :]


def test_frame_pointers_give_at_least_the_innermost_frame():
    assert user_frames_by_pointers("sleep", 0.05)[0] == "clock_nanosleep"


@pytest.mark.parametrize("value", ["0", "1", "(char *)junk + 1"])
def test_what_cannot_be_a_frame_pointer_is_not_followed(has_bpf, value):
    if os.uname().machine != "x86_64":
        pytest.skip("its program is written for x86-64")
    program = build("astray", ASTRAY % value, "-fno-omit-frame-pointer")
    assert user_frames_by_pointers(program) == ["main"]


@pytest.mark.parametrize("depth", [1, 40, 300])
def test_frame_pointers_give_every_caller_up_to_the_limit(has_bpf, depth):
    frames = user_frames_by_pointers(build("dive", DIVE, "-fno-omit-frame-pointer"), depth)
    if depth < 127:
        assert frames[: depth + 3] == ["syscall", *["dive"] * depth, "begin", "main"]
    else:
        assert frames == ["syscall", *["dive"] * 126, "[truncated]"]


def test_a_recording_holds_frames_and_no_stack_memory():
    secret = "a-secret-that-lives-on-the-stack"
    run(
        "record",
        "--stacks",
        "all",
        "-o",
        "trace",
        "--",
        "sleep",
        0.05,
        env={**os.environ, "S": secret},
    )
    payloads = b"".join(chunk.payload for chunk in rec.chunks(Path("trace").read_bytes()))
    assert b"clock_nanosleep" in payloads and secret.encode() not in payloads
