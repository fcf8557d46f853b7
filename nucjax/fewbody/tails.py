"""Limits of energies and radii from long sequences at a few frequencies.

Far out, what a bound state lacks falls as exp(-c sqrt(Nmax)): the square root is the size of the
box that the basis spans. That is slower than a geometric series, most of all for weak binding.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

# About 3 (A - 1) / 2, the quanta of the zero-point motion.
_ZERO_POINT = 3


class Limit(NamedTuple):
    """A converged value and a bound on its error, in MeV or fm."""

    value: float
    error: float


def limit_of(observable: str, nmax: np.ndarray, sequences: np.ndarray, precision: float) -> Limit:
    """The limit from an array (frequency, Nmax), with an error that no frequency contradicts."""
    estimates = [complete(nmax, values, precision) for values in sequences]
    if observable == "energy":
        # With a hard core the energy falls in a staircase: a small step can precede a long tail.
        steps = abs(np.diff(sequences[:, -3:]))
        floors = np.maximum(steps[:, 0] / 3, steps[:, 1])
        estimates = [
            Limit(value, max(error, floor, abs(value - last)))
            for (value, error), floor, last in zip(estimates, floors, sequences[:, -1], strict=True)
        ]
    best, *others = sorted(estimates, key=lambda estimate: estimate.error)
    distances = [abs(other.value - best.value) - other.error for other in others]
    if observable != "energy":
        # A radius can stand still by accident, where its two truncation errors cancel.
        distances.append(abs(others[0].value - best.value))
    return Limit(best.value, max(best.error, *distances) + precision)


def complete(nmax: np.ndarray, values: np.ndarray, precision: float) -> Limit:
    """Add the tail to one sequence of at least four values.

    The error is the larger of half the tail and the estimate's change since the Nmax before. It is
    infinite where the steps do not shrink, unless they are near the solver's `precision`.
    """
    recent = abs(np.diff(values[-3:]))
    if recent.max() < 3 * precision:
        return Limit(values[-1], recent.sum())
    tail, before = _tail(nmax[-3:], values[-3:]), _tail(nmax[-4:-1], values[-4:-1])
    if np.isnan(tail):
        return Limit(values[-1], np.inf)
    change = values[-1] + tail - values[-2] - before
    if np.isnan(change):
        change = abs(tail) + recent.sum()
    return Limit(values[-1] + tail, max(abs(tail) / 2, abs(change)))


def _tail(nmax: np.ndarray, values: np.ndarray) -> float:
    """What a + b exp(-c sqrt(Nmax + 3)) through three points adds to the last, or NaN."""
    first, second = np.diff(np.sqrt(nmax + _ZERO_POINT))
    earlier, later = np.diff(values)

    def mismatch(c: float) -> float:
        return float(-np.expm1(-c * second) / np.expm1(c * first) * earlier - later)

    slowest, fastest = 0.1, 100
    if mismatch(slowest) * mismatch(fastest) >= 0:
        return np.nan
    return float(later / np.expm1(brentq(mismatch, slowest, fastest) * second))
