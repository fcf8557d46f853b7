"""Isotopic chains and the chart of nuclides."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullFormatter

from nucjax.errors import InputError
from nucjax.nuclide import SYMBOLS
from nucjax.radii.features import NEUTRON_SHELLS, PROTON_SHELLS
from nucjax.radii.selection import TITLES
from nucjax.reporting import latex
from nucjax.reporting.estimates import Estimates
from nucjax.reporting.figures.panels import (
    SHADES,
    Target,
    add_legends,
    axes_for,
    figure_of,
    method_name,
    plain,
)

_MOST_PANELS = 6
_COLOURS = [f"C{index}" for index in range(10) if index != 3]
# The share of a panel's height that pulls take.
_STRIP = 0.22
_AXES = {"N": ("Neutron number $N$", NEUTRON_SHELLS), "Z": ("Proton number $Z$", PROTON_SHELLS)}


def radii_figure(result: Estimates, ax: Target = None) -> Figure:
    """Draw radii or their differences as chains, or as the chart for many."""
    return (chart_figure if len(_lines(result.table)) > _MOST_PANELS else chain_figure)(result, ax)


def chain_figure(result: Estimates, ax: Target = None) -> Figure:
    """A panel for each chain or isotone."""
    table = result.table.drop_duplicates(["method", "nucleus"])
    label, methods, lines = _quantity(table), list(table["method"].unique()), _lines(table)
    if len(lines) > _MOST_PANELS:
        raise InputError(
            f"These nuclei need more than {_MOST_PANELS} chains. Name fewer, or draw the chart."
        )
    every = axes_for(len(lines), ax, "chain", (6.4, 4.4), columns=2)
    keys = []
    for axes, (fixed, number) in zip(every, lines, strict=True):
        along = "N" if fixed == "Z" else "Z"
        line = table[table[fixed] == number].set_index(along).sort_index(kind="stable")
        predicted = line.dropna(subset="value")
        for method, own in predicted.groupby("method", sort=False):
            _draw_predictions(axes, own, _style(methods, method), len(methods) == 1)
        # Neither the formula nor a theory table takes the deformation as an input.
        shaped = predicted[predicted["sigma"].notna() & predicted["method"].ne("formula")]
        older = shaped[shaped["deformation_source"] == "FRDM1995"]
        if len(older):
            axes.plot(older["value"], "ko", mfc="white", ms=4, label="older deformation model")
        draw_measurements(axes, line[["measured", "measured_error", "pull"]].groupby(along).first())
        draw_magic_numbers(axes, along)
        keys.append(axes.get_legend_handles_labels()[0])
        if ax is not None:  # before the pulls take the bottom of the frame
            add_legends([axes], keys[-1:], is_below=False)
        if line["pull"].notna().any():
            _draw_pulls(axes, line.dropna(subset="pull"), methods)
        title = SYMBOLS[number - 1] if fixed == "Z" else f"$N = {number}$"
        if len(methods) == 1 and len(predicted):
            title += f", model: {method_name(methods[0])}"
        elif predicted["sigma"].notna().any():
            title += plain(", with 68% and 95% intervals")
        axes.set(title=title, ylabel=label)
    if ax is None:
        add_legends(every, keys, is_below=True)
    return figure_of(every[0])


def _lines(table: pd.DataFrame) -> list[tuple[str, int]]:
    """A few chains (Z, number) and isotones (N, number) that hold every nucleus, or too many."""
    left = table.drop_duplicates("nucleus")
    lines: list[tuple[str, int]] = []
    while len(left) and len(lines) <= _MOST_PANELS:
        counts = {name: left[name].value_counts() for name in "ZN"}
        fixed = max(counts, key=lambda name: counts[name].max())
        lines.append((fixed, counts[fixed].idxmax()))
        left = left[left[fixed] != lines[-1][1]]
    return sorted(lines, key=lambda line: (line[0] == "N", line[1]))


def _style(methods: list[str], method: str) -> dict[str, Any]:
    """Red is for a user's rows. Where the colours start again, the markers tell models apart."""
    turn, place = divmod(methods.index(method), len(_COLOURS))
    return {"color": _COLOURS[place], "marker": ".x+"[turn % 3]}


def _draw_predictions(
    axes: Axes, line: pd.DataFrame, style: dict[str, Any], is_only_model: bool
) -> None:
    """The line breaks at a gap, but not at the odd nuclei that a theory table leaves out."""
    has_intervals = line["sigma"].notna().any()
    step = 1 if has_intervals or (line.index % 2).any() else 2
    rows = line.reindex(range(line.index.min(), line.index.max() + 1, step))
    alone = rows[rows["value"].shift().isna() & rows["value"].shift(-1).isna()]
    for level, alpha in SHADES.items() if has_intervals else ():
        low, high = f"low{level}", f"high{level}"
        shade = style["color"], alpha if is_only_model else alpha / 2
        label = plain(f"{level}%") * is_only_model
        axes.fill_between(rows.index, rows[low], rows[high], lw=0, label=label, color=shade)
        axes.vlines(alone.index, alone[low], alone[high], lw=8, color=shade)
    label = "prediction" if is_only_model else method_name(line["method"].iloc[0])
    axes.plot(
        rows.index, rows["value"], ls="-" if has_intervals else "--", lw=1, label=label, **style
    )


def _draw_pulls(axes: Axes, rows: pd.DataFrame, methods: list[str]) -> None:
    """In a strip of their own below the data, where any number of them has room."""
    low, high = axes.get_ylim()
    axes.set_yticks([tick for tick in axes.get_yticks() if low <= tick <= high])
    axes.set_ylim(low - (high - low) * _STRIP / (1 - _STRIP), high)
    strip = axes.inset_axes((0, 0, 1, _STRIP), sharex=axes)
    strip.axhspan(-2, 2, color="0.92", lw=0)
    strip.axhline(0, color="0.5", lw=0.8)
    for method, own in rows.groupby("method", sort=False):
        strip.plot(own.index, own["pull"], ls="", ms=7, **_style(methods, str(method)))
    reach = max(3, 1.25 * rows["pull"].abs().max())
    strip.set(ylim=(-reach, reach), ylabel="Pull")
    strip.yaxis.set(ticks_position="right", label_position="right")
    strip.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    strip.tick_params(bottom=False, labelbottom=False)
    # A legend inside the frame stands above the strip.
    if legend := axes.get_legend():
        legend.set_bbox_to_anchor((0, _STRIP, 1, 1 - _STRIP))


def draw_measurements(axes: Axes, rows: pd.DataFrame) -> None:
    """The columns `measured` and `measured_error`. Rows with a `pull` are a user's own."""
    known = rows.dropna(subset="measured")
    pulls = known.get("pull", pd.Series(np.nan, known.index))
    for some, style, label in (
        (known[pulls.isna()], "ks", "measured"),
        (known[pulls.notna()], "rD", "yours"),
    ):
        if len(some):
            errors = some["measured_error"]
            axes.errorbar(some.index, some["measured"], errors, fmt=style, ms=3, lw=1, label=label)


def draw_magic_numbers(axes: Axes, along: str = "N") -> None:
    (left, right), (label, shells) = axes.get_xlim(), _AXES[along]
    for magic in shells:
        axes.axvline(magic, color="0.6", ls=":", lw=1, zorder=0)
    axes.set(xlim=(min(left, right - 2), max(right, left + 2)), xlabel=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def draw_chart(axes: Axes, table: pd.DataFrame, column: str, label: str, norm: Normalize) -> None:
    """Colour the chart of nuclides by one column of a table that has Z and N."""
    Z, N = (np.arange(table[name].min(), table[name].max() + 1) for name in "ZN")
    grid = table.pivot(index="Z", columns="N", values=column).reindex(index=Z, columns=N)
    mesh = axes.pcolormesh(N, Z, grid, norm=norm, rasterized=True)
    bar = axes.figure.colorbar(mesh, ax=axes, label=label)
    if isinstance(norm, LogNorm):
        bar.set_ticks(LogLocator(subs=(1, 2, 5)))
        bar.ax.yaxis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
    for magic in PROTON_SHELLS:
        axes.axhline(magic, color="0.6", ls=":", lw=0.6)
    for magic in NEUTRON_SHELLS:
        axes.axvline(magic, color="0.6", ls=":", lw=0.6)
    axes.set(xlim=(N[0] - 1, N[-1] + 1), xlabel="Neutron number $N$")
    axes.set(ylim=(Z[0] - 1, Z[-1] + 1), ylabel="Proton number $Z$")


def chart_figure(result: Estimates, ax: Target = None) -> Figure:
    """A column for each model, on common colour scales. A user's axes get the values alone."""
    table = result.table.drop_duplicates(["method", "nucleus"])
    if table["value"].isna().all():
        raise InputError("The chart shows predictions, and these nuclei have none. Draw chains.")
    methods, sigma = table.groupby("method", sort=False), table["sigma"][table["sigma"] > 0]
    values = Normalize(table["value"].min(), table["value"].max())
    sigmas = LogNorm(sigma.min(), sigma.max()) if len(sigma) else Normalize()
    if ax is None:
        rows = 1 + table["sigma"].notna().any()
        figure = Figure(figsize=(9 * len(methods), 5 * rows), layout="constrained")
        grid = figure.subplots(rows, len(methods), squeeze=False)
        tops, bottoms = grid[0], grid[1] if rows > 1 else [None] * len(methods)
    else:
        tops, bottoms = axes_for(len(methods), ax, "model"), [None] * len(methods)
    for top, bottom, (method, own) in zip(tops, bottoms, methods, strict=True):
        draw_chart(top, own, "value", _quantity(table), values)
        if bottom and own["sigma"].isna().all():
            bottom.remove()
        elif bottom:
            draw_chart(bottom, own, "sigma", f"Standard error ({table['unit'].iloc[0]})", sigmas)
        for column, style, name in (("measured", "k.", "measured"), ("pull", "r.", "yours")):
            if len(known := own.dropna(subset=column)):
                top.plot(known["N"], known["Z"], style, ms=1.5, label=name)
                top.legend(frameon=False, loc="upper left", markerscale=4)
        top.set_title(f"Model: {method_name(str(method))}")
    return figure_of(tops[0])


def _quantity(table: pd.DataFrame) -> str:
    reference = table["reference"].iloc[0]
    if pd.isna(reference):
        return f"{TITLES[table['quantity'].iloc[0]]} (fm)"
    return f"{latex.SHIFT} from {latex.nuclei(reference, plain)} (fm$^2$)"
