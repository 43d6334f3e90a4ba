"""The set of 64-bit keys."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native

Keys = ArrayLike | Iterable[int]


def _words(keys: Any) -> NDArray[np.uint64]:
    if isinstance(keys, Iterable) and not hasattr(keys, "__array__"):
        keys = list(keys)
        # NumPy would round a mixture of small and large integers to floats.
        if all(isinstance(key, numbers.Integral) and 0 <= int(key) < 2**64 for key in keys):
            return np.array(keys, np.uint64)
    array = np.asarray(keys)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"keys are integers from 0 to 2**64 - 1, and these are of the type {array.dtype}")
    if array.size and array.dtype.kind == "i" and array.min() < 0:
        raise ValueError(f"the key {array.min()} is negative; to take the bits of int64, pass keys.view('uint64')")
    return array.astype(np.uint64, copy=False)


class KeySet:
    """A set of integers from 0 to 2**64 - 1, which takes and gives arrays. A model takes one for its `keys`."""

    def __init__(self, keys: Keys = ()) -> None:
        self._native = _native.KeySet()
        self.add(keys)

    def _ask(self, question: str, keys: Keys) -> NDArray[np.bool_]:
        words = _words(keys)
        answers = getattr(self._native, question)(np.require(words.ravel(), requirements=["C", "A"]))
        return np.frombuffer(answers, np.bool_).reshape(words.shape)

    def add(self, keys: Keys) -> NDArray[np.bool_]:
        """Adds the keys in order, and says which were new."""
        return self._ask("insert", keys)

    def contains(self, keys: Keys) -> NDArray[np.bool_]:
        """Says which of the keys are in the set."""
        return self._ask("contains", keys)

    def discard(self, keys: Keys) -> NDArray[np.bool_]:
        """Removes the keys, and says which were there."""
        return self._ask("remove", keys)

    def to_numpy(self) -> NDArray[np.uint64]:
        """The keys, in no particular order."""
        return np.frombuffer(self._native.keys(), np.uint64)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.to_numpy(), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return KeySet, (self.to_numpy(),)

    def __repr__(self) -> str:
        return f"<trommel.KeySet of {len(self):,} keys>"

    def __len__(self) -> int:
        return len(self._native)

    def __iter__(self) -> Iterator[int]:
        return map(int, self.to_numpy())

    def __contains__(self, key: object) -> bool:
        return isinstance(key, numbers.Integral) and 0 <= int(key) < 2**64 and bool(self.contains([int(key)])[0])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, KeySet) and len(self) == len(other) and not self - other

    def _combine(self, operator: str, other: KeySet) -> KeySet:
        if not isinstance(other, KeySet):
            raise TypeError(f"`{operator}` takes two key sets, and not a {type(other).__name__}")
        combined = KeySet()
        combined._native = self._native.combine(operator, other._native)
        return combined

    def __or__(self, other: KeySet) -> KeySet:
        return self._combine("|", other)

    def __and__(self, other: KeySet) -> KeySet:
        return self._combine("&", other)

    def __sub__(self, other: KeySet) -> KeySet:
        return self._combine("-", other)

    def __xor__(self, other: KeySet) -> KeySet:
        return self._combine("^", other)
