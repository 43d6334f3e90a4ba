"""Data from pandas, Polars, Arrow, NumPy or plain Python, on its way into a model."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import _native
from ._errors import ModelError

NUMBERS = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)


def frame(name: str, kind: str, value: object) -> pa.Table:
    """What is given for a table, a matrix or a key set, as an Arrow table."""
    try:
        table = _rows(value, True) if kind == "table" else _numbers(value, 2 if kind == "matrix" else 1)
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as cause:
        reason = "; ".join(map(str, cause.args))
        raise ModelError(f"error: cannot read what is given for `{name}`: {reason}") from cause
    return pa.table([_plain(column) for column in table.columns], table.column_names)


def _rows(value: Any, keeps_index: bool) -> pa.Table:
    if (pandas := sys.modules.get("pandas")) and isinstance(value, pandas.DataFrame):
        index = [name for name in value.index.names if keeps_index and name is not None and name not in value.columns]
        return pa.Table.from_pandas(value.reset_index(index) if index else value, preserve_index=False)
    if isinstance(value, np.ndarray) and value.dtype.names:
        return pa.table({name: value[name] for name in value.dtype.names})
    if isinstance(value, list | tuple) and all(isinstance(row, Mapping) for row in value):
        names = dict.fromkeys(name for row in value for name in row)
        return pa.table({name: [row.get(name) for row in value] for name in names})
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
    """Without the encodings that not every Arrow function knows."""
    if pa.types.is_dictionary(column.type):
        values = [_plain(chunk.dictionary).take(chunk.indices) for chunk in column.chunks]
        return pa.chunked_array(values, None if values else pa.null())
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column


def cells(name: str, table: pa.Table) -> _native.Data:
    """Numbers go as their shortest numerals, so that a frame and its CSV file give the same exact decimals."""
    columns = []
    for heading, column in zip(table.column_names, table.columns, strict=True):
        is_number = any(test(column.type) for test in NUMBERS)
        kind = "number" if is_number else "bool" if pa.types.is_boolean(column.type) else "text"
        known: Any = pc.if_else(pc.is_nan(column), None, column) if pa.types.is_floating(column.type) else column
        try:
            text = known.cast(pa.large_string()).fill_null("").combine_chunks()
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            continue  # Lists and the like mean nothing to a model, but still come with the results.
        _, edges, letters = text.buffers()
        offsets = np.frombuffer(edges, np.int64, len(text) + 1, 8 * text.offset) if len(text) else np.zeros(1, np.int64)
        columns.append((heading, kind, letters.to_pybytes()[: offsets[-1]] if letters else b"", offsets))
    return _native.Data.of_columns(name, columns)
