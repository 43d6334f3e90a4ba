"""How a search runs: the keywords that users give, and the settings that they become."""

import builtins
import operator
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from . import _native

Backend = Literal["auto", "cpu", "gpu", "reference"]
Precision = Literal["double", "single"]


class ClusterOptions(TypedDict, total=False):
    """The options of every search. `progress` is on in terminals and notebooks by default."""

    backend: Backend
    range: builtins.range
    prune: bool
    baseline: bool
    progress: bool
    time_limit: float
    memory: int
    checkpoint: str | os.PathLike[str]
    checkpoint_every: float


class Options(ClusterOptions, total=False):
    """Those of a search on one machine."""

    threads: int
    gpus: int
    shard: tuple[int, int]
    start_from: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class TeamOptions(TypedDict, total=False):
    """Those of a team."""

    backend: Backend
    prune: bool
    baseline: bool
    progress: bool
    time_limit: float
    memory: int
    threads: int
    gpus: int
    checkpoint: str | os.PathLike[str]
    checkpoint_every: float


@dataclass(frozen=True)
class Settings:
    top: int | None = None
    counts: bool = False
    pareto: bool = False
    per_row: str | None = None
    within: float | None = None
    differ: int | None = None
    most_uses: int | None = None
    span: tuple[int, int] | None = None
    shard: tuple[int, int] | None = None
    checkpoint: str | os.PathLike[str] | None = None
    checkpoint_every: float | None = None
    bar: int | None = None
    known: tuple[int, ...] = ()
    start_from: tuple[str | os.PathLike[str], ...] = ()
    time_limit: float | None = None
    memory: int | None = None
    backend: Backend = "auto"
    device: _native.Gpu | None = None
    threads: int | None = None
    gpus: int | None = None
    prune: bool = True
    baseline: bool = False
    max_steps: int | None = None
    precision: Precision = "double"


def whole(name: str, value: int, least: int = 0, bits: int = 63) -> int:
    number = operator.index(value)
    if not least <= number < 2**bits:
        raise ValueError(f"{name} must be at least {least} and below 2**{bits}, and is {number}")
    return number


def top_goal(k: int, within: float | None, differ: int | None, most_uses: int | None) -> dict[str, Any]:
    limits = {"differ": differ, "most_uses": most_uses}
    return {"top": whole("k", k), "within": within} | {
        name: whole(name, n, 1) for name, n in limits.items() if n is not None
    }


def list_goal(k: int | None, **question: Any) -> dict[str, Any]:
    """That of a question whose list has a length of its own, which `k` may cut."""
    return {"top": 2**63 - 1 if k is None else whole("k", k), **question}


def settle(options: Mapping[str, Any], allowed: frozenset[str], **goal: Any) -> Settings:
    """Checks the options, and joins them to a goal."""
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    for name in sorted(given.keys() - allowed):
        raise TypeError(f"there is no option `{name}`, only {', '.join(sorted(allowed))}; give params to the Model")
    given.pop("progress", None)
    if (numbers := given.pop("range", None)) is not None:
        if not isinstance(numbers, range) or numbers.step != 1:
            raise TypeError(f"range must be a range(start, end), and is {numbers!r}")
        given["span"] = tuple(whole("an end of range", end, bits=128) for end in (numbers.start, numbers.stop))
    given |= {name: whole(name, given[name], 1, 16) for name in given.keys() & {"threads", "gpus"}}
    if "memory" in given:
        given["memory"] = whole("memory", given["memory"])
    if (shard := given.get("shard")) is not None:
        if not isinstance(shard, tuple | list) or len(shard) != 2:
            raise TypeError(f"shard must be a pair such as (1, 8), and is {shard!r}")
        given["shard"] = tuple(whole("a number of shard", number, 1, 32) for number in shard)
    for name in ("checkpoint_every", "time_limit"):
        if not given.get(name, 0) >= 0:
            raise ValueError(f"{name} must be some seconds, and is {given[name]!r}")
    if (paths := given.get("start_from")) is not None:
        if goal.get("top") is None:
            raise TypeError("only `top`, `pareto` and `per_row` can start from the results of another search")
        given["start_from"] = (paths,) if isinstance(paths, str | os.PathLike) else tuple(paths)
    return Settings(**given, **goal)
