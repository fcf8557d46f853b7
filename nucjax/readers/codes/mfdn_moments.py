"""The electromagnetic moments and E2 strengths in MFDn's result files. E2 is the protons' part."""

import re
from collections.abc import Iterator, Sequence

from nucjax.readers.cells.rows import as_number
from nucjax.readers.codes.listing import table_below
from nucjax.readers.codes.runs import Level
from nucjax.readers.points import Log

# What a table's header holds in version 15, and then in version 14.
_MAGNETIC = re.compile(r" Seq .* T +(mu|M1 moment) ")
_QUADRUPOLE = re.compile(r" Seq .* T +(Q\(p\)|(?P<after_monopole>\S+ +)E2\(pro,neu\) ?moment)")
_REDUCED_ELEMENTS = re.compile(r" Op .* E2\(p\)")
_STRENGTHS = re.compile(r" Seq .* B\(E2")
_REFERENCE = "Transitions to reference state"
_NOT_COMPUTED, _J_TOLERANCE, _DECIMALS = -99, 0.05, 4


def with_moments(
    file: str, lines: Sequence[str], levels: dict[str, Level], log: Log
) -> list[Level]:
    """`levels`, which are keyed by the column Seq, with what the file has computed for each."""
    tables = _Tables(file, lines, {n: x.J for n, x in levels.items() if x.J is not None}, log)
    found = {"mu": dict(tables.magnetic()), "q": dict(tables.quadrupole())}
    strengths: dict[str, dict[str, float]] = {number: {} for number in levels}
    for initial, final, strength in (*tables.of_reduced_elements(), *tables.strengths()):
        spins = tables.spins[initial], tables.spins[final]
        # A run at M = 0 has no magnetic moments, and no E2 between an even and an odd J.
        is_hidden = not found["mu"] and round(2 * spins[0]) % 2 == 0 and round(sum(spins)) % 2
        if initial != final and not is_hidden:
            strengths[initial][levels[final].place] = strength
    return [
        level._replace(
            moments={name: own[number] for name, own in found.items() if number in own},
            strengths=strengths[number],
        )
        for number, level in levels.items()
    ]


class _Tables:
    """`spins` has each level's J by its Seq."""

    def __init__(self, file: str, lines: Sequence[str], spins: dict[str, float], log: Log) -> None:
        self._file, self._lines, self.spins, self._log = file, lines, spins, log

    def magnetic(self) -> Iterator[tuple[str, float]]:
        """The four orbital and spin terms behind a moment add up to J, where it was computed."""
        for index, _ in self._headers(_MAGNETIC):
            for number, values in self._rows_after("T", index):
                J = self.spins[number]
                if len(values) >= 5 and J > 0.25 and abs(sum(values[1:5]) - J) < _J_TOLERANCE:
                    yield number, values[0]

    def quadrupole(self) -> Iterator[tuple[str, float]]:
        for index, header in self._headers(_QUADRUPOLE):
            for number, values in self._rows_after("T", index):
                parts = values[2:] if header["after_monopole"] else values
                if self.spins[number] > 0.75 and _is_computed(parts):
                    yield number, parts[0]

    def of_reduced_elements(self) -> Iterator[tuple[str, str, float]]:
        """Version 15 gives <f||E2||i>, and B(E2; i -> f) is its square over 2 J_i + 1."""
        for index, _ in self._headers(_REDUCED_ELEMENTS):
            for row in table_below(self._file, self._lines, index, 0, self._log):
                if not _is_computed(parts := _numbers(row.cells[7:])):
                    continue
                pair = row.cells[0], row.cells[4]
                for initial, final in (pair, pair[::-1]) if self.spins.keys() >= {*pair} else ():
                    strength = parts[0] ** 2 / round(2 * self.spins[initial] + 1)
                    yield initial, final, round(strength, _DECIMALS)

    def strengths(self) -> Iterator[tuple[str, str, float]]:
        """Version 14 gives B(E2) to and from the reference state above each table."""
        reference = ""
        for index, line in enumerate(self._lines):
            if _REFERENCE in line:
                rows = table_below(self._file, self._lines, index, 0, Log())
                reference = next((row.cells[0] for row in rows), "")
            elif reference in self.spins and _STRENGTHS.search(line):
                for number, values in self._rows_after("Eabs", index):
                    if len(values) == 4 and _is_computed(values[:2]):
                        yield number, reference, values[2]
                        yield reference, number, values[3]

    def _headers(self, pattern: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
        return ((i, found) for i, line in enumerate(self._lines) if (found := pattern.search(line)))

    def _rows_after(self, name: str, header: int) -> Iterator[tuple[str, list[float]]]:
        """Each level's numbers to the right of the column `name`."""
        names = self._lines[header].lstrip("# ").split()
        for row in table_below(self._file, self._lines, header, 0, self._log):
            if name in names and row.cells[0] in self.spins:
                cells = row.cells[names.index(name) + 1 :]
                if any("*" in cell for cell in cells):
                    self._log.leave_out(row.place, "a number has overflowed its column")
                yield row.cells[0], _numbers(cells)


def _numbers(cells: list[str]) -> list[float]:
    """None at all where one cannot be read, as its neighbours may have run into it."""
    numbers = [number for cell in cells if (number := as_number(cell)) is not None]
    return numbers if len(numbers) == len(cells) else []


def _is_computed(parts: list[float]) -> bool:
    """Of the protons' and the neutrons' part. MFDn writes zeros for what it has skipped."""
    return len(parts) == 2 and any(parts) and _NOT_COMPUTED not in parts
