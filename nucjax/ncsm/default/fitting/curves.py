"""Each training series as smooth curves in hw, so that a window can have any frequencies."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from nucjax.ncsm.default.windows import LENGTH, masses_of
from nucjax.ncsm.grid import floor_below
from nucjax.table import ARROW, SERIES

# In MeV, 3% apart.
GRID = np.geomspace(8, 50, 62)
_LARGEST_NMAX, _ROWS = 20, 15
# In MeV. It keeps the logarithm of a converged energy's step finite.
_LEAST_FALL = 1e-5
# A size's step is about this share of the one before.
_USUAL_RATIO = 0.7


class Curves(NamedTuple):
    """All series of one kind.

    Attributes:
        values: (series, GRID, rows), with NaN where nothing was computed. Nmax 0 or 1 has the
            row LENGTH - 1.
        cases: A row for each series and largest Nmax, with the table's columns and `mass`,
            `series`, `row`, `lowest` for the series' least value, and `best_hw` for the frequency
            of the state's lowest energy.
    """

    values: np.ndarray
    cases: pd.DataFrame

    def at(self, cases: pd.DataFrame, places: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(cases, places, rows), for `places` on the `GRID`, and `rows` from each case's own."""
        series, row = (cases[name].to_numpy()[:, None, None] for name in ("series", "row"))
        return self.values[series, places[:, :, None], row + rows]


def curves_of(table: pd.DataFrame, energies: pd.DataFrame) -> Curves:
    table = table[table["nmax"] < 2 * (_ROWS - 1)]
    table = table.assign(series=table.groupby(SERIES).ngroup(), row=table["nmax"] // 2 + LENGTH - 1)
    row, hw, value = (table[name].to_numpy() for name in ("row", "hw", "value"))
    is_energy = table["observable"].iloc[0] == "energy"
    values = np.full((table["series"].max() + 1, len(GRID), _ROWS + LENGTH), np.nan)
    for series, points in table.groupby("series").indices.items():
        nodes, columns = np.unique(hw[points], return_inverse=True)
        grid = np.full((values.shape[2], len(nodes)), np.nan)
        grid[row[points], columns] = value[points]
        values[series] = _on_grid(nodes, grid, is_energy).T

    cases = table.drop_duplicates(["series", "nmax"]).drop(columns=["hw", "value"])
    cases = cases[cases["nmax"].between(4, _LARGEST_NMAX)]
    keys = ["nucleus", "interaction", "initial", "nmax"]
    best = energies.sort_values("value").rename(columns={"state": "initial", "hw": "best_hw"})
    cases = cases.assign(initial=cases["state"].str.split(ARROW).str[0]).merge(
        best.drop_duplicates(keys)[[*keys, "best_hw"]], "left"
    )
    lowest = np.fmin.reduce(values, axis=(1, 2))[cases["series"]]
    cases = cases.assign(mass=masses_of(cases), lowest=lowest)
    return Curves(values, cases.fillna({"best_hw": np.median(GRID)}))


def _on_grid(nodes: np.ndarray, grid: np.ndarray, is_energy: bool) -> np.ndarray:
    """From (rows, nodes) to (rows, GRID). Steps are smoother than values, so splines take those.

    A step at a few frequencies takes its bend from the step below.
    """
    counts, steps = (~np.isnan(grid)).sum(axis=1), np.diff(grid, axis=0, prepend=np.nan)
    if is_energy:
        steps = np.log(np.maximum(-steps, 0) + _LEAST_FALL)
    ratio, fine = 1 if is_energy else _USUAL_RATIO, np.full((len(grid), len(GRID)), np.nan)
    for row in np.flatnonzero(~np.isnan(steps).all(axis=1)):
        change = steps[row] - ratio * steps[row - 1]
        if np.array_equal(np.isnan(change), np.isnan(steps[row])):
            fine[row] = ratio * fine[row - 1] + _spline(nodes, change)
        else:
            fine[row] = _spline(nodes, steps[row])
    if is_energy:
        fine = np.minimum(_LEAST_FALL - np.exp(fine), 0)

    base = np.flatnonzero(counts == counts.max())[-1]
    if is_energy:
        floor = floor_below(grid[: base + 1][counts[: base + 1] > 0])
        start = floor + np.exp(_spline(nodes, np.log(grid[base] - floor)))
    else:
        start = _spline(nodes, grid[base])
    below, above = -fine[base:0:-1].cumsum(axis=0)[::-1], fine[base + 1 :].cumsum(axis=0)
    return start + np.vstack([below, np.zeros(len(GRID)), above])


def _spline(nodes: np.ndarray, values: np.ndarray) -> np.ndarray:
    known = ~np.isnan(values)
    return _weights(tuple(nodes[known])) @ values[known]


@cache
def _weights(nodes: tuple[float, ...]) -> np.ndarray:
    """(GRID, nodes), with NaN beyond the nodes."""
    places, known, margin = np.log(GRID), np.log(nodes), np.log(GRID[1] / GRID[0]) / 2
    is_inside = (places >= known[0] - margin) & (places <= known[-1] + margin)
    weights = CubicSpline(known, np.eye(len(nodes)))(places) if len(nodes) > 1 else 1
    return np.where(is_inside[:, None], weights, np.nan)
