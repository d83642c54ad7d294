"""What is particular to a back end, or to a place: containers, ordinary users and old kernels."""

import json
import os
import shutil
import tempfile

import pytest
from live import act, act_at_once, between, need_root, on, on_all, on_whole_machine, started
from live import tid_named
from support import BUILD, CPUWHY, MS, WORKLOAD, by, causes, chain, check_sums, refusal
from support import on_cpu_ns, report, run, sites, threads

pytestmark = pytest.mark.in_company

OUTSIDE = 10_000_000


@pytest.mark.alone
@pytest.mark.parametrize("words", ["spin --threads 3", "periodic --period 10ms --work 3ms"])
def test_recorders_at_once_agree_on_one_workload(words):
    need_root()
    traces, cast = act_at_once(["bpf", "bpf", "perf", "perf", "user"], *words.split(), "-d", 2)
    for first, *_, last in cast:
        first_row, *rows = (threads(trace, *between(first, last))[first.tid] for trace in traces)
        for row in rows:
            unknown_ns = first_row["unknown_ns"] + row["unknown_ns"]
            assert unknown_ns < row["wall_ns"] / 2
            assert abs(on_cpu_ns(row) - on_cpu_ns(first_row)) <= 0.03 * on_cpu_ns(row) + unknown_ns
            assert unknown_ns or row["slices"] == first_row["slices"]


def check_lock(trace, cpu):
    first, *_ = causes(trace, "-C", cpu).values()
    assert first["cause"] == "lock"
    assert chain(first)[:2] == [("worker", "lock"), ("holder", "timer")]


@pytest.mark.alone
@on("perf")
def test_the_lock_has_its_chain_and_its_stack_without_bpf(backend):
    trace, marks = act("lock", "-d", 1.2, record=backend)
    check_lock(trace, marks[0][0].cpu)
    lock = sites(trace)[0]
    assert (lock["function"], lock["object"]) == ("take_turns", "contended")
    assert lock["stack"][-1].startswith("clone")
    assert "net" not in [site["reason"] for site in sites(trace)]  # its wait for us to start it


@pytest.mark.alone
@on("perf")
def test_a_lock_is_known_without_the_c_librarys_symbols(backend):
    trace, marks = act("lock", "-d", 1.2, record=[*backend, "--small"])
    check_lock(trace, marks[0][0].cpu)


@pytest.mark.alone
@on("perf")
def test_threads_that_sleep_in_one_place_at_once_each_have_their_stack(backend):
    trace, _ = act("lock", "-d", 1, record=[*backend, "--stacks", "all"])
    rows = report("offcputime", "-i", trace, "--state", 1)["stacks"]
    held = [row for row in rows if row["comm"] == "holder"]
    assert (
        sum(row["off_cpu_ns"] for row in held if not row["stack"] or row["inferred_ns"]) < 100 * MS
    )


def test_a_diff_leaves_out_what_only_one_back_end_sees():
    for name in "bpf", "user":
        words = "--backend", name, "--", WORKLOAD, "lock", "-d", 0.5
        run("record", "-o", name, *words)
    result = report("diff", "bpf", "user")
    assert not {"queued", "blocked"} & {row["detail"] for row in result["changes"]}
    assert result["waits"] == []


@on("user")
def test_what_a_user_cannot_see_is_null_and_explained(backend):
    trace, _ = act("lock", "-d", 0.3, record=backend)
    for row in report("cpus", "-i", trace)["cpus"]:
        assert row["hardirq_ns"] is row["softirq_ns"] is row["idle_ns"] is None
    for row in threads(trace).values():
        assert row["interrupted_ns"] is row["throttled_ns"] is None
    for command in "explain", "cpus", "threads", "irqs", "waits", "idle", "runqlat":
        assert "Not in this trace" in run(command, "-i", trace).stdout, command


@pytest.fixture
def nobody():
    """Options that run a copy of cpuwhy as an ordinary user, beside a copy of the workload."""
    need_root()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        shutil.copy(WORKLOAD, folder)
        env = {**os.environ, "XDG_CACHE_HOME": folder}
        yield dict(
            program=shutil.copy(CPUWHY, folder), user=65534, group=65534, cwd=folder, env=env
        )


@pytest.mark.alone
def test_an_ordinary_user_traces_their_own_program(nobody):
    words = "--", "./workload", "spin", "--threads", 8, "-d", 1
    result = report("explain", *words, **nobody)
    assert result["source"]["backend"] == "user"
    assert "oversubscribed" in [finding["id"] for finding in result["findings"]]
    assert report("profile", *words, **nobody)["symbols"][0]["samples"] > 0


@on_all
def test_a_running_thread_is_found_by_its_name(backend):
    name = f"named-{os.getpid()}"
    with started(WORKLOAD, "periodic", "--name", name, "-d", "1m") as workload:
        tid = tid_named(workload.pid, name)
        rows = report("threads", *backend, "-t", name, "-d", 0.2)["threads"]
    assert [(row["tid"], row["comm"]) for row in rows] == [(tid, name)]


def test_a_program_that_its_user_may_not_read_is_unknown_and_not_idle(nobody):
    os.chmod(f"{nobody['cwd']}/workload", 0o711)
    outcome = run("threads", "--json", "--", "./workload", "spin", "-d", 0.5, **nobody)
    (row,) = check_sums(json.loads(outcome.stdout))["threads"]
    assert "setuid or unreadable" in outcome.stderr and row["unknown_ns"] > 490 * MS


@on("perf")
def test_the_soft_limit_on_files_is_no_obstacle(backend):
    words = "--nofile=20:", CPUWHY, "cpus", *backend, "-d", "10ms"
    assert "SWITCHES" in run(*words, program="prlimit").stdout


def test_an_ordinary_user_is_told_what_each_back_end_lacks(nobody):
    remedy = f"sudo setcap cap_bpf,cap_perfmon+ep {nobody['program']}"
    bpf, perf, user = refusal("cpus", **nobody).split(" [")[1:]
    assert bpf.startswith("bpf]") and remedy in bpf
    assert perf.startswith("perf]") and "root" in perf
    assert user.startswith("user]") and "give -p" in user
    assert remedy in run("doctor", **nobody).stdout
    with started("sleep", 60) as roots:
        assert "not this user's" in refusal("cpus", "-p", roots.pid, **nobody)


def test_the_two_capabilities_are_enough():
    need_root()
    words = ["--bounding-set=-all,+bpf,+perfmon", CPUWHY, "cpus", "--json", "-d", "100ms"]
    result = check_sums(json.loads(run(*words, program="setpriv").stdout))
    assert result["cpus"] and result["source"]["backend"] == "bpf"


def test_a_seccomp_filter_is_named():
    line = refusal(CPUWHY, "cpus", "--", "true", program=BUILD / "tests" / "confined")
    assert line.count("a seccomp filter denies") == 3 and "--cap-add" in line


@pytest.mark.alone
@on_all
def test_an_inner_pid_gives_that_process(backend):
    need_root()
    script = f"""
        {WORKLOAD} lock -d 60 > /dev/null & echo $!
        until grep -qs ticker /proc/$!/task/*/comm; do sleep 0.01; done
        echo $(ls /proc/$!/task)
        {CPUWHY} threads --json {" ".join(backend)} -p $! -d 0.5
    """
    output = run("-pf", "--mount-proc", "sh", "-c", script, program="unshare").stdout
    pid, tids, result = output.splitlines()
    rows = by("comm", check_sums(json.loads(result))["threads"])
    assert {row["tid"] for row in rows.values()} == set(map(int, tids.split()))
    assert {row["pid"] for row in rows.values()} == {int(pid)}
    assert rows["ticker"]["slices"] > 20 and rows["ticker"]["unknown_ns"] < 250 * MS


@on_whole_machine
def test_tasks_outside_the_namespace_are_accounted(backend):
    need_root()
    with started(WORKLOAD, "periodic", "-d", 60) as outsider:
        tid = tid_named(outsider.pid, "mixer")
        words = CPUWHY, "record", *backend, "-d", 0.5
        run("-pf", "--mount-proc", *words, program="unshare")
    row = threads("cpuwhy.trace")[OUTSIDE + tid]
    assert row["comm"] == "mixer" and row["running_ns"] > 0


def test_a_proc_of_another_namespace_is_refused():
    need_root()
    assert "--mount-proc" in refusal("-pf", CPUWHY, "cpus", program="unshare")


@pytest.mark.alone
@on("perf")
def test_a_kernel_without_perfs_later_features(backend, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0")
    monkeypatch.setenv("LD_PRELOAD", str(BUILD / "tests" / "old_kernel.so"))
    trace, cast = act("lock", "-d", 1.2)
    assert report("info", trace)["source"]["backend"] == "perf"
    check_lock(trace, cast[0][0].cpu)

    # Its events are on another clock, so this holds only if that is converted.
    trace, ((first, *_, last),) = act("periodic", "--period", "10ms", "--work", "3ms", "-d", 1)
    row = threads(trace, *between(first, last))[first.tid]
    switches = last.voluntary + last.involuntary - first.voluntary - first.involuntary
    assert row["unknown_ns"] or row["slices"] == pytest.approx(switches, abs=2)
    assert report("profile", "--", BUILD / "hot", 300)["symbols"][0]["symbol"] == "sixty"
    assert "no records of switches" in refusal("cpus", "--backend", "user", "--", "true")
