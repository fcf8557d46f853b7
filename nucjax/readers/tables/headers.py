"""Whether a row is data, or the header of a long or a pivoted table."""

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


def is_data(row: Row) -> bool:
    if row.is_comment or row.is_footer:
        return False
    numbers = (cell for cell in row.cells if as_number(cell) is not None)
    if next(numbers, None) is None:
        return False
    return next(numbers, None) is not None or bool(axis_label(next(filter(None, row.cells))))


def long_header(row: Row, first: Row) -> Row | None:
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


def with_corner(row: Row, ahead: list[Row]) -> tuple[Row, bool]:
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


def labels_columns(row: Row) -> bool:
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
