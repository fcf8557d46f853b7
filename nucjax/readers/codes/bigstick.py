"""BIGSTICK's result files, whose frequency stands in their name."""

import re
from collections.abc import Iterator

from nucjax.errors import UnknownFormat
from nucjax.nuclide import Nuclide, parse_nuclide
from nucjax.readers.codes import runs
from nucjax.readers.codes.runs import CodeRun, Eigenstate, numbers_by_name, table_below
from nucjax.readers.hints import Hints, hints_in_path
from nucjax.readers.points import Log

MARK = re.compile(r"^ *BIGSTICK Version", re.MULTILINE)

_HEADER = re.compile(r" *State +E +Ex\b")
# The active protons and neutrons, and then twice M and the parity.
_SYSTEM = re.compile(r"^[ \t]*(\d+)\s+(\d+)\s*\n\s*(-?\d+)\s+([-+0])\s*$", re.MULTILINE)
_VALENCE_SPACE = re.compile(r"single-particle file *= *(\S*/)?(p|sd|pf|fp)+(\.sps)?\s")
_QUANTA = re.compile(r"Max W excitations *= *(\d+)\s")
_ITERATIONS = re.compile(r"^ *(\d+) +iterations *$", re.MULTILINE)
_MOST_ITERATIONS = re.compile(r"kept from +(\d+) +max iterations")
_LANCZOS_OPTION = re.compile(r"Lanczos option +(\w+)")
# Some options print occupations under each level, over as many lines as the orbits need.
_OCCUPATIONS = re.compile(r"\s*([pn][ _]occ|-?\d*\.\d|$)")
_PARITIES = {"+": 1, "-": -1}
# A run told to make this many iterations is judged by its J alone.
_AMPLE_ITERATIONS = 100


def read_bigstick(file: str, text: str, log: Log) -> list[CodeRun]:
    system, quanta = _SYSTEM.search(text, 0, 2000), _QUANTA.search(text)
    parity = _PARITIES.get(system[4]) if system else None
    nuclide = _nuclide(file, text, system)
    nmax = float(quanta[1]) if quanta else None
    if nmax is not None and nuclide and parity:
        nmax = runs.largest_space(nmax, nuclide, parity)

    lines = text.split("\n")
    header = next((i for i, line in enumerate(lines) if _HEADER.match(line)), len(lines))
    names = lines[header].split() if header < len(lines) else []
    levels = list(_levels(file, lines, header, names, parity, log))
    run = runs.described(file, Hints(nuclide, nmax=nmax), levels, log)
    _check_iterations(file, text)
    run = run._replace(
        spins=runs.spins_from(int(system[3]) if system else 0), prints_spins="J" in names
    )
    if parity:
        return [run]
    if not run.nuclide or not any(level.parity for level in levels):
        raise runs.of_unknown_parities(file)
    return list(runs.split_by_parity(run))


def _nuclide(file: str, text: str, system: re.Match[str] | None) -> Nuclide | None:
    """Above a core the active nucleons are not the nucleus, so its name must say."""
    if not system or not int(system[1]):
        return None
    if _VALENCE_SPACE.search(text, 0, 2000) and hints_in_path(file).nucleus:
        return None
    return parse_nuclide((int(system[1]), int(system[2])), file)


def _levels(
    file: str, lines: list[str], header: int, names: list[str], parity: int | None, log: Log
) -> Iterator[Eigenstate]:
    for count, row in enumerate(table_below(file, lines, header, len(names), log, _OCCUPATIONS)):
        if int(row.cells[0]) <= count:  # another table, after a blank line
            return
        own = row._replace(cells=row.cells[: len(names)])
        cells = numbers_by_name(names, own)
        sign = cells.get("par")
        of_level = parity or (int(sign) if sign in (1, -1) else None)
        yield Eigenstate(
            row.place, cells.get("J"), of_level, cells.get("T"), {"energy": cells["E"]}
        )


def _check_iterations(file: str, text: str) -> None:
    used, most = _ITERATIONS.search(text), _MOST_ITERATIONS.search(text)
    if not used or not most or int(used[1]) < int(most[1]):
        return
    option = found[1] if (found := _LANCZOS_OPTION.search(text)) else ""
    is_fixed = option.endswith("f") and int(used[1]) >= _AMPLE_ITERATIONS
    is_restarted = option.startswith("t") and int(used[1]) > int(most[1])
    if not (is_fixed or is_restarted):
        raise UnknownFormat(
            f"{file} used {used[1]} of at most {most[1]} Lanczos iterations, so its energies have "
            "not converged. Rerun it with more."
        )
