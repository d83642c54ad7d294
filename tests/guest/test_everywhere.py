"""The same live tests in every guest, on each back end that its kernel allows. Emulated time is
rough, so these assert on counts, structure and wide ratios."""

import functools
import json
import re
from typing import NamedTuple

import deep
import pytest
import recording as rec
from guest import GUESTS, MACHINES, SYSTEM, architecture, run_in_guest
from support import MS, by, chain, cpus, findings, histogram, report, series, sites, threads

IDENTITY = """
uname -mrv > uname; nproc > cpus; cat /proc/mounts > mounts; ls /sys/class/net > network
as_user sh -c 'id -u > /tmp/user'; cp /tmp/user uid
unshare -pf --mount-proc sh -c 'echo $$' > pid
"""

WITHOUT_BTF = "cpuwhy --backend bpf -d 1 2> message || echo $? > status\n"

# A kernel that has the cast then refuses it.
WITHOUT_JIT = """
cd /out; echo 0 > /proc/sys/net/core/bpf_jit_enable
cpuwhy waits --backend bpf --stacks none --json -o plain.json -- sh -c 'sleep 0.5 | cat' 2> refusal
"""

LEAST_PRIVILEGE = """
cd /out; cp /bin/cpuwhy /tmp; ulimit -l unlimited; setcap cap_bpf,cap_perfmon+ep /tmp/cpuwhy
as_user /tmp/cpuwhy waits --backend bpf --json -- sh -c 'sleep 0.5 | cat' > least.json 2> least.log
"""

# $B is the back end, $CPUS their number, $LAST the last of them.
OWN_PROGRAMS = """
$AS cpuwhy record --backend $B -o crowd.trace -- \\
    workload spin --threads $((4*CPUS)) --cpus $CPUS -d 2
$AS cpuwhy cpudist --backend $B --json -o cpudist.json -- workload periodic --period 20ms -d 1
$AS cpuwhy profile --backend $B -g -e cpu-clock -F 100 --json -o profile.json -- hot 700
"""

WHOLE_MACHINE = """
cpuwhy timehist --backend $B -I -o timehist.txt -- workload lock -d 0.5
cpuwhy record --backend $B -o lock.trace -- sh -c '
    cat /proc/interrupts > before; workload lock -d 2; workload storm -d 0.5
    cat /proc/interrupts > after'

cpuwhy record --backend $B --stacks none -o deadline.trace -- workload deadline --cpus $CPUS -d 1
cpuwhy record --backend $B --stacks none -o realtime.trace -- workload hog --work 3s -d 3

online=/sys/devices/system/cpu/cpu$LAST/online
cpuwhy record --backend $B -o hotplug.trace -- sh -c "
    sleep 1; echo 0 > $online; sleep 2; echo 1 > $online; sleep 2; workload spin -d 1"

cpuwhy record --backend $B -e cpu-clock -o blink.trace -- sh -c "
    kill -STOP \\$PPID; echo 0 > $online; echo 1 > $online; kill -CONT \\$PPID
    sleep 3; taskset $((1 << LAST)) hot 500"

ours() {
    grep -c ' bpf_prog_' /proc/kallsyms || :
    grep -c perf_swevent /proc/timer_list || :
    grep -c tracefs /proc/mounts || :
}
ours > ours.before
cpuwhy record --backend $B -e cpu-clock -o killed.trace &
until [ -s killed.trace ]; do sleep 0.1; done
ours > ours.during
kill -9 $!; wait
for try in $(seq 50); do
    ours > ours.after
    cmp -s ours.before ours.after && break || sleep 0.2
done
"""


class Place(NamedTuple):
    guest: str
    backend: str

    def __str__(self):
        return f"{self.guest}-{self.backend}"


# Debian's 32-bit ARM kernel has no BTF.
PLACES = [
    Place(guest, backend)
    for guest in GUESTS
    for backend in ("bpf", "perf", "user")
    if (architecture(guest), backend) != ("armhf", "bpf")
]
WITH_SETCAP = [guest for guest in GUESTS if architecture(guest) == "x86-64"]


def in_guest(guest, value):
    """One process has all the tests of a guest, which then boots once."""
    return pytest.param(value, id=str(value), marks=pytest.mark.xdist_group(guest))


everywhere = pytest.mark.parametrize("place", [in_guest(p.guest, p) for p in PLACES])
privileged = pytest.mark.parametrize(
    "place", [in_guest(p.guest, p) for p in PLACES if p.backend != "user"]
)


def cpu_count(guest):
    """The armhf kernel spins while it switches a tracepoint, which gets slow with each CPU."""
    return 2 if architecture(guest) == "armhf" else 4


def runs_arm(guest):
    return architecture(guest) in ("armhf", "arm64")


on_arm = pytest.mark.parametrize(
    "place", [in_guest(p.guest, p) for p in PLACES if p.backend != "user" and runs_arm(p.guest)]
)


def script_of(guest):
    count = cpu_count(guest)
    # Debian's kernels deny an ordinary user even their own programs.
    script = f"CPUS={count} LAST={count - 1}; echo 2 > /proc/sys/kernel/perf_event_paranoid\n"
    script += IDENTITY + WITHOUT_BTF * (Place(guest, "bpf") not in PLACES)
    for backend in (place.backend for place in PLACES if place.guest == guest):
        script += f"B={backend}; mkdir -m 777 /out/$B; cd /out/$B\n"
        script += f"AS=as_user{OWN_PROGRAMS}" if backend == "user" else f"AS={OWN_PROGRAMS}"
        script += "" if backend == "user" else WHOLE_MACHINE + deep.SCRIPT * runs_arm(guest)
    script += LEAST_PRIVILEGE * (guest in WITH_SETCAP)
    return script + WITHOUT_JIT * (guest == "x86-64-rt") + "cd /out\n"


@pytest.fixture(scope="session")
def boot(tmp_path_factory):
    """Gives a guest's files. One that fails is not tried again for each of its tests."""

    @functools.cache
    def once(guest):
        folder = tmp_path_factory.mktemp(guest)
        try:
            options = dict(guest=guest, timeout=420, overlays=[SYSTEM] * (guest in WITH_SETCAP))
            options["inputs"] = deep.build_all(folder) if runs_arm(guest) else []
            return run_in_guest(folder, script_of(guest), cpu_count(guest), **options)
        except Exception as failure:
            return failure

    def files_of(guest):
        if isinstance(once(guest), Exception):
            raise once(guest)
        return once(guest)

    return files_of


@pytest.fixture
def files(boot, place):
    return boot(place.guest) / place.backend


@pytest.mark.parametrize("guest", [in_guest(guest, guest) for guest in GUESTS])
def test_each_guest_is_what_its_name_says(boot, guest):
    files = {path.name: path.read_text() for path in boot(guest).iterdir() if path.is_file()}
    arch = architecture(guest)
    kernel = guest.removeprefix(f"{arch}-")
    assert files["uname"].split()[-1] == MACHINES[arch].uname
    assert " PREEMPT_RT " in files["uname"] if kernel == "rt" else f"{kernel}." in files["uname"]
    facts = [files[name].strip() for name in ("cpus", "uid", "pid", "network")]
    assert facts == [str(cpu_count(guest)), "1000", "1", "lo"]
    assert "tracefs" not in files["mounts"]


@pytest.mark.xdist_group("x86-64-rt")
def test_without_a_jit_the_plain_hook_tells_a_pipe(boot):
    files = boot("x86-64-rt")
    assert "prog 'on_switch': failed to load" in (files / "refusal").read_text()
    rows = json.loads((files / "plain.json").read_text())["sites"]
    assert ("cat", "pipe") in [(row["comm"], row["reason"]) for row in rows]


@pytest.mark.parametrize("guest", [in_guest(guest, guest) for guest in WITH_SETCAP])
def test_two_capabilities_load_bpf_at_the_first_try(boot, guest):
    """Without CAP_SYS_ADMIN, a search of the modules' BTF would fail that try."""
    assert "failed to load" not in (boot(guest) / "least.log").read_text()
    rows = json.loads((boot(guest) / "least.json").read_text())["sites"]
    assert ("cat", "pipe") in [(row["comm"], row["reason"]) for row in rows]


@pytest.mark.xdist_group("armhf-6.1")
def test_bpf_is_refused_politely_without_btf(boot):
    files = boot("armhf-6.1")
    assert (files / "status").read_text() == "1\n"
    assert re.match(r"cpuwhy: .*/sys/kernel/btf/vmlinux", (files / "message").read_text())


@everywhere
def test_the_sums_hold_and_oversubscription_is_found(files, place):
    trace = files / "crowd.trace"
    assert report("info", trace)["source"]["backend"] == place.backend
    assert len(cpus(trace)) == cpu_count(place.guest)
    spinners = [row for row in threads(trace).values() if row["comm"] == "spinner"]
    assert len(spinners) == 4 * cpu_count(place.guest)
    assert all(row["unknown_ns"] < 0.1 * row["wall_ns"] for row in spinners)
    assert findings(trace)[0]["id"] == "oversubscribed"
    assert histogram("runqlat", trace)["count"] > len(spinners)


@everywhere
def test_cpudist_counts_the_slices_of_a_periodic_thread(files):
    (row,) = json.loads((files / "cpudist.json").read_text())["histograms"]
    assert row["count"] == sum(bucket["count"] for bucket in row["buckets"])
    assert 25 <= sum(bucket["blocked"] for bucket in row["buckets"]) <= 100


@everywhere
def test_a_profile_finds_the_hot_function_and_its_callers(files):
    result = json.loads((files / "profile.json").read_text())
    rows = by("symbol", [row for row in result["symbols"] if row["image"] == "hot"])
    assert rows["sixty"]["samples"] > rows["ten"]["samples"]
    assert rows["main"]["total_samples"] >= rows["sixty"]["samples"]


@privileged
def test_timehist_shows_who_left_the_cpu_idle(files):
    text = (files / "timehist.txt").read_text()
    assert re.search(r"^ +\d+\.\d{6} \[\d{4}\] +<idle> .* after: ticker\[.*nanosleep", text, re.M)


@privileged
def test_the_lock_has_its_chain_and_its_stack(files):
    (lock, *_) = (site for site in sites(files / "lock.trace") if site["reason"] == "lock")
    assert chain(lock)[:2] == [("worker", "lock"), ("holder", "timer")]
    assert any("futex" in frame for frame in lock["stack"][: lock["kernel_frames"]])
    assert "take_turns" in lock["stack"]

    # The finding goes by the average, and the trace has other acts in it too.
    worker = lock["chain"][0]["tid"]
    events = rec.events(files / "lock.trace")
    born, died = (e.time for e in events if e.kind in (rec.FORK, rec.EXIT) and e.tid == worker)
    result = report("explain", "-i", files / "lock.trace", "--time", f"{born}ns,{died}ns")
    assert chain(result["sites"][0])[:2] == chain(lock)[:2]
    # On a starved host the worker waits for its CPU instead, and the lock is below the rule's bar.
    if result["sites"][0]["threads"] >= 0.5:
        assert "lock-contention" in [finding["id"] for finding in result["findings"]]


@on_arm
@pytest.mark.parametrize("name", deep.BUILDS)
def test_a_32_bit_thread_that_sleeps_six_calls_deep_shows_all_six(files, name):
    rows = [row for row in sites(files / "deep.trace") if row["comm"] == name]
    rows = [row for row in rows if row["reason"] == "timer"]
    own = {*deep.CALLS, "handler", "main", "[truncated]"}
    stacks = {tuple(frame for frame in row["stack"] if frame in own) for row in rows}
    assert stacks == {tuple(deep.CALLS), ("handler", "main")}


@on_arm
def test_a_32_bit_sample_has_all_its_callers(files):
    hot = [line for line in (files / "deep.folded").read_text().splitlines() if ";sixth " in line]
    assert hot and all(";".join(reversed(deep.CALLS)) in line for line in hot)


def named(trace, name):
    (row,) = (row for row in threads(trace).values() if row["comm"] == name)
    return row


@privileged
def test_a_deadline_thread_is_not_starved(files, place):
    trace = files / "deadline.trace"
    row = named(trace, "periodic")
    assert not {"oversubscribed", "preempted", "cgroup-throttled", "idle-while-queued"} & {
        finding["id"] for finding in findings(trace) if finding["subject"].get("tid") == row["tid"]
    }
    if place.backend == "bpf":
        reasons = {site["call"]: site["reason"] for site in sites(trace)}
        assert (reasons["sched_yield"], reasons["futex:shared"]) == ("timer", "child")


@privileged
def test_a_real_time_spinner_is_throttled_and_not_preempted(files, place):
    trace = files / "realtime.trace"
    row = named(trace, "hog")
    about_it = {f["id"] for f in findings(trace) if f["subject"].get("tid") == row["tid"]}
    assert not about_it & {"preempted", "cgroup-throttled"}
    if place.backend == "bpf":
        assert row["throttled_ns"] > 40 * MS
        assert "realtime-throttled" in about_it


def ipis(path):
    rows = re.findall(r"^ *(?:IPI\d+|RES|CAL):([ \d]+)", path.read_text(), re.MULTILINE)
    return sum(int(count) for row in rows for count in row.split())


@privileged
def test_ipis_are_counted_once(files):
    rows = report("irqs", "-i", files / "lock.trace", "--system-wide")["irqs"]
    ours = sum(row["count"] for row in rows if re.match("IPI|reschedule|call_f", row["name"]))
    kernels = ipis(files / "after") - ipis(files / "before")
    assert kernels > 100 and 0.9 * kernels <= ours <= 1.1 * kernels + 50


@privileged
def test_an_offline_cpu_is_unknown_and_then_traced_again(files, place):
    last = cpu_count(place.guest) - 1
    parts = series("cpus", "-i", files / "hotplug.trace", "-C", last, "--interval", "250ms")
    rows = [part["cpus"][0] for part in parts]
    assert 1500 * MS < sum(row["unknown_ns"] for row in rows)
    assert rows[0]["unknown_ns"] == rows[-1]["unknown_ns"] == 0
    on_it = threads(files / "hotplug.trace", "-C", last).values()
    assert sum(row["running_ns"] for row in on_it if row["comm"] == "spinner") > 500 * MS


@privileged
def test_a_cpu_that_went_and_came_unseen_is_traced_and_sampled_again(files):
    rows = threads(files / "blink.trace").values()
    assert sum(row["running_ns"] for row in rows if row["comm"] == "hot") > 200 * MS
    symbols = report("profile", "-i", files / "blink.trace")["symbols"]
    assert "sixty" in [row["symbol"] for row in symbols]


@privileged
def test_kill_9_leaves_nothing_in_the_kernel(files):
    before, during, after = (
        (files / f"ours.{n}").read_text() for n in ("before", "during", "after")
    )
    assert before == after != during
