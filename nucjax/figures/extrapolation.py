"""The paper's view of an extrapolation: the sequences, and beside them the predictions."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from nucjax.estimates import Estimates
from nucjax.table import SERIES, title

MOST_STATES = 12

_QUANTITIES = {
    "energy": "$E$ (MeV)",
    "excitation": "$E_x$ (MeV)",
    **{f"r{x}": f"$r_{x}$ (fm)" for x in "pnm"},
}
_MOST_NAMED_FREQUENCIES = 10
_FREQUENCY_COLOURS = ListedColormap(colormaps["viridis"](np.linspace(0, 0.9, 256)))
_GROUP_COLOURS, _BAND_COLOURS = ("C0", "C1", "C4"), ("C3", "C7")
_BOUND: dict[str, Any] = {"color": "black", "ls": "--", "lw": 1}
_LIMIT: dict[str, Any] = {"color": "C2", "lw": 1.2}


def extrapolation_figure(
    result: Estimates,
    panels: Mapping[str, Sequence[str]] | None = None,
    groups: Sequence[str] = ("predictions",),
    bands: Sequence[str] = (),
) -> Figure:
    """A row for each of the first twelve states. A `limit` in the data is drawn as a line.

    Args:
        panels: Each panel's title and methods. By default each method has its own.
        groups: The legend's names for the first, second and third method of a panel.
        bands: Up to two methods that every panel shows as bands of one sigma.
    """
    assert result.data is not None
    table = result.table.fillna(dict.fromkeys(SERIES, ""))
    every_state = list(table.groupby(SERIES, sort=False))
    states = every_state[:MOST_STATES]
    panels = panels or {method: [method] for method in table["method"].unique()}
    size = (4.2 + (2.2 + 0.4 * len(groups)) * len(panels), 0.5 + 3.3 * len(states))
    figure = Figure(figsize=size, layout="constrained")
    if len(every_state) > MOST_STATES:
        figure.suptitle(f"The first {MOST_STATES} of {len(every_state)} states")
    grid = figure.subplots(len(states), 1 + len(panels), sharey="row", squeeze=False)
    for (first, *others), (labels, rows) in zip(grid, states, strict=True):
        data = result.data[(result.data[SERIES] == list(labels)).all(axis=1)]
        draw_sequences(first, data)
        first.set_title(title(labels[:3]).removesuffix(" gs"), parse_math=False)
        for axes, (name, methods) in zip(others, panels.items(), strict=True):
            _draw_panel(axes, rows, result.draws, methods, bands)
            axes.set_title(PurePath(name).name, parse_math=False)
        for axes in (first, *others):
            for limit in _limits(data):
                axes.axhline(limit, zorder=1, **_LIMIT)
        first.set_ylim(_value_range(rows[~rows["method"].isin(bands)], data))
    handles = _legend(groups, bands, table["bound"].notna().any(), len(_limits(result.data)) > 0)
    columns = min(len(handles), int(size[0] / 1.7))
    figure.legend(handles=handles, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def draw_sequences(axes: Axes, data: pd.DataFrame) -> None:
    """One state's energies against Nmax, coloured by frequency."""
    scale = ScalarMappable(LogNorm(data["hw"].min(), data["hw"].max()), _FREQUENCY_COLOURS)
    for hw, rows in data.sort_values("nmax").groupby("hw"):
        colour = scale.to_rgba(np.array([hw]))[0]
        axes.plot(rows["nmax"], rows["value"], "o-", ms=3.5, lw=1, color=colour, label=f"{hw:g}")
    unit = r"$\hbar\Omega$ (MeV)"
    if data["hw"].nunique() <= _MOST_NAMED_FREQUENCIES:
        style = {"edgecolor": "white", "framealpha": 1, "fontsize": 8, "title_fontsize": 8}
        axes.legend(title=unit, loc="lower left", **style)
    else:
        ticks = LogLocator(subs=(1, 1.5, 2, 3, 4, 6))
        bar = axes.figure.colorbar(scale, ax=axes, ticks=ticks, format="%g", pad=0.02)
        bar.ax.set_xlabel(unit.replace(" ", "\n"), fontsize=8)
        bar.ax.yaxis.set_minor_formatter(NullFormatter())
    axes.set(xlabel=r"$N_\mathrm{max}$", ylabel=_QUANTITIES[data["observable"].iloc[0]])
    axes.ticklabel_format(axis="y", useOffset=False)
    _tick_nmax(axes, data["nmax"])


def _draw_panel(
    axes: Axes, rows: pd.DataFrame, draws: np.ndarray, methods: Sequence[str], bands: Sequence[str]
) -> None:
    own = rows[rows["method"].isin(methods)]
    if own["value"].isna().all():
        axes.set_xticks([])
        axes.text(0.5, 0.5, "no estimate", ha="center", transform=axes.transAxes)
        return
    width = 1.7 / len(methods)
    for row in own.dropna(subset="value").itertuples():
        place = methods.index(row.method)
        left = row.nmax - 0.85 + place * width + 0.1 * width
        if row.sigma > 0:
            span = (row.value - 4 * row.sigma, row.value + 4 * row.sigma)
            counts, edges = np.histogram(draws[row.Index], 40, span)
            heights = left + 0.8 * width * counts / counts.max()
            shape = {"baseline": left, "orientation": "horizontal", "fill": True, "alpha": 0.6}
            axes.stairs(heights, edges, color=_GROUP_COLOURS[place], zorder=2, **shape)
        axes.errorbar(left, row.value, row.sigma, fmt="ko", ms=3, lw=1, capsize=2, zorder=3)
    for row in rows[rows["method"].isin(bands) & rows["nmax"].isin(own["nmax"])].itertuples():
        colour, ends = _BAND_COLOURS[bands.index(row.method)], [row.nmax - 0.9, row.nmax + 0.9]
        axes.fill_between(ends, row.low68, row.high68, color=colour, alpha=0.15, lw=0)
        axes.plot(ends, [row.value] * 2, color=colour, lw=1, zorder=1)
    for row in own.drop_duplicates("nmax").itertuples():
        axes.plot([row.nmax - 0.9, row.nmax + 0.9], [row.bound] * 2, **_BOUND)
    axes.set(
        xlabel=r"Largest $N_\mathrm{max}$", xlim=(own["nmax"].min() - 1, own["nmax"].max() + 1)
    )
    _tick_nmax(axes, own["nmax"])


def _value_range(rows: pd.DataFrame, data: pd.DataFrame) -> tuple[float, float]:
    """The bounds and the predictions, without letting a wild one flatten the rest."""
    computed = data[data["nmax"] == data["nmax"].max()]["value"]
    # Without a bound, the computed values nearest to the estimate show where it comes from.
    nearest = computed.iloc[np.argsort(abs(computed - rows["value"].median()))[:3]]
    known = np.r_[rows["bound"].dropna() if rows["bound"].notna().any() else nearest, _limits(data)]
    last = rows[rows["nmax"] == rows["nmax"].max()]
    centre = np.r_[known, _two_sigma(last)]
    everything = np.r_[centre, _two_sigma(rows)]
    span = max(np.ptp(centre), 1e-3)
    low, high = (
        max(everything.min(), centre.min() - span),
        min(everything.max(), centre.max() + span),
    )
    return low - 0.15 * span, high + 0.5 * span


def _two_sigma(rows: pd.DataFrame) -> np.ndarray:
    rows = rows.dropna(subset="value")
    return np.r_[rows["value"] - 2 * rows["sigma"], rows["value"] + 2 * rows["sigma"]]


def _limits(data: pd.DataFrame) -> np.ndarray:
    return data["limit"].dropna().unique() if "limit" in data else np.array([])


def _tick_nmax(axes: Axes, sizes: pd.Series) -> None:
    if sizes.nunique() <= 10:
        axes.set_xticks(sizes.unique())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _legend(groups: Sequence[str], bands: Sequence[str], has_bound: bool, has_limit: bool) -> list:
    colours = zip((*groups, *bands), (*_GROUP_COLOURS[: len(groups)], *_BAND_COLOURS), strict=False)
    return [
        *(Patch(color=c, alpha=0.3 if name in bands else 0.6, label=name) for name, c in colours),
        Line2D([], [], color="black", marker="o", ms=3, ls="", label=r"estimate $\pm\,\sigma$"),
        *[Line2D([], [], label="variational bound", **_BOUND)] * int(has_bound),
        *[Line2D([], [], label="converged", **_LIMIT)] * has_limit,
    ]
