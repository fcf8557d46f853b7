"""Which column of a long table holds what."""

import numpy as np

from nucjax.errors import InputError, UnknownFormat
from nucjax.readers.cells.rows import Row, as_number, is_placeholder
from nucjax.readers.headings import AXES, VALUES, Heading, heading
from nucjax.readers.tables.axes import nmax_axis
from nucjax.readers.tables.blocks import Block
from nucjax.readers.values import Context


def column_headings(block: Block, context: Context) -> list[Heading]:
    if context.columns:
        headings = context.columns
    elif block.header:
        headings = _named(block.header, block.data, context)
    else:
        headings = _inferred(block, context)
    place = f"{context.file}, {(block.header or block.data[0]).place}"
    roles = [each.role for each in headings]
    if "observable" in roles and "value" in roles:
        headings = [Heading() if h.role in VALUES[1:] else h for h in headings]
    # Several columns can make up one label.
    single = [h._replace(in_kev=False) for h in headings if h.role not in ("", "state")]
    if repeated := [each.role for each in single if single.count(each) > 1]:
        raise InputError(
            f"{place}: two columns hold {repeated[0]}. Rename one, or name the columns in order, "
            "with _ for one to skip, such as --columns nmax,hw,energy,_."
        )
    if not set(roles) & set(VALUES):
        raise needs_names(place, "no column is headed as an energy or a radius")
    return headings


def needs_names(where: str, problem: str) -> UnknownFormat:
    return UnknownFormat(
        f"{where}: {problem}. Name the columns in order, such as --columns nmax,hw,energy or "
        "--columns hw,nmax,_,rp, where _ skips one."
    )


def _named(header: Row, data: list[Row], context: Context) -> list[Heading]:
    headings = [heading(cell) for cell in header.cells]
    unknown = [i for i, cell in enumerate(header.cells) if cell and not headings[i].role]
    if len(unknown) == 1 and not any(each.role in VALUES for each in headings):
        (i,) = unknown
        numbers = [as_number(row.cells[i]) or 0 for row in data if i < len(row.cells)]
        if header.cells[i].lower().startswith("e") and numbers and np.median(numbers) < 0:
            context.log.warnings.append(
                f"{context.file}: the column {header.cells[i]!r} is taken as the total energy."
            )
            headings[i], unknown = headings[i]._replace(role="energy"), []
    if unknown:
        names = ", ".join(header.cells[i] for i in unknown)
        context.log.remarks.append(f"{context.file}: columns not used: {names}.")
    return headings


def _inferred(block: Block, context: Context) -> list[Heading]:
    """Nmax, hw and the value in any order, or two of them where a title gives the third."""
    data = block.data
    where = f"{context.file}, {data[0].place}"
    width = max(max(i for i, cell in enumerate(row.cells) if cell) + 1 for row in data)
    if block.titles and _is_header(block.titles[-1], width):
        above = block.titles[-1]
        raise needs_names(
            f"{context.file}, {above.place}", f"{above.text[:80]!r} is no known header"
        )
    doubt = needs_names(where, "the table has no header, and its values leave doubt")
    cells = [row.cells[:width] for row in data if len(row.cells) >= width]
    rows = [[as_number(cell) for cell in row] for row in cells]
    is_numeric = all(as_number(c) is not None or is_placeholder(c) for row in cells for c in row)
    numbers = np.array([row for row in rows if None not in row], float)
    if width not in (2, 3) or not is_numeric or len(numbers) < 2:
        raise doubt

    value = _value_column(numbers.T)
    if value is None:
        raise doubt
    axes = [i for i in range(width) if i != value]
    if width == 3:
        order = nmax_axis(numbers[:, axes[0]], numbers[:, axes[1]], numbers[:, value])
    else:
        # The hint for the other axis may stand in a comment further down.
        order = 0 if context.hints.nmax is None else 1 if context.hints.hw is None else None
    if order is None:
        raise doubt
    roles = dict(zip(axes, AXES[::-1] if order else AXES, strict=False)) | {value: "value"}
    names = [roles[i] for i in range(width)]
    context.log.remarks.append(f"{context.file}: columns taken as {', '.join(names)}.")
    return [Heading(name) for name in names]


def _is_header(row: Row, width: int) -> bool:
    is_named = any(heading(cell).role for cell in row.cells)
    is_text = row.is_comment or bool(row.spans)
    return sum(map(bool, row.cells)) == width and (is_named or not is_text)


def _value_column(columns: np.ndarray) -> int | None:
    """The one with negative numbers, or else the fractional one that repeats itself least."""
    candidates = np.flatnonzero(columns.min(axis=1) < 0)
    if len(candidates) == 0:
        distinct = np.array([len(np.unique(c)) * np.any(c % 1) for c in columns])
        candidates = np.flatnonzero(distinct == distinct.max())
    return int(candidates[0]) if len(candidates) == 1 else None
