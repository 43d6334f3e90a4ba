import pickle

import pandas as pd
import pytest
from support import EXAMPLES, printed

from trommel import Model, ModelError, ModelWarning

TOOLS = {"name": ["axe", "knife", "stick"], "power": [5, 2, 1], "kg": [4, 1, 2]}
RULE = """param skill = 1
param least = 0
table tools
pick tool from tools
require tool.power >= least
maximize skill * tool.power
"""
CREW = pd.DataFrame({"name": ["novice", "master"], "skill": [None, 3]})


def cells(results, *names):
    return [tuple(row[name] for name in names) for row in results]


def test_a_front_has_every_score_and_can_be_drawn(tmp_path):
    front = Model(RULE + "minimize tool.kg", tools=TOOLS).pareto(plot=tmp_path / "front.svg")
    assert cells(front, "tool.name", "score", "score_2") == [("axe", 5, 4), ("knife", 2, 1)]
    assert (tmp_path / "front.svg").read_text().count("<circle") == 2
    with pytest.raises(ModelError, match="two objectives"):
        Model(RULE, tools=TOOLS).pareto(plot=tmp_path / "other.svg")


@pytest.mark.parametrize(
    ("ask", "options"),
    [
        (lambda model: model.top(8, differ=3, most_uses=4), "--top 8 --differ 3 --most-uses 4"),
        (lambda model: model.top(500, within=8), "--top 500 --within 8"),
        (lambda model: model.per_row("inventory", within=3), "--per-row inventory --within 3"),
    ],
)
def test_questions_give_what_the_command_does(ask, options):
    expected = printed("search", EXAMPLES / "relics.trm", *options.split())
    results = ask(Model(EXAMPLES / "relics.trm"))
    assert len(expected) > 1
    assert [(it["number"], it.get("row")) for it in results] == [(int(it["number"]), it.get("row")) for it in expected]


def test_rows_survive_slices_pickles_and_a_merge(tmp_path):
    model = Model("table tools\npick row from tools\nminimize row.kg", tools=TOOLS)
    results = model.per_row("tools")
    assert cells(results, "_row", "row.name") == [(2, "knife"), (3, "stick"), (1, "axe")]
    assert list(pickle.loads(pickle.dumps(results))[1:]) == list(results)[1:]
    for shard in (1, 2):
        model.per_row("tools", shard=(shard, 2), checkpoint=tmp_path / str(shard))
    assert list(model.merge([tmp_path / "1", tmp_path / "2"])) == list(results)


def test_members_are_asked_apart():
    members = Model(RULE, tools=TOOLS).members(CREW)
    results = members.top(2)
    assert cells(results, "member", "score") == [("novice", 5), ("novice", 2), ("master", 15), ("master", 6)]
    assert list(results[::-1]) == list(results)[::-1]
    assert list(results[1:4:2]) == list(results)[1:4:2]
    assert results.to_pandas().columns[0] == "member"
    assert members.count() == [3, 3]
    assert "master" in repr(pickle.loads(pickle.dumps(results)))


def test_a_team_shares_the_rows_out(tmp_path):
    members = Model(RULE, tools=TOOLS).members(CREW)
    team = members.team("total", checkpoint=tmp_path / "state")
    assert cells(team, "member", "tool.name", "alone", "total") == [
        ("novice", "knife", 5, 17),
        ("master", "axe", 15, 17),
    ]
    assert (team.summary.complete, team.summary.bound) == (True, 17)
    assert list(members.team("total", checkpoint=tmp_path / "state")) == list(team)
    assert cells(members.team("priority", shared="tools"), "tool.name") == [("axe",), ("axe",)]
    assert not members.team(time_limit=0).summary.complete
    with pytest.warns(ModelWarning, match="novice and master cannot both be served"):
        assert len(Model(RULE, tools=TOOLS, least=4).members(CREW).team().to_pandas()) == 0
    with pytest.raises(ModelError, match="no such param"):
        Model(RULE, tools=TOOLS).members({"skil": [2]})


def test_members_may_have_other_models_and_outlive_their_files(tmp_path):
    pd.DataFrame(TOOLS).to_csv(tmp_path / "tools.csv", index=False)
    (tmp_path / "one.trm").write_text(RULE.replace("table tools", 'table tools = "tools.csv"'))
    (tmp_path / "two.trm").write_text('table kit = "tools.csv"\npick both[2] from kit\nmaximize sum(both.power) / 2')
    (tmp_path / "crew.csv").write_text("name,skill,model\nAda,9,\nBo,,two.trm\n")
    model = Model(tmp_path / "one.trm")
    (tmp_path / "tools.csv").unlink()
    team = model.members(tmp_path / "crew.csv").team("total")
    assert cells(team, "score", "tool.name", "both[0].name") == [(45, "axe", None), (1.5, None, "knife")]


def test_interchangeable_picks_get_a_hint():
    results = Model("pick a from 0..9\npick b from 0..9\nmaximize a * b").top()
    assert "`pick a[2] from" in results.summary.hint
    assert "hint" in repr(results)


def test_a_game_goes_from_an_export_to_a_team_without_a_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = Model("star_rail/damage", relics="examples:/star_rail/export.json#max-level", body_mains=["crit_rate"])
    best = model.top(1)[0]
    assert best["body.main"] == "crit_rate" and best["equip[2]"].startswith(f"id {best['body.id']}, part Body")
    members = pickle.loads(pickle.dumps(model)).members([{"model": "healing"}, {"model": "star_rail/shield"}])
    assert len({result["head.id"] for result in members.team()}) == 2
    for asked in (model, members):
        used = {result["row"] for result in asked.per_row("relics", within=5)}
        unused = asked.unused("relics", within=5).to_pylist()
        assert [(it["row"], it["id"]) for it in unused] == [(row, f"r{row}") for row in range(1, 61) if row not in used]
