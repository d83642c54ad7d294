"""Every job can be done by keyboard alone, and in a narrow window."""

import pytest
import slow_moments as slow
from incidents import every_state
from scene import HOLDER, WORKER, Scene, sleeping_holder
from support import MS

OVERFLOWING = """[document.documentElement,
  ...document.querySelectorAll('header, nav, #words, #graph')]
  .filter(each => each.scrollWidth > each.clientWidth).map(each => each.id || each.tagName)"""


def tab_to(page, words):
    for _ in range(60):
        if words in page.focused():
            return
        page.press(["Tab"])
    pytest.fail(f"Tab does not reach {words}")


def is_on_screen(page, selector):
    box = page.browser.box(selector)
    width, height = page.browser.evaluate("[innerWidth, innerHeight]")
    return 0 <= box["left"] < box["right"] <= width and 0 <= box["top"] < box["bottom"] <= height


@pytest.mark.parametrize("width", [640, 1280])
def test_from_the_finding_to_the_wakers_stack_and_a_command(show, save, window, width):
    window(width, 720)
    page = show(save(sleeping_holder(4)))
    tab_to(page, "lock-contention")
    page.press(["Enter"])
    assert "lock-contention" in page.focused()
    tab_to(page, "lock in take")
    page.press(["Enter"])
    assert page.stack() == ["take", "work", "main"] and is_on_screen(page, ".stack li")

    page.press(["t", "ArrowRight", "ArrowRight"])
    assert page.texts(".slice h3")[0] == f"worker[{WORKER}] is blocked"
    assert page.facts()["Reason"] == "timer"
    page.press(["ArrowLeft", "ArrowLeft", "k"])
    assert page.texts(".slice h3")[0] == f"holder[{HOLDER}] runs on CPU 0"
    assert page.text(".cursor .name") == "holder" and is_on_screen(page, ".cursor")

    page.press(["f", "r", "p"])
    assert page.summed() == page.view() == [98.25 * MS, 99.25 * MS]
    tab_to(page, "cpuwhy threads")
    assert page.browser.evaluate("String(getSelection())") == page.text(".threads code")
    page.press(["Escape"])
    assert page.summed() == [0, 400 * MS] and page.text("#picked") == ""


def test_the_cursor_goes_through_every_row_and_keeps_the_focus(show, save):
    scene = Scene({tid: f"job{tid}" for tid in range(100, 180)})
    for tid in range(100, 180):
        scene.start(tid - 100, tid)
    page = show(save(scene.end(80)), fragment="finding=")
    page.press(["t", "End"])
    assert page.text(".cursor .name") == "job179"
    page.press(["ArrowUp"] * 30)
    assert (page.text(".cursor .name"), page.focused()) == ("job149", "scroller")
    assert is_on_screen(page, ".cursor")
    page.press(["Enter"])
    assert page.texts(f".label.load[data-key={page.key_of(149)}] .name") == ["job149"]
    page.press(["PageUp"] * 4 + ["Enter"])
    assert page.text(".cursor b").startswith("▸ CPUs")


def test_the_arrows_step_through_interrupts_and_bring_them_into_view(show, save):
    page = show(save(every_state()), fragment="finding=&view=0.001,0.002")
    page.press(["t", *["ArrowDown"] * 3, "ArrowRight"])
    assert page.text(".slice h3") == "CPU 0 handles eth0"
    page.press(["ArrowRight"])
    assert page.text(".slice h3") == "CPU 0 handles NET_RX"
    assert page.view() == [19.5 * MS, 20.5 * MS]


def test_a_control_keeps_the_focus_when_it_is_drawn_anew(show, save):
    page = show(save(sleeping_holder(4)))
    page.press(["p"])
    for words in "Flame graph", "All blocked", "holder":
        tab_to(page, words)
        page.press(["Enter"])
        assert words in page.focused()
    assert "frame=holder" in page.address()


@pytest.mark.parametrize("width", [640, 760])
def test_nothing_overflows_a_narrow_window(browser, show, save, window, width):
    window(width, 720)
    page = show(save(slow.held_lock()))
    page.open("search=control&range=0.5,1.5")
    for tab in "ledger", "stacks", "flame", "histograms", "longest", "slice", "stalls":
        page.tab(tab)
        assert browser.evaluate(OVERFLOWING) == [], tab
    page.press(["t"])
    for selector in "#tracks", "#to", "#clear-range", "#picked button", "#search", "#pane":
        assert is_on_screen(page, selector), selector
    page.press(["?"])
    assert is_on_screen(page, "#help")
