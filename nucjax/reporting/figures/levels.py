"""Level schemes: the computed levels at each Nmax, and beside them the extrapolated bands."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.optimize import isotonic_regression

from nucjax.errors import InputError
from nucjax.reporting import latex
from nucjax.reporting.estimates import Estimates
from nucjax.reporting.figures import panels
from nucjax.reporting.figures.panels import SHADES, Part, Target, plain
from nucjax.reporting.notation import at_largest_nmax
from nucjax.table import HAMILTONIAN

_HALF_WIDTH = 0.32
# Of the axis's height.
_LABEL_HEIGHT = 0.055


def levels_figure(result: Estimates, ax: Target = None) -> Figure:
    """A panel for each nucleus and interaction, of excitation energies or else of energies."""
    present = set(result.table["observable"])
    observable = next((name for name in ("excitation", "energy") if name in present), None)
    if observable is None:
        raise InputError("A level scheme needs the observable excitation or energy. Ask for one.")
    parts = panels.parts_of(result, [*HAMILTONIAN, "observable"])
    parts = [part for part in parts if part.rows["observable"].iloc[0] == observable]
    every = panels.axes_for(len(parts), ax, "nucleus and interaction", (5, 4.2))
    for axes, part in zip(every, parts, strict=False):
        _draw_scheme(axes, part)
    return panels.figure_of(every[0])


def _draw_scheme(axes: Axes, part: Part) -> None:
    computed, final = _at_one_frequency(part), at_largest_nmax(part.rows)
    # A state of the other parity stands beside those of one Nmax less.
    pairs = computed["nmax"] // 2
    computed = computed.assign(column=pairs.rank(method="dense") - 1)
    ticks = ["/".join(map(str, np.unique(sizes))) for _, sizes in computed["nmax"].groupby(pairs)]
    first, methods = len(ticks), list(final["method"].unique())
    final = final.assign(column=first + final["method"].map(methods.index)).dropna(subset="value")
    ticks += [r"$\infty$"] if len(methods) == 1 else list(map(panels.method_name, methods))
    colours = {x: f"C{place % 10}" for place, x in enumerate(part.rows["state"].unique())}
    ends = {}
    for state, colour in colours.items():
        own = computed[computed["state"] == state].sort_values("nmax")
        bands = final[final["state"] == state]
        _draw_levels(axes, own, bands[bands["column"] == first], colour)
        if heights := [*own["value"], *bands["value"]]:
            ends[state] = heights[-1]
    for _, bands in final.groupby("column"):
        _draw_bands(axes, bands, colours)
    names = {row.state: panels.level_of(row) for row in part.rows.itertuples()}
    if part.rows["observable"].iloc[0] == "excitation":
        names["gs"] = next(iter(panels.known(part.rows, "reference_level")), "gs")
        ends, colours = {"gs": 0.0} | ends, {"gs": "black"} | colours
        axes.hlines([0] * len(ticks), *_edges(np.arange(len(ticks))), color="black", lw=1.5)
    if len(marks := panels.known(part.rows, "measured")):
        axes.hlines(marks, *_edges(np.array([len(ticks)])), color="black", lw=1.5)
        ticks.append("expt.")
    panels.draw_threshold(axes, part.rows)
    core = np.r_[computed["value"], final["low68"], final["high68"], list(ends.values()), marks]
    low, high = panels.padded(core) if len(core) else (0, 1)
    room = (high - low) / 4
    tails = np.clip(np.r_[final["low95"], final["high95"]], low - room, high + room)
    axes.set_ylim(panels.padded(np.r_[core, tails]) if len(core) else (low, high))
    axes.set_xticks(range(len(ticks)), ticks)
    for tick in axes.get_xticklabels()[first:] if len(methods) > 1 else ():
        tick.set(rotation=30, ha="right", rotation_mode="anchor")
    axes.set_xlabel(latex.NMAX + _frequencies(computed["hw"]))
    axes.set_ylabel(panels.quantity_of(part.rows))
    axes.set_title(panels.name_of(*part.rows[HAMILTONIAN].iloc[0]))
    axes.ticklabel_format(axis="y", useOffset=False)
    ends = {names[state]: end for state, end in ends.items()}
    _name_states(axes, ends, {names[x]: colour for x, colour in colours.items()}, len(ticks))


def _at_one_frequency(part: Part) -> pd.DataFrame:
    """The levels at the best frequency, or at the nearest one that a state has at an Nmax."""
    data = part.data.reset_index(drop=True)
    if data.empty:
        return data
    last = data[data["nmax"] >= data["nmax"].max() - 1]
    if part.rows["bound"].notna().any():
        best = last["hw"][last["value"].idxmin()]
    else:
        best = last["hw"][abs(last["hw"] - np.median(part.frequencies or last["hw"])).idxmin()]
    distance = abs(np.log(data["hw"] / best))
    return data.loc[distance.groupby([data["state"], data["nmax"]]).idxmin()]


def _frequencies(hw: pd.Series) -> str:
    if hw.empty:
        return ""
    span = f"{hw.min():.3g}" + f" to {hw.max():.3g}" * (hw.nunique() > 1)
    return rf", at $\hbar\Omega$ = {span} MeV"


def _edges(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return columns - _HALF_WIDTH, columns + _HALF_WIDTH


def _draw_levels(axes: Axes, own: pd.DataFrame, band: pd.DataFrame, colour: str) -> None:
    """One state's computed levels, joined to each other and to its first band."""
    axes.hlines(own["value"], *_edges(own["column"].to_numpy()), color=colour, lw=1.5)
    columns, values = (np.r_[own[name], band[name]] for name in ("column", "value"))
    left, right = _edges(columns)
    links = np.array([right[:-1], left[1:]]), np.array([values[:-1], values[1:]])
    axes.plot(*links, color=colour, ls=":", lw=0.8)


def _draw_bands(axes: Axes, bands: pd.DataFrame, colours: dict[str, str]) -> None:
    """Bands that overlap share the column's width."""
    bands = bands.sort_values("low95")
    is_apart = bands["low95"] > bands["high95"].cummax().shift()
    for _, crowd in bands.groupby(is_apart.cumsum()):
        edges = np.linspace(*_edges(crowd["column"].iloc[0]), len(crowd) + 1)
        for place, (_, row) in enumerate(crowd.iterrows()):
            colour = colours[row["state"]]
            for level, alpha in SHADES.items():
                ends = row[f"low{level}"], row[f"high{level}"]
                axes.fill_between(edges[place : place + 2], *ends, color=colour, alpha=alpha, lw=0)
            axes.hlines(row["value"], edges[0], edges[-1], color=colour, lw=1.5)


def _name_states(axes: Axes, ends: dict[str, float], colours: dict[str, str], columns: int) -> None:
    """Right of the last column, each as near to its level as its neighbours allow."""
    share = min(0.04 + 0.025 * max(map(len, ends), default=0), 0.4)
    axes.set_xlim(-0.6, columns / (1 - share) - 0.6)
    if not ends:
        return
    (low, high), states = axes.get_ylim(), sorted(ends, key=ends.__getitem__)
    gap = min(_LABEL_HEIGHT, 1 / len(states))
    steps = gap * np.arange(len(states))
    wanted = (np.array([ends[state] for state in states]) - low) / (high - low) - steps
    heights = np.clip(isotonic_regression(wanted).x, gap / 2, 1 - gap / 2 - steps[-1]) + steps
    for state, height in zip(states, heights, strict=True):
        style = {"color": colours[state], "size": 9 * gap / _LABEL_HEIGHT, "va": "center"}
        axes.text(1 - share, height, latex.state(state, plain), style, transform=axes.transAxes)
