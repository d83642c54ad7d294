"""Python's functions, as the oldest verifier and arm64's thread pointer let them be read."""

import pytest
from guest import MACHINES, architecture, python_for, run_in_guest
from support import report

SCRIPT = """
cat > /tmp/a.py <<END
import _thread, time
lock = _thread.allocate_lock()
def waiter(): lock.acquire()
def worker():
    while True: sum(range(999))
lock.acquire()
_thread.start_new_thread(waiter, ())
_thread.start_new_thread(worker, ())
open("/tmp/ready", "w")
time.sleep(999)
END
python3.11 -S /tmp/a.py &
until [ -e /tmp/ready ]; do sleep 0.2; done
cpuwhy record --backend bpf -p $! -d 2 -o run.trace
"""


@pytest.mark.parametrize("guest", ["x86-64-5.10", "arm64-6.1"])
def test_python_is_named_on_and_off_a_cpu(guest, tmp_path):
    overlay = python_for(MACHINES[architecture(guest)].debian)
    out = run_in_guest(tmp_path, SCRIPT, cpus=2, guest=guest, overlays=[overlay])
    trace = out / "run.trace"
    hottest = report("profile", "-i", trace)["symbols"][0]
    assert (hottest["symbol"], hottest["image"]) == ("worker", "a.py")
    reasons = {site["function"]: site["reason"] for site in report("waits", "-i", trace)["sites"]}
    assert reasons["waiter"] == "lock"
