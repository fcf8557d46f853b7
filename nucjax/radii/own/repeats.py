"""Find the rows that only repeat what is known.

One measurement can come again in another file, with fewer digits, with its total error, from
another reference, reversed, or as the radius that its shift gives. In all these forms it agrees
with the others far better than an independent result would: to its last digit.
"""

from collections import defaultdict
from decimal import Decimal
from math import hypot
from typing import NamedTuple

import numpy as np
import pandas as pd

from nucjax.radii.process.measurements import Measurements

# A share of a row's error, for digits that nobody has cut.
_SAME = 0.05
# A row with less than this share of another's error tells more, whatever its value.
_MORE_PRECISE = 0.45
# A model file keeps a user's shift in fm, and its reference's radius may since have moved so much.
_CONVERSION = 0.005
_NO_ROW = -1


class _Position(NamedTuple):
    """A mean-square radius less that of an origin, its rounding, and the `row` that gives it."""

    value: float = 0.0
    rounding: float = 0.0
    row: int = _NO_ROW


def find_repeats(rows: Measurements, bases: np.ndarray, given: pd.DataFrame) -> np.ndarray:
    """For each of the last `rows`, which a user has `given`, the row that it repeats, or -1.

    Of two forms of one measurement, a shift stays rather than a radius, which holds its
    reference's error too. Otherwise the one with the larger total error stays.

    Args:
        bases: The radius of each row's reference in fm, or 0.
    """
    first = len(bases) - len(given)
    is_old, slopes = np.arange(len(bases)) < first, 2 * (rows.values + bases)
    squares = rows._replace(values=rows.values * (rows.values + 2 * bases))
    squares = squares._replace(errors=rows.errors * slopes)
    values, errors = (
        np.r_[old[:first], given[name]]
        for old, name in ((rows.values, "value"), (rows.errors, "error"))
    )
    roundings = np.array(list(map(_rounding, values, errors))) * np.where(rows.is_shift, 1, slopes)
    is_stored = is_old & rows.is_shift & ~rows.is_tabulated
    roundings[is_stored] = _CONVERSION * abs(squares.values[is_stored])
    totals = np.hypot(rows.errors, rows.systematics) * slopes
    # The last keys decide first. Of equal rows, that of the larger set stays.
    sizes = np.bincount(rows.groups)[rows.groups]
    keys = -sizes, squares.errors.round(9), -totals.round(9), ~rows.is_shift
    new = np.lexsort([key[first:] for key in keys]) + first
    # The table's radii come first, as its shifts build on them.
    old = np.argsort(rows.is_shift[:first], kind="stable")
    return _originals(squares, roundings, old, new)[first:]


def _rounding(value: float, error: float) -> float:
    """Half of a value's last digit. Its error shows the zeros that a float has lost."""
    places = (int(Decimal(f"{x:.10g}").as_tuple().exponent) for x in (value, error))
    return 10.0 ** min(*places, 0) / 2


def _originals(
    rows: Measurements, roundings: np.ndarray, old: np.ndarray, new: np.ndarray
) -> np.ndarray:
    """Take the `old` rows, and then those of the `new` that say something else."""
    # Each nucleus's positions, by their origin and the group of rows that gives them. A radius is
    # a shift from the nucleus (0, 0).
    positions: dict[tuple, dict[tuple, dict[int, _Position]]] = defaultdict(dict)
    originals = np.full(len(roundings), _NO_ROW)
    for row in (*old, *new):
        nucleus, reference = tuple(rows.nuclei[row]), tuple(rows.references[row])
        for end in (nucleus, reference):
            positions[end].setdefault(end, {0: _Position()})
        ours, bases = positions[nucleus], positions[reference]
        if row >= len(old):
            pairs = (
                (x, y)
                for origin in ours.keys() & bases.keys()
                for x in ours[origin].values()
                for y in bases[origin].values()
            )
            originals[row] = max(
                (_original(rows, row, roundings[row], *pair) for pair in pairs), default=_NO_ROW
            )
        if originals[row] == _NO_ROW:
            for origin, known in bases.items():
                base = next(iter(known.values()))
                step = _Position(
                    base.value + rows.values[row], hypot(base.rounding, roundings[row]), row
                )
                ours.setdefault(origin, {}).setdefault(rows.groups[row], step)
    return originals


def _original(rows: Measurements, row: int, cut: float, end: _Position, start: _Position) -> int:
    """The row behind the way from `start` to `end`, if `row` says the same and no more."""
    behind = [x.row for x in (end, start) if x.row != _NO_ROW]
    if not behind:
        return _NO_ROW
    behind = [x for x in behind if not rows.is_tabulated[x]] or behind
    tolerance = max(hypot(cut, end.rounding, start.rounding), _SAME * rows.errors[row])
    agrees = abs(end.value - start.value - rows.values[row]) <= tolerance
    is_no_better = rows.errors[row] >= _MORE_PRECISE * rows.errors[behind].min()
    return behind[0] if agrees and is_no_better else _NO_ROW


def with_shared_groups(rows: Measurements, first: int, originals: np.ndarray) -> Measurements:
    """Two files that hold the same row are of one experiment, and share its systematic error."""
    groups = rows.groups.copy()
    sides = np.sign(rows.nuclei[:, 1] - rows.references[:, 1]) * rows.is_shift
    for row, original in enumerate(originals, start=first):
        if original != _NO_ROW and groups[original] and sides[row] == sides[original]:
            groups[groups == groups[row]] = groups[original]
    return rows._replace(groups=groups)
