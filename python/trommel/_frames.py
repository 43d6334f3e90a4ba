"""Data from pandas, Polars, Arrow, NumPy or plain Python, on its way into a model."""

import math
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import _native
from ._errors import ModelError

NUMBERS = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)
# The exponent that turns a count of each unit into seconds.
SECONDS = {"s": "e0", "ms": "e-3", "us": "e-6", "ns": "e-9"}
# What pandas stores as numbers, but people know by labels such as (0, 5] and 2024-03.
LABELLED = ("pandas.interval", "pandas.period")


def frame(name: str, kind: str, value: object) -> pa.Table:
    """What is given for a table, a matrix or a key set, as an Arrow table."""
    try:
        # A shape is known before anything is copied.
        _check_size(*getattr(value, "shape", ()))
        table = _rows(value, True) if kind == "table" else _numbers(value, 2 if kind == "matrix" else 1)
        _check_size(*table.shape)
        return pa.table([_plain(column) for column in table.columns], table.column_names)
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as cause:
        reason = "; ".join(map(str, cause.args))
        raise ModelError(f"error: cannot read what is given for `{name}`: {reason}") from cause


def _check_size(*shape: int) -> None:
    if math.prod(shape) > _native.Data.MOST_CELLS:
        raise ValueError(f"it has more than the limit of {_native.Data.MOST_CELLS} cells")


def _rows(value: Any, keeps_index: bool) -> pa.Table:
    if (pandas := sys.modules.get("pandas")) and isinstance(value, pandas.DataFrame):
        index = [name for name in value.index.names if keeps_index and name is not None and name not in value.columns]
        return pa.Table.from_pandas(value.reset_index(index) if index else value, preserve_index=False)
    if isinstance(value, np.ndarray) and value.dtype.names:
        return pa.table({name: value[name] for name in value.dtype.names})
    if isinstance(value, list | tuple) and all(isinstance(row, Mapping) for row in value):
        names = dict.fromkeys(name for row in value for name in row)
        _check_size(len(value), len(names))
        return pa.table({name: pa.array([row.get(name) for row in value]) for name in names})
    if isinstance(value, dict) or hasattr(value, "__arrow_c_stream__"):
        return pa.table(value)
    raise TypeError(
        f"a table is a path, a data frame, a dict of columns or a list of dicts, not {type(value).__name__}"
    )


def _numbers(value: Any, dimensions: int) -> pa.Table:
    if hasattr(value, "columns"):
        return _rows(value, False)
    if dimensions == 1 and not hasattr(value, "__array__"):
        # As text, so that both -1 and 2**64 - 1 stay what they are.
        return pa.table({"key": pa.array(map(str, value), pa.string())})
    array = np.asarray(value)
    if array.ndim != dimensions:
        raise ValueError(f"it has {array.ndim} dimensions, and should have {dimensions}")
    columns: Any = (array.astype(np.int8) if array.dtype == np.bool_ else array).T if dimensions == 2 else [array]
    return pa.table({str(place): column for place, column in enumerate(columns)})


def _plain(column: Any) -> Any:
    """Without the encodings that not every Arrow function knows, at any depth."""
    if pa.types.is_dictionary(column.type):
        values = [_plain(chunk.dictionary).take(chunk.indices) for chunk in column.chunks]
        return pa.chunked_array(values, None if values else pa.null())
    if getattr(column.type, "extension_name", None) in LABELLED:
        labels = pa.array(map(str, column.to_pandas()), pa.large_string())
        return pc.if_else(column.is_valid(), labels, None)
    # Arrow cannot decode a dictionary of views in one step.
    for keeps_dictionaries in (True, False):
        kind = _plain_type(column.type, keeps_dictionaries)
        if kind != column.type:
            column = column.cast(kind)
    return column


def _plain_type(kind: Any, keeps_dictionaries: bool) -> Any:
    def plain(field: Any) -> Any:
        return field.with_type(_plain_type(field.type, keeps_dictionaries))

    if pa.types.is_string_view(kind):
        return pa.large_string()
    if pa.types.is_binary_view(kind):
        return pa.large_binary()
    if pa.types.is_dictionary(kind):
        values = _plain_type(kind.value_type, keeps_dictionaries)
        return pa.dictionary(kind.index_type, values, kind.ordered) if keeps_dictionaries else values
    if pa.types.is_struct(kind):
        return pa.struct([plain(field) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(plain(kind.key_field), plain(kind.item_field), kind.keys_sorted)
    if pa.types.is_list(kind):
        return pa.list_(plain(kind.value_field))
    if pa.types.is_large_list(kind):
        return pa.large_list(plain(kind.value_field))
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(plain(kind.value_field), kind.list_size)
    return kind


def cells(name: str, table: pa.Table) -> _native.Data:
    """The columns as a model sees them."""
    columns: list[tuple[str, str, Any, Any]] = []
    unreadable = []
    for heading, column in _with_fields(table.column_names, table.columns):
        try:
            kind, text = _written(column)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            # Lists and the like mean nothing to a model, but still come with the results.
            unreadable.append((len(columns), f"it holds {column.type}, and a model takes numbers, bools and text"))
            kind, text = "text", pa.chunked_array([pa.nulls(len(column), pa.large_string())])
        columns.append((heading, kind, *_end_to_end(text.fill_null("").combine_chunks())))
    return _native.Data.of_columns(name, columns, unreadable)


def _with_fields(headings: list[str], columns: list[Any]) -> Iterator[tuple[str, Any]]:
    """Each column, and after a struct its fields, named as those of nested JSON are."""
    for heading, column in zip(headings, columns, strict=True):
        yield heading, column
        if pa.types.is_struct(column.type):
            yield from _with_fields([f"{heading}.{field.name}" for field in column.type], column.flatten())


def _written(column: Any) -> tuple[str, Any]:
    """The type of a column, and its cells as text.

    Numbers go as their shortest numerals, so that a frame and its CSV file give the same exact decimals.
    """
    if pa.types.is_duration(column.type):
        parts: list[Any] = [pa.scalar(part, pa.large_string()) for part in (SECONDS[column.type.unit], "")]
        return "number", pc.binary_join_element_wise(column.cast(pa.int64()).cast(pa.large_string()), *parts)
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    is_number = any(test(column.type) for test in NUMBERS)
    kind = "number" if is_number else "bool" if pa.types.is_boolean(column.type) else "text"
    return kind, column.cast(pa.large_string())


def _end_to_end(text: Any) -> tuple[bytes, Any]:
    """The bytes of some texts, and the offsets of their edges."""
    if not len(text):
        return b"", np.zeros(1, np.int64)
    _, edges, letters = text.buffers()
    offsets = np.frombuffer(edges, np.int64, len(text) + 1, 8 * text.offset)
    return letters.to_pybytes()[: offsets[-1]] if letters else b"", offsets
