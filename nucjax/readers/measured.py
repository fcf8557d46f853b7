"""A user's table of measured levels, moments and strengths."""

import math
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from nucjax.errors import InputError
from nucjax.nuclide import Nuclide, parse_nuclide
from nucjax.readers.cells.files import as_sheets, load
from nucjax.readers.cells.rows import (
    Row,
    Sheet,
    is_placeholder,
    read_number,
    read_with_errors,
    rows_of_frame,
    under,
)
from nucjax.readers.hints import Hints, hints_in
from nucjax.readers.points import Log
from nucjax.readers.quantum_numbers import level_label, parse_level
from nucjax.readers.spelling import (
    ENERGY,
    WEISSKOPF,
    plain,
    power_of_ten,
    scaled,
    state_label,
    unit_name,
)
from nucjax.readers.tables.headings import ERROR, Heading, heading
from nucjax.table import ARROW, LARGEST_RADIUS_FM, STRENGTHS, UNITS

_VALUES = ("value", "binding", *UNITS)
# What a table of computed results has no heading for.
_OBSERVABLES = {
    "excitation": r"excitation(?:[ _]energy)?|e[ _]?xc?|e\*|e[ _]?level",
    "rch": r"r[ _]?(?:ch|c|charge)|charge[ _]radius",
    "skin": r"(?:neutron[ _])?skin",
}
_LABELS = {
    "source": "source|references?|ref|publication",
    "initial": r"initial(?:[ _](?:state|level))?|from",
    "final": r"final(?:[ _](?:state|level))?|to",
    "j": "j|spin",
    "parity": "parity|pi|π",
    "t": "t|isospin",
    "rank": "rank",
}
_MEASURED = re.compile(r"[ _(]*(?<![a-z])(?:measured|experiment(?:al)?|expt?\.?)(?![a-z])\)?")
_PARITIES = {"1": "+", "+1": "+", "-1": "-"}
# In the tidy table's unit. Anything beyond has another unit or sign.
_RANGES = {"energy": (-2000, 0), "excitation": (0, 100)}
_RANGES |= dict.fromkeys(STRENGTHS, (0, 10_000))
_RANGES |= dict.fromkeys(("rp", "rn", "rm", "rch"), (0, LARGEST_RADIUS_FM))


class MeasuredValue(NamedTuple):
    """`levels` has one, or the two of a transition. Without a sign, `value` is a magnitude."""

    nuclide: Nuclide
    observable: str
    levels: tuple[str, ...]
    value: float
    error: float
    is_signed: bool
    source: str
    place: str


def read_measured(
    source: str | os.PathLike | pd.DataFrame, nucleus: str | None, log: Log
) -> list[MeasuredValue]:
    """`nucleus` is that of a table which names none."""
    if isinstance(source, pd.DataFrame):
        sheets = [Sheet("the DataFrame", rows_of_frame(source))]
    else:
        sheets = as_sheets(os.fspath(source), load(os.fspath(source)))
    values = [value for sheet in sheets for value in _of_sheet(sheet, nucleus, log)]
    if not values:
        name = sheets[0].name if len(sheets) == 1 else source
        raise InputError(
            f"{name} holds no measured value under a header that nucjax knows. Give it the first "
            "line nucleus,level,observable,value,error, and a row for each value."
        )
    return values


def _of_sheet(sheet: Sheet, nucleus: str | None, log: Log) -> Iterator[MeasuredValue]:
    start = next((i for i, row in enumerate(sheet.rows) if _is_header(row)), None)
    if start is None:
        return
    header, *body = sheet.rows[start:]
    headings = list(map(_heading, header.cells))
    if body and _is_units(body[0]):
        units = [_unit(cell) for cell in _cells(body.pop(0), header, sheet.name)]
        headings = [x._replace(unit=x.unit or y) for x, y in zip(headings, units, strict=True)]
    if unused := [x for x, y in zip(header.cells, headings, strict=True) if x and not y.role]:
        log.warnings.append(f"{sheet.name}: columns not used: {', '.join(unused)}.")
    errors = _error_columns(headings, f"{sheet.name}, {header.place}")
    hints = hints_in(*(row.text for row in sheet.rows[:start]))
    named = hints.nucleus or hints_in(os.path.basename(sheet.name)).nucleus
    nucleus = (
        None if any(x.role in ("nucleus", "z") for x in headings) else str(named or nucleus or "")
    )
    for row in body:
        is_header = list(map(plain, row.cells)) == list(map(plain, header.cells))
        if row.is_comment or row.is_footer or is_header or all(map(is_placeholder, row.cells)):
            continue
        where, cells = f"{sheet.name}, {row.place}", _cells(row, header, sheet.name)
        labels = {x.role: y for x, y in zip(headings, cells, strict=True) if y}
        labels.setdefault("source", os.path.basename(sheet.name))
        # A nucleus may be written once for its rows, as in merged cells.
        nucleus = _nucleus(labels, where) or nucleus
        filled = [i for i, x in enumerate(headings) if x.role in _VALUES]
        if not (filled := [i for i in filled if not is_placeholder(cells[i])]):
            log.leave_out(where, "it has no value")
        for i in filled:
            if not (name := headings[i].nucleus or nucleus):
                raise InputError(f"{where} names no nucleus. Add a column nucleus.")
            if re.match("[<>≤≥]", cells[i]):
                log.leave_out(where, f"{cells[i]} is only a limit")
                continue
            column = _with_row(headings[i], labels, hints, where)
            error = (cells[errors[i]], headings[errors[i]].unit) if i in errors else ("", "")
            nuclide = parse_nuclide(name, where)
            observable = column.role.replace("binding", "energy")
            levels = _levels(column.state or _state(labels), nuclide, observable, where)
            numbers = _numbers(cells[i], *error, column, nuclide, where)
            yield MeasuredValue(nuclide, observable, levels, *numbers, labels["source"], where)


def _heading(cell: str) -> Heading:
    text = _MEASURED.sub("", plain(cell))
    text = f"value {text}" if text != plain(cell) and not re.match(r"\w", text) else text
    for role, forms in _LABELS.items():
        if re.fullmatch(forms, text):
            return Heading(role)
    for role, forms in _OBSERVABLES.items():
        renamed, count = re.subn(f"(?<![a-z])(?:{forms})(?![a-z])", "value", text, count=1)
        if count and (found := heading(renamed)).role:
            return found._replace(**{"error_of" if found.role == ERROR else "role": role})
    found = heading(text.replace("^", "") if text.startswith("j") else text)
    is_used = found.role in (*_VALUES, ERROR, "nucleus", "state", "level", "observable", "unit")
    return found if is_used or found.role in ("z", "n", "a") else Heading()


def _is_header(row: Row) -> bool:
    roles = [_heading(cell).role for cell in row.cells]
    is_title = (row.is_comment or row.spans) and not all(roles)
    return any(x in _VALUES for x in roles) and sum(map(bool, roles)) > 1 + bool(is_title)


def _unit(cell: str) -> str:
    return "" if is_placeholder(cell := cell.strip("[]() ")) else unit_name(cell)


def _is_units(row: Row) -> bool:
    def is_unit(text: str) -> bool:
        known = (power_of_ten(text, unit) is not None for unit in UNITS.values() if unit)
        return any(known) or bool(re.fullmatch(WEISSKOPF, plain(text)))

    units = list(filter(None, map(_unit, row.cells)))
    return bool(units) and all(map(is_unit, units))


def _cells(row: Row, header: Row, file: str) -> list[str]:
    width, cells = len(header.cells), row.cells
    if row.spans and len(cells) < width:
        cells = under(header, row) or []
    if not cells or any(cells[width:]):
        raise InputError(
            f"{file}, {row.place}: {len(row.cells)} cells stand under {width} column names. "
            "Give each column one cell, and write decimals with a point."
        )
    return (cells + [""] * width)[:width]


def _error_columns(headings: list[Heading], where: str) -> dict[int, int]:
    """For each column of values, that of its errors: by its heading, or else the one after it."""
    values, found = [i for i, x in enumerate(headings) if x.role in _VALUES], dict[int, int]()
    errors = [i for i, x in enumerate(headings) if x.role == ERROR]
    for column in errors:
        error, owners = headings[column], values
        if error.error_of:
            owners = [i for i in values if headings[i].role in (error.error_of, "value")]
            owners = [i for i in owners if headings[i].labels == error.labels]
        elif column - 1 in values and (len(errors) > 1 or column < values[-1]):
            owners = [column - 1]
        if len(owners) != 1 or found.setdefault(owners[0], column) != column:
            raise InputError(
                f"{where}: it is unclear which values the error in column {column + 1} belongs "
                "to. Give each column of values at most one, headed as Ex_error or mu_error."
            )
    return found


def _nucleus(labels: dict[str, str], where: str) -> str | None:
    if "nucleus" in labels or "z" not in labels or not labels.keys() & {"n", "a"}:
        return labels.get("nucleus")
    counts = {x: int(read_number(labels[x], x, where)) for x in "zna" if x in labels}
    Z = counts["z"]
    return str(parse_nuclide((Z, counts["n"] if "n" in counts else counts["a"] - Z), where))


def _with_row(column: Heading, labels: dict[str, str], hints: Hints, where: str) -> Heading:
    """With the observable and the unit that the row or a title gives."""
    unit = _unit(labels.get("unit", ""))
    if column.role == "value":
        named = _heading(labels.get("observable", ""))
        if named.role not in _VALUES[1:]:
            raise InputError(
                f"{where}: the observable {labels.get('observable', '')[:40]!r} is unknown. "
                f"Give one of {', '.join(UNITS)} in a column observable."
            )
        column = named._replace(unit=unit or named.unit or column.unit)
    tidy_unit = UNITS.get(column.role, ENERGY)
    titled = [hints.unit or ""] if tidy_unit == ENERGY else list(hints.moment_units or ())
    titled = [x for x in titled if power_of_ten(x, tidy_unit) is not None or _is_wu(x, column)]
    return column._replace(unit=column.unit or unit or next(iter(titled), ""))


def _state(labels: dict[str, str]) -> str:
    if labels.keys() >= {"initial", "final"}:
        return labels["initial"] + ARROW + labels["final"]
    parity = labels.get("parity", "")
    state = labels.get("level") or labels.get("state") or labels.get("j", "")
    state += "" if parse_level(state) else _PARITIES.get(parity, parity)
    return state + labels.get("rank", "") + f" T={labels.get('t')}" * ("t" in labels)


def _levels(state: str, nuclide: Nuclide, observable: str, where: str) -> tuple[str, ...]:
    ends = state_label(state).split(ARROW)
    if len(ends) != 1 + (observable in STRENGTHS):
        example = "2+1->gs" if observable in STRENGTHS else "gs or 2+1"
        raise InputError(f"{where}: {observable} cannot be of {state!r}. Write it as {example}.")
    if observable == "excitation" and not state:
        raise InputError(f"{where} names no level. Add a column level, as in 3+1.")
    if (first := parse_level(ends[0])) and not first.fits(nuclide):
        raise InputError(f"{where}: {nuclide} has no level {ends[0]}. Give J and T undoubled.")
    return tuple(level_label(end, nuclide) or end for end in ends)


def _is_wu(unit: str, column: Heading) -> bool:
    return column.role in ("be2", "bm1") and bool(re.fullmatch(WEISSKOPF, plain(unit)))


def _numbers(
    cell: str, error_cell: str, error_unit: str, column: Heading, nuclide: Nuclide, where: str
) -> tuple[float, float, bool]:
    """The value and its error in the tidy table's unit, and whether its sign is known."""
    name = column.role.replace("binding", "energy")

    def converted(number: float, unit: str) -> float:
        if _is_wu(unit, column):
            return number * (1.7905 if name == "bm1" else 0.05940 * nuclide.A ** (4 / 3))
        if (power := power_of_ten(unit, UNITS[name])) is None:
            raise InputError(
                f"{where}: nucjax cannot convert {name} from {unit!r}. "
                f"Give it in {UNITS[name] or 'no unit'}."
            )
        return scaled(number, power)

    if column.unit in ("eV", "keV") and re.match(r"-?[1-9]\d{0,2},\d{3}(?!\d)", cell):
        raise InputError(
            f"{where}: the comma of {cell} may part thousands. Write a point, or none."
        )
    bare = re.sub(r"^(±|\+/?-) ?|\|", "", cell)
    value, *errors = (converted(x, column.unit) for x in read_with_errors(bare, name, where))
    if not is_placeholder(error_cell):
        if errors:
            raise InputError(f"{where} has two errors. Keep the one in {cell}, or the column's.")
        number = read_number(re.sub(r"^(±|\+/?-) ?", "", error_cell), ERROR, where)
        errors = [converted(number, error_unit or column.unit)]
    value = -abs(value) if column.role == "binding" else value
    low, high = _RANGES.get(name, (-math.inf, math.inf))
    if not low <= value <= high or min(errors, default=0) < 0:
        hint = " A total energy is negative: else call it excitation or binding." * (high == 0)
        raise InputError(
            f"{where}: {name} cannot be {value:g} {UNITS[name]}".rstrip()
            + "".join(f" with an error of {x:g}" for x in errors[:1])
            + f". Correct it, or give its unit.{hint}"
        )
    return value, math.hypot(*errors or [math.nan]), bare == cell
