"""Rows whose cells go by the names in a header."""

import re
from collections.abc import Sequence

from nucjax.errors import InputError
from nucjax.readers.cells.files import as_sheets, load
from nucjax.readers.cells.rows import Row, Sheet

_UNIT = re.compile(r"\s*[(\[]fm(\^?2|\N{SUPERSCRIPT TWO})?[)\]]$")
_ONLY_UNIT = re.compile(r"[(\[]?(fm(\^?2|\N{SUPERSCRIPT TWO})?|-)?[)\]]?")

# Where the row stands in its file, and its cells by column name.
Record = tuple[str, dict[str, str]]


def read_records(path: str, *headers: Sequence[str]) -> list[Record]:
    """The rows below the first one that holds all the names of one of `headers`."""
    sheets = as_sheets(path, load(path))
    starts = [
        (sheet, index) for sheet in sheets if (index := _header_index(sheet, headers)) is not None
    ]
    if len(starts) > 1:
        raise InputError(f"{path} has {len(starts)} sheets of data. Save each as its own file.")
    if not starts:
        raise InputError(
            f"{path} has no header with the columns that nucjax needs. Give it the first line "
            f"{' or '.join(map(','.join, headers[:2]))}, and a row for each value."
        )
    sheet, index = starts[0]
    header, *rows = sheet.rows[index:]
    names = _names(header)
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(
            f"{path}, {header.place}: two columns are called {repeated[0]!r}. Rename one."
        )
    data = (row for row in rows if _is_data(row) and _names(row) != names)
    records = [_record(path, names, row) for row in data]
    if not records:
        raise InputError(f"{path} has no data below its header. Add a row for each value.")
    return records


def _is_data(row: Row) -> bool:
    return not (row.is_comment or row.is_footer or all(map(_ONLY_UNIT.fullmatch, row.cells)))


def _names(row: Row) -> list[str]:
    return [_UNIT.sub("", cell.lower()) for cell in row.cells]


def _header_index(sheet: Sheet, headers: Sequence[Sequence[str]]) -> int | None:
    for index, row in enumerate(sheet.rows):
        if any(set(header) <= set(_names(row)) for header in headers):
            return index
    return None


def _record(path: str, names: list[str], row: Row) -> Record:
    if any(row.cells[len(names) :]) or (row.spans and len(row.cells) < len(names)):
        raise InputError(
            f"{path}, {row.place}: {len(row.cells)} cells stand under {len(names)} column names. "
            "Give each column one cell, and write decimals with a point."
        )
    return row.place, dict(zip(names, row.cells, strict=False))
