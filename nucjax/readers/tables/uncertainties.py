"""The columns that hold the uncertainty of a value."""

from nucjax.errors import InputError
from nucjax.readers.cells.rows import is_placeholder, read_number
from nucjax.readers.points import Log, Point
from nucjax.readers.tables.headings import ERROR, VALUES, Heading
from nucjax.readers.units import ENERGY, LENGTH, is_usual, power_of_ten, scaled
from nucjax.table import UNITS


def error_columns(headings: list[Heading], file: str, log: Log) -> dict[int, int]:
    """For each column of values that has one, the column of its errors."""
    found: dict[int, int] = {}
    for column in (i for i, each in enumerate(headings) if each.role == ERROR):
        owners = _owners(column, headings)
        if len(owners) == 1 and owners[0] not in found:
            found[owners[0]] = column
        else:
            log.leave_out(
                f"{file}: the error in column {column + 1}",
                "it is unclear which values it belongs to. Give each column of values at most "
                "one, headed as E_error or rp_error",
            )
    return found


def _owners(column: int, headings: list[Heading]) -> list[int]:
    """By its heading, or else by its unit, or else the values that it follows."""
    error = headings[column]
    owners = [i for i, each in enumerate(headings) if each.role in VALUES]
    if error.error_of:
        roles = (error.error_of, "value")
        return [
            i for i in owners if headings[i].role in roles and headings[i].labels == error.labels
        ]
    if len(owners) > 1 and error.unit:
        owners = [i for i in owners if power_of_ten(error.unit, _unit_of(headings[i])) is not None]
    # A single one after all the values could be any of theirs.
    is_last = bool(owners) and column > owners[-1] and sum(x.role == ERROR for x in headings) == 1
    return [column - 1] if column - 1 in owners and not is_last else owners


def _unit_of(column: Heading) -> str:
    return LENGTH if column.role == "radius" else UNITS.get(column.role, ENERGY)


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


def in_tidy_unit(point: Point, unit: str, power_of_value: int) -> Point:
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
