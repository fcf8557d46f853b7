"""Isotopic chains and the chart of nuclides."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullFormatter

from nucjax.estimates import Estimates
from nucjax.nuclide import SYMBOLS
from nucjax.radii.process.descriptors import NEUTRON_SHELLS, PROTON_SHELLS

_MOST_CHAINS = 6


def radii_figure(result: Estimates) -> Figure:
    """Draw charge radii, or their differences: a panel for each element, or the chart for many."""
    table = result.table.drop_duplicates("nucleus")
    label, elements = _quantity(table), table["Z"].nunique()
    if elements > _MOST_CHAINS:
        return _chart(table, label)
    columns = min(elements, 2)
    rows = -(-elements // columns)
    figure = Figure(figsize=(6.4 * columns, 4.4 * rows), layout="constrained")
    for place, (Z, chain) in enumerate(table.groupby("Z"), start=1):
        axes = figure.add_subplot(rows, columns, place)
        draw_chain(axes, chain)
        axes.set_ylabel(label)
        axes.set_title(f"{SYMBOLS[Z - 1]}, model: {chain['method'].iloc[0]}", parse_math=False)
    return figure


def draw_chain(axes: Axes, chain: pd.DataFrame) -> None:
    """One element's rows of an `Estimates` table, with measurements and magic numbers."""
    rows = chain.set_index("N").reindex(range(chain["N"].min(), chain["N"].max() + 1))
    alone = rows[rows["value"].shift().isna() & rows["value"].shift(-1).isna()]
    for level, alpha in ((95, 0.15), (68, 0.3)):
        low, high, shade = f"low{level}", f"high{level}", ("C0", alpha)
        axes.fill_between(rows.index, rows[low], rows[high], lw=0, label=f"{level}%", color=shade)
        axes.vlines(alone.index, alone[low], alone[high], lw=8, color=shade)
    axes.plot(rows.index, rows["value"], "C0.-", lw=1, label="prediction")
    if "deformation_source" in rows:
        older = rows[rows["deformation_source"] == "FRDM1995"]
        if len(older):
            axes.plot(older["value"], "C1o", mfc="white", ms=5, label="older deformation model")
    draw_measurements(axes, rows)
    draw_magic_numbers(axes)
    axes.legend(frameon=False, fontsize="small")


def draw_measurements(axes: Axes, rows: pd.DataFrame) -> None:
    """The columns `measured` and, if it is there, `measured_error` of rows indexed by N."""
    known = rows.dropna(subset="measured")
    if len(known):
        errors = known.get("measured_error")
        axes.errorbar(
            known.index, known["measured"], errors, fmt="ks", ms=3, lw=1, label="measured"
        )


def draw_magic_numbers(axes: Axes) -> None:
    left, right = axes.get_xlim()
    for magic in NEUTRON_SHELLS:
        axes.axvline(magic, color="0.6", ls=":", lw=1, zorder=0)
    axes.set(xlim=(min(left, right - 2), max(right, left + 2)), xlabel="Neutron number $N$")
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


def _chart(table: pd.DataFrame, label: str) -> Figure:
    figure = Figure(figsize=(9, 10), layout="constrained")
    top, bottom = figure.subplots(2)
    draw_chart(top, table, "value", label, Normalize())
    draw_chart(bottom, table, "sigma", f"Standard error ({table['unit'].iloc[0]})", LogNorm())
    known = table.dropna(subset="measured")
    top.plot(known["N"], known["Z"], "k.", ms=1.5, label="measured")
    top.legend(frameon=False, loc="upper left", markerscale=4)
    top.set_title(f"Model: {table['method'].iloc[0]}", parse_math=False)
    return figure


def _quantity(table: pd.DataFrame) -> str:
    if "reference" not in table:
        return "Difference of charge radii (fm)"
    reference = table["reference"].iloc[0]
    if pd.isna(reference):
        return "Charge radius (fm)"
    return rf"$\delta\langle r^2\rangle$ from {reference} (fm$^2$)"
