"""The results of several members, one after another."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from ._results import Results, Summary

if TYPE_CHECKING:
    import pyarrow as pa


def _union(lists: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))


class Gathered(Results):
    """Members may have different models. A column that one lacks is null there."""

    def __init__(self, parts: list[Results], summary: Summary) -> None:
        self._parts = parts
        self.summary = summary

    def __reduce__(self) -> tuple[Any, ...]:
        return Gathered, (self._parts, self.summary)

    @property
    def columns(self) -> list[str]:
        return _union(part.columns for part in self._parts)

    def _own_names(self) -> list[str]:
        return _union(part._own_names() for part in self._parts)

    def to_arrow(self, columns: Sequence[str] | None = None, *, lists: bool = False) -> pa.Table:
        import pyarrow as pa

        tables = [part.to_arrow(lists=lists) for part in self._parts]
        # One member may have a number where another has a text, and then all have texts.
        kinds: dict[str, set[bool]] = {}
        for field in (field for table in tables for field in table.schema if field.type != pa.null()):
            kinds.setdefault(field.name, set()).add(pa.types.is_integer(field.type) or pa.types.is_floating(field.type))
        mixed = {name for name, kind in kinds.items() if len(kind) > 1}
        schemas = (
            pa.schema((it.name, pa.large_string() if it.name in mixed else it.type) for it in table.schema)
            for table in tables
        )
        whole = pa.concat_tables(list(map(pa.Table.cast, tables, schemas)), promote_options="permissive")
        return whole if columns is None else whole.select(list(columns))

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def _sliced(self, index: slice) -> Results:
        places, starts = range(len(self))[index], accumulate(map(len, self._parts), initial=0)
        parts = []
        for part, start in zip(self._parts, starts, strict=False):
            own = [place - start for place in places if 0 <= place - start < len(part)]
            end = own[-1] + places.step if own else 0
            parts.append(part[own[0] if own else 0 : end if end >= 0 else None : places.step if own else 1])
        return Gathered(parts if places.step > 0 else parts[::-1], self.summary)
