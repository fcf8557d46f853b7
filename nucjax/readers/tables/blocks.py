"""Find the tables in a sheet: their titles, their header and their rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from nucjax.readers.cells.rows import Row, as_number
from nucjax.readers.points import LARGEST_HW_MEV
from nucjax.readers.tables.headings import (
    AXES,
    ERROR,
    LIKELY_ENERGY,
    VALUES,
    axes_named,
    axis_label,
    heading,
)

_ROWS_AHEAD, _TITLES_AHEAD = 30, 5


@dataclass
class Block:
    """One table. `above` has the text that stands between its rows, by the row below it."""

    titles: list[Row]
    header: Row | None = None
    is_pivoted: bool = False
    data: list[Row] = field(default_factory=list)
    above: dict[int, list[Row]] = field(default_factory=dict)


def find_blocks(rows: list[Row], is_pivoted: bool = False) -> Iterator[Block]:
    """With `is_pivoted`, the first row of numbers is a header whatever its corner holds."""
    are_data = list(map(_is_data, rows))
    rows = _without_margin(rows, are_data)
    data = [row for row, has_numbers in zip(rows, are_data, strict=True) if has_numbers]
    block: Block | None = None
    text: list[Row] = []  # since the last data or header
    passed = 0
    for index, (row, has_numbers) in enumerate(zip(rows, are_data, strict=True)):
        passed += has_numbers
        ahead = data[passed : passed + _ROWS_AHEAD]
        found = _opened_by(row, has_numbers, ahead, block, bool(text))
        if has_numbers and not (block or found):
            if is_pivoted:
                found = Block([], row, is_pivoted=True)
            elif _is_title(row, rows[index + 1 : index + 1 + _TITLES_AHEAD], ahead):
                has_numbers = False

        if found:
            if block and block.data:
                yield block
            elif block and block.header:
                text = [*block.titles, block.header, *text]
            block, found.titles, text = found, text, []
        elif has_numbers:
            if block and text:
                block.above[len(block.data)] = text
            block, text = block or Block(text), []
            block.data.append(row)
        else:
            text.append(row)
    if block and block.data:
        yield block


def _without_margin(rows: list[Row], are_data: list[bool]) -> list[Row]:
    data = [row for row, has_numbers in zip(rows, are_data, strict=True) if has_numbers]
    margin = 0
    while data and not any(row.cells[margin] for row in data):
        margin += 1
    # An empty column under a heading is part of its table.
    text = (row for row, has_numbers in zip(rows, are_data, strict=True) if not has_numbers)
    if not margin or any(
        any(row.cells[:margin]) and not row.spans and _long_header(row, data[0]) for row in text
    ):
        return rows
    return [r if any(r.cells[:margin]) else r._replace(cells=r.cells[margin:]) for r in rows]


def _is_title(row: Row, following: list[Row], ahead: list[Row]) -> bool:
    """Whether a line with words and numbers, such as "Table 1 of 2", stands above a table."""

    def is_bare(each: Row) -> bool:
        return all(as_number(cell) is not None for cell in each.cells if cell)

    return not axis_label(next(filter(None, row.cells))) and any(
        is_bare(each) or _opened_by(each, _is_data(each), ahead, None, True) for each in following
    )


def _opened_by(
    row: Row, has_numbers: bool, ahead: list[Row], current: Block | None, is_apart: bool
) -> Block | None:
    """The table whose header is `row`, if it is one. `is_apart`: text stands just above it."""
    previous = current.header if current else None
    if not ahead or (row.is_comment and previous and not previous.is_comment):
        return None
    if not has_numbers and (header := _long_header(row, ahead[0])):
        return Block([], header)
    if current and not current.is_pivoted and current.data and not axes_named(row.cells[0]):
        return None
    header, is_certain = _with_corner(row, ahead)
    if not _labels_columns(header):
        return None
    is_repeated = previous is not None and header.cells[1:] == previous.cells[1:]
    is_possible = bool(axis_label(ahead[0].cells[0])) and (not current or is_apart or is_repeated)
    return Block([], header, is_pivoted=True) if is_certain or is_possible else None


def _is_data(row: Row) -> bool:
    if row.is_comment or row.is_footer:
        return False
    numbers = (cell for cell in row.cells if as_number(cell) is not None)
    if next(numbers, None) is None:
        return False
    return next(numbers, None) is not None or bool(axis_label(next(filter(None, row.cells))))


def _long_header(row: Row, first: Row) -> Row | None:
    """The row of text as the header above the data row `first`, if it is one."""
    if row.spans and len(row.cells) > len(first.cells):
        row = _with_phrases(row)
    roles = [heading(cell).role for cell in row.cells if cell]
    known = set(roles) - {""}
    is_wide_enough = len(row.cells) == len(first.cells) or roles.count("") <= len(roles) / 3
    if len(known) < 2 or not (is_wide_enough or (not row.spans and not row.is_comment)):
        return None
    return (
        row if known & {*VALUES, LIKELY_ENERGY} or (set(AXES) <= known and len(roles) > 2) else None
    )


def _with_phrases(row: Row) -> Row:
    """Join the words of a heading such as "Binding energy"."""
    cells: list[str] = []
    spans: list[tuple[int, int]] = []
    for cell, (start, end) in zip(row.cells, row.spans or [], strict=True):
        if cells and start == spans[-1][1] + 1 and _are_one_heading(cells[-1], cell):
            cell, start = f"{cells.pop()} {cell}", spans.pop()[0]
        cells.append(cell)
        spans.append((start, end))
    return row._replace(cells=cells, spans=spans)


def _are_one_heading(first: str, second: str) -> bool:
    is_open = any(first.count(left) > first.count(right) for left, right in ("()", "[]"))
    # "E error" is more likely two columns.
    return is_open or bool(heading(f"{first} {second}").role and heading(second).role != ERROR)


def _with_corner(row: Row, ahead: list[Row]) -> tuple[Row, bool]:
    """The row as a pivoted table's header, and whether it names an axis."""
    labels = [axis_label(cell) for cell in row.cells]
    if row.spans and len(row.cells) > 2 and not any(labels[:2]):
        # Spaces split a corner such as "Nmax \ hw".
        count = next((i for i, label in enumerate(labels) if label), 1)
        corner = " ".join(row.cells[:count])
        if len(axes_named(corner)) == 2:
            spans = [(0, row.spans[count - 1][1]), *row.spans[count:]]
            return row._replace(cells=[corner, *row.cells[count:]], spans=spans), True
    if all(labels) and max(len(each.cells) for each in ahead) == len(row.cells) + 1:
        margin = row.spans and [(0, row.spans[0][0]), *row.spans]
        row, labels = row._replace(cells=["", *row.cells], spans=margin), [None, *labels]
    is_named = any(label and label.axis for label in labels[1:]) or axes_named(row.cells[0])
    return row, bool(is_named)


def _labels_columns(row: Row) -> bool:
    """Whether a corner is followed by Nmax or frequencies, and then perhaps by other headings."""
    labels = [axis_label(cell) for cell in row.cells[1:] if cell]
    numbers = [label.number for label in labels if label]
    if axis_label(row.cells[0]) or not all(labels[: len(numbers)]):
        return False
    is_named = bool(axes_named(row.cells[0])) or any(label and label.axis for label in labels)
    is_ordered = len({a < b for a, b in pairwise(numbers)}) <= 1
    return (
        len(numbers) >= max(2 if row.spans else 1, len(labels) / 2)
        and 0 <= min(numbers) <= max(numbers) <= LARGEST_HW_MEV
        and (is_named or is_ordered or not row.cells[0])
    )
