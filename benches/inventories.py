"""Writes a made-up export with items of every set, rolled as the games roll them.

python benches/inventories.py star_rail|genshin ITEMS > export.json
"""

import csv
import json
import random
import sys
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).parent.parent / "examples"

# The best roll of each substat.
RELIC_ROLLS = {"HP": 42.3, "ATK": 21.2, "DEF": 21.2, "SPD": 2.6, "HP_": 4.32, "ATK_": 4.32, "DEF_": 5.4}
RELIC_ROLLS |= {"CRIT Rate_": 3.24, "CRIT DMG_": 6.48, "Effect Hit Rate_": 4.32, "Effect RES_": 4.32}
RELIC_ROLLS |= {"Break Effect_": 6.48}
ARTIFACT_ROLLS = {"hp": 298.75, "atk": 19.45, "def": 23.15, "hp_": 5.83, "atk_": 5.83, "def_": 7.29, "eleMas": 23.31}
ARTIFACT_ROLLS |= {"enerRech_": 6.48, "critRate_": 3.89, "critDMG_": 7.77}

RELIC_ELEMENTS = ["Physical", "Fire", "Ice", "Lightning", "Wind", "Quantum", "Imaginary"]
RELIC_MAINS = {
    "Head": ["HP"],
    "Hands": ["ATK"],
    "Body": ["HP", "ATK", "DEF", "CRIT Rate", "CRIT DMG", "Effect Hit Rate", "Outgoing Healing Boost"],
    "Feet": ["HP", "ATK", "DEF", "SPD"],
    "Planar Sphere": ["HP", "ATK", "DEF", *(f"{element} DMG Boost" for element in RELIC_ELEMENTS)],
    "Link Rope": ["HP", "ATK", "DEF", "Break Effect", "Energy Regeneration Rate"],
}
ARTIFACT_ELEMENTS = ["physical", "pyro", "hydro", "electro", "cryo", "anemo", "geo", "dendro"]
COMMON_MAINS = ["hp_", "atk_", "def_", "eleMas"]
ARTIFACT_MAINS = {
    "flower": ["hp"],
    "plume": ["atk"],
    "sands": [*COMMON_MAINS, "enerRech_"],
    "goblet": [*COMMON_MAINS, *(f"{element}_dmg_" for element in ARTIFACT_ELEMENTS)],
    "circlet": [*COMMON_MAINS, "critRate_", "critDMG_", "heal_"],
}


def sets(game: str) -> list[dict[str, str]]:
    credit, *lines = (EXAMPLES / game / "sets.csv").read_text(encoding="utf-8").splitlines()
    assert credit.startswith("#")
    return list(csv.DictReader(lines))


def substats(dice: random.Random, rolls: dict[str, float], main: str, shares: list[float]) -> list[dict[str, Any]]:
    keys = dice.sample([key for key in rolls if key != main], 4)
    rolled = keys + dice.choices(keys, k=dice.choice([4, 5]))
    return [
        {"key": key, "value": round(rolls[key] * sum(dice.choices(shares, k=rolled.count(key))), 1)} for key in keys
    ]


def star_rail(dice: random.Random, count: int) -> dict[str, Any]:
    names = {pieces: [row["name"] for row in sets("star_rail") if row["pieces"] == pieces] for pieces in "24"}
    relics = []
    for number in range(count):
        slot = list(RELIC_MAINS)[number % 6]
        main = dice.choice(RELIC_MAINS[slot])
        is_flat = number % 6 < 2 or main == "SPD"
        relic = {"name": dice.choice(names["4" if number % 6 < 4 else "2"]), "slot": slot, "rarity": 5, "level": 15}
        rolled = substats(dice, RELIC_ROLLS, main if is_flat else f"{main}_", [0.8, 0.9, 1])
        relics.append(relic | {"mainstat": main, "substats": rolled, "location": "1102" if number < 6 else ""})
    return {"source": "HSR-Scanner", "version": 4, "relics": relics}


def genshin(dice: random.Random, count: int) -> dict[str, Any]:
    # A small inventory has only some of the sets, so that it has four pieces of each.
    usual = ["EmblemOfSeveredFate", "CrimsonWitchOfFlames", "GoldenTroupe", "ViridescentVenerer", "GildedDreams"]
    keys = [row["key"] for row in sets("genshin")] if count > 300 else usual
    wearers = dict(enumerate(["Xiangling", "Xingqiu", "Fischl", "Sucrose"]))
    artifacts = []
    for number in range(count):
        slot = list(ARTIFACT_MAINS)[number % 5]
        main = dice.choice(ARTIFACT_MAINS[slot])
        artifact = {"setKey": dice.choice(keys), "slotKey": slot, "rarity": 5, "level": 20, "mainStatKey": main}
        rolled = substats(dice, ARTIFACT_ROLLS, main, [0.7, 0.8, 0.9, 1])
        artifacts.append(artifact | {"substats": rolled, "location": wearers.get(number // 5, "")})
    return {"format": "GOOD", "version": 3, "source": "made up", "artifacts": artifacts}


if __name__ == "__main__":
    export = {"star_rail": star_rail, "genshin": genshin}[sys.argv[1]](random.Random(1), int(sys.argv[2]))
    print(json.dumps(export).replace('{"name"', '\n{"name"').replace('{"setKey"', '\n{"setKey"').replace(" \n", "\n"))
