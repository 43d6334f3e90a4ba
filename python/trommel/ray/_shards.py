"""Cuts a range into shards and hands them to Ray, which places them and retries those of lost workers.

Only as many are out as the cluster can run, so that each leaves with the newest bar.
"""

import heapq
import time
from dataclasses import replace
from typing import Any

import ray

from .._errors import RunError
from .._model import Model
from .._options import Settings
from . import _shard
from ._shard import Outcome

SHARD_SECONDS = 10.0
FIRST_LENGTH = 1 << 32
LEAST_SHARDS_PER_SLOT = 16
GROWTH = 8
RETRIES = 10
WAIT_SECONDS = 0.1
# How often the cluster's size is looked up.
CENSUS_SECONDS = 2.0

TASKS = {
    "GPU": ray.remote(num_gpus=1, num_cpus=0, max_calls=0, max_retries=RETRIES)(_shard.search),
    "CPU": ray.remote(num_cpus=1, max_retries=RETRIES)(_shard.search),
}


class Shards:
    def __init__(self, model: Model, settings: Settings, start: int, end: int) -> None:
        self._out: dict[Any, tuple[str, int, int]] = {}
        if not ray.is_initialized():
            ray.init()
        self._model, self._settings, self._candidates = [ray.put(model)], settings, end - start
        # The ranges that are neither done nor out, lowest first.
        self._open = [(start, end)] if start < end else []
        self._lengths = dict.fromkeys({"auto": TASKS, "gpu": ["GPU"]}.get(settings.backend, ["CPU"]), FIRST_LENGTH)
        self._take_census()
        if settings.backend == "gpu" and not self._slots["GPU"]:
            raise RunError("error: the Ray cluster has no GPU")

    def _take_census(self) -> None:
        resources = ray.cluster_resources()
        self._slots = {kind: int(resources.get(kind, 0)) for kind in self._lengths}
        self._counted = time.monotonic()
        # A shard that waits for a kind of slot which has left the cluster goes to the other kind.
        if any(self._slots.values()):
            self._recall([task for task, (kind, _, _) in self._out.items() if not self._slots[kind]])

    def _recall(self, tasks: list[Any]) -> None:
        for task in tasks:
            heapq.heappush(self._open, self._out.pop(task)[1:])
            ray.cancel(task)

    def cancel(self) -> None:
        if ray.is_initialized():
            self._recall(list(self._out))

    def are_done(self) -> bool:
        return not self._open and not self._out

    def send(self, bar: int | None, below: int) -> None:
        """Fills the cluster with shards that start below a number. One more waits, for an autoscaler to see."""
        if time.monotonic() > self._counted + CENSUS_SECONDS:
            self._take_census()
        total = sum(self._slots.values())
        longest = max(self._candidates // (LEAST_SHARDS_PER_SLOT * max(total, 1)), 1)
        for kind, slots in self._slots.items():
            wanted = slots + 1 if slots or (not total and kind == list(self._slots)[-1]) else 0
            for _ in range(wanted - sum(kind == other for other, _, _ in self._out.values())):
                if not self._open or self._open[0][0] >= below:
                    return
                start, end = heapq.heappop(self._open)
                cut = min(start + min(self._lengths[kind], longest), end)
                if cut < end:
                    heapq.heappush(self._open, (cut, end))
                settings = replace(self._settings, span=(start, cut), bar=bar)
                self._out[TASKS[kind].remote(self._model, settings, SHARD_SECONDS)] = (kind, start, cut)

    def receive(self) -> Outcome | None:
        """Waits a moment for a shard. The next ones are sized by how it went, and its rest is open again."""
        done, _ = ray.wait(list(self._out), timeout=WAIT_SECONDS)
        if not done:
            return None
        outcome: Outcome = ray.get(done[0])
        kind, start, end = self._out.pop(done[0])
        if outcome.reached < end and not outcome.error:
            heapq.heappush(self._open, (outcome.reached, end))
            self._lengths[kind] = max((outcome.reached - start) // 2 or (end - start) // GROWTH**2, 1)
        elif outcome.seconds < SHARD_SECONDS / GROWTH:
            self._lengths[kind] = max(self._lengths[kind], (end - start) * GROWTH)
        return outcome
