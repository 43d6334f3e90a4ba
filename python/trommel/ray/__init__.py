"""Searches on a Ray cluster's GPUs and CPUs, with exactly the answer of one machine.

Every node needs this package. The model's files travel with it. If Ray is not yet initialised, `ray.init()` is called.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Unpack, overload

from .._job import Job
from .._members import Members
from .._model import Model
from .._options import ClusterOptions, list_goal, settle, top_goal
from .._results import Results
from .._stream import Stream

try:
    from ._spread import Spread
except ModuleNotFoundError as missing:
    missing.add_note("Install Ray with: pip install 'trommel-search[ray]'")
    raise

__all__ = ["all", "count", "pareto", "per_row", "top"]


def _job(model: Model, options: Mapping[str, Any], **goal: Any) -> Job:
    settings = settle(options, ClusterOptions.__optional_keys__, **goal)
    # This refuses a question whose shards cannot be merged.
    model._native.check(replace(settings, shard=(1, 2)))
    return Job(model, partial(Spread, model), settings, options.get("progress"))


def _ranked(model: Model | Members, options: Mapping[str, Any], goal: dict[str, Any]) -> Results:
    if isinstance(model, Members):
        return model._each(lambda own, **given: _job(own, given, **goal).finish(), options)
    return _job(model, options, **goal).finish()


def top(
    model: Model | Members,
    k: int = 10,
    *,
    within: float | None = None,
    differ: int | None = None,
    most_uses: int | None = None,
    **options: Unpack[ClusterOptions],
) -> Results:
    """Like `Model.top`. It refuses `differ` and `most_uses`, whose results cannot be merged from shards."""
    return _ranked(model, options, top_goal(k, within, differ, most_uses))


def pareto(model: Model | Members, k: int | None = None, **options: Unpack[ClusterOptions]) -> Results:
    """Like `Model.pareto`."""
    return _ranked(model, options, list_goal(k, pareto=True))


def per_row(
    model: Model | Members,
    table: str,
    k: int | None = None,
    *,
    within: float | None = None,
    **options: Unpack[ClusterOptions],
) -> Results:
    """Like `Model.per_row`."""
    return _ranked(model, options, list_goal(k, per_row=table, within=within))


@overload
def count(model: Model, **options: Unpack[ClusterOptions]) -> int: ...
@overload
def count(model: Members, **options: Unpack[ClusterOptions]) -> list[int]: ...
def count(model: Model | Members, **options: Unpack[ClusterOptions]) -> int | list[int]:
    """Like `Model.count`."""
    if isinstance(model, Members):
        return model._count(count, options)
    return _job(model, options, counts=True).count()


def all(model: Model, **options: Unpack[ClusterOptions]) -> Stream:
    """Like `Model.all`."""
    return Stream(_job(model, options))
