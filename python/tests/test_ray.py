import itertools
import os
import signal
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import ENDLESS, EXAMPLES

# The cluster stays on loopback, and reports to nobody.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}

import ray

import trommel
import trommel.ray
from trommel import Model
from trommel._options import Settings
from trommel.ray import _shard, _shards

MIXED = "pick a from 0..3000\npick b from 0..1000\nlet h = (a * 7919 + b * b) % 10007\nrequire h % 50 == 3\n"


@pytest.fixture(scope="module", autouse=True)
def cluster():
    ray.init("local", num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=1 << 27, log_to_driver=False)
    yield
    ray.shutdown()


@pytest.fixture
def outcomes(monkeypatch):
    """What the shards report."""
    seen, receive = [], _shards.Shards.receive

    def recorded(shards):
        outcome = receive(shards)
        seen.extend([outcome] if outcome else [])
        return outcome

    monkeypatch.setattr(_shards.Shards, "receive", recorded)
    return seen


@pytest.mark.parametrize("ending", ["", "maximize h % 40", "distinct h", "minimize a % 9\ndistinct h % 1000"])
@pytest.mark.parametrize("options", [{}, {"range": range(12345, 2_000_001), "prune": False}])
def test_a_cluster_gives_the_answer_of_one_machine(ending, options):
    model = Model(MIXED + ending)
    assert trommel.ray.count(model, **options) == model.count(**options)
    assert trommel.ray.top(model, 150, **options).to_arrow() == model.top(150, **options).to_arrow()
    assert trommel.ray.all(model, **options).to_arrow() == model.all(**options).to_arrow()


def test_later_shards_prune_with_the_bar_of_earlier_ones(outcomes):
    model = Model(EXAMPLES / "relics.trm")
    best = trommel.ray.top(model, 20)
    assert best.to_arrow() == model.top(20).to_arrow()
    assert (best.summary.complete, best.summary.covered) == (True, model.size)
    assert len(outcomes) >= 32
    # Without the bar, nearly every shard would report twenty of its own.
    assert sum(len(it.numbers) // 16 for it in outcomes) < 20 * len(outcomes) / 3


@pytest.mark.parametrize("ending", ["", "maximize h"])
def test_a_shard_that_runs_out_of_time_hands_back_the_rest(ending, outcomes, monkeypatch):
    monkeypatch.setattr(_shards, "SHARD_SECONDS", 0)
    monkeypatch.setattr(_shards, "LEAST_SHARDS_PER_SLOT", 1)
    model = Model(
        "pick x: u64 from 0..80_000_000\nlet h = (x * 0x9E3779B97F4A7C15 ^ x) * 0xBF58476D1CE4E5B9\n"
        f"require h >> 46 == 0\n{ending}"
    )
    assert trommel.ray.top(model, 1000).to_arrow() == model.top(1000).to_arrow()
    assert any(it.reached < it.end for it in outcomes)


def test_beside_a_gpu_the_shards_of_cpus_shorten_toward_the_end(monkeypatch):
    monkeypatch.setattr(ray, "cluster_resources", lambda: {"CPU": 2, "GPU": 1})
    shards = _shards.Shards(Model(MIXED), Settings(), 0, 1000)
    shards._began -= 100
    seconds = []
    for shards._covered in (0, 100, 800, 999):
        seconds.append((round(shards._seconds("CPU")), shards._seconds("GPU")))
    assert seconds == [(0, 10), (10, 10), (3, 10), (0, 10)]


def busy_workers():
    """The workers of this cluster that are in a shard."""

    def parent(process):
        return int((process / "stat").read_text().rpartition(")")[2].split()[1])

    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cmdline").read_bytes().startswith(b"ray::search"):
                if parent(Path(f"/proc/{parent(process)}")) == os.getpid():
                    yield int(process.name)
        except OSError:
            continue


def test_a_killed_worker_changes_nothing(outcomes, monkeypatch):
    killed, send = [], _shards.Shards.send

    def send_and_kill(shards, *arguments):
        send(shards, *arguments)
        for worker in itertools.islice(busy_workers(), len(outcomes) > 3 and not killed):
            os.kill(worker, signal.SIGKILL)
            killed.append(worker)

    monkeypatch.setattr(_shards.Shards, "send", send_and_kill)
    model, span = Model(ENDLESS), range(4 * 10**9)
    assert trommel.ray.top(model, 50, range=span).to_arrow() == model.top(50, range=span).to_arrow()
    assert killed


def test_all_is_lazy():
    stream = trommel.ray.all(Model("pick x from 0..2 ** 62\nrequire x % 1000 == 1"))
    assert [row["x"] for row in itertools.islice(stream, 3)] == [1, 1001, 2001]
    assert not stream.summary.complete


def test_errors_and_emptiness_read_as_on_one_machine():
    with pytest.raises(trommel.ModelError, match="iterate"):
        trommel.ray.top(Model(EXAMPLES / "julia.trm"))
    with pytest.raises(trommel.RunError, match="has no GPU"):
        trommel.ray.count(Model(MIXED), backend="gpu")
    with pytest.warns(trommel.ModelWarning, match="no results: .*a == b \\+ 5000"):
        assert not trommel.ray.top(Model(MIXED + "require a == b + 5000"))
    assert trommel.ray.count(Model(MIXED), range=range(5, 5)) == 0


def test_a_time_limit_stops_the_whole_search():
    model = trommel.Model("pick x: u64 from 0..2 ** 60\nmaximize x * 0x9E3779B97F4A7C15 >> 8")
    summary = trommel.ray.top(model, 3, time_limit=1).summary
    assert not summary.complete and summary.bound == 2**56 - 1


def test_used_files_travel_with_a_model(tmp_path):
    (tmp_path / "rule.trm").write_text("pick bag[..] from 1..=22\nmaximize sum(bag * bag) % 1009")
    (tmp_path / "m.trm").write_text('use "rule.trm"')
    model = Model(tmp_path / "m.trm")
    (tmp_path / "rule.trm").unlink()
    assert list(trommel.ray.top(model, 5)) == list(model.top(5))


def test_questions_give_the_answer_of_one_machine():
    rule = "param skill = 1\ntable t\npick bag[3] from t\nmaximize skill * sum(bag.a) % 50\nminimize sum(bag.b)\n"
    model = Model(rule, t={"a": [n * n % 31 for n in range(30)], "b": [n * 7 % 13 for n in range(30)]})
    members = model.members({"name": ["x", "y"], "skill": [3, 7]})
    assert list(trommel.ray.top(model, 20)) == list(model.top(20))
    assert list(trommel.ray.pareto(members, 3)) == list(members.pareto(3))
    assert list(trommel.ray.per_row(model, "t", within=3)) == list(model.per_row("t", within=3))
    assert trommel.ray.count(members) == members.count() == [4060, 4060]
    with pytest.raises(trommel.ModelError, match="cannot be merged"):
        trommel.ray.top(model, differ=2)


class DriverDied(Exception):
    pass


@pytest.mark.parametrize(
    ("ending", "ask"),
    [
        ("maximize h % 40", lambda on, **options: on.top(k=150, **options).to_arrow()),
        ("maximize h\nminimize a + b", lambda on, **options: on.pareto(**options).to_arrow()),
        ("distinct h % 1000 + a", lambda on, **options: on.count(**options)),
        ("distinct h + a", lambda on, **options: on.all(**options).to_arrow()),
    ],
)
def test_a_search_survives_its_driver(ending, ask, outcomes, monkeypatch, tmp_path):
    model = Model(MIXED + ending)
    cluster = SimpleNamespace(**{name: partial(getattr(trommel.ray, name), model) for name in trommel.ray.__all__})
    receive = _shards.Shards.receive

    def receive_or_die(shards):
        if len(outcomes) == 12:
            # The files as a driver that is killed now would leave them.
            for name in ("state", "state.shards"):
                (tmp_path / name.replace("state", "left")).write_bytes((tmp_path / name).read_bytes())
            raise DriverDied
        return receive(shards)

    with monkeypatch.context() as patch, pytest.raises(DriverDied):
        patch.setattr(_shards.Shards, "receive", receive_or_die)
        ask(cluster, checkpoint=tmp_path / "state", checkpoint_every=0)
    outcomes.clear()
    assert ask(cluster, checkpoint=tmp_path / "left") == ask(model)
    assert 0 < sum(it.reached - it.start for it in outcomes) < model.size
    outcomes.clear()
    assert ask(cluster, checkpoint=tmp_path / "left") == ask(model)
    assert not outcomes
    with pytest.raises(trommel.Error, match="another range"):
        ask(cluster, checkpoint=tmp_path / "left", range=range(9))
    with pytest.raises(trommel.Error, match="on a cluster"):
        ask(model, checkpoint=tmp_path / "left")


def test_an_unfinished_checkpoint_of_version_1_resumes(outcomes, tmp_path):
    stored = Path(__file__).parents[2] / "tests" / "checkpoints"
    for name in ("cluster.v1", "cluster.v1.shards"):
        (tmp_path / name).write_bytes((stored / name).read_bytes())
    model = Model(stored / "plain.trm")
    assert list(trommel.ray.top(model, 9, checkpoint=tmp_path / "cluster.v1")) == list(model.top(9))
    assert 0 < sum(it.reached - it.start for it in outcomes) < model.size


@pytest.mark.parametrize(
    ("visible", "granted", "place"), [("GPU-8932", "GPU-8932", 0), ("3", "3", 0), ("2,3", "3", 1), (None, "2", 2)]
)
def test_a_task_opens_its_own_gpu_and_again_after_a_failure(visible, granted, place, monkeypatch):
    opened = []
    monkeypatch.setattr(ray, "get_gpu_ids", lambda: [granted])
    monkeypatch.setattr(os, "environ", {} if visible is None else {"CUDA_VISIBLE_DEVICES": visible})
    monkeypatch.setattr(_shard._native, "Gpu", SimpleNamespace(open=lambda place, _: opened.append(place)))
    monkeypatch.setattr(_shard, "_model", lambda model: model._native)
    _shard._gpu.cache_clear()
    for warnings in ([], [], ["the GPU was lost"], []):
        monkeypatch.setattr(_shard, "_drive", lambda _, outcome, *__, new=warnings: outcome.warnings.extend(new))
        monkeypatch.setattr(_shard._native, "Run", SimpleNamespace(search=lambda *_: None))
        _shard.search([Model(MIXED)], Settings(span=(0, 9), backend="gpu"), 1)
    assert opened == [place, place]
