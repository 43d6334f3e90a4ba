"""Nothing that the user has made is lost, and nothing old is shown as new."""

from playwright.sync_api import expect
from workbench import EXAMPLES

SHOP = 'param least = 0\ntable shop = "shop.csv"\npick item from shop where joy >= least\nmaximize item.joy'
TWO_TABLES = "table hats\ntable boots\npick hat from hats\npick boot from boots where size > 0\nmaximize hat.brim"


def test_settings_outlast_any_edit_that_leaves_their_declarations(bench, folder):
    (folder / "shop.csv").write_text("name,joy\nown,9\n")
    it = bench(SHOP).reaches("Done")
    it.after(lambda: it.drop("mine.csv", b"name,joy\na,1\nb,5\nc,7\n")).set("least", 4)
    for half_typed in (SHOP.replace("param", "# param"), "pick x from 0..", "pick x from 0..3"):
        with it.page.expect_response(lambda response: response.url.endswith("check")):
            it.write(half_typed)
    assert it.write(f"# A note.\n{SHOP.replace('maximize', 'minimize')}").run().column("item") == ["b", "c"]
    assert it.after(it.page.reload).column("item") == ["b", "c"]


def test_an_export_and_its_limits_outlast_an_edit(bench):
    it = bench().reaches("Done")
    it.after(lambda: it.drop("mine.json", (EXAMPLES / "star_rail/export.json").read_bytes())).set("min_spd", 140)
    it.text.press("Control+End")
    it.page.keyboard.type("show def")
    assert min(map(float, it.run().column("spd"))) >= 140 and it.column("def")
    expect(it.control("relics")).to_have_text("mine.json")


def test_a_newer_file_is_shown_and_the_edit_is_kept_beside_it(bench, folder):
    it = bench("pick x from 0..2").reaches("Done")
    it.page.on("dialog", lambda dialog: dialog.accept())
    (folder / "own.trm").write_text("pick x from 0..3")
    assert len(it.after(it.page.reload).column("x")) == 3
    it.write("pick y from 0..5")
    (folder / "own.trm").write_text("pick x from 0..4")
    assert len(it.after(it.page.reload).column("x")) == 4
    expect(it.page.locator("#alerts")).to_contain_text("own.trm has changed on disk")
    assert len(it.after(it.page.reload).choose("own (your edit)").column("y")) == 5


def test_the_page_and_its_edit_outlast_their_file(bench, folder):
    it = bench("pick x from 0..2").reaches("Done").write("pick y from 0..5")
    it.page.on("dialog", lambda dialog: dialog.accept())
    (folder / "own.trm").rename(folder / "other.trm")
    assert len(it.after(it.page.reload).column("y")) == 5
    expect(it.page.locator("#alerts")).to_contain_text("cannot read own.trm")
    expect(it.choose("gear_train.trm").rows).to_have_count(100)
    (folder / "other.trm").rename(folder / "own.trm")
    assert len(it.after(it.page.reload).choose("own.trm").column("y")) == 5


def test_a_full_storage_is_told_of_until_there_is_room(bench):
    it = bench("pick x from 0..2").reaches("Done")
    it.page.evaluate("""() => {
        for (let size = 1 << 22, key = 0; size; ) {
            try { sessionStorage.setItem(key++, "x".repeat(size)); } catch { size >>= 1; }
        }
    }""")
    expect(it.write("pick longer from 0..3").page.locator("#alerts")).to_contain_text("storage is full")
    it.page.evaluate("sessionStorage.clear()")
    expect(it.write("pick y from 0..3").page.locator("#alerts")).to_be_empty()


def test_an_explanation_is_of_this_run_and_of_the_data_that_it_searched(bench, folder):
    (folder / "shop.csv").write_text("name,joy\na,1\nb,5\n")
    it = bench(SHOP).reaches("Done")
    card = it.page.locator(".card")
    expect(card).to_have_text("item bjoy5")
    (folder / "shop.csv").write_text("name,joy\nc,8\nd,7\n")
    it.rows.nth(1).click()
    expect(card).to_have_text("item ajoy1")
    expect(it.page.locator("#why-title")).to_have_text("Explanation of #2")
    it.run()
    expect(card).to_have_text("item cjoy8")
    it.write("pick").button("Run").click()
    expect(it.reaches("Failed").page.locator(".card, tbody tr, #explanation dd")).to_have_count(0)
    it.write(SHOP).run()
    expect(it.page.locator("#troubles button, .culprit, #notice:visible")).to_have_count(0)


def test_a_sort_stays_with_its_model(bench):
    it = bench("param n = 3\npick x from 0..n\nmaximize x").reaches("Done")
    it.button("score").click()
    assert it.set("n", 4).column("#") == ["4", "3", "2", "1"]
    assert it.choose("gear_train.trm").column("#")[:3] == ["1", "2", "3"]


def test_a_table_finds_its_place_by_its_columns_whatever_else_is_wrong(bench):
    it = bench(TWO_TABLES).reaches("Failed")
    it.drop("a.csv", b"Size\n40\n")
    expect(it.control("boots")).to_have_text("a.csv")
    it.drop("b.csv", b"colour\nred\n")
    expect(it.page.locator("#notice")).to_contain_text(
        "b.csv fits no table of own.trm; for hats it lacks the columns brim"
    )
    assert it.after(lambda: it.drop("c.csv", b"brim\n7\n")).column("score") == ["7"]


def test_a_gpus_recovery_stays_on_the_page(bench, gpu):
    it = bench("pick x from 0..3000000\nmaximize x * 7919 % 10007", "own.trm", ["--backend=gpu", "--mishap=loss=0"])
    assert it.reaches("Done").column("score")[0] == "10006"
    it.write("pick y from 0..3").until(lambda: it.page.locator("#notice").is_visible())
    expect(it.page.locator("#cautions")).to_contain_text("GPU")
