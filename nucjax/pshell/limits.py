"""Limits of p-shell sequences. They are estimates, and their errors are standard deviations."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from nucjax.fewbody.tails import Limit
from nucjax.table import RADII

UNKNOWN = Limit(np.nan, np.nan)
# The share by which an energy's tail exceeds a geometric series. With it, the limits of A = 6 do
# not drift from Nmax 10 to 14. Heavier nuclei are closer to that series.
_EXCESS_OF_A6, _EXCESS_OF_HEAVIER = 0.4, 0.2
# Between these ratios of two steps, the fast tail of a hard force takes over from the slow one.
_SOFT_TO_HARD = (0.57, 0.7)
# From one Nmax to the next, in log hw. On whole grids this finds a minimum to 2% of the step.
_FLATTENING, _SHIFTS = 0.65, np.linspace(-0.15, 0.4, 200)
# As shares of the tail.
_ENERGY_ERRORS, _SIZE_ERROR = (0.18, 0.3), 0.35
# What remains of a radius above the best frequency, in last steps, against the ratio of its last
# two steps. These are the medians among the wide set's exact limits, at Nmax 12.
_STEP_RATIOS, _STEPS_LEFT = (0.6, 0.75, 0.85, 0.95), (2.8, 4, 6, 6.3)
# A magnetic moment does not weigh the outskirts, and settles about as fast as the energy.
_STEPS_LEFT_OF_MU = 1.5


def limit_of(observable: str, grid: pd.DataFrame, A: int, best_hw: float) -> Limit:
    """From the four largest Nmax of a series, with Nmax down and frequency across.

    `best_hw` gives the nucleus its lowest energy at the largest.
    """
    grid = (_completed(grid) if observable == "energy" else grid).iloc[-4:]
    deepest = grid.dropna(axis=1)
    if len(grid) < 4 or deepest.empty:
        return UNKNOWN
    if observable == "energy":
        return _of_energy(grid, A)
    # Just above the best frequency the ultraviolet has converged, and only the slow tail is left.
    if (above := deepest.loc[:, best_hw:]).empty:
        return UNKNOWN
    values = above.iloc[:, :2].to_numpy()[:, -1]
    if observable in RADII and values[-1] <= values[-2]:
        return UNKNOWN
    if observable != "be2":
        return _of_size(values, observable)
    root, error = _of_size(np.sqrt(values), observable)
    return Limit(max(root, 0) ** 2, error * (2 * abs(root) + error))


def _of_energy(grid: pd.DataFrame, A: int) -> Limit:
    """A geometric series through the last three steps of the minimum over hw, and a little more."""
    minima = np.array([_minimum(row) for _, row in grid.iterrows()])
    steps = -np.diff(minima)
    if not 0 < steps[2] < steps[0] or steps[1] <= 0:
        return UNKNOWN
    ratio = np.sqrt(steps[2] / steps[0])
    geometric = np.cbrt(steps.prod()) * ratio**2 / (1 - ratio)
    excess = _EXCESS_OF_A6 if A == 6 else _EXCESS_OF_HEAVIER
    tail = geometric * (1 + np.interp(ratio, _SOFT_TO_HARD, (excess, 0)))
    return Limit(minima[-1] - tail, tail * np.interp(ratio, _SOFT_TO_HARD, _ENERGY_ERRORS))


def _completed(grid: pd.DataFrame) -> pd.DataFrame:
    """A few frequencies do not locate a minimum. Take the others from the curve of the Nmax below.

    That curve is flattened, and moved until it passes through the two lowest energies.
    """
    energies, places = grid.to_numpy(copy=True), np.log(grid.columns.to_numpy(float))
    for before, row in pairwise(energies):
        is_missing = np.isnan(row)
        if is_missing.any() and sum(~is_missing) >= 2 and not np.isnan(before).any():
            curves = _FLATTENING * CubicSpline(places, before)(places + _SHIFTS[:, None])
            offsets = (row - curves)[:, np.argsort(row)[:2]]
            best = np.ptp(offsets, axis=1).argmin()
            row[is_missing] = curves[best, is_missing] + offsets[best, 0]
    return pd.DataFrame(energies, grid.index, grid.columns)


def _minimum(energies: pd.Series) -> float:
    energies = energies.dropna()
    if len(energies) < 3:
        return energies.min()
    places = np.log(energies.index.to_numpy(float))
    return CubicSpline(places, energies)(np.linspace(places[0], places[-1], 200)).min()


def _of_size(values: np.ndarray, observable: str) -> Limit:
    earlier, last = np.diff(values[-3:])
    left = np.interp(last / (earlier or np.inf), _STEP_RATIOS, _STEPS_LEFT)
    left = _STEPS_LEFT_OF_MU if observable == "mu" else left
    return Limit(values[-1] + left * last, _SIZE_ERROR * left * max(abs(earlier), abs(last)))
