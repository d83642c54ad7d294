"""Names are arbitrary bytes, and stay harmless text."""

import pytest
import recording as rec
from sampled import Sampled
from scene import stack

A, B = 11, 12
NAMES = {
    "</script><script>x()</script>": None,
    '"><img src=x onerror=x()><!--': None,
    "=1+1": None,
    "__proto__": None,
    "\x1b[2J\x1b]0;x\x07\u202e": r"\x1b[2J\x1b]0;x\x07\u202e",
    "e\u0301\xad\u200b\u0378\U000e0041": "e\u0301" + r"\xad\u200b\u0378\u{e0041}",
    "caf\udce9\udcff": "caf\ufffd\ufffd",
}


@pytest.mark.parametrize("name", NAMES, ids="script tag formula key escape format bytes".split())
def test_a_name_everywhere(show, save, name):
    """It is that of a thread, a cgroup, a function, a file, an interrupt and the trace."""
    shown = NAMES[name] or name
    scene = Sampled({10: name, A: name, B: "other"}, hz=10).add(
        0, rec.CGROUP, tid=A, name=f"/{name}"
    )
    for at in range(0, 1000, 100):
        scene.start(at, A, irq=name).samples(at, at + 10, 1, name)
        scene.sleep(at + 10, "io", on=name, frames=stack(name))
    trace = save(scene.end(1000))
    page = show(trace.rename(trace.with_name(name.replace("/", "_"))))

    assert page.browser.evaluate("document.title") == f"{shown.replace('/', '_')} · cpuwhy"
    assert f"{shown}[10] waits for I/O" in page.texts(".finding b")[0]
    assert shown in page.texts(".label .name")
    assert f"{shown}[{A}]" in page.texts(".threads tbody th")
    spot = page.spot(A, 450)
    page.browser.mouse("Moved", *spot)
    assert page.texts("#tooltip > *") == [f"{shown}[{A}]", f"io · {shown}, 90.00 ms"]
    page.click_at(*spot)
    facts = page.facts()
    assert [facts[key] for key in ("On", "Woken by", "Cgroup")] == [shown, shown, f"/{shown}"]
    assert page.stack() == [shown]
    assert page.texts(".stack details .function") == ["schedule", shown]
    assert f"io in {shown}" in page.texts(".wait .what") and f"→ {shown}" in page.texts(".ender")
    page.tab("flame")
    page.click("[data-choice=cpu]")
    assert page.texts(".frame")[1:] == [f"{shown}100%"] * 2
    page.type("search", shown)
    assert page.text(".label[data-key=found] b") == "▾ Found · 3"  # one by its process's name
    assert len(page.texts("script")) == 1 and not page.texts("img")
