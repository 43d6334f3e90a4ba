"""What `auto` does with WebGPU."""

from test_endings import LONG

AS_HARDWARE = """Object.defineProperty(GPUAdapterInfo.prototype, "isFallbackAdapter", { get: () => false }), null"""
# It gives the back ends that have run a search until its 1,000th result, and the numbers of those.
ASK = """async (backend) => {
    const seen = new Set();
    const first = await model.top(1000, { backend, workers: 1, onProgress: (it) => seen.add(it.backend) });
    return [[...seen], first.map((it) => String(it.number)), first.summary.warnings.filter((it) => it.includes("GPU"))];
}"""


def test_a_long_search_tries_a_hardware_adapter_and_no_other(webgpu, open_package):
    page = open_package(webgpu)
    page.evaluate("async (text) => { window.model = await trommel.compile(text); }", LONG)
    seen, expected, _ = page.evaluate(ASK, "auto")
    assert seen == ["cpu"] and len(expected) == 1000
    page.workers[0].evaluate(AS_HARDWARE)
    seen, found, warnings = page.evaluate(ASK, "auto")
    assert "gpu" in seen and found == expected and not warnings
