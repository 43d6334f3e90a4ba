"""Draws the output of the example gather_speed: plot_keys.py < gather.csv > docs/keys.svg"""

import csv
import sys

import matplotlib.pyplot as plt

WAYS = {
    "gpu to device": "GPU, keys stay there",
    "gpu to host": "GPU, keys to the host",
    "cpu to host": "CPU, all cores",
    "gpu after changes": "GPU, after a full upload",
}
RATES = ["keys a second", "bytes a second"]


def main() -> None:
    rows = list(csv.DictReader(sys.stdin))
    loads = sorted({int(row["load"]) for row in rows})
    plt.rcParams["svg.fonttype"] = "none"
    figure, grid = plt.subplots(len(RATES), len(loads), figsize=(11, 5.5), sharex=True, sharey="row")
    for rate, panels in zip(RATES, grid, strict=True):
        panels[0].set_ylabel(rate)
        for load, panel in zip(loads, panels, strict=True):
            for way, label in WAYS.items():
                own = [row for row in rows if row["way"] == way and int(row["load"]) == load]
                powers = [int(row["slots"]).bit_length() - 1 for row in own]
                panel.semilogy(powers, [float(row[rate]) for row in own], label=label)
                panel.set_xticks(powers)
            panel.grid(alpha=0.3)
    for load, top, bottom in zip(loads, grid[0], grid[-1], strict=True):
        top.set_title(f"{load}% full")
        bottom.set_xlabel("log2 of the slots")
    figure.legend(*grid[0][0].get_legend_handles_labels(), loc="upper center", ncol=len(WAYS), frameon=False)
    figure.savefig(sys.stdout, format="svg", bbox_inches="tight", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
