"""A real browser on a real service. Without Chromium, these tests skip."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

# The first draws no window, which is most of what the others cost.
BROWSERS = ["chromium-headless-shell", "chromium", "chromium-browser"]
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (path := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip("The dashboard's tests need Chromium on the PATH, such as Debian's `chromium-headless-shell`.")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=QUIET) as browser:
        yield browser


@pytest.fixture(scope="module")
def site(browser, make_site):
    with make_site() as http:
        yield http


@pytest.fixture(scope="module")
def window(browser, site):
    """The dashboard stores nothing beyond its tab, so tests share a window. No spinner turns: it would take a core."""
    size = {"width": 1024, "height": 768}
    with browser.new_context(base_url=str(site.base_url), viewport=size, reduced_motion="reduce") as context:
        context.set_default_timeout(30_000)
        yield context


@pytest.fixture
def page(window):
    """A page of 1024 pixels. The test fails if a script does, or if anything is asked of another host."""
    faults = []
    with window.new_page() as page:
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        yield page
    assert faults == []
