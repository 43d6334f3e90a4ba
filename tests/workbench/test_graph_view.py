import json

import pytest
from playwright.sync_api import expect
from workbench import EXAMPLES, printed


def flat(color="tint", **more):
    """A document that fills a small texture with one colour."""
    nodes = [
        {"id": "at", "op": "builtin_get", "name": "global_invocation_id"},
        {"id": "color", "op": "math_mul", "a": color, "b": "gain"},
        {"id": "put", "op": "texture_store", "tex": "out", "coords": "at.xy", "value": "color"},
    ]
    document = {
        "entryPoint": "main",
        "inputs": [
            {"id": "tint", "type": "float4", "default": [1, 0.2, 0, 1], "label": "<b>Tint"},
            {"id": "gain", "type": "float", "default": 1, "ui": {"min": 0, "max": 4}},
        ],
        "resources": [
            {"id": "out", "type": "texture2d", "format": "rgba8", "size": {"mode": "fixed", "value": [2, 2]}}
        ],
        "functions": [
            {
                "id": "main",
                "type": "cpu",
                "nodes": [{"id": "go", "op": "cmd_dispatch", "func": "f", "threads": [2, 2]}],
            },
            {"id": "f", "type": "shader", "nodes": nodes},
        ],
    }
    return json.dumps(document | more, indent=1)


def shows(it, color):
    pixel = "document.getElementById('preview').getContext('2d').getImageData(1, 1, 1, 1).data"
    it.page.wait_for_function(f"(color) => String({pixel}) === String(color)", arg=color)


def test_the_preview_follows_the_controls_also_while_paused(bench, folder):
    it = bench(flat(), "own.json")
    shows(it, [255, 51, 0, 255])
    assert it.page.locator("#wgsl").text_content() == printed("emit", folder / "own.json")
    it.page.locator("input[type=range]").last.fill("2")
    shows(it, [255, 102, 0, 255])
    it.button("Pause").click()
    it.reaches("Paused").control("<b>Tint.z").fill("0.1")
    shows(it, [255, 102, 51, 255])
    it.control("gain").fill("1")
    shows(it, [255, 51, 26, 255])
    it.control("gain").fill(".5")
    it.until(lambda: it.pixels("#preview")[3] == 128)
    it.control("gain").fill("much")
    expect(it.page.locator("#notice")).to_contain_text("gain cannot be much")


def test_time_moves_the_picture_until_it_is_stopped(bench):
    it = bench().choose("graphs/raymarch.json", "Playing")
    expect(it.facts).to_contain_text("frames a second")
    picture = "document.getElementById('preview').toDataURL()"
    it.page.wait_for_function(f"(first) => {picture} !== first", arg=it.page.evaluate(picture))
    it.button("Stop").click()
    expect(it.reaches("Stopped").button("Pause")).to_be_disabled()
    it.after(it.button("Run").click, "Playing")


def test_a_texture_input_takes_an_image(bench, folder):
    (folder / "flat.json").write_text(flat())
    printed("run", folder / "flat.json", "-o", folder / "flat.png")
    it = bench((EXAMPLES / "graphs/blur.json").read_text(), "blur.json").reaches("Playing")
    with it.page.expect_file_chooser() as chooser:
        it.button("Picture").click()
    chooser.value.set_files(folder / "flat.png")
    for again in (lambda: None, it.page.reload):
        again()
        shows(it, [255, 51, 0, 255])
        assert len(it.pixels("#preview")) == 2 * 2 * 4
    it.option("size", "320x180", "Playing").until(lambda: len(it.pixels("#preview")) == 180 * 180 * 4)


def test_a_fault_is_marked_at_its_node_or_its_line(bench):
    it = bench(flat("tnit"), "own.json").reaches("Failed")
    expect(it.page.locator("#troubles")).to_contain_text("tnit")
    expect(it.page.locator(".culprit").first).to_have_text('"color"')
    it.write(flat().replace('"float4",', '"float4";'))
    expect(it.page.locator(".culprit")).to_have_text(";")
    it.write(flat().replace('"default": 1,', '"default": "one",'))
    expect(it.page.locator(".culprit")).to_have_text('"gain"')
    it.write(flat().replace("rgba8", "rgba9"))
    expect(it.page.locator(".culprit")).to_have_text('"out"')


def test_a_broken_document_opens_and_leaves_no_trace_once_mended(bench):
    it = bench().reaches("Done")
    it.drop("broken.json", flat().replace('"float4",', '"float4";').encode())
    expect(it.reaches("Failed").page.locator(".culprit")).to_have_text(";")
    it.write(flat(resources=json.loads(flat().replace("2,", "0,"))["resources"])).button("Run").click()
    expect(it.page.locator("#notice")).to_contain_text("cannot be 0 x 2")
    shows(it.write(flat()).run("Playing"), [255, 51, 0, 255])
    expect(it.page.locator("#troubles button, .culprit, #notice:visible")).to_have_count(0)


def test_the_command_and_the_saved_picture_give_the_frame(bench, folder):
    it = bench(flat(), "own.json").reaches("Playing")
    it.control("<b>Tint.y").fill("0.6")
    shows(it, [255, 153, 0, 255])
    it.command(folder)
    assert (
        it.pixels_of(folder / "own-frame.png") == it.pixels_of(it.saved("Save picture").path()) == it.pixels("#preview")
    )


@pytest.mark.parametrize("function", [0, 1])
def test_stop_ends_a_frame_half_way(bench, function):
    document = json.loads(flat())
    own = document["functions"][function]
    own["localVars"] = [{"id": "x", "type": "float", "initialValue": 1}]
    own["nodes"] += [
        {"id": "outer", "op": "flow_loop", "count": 2_000_000_000, "exec_body": "inner"},
        {"id": "inner", "op": "flow_loop", "count": 9000, "exec_body": "set"},
        {"id": "next", "op": "math_sin", "val": "x"},
        {"id": "set", "op": "var_set", "var": "x", "val": "next"},
    ]
    it = bench(json.dumps(document), "own.json").reaches("Playing")
    it.until(lambda: it.is_busy() and it.is_busy())
    it.button("Stop").click()
    it.reaches("Stopped").until(lambda: not it.is_busy())
