"""What only the page of a live trace says."""

import shlex
from pathlib import Path

from support import run
from viewer import Viewer


def test_it_tells_how_the_program_ended_and_that_its_trace_will_not_last(browser):
    result = run("view", "--", "sh", "-c", "exit 7")
    assert result.stderr.endswith("cpuwhy: The program exited with status 7.\n")
    page = Viewer(browser, Path("cpuwhy.html").absolute(), "")
    assert "The program exited with status 7" in page.texts("#source span")
    (path,) = shlex.split(page.text("#cached code"))
    assert path in page.suggested(".cpus code") and Path(path).name == "last.trace"
    assert "the next live run replaces" in page.text("#cached")
