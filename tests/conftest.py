"""A headless browser: Chromium, or Firefox if `TROMMEL_BROWSER` says `firefox`.

Its tests are skipped without one, or fail if `CI` is set.
"""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def lacks():
    return lambda what: (pytest.fail if os.environ.get("CI") else pytest.skip)(f"there is no {what}")


@pytest.fixture(scope="module")
def launch(lacks):
    """Starts a browser. Further flags are for Chromium."""
    name = os.environ.get("TROMMEL_BROWSER", "chromium")
    path = shutil.which(name)
    if not path:
        lacks(name)
    with sync_playwright() as playwright:
        if name == "firefox":
            # This channel drives a stock Firefox, through WebDriver BiDi.
            yield lambda *flags: playwright.firefox.launch(channel="moz-firefox", executable_path=path)
        else:
            yield lambda *flags: playwright.chromium.launch(executable_path=path, args=[*FLAGS, *flags])


@pytest.fixture(scope="module")
def browser(launch):
    return launch()
