"""One observable of one state on the grid of Nmax and frequency."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.ncsm.grid import (
    FINEST,
    Window,
    at_frequency,
    last_digits,
    moments_on_common_frequencies,
    on_common_frequencies,
)
from nucjax.nuclide import Nuclide, parse_nuclide
from nucjax.table import MOMENTS, RADII, SERIES, STATE, title

MOST_FREQUENCIES, MOST_SERIES = 1000, 2000
# How far off a value can be, in its errors. A uniform error's sqrt(3) would be too little: the
# methods start from the lowest of many noisy energies, which is often two errors too low.
_MOST_ERRORS = 3
WIDTH_PER_ERROR = 2 * _MOST_ERRORS


@dataclass(frozen=True, eq=False)
class Series:
    """One state of one Hamiltonian.

    Attributes:
        labels: Its nucleus, interaction, state and observable.
        rows: Its part of a `Reading`'s table. Values that nucjax has computed from others do
            not show how those were rounded, so they bring a column `last_digit`.
        grid: Nmax down and frequency across, both rising, with NaN for a missing point.
        bounds: The lowest energy up to each Nmax, or NaN for another observable.
        anchors: By Nmax, the frequency on which a method has centred a related series.
        is_chosen: Whether the user chose its frequencies, so that a method should use them all.
    """

    labels: dict[str, str]
    rows: pd.DataFrame
    grid: pd.DataFrame
    bounds: pd.Series
    anchors: Mapping[int, float] = field(default_factory=dict)
    is_chosen: bool = False
    _windows: dict[tuple[int, int], Window] = field(default_factory=dict, init=False)

    @cached_property
    def name(self) -> str:
        return name_of(self.rows)

    @property
    def levels(self) -> dict[str, str | None]:
        """The columns of a result that give J, parity and rank."""
        level = self.rows["level"].iloc[0] if "level" in self.rows else None
        return {"level": level if isinstance(level, str) else None, "reference_level": None}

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

    @property
    def known_limit(self) -> float:
        """The converged value that each of its rows gives, or NaN."""
        limits = self.rows["limit"].unique() if "limit" in self.rows else []
        return limits[0] if len(limits) == 1 else np.nan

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
        """`errors` in the shape of that window."""
        return self._in_window(self.errors, nmax, length)

    def window_scatter(self, nmax: int, length: int) -> np.ndarray:
        """The standard deviation of each value of that window, from its error and its rounding."""
        rounded = np.nan_to_num(self.last_digit - FINEST) / np.sqrt(12)
        return self._in_window(np.hypot(self.errors, rounded), nmax, length)

    def ceiling(self, nmax: int) -> float:
        """The variational bound, with what rounding and the given errors may have taken off it."""
        count = self.grid.index.get_loc(nmax) + 1
        energies, errors = self.grid.to_numpy()[:count], self.errors[:count]
        lowered = np.nanmin(energies + _MOST_ERRORS * errors) - np.nanmin(energies)
        rounded = (np.nanmax(self.last_digit[count - 1]) - FINEST) / 2
        return self.bounds[nmax] + lowered + rounded

    @cached_property
    def errors(self) -> np.ndarray:
        """The standard deviation that the table gives for each value in `grid`, or else 0."""
        if "error" not in self.rows:
            return np.zeros(self.grid.shape)
        return np.nan_to_num(_as_grid(self.rows, "error").to_numpy())

    @cached_property
    def last_digit(self) -> np.ndarray:
        """The unit of the last digit of each value in `grid`."""
        if "last_digit" not in self.rows:
            return last_digits(self.grid.to_numpy())
        return np.maximum(_as_grid(self.rows, "last_digit").to_numpy(), FINEST)

    @cached_property
    def points(self) -> pd.DataFrame:
        """`rows` with the `last_digit` and `error` of each, to compute other values from."""
        at = (
            self.grid.index.get_indexer(self.rows["nmax"]),
            self.grid.columns.get_indexer(self.rows["hw"]),
        )
        return self.rows.assign(last_digit=self.last_digit[at], error=self.errors[at])

    def at(self, frequencies: pd.Index | list[float]) -> "Series":
        """Its part at some of its frequencies. The others still bound the energy."""
        part = series_of(self.rows[self.rows["hw"].isin(frequencies)])
        return replace(self, rows=part.rows, grid=part.grid)

    def with_values(self, values: pd.DataFrame) -> "Series":
        """With further `nmax`, `hw` and `value`, each rounded as the table's largest Nmax is."""
        points, count = self.points, len(self.rows)
        last = np.lexsort((points["error"], points["nmax"]))[-1]
        rows = points.take([*range(count), *[last] * len(values)]).reset_index(drop=True)
        return series_of(rows.assign(**{x: np.r_[points[x], values[x]] for x in values}))

    def interpolated(self, hw: float) -> "Series":
        """With values at another frequency, for each Nmax that has results on both sides of it."""
        values, widths = at_frequency(self.grid, hw, self.is_energy)
        error = np.hypot(widths / WIDTH_PER_ERROR, self.errors.max(axis=1))
        new = pd.DataFrame({"nmax": self.grid.index, "hw": hw, "value": values, "error": error})
        return self.with_values(new.dropna())

    def _in_window(self, errors: np.ndarray, nmax: int, length: int) -> np.ndarray:
        """An interpolated value has the largest error of its Nmax."""
        window = self.window(nmax, length)
        if window.empty or not errors.any():
            return np.zeros(window.shape)
        filled = np.where(self.grid.isna(), errors.max(axis=1, keepdims=True), errors)
        return filled[self.grid.index.isin(window.index)][:, self.grid.columns.isin(window.columns)]

    def _window(self, nmax: int, length: int) -> Window:
        if (nmax, length) not in self._windows:
            rows = self.grid.reindex(range(nmax - 2 * length + 2, nmax + 1, 2))
            self._windows[nmax, length] = (
                moments_on_common_frequencies(rows)
                if self.is_moment
                else on_common_frequencies(rows, self.is_energy)
            )
        return self._windows[nmax, length]


def name_of(rows: pd.DataFrame) -> str:
    """The file and the first row's labels, to open a message."""
    files = rows["file"].unique()
    place = files[0] if len(files) == 1 else f"{files[0]} and {len(files) - 1} more"
    named = title(label for label in rows[STATE].iloc[0] if label != "gs")
    return f"{place} ({named})" if named else place


def split_series(table: pd.DataFrame) -> Iterator[Series]:
    """Split a `Reading`'s table. Each Hamiltonian's states come from the lowest up.

    A training draws its samples in this order, so another would not reproduce the shipped models.
    """
    groups = table.groupby(SERIES)
    if groups.ngroups > MOST_SERIES:
        raise InputError(
            f"There are {groups.ngroups:,} states and observables, and the limit is "
            f"{MOST_SERIES:,}. Pick a nucleus with --nucleus, or states with --state."
        )
    lowest = groups["value"].min().to_dict()

    def order(labels: tuple[str, ...]) -> tuple:
        nucleus, interaction, state, observable = labels
        energy = lowest.get((nucleus, interaction, state, "energy"), 0)
        return nucleus, interaction, state != "gs", energy, state, observable

    for _, rows in sorted(groups, key=lambda group: order(group[0])):
        if rows["hw"].nunique() > MOST_FREQUENCIES:
            raise InputError(
                f"{name_of(rows)} has more than {MOST_FREQUENCIES} frequencies for one state. "
                "Keep those around the lowest energy."
            )
        yield series_of(rows)


def series_of(rows: pd.DataFrame) -> Series:
    """For rows that share their labels."""
    labels = {name: rows[name].iloc[0] for name in SERIES}
    grid = _as_grid(rows, "value")
    is_energy = labels["observable"] == "energy"
    bounds = np.fmin.accumulate(np.fmin.reduce(grid.to_numpy(), axis=1)) if is_energy else np.nan
    return Series(labels, rows, grid, pd.Series(bounds, grid.index))


def _as_grid(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """`DataFrame.pivot`, which takes several times as long on so few rows."""
    nmax, down = np.unique(rows["nmax"].to_numpy(), return_inverse=True)
    hw, across = np.unique(rows["hw"].to_numpy(), return_inverse=True)
    grid = np.full((len(nmax), len(hw)), np.nan)
    grid[down, across] = rows[column].to_numpy()
    return pd.DataFrame(grid, pd.Index(nmax, name="nmax"), pd.Index(hw, name="hw"))


def variational_minimum(energies: pd.Series) -> float:
    """The frequency with the lowest energy; the middle one, where several are converged alike."""
    lowest = energies.index[energies == energies.min()]
    return float(lowest[len(lowest) // 2])
