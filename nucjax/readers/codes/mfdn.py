"""MFDn's result files, of versions 14 and 15."""

import re
from collections.abc import Sequence

from nucjax.errors import UnknownFormat
from nucjax.nuclide import parse_nuclide
from nucjax.readers.cells.rows import Row, as_number
from nucjax.readers.codes import runs
from nucjax.readers.codes.listing import numbers_by_name, table_below
from nucjax.readers.codes.mfdn_moments import with_moments
from nucjax.readers.codes.runs import Level, Run
from nucjax.readers.hints import Hints
from nucjax.readers.points import Log
from nucjax.readers.quantum_numbers import natural_parity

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


def read_mfdn(file: str, text: str, log: Log) -> list[Run]:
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
) -> list[Level]:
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
        levels[number] = Level(row.place, J, parity, cells.get("T"), values, error)
    return with_moments(file, lines, levels, log)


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
    levels: list[Level], operators: list[str], rows: list[list[float | None]], nmax: float
) -> list[Level]:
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
