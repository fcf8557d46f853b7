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


class Palette:
    """One colour for each frequency, or for each Nmax, in all panels of a figure."""

    def __init__(self, parts: Sequence[Part], column: str) -> None:
        self._column = column
        targets = [known(x.rows, "target_nmax") for x in parts if column == "nmax"]
        self._drawn: dict[float, Line2D] = {}
        values = np.concatenate([*(x.data[column] for x in parts), *targets]).astype(float)
        low, high = (values.min(), values.max()) if len(values) else (1, 1)
        self._scale = (
            ScalarMappable(LogNorm(low, high), _CURVE_COLOURS)
            if column == "hw"
            else ScalarMappable(Normalize(low, high), _CURVE_COLOURS.reversed())
        )
        has_curves = column == "nmax" or all(_shares_frequencies(x.data) for x in parts)
        computed = {value for x in parts for value in x.data[column]}
        self.is_named = has_curves and len(computed) <= _MOST_NAMED_CURVES

    def __call__(self, values: Any) -> np.ndarray:
        return self._scale.to_rgba(np.array(values, float, ndmin=1)).squeeze()

    def draw(self, axes: Axes, value: float, x: pd.Series, y: pd.Series) -> None:
        label = rf"$\hbar\Omega = {value:g}$ MeV" if self._column == "hw" else f"{NMAX} = {value:g}"
        (self._drawn[value],) = axes.plot(x, y, "o-", ms=3, lw=1, color=self(value), label=label)

    def key(self, values: pd.Series | None = None) -> list[Line2D]:
        """The curves for a legend to name, of all that were drawn or of these."""
        named = sorted(self._drawn if values is None else self._drawn.keys() & set(values))
        return [self._drawn[value] for value in named] if self.is_named else []

    def add_colour_bar(self, axes: Axes) -> None:
        """Where the curves are too many for a legend."""
        if self.is_named:
            return
        is_hw = self._column == "hw"
        ticks = LogLocator(subs=(1, 1.5, 2, 3, 4, 6)) if is_hw else MaxNLocator(integer=True)
        bar = axes.figure.colorbar(self._scale, ax=axes, ticks=ticks, format="%g", pad=0.02)
        bar.ax.set_xlabel(FREQUENCY.replace(" ", "\n") if is_hw else NMAX, fontsize=8)
        bar.ax.yaxis.set_minor_formatter(NullFormatter())


def nmax_figure(result: Estimates, ax: Target = None) -> Figure:
    """A panel for each state and observable, with a curve for each frequency."""
    return _figure(result, ax, "hw", draw_sequences)


def hw_figure(result: Estimates, ax: Target = None) -> Figure:
    """A panel for each state and observable, with a curve for each Nmax."""
    return _figure(result, ax, "nmax", _draw_curves)


def _figure(
    result: Estimates, ax: Target, curves: str, draw: Callable[[Axes, Part, Palette], None]
) -> Figure:
    parts, methods = panels.parts_of(result), list(result.table["method"].unique())
    is_forecast = "target_nmax" in result.table
    has_residuals = (
        is_forecast
        and ax is None
        and not all(
            panels.are_visible(at_largest_nmax(part.rows), frame(part))
            for part in parts[: panels.MOST_PANELS]
        )
    )
    every = panels.axes_for(
        len(parts), ax, "state and observable", (4.6, 4.8 if has_residuals else 3.5)
    )
    palette, keys = Palette(parts[: len(every)], curves), []
    for axes, part in zip(every, parts, strict=False):
        draw(axes, part, palette)
        if is_forecast:
            key = _draw_forecasts(axes, part.rows, palette, methods)
        else:
            key = draw_bands(axes, at_largest_nmax(part.rows), methods)
        if has_residuals:
            _draw_residuals(panels.add_residual_axes(axes), part, palette, methods)
        palette.add_colour_bar(axes)
        key += panels.draw_known_values(axes, part)
        axes.set_ylim(frame(part))
        axes.set_title(panels.title_of(part.rows))
        in_frame = part.data[curves][part.data["value"] < axes.get_ylim()[1]]
        keys.append((in_frame, key))
    if ax is None:  # one legend serves all panels
        keys = [(pd.concat(x for x, _ in keys), key) for _, key in keys]
    panels.add_legends(every, [palette.key(x) + key for x, key in keys], is_below=ax is None)
    return panels.figure_of(every[0])


def draw_sequences(axes: Axes, part: Part, palette: Palette) -> None:
    """One series against Nmax, coloured by frequency."""
    data = part.data
    _label(axes, part, NMAX)
    if _shares_frequencies(data):
        for hw, rows in data.sort_values("nmax").groupby("hw"):
            palette.draw(axes, hw, rows["nmax"], rows["value"])
    else:
        axes.scatter(data["nmax"], data["value"], 12, palette(data["hw"]))
    tick_nmax(axes, data["nmax"])


def _shares_frequencies(data: pd.DataFrame) -> bool:
    """At a fixed ultraviolet cutoff, two Nmax have a frequency in common only by chance."""
    steps = data.sort_values("nmax").groupby("hw")["nmax"].diff()
    return (steps == 2).sum() >= (data["nmax"] > data["nmax"].min()).sum() / 2


def _draw_curves(axes: Axes, part: Part, palette: Palette) -> None:
    _label(axes, part, FREQUENCY)
    for nmax, rows in part.data.sort_values("hw").groupby("nmax"):
        palette.draw(axes, nmax, rows["hw"], rows["value"])
    framed = part.data["hw"][part.data["value"].between(*frame(part))]
    if len(np.unique(shown := np.r_[framed, known(part.rows, "hw")])) > 1:
        axes.set_xlim(panels.padded(shown))


def _label(axes: Axes, part: Part, along: str) -> None:
    axes.set(xlabel=along, ylabel=panels.quantity_of(part.rows))
    axes.ticklabel_format(axis="y", useOffset=False)


def draw_bands(
    axes: Axes, rows: pd.DataFrame, methods: list[str], colours: Sequence[str] = _BAND_COLOURS
) -> list[Any]:
    """Each method's estimate across the frame. Returns what a legend should name."""
    key: list[Any] = []
    for _, row in rows.iterrows():
        if pd.isna(row["value"]):
            continue
        colour = colours[methods.index(row["method"]) % len(colours)]
        label = "extrapolated" if len(methods) == 1 else f" {method_name(row['method'])}"
        key.append(axes.axhline(row["value"], color=colour, lw=1, label=label))
        for level, alpha in reversed(SHADES.items()):
            ends = row[f"low{level}"], row[f"high{level}"]
            band = axes.axhspan(*ends, color=colour, alpha=alpha, lw=0, label=plain(f"{level}%"))
            key += [band] * (len(methods) == 1)
    return key


def _draw_forecasts(
    axes: Axes, rows: pd.DataFrame, palette: Palette, methods: list[str]
) -> list[Line2D]:
    """Each target is forecast from the largest Nmax that has a forecast of it."""
    rows = at_largest_nmax(rows).dropna(subset="value")
    key = []
    step = 0.015 * np.ptp(axes.get_xlim())
    for (method, target, nmax), own in rows.groupby(["method", "target_nmax", "nmax"]):
        place = methods.index(method)
        label = f"{target:g} from {nmax:g}" + f", {method_name(method)}" * (len(methods) > 1)
        places = own["hw"] + step * (place - (len(methods) - 1) / 2)
        marker = MARKERS[place % len(MARKERS)]
        key += panels.draw_bars(axes, places, own, palette(target), marker=marker, label=label)
    return key


def _draw_residuals(axes: Axes, part: Part, palette: Palette, methods: list[str]) -> None:
    """A backtest's are from the values that it hid, so a bar that holds crosses zero."""
    is_backtest = "computed" in part.rows
    _draw_forecasts(
        axes, panels.less(part.rows, "computed" if is_backtest else "value"), palette, methods
    )
    axes.set_ylabel("minus computed" if is_backtest else "minus forecast")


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
