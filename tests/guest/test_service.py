"""The service under systemd, on Debian 12's own kernel with its defaults."""

import re
import subprocess

import pytest
from guest import STATIC, SYSTEM, run_in_guest
from support import ROOT

pytestmark = pytest.mark.xdist_group("service")

BOOT = {
    "bin/start": "#!/bin/sh\nexec /lib/systemd/systemd --unit=script.service\n",
    "etc/systemd/system/script.service": """
        [Service]
        ExecStart=/bin/run_script
        StandardOutput=tty
        TTYPath=/dev/console
    """,
    "etc/machine-id": "",  # without it, systemd asks the questions of a first boot
    "var/tmp/empty": "",
}

SCRIPT = """
sudo() {{ "$@"; }}
cat /proc/1/comm /proc/sys/kernel/perf_event_paranoid > machine
workload lock -d 600 > /dev/null &

observe() {{
    for try in $(seq 600); do
        [ ! -e /run/cpuwhy/cpuwhy.prom ] && systemctl -q is-active cpuwhy && sleep 0.2 || break
    done
    systemctl show cpuwhy > $1.unit
    cat /proc/$(systemctl show -P MainPID cpuwhy)/status > $1.status || :
    as_user cat /run/cpuwhy/cpuwhy.prom > $1.prom || :
    systemctl stop cpuwhy
    systemctl show -P Result cpuwhy > $1.result
    journalctl --sync; journalctl -o cat -u cpuwhy > $1.log
    rm -f /run/cpuwhy/cpuwhy.prom
}}

{enable}
observe metrics

mkdir /etc/systemd/system/cpuwhy.service.d
cp /usr/share/cpuwhy/watch.conf /etc/systemd/system/cpuwhy.service.d
systemctl daemon-reload; systemctl start cpuwhy
observe watch
"""

each_service = pytest.mark.parametrize("service", ["metrics", "watch"])


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    installed = tmp_path_factory.mktemp("installed")
    for name, text in BOOT.items():
        (installed / name).parent.mkdir(parents=True, exist_ok=True)
        (installed / name).write_text(text)
    subprocess.run(["chmod", "-R", "a+rX", installed], check=True)
    (installed / "bin/start").chmod(0o755)
    # As debian/rules does.
    words = ROOT / "tools/install.sh", "install", STATIC / "x86-64", "/usr"
    subprocess.run(["env", f"DESTDIR={installed}", *words], check=True)

    (enable,) = re.findall(r"^    (.*systemctl .*)", (ROOT / "docs/install.md").read_text(), re.M)
    folder = tmp_path_factory.mktemp("guest")
    script = SCRIPT.format(enable=enable)
    return run_in_guest(folder, script, cpus=2, overlays=[SYSTEM, installed])


def fields(path, separator):
    return dict(line.split(separator, 1) for line in path.read_text().splitlines())


def test_the_guest_has_systemd_and_debians_default(files):
    assert (files / "machine").read_text().split() == ["systemd", "3"]


@each_service
def test_it_runs_until_it_is_stopped(files, service):
    unit, log = fields(files / f"{service}.unit", "="), (files / f"{service}.log").read_text()
    assert (unit["SubState"], unit["NRestarts"]) == ("running", "0"), log
    assert f"/usr/bin/cpuwhy {service} " in unit["ExecStart"]
    assert (files / f"{service}.result").read_text() == "success\n", log


def test_it_is_confined_to_two_capabilities(files):
    status = fields(files / "metrics.status", ":\t")
    cap_perfmon, cap_bpf = 38, 39
    assert int(status["CapEff"], 16) == 1 << cap_perfmon | 1 << cap_bpf
    assert status["Seccomp"] == "2" and "0" not in status["Uid"].split()


@each_service
def test_another_user_can_read_its_metrics(files, service):
    text = (files / f"{service}.prom").read_text()
    (waits,) = re.findall(r"^cpuwhy_runqueue_wait_seconds_count (\S+)", text, re.M)
    assert float(waits) > 100


def test_the_flight_recorder_says_what_gives_it_a_profile(files):
    log = (files / "watch.log").read_text()
    assert re.search(r"no profile.*`sysctl kernel.perf_event_paranoid=2`", log)
