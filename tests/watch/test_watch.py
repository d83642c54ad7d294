"""watch replaying generated recordings: what fires, what is saved, and what goes wrong."""

import concurrent.futures
import json
import os
import re
import resource
import sys
from pathlib import Path

import pytest
import recording as rec
from scene import THROTTLED, Scene, sleeping_holder, stack
from schedule import Schedule
from slow_moments import held_lock
from support import MS, ROOT, SECOND, by, findings, refusal, report, run, terms_ms, threads

SERVER, TICKER, HOG = 10, 11, 20


def office(seconds, stalls=(), names=None):
    """The ticker runs 1 ms in each 100. At each of `stalls`, the hog makes it wait 50 for that."""
    names = {SERVER: "server", TICKER: "ticker", HOG: "hog", **(names or {})}
    scene = Scene(names, cpus=2, pids={HOG: HOG})
    for tid in names:
        scene.add(0, rec.CGROUP, tid=tid, name="/db" if tid < HOG else "/batch")
    for at in range(0, 1000 * seconds, 100):
        if at / 1000 in stalls:
            scene.start(at, HOG).wake(at + 1, TICKER, irq="timer")
            scene.sleep(at + 51, "timer", next=TICKER).sleep(at + 52, "timer")
        else:
            scene.start(at + 1, TICKER).sleep(at + 2, "timer")
    return scene.end(1000 * seconds)


def watch(trace, when, *words, **options):
    """What it says of each save, and its standard error."""
    result = run("watch", "--json", "-i", trace, "-o", "saved", "--when", when, *words, **options)
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def moments(trace, when, *words):
    return [saved["to_ns"] / MS for saved in watch(trace, when, *words)[0]]


def script(text):
    path = Path("program").resolve()
    path.write_text(text)
    path.chmod(0o755)
    return path


def test_a_stall_is_saved_with_the_seconds_around_it_and_its_culprit(save):
    (saved,), said = watch(save(office(60, [40])), "queued>20ms")
    assert (saved["tid"], saved["pid"], saved["comm"], saved["cpu"]) == (
        TICKER,
        SERVER,
        "ticker",
        0,
    )
    assert (saved["from_ns"], saved["to_ns"]) == (40001 * MS, 40051 * MS)
    assert saved["value_ns"] == 50 * MS
    assert "watched 60.00 s, and saved 1 recording" in said

    whole = report("threads", "--blame", "-i", saved["recording"])
    assert (whole["start_ns"], whole["end_ns"]) == (saved["start_ns"], saved["end_ns"])
    assert 10 * SECOND <= saved["to_ns"] - whole["start_ns"] <= 20 * SECOND
    assert 2 * SECOND <= whole["end_ns"] - saved["to_ns"] <= 2100 * MS
    ticker = by("tid", whole["threads"])[TICKER]
    assert (ticker["queued_ns"], ticker["unknown_ns"], ticker["cgroup"]) == (50 * MS, 0, "/db")

    text = Path(saved["explanation"]).read_text()
    assert "queued>20ms: ticker[11] was queued on CPU 0 for 50.00 ms" in text
    assert re.search(r"hog\[20\]", text.split("$ cpuwhy")[1])
    assert {path.stat().st_mode & 0o777 for path in Path("saved").iterdir()} == {0o600}


@pytest.mark.parametrize("seed", range(3))
def test_a_saved_part_has_the_same_ledger_as_that_part_of_the_whole(save, seed):
    """But for an interrupt that is under way at its start, which a checkpoint does not tell of."""
    trace = save(Schedule(seed, cpus=3, steps=1500, longest_step=10 * MS).text)
    words = "--keep", "1s", "--after", "200ms", "--cooldown", "2s"
    saves, _ = watch(trace, "queued>1ms", *words)
    assert saves[-1]["start_ns"] > saves[0]["start_ns"]
    for saved in saves:
        time = "--time", f"{saved['start_ns'] + 100 * MS}ns,{saved['end_ns']}ns"
        for table in "cpus", "threads":
            rows, wanted = (
                report(table, "-i", each, *time) for each in (saved["recording"], trace)
            )
            assert list(map(terms_ms, rows[table])) == list(map(terms_ms, wanted[table]))


def test_the_window_that_it_suggests_has_the_waker(save):
    (saved, *_), _ = watch(save(sleeping_holder(3)), "blocked>50ms")
    words = re.search(r"\$ cpuwhy waits (.*)", Path(saved["explanation"]).read_text())[1].split()
    (site,) = report("waits", *words)["sites"]
    assert (site["count"], site["blocked_ns"], site["open_ns"]) == (1, saved["value_ns"], 0)
    assert [link["comm"] for link in site["chain"][:2]] == ["worker", "holder"]


def test_a_limit_must_be_passed(save):
    trace = save(office(3, [1]))
    assert moments(trace, "queued>50ms") == [] and not os.listdir("saved")
    assert moments(trace, " queued > 49.9 ms") == [1051]


@pytest.mark.parametrize(
    "words, fires",
    [
        (["-p", "server"], True),
        (["-p", HOG], False),
        (["-t", TICKER], True),
        (["-t", SERVER], False),
        (["--cgroup", "/db"], True),
        (["--cgroup", "/batch"], False),
        (["-C", "0"], True),
        (["-C", "1"], False),
    ],
)
def test_only_the_scope_fires_but_the_culprit_may_be_outside(save, words, fires):
    saves, _ = watch(save(office(3, [1])), "queued>20ms", *words)
    assert len(saves) == fires
    for saved in saves:
        assert "hog[20]" in Path(saved["explanation"]).read_text()
        assert HOG in threads(saved["recording"], "--system-wide")


def test_cpu_is_a_share_of_the_last_second(save):
    trace = save(office(6).start(2000, HOG, cpu=1).sleep(4000, "timer", cpu=1))
    (saved,), _ = watch(trace, "cpu>50%")
    assert (saved["cpu"], saved["to_ns"], saved["value_ns"]) == (1, 2600 * MS, 600 * MS)
    assert re.search(r"^ *20 +20 +hog +60\.0%", Path(saved["explanation"]).read_text(), re.M)
    assert moments(trace, "cpu>50%", "--cooldown", "0", "--after", "0") == [2600]
    assert moments(trace, "cpu:all>40%") == [2800]
    assert moments(trace, "cpu:all>60%") == moments(trace, "cpu>50%", "-p", "server") == []
    assert moments(trace, "cpu>50%", "-p", "hog") == [2600]


def test_a_share_that_is_passed_within_the_first_second_says_so(save):
    (saved,), _ = watch(save(office(2).start(0, HOG, cpu=1)), "cpu>20%")
    assert "100% busy over the first 300.0 ms" in saved["summary"]


def test_irq_is_a_share_of_the_last_second(save):
    scene = office(4)
    for at in range(2000, 3000, 10):
        scene.add(at, rec.IRQ_ENTRY, cpu=1, value=9, name="eth0").add(at + 3, rec.IRQ_EXIT, cpu=1)
    (saved,), _ = watch(save(scene), "irq>20%")
    assert (saved["cpu"], saved["to_ns"], saved["value_ns"]) == (1, 2700 * MS, 210 * MS)
    assert "eth0" in Path(saved["explanation"]).read_text().split("$ cpuwhy")[1]
    assert moments(save(scene), "irq>30%") == []


def test_blocked_is_for_a_thread_with_work_and_fires_before_it_wakes(save):
    scene = office(12).start(1, HOG, cpu=1).sleep(2, "poll", cpu=1).start(1000, SERVER, cpu=1)
    scene.sleep(3000, "io", cpu=1, call="fsync", on="/data/log", frames=stack("commit", "main"))
    (saved,), _ = watch(save(scene), "blocked>1s")
    assert (saved["tid"], saved["from_ns"], saved["to_ns"]) == (SERVER, 3 * SECOND, 4500 * MS)
    assert "/data/log" in Path(saved["explanation"]).read_text().split("$ cpuwhy")[1]
    assert [saved["tid"] for saved in watch(save(scene), "blocked:poll>1s")[0]] == [HOG]
    assert moments(save(scene), "blocked:lock>1s") == []
    assert moments(save(scene), "blocked>7s", "--interval", "1s") == [10500]


def test_throttled_sums_a_quotas_holds(save):
    scene = office(3).start(1000, HOG, cpu=1)
    for at in range(1000, 2000, 100):
        scene.switch(at + 60, 1, 0, rec.RUNNABLE | THROTTLED)
        scene.add(at + 100, rec.THROTTLE, cpu=1, tid=HOG, value=40 * MS).switch(at + 100, 1, HOG)
    (saved,), _ = watch(save(scene), "throttled>100ms,queued>20ms")
    assert (saved["tid"], saved["to_ns"], saved["value_ns"]) == (HOG, 1300 * MS, 120 * MS)
    assert "in cgroup /batch" in saved["summary"]
    assert moments(save(scene), "throttled>400ms") == []


def test_a_finding_fires_once_while_it_stands(save):
    trace = save(sleeping_holder(50, ticks=False))
    words = "--interval", "1s", "--cooldown", "0", "--after", "0"
    (saved,), _ = watch(trace, "lock-contention", *words)
    (finding,) = findings(saved["recording"])
    assert (finding["id"], saved["to_ns"]) == ("lock-contention", SECOND)
    assert saved["summary"] == finding["title"]
    assert finding["title"] in Path(saved["explanation"]).read_text().split("$ cpuwhy")[1]
    assert moments(trace, "io-wait", *words) == []


def test_every_finding_is_a_trigger(save):
    manual = (ROOT / "docs" / "cpuwhy-findings.7.scd").read_text()
    section = manual.partition("\n# FINDINGS\n")[2].partition("\n# ")[0]
    ids = re.findall(r"_([a-z-]+)_", " ".join(re.findall(r"^_.*_$", section, re.M)))
    assert len(ids) >= 17 and moments(save(office(1)), ",".join(ids)) == []


def test_the_cool_down_passes_triggers_over_and_says_so(save):
    saves, said = watch(save(office(20, [1, 2, 5, 7, 12, 19.5])), "queued>20ms", "--cooldown", "7s")
    assert [saved["to_ns"] / MS for saved in saves] == [1051, 12051, 19551]
    assert [(saved["others"], saved["passed_over"]) for saved in saves] == [(1, 0), (0, 2), (0, 0)]
    assert saves[-1]["end_ns"] == 20 * SECOND
    assert "triggers fired 2 times in a cool-down" in said


def test_the_budget_deletes_its_own_oldest_files_and_no_others(save):
    trace = save(office(30, range(1, 30)))
    (first, *_), _ = watch(trace, "queued>20ms")
    kept = Path(first["recording"]).rename("saved/cpuwhy-precious.trace")
    stranger = Path("saved/cpuwhy-000000s.trace")
    stranger.write_bytes(bytes(100_000))
    saves, _ = watch(trace, "queued>20ms", "--cooldown", "0", "--after", "0", "--disk", "64K")
    own = set(Path("saved").resolve().iterdir()) - {kept.resolve(), stranger.resolve()}
    assert kept.exists() and stranger.exists() and len(saves) == 29
    assert 32 << 10 < sum(path.stat().st_size for path in own) <= 64 << 10
    newest = saves[-len(own) // 2 :]
    assert own == {Path(saved[key]) for saved in newest for key in ("recording", "explanation")}


def test_a_small_ring_keeps_less_and_says_so(save):
    scene = office(12, [11])
    for step in range(12000):
        scene.add(step, rec.NAME, tid=SERVER, value=SERVER, name=os.urandom(7).hex())
    (saved,), _ = watch(save(scene), "queued>20ms", "--ring", "64K", "--after", "0")
    assert 2 * SECOND < saved["start_ns"] < 11 * SECOND
    assert threads(saved["recording"])[TICKER]["queued_ns"] == 50 * MS
    assert "--ring" in Path(saved["explanation"]).read_text()


def test_names_reach_the_program_as_arguments_and_the_terminal_as_text(save):
    name, folder = "$(id>x);'\x1b[2J\n", Path("a b;*").resolve()
    program = script(f"#!{sys.executable}\nimport json, sys\njson.dump(sys.argv, open('got', 'w'))")
    trace = save(office(2, [1], {TICKER: name}))
    result = run("watch", "-i", trace, "--when", "queued>20ms", "-o", folder, "--run", program)
    recording, explanation = sorted(map(str, folder.iterdir()))
    assert json.loads(Path("got").read_text())[1:] == [
        *(recording, explanation),
        *("queued>20ms", name, str(TICKER)),
    ]
    (line,) = result.stdout.splitlines()
    assert line.startswith(f"{recording}: queued>20ms: $(id>x)")
    assert "\x1b" not in line + Path(explanation).read_text()


@pytest.mark.parametrize(
    "text, complaint",
    [
        ("#!/bin/sh\nsleep 600", "is being ended; --run-timeout"),
        ("#!/bin/sh\nexit 7", "exited with status 7"),
        ("#!/bin/sh\nkill -9 $$", "Killed"),
        ("#!/no/such/interpreter", "cannot run"),
        ("touch ran", "Exec format error"),
    ],
)
def test_a_program_that_fails_is_reported_each_time(save, text, complaint):
    words = "--cooldown", "0", "--after", "0", "--run", script(text), "--run-timeout", "300ms"
    saves, said = watch(save(office(3, [1, 2])), "queued>20ms", *words)
    assert len(saves) == said.count(complaint) == 2


def test_each_save_that_does_not_fit_is_reported_and_leaves_nothing(save):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    words = "--cooldown", "0", "--after", "0"
    saves, said = watch(save(office(3, [1, 2])), "queued>20ms", *words, preexec_fn=limit, status=1)
    assert saves == os.listdir("saved") == []
    assert len(re.findall(r"no recording is saved .*ticker\[11\].*File too large", said)) == 2
    assert "watched 3.000 s, and saved 0 recordings; 2 saves failed" in said


def test_a_full_standard_output_costs_no_recording(save):
    words = "--when", "queued>20ms", "--cooldown", "0", "--after", "0", "-o", "saved"
    with open("/dev/full", "w") as full:
        result = run("watch", "-i", save(office(3, [1, 2])), *words, stdout=full, status=1)
    assert result.stderr.count("cannot write to standard output") == 2
    assert len(os.listdir("saved")) == 4


@pytest.mark.parametrize(
    "when, place, example",
    [
        ("queued", "at its end, expected > and a limit", "queued>20ms"),
        ("queued>20", "at its end, expected a unit", "queued>20ms"),
        ("queued>20mz", "at character 10 ('mz')", "queued>20ms"),
        ("irq>1%,cpu<50%", "at character 4 ('<50%'), expected >", "cpu>50%"),
        ("cpu>50", "at its end, expected %", "cpu>50%"),
        ("cpu>50% or irq>5%", "at character 9", "cpu>50%"),
        ("blocked>-1s", "at character 9", "blocked>1s"),
        ("blocked:disk>1s", "at character 9", "blocked:net>1s"),
        ("lock-contension", "at character 1", "queued>20ms"),
        ("steal>5%", "at character 6", "steal"),
        ("irq>100%", "could never fire", "irq>20%"),
    ],
)
def test_a_wrong_trigger_is_shown_with_its_place_and_an_example(save, when, place, example):
    line = refusal("watch", "-i", save(office(1)), "--when", when, status=2)
    assert place in line and f"an example is --when '{example}'" in line


@pytest.mark.parametrize(
    "words, status, cause",
    [
        (["--run", "echo hello"], 1, "no shell reads it"),
        (["-o", "/dev/null"], 1, "Not a directory"),
        (["-o", "-"], 2, "give -o a folder"),
        (["--disk", "lots"], 2, "--disk takes a size"),
        (["--ring", "1K"], 2, "from 64K up"),
        (["--after", "soon"], 2, "--after takes a time"),
        (["--when", "steal", "--keep", "1s", "--interval", "5s"], 2, "raise --keep"),
    ],
)
def test_a_mistake_shows_at_the_start(save, words, status, cause):
    assert cause in refusal("watch", "-i", save(office(1)), *words, status=status)


def test_a_trace_with_damaged_times_is_refused_at_once(save):
    scene = office(1).add(10**11, rec.NAME, tid=HOG, name="late")
    assert "its times may be damaged" in refusal("watch", "-i", save(scene), "--when", "cpu>50%")


def test_the_budget_spares_the_recording_that_is_replayed(save):
    (first,), _ = watch(save(office(30, range(1, 30))), "queued>20ms", "--after", "30s")
    words = "--cooldown", "0", "--after", "0", "--disk", "64K"
    saves, _ = watch(first["recording"], "queued>20ms", *words)
    assert len(list(Path("saved").glob("*.trace"))) < len(saves)
    assert Path(first["recording"]).exists() and Path(first["explanation"]).exists()


def test_two_that_share_a_folder_lose_nothing(save):
    words = save(office(12, range(1, 11))), "queued>20ms", "--cooldown", "0", "--after", "0"
    with concurrent.futures.ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: watch(*words)[0], range(2)))
    paths = {Path(saved["recording"]) for saves in results for saved in saves}
    assert len(paths) == 20 and paths == set(Path("saved").resolve().glob("*.trace"))


@pytest.mark.parametrize("when", ["blocked>1s", "throttled>1s", "steal", "sampling-lost"])
def test_a_trigger_that_the_trace_is_blind_to_gets_a_warning(save, when):
    trace = save(Schedule(seed=1, cpus=2, steps=50).text)
    assert f"--when '{when}' " in watch(trace, when)[1]
    assert "--when" not in watch(trace, "queued>1s,blocked:any>1s")[1]


@pytest.mark.parametrize("when", ["blocked>100ms", "stall"])
def test_the_stall_that_fired_is_told_with_its_stacks(save, when):
    (saved,), _ = watch(save(held_lock()), when)
    (told,) = re.findall(r"\$ cpuwhy stalls (.*?)(?:\$ cpuwhy|\Z)", text_of(saved), re.S)
    assert "control[11] took 200.6 ms for one cycle" in told
    assert "look_up, for other[12], which was asleep on a timer, in rebuild" in told


def text_of(saved):
    return " ".join(Path(saved["explanation"]).read_text().split())
