"""A table with a row for each model space."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from nucjax.errors import InputError
from nucjax.nuclide import parse_nuclide
from nucjax.readers.cells.rows import Row, as_number, is_placeholder, read_number, under
from nucjax.readers.hints import Hints, hints_in
from nucjax.readers.points import OtherCells, Point, checked_space
from nucjax.readers.quantum_numbers import level_label, parse_level
from nucjax.readers.spelling import (
    ENERGY,
    LENGTH,
    as_label,
    is_usual,
    power_of_ten,
    scaled,
    state_label,
    unit_name,
)
from nucjax.readers.tables.blocks import Block
from nucjax.readers.tables.columns import column_headings, error_columns, needs_names
from nucjax.readers.tables.headings import AXES, VALUES, Heading, axis_label, heading
from nucjax.readers.tables.values import Context, interpreted, with_error, with_value
from nucjax.table import (
    ARROW,
    HAMILTONIAN,
    LARGEST_RADIUS_FM,
    MOMENTS,
    OBSERVABLES,
    RADII,
    STATE,
    UNITS,
    title,
)

_WORDS_OF_TITLE = 5  # a longer line among the rows is a remark


class _Line(NamedTuple):
    """`named` has the cells that are no values by their role, and what titles add to them."""

    where: str
    cells: list[str]
    named: dict[str, str]
    others: OtherCells


def read_long(block: Block, context: Context) -> Iterator[Point]:
    headings = column_headings(block, context)
    value_columns = {i: each for i, each in enumerate(headings) if each.role in VALUES}
    units = {each.role: each.unit for each in headings}
    if (hw_power := power_of_ten(units.get("hw", ""), ENERGY)) is None:
        raise InputError(
            f"{context.file}: nucjax cannot convert hw from {units['hw']!r}. Give it in {ENERGY}."
        )
    columns: dict[tuple[int, Heading], list[Point]] = defaultdict(list)
    errors = error_columns(headings, context.file, context.log)
    unknown: dict[str, str] = {}
    for line in _lines(block, headings, context):
        where, cells, named, _ = line
        observable, unit = named.get("observable", ""), named.get("unit", "")
        kinds = {i: _kind(each, observable, unit) for i, each in value_columns.items()}
        if not all(kind.role for kind in kinds.values()):
            unknown.setdefault(observable, where)
        elif not any(cells[i] for i in kinds):
            context.log.leave_out(where, "it has no value")
        elif space := _point(line, hw_power, context):
            limits = _limits(line, kinds, units.get("limit", ""), context)
            for i, kind in kinds.items():
                if point := with_value(space, cells[i], context.log):
                    point = with_error(point, cells[errors[i]]) if i in errors else point
                    columns[i, kind].append(
                        point._replace(limit=limits[i]) if i in limits else point
                    )
    _report(unknown, context)
    for (i, kind), points in columns.items():
        error_unit = headings[errors[i]].unit if i in errors else ""
        yield from interpreted(points, kind, context, error_unit)


@lru_cache(maxsize=4096)
def _kind(column: Heading, observable: str, unit: str) -> Heading:
    """The column's heading, with what the row's observable and unit add. No role if unknown."""
    unit = "" if is_placeholder(unit) else unit_name(unit.strip("[]() "))
    if not observable or column.role != "value":
        # Beside an energy and a radius, one column of units is the energy's.
        is_of_energy = column.role in (*RADII, *MOMENTS) and power_of_ten(unit, ENERGY) is not None
        return column._replace(unit=column.unit or ("" if is_of_energy else unit))
    named = heading(observable)
    if named.role not in VALUES[1:]:
        return Heading()
    # A heading such as "value [MeV or fm]" speaks for several observables.
    return named._replace(unit=unit or named.unit or ("" if is_usual(column.unit) else column.unit))


def _report(unknown: dict[str, str], context: Context) -> None:
    """Each observable that is not read, with its first row."""
    if others := [name for name in unknown if name.lower() in UNITS]:
        context.log.remarks.append(
            f"{context.file}: not read, as nucjax does not extrapolate them: {', '.join(others)}."
        )
    context.log.warnings += [
        f"{where}: the observable {name[:40]!r} is unknown, so its rows are left out. "
        f"nucjax reads {', '.join(OBSERVABLES)}."
        for name, where in unknown.items()
        if name not in others
    ]


def _point(line: _Line, hw_power: int, context: Context) -> Point | None:
    """The row's labels and model space, still without a value."""
    where, _, named, others = line
    nmax, hw = axis_label(named["nmax"]), axis_label(named["hw"])
    if nmax is None or hw is None:
        axis = "nmax" if nmax is None else "hw"
        context.log.leave_out(where, f"its {axis} is {named[axis][:40]!r}, not a number")
        return None
    nucleus = _nucleus(named, where)
    state, level, fault = _state_and_level(named.get("state", ""), named.get("level", ""), nucleus)
    return Point(
        nucleus,
        as_label(named["interaction"]),
        state,
        "",
        *checked_space(nmax.number, scaled(hw.number, hw_power), where),
        math.nan,
        context.file,
        where,
        level,
        fault=fault and f"{where}: {fault}",
        others=others,
    )


@lru_cache(maxsize=4096)
def _state_and_level(state: str, level: str, nucleus: str) -> tuple[str, str, str | None]:
    """Both labels in the tidy table's spelling, and what is wrong with the level."""
    if is_placeholder(level):
        return state_label(state), "", None
    ends, states = state_label(level).split(ARROW), state_label(state).split(ARROW)
    numbers = [each for each in map(parse_level, ends) if each]
    if len(numbers) < len(ends):  # any other text is a state, or tells two of them apart
        return state_label(level if ends == states else title([state, level])), "", None
    nuclide, fault = parse_nuclide(nucleus) if nucleus else None, None
    # A beta decay ends in another nucleus, whose isospin can be lower.
    own = [numbers[0], *(each._replace(T=None) for each in numbers[1:])]
    if nuclide and not all(each.fits(nuclide) for each in own):
        example = "3/2-1 or 1/2-1 T=3/2" if nuclide.A % 2 else "2+1 or 0+1 T=2"
        fault = f"{nucleus} has no level {level}. Give J and T undoubled, as in {example}."
    if state and len(states) > len(ends):  # of one end of a transition, and it is unknown which
        return state_label(state), "", fault
    state = state_label(state) if state and len(states) == len(ends) else ""
    # The state 1+2 says more than the level 1+.
    named = parse_level(state)
    if named and named[:2] == numbers[0][:2] and level.endswith(("+", "-")):
        ends = [state]
    return state, ARROW.join(level_label(end, nuclide) for end in ends), fault


def _limits(
    line: _Line, kinds: dict[int, Heading], unit: str, context: Context
) -> dict[int, float]:
    """The row's limit, for the one column that it can belong to and in that column's unit."""
    cell = line.named.get("limit", "")
    if is_placeholder(cell):
        return {}
    limit, owners = read_number(cell, "limit", line.where), list(kinds)
    owners = [i for i in owners if kinds[i].role not in MOMENTS] or owners
    if len(owners) > 1 and not any(kind.role == "binding" for kind in kinds.values()):
        is_radius = 0 < limit < LARGEST_RADIUS_FM
        owners = [i for i in owners if (kinds[i].role in (*RADII, "radius")) == is_radius]
    if len(owners) != 1:
        context.log.leave_out(
            f"{context.file}: limit",
            "it is unclear which column it belongs to. Give each value and its limit a row",
        )
        return {}
    (owner,) = owners
    for tidy_unit in (ENERGY, LENGTH, *map(UNITS.__getitem__, MOMENTS)) if unit else ():
        own, wanted = (power_of_ten(x, tidy_unit) for x in (unit, kinds[owner].unit))
        if own is not None and wanted is not None:
            return {owner: scaled(limit, own - wanted)}
    return {owner: limit}


def _nucleus(named: dict[str, str], where: str) -> str:
    if counts := {x: int(read_number(named[x], x, where)) for x in "zna" if x in named}:
        Z = counts["z"]
        return str(parse_nuclide((Z, counts["a"] - Z if "a" in counts else counts["n"]), where))
    try:
        return named["nucleus"] and _canonical(named["nucleus"])
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


@lru_cache(maxsize=256)
def _canonical(nucleus: str) -> str:
    return str(parse_nuclide(nucleus))


def _lines(block: Block, headings: list[Heading], context: Context) -> Iterator[_Line]:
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
        yield _Line(where, cells, titled | named, shared.setdefault(others, others))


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
