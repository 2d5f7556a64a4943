"""A real Chromium. Import both fixtures: `from tests.support.browser import browser, page`."""

import shutil

import pytest
from playwright.sync_api import Error, sync_playwright

from tests.support.projects import unavailable


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, or else Playwright's own.

    Playwright holds this thread's event loop until the module ends, so a module that uses it has
    no async tests, and runs its server with `server_process`.
    """
    installed = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    with sync_playwright() as playwright:
        try:
            chromium = playwright.chromium.launch(
                executable_path=next(filter(None, installed), None)
            )
        except Error:
            unavailable("needs Chromium: playwright install chromium")
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """An English page. A script error, a blocked resource or a dialog fails the test."""
    context = browser.new_context(locale="en-US", viewport={"width": 1280, "height": 900})
    page, faults = context.new_page(), []
    page.set_default_timeout(20_000)
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    yield page
    context.close()
    assert not faults
