"""Cut the windows that the networks see, alike in training and for a user's table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from nucjax.ncsm.series import Series
from nucjax.nuclide import parse_nuclide

LENGTH, SHORTEST = 5, 3
# Larger spaces than the usual are easier, and beyond the reach of most nuclei.
USUAL_NMAX = 12
# The steps in Nmax that the networks forecast.
AHEAD = np.arange(1, 4)
# Nuclei of up to four nucleons, heavier ones, and those of a table that does not name them.
REALMS = FEW_BODY, P_SHELL, UNNAMED = range(3)


class Windows(NamedTuple):
    """A batch of results at up to `LENGTH` consecutive Nmax.

    Attributes:
        values: (windows, frequencies, LENGTH), with NaN for what is absent.
        hw: (frequencies,), rising.
        nmax: Each window's largest Nmax.
        noise: (windows, frequencies): the full width of the values' own error.
        mass: Each window's A, or 0 if its nucleus has no name.
        observable: Its name for each window.
        anchor: A frequency to centre each window on in place of its own best, or NaN.
    """

    values: np.ndarray
    hw: np.ndarray
    nmax: np.ndarray
    noise: np.ndarray
    mass: np.ndarray
    observable: np.ndarray
    anchor: np.ndarray

    @property
    def usable(self) -> np.ndarray:
        """(windows, frequencies): whether a frequency has the last `SHORTEST` Nmax."""
        return ~np.isnan(self.values[:, :, -SHORTEST:]).any(axis=2)

    @property
    def sizes(self) -> np.ndarray:
        """(windows, LENGTH): the Nmax of `values`."""
        return sizes_up_to(self.nmax)

    def take(self, rows: np.ndarray) -> "Windows":
        return Windows(self.values[rows], self.hw, *(part[rows] for part in self[2:]))

    def shortened(self, length: np.ndarray) -> "Windows":
        """Each window's last `length` Nmax, at the frequencies that have them all."""
        recent = np.arange(LENGTH) >= LENGTH - np.reshape(length, (-1, 1, 1))
        whole = ~(np.isnan(self.values) & recent).any(axis=2, keepdims=True)
        return self._replace(values=np.where(recent & whole, self.values, np.nan))

    def longest_at(self, frequencies: np.ndarray) -> "Windows":
        """The longest windows that keep the `frequencies` (windows, any), with NaN for none."""
        needed = (self.hw[:, None] == frequencies[:, None]).any(axis=2, keepdims=True)
        # The smallest space is far from the pattern, and serves only where the window needs it.
        fits = ~(np.isnan(self.values) & needed).any(axis=1) & (self.sizes >= 2)
        fits[:, -SHORTEST:] = True
        return self.shortened(np.logical_and.accumulate(fits[:, ::-1], axis=1).sum(axis=1))


def mass_of(nucleus: str) -> int:
    return parse_nuclide(nucleus).A if nucleus else 0


def realm_of(mass: np.ndarray) -> np.ndarray:
    return np.select([mass == 0, mass <= 4], [UNNAMED, FEW_BODY], P_SHELL)


def masses_of(table: pd.DataFrame) -> np.ndarray:
    nuclei = table["nucleus"]
    return nuclei.map({name: mass_of(name) for name in nuclei.unique()}).to_numpy()


def is_p_shell(table: pd.DataFrame) -> pd.Series:
    return pd.Series(realm_of(masses_of(table)) == P_SHELL, table.index)


def sizes_up_to(nmax: np.ndarray) -> np.ndarray:
    return nmax[:, None] - 2 * np.arange(LENGTH)[::-1]


def of_series(series: Series, largest: Sequence[int]) -> Windows:
    """A window for each of the `largest` Nmax, interpolated where the frequencies differ."""
    hw = series.grid.columns
    values = np.full((len(largest), len(hw), LENGTH), np.nan)
    noise = np.full(values.shape[:2], np.nan)
    for index, nmax in enumerate(largest):
        usable = series.window(nmax, SHORTEST).columns
        for length in range(LENGTH, SHORTEST - 1, -1):
            window = series.window(nmax, length)
            values[index, hw.isin(window.columns), -length:] = window.to_numpy().T
        values[index, ~hw.isin(usable)] = np.nan
        noise[index, hw.isin(usable)] = series.noise(nmax, SHORTEST)
    traits = mass_of(series.labels["nucleus"]), series.labels["observable"]
    mass, observable = (np.full(len(largest), trait) for trait in traits)
    anchor = np.array([series.anchors.get(nmax, np.nan) for nmax in largest])
    return Windows(values, hw.to_numpy(float), np.array(largest), noise, mass, observable, anchor)
