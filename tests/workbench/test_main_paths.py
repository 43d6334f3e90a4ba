"""Each view from start to end. These also run in Firefox, and on the GPU."""

import pytest
from playwright.sync_api import expect
from test_graph_view import flat
from test_iterate_view import SET
from workbench import printed


@pytest.fixture(params=["cpu", "gpu"])
def backend(request):
    if request.param == "gpu":
        request.getfixturevalue("gpu")
    return request.param


def test_a_search(bench, folder, backend):
    rule = "param n = 9\npick x from 0..n\nlet twice = 2 * x\nmaximize twice * 7919 % 10007"
    it = bench(rule, "own.trm", [f"--backend={backend}"]).reaches("Done").set("n", 3000000)
    expect(it.page.locator("#device")).to_contain_text(backend)
    assert it.column("x") == [line.split(",")[2] for line in it.command(folder, "--format=csv").splitlines()[1:]]
    it.rows.nth(2).click()
    expect(it.page.locator("#explanation dd").nth(2)).to_have_text(str(2 * int(it.column("x")[2])))
    expect(it.write("pick x from 0..sise").page.locator(".culprit")).to_have_text("sise")


def test_a_picture(bench, folder, backend):
    it = bench(SET, "own.trm", [f"--backend={backend}"]).reaches("Done")
    it.after(it.page.locator("#picture").click).command(folder)
    assert it.control("span").input_value() == "1.5" and it.pixels("#picture") == it.pixels_of(folder / "own.png")


def test_a_graph(bench, backend):
    it = bench(flat(), "own.json", [f"--backend={backend}"]).reaches("Playing")
    it.control("gain").fill("2")
    it.until(lambda: it.pixels("#preview")[:4] == [255, 102, 0, 255])


def test_a_game(bench):
    it = bench().choose("genshin/damage.trm")
    it.after(lambda: it.control("reaction").select_option("vaporize"))
    best = printed("search", "genshin/damage", "--set=reaction=vaporize", "--format=csv").splitlines()[1].split(",")
    expect(it.page.locator(".card h3").first).to_have_text(f"flower {best[2]}")
