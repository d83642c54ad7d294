"""--time starts at a saved state, and gives what reading from the start gives."""

import gzip
from pathlib import Path

import pytest

import recording as rec
from damage import flipped
from support import BUILD, SECOND, report, run

COMMANDS = ["threads", "cpus", "runqlat", "waits", "idle", "irqs", "timehist -S", "explain"]


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "trace"
    run(3, 40, 200_000, path, program=BUILD / "generate")
    return path.read_bytes()


def of_kind(content, kind):
    return [chunk for chunk in rec.chunks(content) if chunk.kind == kind]


def part_after(state, offset_ns=1):
    start_ns = state.start + offset_ns
    return ",".join(f"{ns // SECOND}.{ns % SECOND:09}" for ns in (start_ns, start_ns + 10**7))


def figures(command, path, *words, **options):
    result = report(*command.split(), "-i", path, *words, **options)
    del result["source"]
    return result


def without_states(content):
    kept = [c for c in rec.chunks(content) if c.kind not in (rec.STATE, rec.INDEX)]
    return content[:16] + b"".join(content[c.offset : c.offset + c.size] for c in kept)


def with_early_damage(content):
    """Only a reader that goes through the second events chunk can notice."""
    return flipped(content, of_kind(content, rec.EVENTS)[1].offset + 100)


def test_the_index_lists_the_info_before_each_state(content):
    chunks = list(rec.chunks(content))
    states = [(b.start, a.offset) for a, b in zip(chunks, chunks[1:]) if b.kind == rec.STATE]
    assert len(states) >= 4 and rec.index(content) == states
    assert [chunk.kind for chunk in chunks[-2:]] == [rec.INDEX, rec.END] and chunks[-1].size == 52
    first, *_, last = rec.decode(of_kind(content, rec.STATE)[0])
    assert (first.kind, first.flags, first.value, last.flags) == (rec.SAVED, 128, 1, 140)
    assert sum(chunk.size for chunk in of_kind(content, rec.STATE)) < len(content) / 30


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("offset_ns", [0, 1])
def test_a_part_has_the_figures_of_a_full_read(content, save, command, offset_ns):
    part = "--time", part_after(of_kind(content, rec.STATE)[-2], offset_ns)
    path = save(without_states(content))
    expected = figures(command, path, *part)
    path.write_bytes(with_early_damage(content))
    assert figures(command, path, *part) == expected


@pytest.mark.parametrize("fault", ["none", "no end", "end", "index", "state", "layout"])
def test_it_skips_ahead_whatever_is_wrong_later(content, save, fault):
    state, (index,) = of_kind(content, rec.STATE)[-1], of_kind(content, rec.INDEX)
    part = "--time", part_after(state)
    expected = figures("threads", save(without_states(content)), *part)
    damaged = with_early_damage(content)
    sequence = sum(chunk.offset < state.offset for chunk in of_kind(content, rec.EVENTS))
    foreign = rec.chunk(rec.STATE, bytes(state.size - 44), sequence, state.start, state.end, 2)
    damaged = {
        "none": damaged,
        "no end": damaged[: index.offset],
        "end": flipped(damaged, len(content) - 3),
        "index": flipped(damaged, index.offset + 50),
        "state": flipped(damaged, state.offset + 50),
        "layout": damaged[: state.offset] + foreign + damaged[state.offset + state.size :],
    }[fault]
    path = save(damaged)
    assert figures("threads", path, *part)["threads"] == expected["threads"]
    early = of_kind(content, rec.EVENTS)[1].offset
    assert f"byte {early};" not in run("threads", "-i", path, *part).stderr
    assert f"byte {early};" in run("threads", "-i", path).stderr


def test_what_cannot_seek_is_read_from_the_start(content, save):
    part = "--time", part_after(of_kind(content, rec.STATE)[-1])
    path = save(content)
    expected = figures("threads", path, *part)
    assert figures("threads", save(gzip.compress(content, 1)), *part) == expected
    script = f'cat {path} | "$0" threads --json -i - "$@"'
    piped = run("-c", script, BUILD / "cpuwhy", *part, program="sh").stdout
    assert f'"running_ns":{expected["threads"][0]["running_ns"]},' in piped.replace(" ", "")


@pytest.mark.parametrize("command", ["timehist -I", "threads --tree 1016"])
def test_what_a_state_does_not_hold_is_read_from_the_start(content, save, command):
    part = "--time", part_after(of_kind(content, rec.STATE)[-1])
    path = save(with_early_damage(content))
    assert "is damaged" in run(*command.split(), "-i", path, *part).stderr


def test_view_skips_ahead(content, save):
    part = "--time", part_after(of_kind(content, rec.STATE)[-1])
    path, page = save(without_states(content)), Path("page.html")
    run("view", "-i", path, "-o", page, *part)
    expected = page.read_bytes()
    path.write_bytes(with_early_damage(content))
    run("view", "-i", path, "-o", page, *part)
    assert page.read_bytes() == expected


def test_diff_skips_ahead_for_both_windows(content, save):
    parts = [w for s in of_kind(content, rec.STATE)[-2:] for w in ("--time", part_after(s))]
    path = save(without_states(content))
    expected = run("diff", path, "--json", *parts).stdout
    path.write_bytes(with_early_damage(content))
    result = run("diff", path, "--json", *parts)
    assert (result.stdout, result.stderr) == (expected, "")
