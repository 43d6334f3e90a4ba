"""Cuts a range into shards and hands them to Ray, which places them and retries those of lost workers.

Only as many are out as the cluster can run, so that each leaves with the newest bar or results.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import ray

from .._errors import RunError
from .._model import Model
from .._options import Settings
from . import _shard
from ._shard import Outcome

SHARD_SECONDS = 10.0
# Beside a GPU, a CPU's shard takes at most this share of the time left, so that the GPU never waits long for it.
SHARE_OF_TIME_LEFT = 0.125
LEAST_SECONDS = 0.25
FIRST_LENGTH = 1 << 32
LEAST_SHARDS_PER_SLOT = 16
GROWTH = 8
RETRIES = 10
WAIT_SECONDS = 0.1
# How often the cluster's size is looked up.
CENSUS_SECONDS = 2.0
# The shards that wait for each slot. More would let a cluster grow faster, but they leave with an older bar.
WAITING_SHARE = 0.5
# A cloud takes about this long to start a node, so only a longer wait for the first is warned of.
SILENT_SECONDS = 120.0

TASKS = {
    "GPU": ray.remote(num_gpus=1, num_cpus=0, max_calls=0, max_retries=RETRIES)(_shard.search),
    "CPU": ray.remote(num_cpus=1, max_retries=RETRIES)(_shard.search),
}


def _is_own_cluster() -> bool:
    """Whether this process has started the cluster, which then has no autoscaler. Ray has no public way to ask."""
    return bool(getattr(ray._private.worker.global_worker.node, "head", False))


class Shards:
    def __init__(self, model: Model, settings: Settings, start: int, end: int) -> None:
        self._out: dict[Any, tuple[str, int, int]] = {}
        if not ray.is_initialized():
            ray.init()
        self._model, self._settings, self._candidates = [ray.put(model)], settings, end - start
        # The ranges that are neither done nor out.
        self._open = [(start, end)] if start < end else []
        self._lengths = dict.fromkeys({"auto": TASKS, "gpu": ["GPU"]}.get(settings.backend, ["CPU"]), FIRST_LENGTH)
        self._began, self._covered = time.monotonic(), 0
        # When the cluster last had a slot.
        self._staffed = self._began
        self._take_census()
        self._has_warned = False
        if settings.backend == "gpu" and not self._slots["GPU"] and _is_own_cluster():
            raise RunError("error: the Ray cluster has no GPU")

    def take_warnings(self) -> list[str]:
        if self._has_warned or any(self._slots.values()) or time.monotonic() < self._staffed + SILENT_SECONDS:
            return []
        self._has_warned = True
        return [f"the Ray cluster has no {' or '.join(self._slots)}; the search waits for a node with one to join"]

    def leave_out(self, start: int, end: int) -> None:
        """Takes note of candidates that an earlier run has dealt with."""
        pieces = ((span[0], min(span[1], start), max(span[0], end), span[1]) for span in self._open)
        self._open = [span for ends in pieces for span in (ends[:2], ends[2:]) if span[0] < span[1]]
        self._candidates -= end - start

    def _take_census(self) -> None:
        resources = ray.cluster_resources()
        self._slots = {kind: int(resources.get(kind, 0)) for kind in self._lengths}
        self._counted = time.monotonic()
        # A shard that waits for a kind of slot which has left the cluster goes to the other kind.
        if any(self._slots.values()):
            self._staffed = self._counted
            self._recall([task for task, (kind, _, _) in self._out.items() if not self._slots[kind]])

    def _recall(self, tasks: list[Any]) -> None:
        for task in tasks:
            self._open.append(self._out.pop(task)[1:])
            ray.cancel(task)

    def cancel(self) -> None:
        if ray.is_initialized():
            self._recall(list(self._out))

    def are_done(self) -> bool:
        return not self._open and not self._out

    def _seconds(self, kind: str) -> float:
        """How long a shard may run before it hands back its rest."""
        if kind == "GPU" or not self._slots.get("GPU"):
            return SHARD_SECONDS
        left = (time.monotonic() - self._began) * (self._candidates / self._covered - 1) if self._covered else 0
        return min(max(left * SHARE_OF_TIME_LEFT, LEAST_SECONDS), SHARD_SECONDS)

    def _cut(self, kind: str, length: int, below: int) -> tuple[int, int] | None:
        """Takes the lowest candidates that are open. A GPU leaves to CPUs the scraps that they have handed back."""
        allowed = sorted(span for span in self._open if span[0] < below)
        if not allowed:
            return None
        is_choosy = kind == "GPU" and self._slots.get("CPU")
        start, end = max(allowed, key=lambda span: min(span[1] - span[0], length)) if is_choosy else allowed[0]
        self._open.remove((start, end))
        if start + length < end:
            self._open.append((start + length, end))
        return start, min(start + length, end)

    def send(self, bar: int | None, known: Callable[[], list[int]], below: int) -> None:
        """Fills the cluster with shards that start below a number. More wait, which asks an autoscaler for workers."""
        if time.monotonic() > self._counted + CENSUS_SECONDS:
            self._take_census()
        total = sum(self._slots.values())
        for kind, slots in self._slots.items():
            longest = max(self._candidates // (LEAST_SHARDS_PER_SLOT * max(slots, 1)), 1)
            # Nothing tells which kinds of worker an empty cluster can start, so it is asked for each.
            wanted = slots + max(int(slots * WAITING_SHARE), 1) if slots or not total else 0
            for _ in range(wanted - sum(kind == other for other, _, _ in self._out.values())):
                span = self._cut(kind, min(self._lengths[kind], longest), below)
                if not span:
                    return
                settings = replace(self._settings, span=span, bar=bar, known=tuple(known()))
                self._out[TASKS[kind].remote(self._model, settings, self._seconds(kind))] = (kind, *span)

    def receive(self) -> Outcome | None:
        """Waits a moment for a shard. The next ones are sized by how it went, and its rest is open again."""
        done, _ = ray.wait(list(self._out), timeout=WAIT_SECONDS)
        if not done:
            return None
        outcome: Outcome = ray.get(done[0])
        kind, start, end = self._out.pop(done[0])
        self._covered += outcome.reached - start
        if outcome.reached < end and not outcome.error:
            self._open.append((outcome.reached, end))
            self._lengths[kind] = max((outcome.reached - start) // 2 or (end - start) // GROWTH**2, 1)
        elif outcome.seconds < self._seconds(kind) / GROWTH:
            self._lengths[kind] = max(self._lengths[kind], (end - start) * GROWTH)
        return outcome
