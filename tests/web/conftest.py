"""Hosts of static files, and pages with the npm package. `.ci/web` builds what they serve."""

import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from web import ROOT

WEBGPU = ["--enable-unsafe-webgpu", "--enable-unsafe-swiftshader", "--use-webgpu-adapter=swiftshader"]


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def host():
    """Serves a folder with no special headers, and gives its address."""
    servers = []

    def start(folder):
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)))
        threading.Thread(target=servers[-1].serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}/"

    yield start
    for server in servers:
        server.shutdown()


@pytest.fixture(scope="module")
def webgpu(launch):
    if os.environ.get("TROMMEL_BROWSER") == "firefox":
        pytest.skip("Firefox has no software adapter")
    return launch(*WEBGPU)


@pytest.fixture(scope="module")
def open_package(host):
    """Opens a page on which `trommel` is the package."""
    url = host(ROOT / "js")

    def start(browser):
        page = browser.new_page()
        page.goto(url)
        page.evaluate("async () => { window.trommel = await import('./src/browser.js'); }")
        return page

    return start
