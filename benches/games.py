"""Times the top 100 of each goal of the game models, from the start of the command to its end.

python benches/games.py TROMMEL star_rail|genshin EXPORT
"""

import subprocess
import sys
import time

RUNS = 3
TIME_LIMIT = 10
WINDOW = "min_spd=134 max_spd=136"

# Each goal has its params, and limits that bind.
STAR_RAIL = [
    ("damage", "light_cone=In the Night", "min_hp=3200 min_def=1000 min_effect_res=20"),
    ("dot", "character=Kafka;enemy_dots=3;enemy_debuffs=3", "min_hp=2600 min_effect_res=20 min_break_effect=40"),
    ("break", "character=Boothill", "min_hp=2800 min_def=800 min_crit_rate=25"),
    ("super_break", "character=Firefly", "min_atk=1600 min_hp=2200 min_effect_res=30"),
    ("effective_hp", "character=Fu Xuan", "min_effect_res=50 min_energy_regen=19 min_crit_rate=35"),
    ("healing", "character=Huohuo", "min_effect_res=50 min_energy_regen=19 min_def=900"),
    ("shield", "character=Aventurine", "min_crit_rate=35 min_crit_dmg=100 min_effect_res=20"),
]
RECHARGE = "min_recharge=200 max_recharge=210 min_hp=19000 min_crit_rate=40 min_def=800"
GENSHIN = [
    ("damage", "reaction=none", RECHARGE),
    ("damage", "reaction=vaporize", RECHARGE),
    ("damage", "reaction=aggravate;element=electro;ability=skill", RECHARGE),
    ("reaction", "reaction=hyperbloom", RECHARGE),
]


def seconds(command: list[str]) -> str:
    times = []
    for _ in range(RUNS):
        began = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True)
        times.append(time.perf_counter() - began)
        if done.returncode != 0 or "no results" in done.stderr:
            return "unfinished" if done.returncode == 3 else done.stderr.splitlines()[0]
    return f"{min(times):.3f} s"


def main(trommel: str, game: str, export: str) -> None:
    table, jobs, window = ("relics", STAR_RAIL, WINDOW) if game == "star_rail" else ("artifacts", GENSHIN, "")
    print(export)
    for goal, own, limits in jobs:
        command = [trommel, "search", f"{game}/{goal}", f"--table={table}={export}", "--top=100", "--threads=2"]
        command += ["--backend=cpu", f"--time-limit={TIME_LIMIT}", *(f"--set={param}" for param in own.split(";"))]
        limited = command + [f"--set={limit}" for limit in f"{window} {limits}".split()]
        print(f"  {goal:14} {own.split(';')[0]:24} {seconds(command)}, with limits {seconds(limited)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
