"""The paper's view of an extrapolation: the sequences, and beside them the predictions."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from nucjax.reporting.estimates import Estimates
from nucjax.reporting.figures.convergence import (
    Palette,
    draw_bands,
    draw_sequences,
    frame,
    tick_nmax,
)
from nucjax.reporting.figures.panels import (
    LIMIT,
    MEASURED,
    MOST_PANELS,
    Part,
    add_legend_below,
    draw_known_values,
    known,
    parts_of,
    title_of,
)
from nucjax.reporting.notation import at_largest_nmax

_GROUP_COLOURS, _BAND_COLOURS = ("C0", "C1", "C4"), ("C3", "C7")
_BOUND: dict[str, Any] = {"color": "black", "ls": "--", "lw": 1}


def overview_figure(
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
    every_state = parts_of(result)
    states = every_state[:MOST_PANELS]
    panels = panels or {method: [method] for method in result.table["method"].unique()}
    size = (4.2 + (2.2 + 0.4 * len(groups)) * len(panels), 0.2 + 3.3 * len(states))
    figure = Figure(figsize=size, layout="constrained")
    if len(every_state) > MOST_PANELS:
        figure.suptitle(f"The first {MOST_PANELS} of {len(every_state)} states")
    palette = Palette(states, "hw")
    grid = figure.subplots(len(states), 1 + len(panels), squeeze=False)
    for (first, *others), part in zip(grid, states, strict=True):
        rows, is_bounded = part.rows, part.rows["bound"].notna().any()
        draw_sequences(first, part, palette)
        palette.add_colour_bar(first)
        first.set_title(title_of(rows))
        for axes, (name, methods) in zip(others, panels.items(), strict=True):
            _draw_panel(axes, rows, result.draws, methods, bands)
            axes.set_title(PurePath(name).name, parse_math=False)
        for axes in (first, *others):
            draw_known_values(axes, part)
        # Only an energy approaches its limit from one side, so that its curves can be cut short.
        zoomed, *sharing = [first, *others] if is_bounded else others
        for axes in sharing:
            axes.sharey(zoomed)
            axes.tick_params(labelleft=False)
        drawn = rows[~rows["method"].isin(bands)]
        has_estimate = drawn["value"].notna().any()
        zoomed.set_ylim(_value_range(drawn, part.data) if has_estimate else frame(part))
        zoomed.ticklabel_format(axis="y", useOffset=False)
        if not is_bounded:
            first.set_ylim(frame(part))
            last = at_largest_nmax(rows)[:1]
            draw_bands(first, last, list(last["method"]), _GROUP_COLOURS)
    handles = palette.key() + _legend(groups, bands, states)
    add_legend_below(figure, handles, loc="outside lower center")
    return figure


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
    tick_nmax(axes, own["nmax"])


def _value_range(rows: pd.DataFrame, data: pd.DataFrame) -> tuple[float, float]:
    """The bounds and the predictions, without letting a wild one flatten the rest."""
    computed = data[data["nmax"] == data["nmax"].max()]["value"]
    # Without a bound, the computed values nearest to the estimate show where it comes from.
    nearest = computed.iloc[np.argsort(abs(computed - rows["value"].median()))[:3]]
    bounds = rows["bound"].dropna() if rows["bound"].notna().any() else nearest
    last = rows[rows["nmax"] == rows["nmax"].max()]
    centre = np.r_[bounds, known(data, "limit"), known(rows, "measured"), _two_sigma(last)]
    if not len(centre):
        return 0, 1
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


def _legend(groups: Sequence[str], bands: Sequence[str], states: Sequence[Part]) -> list:
    lines = {
        "variational bound": (_BOUND, [known(x.rows, "bound") for x in states]),
        "converged": (LIMIT, [known(x.data, "limit") for x in states]),
        "measured": (MEASURED, [known(x.rows, "measured") for x in states]),
    }
    colours = zip((*groups, *bands), (*_GROUP_COLOURS[: len(groups)], *_BAND_COLOURS), strict=False)
    return [
        *(Patch(color=c, alpha=0.3 if name in bands else 0.6, label=name) for name, c in colours),
        Line2D([], [], color="black", marker="o", ms=3, ls="", label=r"estimate $\pm\,\sigma$"),
        *(
            Line2D([], [], label=x, **style)
            for x, (style, at) in lines.items()
            if any(map(len, at))
        ),
    ]
