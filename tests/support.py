"""Runs cpuwhy as a user would, and checks what must hold for every result."""

import csv
import io
import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CPUWHY_BUILD", ROOT / "build")).resolve()
CPUWHY = BUILD / "cpuwhy"
WORKLOAD = BUILD / "workload"

US, MS, SECOND = 10**3, 10**6, 10**9
CPU_TERMS = ["task_ns", "hardirq_ns", "softirq_ns", "idle_ns", "unknown_ns"]
THREAD_TERMS = [
    "running_ns",
    "interrupted_ns",
    "queued_ns",
    "throttled_ns",
    "blocked_ns",
    "unknown_ns",
]


def run(*words, status=0, program=CPUWHY, **options):
    """A `status` of None accepts 0 and 1, which leaves out crashes and sanitizer reports. It may
    be a tuple of those to accept."""
    command = [str(word) for word in (program, *words)]
    options.setdefault("stdout", subprocess.PIPE)
    result = subprocess.run(
        command, stderr=subprocess.PIPE, encoding="utf-8", timeout=120, **options
    )
    accepted = (0, 1) if status is None else status if isinstance(status, tuple) else (status,)
    assert result.returncode in accepted, result.stderr
    return result


def check_sums(result):
    window = result["end_ns"] - result["start_ns"]
    for table, terms in (("cpus", CPU_TERMS), ("threads", THREAD_TERMS)):
        for row in result.get(table, []):
            assert all((row[term] or 0) >= 0 for term in terms), row
            assert sum(row[term] or 0 for term in terms) == row["wall_ns"], row
            assert row["wall_ns"] <= window * row.get("threads", 1)
            assert row["wall_ns"] == window or table == "threads"
    for site in result.get("sites", []):
        assert sum(row["blocked_ns"] for row in site["stacks"]) == site["blocked_ns"], site
    return result


def series(command, *words, **options):
    lines = run(command, "--json", *words, **options).stdout.splitlines()
    return [check_sums(json.loads(line)) for line in lines]


def report(command, *words, **options):
    (result,) = series(command, *words, **options)
    return result


def by(key, rows):
    keyed = {row[key]: row for row in rows}
    assert len(keyed) == len(rows)
    return keyed


def cpus(trace, *words):
    return by("cpu", report("cpus", "-i", trace, *words)["cpus"])


def threads(trace, *words):
    return by("tid", report("threads", "-i", trace, *words)["threads"])


def histogram(command, trace, *words):
    (row,) = report(command, "-i", trace, *words)["histograms"]
    return row


def findings(trace, *words):
    return report("explain", "-i", trace, *words)["findings"]


def sites(trace, *words):
    """They add up to the threads' blocked time."""
    rows = report("waits", "-i", trace, *words)["sites"]
    if "-C" not in words:
        owners = report("threads", "-i", trace, *words)["threads"]
        assert sum(row["blocked_ns"] for row in rows) == sum(row["blocked_ns"] for row in owners)
    return rows


def causes(trace, *words):
    """They add up to the CPUs' idle time."""
    rows = report("idle", "-i", trace, *words)["causes"]
    idle_ns = sum(row["idle_ns"] for row in cpus(trace, *words).values())
    assert sum(row["idle_ns"] for row in rows) == idle_ns
    return by("cause", rows)


def audit_file(path, *words):
    """Its events. Where the samples due are known, the six terms add up to them."""
    events = json.loads(run("audit", "--json", "-i", path, *words).stdout)["events"]
    for event in events:
        terms = "received", "throttled", "lost", "excluded", "multiplexed", "unexplained"
        assert event["expected"] in (None, sum(event[term] or 0 for term in terms)), event
    return events


def on_cpu_ns(row):
    return row["running_ns"] + (row["interrupted_ns"] or 0)


def chain(row):
    return [(link["comm"], link["reason"]) for link in row["chain"]]


def table(*words):
    return list(csv.DictReader(io.StringIO(run(*words, "--csv").stdout, newline="")))


def terms_ms(row):
    """The terms of a ledger row that are not zero, in milliseconds."""
    terms = THREAD_TERMS if "tid" in row else CPU_TERMS
    return {term[:-3]: row[term] / MS for term in terms if row[term]}


def refusal(*words, status=1, **options):
    """The one line that cpuwhy fails with."""
    result = run(*words, status=status, **options)
    assert not result.stdout
    (line,) = result.stderr.splitlines()
    assert line.startswith("cpuwhy: ")
    return line


def build(name, source, *flags, language="c"):
    run("-x", language, "-", "-o", name, *flags, program="gcc", input=source)
    return Path(name).resolve()


def cannot_run(reason):
    """The kernel or the user does not allow a test. CI must allow them all."""
    if os.environ.get("CI"):
        pytest.fail(f"CI must be able to run this test: {reason}")
    pytest.skip(reason)


def corpus(folder):
    """The rows that describe the public traces in a folder of the corpus, each with its `trace`."""
    root = ROOT.parent / "shared" / "corpus"
    if not root.is_dir():
        pytest.skip("there is no corpus of public traces beside the checkout")
    with open(root / "SOURCES.tsv") as sources:
        rows = [r for r in csv.DictReader(sources, delimiter="\t") if r["file"].startswith(folder)]
    assert rows
    return [{**row, "trace": root / row["file"]} for row in rows]
