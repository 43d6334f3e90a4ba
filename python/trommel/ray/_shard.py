"""What a worker does: it searches one shard for some seconds, and says how far it came."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import Any

import ray

from .. import _native
from .._errors import Error
from .._meter import Progress
from .._options import Settings

MOST_RESULTS = 1 << 18
# Branch and bound settles nothing until it ends, so it is given this long.
BRANCHING_SECONDS = 60.0
GPU_HOST_THREADS = 2


@dataclass
class Outcome:
    start: int
    end: int
    # All candidates from the start to here are dealt with.
    reached: int
    # The results' numbers. Those of a ranked search may also lie past `reached`.
    numbers: bytearray = field(default_factory=bytearray)
    counted: int = 0
    keys: bytes = b""
    evaluated: int = 0
    seconds: float = 0
    device: str = ""
    warnings: list[str] = field(default_factory=list)
    error: Error | None = None


@lru_cache(maxsize=1)
def _model(reference: Any) -> _native.Model:
    compiled: _native.Model = ray.get(reference)._native
    return compiled


@cache
def _gpu(visible: str | None, place: int, baseline: bool) -> _native.Gpu | None:
    """The library reads which GPUs are visible from the environment. They are named here to tell devices apart."""
    return _native.Gpu.open(place, baseline)


def _granted_gpu(name: str, baseline: bool) -> _native.Gpu | None:
    """Ray leaves only a task's own GPU visible, unless it is told not to, or the GPU is not NVIDIA's."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = (visible or "").split(",")
    return _gpu(visible, names.index(name) if name in names else int(name) if name.isdigit() else 0, baseline)


def _placed(settings: Settings, warnings: list[str]) -> Settings:
    """The settings for what Ray has granted."""
    granted = [str(it) for it in ray.get_gpu_ids()]
    if granted:
        device = _granted_gpu(granted[0], settings.baseline)
        if device or settings.backend == "gpu":
            return replace(settings, device=device, gpus=1, threads=GPU_HOST_THREADS)
        warnings.append("a node has no graphics driver for its GPU, and searches on the CPU instead")
    return replace(settings, backend="reference" if settings.backend == "reference" else "cpu", threads=1)


def search(model: list[Any], settings: Settings, seconds: float) -> Outcome:
    """The reference to the model comes in a list, so that Ray does not fetch and compile it for every shard."""
    assert settings.span
    outcome = Outcome(*settings.span, reached=settings.span[0])
    try:
        compiled, placed = _model(model[0]), _placed(settings, outcome.warnings)
        began = time.monotonic()
        _drive(_native.Run.search(compiled, placed), outcome, began, seconds, compiled, settings)
        outcome.seconds = time.monotonic() - began
    except Error as error:
        outcome.error = error
    if outcome.warnings or outcome.error:
        # A shard whose GPU fails goes on with the CPU. The next one opens it again.
        _gpu.cache_clear()
    return outcome


def _drive(
    run: _native.Run, outcome: Outcome, began: float, seconds: float, model: _native.Model, settings: Settings
) -> None:
    settled = None
    while settled is None and (numbers := run.advance_numbers()) is not None:
        outcome.numbers += numbers
        spent, progress = time.monotonic() - began, Progress(*run.progress())
        is_full = progress.results >= MOST_RESULTS and (model.is_distinct or not settings.counts)
        if (spent > seconds or is_full) and progress.covered < progress.candidates:
            settled = run.settled()
            # Every shard must get somewhere, or else be one that can be split.
            may_give_up = spent > BRANCHING_SECONDS and progress.covered > 0
            settled = settled if settled and (settled[0] > 0 or may_give_up) else None
    covered, outcome.counted, outcome.keys = settled or run.settled() or (0, 0, b"")
    outcome.reached = outcome.start + covered if settled else outcome.end
    # A result that this shard's list leaves out may be needed in the list of all.
    outcome.numbers += b"".join(number.to_bytes(16, "little") for number in run.kept())
    run.stop()
    while (numbers := run.advance_numbers()) is not None:
        outcome.numbers += numbers
    outcome.keys = outcome.keys if settings.counts else b""
    outcome.evaluated = min(Progress(*run.progress()).evaluated, outcome.reached - outcome.start)
    outcome.device = run.device()
    outcome.warnings += run.take_device_warnings()
