"""The radii and isotope shifts that the Gaussian process is fitted to, and their errors."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from nucjax.radii import data

# How well a tabulated radius fixes its place in its chain: about 0.003 fm^2 in an isotope shift.
_TABLE_NOISE_FM = 3e-4
# A tilt is an error of the measured isotopes, so it grows only this many neutrons beyond them.
_TILT_REACH = 2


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


class ChainErrors:
    """Two errors for each tabulated chain, read off the quoted ones.

    A chain's radii are one absolute radius plus isotope shifts. The smallest quoted error is that
    of the absolute radius: an offset of the whole chain. The errors grow away from that isotope,
    mostly through the atomic factors that calibrate the shifts: a tilt of the whole chain. Where
    the table has shifts, their systematic errors give the tilt, unless the radii show a larger one.
    """

    def __init__(self, known: Measurements) -> None:
        table = known.take(known.is_tabulated)
        self.elements = np.unique(table.nuclei[:, 0])
        self._chains = [_chain(table.take(table.nuclei[:, 0] == Z)) for Z in self.elements]

    def effects(self, nuclei: np.ndarray) -> np.ndarray:
        """How one standard error moves each nucleus, in fm. The columns are offsets, then tilts."""
        offsets = [offset for offset, *_ in self._chains]
        tilts = np.transpose([np.interp(nuclei[:, 1], N, tilt) for _, N, tilt in self._chains])
        member = self.elements == nuclei[:, :1]
        return np.hstack([member * offsets, member * tilts])


def _chain(rows: Measurements) -> tuple[float, np.ndarray, np.ndarray]:
    """The offset, the neutron numbers that the tilt reaches, and the tilt at each."""
    reach = rows.involved[:, 1]
    N = np.arange(reach.min() - _TILT_REACH, reach.max() + _TILT_REACH + 1)
    radii, shifts = rows.take(~rows.is_shift), rows.take(rows.is_shift & (rows.systematics > 0))
    offset, anchor, tilts = 0.0, reach[-1], [0.0 * N]
    if len(radii.errors):
        offset, anchor = radii.errors.min(), radii.nuclei[radii.errors.argmin(), 1]
        others = radii.take(radii.nuclei[:, 1] != anchor)
        if len(others.errors):
            slopes = np.sqrt(others.errors**2 - offset**2) / abs(others.nuclei[:, 1] - anchor)
            tilts.append(np.median(slopes) * (N - anchor))
    if len(shifts.errors):
        tilt = _systematic_tilt(shifts, N)
        tilts.append(tilt - tilt[anchor - N[0]])
    return offset, N, max(tilts, key=np.linalg.norm)


def _systematic_tilt(shifts: Measurements, N: np.ndarray) -> np.ndarray:
    """Through each shift's systematic error, and onward at their median slope."""
    steps = shifts.nuclei[:, 1] - shifts.references[:, 1]
    line, centre = np.median(shifts.systematics / abs(steps)), shifts.references[0, 1]
    at, first = np.unique(np.r_[shifts.nuclei[:, 1], centre], return_index=True)
    beyond_line = np.r_[np.sign(steps) * shifts.systematics - line * steps, 0][first]
    return line * (N - centre) + np.interp(N, at, beyond_line)
