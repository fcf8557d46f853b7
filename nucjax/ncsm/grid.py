"""What a grid of values by Nmax and frequency implies: its rounding, and the values between."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # loads a submodule on first use

# A table this fine counts as exact.
FINEST = 1e-6
# Fewer values than this can end in zeros by chance.
_FEWEST_ROUNDED = 3
_STEPS = 10.0 ** -np.arange(7)

# Frequencies for a spline.
_FEWEST = 3
# The error's full width, in differences between two curves. Set on thinned training tables.
_WIDTH_PER_DIFFERENCE = 2.5
# A straight line errs like the spline where the frequencies are this far apart in log hw.
_COARSE_SPACING = 0.4


class Window(NamedTuple):
    """Nmax by frequency, and the full width of the interpolation's error at each frequency."""

    values: pd.DataFrame
    error: np.ndarray


def last_digits(grid: np.ndarray) -> np.ndarray:
    """The unit of each value's last digit, in a grid of Nmax by frequency with NaN for a hole.

    The values may be rounded to decimals or to significant digits, and one Nmax more coarsely than
    the others, as when it is taken from a paper.
    """
    size = np.maximum(abs(np.nan_to_num(grid)), FINEST)
    single = np.spacing(size.astype(np.float32)).astype(float)
    # A pass through float32, and printing that to six decimals, both move a value a little.
    steps = _STEPS[:, None, None]
    slack = np.minimum(single + FINEST / 2, steps / 20)
    fits = abs(grid - steps * np.rint(grid / steps)) <= slack
    fits[-1] = True
    own = np.where(np.isnan(grid), np.inf, _STEPS[fits.argmax(axis=0)])

    decade = 10.0 ** np.floor(np.log10(size))
    # The coarser of a fixed number of decimals, and of a fixed number of digits.
    found = np.maximum(own.min(), decade * (own / decade).min())
    # A zero fits any rounding, so it tells nothing of its row's.
    by_row = np.where(
        (np.isfinite(own) & (grid != 0)).sum(axis=1) >= _FEWEST_ROUNDED, own.min(axis=1), 0
    )
    found = np.maximum(found, by_row[:, None])
    is_single = np.array_equal(grid, grid.astype(np.float32), equal_nan=True)
    return np.where(np.isnan(grid), np.nan, np.maximum(found, single * is_single))


def on_common_frequencies(rows: pd.DataFrame, are_energies: bool) -> Window:
    """The frequencies that all of `rows` (Nmax by frequency) have, or where those are few, more.

    Nothing is taken from beyond the range that a row covers.
    """
    values, hw = rows.to_numpy(), rows.columns.to_numpy(float)
    known = ~np.isnan(values)
    complete = known.all(axis=0)
    covered = (known.cumsum(axis=1) * known[:, ::-1].cumsum(axis=1)[:, ::-1]).all(axis=0)
    wanted = covered & known[-1]
    is_enough = complete.sum() >= max(_FEWEST, wanted.sum() / 2)
    if is_enough or known.sum(axis=1).min() < _FEWEST or not covered.any():
        return Window(rows if complete.all() else rows.loc[:, complete], np.zeros(complete.sum()))
    if wanted.sum() < _FEWEST:
        wanted = covered & known.any(axis=0)

    floor = floor_below(values) if are_energies else 0
    heights, errors = np.stack([_filled(np.log(hw), row - floor, wanted) for row in values], axis=1)
    filled = rows.loc[:, wanted].where(known[:, wanted], floor + heights)
    return Window(filled, errors.max(axis=0))


def moments_on_common_frequencies(rows: pd.DataFrame) -> Window:
    lift = _lift(rows)
    lifted, error = on_common_frequencies(rows + lift, are_energies=False)
    return Window(rows[lifted.columns].fillna(lifted - lift), error)


def at_frequency(grid: pd.DataFrame, hw: float, are_energies: bool) -> np.ndarray:
    """Each Nmax's value at `hw`, and the full width of its error. NaN beyond what a row covers."""
    values, x = grid.assign(wanted=np.nan).to_numpy(), np.log([*grid.columns, hw])
    floor = floor_below(values) if are_energies else -_lift(grid)
    found = np.full((2, len(grid)), np.nan)
    for place, row in enumerate(values):
        known = x[~np.isnan(row)]
        if len(known) >= _FEWEST and known[0] < x[-1] < known[-1]:
            found[:, [place]] = _filled(x, row - floor, x == x[-1]) + np.array([[floor], [0]])
    return found


def _lift(values: pd.DataFrame) -> float:
    """The interpolation takes logarithms, so it sees moments lifted well above zero."""
    return 3 * np.fmax.reduce(abs(values.to_numpy()), axis=None, initial=FINEST)


def floor_below(energies: np.ndarray) -> float:
    """The height above a floor just below the data is nearly a parabola on logarithmic axes."""
    lowest = np.nanmin(energies, axis=1)
    return lowest.min() - max(np.ptp(lowest[-2:]), 1e-3)


def _filled(x: np.ndarray, heights: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The spline at the `wanted` places, and its error as judged from two cruder curves."""
    known, at = ~np.isnan(heights), x[wanted]
    x, heights = x[known], heights[known]
    spline = np.exp(scipy.interpolate.CubicSpline(x, np.log(heights))(at))
    spacing = np.diff(x)[np.clip(x.searchsorted(at) - 1, 0, len(x) - 2)]
    difference = np.maximum(
        abs(scipy.interpolate.CubicSpline(x, heights)(at) - spline),
        abs(np.exp(np.interp(at, x, np.log(heights))) - spline) * spacing / _COARSE_SPACING,
    )
    return np.array([spline, _WIDTH_PER_DIFFERENCE * difference])
