"""The results of BIGSTICK and KSHELL, whose Nmax and frequency stand in the file's name."""

import re
from collections.abc import Iterator

from nucjax.nuclide import parse_nuclide
from nucjax.readers.cells.rows import as_number
from nucjax.readers.codes.runs import Level, Run, described, table_below
from nucjax.readers.hints import Hints, hints_in, hints_in_path
from nucjax.readers.points import Log

_HEADER = re.compile(r" *(State +E +Ex +J +T\b|N +2?J +prty +N_Jp +2?T +E\(MeV\))")
_MARK = re.compile(r"^ *(BIGSTICK Version|N +2?J +prty +N_Jp)", re.MULTILINE)
# BIGSTICK's active protons and neutrons, and then twice M and the parity.
_SYSTEM = re.compile(r"^ *(\d+) +(\d+) *\n *-?\d+ +([-+0]) *$", re.MULTILINE)
_PARITIES = {"+": 1, "1": 1, "-": -1, "-1": -1}


def is_shell_model(text: str) -> bool:
    return bool(_MARK.search(text, 0, 2000))


def read_shell_model(file: str, text: str, log: Log) -> Run:
    system = _SYSTEM.search(text, 0, 2000)
    levels = list(_levels(file, text.split("\n"), system[3] if system else "", log))
    # With a core, BIGSTICK's numbers are not the nucleus, so the name comes first.
    inside = hints_in(*re.findall(r"log_\w+", text[:2000])[:1]).nucleus
    if system and int(system[1]):
        inside = parse_nuclide((int(system[1]), int(system[2])), file)
    run = described(file, Hints(), hints_in_path(file).before(Hints(inside)), levels, log)
    if len({level.parity for level in levels}) == 1:
        return run
    parity = (-1) ** (run.nuclide.summed_l + run.nmax) if run.nuclide else levels[0].parity
    other = next(level for level in levels if level.parity != parity)
    log.warnings.append(
        f"{other.place}: the states of this parity are left out, as Nmax {run.nmax} is that of the "
        "other. Give each parity its own file."
    )
    return run._replace(levels=[level for level in levels if level.parity == parity])


def _levels(file: str, lines: list[str], parity: str, log: Log) -> Iterator[Level]:
    index = next((i for i, line in enumerate(lines) if _HEADER.match(line)), None)
    if index is None:
        return
    names = lines[index].replace("(MeV)", "").split()
    for row in table_below(file, lines, index, len(names), log):
        cells = dict(zip(names, row.cells, strict=False)) if len(row.cells) >= len(names) else {}
        J, T = (_spin(cells.get(x, cells.get(f"2{x}", "") + "/2")) for x in "JT")
        sign = _PARITIES.get(cells.get("prty", cells.get("par", parity)), 1)
        yield Level(row.place, J, sign, T, {"energy": as_number(cells.get("E", ""))})


def _spin(cell: str) -> float | None:
    number = as_number(cell.removesuffix("/2"))
    return None if number is None else number / (2 if cell.endswith("/2") else 1)
