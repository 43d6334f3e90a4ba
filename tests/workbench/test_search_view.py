import re

import pytest
from playwright.sync_api import expect
from workbench import EXAMPLES, printed

ENDLESS = """param bits = 60
pick seed: u64 from 0..2 ** bits
let mixed = seed * 0x9E3779B97F4A7C15
maximize (mixed ^ mixed >> 29) * 77777"""
SHOP = 'table shop = "shop.csv"\npick item from shop\nmaximize item.joy\nshow item.note'


def test_a_changed_param_gives_the_results_of_the_command(bench):
    it = bench().reaches("Done")
    expect(it.rows).to_have_count(100)
    it.set("min_speed", 150)
    expected = printed("search", EXAMPLES / "relics.trm", "--set=min_speed=150", "--top=100", "--format=csv")
    assert it.download() == ("relics.csv", expected)
    assert it.column("head") == [line.split(",")[2] for line in expected.splitlines()[1:]]
    assert min(map(float, it.column("speed"))) >= 150


def test_rows_sort_by_value_and_explain_themselves(bench, folder):
    it = bench("pick x from -12..12\nlet twice = 2 * x\nrequire x != 0\nminimize abs(twice - 3)\nshow twice")
    it.reaches("Done").button("x").click()
    assert it.column("x") == [str(x) for x in range(-12, 12) if x]
    it.page.keyboard.press("Enter")
    assert it.column("x")[:2] == ["11", "10"]
    it.rows.nth(1).click()
    expect(it.page.locator("#explanation dd").first).to_have_text("22")
    lines = printed("explain", folder / "own.trm", "--number=22").splitlines()
    assert it.page.locator("#explanation dl > *").all_text_contents() == re.split(r"\s{2,}|\n", "\n".join(lines))
    it.page.keyboard.press("ArrowDown")
    expect(it.page.locator("#explanation dd").first).to_have_text("21")


def test_the_plot_places_each_result_by_two_shown_values(bench):
    it = bench("pick x from 0..5\nmaximize x\nshow across = x * x, up = -x").reaches("Done")
    dots = it.page.locator("circle").evaluate_all(
        "(all) => all.map((it) => [it.cx.baseVal.value, it.cy.baseVal.value])"
    )
    # The chosen one is drawn last, on top.
    dots = [dots[-1], *dots[:-1]]
    (right, bottom), (left, top) = dots[0], dots[-1]
    shares = [[(x - left) / (right - left), (y - top) / (bottom - top)] for x, y in dots]
    assert left < right and top < bottom
    assert shares == [pytest.approx([x * x / 16, x / 4], abs=1e-3) for x in (4, 3, 2, 1, 0)]
    it.page.locator("circle").nth(1).click()
    expect(it.page.locator("tr[aria-current] td").first).to_have_text("3")


def test_a_stopped_run_is_partial_and_the_next_starts_afresh(bench, folder):
    it = bench(ENDLESS).reaches("Searching")
    expect(it.facts).to_have_text(re.compile(r"0\.0% of 1\.2e18 covered · .* a second · .* years left"))
    expect(it.rows).to_have_count(100)
    it.page.keyboard.press("Escape")
    expect(it.reaches("Stopped").page.locator("caption")).to_contain_text("Partial")
    assert it.download()[0] == "own-partial.csv"

    rows_just_after_a_click = "(run) => (run.click(), document.querySelectorAll('tbody tr').length)"
    assert it.button("Run").evaluate(rows_just_after_a_click) == 0
    expect(it.rows).to_have_count(100)
    it.set("bits", 5)
    expect(it.page.locator("caption")).to_have_count(0)
    assert it.download() == (
        "own.csv",
        printed("search", folder / "own.trm", "--set=bits=5", "--top=99", "--format=csv"),
    )


def test_closing_the_page_stops_its_job(bench):
    it = bench(ENDLESS)
    expect(it.rows).to_have_count(100)
    assert it.is_busy()
    it.page.close()
    assert not all(it.is_busy() for _ in range(60))
    assert it.process.poll() is None


def test_a_broken_model_is_marked_in_place_and_runs_once_mended(bench):
    it = bench('pick size from 0..9\nlet emoji = "🎲é"; maximize sise + 1').reaches("Failed")
    expect(it.page.locator(".culprit.cm-lintRange-error")).to_have_text("sise")
    expect(it.page.locator("#troubles")).to_contain_text("did you mean `size`?")
    it.page.locator("#troubles button").click()
    it.page.keyboard.type("size")
    expect(it.page.locator("#troubles button")).to_have_count(0)
    it.after(lambda: it.page.keyboard.press("Control+Enter"))
    assert it.column("score")[0] == "9"


def test_a_bad_value_or_an_empty_answer_names_its_cause(bench):
    it = bench("param least = 3\npick x from 0..9\nrequire x >= least").reaches("Done")
    expect(it.set("least", "3 +", "Failed").page.locator("#notice")).to_contain_text("cannot set `least`")
    expect(it.rows).to_have_count(0)
    expect(it.set("least", 50).page.locator("#no-rows")).to_contain_text("x >= least")
    expect(it.page.locator("#troubles .error")).to_have_count(0)


def test_each_kind_of_param_has_its_control(bench):
    params = 'param n = 4 # how many\nparam odd = false\nparam tag = "a"\nparam more = [0]\n'
    it = bench(params + "pick x from 0..n\nrequire x % 2 == int(odd)\nshow tag, y = x + sum(more)").reaches("Done")
    expect(it.page.locator("#controls")).to_contain_text("how many")
    it.after(lambda: it.control("n").press("Shift+ArrowUp")).after(it.control("odd").check)
    it.set("tag", "b c").set("more", "[100, 1000]")
    assert (it.column("y"), it.column("tag")) == ([str(1100 + x) for x in range(1, 14, 2)], ["b c"] * 7)
    assert it.after(it.button("Reset").click).column("y") == ["0", "2"]


def test_a_used_file_has_controls_and_a_subset_shows_its_items(bench, folder):
    (folder / "rule.trm").write_text("param total = 5\nmatrix m = [[i * j for j in 0..5] for i in 0..5]")
    it = bench('use "rule.trm"\npick bag[..] from 1..5\nrequire sum(bag) == total\nshow code = hex(m[4][4] + len(bag))')
    assert it.reaches("Done").column("bag") == ["2, 3", "1, 4"]
    assert (it.set("total", 9).column("bag"), it.column("code")) == (["2, 3, 4"], ["0x13"])


def test_edits_and_values_outlast_a_reload_and_a_new_default_wins(bench):
    it = bench("param n = 2\npick x from 0..n").reaches("Done").set("n", 3)
    it.write("param n = 2\npick y from 0..n")
    assert it.download("Download") == ("own.trm", "param n = 2\npick y from 0..n")
    assert it.after(it.page.reload).column("y") == ["0", "1", "2"]
    it.write("param n = 1\npick y from 0..n")
    assert it.after(it.button("Run").click).column("y") == ["0"]


def test_a_dropped_table_replaces_the_models_and_stays_text(bench, folder):
    (folder / "shop.csv").write_text("name,joy,note\nplain,1,x\n")
    it, markup = bench(SHOP).reaches("Done"), "<img src=x onerror=alert(1)>"
    table = f"name;joy;note;<b>\r\n{markup};2,5;=1+1;<i>\r\nplain;1;&lt;\r\n".encode("utf-16")
    it.after(lambda: it.drop("<b>mine.csv", table))
    assert (it.column("item"), it.column("item.note")) == ([markup, "plain"], ["=1+1", "&lt"])
    it.rows.first.click()
    expect(it.page.locator(".card")).to_contain_text("<b><i>")
    expect(it.page.locator("main img, main b, main i")).to_have_count(0)
    assert ",'=1+1" in it.download()[1]


def test_a_dropped_inventory_finds_the_model_that_it_fits(bench):
    it = bench().reaches("Done")
    it.after(lambda: it.drop("export.json", (EXAMPLES / "star_rail/export.json").read_bytes()))
    expect(it.page.locator("#menu option:checked")).to_have_text("star_rail/damage.trm")
    table = f"--table=relics={EXAMPLES / 'star_rail/export.json'}#max-level"
    expected = printed("search", "star_rail/damage", table, "--top=100", "--format=csv")
    assert it.download()[1] != expected
    assert it.after(it.page.get_by_label("top level").check).download()[1] == expected
    it.control("Find an input").fill("N_SP")
    expect(it.page.locator(".control:visible")).to_have_text(["min_spd"])
    it.control("Find an input").fill("")
    expect(it.choose("star_rail/shield.trm").control("relics")).to_have_text("export.json")
    it.after(lambda: it.drop("good.json", (EXAMPLES / "genshin/export.json").read_bytes()))
    expect(it.page.locator("#menu option:checked")).to_have_text("genshin/damage.trm")


def test_a_dropped_model_opens_and_a_file_without_a_place_is_refused(bench):
    it = bench().reaches("Done")
    it.after(lambda: it.drop("new.trm", "pick z from 5..7\r\n".encode("utf-8-sig")))
    assert it.column("z") == ["5", "6"]
    it.drop("some.csv", b"a\n1\n")
    expect(it.page.locator("#notice")).to_contain_text("some.csv fits no table of new.trm")


def test_every_example_is_in_the_menu_and_runs_in_a_narrow_window(bench):
    it = bench("pick x from 0..3")
    it.reaches("Done").page.set_viewport_size({"width": 360, "height": 700})
    for path in [*EXAMPLES.rglob("*.trm"), *EXAMPLES.glob("graphs/*.json")]:
        name = path.relative_to(EXAMPLES).as_posix()
        if "/parts/" in name:
            continue
        it.starts(lambda name=name: it.page.locator("#menu").select_option(label=name))
        expect(it.facts).to_have_text(re.compile("candidates|finished|time"))
        expect(it.page.locator("#troubles button")).to_have_count(0)
        assert it.page.evaluate("document.documentElement.scrollWidth") <= 360, name


def test_the_theme_follows_the_system_until_it_is_switched(bench):
    def is_dark():
        color = it.page.evaluate("getComputedStyle(document.body).backgroundColor")
        return sum(map(int, re.findall(r"\d+", color))) < 200

    it = bench().reaches("Done")
    assert not is_dark()
    it.page.emulate_media(color_scheme="dark")
    assert is_dark()
    it.page.locator("#theme").press("Enter")
    it.after(it.page.reload)
    assert not is_dark()
