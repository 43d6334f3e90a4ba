"""The Python package beside the command. Usage: from_python.py TROMMEL SUITE"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import trommel
from trommel import _native
from trommel._options import Settings

ROUNDS = 7


def race(*commands: list[str]) -> list[tuple[float, str]]:
    """The median seconds and the output of each, run in turn."""
    times: list[list[float]] = [[] for _ in commands]
    outputs = [""] * len(commands)
    for _ in range(ROUNDS):
        for place, words in enumerate(commands):
            began = time.perf_counter()
            outputs[place] = subprocess.run(words, capture_output=True, text=True, check=True).stdout
            times[place].append(time.perf_counter() - began)
    return [(statistics.median(seconds), output) for seconds, output in zip(times, outputs, strict=True)]


def searches(command: str, suite: Path) -> None:
    for name, relics, k, end in [
        ("sweep", 1572, 100, 3 * 10**10),
        ("pruned", 3000, 1000, 0),
        ("pruned", 1572, 1000, 0),
    ]:
        path, table = suite / "models/damage.trm", suite / f"data/relics-{relics}.csv"
        words = [command, "search", str(path), f"--table=relics={table}", f"--top={k}", "--format=csv"]
        options: trommel.Options = {"prune": False, "range": range(end)} if end else {}
        script = f"import trommel; trommel.Model({str(path)!r}, relics={str(table)!r}).top({k}, **{options})"
        (cli, output), (process, _) = race(
            [*words, *(["--no-prune", f"--range=0..{end}"] if end else [])], [sys.executable, "-c", script]
        )
        calls = []
        for _ in range(ROUNDS):
            began = time.perf_counter()
            best = trommel.Model(path, relics=table).top(k, **options)
            calls.append(time.perf_counter() - began)
        if [str(row["number"]) for row in best] != [line.split(",")[0] for line in output.splitlines()[1:]]:
            sys.exit("the answers differ")
        call = statistics.median(calls)
        print(
            f"{name}, {relics} relics: command {cli:.3f} s | call {call:.3f} s ({call / cli:.2f}x)"
            f" | new process {process:.3f} s ({process / cli:.2f}x)"
        )


def million(suite: Path) -> None:
    """The search alone finds the results' numbers. All else, from their picks to the frame, counts as extra."""
    relics = Path(__file__).parents[1] / "examples/relics.trm"
    seeds = trommel.Model(suite / "models/seeds.trm", bits=8)
    for name, model in [("seeds", seeds), ("relics", trommel.Model(relics))]:
        end = 10**6
        while (count := model.count(range=range(end))) < 10**6:
            end += min(end, end * (10**6 - count) // max(count, 1) + 1000)
        times: dict[str, list[float]] = {"search": [], "pandas": [], "polars": []}
        for _ in range(ROUNDS):
            for way, seconds in times.items():
                began = time.perf_counter()
                if way == "search":
                    run = _native.Run.search(model._native, Settings(span=(0, end)))
                    while run.advance_numbers() is not None:
                        pass
                else:
                    shape = getattr(model.all(range=range(end)), f"to_{way}")().shape
                seconds.append(time.perf_counter() - began)
        search, pandas, polars = map(statistics.median, times.values())
        extra = f"pandas +{pandas - search:.3f} s | Polars +{polars - search:.3f} s"
        print(f"{name}, {shape}: search {search:.3f} s | {extra}")


if __name__ == "__main__":
    searches(sys.argv[1], Path(sys.argv[2]))
    million(Path(sys.argv[2]))
