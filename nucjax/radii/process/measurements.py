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
        systematics: An error that is common to the rows of one group or, in the table, one chain.
        groups: 0 for the shipped table, and a number of its own for each part of a user's file.
        surprises: For a row that was accepted though far from its prediction, that distance.
    """

    nuclei: np.ndarray
    references: np.ndarray
    values: np.ndarray
    errors: np.ndarray
    systematics: np.ndarray
    groups: np.ndarray
    surprises: np.ndarray

    @property
    def is_tabulated(self) -> np.ndarray:
        return self.groups == 0

    @property
    def is_shift(self) -> np.ndarray:
        return self.references[:, 0] > 0

    @property
    def involved(self) -> np.ndarray:
        """`nuclei`, and then the references of the shifts."""
        return np.vstack([self.nuclei, self.references[self.is_shift]])

    def observe(self, radii: np.ndarray) -> np.ndarray:
        """What each row would read, given a row of `radii` for each of `involved`."""
        readings = radii[: len(self.nuclei)].copy()
        readings[self.is_shift] -= radii[len(self.nuclei) :]
        return readings

    def spread_over_involved(self, readings: np.ndarray) -> np.ndarray:
        """The transpose of `observe`."""
        return np.concatenate([readings, -readings[self.is_shift]])

    @property
    def is_fresh(self) -> np.ndarray:
        """Whether a user has measured each row's nucleus."""
        return data.is_among(self.nuclei, self.nuclei[~self.is_tabulated])

    def noise(self) -> np.ndarray:
        """The covariance of the errors, apart from those that the table's chains share.

        A tabulated radius otherwise fixes its place in its chain, so one that a user has measured
        again gets its whole quoted error as its own. The two then count by their errors.
        """
        floor = _TABLE_NOISE_FM * self.is_tabulated
        own = np.maximum(self.errors * (self.is_fresh | self.is_shift), floor)
        shared = self.systematics * ~self.is_tabulated
        return np.diag(own**2) + np.outer(shared, shared) * (self.groups[:, None] == self.groups)

    def settles(self, elements: np.ndarray) -> np.ndarray:
        """Whether a user's rows bear on each element's offset, and then on each one's tilt."""
        Z, users = self.nuclei[:, 0], ~self.is_tabulated
        return np.r_[np.isin(elements, Z[users & ~self.is_shift]), np.isin(elements, Z[users])]

    def take(self, rows: np.ndarray) -> "Measurements":
        return Measurements(*(column[rows] for column in self))

    def without(self, nuclei: np.ndarray) -> "Measurements":
        """Less the tabulated values of `nuclei`."""
        return self.take(~(self.is_tabulated & data.is_among(self.nuclei, nuclei)))

    def join(self, other: "Measurements") -> "Measurements":
        renumbered = other._replace(groups=other.groups + self.groups.max())
        return Measurements(*map(np.concatenate, zip(self, renumbered, strict=True)))


def as_measurements(
    rows: pd.DataFrame, radii: np.ndarray, groups: np.ndarray | int = 0
) -> Measurements:
    """From rows as in `data.ROW`.

    `radii`, at `data.nuclei_in(rows)`, turn shifts of the mean square into differences of radii.
    """
    nuclei, bases = np.split(data.nuclei_in(rows), [len(rows)])
    shift = (rows["reference"] != data.NO_REFERENCE).to_numpy()
    references, zeros = np.zeros_like(nuclei), np.zeros(len(rows), int)
    references[shift] = bases
    values, errors, systematics = (
        rows[["value", "error", "systematic"]].fillna(0).to_numpy(float, True).T
    )
    base = radii[len(rows) :]
    measured = np.sqrt(np.maximum(base**2 + values[shift], 1e-6))
    values[shift] = measured - base
    errors[shift] /= 2 * measured
    systematics[shift] /= 2 * measured
    return Measurements(
        nuclei, references, values, errors, systematics, groups + zeros, 0.0 * zeros
    )
