"""Drives a run a short step at a time, so that Python hears Ctrl-C between the steps."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from . import _native
from ._errors import warn
from ._meter import Meter, Progress
from ._options import Settings
from ._results import Results, Summary

if TYPE_CHECKING:
    from ._model import Model


class Run(Protocol):
    """What `_native.Run` does on one machine."""

    def advance(self) -> bool: ...
    def take(self) -> _native.Batch: ...
    def stop(self) -> None: ...
    def take_warnings(self) -> list[str]: ...
    def progress(self) -> tuple[int, int, int, int, int | None]: ...
    def faulted(self) -> int | None: ...
    def is_out_of_time(self) -> bool: ...
    def bound(self) -> float | None: ...
    def scores(self) -> str | None: ...
    def is_per_row(self) -> bool: ...
    def hint(self) -> str | None: ...
    def device(self) -> str: ...
    def obstacle(self) -> str | None: ...


class Job:
    def __init__(
        self, model: Model, start: Callable[[_native.Model, Settings], Run], settings: Settings, progress: bool | None
    ) -> None:
        self._began, self._meter = time.perf_counter(), Meter(progress)
        self._model, self._settings, self._run = model, settings, start(model._native, settings)
        self._ended: float | None = None
        self._is_stopped = False
        self._faulted: int | None = None

    def summary(self) -> Summary:
        is_complete, seconds = self._ended is not None and not self._is_stopped, self._ended or time.perf_counter()
        run = self._run
        spent = seconds - self._began
        return Summary(is_complete, *run.progress(), run.device(), spent, self._faulted, run.bound(), run.hint())

    def _advance(self) -> bool:
        if self._ended is not None:
            return False
        try:
            for warning in self._run.take_warnings():
                warn(warning)
            if self._run.advance():
                self._meter.show(lambda: (Progress(*self._run.progress()), self._run.scores()))
                return True
        except BaseException:
            self._meter.clear()
            raise
        self._ended = time.perf_counter()
        self._meter.clear()
        self._is_stopped = self._run.is_out_of_time()
        if not self._is_stopped:
            self._faulted = self._run.faulted()
            self._explain_emptiness()
        return False

    def _explain_emptiness(self) -> None:
        progress, settings = Progress(*self._run.progress()), self._settings
        has_started = progress.steps is not None and progress.candidates > 0
        if not (progress.results or has_started or settings.counts or settings.top == 0):
            warn(f"no results: {self._run.obstacle() or 'there are no candidates'}")

    def _take(self) -> Results:
        batch = self._run.take()
        return Results(self._model, batch, self.summary(), {"row": batch.rows()} if self._run.is_per_row() else None)

    def next_batch(self) -> Results | None:
        while self._advance():
            if batch := self._take():
                return batch
        return None

    def finish(self) -> Results:
        try:
            while self._advance():
                pass
        except KeyboardInterrupt as interrupt:
            self._run.stop()
            self._is_stopped, self._ended = True, time.perf_counter()
            # A ranked search now gives its best so far. An iteration would only run on.
            while self._settings.top is not None and self._run.advance():
                pass
            self._model.partial = self._take()
            interrupt.add_note("The model's `partial` holds what had been found.")
            raise
        return self._take()

    def count(self) -> int:
        results = self.finish()
        if not results.summary.complete:
            # Unlike results, a number cannot be marked as partial.
            self._model.partial = results
            raise TimeoutError(f"the time ran out at a count of {results.summary.results:,}; see the model's `partial`")
        return results.summary.results
