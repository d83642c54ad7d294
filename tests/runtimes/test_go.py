"""The frames of real Go programs."""

import re

import installed
import pytest
import stacks
from go_programs import STRIPPED, VERSIONS, built, line_of
from live import AHEAD
from support import run

pytestmark = pytest.mark.usefixtures("has_bpf")

SCENE = "the scene"
CALLEES = {
    "main.main": {SCENE},
    "main.forever.func1": {SCENE},
    SCENE: {SCENE, "main.forever", "main.heavy", "main.tell", "main.grow", "main.descend"},
    "main.heavy": {"main.mix"},
    "main.grow": {"main.grow"},
    "main.descend": {"main.descend"},
}


def profile(*words):
    run("record", "-f", "-o", "go.trace", "-F", 999, "--", *AHEAD, *words)
    return stacks.sampled("go.trace")


def share_of(samples, name):
    return sum(weight for weight, frames in samples if name in [f["function"] for f in frames])


@pytest.mark.parametrize("version, flags", [*((v, STRIPPED) for v in VERSIONS), ("go", "-v")])
def test_a_stack_has_names_lines_and_inlined_calls(version, flags):
    samples = profile(built(version, "scenes.go", flags), "mixed", 0.7)
    frames = next(frames for _, frames in samples if frames and frames[0]["function"] == "main.mix")
    assert frames[0]["kind"] == "inlined" and frames[0]["file"].endswith("programs/scenes.go")
    assert frames[1]["function"] == "main.heavy"
    assert frames[1]["line"] == line_of("scenes.go", "heavy's line")
    assert frames[-1]["function"] == "runtime.goexit"
    # Each release has its own names for closures.
    calls = [
        (weight, [re.sub(r"main\.(init|glob\.)\.func.*", SCENE, name) for name in names])
        for weight, names in stacks.calls(samples, "scenes.go")
    ]
    assert stacks.impossible_share(calls, CALLEES) < stacks.MOST_IMPOSSIBLE


def test_the_system_stack_leads_to_the_goroutine():
    samples = profile(built("go", "scenes.go", STRIPPED), "garbage", 0.7)
    marking = [sample for sample in samples if share_of([sample], "runtime.gcDrain")]
    assert share_of(marking, "runtime.gcBgMarkWorker") > 0.9 * share_of(marking, "runtime.gcDrain")


def test_c_code_leads_to_its_caller_in_a_stripped_and_movable_program():
    samples = profile(built("go", "calls_c.go", "-buildmode=pie", STRIPPED))
    assert share_of(samples, "main.inC") > 0.9 * share_of(samples, "runtime.asmcgocall") > 0
    assert share_of(samples, "main.mix") > 0


def test_shares_agree_with_pprof():
    """Its 200 samples have a standard error of 3 points, and the bound is five of those."""
    program = built("go", "scenes.go", STRIPPED)
    samples = profile(program, "hot", 2, "cpu.pprof")
    text = run("tool", "pprof", "-top", "cpu.pprof", program=installed.program("go1.19", "go"))
    for name in "main.heavy", "main.light":
        theirs = float(re.search(rf"([\d.]+)% +{name}\n", text.stdout)[1]) / 100
        assert share_of(samples, name) == pytest.approx(theirs, abs=3 * stacks.AGREEMENT)
