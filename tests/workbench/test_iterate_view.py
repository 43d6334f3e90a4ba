import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect
from workbench import printed

GRID = "pick row from 0..60\npick column from 0..80\n"
ESCAPE = "state z = [0.0, 0.0]\nstep { z = [z[0] * z[0] - z[1] * z[1] + a, 2 * z[0] * z[1] + b] }\nuntil sum(z * z) > 4"
# It takes long enough to arrive in several parts.
SLOW = GRID + "state left = (row * 37 + column * 11) % 90 * 9000\nstep { left -= 1 }\nuntil left <= 0\nshow row + 0.5"
RECORD_PAINTS = """
    window.paints = [];
    const paint = CanvasRenderingContext2D.prototype.putImageData;
    CanvasRenderingContext2D.prototype.putImageData = function (image, ...place) {
        window.paints.push([...image.data.filter((_, at) => at % 4 === 2)]);
        paint.call(this, image, ...place);
    };
"""


@pytest.mark.parametrize("color", ["step", "row + 0.5"])
def test_the_canvas_receives_whole_steps_in_rising_order(bench, folder, color):
    frames = []

    def watch(page):
        page.add_init_script(RECORD_PAINTS)
        page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))

    it = bench(SLOW, before=watch).reaches("Done")
    it.after(lambda: it.page.locator("#color").select_option(color))
    frames.clear()
    it.page.evaluate("paints.length = 0")
    it.after(lambda: (it.page.locator("#steps").fill("700000"), it.page.keyboard.press("Tab")))

    pixels = np.frombuffer(b"".join(frame for frame in frames if isinstance(frame, bytes)), "<u4, <u4, <f4, <u8")
    expected = printed("iterate", folder / "own.trm", "--max-steps=700000", "--format=jsonl").splitlines()
    expected = [(line["step"], int(line["number"]), line["show"]["row + 0.5"]) for line in map(json.loads, expected)]
    assert pixels[["f0", "f1", "f2"]].tolist() == [
        (step, number, step if color == "step" else shown) for step, number, shown in expected
    ]
    assert (np.diff(pixels["f0"].astype(int)) >= 0).all()

    # Each picture on the way has every pixel up to some step and no other, so no stripes.
    steps = np.full(60 * 80, np.inf)
    steps[pixels["f1"]] = pixels["f0"]
    paints = np.array(it.page.evaluate("paints")) > 0
    assert len(paints) > 1 and paints[-1].sum() == len(pixels)
    assert all(steps[painted].max() < steps[~painted].min() for painted in paints)
    expect(it.facts).to_contain_text(f"step 700,000 of 700,000 · {60 * 80 - len(pixels)} left")


VIEWS = {
    "a middle and a span": (
        "param x = -0.75\nparam y = 0.0\nparam span = 3.0\nparam unused = 7.5",
        "x + span * (column / 80 - 0.5)",
        "y - span * (row / 80 - 0.4)",
    ),
    "two corners": (
        "param low = [-2, -1]\nparam high = [1, 1]",
        "low[0] + (high[0] - low[0]) * column / 80",
        "high[1] - (high[1] - low[1]) * row / 60",
    ),
    "a logarithm": (
        "param at = [-0.75, 0.1]\nparam depth = 5",
        "at[0] + (column - 40) * 2.0 ** -depth",
        "at[1] + (row - 30) * 2.0 ** -depth",
    ),
    "a deep magnification": (
        "param power = 1e10\nparam x = -0.743643887037\nparam y = 0.131825904205",
        "x + (column - 40) / power",
        "y + (row - 30) / power",
    ),
}


@pytest.mark.parametrize("view", VIEWS)
def test_a_click_zooms_whatever_the_params_are(bench, view):
    def value(name):
        fields = it.page.get_by_label(re.compile(rf"^{name}(\[\d\])?$")).all()
        return json.loads(fields[0].input_value()) if len(fields) == 1 else [float(it.input_value()) for it in fields]

    def place(column, row):
        values = {name: value(name) for name in re.findall(r"param (\w+)", params)}
        return np.array([eval(axis, values | {"column": column, "row": row}) for axis in (a, b)])

    params, a, b = VIEWS[view]
    it = bench(f"{params}\n{GRID}let a = {a}\nlet b = {b}\n{ESCAPE}").reaches("Done")
    canvas, before, pixel = it.page.locator("#picture"), place(20, 45), place(21, 46) - place(20, 45)
    size = canvas.bounding_box()
    spot = {"x": size["width"] * 20.5 / 80, "y": size["height"] * 45.5 / 60}
    for modifiers, scale in [([], 0.5), ([], 0.25), (["Shift"], 0.5)]:
        it.after(lambda modifiers=modifiers: canvas.click(position=spot, modifiers=modifiers))
        assert (place(20, 45) - before) / pixel == pytest.approx([0, 0], abs=0.2)
        assert (place(70, 5) - before) / pixel == pytest.approx([50 * scale, -40 * scale], abs=0.2)
    it.after(it.button("Zoom in").click)
    assert (place(70, 5) - before) / pixel == pytest.approx([12.5, -10], abs=0.2)


def test_a_picture_without_such_params_says_so(bench):
    it = bench(f"param a = 0.1\n{GRID}let b = row / 30 + column / 99\n{ESCAPE}").reaches("Done")
    it.page.locator("#picture").click()
    expect(it.page.locator("#notice")).to_contain_text("Cannot zoom")
    expect(it.control("a")).to_have_value("0.1")


def test_a_run_without_a_limit_can_be_stopped(bench):
    it = bench(GRID + "state x = row\nstep { x = x * 3 % 1000003 }\nuntil x == 0").reaches("Done")
    it.after(lambda: (it.page.locator("#steps").fill(""), it.page.keyboard.press("Tab")), "Iterating")
    expect(it.facts).to_contain_text("4,720 left · 80 finished")
    it.button("Stop").click()
    assert it.reaches("Stopped").pixels("#picture")[80 * 4 :] == [0, 0, 0, 255] * 4720
    assert all(it.pixels("#picture")[2 : 80 * 4 : 4])


def test_a_model_that_is_no_grid_lists_the_first_to_finish(bench, folder):
    it = bench(
        "pick n from 1..999\nstate x = n\nstep { x = if x % 2 == 0 { x // 2 } else { 3 * x + 1 } }\nuntil x == 1"
    )
    assert it.reaches("Done").download()[1] == printed("iterate", folder / "own.trm", "--top=100", "--format=csv")
    assert it.column("n")[:5] == ["1", "2", "4", "8", "16"]


PLANE = "param x = -0.75\nparam y = 0.1\nparam span = 3.0\n" + GRID
A, B = "x + span * ((column + 0.5) / 80 - 0.5)", "y - span * ((row + 0.5) / 80 - 0.375)"
SET = f"{PLANE}let a = {A}\nlet b = {B}\n{ESCAPE}\nshow smooth = log(sum(z * z))"


def numbers(it, *names):
    return [float(it.control(name).input_value()) for name in names]


@pytest.mark.parametrize("color", ["step", "smooth"])
def test_the_canvas_and_the_saved_picture_equal_the_commands_image(bench, folder, color):
    it = bench(SET).reaches("Done").option("steps", 300).option("color", color)
    it.command(folder)
    expected = it.pixels_of(folder / "own.png")
    assert len(set(expected)) > 50 and it.pixels("#picture") == expected
    assert it.pixels_of(it.saved("Save picture").path()) == expected


def test_the_readout_is_exact(bench):
    shown = (
        "show big = u64(2) ** 63 + u64(column) + 1, ratio = column / column, part = 7 // column, low = -(2 ** 53) - 1"
    )
    it = bench(f"{GRID}state n = row\nstep {{ n += 1 }}\nuntil n != 59 and n < 60\n{shown}").reaches("Done")
    box = it.page.locator("#picture").bounding_box()
    for color, row, told in [
        ("big", 0, f"big {2**63 + 1}"),
        ("ratio", 0, "ratio NaN"),
        ("part", 0, "part is a fault"),
        ("low", 0, f"low {-(2**53) - 1}"),
        ("step", 59, "not finished"),
    ]:
        it.option("color", color).page.mouse.move(0, 0)
        it.page.mouse.move(box["x"] + box["width"] * 0.8 / 80, box["y"] + box["height"] * (row + 0.5) / 60)
        expect(it.page.locator("#pixel")).to_have_text(f"row {row}, column 0: {told}")


BYSTANDERS = {
    "a start value": f"state z = [other, 0.0]\nstep {{ z = z * z + [{A}, {B}] }}",
    "a time step": f"state z = [0.0, 0.0]\nstep {{ z += other * ([{A}, {B}] - z * z) }}",
    "a seed": f"state die = other * 100 + row * 80 + column\nstate z = [{A}, {B}]\nstep {{ z *= 1 + die % 3 }}",
    "a time step beside names": f"let a = {A}\nlet b = {B}\nstate z = other * [a, b]\nstep {{ z += other * z }}",
}


@pytest.mark.parametrize("kind", BYSTANDERS)
def test_a_zoom_changes_only_the_view(bench, kind):
    it = bench(f"param other = 0.25\n{PLANE}{BYSTANDERS[kind]}\nuntil sum(z * z) > 4").reaches("Done")
    size = it.page.locator("#picture").bounding_box()
    spot = {"x": size["width"] * 20.5 / 80, "y": size["height"] * 45.5 / 60}
    it.after(lambda: it.page.locator("#picture").click(position=spot))
    expected = [0.25, -0.75 + 1.5 * (20.5 / 80 - 0.5), 0.1 - 1.5 * (45.5 / 80 - 0.375), 1.5]
    assert numbers(it, "other", "x", "y", "span") == pytest.approx(expected, rel=1e-6)


def test_quick_zooms_all_count_keep_the_middle_and_can_be_undone(bench):
    it = bench(SET).reaches("Done")
    it.button("Zoom in").evaluate("(button) => { for (let turn = 0; turn < 10; turn++) button.click(); }")
    it.until(lambda: numbers(it, "span") == pytest.approx([3 / 1024]))
    assert numbers(it.reaches("Done"), "x", "y") == [-0.75, 0.1]
    assert numbers(it.after(it.button("Undo zoom").click), "span") == pytest.approx([3 / 512])
    it.button("Undo zoom").evaluate("(button) => { for (let turn = 0; turn < 9; turn++) button.click(); }")
    expect(it.button("Undo zoom")).to_be_disabled()
    expect(it.button("Reset")).to_be_disabled()


def test_a_link_and_a_reload_restore_the_view(bench):
    def view():
        options = [it.page.locator(f"#{name}").input_value() for name in ("steps", "color", "precision")]
        return options, numbers(it, "span"), it.pixels("#picture")

    it = bench(SET).reaches("Done").option("steps", 77).option("color", "smooth").option("precision", "single")
    it.after(it.button("Zoom in").click)
    before, link = view(), it.copied("Copy link")
    assert before[:2] == (["77", "smooth", "single"], [1.5])
    it.after(it.page.reload)
    assert view() == before
    it.after(it.button("Reset").click).option("steps", 5).choose("gear_train.trm")
    it.after(lambda: it.page.goto(link))
    assert view() == before
