"""MFDn's result files, of versions 14 and 15. Their E2 moments and strengths are the protons'."""

import re
from collections.abc import Iterator, Sequence

from nucjax.errors import UnknownFormat
from nucjax.nuclide import parse_nuclide
from nucjax.readers.cells.rows import Row, as_number
from nucjax.readers.codes import runs
from nucjax.readers.codes.runs import CodeRun, Eigenstate, numbers_by_name, table_below
from nucjax.readers.hints import Hints
from nucjax.readers.points import Log
from nucjax.readers.quantum_numbers import natural_parity
from nucjax.table import STRENGTHS

MARK = re.compile(r"^ *(\[MFDn\]|\[Basis\]|OUTPUT from MFD)", re.MULTILINE)

# Version 15's form, and then version 14's.
_PARAMETERS = {
    "Z": r"Nprotons *= *(\S+)|\(and neutrons\) +(\S+)",
    "N": r"Nneutrons *= *(\S+)|\(and neutrons\) +\S+ +(\S+)",
    "nmin": r"Nmin *= *(\S+)|above minimal conf +(\S+)",
    "nmax": r"Nmax *= *(\S+)|above minimal conf +\S+ +to +(\S+)",
    "step": r"DeltaN *= *(\S+)",
    "weight": r"WTmax *= *(\S+)",
    "hw": r"hbomeg *= *(\S+)|hbar-omega +(\S+)",
    "2M": r"TwoMj *= *(\S+)",
    "parity": r"parity *= *(\S+)",
    "lambda": r"lambda_Hcm +(\S+)",
}
# Older files of version 14 have other names for some columns.
_OLDER_NAMES = {"p": "NP", "rms(p)": "r(p)", "rms(n)": "r(n)", "rms(mass)": "r(mass)"}
_RADII = {"r(p)": "rp", "r(n)": "rn", "r(matter)": "rm", "r(mass)": "rm"}
_M_IN_NAME = re.compile(r"(?<![A-Za-z])(?:Mj(?P<M>-?\d+(?:\.\d)?)|(?:MM|mmj)(?P<twice>-?\d+))")
_BOTH_PARITIES_IN_NAME = re.compile(r"Nmax\d+x")
# In an oscillator basis the centre of mass separates, to the eigensolver's precision.
_SEPARATED = 1e-5

# What a table's header holds in version 15, and then in version 14.
_MAGNETIC = re.compile(r" Seq .* T +(mu|M1 moment) ")
_QUADRUPOLE = re.compile(r" Seq .* T +(Q\(p\)|(?P<after_monopole>\S+ +)E2\(pro,neu\) ?moment)")
_REDUCED_ELEMENTS = {"be2": re.compile(r" Op .* E2\(p\)"), "bm1": re.compile(r" Op .* M1 ")}
_TO_REFERENCE = {"be2": re.compile(r" Seq .* B\(E2"), "bm1": re.compile(r" Seq .* B\(M1")}
# The parts that it prints of each operator: of protons and neutrons, and for M1 of orbit and spin.
_PARTS = {"be2": 2, "bm1": 4}
_REFERENCE = "Transitions to reference state"
_NOT_COMPUTED, _J_TOLERANCE, _DECIMALS = -99, 0.05, 4


def read_mfdn(file: str, text: str, log: Log) -> list[CodeRun]:
    lines, name = text.split("\n"), runs.run_name(file)
    head, has_results, _ = text.partition(" Seq ")
    found = {key: _parameter(head, pattern) for key, pattern in _PARAMETERS.items()}
    Z, N, nmin, nmax = found["Z"], found["N"], found["nmin"] or 0, found["nmax"]
    if nmin > 1 or (nmax is None and (found["weight"] or (Z and has_results))):
        raise runs.not_truncated_by_nmax(file)
    if Z is None or N is None or nmax is None:
        raise UnknownFormat(
            f"{file} ends before its model space, so the run was cut off. Rerun it."
        )
    nuclide = parse_nuclide((int(Z), int(N)), file)
    natural = natural_parity(nuclide)
    has_both = found["parity"] == 0 or found["step"] == 1 or _BOTH_PARITIES_IN_NAME.search(name)
    parity = int(found["parity"] or (0 if has_both else natural * (-1) ** int(nmax))) or None

    levels = _levels(file, lines, parity, natural, log)
    levels = _with_centre_of_mass(levels, _operators(head), _operator_rows(lines), nmax)
    quanta = (levels[0].centre_of_mass or 0) if levels else 0
    if found["hw"] is None and ("for oscillator basis" in text or _SEPARATED < quanta < 0.1):
        raise runs.in_natural_orbitals(file)
    run = runs.described(file, Hints(nuclide, nmax=nmax, hw=found["hw"] or None), levels, log)
    if has_both and not any(level.parity for level in levels):
        raise runs.of_unknown_parities(file)
    if found["lambda"] is not None:
        run = run._replace(lawson=found["lambda"] * run.hw)
    twice_m = _twice_m(name) if found["2M"] is None else found["2M"]
    return list(runs.split_by_parity(run._replace(spins=runs.spins_from(twice_m))))


def _parameter(head: str, pattern: str) -> float | None:
    match = re.search(rf"(?<!\w)(?:{pattern})\s", head)
    return as_number(next(filter(None, match.groups()))) if match else None


def _twice_m(name: str) -> float:
    found = _M_IN_NAME.search(name)
    return 0 if not found else 2 * float(found["M"]) if found["M"] else float(found["twice"])


def _names(header: str) -> list[str]:
    return [_OLDER_NAMES.get(name, name) for name in header.lstrip("# ").split()]


def _levels(
    file: str, lines: Sequence[str], parity: int | None, natural: int, log: Log
) -> list[Eigenstate]:
    """`parity` is that of the run, for a file without the column NP."""
    headers = {i: _names(line) for i, line in enumerate(lines) if " Seq " in line}

    def table(*wanted: str) -> dict[str, tuple[Row, dict[str, float | None]]]:
        for index, names in headers.items():
            if set(wanted) <= set(names):
                rows = table_below(file, lines, index, len(names), log)
                return {row.cells[0]: (row, numbers_by_name(names, row)) for row in rows}
        return {}

    energies = table("Eabs", "Error") or table("Eabs", "E-Eref")
    radii = energies if any("r(p)" in x for _, x in energies.values()) else table("r(p)")
    if energies and not radii:
        log.warnings.append(f"{file} has no radii, so the run may be cut off.")
    levels = {}
    for number, (row, cells) in energies.items():
        sizes = radii[number][1] if number in radii else {}
        values = {"energy": cells["Eabs"]} | {_RADII[x]: sizes[x] for x in sizes if x in _RADII}
        J, error = cells.get("J-full", cells.get("J")), cells.get("Error", 0.0)
        if "NP" in cells:
            parity = None if cells["NP"] is None else -natural if cells["NP"] else natural
        levels[number] = Eigenstate(row.place, J, parity, cells.get("T"), values, error)
    return _with_moments(file, lines, levels, log)


def _operators(head: str) -> list[str]:
    """The files behind the table of two-body observables. That of the radii has no column there."""
    listed = re.findall(r"TBMEfile\((\S+)\) *= *(\S+)", head)
    names = [name for number, name in listed if number != "1"]
    older = re.findall(r"TBME binary file +(\S+)", head.partition("INPUT: read in")[2])
    return [name.lower() for name in names or older[1:]]


def _operator_rows(lines: Sequence[str]) -> list[list[float | None]]:
    for index, line in enumerate(lines):
        is_header = "TBME file names of observables" in line or "additional Two-Body" in line
        if is_header and "T" in (names := _names(line)):
            rows = table_below("", lines, index, 0, Log())
            return [list(map(as_number, row.cells[names.index("T") + 1 :])) for row in rows]
    return []


def _with_centre_of_mass(
    levels: list[Eigenstate], operators: list[str], rows: list[list[float | None]], nmax: float
) -> list[Eigenstate]:
    """Some builds scramble this table, so it counts only where it makes sense as a whole."""

    def column(ending: str) -> list[float | None]:
        for i, name in enumerate(operators):
            if name.endswith(ending):
                return [row[i] if i < len(row) else None for row in rows]
        return []

    quanta = column("ncm.bin")
    energies = zip(column("-h.bin"), (level.energy for level in levels), strict=False)
    if (
        len(quanta) != len(levels)
        or not all(each is not None and -0.01 < each < nmax + 0.01 for each in quanta)
        or any(a is not None and b is not None and abs(a - b) > 0.01 for a, b in energies)
    ):
        return levels
    return [level._replace(centre_of_mass=x) for level, x in zip(levels, quanta, strict=True)]


def _with_moments(
    file: str, lines: Sequence[str], levels: dict[str, Eigenstate], log: Log
) -> list[Eigenstate]:
    """`levels`, which are keyed by the column Seq, with what the file has computed for each."""
    tables = _MomentTables(file, lines, {n: x.J for n, x in levels.items() if x.J is not None}, log)
    found = {"mu": dict(tables.magnetic()), "q": dict(tables.quadrupole())}
    strengths: dict[str, dict[tuple[str, str], float]] = {number: {} for number in levels}
    for name in _PARTS:
        for initial, final, strength in (
            *tables.of_reduced_elements(name),
            *tables.strengths(name),
        ):
            spins = tables.spins[initial], tables.spins[final]
            # A run at M = 0 has no magnetic moments, and no strength where Ji + Jf + rank is odd.
            is_m_zero = not found["mu"] and round(2 * spins[0]) % 2 == 0
            if initial != final and not (is_m_zero and round(sum(spins) + STRENGTHS[name]) % 2):
                strengths[initial][name, levels[final].place] = strength
    return [
        level._replace(
            moments={name: own[number] for name, own in found.items() if number in own},
            strengths=strengths[number],
        )
        for number, level in levels.items()
    ]


class _MomentTables:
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

    def of_reduced_elements(self, name: str) -> Iterator[tuple[str, str, float]]:
        """Version 15 gives <f||O||i>, and B(i -> f) is its square over 2 J_i + 1."""
        for index, _ in self._headers(_REDUCED_ELEMENTS[name]):
            for row in table_below(self._file, self._lines, index, 0, self._log):
                parts = _numbers(row.cells[7:])
                # M1 has the sum of its parts before them.
                if not _is_computed(parts[name == "bm1" :], _PARTS[name]):
                    continue
                pair = row.cells[0], row.cells[4]
                for initial, final in (pair, pair[::-1]) if self.spins.keys() >= {*pair} else ():
                    strength = parts[0] ** 2 / round(2 * self.spins[initial] + 1)
                    yield initial, final, round(strength, _DECIMALS)

    def strengths(self, name: str) -> Iterator[tuple[str, str, float]]:
        """Version 14 gives them to and from the reference state above each table."""
        reference = ""
        for index, line in enumerate(self._lines):
            if _REFERENCE in line:
                rows = table_below(self._file, self._lines, index, 0, Log())
                reference = next((row.cells[0] for row in rows), "")
            elif reference in self.spins and _TO_REFERENCE[name].search(line):
                for number, values in self._rows_after("Eabs", index):
                    if _is_computed(values[:-2], _PARTS[name]):
                        yield number, reference, values[-2]
                        yield reference, number, values[-1]

    def _headers(self, pattern: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
        return ((i, found) for i, line in enumerate(self._lines) if (found := pattern.search(line)))

    def _rows_after(self, name: str, header: int) -> Iterator[tuple[str, list[float]]]:
        """Each level's numbers to the right of the column `name`."""
        names = _names(self._lines[header])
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


def _is_computed(parts: list[float], count: int = 2) -> bool:
    """Of an operator's parts. MFDn writes zeros for what it has skipped."""
    return len(parts) == count and any(parts) and _NOT_COMPUTED not in parts
