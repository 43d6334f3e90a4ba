"""Times teams of 4 to 30 made-up members: the time to a proof, or the gap that is left after a minute.

Usage: teams.py TROMMEL RELICS.csv [OPTION...], with a table as `trommel import` writes it.
"""

import csv
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from random import Random

Member = dict[str, object]

MODELS = Path(__file__).parent / "models" / "questions"
SIZES = [4, 8, 16, 30]
SECONDS = 60
STATS = ["attack", "health", "defence", "speed", "crit", "breaking", "resistance"]
SETS = ["Musketeer of Wild Wheat", "Genius of Brilliant Stars", "Hunter of Glacial Forest", "Band of Sizzling Thunder"]


def pace(random: Random) -> Member:
    return {"base_spd": random.randrange(95, 112), "min_spd": random.choice([0, 120, 120, 134, 134])}


def weigher(random: Random) -> Member:
    worths = {stat: round(random.uniform(0.3, 1.5), 1) for stat in random.sample(STATS, 3)}
    return pace(random) | dict.fromkeys(STATS, 0) | worths


def attacker(random: Random) -> Member:
    own = {
        "base_atk": random.randrange(1000, 1400),
        "own_rate": random.randrange(5, 50),
        "own_dmg": random.randrange(50, 120),
    }
    return pace(random) | own | {"element": random.randrange(7), "favourite": random.choice(SETS)}


def measure(command: list[str], make: Callable[[Random], Member], size: int, folder: Path) -> str:
    random = Random(size)
    members = [make(random) for _ in range(size)]
    with open(folder / "members.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, list(members[0]))
        writer.writeheader()
        writer.writerows(members)
    options: list[str | Path] = [
        "--members",
        folder / "members.csv",
        "--summary",
        folder / "summary.json",
        "--time-limit",
        str(SECONDS),
    ]
    run = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
    if run.returncode not in (0, 3):
        sys.exit(run.stderr)
    summary = json.loads((folder / "summary.json").read_text())
    if summary["total"] is None:
        return "no team"
    gap = 100 * (1 - summary["total"] / summary["bound"])
    outcome = f"proved in {sum(summary['seconds'].values()):.2f} s" if summary["complete"] else f"gap {gap:.4f}%"
    return f"{outcome}, total {summary['total']:.6f}, {summary['searches']} searches"


def main(trommel: str, relics: str, *options: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for model, make in [("weights", weigher), ("attacker", attacker)]:
            command = [trommel, "team", str(MODELS / f"{model}.trm"), "--table", f"relics={relics}", *options]
            for size in SIZES:
                print(f"{model:8} {size:2}: {measure(command, make, size, Path(folder))}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
