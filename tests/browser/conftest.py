import itertools

import pytest

pytest.register_assert_rewrite("viewer")

from chromium import USUAL_SIZE, Browser  # noqa: E402
from support import run  # noqa: E402
from viewer import Viewer  # noqa: E402


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def window(browser):
    """Sets its size for one test."""
    yield browser.resize
    browser.resize(*USUAL_SIZE)


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of a trace. Every test fails if a page logs anything, or asks for anything."""
    pages, numbers = [], itertools.count()

    def open_page(trace, *words, fragment=""):
        pages.append(tmp_path / f"page{next(numbers)}.html")
        run("view", "-i", trace, "-o", pages[-1], *words)
        return Viewer(browser, pages[-1], fragment)

    browser.errors, browser.requests = [], []
    yield open_page
    browser.settle()
    assert browser.errors == []
    assert {url.partition("?")[0] for url in browser.requests} == {page.as_uri() for page in pages}
