"""The columns of a chunk, which are read many events ahead."""

import random
from pathlib import Path

import pytest
import recording as rec
from support import SECOND, run

START = 100 * SECOND
OPENING = rec.Recording().info_chunk()


def file_of(payload, end):
    body = rec.chunk(rec.EVENTS, payload, 0, START, end)
    return rec.file_header() + OPENING + body + rec.chunk(rec.END, b"", 1, end, end)


def column(kind, field, predictor, data):
    return bytes([kind, field, predictor]) + rec.block(data)


def switches(count, cpus=1):
    """Their ids and steps take from one byte to four, in stretches."""
    choose, time, running = random.Random(count), START, [0] * cpus
    events = [rec.Event(START, rec.WINDOW)]
    for i in range(count):
        bits, cpu = (3, 7, 13, 22)[i // 100 % 4], choose.randrange(cpus)
        time += choose.randrange(256 << bits)
        tid = choose.randrange(1, 1 << bits)
        events.append(rec.Event(time, rec.SWITCH, cpu, rec.SLEEPING, tid, running[cpu]))
        running[cpu] = tid
    return events


def copied(save, content):
    run("record", "--force", "-i", save(content), "-o", "copy")
    return [e for e in rec.events(Path("copy")) if e.kind in (rec.WINDOW, rec.SWITCH, rec.GAP)]


@pytest.mark.parametrize("count", [63, 64, 65, 700])
def test_a_copy_has_the_same_events(save, count):
    events = switches(count, 300)
    assert copied(save, file_of(rec.encode(events, START), events[-1].time)) == events


def test_any_field_may_be_predicted_from_the_running_thread(save):
    events = switches(200, 3)
    payload = rec.encode(events, START) + column(rec.SWITCH, 6, 2, bytes([2] * 200))
    expected = [events[0], *(event._replace(value=event.current + 1) for event in events[1:])]
    assert copied(save, file_of(payload, events[-1].time)) == expected


@pytest.mark.parametrize("sound", [0, 63, 64, 100])
@pytest.mark.parametrize("field, fault", [(2, b""), (2, b"\x80\x80\x01"), (6, b"\x80"), (7, b"\1")])
def test_events_count_up_to_the_first_that_is_broken(save, sound, field, fault):
    events = switches(200)
    rest = bytes(200) if fault and fault[-1] < 0x80 else b""
    payload = rec.encode(events, START) + column(rec.SWITCH, field, 0, bytes(sound) + fault + rest)
    *kept, gap = copied(save, file_of(payload, events[-1].time))
    assert kept == events[: 1 + sound]
    assert (gap.kind, gap.time) == (rec.GAP, events[1 + sound].time)
