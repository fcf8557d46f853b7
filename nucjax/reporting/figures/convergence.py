"""The computed values against Nmax or the frequency, with the extrapolated band or forecasts."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from nucjax.reporting.estimates import Estimates
from nucjax.reporting.figures import panels
from nucjax.reporting.figures.panels import MARKERS, SHADES, Part, Target, known, method_name, plain
from nucjax.reporting.latex import FREQUENCY, NMAX
from nucjax.reporting.notation import at_largest_nmax

_MOST_NAMED_CURVES = 10
_CURVE_COLOURS = ListedColormap(colormaps["viridis"](np.linspace(0, 0.9, 256)))
_BAND_COLOURS = ("C3", "C7", "C1", "C4", "C5", "C6")
# An energy's frame holds the lowest point of this many of the largest Nmax.
_FRAMED_MINIMA = 5
# Frequencies this far beyond those of the estimate, as a factor, always stay in the frame.
_NEAR = 1.5
# The others may stretch the frame by this factor.
_MOST_STRETCH = 3


def nmax_figure(result: Estimates, ax: Target = None) -> Figure:
    """A panel for each state and observable, with a curve for each frequency."""
    return _figure(result, ax, draw_sequences)


def hw_figure(result: Estimates, ax: Target = None) -> Figure:
    """A panel for each state and observable, with a curve for each Nmax."""
    return _figure(result, ax, _draw_curves)


def _figure(result: Estimates, ax: Target, draw: Callable[[Axes, Part], list[Line2D]]) -> Figure:
    parts = panels.parts_of(result)
    every = panels.axes_for(len(parts), ax, "state and observable", (4.6, 3.8))
    for axes, part in zip(every, parts, strict=False):
        low, high = frame(part)
        key = [x for x in draw(axes, part) if np.min(x.get_ydata()) < high]
        if "target_nmax" in part.rows:
            key += _draw_forecasts(axes, part)
        else:
            key += draw_bands(axes, at_largest_nmax(part.rows))
        key += panels.draw_known_values(axes, part)
        axes.set_ylim(low, high)
        axes.set_title(panels.title_of(part.rows))
        panels.add_legend(axes, key, is_below=ax is None)
    return panels.figure_of(every[0])


def draw_sequences(axes: Axes, part: Part) -> list[Line2D]:
    """One series against Nmax, coloured by frequency. Returns the curves for a legend to name."""
    data, curves = part.data, []
    _label(axes, part, NMAX)
    if data.empty:
        return []
    scale = ScalarMappable(LogNorm(data["hw"].min(), data["hw"].max()), _CURVE_COLOURS)
    if _shares_frequencies(data):
        for hw, rows in data.sort_values("nmax").groupby("hw"):
            style: dict[str, Any] = {
                "color": _colour(scale, hw),
                "label": rf"$\hbar\Omega = {hw:g}$ MeV",
            }
            curves += axes.plot(rows["nmax"], rows["value"], "o-", ms=3.5, lw=1, **style)
    else:
        axes.scatter(data["nmax"], data["value"], 12, scale.to_rgba(data["hw"].to_numpy()))
    tick_nmax(axes, data["nmax"])
    if 0 < len(curves) <= _MOST_NAMED_CURVES:
        return curves
    _add_colour_bar(
        axes, scale, FREQUENCY.replace(" ", "\n"), LogLocator(subs=(1, 1.5, 2, 3, 4, 6))
    )
    return []


def _shares_frequencies(data: pd.DataFrame) -> bool:
    """At a fixed ultraviolet cutoff, two Nmax have a frequency in common only by chance."""
    steps = data.sort_values("nmax").groupby("hw")["nmax"].diff()
    return (steps == 2).sum() >= (data["nmax"] > data["nmax"].min()).sum() / 2


def _draw_curves(axes: Axes, part: Part) -> list[Line2D]:
    scale, curves = _nmax_scale(part), []
    _label(axes, part, FREQUENCY)
    for nmax, rows in part.data.sort_values("hw").groupby("nmax"):
        style: dict[str, Any] = {"color": _colour(scale, nmax), "label": f"{NMAX} = {nmax}"}
        curves += axes.plot(rows["hw"], rows["value"], "o-", ms=2.5, lw=1, **style)
    framed = part.data["hw"][part.data["value"].between(*frame(part))]
    if len(np.unique(shown := np.r_[framed, known(part.rows, "hw")])) > 1:
        axes.set_xlim(panels.padded(shown))
    if len(curves) <= _MOST_NAMED_CURVES:
        return curves
    _add_colour_bar(axes, scale, NMAX, MaxNLocator(integer=True))
    return []


def _nmax_scale(part: Part) -> ScalarMappable:
    sizes = np.r_[part.data["nmax"], part.rows["nmax"], known(part.rows, "target_nmax")]
    return ScalarMappable(Normalize(sizes.min(), sizes.max()), _CURVE_COLOURS.reversed())


def _colour(scale: ScalarMappable, value: float) -> np.ndarray:
    return scale.to_rgba(np.array([value]))[0]


def _label(axes: Axes, part: Part, along: str) -> None:
    axes.set(xlabel=along, ylabel=panels.quantity_of(part.rows))
    axes.ticklabel_format(axis="y", useOffset=False)


def _add_colour_bar(axes: Axes, scale: ScalarMappable, label: str, ticks: Any) -> None:
    bar = axes.figure.colorbar(scale, ax=axes, ticks=ticks, format="%g", pad=0.02)
    bar.ax.set_xlabel(label, fontsize=8)
    bar.ax.yaxis.set_minor_formatter(NullFormatter())


def draw_bands(axes: Axes, rows: pd.DataFrame, colours: Sequence[str] = _BAND_COLOURS) -> list[Any]:
    """Each method's estimate across the frame. Returns what a legend should name."""
    key: list[Any] = []
    for place, (_, row) in enumerate(rows.iterrows()):
        if pd.isna(row["value"]):
            continue
        colour = colours[place % len(colours)]
        label = "extrapolated" if len(rows) == 1 else f" {method_name(row['method'])}"
        key.append(axes.axhline(row["value"], color=colour, lw=1, label=label))
        for level, alpha in reversed(SHADES.items()):
            ends = row[f"low{level}"], row[f"high{level}"]
            band = axes.axhspan(*ends, color=colour, alpha=alpha, lw=0, label=plain(f"{level}%"))
            key += [band] * (len(rows) == 1)
    return key


def _draw_forecasts(axes: Axes, part: Part) -> list[Line2D]:
    """Each target is forecast from the largest Nmax that has a forecast of it."""
    rows = at_largest_nmax(part.rows).dropna(subset="value")
    methods, scale, key = list(part.rows["method"].unique()), _nmax_scale(part), []
    step = 0.015 * np.ptp(axes.get_xlim())
    for (method, target, nmax), own in rows.groupby(["method", "target_nmax", "nmax"]):
        place = methods.index(method)
        label = f"{target:g} from {nmax:g}" + f", {method_name(method)}" * (len(methods) > 1)
        places = own["hw"] + step * (place - (len(methods) - 1) / 2)
        marker = MARKERS[place % len(MARKERS)]
        key += panels.draw_bars(
            axes, places, own, _colour(scale, target), marker=marker, label=label
        )
    return key


def frame(part: Part) -> tuple[float, float]:
    """Limits that hold the estimates and the curves, but not the far ends of a wide scan."""
    rows, data = at_largest_nmax(part.rows), part.data
    marks = np.r_[rows["low68"], rows["high68"], known(rows, "measured"), known(data, "limit")]
    values, used = data["value"].to_numpy(float), part.frequencies or known(rows, "hw")
    if (rows["observable"] == "energy").all():
        near = data.groupby("nmax")["value"].min().to_numpy(float)[-_FRAMED_MINIMA:]
    elif len(used):
        near = values[data["hw"].between(min(used) / _NEAR, max(used) * _NEAR)]
    else:
        near = values
    core = np.r_[marks, near if len(near) else values]
    core = core[np.isfinite(core)]
    if not len(core):
        return 0, 1
    span = np.ptp(core)
    tails = np.clip(np.r_[rows["low95"], rows["high95"]], core.min() - span, core.max() + span)
    if np.ptp(np.r_[core, values]) <= _MOST_STRETCH * span:
        return panels.padded(np.r_[core, tails, values])
    cut = np.clip(values, core.min() - span / 4, core.max() + span / 4)
    return panels.padded(np.r_[core, tails, cut])


def tick_nmax(axes: Axes, sizes: pd.Series) -> None:
    if sizes.nunique() <= 10:
        axes.set_xticks(sizes.unique())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
