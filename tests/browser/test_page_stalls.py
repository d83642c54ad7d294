"""Stalls are marked on the timeline, a click from their parts."""

import slow_moments as slow
from support import MS


def mark(page, ms):
    return page.spot(slow.LOOP, ms)[0], page.row(slow.LOOP)["y"] + 2


def test_a_click_on_a_mark_shows_the_parts(show, save):
    page = show(save(slow.burst(moments=(1000, 1700))))
    for ms, is_marked in (1001, True), (1400, False), (1701, True):
        assert (page.pixels(*mark(page, ms)) == [page.colour("critical")]) == is_marked
    page.click_at(*mark(page, 1701))
    assert page.texts(".stalls h3")[0].startswith("control[11] woke 2.500 ms late, from 1.7")
    assert page.texts(".parts td:last-child")[1].startswith("waiting for CPU 0, which other[12]")
    assert page.stack() == ["recalibrate", "calibrator"]
    assert "stall=2" in page.address()


def test_the_list_zooms_to_one(show, save):
    page = show(save(slow.held_lock()), fragment="tab=stalls")
    page.click(".stalls .list button")
    start, end = page.view()
    assert 800 * MS < start < 1000 * MS and 1201 * MS < end < 1400 * MS


def test_a_page_without_stalls_has_no_tab_for_them(show, save):
    assert "Stalls" not in show(save(slow.burst(moments=()))).texts("#tabs button")
