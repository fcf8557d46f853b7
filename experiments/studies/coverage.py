"""How often the default's intervals hold, on tables cut as users cut theirs."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.models.catalogue import ModelName
from nucjax.ncsm.extrapolate import extrapolate
from nucjax.reporting.estimates import STATISTICS
from nucjax.table import SERIES
from studies import known

LARGEST_NMAX = 12


class Cut(NamedTuple):
    """What is left of a table, and the frequencies that the user then picks with `hw=`."""

    rows: Callable[[pd.DataFrame], pd.DataFrame]
    hw: tuple[float, ...] | None = None


def _where(condition: str) -> Cut:
    return Cut(lambda table: table.query(condition))


def _thinned(stride: int, staggered: bool) -> Cut:
    def rows(table: pd.DataFrame) -> pd.DataFrame:
        place = np.unique(table["hw"], return_inverse=True)[1] + staggered * table["nmax"] // 2
        return table[place % stride == 0]

    return Cut(rows)


def _written(form: str, precision: type = np.float64) -> Cut:
    def rows(table: pd.DataFrame) -> pd.DataFrame:
        values = table["value"].map(form.format).astype(precision)
        return table.assign(value=values.astype(float))

    return Cut(rows)


CUTS = {
    "whole grid": Cut(lambda table: table),
    **{f"hw <= {hw}": _where(f"hw <= {hw}") for hw in (12, 14, 16, 20, 24)},
    **{f"hw >= {hw}": _where(f"hw >= {hw}") for hw in (20, 32)},
    **{f"hw {hw} alone": _where(f"hw == {hw}") for hw in (16, 20, 28)},
    "hw 16, 20 and 24": _where("16 <= hw <= 24"),
    "hw 12 and 32": _where("hw in (12, 32)"),
    "every third hw": _thinned(3, staggered=False),
    "every second hw, staggered": _thinned(2, staggered=True),
    "every third hw, staggered": _thinned(3, staggered=True),
    "Nmax 10 and 12 at hw 20 alone": _where("nmax < 10 or hw == 20"),
    "hw 12 to 16 picked from the whole grid": Cut(lambda table: table, (12, 14, 16)),
    "Nmax from 6": _where("nmax >= 6"),
    "Nmax from 8": _where("nmax >= 8"),
    **{f"decimals: {n}": _written(f"{{:.{n}f}}") for n in (3, 2, 1)},
    "significant digits: 3": _written("{:.3g}"),
    "decimals: 2, then float32": _written("{:.2f}", np.float32),
}


def cases(table: pd.DataFrame, cut: Cut, model: ModelName = "default") -> pd.DataFrame:
    """A row for each series and largest Nmax that ends three. One without an answer stays in."""
    rows = cut.rows(table)
    wanted = rows.loc[rows["nmax"] >= rows["nmax"].min() + 4, [*SERIES, "nmax", "limit"]]
    try:
        found = extrapolate(rows, model, observable=list(rows["observable"].unique()), hw=cut.hw)
        estimates = found.table
    except InputError:
        estimates = pd.DataFrame(columns=[*SERIES, "nmax", *STATISTICS])
    return wanted.drop_duplicates().merge(estimates, "left")


def coverage(cases: pd.DataFrame) -> pd.Series:
    """Percentages of the answered cases, and medians in keV or 0.001 fm."""
    answered = cases.dropna(subset="value")
    error = abs(answered["value"] - answered["limit"])
    return pd.Series(
        {
            "cases": len(cases),
            "answered": len(answered),
            **(100 * known.within(answered).mean()),
            "beyond_10_sigma": 100 * (error > 10 * answered["sigma"]).mean(),
            "median_error": 1000 * error.median(),
            "median_width_95": 1000 * (answered["high95"] - answered["low95"]).median(),
        }
    )


def study(table: pd.DataFrame, model: ModelName = "default") -> Iterator[pd.DataFrame]:
    """For each of `CUTS`, the coverage of energies and radii, at Nmax 12 and below it."""
    for name, cut in CUTS.items():
        found = cases(table, cut, model)
        groups = found.assign(
            cut=name,
            kind=np.where(found["observable"] == "energy", "energies", "radii"),
            largest_nmax=np.where(found["nmax"] == LARGEST_NMAX, "12", "4 to 10"),
        ).groupby(["cut", "kind", "largest_nmax"])
        yield groups[found.columns].apply(coverage).astype({"cases": int, "answered": int})
