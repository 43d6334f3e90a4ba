"""Results that are all at hand."""

from __future__ import annotations

import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast, overload

from . import _native

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow as pa

    from ._model import Model

Row = dict[str, Any]
# The rows turned into dicts in one call: enough to repay the call, and few enough that the first comes at once.
ROWS_AT_ONCE = 1024
ROWS_SHOWN = 10


@dataclass(frozen=True)
class Summary:
    """How far a run has come. In an iteration, `candidates` have started and `covered` have stopped."""

    complete: bool
    candidates: int
    covered: int
    evaluated: int
    results: int
    steps: int | None
    device: str
    seconds: float
    faulted: int | None = None
    """The evaluated candidates that a fault rejected, if that is known."""
    bound: float | None = None
    """A score that no candidate can beat, if the search is ranked and one is known."""
    hint: str | None = None
    """Advice on the model, if its results show that some picks are interchangeable."""


class Results(Sequence[Row]):
    """Results in order. Each is a dict with the keys in `columns`."""

    def __init__(
        self, model: Model, held: _native.Batch | pa.Table, summary: Summary, tags: dict[str, list[Any]] | None = None
    ) -> None:
        self._model = model
        self._held = held
        # The columns that come from the question and not from the model.
        self._tags = tags or {}
        self.summary = summary

    def __reduce__(self) -> tuple[Any, ...]:
        return Results, (self._model, self._own(), self.summary, self._tags)

    def _tagged(self, **tags: Any) -> Results:
        """The same with more columns in front, each of which has one value."""
        return Results(
            self._model, self._held, self.summary, {name: [it] * len(self) for name, it in tags.items()} | self._tags
        )

    def _tag_names(self) -> dict[str, list[Any]]:
        """The tags under names that the model leaves free."""
        taken = {*self._model._layout.names, *self._model._layout.listed_names} if self._tags else set()
        return {f"_{name}" if name in taken else name: values for name, values in self._tags.items()}

    def _own(self) -> pa.Table:
        if isinstance(self._held, _native.Batch):
            self._held = self._model._layout.own_columns(self._held)
        return self._held

    @property
    def columns(self) -> list[str]:
        """A question's own, `step`, `number`, scores, picks and shown values. Each `x.column` follows a row `x`."""
        return [*self._tag_names(), *self._model._layout.names]

    def to_arrow(self, columns: Sequence[str] | None = None, *, lists: bool = False) -> pa.Table:
        """As an Arrow table, with all columns or those named. With `lists`, an array is one column of lists."""
        layout, tags = self._model._layout, self._tag_names()
        usual = [*tags, *(layout.listed_names if lists else layout.names)]
        return layout.joined(self._own(), usual if columns is None else columns, tags)

    def to_pandas(self, columns: Sequence[str] | None = None, *, lists: bool = False) -> pandas.DataFrame:
        """As a pandas DataFrame. A column of integers that has a fault is of a nullable type."""
        import pandas
        import pyarrow as pa

        table = self.to_arrow(columns, lists=lists)
        frame = table.to_pandas()
        nullables = {}
        for name, column in zip(table.column_names, table.columns, strict=True):
            if column.null_count and pa.types.is_integer(column.type):
                nullable: Any = pandas.UInt64Dtype() if column.type == pa.uint64() else pandas.Int64Dtype()
                nullables[name] = column.to_pandas(types_mapper=cast(Any, {column.type: nullable}.get))
        # Replacing columns one by one would take time in the square of their number.
        return (
            pandas.DataFrame({name: nullables.get(name, frame[name]) for name in frame.columns}) if nullables else frame
        )

    def to_polars(self, columns: Sequence[str] | None = None, *, lists: bool = False) -> polars.DataFrame:
        """As a Polars DataFrame."""
        import polars

        return cast(polars.DataFrame, polars.from_arrow(self.to_arrow(columns, lists=lists)))

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return cast(Any, self.to_arrow()).__arrow_c_stream__(requested_schema)

    def __len__(self) -> int:
        return len(self._held)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> Results: ...
    def __getitem__(self, index: int | slice) -> Row | Results:
        if isinstance(index, slice):
            return self._sliced(index)
        place = range(len(self))[index]
        return self[place : place + 1].to_arrow().to_pylist()[0]

    def _sliced(self, index: slice) -> Results:
        return Results(
            self._model, self._own()[index], self.summary, {name: it[index] for name, it in self._tags.items()}
        )

    def _own_names(self) -> list[str]:
        return [*self._tag_names(), *self._model._layout.own_names]

    def __iter__(self) -> Iterator[Row]:
        for first in range(0, len(self), ROWS_AT_ONCE):
            yield from self[first : first + ROWS_AT_ONCE].to_arrow().to_pylist()

    def _preview(self) -> tuple[str, list[list[str]]]:
        """A caption, and the headings and first rows. A row of a table goes by its name, if it has one."""
        title = f"{len(self):,} result{'' if len(self) == 1 else 's'}{'' if self.summary.complete else ' (partial)'}"
        title += f"; hint: {self.summary.hint}" if self.summary.hint else ""
        names = self._own_names()
        known = self.columns
        keys = [next((key for key in (f"{name}.name", f"{name}.id") if key in known), name) for name in names]
        rows = [[row.get(key) for key in keys] for row in self[:ROWS_SHOWN]]
        cells = [names, *([f"{cell:.12g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows)]
        return title, [["".join(it if it.isprintable() else "\ufffd" for it in cell) for cell in row] for row in cells]

    def __repr__(self) -> str:
        title, rows = self._preview()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join([title, *("  ".join(map(str.rjust, row, widths)) for row in rows)])

    def _repr_html_(self) -> str:
        title, rows = self._preview()
        tags = ["th", *["td"] * ROWS_SHOWN]
        lines = (
            "".join(f"<{tag}>{html.escape(it)}</{tag}>" for it in row) for tag, row in zip(tags, rows, strict=False)
        )
        return f"<table><caption>{html.escape(title)}</caption>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"
