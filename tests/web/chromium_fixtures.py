"""The browser for tests of the pages. It is imported before it is named as a plugin, hence PYTEST_DONT_REWRITE."""

from urllib.parse import urlsplit

import pytest
from browsing import LAPTOP
from helpers import program
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def chromium():
    """Playwright starts it with background networking off."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def visit(chromium):
    """Open an address in a fresh profile. A script's error, or a request to another host, fails the test."""
    contexts, problems = [], []

    def open_page(address, device=LAPTOP):
        contexts.append(context := chromium.new_context(**device))
        context.on("weberror", lambda error: problems.append(error.error))
        context.on(
            "request",
            lambda sent: urlsplit(sent.url.removeprefix("blob:")).hostname == "127.0.0.1" or problems.append(sent.url),
        )
        page = context.new_page()
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []
