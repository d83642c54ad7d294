"""Debian's Prometheus and node_exporter collect the metrics of the service in dist/."""

import contextlib
import json
import re
import shutil
import signal
import subprocess
import tempfile
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
import recording as rec
from exposition import Metrics
from live import AHEAD, need_root, quota, read_marks, started, tid_named, wait_for
from scene import Scene
from support import CPUWHY, ROOT, SECOND, WORKLOAD, run

PROGRAMS = ROOT / "build-static" / "prometheus" / "usr" / "bin"
DIST = ROOT / "dist"
SERVICE_USER, EXPORTER_USER = 65533, 65534


@pytest.fixture(autouse=True)
def unpacked():
    assert PROGRAMS.exists(), "run `make test-all`, which unpacks Prometheus"


def promtool(*words, **options):
    return run(*words, program=PROGRAMS / "promtool", **options)


def test_promtool_accepts_the_rules_and_their_tests_pass():
    promtool("check", "rules", DIST / "alerts.yml")
    promtool("test", "rules", DIST / "alerts_test.yml")
    alerts = re.findall(r"alert: (\w+)", (DIST / "alerts.yml").read_text())
    for other in DIST / "alerts_test.yml", ROOT / "docs" / "cpuwhy-metrics.1.scd":
        assert set(re.findall(r"Cpuwhy\w+", other.read_text())) == set(alerts)


def test_promtool_accepts_any_cgroups_name(save):
    path = "/" + bytes(range(1, 256)).decode(errors="surrogateescape")
    scene = Scene({11: "task"}).add(0, rec.CGROUP, tid=11, name=path).start(0, 11).end(5)
    text = run("metrics", "-i", save(scene)).stdout
    assert path in Metrics(text).by("cgroup", "cgroup_slices_total")
    promtool("check", "metrics", input=text)


@pytest.fixture
def root(has_bpf):
    """The service's part of a file system, which other users can reach."""
    need_root()
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        for folder in "usr/local/bin", "run/cpuwhy", "var/lib/cpuwhy", "textfiles":
            (root / folder).mkdir(parents=True)
        for program in CPUWHY, PROGRAMS / "prometheus-node-exporter":
            shutil.copy(program, root / "usr/local/bin")
        for path in root, *root.rglob("*"):
            path.chmod(0o755)
        for folder in "run/cpuwhy", "var/lib/cpuwhy":
            shutil.chown(root / folder, SERVICE_USER)
        yield root


def as_user(id, capabilities=()):
    only = ",".join(["-all", *(name.lower().replace("cap_", "+") for name in capabilities)])
    sets = [f"--{which}={only}" for which in ("bounding-set", "inh-caps", "ambient-caps")]
    return ["setpriv", f"--reuid={id}", f"--regid={id}", "--clear-groups", "--no-new-privs", *sets]


@contextlib.contextmanager
def service(root, *files, options=()):
    """The unit's command, with its capabilities, priority and umask. It must end well."""
    unit = "".join((DIST / name).read_text() for name in files).replace("\\\n", "")

    def setting(key):
        return re.findall(rf"^{key}=(.*)", unit, re.MULTILINE)

    capabilities = " ".join(setting("AmbientCapabilities")).split()
    assert capabilities == " ".join(setting("CapabilityBoundingSet")).split()
    words = ["nice", "-n", *setting("Nice"), *as_user(SERVICE_USER, capabilities)]
    words += [f"{root}{w}" if w[0] == "/" else w for w in setting("ExecStart")[-1].split()]
    umask = int(*setting("UMask"), 8)
    with started(*words, *options, "--interval", "0.4", umask=umask, cwd=root) as process:
        wait_for(lambda: (root / "run/cpuwhy/cpuwhy.prom").exists() or process.poll() is not None)
        yield process
        process.terminate()
        assert process.wait(30) == 0


@contextlib.contextmanager
def server(name, *words):
    """Yields the address that the kernel gave it."""
    log = Path(f"{name}.log")

    def address():
        return re.findall(r'"Listening on" address=(127\.0\.0\.1:\d+)', log.read_text())

    with open(log, "w") as out:
        with started(*words, "--web.listen-address=127.0.0.1:0", stderr=out) as process:
            wait_for(lambda: address() or process.poll() is not None)
            assert address(), log.read_text()
            yield address()[0]


@pytest.fixture
def query(root):
    """Gives the values of a Prometheus that scrapes our node_exporter alone."""
    (root / "textfiles/cpuwhy.prom").symlink_to(root / "run/cpuwhy/cpuwhy.prom")
    exporter = [*as_user(EXPORTER_USER), root / "usr/local/bin/prometheus-node-exporter"]
    exporter += ["--collector.disable-defaults", "--collector.textfile"]
    exporter += [f"--collector.textfile.directory={root}/textfiles"]
    prometheus = [PROGRAMS / "prometheus", "--config.file=config", "--storage.tsdb.path=data"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    with server("exporter", *exporter) as target:
        config = {
            "global": {"scrape_interval": "500ms"},
            "rule_files": [str(DIST / "alerts.yml")],
            "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [target]}]}],
        }
        Path("config").write_text(json.dumps(config))
        with server("prometheus", *prometheus) as address:

            def ask(expression):
                url = f"http://{address}/api/v1/query?query={urllib.parse.quote(expression)}"
                with opener.open(url, timeout=30) as reply:
                    return [float(row["value"][1]) for row in json.load(reply)["data"]["result"]]

            wait_for(lambda: "Server is ready" in Path("prometheus.log").read_text())
            yield ask


def test_a_query_gives_a_cgroups_throttled_share(root, query):
    ours = 'cgroup=~".*/cpuwhy-test-[0-9]+"'
    seconds = f"cpuwhy_cgroup_seconds_total{{{ours}}}"
    manual = (ROOT / "docs" / "cpuwhy-metrics.1.scd").read_text()
    share = re.search(r"```\n(sum without.*?)```", manual, re.DOTALL)[1]
    share = share.replace("{state", f"{{{ours},state")

    def latest():
        return Metrics((root / "run/cpuwhy/cpuwhy.prom").read_text())

    with service(root, "cpuwhy.service"):
        with quota(10) as (enter, read_throttled_ns):
            # It waits until Prometheus has its series, so that a rate covers all of its work.
            spinner = *AHEAD, WORKLOAD, "spin", "-d", 4, "--marks", "marks"
            words = *enter, "sh", "-c", 'read go && exec "$@"', "sh", *spinner
            with started(*words, stdin=subprocess.PIPE) as process:
                wait_for(lambda: query(seconds))
                process.communicate("go\n")
            throttled = read_throttled_ns() / SECOND
        done = latest().value("traced_seconds_total")
        wait_for(lambda: max(query("cpuwhy_traced_seconds_total"), default=0) > done + 1)
        (found,) = query(share)
        (unknown,) = query(seconds.replace("}", ',state="unknown"}'))
        assert query("node_textfile_scrape_error") == [0]
        assert query('count(resets({__name__="cpuwhy_cgroup_seconds_total"}[5m]) > 0)') == []
        assert query('count({__name__=~"cpuwhy_.*"})')[0] > 150

    ((first, *_, last),) = read_marks()
    wanted = throttled + (last.cpu_ns - first.cpu_ns) / SECOND
    print(found, throttled / wanted, unknown)
    assert throttled > 0.5
    assert found == pytest.approx(throttled / wanted, abs=0.03 + unknown / wanted)

    promtool("check", "metrics", input=(root / "run/cpuwhy/cpuwhy.prom").read_text())
    result = latest()
    traced = result.value("traced_seconds_total")
    for cpu in result.by("cpu", "cpu_switches_total"):
        assert sum(result.by("state", "cpu_seconds_total", cpu=cpu).values()) == traced
    assert 0 < result.value("diagnosed_seconds_total") < traced / 5
    assert result.value("process_cpu_seconds_total") > 0
    assert result.value("process_resident_memory_bytes") > 2**20


def test_the_drop_in_saves_named_stacks_of_another_users_program(root):
    with started(WORKLOAD, "lock", "-d", 60) as program:
        worker = tid_named(program.pid, "worker")
        with service(root, "cpuwhy.service", "watch.conf", options=["--stacks", "auto"]) as watch:
            watch.send_signal(signal.SIGUSR1)
            wait_for(lambda: list(root.glob("var/lib/cpuwhy/*.trace")))
    trace = min(root.glob("var/lib/cpuwhy/*.trace"))
    stacks = run("offcputime", "--folded", "-i", trace, "-t", worker).stdout
    assert re.search("take_turns;.*futex", stacks)
    assert Metrics((root / "run/cpuwhy/cpuwhy.prom").read_text()).value("traced_seconds_total") > 1
