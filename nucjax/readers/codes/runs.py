"""One diagonalisation as a shell-model code reports it, and what the readers of all codes share."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

from nucjax.errors import UnknownFormat
from nucjax.nuclide import Nuclide
from nucjax.readers.cells.rows import Row, as_number, split_at_spaces
from nucjax.readers.hints import Hints, hints_in_path
from nucjax.readers.points import Log, checked_space
from nucjax.readers.quantum_numbers import natural_parity

# Twice each J that a run can hold.
ALL_SPINS = frozenset(range(100))

_LAWSON = re.compile(r"(?<![A-Za-z])(?:a_?cm|aL)(\d+(?:\.\d+)?)")
# The scripts that run MFDn count natural-orbital iterations from no0, the oscillator run.
_NATURAL_ORBITALS = re.compile(r"nat_?orb(?!.*[-_.]no0+(?!\d))", re.IGNORECASE)
_OTHER_BASIS = re.compile(r"-(CS|LAG)-\d")
_OTHER_TRUNCATION = re.compile(r"WTmax|[-_](?i:fci)(?![A-Za-z])")


class Eigenstate(NamedTuple):
    """One level as one run has computed it. Whatever could not be read is None.

    Attributes:
        values: The energy and the radii, by observable.
        error: The eigensolver's, in MeV.
        centre_of_mass: The oscillator quanta in the motion of the centre of mass.
        moments: `q` and `mu`, where they were computed.
        strengths: From this level to others of its run, by the observable and their `place`.
    """

    place: str
    J: float | None
    parity: int | None
    T: float | None
    values: dict[str, float | None]
    error: float | None = 0.0
    centre_of_mass: float | None = None
    moments: Mapping[str, float] = {}
    strengths: Mapping[tuple[str, str], float] = {}

    @property
    def energy(self) -> float | None:
        return self.values["energy"]

    @property
    def is_spurious(self) -> bool:
        return (self.centre_of_mass or 0) > 0.5


class CodeRun(NamedTuple):
    """The levels of one model space, from the lowest up.

    Attributes:
        lawson: The energy in MeV that each quantum of the centre of mass costs, if that is known.
        spins: Twice each J that it can hold.
        prints_spins: False for a run that gives energies alone.
    """

    file: str
    nuclide: Nuclide | None
    interaction: str
    nmax: int
    hw: float
    lawson: float | None
    levels: list[Eigenstate]
    spins: frozenset[int] = ALL_SPINS
    prints_spins: bool = True

    @property
    def has_natural_parity(self) -> bool:
        parities = {level.parity for level in self.levels} - {None}
        if self.nuclide and parities:
            return parities == {natural_parity(self.nuclide)}
        return self.nmax % 2 == 0


def spins_from(twice_m: float) -> frozenset[int]:
    """A run at one M holds no J below it."""
    return frozenset(twice for twice in ALL_SPINS if twice >= abs(twice_m))


def run_name(file: str) -> str:
    """The file's name, with its folders if it is one such as mfdn.res."""
    path = PurePath(file)
    return path.name if re.search(r"\d", path.name) else "/".join(path.parts[-4:])


def in_natural_orbitals(file: str) -> UnknownFormat:
    return UnknownFormat(
        f"{file} is a run in natural orbitals, which converge unlike an oscillator basis. "
        "Give oscillator runs."
    )


def not_truncated_by_nmax(file: str) -> UnknownFormat:
    return UnknownFormat(
        f"{file} is no Nmax truncation, and other truncations converge differently. "
        "Give runs that hold every configuration up to Nmax."
    )


def of_unknown_parities(file: str) -> UnknownFormat:
    return UnknownFormat(
        f"{file} holds both parities and does not say which level has which. "
        "CodeRun each parity on its own."
    )


def described(file: str, own: Hints, levels: list[Eigenstate], log: Log) -> CodeRun:
    """The run with what its file says (`own`), and else what its name and folders say."""
    name, named = run_name(file), hints_in_path(file)
    if _NATURAL_ORBITALS.search(name):
        raise in_natural_orbitals(file)
    if _OTHER_BASIS.search(name):
        raise UnknownFormat(f"{file} is named as a run in another basis. Give oscillator runs.")
    if _OTHER_TRUNCATION.search(name):
        raise not_truncated_by_nmax(file)
    hints = own.before(named)
    if hints.nmax is None or hints.hw is None:
        lacking = " and ".join(x for x in ("Nmax", "hw") if getattr(hints, x.lower()) is None)
        raise UnknownFormat(
            f"{file} does not say its {lacking}. Put that in its name, as in 6Li_Nmax4_hw20.res."
        )
    if not levels:
        raise UnknownFormat(f"{file} has no table of energies, so the run was cut off. Rerun it.")
    log.warnings += [
        f"{file} holds {what} {inside}, which is used, but its name says {outside}."
        for what, inside, outside in own.differences(named)
    ]
    lawson = float(found[1]) if (found := _LAWSON.search(name)) else None
    space = checked_space(hints.nmax, hints.hw, file)
    return CodeRun(file, hints.nucleus, hints.interaction or "", *space, lawson, levels)


def largest_space(quanta: float, nuclide: Nuclide, parity: int) -> int:
    """The Nmax of one parity within so many quanta: even for the natural one, else odd."""
    return int(quanta - (quanta + (parity != natural_parity(nuclide))) % 2)


def split_by_parity(run: CodeRun) -> Iterator[CodeRun]:
    """A run of both parities is one at an even Nmax and one at an odd."""
    assert run.nuclide
    for parity in {level.parity for level in run.levels} - {None} or {None}:
        nmax = largest_space(run.nmax, run.nuclide, parity) if parity else run.nmax
        yield run._replace(nmax=nmax, levels=[x for x in run.levels if x.parity in (parity, None)])


def table_below(
    file: str,
    lines: Sequence[str],
    header: int,
    width: int,
    log: Log,
    between: re.Pattern[str] | None = None,
) -> Iterator[Row]:
    """The numbered rows after the line `header`, to the end of the table or of the file.

    Lines that match `between` are part of the table, but no rows of it.
    """
    started, last = False, len(lines) - 1
    for index in range(header + 1, len(lines)):
        row = split_at_spaces(f"{file}, line {index + 1}", lines[index])
        is_between = between and index < last and between.match(lines[index])
        if is_between or not (row.cells or started):
            continue
        if not row.cells or not row.cells[0].isdigit():
            if index == last and not lines[index] and lines[index - 1].strip():
                log.warnings.append(f"{file} ends within a table, so the run may be cut off.")
            return
        if index == last or (len(row.cells) < width and not any(lines[index + 1 :])):
            log.leave_out(row.place, "the file is cut off there")
            return
        started = True
        yield row


def numbers_by_name(names: Sequence[str], row: Row) -> dict[str, float | None]:
    """Where cells ran together, no number of the row is sure."""
    if len(row.cells) != len(names):
        return dict.fromkeys(names)
    return dict(zip(names, map(as_number, row.cells), strict=True))
