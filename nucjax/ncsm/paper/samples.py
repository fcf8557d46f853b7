"""The networks' samples: three frequencies by four consecutive Nmax."""

from collections.abc import Iterable
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from nucjax.ncsm.series import Series

FREQUENCIES, LENGTH = 3, 4
LOWEST_NMAX = 2  # Nmax = 0 is too far from the pattern to be used
_ORDERS = np.array(list(permutations(range(FREQUENCIES))))


class Samples(NamedTuple):
    """Energies (samples, frequencies, Nmax) and their converged values (samples,), in MeV."""

    energies: np.ndarray
    limits: np.ndarray


def windows(series: Series) -> dict[int, pd.DataFrame]:
    """The windows (Nmax, frequencies) of a series by their last Nmax, to train or to predict."""
    ends = series.grid.index[series.grid.index >= LOWEST_NMAX + 2 * (LENGTH - 1)]
    return {int(nmax): series.window(nmax, LENGTH) for nmax in ends}


def triples(window: np.ndarray) -> np.ndarray:
    """Every choice of three rows from energies (frequencies, Nmax), as (choices, 3, Nmax)."""
    return window[np.array(list(combinations(range(len(window)), FREQUENCIES)))]


def in_every_order(choices: np.ndarray) -> np.ndarray:
    """Repeat each of (choices, 3, Nmax) in the six orders of its frequencies."""
    return choices[:, _ORDERS].reshape(-1, *choices.shape[1:])


def disjoint_sets(pool: Samples, sizes: Iterable[int], rng: np.random.Generator) -> list[Samples]:
    """Draw disjoint sets of samples, in every order of their frequencies.

    The pool is divided first, so that no set holds a reordered or rescaled copy from another.
    """
    sizes = list(sizes)
    shares = np.ceil(np.array(sizes[1:]) / sum(sizes) * len(pool.limits)).astype(int)
    *others, first = np.split(rng.permutation(len(pool.limits)), np.cumsum(shares))
    sets = []
    for size, rows in zip(sizes, [first, *others], strict=True):
        energies, limits = (
            in_every_order(pool.energies[rows]),
            pool.limits[rows].repeat(len(_ORDERS)),
        )
        chosen = np.resize(rng.permutation(len(limits)), size)
        sets.append(Samples(energies[chosen], limits[chosen]))
    return sets
