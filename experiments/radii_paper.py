"""The charge-radius paper's Tables 1 and 2 and Figures 2 to 4, each over 20 seeds.

Usage: python experiments/radii_paper.py FOLDER, which receives the tables and figures.
"""

import sys
from pathlib import Path

import pandas as pd

from nucjax.figures import radii_paper
from nucjax.radii import data, paper
from nucjax.radii.features import INPUT_SETS

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
models = {kind: paper.train_seeds(kind, seeds=20) for kind in INPUT_SETS}
errors = {kind: paper.errors_by_seed(model) for kind, model in models.items()}
rmsd = pd.concat({kind: paper.rmsd_by_seed(table) for kind, table in errors.items()})
table1 = rmsd.groupby(level=0, sort=False).agg(["mean", "std"])

both = {kind: models[kind] for kind in ("pstar", "p")}
table2 = data.paper_predictions()
for kind, model in both.items():
    ours = paper.predict_by_seed(model, data.nuclei_of(table2)).set_axis(table2.index)
    table2 = table2.join(ours.add_prefix("our_").add_suffix(f"_{kind}"))

table1.round(4).set_axis(map("_".join, table1.columns), axis=1).to_csv(
    folder / "radii-table1.csv", index_label="model"
)
table2.round(4).to_csv(folder / "radii-table2.csv")
radii_paper.input_sets(table1).savefig(folder / "radii-figure2.png", dpi=120)
radii_paper.chart_of_errors(errors["pstar"]).savefig(folder / "radii-figure3.png", dpi=120)
radii_paper.magic_chains(both).savefig(folder / "radii-figure4.png", dpi=120)
print(table1.round(4))
