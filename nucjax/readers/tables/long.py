"""A table with a row for each model space."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from nucjax.errors import InputError
from nucjax.nuclide import parse_nuclide
from nucjax.readers.cells.rows import Row, as_number, is_placeholder, read_number, under
from nucjax.readers.headings import AXES, VALUES, Heading, heading
from nucjax.readers.hints import hints_in
from nucjax.readers.points import Point, checked_space
from nucjax.readers.tables.blocks import Block
from nucjax.readers.tables.long_columns import column_headings, needs_names
from nucjax.readers.values import Context, interpreted, read_value
from nucjax.table import OBSERVABLES

_FILLED_DOWN = ("nucleus", "interaction", "state", *AXES)


def read_long(block: Block, context: Context) -> Iterator[Point]:
    headings = column_headings(block, context)
    value_columns = [(i, each) for i, each in enumerate(headings) if each.role in VALUES]
    columns: dict[tuple[int, Heading], list[Point]] = defaultdict(list)
    for where, cells, named in _filled_down(list(_records(block, headings, context))):
        if not any(cells[i] for i, _ in value_columns):
            context.log.leave_out(where, "it has no value")
        elif point := _point(named, where, headings, context):
            for i, each in value_columns:
                if (value := read_value(cells[i], where, context.log)) is not None:
                    kind = _observable(named.get("observable", ""), each, where)
                    state = each.state or point.state
                    columns[i, kind].append(point._replace(value=value, state=state))
    for (_, kind), points in columns.items():
        yield from interpreted(points, kind, context)


# A row's place, its cells, and those that are no values by their role.
_Record = tuple[str, list[str], dict[str, str]]


def _records(block: Block, headings: list[Heading], context: Context) -> Iterator[_Record]:
    hints = context.hints
    width = len(block.header.cells) if block.header else len(block.data[0].cells)
    width = max(width, len(headings))
    labels = [(i, h.role) for i, h in enumerate(headings) if h.role and h.role not in VALUES]
    missing = set(AXES) - {role for _, role in labels}
    for index, row in enumerate(block.data):
        # As in a file for gnuplot, a line such as "# hw = 20" can open each part.
        for text in block.above.get(index, []) if missing else []:
            hints = hints_in(text.text).before(hints)
        where = f"{context.file}, {row.place}"
        cells = _cells(row, block.header, headings, width, where)
        if cells is None:
            context.log.leave_out(where, f"it has {len(row.cells)} of {width} cells")
            continue
        named = {axis: str(getattr(hints, axis)) for axis in missing}
        if lacking := sorted(axis for axis in missing if getattr(hints, axis) is None):
            example = {"hw": "hw=20", "nmax": "Nmax=8"}[lacking[0]]
            problem = f"no column holds {lacking[0]}, and no title or file name says {example}"
            raise needs_names(where, problem)
        for i, role in labels:
            named[role] = f"{named[role]} {cells[i]}".strip() if role in named else cells[i]
        yield where, cells, named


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


def _filled_down(records: list[_Record]) -> list[_Record]:
    """Repeat a label that is written once for its rows, as in merged cells."""
    for role in _FILLED_DOWN:
        cells = [named.get(role, "") for _, _, named in records]
        given = list(filter(None, cells))
        is_repeated = any(a and a == b for a, b in pairwise(cells))
        # A blank state can also mean the ground state.
        is_repeated |= role == "state" and len(set(given)) < len(given)
        if any(cells[:1]) and not is_repeated:
            for (_, _, above), (_, _, named) in pairwise(records):
                named[role] = named[role] or above[role]
    return records


def _point(
    named: dict[str, str], where: str, headings: list[Heading], context: Context
) -> Point | None:
    """The row's labels and model space, still without a value."""
    nmax, hw = as_number(named["nmax"]), as_number(named["hw"])
    if nmax is None or hw is None:
        axis = "nmax" if nmax is None else "hw"
        context.log.leave_out(where, f"its {axis} is {named[axis][:40]!r}, not a number")
        return None
    if Heading("hw", in_kev=True) in headings:
        hw /= 1000
    interaction = named.get("interaction", context.hints.interaction or "")
    state, limit = named.get("state", ""), named.get("limit", "")
    return Point(
        _nucleus(named, where, context),
        unicodedata.normalize("NFC", interaction),
        "gs" if state.lower() in ("", "gs", "g.s.") else unicodedata.normalize("NFC", state),
        "",
        *checked_space(nmax, hw, where),
        math.nan,
        context.file,
        where,
        math.nan if is_placeholder(limit) else read_number(limit, "limit", where),
    )


def _nucleus(named: dict[str, str], where: str, context: Context) -> str:
    if "nucleus" in named:
        try:
            return named["nucleus"] and _canonical(named["nucleus"])
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    if "z" in named and named.keys() & {"n", "a"}:
        Z, other = (
            int(read_number(named[x], x, where)) for x in ("z", "n" if "n" in named else "a")
        )
        return str(parse_nuclide((Z, other if "n" in named else other - Z), where))
    return str(context.hints.nucleus or "")


@lru_cache(maxsize=256)
def _canonical(nucleus: str) -> str:
    return str(parse_nuclide(nucleus))


def _observable(cell: str, column: Heading, where: str) -> Heading:
    if not cell or column.role != "value":
        return column
    named = heading(cell)
    if named.role not in (*OBSERVABLES, "binding"):
        raise InputError(
            f"{where}: the observable {cell!r} is unknown. Use {', '.join(OBSERVABLES)}."
        )
    return Heading(named.role, column.in_kev or named.in_kev)
