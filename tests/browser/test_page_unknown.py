"""What the trace does not know is not drawn as zero, and the page says what it lacks."""

import shlex

from ftrace import Text
from incidents import INCIDENTS
from perf_profile import CLOCK, CYCLES, Profile
from support import run

A, B = 11, 12


def late_cpu():
    """Nothing is heard of CPU 1 for the first 600 ms of a second. Then it is busy for 100."""
    text = Text().switch(0, 0, 0, "R", A).switch(600, 1, 0, "R", B)
    return text.switch(700, 1, B, "S", 0).mark(1000)


def figures(page, key):
    return [text for text in page.texts(f".label[data-key={key}] .figure") if text]


def test_unknown_time_is_striped_and_makes_a_share_a_lower_bound(show, save):
    page = show(save(late_cpu()), fragment="finding=")
    assert (figures(page, "c0"), figures(page, "c1")) == (["100%"], ["≥ 10%"])
    assert page.texts(".cpus tbody td:nth-child(3)") == ["100%", "≥ 10%"]
    spot = page.spot("CPU 1", 450, kind="load")
    assert set(page.pixels(*spot, 8)) == {page.colour("unknown"), page.colour("unknown-stripe")}
    page.browser.mouse("Moved", *spot)
    assert page.texts("#tooltip p") == ["100% unknown"]
    assert page.text("#blind").startswith("30% of the CPUs' time is unknown")

    page.open("finding=&view=0.1,0.5&range=0.1,0.5")
    assert figures(page, "c1") == ["unknown"]
    assert page.texts(".cpus tbody td:nth-child(3)") == ["100%", "unknown"]


def test_the_blind_spots_are_told(show, save):
    page = show(save(late_cpu()), fragment="tab=flame&flame=stalled")
    for words in "wake-ups (a sleep lasts", "hardirqs", "readings of /proc", "stacks":
        assert words in page.text("#blind").partition("Not in this trace: ")[2]
    assert "may not tell why a thread sleeps" in page.text(".options .note")
    page.click("[data-choice=cpu]")
    assert page.text(".options .note") == "This trace has no samples."
    assert "The trace lost 1,234 events." in show(save(INCIDENTS["events-lost"]())).text("#blind")
    assert show(save(INCIDENTS["deadlock"]())).text("#blind") == ""


def test_a_trace_with_only_samples_shows_its_profile(show, save):
    profile = Profile(CYCLES, CLOCK, hz=100).runs(0, 1000).samples(0, 1000, 100)
    trace = save(profile.samples(0, 1000, 90, event=2))
    assert "only samples" in run("view", "-i", trace).stderr
    page = show(trace)
    assert "It has no scheduler events" in page.text(".verdict")
    assert page.texts("#tabs button") == ["Stacks", "Flame graph"]
    assert page.texts(".card") == page.names() == []
    assert page.texts(".stacks .share") == ["100%"]
    page.type("from", "0.5")
    for event, samples in ("cycles", 50), ("cpu-clock", 45):
        page.click(f"[data-choice={event}]")
        assert page.text(".options .note") == f"{samples} samples of {event}"
        (command,) = page.texts("code")
        assert f"{samples} samples of {event}" in run(*shlex.split(command)[1:]).stdout
