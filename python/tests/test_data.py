import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from support import EXAMPLES

import trommel
from trommel import KeySet, Model

RELICS = EXAMPLES / "data/relics.csv"
PICK_ROW = 'table t = "absent.csv"\npick r from t\n'


@pytest.mark.parametrize(
    "read",
    [
        str,
        pd.read_csv,
        pl.read_csv,
        pyarrow.csv.read_csv,
        lambda path: pd.read_csv(path, index_col="name", dtype={"set": "category", "spd": "float32"}),
        lambda path: pl.read_csv(path, schema_overrides={"slot": pl.Categorical}),
        lambda path: pa.concat_tables([(table := pyarrow.csv.read_csv(path))[:7], table[7:]]),
        lambda path: pd.read_csv(path).to_dict("records"),
        lambda path: pd.read_csv(path).to_dict("list"),
        lambda path: pd.read_csv(path).to_records(index=False),
    ],
)
def test_every_form_of_a_table_gives_the_files_answer(read):
    columns = ["number", "score", "feet", "feet.name", "feet.set", "feet.crit_dmg", "speed"]
    expected = Model(EXAMPLES / "relics.trm").top(20).to_pandas(columns)
    pd.testing.assert_frame_equal(
        Model(EXAMPLES / "relics.trm", inventory=read(RELICS)).top(20).to_pandas(columns), expected
    )


def test_picked_rows_bring_their_columns():
    best, relics = Model(EXAMPLES / "relics.trm").top(5).to_pandas(), pd.read_csv(RELICS)
    for column in relics:
        assert best[f"rope.{column}"].tolist() == relics[column][best["rope"] - 1].tolist()


def test_a_frames_types_are_not_guessed_again():
    day = datetime.date(2020, 1, 2)
    table = {"zip": ["007", "7"], "v": [1.234, 5.678], "ok": [True, False], "tags": [[1], []], "day": [day, day]}
    model = Model(PICK_ROW + 'require r.zip == "007" and r.ok and r.day == "2020-01-02"\nshow v = r.v', t=table)
    assert [(it["v"], it["r.zip"], it["r.tags"], it["r.day"]) for it in model.all()] == [(1.234, "007", [1], day)]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_nan_is_a_blank_cell(frame):
    with pytest.warns(trommel.ModelWarning, match="blank"):
        model = Model(PICK_ROW + "show v = r.v", t=frame({"v": [1.5, float("nan")]}))
    assert [it["v"] for it in model.all()] == [1.5, 0]


def test_a_table_without_rows_has_no_candidates():
    with pytest.warns(trommel.ModelWarning, match="0 items"):
        assert Model(PICK_ROW + "maximize r.v", t=pd.DataFrame({"v": [1.5], "name": ["a"]})[:0]).count() == 0


@pytest.mark.parametrize("form", [np.array, list, pd.DataFrame])
def test_a_matrix_is_rows_of_numbers(form):
    model = Model('matrix m = "x"\npick i from 0..2\nshow v = m[i][2]', m=form([[1, 2, 3.5], [4, 5, 6.25]]))
    assert [it["v"] for it in model.all()] == [3.5, 6.25]


@pytest.mark.parametrize("form", [np.array, list, set, pd.Series, pl.Series, pa.array, KeySet])
def test_keys_come_in_any_collection(form):
    model = Model('keys k = "x"\npick x from 0..9\nrequire x in k', k=form([7, 2, 2**62]))
    assert [it["x"] for it in model.all()] == [2, 7]


@pytest.mark.parametrize(
    ("kind", "given", "cause"),
    [
        ("table", 5, "not int"),
        ("table", {"a": [1], "b": [1, 2]}, "length"),
        ("table", pd.DataFrame({"mixed": [1, "a"]}), "mixed"),
        ("matrix", [1, 2], "1 dimensions"),
        ("matrix", [["a"]], '"a"'),
        ("keys", [1.5], "1.5"),
    ],
)
def test_bad_data_is_named(kind, given, cause):
    with pytest.raises(trommel.ModelError, match=f"cannot read what is given for `d`: .*{cause}"):
        Model(f'{kind} d = "x"\npick x from 0..1', d=given)


def test_nested_and_binary_columns_of_polars_come_with_the_results():
    columns = {
        "tags": [["a"], ["b", "c"]],
        "stats": [{"hp": 1, "keys": [b"x"]}, {"hp": 2, "keys": []}],
        "blob": [b"\xff", b"a"],
        "pair": [["a", "b"], ["c", "d"]],
        "kinds": [["old"], ["new"]],
    }
    types = {"pair": pl.Array(pl.String, 2), "kinds": pl.List(pl.Categorical)}
    best = Model(PICK_ROW + "maximize r.stats_hp", t=pl.DataFrame(columns, schema_overrides=types)).top(2)
    for name, cells in columns.items():
        assert best.to_polars()[f"r.{name}"].to_list() == cells[::-1]
    assert [list(tags) for tags in best.to_pandas()["r.tags"]] == [["b", "c"], ["a"]]


def test_a_column_that_a_model_cannot_use_is_named():
    with pytest.raises(trommel.ModelError, match="cannot read the column `tags` of `t`: it holds list"):
        Model(PICK_ROW + "show r.tags", t={"tags": [[1], []]})


def test_bins_and_periods_are_their_labels():
    months = pd.period_range("2024-02", periods=3, freq="M")
    table = pd.DataFrame({"bin": pd.cut([1, 7, 99], [0, 5, 10]), "month": months})
    model = Model(PICK_ROW + 'require r.bin != "(0, 5]"\nshow bin = r.bin, month = r.month', t=table)
    found = [(it["bin"], it["month"], it["r.bin"]) for it in model.all()]
    assert found == [("(5, 10]", "2024-03", "(5, 10]"), ("", "2024-04", None)]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_a_time_span_is_its_seconds(frame):
    spans = [datetime.timedelta(milliseconds=1500), datetime.timedelta(days=1), datetime.timedelta(minutes=-1)]
    best = Model(PICK_ROW + "maximize r.span", t=frame({"span": spans})).top(3)
    assert [(it["score"], it["r.span"]) for it in best] == [(86400, spans[1]), (1.5, spans[0]), (-60, spans[2])]


def test_mostly_blank_columns_and_codes_of_a_file_come_with_the_results(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("zip,rare,note\n01234,,\n20000,7,x\n00501,,\n")
    found = [(it["r.zip"], it["r.rare"], it["r.note"]) for it in Model(PICK_ROW, t=path).all()]
    assert found == [("01234", None, ""), ("20000", 7, "x"), ("00501", None, "")]


def test_too_many_cells_are_refused_before_they_are_copied():
    with pytest.raises(trommel.ModelError, match="limit of 134217728 cells"):
        Model('matrix m = "x"\npick x from 0..1', m=np.broadcast_to(1.0, (2**20, 2**20)))
