"""Members, who each have a model of their own, and their team."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Unpack

from . import _native
from ._errors import warn
from ._gathered import Gathered
from ._job import Job
from ._meter import Meter
from ._model import Model
from ._options import Options, Settings, TeamOptions, settle
from ._results import Results, Summary

if TYPE_CHECKING:
    import pyarrow as pa


def _combined(summaries: list[Summary]) -> Summary:
    totals: dict[str, Any] = {
        name: sum(getattr(it, name) for it in summaries)
        for name in ("candidates", "covered", "evaluated", "results", "seconds")
    }
    faults = [it.faulted for it in summaries]
    faulted = None if None in faults else sum(filter(None, faults))
    return replace(summaries[-1], **totals, faulted=faulted, bound=None)


def _result(model: Model, numbers: list[int]) -> Results:
    """The results with these numbers."""
    run = _native.Run.merge(model._native, Settings())
    run.feed(b"".join(number.to_bytes(16, "little") for number in numbers))
    run.feed(None)
    return Job(model, lambda *_: run, Settings(top=0), False).finish()


class Members:
    """What `Model.members` gives. Each question but `team` is put to every member apart, and adds the column `member`.

    A `time_limit` is for all of them together. A `checkpoint` is then a file for each, with its number from 1 added.
    """

    partial: Results | None = None
    """What the last search had found when Ctrl-C stopped it."""

    def __init__(self, model: Model, members: object) -> None:
        from ._frames import cells, frame

        if isinstance(members, str | os.PathLike):
            table = _native.Data.read(members)
        else:
            table = cells("members", frame("members", "table", members))
        files = {
            name: _native.Data.of_file(path, part, contents) for name, path, part, contents in model._native.files()
        }
        data = [(name, file) for name, file in files.items() if name in model._given]
        data += [(name, cells(name, given)) for name, given in model._frames.items()]
        self._native = _native.Members(model._script, table, list(model._params.items()), data, list(files.values()))
        compiled = self._native.models()
        self.names = [name for name, _ in compiled]
        """Their names, in order."""
        self.models = [Model._of(own, model._frames) for _, own in compiled]
        """Their models."""
        known = set(model._native.warnings())
        for warning in dict.fromkeys(it for _, own in compiled for it in own.warnings() if it not in known):
            warn(warning)

    def __repr__(self) -> str:
        return f"<trommel.Members: {', '.join(map(repr, self.names))}>"

    def _options(self, options: Mapping[str, Any]) -> Iterable[dict[str, Any]]:
        """The options of each member's search, as its turn comes."""
        began, limit, path = time.monotonic(), options.get("time_limit"), options.get("checkpoint")
        for place in range(len(self.models)):
            own = dict(options)
            if limit is not None and place > 0:
                own["time_limit"] = max(limit - (time.monotonic() - began), 0)
            if path is not None:
                own["checkpoint"] = f"{os.fspath(path)}.{place + 1}"
            yield own

    def _each(self, ask: Callable[..., Results], options: Mapping[str, Any]) -> Results:
        parts: list[Results] = []
        for name, model, own in zip(self.names, self.models, self._options(options), strict=True):
            model.partial = None
            try:
                parts.append(ask(model, **own)._tagged(member=name))
            except KeyboardInterrupt:
                parts += [] if model.partial is None else [model.partial._tagged(member=name)]
                if parts:
                    self.partial = Gathered(parts, replace(_combined([it.summary for it in parts]), complete=False))
                raise
            if not parts[-1].summary.complete:
                break
        return Gathered(parts, _combined([part.summary for part in parts]))

    def _count(self, ask: Callable[..., int], options: Mapping[str, Any]) -> list[int]:
        return [ask(model, **own) for model, own in zip(self.models, self._options(options), strict=True)]

    def top(
        self,
        k: int = 10,
        *,
        within: float | None = None,
        differ: int | None = None,
        most_uses: int | None = None,
        **options: Unpack[Options],
    ) -> Results:
        """As `Model.top`."""
        return self._each(partial(Model.top, k=k, within=within, differ=differ, most_uses=most_uses), options)

    def pareto(self, k: int | None = None, **options: Unpack[Options]) -> Results:
        """As `Model.pareto`."""
        return self._each(partial(Model.pareto, k=k), options)

    def per_row(
        self, table: str, k: int | None = None, *, within: float | None = None, **options: Unpack[Options]
    ) -> Results:
        """As `Model.per_row`."""
        return self._each(partial(Model.per_row, table=table, k=k, within=within), options)

    def unused(self, table: str, *, within: float | None = None, **options: Unpack[Options]) -> pa.Table:
        """As `Model.unused`, for the rows that no member needs."""
        return self.models[0]._without(table, self.per_row(table, within=within, **options), 1)

    def count(self, **options: Unpack[Options]) -> list[int]:
        """How many results each has."""
        return self._count(Model.count, options)

    def team(
        self,
        by: Literal["total", "share", "priority"] = "share",
        *,
        shared: str | Iterable[str] = (),
        **options: Unpack[TeamOptions],
    ) -> Results:
        """The best result for each, with no row given twice unless its table is `shared`.

        Each has its member's best score `alone`, and the team's `total`. The summary has a `bound` on that.
        """
        began, meter = time.perf_counter(), Meter(options.get("progress"))
        settings = settle(options, TeamOptions.__optional_keys__)
        team = _native.Team(self._native, by, [shared] if isinstance(shared, str) else list(shared), settings)
        try:
            while team.advance():
                meter.show_line(lambda: (0, team.sums() or "each alone"))
                for warning in team.take_warnings():
                    warn(warning)
        except KeyboardInterrupt as interrupt:
            team.stop()
            self.partial = self._results(team, began)
            interrupt.add_note("The members' `partial` holds the best team so far.")
            raise
        finally:
            meter.clear()
        if why := team.why_none():
            warn(f"no team: {why}")
        return self._results(team, began)

    def _results(self, team: _native.Team, began: float) -> Results:
        (is_complete, total, bound), found = team.standing(), team.results()
        parts = []
        for place, (name, model) in enumerate(zip(self.names, self.models, strict=True)):
            numbers, alone = ([found[place][0]], found[place][1]) if found else ([], None)
            parts.append(_result(model, numbers)._tagged(member=name, alone=alone, total=total))
        seconds = time.perf_counter() - began
        return Gathered(parts, Summary(is_complete, 0, 0, 0, len(found), None, team.device(), seconds, None, bound))
