"""profile and diff, on generated recordings and perf.data files whose answer is known."""

import collections

import pytest
import recording as rec
from perf_profile import CLOCK, CYCLES, MISSES, Profile
from sampled import BLIND, EXCLUDED, FREQUENCY, NO_KERNEL, Sampled, brief, busy, frame
from scene import stack
from support import MS, by, corpus, findings, refusal, report, run, table


def symbols(path, *words):
    return by("symbol", report("profile", path, *words)["symbols"])


def wall_ms(result):
    """The time on a CPU by symbol. Each thread's stacks add up to its wall time."""
    totals = collections.Counter()
    for row in result["stacks"]:
        totals[row["tid"]] += row["time_ns"]
    assert totals == {row["tid"]: row["wall_ns"] for row in result["threads"]}
    return [(r["symbol"], r["time_ns"] / MS) for r in result["symbols"] if r["state"] == "on-cpu"]


def inferred_ms(result):
    return sum(row["inferred_ns"] for row in result["stacks"] if row["state"] == "on-cpu") / MS


def three(first=600, ms=10_000, **options):
    trace = busy(ms, **options).samples(0, ms, first, "parse", "query", "main")
    return trace.samples(0, ms, 900 - first, "copy", "query", "main").samples(0, ms, 100, "main")


def test_the_table_is_opreports_with_an_interval(save):
    lines = run("profile", save(three())).stdout.splitlines()
    heading = next(n for n, line in enumerate(lines) if line.startswith("samples"))
    assert lines[heading].split() == "samples % 95% interval image name symbol name".split()
    assert lines[heading + 1].split() == "600 60.00 56.93 - 62.99 server parse".split()
    assert lines[-2:] == [
        "Audit: sound.",
        "   1,000 samples came, of 1,000 due in 10.00 s on a CPU.",
    ]
    assert table("profile", save(three()))[1]["symbol"] == "copy"


def test_samples_at_a_lower_rate_weigh_more_and_tell_less(save):
    trace = busy().samples(0, 5000, 500, "early").rate(5000, 10).samples(5000, 10_000, 50, "late")
    late = symbols(save(trace))["late"]
    assert (late["samples"], late["share"]) == (50, 0.5)
    assert late["share_high"] - late["share_low"] == pytest.approx(0.144, abs=0.002)
    assert run("profile", "--folded", save(trace)).stdout == "worker;early 275\nworker;late 275\n"


def test_callers_and_totals_count_a_recursive_function_once(save):
    trace = three().samples(0, 10_000, 1000, "copy", "walk", "walk", "main")
    rows = symbols(save(trace), "-g")
    totals = {name: row["total_samples"] for name, row in rows.items()}
    assert totals == {"copy": 1300, "parse": 600, "main": 2000, "walk": 1000, "query": 900}
    callers = [(row["symbol"], row["samples"]) for row in rows["copy"]["callers"]]
    assert callers == [("walk", 1000), ("query", 300)]
    assert [row["symbol"] for row in rows["walk"]["callers"]] == ["main"]
    assert symbols(save(trace))["copy"]["total_share"] is None


def test_two_functions_of_one_name_stay_apart(save):
    trace = busy().samples(0, 10_000, 700, frames=frame("step", address=0x1000))
    path = save(trace.samples(0, 10_000, 300, frames=frame("step", address=0x2000)))
    rows = report("profile", path)["symbols"]
    assert [(row["symbol"], row["address"], row["samples"]) for row in rows] == [
        ("step", 0x1000, 700),
        ("step", 0x2000, 300),
    ]
    text = run("profile", path).stdout
    assert "step at 0x1000\n" in text and "step at 0x2000\n" in text
    assert wall_ms(report("profile", "--wall", path, "-t", 11)) == [("step", 7000), ("step", 3000)]


def test_names_stay_text(save):
    path = save(Sampled({10: "a;b\x1b"}).start(0, 10).samples(0, 10, 1, "=f;g\x1b").end(10))
    assert run("profile", "--folded", path).stdout == "a\\x3bb\\x1b;=f\\x3bg\\x1b 1\n"
    for words in ["-g"], ["--wall"], ["--csv"]:
        assert "\x1b" not in run("profile", path, *words).stdout
    assert table("profile", path)[0]["symbol"].startswith("'=f")


def test_the_idle_task_counts_only_under_a_softirq(save):
    trace = Sampled({10: "server"}).samples(0, 100, 10, "halt").end(200)
    trace.add(100, rec.IRQ_ENTRY, flags=2, value=3, name="NET_RX").samples(100, 120, 2, "poll")
    assert list(symbols(save(trace.add(120, rec.IRQ_EXIT, flags=2)))) == ["poll"]


def test_a_wall_profile_adds_up_to_each_threads_time(save):
    trace = Sampled({10: "server", 11: "worker"}).start(0, 11)
    trace.samples(0, 100, 2, "parse").samples(0, 100, 1, "copy")
    trace.sleep(100, "io", frames=stack("flush", "main")).wake(400, 11, irq="disk")
    result = report("profile", "--wall", save(trace.switch(450, 0, 11).end(500)), "-t", 11)
    rows = [(row["state"], row["symbol"], row["time_ns"] / MS) for row in result["symbols"]]
    assert rows == [
        ("blocked", "flush", 300),
        ("on-cpu", "parse", 100),
        ("on-cpu", "copy", 50),
        ("queued", "flush", 50),
    ]
    assert sum(row["time_ns"] for row in result["stacks"]) == result["threads"][0]["wall_ns"]
    folded = run("profile", "--wall", "--folded", save(trace), "-t", 11).stdout.splitlines()
    assert folded[0] == "worker;main;flush;schedule;[blocked] 300000"


def test_threads_too_brief_for_a_sample_take_those_of_their_namesakes(save):
    """Of 200 jobs of 1 ms, 15 have a sample in parse and 5 in copy. The worker has no namesake."""
    trace = brief(200, 1, lambda n: n % 10 == 0 and ("parse" if n % 40 else "copy")).end(203)
    result = report("profile", "--wall", save(trace))
    assert wall_ms(result) == [("parse", 150), ("copy", 50), ("[unknown]", 3)]
    assert inferred_ms(result) == 180


def test_a_thread_with_many_samples_does_not_stand_for_brief_ones(save):
    trace = Sampled({10: "job", 11: "job"}).start(0, 10).samples(0, 100, 10).start(100, 11)
    result = report("profile", "--wall", save(trace.end(102)))
    assert (wall_ms(result), inferred_ms(result)) == ([("work", 100), ("[unknown]", 2)], 0)


@pytest.mark.parametrize("blind", [0, BLIND])
def test_wall_time_at_a_level_that_is_left_out_is_unknown(save, blind):
    trace = busy(traits=FREQUENCY | NO_KERNEL | blind).samples(0, 3000, 300)
    trace.samples(3000, 10_000, 0 if blind else 700, kind=EXCLUDED)
    result = report("profile", "--wall", save(trace))
    assert wall_ms(result) == [("[unknown]", 7000), ("work", 3000)]


def test_brief_threads_take_no_more_of_a_level_than_its_samples_stand_for(save):
    """200 jobs of 1 ms have 5 samples in user space, of 10 ms each. The rest is the kernel's."""
    trace = brief(200, 1, lambda n: n % 40 == 0 and "parse", traits=FREQUENCY | NO_KERNEL | BLIND)
    result = report("profile", "--wall", save(trace.end(200)))
    assert (wall_ms(result), inferred_ms(result)) == ([("[unknown]", 150), ("parse", 50)], 45)


def test_a_window_of_a_perf_file_has_its_own_samples_and_audit(save):
    profile = Profile(CLOCK, hz=100).runs(0, 10_000).samples(0, 5000, 500)
    result = report("profile", save(profile), "--time", "+1,+3")
    assert (result["samples"], result["audit"]["verdict"]) == (200, "sound")
    result = report("profile", save(profile), "--time", "+4,+8")
    assert (result["samples"], result["audit"]["events"][0]["expected"]) == (100, 400)


def test_a_finding_about_a_busy_thread_names_its_functions(save):
    (finding,) = findings(save(three(cpus=4)))
    assert "60% were in parse, 30% in copy" in finding["summary"]
    assert finding["evidence"]["hot_function"] == "parse"
    (finding,) = findings(save(busy(cpus=4, hz=1, ms=5000).samples(0, 5000, 5)))
    assert "hot_function" not in finding["evidence"]
    few = (
        busy(cpus=4, hz=1, ms=12_000).samples(0, 8000, 8, "parse").samples(8000, 12_000, 4, "copy")
    )
    assert "67% were in parse." in findings(save(few))[0]["summary"]


def test_one_event_and_one_scope_of_a_perf_file(save):
    profile = Profile(CYCLES, MISSES, hz=100).samples(0, 1000, 100).samples(0, 1000, 7, event=2)
    path = save(profile.samples(0, 1000, 30, tid=11, cpu=1))
    choices = [], ["-p", 11], ["-C", 0], ["-e", "type=0,config=0x3"], ["--time", "+0,+0.499"]
    assert [report("profile", path, *words)["samples"] for words in choices] == [
        130,
        30,
        100,
        7,
        65,
    ]
    assert "it has cycles, type=0" in refusal("profile", path, "-e", "faults")
    assert "no sched:sched_switch" in refusal("profile", "--wall", path)


def test_public_profiles_lose_no_sample():
    for row in corpus("perf/"):
        counts = report("info", row["trace"])["counts"]
        wanted = [int(row[key]) for key in ("SAMPLE", "THROTTLE", "LOST_sum")]
        assert [counts[key] for key in ("samples", "throttles", "lost")] == wanted, row["file"]
        if "period=1;" not in row["notes"]:
            result = report("profile", "-g", row["trace"])
            event = next(e for e in result["audit"]["events"] if e["name"] == result["event"])
            for rows in result["symbols"], result["stacks"]:
                assert sum(each["samples"] for each in rows) == event["received"] > 0


@pytest.mark.parametrize(
    "words,cause",
    [
        (["-F", 99], "-F is for a live trace"),
        (["--folded", "--json"], "form of its own"),
        (["--wall", "-C", 0], "leave out"),
        (["-i", "other"], "reads one file"),
    ],
)
def test_options_that_do_not_fit_a_file_are_named(save, words, cause):
    assert cause in refusal("profile", save(three()), *words, status=2)


def changes(*words):
    rows = report("diff", *words)["changes"]
    return [(r["kind"], r["name"], r["detail"], round(r["change"], 3)) for r in rows]


def test_a_diff_leaves_out_what_chance_or_length_explains(save):
    assert changes(save(three()), save(three(640, ms=5000, hz=200))) == []
    assert changes(save(three()), save(three(200))) == [
        ("symbol", "copy", "server", 0.4),
        ("symbol", "parse", "server", -0.4),
    ]


def test_a_diff_ranks_terms_threads_and_interrupts_between_two_windows(save):
    trace = busy(2000).samples(0, 1500, 150).add(1100, rec.IRQ_ENTRY, value=9, name="eth0")
    path = save(trace.add(1200, rec.IRQ_EXIT).sleep(1500, "lock"))
    rows = changes(path, "--time", "+0,+1", "--time", "+1,+2", "-t", 11)
    assert [abs(row[3]) for row in rows] == sorted((abs(row[3]) for row in rows), reverse=True)
    assert {
        ("ledger", "CPUs", "idle", 0.5),
        ("thread", "worker", "running", -0.6),
        ("thread", "worker", "blocked", 0.5),
        ("interrupt", "eth0", "hardirq", 0.1),
        ("symbol", "work", "server", -0.5),
    } <= set(rows)


def test_a_diff_warns_first_of_a_side_that_fails_its_audit(save):
    sound = save(Profile(CLOCK, hz=100).runs(0, 10_000).samples(0, 10_000, 1000))
    short = save(Profile(CLOCK, hz=100).runs(0, 10_000).samples(0, 10_000, 460))
    assert run("diff", sound, short).stdout.startswith("Warning: The second profile is biased")
    assert "first profile is biased" in run("diff", "--csv", short, sound).stderr
    result = report("diff", sound, short)
    assert (result["before"]["verdict"], result["after"]["verdict"]) == ("sound", "biased")
    assert result["changes"] == []
    assert not report("diff", sound, save(three()))["warnings"]


@pytest.mark.parametrize("flaw", ["missing", "changed", "unread"])
def test_a_diff_compares_an_image_as_a_whole_if_a_side_has_no_names_for_it(save, flaw):
    def nameless(count):
        trace = busy().samples(0, 10_000, count, frames=frame(address=0x1234, flaw=flaw))
        return save(trace.samples(0, 10_000, 1000 - count, frames=frame("memcpy", "/lib/libc.so")))

    named = save(three())
    assert changes(named, nameless(1000)) == changes(nameless(1000), named) == []
    assert set(changes(nameless(600), named)) == {
        ("symbol", "(all functions)", "server", 0.4),
        ("symbol", "memcpy", "libc.so", -0.4),
    }
    for sides in (named, nameless(600)), (nameless(600), named):
        (warning,) = report("diff", *sides)["warnings"]
        assert "server is compared as a whole" in str(warning)
        assert ("is not the file that ran" in str(warning)) == (flaw == "changed")


def test_a_few_samples_without_a_symbol_cost_no_other_its_name(save):
    def side(hot):
        trace = busy().samples(0, 10_000, 10, frames="k\t\t[kernel]\tffffffffc0001000\n")
        for name, count in ("copy_page", hot), ("clear_page", 990 - hot):
            trace.samples(0, 10_000, count, frames=f"k\t{name}\t[kernel]\n")
        return save(trace)

    assert set(changes(side(200), side(700))) == {
        ("symbol", "copy_page", "[kernel]", 0.5),
        ("symbol", "clear_page", "[kernel]", -0.5),
    }
    assert not report("diff", side(200), side(700))["warnings"]


def test_a_diff_matches_functions_by_name_wherever_a_build_puts_them(save):
    sides = [busy().samples(0, 10_000, 1000, frames=frame("step", address=at)) for at in (16, 32)]
    assert changes(*map(save, sides)) == []


def test_a_diff_compares_no_symbols_across_privilege_levels(save):
    user = save(three(200, traits=FREQUENCY | NO_KERNEL))
    result = report("diff", save(three()), user)
    assert result["changes"] == []
    assert "different privilege levels" in str(result["notes"])
    assert len(changes(save(three(traits=FREQUENCY | NO_KERNEL)), user)) == 2


def test_a_diff_says_when_nothing_can_be_compared(save):
    clock = save(Profile(CLOCK, hz=100).samples(0, 10_000, 1000))
    misses = save(Profile(MISSES, hz=100).samples(0, 10_000, 1000))
    text = run("diff", clock, misses).stdout
    assert "nothing that can be compared" in text and "Nothing changed" not in text
    assert "Nothing changed" in run("diff", clock, clock).stdout


def test_a_diff_of_two_windows_of_a_perf_file(save):
    profile = Profile(CLOCK, hz=100).runs(0, 7000).samples(0, 7000, 700).maps(10_000)
    rows = changes(save(profile), "--time", "+1,+5", "--time", "+5,+9")
    assert [(row[0], row[3]) for row in rows] == [("thread", -0.5), ("symbol", -0.5)]


def test_a_diff_needs_two_sides_and_spares_both(save):
    first, second = save(three()), save(three(200))
    assert "two files" in refusal("diff", first, status=2)
    for path in first, second:
        refusal("diff", first, second, "-o", path)
    assert first.read_bytes() == three().content()
