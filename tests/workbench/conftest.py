"""Servers, and headless Chromium. Its tests are skipped without one, or fail if `CI` is set."""

import os
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright
from workbench import TROMMEL, Workbench

FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "served").mkdir()
    return tmp_path / "served"


@pytest.fixture
def serve(folder):
    """Starts a server, for a file with this text if one is given, and gives its address and its process."""
    processes = []

    def start(text=None, name="own.trm", options=()):
        if text is not None:
            (folder / name).write_text(text, encoding="utf-8")
        words = [*TROMMEL, "serve", *([] if text is None else [name]), "--backend=cpu", *options]
        processes.append(subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, text=True))
        return processes[-1].stdout.readline().strip(), processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def bench(browser, serve):
    """Opens the page of a new server. It must raise no error, and fetch nothing from elsewhere."""
    context, mishaps = browser.new_context(viewport={"width": 1400, "height": 860}), []

    def start(*arguments, before=lambda page: None):
        page, (url, process) = context.new_page(), serve(*arguments)
        page.on("pageerror", mishaps.append)
        page.on("console", lambda message: message.type == "error" and mishaps.append(message.text))
        page.on("request", lambda request: request.url.startswith(url) or mishaps.append(request.url))
        before(page)
        page.goto(url)
        return Workbench(page, process)

    yield start
    context.close()
    assert not mishaps
