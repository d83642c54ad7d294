"""Lists of ids as a shell delivers them."""

import pytest
import recording as rec
from scene import Scene
from support import refusal, report, series, threads

NAMES = {41: "alpha", 42: "beta", 43: "Worker 2", 44: "delta"}


@pytest.fixture
def trace(save):
    scene = Scene(NAMES, pids={tid: tid for tid in NAMES})
    for tid in NAMES:
        scene.add(0, rec.CGROUP, tid=tid, name=f"/my group/{tid}")
    for turn, tid in enumerate(NAMES):
        scene.wake(1000 * turn, tid, irq="timer").switch(1000 * turn + 1, 0, tid)
        scene.sleep(1000 * turn + 2, "timer")
    return save(scene.end(4000))


@pytest.mark.parametrize("option", ["-p", "-t"])
@pytest.mark.parametrize("ids", ["41 42", "41\n42\n", " 41\t 42 ", "41, 42", "41\r\n42", "41,\n42"])
def test_blanks_separate_ids(trace, option, ids):
    result = report("threads", "-i", trace, option, ids)
    assert sorted(row["tid"] for row in result["threads"]) == [41, 42]
    assert result["scope"]["pid" if option == "-p" else "tid"] == "41,42"


@pytest.mark.parametrize(
    "words, tids",
    [
        (["-p", "Worker 2"], {43}),
        (["-p", "Worker 2, alpha"], {41, 43}),
        (["-p", "Worker 2\n44"], {43, 44}),
        (["--cgroup", "/my group/41 /my group/44"], {41, 44}),
    ],
)
def test_blanks_in_a_name_or_a_path_belong_to_it(trace, words, tids):
    assert set(threads(trace, *words)) == tids


def test_ids_may_be_words_of_their_own_where_a_number_means_nothing_else(trace):
    assert set(threads(trace, "-p", 41, 42, 44, "--sort", "queued")) == {41, 42, 44}


@pytest.mark.parametrize("command", ["runqlat", "cpudist", "offcputime"])
def test_a_number_that_may_be_an_id_or_a_time_is_refused(trace, command):
    line = refusal(command, "-i", trace, "-p", 41, 42, status=2)
    assert "42 may be one more id, or a time" in line
    line = refusal(command, "-i", trace, "--duration", 1, "-p", 41, 9999, status=2)
    assert "9999 may be one more id, or a time" in line


def test_a_time_after_an_id_is_still_a_time(trace):
    assert len(series("runqlat", "-i", trace, "-p", 41, 1)) == 4
    assert len(series("runqlat", "-i", trace, "-p", 41, 1, 2)) == 2
    assert len(series("runqlat", "-i", trace, "-p", 41, "42s")) == 1


def test_a_time_is_given_once(trace):
    assert "given twice" in refusal("runqlat", "-i", trace, "--interval", 1, 2, status=2)
    assert "given twice" in refusal("offcputime", "-i", trace, "--duration", 1, 2, status=2)
