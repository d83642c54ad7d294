"""A wait for a CPU is one wait, and all of its time is accounted for."""

import re

import pytest
import recording as rec
from ftrace import Text
from incidents import INCIDENTS
from scene import Scene
from support import MS, findings, threads

A, B, C = 11, 12, 13


def test_a_wait_that_moves_to_another_cpu_is_one_and_the_longest(show, save):
    text = Text({A: "victim", B: "hog", C: "other"}).switch(0, 0, 0, "R", B).switch(0, 1, 0, "R", C)
    text.waking(10, 0, A).migrate(810, 1, A, 0, 1).switch(950, 1, C, "R", A)
    trace = save(text.switch(960, 1, A, "S", C).mark(1000))
    assert threads(trace)[A]["queued_ns"] == 940 * MS
    page = show(trace, fragment="tab=longest")
    assert page.texts(".longest .list:first-child button") == [
        f"940.0 msvictim[{A}]",
        f"10.00 msother[{C}]",
    ]
    page.click(".longest button")
    facts = page.facts()
    assert facts["Length"] == "940.0 ms, from 0.01 s to 0.95 s"
    assert facts["Reason"] == "runnable, and waiting for CPU 0 (800.0 ms), then CPU 1 (140.0 ms)"
    assert facts["Those CPUs ran"] == f"hog[{B}] 85%, other[{C}] 15%"
    page.open("")
    page.click_at(*page.spot(A, 900))
    assert page.facts() == facts


def test_a_slice_of_no_length_still_parts_two_waits(show, save):
    text = Text().switch(0, 0, 0, "R", B).waking(10, 0, A).switch(50, 0, B, "R", A)
    text.switch(50, 0, A, "R", B).switch(80, 0, B, "S", A)
    page = show(save(text.mark(100)), fragment="tab=longest")
    assert page.texts(".longest .list:first-child .share") == ["40.00 ms", "30.00 ms"]


def test_a_crowd_leads_what_the_cpu_ran_and_nothing_is_left_out(show, save):
    """Each of six bystanders has more of the CPU than any one compiler."""
    crowd, bystanders = range(100, 140), range(200, 206)
    names = {A: "victim", **dict.fromkeys(crowd, "cc1")}
    names |= {tid: f"daemon{letter}" for tid, letter in zip(bystanders, "abcdef")}
    scene = Scene(names, pids={tid: tid for tid in names}).wake(1, A, irq="timer")
    for turn, tid in enumerate(crowd):
        scene.start(1 + 2 * turn, tid)
    for turn, tid in enumerate(bystanders):
        scene.start(81 + 3 * turn, tid)
    scene.add(99, rec.IRQ_ENTRY, value=24, name="eth0").add(101, rec.IRQ_EXIT).switch(101, 0, A)
    page = show(save(scene.end(110)), fragment="search=victim")
    page.click_at(*page.spot(A, 50))
    parts = page.facts()["That CPU ran"].split(", ")
    assert parts[:2] == ["40 threads of cc1 80%", "daemona[200] 3.0%"]
    assert parts[4:] == ["4 others 11%"]


def test_nobody_is_blamed_for_a_quota(show, save):
    page = show(save(INCIDENTS["cgroup-throttled"]()), fragment="tab=longest")
    page.click(".longest button")
    assert "quota" in page.facts()["Reason"] and "That CPU ran" not in page.facts()


def test_tops_figures_are_the_same_in_the_finding_the_label_and_the_line(show, save):
    trace = save(INCIDENTS["tick-aliasing"]())
    (finding,) = findings(trace)
    page = show(trace)

    def said_and_drawn():
        label = page.text(".label.load[data-key=c1] .claim")
        box = page.row("CPU 1", "load")
        width, height = round(page.x(1) - page.x(0)), round(box["height"]) - 4
        pixels = page.pixels(page.x(0), box["y"] + 4, width, height)
        columns = [[int(pixel[1:3], 16) for pixel in pixels[x::width]] for x in range(width)]
        line = [100 * (1 - (each.index(min(each)) - 0.5) / (height - 2)) for each in columns]
        return [int(float(each)) for each in re.findall(r"([\d.]+)%", label)], line

    (low, high, mean), line = said_and_drawn()
    evidence = finding["evidence"]
    assert [low, high] == [round(100 * evidence[key]) for key in ("claimed_low", "claimed_high")]
    assert mean == pytest.approx(sum(line) / len(line), abs=2)
    page.open("view=3.4,7.4")
    (_, _, mean), line = said_and_drawn()
    assert mean == pytest.approx(sum(line) / len(line), abs=2)
