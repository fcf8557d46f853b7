"""The tables of one sheet."""

from collections.abc import Iterator

from nucjax.errors import UnknownFormat
from nucjax.readers.cells.rows import Sheet
from nucjax.readers.hints import Hints, hints_in
from nucjax.readers.points import Point
from nucjax.readers.tables.blocks import Block, find_blocks
from nucjax.readers.tables.cut_off import drop_cut_off_end
from nucjax.readers.tables.headings import VALUES, heading
from nucjax.readers.tables.long import read_long
from nucjax.readers.tables.pivoted import read_pivoted
from nucjax.readers.tables.values import Context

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
    context = context._replace(file=sheet.name)
    if sheet.ends_in_line and blocks[-1].data[-1].place == sheet.rows[-1].place:
        drop_cut_off_end(blocks[-1], context)
    named = hints = hints_in(sheet.title).before(context.hints)
    for block in blocks:
        titles = hints_in(*(row.text for row in block.titles[-_MOST_TITLES:]))
        _compare(titles, named, block, context)
        # A title's labels hold for the tables below, until another title replaces them.
        local = titles.before(hints)
        hints = local._replace(role=hints.role, moment=hints.moment)
        reader = read_pivoted if block.is_pivoted else read_long
        yield from reader(block, context._replace(hints=local))


def _compare(titles: Hints, named: Hints, block: Block, context: Context) -> None:
    """A title is easily left over from the file that this one was copied from."""
    columns = context.columns or map(heading, block.header.cells if block.header else [])
    given = {each.role for each in columns}
    if block.is_pivoted or (len(block.data[0].cells) > 2 and not block.header):
        given |= {"nmax", "hw"}
    context.log.warnings += [
        f"{context.file}: its title says {what} {titled}, which is used, but its name says {other}."
        for what, titled, other in titles.differences(named)
        if what not in given
    ]
