"""A lost device, an abort and a closed tab leave nothing running."""

import time

import pytest

HASHES = """pick x: u32 from 0..400_000_000
let mixed = (x ^ x >> 7) * 0x9E3779B9
require (mixed ^ mixed >> 15) * 0x85EBCA6B < 9999"""
SET = """pick a from 0..300
pick b from 0..300
state x = u32(a * 300 + b)
step { x = (x ^ x >> 13) * 0x9E3779B9 + 1 }
until x < 2_000_000"""
# The first step of this search takes many seconds.
STUCK = """fn spin(seed) {
    var x = u64(seed) + 1
    while x != 0 {
        for turn in 0..60 { x = (x ^ x >> 9) * 0x9E3779B97F4A7C15 | 1 }
    }
    x
}
pick seed from 0..1000
require spin(seed) == 0"""
LONG = "pick x: u64 from 0..2 ** 62\nrequire (x ^ x >> 7) * 0x9E3779B97F4A7C15 % 1000003 == 5"

# It makes each device of a worker get lost after so many submissions.
LOSE = """(submissions) => {
    const { requestDevice } = GPUAdapter.prototype;
    GPUAdapter.prototype.requestDevice = async function (descriptor) {
        const device = await requestDevice.call(this, descriptor);
        const submit = device.queue.submit.bind(device.queue);
        let left = submissions;
        device.queue.submit = (work) => (submit(work), --left || device.destroy());
        return device;
    };
}"""
ASK = """async ([method, backend]) => {
    const stream = model[method]({ backend });
    const found = (await stream.collect()).map((it) => `${it.step} ${it.number}`);
    return [found, stream.summary.backend, stream.summary.warnings];
}"""


@pytest.mark.parametrize(("text", "method"), [(HASHES, "all"), (SET, "iterate")], ids=["search", "iteration"])
def test_a_lost_device_leaves_the_rest_to_the_cpu(webgpu, open_package, text, method):
    page = open_package(webgpu)
    page.evaluate("async (text) => { window.model = await trommel.compile(text); }", text)
    (worker,) = page.workers
    worker.evaluate(LOSE, 8)
    found, backend, warnings = page.evaluate(ASK, [method, "gpu"])
    assert backend == "cpu" and len(warnings) == 1 and "goes on with the CPU" in warnings[0]
    assert len(found) > 100 and found == page.evaluate(ASK, [method, "cpu"])[0]
    page.evaluate("trommel.closeIdleWorkers()")
    assert comes_to_rest(webgpu)
    assert (
        page.evaluate(
            "async (method) => (await model[method]({ backend: 'gpu', range: [0, 5000] }).collect()).summary.backend",
            method,
        )
        == "gpu"
    )
    page.close()


def comes_to_rest(browser):
    """Whether all the browser's processes soon take next to no time."""
    session = browser.new_browser_cdp_session()

    def spent():
        return {it["id"]: it["cpuTime"] for it in session.send("SystemInfo.getProcessInfo")["processInfo"]}

    for _ in range(10):
        before = spent()
        time.sleep(1)
        if sum(seconds - before.get(process, 0) for process, seconds in spent().items()) < 0.05:
            return True
    return False


@pytest.mark.parametrize("ending", ["abort", "close"])
@pytest.mark.parametrize(
    ("text", "backend"), [(LONG, "cpu"), (LONG, "gpu"), (STUCK, "cpu")], ids=["shared", "gpu", "stuck"]
)
def test_nothing_runs_on(webgpu, open_package, text, backend, ending):
    page = open_package(webgpu)
    page.evaluate(
        """async ([text, backend]) => {
            const [model, control] = [await trommel.compile(text), new AbortController()];
            const onProgress = (progress) => (window.progress = progress);
            const counting = model.count({ backend, signal: control.signal, workers: 2, onProgress });
            window.abort = () => (control.abort(), counting.catch((error) => error.name));
        }""",
        [text, backend],
    )
    if text == STUCK:
        page.wait_for_timeout(1000)
    else:
        page.wait_for_function("window.progress?.workers === 2 || window.progress?.backend === 'gpu'")
    if ending == "abort":
        assert page.evaluate("abort()") == "AbortError"
    else:
        page.close()
    assert comes_to_rest(webgpu)
    assert page.is_closed() or not page.workers
    page.close()
