"""Usage: screenshots.py FOLDER

Saves a picture of each incident's evidence, to be looked at, and the small one that the docs have.
"""

import sys
import tempfile
from pathlib import Path

from chromium import Browser
from incidents import INCIDENTS
from support import run


def take(browser, scratch, make, file_name, clicked=".finding"):
    content = make().content()
    (scratch / file_name).write_bytes(content.encode() if isinstance(content, str) else content)
    run("view", "-i", file_name, cwd=scratch)
    browser.open(scratch / "cpuwhy.html")
    browser.click(clicked)
    browser.settle()
    return browser.screenshot()


def main():
    folder = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch_name:
        scratch = Path(scratch_name)
        browser = Browser(scratch / "chromium")
        try:
            for name, make in INCIDENTS.items():
                picture = take(browser, scratch, make, "cpuwhy.trace")
                (folder / f"{name.replace(' ', '-')}.png").write_bytes(picture)
            browser.resize(1280, 760)
            picture = take(browser, scratch, INCIDENTS["bottleneck"], "jobs.trace", ".wait")
            (folder / "view.png").write_bytes(picture)
        finally:
            browser.close()


if __name__ == "__main__":
    main()
