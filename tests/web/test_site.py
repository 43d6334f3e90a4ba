"""The workbench as a static site."""

import pytest
from playwright.sync_api import expect
from test_endings import STUCK
from web import SITE
from workbench import EXAMPLES, Workbench, printed

COUNT_RUNS = """{
    const { postMessage } = Worker.prototype;
    Worker.prototype.postMessage = function (message) {
        if (message.request === "benchRun") window.name += ".";
        postMessage.call(this, message);
    };
}"""


@pytest.fixture
def site(browser, host):
    """It must raise no error, and send nothing anywhere."""
    context, url, mishaps = browser.new_context(viewport={"width": 1400, "height": 860}), host(SITE), []
    page = context.new_page()
    page.on("pageerror", lambda error: mishaps.append(error))
    is_own = lambda request: request.method == "GET" and request.url.startswith((url, "data:", "blob:"))  # noqa: E731
    page.on("request", lambda request: is_own(request) or mishaps.append(request.url))
    page.add_init_script(COUNT_RUNS)
    page.goto(url)
    yield Workbench(page, None).reaches("Done")
    context.close()
    assert not mishaps


def test_an_export_gives_builds_and_outlasts_a_reload(site, tmp_path):
    export = tmp_path / "mine.json"
    export.write_text((EXAMPLES / "star_rail/export.json").read_text().replace('"level": 15', '"level": 12'))
    site.choose("star_rail/damage.trm")
    site.after(lambda: site.page.locator("#chooser").set_input_files(export))
    best = printed("search", "star_rail/damage", f"--table=relics={export}", "--top=100", "--format=csv")
    assert best != printed("search", "star_rail/damage", "--top=100", "--format=csv")
    expected = f"{best.splitlines()[1].split(',')[1]}"
    for _ in range(2):
        expect(site.page.locator(".card")).to_have_count(6)
        assert float(site.column("score")[0]) == pytest.approx(float(expected), rel=1e-5)
        site.after(site.page.reload)


def test_a_picture_fills_in(site):
    site.choose("julia.trm")
    assert len(set(site.pixels("#picture"))) > 20


def test_stop_ends_an_endless_loop_and_the_next_run_works(site):
    site.write(STUCK).starts(lambda: site.text.press("Control+Enter"))
    site.page.locator("#stop").click()
    expect(site.page.locator("#stop")).to_be_disabled()
    site.write("pick x from 0..9\nmaximize x * (7 - x)").after(lambda: site.text.press("Control+Enter"))
    assert site.column("x")[:2] == ["3", "4"]
