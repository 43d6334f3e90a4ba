"""The npm package in Chromium, beside the command on one thread with 128-bit vectors. Run it through `benches/run`."""

import gzip
import json
import shutil
import statistics
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from in_browser import FLAGS
from playwright.sync_api import Browser, sync_playwright

HERE = Path(__file__).parent
PACKAGE = HERE.parent / "js"
ROUNDS = 5
# It gives the seconds from the model's text to its results, and their numbers or their count.
ASK = """async ({ text, given, top, options }) => {
    const { compile } = await import("./src/browser.js");
    const began = performance.now();
    const model = await compile(text, given);
    const answer = top ? (await model.top(top, options)).map((result) => result.number) : [await model.count(options)];
    return [(performance.now() - began) / 1000, answer.map(String)];
}"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *arguments: object) -> None:
        pass


class Race:
    def __init__(self, command: str, browser: Browser, url: str) -> None:
        self.command, self.browser, self.url = command, browser, url

    def run(self, label: str, model: Path, table: Path | None, top: int, end: int | None, workers: int = 1) -> None:
        """A search that has an `end` is a plain sweep up to there. Without a `top`, it counts."""
        words = [self.command, "search", str(model), "--backend=cpu", f"--threads={workers}", "--vector-width=128"]
        words += [
            f"--top={top}" if top else "--count",
            "--format=jsonl",
            *([f"--table=relics={table}"] if table else []),
        ]
        options: dict[str, object] = {"backend": "cpu", "workers": workers}
        if end:
            words += ["--no-prune", f"--range=0..{end}"]
            options |= {"prune": False, "range": [0, end]}
        given = {"relics": table.read_text()} if table else {}
        # Each race has a context of its own, so that its first round finds nothing loaded or compiled.
        page = self.browser.new_page()
        page.goto(self.url)
        on_page, in_shell = list[float](), list[float]()
        for _ in range(1 + ROUNDS):
            seconds, found = page.evaluate(
                ASK, {"text": model.read_text(), "given": given, "top": top, "options": options}
            )
            on_page.append(seconds)
            # The browser optimises the engine meanwhile.
            time.sleep(0.5)
            began = time.perf_counter()
            lines = subprocess.run(words, capture_output=True, check=True, text=True).stdout.splitlines()
            in_shell.append(time.perf_counter() - began)
            if found != [json.loads(line)["number"] if top else line for line in lines]:
                sys.exit("the answers differ")
        page.close()
        first, later, native = on_page[0], statistics.median(on_page[1:]), statistics.median(in_shell)
        print(
            f"{label:<22} command {native:.3f} s | page {later:.3f} s ({later / native:.2f}x), at first {first:.3f} s"
        )


def main(command: str, suite: Path) -> None:
    files = [*PACKAGE.glob("src/**/*.js"), *PACKAGE.glob("wasm/*")]
    print(f"download: {sum(len(gzip.compress(file.read_bytes())) for file in files) / 1e6:.2f} MB with gzip")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=str(PACKAGE)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    models, relics = suite / "models", suite / "data/relics-1572.csv"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        # The browser is busy with its own start for a while.
        browser.new_page()
        time.sleep(5)
        race = Race(command, browser, f"http://127.0.0.1:{server.server_port}/")
        race.run("relics, top 1,000", models / "damage.trm", relics, 1000, None)
        race.run("relics, sweep", models / "damage.trm", relics, 100, 10**9)
        race.run("seeds, sweep", models / "seeds.trm", None, 0, 3 * 10**8)
        race.run("nearly equal gears", HERE.parent / "examples/gear_train.trm", None, 100, None)
        for name in ["collatz", "xtea", "rc4"]:
            loops = HERE / f"models/loops/{name}.trm"
            race.run(f"{name}, loops", loops, None, 0, None)
        race.run("relics, two workers", models / "damage.trm", relics, 100, 10**10, workers=2)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
