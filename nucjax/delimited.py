"""Split a text file into rows of named cells."""

import csv
import gzip
import io
import math
import re
from collections.abc import Iterator, Sequence

from nucjax.errors import InputError

MOST_ROWS = 500_000
MOST_CHARACTERS = 50_000_000

_LINES_ABOVE_HEADER = 200
# A spreadsheet's error, such as #REF!, is a bad cell and no comment.
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")
_DECIMAL_COMMA = re.compile(r"^([-+\N{MINUS SIGN}]?\d*),(\d+([eEdD][-+]?\d+)?)$")

# Where the row stands in its file, and its cells by column name.
Row = tuple[str, dict[str, str]]


def read_rows(path: str, *headers: Sequence[str]) -> list[Row]:
    """Read cells parted by commas, semicolons, tabs or spaces. Skip titles and comments.

    The header is the first line that holds all the names of one of `headers`.
    """
    lines = _read_lines(path)
    header_line, delimiter, names = _find_header(path, lines, headers)
    rows = []
    for line, cells in _split(path, lines, header_line, delimiter):
        if not any(cells) or [cell.lower() for cell in cells] == names:
            continue
        if any(cells[len(names) :]) or (delimiter == " " and len(cells) < len(names)):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells stand under {len(names)} column names. "
                "Give each column one cell, and write decimals with a point."
            )
        named = dict(zip(names, cells, strict=False))
        if delimiter != ",":
            named = {name: _DECIMAL_COMMA.sub(r"\1.\2", cell) for name, cell in named.items()}
        rows.append((f"line {line}", named))
    if not rows:
        raise InputError(f"{path} has no data below its header. Add a row for each value.")
    return rows


def read_number(cells: dict[str, str], name: str, where: str) -> float:
    text = cells.get(name, "").strip()
    try:
        # Fortran writes 1.5D+01, and a typeset table has a true minus sign.
        number = float(text.lower().replace("d", "e").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        found = f"{text[:40]!r}, not a number" if text else "empty"
        raise InputError(f"{where}: {name} is {found}. Correct it, or delete the row.")
    return number


def _read_lines(path: str) -> list[str]:
    try:
        with (gzip.open if path.endswith(".gz") else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
            text = file.read(MOST_CHARACTERS + 1)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from error
    except (OSError, EOFError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: {reason}. Give the path of a CSV file.") from error
    if len(text) > MOST_CHARACTERS or text.count("\n") > MOST_ROWS:
        raise InputError(
            f"{path} has more than {MOST_ROWS:,} lines or {MOST_CHARACTERS:,} characters. "
            "Split it by nucleus."
        )
    return io.StringIO(text).readlines()


def _find_header(
    path: str, lines: list[str], headers: Sequence[Sequence[str]]
) -> tuple[int, str, list[str]]:
    """Return the header's line number, its delimiter and its names. NumPy puts a # before it."""
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADER], start=1):
        for delimiter in ",;\t ":
            _, names = next(_split(path, [line.lower().lstrip("# ")], 0, delimiter))
            if not any(set(header) <= set(names) for header in headers):
                continue
            if repeated := [name for name in names if name and names.count(name) > 1]:
                raise InputError(
                    f"{path}, line {number}: two columns are called {repeated[0]!r}. Rename one."
                )
            return number, delimiter, names
    start = next((line.strip()[:60] for line in lines if line.strip()), "")
    raise InputError(
        f"{path} has no header with the columns that nucjax needs (it starts with {start!r}). "
        f"Give it the first line {' or '.join(map(','.join, headers))}, and a row for each value."
    )


def _split(
    path: str, lines: list[str], skip: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the cells of each line after the first `skip`."""
    kept = ("" if _COMMENT.match(line) else line for line in lines[skip:])
    if delimiter == " ":
        kept = (" ".join(line.split()) for line in kept)
    reader = csv.reader(kept, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield skip + reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(
            f"{path}, line {skip + reader.line_num}: {error}. Save the table as CSV."
        ) from error
