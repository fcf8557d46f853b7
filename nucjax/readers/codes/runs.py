"""One diagonalisation, as a shell-model code reports it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from nucjax.errors import UnknownFormat
from nucjax.nuclide import Nuclide
from nucjax.readers.cells.rows import Row, as_number
from nucjax.readers.cells.text import split_at_spaces
from nucjax.readers.hints import Hints
from nucjax.readers.points import Log, checked_space

_LAWSON = re.compile(r"(?:a_cm|aL)(\d+(?:\.\d+)?)")


class Level(NamedTuple):
    """One eigenvalue. Whatever could not be read is None.

    Attributes:
        values: By observable.
        error: The eigensolver's, in MeV.
        centre_of_mass: The oscillator quanta in the motion of the centre of mass.
    """

    place: str
    J: float | None
    parity: int
    T: float | None
    values: dict[str, float | None]
    error: float | None = 0.0
    centre_of_mass: float | None = None


class Run(NamedTuple):
    """`lawson` is the energy in MeV that each quantum of the centre of mass costs."""

    file: str
    nuclide: Nuclide | None
    interaction: str
    nmax: int
    hw: float
    lawson: float | None
    levels: list[Level]


def described(file: str, own: Hints, named: Hints, levels: list[Level], log: Log) -> Run:
    """The run with what its file says (`own`), and else what its name and folders say."""
    if own.hw and named.hw and abs(own.hw - named.hw) < 0.051:  # a name can round it
        named = named._replace(hw=None)
    for name, inside, outside in zip(Hints._fields, own, named, strict=True):
        if None not in (inside, outside) and inside != outside:
            log.warnings.append(
                f"{file} holds {name} {inside}, which is used, but its name says {outside}."
            )
    hints = own.before(named)
    if hints.nmax is None or hints.hw is None:
        lacking = " and ".join(x for x in ("Nmax", "hw") if getattr(hints, x.lower()) is None)
        raise UnknownFormat(
            f"{file} does not say its {lacking}. Put that in its name, as in 6Li_Nmax4_hw20.res."
        )
    if not levels:
        raise UnknownFormat(f"{file} has no table of energies, so the run was cut off. Rerun it.")
    lawson = _LAWSON.search(PurePath(file).name)
    space = checked_space(hints.nmax, hints.hw, file)
    return Run(
        file, hints.nucleus, hints.interaction or "", *space, lawson and float(lawson[1]), levels
    )


def table_below(
    file: str, lines: Sequence[str], header: int, width: int, log: Log
) -> Iterator[Row]:
    """The numbered rows after the line `header`, to the end of the table or of the file."""
    started = False
    for index in range(header + 1, len(lines)):
        row = split_at_spaces(f"{file}, line {index + 1}", lines[index])
        if not row.cells and not started:
            continue
        if not row.cells or not row.cells[0].isdigit():
            if index == len(lines) - 1 and not lines[index]:
                log.warnings.append(f"{file} ends within a table, so the run may be cut off.")
            return
        if index == len(lines) - 1 or (len(row.cells) < width and not any(lines[index + 1 :])):
            log.leave_out(row.place, "the file is cut off there")
            return
        started = True
        yield row


def numbers_by_name(names: Sequence[str], row: Row) -> dict[str, float | None]:
    """Where cells ran together, no number of the row is sure."""
    if len(row.cells) != len(names):
        return dict.fromkeys(names)
    return dict(zip(names, map(as_number, row.cells), strict=True))
