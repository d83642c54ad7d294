"""Timers in the oldest kernel that BPF runs on, and on PREEMPT_RT, where most expire in a thread.
The guests' clocks count instructions, so the host adds no noise."""

import json

import moments
import pytest
import recording as rec
from guest import run_in_guest

pytestmark = pytest.mark.xdist_group("timers")

BURST_MS = 50
SCRIPT = f"""
mkdir /dev/shm
cpuwhy record --backend bpf -o timers.trace -- /in/moments timers > printed
cpuwhy stalls --backend bpf --json -o stalls.json -- \\
    sh -c '{moments.against_cyclictest("/in/moments", BURST_MS)}'
"""


@pytest.fixture(scope="module", params=["x86-64-5.10", "x86-64-rt"])
def guest(request):
    return request.param


@pytest.fixture(scope="module")
def files(guest, program, tmp_path_factory):
    options = dict(cpus=1, programs=["cyclictest"], inputs=[program(*moments.SOURCE)], paced=True)
    return run_in_guest(tmp_path_factory.mktemp("guest"), SCRIPT, guest=guest, **options)


def test_each_timer_was_due_when_the_program_asked(guest, files):
    contexts = moments.check_timers(files / "timers.trace", (files / "printed").read_text())
    assert contexts == {rec.IN_SOFTIRQ if guest == "x86-64-rt" else rec.IN_HARDIRQ}


def test_the_worst_wake_up_is_the_one_that_cyclictest_reports(files):
    result = json.loads((files / "stalls.json").read_text())
    moments.check_against_cyclictest(result, files / "cyclictest", BURST_MS)
