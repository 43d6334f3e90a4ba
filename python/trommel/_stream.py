"""Results that are found as they are asked for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ._job import Job
from ._results import Results, Row, Summary

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow as pa


class Stream(Iterator[Row]):
    """An iterator over results, in bounded memory. Dropping it ends the run.

    Each result is given once: `batches`, `collect` and the conversions give those that have not been read.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        # The batch that single rows come from, and how many have.
        self._batch: Results | None = None
        self._rows: Iterator[Row] = iter(())
        self._taken = 0

    @property
    def summary(self) -> Summary:
        """How far the run has come."""
        return self._job.summary()

    def __next__(self) -> Row:
        while (row := next(self._rows, None)) is None:
            batch = next(self.batches())
            self._batch, self._rows, self._taken = batch, iter(batch), 0
        self._taken += 1
        return row

    def _unread(self) -> Results | None:
        batch, self._batch, self._rows = self._batch, None, iter(())
        return batch[self._taken :] if batch and self._taken < len(batch) else None

    def batches(self) -> Iterator[Results]:
        """The same results, some thousands at a time, which is far faster than one by one."""
        while batch := self._unread() or self._job.next_batch():
            yield batch

    def collect(self) -> Results:
        """Runs to the end."""
        rest = self._job.finish()
        if unread := self._unread():
            import pyarrow as pa

            return Results(rest._model, pa.concat_tables([unread._own(), rest._own()]), rest.summary)
        return rest

    def to_arrow(self, columns: Sequence[str] | None = None, *, lists: bool = False) -> pa.Table:
        """Runs to the end, and gives an Arrow table."""
        return self.collect().to_arrow(columns, lists=lists)

    def to_pandas(self, columns: Sequence[str] | None = None, *, lists: bool = False) -> pandas.DataFrame:
        """Runs to the end, and gives a pandas DataFrame."""
        return self.collect().to_pandas(columns, lists=lists)

    def to_polars(self, columns: Sequence[str] | None = None, *, lists: bool = False) -> polars.DataFrame:
        """Runs to the end, and gives a Polars DataFrame."""
        return self.collect().to_polars(columns, lists=lists)
