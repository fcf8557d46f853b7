"""Make a column of numbers into an observable in the tidy table's unit, or find fault with it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.readers.cells.rows import is_placeholder, read_number
from nucjax.readers.hints import Hints
from nucjax.readers.points import Log, Point
from nucjax.readers.spelling import ENERGY, LENGTH, WEISSKOPF, is_usual, power_of_ten, scaled
from nucjax.readers.tables.headings import ERROR, Heading
from nucjax.table import LARGEST_RADIUS_FM, MOMENTS, RADII, RISE_TOLERANCE_MEV, STRENGTHS, UNITS

# No nucleus is bound by more than the first, and even the deuteron is by that many keV.
_DEEPEST_ENERGY_MEV, _LEAST_BINDING_MEV = -2000, 0.5
_SMALLEST_RADIUS_FM = 0.1
# Values without a name or unit whose median is lower are total energies, whatever was asked for.
_LOWEST_MEDIAN = {"q": -15, "mu": -5} | dict.fromkeys(STRENGTHS, 0)
_IF_RADII = "If they are radii, say --observable rp, rn or rm, or else name the moment. "
_UNNAMED = Heading("value")


class Context(NamedTuple):
    """What a table's reader knows beside its cells.

    Attributes:
        columns: The headings that the user gave.
        asked: The radius or moment that the user asked for, which values without a name may be.
        names_decide: Whether some file is named for it, so that the others hold something else.
    """

    file: str
    hints: Hints
    columns: list[Heading] | None
    asked: str | None
    log: Log
    names_decide: bool = False


def with_value(point: Point, cell: str, log: Log) -> Point | None:
    """None for a cell that holds no result."""
    if is_placeholder(cell):
        if cell:
            log.leave_out(point.place, f"its value is {cell[:40]!r}")
        return None
    try:
        return point._replace(value=read_number(cell, "the value", point.place))
    except InputError as error:
        return point.refused(str(error))


def interpreted(
    points: list[Point], heading: Heading, context: Context, error_unit: str = ""
) -> list[Point]:
    """Give the points of one column their labels, observable, sign and unit."""
    if not points:
        return []
    values = np.array([point.value for point in points if not point.fault] or [np.nan])
    role = _role(heading, values, context)
    if role == "radius":
        return _left_out(context, "the radius", "which one is it? Say --observable rp, rn or rm")
    observable = role if role in (*RADII, *MOMENTS) else "energy"
    tidy_unit = UNITS[observable]
    unit = heading.unit or _titled_unit(observable, values, context.hints)
    if (power := power_of_ten(unit, tidy_unit)) is None:
        reason = f"nucjax cannot convert the unit {unit!r}. Give it in {tidy_unit or 'no unit'}"
        return _left_out(context, observable, reason)

    # A row's level is not that of a column which names its own state.
    labels: dict[str, Any] = heading.labels | ({"level": ""} if heading.state else {})
    points = [point._replace(observable=observable, **labels) for point in points]
    points = [_with_tidy_error(point, error_unit, power) for point in points]
    if power:
        context.log.warnings.append(
            f"{context.file}: {observable} is converted from {unit} to {tidy_unit}."
        )
        points = [
            x._replace(value=scaled(x.value, power), limit=scaled(x.limit, power)) for x in points
        ]
    if role in RADII:
        return [_checked_radius(point) for point in points]
    if role in MOMENTS:
        return [_checked_strength(point) for point in points] if role in STRENGTHS else points
    if power < 0 and abs(values).max() * 10.0**power < _LEAST_BINDING_MEV:
        fault = (
            f"{points[0].place}: the heading says {unit}, but no energy then reaches "
            f"{_LEAST_BINDING_MEV} MeV. Correct the unit, and write numbers without a thousands "
            "separator."
        )
        return [point.refused(fault) for point in points]
    return [_checked_energy(point, unit) for point in _signed(points, role, values, context)]


def _left_out(context: Context, what: str, reason: str) -> list[Point]:
    context.log.leave_out(f"{context.file}: {what}", reason)
    return []


def _are_small(values: np.ndarray) -> bool:
    return bool(values.min() > 0 and np.median(values) < LARGEST_RADIUS_FM)


def _moment(heading: Heading, values: np.ndarray, context: Context) -> str | None:
    """The moment that values without a name are, by their unit or by the user's word."""
    if heading.role != "value":
        return None
    asked, hints = context.asked, context.hints
    if heading.unit:
        fitting = [x for x in MOMENTS if power_of_ten(heading.unit, UNITS[x]) is not None]
        # fm^2 can be a squared radius, nm a length, and a pure number anything.
        is_clear = not re.fullmatch(r"fm.*|nm.*|1|none|dimensionless", heading.unit)
        return next((name for name in fitting if is_clear or name == asked), None)
    if asked not in MOMENTS or hints.moment == asked:
        return asked if asked in MOMENTS else None
    if context.names_decide or hints.moment or hints.role:
        return None
    return asked if np.median(values) >= _LOWEST_MEDIAN[asked] else None


def _role(heading: Heading, values: np.ndarray, context: Context) -> str:
    """Settle a heading that does not say what it holds."""
    role, hint = heading.role, context.hints.role
    if moment := _moment(heading, values, context):
        context.log.remarks.append(f"{context.file}: values without a name are taken as {moment}.")
        return moment
    if role == "value" and heading.unit and power_of_ten(heading.unit, LENGTH) is not None:
        role = "radius"
    if role == "radius" or (role == "value" and not heading.unit and _are_small(values)):
        if context.asked in RADII and not context.names_decide:
            return context.asked
        if hint in RADII:
            context.log.warnings.append(
                f"{context.file}: the values are taken as {hint}, from its name or title."
            )
            return hint
    if role == "value" and not heading.unit and (named := context.hints.moment):
        context.log.warnings.append(
            f"{context.file}: the values are taken as energies, though its name or title says "
            f"{named}. Head them energy or {named}, or say --observable {named}."
        )
    return "binding" if role == "value" and hint == "binding" else role


def _titled_unit(observable: str, values: np.ndarray, hints: Hints) -> str:
    """A title's unit can be that of something else, so it counts where the values agree."""
    if observable in MOMENTS:
        for unit in hints.moment_units or ():
            is_weisskopf = observable in ("be2", "bm1") and re.fullmatch(WEISSKOPF, unit)
            if is_weisskopf or power_of_ten(unit, UNITS[observable]) is not None:
                return unit
    if observable != "energy":
        return ""
    power = power_of_ten(hints.unit or "", ENERGY)
    size = abs(values).max() * 10.0 ** (power or 0)
    is_possible = power is None or _LEAST_BINDING_MEV <= size <= -_DEEPEST_ENERGY_MEV
    return hints.unit if hints.unit and is_possible else ""


def _signed(
    points: list[Point], role: str, values: np.ndarray, context: Context
) -> Iterator[Point]:
    """Total energies fall as Nmax grows. They are positive only while a state is unbound."""
    if role == "binding":
        rising = _rising_share(points)
        # Some codes call the total energy, which is negative, the binding energy.
        if np.median(values) > 0 if np.isnan(rising) else rising > 0.5:
            context.log.warnings.append(
                f"{context.file}: binding energies have their sign changed."
            )
            points = [x._replace(value=-x.value, limit=-x.limit) for x in points]
    may_be_radii = role == "value" and _are_small(values)
    states = defaultdict(list)
    for point in points:
        states[point.labels].append(point)
    for own in states.values():
        is_positive = np.median([x.value for x in own if not x.fault] or [0]) > 0
        if is_positive and (may_be_radii or _rising_share(own) >= 0.5):
            radii = _IF_RADII if may_be_radii else ""
            fault = (
                f"{own[0].place}: the values are positive, unlike total energies. {radii}If they "
                "are binding energies, head the column binding, or name it so with --columns."
            )
            own = [point.refused(fault) for point in own]
        yield from own


def _checked_energy(point: Point, unit: str) -> Point:
    if not point.value < _DEEPEST_ENERGY_MEV:
        return point
    cure = "If it is in keV, head the column E [keV], or name it so with --columns."
    return point.refused(
        f"{point.place}: no nucleus has an energy of {point.value:g} MeV. "
        + (f"Correct it, or the unit {unit}." if unit else cure)
    )


def _checked_radius(point: Point) -> Point:
    if not 0 < point.value < _SMALLEST_RADIUS_FM:
        return point
    return point.refused(
        f"{point.place}: no nucleus has a radius of {point.value:g} fm. Correct it, or its unit."
    )


def _checked_strength(point: Point) -> Point:
    if not point.value < 0:
        return point
    name = f"B({point.observable[1:].upper()})"
    return point.refused(
        f"{point.place}: {name} is {point.value:g}, but cannot be negative. If it is a reduced "
        "matrix element, give its square over 2J + 1 of the initial state."
    )


def _rising_share(points: list[Point]) -> float:
    """Among the steps from one Nmax to the next. NaN without any."""
    values = {(x.labels, x.hw, x.nmax): x.value for x in points}
    steps = np.array([x - values.get((s, hw, n - 2), x) for (s, hw, n), x in values.items()])
    steps = steps[abs(steps) > RISE_TOLERANCE_MEV]
    return float(np.mean(steps > 0)) if len(steps) else np.nan


def with_error(point: Point, cell: str) -> Point:
    if is_placeholder(cell) and "inf" not in cell.lower() and "*" not in cell:
        return point
    try:
        error = read_number(cell.removeprefix("±").removeprefix("+-").strip(), ERROR, point.place)
    except InputError as fault:
        return point.refused(str(fault))
    if error < 0:
        return point.refused(
            f"{point.place}: the error is {error:g}, but a standard deviation cannot be negative. "
            "Correct it, or rename the column if it holds something else."
        )
    return point._replace(error=error)


def _with_tidy_error(point: Point, unit: str, power_of_value: int) -> Point:
    """An error without a `unit` of its own has that of its value."""
    if not point.error >= 0:
        return point
    tidy_unit = UNITS[point.observable]
    power = power_of_ten(unit, tidy_unit) if unit else power_of_value
    if power is None and not is_usual(unit):
        return point.refused(
            f"{point.place}: nucjax cannot convert the error from {unit!r}. Give it in {tidy_unit}."
        )
    return point._replace(error=scaled(point.error, power or 0))


def nmax_axis(
    first: np.ndarray,
    second: np.ndarray,
    values: np.ndarray,
    context: Context,
    heading: Heading = _UNNAMED,
    hint: int | None = None,
) -> int | None:
    """0 if `first` is the Nmax of each value, 1 if `second` is, and None where there is doubt.

    `hint` is what the labels suggest. It decides unless the values contradict it.
    """
    if heading.role in MOMENTS or _moment(heading, values, context):
        values = abs(values)  # a negative moment must not pass for a falling energy
    orders = ((first, second), (second, first))
    possible = [i for i, (nmax, hw) in enumerate(orders) if _is_ladder(nmax) and hw.min() > 0]
    if len(possible) < 2:
        return possible[0] if possible else hint
    falling = [i for i in possible if values.min() < 0 and _falls(*orders[i], values)]
    if hint is not None:
        return hint if hint in falling or not falling else None
    return falling[0] if len(falling) == 1 else None


def _is_ladder(numbers: np.ndarray) -> bool:
    """Whole numbers of one parity, most of them 2 apart."""
    steps = np.array([b - a for a, b in pairwise(np.unique(numbers))])
    is_whole = numbers.min() >= 0 and not np.any(numbers % 1) and not np.any(steps % 2)
    return bool(is_whole and np.sum(steps == 2) >= len(steps) / 2)


def _falls(nmax: np.ndarray, hw: np.ndarray, energies: np.ndarray) -> bool:
    """Whether the energies obey the variational principle, and show it."""
    order = np.argsort(nmax, kind="stable")
    steps = pd.Series(energies[order]).groupby(hw[order]).diff().dropna()
    return len(steps) > 0 and steps.max() <= RISE_TOLERANCE_MEV
