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


def test_a_time_limit_gives_partial_results_with_a_bound():
    model = trommel.Model("pick x: u64 from 0..2 ** 60\nrequire x * x % 7 == 1\nmaximize x * 0x9E3779B97F4A7C15 >> 8")
    best = model.top(3, time_limit=0.5)
    assert not best.summary.complete and best[0]["score"] <= best.summary.bound == 2**56 - 1
    stream = model.all(time_limit=0)
    assert list(stream) == [] and not stream.summary.complete
    with pytest.raises(TimeoutError, match="the time ran out"):
        model.count(time_limit=0.2)
    assert not model.partial.summary.complete
    with pytest.raises(ValueError, match="time_limit must be some seconds"):
        model.top(time_limit=-1)
    whole = trommel.Model(RULE).top(3, time_limit=1000)
    assert whole.summary.complete and whole.summary.bound == whole[0]["score"]


def test_a_shard_starts_from_the_results_of_another(tmp_path):
    model, paths = trommel.Model(RULE), [tmp_path / "1.state", tmp_path / "2.state"]
    model.top(25, shard=(1, 2), checkpoint=paths[0])
    second = model.top(25, shard=(2, 2), checkpoint=paths[1], start_from=paths[0])
    assert numbers(second) == numbers(model.merge(paths)) == numbers(model.top(25))
    with pytest.raises(TypeError, match="only `top`"):
        model.count(start_from=paths)


def test_an_iteration_goes_on_from_its_checkpoint(tmp_path):
    model = trommel.Model("pick n from 0..500\nstate left = n * 40\nstep { left -= 1 }\nuntil left < 0\nshow left")
    stream = model.iterate(checkpoint=tmp_path / "state", checkpoint_every=0, backend="reference")
    assert [next(stream)["n"] for _ in range(30)] == list(range(30))
    with pytest.raises(trommel.Error, match="another run"):
        model.iterate(checkpoint=tmp_path / "state")
    del stream
    assert model.iterate(checkpoint=tmp_path / "state").to_arrow() == model.iterate().to_arrow()
    with pytest.raises(trommel.Error, match="limit of steps"):
        model.iterate(5, checkpoint=tmp_path / "state")
