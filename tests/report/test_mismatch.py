"""The sentences that say why top's figure differs from ours."""

import pytest
import recording as rec
from scene import Scene
from support import MS, run

WORKER = 11


def second(cpu_says=500, thread_says=500, steal=0, irq=0, woken=0, lost=False):
    """The worker is on the CPU for half of each ms, `irq` ms of it in all under an interrupt. It
    waits `woken` ms in all for the idle CPU. /proc says what it is told to, in ms."""
    scene = Scene({WORKER: "worker"})
    for at in range(800 if lost else 1000):
        scene.wake(at + 0.1 - woken / 1000, WORKER).switch(at + 0.1, 0, WORKER)
        if irq:
            scene.add(at + 0.2, rec.IRQ_ENTRY, value=1, name="eth0")
            scene.add(at + 0.2 + irq / 1000, rec.IRQ_EXIT)
        scene.sleep(at + 0.6, "timer")
    if lost:
        scene.add(800, rec.GAP, value=1)
    scene.trace.procstat(0, 0, 0, 0)
    idle = 1000 - cpu_says - steal
    scene.trace.procstat(1000 * MS, 0, cpu_says * MS, idle * MS, steal=steal * MS)
    scene.add(0, rec.COUNTER, tid=WORKER, flags=rec.THREAD_CPU)
    scene.add(1000, rec.COUNTER, tid=WORKER, flags=rec.THREAD_CPU, value=thread_says * MS)
    return scene.end(1000)


def prose(*words):
    return " ".join(run(*words).stdout.split())


@pytest.mark.parametrize("command", ["cpus", "threads", "explain"])
def test_a_few_points_need_no_word(save, command):
    assert "where we say" not in prose(command, save(second(520, 480)))


@pytest.mark.parametrize(
    "command, scene, figures, cause",
    [
        ("cpus", {"cpu_says": 900}, "90% where we say 50%", "each timer tick"),
        ("cpus", {"cpu_says": 100, "steal": 20}, "10% where we say 50%", "each timer tick"),
        ("cpus", {"cpu_says": 300, "steal": 200}, "30% where we say 50%", "hypervisor took 20%"),
        ("cpus", {"cpu_says": 400, "irq": 100}, "40% where we say 50%", "Interrupts took 10%"),
        ("cpus", {"lost": True}, "50% where we say 40%", "cannot vouch for 20%"),
        ("threads", {"thread_says": 300, "steal": 200}, "30% where we say 50%", "hypervisor"),
        ("threads", {"thread_says": 400, "irq": 100}, "40% where we say 50%", "took 10% while"),
        ("threads", {"thread_says": 540, "woken": 40}, "54% where we say 50%", "an idle CPU"),
        ("threads", {"thread_says": 900}, "90% where we say 50%", "whole timer ticks"),
    ],
)
def test_the_cause_is_named(save, command, scene, figures, cause):
    trace = save(second(**scene))
    subject = "CPU 0, top and mpstat" if command == "cpus" else "worker[11], top and pidstat"
    for text in prose(command, trace), prose("explain", trace), prose("top", "-b", trace):
        assert cause in text.partition(f"For {subject} say {figures}. ")[2]


def test_a_series_says_it_once_at_its_end(save):
    scene = Scene({WORKER: "worker"})
    for at, busy in enumerate([0, 100, 600, 600]):
        scene.trace.procstat(1000 * at * MS, 0, busy * MS, (1000 * at - busy) * MS)
    text = prose("cpus", save(scene.end(3000)), "--interval", 1)
    table, note = text.split("For CPU 0 at +1.000, top and mpstat say 50% where we say 0%.")
    assert "+2.000" in table and note.endswith("The same goes for 1 more row.")
