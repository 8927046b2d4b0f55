import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.craspell.server.helpers import TIMEOUT, run_server


@pytest.fixture(scope="module")
def url():
    with run_server() as server_url:
        yield server_url


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not executable and not os.environ.get("CI"):
        pytest.skip("requires Chromium")
    expect.set_options(timeout=1000 * TIMEOUT)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    """An empty tab with a new profile. The test fails on a script error or on a request to another host."""
    errors, requested_urls = [], []
    with browser.new_context(locale="en-US", permissions=["clipboard-read", "clipboard-write"]) as context:
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("request", lambda request: requested_urls.append(request.url))
        yield context.new_page()
    assert errors == []
    assert all(url.startswith(("http://127.0.0.1:", "data:", "blob:")) for url in requested_urls)
