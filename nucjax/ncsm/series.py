"""The energies or radii of one state on the grid of Nmax and frequency."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.ncsm.interpolation import on_common_frequencies
from nucjax.ncsm.table import SERIES
from nucjax.nuclide import Nuclide, parse_nuclide

MOST_FREQUENCIES = 1000

# An eigensolver's tolerance, or rounding to keV, can lift a converged energy by this much.
_RISE_TOLERANCE_MEV = 1.5e-3
_LARGEST_FM = 10


@dataclass(frozen=True)
class Series:
    """One state of one Hamiltonian.

    Attributes:
        labels: Its nucleus, interaction, state and observable.
        rows: Its part of the table from `read_with_places`.
        grid: Nmax down and frequency across, both rising, with NaN for a missing point.
        bounds: The lowest energy up to each Nmax, or NaN for a radius.
    """

    labels: dict[str, str]
    rows: pd.DataFrame
    grid: pd.DataFrame
    bounds: pd.Series

    @property
    def name(self) -> str:
        """The file and the labels, to open a message."""
        files = self.rows["file"].unique()
        place = files[0] if len(files) == 1 else f"{files[0]} and {len(files) - 1} more"
        labels = [self.labels[key] for key in ("nucleus", "interaction", "state")]
        named = " ".join(label for label in labels if label not in ("", "gs"))
        return f"{place} ({named})" if named else place

    def is_interpolated(self, window: pd.DataFrame) -> bool:
        return bool(self.grid.reindex_like(window).isna().any(axis=None))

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
        rows = self.grid.reindex(range(nmax - 2 * length + 2, nmax + 1, 2))
        return on_common_frequencies(rows, self.labels["observable"] == "energy")


def split_series(table: pd.DataFrame) -> Iterator[Series]:
    """Split a table from `read_with_places` into checked series."""
    for labels, rows in table.groupby(SERIES):
        _check_size(rows)
        grid = rows.pivot(index="nmax", columns="hw", values="value")
        is_energy = labels[-1] == "energy"
        bounds = grid.min(axis=1).cummin() if is_energy else pd.Series(np.nan, grid.index)
        series = Series(dict(zip(SERIES, labels, strict=True)), rows, grid, bounds)
        _check_consecutive(series)
        if is_energy:
            _check_variational(series)
        _check_unit(series)
        yield series


def _check_size(rows: pd.DataFrame) -> None:
    if rows["hw"].nunique() > MOST_FREQUENCIES:
        raise InputError(
            f"{rows['file'].iloc[0]} has more than {MOST_FREQUENCIES} frequencies for one state. "
            "Keep those around the lowest energy."
        )


def _check_consecutive(series: Series) -> None:
    sizes = series.grid.index
    if len(set(sizes % 2)) > 1:
        raise InputError(
            f"{series.name} mixes even and odd Nmax, which belong to states of opposite parity. "
            "Give each its own label in the column state."
        )
    for low, high in pairwise(sizes[sizes > 0]):
        if high - low > 2:
            raise InputError(
                f"{series.name} has a gap: Nmax jumps from {low} to {high}. Supply the energies at "
                f"Nmax {low + 2}, or keep only the rows on one side of the gap."
            )


def _check_unit(series: Series) -> None:
    rows = series.rows
    if series.labels["observable"] != "energy" and (rows["value"] <= 0).any():
        wrong = rows[rows["value"] <= 0].iloc[0]
        raise InputError(
            f"{wrong['place']}: {wrong['value']:g} cannot be a radius. Give radii in fm, or "
            "extrapolate these values as energies."
        )
    if series.labels["observable"] == "energy" and rows["value"].between(0, _LARGEST_FM).all():
        raise InputError(
            f"{series.name} has only small positive values, unlike a total energy. If they are "
            "radii, say so with --observable or in the column observable. For an excitation "
            "energy, give the total energies of both states."
        )


def _check_variational(series: Series) -> None:
    rows = series.rows.sort_values(["hw", "nmax"])
    steps = rows.groupby("hw")["value"].diff().to_numpy()
    rises = np.flatnonzero(steps > _RISE_TOLERANCE_MEV)
    if len(rises) == 0:
        return
    before, after = rows.iloc[rises[0] - 1], rows.iloc[rises[0]]
    if not (steps < 0).any():
        cure = "If these are binding energies, change their sign; if radii, say so in `observable`."
    else:
        cure = (
            "Correct or delete that row, or supply results that obey the variational principle, "
            "as those from a Lee-Suzuki interaction do not."
        )
    raise InputError(
        f"{after['place']}: at hw {after['hw']:g} the energy rises from {before['value']:g} at "
        f"Nmax {before['nmax']} to {after['value']:g} at Nmax {after['nmax']}, but it must fall as "
        f"Nmax grows. {cure}"
    )


def variational_minimum(energies: pd.Series) -> float:
    """The frequency with the lowest energy; the middle one, where several are converged alike."""
    lowest = energies.index[energies == energies.min()]
    return float(lowest[len(lowest) // 2])
