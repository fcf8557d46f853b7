"""A user's force, from a table of matrix elements between relative oscillator states."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nucjax.errors import InputError
from nucjax.readers.cells.files import as_sheets, load
from nucjax.readers.cells.rows import Row, Sheet, read_number
from nucjax.solver.basis.channel import Channel, channels_up_to
from nucjax.solver.forces.finite_matrix import ListedForce
from nucjax.solver.forces.momentum import mesh_size

MOST_QUANTA, LARGEST_J, LOWEST_HW, HIGHEST_HW = 200, 20, 1, 200
_COLUMNS = ("s", "j", "l1", "n1", "l2", "n2", "value")
_HW = re.compile(r"\b(?:hw|hbar ?omega|ħω)\s*[=:]?\s*(\S+)(?: ([kG]?eV))?", re.IGNORECASE)
_PAIRS = {"pp": ("pp",), "np": ("np",), "pn": ("np",), "nn": ("nn",), "": ("np", "pp", "nn")}
_LARGEST_MEV = 1e5

# By (l1, n1, l2, n2), each value with its place in the file.
Elements = dict[tuple[int, ...], tuple[float, str]]


@dataclass(frozen=True, eq=False)
class FileForce(ListedForce):
    name: str
    hw: float
    quanta: int
    elements: dict[tuple[Channel, str], Elements]
    largest_momentum: float
    fewest_momenta: int
    largest_j: int

    def listed(self, channel: Channel, charge: str) -> np.ndarray:
        elements = self.elements.get((channel, charge), {})
        return np.reshape([(*key, value) for key, (value, _) in elements.items()], (-1, 5))


def read_force(path: str) -> FileForce:
    sheet, *others = as_sheets(path, load(path))
    if others:
        raise InputError(f"{path} has several sheets. Keep only the one with the force.")
    hw, elements = _frequency(sheet), _elements(sheet)
    for (channel, _), listed in elements.items():
        _check_symmetric(listed, sheet.name)
        if absent := [x for x in _PAIRS[""] if channel.t and (channel, x) not in elements]:
            raise InputError(
                f"{sheet.name}, {next(iter(listed.values()))[1]}: this wave is not given for "
                f"{absent[0]} pairs. Add it, or leave pair empty for all three."
            )
    _check_whole(elements, sheet)
    quanta = max(
        2 * x[i + 1] + x[i] for listed in elements.values() for x in listed for i in (0, 2)
    )
    length = np.sqrt(2 * ListedForce.hbar2_over_m / hw)
    momentum = max(8.0, float(np.ceil((np.sqrt(2 * quanta + 3) + 3) / length)))
    size, largest_j = mesh_size(momentum, 100, length, quanta), max(c.j for c, _ in elements)
    name = re.sub(r"(\.[a-z]\w*)+$", "", Path(path).name, flags=re.IGNORECASE)
    return FileForce(name, hw, quanta, elements, momentum, size, largest_j)


def _frequency(sheet: Sheet) -> float:
    for row in sheet.rows:
        # A decimal comma may have split the number into two cells.
        text = row.text if row.spans else ",".join(filter(None, row.cells))
        if row.is_comment and (found := _HW.search(text)):
            where = f"{sheet.name}, {row.place}"
            hw = read_number(found[1].rstrip(",;."), "hw", where)
            if found[2] or not LOWEST_HW <= hw <= HIGHEST_HW:
                raise InputError(f"{where}: give hw in MeV, from {LOWEST_HW} to {HIGHEST_HW}.")
            return hw
    raise InputError(
        f"{sheet.name} does not give its oscillator energy. Add a first line such as: # hw = 25"
    )


def _elements(sheet: Sheet) -> dict[tuple[Channel, str], Elements]:
    elements: dict[tuple[Channel, str], Elements] = defaultdict(dict)
    header: list[str] = []
    for row in sheet.rows:
        names = [re.sub(r"\s*[(\[]mev[)\]]|_", "", cell.lower()) for cell in row.cells]
        if set(names) >= set(_COLUMNS):
            header = names
            if unknown := set(header) - {*_COLUMNS, "pair", ""}:
                raise InputError(f"{sheet.name}, {row.place}: delete the column {unknown.pop()!r}.")
        elif header and not row.is_comment and any(row.cells):
            _add(elements, header, row, f"{sheet.name}, {row.place}")
    if not elements:
        raise InputError(
            f"{sheet.name} holds no force. It needs the header {','.join(_COLUMNS)}, and a row for "
            "each matrix element in MeV."
        )
    return dict(elements)


def _add(
    elements: dict[tuple[Channel, str], Elements], header: list[str], row: Row, where: str
) -> None:
    if any(row.cells[len(header) :]):
        raise InputError(f"{where} has more cells than the header. Check its decimal commas.")
    cells = dict(zip(header, row.cells, strict=False))
    *numbers, value = (read_number(cells.get(name, ""), name, where) for name in _COLUMNS)
    s, j, l1, n1, l2, n2 = map(int, numbers)
    channel, pair = Channel(s, j, (l1 + s + 1) % 2), cells.get("pair", "").lower()
    is_whole = all(x >= 0 and x.is_integer() for x in numbers)
    if not (is_whole and s <= 1 and l1 in channel.waves and l2 in channel.waves):
        raise InputError(
            f"{where}: these quantum numbers are impossible. All are whole and start at 0, s is 0 "
            "or 1, and l1 and l2 have one parity and couple with s to j."
        )
    if j > LARGEST_J or max(2 * n1 + l1, 2 * n2 + l2) > MOST_QUANTA or abs(value) > _LARGEST_MEV:
        raise InputError(
            f"{where} is past the limits of j = {LARGEST_J}, 2n + l = {MOST_QUANTA} and "
            f"{_LARGEST_MEV:g} MeV. Delete or correct it."
        )
    if pair not in _PAIRS or (pair in ("pp", "nn") and not channel.t):
        choices = "pp, np or nn" if channel.t else "np, as this wave has isospin 0"
        raise InputError(f"{where}: pair is {pair[:40]!r}. Give {choices}.")
    for charge in _PAIRS[pair] if channel.t else ["np"]:
        other, place = elements[channel, charge].setdefault((l1, n1, l2, n2), (value, row.place))
        if other != value:
            raise InputError(f"{where} repeats the element of {place}. Delete one of the two.")


def _check_symmetric(listed: Elements, file: str) -> None:
    """Each element stands once, or else each stands with its equal transpose."""
    mirrors = {key: listed.get((*key[2:], *key[:2])) for key in listed if key[:2] != key[2:]}
    for key, mirror in mirrors.items() if any(mirrors.values()) else ():
        (value, place), (other, other_place) = listed[key], mirror or (0.0, "no line")
        if abs(value - other) > 1e-6 + 1e-5 * abs(value):
            raise InputError(
                f"{file}, {place}: the matrix is not symmetric. This element is {value:g}, and its "
                f"transpose {other:g} ({other_place}). Correct it, or list one triangle only."
            )


def _check_whole(elements: dict[tuple[Channel, str], Elements], sheet: Sheet) -> None:
    """Absent elements are zero, so a file that was cut off shows only in how it ends."""
    rows = [row for row in sheet.rows if not row.is_comment]
    cut = f"{sheet.name}, {rows[-1].place}: the file seems cut off, as"
    decimals = [len(row.cells[-1].partition(".")[2]) for row in rows[-2:]]
    if sheet.ends_in_line and decimals[-1] < decimals[0]:
        raise InputError(f"{cut} its last number is short. If it is whole, end the line.")
    cure = "If that is zero, list it with the value 0."
    ending = (x for x in elements.values() if rows[-1].place in (place for _, place in x.values()))
    last = next(ending, {})
    for l, n in sorted({state for key in last for state in (key[:2], key[2:])}):
        if (l, n, l, n) not in last:
            raise InputError(
                f"{cut} its last wave has no diagonal element for l={l}, n={n}. {cure}"
            )
    present, top = {channel for channel, _ in elements}, max(c.j for c, _ in elements)
    absent = [c for c in channels_up_to(top + 1) if c.j <= top and c not in present]
    if absent and absent[0].j == top:
        wave = f"s={absent[0].s}, j={top}, l={absent[0].waves[0]}"
        raise InputError(f"{cut} it has no element for {wave}. {cure}")
