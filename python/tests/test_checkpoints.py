"""Checkpoints, shards and merging."""

import signal
import threading

import pytest
from support import ENDLESS

import trommel

RULE = """pick a from 0..300
pick b from 0..200
require (a * 79 + b * b) % 11 < 2
maximize a * b % 997
distinct a * b % 5003"""


def numbers(results):
    return [row["number"] for row in results]


def test_shards_merge_to_the_whole_answer(tmp_path):
    model = trommel.Model(RULE)
    for goal, read in [(lambda **it: model.top(25, **it), numbers), (model.all, numbers), (model.count, int)]:
        paths = [tmp_path / f"{shard}.state" for shard in (1, 2, 3)]
        for shard, path in enumerate(paths, 1):
            path.unlink(missing_ok=True)
            read(goal(shard=(shard, 3), checkpoint=path))
        assert read(model.merge(reversed(paths))) == read(goal())
        with pytest.raises(trommel.ModelError, match="a shard is missing"):
            model.merge(paths[:2])


def test_a_stream_that_is_dropped_starts_over_from_its_checkpoint(tmp_path):
    model, path = trommel.Model(RULE), tmp_path / "state"
    stream = model.all(checkpoint=path, checkpoint_every=0, backend="reference")
    taken = [next(stream)["number"] for _ in range(900)]
    with pytest.raises(trommel.ModelError, match="another run is using it"):
        model.all(checkpoint=path)
    del stream
    resumed = model.all(checkpoint=path)
    assert resumed.summary.covered > 0
    assert numbers(resumed) == numbers(model.all())
    assert numbers(model.all())[:900] == taken


def test_ctrl_c_saves_the_search(tmp_path):
    model, path = trommel.Model(ENDLESS), tmp_path / "state"
    covered = []
    for _ in range(2):
        threading.Timer(0.7, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            model.top(3, backend="cpu", prune=False, checkpoint=path, checkpoint_every=999)
        covered.append(model.partial.summary.covered)
        assert f'"covered":{covered[-1]},'.encode() in path.read_bytes()
    assert covered[0] <= covered[1]


def test_other_data_in_memory_is_another_search(tmp_path):
    model = trommel.Model('table t = "t"\npick r from t\nmaximize r.x', t={"x": [1, 2]})
    assert model.top(1, checkpoint=tmp_path / "state")[0]["score"] == 2
    assert model.using(t={"x": [1, 2]}).top(1, checkpoint=tmp_path / "state")[0]["score"] == 2
    with pytest.raises(trommel.ModelError, match="another model, data or params"):
        model.using(t={"x": [3, 2]}).top(1, checkpoint=tmp_path / "state")
