"""Figures 1a to 5 of the extrapolation paper."""

from statistics import NormalDist

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nucjax import pretrained
from nucjax.ncsm.paper.modes import ABS, DIFF
from nucjax.ncsm.paper.pool import FILTERS, sample_pool
from nucjax.ncsm.paper.training import PAPER, draw_sets
from nucjax.reporting.estimates import Estimates
from nucjax.reporting.figures.extrapolation import extrapolation_figure
from nucjax.reporting.notation import with_uncertainty
from studies.survey import CLASSICAL, METHODS


def one_sample(data: pd.DataFrame, frequencies: tuple[float, ...], nmax: int) -> Figure:
    """Figure 1a: one state's sequences, and in colour the sample that ends at `nmax`."""
    figure = Figure(figsize=(5.6, 4), layout="constrained")
    axes, limit = figure.subplots(), data["limit"].iloc[0]
    energies = data.pivot(index="nmax", columns="hw", values="value")
    axes.plot(energies, "o-", ms=3, lw=0.8, color="0.75")
    sample = energies.loc[nmax - 6 : nmax, list(frequencies)]
    axes.plot(sample, "o-", label=[rf"$\hbar\Omega$ = {hw:g} MeV" for hw in frequencies])
    axes.axhline(limit, color="C3", lw=1, label="limit")
    height = sample.max(axis=None) - limit
    axes.set(ylim=(limit - 0.1 * height, limit + 1.4 * height), xticks=energies.index[::2])
    axes.set(xlabel=r"$N_\mathrm{max}$", ylabel="$E$ (MeV)")
    axes.set_title(" ".join(data[["nucleus", "interaction"]].iloc[0]))
    axes.legend(frameon=False)
    return figure


def targets() -> Figure:
    """Figure 2: the targets of the training samples, after scaling and shifting."""
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    pool, _ = sample_pool([pretrained.SEQUENCES])
    labels = {ABS: r"$E^\infty$ (MeV)", DIFF: r"$\Delta^\infty$ (MeV)"}
    for axes, (mode, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        axes.hist(draw_sets(mode, pool, PAPER.samples)[0][1], 100, log=mode.differences)
        axes.set(title=mode.name.upper(), xlabel=label, ylabel="Training samples")
    return figure


def histograms(result: Estimates) -> Figure:
    """Figure 3: each method's predictions at the largest Nmax, with their Gaussians."""
    assert result.data is not None
    rows = result.table[result.table["nmax"] == result.table["nmax"].max()]
    methods, nuclei = (list(rows[column].unique()) for column in ("method", "nucleus"))
    figure = Figure(figsize=(3.4 * len(nuclei), 2.8 * len(methods)), layout="constrained")
    grid = figure.subplots(len(methods), len(nuclei), sharex="col", squeeze=False)
    for row in rows.itertuples():
        axes = grid[methods.index(row.method), nuclei.index(row.nucleus)]
        energies = row.value + row.sigma * np.linspace(-4, 4, 61)
        axes.hist(result.draws[row.Index], energies, density=True, alpha=0.6, label="predictions")
        gaussian = list(map(NormalDist(row.value, row.sigma).pdf, energies))
        axes.plot(energies, gaussian, "k", lw=1, label="Gaussian")
        limit = result.data.loc[result.data["nucleus"] == row.nucleus, "limit"].iloc[0]
        axes.axvline(limit, color="C2", label="converged")
        estimate = with_uncertainty(row.value, row.sigma)
        axes.set(title=f"{row.nucleus}, {row.method}: {estimate}", xlabel="$E$ (MeV)", yticks=[])
        axes.locator_params(axis="x", nbins=4)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    return figure


def survey_figure(result: Estimates, credit: str = "") -> Figure:
    """Figures 4 and 5, from `survey`. `credit` names those who computed the data."""
    filters = [f"({letter}) {meaning}" for letter, meaning in FILTERS.items()]
    panels = {mode.upper(): methods for mode, methods in METHODS.items()}
    figure = extrapolation_figure(result, panels, filters, bands=list(CLASSICAL))
    if credit:
        figure.suptitle(credit, fontsize="small", parse_math=False)
    return figure
