"""Faults of small C programs, whose fix changes just what the question does."""

import contextlib
from collections.abc import Iterator

from gains.case import (
    ITEMS_A_SECOND,
    Case,
    CozQuestion,
    Run,
    Trial,
    compile_program,
    own_program,
    quota,
)

STAGES = "reader=200 encoder=900 writer=100"
REQUESTS = "threads=2 parse=300 checksum=600 sleep=300"


@contextlib.contextmanager
def throttled() -> Iterator[Trial]:
    command = [compile_program("pipeline"), "ms=1500", *STAGES.split()]
    with quota(50) as limited:
        broken = Run([*limited, *command], ITEMS_A_SECOND)
        yield Trial(broken, Run(command, ITEMS_A_SECOND), "--without cgroup-throttled")


CASES = [
    Case(
        "lock-sleep",
        "A lock held across a sleep",
        "Sleep outside it",
        lambda: own_program(
            "workers",
            "ms=1200 threads=4 parse=200 locked_sleep=1000",
            "locked_sleep=0 sleep=1000",
            "--without lock-contention",
        ),
    ),
    Case(
        "lock-work",
        "A lock held across work",
        "Work outside it",
        lambda: own_program(
            "workers",
            "items=1600 threads=4 parse=100 update=900",
            "checksum=890 update=10",
            "--without lock-contention",
        ),
    ),
    Case(
        "slow-stage",
        "The slow stage of a pipeline with bounded queues",
        "Halve its work",
        lambda: own_program(
            "pipeline", f"items=1600 {STAGES}", "encoder=450", "--faster encoder=2"
        ),
        coz=CozQuestion("pipeline", STAGES, "encode_item", 2),
    ),
    Case(
        "function",
        "A slow function, in requests that also sleep",
        "Quarter its work",
        lambda: own_program(
            "workers", f"ms=1200 {REQUESTS}", "checksum=150", "--faster checksum=4"
        ),
        coz=CozQuestion("workers", REQUESTS, "checksum", 4),
    ),
    Case("quota", "A pipeline with a quota of half a CPU", "Lift the quota", throttled),
    Case(
        "logger-flush",
        "A logger that flushes, for which nobody waits",
        "Do not flush",
        lambda: own_program(
            "workers",
            "items=1000 threads=2 parse=300 sleep=2000 log=100 flush=1",
            "flush=0",
            "--without io-wait",
        ),
        gains_nothing=True,
    ),
    Case(
        "other-stage",
        "A stage that is not the slowest",
        "Halve its work",
        lambda: own_program("pipeline", f"ms=1200 {STAGES}", "reader=100", "--faster reader=2"),
        gains_nothing=True,
        coz=CozQuestion("pipeline", STAGES, "read_item", 2),
    ),
    Case(
        "lock-full-cpus",
        "A lock, where the CPUs are full anyway",
        "Sleep outside it",
        lambda: own_program(
            "workers",
            "items=2400 threads=4 parse=1000 locked_sleep=1000 others=2 other_work=1000",
            "locked_sleep=0 sleep=1000",
            "--without lock-contention",
        ),
        gains_nothing=True,
    ),
]
