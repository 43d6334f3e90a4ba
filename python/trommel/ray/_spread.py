"""Joins the outcomes of shards into the answer of one search."""

import weakref
from dataclasses import replace

from .. import _native
from .._errors import Error
from .._meter import Progress
from .._model import Model
from .._options import Settings
from ._shard import Outcome
from ._shards import Shards

# While more than this waits for an earlier shard, no later one is sent.
MOST_WAITING_BYTES = 1 << 28


def _end(shards: Shards, journal: _native.Journal | None) -> None:
    try:
        if journal:
            journal.close()
    finally:
        shards.cancel()


class Spread:
    """A `Run` on a cluster. The driver judges the shards' results again, in a search of only those."""

    def __init__(self, model: Model, compiled: _native.Model, settings: Settings) -> None:
        self._compiled, self._span = compiled, settings.span
        self._merge = _native.Run.merge(compiled, settings)
        self._candidates = Progress(*self._merge.progress()).candidates
        self._next = settings.span[0] if settings.span else 0
        self._end = self._next + self._candidates
        path = settings.checkpoint
        self._journal = None if path is None else _native.Journal(path, compiled, settings)
        self._shards = Shards(model, replace(settings, time_limit=None, checkpoint=None), self._next, self._end)
        self._cancel = weakref.finalize(self, _end, self._shards, self._journal)
        self._top, self._counts = settings.top, settings.counts
        self._tally = _native.Tally(compiled)
        is_ranked = settings.top is not None and (compiled.has_objective or settings.per_row is not None)
        self._is_ordered = not settings.counts and not is_ranked
        self._waiting: dict[int, Outcome] = {}
        self._covered = self._evaluated = 0
        self._devices: dict[str, None] = {}
        # Whether each has been given out.
        self._warnings: dict[str, bool] = {}
        self._error: Error | None = None

    def advance(self) -> bool:
        has_enough = self._is_ordered and self.progress().results == self._top
        if not self._merge.has_unread() and not has_enough:
            if self._error:
                raise self._error
            if self._cancel.alive and not self._replay():
                self._exchange()
        goes_on = self._merge.advance()
        if not goes_on:
            self._cancel()
        return goes_on

    def _replay(self) -> bool:
        """Takes the next shard that an earlier run has left in the checkpoint, if there is one."""
        if not self._journal or not (entry := self._journal.next_earlier()):
            return False
        start, end, counted, evaluated, numbers, keys = entry
        self._shards.leave_out(start, end)
        self._absorb(Outcome(start, end, end, bytearray(numbers), counted, keys, evaluated))
        return True

    def _exchange(self) -> None:
        if self._next not in self._waiting:
            if self._shards.are_done():
                self._merge.feed(None)
                return
            is_full = sum(len(outcome.numbers) for outcome in self._waiting.values()) > MOST_WAITING_BYTES
            self._shards.send(self._merge.bar(), self._merge.kept, self._next + 1 if is_full else self._end)
            if outcome := self._shards.receive():
                self._waiting[outcome.start if self._is_ordered else self._next] = outcome
        if outcome := self._waiting.pop(self._next, None):
            if self._journal and not outcome.error:
                numbers, keys = bytes(outcome.numbers), outcome.keys
                self._journal.add((outcome.start, outcome.reached, outcome.counted, outcome.evaluated, numbers, keys))
            self._absorb(outcome)
        if self._journal:
            self._journal.save_if_due()

    def _absorb(self, outcome: Outcome) -> None:
        self._merge.feed(bytes(outcome.numbers))
        self._next = outcome.reached if self._is_ordered else self._next
        self._covered += outcome.reached - outcome.start
        self._evaluated += outcome.evaluated
        self._tally.add(outcome.counted, outcome.keys)
        self._devices[outcome.device] = None
        self._warnings = dict.fromkeys(outcome.warnings, False) | self._warnings
        if outcome.error:
            self._error = outcome.error
            self._cancel()

    def take(self) -> _native.Batch:
        return self._merge.take()

    def stop(self) -> None:
        self._cancel()
        self._merge.stop()

    def take_warnings(self) -> list[str]:
        new = [warning for warning, is_given in self._warnings.items() if not is_given]
        self._warnings = dict.fromkeys(self._warnings, True)
        return self._merge.take_warnings() + new + self._shards.take_warnings()

    def faulted(self) -> int | None:
        return self._merge.faulted()

    def is_out_of_time(self) -> bool:
        return self._merge.is_out_of_time()

    def bound(self) -> float | None:
        return self._merge.bound()

    def scores(self) -> str | None:
        return self._merge.scores()

    def progress(self) -> Progress:
        results = self._tally.total() if self._counts else Progress(*self._merge.progress()).results
        return Progress(self._candidates, self._covered, self._evaluated, results, None)

    def is_per_row(self) -> bool:
        return self._merge.is_per_row()

    def hint(self) -> str | None:
        return self._merge.hint()

    def device(self) -> str:
        return f"Ray ({'; '.join(filter(None, self._devices))})"

    def obstacle(self) -> str | None:
        return _native.Run.search(self._compiled, Settings(top=0, span=self._span)).obstacle()
