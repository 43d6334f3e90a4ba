import pickle

import numpy as np
import pytest

from trommel import KeySet


def test_it_behaves_as_a_set():
    random = np.random.default_rng(1)
    a, b = (random.integers(0, 3000, 2000).astype(np.uint64) * np.uint64(2**64 // 3000) for _ in range(2))
    keys, expected = KeySet(), set(a.tolist())
    assert np.flatnonzero(keys.add(a)).tolist() == sorted(np.unique(a, return_index=True)[1])
    assert (len(keys), set(keys), set(np.asarray(keys).tolist())) == (len(expected), expected, expected)
    assert np.array_equal(keys.contains(b.reshape(40, 50).T), np.isin(b, a).reshape(40, 50).T)
    other, plain = KeySet(b), set(b.tolist())
    for ours, theirs in [
        (keys | other, expected | plain),
        (keys & other, expected & plain),
        (keys ^ other, expected ^ plain),
    ]:
        assert set(ours) == theirs
    assert keys == pickle.loads(pickle.dumps(keys)) == keys | keys != other
    assert keys.discard(b).sum() == len(expected & plain)
    assert set(keys) == expected - plain


def test_no_key_is_rounded_or_wrapped():
    keys = KeySet({1, 2**64 - 1})
    assert [key in keys for key in (1, 2**64 - 1, -1, 2**64 - 2, "1")] == [True, True, False, False, False]
    with pytest.raises(ValueError, match="-1 is negative"):
        keys.add(np.array([5, -1]))
    with pytest.raises(TypeError, match="float64"):
        keys.add([1.0])
    assert len(keys) == 2
