"""The numbered rows in which a code lists its levels."""

import re
from collections.abc import Iterator, Sequence

from nucjax.readers.cells.rows import Row, as_number
from nucjax.readers.cells.text import split_at_spaces
from nucjax.readers.points import Log


def table_below(
    file: str,
    lines: Sequence[str],
    header: int,
    width: int,
    log: Log,
    between: re.Pattern[str] | None = None,
) -> Iterator[Row]:
    """The numbered rows after the line `header`, to the end of the table or of the file.

    Lines that match `between` are part of the table, but no rows of it.
    """
    started, last = False, len(lines) - 1
    for index in range(header + 1, len(lines)):
        row = split_at_spaces(f"{file}, line {index + 1}", lines[index])
        is_between = between and index < last and between.match(lines[index])
        if is_between or not (row.cells or started):
            continue
        if not row.cells or not row.cells[0].isdigit():
            if index == last and not lines[index] and lines[index - 1].strip():
                log.warnings.append(f"{file} ends within a table, so the run may be cut off.")
            return
        if index == last or (len(row.cells) < width and not any(lines[index + 1 :])):
            log.leave_out(row.place, "the file is cut off there")
            return
        started = True
        yield row


def numbers_by_name(names: Sequence[str], row: Row) -> dict[str, float | None]:
    """Where cells ran together, no number of the row is sure."""
    if len(row.cells) != len(names):
        return dict.fromkeys(names)
    return dict(zip(names, map(as_number, row.cells), strict=True))
