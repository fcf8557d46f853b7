"""Rows of cells and the numbers in them, and text split into such rows whatever parts it."""

import csv
import math
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from nucjax.errors import InputError, UnknownFormat
from nucjax.readers.spelling import OF_MOMENTS

MOST_ROWS = 500_000

# Fortran writes 1.5D+01, a typeset table has a true minus sign, and many have a decimal comma.
_AS_PYTHON = str.maketrans("dD\N{MINUS SIGN}\N{EN DASH},", "ee--.")
_FOOTER = re.compile(r"(grand )?total|sum|mean|average", re.IGNORECASE)
_NUMBER = re.compile(r"([-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?)( ?(MeV|fm))?", re.ASCII)
_PLACEHOLDER = re.compile(
    r"[*?\N{EN DASH}\N{EM DASH}-]*|[-+]?(nan|inf|infinity)|n/?a|n\.a\.|null|none|#[\w/]+[!?]?", re.I
)
_BRACKETS = re.compile(r"(\S+?) ?\(([\d.,]+)\)(?: ?[(\[{]([\d.,]+)[)\]}])?")
_PLUS_MINUS = re.compile(r"\s*(?:±|\+/?-)\s*")

_SPACE = " "
_DELIMITERS, _SAMPLE_LINES, _LONGEST_LINE = ("\t", ";", ",", "|", _SPACE), 300, 100_000
# A spreadsheet's error, such as #REF!, is a bad cell and no comment.
_COMMENT = re.compile(r'\s*"?(#(?!N/A|[A-Z/0]+[!?])|[%!]|//)[#%!\s]*')
_UNCERTAINTIES = re.compile(r"(?<=\d) ?([(\[][\d.,]+[)\]])+$")
_TRAILING_COMMENT = re.compile(r"\s[#!]\s")
# A unit stays with its heading, and a value with its name: "E [MeV]", "hw = 20".
_UNIT = rf"[(\[]\S+[)\]]|[kMG]?eV\b|fm\b|(?:[(\[]|in )(?i:{OF_MOMENTS})[)\]]?(?!\S)"
_WORD = re.compile(rf'"[^"]*"|\S+(?: = ?\S+|(?<==) \S+)?(?: (?:{_UNIT}))?')
# Fixed-width numbers touch where one fills its field: 20.000-101.234 or 20.000*******.
_TOUCHING = re.compile(r"(?<=\d)(?=-\d*\.\d|\*{3})|(?<=\*)(?=-?\d*\.\d)")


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


def read_with_errors(cell: str, column: str, where: str) -> list[float]:
    """Read 0.531, 0.531 ± 0.005, 0.531(5), or 0.531(5)[15] with a systematic error."""
    if not (match := _BRACKETS.fullmatch(cell)) or "e" in match[1].lower():
        return [read_number(part, column, where) for part in _PLUS_MINUS.split(cell)]
    last_digit = 10.0 ** -len(match[1].replace(",", ".").partition(".")[2])
    brackets = filter(None, match.groups()[1:])
    errors = [
        int(x) * last_digit if x.isdigit() else read_number(x, column, where) for x in brackets
    ]
    return [read_number(match[1], column, where), *errors]


def rows_of_frame(table: pd.DataFrame) -> list[Row]:
    labels, table = table.index, table.reset_index(drop=not any(table.index.names))
    headings = [" ".join(map(str, x)) if isinstance(x, tuple) else str(x) for x in table.columns]
    text = table.astype(object).where(table.notna(), "").astype(str).to_numpy().tolist()
    places = labels if labels.is_unique and not any(labels.names) else table.index
    rows = [Row(f"row {place}", cells) for place, cells in zip(places, text, strict=True)]
    return [Row("its header", headings), *(row for row in rows if any(row.cells))]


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


def split_text(name: str, text: str) -> Sheet:
    lines = text.split("\n")
    if max(map(len, lines)) > _LONGEST_LINE:
        raise UnknownFormat(
            f"{name} has a line of more than {_LONGEST_LINE:,} characters. Save the table as CSV."
        )
    rows = [row for row in _rows(name, lines, _delimiter(name, lines)) if any(row.cells)]
    return Sheet(name, rows, ends_in_line=bool(lines[-1].strip()))


def split_at_spaces(place: str, line: str) -> Row:
    cells, spans = [], []
    for word in _WORD.finditer(_TRAILING_COMMENT.split(line.expandtabs())[0]):
        start = word.start()
        for cell in _TOUCHING.split(word[0]) if word[0][0] in "+-*.0123456789" else [word[0]]:
            cells.append(cell.strip('"').strip())
            spans.append((start, start := start + len(cell)))
    return Row(place, cells, spans=spans)


def _delimiter(name: str, lines: list[str]) -> str:
    """The one that yields the most numbers."""
    data = [line for line in lines if re.search(r"\d", line) and not _COMMENT.match(line)]
    sample = data[:: len(data) // _SAMPLE_LINES + 1]
    tables = {each: [row.cells for row in _rows(name, sample, each)] for each in _DELIMITERS}

    def numbers(cells: Iterable[str]) -> int:
        return sum(as_number(_UNCERTAINTIES.sub("", cell)) is not None for cell in cells)

    def merit(delimiter: str) -> tuple[int, ...]:
        counts = list(map(numbers, tables[delimiter]))
        if in_pairs := sum(count for count in counts if count > 1):
            return (in_pairs,)
        # With one number in a row, a decimal comma would pass for the delimiter.
        return 0, sum(counts), -sum(" " in cell for cells in tables[delimiter] for cell in cells)

    best = max(_DELIMITERS, key=merit)
    if not any(merit(best)[:2]):
        return ","
    for each in "\t|" if best == _SPACE else "":
        # Spaces find a number in a label such as "N3LO 500", but never two.
        cells = (cell for row in tables[each] for cell in row)
        if merit(each)[0] and all(numbers(cell.split()) < 2 for cell in cells):
            best = each
    if best == "\t":
        # Tabs that only pad the columns leave the same cells in rows of different lengths.
        rows = [cells for cells in tables[best] if numbers(cells) > 1]
        if len({len(row) for row in rows}) > 1 == len({sum(map(bool, row)) for row in rows}):
            return _SPACE
    return best


def _rows(name: str, lines: list[str], delimiter: str) -> Iterator[Row]:
    if delimiter == _SPACE:
        for number, line in enumerate(lines, start=1):
            yield _comment(number, line, delimiter) or split_at_spaces(f"line {number}", line)
        return
    kept = ("" if _COMMENT.match(line) else f"{line}\n" for line in lines)
    reader = csv.reader(kept, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            number = reader.line_num
            if cells:
                cells[-1] = _TRAILING_COMMENT.split(cells[-1])[0]
                yield Row(f"line {number}", [sys.intern(cell.strip()) for cell in cells])
            elif comment := _comment(number, lines[number - 1], delimiter):
                yield comment
    except csv.Error as error:
        raise UnknownFormat(
            f"{name}, line {reader.line_num}: {error}. Check its quotes, or save the table as CSV."
        ) from error


def _comment(number: int, line: str, delimiter: str) -> Row | None:
    """A comment can be a header, and often has another delimiter than the data."""
    if not (mark := _COMMENT.match(line)):
        return None
    place, text = f"line {number}", line[mark.end() :]
    for each in (delimiter, ",", ";"):
        if each != _SPACE and each in text:
            return Row(place, [cell.strip(' "') for cell in text.split(each)], is_comment=True)
    return split_at_spaces(place, " " * mark.end() + text)._replace(is_comment=True)
