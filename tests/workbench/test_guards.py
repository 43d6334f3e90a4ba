import http.client
import http.server
import json
import os
import socket
import subprocess
import threading
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from workbench import TROMMEL

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "a" * 24,
}
ROUTES = [("GET", ""), ("GET", "main.js"), ("GET", "menu"), ("GET", "job"), ("POST", "upload?name=a.csv")]
ROUTES += [("POST", name) for name in ("check", "explain", "zoom", "fit", "members")] + [("GET", "upload/1")]


def request(url, method, path, headers=(), body=None):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    path = path if path.startswith("/") else urlsplit(url).path + path
    connection.request(method, path, body, {"Content-Type": "application/json"} | dict(headers))
    response = connection.getresponse()
    return response.status, b"" if response.status == 101 else response.read()


def reading(url, path, text='table t = "{}"\npick row from t'):
    """The error of a model that reads a file, if any."""
    source = {"name": "a.trm", "text": text.format(path)}
    return json.loads(request(url, "POST", "check", body=json.dumps(source))[1]).get("error", {}).get("message")


def test_it_listens_on_loopback_only_and_with_a_new_token(serve):
    first, second = (urlsplit(serve()[0]) for _ in range(2))
    assert first.path != second.path and len(first.path.strip("/")) == 32
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    assert {it[1] for it in sockets if it[3] == "0A" and it[1].endswith(f":{first.port:04X}")} == {
        f"0100007F:{first.port:04X}"
    }


def test_every_route_needs_the_token_the_host_and_the_origin(serve):
    url, _ = serve()
    port, token = urlsplit(url).port, urlsplit(url).path.strip("/")
    strangers = [{"Host": host} for host in (f"elsewhere.test:{port}", f"127.0.0.1.test:{port}", "127.0.0.1")]
    strangers += [{"Origin": origin} for origin in ("null", "http://elsewhere.test", f"http://127.0.0.1:{port + 1}")]
    for method, path in ROUTES:
        usual = UPGRADE if path == "job" else {}
        for wrong in ("", f"/{token[:-1]}", f"/{token}0", f"/{'0' * 32}"):
            status, body = request(url, method, f"{wrong}/{path}", usual)
            assert status == 403 and token.encode() not in body
        assert {request(url, method, path, usual | headers)[0] for headers in strangers} == {403}
        for host in (f"127.0.0.1:{port}", f"localhost:{port}"):
            assert request(url, method, path, usual | {"Host": host, "Origin": f"http://{host}"})[0] in (101, 200, 400)


def test_another_site_can_start_no_job_even_with_the_token(browser, serve, tmp_path):
    def handler(*arguments):
        return http.server.SimpleHTTPRequestHandler(*arguments, directory=tmp_path)

    url, _ = serve()
    opens = """(url) => new Promise((resolve) => Object.assign(new WebSocket(`${url.replace("http", "ws")}job`), {
        onopen: () => resolve(true), onerror: () => resolve(false),
    }))"""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site, browser.new_page() as page:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        assert not page.evaluate(opens, url)
        site.shutdown()
        assert page.goto(url.rstrip("/")).ok and page.evaluate(opens, url)
        assert page.goto(url.rsplit("/", 2)[0]).status == 403
        expect(page.locator("body")).to_contain_text("Open the whole address")


def test_no_file_outside_the_folder_is_read(serve, folder):
    for path in (folder / "inside.csv", folder.parent / "secret.csv", folder.parent / "served.csv"):
        path.write_text("a\n1\n")
    (folder / "link.csv").symlink_to("../secret.csv")
    (folder / "up").symlink_to("..")
    os.mkfifo(folder / "pipe.csv")
    url, _ = serve("pick x from 0..3")
    assert [reading(url, path) for path in ("inside.csv", "../served/inside.csv", folder / "inside.csv")] == [None] * 3
    outside = ["../secret.csv", "../absent.csv", "../served.csv", "../secret.csv#a", folder.parent / "secret.csv"]
    for path in [*outside, "link.csv", "link.csv#a", "up/secret.csv", "inside.csv#/../../secret.csv"]:
        assert "it is outside" in reading(url, path), path
    assert "not a plain file" in reading(url, "pipe.csv")
    assert {request(url, "GET", path)[0] for path in ("inside.csv", "../secret.csv", "%2e%2e/secret.csv")} == {404}
    assert reading(serve("pick x from 0..3", options=["--folder=.."])[0], "../secret.csv") is None


def test_no_model_outside_the_folder_is_used(serve, folder):
    for path in (folder / "inside.trm", folder.parent / "secret.trm"):
        path.write_text("pick x from 0..3")
    (folder / "relay.trm").write_text('use "../secret.trm"')
    url, _ = serve("pick x from 0..3")
    assert reading(url, "inside.trm", 'use "{}"') is None
    for path in ("../secret.trm", "relay.trm"):
        assert "it is outside" in reading(url, path, 'use "{}"'), path


def test_an_upload_past_the_limit_is_refused(serve, bench, tmp_path):
    assert request(serve()[0], "POST", "upload?name=a.csv", body=bytes((64 << 20) + 1))[0] == 413
    with (tmp_path / "huge.csv").open("wb") as huge:
        huge.truncate((64 << 20) + 1)
    it = bench().reaches("Done")
    it.page.locator("#chooser").set_input_files(tmp_path / "huge.csv")
    expect(it.page.locator("#notice")).to_have_text("huge.csv is larger than the limit of 64 MiB")
    expect(it.rows).to_have_count(100)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent.trm"], "cannot read absent.trm"),
        (["../a.trm", "--folder=."], "it is outside"),
        (["--folder=../a.trm"], "is not a folder"),
        (["--port={taken}"], "cannot listen on port"),
    ],
)
def test_a_bad_start_names_its_cause(words, cause, folder):
    (folder.parent / "a.trm").write_text("pick x from 0..3")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = [word.format(taken=taken.getsockname()[1]) for word in words]
        outcome = subprocess.run([*TROMMEL, "serve", *words], cwd=folder, capture_output=True, text=True, timeout=60)
    assert outcome.returncode == 2 and cause in outcome.stderr
