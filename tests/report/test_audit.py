"""audit, on generated profiles whose right answer is known, on public ones, and on perf's own."""

import json
import os
import random
import shutil
import subprocess

import pytest
from perf_profile import CLOCK, CYCLES, DUMMY, MISSES, Profile
from support import BUILD, WORKLOAD, audit_file, cannot_run, corpus, refusal, run, series
from support import table, threads


@pytest.fixture
def audit(save):
    return lambda profile, *words: audit_file(save(profile), *words)[0]


def facts(event, *keys):
    return tuple(event[key] for key in keys)


def sparse(*events, **options):
    return Profile(*events, hz=100, **options).samples(0, 10_000, 460)


@pytest.mark.parametrize("options", [{}, {"order": ">"}, {"zstd": 83}])
def test_460_samples_in_ten_seconds_on_a_cpu_are_biased(audit, options):
    event = audit(sparse(**options).runs(0, 10_000))
    assert facts(event, "expected", "received", "unexplained") == (1000, 460, 540)
    assert facts(event, "verdict", "command") == ("biased", None)
    assert "54% short" in event["summary"]


def test_a_program_that_sleeps_is_not_short(audit):
    profile = Profile(hz=100)
    for start in range(0, 10_000, 1000):
        profile.runs(start, start + 460).samples(start, start + 460, 46).end_round()
    assert facts(audit(profile), "expected", "unexplained", "verdict") == (460, 0, "sound")


def test_without_switches_there_is_a_bound_until_the_time_is_given(audit, save):
    profile = sparse().maps(0).maps(10_000)
    assert facts(audit(profile), "expected", "verdict") == (None, "undetermined")
    assert "460 samples came, of at most 1,000." in run("audit", save(profile)).stdout
    for words, status in ([], 4), (["--cpu-time", "10"], 3), (["--cpu-time", "4.6s"], 0):
        run("audit", "--check", "-i", save(profile), *words, status=status)


def test_a_profile_that_reaches_its_bound_needs_no_switches(audit):
    assert audit(Profile(hz=100).samples(0, 10_000, 990))["verdict"] == "sound"


def throttled(**options):
    """Of every 10 ms, it samples for 2 at 10 kHz, is throttled for 4, and sleeps for 4."""
    profile = Profile(**options)
    for start in range(0, 1000, 10):
        profile.runs(start, start + 6).samples(start - 0.05, start + 1.95, 20)
        profile.throttle(start + 2, start + 10)
    return profile


def test_a_throttle_costs_only_its_time_on_a_cpu(audit):
    command = "/usr/bin/perf record -F 10000 -g sh -c".split() + ["echo a b"]
    event = audit(throttled(hz=10_000, command=command))
    assert facts(event, "expected", "received", "throttled") == (6000, 2000, 4000)
    assert facts(event, "throttle_records", "verdict") == (100, "biased")
    assert event["command"] == "perf record -F 1000 -g sh -c 'echo a b'"


@pytest.mark.parametrize(
    "given,kept",
    [("-F 200000", ""), ("-agF10000", " -ag"), ("--freq=max", ""), ("-e c/freq=9/", None)],
)
def test_the_suggested_command_has_no_other_rate(audit, given, kept):
    event = audit(throttled(hz=10_000, command=f"perf record {given} -- cut -c 10000".split()))
    assert event["command"] == (
        None if kept is None else f"perf record -F 1000{kept} -- cut -c 10000"
    )


def test_samples_too_big_for_the_ring_are_lost_though_none_survived(audit):
    event = audit(Profile(CLOCK, hz=1000).runs(0, 1000).loses(500, 1010))
    assert facts(event, "lost", "unexplained", "verdict") == (1000, 0, "biased")


def test_an_overwritten_ring_is_not_acquitted(audit):
    profile = Profile(CLOCK, hz=1000).runs(0, 200).samples(0, 200, 200)
    profile.bits.append(27)
    assert audit(profile)["verdict"] == "undetermined"
    assert audit(profile, "--cpu-time", "1")["verdict"] == "biased"


def test_switches_from_before_the_sampling_began_are_owed_nothing(audit):
    profile = Profile(CLOCK, DUMMY, hz=1000).cpu_switch(0, 0, 10).samples(100, 400, 300)
    assert facts(audit(profile.cpu_switch(400, 10, 0)), "expected", "verdict") == (300, "sound")


def test_a_fixed_period_is_throttled_at_the_pace_that_it_had(audit):
    event = audit(throttled(period=300_000))
    assert facts(event, "expected", "throttled", "verdict") == (None, 4000, "biased")


def test_throttling_is_not_given_the_remainder(audit):
    event = audit(sparse().runs(0, 10_000).throttle(500, 600))
    assert facts(event, "throttled", "unexplained") == (10, 530)


def test_a_loss_is_shared_between_the_events_of_its_ring(save):
    profile = Profile(CLOCK, CYCLES, hz=100).samples(0, 9000, 900).samples(0, 9000, 300, event=2)
    events = audit_file(save(profile.loses(9500, 400)))
    assert [facts(e, "lost", "verdict") for e in events] == [(300, "biased"), (100, "biased")]


@pytest.mark.parametrize("count,verdict", [(1226, "biased"), (30_000, "undetermined")])
def test_a_fixed_period_of_cycles_has_a_range(audit, count, verdict):
    event = audit(Profile(period=100_000).runs(0, 1500).samples(0, 1500, count))
    assert facts(event, "expected_least", "expected_most", "verdict") == (3000, 97_500, verdict)


@pytest.mark.parametrize("period,verdict", [(30 * 10**6, "sound"), (10**10, "biased")])
def test_a_period_that_ran_away_is_noticed(audit, period, verdict):
    profile = Profile(hz=100).runs(0, 10_000).samples(0, 9900, 990, period=30 * 10**6)
    event = audit(profile.samples(9900, 10_000, 1, period=period))
    assert (event["verdict"], "ran away" in event["summary"]) == (verdict, verdict == "biased")


@pytest.mark.parametrize(
    "events,options",
    [
        ([CLOCK], {"user_only": True}),
        ([CLOCK], {"command": "perf record -D 5400 true".split()}),
        ([CLOCK], {"command": "perf record -gD 5400 true".split()}),
        ([CYCLES, MISSES], {}),
        ([MISSES], {}),
    ],
)
def test_a_shortfall_that_may_be_innocent_convicts_nobody(audit, events, options):
    assert audit(sparse(*events, **options).runs(0, 10_000))["verdict"] == "undetermined"


def test_idle_samples_do_not_hide_a_shortfall(audit):
    profile = Profile(CLOCK, hz=1000).cpu_switch(0, 0, 10).samples(0, 100, 40)
    event = audit(profile.cpu_switch(100, 10, 0).samples(100, 10_000, 9900, tid=0))
    assert facts(event, "idle", "unexplained", "verdict") == (9900, 60, "biased")


def test_a_cpu_that_is_enabled_late_is_owed_nothing_before(audit):
    profile = Profile(CLOCK, hz=1000).cpu_switch(0, 0, 10).samples(0, 100, 100)
    event = audit(profile.cpu_switch(100, 10, 0).cpu_switch(90, 11, 0, cpu=1))
    assert facts(event, "expected", "verdict") == (100, "sound")


def test_the_shortfall_is_traced_to_its_thread_and_its_cpu(audit, save):
    profile = Profile(hz=100).add(3, Profile().pack("ii8s", 11, 11, b"a\x1bb") + bytes(32))
    profile.runs(0, 1000).samples(0, 1000, 100)
    event = audit(profile.runs(0, 2000, tid=11, cpu=1).samples(0, 2000, 50, tid=11, cpu=1))
    rows = [facts(row, "tid", "comm", "expected", "received") for row in event["threads"]]
    assert rows == [(11, "a\x1bb", 200, 50), (10, None, 100, 100)]
    assert [facts(row, "cpu", "received") for row in event["cpus"]] == [(1, 50), (0, 100)]
    assert [row["expected"] for row in event["intervals"]] == [25] * 8 + [13] * 8
    text = run("audit", save(profile)).stdout
    assert "Threads, the largest" in text and "\x1b" not in text


def test_standard_input_csv_and_an_output_file(save, tmp_path):
    path = save(sparse().runs(0, 10_000))
    assert table("audit", path)[0]["unexplained"] == "540"
    with open(path) as source:
        run("audit", "-i", "-", "-o", tmp_path / "out", stdin=source)
    assert (tmp_path / "out").read_text().endswith("Verdict: biased.\n")


def test_bad_input_is_named(save, tmp_path):
    (tmp_path / "text").write_text("no profile\n")
    assert "not a cpuwhy recording, perf.data" in refusal("audit", tmp_path / "text")
    assert "no sampled event" in refusal("audit", save(Profile((2, 300), period=1)))
    assert "give a file" in refusal("audit", "--cpu-time", 1, status=2)
    path = save(sparse())
    assert refusal("audit", path, "-o", path, status=None)
    assert path.read_bytes() == sparse().content()


def test_a_damaged_file_is_survived_and_a_cut_one_convicts_nobody(save):
    path = save(sparse().runs(0, 10_000).samples(10_000, 10_001, 1))
    path.write_bytes(path.read_bytes()[:-4])
    assert "cut off" in run("audit", "--check", path, status=4).stderr
    whole, chance = throttled(hz=10_000, command=["perf", "record"]).content(), random.Random(1)
    for _ in range(60):
        damaged = bytearray(whole)
        for _ in range(8):
            damaged[chance.randrange(chance.choice([400, 4000]))] = chance.randrange(256)
        path.write_bytes(damaged)
        run("profile", "-g", "--json", path, status=None)


def test_the_counts_of_public_profiles():
    for row in corpus("perf/"):
        result = run("audit", "--json", row["trace"], status=None)
        if "period=1;" not in row["notes"]:
            counts = [int(row[key]) for key in ("SAMPLE", "THROTTLE", "LOST_sum")]
            assert list(json.loads(result.stdout)["counts"].values()) == counts, row["file"]
        else:
            assert "no sampled event" in result.stderr


def perf_record(*words):
    words = ["unshare", "-m"] * (os.geteuid() == 0) + [
        "perf",
        "record",
        "-N",
        "-o",
        "perf.data",
        *map(str, words),
    ]
    if not shutil.which("perf") or subprocess.run(words, capture_output=True).returncode:
        cannot_run("perf is not allowed to record")
    (event,) = audit_file("perf.data")
    return event


def test_a_counter_in_the_samples_is_evidence():
    event = perf_record("-e", "cpu-clock:S", "-F", 1000, "--", BUILD / "hot", 300)
    assert event["evidence"] == "counter"
    assert event["received"] > 100 and event["expected"] >= event["received"]


def test_the_scheduler_tracepoint_is_evidence():
    event = perf_record("-a", "-e", "cpu-clock,sched:sched_switch", "--", BUILD / "hot", 300)
    assert event["evidence"] == "ledger"
    # The leak checker, if it is built in, has a later thread of that name.
    row = min((row for row in event["threads"] if row["comm"] == "hot"), key=lambda row: row["tid"])
    assert row["on_cpu_ns"] == threads("perf.data")[row["tid"]]["running_ns"]


def test_a_stopped_perf_loses_what_it_is_short_of():
    stop = "(sleep 0.2; kill -STOP $PPID; sleep 0.8; kill -CONT $PPID) &"
    words = "-m 1 -e cpu-clock -F 1000 --switch-events --".split()
    event = perf_record(*words, "sh", "-c", f"{stop} exec {WORKLOAD} spin -d 1.5")
    assert event["verdict"] == "biased"
    assert event["lost"] > abs(event["unexplained"])
    assert event["command"].startswith("perf record -F ") and "-F 1000 " not in event["command"]


def test_lost_switches_hide_time_that_was_due(audit):
    """It ran for 3 s. The ring was full for the middle one, and no record tells of that."""
    profile = Profile(CLOCK, hz=1000).runs(0, 1000).samples(0, 1000, 1000).loses(2000, 1002)
    event = audit(profile.runs(2000, 3000).samples(2000, 3000, 1000))
    assert facts(event, "expected", "received", "lost", "unexplained") == (3000, 2000, 1000, 0)
    assert event["verdict"] == "biased"


def test_a_loss_lies_between_the_last_sample_and_its_record(audit):
    """The last sample before it is at 1 s, so the 500 are spread over four parts of 250 ms."""
    profile = Profile(CLOCK, hz=500).runs(0, 4000).samples(1, 1001, 500).loses(2000, 500)
    event = audit(profile.samples(2000, 4000, 1000))
    assert facts(event, "expected", "lost", "unexplained") == (2000, 500, 0)
    assert [row["lost"] for row in event["intervals"]] == [0] * 4 + [125] * 4 + [0] * 8
    assert event["threads"][0]["lost"] is None


def on_a_cpu(whole_cpu):
    """A thread that runs for 10 s. It gets all its samples in the first 5, and half in the rest."""
    profile = Profile(CLOCK, hz=100)
    if whole_cpu:
        profile.cpu_switch(0, 0, 10).cpu_switch(10_000, 10, 0)
    else:
        profile.runs(0, 10_000)
    return profile.samples(0, 5000, 500).samples(5000, 10_000, 250)


@pytest.mark.parametrize("whole_cpu", [False, True])
@pytest.mark.parametrize(
    "window,expected,received,verdict",
    [("+0,+2", 200, 200, "sound"), ("+1,+4", 300, 300, "sound"), ("+6,+10", 400, 200, "biased")],
)
def test_a_window_is_owed_its_time_though_no_switch_is_in_it(
    audit, whole_cpu, window, expected, received, verdict
):
    event = audit(on_a_cpu(whole_cpu), "--time", window)
    assert facts(event, "expected", "received", "verdict") == (expected, received, verdict)
    assert event["evidence"] == "switches"


@pytest.mark.parametrize("whole_cpu", [False, True])
def test_intervals_share_out_a_run_that_spans_them(save, whole_cpu):
    pages = series("audit", "-i", save(on_a_cpu(whole_cpu)), "--interval", 2.5)
    counts = [facts(page["events"][0], "expected", "received") for page in pages]
    assert counts == [(250, 250), (250, 250), (250, 125), (250, 125)]


def test_a_window_is_not_owed_a_sleep_or_charged_a_loss_outside_it(audit):
    profile = Profile(CLOCK, hz=100).runs(0, 2000).samples(0, 2000, 200)
    profile.runs(5000, 10_000).samples(5000, 8000, 300).loses(10_000, 200)
    event = audit(profile, "--time", "+1,+7")
    assert facts(event, "expected", "received", "lost", "verdict") == (300, 300, 0, "sound")


def test_a_throttle_that_starts_while_idle_costs_the_thread_that_comes(audit):
    """In each 10 ms the CPU is throttled from 1 to 8, and works from 4 to 10."""
    profile = Profile(CLOCK, hz=1000)
    for start in range(0, 1000, 10):
        profile.throttle(start + 1, start + 8, tid=0).cpu_switch(start + 4, 0, 10)
        profile.samples(start + 8, start + 10, 2).cpu_switch(start + 10, 10, 0)
    event = audit(profile)
    assert facts(event, "expected", "received", "throttled", "unexplained") == (600, 200, 400, 0)
    assert facts(event["threads"][0], "tid", "throttled") == (10, 400)


def test_more_samples_than_the_given_time_allows_acquit_nobody(audit, save):
    profile = Profile(CLOCK, hz=100).samples(0, 10_000, 1000)
    event = audit(profile, "--cpu-time", 5)
    assert facts(event, "expected", "unexplained", "verdict") == (500, -500, "undetermined")
    assert "Check --cpu-time" in event["advice"]
    run("audit", "--check", "-i", save(profile), "--cpu-time", 5, status=4)
    assert facts(audit(profile, "--cpu-time", 9), "unexplained", "verdict") == (-100, "sound")


def test_many_brief_threads_on_a_whole_cpu_are_not_biased(audit):
    """Each of 2,000 is due 0.4 samples, and a last one 800."""
    profile = Profile(CLOCK, hz=100)
    for n in range(2000):
        profile.cpu_switch(4 * n, 99 + n if n else 0, 100 + n)
        profile.samples(4 * n, 4 * n + 4, int(n % 5 < 2), tid=100 + n)
    profile.cpu_switch(8000, 2099, 10).samples(8000, 16_000, 800).cpu_switch(16_000, 10, 0)
    assert facts(audit(profile), "expected", "received", "verdict") == (1600, 1600, "sound")
