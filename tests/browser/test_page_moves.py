"""Moving about the page: zoom, slices and their wakers, search, the address and the themes."""

import pytest
from scene import HOLDER, TICKER, WORKER, Scene, sleeping_holder
from support import MS, US

A, B = 11, 12


@pytest.fixture
def page(show, save):
    return show(save(sleeping_holder(4)))


def width(view):
    return view[1] - view[0]


@pytest.fixture
def brief(show, save):
    """In a second, one slice of 400 ns, which starts at 250 ms."""
    scene = Scene({A: "brief"}).start(250, A).sleep(250.0004, "timer")
    return show(save(scene.end(1000)))


def test_the_wheel_zooms_about_the_pointer_down_to_a_microsecond(brief):
    x, y = brief.spot(A, 250)
    brief.browser.mouse("Wheel", x, y, deltaX=0, deltaY=-300)
    start, end = brief.view()
    assert end - start < 500 * MS
    assert start + (end - start) / 4 == pytest.approx(250 * MS, abs=MS)
    for _ in range(3):
        brief.browser.mouse("Wheel", x, y, deltaX=0, deltaY=-2000)
    assert width(brief.view()) == pytest.approx(US, abs=1)
    for _ in range(3):
        brief.browser.mouse("Wheel", x, y, deltaX=0, deltaY=2000)
    assert brief.view() == [0, 1000 * MS]


def test_a_slice_shorter_than_a_microsecond_is_drawn_to_scale(brief):
    brief.open("view=0.2499997,0.2500007")
    box = brief.row(A)
    line = brief.pixels(brief.x(0), box["y"] + 3, round(brief.x(1) - brief.x(0)))
    assert line.count(brief.colour("running")) / len(line) == pytest.approx(0.4, abs=0.01)
    brief.click_at(brief.x(0.5), box["y"] + 10)
    assert brief.facts()["Length"] == "400 ns, from 0.25 s to 0.2500004 s"


def test_w_a_s_d(brief):
    brief.press(["w"] * 45)
    start, end = brief.view()
    assert (start, end) == pytest.approx((500 * MS - US / 2, 500 * MS + US / 2), abs=1)
    brief.press(["d"])
    later = brief.view()
    assert later[0] > start and width(later) == pytest.approx(US, abs=1)
    brief.press(["A"])
    assert brief.view()[0] < later[0]
    brief.press(["s"])
    assert width(brief.view()) > 1.4 * US
    brief.press(["0"])
    assert brief.view() == [0, 1000 * MS]


def test_a_drag_pans_and_the_minimap_moves_the_view(brief):
    brief.open("view=0.4,0.5")
    brief.browser.drag(brief.x(0.75), brief.spot(A, 0)[1], brief.x(0.25))
    assert brief.view() == pytest.approx([450 * MS, 550 * MS], abs=MS)
    brief.click_at(brief.x(0.8), brief.browser.box("#minimap")["y"] + 10)
    assert brief.view() == pytest.approx([750 * MS, 850 * MS], abs=2 * MS)


def test_a_slice_has_its_reason_stack_and_waker_and_a_second_click_follows_that(page):
    spot = page.spot(WORKER, 150)
    page.click_at(*spot)
    assert page.texts(".slice h3")[0] == f"worker[{WORKER}] is blocked"
    facts = page.facts()
    assert (facts["Reason"], facts["Length"]) == ("lock", "98.00 ms, from 0.101 s to 0.199 s")
    assert facts["Woken by"].startswith(f"holder[{HOLDER}]")
    assert page.stack() == ["take", "work", "main"]

    page.click_at(*spot)
    assert page.texts(".slice h3")[0] == f"holder[{HOLDER}] runs on CPU 0"
    facts = page.facts()
    assert facts["Length"] == "500.0 µs, from 0.1985 s to 0.199 s"
    assert (facts["Ends"], facts["Woken by"]) == ("preempted", "timer")
    page.browser.evaluate("history.back()")
    page.browser.wait_for("document.querySelector('.slice h3').textContent.startsWith('worker')")


def test_a_waker_outside_the_scope_is_followed_into_its_closed_section(show, save):
    page = show(save(sleeping_holder(4)), "-t", WORKER, fragment="finding=")
    assert page.names() == ["worker"]
    page.click_at(*page.spot(WORKER, 150))
    page.click(".follow")
    assert "holder" in page.names()
    assert page.texts(".slice h3")[0] == f"holder[{HOLDER}] runs on CPU 0"


def test_search_by_name_or_id(page):
    page.press(["/"])
    page.browser.call("Input.insertText", text="TICK")
    page.press(["w", "Enter"])
    assert page.names()[0] == "ticker"
    assert page.texts(".threads tbody th") == [f"ticker[{TICKER}]"]
    assert page.address() == "search=TICK"
    page.type("search", str(HOLDER))
    assert page.texts(".threads tbody th") == [f"holder[{HOLDER}]"]
    page.type("search", "nobody")
    assert "No thread matches the search" in page.texts(".label.heading")


def test_the_address_brings_back_the_same_picture(page):
    page.click(".finding")
    page.press(["w", "w", "d"])
    page.type("from", "0.15")
    page.type("search", "worker")
    page.click(".label.heading[data-key=threads]")
    page.click("#theme")
    page.click_at(page.x(0.3), page.spot(WORKER, 0)[1])
    address = page.address()
    keys = [pair.partition("=")[0] for pair in address.split("&")]
    assert keys == ["view", "range", "slice", "search", "tab", "theme", "toggled"]

    def picture():
        box = page.row(WORKER)
        return page.names(), page.facts(), page.pixels(page.x(0), box["y"] + 4, 999)

    before = picture()
    page.open(address)
    assert picture() == before
    assert (page.value("search"), page.summed()) == ("worker", [150 * MS, 400 * MS])


@pytest.mark.parametrize(
    "address",
    [
        "view=2,1&range=x&slice=t99,0&finding=7&tab=__proto__&sort=constructor&toggled=,,",
        f"view=0,{'9' * 400}&range=8,9&irq=c0,55&finding=-1&flame=%ff&unit=<b>",
    ],
    ids=["reversed", "too large"],
)
def test_nonsense_in_the_address_is_left_out(show, save, address):
    page = show(save(sleeping_holder(4)))
    page.open(address)
    page.press(["Escape"])
    assert page.view() == page.summed() == [0, 400 * MS]
    assert len(page.table("threads")) == 4


def test_the_theme_is_the_systems_until_one_is_chosen(page):
    def background():
        page.browser.settle()
        (pixel,) = page.pixels(page.x(0.1), page.row(WORKER)["y"] + 1)
        return "dark" if int(pixel[1:3], 16) < 0x80 else "light"

    def prefer(scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.browser.call("Emulation.setEmulatedMedia", features=features)
        page.browser.settle()

    assert background() == "light"
    try:
        prefer("dark")
        assert background() == "dark"
        page.click("#theme")
        assert (background(), page.address()) == ("light", "theme=light")
    finally:
        prefer("light")


def test_a_part_says_so_and_that_a_wait_at_its_edge_may_be_longer(show, save):
    page = show(save(sleeping_holder(4)), "--time", "+0.12,+0.17")
    assert "a part: 50.00 ms from +0.12 s" in page.texts("#source span")
    page.click_at(*page.spot(WORKER, 25))
    assert page.facts()["Length"] == (
        "at least 50.00 ms, from 0 s (the page's start) to 0.05 s (the page's end)"
    )


def test_a_bookmark_and_back_keep_the_rows_in_view(show, save):
    scene = Scene({tid: f"job{tid}" for tid in range(100, 180)})
    for tid in range(100, 180):
        scene.start(tid - 100, tid)
    page = show(save(scene.end(80)), fragment="finding=&slice=t60,0.0595")
    assert "job159" in page.names()

    page.browser.evaluate("scroller.scrollTop -= 500")
    page.browser.settle()
    address, names = page.address(), page.names()
    page.click("#zoom-all")
    page.type("search", "job100")
    page.address()
    page.browser.evaluate("history.back()")
    page.browser.wait_for("search.value === ''")
    page.browser.settle()
    assert page.names() == names
    page.open(address)
    assert page.names() == names


def test_a_search_that_finds_only_threads_outside_the_scope(show, save):
    page = show(save(sleeping_holder(4)), "-t", WORKER, fragment="search=holder")
    assert "are outside the scope" in page.text(".tables .empty")
    page.type("search", "nobody")
    assert page.text(".tables .empty") == "No thread in the scope matches the search here."


def test_blocked_has_one_colour_and_a_stack_one_column(page):
    page.tab("histograms")
    assert set(page.texts(".keys li:has(.asleep)")) == {"blocked"}
    assert page.texts("figure .running") == []
    page.click_at(*page.spot(WORKER, 150))
    assert len({page.browser.box(f".stack li:nth-child({n})")["x"] for n in (1, 2, 3)}) == 1
