"""Generated programs that are healthy but at `moments`. Times are in ms."""

import recording as rec
from faults import sampled
from scene import THROTTLED, Scene, stack
from support import MS

LOOP, OTHER = 11, 12
PACING = stack("clock_nanosleep", "pace", "main")
POLLING = stack("epoll_wait", "main")


def run_at(scene, tid, priority):
    return scene.add(0, rec.PRIORITY, tid=tid, value=priority + 1)


def paced(slow, moments, period=1, ms=3000, priority=49, **options):
    """A loop that works for a tenth of each period. At a moment, `slow` takes the cycle from its
    timer's expiry to where it runs again, and returns that time."""
    scene = run_at(Scene({LOOP: "control", OTHER: "other"}, **options), LOOP, priority)
    scene.start(0, LOOP).sleep(0.01, "timer", frames=PACING)
    at = period
    while at < ms:
        if at in moments:
            done = slow(scene, at) + period / 10
        else:
            done = at + period / 10
            scene.wake(at + 0.002, LOOP, irq="timer", due=at).switch(at + 0.005, 0, LOOP)
        scene.sleep(done, "timer", frames=PACING)
        at = (int(done / period) + 1) * period
    return scene.end(ms)


def polling(slow, moments, ms=3000, reason="poll", call="epoll_wait"):
    """An event loop that has a brief turn every 7 to 13 ms. At a moment, `slow` has one, and
    returns its end."""
    scene, moments, at = Scene({LOOP: "loop", OTHER: "other"}), list(moments), 1
    while at < ms:
        scene.start(at, LOOP, irq="eth0")
        if moments and moments[0] <= at:
            at = slow(scene, at)
            moments.pop(0)
        scene.sleep(at + 0.1, reason, call=call, frames=POLLING)
        at = int(at) + 7 + int(at) % 7
    return scene.end(at)


def burst(moments=(1000, 1700), length=3, priority=39, own_priority=49, **options):
    def slow(scene, at):
        run_at(scene, OTHER, priority).start(at - 0.5, OTHER)
        found = stack("recalibrate", "calibrator", kernel=())
        scene.wake(at + 0.002, LOOP, irq="timer", due=at, interrupted=found)
        scene.sleep(at - 0.5 + length, "timer", next=LOOP, depth=32)
        return at - 0.5 + length

    return paced(slow, moments, priority=own_priority, **options)


def held_lock(moments=(1000,), length=200):
    def slow(scene, at):
        scene.start(at - 1, OTHER)
        scene.sleep(at - 0.9, "timer", depth=200, frames=stack("rebuild", "reloader"))
        waiting = stack("look_up", "main")
        scene.start(at, LOOP, due=at).sleep(at + 0.1, "lock", on="table", frames=waiting)
        scene.start(at + length, OTHER).wake(at + length + 0.1, LOOP)
        scene.sleep(at + length + 0.1, "timer", next=LOOP, depth=32)
        return at + length + 0.1

    return paced(slow, moments, period=5, priority=120)


def computing(frames, length):
    def slow(scene, at):
        sampled(scene, LOOP, 0, frames, [at + length / 3, at + length / 2])
        return at + length

    return slow


def slow_handler(moments=(1000, 2200), length=100):
    return polling(computing(stack("render_report", "main", kernel=()), length), moments)


def long_fork(moments=(1000,), length=15):
    kernel = "copy_page_range", "kernel_clone", "__do_sys_clone", "x64_sys_call", "do_syscall_64"
    return polling(computing(stack("take_snapshot", "main", kernel=kernel), length), moments)


def unsampled_fork(born, length=15):
    """The child comes `born` into the turn."""

    def slow(scene, at):
        scene.add(at + born, rec.FORK, tid=20, current=LOOP, value=20, name="loop")
        return at + length

    return slow


def major_faults(moments=(1000,), length=60):
    def slow(scene, at):
        for fault in range(length):
            frames = stack("scan_index", "main") if fault < 5 else None
            scene.sleep(at + fault + 0.5, "io", call="fault", depth=96, frames=frames)
            scene.start(at + fault + 1, LOOP, irq="disk")
        return at + length

    return polling(slow, moments)


def quota_period(moments=(1000,), length=70):
    def slow(scene, at):
        for tid in LOOP, OTHER:
            scene.add(0, rec.CGROUP, tid=tid, name="/app")
        sampled(scene, OTHER, 0, stack("compact", kernel=()), [at - 3])
        scene.start(at - 4, OTHER).sleep(at - 1, "timer", depth=32).start(at, LOOP, due=at)
        scene.switch(at + 0.1, 0, 0, rec.RUNNABLE | THROTTLED)
        scene.add(at + 0.1 + length, rec.THROTTLE, tid=LOOP, value=round(length * MS))
        scene.switch(at + 0.1 + length, 0, LOOP)
        return at + 0.1 + length

    return paced(slow, moments, period=5, priority=120)


def late_timer(length, is_guest):
    def slow(scene, at):
        scene.start(at + length, LOOP, due=at)
        return at + length

    scene = paced(slow, [1000])
    scene.trace.info["is_guest"] = int(is_guest)
    return scene
