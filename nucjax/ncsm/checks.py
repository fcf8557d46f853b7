"""Whether a series can be extrapolated at all, and what its grid lacks."""

from itertools import pairwise

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.ncsm.method import listed
from nucjax.ncsm.outliers import find_outlier
from nucjax.ncsm.series import Series, name_of
from nucjax.table import HAMILTONIAN, LARGEST_RADIUS_FM, RISE_TOLERANCE_MEV, SERIES

# A share of rising steps that is no accident.
_SYSTEMATIC = 0.1
# A rise of this many times its own error is no chance.
_SIGNIFICANT = 4


def not_variational(table: pd.DataFrame) -> dict[tuple[str, str], InputError]:
    """The refusal of each Hamiltonian whose energies often rise. It holds for all observables."""
    energies = _with_steps(table[table["observable"] == "energy"]).dropna(subset="step")
    refusals = {}
    for names, rows in energies.groupby(HAMILTONIAN):
        rises = rows[rows["rise"] > RISE_TOLERANCE_MEV]
        if len(rises) >= max(2, _SYSTEMATIC * len(rows)):
            refusals[names] = InputError(
                f"{name_of(rows.assign(state='gs'))} is not variational: the energy rises in "
                f"{len(rises)} of {len(rows)} steps of Nmax, first at {rises['place'].iloc[0]}. "
                "No method here applies to such results, as those of a Lee-Suzuki interaction. "
                "Supply results of a Hamiltonian that does not depend on Nmax."
            )
    return refusals


def check_series(series: Series, whole: Series | None = None) -> None:
    """`whole` is the series at all its frequencies, where a wrong value stands out best."""
    if "fault" in series.rows and len(faults := series.rows["fault"].dropna()):
        raise InputError(faults.iloc[0])
    _check_consecutive(series)
    if whole and whole is not series:
        _check_smooth(whole, series.rows)
    _check_smooth(series, series.rows)
    if series.is_energy:
        _check_energies(series)
    elif series.is_radius and len(wrong := series.rows[series.rows["value"] <= 0]):
        raise InputError(
            f"{wrong['place'].iloc[0]}: {wrong['value'].iloc[0]:g} cannot be a radius. Give radii "
            "in fm, or extrapolate these values as energies."
        )


def missing_points(series: Series) -> list[str]:
    """Say where results are interpolated, or a hole costs a frequency several estimates."""
    grid = series.grid
    if not grid.isna().any(axis=None):
        return []
    windows = (series.window(nmax, 3) for nmax in grid.index)
    if any(grid.reindex_like(window).isna().any(axis=None) for window in windows):
        return [
            f"{series.name}: the frequencies differ between Nmax, so results are interpolated in "
            "hw. Common frequencies would give a narrower interval."
        ]
    holes = grid.isna() & grid.ffill().notna() & grid.bfill().notna()
    return [
        f"{series.name}: hw {hw:g} has a gap at Nmax {listed(holes.index[holes[hw]])}, so it is "
        "left out or interpolated. Supply the missing result."
        for hw in holes.columns[holes.any()]
    ]


def _with_steps(energies: pd.DataFrame) -> pd.DataFrame:
    """`rise` is the part of the `step` from the Nmax below that the errors do not explain."""
    rows = energies.sort_values(["hw", "nmax"])
    rows = rows.assign(error=rows["error"].fillna(0) if "error" in rows else 0.0)
    # Even and odd Nmax are different states, even under one label.
    groups = rows.assign(parity=rows["nmax"] % 2).groupby([*SERIES, "hw", "parity"])
    step, error = groups["value"].diff(), np.hypot(rows["error"], groups["error"].shift())
    return rows.assign(step=step, rise=step - _SIGNIFICANT * error)


def _check_consecutive(series: Series) -> None:
    sizes = series.grid.index
    if len(set(sizes % 2)) > 1:
        raise InputError(
            f"{series.name} mixes even and odd Nmax, which belong to states of opposite parity. "
            "Give each its own label in the column state."
        )
    # An earlier gap only shortens the windows.
    for low, high in pairwise(sizes[sizes > 0][-3:]):
        if high - low > 2:
            raise InputError(
                f"{series.name} has a gap: Nmax jumps from {low} to {high}. Supply the results at "
                f"Nmax {low + 2}, or keep only the rows on one side of the gap."
            )


def _check_smooth(series: Series, rows: pd.DataFrame) -> None:
    if not (outlier := find_outlier(series)):
        return
    rows = _with_steps(rows)
    is_there = (rows["nmax"] == outlier.nmax) & (rows["hw"] == outlier.hw)
    # An energy that rises has a more telling refusal.
    for row in rows[
        is_there & ~(series.is_energy & (rows["rise"] > _tolerance(series)))
    ].itertuples():
        raise InputError(
            f"{row.place}: the value {row.value:g} at Nmax {row.nmax} and hw {row.hw:g} is far off "
            f"its neighbours in both, which suggest {outlier.expected:.4g}. If it is a typing "
            "error, a wrong root or a run that did not converge, correct or remove it, or leave "
            "out its frequency with --hw."
        )


def _tolerance(series: Series) -> float:
    """The largest rise that is no fault. Two Nmax can be rounded differently."""
    return max(RISE_TOLERANCE_MEV, 0.51 * np.nanmax(series.last_digit))


def _check_energies(series: Series) -> None:
    if series.rows["value"].between(0, LARGEST_RADIUS_FM).all():
        raise InputError(
            f"{series.name} has only small positive values, unlike a bound state's total energy. "
            "The state may be unbound in these spaces. For an excitation energy, give the total "
            "energies of both states."
        )
    tolerance = _tolerance(series)
    if not np.any(np.diff(series.grid.ffill(), axis=0) > tolerance):
        return
    rows = _with_steps(series.rows)
    if len(rises := rows[rows["rise"] > tolerance]):
        row = rises.iloc[0]
        raise InputError(
            f"{row['place']}: at hw {row['hw']:g} the energy rises from "
            f"{row['value'] - row['step']:g} to {row['value']:g} at Nmax {row['nmax']}, but a "
            "variational energy must fall as Nmax grows. If it is a wrong root or a typing error, "
            "correct or remove it. Results of a Lee-Suzuki interaction cannot be used."
        )
