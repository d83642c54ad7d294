"""The programs that the exports are for read them, and find the ledger's totals."""

import json
import re
import subprocess

import pytest
from exported import HOSTILE, TRACE, decode, export, troubled
from scene import sleeping_holder
from support import ROOT, THREAD_TERMS, on_cpu_ns, report, run

PPROF = ROOT / "build-static" / "consumers" / "pprof"
# Debian has Google's pprof only as a part of Go, whose other 450 MB we can do without.
UNPACK_PPROF = """
    package=$(apt-cache depends golang-go | grep -m1 -o 'golang-[0-9.]*-go')
    apt-get -qq -o APT::Sandbox::User=root download "$package"
    dpkg-deb --fsys-tarfile golang-*.deb 2>/dev/null |
        tar xO --occurrence --wildcards '*/pkg/tool/*/pprof' >pprof
    install -D pprof "$0"
"""


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return troubled(8, 3, tmp_path_factory.mktemp("troubled"))


@pytest.fixture(scope="module")
def pprof(tmp_path_factory):
    if not PPROF.exists():
        folder = tmp_path_factory.mktemp("go")
        subprocess.run(["sh", "-ec", UNPACK_PPROF, PPROF], cwd=folder, check=True, timeout=600)
    return lambda *words: read(PPROF, "-unit=ns", "-nodefraction=0", *words)


def read(program, *words, **options):
    """It has no complaint, and prints nothing that a terminal would act on."""
    result = run(*words, program=program, **options)
    assert not result.stderr and not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", result.stdout)
    return result.stdout


def shown_ns(top):
    return int(re.search(r"accounting for (\d+)", top)[1])


def test_pprof(trace, pprof):
    threads = report("threads", "-i", trace)["threads"]
    total = {term[:-3]: sum(row[term] for row in threads) for term in THREAD_TERMS}
    profile = export("pprof", trace)
    top = pprof("-top", profile)
    assert "Type: cpu" in top and shown_ns(top) == total["running"] + total["interrupted"]
    assert all(text.replace(r"\x0a", "") in top for text in HOSTILE.values())
    assert shown_ns(pprof("-top", "-sample_index=wall", profile)) == sum(total.values())
    for state in "queued", "throttled", "blocked":
        top = pprof("-top", "-sample_index=off-cpu", f"-tagfocus=state={state}", profile)
        assert shown_ns(top) == total[state]
    busiest = threads[0]["tid"]
    assert shown_ns(pprof("-top", f"-tagfocus=tid=^{busiest}$", profile)) == sum(
        on_cpu_ns(row) for row in threads if row["tid"] == busiest
    )
    tags = pprof("-tags", "-sample_index=wall", profile)
    assert all(text in tags for text in HOSTILE.values())

    profile = export("pprof", trace, "--kind", "wall")
    merged = pprof("-top", profile, profile)
    assert "Type: wall" in merged and shown_ns(merged) == 2 * sum(total.values())


def test_sqlite3(trace, save):
    def query(text):
        return json.loads(read("sqlite3", "-json", database, text))

    database = export("sqlite", trace)
    threads = report("threads", "-i", trace)["threads"]
    assert query("PRAGMA integrity_check") == [{"integrity_check": "ok"}]
    rows = query("SELECT state, sum(duration_ns) AS ns FROM intervals GROUP BY state")
    assert {row["state"]: row["ns"] for row in rows} == {
        "running": sum(map(on_cpu_ns, threads)),
        **{term[:-3]: sum(row[term] for row in threads) for term in THREAD_TERMS[2:]},
    }
    dump = read("sqlite3", database, ".dump")
    assert all(text.replace("'", "''") in dump for text in HOSTILE.values())

    scene = sleeping_holder(3, held="io")
    database = export("sqlite", save(scene))
    manual = (ROOT / "docs" / "cpuwhy-exports.5.scd").read_text()
    queries = re.findall(r"```\n(SELECT.*?)```", manual, re.DOTALL)
    assert queries and all(query(text) for text in queries)


def leaves(message, path=()):
    for name, values in message.items():
        for value in values:
            if isinstance(value, dict):
                yield from leaves(value, (*path, name))
            else:
                yield (*path, name), value


def printed_leaves(text):
    """The same from protoc's text, where strings are escaped as in C."""
    path = []
    for line in map(str.strip, text.splitlines()):
        if line.startswith("#"):
            continue
        name, _, value = line.partition(": ")
        if value.startswith('"'):
            yield (*path, name), value[1:-1].encode().decode("unicode_escape").encode("l1").decode()
        elif value:
            yield (*path, name), int({"TYPE_SLICE_BEGIN": 1, "TYPE_SLICE_END": 2}.get(value, value))
        elif line == "}":
            path.pop()
        else:
            path.append(line.removesuffix(" {"))


def test_protoc_finds_the_same_packets(trace):
    path = export("perfetto", trace)
    with path.open() as content:
        text = read("protoc", "--decode_raw", stdin=content)
    assert text.splitlines().count("1 {") == len(decode(path.read_bytes(), TRACE)["packet"]) > 10


def paths(fields, path=()):
    for name, kind in fields.values():
        yield from paths(kind, (*path, name)) if isinstance(kind, dict) else [(*path, name)]


def test_each_field_is_what_perfettos_schema_calls_it(trace):
    """So the reader in exported.py, which the other tests rest on, calls each field rightly. No
    stable Debian has the schema, but its numbers never change, so what it once encoded serves."""
    sample = ROOT / "tests" / "fixtures" / "perfetto-fields"
    named = sorted(printed_leaves(sample.with_suffix(".txtpb").read_text()))
    assert sorted(leaves(decode(sample.with_suffix(".pb").read_bytes(), TRACE))) == named
    written = leaves(decode(export("perfetto", trace).read_bytes(), TRACE))
    assert {path for path, _ in written} == {path for path, _ in named} == set(paths(TRACE))
