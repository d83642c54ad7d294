"""The page's numbers are those of the commands, to the nanosecond."""

import json
from pathlib import Path

import pytest
import sampled
from chromium import SHIFT
from ftrace import Text
from incidents import INCIDENTS
from perf_profile import Profile
from scene import HOLDER, WORKER, sleeping_holder
from schedule import Schedule
from support import BUILD, MS, SECOND, cpus, report, run


def time_of(page):
    return "--time", ",".join(f"+{ns // SECOND}.{ns % SECOND:09}" for ns in page.summed())


def select(page, start, end):
    box = page.browser.box("#ruler")
    page.browser.drag(page.x(start), box["y"] + box["height"] / 2, page.x(end))


@pytest.mark.parametrize("seed, count", [(1, 1), (2, 3), (3, 17)])
def test_a_range_of_a_random_schedule(show, save, seed, count):
    trace = save(Schedule(seed, count, steps=3000).text)
    page = show(trace)
    page.check_ledger(trace)
    page.check_histograms(trace)

    select(page, 0.7, 0.2)
    assert page.summed() == pytest.approx([0.2 * page.length_ns, 0.7 * page.length_ns], rel=0.02)
    page.check_histograms(trace, *time_of(page))
    page.check_ledger(trace, *time_of(page))
    suggested = json.loads(run(*page.suggested(".cpus code"), "--json").stdout)
    assert suggested["cpus"] == report("cpus", "-i", trace, *time_of(page))["cpus"]


def test_a_typed_range_is_half_open(show, save):
    """Both of its ends are on a switch."""
    trace = save(sleeping_holder(4))
    page = show(trace)
    page.type("from", "0.099")
    page.type("to", "0.301")
    page.check_ledger(trace, "--time", "+0.099,+0.301")
    page.check_histograms(trace, "--time", "+0.099,+0.301")

    page.type("to", "soon")
    page.press(["Escape"])
    assert page.summed() == [99 * MS, 301 * MS]
    page.press(["Escape"])
    assert page.summed() == [0, 400 * MS]


@pytest.mark.parametrize("name", ["cgroup-throttled", "events-lost"])
def test_throttled_and_unknown_time_in_a_range_dragged_with_shift(show, save, name):
    trace = save(INCIDENTS[name]())
    page = show(trace)
    page.browser.drag(page.x(0.25), page.spot("CPU 0", 0)[1], page.x(0.9), SHIFT)
    assert page.summed() == pytest.approx([0.25 * page.length_ns, 0.9 * page.length_ns], rel=0.02)
    page.check_ledger(trace, *time_of(page))


@pytest.mark.parametrize("scope", [("-t", WORKER), ("--time", "+0.05,+0.25")])
def test_a_scope(show, save, scope):
    trace = save(sleeping_holder(4, cpus=2))
    page = show(trace, *scope)
    page.check_ledger(trace, *scope)
    page.check_histograms(trace, *scope)


def test_a_thread_that_exits_as_the_trace_begins(show, save):
    trace = save(Text().switch(0, 0, WORKER, "X", HOLDER).mark(10))
    page = show(trace)
    page.check_ledger(trace)
    assert len(page.table("threads")) == 2


def test_what_top_says_of_a_range(show, save):
    trace = save(INCIDENTS["tick-aliasing"]())
    page = show(trace)
    for start, end in (2, 4), (5, 9):
        page.open(f"range={start},{end}")
        row = cpus(trace, "--time", f"+{start},+{end}")[1]
        share = row["procstat_busy_ns"] / row["procstat_total_ns"]
        assert page.texts("[data-key=top_says]") == ["0%", f"{share:.0%}"]


def frames(page):
    return page.browser.evaluate("[...document.querySelectorAll('.frame')].map(box => box.title)")


def test_the_flame_graph_of_samples(show, save):
    trace = sampled.busy(2000).samples(0, 1000, 100, "parse", "main")
    page = show(save(trace.samples(1000, 2000, 100, "hash", "main")), fragment="tab=flame")
    assert frames(page) == ["all\n100%", "worker\n100%", "main\n100%", "parse\n50%", "hash\n50%"]
    page.type("from", "0.75")
    assert frames(page)[3:] == ["hash\n80%", "parse\n20%"]
    assert page.text(".options .note") == "125 samples of cpu-clock"
    page.click(".frame[title^=parse]")
    assert frames(page)[3:] == ["parse\n20%"]


def test_the_flame_graph_of_waits(show, save):
    page = show(save(sleeping_holder(4)), fragment="tab=flame")
    page.type("to", "0.15")
    names = "all", "worker", "lock", "main", "work", "take", "schedule"
    assert frames(page) == [f"{name}\n147.0 ms" for name in names]
    page.click("[data-choice=blocked]")
    page.type("search", str(HOLDER))
    assert {"hold\n147.5 ms", "holder\n147.5 ms"} <= set(frames(page))


def test_a_long_trace_is_an_exact_overview_that_tells_how_to_get_detail(show, save):
    trace = save(Schedule(4, 3, steps=6000, longest_step=1_000_000).text)
    page = show(trace, "--limit", 1000)
    assert "An overview, exact in steps of 250.0 µs" in page.text("#notice")
    page.check_ledger(trace)
    page.check_histograms(trace)

    select(page, 0.31, 0.42)
    part = time_of(page)
    page.check_histograms(trace, *part)
    page.check_ledger(trace, *part)
    ledger = page.table("cpus")
    page.press(["w"] * 30)
    start, end = page.view()
    assert end - start == pytest.approx(4 * MS, abs=1)

    command, _, output, _, source, *words = page.suggested("#notice code")
    assert (command, output) == ("view", "detail.html")
    detail = show(source, "--limit", 1000, *words, fragment="unit=ns")
    assert (detail.text("#notice"), detail.table("cpus")) == ("", ledger)
    detail.click_at(detail.x(0.5), detail.browser.box(".label.strip")["y"] + 10)
    assert "Length" in detail.facts()


def test_an_end_typed_past_the_other_stays(show, save):
    page = show(save(sleeping_holder(4)))
    page.open("range=0.05,0.1")
    for first, second in (("from", "0.2"), ("to", "0.3")), (("to", "0.15"), ("from", "0.1")):
        page.type(*first)
        page.type(*second)
        assert [page.value(id) for id, _ in (first, second)] == [first[1], second[1]]


def test_the_command_for_detail_waits_for_a_zoom_and_keeps_the_symbols(show, save):
    Path("a root").mkdir()
    Path("names").write_text("ffffffff81000000 T _text\n")
    symbols = ["--symfs", "a root", "--kallsyms", "names"]
    page = show(save(Profile(hz=100).runs(0, 1000).samples(0, 1000, 100)), "--limit", 10, *symbols)
    assert "Zoom in" in page.text("#notice") and page.texts("#notice code") == []
    page.click("#zoom-in")
    words = page.suggested("#notice code")
    assert "--time" in words and words[-4:] == symbols
    run(*words)


def test_the_ledger_of_many_threads_in_many_roles(show, tmp_path):
    trace = tmp_path / "many.trace"
    run(2, 200, 5000, trace, program=BUILD / "generate")
    page = show(trace, "--limit", 1000)
    assert page.text("#graph .more").startswith("More roles")
    page.check_ledger(trace)
