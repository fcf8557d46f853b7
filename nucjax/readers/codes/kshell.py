"""KSHELL's summaries, whose Nmax and frequency stand in their name."""

import re
from collections import Counter
from collections.abc import Iterator

from nucjax.errors import UnknownFormat
from nucjax.readers.cells.rows import as_number
from nucjax.readers.codes import runs
from nucjax.readers.codes.runs import CodeRun, Eigenstate, table_below
from nucjax.readers.hints import Hints, hints_in
from nucjax.readers.points import Log
from nucjax.readers.quantum_numbers import natural_parity

MARK = re.compile(r"^ *N +2?J +prty +N_Jp +2?T +E\(MeV\)", re.MULTILINE)

# A log is of one M or of one J, which its name gives doubled: log_Li6_force_m0p.txt.
_LOG = re.compile(r"log_(?P<nucleus>[^\W_]+).*_(?P<kind>[mj])(?P<twice>\d+)[pn]\b")
_PARITIES = {"+": 1, "1": 1, "-": -1, "-1": -1}


def read_kshell(file: str, text: str, log: Log) -> list[CodeRun]:
    listed = list(_levels(file, text.split("\n"), log))
    logs = {name: found for name, _ in listed if (found := _LOG.search(name))}
    nuclides = {hints_in(found["nucleus"]).nucleus for found in logs.values()} - {None}
    if len(nuclides) > 1:
        raise UnknownFormat(f"{file} sums up the logs of several nuclei. Collect each one's alone.")
    run = runs.described(file, Hints(next(iter(nuclides), None)), _once(file, listed, log), log)
    run = _of_one_parity(run, log)
    parities = {level.parity for level in run.levels}
    spins = [_spins(logs.get(name)) for name in {n for n, x in listed if x.parity in parities}]
    return [run._replace(spins=frozenset().union(*spins))]


def _levels(file: str, lines: list[str], log: Log) -> Iterator[tuple[str, Eigenstate]]:
    """Each with the name of its log."""
    header = next(i for i, line in enumerate(lines) if MARK.match(line))
    names = lines[header].replace("(MeV)", "").split()
    for row in table_below(file, lines, header, len(names), log):
        cells = dict(zip(names, row.cells, strict=False)) if len(row.cells) >= len(names) else {}
        J, T = (_spin(cells.get(x, cells.get(f"2{x}", "") + "/2")) for x in "JT")
        parity, energy = _PARITIES.get(cells.get("prty", "")), as_number(cells.get("E", ""))
        yield cells.get("log-file", ""), Eigenstate(row.place, J, parity, T, {"energy": energy})


def _spin(cell: str) -> float | None:
    number = as_number(cell.removesuffix("/2"))
    return None if number is None else number / (2 if cell.endswith("/2") else 1)


def _spins(log_name: re.Match[str] | None) -> frozenset[int]:
    twice = int(log_name["twice"]) if log_name else 0
    return frozenset([twice]) if log_name and log_name["kind"] == "j" else runs.spins_from(twice)


def _once(file: str, listed: list[tuple[str, Eigenstate]], log: Log) -> list[Eigenstate]:
    """Each log holds the lowest levels of a J and parity, so equal ranks in two are one level.

    What they differ by is its error.
    """
    ranks: Counter[tuple] = Counter()
    levels: dict[tuple, Eigenstate] = {}
    for name, level in listed:
        ranks[name, level.J, level.parity] += 1
        first = levels.setdefault(
            key := (level.J, level.parity, ranks[name, level.J, level.parity]), level
        )
        if first.energy is not None and level.energy is not None:
            levels[key] = first._replace(error=abs(level.energy - first.energy))
    if len(levels) < len(listed):
        log.remarks.append(f"{file}: a level that stands in several logs counts once.")
    return list(levels.values())


def _of_one_parity(run: CodeRun, log: Log) -> CodeRun:
    """Each parity has its own truncation, and a name gives only one."""
    parities = [level.parity for level in run.levels if level.parity]
    if len(set(parities)) < 2:
        return run
    parity = natural_parity(run.nuclide) * (-1) ** run.nmax if run.nuclide else parities[0]
    other = next(level for level in run.levels if level.parity == -parity)
    log.warnings.append(
        f"{other.place}: the states of this parity are left out, as Nmax {run.nmax} is that of the "
        "other. Give each parity its own file."
    )
    return run._replace(levels=[level for level in run.levels if level.parity != -parity])
