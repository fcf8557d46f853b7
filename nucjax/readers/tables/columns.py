"""Which column of a long table holds what."""

import re

import numpy as np

from nucjax.errors import InputError, UnknownFormat
from nucjax.readers.cells.rows import Row, as_number, is_placeholder
from nucjax.readers.points import Log
from nucjax.readers.spelling import (
    CONVERTIBLE,
    ENERGY,
    FOREIGN,
    LENGTH,
    OF_MOMENTS,
    plain,
    power_of_ten,
    unit_name,
)
from nucjax.readers.tables.blocks import Block
from nucjax.readers.tables.headings import AXES, ERROR, LIKELY_ENERGY, VALUES, Heading, heading
from nucjax.readers.tables.values import Context, nmax_axis
from nucjax.table import MOMENTS, UNITS

_UNIT = re.compile(f"{CONVERTIBLE}|{FOREIGN}|{OF_MOMENTS}")


def column_headings(block: Block, context: Context) -> list[Heading]:
    """A column of no use has no role."""
    own = _with_units_below(block, context) if block.header else []
    if context.columns:
        # The user's names replace the header's, but its units stand.
        units = [each.unit for each in own] + [""] * len(context.columns)
        headings = [h._replace(unit=h.unit or units[i]) for i, h in enumerate(context.columns)]
    else:
        headings = _with_likely_energy(own, block, context) or _inferred(block, context)
    headings = _without_spare(headings)
    place = f"{context.file}, {(block.header or block.data[0]).place}"
    # Several columns can make up one label.
    single = [
        each._replace(unit="")
        for each in headings
        if each.role not in ("", "interaction", "state", ERROR)
        and (each.role not in MOMENTS or _is_convertible(each))
    ]
    if repeated := [each.role for each in single if single.count(each) > 1]:
        raise InputError(
            f"{place}: two columns hold {repeated[0]}. Rename one, or name the columns in order, "
            "with _ for one to skip, such as --columns nmax,hw,energy,_."
        )
    if not any(each.role in VALUES for each in headings):
        unknown = [x for x in block.header.cells if not heading(x).role] if block.header else []
        found = f" (nucjax does not know {', '.join(unknown[:5])})" if unknown else ""
        raise needs_names(
            place, f"no column is headed as an energy in MeV, a radius or a moment{found}"
        )
    return headings


def needs_names(where: str, problem: str) -> UnknownFormat:
    return UnknownFormat(
        f"{where}: {problem}. Name the columns in order, such as --columns nmax,hw,energy or "
        "--columns hw,nmax,_,rp, where _ skips one."
    )


def _with_units_below(block: Block, context: Context) -> list[Heading]:
    """The header's headings, with the units of a row under it."""
    assert block.header
    headings = [heading(cell) for cell in block.header.cells]
    for row in block.above.get(0, [])[:1]:
        words = [word for cell in row.cells for word in cell.split()] if row.spans else row.cells
        units = ["" if is_placeholder(word) else word.strip("[]() ") for word in words]
        known = [unit for unit in units if _UNIT.fullmatch(plain(unit))]
        if not known or (row.is_comment and len(known) < sum(map(bool, units))):
            continue
        if row.spans and len(units) != len(headings):
            if {unit_name(unit) for unit in known} <= {ENERGY, LENGTH}:
                continue
            raise InputError(
                f"{context.file}, {row.place}: it is unclear which columns these units belong to. "
                "Write each in its heading, as in E [keV]."
            )
        for i, unit in enumerate(units[: len(headings)]):
            headings[i] = headings[i]._replace(unit=headings[i].unit or unit_name(unit))
    return headings


def _with_likely_energy(headings: list[Heading], block: Block, context: Context) -> list[Heading]:
    likely = [i for i, each in enumerate(headings) if each.role == LIKELY_ENERGY]
    if len(likely) != 1 or any(h.role in VALUES and h.role not in MOMENTS for h in headings):
        return headings
    assert block.header
    name = block.header.cells[likely[0]]
    context.log.warnings.append(
        f"{context.file}: the column {name!r} is taken as the total energy."
    )
    return [h._replace(role="energy") if i in likely else h for i, h in enumerate(headings)]


def _without_spare(headings: list[Heading]) -> list[Heading]:
    """Take the role from a column that others make needless, or that means nothing alone."""
    roles = {each.role for each in headings}
    spare = {LIKELY_ENERGY}
    if {"observable", "value"} <= roles:
        spare |= set(VALUES[1:])
    if "nucleus" in roles or "z" not in roles or not roles & {"n", "a"}:
        spare |= {"z", "n", "a"}
    usable = {each._replace(unit="") for each in headings if _is_convertible(each)}

    def is_spare(each: Heading) -> bool:  # such as E/A beside E
        return each.role in spare or (
            not _is_convertible(each) and each._replace(unit="") in usable
        )

    return [Heading() if is_spare(each) else each for each in headings]


def _is_convertible(column: Heading) -> bool:
    units = [UNITS[column.role]] if column.role in MOMENTS else [ENERGY, LENGTH]
    return column.role == ERROR or any(power_of_ten(column.unit, x) is not None for x in units)


def _inferred(block: Block, context: Context) -> list[Heading]:
    """Nmax, hw and the value in any order, or two of them where a title gives the third."""
    data = block.data
    where = f"{context.file}, {data[0].place}"
    width = max(max(i for i, cell in enumerate(row.cells) if cell) + 1 for row in data)
    if block.titles and _is_header(block.titles[-1], width):
        above = block.titles[-1]
        raise needs_names(
            f"{context.file}, {above.place}", f"{above.text[:80]!r} is no known header"
        )
    doubt = needs_names(where, "the table has no header, and its values leave doubt")
    cells = [row.cells[:width] for row in data if len(row.cells) >= width]
    rows = [[as_number(cell) for cell in row] for row in cells]
    is_numeric = all(as_number(c) is not None or is_placeholder(c) for row in cells for c in row)
    numbers = np.array([row for row in rows if None not in row], float)
    if width not in (2, 3) or not is_numeric or len(numbers) < 2:
        raise doubt

    value = _value_column(numbers.T)
    if value is None:
        raise doubt
    axes = [i for i in range(width) if i != value]
    if width == 3:
        order = nmax_axis(numbers[:, axes[0]], numbers[:, axes[1]], numbers[:, value], context)
    else:
        # The hint for the other axis may stand in a comment further down.
        order = 0 if context.hints.nmax is None else 1 if context.hints.hw is None else None
    if order is None:
        raise doubt
    roles = dict(zip(axes, AXES[::-1] if order else AXES, strict=False)) | {value: "value"}
    names = [roles[i] for i in range(width)]
    context.log.remarks.append(f"{context.file}: columns taken as {', '.join(names)}.")
    return [Heading(name) for name in names]


def _is_header(row: Row, width: int) -> bool:
    is_named = any(heading(cell).role for cell in row.cells)
    is_text = row.is_comment or bool(row.spans)
    return sum(map(bool, row.cells)) == width and (is_named or not is_text)


def _value_column(columns: np.ndarray) -> int | None:
    """The one with negative numbers, or else the fractional one that repeats itself least."""
    candidates = np.flatnonzero(columns.min(axis=1) < 0)
    if len(candidates) == 0:
        distinct = np.array([len(np.unique(c)) * np.any(c % 1) for c in columns])
        candidates = np.flatnonzero(distinct == distinct.max())
    return int(candidates[0]) if len(candidates) == 1 else None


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
