"""Real shortages of memory, and the limits of the unified hierarchy, which need a guest."""

import pytest
from guest import run_in_guest
from support import report

pytestmark = pytest.mark.xdist_group("memory")

SCRIPT = """
mke2fs /dev/nvme0n1
mkdir /disk && mount -t ext4 /dev/nvme0n1 /disk
dd if=/dev/zero of=/disk/file bs=1M count=24 conv=fsync
groups=/sys/fs/cgroup
echo +memory +cpu > $groups/cgroup.subtree_control

# The limit is the parent's.
trace() {
    name=$1 limit=$2 value=$3
    shift 3
    echo 3 > /proc/sys/vm/drop_caches
    mkdir -p $groups/$name/child
    echo $value > $groups/$name/$limit
    sh -c "echo 0 > $groups/$name/child/cgroup.procs; exec $*" &
    sleep 2
    cpuwhy record -d 3 -p $! -o $name.trace
    kill $!
}
trace high memory.high 8M dd if=/dev/zero of=/tmp/file bs=64k
trace faults memory.max 12M /in/faults /disk/file
trace quota cpu.max 10000 workload spin -d 600
echo 4000000 > /proc/sys/vm/dirty_bytes
trace dirty memory.max max dd if=/dev/zero of=/disk/other bs=64k
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory, program):
    folder = tmp_path_factory.mktemp("guest")
    inputs = [program("faults.c", "gcc", "-static")]
    return run_in_guest(folder, SCRIPT, cpus=1, inputs=inputs, has_disk=True)


def first_finding(files, name):
    return report("explain", "-i", files / f"{name}.trace")["findings"][0]


@pytest.mark.parametrize(
    "name, kind, limit",
    [
        ("high", "reclaim", 8 << 20),
        ("faults", "major-faults", 12 << 20),
        ("dirty", "writeback", None),
    ],
)
def test_a_shortage_has_its_kind_and_the_limit_behind_it(files, name, kind, limit):
    finding = first_finding(files, name)
    assert (finding["id"], finding["evidence"].get("kind")) == ("memory-pressure", kind), finding
    assert finding["evidence"]["limit_bytes"] == limit
    assert finding["subject"]["cgroup"] == (f"/{name}" if limit else f"/{name}/child")


def test_the_quota_of_a_parent_is_named(files):
    finding = first_finding(files, "quota")
    assert (finding["id"], finding["subject"]["cgroup"]) == ("cgroup-throttled", "/quota")
    assert finding["evidence"]["quota_cpus"] == 0.1
