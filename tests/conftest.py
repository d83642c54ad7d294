import itertools
import json

import pytest

pytest.register_assert_rewrite("support", "live")

import support  # noqa: E402


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    # Apart from every status of our own, so that no test can take a report for a refusal.
    monkeypatch.setenv("ASAN_OPTIONS", "exitcode=99")
    monkeypatch.setenv("UBSAN_OPTIONS", "halt_on_error=1:exitcode=99:print_stacktrace=1")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def save(tmp_path):
    """Writes text, bytes, or anything with a `content()` to a new file."""
    numbers = itertools.count()

    def write(content):
        content = content.content() if hasattr(content, "content") else content
        path = tmp_path / f"trace{next(numbers)}"
        raw = content.encode(errors="surrogateescape") if isinstance(content, str) else content
        path.write_bytes(raw)
        return path

    return write


@pytest.fixture(scope="session")
def can_trace():
    checkup = json.loads(support.run("doctor", "--json").stdout)
    for check in checkup["checks"]:
        if check["status"] == "no":
            support.cannot_run(f"{check['detail']}; {check['remedy']}")
