"""The page, as its user sees it."""

import base64
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

TROMMEL = [sys.executable, "-m", "trommel"]
EXAMPLES = Path(__file__).parents[2] / "examples"

DROP = """([name, contents]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.from(atob(contents), (letter) => letter.charCodeAt(0))], name));
    return transfer;
}"""


def printed(*words):
    return subprocess.run([*TROMMEL, *map(str, words)], capture_output=True, check=True).stdout.decode()


class Workbench:
    def __init__(self, page, process):
        self.page, self.process = page, process
        self.rows, self.text, self.facts = page.locator("tbody tr"), page.locator("#text"), page.locator("#facts")

    def reaches(self, state):
        expect(self.page.locator("#state")).to_have_text(state)
        return self

    def after(self, action, state="Done"):
        """Does something that starts a run, and waits for that run."""
        with self.page.expect_websocket():
            action()
        return self.reaches(state)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def control(self, name):
        return self.page.get_by_label(name, exact=True)

    def set(self, name, value, state="Done"):
        return self.after(lambda: self.control(name).fill(str(value)), state)

    def choose(self, example, state="Done"):
        self.reaches("Done")
        return self.after(lambda: self.page.locator("#menu").select_option(label=example), state)

    def drop(self, name, contents, on="body"):
        transfer = self.page.evaluate_handle(DROP, [name, base64.b64encode(contents).decode()])
        self.page.dispatch_event(on, "drop", {"dataTransfer": transfer})

    def column(self, name):
        # The rows below the window come a moment later.
        self.page.evaluate("new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, 60)))")
        place = self.page.locator("th").all_text_contents().index(name)
        return self.page.locator(f"td:nth-child({place + 1})").all_text_contents()

    def download(self, button="Download CSV"):
        with self.page.expect_download() as waiting:
            self.button(button).click()
        return waiting.value.suggested_filename, waiting.value.path().read_bytes().decode()

    def pixels(self, canvas):
        return self.page.locator(canvas).evaluate(
            "(canvas) => [...canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data]"
        )
