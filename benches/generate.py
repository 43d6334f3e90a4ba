"""Makes a folder for benches/run, with the models beside this file and made-up data. Usage: generate.py FOLDER

Files that the acceptance suite has too are named as they are there, and have as many rows.
"""

import csv
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

Row = list[object]

PARTS = ["Head", "Hands", "Body", "Feet", "PlanarSphere", "LinkRope"]
# What one roll of each stat is worth.
ROLLS = {"atk": 19.0, "atk_pct": 3.9, "spd": 2.3, "crit_rate": 2.9, "crit_dmg": 5.8}
MORE_ROLLS = {"hp_pct": 3.9, "def_pct": 4.9, "resistance": 3.9, "accuracy": 3.9, "break_effect": 5.8}
SETS = 12
PLAYERS = {"QB": 60, "RB": 110, "WR": 170, "TE": 90, "DST": 26}


def relics(count: int, random: Random) -> Iterator[Row]:
    yield ["id", "part", *ROLLS]
    for number in range(count):
        # Half of a relic's nine rolls go to stats that do nothing for damage.
        rolled = random.choices([*ROLLS, *[""] * len(ROLLS)], k=9)
        stats = (round(rolled.count(stat) * roll * random.uniform(0.9, 1.1), 1) for stat, roll in ROLLS.items())
        yield [f"r{number}", PARTS[number % len(PARTS)], *stats]


def gear(count: int, random: Random) -> Iterator[Row]:
    """Relics with a set and ten stats, of which each has four."""
    rolls = ROLLS | MORE_ROLLS
    yield ["part", "set", *rolls]
    for number in range(count):
        held = random.sample([*rolls], 4)
        rolled = held + random.choices(held, k=5)
        stats = (round(rolled.count(stat) * roll * random.uniform(0.9, 1.1), 1) for stat, roll in rolls.items())
        yield [PARTS[number % len(PARTS)], random.randrange(SETS), *stats]


def armor(random: Random) -> Iterator[Row]:
    yield ["type", "weight", "poise"]
    for kind in ["head", "chest", "hands", "legs"] * 130:
        tenths = random.randrange(10, 250 if kind == "chest" else 120)
        yield [kind, tenths / 10, tenths // 8 + random.randrange(12)]


def players(random: Random) -> Iterator[Row]:
    yield ["Position", "Name", "Salary", "AvgPointsPerGame"]
    for position, count in PLAYERS.items():
        for number in range(count):
            salary = 100 * round(25 + 70 * random.random() ** 3)
            yield [position, f"{position} {number}", salary, round(salary / 400 * random.uniform(0.2, 1.2), 3)]


def distances(size: int) -> Iterator[Row]:
    """The blocks between the places of a grid that is four wide."""
    for a in range(size):
        yield [abs(a % 4 - b % 4) + abs(a // 4 - b // 4) for b in range(size)]


def flows(size: int, random: Random) -> Iterator[Row]:
    between = {(a, b): random.randrange(11) for a in range(size) for b in range(a)}
    for a in range(size):
        yield [between.get((max(a, b), min(a, b)), 0) for b in range(size)]


def jobs(random: Random) -> Iterator[Row]:
    """Jobs with places. In their own order, each can be reached within its window."""
    yield ["x", "y", "hours", "weight", "due", "colour", "opens", "closes"]
    x = y = clock = 0
    for _ in range(26):
        step_x, step_y = random.randrange(60) - x, random.randrange(60) - y
        x, y, clock = x + step_x, y + step_y, clock + abs(step_x) + abs(step_y)
        work = [random.randrange(5, 60), random.randrange(1, 9), random.randrange(50, 450), random.randrange(4)]
        yield [x, y, *work, clock - random.randrange(150), clock + random.randrange(150)]


def main(folder: Path) -> None:
    random = Random(1)
    tables: dict[str, Iterable[Row]] = {f"relics-{count}": relics(count, random) for count in (162, 1572, 3000)}
    tables |= {"armor": armor(random), "nfl-salaries": players(random)}
    tables |= {"nug12-distance": distances(12), "nug12-flow": flows(12, random)}
    tables |= {"gear": gear(3000, random), "jobs": jobs(random)}
    shutil.copytree(Path(__file__).parent / "models", folder / "models")
    (folder / "data").mkdir()
    for name, rows in tables.items():
        with open(folder / "data" / f"{name}.csv", "w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
