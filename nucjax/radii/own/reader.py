"""A user's files of radii or isotope shifts, read into rows of measurements."""

import math
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.nuclide import Nuclide, parse_nuclide
from nucjax.radii.data import NO_REFERENCE, masses
from nucjax.radii.own.headings import (
    EXCITATIONS,
    HEADERS,
    IAEA,
    NAMES,
    UNITS,
    Columns,
    HeadingParts,
    check_remarks,
    parse_heading,
    sort_columns,
)
from nucjax.radii.selection import LOWEST_Z, check_range
from nucjax.readers.cells.files import as_sheets, load
from nucjax.readers.cells.rows import (
    Row,
    as_number,
    is_placeholder,
    read_number,
    read_with_errors,
    rows_of_frame,
)

RadiusFile: TypeAlias = str | os.PathLike | pd.DataFrame
# The filled cells of a row, by the name of a known column or else by the text of their heading.
Cells = dict[str, str]

MOST_MEASUREMENTS = 3000
# In fm or fm^2. The fit cannot resolve less, and no measurement is that good.
_SMALLEST_ERROR = 1e-5
_LARGEST_ERROR = {"fm": 1, "fm^2": 5}
_ACTIONS = ("add", "replace", "exclude")
_ISOMER = re.compile(r"\d+m\d?-?[a-z]{1,2}|([a-z]{1,2}-?\d+|\d+-?[a-z]{1,2})[ -]?(\(?m\d?\)?|\*)")
_GROUND = re.compile(r"(?<=\d)g(?=[A-Z]|$)")
_GROUND_WORDS = ("", "0", "0.0", "no", "n", "false", "g", "gs", "g.s.", "ground")


class OwnRows(NamedTuple):
    """Rows as in `data.ROW`, with `place`, `action` and `experiment`, and notes for the user."""

    rows: pd.DataFrame
    notes: list[str]


class SetAside(InputError):
    """A row that is sound, and of no use to the model."""


def read_own(files: RadiusFile | Iterable[RadiusFile] | None) -> OwnRows | None:
    """Read files or DataFrames, each an experiment of its own."""
    listed = [files] if isinstance(files, RadiusFile) else list(files or ())
    if not listed:
        return None
    distinct = {id(x) if isinstance(x, pd.DataFrame) else Path(x).resolve(): x for x in listed}
    tables, notes = zip(*map(_read, distinct.values()), strict=True)
    rows = pd.concat([x.assign(experiment=i) for i, x in enumerate(tables)], ignore_index=True)
    if len(rows) > MOST_MEASUREMENTS:
        raise InputError(f"The files have over {MOST_MEASUREMENTS} rows. Merge repeated ones.")
    return OwnRows(rows, [note for some in notes for note in some])


def _read(source: RadiusFile) -> tuple[pd.DataFrame, list[str]]:
    file = "the DataFrame" if isinstance(source, pd.DataFrame) else os.fspath(source)
    lines = rows_of_frame(source) if isinstance(source, pd.DataFrame) else _file_lines(file)
    columns, records = _records(lines, file)
    entries: dict[tuple[int, int, int], dict[str, Any]] = {}
    aside = []
    for where, cells in records:
        try:
            row = _parse_row(cells, columns, where)
        except SetAside as reason:
            aside.append(str(reason))
            continue
        if (key := (row["Z"], row["N"], row["reference"])) in entries:
            raise InputError(f"{where} repeats {Nuclide(*key[:2])}. Keep one row, or average them.")
        entries[key] = row | {"source": Path(file).name, "place": where}
    rows = pd.DataFrame(entries.values())
    if len(rows) == 0 or (rows["N"] == rows["reference"]).all():
        raise InputError(aside[0] if aside else f"{file} holds no measurement. Add a row for each.")
    notes = [f"Set aside: {reason}" for reason in aside]
    if columns.unused:
        notes.append(f"{file}: unused columns: {', '.join(repr(x.text) for x in columns.unused)}.")
    return _with_common_systematic(rows).query("N != reference"), notes


def _file_lines(file: str) -> list[Row]:
    sheets = [x.rows for x in as_sheets(file, load(file)) if any(map(_is_header, x.rows))]
    if len(sheets) > 1:
        raise InputError(f"{file} has {len(sheets)} sheets of data. Save each as its own file.")
    return sheets[0] if sheets else []


def _is_header(line: Row) -> bool:
    if not re.search("radius|dr2|action", line.text, re.IGNORECASE):  # spares most lines the rest
        return False
    names = {parse_heading(cell).name for cell in line.cells}
    return any(names.issuperset(header) for header in HEADERS)


def _is_units(line: Row) -> bool:
    """Whether each cell could end its heading, as in a second line of the header."""
    parts = [parse_heading(cell) for cell in line.cells if not is_placeholder(cell.strip("([])"))]
    return not any(part.name for part in parts) and all(as_number(x.text) is None for x in parts)


def _records(lines: list[Row], file: str) -> tuple[Columns, list[tuple[str, Cells]]]:
    """The columns, and for each row of data where it stands and its cells."""
    start = next((i for i, line in enumerate(lines) if _is_header(line)), None)
    if start is None:
        raise InputError(
            f"{file} has no header with the columns that nucjax needs. Give it the first line "
            "nucleus,radius,error or nucleus,reference,dr2,error, and a row for each value, "
            "in fm or fm^2."
        )
    header, *below = lines[start:]
    texts = header.cells
    if below and len(below[0].cells) == len(texts) and _is_units(below[0]):
        texts = list(map(_with_unit, texts, below[0].cells))
    repeats = [[cell.lower() for cell in line.cells] for line in lines[start : start + 2]]
    repeats = repeats[: 1 + (texts is not header.cells)]
    remarks = lines[:start] + [line for line in below if line.is_comment]
    body = [
        line
        for line in below
        if not (line.is_comment or line.is_footer or all(map(is_placeholder, line.cells)))
        and [cell.lower() for cell in line.cells] not in repeats
    ]
    if not body:
        raise InputError(f"{file} has no data below its header. Add a row for each value.")
    if len(body) > MOST_MEASUREMENTS:
        raise InputError(f"{file} has over {MOST_MEASUREMENTS} rows. Give each nucleus once.")
    if twice := [text for text in texts if text and texts.count(text) > 1]:
        raise InputError(
            f"{file}, {header.place}: two columns are called {twice[0]!r}. Rename one."
        )
    filled = [(f"{file}, {line.place}", _filled(line, texts, file)) for line in body]
    used = set().union(*(cells for _, cells in filled))
    columns = sort_columns([parse_heading(text) for text in texts if text in used], file)
    spare = [(at, row[x.text]) for x in columns.unused for at, row in filled if x.text in row]
    check_remarks([(f"{file}, {line.place}", line.text) for line in remarks] + spare, columns)
    names = {heading.text: name for name, heading in columns.known.items()}
    return columns, [(at, {names.get(k, k): x for k, x in row.items()}) for at, row in filled]


def _with_unit(heading: str, unit: str) -> str:
    whole = f"{heading} {unit}"
    is_new = parse_heading(whole).name == parse_heading(heading).name
    is_said = is_placeholder(unit.strip("([])")) or unit.strip("([])") in heading
    return whole if is_new or not is_said else heading


def _filled(line: Row, texts: list[str], file: str) -> Cells:
    if any(line.cells[len(texts) :]) or (line.spans and len(line.cells) < len(texts)):
        raise InputError(
            f"{file}, {line.place}: {len(line.cells)} cells stand under {len(texts)} column names. "
            "Give each column one cell, and write decimals with a point."
        )
    return {k: x for k, x in zip(texts, line.cells, strict=False) if not is_placeholder(x)}


def _with_common_systematic(rows: pd.DataFrame) -> pd.DataFrame:
    """One value, in any row, stands for the file. Else each row has its own size."""
    found = rows["systematic"]
    given, blank = found[found > 0].unique(), found.isna() & rows["value"].notna()
    if len(given) > 1 and blank.any():
        raise InputError(
            f"{rows['place'][blank].iloc[0]}: systematic is empty, and other rows differ. "
            "Give it once for the file, or in every row."
        )
    return rows.assign(systematic=found.fillna(given.sum()))


def _parse_row(cells: Cells, columns: Columns, where: str) -> dict[str, Any]:
    nucleus = _nuclide(_name(cells, where), where)
    if _is_excited(cells):
        raise SetAside(f"{where}: this row of {nucleus} is an isomer's. Give ground states.")
    action = cells.get("action", "add").lower()
    if action not in _ACTIONS:
        raise InputError(f"{where}: action is {action!r}. Write add, replace or exclude.")
    row = {"Z": nucleus.Z, "N": nucleus.N, "reference": NO_REFERENCE, "action": action}
    if action == "exclude":
        return row | dict.fromkeys(("value", "error", "systematic"), np.nan)
    if "dr2" in cells and "radius" in cells:
        raise InputError(f"{where} has both radius and dr2, and one error. Keep one of the two.")
    column = next((name for name in UNITS if name in cells), None)
    if column is None:
        raise InputError(f"{where} has no radius and no dr2. Give one, or delete the row.")
    value, error, systematic = _numbers(cells, column, columns, where)
    if column == "dr2":
        name = cells.get("reference") or cells.get("reference_a", "")
        if not name:
            raise InputError(f"{where} has dr2 and no reference. Name one in a column reference.")
        mass = as_number(name)
        reference = _nuclide((nucleus.Z, int(mass) - nucleus.Z) if mass else name, where)
        if reference.Z != nucleus.Z or (reference == nucleus and value != 0):
            raise InputError(
                f"{where}: the reference of {nucleus} must be another of its isotopes."
            )
        row["reference"] = reference.N
        if reference == nucleus:
            return row | {"value": np.nan, "systematic": systematic}
    if column in IAEA and error == 0:
        raise SetAside(f"{where}: {nucleus} has the error 0, so it is its chain's reference.")
    if math.isnan(error):
        raise InputError(f"{where} has no error. Add a column error, or write it as 3.553(2).")
    largest = _LARGEST_ERROR[unit := UNITS[column]]
    if not _SMALLEST_ERROR <= error < largest or systematic >= largest:
        found = f"systematic is {systematic:g}" if systematic >= largest else f"error is {error:g}"
        raise InputError(
            f"{where}: {found}. Give a standard error of {_SMALLEST_ERROR:g} to {largest} {unit}."
        )
    return row | {"value": value, "error": error, "systematic": systematic}


def _name(cells: Cells, where: str) -> str | tuple[int, int]:
    """From the column that names the nucleus, or else from Z or the symbol, and N or A."""
    if name := next((cells[column] for column in NAMES if column in cells), None):
        return name
    symbol = cells.get("symbol") or cells.get("element")
    if "z" not in cells or not cells.keys() & {"n", "a"}:
        return f"{symbol}-{cells.get('a', '')}" if symbol else ""
    if (mass := cells.get("a", "")).endswith("m"):
        raise SetAside(f"{where}: A = {mass} is an isomer. Give ground states.")
    Z, N, A = (read_number(cells[x], x, where) if x in cells else None for x in "zna")
    assert Z is not None
    neutrons = {x for x in (N, A and A - Z) if x is not None}
    if len(neutrons) != 1 or Z % 1 or min(neutrons) % 1:
        raise InputError(f"{where}: Z, N and A are not whole numbers with A = Z + N. Correct them.")
    if Z == 0:
        raise SetAside(f"{where}: the neutron is outside the model's range.")
    return int(Z), int(neutrons.pop())


def _nuclide(name: str | tuple[int, int], where: str) -> Nuclide:
    try:
        nuclide = parse_nuclide(_GROUND.sub("", name) if isinstance(name, str) else name, where)
    except InputError:
        if isinstance(name, str) and _ISOMER.fullmatch(name.lower()):
            raise SetAside(f"{where}: {name} is an isomer. Give ground states.") from None
        raise
    try:
        check_range(nuclide, LOWEST_Z, where)
    except InputError as error:
        # A whole table starts at hydrogen, but a mass number that does not exist is a typo.
        raise SetAside(str(error)) if nuclide in masses().index else error from None
    return nuclide


def _is_excited(cells: Cells) -> bool:
    marks = [cells.get(column, "").lower() for column in ("isomer", *EXCITATIONS)]
    return (
        any(mark not in _GROUND_WORDS and as_number(mark) != 0 for mark in marks)
        or bool(re.fullmatch(r"m\d?|iso|excited", cells.get("state", "").lower()))
        or any("isomer" in cell.lower() for cell in cells.values())
    )


def _numbers(cells: Cells, column: str, columns: Columns, where: str) -> tuple[float, float, float]:
    """The value, its standard error and its systematic error. A missing error is NaN."""
    heading = columns.known[column]
    value, *written = (x * heading.scale for x in read_with_errors(cells[column], column, where))
    others = set(IAEA.values()) - {IAEA.get(column, "radius_unc")}
    errors, systematics = (
        [_error(cells, x, heading, where) for x in kind if x.text in cells and x.name not in others]
        for kind in (columns.errors, columns.systematics)
    )
    errors, systematics = errors + written[:1], systematics + written[1:]
    if len(errors) > 1:
        raise InputError(
            f"{where} has two errors. Keep one, and call an error that the rows share systematic."
        )
    return value, errors[0] if errors else np.nan, math.hypot(*systematics or [np.nan])


def _error(cells: Cells, heading: HeadingParts, of_value: HeadingParts, where: str) -> float:
    unit, number = UNITS[of_value.name], read_number(cells[heading.text], heading.text, where)
    has_no_unit = not heading.unit and heading.multiplier == 1
    said = {heading.unit or unit, *(x for name, x in UNITS.items() if name in heading.name)}
    if said != {unit} or (has_no_unit and of_value.multiplier != 1):
        raise InputError(
            f"{where}: {heading.text!r} may be in another unit than {of_value.text!r}. "
            f"Give both in {unit}, and say so in their headings."
        )
    return number * heading.scale
