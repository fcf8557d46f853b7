"""Find the tables in a sheet: their titles, their header and their rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from nucjax.readers.cells.rows import Row, as_number
from nucjax.readers.tables.headers import is_data, labels_columns, long_header, with_corner
from nucjax.readers.tables.headings import axes_named, axis_label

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
    are_data = list(map(is_data, rows))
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
        any(row.cells[:margin]) and not row.spans and long_header(row, data[0]) for row in text
    ):
        return rows
    return [r if any(r.cells[:margin]) else r._replace(cells=r.cells[margin:]) for r in rows]


def _is_title(row: Row, following: list[Row], ahead: list[Row]) -> bool:
    """Whether a line with words and numbers, such as "Table 1 of 2", stands above a table."""

    def is_bare(each: Row) -> bool:
        return all(as_number(cell) is not None for cell in each.cells if cell)

    return not axis_label(next(filter(None, row.cells))) and any(
        is_bare(each) or _opened_by(each, is_data(each), ahead, None, True) for each in following
    )


def _opened_by(
    row: Row, has_numbers: bool, ahead: list[Row], current: Block | None, is_apart: bool
) -> Block | None:
    """The table whose header is `row`, if it is one. `is_apart`: text stands just above it."""
    previous = current.header if current else None
    if not ahead or (row.is_comment and previous and not previous.is_comment):
        return None
    if not has_numbers and (header := long_header(row, ahead[0])):
        return Block([], header)
    if current and not current.is_pivoted and current.data and not axes_named(row.cells[0]):
        return None
    header, is_certain = with_corner(row, ahead)
    if not labels_columns(header):
        return None
    is_repeated = previous is not None and header.cells[1:] == previous.cells[1:]
    is_possible = bool(axis_label(ahead[0].cells[0])) and (not current or is_apart or is_repeated)
    return Block([], header, is_pivoted=True) if is_certain or is_possible else None
