"""Figures 2 to 4 of the charge-radius paper, with the spread over seeds."""

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from nucjax.nuclide import SYMBOLS
from nucjax.radii import data
from nucjax.radii.features import formula_radius
from nucjax.radii.measured import measured_table
from nucjax.radii.network.model import DropoutModel
from nucjax.reporting.figures.radii import draw_chart, draw_magic_numbers, draw_measurements
from studies.radii_paper import predict_by_seed

_CHAINS = {20: range(14, 36), 28: range(23, 45), 50: range(55, 88), 82: range(97, 136)}


def input_sets(rmsd: pd.DataFrame) -> Figure:
    """Figure 2, from each input set's mean and standard deviation of the RMSD of each split."""
    figure = Figure(figsize=(6.4, 4.4), layout="constrained")
    axes, names = figure.subplots(), [_label(kind) for kind in rmsd.index]
    for split in ("train", "validation", "total"):
        mean, spread = rmsd[split, "mean"], rmsd[split, "std"]
        axes.errorbar(names, mean, spread, fmt="o-", capsize=3, label=split)
    axes.set(ylim=0, xlabel="Input set", ylabel="RMSD (fm), mean and spread over seeds")
    axes.legend(frameon=False)
    return figure


def chart_of_errors(errors: pd.DataFrame) -> Figure:
    """Figure 3, from `paper.errors_by_seed`."""
    table = pd.DataFrame({"error": errors.abs().mean(axis=1), "seeds": errors.std(axis=1)})
    table = table.reset_index()
    figure = Figure(figsize=(8, 8), layout="constrained")
    labels = {
        "error": "Absolute error of P* (fm), mean over seeds",
        "seeds": "Spread over seeds (fm)",
    }
    later = table[table["split"] == "validation"]
    for axes, (column, label) in zip(figure.subplots(2), labels.items(), strict=True):
        draw_chart(axes, table, column, label, LogNorm())
        axes.plot(later["N"], later["Z"], "r.", ms=2, label="validation")
        axes.legend(frameon=False, loc="upper left", markerscale=4)
    return figure


def magic_chains(models: dict[str, DropoutModel]) -> Figure:
    """Figure 4. Bars are the spread over dropout masks, and bands the spread over seeds."""
    figure = Figure(figsize=(11, 8), layout="constrained")
    for axes, (Z, N) in zip(figure.subplots(2, 2).flat, _CHAINS.items(), strict=True):
        nuclei = np.array([(Z, n) for n in N])
        known = data.rows_at(measured_table(), nuclei).droplevel("Z")
        for n in known.index[~data.is_among(nuclei, data.split("train").index)]:
            axes.axvspan(n - 0.5, n + 0.5, color="0.93", lw=0, zorder=-1)
        for colour, (kind, model) in zip(("C3", "C0"), models.items(), strict=False):
            radius, dropout, seeds = predict_by_seed(model, nuclei).to_numpy().T
            axes.fill_between(N, radius - seeds, radius + seeds, color=colour, alpha=0.2, lw=0)
            axes.errorbar(N, radius, dropout, fmt=".-", color=colour, lw=1, label=_label(kind))
        axes.plot(N, formula_radius(nuclei), "--", color="0.4", lw=1, label="Eq. (10)")
        draw_measurements(
            axes, known.rename(columns={"radius": "measured", "radius_error": "measured_error"})
        )
        draw_magic_numbers(axes)
        axes.set(title=SYMBOLS[Z - 1], ylabel="Charge radius (fm)")
    figure.axes[0].legend(frameon=False)
    figure.suptitle(
        "Bars: spread over dropout masks. Bands: over seeds. Grey: outside the training set.",
        fontsize="medium",
    )
    return figure


def _label(kind: str) -> str:
    return "P*" if kind == "pstar" else kind.upper()
