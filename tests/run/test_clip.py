"""record -i with --time, and with a scope."""

import random
from pathlib import Path

import pytest

import recording as rec
from ftrace import BASE_NS
from sampled import Sampled
from scene import Scene, stack
from schedule import Schedule
from support import MS, ROOT, SECOND, cpus, refusal, report, run

REAL = ROOT / "tests" / "fixtures" / "version-1.trace"
COMMANDS = ["threads", "cpus", "runqlat", "cpudist", "waits", "idle", "irqs", "timehist -S"]
CUT, ALL = Path("cut"), "--system-wide"


def cut(path, *words):
    run("record", "-f", "-o", CUT, "-i", path, *words)
    return CUT


def figures(command, path, *words):
    result = report(*command.split(), "-i", path, *words)
    del result["source"]
    for row in result.get("threads", []):
        del row["parent_comm"]
    return result


def span(start_ns, stop_ns):
    return "--time", ",".join(f"{ns // SECOND}.{ns % SECOND:09}" for ns in (start_ns, stop_ns))


def unpacked(path):
    return b"".join(chunk.payload for chunk in rec.chunks(path.read_bytes()))


@pytest.mark.parametrize("part", ["+0.7,+2.1", ",+1", "+3.3,"])
def test_a_part_of_a_real_recording_keeps_its_figures(part):
    cut(REAL, "--time", part)
    assert CUT.stat().st_size < REAL.stat().st_size * 0.7
    for command in *COMMANDS, "offcputime", "audit", "stalls", "whatif":
        assert figures(command, CUT, ALL) == figures(command, REAL, ALL, "--time", part)


@pytest.mark.parametrize("seed", range(6))
def test_a_part_of_a_text_with_missing_lines_keeps_its_figures(save, seed):
    schedule, chance = Schedule(seed, cpus=4, steps=1500), random.Random(seed)
    lines = schedule.text.content().splitlines(keepends=True)
    path = save("".join(line for line in lines if chance.random() > 0.03 * seed))
    part = span(BASE_NS + schedule.now // 3, BASE_NS + schedule.now // 2)
    cut(path, *part)
    for command in COMMANDS:
        assert figures(command, CUT) == figures(command, path, *part)


def test_a_part_of_a_part():
    start_ns = report("info", REAL)["start_ns"]
    inner = span(start_ns + 1500 * MS, start_ns + 1600 * MS)
    outer = cut(REAL, "--time", "+1,+2").rename("outer")
    assert figures("runqlat", cut(outer, *inner)) == figures("runqlat", REAL, *inner)
    assert b"part_offset_ns=1500000000\0" in unpacked(CUT)


def test_a_reader_that_knows_no_state_has_the_snapshot(save):
    events = rec.events(cut(REAL, "--time", "+1,+2"))
    plain = rec.Recording()
    plain.events = [event for event in events if event.kind < rec.SAVED]
    plain.end = report("info", CUT)["end_ns"]
    found, expected = ([row["idle_ns"] for row in cpus(p).values()] for p in (save(plain), CUT))
    assert found == expected


@pytest.mark.parametrize("seed", range(10))
def test_a_state_of_nonsense_still_adds_up(save, seed):
    chance, trace = random.Random(seed), rec.Recording()
    for event in rec.events(cut(REAL, "--time", "+1,+1.2")):
        if event.kind >= rec.SAVED and chance.random() < 0.1:
            field = chance.choice(["value", "value", "value", "current", "flags", "tid", "cpu"])
            most = 2 ** chance.choice([2, 4, 30, 59]) if field == "value" else 140
            event = event._replace(**{field: chance.randrange(most)})
        trace.add(**event._asdict())
    for command in "threads", "cpus", "explain":
        report(command, "-i", save(trace))


@pytest.mark.parametrize("words", [("--time", "+100,+101"), ("-p", "nosuch")])
def test_a_mistake_leaves_no_file(words):
    assert "this trace" in refusal("record", "-o", CUT, "-i", REAL, *words)
    assert not list(Path().iterdir())


def test_a_scope_needs_a_file():
    assert "twice" in refusal("record", "-o", CUT, "-i", "-", "-p", "1", status=2, input="")


LAUNCHER, NEIGHBOUR, OURS = 20, 30, 40
ROUNDS = 3000


@pytest.fixture(scope="module")
def neighbours():
    """All that is not ours has "secret" in it. It is long enough for checkpoints and a state."""
    names = {LAUNCHER: "secret-shell", NEIGHBOUR: "secret-db"}
    scene = Sampled(names, pids={tid: tid for tid in names})
    scene.trace.info.update(program="secret-shell --password=secret", program_pid=LAUNCHER)
    scene.add(0, rec.CGROUP, tid=LAUNCHER, name="/secret.slice")
    scene.add(0, rec.CGROUP, tid=NEIGHBOUR, name="/secret.slice/db")
    scene.trace.limit(0, NEIGHBOUR, rec.LIMIT_CPU, "/secret.slice", SECOND)
    scene.start(1, LAUNCHER)
    scene.add(2, rec.FORK, current=LAUNCHER, tid=OURS, value=OURS, name="secret-shell")
    scene.add(2, rec.WAKEUP_NEW, current=LAUNCHER, tid=OURS)
    scene.sleep(3, "child", next=OURS, frames=stack("secret_wait"))
    scene.samples(3, 4, 1, "secret_spawn").add(4, rec.NAME, tid=OURS, value=OURS, name="server")
    scene.add(4, rec.EXEC, tid=OURS, value=OURS).add(4, rec.CGROUP, tid=OURS, name="/ours.slice")
    for ms in range(5, 5 + ROUNDS):
        scene.samples(ms, ms + 0.2, 1, "serve").wake(ms + 0.2, NEIGHBOUR)
        scene.sleep(ms + 0.3, "io", next=NEIGHBOUR, on="/srv/ours.db", frames=stack("load"))
        scene.samples(ms + 0.3, ms + 0.5, 1, "secret_query")
        scene.wake(ms + 0.6, OURS, irq="timer", due=ms + 0.5, interrupted=stack("secret_loop"))
        scene.sleep(ms + 0.7, "io", next=OURS, on="/var/secret.db", frames=stack("secret_read"))
    return scene.end(5 + ROUNDS).content()


@pytest.mark.parametrize("part", [(), ("--time", "+0.5,")])
@pytest.mark.parametrize("scope", ["-p server", "-t 40", "--tree 40", "--cgroup /ours.slice"])
def test_a_scope_leaves_other_programs_out(neighbours, save, scope, part):
    path = save(neighbours)
    content = unpacked(cut(path, *scope.split(), *part))
    assert {rec.CHECKPOINT, rec.STATE} <= {c.kind for c in rec.chunks(CUT.read_bytes())}
    assert b"secret" not in content
    assert all(word in content for word in (b"server", b"/srv/ours.db", b"load", b"/ours.slice"))
    for command, key in ("threads", "threads"), ("cpus", "cpus"), ("runqlat", "histograms"):
        assert figures(command, CUT)[key] == figures(command, path, *scope.split(), *part)[key]


def test_without_a_scope_every_name_stays(neighbours, save):
    content = unpacked(cut(save(neighbours), "--time", "+0.5,"))
    assert all(word in content for word in (b"secret-db", b"secret_read", b"password"))


def test_what_a_launcher_waited_for_before_its_exec_is_left_out(save):
    scene = Scene({OURS: "secret-shell"}, pids={OURS: OURS}).start(1, OURS)
    scene.sleep(2, "io", on="/etc/secret.conf", frames=stack("secret_read")).start(3, OURS)
    scene.add(4, rec.NAME, tid=OURS, value=OURS, name="server")
    scene.add(4, rec.EXEC, tid=OURS, value=OURS)
    content = unpacked(cut(save(scene.end(10)), "-p", "server", "--time", "+0.005,"))
    assert b"server" in content and b"secret" not in content


@pytest.mark.parametrize("part", [(), ("--time", "+0.005,")])
def test_a_program_that_the_kernel_starts_is_left_out(save, part):
    worker, is_kernel = 9, 0x10
    scene = Scene({OURS: "server", worker: "khelper"}, pids={OURS: OURS, worker: worker})
    scene.trace.events = [
        e._replace(flags=e.flags | is_kernel) if (e.kind, e.tid) == (rec.THREAD, worker) else e
        for e in scene.trace.events
    ]
    scene.start(1, worker).add(2, rec.FORK, current=worker, tid=NEIGHBOUR, value=NEIGHBOUR)
    scene.add(2, rec.WAKEUP_NEW, current=worker, tid=NEIGHBOUR).sleep(3, "child", next=NEIGHBOUR)
    scene.add(4, rec.NAME, tid=NEIGHBOUR, value=NEIGHBOUR, name="secret-dumper")
    scene.add(4, rec.EXEC, tid=NEIGHBOUR, value=NEIGHBOUR)
    content = unpacked(cut(save(scene.end(10)), "-p", "server", *part))
    assert b"khelper" in content and b"secret" not in content
