"""The columns of a model's results, as Arrow arrays."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from . import _native

WORDS: dict[str, Any] = {"u64": pa.uint64(), "real": pa.float64()}


def _array(kind: Any, length: int, words: bytes, valid: bytes | None = None) -> Any:
    buffers: list[Any] = [None if valid is None else pa.py_buffer(valid), pa.py_buffer(words)]
    return pa.Array.from_buffers(kind, length, buffers)


class _Sparse:
    """A column that is mostly blank: the values of some rows, followed by the value of a blank."""

    def __init__(self, rows: list[int], values: Any) -> None:
        self._rows = pa.array(rows, pa.int64())
        self._values = values

    def take(self, rows: Any) -> Any:
        places: Any = pc.index_in(rows, value_set=self._rows)
        return self._values.take(pc.if_else(rows.is_valid(), places.fill_null(len(self._rows)), None))


class Layout:
    """A result's own columns, and after each row that it names, the columns of that row's table."""

    def __init__(self, model: _native.Model, frames: dict[str, pa.Table]) -> None:
        self._model = model
        items = model.items()
        self._items = [(place, kind) for _, place, kind, _ in items]
        self._texts = pa.array(
            model.texts() if any(kind == "text" for _, kind in self._items) else [], pa.large_string()
        )
        picked = {table for _, _, kind, table in items if kind == "row"}
        tables = {name: self._columns(name, frames.get(name)) for name in picked}
        own = [(name, "") for name in (["step", "number"] if model.iterates else ["number"])]
        own += [(name, table) for name, _, _, table in items]
        # For each name: an own column, and the cells that it picks from if any.
        self._sources: dict[str, tuple[int, Any]] = {}
        for place, (name, table) in enumerate(own):
            name = self._add(name, place, None)
            if table:
                for heading, column in tables[table]:
                    self._add(f"{name}.{heading}", place, column)

    def _columns(self, table: str, frame: pa.Table | None) -> list[tuple[str, Any]]:
        """The columns of a table, with their headings. Each can `take` rows."""
        if frame is not None:
            return list(zip(frame.column_names, frame.columns, strict=True))
        columns = []
        for heading, rows, cells in self._model.table(table):
            values: Any = pa.array(cells)
            # Wide offsets let many results repeat long texts, and are what pandas and Polars want.
            if pa.types.is_string(values.type):
                values = values.cast(pa.large_string())
            columns.append((heading, values if rows is None else _Sparse(rows, values)))
        return columns

    def _add(self, wanted: str, place: int, cells: Any) -> str:
        name = wanted
        twins = 1
        while name in self._sources:
            twins += 1
            name = f"{wanted}_{twins}"
        self._sources[name] = (place, cells)
        return name

    @property
    def names(self) -> list[str]:
        return list(self._sources)

    @property
    def own_names(self) -> list[str]:
        return [name for name, (_, cells) in self._sources.items() if cells is None]

    def own_columns(self, batch: _native.Batch) -> pa.Table:
        length = len(batch)
        size = self._model.size
        columns = [_array(pa.int64(), length, batch.steps())] if self._model.iterates else []
        if size <= 2**64:
            columns.append(_array(pa.int64() if size <= 2**63 else pa.uint64(), length, batch.low_words()))
        else:
            columns.append(pa.array(map(str, batch.numbers()), pa.large_string(), size=length))
        for place, kind in self._items:
            valid, words = batch.column(place)
            column = _array(WORDS.get(kind, pa.int64()), length, words, valid)
            match kind:
                case "bool":
                    column = column.cast(pa.bool_())
                case "text":
                    column = self._texts.take(column)
                case "row":
                    column = pc.add(column, 1)
            columns.append(column)
        return pa.table(columns, self.own_names)

    def joined(self, own: pa.Table, names: Iterable[str]) -> pa.Table:
        columns: dict[str, Any] = {}
        # The rows, from 0, that each own column names.
        rows: dict[int, Any] = {}
        for name in names:
            if name not in self._sources:
                raise KeyError(f"the results have no column {name!r}, only {', '.join(self._sources)}")
            place, cells = self._sources[name]
            if cells is not None and place not in rows:
                rows[place] = pc.subtract(own.column(place), 1)
            columns[name] = own.column(place) if cells is None else cells.take(rows[place])
        return pa.table(columns)
