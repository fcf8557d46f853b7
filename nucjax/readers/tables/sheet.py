"""The tables of one sheet or DataFrame."""

from collections.abc import Iterator
from itertools import chain

import pandas as pd

from nucjax.errors import InputError, UnknownFormat
from nucjax.readers.cells.rows import MOST_ROWS, Row, Sheet
from nucjax.readers.headings import VALUES, heading
from nucjax.readers.hints import hints_in
from nucjax.readers.points import Point
from nucjax.readers.tables.blocks import find_blocks
from nucjax.readers.tables.long import read_long
from nucjax.readers.tables.pivoted import read_pivoted
from nucjax.readers.values import Context

_MOST_TITLES = 20


def read_sheet(sheet: Sheet, context: Context) -> Iterator[Point]:
    is_pivoted = bool(context.columns) and not any(h.role in VALUES for h in context.columns or [])
    blocks = list(find_blocks(sheet.rows, is_pivoted))
    if not blocks:
        start = f" (it starts with {sheet.rows[0].text[:60]!r})" if sheet.rows else ""
        raise UnknownFormat(
            f"{sheet.name} has no data{start}. Give a table with the columns nmax, hw and energy, "
            "or result files of MFDn, BIGSTICK or KSHELL."
        )
    hints = hints_in(sheet.title).before(context.hints)
    for block in blocks:
        titles = hints_in(*(row.text for row in block.titles[-_MOST_TITLES:]))
        # A title's labels hold for the tables below, until another title replaces them.
        local = titles.before(hints)
        hints = local._replace(role=hints.role)
        reader = read_pivoted if block.is_pivoted else read_long
        yield from reader(block, context._replace(file=sheet.name, hints=local))
    if sheet.ends_in_line and _ends_short(blocks[-1].data[-20:], sheet.rows[-1]):
        context.log.warnings.append(
            f"{sheet.name}, {sheet.rows[-1].place}: the last number has fewer digits than those "
            "above it, so the file may be cut off."
        )


def frame_as_sheet(frame: pd.DataFrame) -> Sheet:
    if len(frame) > MOST_ROWS:
        raise InputError(f"The table has more than {MOST_ROWS:,} rows. Split it by nucleus.")
    places, header = [f"row {index}" for index in frame.index], list(frame.columns)
    is_long = any(heading(str(name)).role for name in header)
    if isinstance(frame.columns, pd.RangeIndex) and frame.columns.start == 0:
        header = []
    elif not is_long and not isinstance(frame.index, pd.MultiIndex):
        header.insert(0, frame.index.name or "")
        frame = frame.reset_index(allow_duplicates=True)
    elif levels := [name for name in frame.index.names if name and name not in header]:
        frame = frame.reset_index(levels)
        header = list(frame.columns)
    cells = frame.astype(object).where(frame.notna(), "").itertuples(index=False, name=None)
    rows = chain([("header", header)], zip(places, cells, strict=True))
    texts = (Row(place, [str(cell).strip() for cell in row]) for place, row in rows)
    return Sheet("the table", [row for row in texts if any(row.cells)])


def _ends_short(rows: list[Row], last: Row) -> bool:
    if rows[-1] is not last:
        return False
    *above, final = (len(row.cells[-1].partition(".")[2]) for row in rows)
    return len(above) > 4 and len(set(above)) == 1 and final < above[0]
