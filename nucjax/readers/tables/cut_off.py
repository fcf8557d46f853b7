"""A file that ends within its last number, as after a full disk or a broken transfer."""

import re

from nucjax.readers.cells.rows import as_number
from nucjax.readers.tables.blocks import Block
from nucjax.readers.tables.headings import ERROR, VALUES, heading
from nucjax.readers.tables.values import Context

_FEWEST_ABOVE, _MOST_ABOVE = 3, 40
# Where trailing zeros are not written, one number in ten is a digit short.
_USUAL_SHARE = 0.25


def drop_cut_off_end(block: Block, context: Context) -> None:
    """For a block whose last line has no line end. Its last cell is compared with those above."""
    *rows, last = block.data[-_MOST_ABOVE:]
    cell, column = last.cells[-1], len(last.cells) - 1
    if block.is_pivoted:
        above, role = [x for row in rows for x in row.cells[1:]] + last.cells[1:-1], "value"
    else:
        above = [row.cells[column] for row in rows if column < len(row.cells)]
        headings = context.columns or [heading(x) for x in (block.header or last).cells]
        role = headings[column].role if column < len(headings) else ""
        if block.header and not role:
            return
    above = list(filter(None, above))
    if not cell or len(above) < _FEWEST_ABOVE or (cell in above and role not in VALUES):
        return
    is_label = role not in ("", ERROR, *VALUES) or (not role and len(set(above)) < len(above) / 2)
    if is_label:
        is_cut = is_short = any(each.startswith(cell) for each in above)
    else:
        is_short, is_cut = _shortness(cell, [x for x in above if as_number(x) is not None])

    where = f"{context.file}, {last.place}"
    doubt = f"ends in {cell[:40]!r}, shorter than the cells above it, so it"
    cure = "If that is the whole cell, end the line"
    if is_cut:
        context.log.leave_out(where, f"the file {doubt} seems cut off. {cure}")
        block.data[-1:] = [last._replace(cells=[*last.cells[:-1], ""])] * block.is_pivoted
    elif is_short:
        context.log.warnings.append(f"{where}: the file {doubt} may be cut off. {cure}.")


def _shortness(cell: str, above: list[str]) -> tuple[bool, bool]:
    """Whether a number has unusually few digits, and whether too few for a trailing zero."""
    counts = [[measure(x) for x in [*above, cell]] for measure in (_decimals, _digits)]
    # A table keeps either its decimals or its significant digits.
    *lengths, length = min(counts, key=lambda each: (not any(each), len(set(each[:-1]))))
    share = sum(each <= length for each in lengths) / max(len(lengths), 1)
    is_short = bool(lengths) and share < _USUAL_SHARE
    return is_short, is_short and (share == 0 or length < max(lengths) - 1)


def _decimals(cell: str) -> int:
    """With an exponent's characters, which can be cut too."""
    return len(cell.replace(",", ".").partition(".")[2])


def _digits(cell: str) -> int:
    return len(re.sub(r"\D", "", cell).lstrip("0"))
