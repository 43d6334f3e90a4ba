import json

import numpy as np
import pytest
from support import EXAMPLES, command

import trommel

BLUR = EXAMPLES / "graphs/blur.json"


def document(data_type, **more):
    resource = {"id": "b", "type": "buffer", "dataType": data_type, "size": {"mode": "fixed", "value": 2}}
    nodes = [{"id": "x", "op": "var_get", "var": "gain"}, {"id": "done", "op": "func_return", "val": "x"}]
    main = {"id": "main", "type": "cpu", "outputs": [{"id": "v", "type": "float"}], "nodes": nodes}
    inputs = [{"id": "gain", "type": "float", "default": 1}]
    return {
        "version": "1.0.0",
        "entryPoint": "main",
        "inputs": inputs,
        "resources": [resource],
        "functions": [main],
    } | more


@pytest.mark.parametrize("name", ["particles", "raymarch"])
def test_frames_are_those_of_the_command(name, tmp_path):
    path, dump = EXAMPLES / f"graphs/{name}.json", tmp_path / "dump.json"
    command("run", path, "--size", "24x16", "--frames", 3, "--backend", "cpu", "--dump", dump, check=True)
    graph = trommel.Graph(path, size=(24, 16), backend="cpu")
    graph.run(frames=2)
    assert graph.run().shape == (16, 24, 4)
    for id, resource in json.loads(dump.read_text())["resources"].items():
        if not graph[id].dtype.names:
            assert np.array_equal(graph[id].ravel(), np.array(resource["data"], graph[id].dtype).ravel())


def test_an_image_goes_in_and_comes_out():
    graph, dot = trommel.Graph(BLUR, backend="cpu"), np.zeros((9, 15), np.uint8)
    dot[4, 7] = 255
    sharp, soft = (graph.run({"source": dot, "radius": radius})[..., 1] for radius in (0, 2))
    assert np.array_equal(sharp, dot / 255)
    assert 0 < soft[4, 8] == soft[4, 6] < soft[4, 7] < 1


@pytest.mark.parametrize(("data_type", "shape", "dtype"), [("int", (3,), "i4"), ("float3", (3, 3), "f4")])
def test_a_buffer_is_an_array(data_type, shape, dtype):
    graph, values = trommel.Graph(document(data_type), backend="cpu"), np.arange(np.prod(shape)).reshape(shape) - 1
    assert graph.run({"b": values, "gain": np.float32(2.5)}) == 2.5
    assert (graph["b"].tolist(), graph["b"].dtype) == (values.tolist(), dtype)


def test_structs_are_structured_arrays():
    structs = [{"id": "Dot", "members": [{"name": "at", "type": "float2"}, {"name": "age", "type": "int"}]}]
    graph = trommel.Graph(json.dumps(document("Dot", structs=structs)), backend="cpu", defaults={"gain": 4})
    graph["b"] = {"at": [[1, 2], [3, 4.5]], "age": [5, 6]}
    graph["b"] = graph["b"][::-1]
    assert (graph["b"]["at"].tolist(), graph["b"]["age"].tolist(), graph.run()) == ([[3, 4.5], [1, 2]], [6, 5], 4)


def test_what_does_not_fit_is_refused(tmp_path):
    graph = trommel.Graph(document("int"), backend="cpu")
    for value, message in [([1.5], "do not fit"), ([2**31], "do not fit"), ([[1, 2]], "needs the shape")]:
        with pytest.raises(ValueError, match=message):
            graph["b"] = value
    with pytest.raises(trommel.ModelError, match='no input "gian"'):
        graph["gian"] = 1
    path = tmp_path / "broken.json"
    path.write_text(json.dumps(document("integer")))
    with pytest.raises(trommel.ModelError) as caught:
        trommel.Graph(path)
    assert f"{caught.value}\n" == command("check", path).stderr
