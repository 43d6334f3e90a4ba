import os

import pytest

# The cluster stays on loopback, and reports to nobody.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}

import ray
from ray.cluster_utils import Cluster

import trommel
import trommel.ray
from trommel.ray import _shards


def test_a_cluster_that_has_no_workers_is_asked_for_some_and_they_are_used(monkeypatch):
    small = {"object_store_memory": 1 << 27, "include_dashboard": False}
    cluster = Cluster(initialize_head=True, connect=True, head_node_args={"num_cpus": 0, "num_gpus": 0, **small})
    asked, receive = [], _shards.Shards.receive

    def scale_up(shards):
        """Stands in for an autoscaler, which starts a node for the tasks that wait."""
        if not asked:
            asked.extend(kind for kind, _, _ in shards._out.values())
            cluster.add_node(num_cpus=1, num_gpus=0, **small)
        return receive(shards)

    try:
        model = trommel.Model("pick x from 0..100000\nrequire x % 7 == 0")
        with monkeypatch.context() as patch, pytest.warns(trommel.ModelWarning, match="has no GPU; the search waits"):
            patch.setattr(_shards, "SILENT_SECONDS", 0)
            assert not trommel.ray.top(model, backend="gpu", time_limit=0.5).summary.complete
        monkeypatch.setattr(_shards.Shards, "receive", scale_up)
        assert trommel.ray.count(model) == 14286
        assert asked == ["GPU", "CPU"]
    finally:
        ray.shutdown()
        cluster.shutdown()
