"""The page opens on the answer, and the wait graph selects threads, stacks and time."""

import json

import pytest
from incidents import INCIDENTS
from scene import HOLDER, WORKER, Scene, sleeping_holder
from support import MS, findings, run

CARDS = """Array.from(document.querySelectorAll('.card'), card => [
  card.querySelector('b').textContent,
  Array.from(card.querySelectorAll('.wait'), wait => Array.from(wait.querySelectorAll('span'),
    span => span.textContent).join(' '))])"""


def cards(page):
    return dict(page.browser.evaluate(CARDS))


def test_the_first_screen_has_the_limit_the_gain_and_the_graph(browser, show, save, window):
    trace = save(INCIDENTS["bottleneck"]())
    (finding,) = findings(trace)
    window(1280, 720)
    page = show(trace)
    assert page.text(".worth") == f"its fix: {finding['gain']['speedup']:.1f}× the throughput"
    for selector in ".limit", ".worth", ".card", "svg g":
        box = browser.box(selector)
        assert box["height"] > 0 and 0 < box["top"] < box["bottom"] < 720, selector
    assert cards(page) == {
        "enrich[12]": ["99% timer in look_up → timer"],
        "read[11]": ["98% pipe in read_in → enrich[12]", "1.0% queued for a CPU"],
        "write[13]": ["99% pipe in write_out → enrich[12]"],
    }


def test_an_edge_selects_its_threads_its_stacks_and_its_longest_wait(show, save):
    page = show(save(sleeping_holder(4)))
    page.open("search=ticker&range=0,0.01")
    assert cards(page)[f"worker[{WORKER}]"] == [f"98% lock in take → holder[{HOLDER}]"]
    page.click(".wait")
    assert page.names()[:2] == ["worker", "holder"]
    assert page.text(".options b") == "392.0 ms lock in take"
    assert page.stack() == ["take", "work", "main"]
    assert page.view() == [0, 294 * MS]
    x, y = page.spot(WORKER, 160, view=(0, 294))
    assert page.pixels(x, y + 9) == [page.colour("accent")]
    assert len(page.texts("#graph [aria-pressed=true]")) == 2  # the row and its arrow

    page.open(page.address())
    page.tab("slice")
    assert page.facts()["Length"] == "98.00 ms, from 0.001 s to 0.099 s"
    page.click("#picked button")
    page.tab("ledger")
    assert len(page.table("threads")) == 4 and not page.texts("#graph [aria-pressed=true]")


def test_a_role_selects_its_threads_and_the_commands_name_them(show, save):
    page = show(save(INCIDENTS["lock-contention in a queue"]()))
    assert cards(page)["server ×8"][0].endswith("lock in lock_row → server ×8")
    page.click(".role")
    assert page.names()[:8] == ["server"] * 8 and "lock_row" in page.texts(".stacks .what")
    start, end = page.view()
    assert end - start < page.length_ns
    page.tab("ledger")
    rows = json.loads(run(*page.suggested(".threads code"), "--json").stdout)["threads"]
    assert sorted(row["tid"] for row in rows) == list(range(20, 28))
    assert len(page.table("threads")) == 8


def test_a_deadlock_is_a_cycle(show, save):
    page = show(save(INCIDENTS["deadlock"]()))
    assert cards(page) == {
        "debit[11]": ["80% lock in lock → credit[12]"],
        "credit[12]": ["80% lock in lock → debit[11]"],
    }
    page.click(".wait")
    page.tab("slice")
    assert page.facts()["Held by"] == "credit[12]" and "Woken by" not in page.facts()


def test_an_overview_has_the_graph_too(show, save):
    page = show(save(sleeping_holder(4)), "--limit", 10)
    assert cards(page)[f"worker[{WORKER}]"] == [f"98% lock in take → holder[{HOLDER}]"]
    page.click(".wait")
    assert page.text(".options b") == "392.0 ms lock in take"


@pytest.mark.parametrize("kind", ["p", "j"], ids=["interpreted", "jit"])
def test_a_stack_leads_with_the_users_functions_and_their_lines(browser, show, save, window, kind):
    def stack(line):
        text = "".join(f"k\tkernel{depth}\t[kernel]\n" for depth in range(20))
        text += "u\tsem_wait\t/lib/libc.so.6\n"
        text += f"{kind}\tacquire\t/lib/sync.py\t0\t\t\t/lib/sync.py:7\tsystem\n"
        text += "i\t<b>charge\t/app/pay.py\t0\t\t\t/app/pay.py:3\n"
        return text + f"{kind}\tcheckout\t/app/shop.py\t0\t\t\t/app/shop.py:{line}\n"

    scene = Scene({WORKER: "shop"}).start(0, WORKER).sleep(1, "lock", frames=stack(41))
    scene.start(30, WORKER).sleep(31, "lock", frames=stack(52)).start(99, WORKER)
    window(1280, 720)
    page = show(save(scene.end(100)))
    for ms, line in (15, 41), (60, 52):
        page.click_at(*page.spot(WORKER, ms))
        assert page.stack() == ["<b>charge", "checkout"]
        places = page.texts(".first .place")
        assert places == ["pay.py:3, inlined", "calls sem_wait", f"shop.py:{line}"]
    assert browser.box(".stack summary")["bottom"] < 720
    assert page.texts("details .place")[-1] == "/app/shop.py:52"
    assert len(page.texts(".stack details li")) == 24
    page.tab("stacks")
    assert page.texts(".stack h3") == ["68.00 ms", "29.00 ms"]
    page.tab("flame")
    assert page.texts(".frame.own") == ["checkout97.00 ms", "<b>charge97.00 ms"]
    assert page.texts(".frame.system") == []
