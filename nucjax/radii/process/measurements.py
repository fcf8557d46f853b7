"""The radii and isotope shifts that the Gaussian process is fitted to."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from nucjax.radii import data

# How well a tabulated radius fixes its place in its chain: about 0.003 fm^2 in an isotope shift.
_TABLE_NOISE_FM = 3e-4


class Measurements(NamedTuple):
    """Radii, and differences of two radii, in fm.

    Attributes:
        nuclei: An array (rows, 2) of Z and N.
        references: Likewise, the nucleus whose radius is subtracted, or zeros for none.
        systematics: An error that is common to the rows of one group.
        groups: 0 for the shipped table, and a number of its own for each part of a user's file.
    """

    nuclei: np.ndarray
    references: np.ndarray
    values: np.ndarray
    errors: np.ndarray
    systematics: np.ndarray
    groups: np.ndarray

    @property
    def is_tabulated(self) -> np.ndarray:
        return self.groups == 0

    @property
    def is_shift(self) -> np.ndarray:
        return self.references[:, 0] > 0

    def observe(self, radii: np.ndarray) -> np.ndarray:
        """What each row would read, given rows for `nuclei` and then for the shifts' references."""
        readings = radii[: len(self.nuclei)].copy()
        readings[self.is_shift] -= radii[len(self.nuclei) :]
        return readings

    @property
    def is_fresh(self) -> np.ndarray:
        """Whether a user has measured each row's nucleus."""
        anew = set(map(tuple, self.nuclei[~self.is_tabulated]))
        return np.array([tuple(nucleus) in anew for nucleus in self.nuclei])

    def noise(self) -> np.ndarray:
        """The covariance of the errors, apart from those that the table's chains share.

        A tabulated radius otherwise fixes its place in its chain, so one that a user has measured
        again gets its whole quoted error as its own. The two then count by their errors.
        """
        own = np.where(self.is_fresh, self.errors, _TABLE_NOISE_FM)
        same_group = self.groups[:, None] == self.groups
        return np.diag(own**2) + np.outer(self.systematics, self.systematics) * same_group

    def settles(self, elements: np.ndarray) -> np.ndarray:
        """Whether a user's rows bear on each element's offset, and then on each one's tilt."""
        Z, users = self.nuclei[:, 0], ~self.is_tabulated
        return np.r_[np.isin(elements, Z[users & ~self.is_shift]), np.isin(elements, Z[users])]

    def join(self, other: "Measurements") -> "Measurements":
        renumbered = other._replace(groups=other.groups + self.groups.max())
        return Measurements(*map(np.concatenate, zip(self, renumbered, strict=True)))


def tabulated(rows: pd.DataFrame) -> Measurements:
    nuclei, nothing = data.nuclei_of(rows), np.zeros(len(rows), int)
    values, errors = rows["radius"].to_numpy(), rows["error"].to_numpy()
    return Measurements(nuclei, 0 * nuclei, values, errors, 0.0 * nothing, nothing)
