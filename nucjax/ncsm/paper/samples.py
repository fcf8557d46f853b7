"""What the networks see: samples of three frequencies by four Nmax, in one of three input modes."""

from collections.abc import Iterable
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from nucjax.ncsm.series import Series, variational_minimum

FREQUENCIES, LENGTH = 3, 4
LOWEST_NMAX = 2  # Nmax = 0 is too far from the pattern to be used
# So many frequencies of a table are chosen, over about this factor.
_CHOSEN, _SPAN = 5, 2.0
_ORDERS = np.array(list(permutations(range(FREQUENCIES))))


class Samples(NamedTuple):
    """Energies (samples, frequencies, Nmax) and their converged values (samples,), in MeV."""

    energies: np.ndarray
    limits: np.ndarray


class InputMode(NamedTuple):
    """ABS, ABS' or DIFF, for energies of the shape (samples, frequencies, Nmax).

    Attributes:
        differences: Whether the network sees the steps between Nmax, Eq. (4), or the energies, (3).
        per_nucleon: Whether all energies are first divided by A.
        scale: The range of the random factor on a training sample, Eq. (6).
        shift_mev: The range of the random shift after it.
    """

    name: str
    differences: bool
    per_nucleon: bool
    scale: tuple[float, float]
    shift_mev: tuple[float, float]

    @property
    def layers(self) -> tuple[int, ...]:
        inputs = FREQUENCIES * (LENGTH - self.differences)
        return inputs, 4 * inputs, 4 * inputs, 8 * FREQUENCIES, 1

    def divisor(self, series: Series) -> int:
        """What a series' energies are divided by."""
        return series.nuclide(self.name).A if self.per_nucleon else 1

    def encode(self, window: np.ndarray, divisor: float) -> tuple[np.ndarray, np.ndarray]:
        """The inputs for all ordered triples of a window (frequencies, Nmax), and their origins.

        A prediction in MeV is ``origin + divisor * output``. JAX can trace this.
        """
        energies = in_every_order(triples(window / divisor))
        return self.inputs(energies), divisor * self.origin(energies)

    def augmented(self, samples: Samples, rng: np.random.Generator) -> Samples:
        factor = rng.uniform(*self.scale, len(samples.limits))
        shift = rng.uniform(*self.shift_mev, len(samples.limits))
        energies = samples.energies * factor[:, None, None] + shift[:, None, None]
        return Samples(energies, samples.limits * factor + shift)

    def targets(self, samples: Samples) -> np.ndarray:
        return samples.limits - self.origin(samples.energies)

    def inputs(self, energies: np.ndarray) -> np.ndarray:
        seen = energies[..., 1:] - energies[..., :-1] if self.differences else energies
        return seen.reshape(len(energies), -1)

    def origin(self, energies: np.ndarray) -> np.ndarray:
        """For DIFF, the lowest energy at a sample's largest Nmax: Eq. (5)."""
        return energies[:, :, -1].min(axis=1) if self.differences else np.zeros(len(energies))


DIFF = InputMode("diff", True, False, scale=(0.5, 2.0), shift_mev=(0.0, 0.0))
ABS = InputMode("abs", False, False, scale=(0.25, 4.0), shift_mev=(-20.0, 20.0))
ABS_PER_NUCLEON = ABS._replace(name="abs-per-nucleon", per_nucleon=True)
MODES = {mode.name: mode for mode in (DIFF, ABS, ABS_PER_NUCLEON)}


def windows(series: Series) -> dict[int, pd.DataFrame]:
    """The windows (Nmax, frequencies) of a series by their last Nmax, to train or to predict."""
    ends = series.grid.index[series.grid.index >= LOWEST_NMAX + 2 * (LENGTH - 1)]
    return {int(nmax): series.window(nmax, LENGTH) for nmax in ends}


def choose_frequencies(energies: pd.Series) -> list[float]:
    """Up to five frequencies around the lowest energy, spread over about a factor of two.

    That is the spacing of the training data. Neighbours on a fine grid have nearly equal
    sequences, which tell a network little more than one of them does.
    """
    grid = energies.index.to_numpy()
    if len(grid) <= _CHOSEN:
        return grid.tolist()
    chosen = [variational_minimum(energies)]
    lowest = max(min(chosen[0] / np.sqrt(_SPAN), grid[-1] / _SPAN), grid[0])
    targets = np.geomspace(lowest, min(lowest * _SPAN, grid[-1]), _CHOSEN)
    # The minimum stands for the target nearest to it.
    for target in targets[np.argsort(abs(np.log(targets / chosen[0])))[1:]]:
        free = np.setdiff1d(grid, chosen)
        chosen.append(float(free[abs(np.log(free / target)).argmin()]))
    return sorted(chosen)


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
