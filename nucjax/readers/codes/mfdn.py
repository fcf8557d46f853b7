"""MFDn's result files, of versions 14 and 15."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from nucjax.errors import UnknownFormat
from nucjax.nuclide import parse_nuclide
from nucjax.readers.cells.rows import Row, as_number
from nucjax.readers.codes.runs import Level, Run, described, numbers_by_name, table_below
from nucjax.readers.hints import Hints, hints_in_path
from nucjax.readers.points import Log

_MARK = re.compile(r"^ *(\[MFDn\]|\[Basis\]|OUTPUT from MFD)", re.MULTILINE)
# Version 15's form, and then version 14's.
_PARAMETERS = {
    "Z": r"Nprotons *= *(\S+)|\(and neutrons\) +(\S+)",
    "N": r"Nneutrons *= *(\S+)|\(and neutrons\) +\S+ +(\S+)",
    "nmax": r"Nmax *= *(\S+)|above minimal conf +\S+ +to +(\S+)",
    "hw": r"hbomeg *= *(\S+)|hbar-omega +(\S+)",
    "parity": r"parity *= *(\S+)",
    "lambda": r"lambda_Hcm +(\S+)",
}
_RADII = {"r(p)": "rp", "r(n)": "rn", "r(matter)": "rm", "r(mass)": "rm"}
_NATURAL_ORBITALS = re.compile(r"natorb-no0*[1-9]")
# In an oscillator basis the centre of mass separates, to the eigensolver's precision.
_SEPARATED = 1e-5


def is_mfdn(text: str) -> bool:
    return bool(_MARK.search(text, 0, 2000))


def read_mfdn(file: str, text: str, log: Log) -> Run:
    lines = text.split("\n")
    head = text.partition(" Seq ")[0]
    found = {name: _parameter(head, pattern) for name, pattern in _PARAMETERS.items()}
    Z, N, nmax = found["Z"], found["N"], found["nmax"]
    if Z is None or N is None or nmax is None:
        raise UnknownFormat(
            f"{file} ends before its model space, so the run was cut off. Rerun it."
        )
    nuclide = parse_nuclide((int(Z), int(N)), file)
    parity = int(found["parity"] or (-1) ** (nuclide.summed_l + int(nmax)))

    levels = _levels(file, lines, parity, log)
    levels = _with_centre_of_mass(levels, _operators(head), _operator_rows(lines), nmax)
    quanta = (levels[0].centre_of_mass or 0) if levels else 0
    if _NATURAL_ORBITALS.search(PurePath(file).name) or (
        found["hw"] is None and ("for oscillator basis" in text or _SEPARATED < quanta < 0.1)
    ):
        raise UnknownFormat(
            f"{file} is a run in natural orbitals, which converge unlike an oscillator basis. "
            "Give oscillator runs."
        )
    own = Hints(nuclide, nmax=nmax, hw=found["hw"] or None)
    run = described(file, own, hints_in_path(file), levels, log)
    return run._replace(lawson=found["lambda"] * run.hw) if found["lambda"] else run


def _parameter(head: str, pattern: str) -> float | None:
    match = re.search(rf"(?<!\w)(?:{pattern})\s", head)
    return as_number(next(filter(None, match.groups()))) if match else None


def _levels(file: str, lines: Sequence[str], parity: int, log: Log) -> list[Level]:
    headers = {i: line.lstrip("# ").split() for i, line in enumerate(lines) if " Seq " in line}

    def table(*wanted: str) -> dict[str, tuple[Row, dict[str, float | None]]]:
        for index, names in headers.items():
            if set(wanted) <= set(names):
                rows = table_below(file, lines, index, len(names), log)
                return {row.cells[0]: (row, numbers_by_name(names, row)) for row in rows}
        return {}

    energies = table("Eabs", "Error")
    radii = energies if any("r(p)" in x for _, x in energies.values()) else table("r(p)")
    if energies and not radii:
        log.warnings.append(f"{file} has no radii, so the run may be cut off.")
    levels = []
    for number, (row, cells) in energies.items():
        sizes = radii[number][1] if number in radii else {}
        values = {"energy": cells["Eabs"]} | {_RADII[x]: sizes[x] for x in sizes if x in _RADII}
        J = cells.get("J-full", cells.get("J"))
        levels.append(Level(row.place, J, parity, cells.get("T"), values, cells["Error"]))
    return levels


def _operators(head: str) -> list[str]:
    """The files behind the table of two-body observables. That of the radii has no column there."""
    listed = re.findall(r"TBMEfile\((\S+)\) *= *(\S+)", head)
    names = [name for number, name in listed if number != "1"]
    older = re.findall(r"TBME binary file +(\S+)", head.partition("read in TBME files")[2])
    return [name.lower() for name in names or older[1:]]


def _operator_rows(lines: Sequence[str]) -> list[list[float | None]]:
    for index, line in enumerate(lines):
        if "TBME file names of observables" in line or "additional Two-Body" in line:
            labels = 5 if " NP " in line else 4
            rows = table_below("", lines, index, 0, Log())
            return [list(map(as_number, row.cells[labels:])) for row in rows]
    return []


def _with_centre_of_mass(
    levels: list[Level], operators: list[str], rows: list[list[float | None]], nmax: float
) -> list[Level]:
    """Some builds scramble this table, so it counts only where it makes sense as a whole."""

    def column(ending: str) -> list[float | None]:
        for i, name in enumerate(operators):
            if name.endswith(ending):
                return [row[i] if i < len(row) else None for row in rows]
        return []

    quanta = column("ncm.bin")
    energies = zip(column("-h.bin"), (level.values["energy"] for level in levels), strict=False)
    if (
        len(quanta) != len(levels)
        or not all(each is not None and -0.01 < each < nmax + 0.01 for each in quanta)
        or any(a is not None and b is not None and abs(a - b) > 0.01 for a, b in energies)
    ):
        return levels
    return [level._replace(centre_of_mass=x) for level, x in zip(levels, quanta, strict=True)]
