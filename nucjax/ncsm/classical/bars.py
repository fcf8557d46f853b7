"""What the classical error bars share: the inputs' errors, and the variational bound."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import erf, erfinv

from nucjax.ncsm.method import Answer, is_impossible
from nucjax.ncsm.series import Series
from nucjax.reporting.estimates import normal_draws

_COPIES = 1000
_WITHIN_BAR = erf(np.sqrt(0.5))


def propagated(
    formula: Callable[[np.ndarray], np.ndarray], values: np.ndarray, errors: np.ndarray
) -> float:
    """How far independent normal `errors` move a result: the distance that holds 68% of copies.

    `formula` takes copies of `values` along a first axis, and gives NaN for one without a result.
    """
    if not errors.any():
        return 0.0
    copies = values + errors * np.random.default_rng(0).normal(size=(_COPIES, *values.shape))
    distances = abs(formula(copies) - formula(values[None]))
    found = distances[~np.isnan(distances)]
    return float(np.quantile(found, _WITHIN_BAR) if len(found) else errors.max())


def below_bound(
    series: Series, nmax: int, value: float, bar: float, frequencies: tuple[float, ...]
) -> Answer:
    """An energy whose draws have the median `value`, 68% within `bar`, and none above the bound."""
    bound, ceiling, doubts = series.bounds[nmax], series.ceiling(nmax), []
    if is_impossible(value, ceiling):
        doubts.append(
            f"the formula gives {value:g}, above the lowest computed energy, so the estimate is "
            "that energy; prefer another model"
        )
    value, bar = min(value, bound), max(bar, value - bound)
    return Answer(nmax, draws_below(ceiling, value, bar), frequencies, tuple(doubts), skewed=True)


def draws_below(ceiling: float, value: float, bar: float) -> np.ndarray:
    return value + bar * _two_halves((ceiling - value) / bar)


def _two_halves(room: float) -> np.ndarray:
    """Halves of two normal curves: the upper ends at `room`, and the lower makes up for it."""
    (normal, shares), kept = _standard_draws(), erf(room / np.sqrt(2))
    lower_within_bar = 2 * _WITHIN_BAR - _WITHIN_BAR / max(kept, _WITHIN_BAR)
    draws = normal / (np.sqrt(2) * erfinv(lower_within_bar))
    draws[normal > 0] = np.sqrt(2) * erfinv(kept * shares)
    return draws


@cache
def _standard_draws() -> tuple[np.ndarray, np.ndarray]:
    """Also, for each positive one, the share of the normal curve that lies nearer to zero."""
    normal = normal_draws(0, 1)
    normal[np.argsort(abs(normal))[:2]] = 0  # so that the median is exact
    return normal, erf(normal[normal > 0] / np.sqrt(2))
