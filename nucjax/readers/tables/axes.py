"""Tell Nmax from the frequency by their values."""

from itertools import pairwise

import numpy as np
import pandas as pd

from nucjax.table import RISE_TOLERANCE_MEV


def nmax_axis(
    first: np.ndarray, second: np.ndarray, values: np.ndarray, hint: int | None = None
) -> int | None:
    """0 if `first` is the Nmax of each value, 1 if `second` is, and None where there is doubt.

    `hint` is what the labels suggest. It decides unless the values contradict it.
    """
    orders = ((first, second), (second, first))
    possible = [i for i, (nmax, hw) in enumerate(orders) if _is_ladder(nmax) and hw.min() > 0]
    if len(possible) < 2:
        return possible[0] if possible else hint
    falling = [i for i in possible if values.min() < 0 and _falls(*orders[i], values)]
    if hint is not None:
        return hint if hint in falling or not falling else None
    return falling[0] if len(falling) == 1 else None


def _is_ladder(numbers: np.ndarray) -> bool:
    """Whole numbers of one parity, most of them 2 apart."""
    steps = np.array([b - a for a, b in pairwise(np.unique(numbers))])
    is_whole = numbers.min() >= 0 and not np.any(numbers % 1) and not np.any(steps % 2)
    return bool(is_whole and np.sum(steps == 2) >= len(steps) / 2)


def _falls(nmax: np.ndarray, hw: np.ndarray, energies: np.ndarray) -> bool:
    """Whether the energies obey the variational principle, and show it."""
    order = np.argsort(nmax, kind="stable")
    steps = pd.Series(energies[order]).groupby(hw[order]).diff().dropna()
    return len(steps) > 0 and steps.max() <= RISE_TOLERANCE_MEV
