"""Whether a series can be extrapolated at all, and what its grid lacks."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # loads a submodule on first use

from nucjax.errors import InputError
from nucjax.ncsm.series import Series, name_of, split_series
from nucjax.table import (
    HAMILTONIAN,
    LARGEST_RADIUS_FM,
    RISE_TOLERANCE_MEV,
    SERIES,
    STRENGTHS,
    listed,
)

# A share of rising steps that is no accident.
_SYSTEMATIC = 0.1
# A rise of this many times its own error is no chance.
_SIGNIFICANT = 4

# An outlier is judged by so many frequencies beside it.
_NEIGHBOURS = 4
# In units of the roughness around it. One sound training table in 2000 has such a value.
_FAR = 6
# Up to this Nmax, and up to this frequency in MeV, the steps follow no smooth curve.
_ROUGH_NMAX, _ROUGH_HW, _ALLOWANCE = 3, 4, 5
# A step may leave the curve by this share of its size, for each unit of log hw to its neighbours.
_SHARE_OF_STEP = 0.4
# The neighbours' errors move the curve too: those at the next Nmax, and the next two frequencies.
_ERRORS, _NEIGHBOURHOOD = 4, (3, 5)
# Where two levels mix, their moments bend more sharply than their energies do.
_SHARE_OF_MOMENT = 0.01


class _Outlier(NamedTuple):
    nmax: int
    hw: float
    expected: float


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


def check_read(series: Series) -> None:
    """Refuse it for a point that the readers could not use."""
    if "fault" in series.rows and len(faults := series.rows["fault"].dropna()):
        raise InputError(faults.iloc[0])


def check_series(series: Series, whole: Series | None = None) -> None:
    """`whole` is the series at all its frequencies, where a wrong value stands out best."""
    check_read(series)
    _check_consecutive(series)
    if whole and whole is not series:
        _check_smooth(whole, series.rows)
    _check_smooth(series, series.rows)
    if series.is_energy:
        _check_energies(series)
    elif series.labels["observable"] in STRENGTHS and not series.rows["value"].any():
        raise InputError(
            f"{series.name} has a {series.labels['observable']} of zero throughout. If it is not "
            "forbidden, give it with more digits."
        )
    elif series.is_radius and len(wrong := series.rows[series.rows["value"] <= 0]):
        raise InputError(
            f"{wrong['place'].iloc[0]}: {wrong['value'].iloc[0]:g} cannot be a radius. Give radii "
            "in fm, or extrapolate these values as energies."
        )


def sound_series(table: pd.DataFrame) -> Iterator[Series]:
    """Every series of a table, for training, where none may be left out."""
    for series in split_series(table):
        check_series(series)
        yield series


def missing_points(series: Series) -> list[str]:
    """Say where results are interpolated, or a hole costs a frequency several estimates."""
    grid = series.grid
    if not grid.isna().any(axis=None):
        return []
    windows = (series.window(nmax, 3) for nmax in grid.index)
    if any(grid.reindex_like(window).isna().any(axis=None) for window in windows):
        return [
            "the frequencies differ between Nmax, so results are interpolated in hw. "
            "Common frequencies would give a narrower interval."
        ]
    holes = grid.isna() & grid.ffill().notna() & grid.bfill().notna()
    return [
        f"hw {hw:g} has a gap at Nmax {listed(holes.index[holes[hw]])}, so it is "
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
    if not (outlier := _outlier(series)):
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


def _outlier(series: Series) -> _Outlier | None:
    """Both the values and their steps in Nmax are smooth in log hw. A wrong value breaks both."""
    used = series.grid.index >= min(2, series.grid.index[-1] - 4)
    grid, nmax, hw = series.grid.to_numpy()[used], series.grid.index[used], series.grid.columns
    x, hole = np.log(hw.to_numpy(float)), np.full((1, len(hw)), np.nan)
    steps = np.vstack([hole, np.diff(grid, axis=0), hole])
    miss, doubt = np.stack([_miss(x, row, 0) for row in grid], axis=1)
    step_miss, step_doubt = np.stack([_miss(x, row, _SHARE_OF_STEP) for row in steps], axis=1)
    misses = np.array([miss, step_miss[:-1], -step_miss[1:]])
    allowed = series.last_digit + _ERRORS * scipy.ndimage.maximum_filter(
        series.errors, _NEIGHBOURHOOD
    )
    if series.is_moment:
        allowed = allowed + _SHARE_OF_MOMENT * np.nanmedian(abs(grid))
    scores = misses / (np.array([doubt, step_doubt[:-1], step_doubt[1:]]) + allowed[used])
    # The values curve more than their steps, and need only confirm them.
    scores[0] *= 3
    # Every comparison that can be made must agree, and each neighbouring Nmax is a witness.
    score = np.nan_to_num(np.fmin.reduce(scores * np.sign(miss)))
    score *= np.isfinite(scores[1:]).sum(axis=0)
    score[np.logical_or.outer(nmax.to_numpy() <= _ROUGH_NMAX, hw.to_numpy() <= _ROUGH_HW)] /= (
        _ALLOWANCE
    )
    row, column = np.unravel_index(score.argmax(), grid.shape)
    if score[row, column] < _FAR:
        return None
    return _Outlier(nmax[row], hw[column], grid[row, column] - np.nanmean(misses[1:, row, column]))


def _miss(x: np.ndarray, values: np.ndarray, share: float) -> np.ndarray:
    """Each value's distance from the curve through its neighbours, and that curve's own doubt."""
    result, known = np.full((2, len(x)), np.nan), np.flatnonzero(~np.isnan(values))
    count = min(_NEIGHBOURS, len(known) - 1)
    if count < 2:
        return result
    x, values, places = x[known], values[known], np.arange(len(known))
    around = np.clip(places - count // 2, 0, len(known) - count - 1)[:, None] + np.arange(count + 1)
    nearest = np.take_along_axis(around, abs(around - places[:, None]).argsort()[:, 1:], axis=1)
    # Neville's scheme: curves of rising degree through the nearest neighbours.
    offsets, curves, changes = x[nearest] - x[:, None], values[nearest], []
    for degree in range(1, count):
        left, right, before = offsets[:, :-degree], offsets[:, degree:], curves
        curves = (right * curves[:, :-1] - left * curves[:, 1:]) / (right - left)
        changes.append(abs(curves[:, 0] - before[:, 0]))
    doubt = sum(
        weight * change for weight, change in zip((1, 0.5, 0.1), changes[::-1], strict=False)
    )
    doubt += share * abs(offsets[:, :2]).mean(axis=1) * abs(values[nearest]).max(axis=1)
    result[:, known] = values - curves[:, 0], doubt
    return result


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
