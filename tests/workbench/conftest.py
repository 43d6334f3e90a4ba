"""Servers, and their pages."""

import subprocess

import pytest
from workbench import COUNT_RUNS, TROMMEL, Workbench, printed


@pytest.fixture
def gpu(lacks):
    if "gpu: none" in printed("devices"):
        lacks("GPU")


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
        words = [*TROMMEL, "serve", *([] if text is None else [name]), *options]
        words += [] if any(option.startswith("--backend") for option in options) else ["--backend=cpu"]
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
        page.on("pageerror", lambda error: mishaps.append(error))
        page.on("console", lambda message: message.type == "error" and mishaps.append(message.text))
        page.on(
            "request", lambda request: request.url.startswith((url, "data:", "blob:")) or mishaps.append(request.url)
        )
        page.add_init_script(COUNT_RUNS)
        before(page)
        page.goto(url)
        return Workbench(page, process)

    yield start
    context.close()
    assert not mishaps
