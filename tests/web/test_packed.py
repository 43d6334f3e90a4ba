"""The packed package, in a fresh project."""

import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect
from web import ROOT
from workbench import EXAMPLES, printed

MOST_BYTES = 2_000_000


def run(folder, *words):
    return subprocess.run(words, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    packed = run(folder, "npm", "pack", "--silent", ROOT / "js").strip()
    (folder / "package.json").write_text('{"type": "module", "private": true}')
    run(folder, "npm", "install", "--silent", f"./{packed}", "vite@7", "typescript@5")
    return folder


def test_the_download_is_small(project):
    (packed,) = project.glob("*.tgz")
    assert packed.stat().st_size < MOST_BYTES


def test_vite_builds_the_page_of_the_manual(project, browser, host):
    (project / "index.html").write_text(
        re.search(r"```html\n(.*?)```", (ROOT / "docs/javascript.md").read_text(), re.S)[1]
    )
    run(project, "npx", "vite", "build")
    page, export = browser.new_page(), EXAMPLES / "star_rail/export.json"
    page.goto(host(project / "dist"))
    page.locator("input").set_input_files(export)
    best = printed("search", "star_rail/damage", f"--table=relics={export}", "--set=character=Seele", "--format=csv")
    expect(page.locator("li")).to_have_count(10)
    score, boots = page.locator("li").first.inner_text().split(", with boots ")
    assert float(score) == float(best.splitlines()[1].split(",")[1]) and boots in best.splitlines()[1]


def test_node_imports_it_and_its_types_check(project):
    program = """import { compile } from "trommel-search";
        console.log(String(await (await compile("pick x from 0..1000\\nrequire x % 7 == 0")).count()));"""
    assert run(project, "node", "--input-type=module", "--eval", program) == "143\n"
    shutil.copy(ROOT / "js/tests/types.ts", project)
    run(project, "npx", "tsc", "--noEmit", "--strict", "--target", "es2022", "--module", "nodenext", "types.ts")
