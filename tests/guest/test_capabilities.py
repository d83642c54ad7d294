"""An ordinary user with the manual's setcap recipe, at Debian's kernel.perf_event_paranoid of 3."""

import json
import re

import pytest
from guest import SYSTEM, run_in_guest
from support import ROOT, by, chain, report, sites

pytestmark = pytest.mark.xdist_group("capabilities")

DOCTOR = """
sudo() { "$@"; }
chmod 777 .
doctor() { as_user cpuwhy doctor --json > $1.json 2> $1.libbpf; }
"""

# The busybox shell waits, and at once becomes a program that has other code at the same addresses.
RECIPE = """
doctor none
{recipe}
doctor recipe
as_user cpuwhy record -o lock.trace -- workload lock -d 2 2> lock.warnings
as_user cpuwhy profile -d 1 2> profile.error || :
as_user cpuwhy record --stacks all -o exec.trace -- sh -c '
    for i in 1 2 3 4 5 6 7 8; do sh -c "read -t 0.001 x; exec workload lock -d 0.3"; done' \\
    <> /tmp/fifo

echo 2 > /proc/sys/kernel/perf_event_paranoid
doctor lowered
as_user cpuwhy profile --json -o profile.json -e cpu-clock -F 100 -- hot 500

# A kernel without CONFIG_CGROUP_SCHED lacks this type, and these members.
cp /sys/kernel/btf/vmlinux /tmp/btf
strings -t d /tmp/btf | awk '/ (task_group|throttle_count)$/ {{print $1}}' | while read at; do
    printf X | dd of=/tmp/btf bs=1 seek=$at conv=notrunc 2> /dev/null
done
mount --bind /tmp/btf /sys/kernel/btf/vmlinux
doctor typeless

at=$(strings -t d /tmp/btf | awk '/ btf_trace_task_rename$/ {{print $1}}')
printf X | dd of=/tmp/btf bs=1 seek=$at conv=notrunc 2> /dev/null
doctor hookless
"""

FOLLOW_ADVICE = """
setcap cap_bpf,cap_perfmon+ep /bin/cpuwhy
ulimit -l 64
doctor least
eval "$(as_user cpuwhy cpus --backend bpf -d 0.1 2>&1 | sed -n 's/.*or once: //p')"
doctor advised
"""


def boot(tmp_path_factory, guest, script):
    folder = tmp_path_factory.mktemp(guest)
    return run_in_guest(folder, DOCTOR + script, cpus=2, guest=guest, overlays=[SYSTEM])


@pytest.fixture(scope="module")
def recipe():
    (line,) = re.findall(r"^    (sudo setcap .*)", (ROOT / "docs/install.md").read_text(), re.M)
    return line


@pytest.fixture(scope="module")
def files(tmp_path_factory, recipe):
    return boot(tmp_path_factory, "x86-64-6.1", "mkfifo /tmp/fifo" + RECIPE.format(recipe=recipe))


def checks(files, name):
    return by("name", json.loads((files / f"{name}.json").read_text())["checks"])


def lacking(files, name):
    return {name for name, check in checks(files, name).items() if check["status"] != "ok"}


def test_doctor_gives_the_manuals_recipe(files, recipe):
    for name in "priority", "kernel-names":
        assert recipe.split('"')[0] in checks(files, "none")[name]["remedy"]


def test_the_recipe_gives_bpf_and_doctor_tells_what_is_left(files):
    assert "bpf" in lacking(files, "none")
    assert lacking(files, "recipe") == {"perf", "user", "profile", "program-names"}


def test_the_advice_is_the_sysctl_and_it_works(files):
    remedies = [checks(files, "recipe")[name]["remedy"] for name in ("perf", "user", "profile")]
    for text in *remedies, (files / "profile.error").read_text():
        assert "CAP_SYS_ADMIN, or `sysctl kernel.perf_event_paranoid=2`" in text
        assert "CAP_PERFMON" not in text
    assert "paranoid=2` with CAP_PERFMON" in checks(files, "none")["profile"]["remedy"]
    assert not {"user", "profile"} & lacking(files, "lowered")
    assert "sixty" in by("symbol", json.loads((files / "profile.json").read_text())["symbols"])


def test_a_new_programs_stacks_have_names_without_perf_events(files):
    assert report("info", files / "lock.trace")["source"]["backend"] == "bpf"
    lock = sites(files / "lock.trace")[0]
    assert chain(lock)[:2] == [("worker", "lock"), ("holder", "timer")]
    assert (lock["object"], lock["function"]) == ("contended", "take_turns")
    assert any("futex" in frame for frame in lock["stack"][: lock["kernel_frames"]])
    warnings = (files / "lock.warnings").read_text()
    assert "names come from /proc" in warnings and "no profile" in warnings


def test_a_stack_gets_no_names_from_the_next_program(files):
    rows = sites(files / "exec.trace", "--limit", 1000)
    polls = [row for row in rows if row["call"] == "poll"]
    assert polls and "take_turns" in [row["function"] for row in rows]
    for row in polls:
        frames = row["stack"][row["kernel_frames"] :]
        assert frames and all(re.match(r"busybox\+|0x|\[", frame) for frame in frames)


def test_a_type_that_the_kernel_lacks_is_no_obstacle(files):
    assert "bpf" not in lacking(files, "typeless")


def test_a_tracepoint_that_the_kernel_lacks_is_named(files):
    assert "no task_rename tracepoint" in checks(files, "hookless")["bpf"]["detail"]


def test_linux_5_10s_limit_on_locked_memory_is_named_and_the_advice_works(tmp_path_factory):
    files = boot(tmp_path_factory, "x86-64-5.10", FOLLOW_ADVICE)
    assert "`ulimit -l`" in checks(files, "least")["bpf"]["detail"]
    assert "bpf" not in lacking(files, "advised")
