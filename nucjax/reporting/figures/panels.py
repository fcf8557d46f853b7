"""What the kinds of figure share: their axes, their labels, and the parts of a result."""

import math
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from nucjax.errors import InputError
from nucjax.reporting import latex
from nucjax.reporting.estimates import Estimates
from nucjax.table import COLUMNS, SERIES, title

MOST_PANELS = 12
SHADES = {95: 0.15, 68: 0.3}
MEASURED: dict[str, Any] = {"color": "black", "ls": "-.", "lw": 1.2}
LIMIT: dict[str, Any] = {"color": "C2", "lw": 1.2}
LEGEND: dict[str, Any] = {"edgecolor": "white", "fontsize": 8, "title_fontsize": 8}
MARKERS = "osD^v<"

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
    return title([latex.nuclei(nucleus, plain), plain(interaction), state])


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
    for level, width in ((95, 0.8), (68, 2.5)):
        axes.vlines(places, rows[f"low{level}"], rows[f"high{level}"], color=colour, lw=width)
    style: dict[str, Any] = {
        "marker": "o",
        "ms": 4.5,
        "mfc": "white",
        "ls": "",
        "zorder": 3,
    } | marker
    return axes.plot(places, rows["value"], color=colour, **style)


def add_legend(axes: Axes, handles: list[Any], is_below: bool) -> None:
    """Below the frame it hides nothing, but a user's figure may have no room there."""
    below: dict[str, Any] = {
        "loc": "upper center",
        "bbox_to_anchor": (0.5, 0),
        "borderaxespad": 4.5,
        "ncols": 3,
    }
    inside: dict[str, Any] = {"loc": "best", "ncols": 1 + (len(handles) > 10), "labelspacing": 0.2}
    if handles:
        axes.legend(handles=handles, **LEGEND | (below if is_below else inside))


def padded(values: Any) -> tuple[float, float]:
    """Limits of an axis that holds these values."""
    low, high = np.nanmin(values), np.nanmax(values)
    margin = 0.06 * max(high - low, 1e-3)
    return low - margin, high + margin
