"""Estimates side by side, each at its largest Nmax: by nucleus, or by chiral order."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from nucjax.errors import InputError
from nucjax.nuclide import parse_nuclide
from nucjax.reporting.estimates import STATISTICS, Estimates
from nucjax.reporting.figures import panels
from nucjax.reporting.figures.panels import (
    MARKERS,
    Part,
    Target,
    known,
    method_name,
    name_of,
    plain,
)
from nucjax.reporting.notation import at_largest_nmax
from nucjax.table import by_chiral_order, title

_HALF_WIDTH = 0.3
# In inches: the room for an upright label, and for one bar beside others.
_LABEL, _BAR = 0.8, 0.16


def nuclei_figure(result: Estimates, ax: Target = None) -> Figure:
    """A panel for each observable, with a colour for each interaction and method.

    Where the bars would vanish, a new figure has the residuals below.
    """
    tables = [_placed(at_largest_nmax(x.rows)) for x in panels.parts_of(result, ["observable"])]
    sources = pd.concat(tables)[["interaction", "method"]].drop_duplicates()
    places = max(rows["place"].nunique() for rows in tables)
    each = max(0.4, _BAR * max(rows["place"].value_counts().max() for rows in tables))
    width = float(np.clip(1.5 + places * each, 4.8, 16))
    hidden = [ax is None and not _are_visible(rows) for rows in tables]
    size = (width, 5.2 if any(hidden) else 3.8)
    every = panels.axes_for(len(tables), ax, "observable", size, columns=1 + (width < 8))
    keys = []
    for axes, rows, is_hidden in zip(every, tables, hidden, strict=False):
        keys.append(_draw_panel(axes, rows, sources))
        axes.set_ylabel(panels.quantity_of(rows))
        panels.draw_threshold(axes, rows)
        lowest = _add_residuals(axes, rows, sources) if is_hidden else axes
        states = rows.drop_duplicates("place")
        names = [name_of(row.nucleus, state=row.name) for row in states.itertuples()]
        is_tight = len(names) * _LABEL * (1 + any("arrow" in x for x in names)) > width - 1
        lowest.set_xticks(states["place"], names, rotation=90 * is_tight)
    panels.add_legends(every, keys, is_below=ax is None)
    return panels.figure_of(every[0])


def _placed(rows: pd.DataFrame) -> pd.DataFrame:
    """With a `place` for each nucleus and level, and each row's own `x` around it."""
    rows = rows.assign(name=list(map(panels.level_of, rows.itertuples())))
    rows = rows.iloc[sorted(range(len(rows)), key=lambda i: _weight(rows["nucleus"].iloc[i]))]
    return _spread(rows.assign(place=rows.groupby(["nucleus", "name"], sort=False).ngroup()))


def _spread(rows: pd.DataFrame) -> pd.DataFrame:
    beside = rows.groupby("place")["place"]
    shifts = (beside.cumcount() + 0.5) / beside.transform("size") * 2 - 1
    return rows.assign(x=rows["place"] + _HALF_WIDTH * shifts)


def _are_visible(rows: pd.DataFrame) -> bool:
    values = [*rows.filter(panels.HEIGHTS).stack().dropna()] or [0]
    return panels.are_visible(rows, panels.padded(values))


def _add_residuals(axes: Axes, rows: pd.DataFrame, sources: pd.DataFrame) -> Axes:
    """From the measured values, or where the bars would vanish even so, from their own centres."""
    has_all = "measured" in rows and rows["measured"].notna().all()
    is_measured = has_all and _are_visible(panels.less(rows, "measured"))
    below = panels.add_residual_axes(axes)
    residuals = panels.less(rows, "measured" if is_measured else "value")
    _draw_panel(below, residuals if is_measured else residuals.assign(measured=np.nan), sources)
    below.set_ylabel("minus measured" if is_measured else "minus estimate")
    return below


def _draw_panel(axes: Axes, rows: pd.DataFrame, sources: pd.DataFrame) -> list[Any]:
    """Returns what a legend should name."""
    key: list[Any] = []
    for index, (interaction, method) in enumerate(sources.to_numpy()):
        own = rows[(rows["interaction"] == interaction) & (rows["method"] == method)]
        if len(own := own.dropna(subset="value")):
            style = _style(index, interaction, method, sources)
            key += panels.draw_bars(axes, own["x"], own, f"C{index % 10}", **style)
    states = rows.groupby("place", as_index=False).first()
    if len(known(states, "measured")):
        marks = states.dropna(subset="measured")
        place, value, error = marks["place"], marks["measured"], marks["measured_error"].fillna(0)
        ends = place - _HALF_WIDTH, place + _HALF_WIDTH
        key.append(axes.hlines(value, *ends, color="black", label=" measured"))
        axes.bar(place, 2 * error, 2 * _HALF_WIDTH, value - error, color="black", alpha=0.12)
        axes.use_sticky_edges = False
    axes.set_xlim(-0.6, len(states) - 0.4)
    axes.ticklabel_format(axis="y", useOffset=False)
    return key


def _style(index: int, force: str, method: str, sources: pd.DataFrame) -> dict[str, str]:
    """The method goes unsaid where there is only one, and the force has a name."""
    is_said = sources["method"].nunique() > 1 or not force
    label = title([plain(force), method_name(method) * is_said])
    return {"marker": MARKERS[index % len(MARKERS)], "label": f" {label}"}


def orders_figure(result: Estimates, ax: Target = None) -> Figure:
    """A panel for each level and observable, with the total intervals against the chiral order."""
    if "order" not in result.table:
        raise InputError("The figure orders shows truncation errors. Extrapolate with truncation.")
    rows = at_largest_nmax(result.table.fillna({"nucleus": ""})).dropna(subset="total_low68")
    rows = rows.assign(
        name=list(map(panels.level_of, rows.itertuples())),
        place=[by_chiral_order(name)[1] for name in rows["interaction"]],
        interaction=list(map(panels.without_order, rows["interaction"])),
    )
    sources = rows[["interaction", "method"]].drop_duplicates()
    groups = [
        level
        for _, observable in rows.groupby("observable", sort=False)
        for _, level in observable.groupby(["nucleus", "name"], sort=False)
    ]
    width = max(4.2, 1 + rows["place"].nunique() * len(sources) * _BAR)
    each = "level and observable"
    every = panels.axes_for(len(groups), ax, each, (width, 3.2), max(int(13 / width), 1))
    keys = [_draw_orders(*pair, sources, ax is None) for pair in zip(every, groups, strict=False)]
    panels.add_legends(every, keys, is_below=ax is None)
    return panels.figure_of(every[0])


def _draw_orders(axes: Axes, rows: pd.DataFrame, sources: pd.DataFrame, cuts: bool) -> list[Any]:
    """It `cuts` no bar where a legend is to stand below them in the frame."""
    rows, key = _spread(rows), []
    totals = rows.assign(**{name: rows[f"total_{name}"] for name in STATISTICS[2:]})
    for index, (force, method) in enumerate(sources.to_numpy()):
        own = totals[(totals["interaction"] == force) & (totals["method"] == method)]
        if len(own):
            style = _style(index, force, method, sources)
            key += panels.draw_bars(axes, own["x"], own, f"C{index % 10}", **style)
    alone: dict[str, Any] = {"color": "black", "marker": "_", "ms": 8, "ls": "", "zorder": 4}
    ends = np.r_[rows["x"], rows["x"]], np.r_[rows["low68"], rows["high68"]]
    key += axes.plot(*ends, label=plain("extrapolation 68%"), **alone)
    key += [
        Line2D([], [], color="0.4", lw=width, label=plain(f"total {level}%"))
        for level, width in reversed(panels.BARS.items())
    ]
    key += panels.draw_known_values(axes, Part(rows, rows[:0], ()))
    # The 95% interval of LO would flatten those of the orders that matter.
    later = totals[totals["place"] >= min(totals["place"].max(), cuts)]
    core = totals["low68"], totals["high68"], later["low95"], later["high95"]
    axes.set_ylim(panels.padded(np.concatenate([*core, known(rows, "measured")])))
    orders = rows.drop_duplicates("place").sort_values("place")
    names = orders["order"].str.replace(r"N(\d)", r"N$^\1$", regex=True)
    axes.set_xticks(orders["place"], names)
    axes.set(xlim=(-0.6, len(orders) - 0.4), ylabel=panels.quantity_of(rows))
    axes.set_title(name_of(rows["nucleus"].iloc[0], state=rows["name"].iloc[0]))
    axes.ticklabel_format(axis="y", useOffset=False)
    return key


def _weight(nucleus: str) -> tuple[int, int]:
    nuclide = parse_nuclide(nucleus) if nucleus else None
    return (nuclide.A, nuclide.Z) if nuclide else (0, 0)
