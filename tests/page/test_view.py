"""view, as far as it needs no browser. tests/browser has the rest."""

import base64
import hashlib
import html.parser
import json
import os
import pty
import resource
import signal
import zlib
from pathlib import Path

import pytest
from ftrace import BASE_NS, Text
from scene import HOLDER, TICKER, WORKER, Scene, sleeping_holder
from support import MS, SECOND, findings, refusal, run


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.elements = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.elements.append({"tag": tag, "text": "", **dict(attributes)})

    def handle_data(self, text):
        if self.elements and (self.cdata_elem or self.lasttag == "data"):
            self.elements[-1]["text"] += text

    def all(self, tag, type=None):
        return [each for each in self.elements if (each["tag"], each.get("type")) == (tag, type)]

    def description(self):
        text = self.all("data")[0]["text"].rstrip()
        return json.loads(zlib.decompress(base64.b64decode(text, validate=True)).decode())

    def without_data(self):
        return [each for each in self.elements if each["tag"] != "data"]


def page_of(trace, *words):
    return Page(run("view", "-i", trace, "-o", "-", *words).stdout)


@pytest.fixture
def trace(save):
    return save(sleeping_holder(4))


def test_it_writes_a_private_file_and_says_so(trace):
    Path("cpuwhy.html").write_text("older")
    result = run("view", "-i", trace)
    assert (result.stdout, os.stat("cpuwhy.html").st_mode & 0o777) == ("", 0o600)
    assert result.stderr == "cpuwhy: wrote cpuwhy.html: 400.0 ms, 405 switches, 1 finding\n"
    assert Page(Path("cpuwhy.html").read_text()).elements == page_of(trace).elements
    assert sorted(os.listdir()) == ["cpuwhy.html", trace.name]


def test_the_page_is_all_that_it_needs_and_may_load_nothing_else(trace):
    page = page_of(trace)
    links = [each[key] for each in page.elements for key in ("src", "href") if key in each]
    assert links == ["data:,"]
    (policy,) = [each["content"] for each in page.all("meta") if "http-equiv" in each]
    assert policy.startswith("default-src 'none';") and "self" not in policy
    for tag, type in ("script", "module"), ("style", None):
        (element,) = page.all(tag, type)
        digest = base64.b64encode(hashlib.sha256(element["text"].encode()).digest()).decode()
        assert f"{tag}-src 'sha256-{digest}';" in policy


def test_the_findings_are_those_of_explain(trace):
    assert page_of(trace).description()["explain"]["findings"] == findings(trace) != []


@pytest.mark.parametrize("name", ["</script><script>x()", "<!--", "=1+1", "\x1b[2J", "caf\udce9"])
def test_no_name_reaches_the_markup(save, trace, name):
    page = page_of(save(Scene({WORKER: name}).start(0, WORKER, irq=name).end(10)))
    assert page.without_data() == page_of(trace).without_data()
    assert page.description()["threads"][1]["comm"] == name.replace("\udce9", "\ufffd")


def test_a_scope_leaves_out_threads_that_only_slept(trace):
    threads = page_of(trace, "-t", WORKER).description()["threads"]
    listed = {thread["tid"]: thread["in_scope"] for thread in threads if thread["tid"]}
    assert listed == {WORKER: 1, HOLDER: 0, TICKER: 0}


def test_a_part_of_a_file(save):
    trace = save(Text().switch(0, 0, 0, "R", WORKER).mark(1000))
    part = page_of(trace, "--time", "+0.25,+0.75").description()
    assert (part["start_ns"], part["length_ns"]) == (str(BASE_NS + 250 * MS), 500 * MS)


def test_past_the_limit_it_is_an_overview(trace):
    assert page_of(trace, "--limit", 1000).description()["step_ns"] == 1
    result = run("view", "-i", trace, "-o", "-", "--limit", 100)
    assert Page(result.stdout).description()["step_ns"] == 125_000
    assert "an overview in steps of 125.0 us, and a part picked with --time" in result.stderr


def test_a_trace_from_a_pipe_has_no_file_to_suggest(trace):
    result = run(
        "view", "-i", "-", "-o", "-", input=Text().switch(0, 0, 0, "R", 1).mark(1).content()
    )
    assert Page(result.stdout).description()["words"]["input"] is None


@pytest.mark.parametrize(
    "words, status, cause",
    [
        (["-o", "missing/page.html"], 1, "cannot write missing/page.html: No such file"),
        (["-o", "."], 1, "is a folder"),
        (["-o", "trace0"], 1, "is the input too"),
        (["-o", "/dev/full"], 1, "No space left on device"),
        (["--limit", "many"], 2, "--limit"),
        (["--json"], 2, "--json"),
        (["--time", "+9,+10"], 1, "--time"),
    ],
)
def test_refusals(trace, words, status, cause):
    assert cause in refusal("view", "-i", trace, *words, status=status)
    assert os.listdir() == [trace.name]


def test_no_page_for_a_terminal(trace):
    ours, theirs = pty.openpty()
    with open(ours), open(theirs) as terminal:
        assert "is a terminal" in refusal("view", "-i", trace, "-o", "-", stdout=terminal, status=2)


def test_a_failure_leaves_the_old_page(save, trace):
    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    Path("cpuwhy.html").write_text("older")
    month = save(Scene({WORKER: "worker"}).start(0, WORKER).end(30 * 86400 * SECOND // MS))
    assert "spans 30 days, and a page holds 26" in refusal("view", "-i", month)
    assert "File too large" in refusal("view", "-i", trace, preexec_fn=little_room)
    assert "trace2" in refusal("view", "-i", save("no trace\n"))
    assert Path("cpuwhy.html").read_text() == "older"
    assert len(os.listdir()) == 4
