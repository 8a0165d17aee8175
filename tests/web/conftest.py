"""A real browser on a real service. Without Chromium, these tests skip."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("The dashboard's tests need Chromium on the PATH, such as Debian's package `chromium`.")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=QUIET) as browser:
        yield browser


@pytest.fixture(scope="module")
def site(browser, make_site):
    with make_site() as http:
        yield http


@pytest.fixture
def page(browser, site):
    """A page of 1024 pixels. The test fails if a script does, or if anything is asked of another host."""
    faults = []
    with browser.new_context(base_url=str(site.base_url), viewport={"width": 1024, "height": 768}) as context:
        context.set_default_timeout(30_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        yield page
    assert faults == []
