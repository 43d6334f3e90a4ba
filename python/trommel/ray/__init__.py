"""Searches on a Ray cluster's GPUs and CPUs, with exactly the answer of one machine.

Every node needs this package. The model's files travel with it. If Ray is not yet initialised, `ray.init()` is called.
"""

from functools import partial
from typing import Any, Unpack

from .._job import Job
from .._model import Model
from .._options import ClusterOptions, settle, whole
from .._results import Results
from .._stream import Stream

try:
    from ._spread import Spread
except ModuleNotFoundError as missing:
    missing.add_note("Install Ray with: pip install 'trommel-search[ray]'")
    raise

__all__ = ["all", "count", "top"]


def _job(model: Model, options: ClusterOptions, **goal: Any) -> Job:
    settings = settle(options, ClusterOptions.__optional_keys__, **goal)
    return Job(model, partial(Spread, model), settings, options.get("progress"))


def top(model: Model, k: int = 10, **options: Unpack[ClusterOptions]) -> Results:
    """Like `Model.top`."""
    return _job(model, options, top=whole("k", k)).finish()


def count(model: Model, **options: Unpack[ClusterOptions]) -> int:
    """Like `Model.count`."""
    return _job(model, options, counts=True).count()


def all(model: Model, **options: Unpack[ClusterOptions]) -> Stream:
    """Like `Model.all`."""
    return Stream(_job(model, options))
