"""Rows of cells, and the numbers in them."""

import math
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from nucjax.errors import InputError

MOST_ROWS = 500_000

# Fortran writes 1.5D+01, a typeset table has a true minus sign, and many have a decimal comma.
_AS_PYTHON = str.maketrans("dD\N{MINUS SIGN}\N{EN DASH},", "ee--.")
_FOOTER = re.compile(r"(grand )?total|sum|mean|average", re.IGNORECASE)
_NUMBER = re.compile(r"([-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?)( ?(MeV|fm))?", re.ASCII)
_PLACEHOLDER = re.compile(
    r"[*?\N{EN DASH}\N{EM DASH}-]*|[-+]?(nan|inf|infinity)|n/?a|n\.a\.|null|none|#[\w/]+[!?]?", re.I
)


class Row(NamedTuple):
    """One line of a table.

    Attributes:
        place: Such as ``line 4``.
        spans: Where spaces part the cells, each one's first and last column in the line.
    """

    place: str
    cells: list[str]
    is_comment: bool = False
    spans: list[tuple[int, int]] | None = None

    @property
    def text(self) -> str:
        return " ".join(filter(None, self.cells))

    @property
    def is_footer(self) -> bool:
        """Whether it is a spreadsheet's row of totals."""
        return bool(_FOOTER.fullmatch(self.cells[0].rstrip(":")))


class Sheet(NamedTuple):
    """The rows that are not blank.

    Attributes:
        name: The file, and the sheet of a workbook that has several.
        ends_in_line: Whether the last row lacks its line end, as in a file that was cut off.
    """

    name: str
    rows: list[Row]
    title: str = ""
    ends_in_line: bool = False


@lru_cache(maxsize=4096)
def as_number(cell: str) -> float | None:
    """The cell's number, which MeV or fm may follow."""
    text = (cell if cell.isascii() else unicodedata.normalize("NFKC", cell)).translate(_AS_PYTHON)
    match = None if cell.endswith(",") else _NUMBER.fullmatch(text)
    return float(match[1]) if match and math.isfinite(float(match[1])) else None


def is_placeholder(cell: str) -> bool:
    """Whether a cell says that it has no value: blank, NaN, Fortran's stars and the like."""
    return bool(_PLACEHOLDER.fullmatch(cell))


def read_number(cell: str, name: str, where: str) -> float:
    if (number := as_number(cell)) is None:
        found = f"{cell[:40]!r}, not a number" if cell else "empty"
        raise InputError(f"{where}: {name} is {found}. Correct it, or delete the row.")
    return number


def under(header: Row, row: Row) -> list[str] | None:
    """A short row's cells, spread out as they stand under the header; None if that is in doubt."""
    if not header.spans or not row.spans:
        return None
    cells = [""] * len(header.cells)
    for cell, (start, end) in zip(row.cells, row.spans, strict=True):
        above = [i for i, (left, right) in enumerate(header.spans) if left < end and start < right]
        if len(above) != 1 or cells[above[0]]:
            return None
        cells[above[0]] = cell
    return cells
