"""One workload, recorded by cpuwhy, perf and trace-cmd at once. trace-cmd needs the machine's
tracing state to itself, and so a guest."""

import re
import subprocess

import pytest
from guest import run_in_guest
from support import report

pytestmark = pytest.mark.xdist_group("recorders")

# Each recorder's window holds that of the next.
SCRIPT = """
mount -t tracefs none /sys/kernel/tracing
echo 'workload lock -d 1 & workload yield -d 1 --threads 3 & wait' > /tmp/load
cpuwhy record --stacks none -o cpuwhy.trace -- \\
    perf sched record -B -N -m 16M -o perf.data -- \\
    trace-cmd record -b 16000 -C mono -o trace.dat -e sched_switch -e sched_waking \\
        -e sched_wakeup_new -e sched_process_fork sh -c 'sh /tmp/load > actors; sleep 0.2'
"""
TEXTS = {
    "perf script": "perf script -f -i perf.data",
    "perf script --ns": "perf script -f --ns -i perf.data",
    "trace-cmd report": "trace-cmd report trace.dat",
    "trace-cmd report -R": "trace-cmd report -R -t trace.dat",
    "trace-cmd report -N": "trace-cmd report -N trace.dat",
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    out = run_in_guest(folder, SCRIPT, cpus=2, programs=["perf", "trace-cmd"])
    for name, command in TEXTS.items():
        with open(out / name, "w") as text:
            subprocess.run(command.split(), cwd=out, stdout=text, check=True)
    words = "perf data convert -f -i perf.data --to-ctf ctf".split()
    subprocess.run(words, cwd=out, check=True, capture_output=True)
    return out


def counts(trace):
    """Of the workload's threads, which are born and end inside every window."""
    tids = re.findall(r"\[(\d+)\] by its own clock", (trace.parent / "actors").read_text())
    result = report("threads", "-i", trace, "--system-wide")
    assert not result["quality"]["lost_events"]
    return {
        row["tid"]: (row["comm"], row["slices"], row["preemptions"])
        for row in result["threads"]
        if str(row["tid"]) in tids
    }


@pytest.mark.parametrize("name", ["perf.data", "trace.dat", "ctf", *TEXTS])
def test_every_file_and_its_text_give_the_same_slices(files, name):
    ours = counts(files / "cpuwhy.trace")
    assert len(ours) == 6 and sum(slices for _, slices, _ in ours.values()) > 50
    assert counts(files / name) == ours
