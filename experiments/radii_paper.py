"""The charge-radius paper's Tables 1 and 2 and Figures 2 to 4."""

from pathlib import Path

import typer

from nucjax.radii.features import INPUT_SETS
from nucjax.reporting.figures.plot import save_figure
from studies import radii_figures
from studies import radii_paper as paper


def main(out: Path, seeds: int = 20, toy: bool = False):
    """OUT receives the tables and figures. --toy trains two seeds of P and P* for one epoch."""
    out.mkdir(parents=True, exist_ok=True)
    kinds, size = (("p", "pstar"), (2, 1)) if toy else (INPUT_SETS, (seeds,))
    models = {kind: paper.train_seeds(kind, *size) for kind in kinds}
    errors = {kind: paper.errors_by_seed(model) for kind, model in models.items()}
    both, table1 = {kind: models[kind] for kind in ("pstar", "p")}, paper.table1(errors)

    flat = table1.round(4).set_axis(map("_".join, table1.columns), axis=1)
    flat.to_csv(out / "radii-table1.csv", index_label="model")
    paper.table2(both).round(4).to_csv(out / "radii-table2.csv")
    save_figure(radii_figures.input_sets(table1), out / "radii-figure2.png", dpi=120)
    save_figure(radii_figures.chart_of_errors(errors["pstar"]), out / "radii-figure3.png", dpi=120)
    save_figure(radii_figures.magic_chains(both), out / "radii-figure4.png", dpi=120)
    print(flat.to_string())


typer.run(main)
