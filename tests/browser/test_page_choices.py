"""What the reader has chosen shows, stays, and is undone only on purpose."""

import json

import pytest
import sampled
from incidents import INCIDENTS
from scene import HOLDER, WORKER, Scene, sleeping_holder
from support import MS, US, run

SPY_ON_THE_RULER = """(() => {
  const pen = document.getElementById('ruler').getContext('2d');
  window.written = new Set();
  pen.fillText = (text) => written.add(text);
})()"""


@pytest.fixture
def page(show, save):
    return show(save(sleeping_holder(4)))


def test_escape_ends_a_search(page):
    page.press(["/"])
    page.browser.call("Input.insertText", text="ticker")
    assert page.text("#picked") == '✕ Only "ticker"'
    page.press(["Escape"])
    assert (page.value("search"), page.address(), len(page.table("threads"))) == ("", "", 4)


def test_a_search_leaves_the_cpus_as_they_are_and_is_in_the_commands(page):
    def cpu_row():
        return page.pixels(page.x(0), page.row("CPU 0")["y"] + 3, 700)

    page.open("view=0.098,0.102")
    before = cpu_row()
    for search in f"worker {WORKER}", f" Worker  {WORKER}", f"worker[{WORKER}]":
        page.type("search", search)
        assert page.texts(".threads tbody th") == [f"worker[{WORKER}]"]
    assert cpu_row() == before

    page.type("search", "o")
    rows = json.loads(run(*page.suggested(".threads code"), "--json").stdout)["threads"]
    assert sorted(row["tid"] for row in rows) == [WORKER, HOLDER]
    page.tab("histograms")
    (histogram,) = json.loads(run(*page.suggested("figure:first-child code"), "--json").stdout)[
        "histograms"
    ]
    slices = sum(bucket["count"] for bucket in histogram["buckets"])
    assert page.texts("figcaption .note")[0] == f"{slices} slices"


def test_sorting_shows_the_first_rows(show, save):
    scene = Scene({tid: f"job{tid}" for tid in range(100, 140)})
    for tid in range(100, 140):
        scene.start(tid - 100, tid)
    page = show(save(scene.end(40)))
    page.browser.evaluate("pane.scrollTop = 500")
    page.click(".threads thead th:nth-last-child(4) button")
    first, pane = page.browser.box(".threads tbody tr"), page.browser.box("#pane")
    assert pane["top"] < first["top"] < pane["top"] + 40
    assert page.texts(".threads tbody th")[0] == "job139[139]"


def test_a_typed_time_may_have_a_unit_and_a_wrong_one_is_told(page):
    for text, ns in ("50ms", 50 * MS), ("1500 us", 1500 * US), (".2s", 200 * MS), ("7ns", 7):
        page.type("from", text)
        assert page.summed() == [ns, 400 * MS]
    for text, message in ("soon", '"soon" is not a time'), ("500ms", "The page ends at 0.4 s."):
        page.type("from", text)
        assert page.text("#range-length").startswith(message)
        assert page.address() == "range=0.000000007,0.4"


def test_a_click_on_the_ruler_keeps_the_range(page):
    page.open("range=0.1,0.2")
    page.click_at(page.x(0.8), page.browser.box("#ruler")["y"] + 10)
    assert page.summed() == [100 * MS, 200 * MS]


def test_the_ruler_reads_on_across_a_second(show, save):
    page = show(save(INCIDENTS["deadlock"]()), fragment="view=0.99975,1.00045")
    page.browser.evaluate(SPY_ON_THE_RULER)
    page.press(["Escape"])
    labels = page.browser.evaluate("[...written].slice(0, 4)")
    assert labels == ["0.9998 s", "0.9999 s", "1.0000 s", "1.0001 s"]


def test_the_flame_graph_keeps_its_kind_and_its_zoom(show, save):
    trace = sampled.busy(2000).samples(0, 500, 50, "a;b%", "main").samples(500, 1000, 50, "hash")
    page = show(save(trace), fragment="tab=flame")
    page.click(".frame[title^='a;b']")
    page.open(page.address())
    assert page.texts(".frame") == ["all100%", "worker100%", "main50%", "a;b%50%"]
    page.type("from", "1.5")
    assert page.texts(".options [aria-pressed=true]") == ["On CPU"]
    assert page.text(".options .note") == "No samples here."


def test_evidence_that_is_the_whole_trace_is_said_to_be_and_gone_to(show, save):
    page = show(save(INCIDENTS["deadlock"]()))
    assert page.text("article .next") == "Go to the evidenceIt spans the whole trace."
    page.click("article button")
    assert (page.focused(), page.text(".cursor .name")) == ("scroller", "debit")


def test_back_keeps_the_theme(page):
    page.click(".wait")
    page.click("#theme")
    page.address()
    page.browser.evaluate("history.back()")
    page.browser.wait_for("picked.textContent === ''")
    assert (page.text("#theme"), page.address()) == ("Light", "theme=dark")
