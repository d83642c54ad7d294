"""The static binaries: what they are made of, and that the three architectures read each other's
recordings. Emulated time is rough, so the live tests assert on structure and wide ratios."""

import json
import re
from pathlib import Path

import pytest
from guest import MACHINES, STATIC, architecture, run_in_guest
from recording import RUNNABLE, SLEEPING, WINDOW, Recording
from support import BUILD, SECOND, WORKLOAD, by, chain, report, run, sites

pytestmark = pytest.mark.xdist_group("static")

ELF_MACHINES = {"x86-64": "X86-64", "arm64": "AArch64", "armhf": "ARM"}
READERS = ["x86-64-6.1", "arm64-6.1", "armhf-6.1"]
REPORTS = ["threads", "waits", "profile", "cpus", "idle", "irqs", "explain"]
# Characters of two, three and four bytes.
NAME = "é日😀"
YEAR_2040_NS = 2_208_988_800 * SECOND


@pytest.mark.parametrize("arch", MACHINES)
def test_it_is_one_small_file(arch):
    path = STATIC / arch / "cpuwhy"
    headers = run("-hlSdW", path, program="readelf").stdout
    assert re.search(rf"Machine:.* {ELF_MACHINES[arch]}\n", headers)
    assert "LOAD" in headers and not re.search(r"INTERP|NEEDED|\.symtab", headers)
    assert path.stat().st_size <= 5_000_000


@pytest.fixture(scope="module")
def arm64(tmp_path_factory):
    script = """
    cpuwhy record -o lock.trace -- workload lock -d 2
    cpuwhy record -o hot.trace -F 250 -- hot 500
    cpuwhy profile -g --json -o profile.json -- hot 500
    cpuwhy audit -e cycles -F 100 --json -o audit.json -- hot 1000
    """
    return run_in_guest(tmp_path_factory.mktemp("arm64"), script, guest="arm64-6.1")


@pytest.fixture(scope="module")
def traces(tmp_path_factory, has_bpf, arm64):
    folder = tmp_path_factory.mktemp("traces")
    both = f"{BUILD / 'hot'} 1000 & {WORKLOAD} lock -d 1; wait"
    run("record", "-o", folder / "host.trace", "-F", 500, "--", "sh", "-c", both)

    late = Recording(realtime_offset_ns=YEAR_2040_NS).add(SECOND, WINDOW)
    late.snapshot(SECOND, {0: 7}, [(7, 7, NAME, RUNNABLE, 0)]).switch(2 * SECOND, 0, 7, SLEEPING, 0)
    (folder / "late.trace").write_bytes(late.content())
    return [folder / "host.trace", arm64 / "lock.trace", folder / "late.trace"]


@pytest.fixture(scope="module", params=READERS)
def read(request, tmp_path_factory, traces):
    """What a guest, which has none of the traced programs and no locale, makes of the traces."""
    script = f"""
    for trace in host lock; do
        for report in {" ".join(REPORTS)}; do
            cpuwhy $report --json -i - < /in/$trace.trace > $trace.$report
        done
    done
    cpuwhy threads --json -i /in/late.trace > late.threads
    cpuwhy threads -i /in/late.trace > late.text
    cpuwhy info /in/late.trace > late.info
    cpuwhy record -i /in/host.trace -o copy.trace
    cpuwhy export --format perfetto -i - -o lock.pftrace < /in/lock.trace
    cpuwhy --version > version
    """
    folder = tmp_path_factory.mktemp("reader")
    return request.param, run_in_guest(folder, script, cpus=1, guest=request.param, inputs=traces)


@pytest.mark.parametrize("command", REPORTS)
def test_recordings_read_the_same_everywhere(read, traces, command):
    _, files = read
    for trace in traces[:2]:
        with open(trace) as source:
            ours = report(command, "-i", "-", stdin=source)
        assert json.loads((files / f"{trace.stem}.{command}").read_text()) == ours


def test_an_export_is_the_same_everywhere(read, traces):
    _, files = read
    with open(traces[1]) as source:
        run("export", "--format", "perfetto", "-i", "-", "-o", "ours.pftrace", stdin=source)
    assert (files / "lock.pftrace").read_bytes() == Path("ours.pftrace").read_bytes()


def test_they_keep_their_symbols(read):
    _, files = read
    waits, profile = (json.loads((files / f"host.{n}").read_text()) for n in ("waits", "profile"))
    assert ("contended", "take_turns") in [(s["object"], s["function"]) for s in waits["sites"]]
    assert profile["symbols"][0]["symbol"] == "sixty"


def test_a_recording_written_in_a_guest_opens_here(read, traces):
    _, files = read
    for command, rows in ("threads", "threads"), ("waits", "sites"), ("profile", "symbols"):
        ours, theirs = (report(command, "-i", t)[rows] for t in (traces[0], files / "copy.trace"))
        assert ours and theirs == ours


def test_names_need_no_locale_and_dates_pass_2038(read):
    _, files = read
    (thread,) = json.loads((files / "late.threads").read_text())["threads"]
    assert thread["comm"] == NAME and NAME in (files / "late.text").read_text()
    assert "2040-01-01 00:00:01" in (files / "late.info").read_text()


def test_the_version_and_the_notices_name_the_libraries(read):
    guest, files = read
    notices = (STATIC / architecture(guest) / "NOTICES").read_text()
    held = re.findall(r"^  ((\S+) \S+): (.+)", (files / "version").read_text(), re.MULTILINE)
    assert {"glibc", "libbpf", "libtraceevent", "elfutils", "libiberty"} <= {n for _, n, _ in held}
    for release, name, licence in held:
        assert f"{release}: {licence}" in notices
        assert re.search(rf"^======== {name}\b.* ========\n\n(?!=).", notices, re.MULTILINE)
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in notices


def test_arm64_records_the_lock_with_its_chain_and_its_stack(arm64):
    source = report("threads", "-i", arm64 / "lock.trace")["source"]
    assert (source["arch"], source["backend"]) == ("aarch64", "bpf")
    lock = sites(arm64 / "lock.trace")[0]
    assert chain(lock)[:2] == [("worker", "lock"), ("holder", "timer")]
    assert (lock["object"], lock["function"]) == ("contended", "take_turns")
    assert "__arm64_sys_futex" in lock["stack"][: lock["kernel_frames"]]
    assert "start_thread" in lock["stack"]


def check_hot(result):
    rows = by("symbol", [row for row in result["symbols"] if row["image"] == "hot"])
    shares = {"sixty": 0.6, "thirty": 0.3, "ten": 0.1}
    total = sum(rows[name]["share"] for name in shares)
    assert total > 0.5
    for name, share in shares.items():
        assert rows[name]["share"] / total == pytest.approx(share, abs=0.12)


def test_arm64s_recorded_profile_has_its_symbols_here(arm64):
    check_hot(report("profile", "-i", arm64 / "hot.trace"))


def test_arm64_profiles_hardware_cycles_with_whole_stacks(arm64):
    result = json.loads((arm64 / "profile.json").read_text())
    (event,) = result["audit"]["events"]
    assert (result["event"], event["name"], event["evidence"]) == ("cycles", "cycles", "counter")
    check_hot(result)
    stacks = [row["stack"] for row in result["stacks"] if row["stack"][0] == "sixty"]
    assert stacks and all(s[1:3] == ["timed", "main"] and s[-1] == "_start" for s in stacks)


def test_arm64_audits_hardware_cycles(arm64):
    result = json.loads((arm64 / "audit.json").read_text())
    (event,) = result["events"]
    assert (event["name"], event["frequency"]) == ("cycles", 100)
    assert event["expected"] == pytest.approx(100 * result["evidence"]["on_cpu_ns"] / SECOND, abs=1)
    assert 0.5 < event["received"] / event["expected"] < 1.5
