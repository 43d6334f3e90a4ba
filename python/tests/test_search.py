import doctest
import itertools
import multiprocessing
import pickle
import re
import warnings
from decimal import Decimal

import numpy as np
import pytest
from support import ENDLESS, EXAMPLES, ROOT, command, flattened, own_columns, printed

import trommel
from trommel import Model


@pytest.mark.parametrize("name", ["relics", "gear_train", "round_trip"])
def test_the_best_are_those_of_the_command(name):
    path = EXAMPLES / f"{name}.trm"
    assert own_columns(Model(path).top(25)) == [flattened(it) for it in printed("search", path, "--top", 25)]


def test_an_iteration_is_that_of_the_command():
    path = EXAMPLES / "julia.trm"
    expected = printed("iterate", path, "--set", "width=32", "--set", "height=18", "--max-steps", 50)
    stream = Model(str(path), width=32, height=18).iterate(50)
    assert list(stream) == [flattened(it) for it in expected]
    assert (stream.summary.complete, stream.summary.candidates, stream.summary.results) == (True, 576, len(expected))


@pytest.mark.parametrize("options", [{}, {"backend": "reference"}, {"backend": "cpu", "threads": 1, "prune": False}])
def test_counts_and_ranges(options):
    model = Model("pick x from 0..1000; require x % 7 == 0")
    assert (model.size, model.count(**options), model.count(range=range(8, 22), **options)) == (1000, 143, 2)
    assert [row["x"] for row in model.top(3, **options)] == [0, 7, 14]


def test_all_is_lazy_and_gives_each_result_once():
    endless = Model("pick x from 0..2 ** 60\nrequire x % 3 == 1").all()
    assert [row["x"] for row in itertools.islice(endless, 3)] == [1, 4, 7]
    assert next(endless.batches())[0]["x"] == 10
    assert not endless.summary.complete

    stream = Model("pick x from 0..300_000\nrequire x % 3 == 1").all()
    assert next(stream)["x"] == 1
    assert stream.to_pandas()["x"].tolist() == list(range(4, 300_000, 3))
    assert (list(stream), len(stream.collect()), stream.summary.results) == ([], 0, 100_000)


@pytest.mark.parametrize(
    ("default", "given", "expected"),
    [
        ("1", np.int16(-7), -7),
        ("0.5", 0.1, 0.1),
        ("0.5", np.float32(0.1), 0.1),
        ("0.5", Decimal("1E+2"), 100),
        ("0.5", 1e-300, 1e-300),
        ("real(1)", float("-inf"), float("-inf")),
        ("false", np.True_, True),
        ("u64(0)", 2**64 - 1, 2**64 - 1),
        ('"a"', 'say "x" \\ # 1', 'say "x" \\ # 1'),
        ('"a"', "'quoted'", "'quoted'"),
        ('"a"', "two\nlines", "two\nlines"),
    ],
)
def test_a_param_arrives_as_it_is(default, given, expected):
    assert Model(f"param p = {default}\npick x from 0..1\nshow p", p=given).top()[0]["p"] == expected


def test_floats_are_exact_decimals_and_lists_are_arrays():
    text = "param parts = [1.0]\nparam least = 0.0\npick x from 0..1\nrequire sum(parts) - least == 0"
    assert Model(text, parts=np.array([0.7, 0.1]), least=0.8).count() == 1
    with pytest.raises(TypeError, match="`parts` can have one dimension"):
        Model(text, parts=[[1], [2]])
    with pytest.raises(TypeError, match=r"`least` takes a number.*NoneType"):
        Model(text, least=None)


def test_columns_keep_their_types_and_a_fault_is_missing():
    model = Model(
        'pick x from 0..3\npick word from ["a", "b"]\n'
        "show big = u64(x) - 1, part = 9007199254740993 // x, odd = x % 2 == 1, number = 5, x"
    )
    results = model.all().collect()
    row = {"number": 1, "x": 0, "word": "b", "big": 2**64 - 1, "part": None, "odd": False, "number_2": 5, "x_2": 0}
    assert results[1] == results.to_polars().row(1, named=True) == row
    frame = results.to_pandas(["part", "big"])
    assert (frame.dtypes.astype(str).tolist(), frame["part"][2]) == (["Int64", "uint64"], 9007199254740993)
    assert [it["number"] for it in results[::-2]] == [5, 3, 1]
    with pytest.raises(KeyError, match="no column 'y'"):
        results.to_arrow(["y"])
    with pytest.raises(IndexError):
        results[6]


@pytest.mark.parametrize(("bits", "kind"), [(31, int), (32, int), (40, str)])
def test_numbers_of_large_spaces_are_whole(bits, kind):
    model = Model(f"pick a from 0..2 ** {bits}\npick b from 0..2 ** {bits}")
    assert next(model.all(range=range(model.size - 1, model.size)))["number"] == kind(4**bits - 1)


def test_an_error_has_the_message_of_the_command(tmp_path):
    path = tmp_path / "model.trm"
    path.write_text("param speed = 1\npick x from 0..9\nrequire x > sped\n")
    with pytest.raises(trommel.ModelError) as caught:
        Model(path)
    assert f"{caught.value}\n" == command("search", path).stderr
    assert (caught.value.line, pickle.loads(pickle.dumps(caught.value)).column) == (3, 13)
    for words, attempt in [
        ((tmp_path / "absent.trm",), lambda: Model(tmp_path / "absent.trm")),
        ((EXAMPLES / "julia.trm",), lambda: Model(EXAMPLES / "julia.trm").top()),
        ((EXAMPLES / "relics.trm", "--set", "min_sped=1"), lambda: Model(EXAMPLES / "relics.trm", min_sped=1)),
        ((EXAMPLES / "relics.trm", "--table", "inventry=x"), lambda: Model(EXAMPLES / "relics.trm", inventry=[])),
    ]:
        with pytest.raises(trommel.ModelError) as caught:
            attempt()
        assert f"{caught.value}\n" == command("search", *words).stderr


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"min_speed": 1}, TypeError, "no option `min_speed`.*give params to the Model"),
        ({"backend": "tpu"}, ValueError, "backend is one of auto"),
        ({"k": -1}, ValueError, "k must be at least 0"),
        ({"threads": 0}, ValueError, "threads must be at least 1"),
        ({"range": range(0, 9, 2)}, TypeError, "range must be a range"),
        ({"range": range(50, 60)}, trommel.ModelError, "50"),
    ],
)
def test_a_bad_option_is_named(options, error, message):
    with pytest.raises(error, match=message):
        Model("pick x from 0..9").top(**options)


def test_no_results_are_explained_at_the_callers_line():
    model = Model("pick x from 0..9\nrequire x * x % 10 > 70")
    with pytest.warns(trommel.ModelWarning, match="no results: .*x \\* x % 10 > 70") as caught:
        assert model.top().to_pandas().shape == (0, 2)
    assert (caught[0].filename, model.count()) == (__file__, 0)


def test_a_copy_needs_no_files(tmp_path):
    (tmp_path / "t.csv").write_text("name,v\na,1\nb,2\nc,3\n")
    (tmp_path / "m.trm").write_text(
        'param most = 9\ntable t = "t.csv"\npick r from t\nrequire r.v <= most\nmaximize r.v'
    )
    model = Model(tmp_path / "m.trm", most=2)
    (tmp_path / "t.csv").unlink()
    assert pickle.loads(pickle.dumps(model)).top(1)[0]["r.name"] == "b"
    assert [it.top(1)[0]["r.name"] for it in (model.using(most=1), model)] == ["a", "b"]
    assert list(pickle.loads(pickle.dumps(model.top()))) == list(model.top())


def count_multiples(divisor):
    return Model(f"pick x from 0..1_000_000\nrequire x * x % {divisor} == 0").count()


def test_a_forked_child_can_search():
    expected = [count_multiples(7), count_multiples(11)]
    with warnings.catch_warnings(action="ignore"), multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(count_multiples, [7, 11]).get(60) == expected


def test_previews_show_text_as_text():
    results = Model('table t = "x"\npick r from t', t={"name": ["<b>\x1b[2J"]}).top()
    assert "<td>&lt;b&gt;\ufffd[2J</td>" in results._repr_html_()
    assert repr(results).splitlines() == ["1 result", "number        r", "     0  <b>\ufffd[2J"]


def test_a_range_of_an_endless_space_ends():
    assert len(Model(ENDLESS).top(3, range=range(10**6))) == 3


def test_the_documentation_runs(monkeypatch, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    assert doctest.testmod(trommel).failed == 0
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    names = {}
    for block in blocks:
        if "trommel.ray" not in block:
            exec(block, names)
    assert len(names["best"]) == 100


def test_the_outline_names_the_line_that_cannot_prune():
    lines = Model("pick n: u32 from 0..2 ** 30\nrequire n > 5\nrequire n * 2654435761 >> 9 == 7").outline()
    assert [line.split(":")[0] for line in lines] == ["cpu", "gpu", "pruned by", "not pruned by", "costs most"]
    assert "require n > 5" in lines[2]
    assert "2654435761" in lines[3]


def test_a_count_merges_states_within_its_memory():
    dice = Model("pick die[40] from 1..=6 repeating\nrequire sum(die) == 42")
    assert dice.count() == dice.count(memory=0) == 820
    with pytest.raises(ValueError, match="memory must be at least 0"):
        dice.count(memory=-1)
