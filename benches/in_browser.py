"""From a changed limit to the new top 100 on the screen, beside the command. Run it through `benches/run`."""

import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

LIMITS = [120, 134, 143, 150, 160, 170]
ROUNDS = 5
FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
# It types a value and Enter, and gives the seconds until the frame that shows the end of the run has been drawn.
CHANGE = """(field, value) => new Promise((resolve) => {
    const [began, output] = [performance.now(), document.getElementById("output")];
    const drawn = () => requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - began) / 1000)));
    const watcher = new MutationObserver(() => output.dataset.state === "done" && (watcher.disconnect(), drawn()));
    watcher.observe(output, { attributeFilter: ["data-state"] });
    field.value = value;
    field.dispatchEvent(new Event("input"));
    field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
})"""


def measure(command: str, suite: Path, url: str) -> None:
    table = suite / "data/relics-1572.csv"
    words = [
        command,
        "search",
        str(suite / "models/damage.trm"),
        f"--table=relics={table}",
        "--top=100",
        "--format=csv",
    ]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS).new_page()
        page.goto(url)
        page.locator("[data-state=done]").wait_for()
        page.locator("#chooser").set_input_files(table)
        page.get_by_text("1.3e14 candidates").wait_for()
        for limit in LIMITS:
            on_page, in_shell = list[float](), list[float]()
            for _ in range(ROUNDS):
                on_page.append(page.get_by_label("min_spd").evaluate(CHANGE, limit))
                time.sleep(0.3)
                began = time.perf_counter()
                expected = subprocess.run([*words, f"--set=min_spd={limit}"], capture_output=True, check=True).stdout
                in_shell.append(time.perf_counter() - began)
            with page.expect_download() as download:
                page.locator("#download").click()
            if download.value.path().read_bytes() != expected:
                sys.exit("the answers differ")
            ours, cli = statistics.median(on_page), statistics.median(in_shell)
            print(f"min_spd {limit}: command {cli:.3f} s | page {ours:.3f} s ({ours / cli:.2f}x)")


if __name__ == "__main__":
    trommel, folder = sys.argv[1], Path(sys.argv[2])
    serve = [trommel, "serve", str(folder / "models/damage.trm"), f"--folder={folder}"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        assert server.stdout
        try:
            measure(trommel, folder, server.stdout.readline().strip())
        finally:
            server.terminate()
