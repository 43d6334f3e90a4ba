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
