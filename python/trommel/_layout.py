"""The columns of a model's results, as Arrow arrays."""

from collections.abc import Iterable
from itertools import accumulate, count
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from . import _native

WORDS: dict[str, Any] = {"u64": pa.uint64(), "real": pa.float64()}


def _array(kind: Any, length: int, words: bytes, valid: bytes | None = None) -> Any:
    buffers: list[Any] = [None if valid is None else pa.py_buffer(valid), pa.py_buffer(words)]
    return pa.Array.from_buffers(kind, length, buffers)


def _chunks(column: Any) -> list[Any]:
    """The arrays of a column, of which there is at least one."""
    return (column.chunks or [pa.array([], column.type)]) if isinstance(column, pa.ChunkedArray) else [column]


def _lists(columns: list[Any], lengths: list[int]) -> Any:
    """A column of lists, each of which has its row's cells in the first so many columns."""
    cells = pa.chunked_array([chunk for column in columns for chunk in _chunks(column)] or [pa.nulls(0)])
    order = [item * len(lengths) + row for row, length in enumerate(lengths) for item in range(length)]
    offsets = pa.array(accumulate(lengths, initial=0), pa.int64())
    return pa.LargeListArray.from_arrays(offsets, pa.concat_arrays(_chunks(cells.take(pa.array(order, pa.int64())))))


def _taken(cells: Any, numbers: Any) -> Any:
    """The cells of the rows with some numbers, or with some lists of them."""
    if not pa.types.is_large_list(numbers.type):
        return cells.take(pc.subtract(numbers, 1))
    lengths = pc.list_value_length(numbers).to_pylist()
    taken = pa.concat_arrays(_chunks(_taken(cells, pc.list_flatten(numbers))))
    return pa.LargeListArray.from_arrays(pa.array(accumulate(lengths, initial=0), pa.int64()), taken)


def _tag(values: list[Any], name: str) -> Any:
    if name.endswith("member"):
        return pa.array(values, pa.large_string())
    is_unsigned = any(isinstance(value, int) and value >= 2**63 for value in values)
    return pa.array(values, pa.uint64() if is_unsigned else None if values else pa.int64())


def _text(codes: list[Any]) -> str | None:
    return None if None in codes else bytes(codes).decode(errors="replace")


class Field(NamedTuple):
    """The score, a pick or a shown value."""

    name: str
    places: list[int]
    kind: str
    table: str
    is_array: bool
    is_subset: bool
    writing: str

    @property
    def is_spread(self) -> bool:
        """Whether each of its items has a column."""
        return self.is_array and not self.is_subset

    @property
    def names(self) -> list[str]:
        return [f"{self.name}[{item}]" for item in range(len(self.places))] if self.is_spread else [self.name]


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
        self._fields = [Field(*field) for field in model.fields()]
        has_texts = any(field.kind == "text" for field in self._fields)
        self._texts = pa.array(model.texts() if has_texts else [], pa.large_string())
        picked = {field.table for field in self._fields if field.kind == "row"}
        tables = {name: self._columns(name, frames.get(name)) for name in picked}
        tables[""] = []
        # For each name: an own column, and the cells that it picks from if any.
        self._sources: dict[str, tuple[int, Any]] = {}
        # For each name of a column of lists, the columns of its items.
        self._lists: dict[str, list[str]] = {}
        places = count()
        for name in ["step", "number"] if model.iterates else ["number"]:
            self._add(name, next(places), None)
        spread: list[tuple[str, tuple[str, ...]]] = []
        for field in self._fields:
            items = [self._add_item(name, next(places), tables[field.table]) for name in field.names]
            if field.is_spread:
                wanted = [field.name, *(f"{field.name}.{heading}" for heading, _ in tables[field.table])]
                spread += zip(wanted, zip(*items, strict=True), strict=False)
        for name, columns in spread:
            self._lists[self._free(name)] = list(columns)

    def _add_item(self, wanted: str, place: int, table: list[tuple[str, Any]]) -> list[str]:
        name = self._add(wanted, place, None)
        return [name, *(self._add(f"{name}.{heading}", place, cells) for heading, cells in table)]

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

    def rows_besides(self, table: str, used: list[Any], frames: dict[str, pa.Table]) -> pa.Table:
        """The rows of a table whose numbers, from 1, are not among some."""
        rows = pa.array(sorted(set(range(1, self._model.rows(table) + 1)).difference(used)), pa.int64())
        columns = self._columns(table, frames.get(table))
        return pa.table([rows, *(_taken(cells, rows) for _, cells in columns)], ["row", *(name for name, _ in columns)])

    def _free(self, wanted: str) -> str:
        name = wanted
        twins = 1
        while name in self._sources or name in self._lists:
            twins += 1
            name = f"{wanted}_{twins}"
        return name

    def _add(self, wanted: str, place: int, cells: Any) -> str:
        name = self._free(wanted)
        self._sources[name] = (place, cells)
        return name

    @property
    def listed_names(self) -> list[str]:
        """The names with one column of lists for each array."""
        lists = {item: name for name, items in self._lists.items() for item in items}
        return list(dict.fromkeys(lists.get(name, name) for name in self._sources))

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
        for field in self._fields:
            columns += self._field_columns(field, batch)
        return pa.table(columns, self.own_names)

    def _column(self, place: int, kind: str, batch: _native.Batch) -> Any:
        valid, words = batch.column(place)
        column = _array(WORDS.get(kind, pa.int64()), len(batch), words, valid)
        match kind:
            case "bool":
                return column.cast(pa.bool_())
            case "text":
                return self._texts.take(column)
            case "row":
                return pc.add(column, 1)
        return column

    def _field_columns(self, field: Field, batch: _native.Batch) -> list[Any]:
        items = [self._column(place, field.kind, batch) for place in field.places]
        if field.writing == "hex":
            texts = ([None if it is None else hex(it) for it in item.to_pylist()] for item in items)
            items = [pa.array(column, pa.large_string()) for column in texts]
        if not field.is_subset and field.writing != "chars":
            return items
        lengths = [0 if field.is_subset else len(items)] * len(batch)
        # After a subset's places come as many that say which of its items are there.
        for place in field.places if field.is_subset else []:
            guards = self._column(place + len(items), "bool", batch).fill_null(True).to_pylist()
            lengths = [length + guard for length, guard in zip(lengths, guards, strict=True)]
        lists = _lists(items, lengths)
        return [pa.array(list(map(_text, lists.to_pylist())), pa.large_string()) if field.writing == "chars" else lists]

    def joined(self, own: pa.Table, names: Iterable[str], tags: dict[str, list[Any]]) -> pa.Table:
        def column(name: str) -> Any:
            if name in tags:
                return _tag(tags[name], name)
            if name in self._lists:
                items = [column(item) for item in self._lists[name]]
                return _lists(items, [len(items)] * len(own))
            if name not in self._sources:
                raise KeyError(f"the results have no column {name!r}, only {', '.join(self._sources)}")
            place, cells = self._sources[name]
            return own.column(place) if cells is None else _taken(cells, own.column(place))

        return pa.table({name: column(name) for name in names})
