"""offcputime with bcc's flags, and threads summed into groups."""

import pytest
import recording as rec
from scene import PID, Scene, stack
from support import CPUWHY, MS, by, report, run

A, B, K = 11, 12, 13


@pytest.fixture
def trace(save):
    """a sleeps 10 and queues 1, waits 4 for I/O, and is preempted for 2. kthread sleeps all 30."""
    scene = Scene({A: "a"}).start(0, A)
    scene.trace.events.insert(1, rec.Event(0, rec.THREAD, 0, 0x14, K, 0, K, "kthread"))
    scene.asleep(K, "parked", stack(kernel=["schedule", "worker_thread"]))
    scene.sleep(1, "timer", frames=stack("nap", "main")).wake(11, A, irq="timer").switch(12, 0, A)
    scene.sleep(13, "io", frames=stack("save", "main", kernel=["schedule", "io_schedule"]))
    scene.start(17, A).add(20, rec.STACK, tid=A, name=stack("main")).switch(20, 0, 0)
    return save(scene.switch(22, 0, A).end(30))


NAP, SAVE = "a;main;nap;schedule 11000", "a;main;save;io_schedule;schedule 4000"
PREEMPTED, PARKED = "a;main;schedule 2000", "kthread;worker_thread;schedule 30000"


@pytest.mark.parametrize(
    "flags, lines",
    [
        ("", [PREEMPTED, SAVE, NAP, PARKED]),
        ("-u", [PREEMPTED, SAVE, NAP]),
        ("-k", [PARKED]),
        (f"-t {A} -m 3000 -M 5000", [SAVE]),
        (f"-p {PID} --state 2", [SAVE]),
        ("--state 1", [NAP]),
        ("--state 0", [PREEMPTED]),
        ("-uK", ["a;io_schedule;schedule 4000", "a;schedule 13000"]),
        ("-uU", ["a;main 2000", "a;main;save 4000", "a;main;nap 11000"]),
        ("-d --state 1", ["a;main;nap;-;schedule 11000"]),
        ("-u --stack-storage-size 9 0.005", ["a;main;nap;schedule 4000"]),
    ],
)
def test_folded(trace, flags, lines):
    assert run("offcputime", "-i", trace, "-f", *flags.split()).stdout.splitlines() == lines


def test_the_layout_is_bccs(trace):
    assert run("offcputime", "-i", trace, "--state", 1, "-d").stdout == (
        "\n    schedule\n    --\n    nap\n    main\n    -                a (11)\n        11000\n\n"
    )


def test_a_link_of_its_name_runs_it(trace, tmp_path):
    (tmp_path / "offcputime").symlink_to(CPUWHY)
    assert run("-fk", "-i", trace, program=tmp_path / "offcputime").stdout == PARKED + "\n"


def test_a_thread_without_samples_borrows_those_of_its_site(save):
    scene = Scene({A: "a", B: "b"}).start(0, A).sleep(0, "poll", frames=stack("serve"))
    result = run("offcputime", "-f", "-i", save(scene.start(0, B).sleep(0, "poll").end(10)))
    assert sorted(result.stdout.split("\n")) == [
        "",
        "a;serve;schedule 10000",
        "b;serve;schedule 10000",
    ]
    assert "50% of this time has a stack inferred" in result.stderr


@pytest.fixture
def server(save):
    """Five threads of one name in two jobs, one of them without a stack, and another program."""
    jobs = {20: "serve", 21: "serve", 22: "serve", 23: "flush", 24: "flush"}
    scene = Scene(
        {**dict.fromkeys(jobs, "db"), 30: "cron"}, pids={30: 30, **dict.fromkeys(jobs, 20)}
    )
    for at, (tid, job) in enumerate(jobs.items()):
        scene.add(0, rec.CGROUP, tid=tid, name="/db")
        scene.start(at, tid).sleep(at, "other", frames=stack("set_up", "start")).start(
            at + 0.01, tid
        )
        frames = None if tid == 22 else stack(job, "start")
        scene.sleep(at + 1, "poll", depth=len(job) + ord(job[0]), frames=frames)
    scene.trace.events = [e for e in scene.trace.events if (e.kind, e.tid) != (rec.STACK, 22)]
    return save(scene.add(0, rec.CGROUP, tid=30, name="/").end(100))


@pytest.mark.parametrize(
    "kind, key, counts",
    [
        ("process", "pid", {20: 5, 30: 1}),
        ("comm", "comm", {"db": 5, "cron": 1}),
        ("cgroup", "cgroup", {"/db": 5, "/": 1}),
        ("role", "role", {"serve": 3, "flush": 2, "cron": 1}),
    ],
)
def test_groups(server, kind, key, counts):
    rows = by(key, report("threads", "-i", server, "--by", kind)["threads"])
    assert {name: row["threads"] for name, row in rows.items()} == counts
    assert all(row["wall_ns"] == row["threads"] * 100 * MS for row in rows.values())
    assert sum(row["running_ns"] for row in rows.values()) == 5 * 990_000
    assert len(run("threads", "-i", server, "--by", kind, "--limit", 1).stdout.splitlines()) == 5


ID = "3f2a9c1b7d4e" + "0" * 52


@pytest.mark.parametrize(
    "path, name",
    [
        ("/system.slice/mariadb.service", "mariadb.service"),
        ("/user.slice/user-1000.slice/user@1000.service/app.slice/db.scope/io", "db.scope/io"),
        (f"/system.slice/docker-{ID}.scope", "docker 3f2a9c1b7d4e"),
        (f"/docker/{ID}/init.scope", "docker 3f2a9c1b7d4e/init.scope"),
        (f"/machine.slice/libpod-{ID}.scope/container", "podman 3f2a9c1b7d4e/container"),
        (f"/kubepods.slice/pod1.slice/cri-containerd-{ID}.scope", "container 3f2a9c1b7d4e"),
        ("/batch/nightly", "/batch/nightly"),
    ],
)
def test_a_cgroup_has_the_name_that_people_know_it_by(save, path, name):
    trace = save(Scene({20: "db"}).add(0, rec.CGROUP, tid=20, name=path).start(1, 20).end(10))
    (row,) = report("threads", "-i", trace, "--by", "cgroup")["threads"]
    assert (row["cgroup"], row["cgroup_name"]) == (path, name)
    assert name in run("threads", "-i", trace, "--by", "cgroup").stdout
