"""The best line-ups by OR-Tools CP-SAT, solved again with each earlier one excluded. Usage: lineup.py SALARIES KEEP"""

import csv
import sys
import time

from ortools.sat.python import cp_model


def main(path: str, keep: int) -> None:
    with open(path, newline="") as file:
        players = list(csv.DictReader(file))
    began = time.perf_counter()
    model = cp_model.CpModel()
    chosen = [model.new_bool_var(player["Name"]) for player in players]

    def playing(*positions: str) -> cp_model.LinearExpr:
        pairs = zip(chosen, players, strict=True)
        return cp_model.LinearExpr.sum([on for on, player in pairs if player["Position"] in positions])

    def total(column: str, scale: int) -> cp_model.LinearExpr:
        return cp_model.LinearExpr.weighted_sum(chosen, [round(float(player[column]) * scale) for player in players])

    model.add(sum(chosen) == 9)
    for positions, exactly in [(["QB"], 1), (["DST"], 1), (["RB", "WR", "TE"], 7)]:
        model.add(playing(*positions) == exactly)
    for position, least in [("RB", 2), ("WR", 3), ("TE", 1)]:
        model.add(playing(position) >= least)
    model.add(total("Salary", 1) <= 50_000)
    model.maximize(total("AvgPointsPerGame", 1000))
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 2
    for _ in range(keep):
        if solver.solve(model) != cp_model.OPTIMAL:
            sys.exit("no optimum was proved")
        print(round(solver.objective_value) / 1000)
        model.add(sum(on for on in chosen if solver.value(on)) <= 8)
    print(f"{time.perf_counter() - began:.3f}", file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
