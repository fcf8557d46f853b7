"""Make a column of numbers into energies in MeV or radii in fm, or refuse it."""

from typing import NamedTuple

import numpy as np

from nucjax.errors import InputError
from nucjax.readers.cells.rows import is_placeholder, read_number
from nucjax.readers.headings import Heading
from nucjax.readers.hints import Hints
from nucjax.readers.points import DEEPEST_ENERGY_MEV, Log, Point
from nucjax.table import LARGEST_RADIUS_FM, RADII, RISE_TOLERANCE_MEV

_LEAST_BINDING_KEV = 500


class Context(NamedTuple):
    """What a table's reader knows beside its cells.

    Attributes:
        columns: The headings that the user gave.
        radius: The radius that the user asked for, which values without a name may be.
    """

    file: str
    hints: Hints
    columns: list[Heading] | None
    radius: str | None
    log: Log


def read_value(cell: str, where: str, log: Log) -> float | None:
    """None for a cell that holds no result."""
    if not is_placeholder(cell):
        return read_number(cell, "the value", where)
    if cell:
        log.leave_out(where, f"its value is {cell[:40]!r}")
    return None


def interpreted(points: list[Point], heading: Heading, context: Context) -> list[Point]:
    """Give the points of one column their observable, sign and unit."""
    if not points:
        return []
    values, first = np.array([point.value for point in points]), points[0].place
    role = _role(heading.role, values, first, context)
    if role in RADII:
        return [point._replace(observable=role) for point in points]

    factor = 1.0
    if heading.in_kev:
        if abs(values).max() < _LEAST_BINDING_KEV:
            raise InputError(
                f"{first}: the heading says keV, but no energy reaches {_LEAST_BINDING_KEV} keV. "
                "Correct the unit, and write numbers without a thousands separator."
            )
        factor = 1000.0
        context.log.warnings.append(f"{context.file}: the energies are converted from keV to MeV.")
    rising = _rising_share(points)
    # Some codes call the total energy, which is negative, the binding energy.
    if role == "binding" and (np.median(values) > 0 if np.isnan(rising) else rising > 0.5):
        factor = -factor
        context.log.warnings.append(f"{context.file}: binding energies have their sign changed.")
    elif np.median(values) > 0:
        _check_positive(values, rising, first)
    points = [
        point._replace(observable="energy", value=point.value / factor, limit=point.limit / factor)
        for point in points
    ]
    deepest = min(points, key=lambda point: point.value)
    if deepest.value < DEEPEST_ENERGY_MEV:
        raise InputError(
            f"{deepest.place}: no nucleus has an energy of {deepest.value:g} MeV. If it is in keV, "
            "head the column E [keV], or name it so with --columns."
        )
    return points


def _role(role: str, values: np.ndarray, where: str, context: Context) -> str:
    """Settle a heading that does not say what it holds."""
    hint, is_small = context.hints.role, values.min() > 0 and np.median(values) < LARGEST_RADIUS_FM
    if role == "radius" or (role == "value" and is_small):
        if context.radius:
            return context.radius
        if hint in RADII:
            context.log.warnings.append(
                f"{context.file}: the values are taken as {hint}, from its name or title."
            )
            return hint
        if role == "radius":
            raise InputError(f"{where}: which radius is this? Say --observable rp, rn or rm.")
    return "binding" if role == "value" and hint == "binding" else role


def _check_positive(values: np.ndarray, rising: float, where: str) -> None:
    is_small = values.min() > 0 and np.median(values) < LARGEST_RADIUS_FM
    if is_small or not rising < 0.5:
        radii = "If they are radii, say --observable rp, rn or rm. " if is_small else ""
        raise InputError(
            f"{where}: the values are positive, unlike total energies. {radii}If they are binding "
            "energies, head the column binding, or name it so with --columns."
        )


def _rising_share(points: list[Point]) -> float:
    """Among the steps from one Nmax to the next. NaN without any."""
    values = {(*point[:3], point.hw, point.nmax): point.value for point in points}
    steps = np.array([x - values.get((*k[:-1], k[-1] - 2), x) for k, x in values.items()])
    steps = steps[abs(steps) > RISE_TOLERANCE_MEV]
    return float(np.mean(steps > 0)) if len(steps) else np.nan
