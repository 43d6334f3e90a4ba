import pickle
import shutil

import numpy as np
import pandas as pd
import pytest

from trommel import Model, ModelError

ITEMS = pd.DataFrame({"name": ["a", "b", "c"], "kg": [1, 2, 4]})


def test_data_needs_no_file_name():
    text = "table t\nmatrix m\nkeys k\npick r from t\nrequire r.kg in k\nmaximize m[0][r.kg // 2]"
    best = Model(text, t=ITEMS, m=np.array([[5, np.inf, 7]]), k=[2, 4]).top(1)[0]
    assert (best["r.name"], best["score"]) == ("b", np.inf)
    with pytest.raises(ModelError, match="`m` has no file"):
        Model(text, t=ITEMS)


def test_a_subset_is_a_column_of_lists():
    model = Model("table t\npick bag[..] from t\nrequire sum(bag.kg) % 5 == 0\nshow half = 8 // (bag.kg - 1)", t=ITEMS)
    results = model.top()
    expected = [
        {"number": 0, "bag": [], "bag.name": [], "bag.kg": [], "half": []},
        {"number": 5, "bag": [1, 3], "bag.name": ["a", "c"], "bag.kg": [1, 4], "half": [None, 2]},
    ]
    assert list(results) == list(pickle.loads(pickle.dumps(results))) == results.to_polars().to_dicts() == expected
    assert results.to_pandas()["bag.name"].map(list).tolist() == [[], ["a", "c"]]
    assert len(model.top(0).to_pandas()) == 0


def test_an_array_can_stay_one_column():
    results = Model("table t\npick two[2] from t\nshow kg = 2 * two.kg", t=ITEMS).top(2)
    assert results.to_arrow(lists=True).to_pydict() == {
        "number": [0, 1],
        "two": [[1, 2], [1, 3]],
        "two.name": [["a", "b"], ["a", "c"]],
        "two.kg": [[1, 2], [1, 4]],
        "kg": [[2, 4], [2, 8]],
    }
    assert results.to_polars(["kg", "kg[1]"]).rows() == [([2, 4], 4), ([2, 8], 8)]


def test_texts_and_narrow_numbers():
    text = "pick x: i32 from [-1, 98]\nshow h = hex(x), c = chars([97, x]), single = f32(x) / 3, both = hex([x, 16])"
    assert [list(row.values())[1:] for row in Model(text).top()] == [
        [-1, "-0x1", None, float(np.float32(-1) / 3), "-0x1", "0x10"],
        [98, "0x62", "ab", float(np.float32(98) / 3), "0x62", "0x10"],
    ]


def test_a_pickled_model_carries_the_files_that_it_uses(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/rule.trm").write_text('param least = 0\ntable t = "t.csv"\npick r from t where kg >= least')
    (tmp_path / "parts/t.csv").write_text(ITEMS.to_csv())
    (tmp_path / "m.trm").write_text('use "parts/rule.trm"')
    stored = pickle.dumps(Model(tmp_path / "m.trm", least=2))
    shutil.rmtree(tmp_path)
    model = pickle.loads(stored)
    assert (model.count(), model.using(least=3).count(), model.using(t=ITEMS[:1], least=0).count()) == (2, 1, 1)
