"""Limits of p-shell sequences. They are estimates, and their errors are standard deviations."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from nucjax.fewbody.tails import Limit
from nucjax.nuclide import parse_nuclide
from nucjax.table import COLUMNS, HAMILTONIAN, RADII, SERIES

# The frequency of the lowest energy, by nucleus, interaction and Nmax.
Best = dict[tuple[str, str, int], float]

UNKNOWN = Limit(np.nan, np.nan)
# From Nmax 8, the tails of A = 7 and 8 come out far too long.
_LEAST_NMAX = 10
# Beyond A = 8, Nmax 8 serves where the tail is below this share of the gain since Nmax 4.
_SMALL_TAIL = 0.1
# Below this, the space that a limit comes from knows no more than the limit does.
_SELF_SUFFICIENT_NMAX = 12
_TWINS = {"6He": "6Li", "6Li": "6He"}
# The share of a limit's error that its twin does not have too.
_UNSHARED = 0.35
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


def with_limits(table: pd.DataFrame) -> pd.DataFrame:
    """Give the rows beyond A = 4 their `limit` and `limit_error`, where the series says enough."""
    # Those of the fragments come from longer runs, and are computed with them.
    is_fragment = table["nucleus"].map(lambda name: parse_nuclide(name).A <= 4)
    heavier = table[~is_fragment].drop(columns=["limit", "limit_error"], errors="ignore")
    if heavier.empty:
        return table
    points = heavier.drop_duplicates(COLUMNS[:-1])
    lowest = points[points["observable"] == "energy"].sort_values("value")
    best = lowest.groupby([*HAMILTONIAN, "nmax"])["hw"].first().to_dict()
    limits = pd.DataFrame(
        [(*labels, *_limit(rows, best)) for labels, rows in points.groupby(SERIES)],
        columns=[*SERIES, "limit", "limit_error"],
    )
    heavier = heavier.merge(_beside_deeper_states(limits, points, best))
    deepest = heavier.groupby(SERIES)["nmax"].transform("max")
    has_twin = heavier["nucleus"].isin(_TWINS) & (heavier["state"] == "gs")
    is_guided = has_twin & (heavier["observable"] == "energy")  # one of the two reaches Nmax 12
    is_circular = (heavier["nmax"] == deepest) & (deepest < _SELF_SUFFICIENT_NMAX) & ~is_guided
    heavier.loc[is_circular, ["limit", "limit_error"]] = np.nan
    return pd.concat([table[is_fragment], heavier], ignore_index=True)


def _beside_deeper_states(limits: pd.DataFrame, table: pd.DataFrame, best: Best) -> pd.DataFrame:
    """Correct each energy by what a like state of the same force has taught in larger spaces.

    6He and 6Li converge alike, and so do the states of one nucleus.
    """
    limits, energies = limits.set_index(SERIES), table[table["observable"] == "energy"]
    series = dict(iter(energies.groupby(SERIES)))
    depths = {key: rows["nmax"].max() for key, rows in series.items()}
    # Ground states come first, so that they pass their correction on.
    for key in sorted(series, key=lambda key: key[2] != "gs"):
        nucleus, interaction, state, _ = key
        guide = (_TWINS.get(nucleus) if state == "gs" else nucleus, interaction, "gs", "energy")
        if depths[key] % 2 == 0 and depths[key] < depths.get(guide, 0):
            shallow = _limit(series[guide][series[guide]["nmax"] <= depths[key]], best)
            (own, own_error), (deep, deep_error) = limits.loc[key], limits.loc[guide]
            if np.isfinite(moved := own + deep - shallow.value):
                share = _UNSHARED if state == "gs" else 1
                error = np.hypot(deep_error / shallow.error, share) * own_error
                limits.loc[key] = moved, min(error, own_error)
    return limits.reset_index()


def _limit(rows: pd.DataFrame, best: Best) -> Limit:
    (nucleus, interaction, _, observable), depth = rows[SERIES].iloc[0], rows["nmax"].max()
    grid, A = rows.pivot(index="nmax", columns="hw", values="value"), parse_nuclide(nucleus).A
    if depth >= _LEAST_NMAX and observable != "bm1":
        return limit_of(observable, grid, A, best[nucleus, interaction, depth])
    return nearly_converged(grid) if (observable, depth) == ("energy", 8) and A > 8 else UNKNOWN


def nearly_converged(grid: pd.DataFrame) -> Limit:
    """The sum of a geometric series, where so little is left that its form hardly matters."""
    minima = _minima(_completed(grid).iloc[-4:])
    tail, _ = _geometric_tail(minima)
    is_small = tail < _SMALL_TAIL * (minima[-3] - minima[-1])
    return Limit(minima[-1] - tail, tail) if is_small else UNKNOWN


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
    minima = _minima(grid)
    geometric, ratio = _geometric_tail(minima)
    excess = _EXCESS_OF_A6 if A == 6 else _EXCESS_OF_HEAVIER
    tail = geometric * (1 + np.interp(ratio, _SOFT_TO_HARD, (excess, 0)))
    return Limit(minima[-1] - tail, tail * np.interp(ratio, _SOFT_TO_HARD, _ENERGY_ERRORS))


def _geometric_tail(minima: np.ndarray) -> tuple[float, float]:
    """What remains after four falling energies, and the ratio of their steps."""
    steps = -np.diff(minima)
    if not 0 < steps[2] < steps[0] or steps[1] <= 0:
        return np.nan, np.nan
    ratio = np.sqrt(steps[2] / steps[0])
    return np.cbrt(steps.prod()) * ratio**2 / (1 - ratio), ratio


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


def _minima(grid: pd.DataFrame) -> np.ndarray:
    return np.array([_minimum(row) for _, row in grid.iterrows()])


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
