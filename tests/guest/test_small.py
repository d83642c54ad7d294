"""--small, on two CPUs of each architecture."""

import re

import pytest
from guest import run_in_guest
from support import chain, report, sites

MIB = 1 << 20

# The copy makes the cgroup pay for the program's file too.
SCRIPT = """
echo +memory > /sys/fs/cgroup/cgroup.subtree_control
workload lock -d 600 > /dev/null &
workload periodic -d 600 > /dev/null &
for B in $BACKENDS; do
    group=/sys/fs/cgroup/$B; mkdir $group
    sh -c "echo \\$\\$ > $group/cgroup.procs; cp /bin/cpuwhy /tmp/$B
           exec /tmp/$B record --small --backend $B -o $B.trace" &
    until [ -s $B.trace ]; do sleep 0.1; done
    sleep 3; cat /proc/$!/maps > $B.maps; kill $!; wait $!
    cat $group/memory.peak > $B.peak
done
"""


@pytest.mark.parametrize(
    "guest, backends",
    [("x86-64-6.1", "bpf perf"), ("arm64-6.1", "bpf perf"), ("armhf-6.1", "perf")],
)
def test_a_recording_fits_in_16_mib(guest, backends, tmp_path):
    files = run_in_guest(tmp_path, f"BACKENDS='{backends}'{SCRIPT}", cpus=2, guest=guest)
    for backend in backends.split():
        # The kernel charges perf's rings to no cgroup.
        rings = re.findall(r"(\w+)-(\w+) .*perf_event", (files / f"{backend}.maps").read_text())
        ring_bytes = sum(int(end, 16) - int(start, 16) for start, end in rings)
        assert ring_bytes and int((files / f"{backend}.peak").read_text()) + ring_bytes <= 16 * MIB

        trace = files / f"{backend}.trace"
        assert not report("info", trace)["quality"]["lost_events"]
        (lock, *_) = (site for site in sites(trace, "-p", "workload") if site["reason"] == "lock")
        assert chain(lock)[:2] == [("worker", "lock"), ("holder", "timer")]
        assert any("futex" in frame for frame in lock["stack"][: lock["kernel_frames"]])
