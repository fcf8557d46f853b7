"""How sharp and how steady the default's limits are, where no true limit is known."""

import pandas as pd

from nucjax.models.catalogue import ModelName
from nucjax.ncsm.default.windows import masses_of
from nucjax.ncsm.extrapolate import extrapolate
from nucjax.ncsm.forecast import forecast
from nucjax.table import STATE


def radius_widths(table: pd.DataFrame, model: ModelName = "default") -> pd.DataFrame:
    """`rp` of A = 6 and 7 from Nmax 8 to 12, and the width of its 95% interval in fm."""
    rows = table[(masses_of(table) <= 7) & (table["observable"] == "rp")]
    found = extrapolate(rows, model, observable="rp", nmax=12).table.query("nmax >= 8")
    return found.eval("width95 = high95 - low95").set_index([*STATE, "nmax"])[["value", "width95"]]


def heavier(table: pd.DataFrame, model: ModelName = "default") -> pd.DataFrame:
    """A row for each energy beyond A = 8 that has three Nmax below its largest.

    All is at the best frequency of the Nmax below. `forecast` is the error of the largest Nmax's
    forecast, as a share of the change. `move` is how far the limit moves when that one run is
    added, and `width` and `width_alone` are those of the 95% interval before, from all frequencies
    and from that one. These three are in gaps between the lowest energy and the estimate.
    """
    rows = table[(masses_of(table) > 8) & (table["observable"] == "energy")]
    deep = (x for x in rows.groupby(STATE) if x[1]["nmax"].nunique() > 3)
    found = {state: _one_more_run(part, model) for state, part in deep}
    return pd.DataFrame.from_dict(found, "index")


def _one_more_run(rows: pd.DataFrame, model: ModelName) -> dict[str, float]:
    top = rows["nmax"].max()
    below, grid = rows[rows["nmax"] < top], rows.pivot(index="nmax", columns="hw", values="value")
    hw = grid.iloc[-4:].dropna(axis=1).iloc[-2].idxmin()
    before, alone, after = (
        extrapolate(x, model).table.eval("width = high95 - low95").iloc[-1]
        for x in (below, below[below["hw"] == hw], rows[(rows["nmax"] < top) | (rows["hw"] == hw)])
    )
    expected = forecast(below, top, model).table.set_index(["nmax", "hw"])["value"][top - 2, hw]
    (last, computed), gap = grid[hw].iloc[-2:], before["bound"] - before["value"]
    return {
        "nmax": top,
        "limit": before["value"],
        "forecast": (expected - computed) / (last - computed),
        "move": (after["value"] - before["value"]) / gap,
        "narrowing": 1 - after["width"] / before["width"],
        "width": before["width"] / gap,
        "width_alone": alone["width"] / (alone["bound"] - alone["value"]),
    }
