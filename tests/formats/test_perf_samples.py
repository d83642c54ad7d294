"""Samples in perf.data that are no plain profile: those of --off-cpu, and a group's members."""

import os

import pytest
from perf_data import CALLCHAIN, CONTEXTS, RAW, READ, USER
from perf_profile import CLOCK, Profile
from support import MS, build, by, cannot_run, refusal, report, run

BPF_OUTPUT, FAULTS = (1, 10), (1, 2)
SUMS_TIME = 2**64 - 2**32
GROUP_AND_ID = 12


class Mixed(Profile):
    """Its events differ. `changes` has, by each one's id, its new interval and formats."""

    changes = {}

    def content(self):
        content = bytearray(super().content())
        for id, fields in self.changes.items():
            at = 16 + 144 * (id - 1) + 8 + 16
            content[at : at + 24] = self.pack("QQQ", *fields)
        return bytes(content)


def off_cpu(is_embedded):
    """Thread 12, which has exited, slept for 30 and 5 ms at one place, and 7 at another."""
    trace = Mixed(CLOCK, BPF_OUTPUT, hz=1000)
    trace.changes = {2: (1, trace.sample_type | (RAW if is_embedded else CALLCHAIN), 0)}
    trace.add(3, trace.pack("ii8s", 10, 12, b"napper") + trace.place(0, 12, 0))
    trace.mapping(0, 0x1000, "/gone/prog").runs(0, 9).samples(0, 9, 9)
    trace.add(4, trace.pack("iiiiQ", 10, 1, 12, 1, 0) + trace.place(10, 12, 0))
    for n, (ms, address) in enumerate([(30, 0x1100), (7, 0x1200), (5, 0x1100)]):
        chain = trace.pack("3Q", 2, CONTEXTS[USER], address)
        if is_embedded:
            ids = (12, 10) if n == 2 else (10, 12)
            raw = trace.pack("iiQ", *ids, ms * MS) + chain + bytes(12)
            body = trace.pack("QQQQQQI", 0, 0, SUMS_TIME + n, 2, 0, 0, len(raw)) + raw
        else:
            body = trace.pack("QiiQQQQ", address, 10, 12, SUMS_TIME + n, 2, 0, ms * MS) + chain
        trace.add(9, body, USER)
    return trace


@pytest.mark.parametrize("is_embedded", [False, True])
def test_time_off_the_cpu_is_given_by_stack_and_kept_out_of_the_profile(save, is_embedded):
    trace = save(off_cpu(is_embedded))
    result = report("offcputime", "-i", trace)
    rows = [(row["pid"], row["tid"], row["comm"], row["off_cpu_ns"]) for row in result["stacks"]]
    assert rows == [(10, 12, "napper", 35 * MS), (10, 12, "napper", 7 * MS)]
    assert all("prog" in str(row["stack"]) for row in result["stacks"])
    profile = report("profile", "-i", trace)
    assert [event["name"] for event in profile["audit"]["events"]] == ["cpu-clock"]
    assert profile["samples"] == 9 and profile["end_ns"] - profile["start_ns"] == 10 * MS
    assert not any(profile["quality"].values()) and not any(result["quality"].values())


@pytest.mark.parametrize("words", [["-m", "6000"], ["--state", "2"], ["--time", "0,1ms"]])
def test_sums_are_not_filtered_as_if_they_were_sleeps(save, words):
    assert "only sums" in refusal("offcputime", "-i", save(off_cpu(False)), *words)


def test_a_member_has_what_it_counted_between_the_leaders_samples(save):
    trace = Mixed(CLOCK, FAULTS, hz=1000)
    kind = trace.sample_type | READ
    trace.changes = {1: (1000, kind, GROUP_AND_ID), 2: (0, kind, GROUP_AND_ID)}
    trace.mapping(0, 0x1000, "/gone/a").mapping(0, 0x200000, "/gone/b").runs(0, 4)
    readings = [(0x1010, 10), (0x1010, 10), (0x200010, 70), (0x200010, 100)]
    for n, (address, faults) in enumerate(readings):
        body = trace.pack("Q", address) + trace.place(n + 0.5, 10, 0)
        trace.add(9, body + trace.pack("6Q", MS, 2, (n + 1) * MS, 1, faults, 2), USER)
    trace = save(trace)
    for event, shares in ("page-faults", (0.1, 0.9)), ("cpu-clock", (0.5, 0.5)):
        rows = by("image", report("profile", "-e", event, "-i", trace)["symbols"])
        assert (rows["a"]["share"], rows["b"]["share"]) == pytest.approx(shares)
    audit = report("audit", "-i", trace)
    assert audit["counts"]["samples"] == 4
    assert [event["verdict"] for event in audit["events"]] == ["sound", "sound"]


def test_a_member_of_perfs_own_group_finds_the_faults():
    if os.geteuid() != 0:
        cannot_run("perf needs root here")
    source = """
        #include <stdlib.h>
        int main(void) {
            volatile char *memory = malloc(1 << 27);
            for (long i = 0; i < 1 << 27; i++) memory[i] = 1;
        }"""
    words = "record -N -o data -F 2000 -e {cpu-clock:u,page-faults:u}:S".split()
    run(*words, build("faulty", source), program="perf")
    result = report("profile", "-e", "page-faults", "-i", "data")
    assert result["event"].startswith("page-faults") and result["symbols"][0]["symbol"] == "main"
