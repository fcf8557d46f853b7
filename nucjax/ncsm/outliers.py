"""Find a single value that lies far off its neighbours in both Nmax and frequency."""

from typing import NamedTuple

import numpy as np
import scipy  # loads a submodule on first use

from nucjax.ncsm.series import Series

_NEIGHBOURS = 4
# In units of the roughness around it. One sound training table in 2000 has such a value.
_FAR = 6
# Up to this Nmax, and up to this frequency in MeV, the steps follow no smooth curve.
_ROUGH_NMAX, _ROUGH_HW, _ALLOWANCE = 3, 4, 5
# A step may leave the curve by this share of its size, for each unit of log hw to its neighbours.
_SHARE_OF_STEP = 0.4
# The neighbours' errors move the curve too: those at the next Nmax, and the next two frequencies.
_ERRORS, _NEIGHBOURHOOD = 4, (3, 5)
# Where two levels mix, their moments bend more sharply than their energies do.
_SHARE_OF_MOMENT = 0.01


class Outlier(NamedTuple):
    nmax: int
    hw: float
    expected: float


def find_outlier(series: Series) -> Outlier | None:
    """Both the values and their steps in Nmax are smooth in log hw. A wrong value breaks both."""
    used = series.grid.index >= min(2, series.grid.index[-1] - 4)
    grid, nmax, hw = series.grid.to_numpy()[used], series.grid.index[used], series.grid.columns
    x, hole = np.log(hw.to_numpy(float)), np.full((1, len(hw)), np.nan)
    steps = np.vstack([hole, np.diff(grid, axis=0), hole])
    miss, doubt = np.stack([_miss(x, row, 0) for row in grid], axis=1)
    step_miss, step_doubt = np.stack([_miss(x, row, _SHARE_OF_STEP) for row in steps], axis=1)
    misses = np.array([miss, step_miss[:-1], -step_miss[1:]])
    allowed = series.last_digit + _ERRORS * scipy.ndimage.maximum_filter(
        series.errors, _NEIGHBOURHOOD
    )
    if series.is_moment:
        allowed = allowed + _SHARE_OF_MOMENT * np.nanmedian(abs(grid))
    scores = misses / (np.array([doubt, step_doubt[:-1], step_doubt[1:]]) + allowed[used])
    # The values curve more than their steps, and need only confirm them.
    scores[0] *= 3
    # Every comparison that can be made must agree, and each neighbouring Nmax is a witness.
    score = np.nan_to_num(np.fmin.reduce(scores * np.sign(miss)))
    score *= np.isfinite(scores[1:]).sum(axis=0)
    score[np.logical_or.outer(nmax.to_numpy() <= _ROUGH_NMAX, hw.to_numpy() <= _ROUGH_HW)] /= (
        _ALLOWANCE
    )
    row, column = np.unravel_index(score.argmax(), grid.shape)
    if score[row, column] < _FAR:
        return None
    return Outlier(nmax[row], hw[column], grid[row, column] - np.nanmean(misses[1:, row, column]))


def _miss(x: np.ndarray, values: np.ndarray, share: float) -> np.ndarray:
    """Each value's distance from the curve through its neighbours, and that curve's own doubt."""
    result, known = np.full((2, len(x)), np.nan), np.flatnonzero(~np.isnan(values))
    count = min(_NEIGHBOURS, len(known) - 1)
    if count < 2:
        return result
    x, values, places = x[known], values[known], np.arange(len(known))
    around = np.clip(places - count // 2, 0, len(known) - count - 1)[:, None] + np.arange(count + 1)
    nearest = np.take_along_axis(around, abs(around - places[:, None]).argsort()[:, 1:], axis=1)
    # Neville's scheme: curves of rising degree through the nearest neighbours.
    offsets, curves, changes = x[nearest] - x[:, None], values[nearest], []
    for degree in range(1, count):
        left, right, before = offsets[:, :-degree], offsets[:, degree:], curves
        curves = (right * curves[:, :-1] - left * curves[:, 1:]) / (right - left)
        changes.append(abs(curves[:, 0] - before[:, 0]))
    doubt = sum(
        weight * change for weight, change in zip((1, 0.5, 0.1), changes[::-1], strict=False)
    )
    doubt += share * abs(offsets[:, :2]).mean(axis=1) * abs(values[nearest]).max(axis=1)
    result[:, known] = values - curves[:, 0], doubt
    return result
