"""Draw the cost of ABS training against the number of members.

Usage: python benchmarks/figure.py FOLDER, which holds the tables of compare.py.
"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

folder = Path(sys.argv[1])
files = sorted(folder.glob("speed-*.csv"))
figure = Figure(figsize=(4.8 * len(files), 3.8), layout="constrained")
for axes, file in zip(figure.subplots(1, len(files), squeeze=False)[0], files, strict=True):
    table = pd.read_csv(file).query("workload == 'scaling'")
    for (library, form), rows in table.groupby(["library", "form"], sort=False):
        label = library if library == form else f"{library}, {form.split(',')[0]}"
        axes.loglog(rows["members"], rows["members"] * rows["us"] / 1000, "o-", label=label)
    axes.set(xlabel="Members", ylabel="One step of all members (ms)", title=file.stem[-3:].upper())
    axes.grid(alpha=0.3)
    if len(table):
        axes.legend(frameon=False)
figure.savefig(folder / "speed.png", dpi=120)
