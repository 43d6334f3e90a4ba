"""Grows a loop's turns, an array's length and a rule's size, and prints what an operation costs at each size.

python3 benches/growth.py TROMMEL BACKEND
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

# Powers of two, and the sizes just past those at which the compiler changes its method.
SIZES = [8, 16, 17, 32, 33, 64, 65, 128, 256, 512, 1024, 2048, 4096]
# A run that lasts this long hides the first, small batches.
LEAST_SECONDS = 0.4
PICK = "pick seed: u32 from 0..2 ** 32\npick salt: u32 from 0..2 ** 16\n"


def integer_turns(size: int) -> str:
    return f"""fn f(start: u32) -> u32 {{
        var x = start
        for i in 0..{size} {{ x = (x ^ x >> 15) * 0x2C1B3C6D + u32(i) }}
        return x
    }}
    {PICK}require f(seed + salt * 77) == 1"""


def real_turns(size: int) -> str:
    return f"""fn f(start: real) -> real {{
        var x = start
        for i in 0..{size} {{ x = 3.9 * x * (1 - x) }}
        return x
    }}
    {PICK}require f(real((seed + salt * 77) % 2 ** 30) * 9e-10 + 0.01) > 0.9749999999"""


def array_length(size: int) -> str:
    return f"""fn f(start: u32) -> u32 {{
        var cells = [u32(0) for i in 0..{size}]
        var x = start
        for i in 0..{size} {{
            x = x * 0x2C1B3C6D + 1
            let at = (x >> 16) * {size} >> 16
            x += cells[at]
            cells[at] = x
        }}
        return x
    }}
    {PICK}require f(seed + salt * 77) == 1"""


def rule_size(size: int) -> str:
    lines = [f"let x{i + 1} = (x{i} ^ x{i} >> 15) * 0x2C1B3C6D + {i}" for i in range(size)]
    return "\n".join([f"{PICK}let x0 = seed + salt * 77", *lines, f"require x{size} == 1"])


def measure(command: list[str], model: str, size: int) -> tuple[float, float]:
    """The nanoseconds for one of so many steps of a candidate, and the seconds before the first candidate."""
    with tempfile.TemporaryDirectory() as folder:
        source, summary = Path(folder, "model.trm"), Path(folder, "summary.json")
        source.write_text(model)
        candidates = 2**24 // size
        while True:
            options = ["--count", "--no-prune", "--range", f"0..{candidates}", "--summary", str(summary)]
            subprocess.run([*command, str(source), *options], check=True, capture_output=True)
            seconds = json.loads(summary.read_text())["seconds"]
            if seconds["search"] >= LEAST_SECONDS:
                return seconds["search"] * 1e9 / candidates / size, seconds["startup"]
            candidates = int(candidates * min(16, 1.5 * LEAST_SECONDS / seconds["search"]))


def main() -> None:
    trommel, backend = sys.argv[1:]
    command = [trommel, "search", "--backend", backend, "--threads", "1"]
    kinds: list[Callable[[int], str]] = [integer_turns, real_turns, array_length, rule_size]
    print(f"{'ns a step at':14}", *(f"{size:7}" for size in SIZES))
    for kind in kinds:
        costs, startups = zip(*(measure(command, kind(size), size) for size in SIZES), strict=True)
        jump = max(max(a / b, b / a) for a, b in pairwise(costs))
        verdict = f"| greatest jump {jump:.2f}x, longest start {max(startups):.2f} s"
        print(f"{kind.__name__:14}", *(f"{cost:7.2g}" for cost in costs), verdict, flush=True)


if __name__ == "__main__":
    main()
