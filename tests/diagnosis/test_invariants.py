"""What holds of any diagnosis, tried on seeded mixtures of the generated faults."""

import random

import faults
import pytest
import recording as rec
from scene import SEEN, queue_of, sleeping_holder
from support import MS, findings, threads

WALL = 1000 * MS
# Each fault has a block of ids and of CPUs. Some CPUs are always idle, since all faults share that.
IDS, CPUS, SPARE = 10_000, 2, 8
ON_CPU_FINDINGS = {"uneven-threads", "single-cpu-saturated", "runtime-pause", "process-churn"}
FAULTS = [
    lambda r: sleeping_holder(10, held=r.choice(["timer", "io"])),
    lambda r: queue_of(5),
    lambda r: faults.writer(r.choice([5, 9]), 1, 0),
    lambda r: faults.spinners(r.randint(3, 7), "0", cpus=1, ms=1000),
    lambda r: faults.preemptors(r.choice([3, 6, 9]), r.choice([49, 120])),
    lambda r: faults.barrier(r.choice([1, 2, 9])),
    lambda r: faults.barrier(1, names=("parser", "logger")),
    lambda r: faults.event_loop("timer", r.choice([2, 6]), "usleep", "handle", "dispatch", "main"),
    lambda r: faults.pipeline(r.choice([3, 9.5])),
    lambda r: faults.inversion(),
    lambda r: faults.reclaiming(r.choice([4, 7])),
    lambda r: faults.collector(r.choice([3, 80])),
    lambda r: faults.forking(0.8),
]


def moved(event, tid_of, cpu_of, name_of):
    """The same event, with other ids, CPUs and names of threads."""
    kind, changes = event.kind, {"cpu": cpu_of(event.cpu), "tid": tid_of(event.tid)}
    if kind in (rec.SWITCH, rec.WAKING, rec.FORK):
        changes["current"] = tid_of(event.current)
    if kind in (rec.THREAD, rec.FORK):
        changes |= {"value": tid_of(event.value), "name": name_of(event.name)}
    if kind in (rec.WAKING, rec.WAKEUP_NEW):
        changes["value"] = cpu_of(event.value - 1) + 1
    if kind == rec.AFFINITY:
        changes["name"] = str(cpu_of(int(event.name)))
    if kind == rec.OBJECT and event.name:
        changes["name"] = name_of(event.name)
    return event._replace(**changes)


def machine(scenes, places, prefix=""):
    """Scene n gets block `places[n]`. One that is None leaves its CPUs idle."""
    trace, roll, rest = rec.Recording(sees=SEEN), [], []
    for number, (scene, place) in enumerate(zip(scenes, places)):
        for event in scene.trace.events if scene else []:
            event = moved(
                event,
                lambda tid: tid and tid + IDS * (place + 1),
                lambda cpu: cpu + CPUS * place,
                lambda name: name if "GC" in name else f"{prefix}{'abcd'[number]}{name}",
            )
            if event.kind not in (rec.SNAPSHOT_BEGIN, rec.RUNNING, rec.SNAPSHOT_END, rec.WINDOW):
                (roll if event.kind == rec.THREAD else rest).append(event)
    answers = [(e.tid, e.value, e.name, e.flags, e.cpu) for e in roll]
    trace.snapshot(0, dict.fromkeys(range(CPUS * len(scenes) + SPARE), 0), answers)
    trace.add(0, rec.WINDOW)
    trace.events += [event for event in rest if event.time <= WALL]
    trace.end = WALL
    return trace


def verdicts(trace, places):
    """Each finding with its scene, and its subject by the id that it has there."""
    found = []
    for finding in findings(trace):
        tids = [each["tid"] for each in finding["participants"] if each["tid"]]
        (block,) = {tid // IDS for tid in tids}
        facts = finding["id"], finding["severity"], finding["impact_ns"], tids[0] % IDS
        found.append((places.index(block - 1), *facts))
    return sorted(found)


def mixture(seed):
    """The first few of FAULTS have no healthy form, and each mixture has one of those."""
    chance = random.Random(seed)
    makers = [chance.choice(FAULTS[:5]), *chance.choices(FAULTS, k=chance.randint(1, 3))]
    return chance, [make(chance) for make in makers]


@pytest.mark.parametrize("seed", range(25))
def test_faults_that_share_nothing_do_not_change_each_others_findings(save, seed):
    _, scenes = mixture(seed)
    places, apart = list(range(len(scenes))), []
    for alone in scenes:
        only = [scene if scene is alone else None for scene in scenes]
        apart += verdicts(save(machine(only, places)), places)
    assert apart and verdicts(save(machine(scenes, places)), places) == apart


@pytest.mark.parametrize("seed", range(25, 50))
def test_no_thread_loses_more_than_the_time_that_it_has(save, seed):
    _, scenes = mixture(seed)
    trace = save(machine(scenes, range(len(scenes))))
    lost = {}
    for finding in findings(trace):
        wastes_cpu = finding["id"] in ON_CPU_FINDINGS
        for each in filter(lambda each: each["lost_ns"], finding["participants"]):
            key = each["tid"], wastes_cpu
            lost[key] = lost.get(key, 0) + each["lost_ns"]
    rows = threads(trace)
    assert any(lost.values())
    for (tid, wastes_cpu), ns in lost.items():
        assert ns <= rows[tid]["wall_ns"] - (0 if wastes_cpu else rows[tid]["running_ns"])


@pytest.mark.parametrize("seed", range(50, 75))
def test_other_ids_cpus_and_names_give_the_same_diagnosis(save, seed):
    chance, scenes = mixture(seed)
    places = list(range(len(scenes)))
    others = places[1:] + places[:1]
    first = verdicts(save(machine(scenes, places)), places)
    assert first and verdicts(save(machine(scenes, others, chance.choice("xyz"))), others) == first
