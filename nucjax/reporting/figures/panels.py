"""What the kinds of figure share: their axes, their labels, and the parts of a result."""

import math
import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from nucjax.errors import InputError
from nucjax.reporting import latex
from nucjax.reporting.estimates import STATISTICS, Estimates
from nucjax.table import COLUMNS, SERIES, by_chiral_order, order_name, title

MOST_PANELS = 12
SHADES = {95: 0.15, 68: 0.3}
BARS = {95: 0.8, 68: 2.5}
MEASURED: dict[str, Any] = {"color": "black", "ls": "-.", "lw": 1.2}
LIMIT: dict[str, Any] = {"color": "C2", "lw": 1.2}
LEGEND: dict[str, Any] = {"edgecolor": "white", "fontsize": 8, "title_fontsize": 8}
MARKERS = "osD^v<"
HEIGHTS = ["value", *STATISTICS[2:], "measured", "computed"]
_LONGEST_TITLE = 34
# The share of a frame's height that a marker covers.
_VISIBLE = 0.05

Target = Axes | Sequence[Axes] | np.ndarray | None


class Part(NamedTuple):
    """Some rows of a result, the computed values behind them, and the frequencies last used."""

    rows: pd.DataFrame
    data: pd.DataFrame
    frequencies: tuple[float, ...]


def parts_of(result: Estimates, keys: Sequence[str] = SERIES) -> list[Part]:
    """Split a result by some of the columns of `SERIES`."""
    blank, keys = dict.fromkeys(SERIES, ""), list(keys)
    data = (pd.DataFrame(columns=COLUMNS) if result.data is None else result.data).fillna(blank)
    computed = dict(list(data.groupby(keys)))
    parts = []
    for labels, rows in result.table.fillna(blank).groupby(keys, sort=False):
        last = rows.index[rows["nmax"] == rows["nmax"][rows["value"].notna()].max()]
        used = tuple(hw for index in last for hw in result.basis[index].frequencies)
        parts.append(Part(rows, computed.get(labels, data[:0]), used))
    return parts


def axes_for(
    count: int, ax: Target, each: str, size: tuple[float, float] = (4.2, 3.4), columns: int = 3
) -> list[Axes]:
    """The user's axes, or those of a new figure for the first panels. `each` has one of them."""
    if ax is not None:
        given = list(np.ravel(np.array(ax, object)))
        if not all(isinstance(axes, Axes) for axes in given):
            raise InputError("ax takes Matplotlib Axes, such as those of plt.subplots().")
        if len(given) != count:
            raise InputError(
                f"This figure has {count} panel{'s' * (count > 1)}, one for each {each}, and ax "
                f"holds {len(given)}. Give as many axes, or ask for less or more in the result."
            )
        return given
    shown = min(count, MOST_PANELS)
    rows = math.ceil(shown / columns)
    columns = math.ceil(shown / rows)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    if count > shown:
        figure.suptitle(f"The first {shown} of {count} panels")
    return [figure.add_subplot(rows, columns, place + 1) for place in range(shown)]


def figure_of(axes: Axes) -> Figure:
    """The whole figure, also for the axes of a subfigure."""
    figure = axes.figure.figure
    assert isinstance(figure, Figure)
    return figure


def plain(text: str) -> str:
    """Keep a label from being set as mathematics, by Matplotlib or by LaTeX."""
    return latex.latex_text(text) if rcParams["text.usetex"] else text.replace("$", r"\$")


def name_of(nucleus: str = "", interaction: str = "", state: str = "gs") -> str:
    """A typeset title. The ground state goes unsaid."""
    state = "" if state == "gs" else latex.state(state, plain)
    name, force = latex.nuclei(nucleus, plain), plain(wrapped(interaction, _LONGEST_TITLE))
    if len(interaction) + len(state) / 2 > _LONGEST_TITLE - 8:
        return f"{title([name, state])}\n{force}".strip()
    return title([name, force, state])


def wrapped(name: str, width: int) -> str:
    """In lines that end after a hyphen or a space, where there is one."""
    return "\n".join(
        line.strip() for line in re.findall(rf".{{1,{width}}}(?:$|(?<=[-_ ]))|.{{{width}}}", name)
    )


def without_order(interaction: str) -> str:
    """``emn-500`` for ``emn-n2lo-500``."""
    order = by_chiral_order(interaction)[2]
    before, _, after = interaction.partition(order) if order else (interaction, "", "")
    return (before.rstrip("-_ ") + after).strip("-_ ")


def force_names(interactions: list[str]) -> tuple[str, list[str]]:
    """What all of these share for a title, and what tells them apart."""
    orders = [order for name in interactions if (order := order_name(name))]
    shared = set(map(without_order, interactions))
    if len(interactions) > 1 and len(orders) == len(interactions) and len(shared) == 1:
        return shared.pop(), orders
    return interactions[0] * (len(interactions) == 1), interactions


def level_of(row: Any) -> str:
    """A figure names a state by its level, where that is known."""
    level = getattr(row, "level", None)
    return level if isinstance(level, str) else row.state


def title_of(rows: pd.DataFrame) -> str:
    """For the rows of one state."""
    first = rows.iloc[0]
    return name_of(first["nucleus"], first["interaction"], level_of(first))


def method_name(method: str) -> str:
    return plain(PurePath(method).name)


def quantity_of(rows: pd.DataFrame) -> str:
    """The label of the axis of values."""
    first = rows.iloc[0]
    symbol = latex.symbol(first["observable"], plain)
    if isinstance(reference := first.get("reference"), str):
        symbol = f"{latex.change_in(symbol)} from {latex.nuclei(reference, plain)}"
    return latex.with_unit(symbol, first["unit"], plain)


def known(rows: pd.DataFrame, column: str) -> np.ndarray:
    """The distinct numbers of a column that may be absent."""
    return rows[column].dropna().unique() if column in rows else np.array([])


def draw_known_values(axes: Axes, part: Part) -> list[Line2D]:
    """Lines at a `limit` of the data, at the measured value, and at an energy's threshold."""
    key = [axes.axhline(x, zorder=1, label="converged", **LIMIT) for x in known(part.data, "limit")]
    for value in known(part.rows, "measured"):
        key.append(axes.axhline(value, zorder=1, label="measured", **MEASURED))
        for error in known(part.rows, "measured_error"):
            axes.axhspan(value - error, value + error, color="black", alpha=0.08, lw=0)
    draw_threshold(axes, part.rows)
    return key


def draw_threshold(axes: Axes, rows: pd.DataFrame) -> None:
    if len(known(rows, "probability_bound")):
        axes.axhline(0, color="0.5", ls=":", lw=1, zorder=1)


def draw_bars(
    axes: Axes, places: Any, rows: pd.DataFrame, colour: Any, **marker: Any
) -> list[Line2D]:
    """Points with a thick bar for the 68% interval, and a thin one for the 95% interval."""
    for level, width in BARS.items():
        axes.vlines(places, rows[f"low{level}"], rows[f"high{level}"], color=colour, lw=width)
    style: dict[str, Any] = {
        "marker": "o",
        "ms": 4.5,
        "mfc": "white",
        "ls": "",
        "zorder": 3,
    } | marker
    return axes.plot(places, rows["value"], color=colour, **style)


def are_visible(rows: pd.DataFrame, frame: tuple[float, float]) -> bool:
    """Whether most 68% bars of each method reach out from behind their markers."""
    widths = (rows["high68"] - rows["low68"]).groupby(rows["method"]).median()
    return not widths.min() < _VISIBLE * np.ptp(frame)


def less(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """The residuals from that column."""
    return rows.assign(**rows.filter(HEIGHTS).sub(rows[column], axis=0))


def add_residual_axes(axes: Axes) -> Axes:
    """They take the lower part of a panel of a new figure, and its label."""
    cell = axes.get_subplotspec()
    assert cell
    grid = cell.subgridspec(2, 1, height_ratios=(3, 2), hspace=0)
    axes.set_subplotspec(grid[0])
    below = axes.figure.add_subplot(grid[1], sharex=axes, xlabel=axes.get_xlabel())
    axes.set_xlabel("")
    axes.tick_params(labelbottom=False)
    below.axhline(0, color="0.7", lw=0.6, zorder=0)
    return below


def add_legends(every: Sequence[Axes], keys: Sequence[list[Any]], is_below: bool) -> None:
    """A new figure grows by one legend below its panels. A user's figure may have no room there."""
    if not is_below:
        for axes, handles in zip(every, keys, strict=True):
            _add_legend_inside(axes, handles)
        return
    handles = list({handle.get_label(): handle for key in keys for handle in key}.values())
    if handles and len(every) == 1 == len(figure_of(every[0]).axes):
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0)}
        # It clears the ticks and their label, whose height is in units of its font's.
        bottom = every[0].xaxis.get_tightbbox()
        depth = (every[0].bbox.y0 - bottom.y0) * 72 / every[0].figure.dpi if bottom else 0
        add_legend_below(every[0], handles, borderaxespad=depth / LEGEND["fontsize"] + 0.5, **place)
    elif handles:
        add_legend_below(figure_of(every[0]), handles, loc="outside lower center")


def add_legend_below(owner: Axes | Figure, handles: list[Any], **place: Any) -> None:
    figure = owner if isinstance(owner, Figure) else figure_of(owner)
    box = _fitted_legend(owner, handles, owner.bbox.width, **place).get_window_extent()
    width, height = figure.get_size_inches()
    least = box.width / figure.dpi + (0.2 if owner is figure else 1.4)
    figure.set_size_inches(max(width, least), height + box.height / figure.dpi)


def _add_legend_inside(axes: Axes, handles: list[Any]) -> None:
    """The frame grows downwards, where no energy lies, to make room for it."""
    if handles:
        tight = {"labelspacing": 0.2, "columnspacing": 1, "handlelength": 1.4, "framealpha": 1}
        legend = _fitted_legend(axes, handles, axes.bbox.width, loc="lower center", **tight)
        share = min(legend.get_window_extent().height / axes.bbox.height + 0.03, 0.6)
        low, high = axes.get_ylim()
        axes.set_ylim(high - (high - low) / (1 - share), high)


def _fitted_legend(owner: Axes | Figure, handles: list[Any], width: float, **style: Any) -> Legend:
    """In as few rows as fit that `width`, in pixels."""
    columns = len(handles)
    while True:
        legend = owner.legend(handles=handles, ncols=columns, **LEGEND | style)
        if (excess := legend.get_window_extent().width / (0.96 * width)) <= 1 or columns == 1:
            return legend
        legend.remove()
        columns = max(int(columns / excess), 1)


def padded(values: Any) -> tuple[float, float]:
    """Limits of an axis that holds these values."""
    low, high = np.nanmin(values), np.nanmax(values)
    margin = 0.06 * max(high - low, 1e-3)
    return low - margin, high + margin
