"""The acceptance cases give the command's answers to the last bit, if they lie beside the project."""

import base64
import json

import pytest
from web import ROOT
from workbench import printed

SUITE = ROOT.parent / "shared"
STAGES = ["search", "prune", "keys", "questions", "iterate", "language", "faults"]
ALL = {
    f"{stage}/{path.stem}": json.loads(path.read_text())
    for stage in STAGES
    for path in SUITE.glob(f"cases/{stage}/*.json")
}
CASES = {name: case for name, case in sorted(ALL.items()) if "run" in case and not case.get("heavy")}

# A long list comes as the digest that its case has, of the step and the number of each result.
RUN = """async ([words, isLong]) => {
    const { runCommand } = await import("./tests/command.js");
    const read = async (path) => {
        const contents = await readSuite(path);
        return contents && Uint8Array.from(atob(contents), (letter) => letter.charCodeAt(0));
    };
    const outcome = await runCommand(trommel, words, read);
    if (!isLong) return outcome;
    const line = ({ step, number }) => (step === undefined ? `${number}\\n` : `${step} ${number}\\n`);
    const text = outcome.stdout.split("\\n").slice(0, -1).map((it) => line(JSON.parse(it))).join("");
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text)));
    return { ...outcome, stdout: Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("") };
}"""


def read(path):
    return base64.b64encode((SUITE / path).read_bytes()).decode() if (SUITE / path).is_file() else None


@pytest.fixture(scope="module", params=["cpu", "gpu"])
def engine(request, open_package):
    page = open_package(request.getfixturevalue("webgpu" if request.param == "gpu" else "browser"))
    page.expose_function("readSuite", read)
    return page, request.param


def lines(text):
    """JavaScript's numbers do not tell 2 from 2.0, and its large integers come as text."""
    exact = lambda digits: float(digits) if abs(int(digits)) < 2**53 else digits  # noqa: E731
    return [json.loads(line, parse_int=exact) for line in text.splitlines()]


@pytest.mark.parametrize("name", CASES)
def test_a_case(engine, name):
    (page, backend), case = engine, CASES[name]
    if backend == "gpu" and "baseline" not in case.get("backends", ["baseline"]):
        pytest.skip("it is not for WebGPU's baseline")
    words = [*case["run"], *(["--no-prune"] if name.startswith("search/") else [])]
    expect = case["expect"]
    is_long = expect.get("lines", 0) > 100_000
    ours = page.evaluate(RUN, [[*words, "--backend", backend], is_long])
    assert ours["status"] == expect.get("exit", 0), ours["stderr"]
    assert all(word in ours["stderr"] for word in expect.get("mentions", []))
    assert "goes on with the CPU" not in ours["stderr"]
    if is_long:
        assert ours["stdout"] == expect["sha256"]
    elif "count" in expect:
        assert json.loads(ours["stdout"]) == str(expect["count"])
    elif ours["status"] == 0:
        assert lines(ours["stdout"]) == lines(printed(*words, "--backend=cpu", "--format=jsonl", folder=SUITE))
