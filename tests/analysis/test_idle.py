"""Idle time by cause, and quota throttling, with exact values."""

import pytest
import recording as rec
from scene import HOLDER, THROTTLED, Scene, queue_of, sleeping_holder
from support import MS, causes, chain, histogram, report, run, series, terms_ms, threads

A, B, C = 11, 12, 13


def idle_ms(trace, *words):
    return {cause: row["idle_ns"] / MS for cause, row in causes(trace, *words).items()}


# The longer one takes many rounds of settling, with waits that are open across them.
@pytest.mark.parametrize("rounds", [3, 400])
def test_the_lock_is_blamed_and_not_the_ticker(save, rounds):
    (lock,) = causes(save(sleeping_holder(rounds))).values()
    assert (lock["cause"], lock["idle_ns"]) == ("lock", rounds * (97.5 - 48 * 0.25) * MS)
    assert chain(lock) == [("worker", "lock"), ("holder", "timer"), ("timer", "timer")]
    assert all(link["share"] > 0.99 for link in lock["chain"])


def test_one_waiting_thread_claims_one_cpu_and_its_own_first(save):
    trace = save(sleeping_holder(1, ticks=False, cpus=3))
    assert idle_ms(trace, "-C", 0) == {"lock": 97.5}
    assert idle_ms(trace) == {"lock": 98, "queued-elsewhere": 1, "no-work": 198.5}


def test_a_sleeper_claims_no_cpu_that_it_may_not_use(save):
    scene = sleeping_holder(1, ticks=False, held="io", cpus=2)
    assert idle_ms(save(scene), "-C", 1)["lock"] == 98
    pinned = idle_ms(save(scene.affinity("0", A, HOLDER)), "-C", 1)
    assert pinned == {"no-work": 99, "queued-elsewhere": 1}


def test_only_the_scope_claims(save):
    assert idle_ms(save(sleeping_holder(1, ticks=False)), "-t", HOLDER) == {"no-work": 97.5}


def test_a_queue_is_a_lock_and_a_pool_is_no_work(save):
    assert idle_ms(save(queue_of(4, rounds=400))) == {"lock": 4 * 400 * 8}
    assert idle_ms(save(queue_of(4, rounds=400, mutual=False))) == {"no-work": 4 * 400 * 8}


def two_on_one_cpu(wait_ms):
    scene = Scene({A: "a", B: "b"}, cpus=2).start(0, A).wake(1, B)
    return scene.sleep(1 + wait_ms, "timer", next=B).end(20)


@pytest.mark.parametrize("cpus, forbidden_ms", [("0", 10), ("0-1", 0), ("0,2-3", 10), (None, None)])
def test_queued_elsewhere_says_whether_affinity_forbade_the_move(save, cpus, forbidden_ms):
    row = causes(save(two_on_one_cpu(10).affinity(cpus, A, B)))["queued-elsewhere"]
    assert (row["idle_ns"], chain(row)) == (10 * MS, [("b", "queued")])
    assert row["forbidden_ns"] == (None if forbidden_ms is None else forbidden_ms * MS)


def test_a_short_wait_is_wake_latency(save):
    assert idle_ms(save(two_on_one_cpu(0.25))) == {"wake-latency": 0.25, "no-work": 19.75}


def test_a_long_wait_for_the_idle_cpu_itself_is_too_and_interrupts_are_not_idle(save):
    scene = Scene({A: "a"}).add(1, rec.IRQ_ENTRY, name="timer").wake(2, A).add(3, rec.IRQ_EXIT)
    assert idle_ms(save(scene.switch(7, 0, A).end(9))) == {"wake-latency": 4, "no-work": 1}


def throttled(rounds=10, flagged=True):
    """Each 100 ms: it runs 10, is throttled for 88, and waits 2 for a neighbour."""
    scene = Scene({A: "spinner", B: "neighbour"}, pids={A: A, B: B}).start(0, A)
    scene.add(0, rec.CGROUP, tid=A, name="/limited")
    for at in range(0, 100 * rounds, 100):
        scene.switch(at + 10, 0, 0, THROTTLED if flagged else 0).start(at + 98, B)
        scene.add(at + 100, rec.THROTTLE, tid=A, value=88 * MS).sleep(at + 100, "timer", next=A)
    return scene


@pytest.mark.parametrize("flagged", [True, False])
def test_throttling_is_its_own_term_and_nobody_is_blamed_for_it(save, flagged):
    trace = save(throttled(flagged=flagged))
    row = threads(trace, "--blame")[A]
    assert terms_ms(row) == {"running": 100, "throttled": 880, "queued": 20}
    assert [(r["comm"], r["queued_ns"]) for r in row["waited_for"]] == [("neighbour", 20 * MS)]
    assert idle_ms(trace) == {"quota": 880}


def test_throttling_is_cut_at_the_edges_of_intervals(save):
    parts = series("threads", "-i", save(throttled(2)), "-t", A, "--interval", "40ms")
    assert [part["threads"][0]["throttled_ns"] / MS for part in parts] == [30, 40, 28, 40, 38]


def test_a_slice_records_that_a_quota_ended_it(save):
    bucket = histogram("cpudist", save(throttled()), "-t", A)["buckets"][-1]
    assert (bucket["throttled"], bucket["preempted"], bucket["count"]) == (10, 0, 10)


def test_the_finding_names_the_cgroup_and_no_other_task(save):
    (finding,) = report("explain", "-i", save(throttled()))["findings"]
    assert (finding["id"], finding["subject"]["cgroup"]) == ("cgroup-throttled", "/limited")
    assert finding["impact_ns"] == 880 * MS and "neighbour" not in finding["summary"]


def test_the_text(save):
    assert run("idle", "-i", save(two_on_one_cpu(15).affinity("0", A, B))).stdout.splitlines()[
        1:7
    ] == [
        "Idle for 20.00 ms in all: 1.00 CPUs on average.",
        "",
        "queued-elsewhere: 15.00 ms, 75% of the idle time",
        "   why     a thread was waiting for another CPU",
        "           its affinity forbade the move 100% of the time",
        "   chain    100%  b[12]: queued",
    ]
