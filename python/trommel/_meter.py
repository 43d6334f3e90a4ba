"""The progress bar."""

import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

QUIET_SECONDS = 0.5
REDRAW_SECONDS = 0.1
# A search works at least so many times as long as finding its bound takes.
WORK_TO_LOOKING = 50
AGES = 1e10


class Progress(NamedTuple):
    candidates: int
    covered: int
    evaluated: int
    results: int
    steps: int | None


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or "google.colab" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


class Meter:
    def __init__(self, is_wanted: bool | None) -> None:
        self._is_wanted = _is_watched() if is_wanted is None else is_wanted
        self._began = time.perf_counter()
        self._due = self._began + QUIET_SECONDS
        self._bar: Any = None

    def show(self, look: Callable[[], tuple[Progress, str | None]]) -> None:
        self.show_line(lambda: self._line(*look()))

    def _line(self, progress: Progress, scores: str | None) -> tuple[float, str]:
        from tqdm.auto import tqdm

        rest, rate = progress.candidates - progress.covered, progress.covered / (time.perf_counter() - self._began)
        if progress.steps is not None:
            words = f"step {progress.steps:,}, {rest:,} running"
        else:
            words = f"{rate:.2e} a second, {tqdm.format_interval(rest / rate) if rest < rate * AGES else 'ages'} left"
        return progress.covered / max(progress.candidates, 1), f"{scores}; {words}" if scores else words

    def show_line(self, look: Callable[[], tuple[float, str]]) -> None:
        """Shows a share that is done, and some words."""
        if not self._is_wanted or (now := time.perf_counter()) < self._due:
            return
        from tqdm.auto import tqdm

        if self._bar is None:
            self._bar = tqdm(total=1, leave=False, bar_format="{percentage:3.0f}%|{bar}| {desc}", dynamic_ncols=True)
        looking = time.perf_counter()
        self._bar.n, words = look()
        self._due = now + max(REDRAW_SECONDS, WORK_TO_LOOKING * (time.perf_counter() - looking))
        self._bar.set_description_str(words)

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
