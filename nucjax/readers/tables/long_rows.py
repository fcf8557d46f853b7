"""The rows of a long table, with their cells by role."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from nucjax.errors import InputError
from nucjax.readers.cells.rows import Row, as_number, under
from nucjax.readers.hints import Hints, hints_in
from nucjax.readers.points import OtherCells
from nucjax.readers.tables.blocks import Block
from nucjax.readers.tables.headings import AXES, VALUES, Heading
from nucjax.readers.tables.long_columns import needs_names
from nucjax.readers.tables.values import Context
from nucjax.table import HAMILTONIAN, STATE, title

_WORDS_OF_TITLE = 5  # a longer line among the rows is a remark


class Record(NamedTuple):
    """`named` has the cells that are no values by their role, and what titles add to them."""

    where: str
    cells: list[str]
    named: dict[str, str]
    others: OtherCells


def records(block: Block, headings: list[Heading], context: Context) -> Iterator[Record]:
    labels: dict[str, list[int]] = {}
    for i, each in enumerate(headings):
        if each.role and each.role not in VALUES:
            labels.setdefault(each.role, []).append(i)
    # What the user skips with --columns stays skipped.
    names = block.header.cells if block.header and not context.columns else []
    unused = {i: name for i, name in enumerate(names) if not headings[i].role}

    rows = list(_rows(block, headings, set(AXES) - set(labels), context))
    for role in (*STATE, *AXES, "z", "a", "unit"):
        for column in labels.get(role, []):
            _fill_down([cells for _, cells, _ in rows], column, may_be_blank=role == "state")
    for column in labels.get("level", []):
        for _, own in groupby(rows, lambda row: [row[1][i] for i in labels.get("state", [])]):
            _fill_down([cells for _, cells, _ in own], column, may_be_blank=True)
    for column in unused:
        _fill_down([cells for _, cells, _ in rows], column, may_be_blank=False)
    shared: dict[OtherCells, OtherCells] = {}  # most rows repeat those above
    for where, cells, titled in rows:
        named = {
            role: cells[columns[0]] if len(columns) == 1 else title(cells[i] for i in columns)
            for role, columns in labels.items()
        }
        others = tuple((name, cells[i]) for i, name in unused.items())
        yield Record(where, cells, titled | named, shared.setdefault(others, others))


def _rows(
    block: Block, headings: list[Heading], missing: set[str], context: Context
) -> Iterator[tuple[str, list[str], dict[str, str]]]:
    """Each row's place, its cells, and what the titles say of it. No column holds `missing`."""
    hints = context.hints
    width = len(block.header.cells) if block.header else len(block.data[0].cells)
    width = max(width, len(headings))
    for index, row in enumerate(block.data):
        # As in a file for gnuplot, a line such as "# hw = 20" can open each part.
        for text in block.above.get(index, []):
            if missing or len(text.text.split()) <= _WORDS_OF_TITLE:
                hints = hints_in(text.text).before(hints)
        where = f"{context.file}, {row.place}"
        cells = _cells(row, block.header, headings, width, where)
        if cells is None:
            context.log.leave_out(where, f"it has {len(row.cells)} of {width} cells")
            continue
        if lacking := sorted(axis for axis in missing if getattr(hints, axis) is None):
            example = {"hw": "hw=20", "nmax": "Nmax=8"}[lacking[0]]
            problem = f"no column holds {lacking[0]}, and no title or file name says {example}"
            raise needs_names(where, problem)
        yield where, cells, _as_cells(hints)


@lru_cache(maxsize=16)
def _as_cells(hints: Hints) -> dict[str, str]:
    said = {role: getattr(hints, role) for role in (*HAMILTONIAN, *AXES)}
    return {role: "" if value is None else str(value) for role, value in said.items()}


def _cells(
    row: Row, header: Row | None, headings: list[Heading], width: int, where: str
) -> list[str] | None:
    if any(as_number(cell) is not None for cell in row.cells[width : width + 1]):
        raise InputError(
            f"{where}: {len(row.cells)} cells stand in a table of {width} columns. "
            "Give each column one cell, and write decimals with a point."
        )
    cells = row.cells
    if row.spans and len(cells) < width:
        if spread := header and under(header, row):
            cells = spread
        elif any(each.role for each in headings[len(cells) :]):
            return None
    return cells + [""] * (width - len(cells))


def _fill_down(rows: list[list[str]], column: int, may_be_blank: bool) -> None:
    """Repeat a label that is written once for its rows, as in merged cells."""
    cells = [row[column] for row in rows]
    given = list(filter(None, cells))
    is_repeated = any(a and a == b for a, b in pairwise(cells))
    # A blank state can also mean the ground state.
    is_repeated |= may_be_blank and len(set(given)) < len(given)
    if any(cells[:1]) and not is_repeated:
        for above, row in pairwise(rows):
            row[column] = row[column] or above[column]
