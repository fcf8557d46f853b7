"""One observable of one state on the grid of Nmax and frequency."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.ncsm import rounding
from nucjax.ncsm.interpolation import Window, on_common_frequencies
from nucjax.nuclide import Nuclide, parse_nuclide
from nucjax.table import MOMENTS, RADII, SERIES, STATE, title

MOST_FREQUENCIES, MOST_SERIES = 1000, 2000
# How far off a value can be, in its errors. A uniform error's sqrt(3) would be too little: the
# methods start from the lowest of many noisy energies, which is often two errors too low.
_MOST_ERRORS = 3
WIDTH_PER_ERROR = 2 * _MOST_ERRORS


@dataclass(frozen=True)
class Series:
    """One state of one Hamiltonian.

    Attributes:
        labels: Its nucleus, interaction, state and observable.
        rows: Its part of a `Reading`'s table.
        grid: Nmax down and frequency across, both rising, with NaN for a missing point.
        bounds: The lowest energy up to each Nmax, or NaN for another observable.
        anchors: By Nmax, the frequency on which a method has centred a related series.
    """

    labels: dict[str, str]
    rows: pd.DataFrame
    grid: pd.DataFrame
    bounds: pd.Series
    anchors: Mapping[int, float] = field(default_factory=dict)
    _windows: dict[tuple[int, int], Window] = field(default_factory=dict, init=False)

    @cached_property
    def name(self) -> str:
        return name_of(self.rows)

    @property
    def is_energy(self) -> bool:
        return self.labels["observable"] == "energy"

    @property
    def is_radius(self) -> bool:
        return self.labels["observable"] in RADII

    @property
    def is_moment(self) -> bool:
        return self.labels["observable"] in MOMENTS

    @property
    def hamiltonian(self) -> tuple[str, str]:
        return self.labels["nucleus"], self.labels["interaction"]

    def nuclide(self, method: str) -> Nuclide:
        """The nucleus, which `method` cannot do without."""
        if not self.labels["nucleus"]:
            raise InputError(
                f"{self.name} names no nucleus, and {method} needs it. "
                "Give it as nucleus, such as --nucleus 6Li, or in a column called nucleus."
            )
        return parse_nuclide(self.labels["nucleus"])

    def window(self, nmax: int, length: int) -> pd.DataFrame:
        """The `length` consecutive Nmax up to `nmax`, at frequencies that have them all."""
        return self._window(nmax, length).values

    def noise(self, nmax: int, length: int) -> np.ndarray:
        """The full width of the values' own and interpolation errors, at a window's frequencies."""
        values, error = self._window(nmax, length)
        in_window = self.last_digit[self.grid.index.isin(values.index)]
        own = np.fmax.reduce(in_window[:, self.grid.columns.isin(values.columns)], initial=0)
        return np.hypot(own, WIDTH_PER_ERROR * self.window_errors(nmax, length).max(axis=0)) + error

    def window_errors(self, nmax: int, length: int) -> np.ndarray:
        """`errors` in the shape of that window. An interpolated value has its Nmax's largest."""
        window = self.window(nmax, length)
        if window.empty or not self.errors.any():
            return np.zeros(window.shape)
        largest = self.errors.max(axis=1, keepdims=True)
        filled = np.where(self.grid.isna(), largest, self.errors)
        return filled[self.grid.index.isin(window.index)][:, self.grid.columns.isin(window.columns)]

    def ceiling(self, nmax: int) -> float:
        """The variational bound, with what rounding and the given errors may have taken off it."""
        count = self.grid.index.get_loc(nmax) + 1
        energies, errors = self.grid.to_numpy()[:count], self.errors[:count]
        lowered = np.nanmin(energies + _MOST_ERRORS * errors) - np.nanmin(energies)
        rounded = (np.nanmax(self.last_digit[count - 1]) - rounding.FINEST) / 2
        return self.bounds[nmax] + lowered + rounded

    @cached_property
    def errors(self) -> np.ndarray:
        """The standard deviation that the table gives for each value in `grid`, or else 0."""
        if "error" not in self.rows:
            return np.zeros(self.grid.shape)
        return self.rows.pivot(index="nmax", columns="hw", values="error").fillna(0).to_numpy()

    @cached_property
    def resolution(self) -> np.ndarray:
        """The width of the range in which each value of `grid` may truly lie."""
        return np.hypot(self.last_digit, WIDTH_PER_ERROR * self.errors)

    @cached_property
    def last_digit(self) -> np.ndarray:
        """The unit of the last digit of each value in `grid`."""
        return rounding.resolution(self.grid.to_numpy())

    def _window(self, nmax: int, length: int) -> Window:
        if (nmax, length) not in self._windows:
            rows = self.grid.reindex(range(nmax - 2 * length + 2, nmax + 1, 2))
            self._windows[nmax, length] = (
                _of_moments(rows) if self.is_moment else on_common_frequencies(rows, self.is_energy)
            )
        return self._windows[nmax, length]


def _of_moments(rows: pd.DataFrame) -> Window:
    """The interpolation takes logarithms, so it sees moments lifted well above zero."""
    lift = 3 * np.fmax.reduce(abs(rows.to_numpy()), axis=None, initial=rounding.FINEST)
    lifted, error = on_common_frequencies(rows + lift, are_energies=False)
    return Window(rows[lifted.columns].fillna(lifted - lift), error)


def name_of(rows: pd.DataFrame) -> str:
    """The file and the first row's labels, to open a message."""
    files = rows["file"].unique()
    place = files[0] if len(files) == 1 else f"{files[0]} and {len(files) - 1} more"
    named = title(label for label in rows[STATE].iloc[0] if label != "gs")
    return f"{place} ({named})" if named else place


def split_series(table: pd.DataFrame) -> Iterator[Series]:
    """Split a `Reading`'s table. Each Hamiltonian's states come from the lowest up."""
    groups = table.groupby(SERIES)
    if groups.ngroups > MOST_SERIES:
        raise InputError(
            f"There are {groups.ngroups:,} states and observables, and the limit is "
            f"{MOST_SERIES:,}. Pick a nucleus with --nucleus, or states with --state."
        )
    lowest = groups["value"].min().to_dict()

    def order(labels: tuple[str, ...]) -> tuple:
        return *labels[:2], labels[2] != "gs", lowest.get((*labels[:3], "energy"), 0), *labels[2:]

    for labels, rows in sorted(groups, key=lambda group: order(group[0])):
        if rows["hw"].nunique() > MOST_FREQUENCIES:
            raise InputError(
                f"{name_of(rows)} has more than {MOST_FREQUENCIES} frequencies for one state. "
                "Keep those around the lowest energy."
            )
        grid = rows.pivot(index="nmax", columns="hw", values="value")
        is_energy = labels[-1] == "energy"
        bounds = grid.min(axis=1).cummin() if is_energy else pd.Series(np.nan, grid.index)
        yield Series(dict(zip(SERIES, labels, strict=True)), rows, grid, bounds)


def variational_minimum(energies: pd.Series) -> float:
    """The frequency with the lowest energy; the middle one, where several are converged alike."""
    lowest = energies.index[energies == energies.min()]
    return float(lowest[len(lowest) // 2])
