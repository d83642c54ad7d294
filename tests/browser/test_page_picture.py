"""What the canvas shows, by its pixels."""

import itertools
import math

import pytest
from incidents import INCIDENTS, every_state
from support import cpus

A, B = 11, 12
# The middle of each of A's states, by its colour's name in web/style.css.
STATES = {"running": 5, "hardirq": 15, "softirq": 25, "queued": 35, "throttled": 55}
STATES |= {"stalled": 65, "asleep": 85, "unknown": 105}
# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
VISIONS = {
    "usual": [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
    "protan": [(0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)],
    "deutan": [(0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)],
    "tritan": [(1.256, -0.077, -0.179), (-0.078, 0.931, 0.148), (0.005, 0.691, 0.304)],
}
COUNT_FIRST_LABELS = """new MutationObserver(() => {
  window.firstLabels ||= document.querySelectorAll('.label').length;
}).observe(document, {childList: true, subtree: true})"""


def lab(colour, vision):
    """In CIE 1976 L*a*b*, where a distance of 2 can just be seen."""
    coded = [byte / 255 for byte in bytes.fromhex(colour[1:])]
    light = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in coded]
    to_xyz = [(0.4339, 0.3762, 0.1899), (0.2126, 0.7152, 0.0722), (0.0178, 0.1095, 0.8727)]
    for matrix in vision, to_xyz:
        light = [min(1, max(0, sum(map(math.prod, zip(row, light))))) for row in matrix]
    x, y, z = (c ** (1 / 3) if c > 0.008856 else 7.787 * c + 16 / 116 for c in light)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_state_is_told_apart_with_any_colour_vision(show, save, theme):
    page = show(save(every_state()), fragment=f"theme={theme}&finding=")
    looks = {}
    for state, ms in STATES.items():
        x, y = page.spot(A, ms + 2)[0], page.row(A)["y"] + 3  # above the text
        stripes = page.colour(f"{state}-stripe")
        assert set(page.pixels(x, y, 8)) == {page.colour(state), stripes} - {""}, state
        looks[state] = bool(stripes), stripes or page.colour(state)
    for first, second in itertools.combinations(looks, 2):
        (is_striped, one), (is_too, other) = looks[first], looks[second]
        for name, vision in VISIONS.items():
            distance = math.dist(lab(one, vision), lab(other, vision))
            assert is_striped != is_too or distance >= 15, (first, second, name)


def test_an_interrupt_has_a_mark_of_its_own_and_a_name(show, save):
    page = show(save(every_state()), fragment="finding=")
    x, y = page.spot("CPU 0", 19, kind="irqs")
    assert page.pixels(x, y) == [page.colour("hardirq")]
    page.click_at(x, y)
    assert page.text(".slice h3") == "CPU 0 handles eth0"
    assert page.facts()["On top of"] == f"a[{A}]"


def test_the_first_picture_has_every_row(browser, show, save):
    spy = browser.call("Page.addScriptToEvaluateOnNewDocument", source=COUNT_FIRST_LABELS)
    try:
        page = show(save(every_state()), fragment="finding=")
    finally:
        browser.call("Page.removeScriptToEvaluateOnNewDocument", **spy)
    browser.settle()
    assert browser.evaluate("firstLabels") == len(page.texts(".label")) == 7


def test_an_arrow_goes_from_the_waker_to_the_woken(show, save):
    page = show(save(every_state()), fragment="finding=")
    between = max(page.row(A)["y"], page.row(B)["y"])
    line = page.pixels(page.x(0), between, round(page.x(1) - page.x(0)))
    inked = [x for x, pixel in enumerate(line) if int(pixel[1:3], 16) < 0xC0]
    assert inked == [pytest.approx(len(line) * 75 / 110, abs=1)]


def test_tops_figure_is_drawn_over_the_true_load(show, save):
    trace = save(INCIDENTS["tick-aliasing"]())
    page = show(trace)
    box = page.row("CPU 1", "load")
    top, height = box["y"] + 4, round(box["height"]) - 4
    for second in 3, 7:
        row = cpus(trace, "--time", f"+{second},+{second + 1}")[1]
        claimed = row["procstat_busy_ns"] / row["procstat_total_ns"]
        column = page.pixels(page.spot("CPU 1", 1000 * second + 100)[0], top, 1, height)[::-1]
        assert column.count(page.colour("running-load")) / height == pytest.approx(0.2, abs=0.03)
        darkest = min(column, key=lambda pixel: int(pixel[1:3], 16))
        assert column.index(darkest) / height == pytest.approx(claimed, abs=0.03)


def test_between_two_readings_the_load_is_that_of_the_view(show, save):
    page = show(save(INCIDENTS["tick-aliasing"]()), fragment="view=3.11,3.118")
    box = page.row("CPU 1", "load")
    line = page.pixels(page.x(0), box["y"] + box["height"] / 2, round(page.x(1) - page.x(0)))
    assert line.count(page.colour("running-load")) / len(line) == pytest.approx(0.2, abs=0.03)


def test_in_an_overview_tops_line_reaches_the_edge_of_the_view(show, save):
    page = show(save(INCIDENTS["tick-aliasing"]()), "--limit", 10, fragment="view=3.01,3.19")
    box = page.row("CPU 1", "load")
    for share in 0.01, 0.99:
        column = page.pixels(page.x(share), box["y"] + 4, 1, 4)
        assert min(int(pixel[1:3], 16) for pixel in column) < 0x60
