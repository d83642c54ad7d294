import functools
import itertools
import json
import shutil
import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support", "live")

import support  # noqa: E402

# A shell's background job ignores it, and so would every program that we start.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    # Apart from every status of our own, so that no test can take a report for a refusal.
    monkeypatch.setenv("ASAN_OPTIONS", "exitcode=99")
    monkeypatch.setenv("UBSAN_OPTIONS", "halt_on_error=1:exitcode=99:print_stacktrace=1")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def save():
    """Writes text, bytes, or anything with a `content()` to a new file. Its path is relative, so
    that text that holds it wraps the same way wherever the tests run."""
    numbers = itertools.count()

    def write(content):
        content = content.content() if hasattr(content, "content") else content
        path = Path(f"trace{next(numbers)}")
        raw = content.encode(errors="surrogateescape") if isinstance(content, str) else content
        path.write_bytes(raw)
        return path

    return write


@pytest.fixture(scope="session")
def checkup():
    return support.by("name", json.loads(support.run("doctor", "--json").stdout)["checks"])


@pytest.fixture
def backend(request, checkup):
    """The words that ask for it. `live.on` chooses it."""
    check = checkup[request.param]
    if check["status"] == "no":
        support.cannot_run(f"{check['detail']}; {check['remedy']}")
    return "--backend", request.param


@pytest.fixture(scope="session")
def has_bpf(checkup):
    if checkup["bpf"]["status"] == "no":
        support.cannot_run(f"{checkup['bpf']['detail']}; {checkup['bpf']['remedy']}")


@pytest.fixture(autouse=True)
def live_tests_need_a_backend(request):
    """A live test that chooses none runs on the best."""
    if request.path.name.startswith("test_live_") and "backend" not in request.fixturenames:
        request.getfixturevalue("has_bpf")


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    @functools.cache
    def build(name, compiler="gcc", *flags):
        if not shutil.which(compiler):
            support.cannot_run(f"{compiler} is not installed")
        path = tmp_path_factory.mktemp("built") / name.split(".")[0]
        source = support.ROOT / "tests" / "programs" / name
        support.run(source, "-o", path, *flags, program=compiler)
        return path

    return build


@pytest.fixture
def home(tmp_path, monkeypatch):
    """perf keeps its cache there."""
    monkeypatch.setenv("HOME", str(tmp_path))
