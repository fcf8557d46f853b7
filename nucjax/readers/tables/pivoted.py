"""A table with Nmax along one side and the frequencies along the other."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nucjax.errors import InputError, UnknownFormat
from nucjax.readers.cells.rows import Row, as_number, under
from nucjax.readers.hints import hints_in
from nucjax.readers.points import Point, checked_space
from nucjax.readers.tables.blocks import Block
from nucjax.readers.tables.headings import (
    AXES,
    VALUES,
    AxisLabel,
    Heading,
    axes_named,
    axis_label,
    heading,
)
from nucjax.readers.tables.values import Context, interpreted, nmax_axis, with_value


class _Cell(NamedTuple):
    side: AxisLabel
    top: AxisLabel
    text: str
    where: str


def read_pivoted(block: Block, context: Context) -> list[Point]:
    assert block.header
    cells = list(_cells(block.header, block.data, context))
    if all(as_number(cell.text) is None for cell in cells):
        found = f", but {cells[0].text[:40]!r}" if cells else ""
        where = f"{context.file}: the table under {block.header.place}"
        context.log.leave_out(where, f"it holds no numbers{found}")
        return []
    is_nmax_down = _side(block, block.header, cells, context) == "nmax"
    sides = "Nmax down and hw across" if is_nmax_down else "hw down and Nmax across"
    context.log.remarks.append(f"{context.file}: read with {sides}.")
    labels = (str(context.hints.nucleus or ""), context.hints.interaction or "", "gs", "")
    points: list[Point] = []
    for side, top, text, where in cells:
        nmax, hw = (side, top) if is_nmax_down else (top, side)
        space = checked_space(nmax.number, hw.number, where)
        point = Point(*labels, *space, np.nan, context.file, where)
        points += filter(None, [with_value(point, text, context.log)])
    return interpreted(points, _kind(block, block.header, context), context)


def _kind(block: Block, header: Row, context: Context) -> Heading:
    """What the values are, by the user's word, the corner or a title."""
    names = [header.cells[0], *(row.text for row in reversed(block.titles))]
    kinds = [
        each for each in [*(context.columns or []), *map(heading, names)] if each.role in VALUES
    ]
    kind = kinds[0] if kinds else Heading("value")
    units = [each.unit for each in kinds] + [hints_in(header.cells[0]).unit or ""]
    return kind._replace(unit=next(filter(None, units), ""))


def _cells(header: Row, data: list[Row], context: Context) -> Iterator[_Cell]:
    tops = [axis_label(cell) for cell in header.cells[1:]]
    if unused := [
        cell for cell, top in zip(header.cells[1:], tops, strict=True) if cell and not top
    ]:
        context.log.remarks.append(f"{context.file}: columns not used: {', '.join(unused)}.")
    for row in data:
        where = f"{context.file}, {row.place}"
        label, *values = _spread(row, header, where)
        if not (side := axis_label(label)):
            context.log.leave_out(where, f"it starts with {label[:40]!r}, not an Nmax or hw")
            continue
        for index, cell in enumerate(values):
            name = header.cells[index + 1] if index < len(tops) else ""
            if not name and as_number(cell) is not None:
                raise InputError(
                    f"{where}: {cell} stands under no Nmax or hw. Give each column its label and "
                    "one cell, and write decimals with a point."
                )
            if name and cell and (top := tops[index]):
                place = f"{where}, under {name}"
                yield _Cell(side, top, cell, place)


def _spread(row: Row, header: Row, where: str) -> list[str]:
    if not row.spans or len(row.cells) >= len(header.cells):
        return row.cells
    cells = under(header, row)
    # Single spaces line nothing up, except by chance.
    is_padded = header.spans and header.spans[-1][1] > len(" ".join(header.cells)) + 2
    if not cells or not is_padded:
        raise InputError(
            f"{where}: {len(row.cells)} cells stand in a table of {len(header.cells)} columns, and "
            "it is unclear which are missing. Write - or nan for each missing value."
        )
    return cells


def _side(block: Block, header: Row, cells: list[_Cell], context: Context) -> str:
    """The axis that runs down the side."""
    given = [each.role for each in context.columns or [] if each.role in AXES]
    if given or cells[0].side.axis:
        return given[0] if given else cells[0].side.axis
    if cells[0].top.axis:
        return _other(cells[0].top.axis)
    hint = _labelled_side(block, header)
    numbers = [(c.side.number, c.top.number, as_number(c.text)) for c in cells]
    side, top, values = np.array([each for each in numbers if None not in each]).T
    kind = _kind(block, header, context)
    order = nmax_axis(side, top, values, context, kind, AXES.index(hint) if hint else None)
    if order is None:
        raise UnknownFormat(
            f"{context.file}, {header.place}: it is unclear which side of the table is Nmax. Say "
            "--columns nmax,hw if Nmax runs down the side, or --columns hw,nmax if across the top."
        )
    return AXES[order]


def _labelled_side(block: Block, header: Row) -> str | None:
    # pandas names the side in a row of its own, and a spreadsheet the top in the row above.
    above = block.titles[-1].cells[1:] if block.titles else []
    for below in block.above.get(0, []):
        if heading(below.text).role in AXES:
            return heading(below.text).role
    if named := axes_named(header.cells[0]):
        return named[0]
    top = heading(" ".join(filter(None, above))).role
    return _other(top) if top in AXES else None


def _other(axis: str) -> str:
    return AXES[1 - AXES.index(axis)]
