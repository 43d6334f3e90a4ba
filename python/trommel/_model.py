"""Models."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from . import _native
from ._errors import warn
from ._job import Job
from ._options import Options, Precision, Settings, list_goal, settle, top_goal, whole
from ._params import written
from ._results import Results
from ._stream import Stream

if TYPE_CHECKING:
    import pyarrow as pa

    from ._layout import Layout
    from ._members import Members

OPTIONS = Options.__optional_keys__
SEARCH_OPTIONS = {"prune", "gpus", "shard", "start_from", "time_limit", "memory"}


class Model:
    """A compiled model.

    `source` is its path, its text, or the name of an example such as "star_rail/damage".
    Each keyword replaces a param, or the file of a table, a matrix or a key set.

    A model can be pickled, and then carries its data along.
    """

    partial: Results | None = None
    """What the last search had found when Ctrl-C stopped it, or a count when its time ran out."""
    # The names that have been given something.
    _given: frozenset[str] = frozenset()

    def __init__(self, source: str | os.PathLike[str], /, **given: object) -> None:
        if isinstance(source, str) and re.search(r"\n|\bpick\s.*\sfrom\b|^use\s+[\"']", source):
            self._script = _native.Script(source, "model", "")
        else:
            self._script = _native.Script.read(source)
        self._params: dict[str, str] = {}
        self._frames: dict[str, pa.Table] = {}
        self._files: dict[str, tuple[str, str | None, bytes]] = {}
        self._compile(given)

    @classmethod
    def _of(cls, compiled: _native.Model, frames: dict[str, pa.Table]) -> Self:
        """One that has been compiled already, with those of some frames that it takes."""
        model = object.__new__(cls)
        model._script, params = compiled.recipe()
        model._native, model._params = compiled, dict(params)
        model._files = {name: (path, part, contents) for name, path, part, contents in compiled.files()}
        names = dict(model._script.inputs(model._kept_files()))
        model._frames = {name: frame for name, frame in frames.items() if name in names}
        return model

    def _kept_files(self) -> list[tuple[str, _native.Data]]:
        return [(name, _native.Data.of_file(*file)) for name, file in self._files.items()]

    def _compile(self, given: dict[str, object], warns: bool = True) -> None:
        kinds, paths = dict(self._script.inputs(self._kept_files())), dict[str, Any]()
        self._given |= frozenset(given)
        for name, value in given.items():
            self._frames.pop(name, None)
            self._files.pop(name, None)
            if name not in kinds:
                # The compiler refuses it, as whatever it most resembles.
                nearest = difflib.get_close_matches(name, kinds, 1)
                (paths if nearest and kinds[nearest[0]] != "param" else self._params)[name] = ""
            elif kinds[name] == "param":
                self._params[name] = written(name, value)
            elif isinstance(value, str | os.PathLike):
                paths[name] = value
            else:
                from ._frames import frame

                self._frames[name] = frame(name, kinds[name], value)
        data = self._kept_files()
        if self._frames:
            from ._frames import cells

            data += [(name, cells(name, table)) for name, table in self._frames.items()]
        self._native = _native.Model(self._script, list(self._params.items()), list(paths.items()), data)
        for warning in self._native.warnings() if warns else []:
            warn(warning)

    def __getstate__(self) -> dict[str, Any]:
        files = {name: (path, part, contents) for name, path, part, contents in self._native.files()}
        own = {"_params": dict(self._params), "_frames": dict(self._frames), "_given": self._given}
        return {"_script": self._script, "_files": files, **own}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._compile({}, warns=False)

    def __repr__(self) -> str:
        return f"<trommel.Model of {self.size:,} candidates>"

    @cached_property
    def _layout(self) -> Layout:
        from ._layout import Layout

        return Layout(self._native, self._frames)

    def using(self, /, **given: object) -> Self:
        """A copy with other params or data. It keeps the rest, and does not read those files again."""
        other = object.__new__(type(self))
        vars(other).update(self.__getstate__())
        other._compile(given)
        return other

    @property
    def size(self) -> int:
        """How many candidates there are."""
        return self._native.size

    def outline(self) -> list[str]:
        """The lines of `trommel check`, on how a search would run. They are for people, and may be worded anew."""
        return self._native.outline()

    def _ranked(self, options: Options, **goal: Any) -> Results:
        return Job(self, _native.Run.search, settle(options, OPTIONS, **goal), options.get("progress")).finish()

    def top(
        self,
        k: int = 10,
        *,
        within: float | None = None,
        differ: int | None = None,
        most_uses: int | None = None,
        **options: Unpack[Options],
    ) -> Results:
        """The best `k`, best first. Without an objective, the first `k`.

        A result is left out unless its first score is `within` so many percent of the best, it has `differ` items that
        are not in each one kept before it, and each of its rows is in fewer than `most_uses` of those.
        """
        return self._ranked(options, **top_goal(k, within, differ, most_uses))

    def pareto(
        self, k: int | None = None, *, plot: str | os.PathLike[str] | None = None, **options: Unpack[Options]
    ) -> Results:
        """The results that no other dominates, or the first `k` of them. `plot` is an SVG file for two objectives."""
        if plot is not None:
            # This refuses any other number of objectives before the search.
            self._native.plot([])
        results = self._ranked(options, **list_goal(k, pareto=True))
        if plot is not None:
            points = [(row["score"], row["score_2"]) for row in results.to_arrow(["score", "score_2"]).to_pylist()]
            Path(plot).write_text(self._native.plot(points), encoding="utf-8")
        return results

    def per_row(
        self, table: str, k: int | None = None, *, within: float | None = None, **options: Unpack[Options]
    ) -> Results:
        """For each row of a table, the best result that picks it, with the row's number from 1 as `row`."""
        return self._ranked(options, **list_goal(k, per_row=table, within=within))

    def unused(self, table: str, *, within: float | None = None, **options: Unpack[Options]) -> pa.Table:
        """The rows of a table that no result picks, or none `within` so many percent of the best.

        Each has its number from 1 as `row`, and its cells.
        """
        return self._without(table, self.per_row(table, within=within, **options), 0)

    def _without(self, table: str, used: Results, column: int) -> pa.Table:
        """The rows of a table that some results do not have in their column at a place."""
        if not used.summary.complete:
            raise TimeoutError("the time ran out before it was known which rows are unused")
        rows = used.to_arrow([used.columns[column]]).column(0).to_pylist()
        return self._layout.rows_besides(table, rows, self._frames)

    def members(self, members: object) -> Members:
        """The model for each row of a data frame or a file, whose cells replace the params of the same names.

        The columns `name`, `weight` and `model` are no params.
        """
        from ._members import Members

        return Members(self, members)

    def count(self, **options: Unpack[Options]) -> int:
        """How many results there are. It raises `TimeoutError` at its `time_limit`."""
        settings = settle(options, OPTIONS, counts=True)
        return Job(self, _native.Run.search, settings, options.get("progress")).count()

    def all(self, **options: Unpack[Options]) -> Stream:
        """Every result by rising number. The search runs only while they are asked for."""
        return Stream(Job(self, _native.Run.search, settle(options, OPTIONS), options.get("progress")))

    def merge(self, checkpoints: Iterable[str | os.PathLike[str]]) -> Results | int | Stream:
        """What a whole search would have given, from the checkpoints of all its shards."""
        if isinstance(checkpoints, str | os.PathLike):
            checkpoints = [checkpoints]
        run = _native.Run.of_shards(self._native, Settings(), list(checkpoints))
        top, counts = run.goal()
        job = Job(self, lambda *_: run, Settings(top=top, counts=counts), False)
        if counts:
            return job.finish().summary.results
        return Stream(job) if top is None else job.finish()

    def iterate(
        self, max_steps: int | None = None, *, precision: Precision = "double", **options: Unpack[Options]
    ) -> Stream:
        """Runs each candidate of a model with a `state` until it is done, and gives them as they finish."""
        most = None if max_steps is None else whole("max_steps", max_steps, bits=64)
        settings = settle(options, OPTIONS - SEARCH_OPTIONS, max_steps=most, precision=precision)
        return Stream(Job(self, _native.Run.iterate, settings, options.get("progress")))
