"""The page, as its user sees it."""

import base64
import shlex
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import expect

TROMMEL = [sys.executable, "-m", "trommel"]
EXAMPLES = Path(__file__).parents[2] / "examples"

DROP = """([name, contents]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.from(atob(contents), (letter) => letter.charCodeAt(0))], name));
    return transfer;
}"""

# The count outlasts a reload, in the window's name.
COUNT_RUNS = """window.WebSocket = class extends WebSocket {
    constructor(address) {
        super(address);
        window.name += ".";
    }
};"""
PIXELS_OF_FILE = """async (contents) => {
    const image = await createImageBitmap(new Blob([Uint8Array.from(atob(contents), (it) => it.charCodeAt(0))]));
    const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
    context.drawImage(image, 0, 0);
    return [...context.getImageData(0, 0, image.width, image.height).data];
}"""


def printed(*words, folder=None):
    return subprocess.run([*TROMMEL, *map(str, words)], capture_output=True, check=True, cwd=folder).stdout.decode()


class Workbench:
    def __init__(self, page, process):
        self.page, self.process = page, process
        self.rows, self.text, self.facts = page.locator("tbody tr"), page.locator("#text"), page.locator("#facts")

    def reaches(self, state):
        expect(self.page.locator("#state")).to_have_text(state)
        return self

    def after(self, action, state="Done"):
        """Does something that starts a run, and waits for that run."""
        self.starts(action)
        return self.reaches(state)

    def starts(self, action):
        runs = self.page.evaluate("name.length")
        action()
        self.until(lambda: self.page.evaluate("name.length") > runs)

    def until(self, holds):
        deadline = time.monotonic() + 30
        while not holds():
            assert time.monotonic() < deadline
            self.page.wait_for_timeout(10)

    def option(self, name, value, state="Done"):
        """Changes a field of the toolbar."""
        field = self.page.locator(f"#{name}")
        if field.evaluate("(it) => it.matches('select')"):
            return self.after(lambda: field.select_option(value), state)
        return self.after(lambda: (field.fill(str(value)), field.press("Tab")), state)

    def write(self, text):
        self.text.press("Control+a")
        self.page.keyboard.insert_text(text)
        return self

    def run(self, state="Done"):
        return self.after(self.button("Run").click, state)

    def copied(self, button):
        self.button(button).click()
        expect(self.page.locator("#copied")).to_be_visible()
        return self.control("What was copied").input_value()

    def command(self, folder, *more):
        """What the command for the view prints."""
        return printed(*shlex.split(self.copied("Copy as command"))[1:], *more, folder=folder)

    def is_busy(self):
        ticks = []
        for pause in (0.3, 0):
            ticks.append(sum(map(int, Path(f"/proc/{self.process.pid}/stat").read_text().split(")")[1].split()[11:13])))
            time.sleep(pause)
        return ticks[1] > ticks[0]

    def pixels_of(self, png):
        return self.page.evaluate(PIXELS_OF_FILE, base64.b64encode(png.read_bytes()).decode())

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

    def saved(self, button):
        with self.page.expect_download() as waiting:
            self.button(button).click()
        return waiting.value

    def download(self, button="Download CSV"):
        file = self.saved(button)
        return file.suggested_filename, file.path().read_bytes().decode()

    def pixels(self, canvas):
        return self.page.locator(canvas).evaluate(
            "(canvas) => [...canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data]"
        )
