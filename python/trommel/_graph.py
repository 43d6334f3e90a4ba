"""Shader-graph documents, with NumPy arrays in and out."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._options import Backend, whole

SCALARS = {"float": np.float32, "int": np.int32, "bool": np.uint32}
# The frames that a GPU may be behind. More keep it busier, but Ctrl-C has to wait for them.
QUEUED_FRAMES = 16


def _json(value: object) -> str:
    return json.dumps(value, default=lambda array: np.asarray(array).tolist())


def _dtype(element: Any) -> np.dtype[Any]:
    if isinstance(element, dict):
        return np.dtype([(name, _dtype(member)) for name, member in element.items()])
    if isinstance(element, list):
        item = _dtype(element[0])
        return np.dtype((item.base, (element[1], *item.shape)))
    return np.dtype(SCALARS[element])


def _fill(target: NDArray[Any], value: Any, name: str) -> None:
    for member in target.dtype.names or ():
        _fill(target[member], value[member], f"{name}.{member}")
    if not target.dtype.names:
        array = np.asarray(value)
        if array.shape != target.shape:
            raise ValueError(f"{name} needs the shape {target.shape}, and has {array.shape}")
        with np.errstate(invalid="ignore"):
            target[...] = array
        if target.dtype.kind != "f" and not np.array_equal(target, array):
            raise ValueError(f"{name} holds {target.dtype}, and some of these values do not fit that")


def _texels(name: str, image: object) -> NDArray[np.float32]:
    array = np.asarray(image)
    channels = array[..., None] if array.ndim == 2 else array
    if channels.ndim != 3 or channels.shape[2] not in (1, 3, 4):
        raise ValueError(f"{name} is a texture of (rows, columns) with 1, 3 or 4 channels, and not of {array.shape}")
    texels = np.ones((*channels.shape[:2], 4), np.float32)
    full = np.iinfo(array.dtype).max if array.dtype in (np.uint8, np.uint16) else 1
    texels[..., : max(channels.shape[2], 3)] = channels / np.float32(full)
    return texels


class Graph:
    """A compiled shader-graph document, from a path, JSON text or a dict.

    `graph[id] = value` sets an input or loads a resource, and `graph[id]` reads a resource. `size` is the viewport as
    (width, height): by default that of the first image loaded, or 1280 x 720. `defaults` replaces the defaults of
    inputs, and with that the length of a `T[]`.
    """

    def __init__(
        self,
        document: str | os.PathLike[str] | Mapping[str, Any],
        /,
        *,
        size: tuple[int, int] | None = None,
        defaults: Mapping[str, object] | None = None,
        backend: Backend = "auto",
        baseline: bool = False,
    ) -> None:
        source = _json(document) if isinstance(document, Mapping) else document
        text = source if isinstance(source, str) and source.lstrip().startswith("{") else None
        values = [(name, _json(value)) for name, value in (defaults or {}).items()]
        self._native = _native.Program(
            "document" if text else source, text, values, size or (1280, 720), backend, baseline
        )
        self._has_size = size is not None
        self._frame = 0
        self._time = 0.0

    @property
    def resources(self) -> list[str]:
        """The ids of the buffers and textures."""
        return list(dict.fromkeys(self._native.resources + self._native.textures))

    @property
    def device(self) -> str:
        """What runs the document."""
        return self._native.device

    @property
    def result(self) -> Any:
        """What the entry returned in the last frame."""
        return json.loads(self._native.result())

    def resize(self, size: tuple[int, int]) -> None:
        """Changes the viewport. The resources that follow it lose their contents."""
        self._native.set_viewport(size)
        self._has_size = True

    def __setitem__(self, id: str, value: Any) -> None:
        if id not in self.resources:
            self._native.set_input(id, _json(value))
        elif element := self._native.element(id):
            length = len(next(iter(value.values())) if isinstance(value, Mapping) else value)
            elements = np.zeros(length, _dtype(json.loads(element)))
            _fill(elements, value, id)
            self._native.write_words(id, elements.reshape(-1).view(np.uint32))
        else:
            texels = _texels(id, value)
            height, width, _ = texels.shape
            if not self._has_size:
                self.resize((width, height))
            self._native.write_image(id, width, height, texels.reshape(-1))

    def __getitem__(self, id: str) -> NDArray[Any]:
        """A copy of a buffer's elements, or of a texture as (rows, columns, 4) floats."""
        if element := self._native.element(id):
            return np.frombuffer(self._native.read_words(id), _dtype(json.loads(element)))
        width, height, channels = self._native.read_image(id)
        return np.frombuffer(channels, np.float32).reshape(height, width, 4)

    def run(
        self, inputs: Mapping[str, object] | None = None, *, frames: int = 1, time: float | None = None, fps: float = 60
    ) -> Any:
        """Sets inputs and resources, and runs frames. Gives the output texture, or the entry's result if there is none.

        The clock goes on from the last run, unless `time` sets it.
        """
        if not fps > 0:
            raise ValueError(f"fps must be above 0, and is {fps}")
        for id, value in (inputs or {}).items():
            self[id] = value
        self._time = self._time if time is None else time
        for left in reversed(range(whole("frames", frames))):
            self._native.run_frame(self._frame % 2**32, self._time, 1 / fps, left % QUEUED_FRAMES == 0)
            self._frame += 1
            self._time += 1 / fps
        return self.result if self._native.output is None else self[self._native.output]
