"""Bring results whose frequencies differ from one Nmax to the next onto common ones."""

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

_FEWEST = 3


def on_common_frequencies(rows: pd.DataFrame, are_energies: bool) -> pd.DataFrame:
    """The frequencies that all of `rows` (Nmax by frequency) have, or where those are few, more.

    Nothing is taken from beyond the range that a row covers.
    """
    if not np.isnan(rows.to_numpy()).any():
        return rows
    complete = rows.dropna(axis=1)
    counts = rows.count(axis=1)
    if counts.min() < _FEWEST:
        return complete
    covered = (rows.ffill(axis=1).notna() & rows.bfill(axis=1).notna()).all()
    wanted = rows.columns[covered & rows.iloc[-1].notna()]
    if complete.shape[1] >= max(_FEWEST, len(wanted) / 2):
        return complete
    if len(wanted) < _FEWEST:
        wanted = rows.columns[covered & rows.notna().any()]

    # The height above a floor just below the data is nearly a parabola on logarithmic axes.
    lowest = rows.min(axis=1)
    floor = lowest.min() - max(np.ptp(lowest.iloc[-2:]), 1e-3) if are_energies else 0

    def interpolated(row: pd.Series) -> pd.Series:
        known = row.dropna()
        spline = CubicSpline(np.log(known.index), np.log(known - floor))
        return row[wanted].fillna(pd.Series(floor + np.exp(spline(np.log(wanted))), wanted))

    return rows.apply(interpolated, axis=1) if len(wanted) else complete
