"""A table with Nmax along one side and the frequencies along the other."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nucjax.errors import InputError, UnknownFormat
from nucjax.readers.cells.rows import Row, as_number, under
from nucjax.readers.headings import (
    AXES,
    VALUES,
    AxisLabel,
    Heading,
    axes_named,
    axis_label,
    heading,
)
from nucjax.readers.points import Point, checked_space
from nucjax.readers.tables.axes import nmax_axis
from nucjax.readers.tables.blocks import Block
from nucjax.readers.values import Context, interpreted, read_value


class _Cell(NamedTuple):
    side: AxisLabel
    top: AxisLabel
    value: float
    where: str


def read_pivoted(block: Block, context: Context) -> list[Point]:
    assert block.header
    cells = list(_cells(block.header, block.data, context))
    if not cells:
        return []
    is_nmax_down = _side(block, block.header, cells, context) == "nmax"
    sides = "Nmax down and hw across" if is_nmax_down else "hw down and Nmax across"
    context.log.remarks.append(f"{context.file}: read with {sides}.")
    labels = (str(context.hints.nucleus or ""), context.hints.interaction or "", "gs", "")
    points = []
    for side, top, value, where in cells:
        nmax, hw = (side, top) if is_nmax_down else (top, side)
        space = checked_space(nmax.number, hw.number, where)
        points.append(Point(*labels, *space, value, context.file, where))
    names = [block.header.cells[0], *(row.text for row in reversed(block.titles))]
    candidates = [*(context.columns or []), *map(heading, names)]
    kind = next((each for each in candidates if each.role in VALUES), Heading("value"))
    points = [point._replace(state=kind.state or "gs") for point in points]
    return interpreted(points, kind, context)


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
            if name and (top := tops[index]):
                place = f"{where}, under {name}"
                if (value := read_value(cell, place, context.log)) is not None:
                    yield _Cell(side, top, value, place)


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
    side, top, values = np.array([(c.side.number, c.top.number, c.value) for c in cells]).T
    order = nmax_axis(side, top, values, AXES.index(hint) if hint else None)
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
