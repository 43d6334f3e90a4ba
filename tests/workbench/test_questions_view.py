"""Controls that know their choices, the other questions, and runs that respond."""

import re

import pytest
from playwright.sync_api import expect
from workbench import printed

GEAR = "name,part,tint,power,speed\nMaul,arm,red,19,0\nSabre,arm,blue,14,4\nDirk,arm,red,9,7\n"
GEAR += "Plate,coat,grey,10,0\nCloak,coat,green,4,6\nRags,coat,grey,1,1\n"
HERO = """table gear = "gear.csv"

# The hero. It's made up.
param strength = 10
# How it fights.
param stance = "calm"
param first = "Maul"    # what it starts with
param again = first

# Filters
param tints = []
assert stance in ["calm", "wild"]
fn allows(choices, choice) { len(choices) == 0 or choice in choices }
pick arm from gear where part == "arm" and allows(tints, tint)
pick coat from gear where part == "coat"
let speed = arm.speed + coat.speed + 100 * (arm.name == first)
maximize (strength + arm.power) * (10 + coat.power + (stance == "wild"))
"""
ENDLESS_LOOP = (
    "fn spin(n: int) -> int {\nvar x = n\nwhile x != -1 { x = (x * 5 + 1) % 1000003 }\nx\n}\npick n from 0..9\n"
)


@pytest.fixture
def hero(bench, folder):
    (folder / "gear.csv").write_text(GEAR)
    return lambda more="": bench(HERO + more).reaches("Done")


def test_controls_are_grouped_and_offer_what_a_param_is_compared_with(hero):
    it = hero()
    groups = it.page.locator("details.group")
    expect(groups.locator("> summary")).to_have_text(["The hero", "Filters"])
    expect(groups.first.locator(".hint")).to_have_text(["It's made up.", "How it fights.", "what it starts with"])
    expect(it.control("stance").locator("option")).to_have_text(["calm", "wild"])
    expect(it.control("first").locator("option")).to_have_text(["Dirk", "Maul", "Sabre", "Other…"])
    expect(it.control("tints").locator("label")).to_have_text(["blue", "red"])
    it.control("tints").locator("summary").click()
    assert set(it.after(it.control("blue").check).column("arm")) == {"Sabre"}
    assert it.after(lambda: it.control("stance").select_option("wild")).column("score")[0] == "504"
    it.after(lambda: it.control("first").select_option("Dirk"))
    expect(it.control("again")).to_have_value("Dirk")
    assert it.set("strength", ".5").column("score")[0] == "304.5"


def test_cards_and_cells_are_whole(bench, folder):
    name = "A name that is a good deal longer than forty-eight characters"
    (folder / "t.csv").write_text(f"id,name,hp,set,atk\nk1,Ring,3,{name},0\nk2,Ring,2,b,4\n")
    it = bench('table t = "t.csv"\npick x from t\nmaximize x.hp\nshow x.set, all = describe(x)').reaches("Done")
    assert (it.column("x"), it.column("x.set")) == (["k1", "k2"], [name, "b"])
    expect(it.page.locator(".card :is(h3, dt, dd)")).to_have_text(["x k1", "name", "Ring", "set", name, "hp", "3"])
    assert it.page.locator("#cards").bounding_box()["y"] < it.page.locator("#sheet").bounding_box()["y"]


@pytest.mark.parametrize(("question", "rows"), [("top", 9), ("all", 9), ("pareto", 2), ("per-row", 5)])
def test_each_question_gives_what_its_command_does(hero, folder, question, rows):
    it = hero("maximize speed").set("strength", 11)
    if question != "top":
        it.option("question", question)
    if question == "per-row":
        it.option("within", 40)
    expect(it.rows).to_have_count(rows)
    assert it.download()[1] == it.command(folder, "--format=csv")


def test_a_front_is_a_plot_to_pick_from(hero):
    it = hero("maximize speed").option("question", "pareto")
    assert [it.control(f"{axis} axis").input_value() for axis in ("Vertical", "Horizontal")] == ["score", "score_2"]
    it.page.locator("circle:not(.chosen)").click()
    expect(it.page.locator(".card h3")).to_have_text(["arm Maul", "coat Cloak"])


def test_a_count_is_exact_and_all_is_cut_at_the_pages_limit(bench, folder):
    it = bench("pick x from 0..2 ** 62\nrequire x > 6").reaches("Done").option("question", "count")
    expect(it.page.locator("#count")).to_have_text(f"{2**62 - 7:,}")
    assert it.command(folder) == f"{2**62 - 7}\n"
    expect(it.option("question", "all").page.locator("caption")).to_contain_text("the first 10,000")
    expect(it.page.locator("option[value=pareto]")).to_be_disabled()


def test_a_team_follows_its_table_of_members(hero, folder):
    it = hero().option("question", "team")
    assert it.column("member") == ["First", "Second"]
    it.after(lambda: it.control("Add a column").select_option("strength")).set("strength of member 2", 1)
    it.after(it.button("Add member").click).option("by", "total")
    assert sorted(it.column("arm")) == ["Dirk", "Maul", "Sabre"]
    (folder / "members.csv").write_text(it.download("Download members")[1])
    assert it.download()[1] == it.command(folder, "--format=csv")
    it.rows.nth(1).click()
    expect(it.page.locator(".card h3").first).to_have_text(f"arm {it.column('arm')[1]}")
    it.after(lambda: it.drop("four.csv", b"name;strength\na;1,5\nb;\nc;\nd;\n", "#members"))
    expect(it.control("strength of member 1")).to_have_value("1.5")
    expect(it.page.locator("#no-rows")).to_contain_text("cannot all be served")
    assert it.after(it.button("Remove member 4").click).after(it.page.reload).column("member") == ["a", "b", "c"]


def test_a_member_cannot_read_a_model_outside_the_folder(hero, folder):
    (folder.parent / "secret.trm").write_text("pick x from 0..3\nmaximize x + 1")
    it = hero().option("question", "team")
    it.after(lambda: it.drop("team.csv", b"model\n../secret.trm\n", "#members"), "Failed")
    expect(it.page.locator("#notice")).to_contain_text("it is outside")


def test_a_games_team_starts_from_its_example(bench):
    it = bench().choose("star_rail/damage.trm").option("question", "team")
    expected = printed("team", "star_rail/damage", "--members=examples:/star_rail/team.csv", "--format=csv")
    assert it.download()[1] == expected
    expect(it.page.locator(".card")).to_have_count(6)


def test_a_time_limit_gives_the_best_and_the_bound(bench):
    it = bench("pick x: u64 from 0..2 ** 60\nmaximize x * 0x9E3779B97F4A7C15 >> 3").reaches("Searching")
    it.option("time-limit", 0.5, "Out of time")
    expect(it.facts).to_contain_text(re.compile(r"best \d+, bound \d+"))
    expect(it.page.locator("caption")).to_contain_text("Partial")


def test_a_press_chooses_a_row_that_is_replaced_before_the_release(bench):
    it = bench("pick x from 0..9\nmaximize x").reaches("Done")
    it.rows.nth(4).hover()
    it.page.mouse.down()
    it.button("score").evaluate("(heading) => heading.click()")
    it.page.mouse.move(0, 0)
    it.page.mouse.up()
    expect(it.page.locator("#why-title")).to_have_text("Explanation of #5")


@pytest.mark.parametrize(
    ("rule", "state"),
    [
        ("maximize spin(n)", "Searching"),
        ("show spin(n)", "Searching"),
        ("state y = n\nstep { y = spin(y) }\nuntil y < 0", "Iterating"),
    ],
)
def test_stop_ends_an_endless_loop(bench, rule, state):
    it = bench(ENDLESS_LOOP.replace("1000003 }", "1000003 + int(sin(x) * sin(x) * exp(cos(x))) }") + rule).reaches(
        state
    )
    it.button("Stop").click()
    expect(it.reaches("Stopped").page.locator("#troubles .error")).to_have_count(0)
    it.until(lambda: not it.is_busy())


def test_a_new_model_runs_in_a_coloured_editor_and_travels_in_a_link(bench):
    it = bench().reaches("Done")
    assert it.after(it.button("New").click).column("score")[0] == "99"
    expect(it.page.locator(".tok-keyword").first).to_have_text("param")
    expect(it.page.locator(".cm-lineNumbers .cm-gutterElement").last).to_have_text("7")
    link = it.write("pick z from 5..7").run().copied("Copy link")
    it.write("pick other from 0..3")
    assert it.after(lambda: it.page.goto(link)).column("z") == ["5", "6"]
    assert it.choose("untitled.trm").column("other") == ["0", "1", "2"]
