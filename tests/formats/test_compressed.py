"""gzip and zstd around each kind of input."""

import gzip
import re

import pytest
import zstandard
from ftrace import Text
from perf_data import PerfData
from support import refusal, report, run, threads

A, B = 11, 12
packers = pytest.mark.parametrize(
    "pack",
    [gzip.compress, zstandard.ZstdCompressor(write_checksum=True).compress],
    ids=["gz", "zst"],
)


def turns(trace, count):
    for at in range(0, 2 * count, 2):
        trace.switch(at, 0, A, "R", B).switch(at + 1, 0, B, "R", A)
    content = trace.content()
    return content.encode() if isinstance(content, str) else content


@pytest.fixture(scope="module")
def text():
    """Several times the reader's buffer."""
    return turns(Text(), 5000)


def rows(*words, **options):
    result = report("threads", "-i", *words, **options)
    assert not result["quality"]["truncated"]
    return result["threads"]


@packers
def test_each_format_reads_as_it_does_bare(save, text, pack, tmp_path):
    run("record", "-i", save(text), "-o", "ours")
    for content in text, turns(PerfData(pipe=True), 500), (tmp_path / "ours").read_bytes():
        bare = rows(save(content))
        assert rows(save(pack(content))) == bare and bare[0]["slices"] >= 499
        with open(save(pack(content))) as source:
            assert rows("-", stdin=source) == bare


@packers
def test_streams_joined_end_to_end_are_one(save, text, pack):
    edge = 256 * 1024
    assert rows(save(pack(text[:edge]) + pack(b"") + pack(text[edge:]))) == rows(save(text))


@packers
def test_a_cut_is_never_taken_for_the_end(save, text, pack):
    packed = pack(text)
    for length in [*range(4, len(packed), len(packed) // 20), *range(-8, 0)]:
        outcome = run("threads", "--json", "-i", save(packed[:length]), status=None)
        assert "cut off" in outcome.stderr
        assert outcome.returncode or '"truncated":true' in outcome.stdout


@packers
def test_damage_is_an_error_and_never_a_result(save, text, pack):
    packed = pack(text)
    for at in range(20, len(packed), len(packed) // 20):
        refusal("threads", "-i", save(packed[:at] + bytes([packed[at] ^ 0x55]) + packed[at + 1 :]))
    line = refusal("threads", "-i", save(packed + b"rubbish"))
    assert len(packed) <= int(re.search(r"decompressed, at byte (\d+)", line)[1]) <= len(packed) + 7


def test_a_window_past_the_limit_is_refused(save, text):
    def with_window(mib):
        parameters = zstandard.ZstdCompressionParameters(window_log=(mib << 20).bit_length() - 1)
        stream = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
        return save(stream.compress(text) + stream.flush())

    assert rows(with_window(128)) == rows(save(text))
    assert "limit of 128 MiB" in refusal("threads", "-i", with_window(256))


@packers
def test_a_perf_data_that_is_not_in_pipe_mode(save, pack):
    content = turns(PerfData(), 5)
    assert threads(save(pack(content))) == threads(save(content))
