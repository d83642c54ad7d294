"""The examples of docs/architecture.md, added to the program as that page says to add them."""

import gzip
import json
import re
import shlex
import subprocess
from functools import partial
from pathlib import Path

import pytest
import support
from ftrace import Text
from support import BUILD, MS, ROOT

# For each list of src/meson.build: its files, its macro in lists.h, and the file that walks it.
LISTS = {
    "formats": (r"src/formats/format_(\w+)\.c", "EACH_FORMAT", "src/formats/open.c"),
    "commands": (r"src/cli/cmd_(\w+)\.c", "EACH_COMMAND", "src/cli/command.c"),
    "detectors": (
        r"src/diagnosis/detectors/(\w+)\.c",
        "EACH_DETECTOR",
        "src/diagnosis/diagnosis.c",
    ),
}
SWITCHLOG = "switchlog\n1000000 0 0 R 11\n4000000 0 11 R 12\n5000000 0 12 S 0\n9000000 0 0 R 11\n"


def last_command(target):
    """The words with which ninja makes it, in the build folder."""
    ninja = ["ninja", "-C", BUILD, "-t", "commands", "-s", target]
    return shlex.split(subprocess.check_output(ninja, text=True).splitlines()[-1])


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    """Of the examples, and of the files that walk the lists."""
    folder = tmp_path_factory.mktemp("examples")
    page = (ROOT / "docs/architecture.md").read_text()
    examples = re.findall(r"^```c\n(/\* (\S+): .*?)^```", page, re.MULTILINE | re.DOTALL)
    header = (BUILD / "src/lists.h").read_text()
    sources = []
    for (text, path), (name, (pattern, macro, walker)) in zip(examples, LISTS.items(), strict=True):
        assert f"\n{name} = [\n" in (ROOT / "src/meson.build").read_text()
        header = re.sub(
            rf"#define {macro}.*", rf"\g<0> X({re.fullmatch(pattern, path)[1]})", header
        )
        sources += [folder / Path(path).name, ROOT / walker]
        sources[-2].write_text(text)
    (folder / "lists.h").write_text(header)

    words = last_command("cpuwhy.p/src_cli_command.c.o")
    first_flag = next(i for i, word in enumerate(words) if word.startswith("-"))
    compiler, flags = words[:first_flag], words[first_flag : words.index("-MD")]
    outputs = [folder / f"{source.stem}.o" for source in sources]
    for source, output in zip(sources, outputs):
        command = [*compiler, f"-I{folder}", *flags, "-O0", "-Werror", "-c", source, "-o", output]
        subprocess.run(command, cwd=BUILD, check=True)
    return outputs


@pytest.fixture(scope="module")
def run(objects):
    words = last_command("cpuwhy")
    if any(word.startswith("-flto") for word in words):
        pytest.skip("to link would compile the whole program again; `make test-all` does not")
    program = objects[0].parent / "cpuwhy"
    words[words.index("-o") + 1] = program
    # The other two are in an archive, from which only what is still missing is taken.
    place = words.index("cpuwhy.p/src_cli_command.c.o")
    words[place : place + 1] = objects
    subprocess.run(words, cwd=BUILD, check=True)
    return partial(support.run, program=program)


def test_the_examples_compile_and_are_listed(objects):
    names = "format_switchlog", "command_hogs", "softirq_flood_detector"
    for name, example, walker in zip(names, objects[::2], objects[1::2]):
        symbols = [subprocess.check_output(["nm", path], text=True) for path in (example, walker)]
        assert re.search(rf" [DR] {name}$", symbols[0], re.MULTILINE)
        assert f" U {name}\n" in symbols[1]


def test_the_source(run, save):
    for trace in save(SWITCHLOG), save(gzip.compress(SWITCHLOG.encode())):
        result = support.check_sums(json.loads(run("threads", "--json", "-i", trace).stdout))
        assert result["source"]["format"] == "switchlog"
        assert {row["tid"]: support.terms_ms(row) for row in result["threads"]} == {
            11: {"running": 3, "queued": 5},
            12: {"running": 1, "blocked": 4, "unknown": 3},
        }
    assert "line 6 is no switch" in run("cpus", "-i", save(SWITCHLOG + "5 0\n"), status=1).stderr
    assert "is a switch log" in run("cpus", "-i", trace, "-o", save(SWITCHLOG), status=1).stderr


def test_the_report(run, save):
    trace = save(Text().switch(0, 0, 0, "R", 11).switch(3, 0, 11, "R", 12).switch(4, 0, 12, "S", 0))
    rows = json.loads(run("hogs", "--json", "-i", trace).stdout)["hogs"]
    assert [(row["tid"], row["slice_ns"]) for row in rows] == [(11, 3 * MS), (12, MS)]
    text = run("hogs", "--over", "2ms", "-i", trace).stdout
    assert text.split()[-6:] == ["TID", "CPU", "SLICE", "11", "0", "3.000"]
    assert "the long slices" in run("--help").stdout
    assert "--over T" in run("hogs", "--help").stdout


@pytest.mark.parametrize("softirq_ms, fires", [(600, True), (400, False)])
def test_the_finding(run, save, softirq_ms, fires):
    trace = save(Text().switch(0, 0, 0, "R", 11).irq(0, softirq_ms, 0, "soft", 3).mark(1000))
    findings = json.loads(run("--json", "-i", trace).stdout)["findings"]
    impacts = [finding["impact_ns"] for finding in findings if finding["id"] == "softirq-flood"]
    assert impacts == [softirq_ms * MS] * fires
    saved = run("watch", "-i", trace, "--when", "softirq-flood").stdout
    assert ("Softirqs fill CPU 0" in saved) == fires
    assert '"softirq-flood"' in run("metrics", "-i", trace).stdout
