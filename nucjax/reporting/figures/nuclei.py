"""Several nuclei side by side, each at its largest Nmax."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nucjax.nuclide import parse_nuclide
from nucjax.reporting.estimates import Estimates
from nucjax.reporting.figures import panels
from nucjax.reporting.figures.panels import MARKERS, Target, method_name, name_of
from nucjax.reporting.notation import at_largest_nmax
from nucjax.table import title

_HALF_WIDTH = 0.3
_MOST_UPRIGHT_LABELS = 8


def nuclei_figure(result: Estimates, ax: Target = None) -> Figure:
    """A panel for each observable, with a colour for each interaction and method."""
    tables = [at_largest_nmax(part.rows) for part in panels.parts_of(result, ["observable"])]
    tables = [rows.assign(state=list(map(panels.level_of, rows.itertuples()))) for rows in tables]
    most = max(len(rows.drop_duplicates(["nucleus", "state"])) for rows in tables)
    size = (float(np.clip(1.5 + 0.5 * most, 4.8, 16)), 3.8)
    every = panels.axes_for(len(tables), ax, "observable", size, columns=2)
    sources = pd.concat(tables)[["interaction", "method"]].drop_duplicates()
    for axes, rows in zip(every, tables, strict=False):
        panels.add_legend(axes, _draw_panel(axes, rows, sources), is_below=ax is None)
    return panels.figure_of(every[0])


def _draw_panel(axes: Axes, rows: pd.DataFrame, sources: pd.DataFrame) -> list[Any]:
    """Returns what a legend should name."""
    key: list[Any] = []
    rows = rows.iloc[sorted(range(len(rows)), key=lambda i: _weight(rows["nucleus"].iloc[i]))]
    rows = rows.assign(place=rows.groupby(["nucleus", "state"], sort=False).ngroup())
    beside = rows.groupby("place")["place"]
    shifts = (beside.cumcount() + 0.5) / beside.transform("size") * 2 - 1
    for index, (interaction, method) in enumerate(sources.to_numpy()):
        own = rows[(rows["interaction"] == interaction) & (rows["method"] == method)]
        label = title([name_of(interaction=interaction), method_name(method)])
        if len(own := own.dropna(subset="value")):
            places = own["place"] + _HALF_WIDTH * shifts[own.index]
            style = {"marker": MARKERS[index % len(MARKERS)], "label": f" {label}"}
            key += panels.draw_bars(axes, places, own, f"C{index % 10}", **style)
    states = rows.groupby("place", as_index=False).first()
    if len(panels.known(states, "measured")):
        known = states.dropna(subset="measured")
        place, value, error = known["place"], known["measured"], known["measured_error"].fillna(0)
        ends = place - _HALF_WIDTH, place + _HALF_WIDTH
        key.append(axes.hlines(value, *ends, color="black", label=" measured"))
        axes.bar(place, 2 * error, 2 * _HALF_WIDTH, value - error, color="black", alpha=0.12)
        axes.use_sticky_edges = False
    panels.draw_threshold(axes, rows)
    names = [name_of(row.nucleus, state=row.state) for row in states.itertuples()]
    axes.set_xticks(states["place"], names, rotation=90 * (len(names) > _MOST_UPRIGHT_LABELS))
    axes.set(xlim=(-0.6, len(names) - 0.4), ylabel=panels.quantity_of(rows))
    axes.ticklabel_format(axis="y", useOffset=False)
    return key


def _weight(nucleus: str) -> tuple[int, int]:
    nuclide = parse_nuclide(nucleus) if nucleus else None
    return (nuclide.A, nuclide.Z) if nuclide else (0, 0)
