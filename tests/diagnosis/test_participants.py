"""Who has a part in a finding, what each spends the time in, and when that is at its worst."""

import faults
import pytest
from faults import A, B, C
from ftrace import Text
from scene import PID, Scene, sleeping_holder
from support import MS, SECOND, US, findings, report
from test_findings import periodic, two_busy_cpus
from test_spikes import bursty


def first(trace, *words):
    """The first finding's participants, and its window in ms from the start of what was read."""
    explained = report("explain", "-i", trace, *words)
    finding = explained["findings"][0]
    parties = [
        (each["part"], each["tid"] or each["cpu"], each["reason"] or each["term"])
        for each in finding["participants"]
    ]
    ends = [finding["window"][key] - explained["start_ns"] for key in ("start_ns", "end_ns")]
    return parties, [ns / MS for ns in ends]


@pytest.mark.parametrize(
    "scene, expected",
    [
        (sleeping_holder(10), [("victim", A, "lock"), ("culprit", B, "timer")]),
        (faults.pipeline(), [("victim", B, "timer"), ("victim", A, "pipe")]),
        (faults.reclaiming(7), [("victim", A, "memory")]),
        (
            faults.inversion(),
            [
                ("victim", A, "lock"),
                ("victim", B, "queued"),
                ("culprit", C, "running"),
                ("cpu", 0, None),
            ],
        ),
        (
            periodic(4002 * US, 4 * MS),
            [("culprit", A, "running"), ("cpu", 1, "misreported")],
        ),
    ],
)
def test_each_participant_has_its_term(save, scene, expected):
    assert first(save(scene))[0] == expected


def test_the_window_is_the_run_of_waits_and_not_one_that_is_apart(save):
    scene = Scene({A: "writer"}).start(0, A)
    for at in [100, *range(1200, 2800, 20)]:
        scene.sleep(at, "io", call="fsync", on="/data/log").start(at + 19, A)
    trace = save(scene.end(3000))
    assert first(trace) == ([("victim", A, "io")], [1200, 2799])
    assert first(trace, "--time", "+2,+3")[1] == [0, 799]


def test_the_window_of_interrupts_is_their_burst(save):
    trace = two_busy_cpus(lambda text, ms: 600 <= ms < 900 and text.irq(ms, ms + 0.5, 0))
    assert first(save(trace)) == ([("victim", A, "interrupted"), ("cpu", 0, None)], [600, 899.5])


def test_the_window_of_lost_events_is_the_largest_gap(save):
    text = Text().switch(0, 0, 0, "R", A)
    for start, end in (100, 110), (700, 790):
        text.switch(start, 0, A, "S", 0).lost(0, 5).switch(end, 0, 0, "R", A)
    assert first(save(text.mark(1000))) == ([("cpu", 0, "unknown")], [700, 790])


def test_the_window_of_a_spike_is_its_largest_burst(save):
    parties, window = first(save(bursty(longest=8500)))
    assert (parties[0], window) == (("culprit", A, "running"), [8500, 8900])


def test_the_window_of_a_series_of_processes_has_them_all(save):
    (finding,) = findings(save(faults.forking(1)))
    assert finding["window"] == {"start_ns": 100 * US, "end_ns": SECOND + 199_900 * US}
    assert PID in [each["tid"] for each in finding["participants"] if each["part"] == "culprit"]
