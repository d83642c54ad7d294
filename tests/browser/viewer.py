"""An open page, as its reader has it: by its text, its address and its pixels."""

import json
import shlex
from decimal import Decimal
from urllib.parse import parse_qsl

from support import MS, SECOND, report

# Beside the plot, as in web/surface.js.
GUTTER, MARGIN = 230, 10
ADDRESS = "new Promise(done => setTimeout(() => done(location.hash.slice(1)), 160))"
TABLE = """Array.from(document.querySelectorAll('.%s tbody tr'), row => [row.cells[0].textContent,
  Array.from(row.querySelectorAll('[data-key]'), cell => [cell.dataset.key, cell.textContent])])"""
HISTOGRAMS = """Array.from(document.querySelectorAll('figure'),
  figure => Array.from(figure.querySelectorAll('.bucket'), bucket => bucket.title))"""
# From a copy, because Chromium warns of a canvas that is read often.
PIXELS = """(([x, y, width, height]) => {
  const canvas = document.getElementById('tracks'), box = canvas.getBoundingClientRect();
  const pen = new OffscreenCanvas(width, height).getContext('2d');
  pen.drawImage(canvas, Math.round(box.x - x), Math.round(box.y - y));
  return Array.from(pen.getImageData(0, 0, width, height).data);
})(%s)"""


def nanoseconds(pair):
    return [int(Decimal(seconds) * SECOND) for seconds in pair.split(",")]


class Viewer:
    def __init__(self, browser, path, fragment):
        self.browser, self.path = browser, path
        self.click, self.texts, self.press = browser.click, browser.texts, browser.press
        self.open(fragment)

    def open(self, fragment):
        self.browser.open(self.path, fragment)
        self.length_ns = self.summed()[1] if "range=" not in fragment else self.length_ns

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def value(self, id):
        return self.browser.evaluate(f"document.getElementById('{id}').value")

    def type(self, id, text):
        self.browser.evaluate(f"(input => input.focus() || input.select())(window['{id}'])")
        self.browser.call("Input.insertText", text=text)
        self.press(["Enter"])

    def address(self):
        return self.browser.evaluate(ADDRESS)

    def view(self):
        pair = dict(parse_qsl(self.address())).get("view")
        return nanoseconds(pair) if pair else [0, self.length_ns]

    def summed(self):
        return nanoseconds(f"{self.value('from')},{self.value('to')}")

    def x(self, share):
        box = self.browser.box("#tracks")
        return box["x"] + GUTTER + share * (box["width"] - GUTTER - MARGIN)

    def row(self, name, kind="strip"):
        """The box of the label of a CPU, or of a thread by its tid."""
        key = f"c{name[4:]}" if isinstance(name, str) else self.key_of(name)
        return self.browser.box(f".label.{kind}[data-key={key}]")

    def names(self):
        """Of the threads on the screen, from the top."""
        found = "Array.from(document.querySelectorAll('.label .name'), name => "
        found += "[name.getBoundingClientRect().y, name.textContent])"
        return [name for _, name in sorted(self.browser.evaluate(found))]

    def key_of(self, tid):
        found = f"[...document.querySelectorAll('.label .id')].find(id => id.textContent == {tid})"
        return self.browser.evaluate(f"{found}.parentNode.dataset.key")

    def spot(self, name, ms, view=None, kind="strip"):
        start, end = view or (0, self.length_ns / MS)
        box = self.row(name, kind)
        return self.x((ms - start) / (end - start)), box["y"] + box["height"] / 2

    def click_at(self, x, y):
        self.browser.drag(x, y, x)

    def pixels(self, x, y, width=1, height=1):
        data = self.browser.evaluate(PIXELS % json.dumps([x, y, width, height]))
        return [f"#{bytes(data[at : at + 3]).hex()}" for at in range(0, len(data), 4)]

    def colour(self, role):
        style = "getComputedStyle(document.documentElement)"
        return self.browser.evaluate(f"{style}.getPropertyValue('--{role}').trim()")

    def facts(self):
        return dict(zip(self.texts(".slice dt"), self.texts(".slice dd")))

    def stack(self):
        """The functions that the pane's stacks lead with."""
        return self.texts(".stack .first .function")

    def focused(self):
        """The id or else the text of what has the keyboard's focus."""
        found = "document.querySelector(':focus')"
        return self.browser.evaluate(f"{found}?.id || {found}?.textContent || ''")

    def tab(self, key):
        self.click(f"[data-tab={key}]")

    def table(self, command):
        """Its rows, but for top's figure, which is a percentage."""
        return sorted(
            (
                (name, {key: cell for key, cell in cells if key != "top_says"})
                for name, cells in self.browser.evaluate(TABLE % command)
            ),
            key=repr,
        )

    def check_ledger(self, trace, *words):
        """Both tables have the rows and the nanoseconds that the commands give."""
        self.tab("ledger")
        self.click("[data-choice=ns]")
        self.browser.evaluate(
            "for (const more of document.querySelectorAll('table + .more')) "
            "while (!more.hidden) more.click()"
        )
        for command in "cpus", "threads":
            shown = self.table(command)
            expected = [
                (
                    f"CPU {row['cpu']}" if command == "cpus" else f"{row['comm']}[{row['tid']}]",
                    {key: "-" if row[key] is None else f"{row[key]:,}" for key in shown[0][1]},
                )
                for row in report(command, "-i", trace, *words)[command]
            ]
            assert shown == sorted(expected, key=repr)
            assert len(shown[0][1]) >= 6

    def check_histograms(self, trace, *words):
        self.tab("histograms")
        charts = self.browser.evaluate(HISTOGRAMS)
        for command, titles in zip([["cpudist"], ["cpudist", "-O"], ["runqlat"]], charts):
            (histogram,) = report(*command, "--why", "-i", trace, *words)["histograms"]
            endings = "preempted", "throttled", "blocked", "exited", "new"
            expected = [
                f"{bucket['low']:,} to {bucket['high']:,} µs: {bucket['count']:,}"
                + "".join(f"\n{ending} {bucket[ending]:,}" for ending in endings if bucket[ending])
                for bucket in histogram["buckets"]
                if bucket["count"]
            ]
            assert [title for title in titles if not title.endswith(": 0")] == expected != []

    def suggested(self, selector):
        """The words of a command that the page shows, after `cpuwhy`."""
        program, *words = shlex.split(self.text(selector))
        assert program == "cpuwhy"
        return words
