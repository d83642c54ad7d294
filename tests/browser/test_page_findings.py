"""The page opens on its findings, and a click on one shows its evidence."""

import pytest
from incidents import INCIDENTS
from perf_profile import CLOCK, CYCLES, Profile
from support import MS, SECOND, US, report
from test_findings import periodic, two_busy_cpus

# The caption, the first threads under it, and the most that the view may be wide.
EVIDENCE = {
    "tick-aliasing": ("the line is what top says", ["mixer"], 17 * SECOND),
    "tick-aliasing on a board": ("the line is what top says", ["mixer"], 41 * SECOND),
    "interrupt-theft": ("victim[11] is interrupted for 51% of this view", ["victim"], 50 * MS),
    "periodic-spike": ("7 bursts in all, about 2.500 s apart", ["worker"], 12 * SECOND),
    "single-cpu-saturated": ("task11[11] is on a CPU for 100%", ["task11"], SECOND),
    "oversubscribed": ("task11[11] is queued for 88%", ["task11", "task12"], 500 * MS),
    "preempted": ("and hog[12] is on a CPU for 3", ["victim", "hog"], 200 * MS),
    "switch-storm": ("CPU 0 has 40 switches in this view", ["spinner"] * 4, 500 * US),
    "idle-while-queued": ("and CPU 1 is idle for 100%", ["spinner"] * 4, 400 * MS),
    "uneven-threads": ("and server[12] is on a CPU for 10%", ["server"] * 2, 300 * MS),
    "lock-contention": ("and holder[12] is asleep for 98%", ["worker", "holder"], 600 * MS),
    "lock-contention in a queue": ("waits for a lock for 90%", ["server"] * 8, 600 * MS),
    "io-wait": (
        "holder[12] waits for I/O or memory for 98% of this view, and worker[11] waits for a lock",
        ["holder", "worker"],
        SECOND,
    ),
    "event-loop-blocked": ("loop[11] is asleep for 100%", ["loop"], SECOND),
    "bottleneck": ("and read[11] is asleep for 98%", ["enrich", "read"], 100 * MS),
    "stuck": ("server[20] waits for a lock for 100%", ["server"] * 6, 2 * SECOND),
    "deadlock": ("debit[11] waits for a lock for 80%", ["debit", "credit"], 2 * SECOND),
    "priority-inversion": (
        "logger[12] is queued for 92%, and cruncher[13] is on a CPU for 91%",
        ["control", "cruncher", "logger"],
        400 * MS,
    ),
    "memory-pressure": ("cache[11] waits for I/O or memory for 72%", ["cache"], 150 * MS),
    "runtime-pause": (
        "is asleep for 80% of this view, and GC Thread#0[13] is on a CPU for 80%",
        ["worker-1", "worker-2", "GC Thread#0"],
        SECOND,
    ),
    "spin-wait": ("and solver[11] is on a CPU for 100%", ["solver"] * 2, SECOND),
    "process-churn": ("CPU 0 runs 12 threads in this view", ["server"], 15 * MS),
    "cgroup-throttled": ("api[11] is throttled for 7", ["api"], 1500 * MS),
    "steal": ("the hypervisor takes 40% of CPU 0", [], 10 * SECOND),
    "events-lost": ("CPU 0 is unknown for 33%", [], 270 * MS),
    "sampling-throttled": ("2,500 samples of cpu-clock in this view, where 4,000", [], 4 * SECOND),
    "sampling-shortfall": ("460 samples of cpu-clock in this view, where 1,000", [], 10 * SECOND),
}


def caption(page):
    return page.text(".label[data-key=evidence] .caption")


@pytest.mark.parametrize("name", INCIDENTS)
def test_a_click_zooms_to_the_evidence(show, save, name):
    words, threads, widest_ns = EVIDENCE[name]
    trace = save(INCIDENTS[name]())
    explained = report("explain", "-i", trace)
    (finding,) = explained["findings"]
    page = show(trace)
    assert finding["id"] == name.split()[0]
    assert page.text(".finding b") == finding["title"]
    assert finding["summary"].splitlines()[0] == page.texts("article p")[0]
    (gain,) = page.texts("article .gain")
    assert (finding["gain"]["summary"] if finding["gain"] else finding["gain_reason"]) in gain
    assert page.texts(".limit") == [limit["summary"] for limit in explained["limits"]]

    page.click(".finding")
    start, end = page.view()
    assert end - start <= widest_ns
    assert (", and " in caption(page)) == ("and " in words)
    assert words in caption(page)
    assert page.names()[: len(threads)] == threads


def test_the_second_finding_is_of_another_event_in_a_file_with_only_samples(show, save):
    profile = Profile(CYCLES, CLOCK, hz=100).runs(0, 10_000).samples(0, 10_000, 460)
    page = show(save(profile.samples(0, 10_000, 300, event=2)))
    captions = []
    for number in 1, 2:
        page.click(f".finding:nth-of-type({number})")
        captions.append(caption(page).partition(" in this view")[0])
        assert page.text(".options .note") == captions[-1]
    assert sorted(captions) == ["300 samples of cpu-clock", "460 samples of cycles"]


def test_the_idle_task_is_not_on_a_cpu(show, save):
    profile = Profile(hz=100).runs(0, 1000).samples(0, 1000, 100).samples(1000, 4000, 300, tid=0)
    page = show(save(profile), fragment="tab=flame")
    assert page.text(".options .note") == "100 samples of cycles, without the 300 of the idle task"
    assert set(page.texts(".frame span")) == {"100%"}


def test_a_healthy_trace_has_only_its_limit(show, save):
    trace = save(periodic(5300 * US, 4 * MS, 3))
    (limit,) = report("explain", "-i", trace)["limits"]
    page = show(trace)
    assert (page.text("#findings"), page.text(".limit")) == ("", limit["summary"])
    assert page.browser.box("#limits")["height"] > 0


def test_an_overview_finds_the_evidence_too(show, save):
    trace = two_busy_cpus(lambda text, ms: 100 <= ms < 300 and text.irq(ms, ms + 0.5, 0))
    page = show(save(trace), "--limit", 10)
    page.click(".finding")
    start, end = page.view()
    assert 100 * MS <= start < end <= 300 * MS
    assert caption(page) == "victim[11] is interrupted for 50% of this view"


def test_a_damaged_page_says_so(show, save):
    page = show(save(INCIDENTS["events-lost"]()))
    whole = page.path.read_text()
    assert "hidden>e" in whole  # as zlib's header starts, in base64
    page.path.write_text(whole.replace("hidden>e", "hidden>A", 1))
    page.browser.load(page.path)
    page.browser.wait_for("document.body.classList.contains('failed')")
    assert page.text("#status").startswith("This page cannot be read.")
