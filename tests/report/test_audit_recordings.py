"""audit and the sampling findings, on generated recordings: the ledger says what was due."""

import pytest
import recording as rec
import sampled
from perf_profile import CLOCK, Profile
from sampled import CYCLES, Sampled, brief, busy
from support import SECOND, audit_file, by, findings, refusal, report, run, series


@pytest.fixture
def audit(save):
    return lambda trace, *words: audit_file(save(trace), *words)[0]


def facts(row, *keys):
    return tuple(row[key] for key in keys)


def test_each_rate_is_owed_for_its_own_time(audit, save):
    trace = busy().samples(0, 4000, 400).rate(4000, 50).samples(4000, 10_000, 300)
    assert facts(audit(trace), "expected", "unexplained", "evidence") == (700, 0, "ledger")
    assert facts(audit(trace, "--time", "+5,+9"), "expected", "received") == (200, 200)
    pages = series("audit", "-i", save(trace), "--interval", 5)
    assert [page["events"][0]["expected"] for page in pages] == [450, 250]


def gappy():
    """The worker runs for 6 s. Its CPU is throttled for 2 of them, and for 3 in which it idles."""
    trace = busy().samples(0, 4000, 400).throttle(4000, 9000)
    return trace.sleep(6000, "timer")


def test_a_throttle_costs_only_the_time_that_was_worked(audit):
    event = audit(gappy())
    assert facts(event, "expected", "throttled", "throttled_ns") == (600, 200, 2 * SECOND)
    assert facts(event, "unexplained", "verdict") == (0, "biased")
    assert event["command"] == "cpuwhy profile -F 30 -g -e cpu-clock -d 10"


@pytest.mark.parametrize("stopped,ending", [(0, "-- make"), (1, "-d 10 -- make")])
def test_the_suggested_command_ends_a_program_as_the_recording_did(audit, stopped, ending):
    trace = gappy()
    trace.trace.info.update(program="make", program_stopped=stopped)
    event = audit(trace.add(0, rec.PROGRAM, tid=11))
    assert event["command"] == f"cpuwhy profile -F 30 -g -e cpu-clock {ending}"


def test_a_throttle_that_starts_while_idle_costs_the_thread_that_comes(audit):
    trace = Sampled({10: "server"}).throttle(1000, 7000).start(4000, 10).end(10_000)
    event = audit(trace.samples(7000, 10_000, 300))
    assert facts(event, "expected", "received", "throttled", "unexplained") == (600, 300, 300, 0)


def test_a_full_ring_is_measured_and_placed(audit):
    trace = busy(cpus=2).start(0, 10, cpu=1).samples(0, 10_000, 1000, cpu=1)
    event = audit(trace.samples(0, 2000, 200).overflow(2000, 5000).samples(5000, 10_000, 450))
    assert facts(event, "expected", "lost", "unexplained") == (2000, 300, 50)
    terms = "expected", "received", "lost", "unexplained"
    assert facts(by("tid", event["threads"])[11], *terms) == (1000, 650, 300, 50)
    assert facts(by("cpu", event["cpus"])[1], *terms) == (1000, 1000, 0, 0)
    assert [row["lost"] for row in event["intervals"]] == [0, 0, 100, 100, 100] + [0] * 5
    assert [row["start_ns"] // SECOND for row in event["intervals"]] == list(range(10))
    assert audit(trace, "-t", 10)["verdict"] == audit(trace, "-C", 1)["verdict"] == "sound"


def test_a_loss_falls_on_the_thread_and_the_window_that_had_the_full_ring(audit):
    """The server has the CPU, and no samples, for the 3 s in which the ring is full."""
    trace = busy().samples(0, 2000, 200).start(2000, 10).overflow(2000, 5000).switch(5000, 0, 11)
    trace.samples(5000, 10_000, 500)
    rows = by("tid", audit(trace)["threads"])
    assert facts(rows[10], "expected", "lost", "unexplained") == (300, 300, 0)
    assert facts(rows[11], "expected", "lost", "unexplained") == (700, 0, 0)
    windows = "+0,+2", "+1,+3", "+5,+10"
    assert [audit(trace, "--time", each)["lost"] for each in windows] == [0, 100, 0]


@pytest.mark.parametrize("stop,term", [(Sampled.overflow, "lost"), (Sampled.throttle, "throttled")])
def test_a_window_that_starts_in_a_gap_knows_its_cause(audit, stop, term):
    trace = stop(busy().samples(0, 2000, 200), 2000, 5000).samples(5000, 10_000, 500)
    for window in "+3,+4", "+4,+8":
        assert facts(audit(trace, "--time", window), term, "unexplained") == (100, 0)


def test_a_level_that_is_left_out_is_no_shortfall(audit):
    trace = busy(traits=sampled.FREQUENCY | sampled.NO_KERNEL).samples(0, 3000, 300)
    event = audit(trace.samples(3000, 10_000, 700, kind=sampled.EXCLUDED))
    assert facts(event, "expected", "excluded", "verdict") == (1000, 700, "sound")


@pytest.mark.parametrize("first,verdict", [(530, "sound"), (750, "biased")])
def test_each_threads_share_is_checked_against_the_ledger(audit, first, verdict):
    trace = busy().samples(0, 5000, first).start(5000, 10).samples(5000, 10_000, 1000 - first)
    event = audit(trace)
    assert facts(event, "unexplained", "verdict") == (0, verdict)
    assert ("not its share" in event["summary"]) == (verdict == "biased")


@pytest.mark.parametrize("ms,per_ten,due", [(4, 4, 800), (6, 6, 1200)])
def test_many_brief_threads_are_not_biased(audit, ms, per_ten, due):
    """Each of 2,000 is due a part of a sample, which rounds down, or up. The worker is due 800."""
    end = 2000 * ms
    trace = brief(2000, ms, lambda n: n % 10 < per_ten and "job").end(end + 8000)
    event = audit(trace.samples(end, end + 8000, 800))
    assert facts(event, "expected", "unexplained", "verdict") == (due + 800, 0, "sound")


def test_brief_threads_that_lose_their_samples_to_another_are_biased(audit):
    event = audit(brief(2000, 4, lambda n: None).samples(8000, 16_000, 1600).end(16_000))
    assert facts(event, "expected", "unexplained", "verdict") == (1600, 0, "biased")


def test_chance_alone_convicts_nobody(audit):
    assert audit(busy(500).samples(0, 500, 35))["verdict"] == "sound"
    assert audit(busy(5000).samples(0, 5000, 350))["verdict"] == "biased"


def test_samples_in_unknown_time_acquit_nobody(audit):
    trace = busy().samples(0, 10_000, 1000).add(1000, rec.GAP, flags=rec.GAP_OVERFLOW)
    assert facts(audit(trace), "unexplained", "verdict") == (0, "undetermined")


def cycles(counted, running=10):
    trace = busy(kind=CYCLES, traits=0, interval=10**7).tell(
        9999, sampled.COUNTED, 1000 * counted
    )
    return trace.tell(9999, sampled.ENABLED, 10 * SECOND).tell(
        9999, sampled.RUNNING, running * SECOND
    )


def test_a_counter_says_what_a_period_of_cycles_was_due(audit):
    event = audit(cycles(1300).samples(0, 10_000, 1300))
    assert facts(event, "expected", "evidence", "verdict") == (1300, "counter", "sound")
    event = audit(cycles(1000).samples(0, 10_000, 460))
    assert facts(event, "unexplained", "verdict") == (540, "biased")


def test_threads_share_the_missing_cycles_by_their_time_and_may_differ_in_pace(audit):
    def halves(counted):
        trace = cycles(counted).samples(0, 5000, 750).start(5000, 10)
        return trace.samples(5000, 10_000, 250)

    assert facts(audit(halves(1000)), "expected", "verdict") == (1000, "sound")
    assert [audit(halves(1400), "-t", tid)["expected"] for tid in (11, 10)] == [950, 450]


def test_time_without_a_counter_is_multiplexed(audit):
    event = audit(cycles(600, running=6).samples(0, 10_000, 600))
    assert facts(event, "expected", "multiplexed", "unexplained") == (1000, 400, 0)
    assert facts(event, "verdict", "command") == ("biased", None)


@pytest.mark.parametrize(
    "trace,id",
    [
        (gappy(), "sampling-throttled"),
        (busy().samples(0, 5000, 500).overflow(5000, 10_000), "sampling-lost"),
        (busy().samples(0, 10_000, 460), "sampling-shortfall"),
        (busy().samples(0, 10_000, 990).throttle(500, 600), None),
    ],
)
def test_our_own_bad_profile_is_worth_a_note(save, trace, id):
    found = [(f["id"], f["severity"]) for f in findings(save(trace)) if "sampling" in f["id"]]
    assert found == ([(id, "info")] if id else [])


def test_explain_warns_of_a_bad_perf_profile(save):
    profile = Profile(CLOCK, hz=1000).runs(0, 1000).samples(0, 400, 400)
    path = save(profile.throttle(400, 999))
    (finding,) = findings(path)
    assert facts(finding, "id", "severity") == ("sampling-throttled", "warning")
    assert finding["impact_ns"] == pytest.approx(0.6 * SECOND, rel=0.01)
    assert "no scheduler events" in run("--check", "-i", path, status=3).stdout


def test_a_converted_profile_has_the_same_audit(save):
    path = save(Profile(hz=100).runs(0, 10_000).samples(0, 10_000, 460).throttle(500, 600))
    run("record", "-i", path, "-o", "converted")
    assert audit_file("converted") == audit_file(path)
    assert report("info", "converted")["counts"]["samples"] == 460


def test_a_trace_without_samples_is_no_profile(save):
    trace = Sampled({10: "server"}).end(10)
    del trace.trace.info["sampled"]
    for command in "audit", "profile":
        assert "no sampled event" in refusal(command, save(trace))
