"""A user's file of new radii or isotope shifts."""

from collections.abc import Callable

import numpy as np

from nucjax.errors import InputError
from nucjax.nuclide import Nuclide, parse_nuclide
from nucjax.radii.model import check_range
from nucjax.radii.process.measurements import Measurements
from nucjax.radii.process.model import LOWEST_Z
from nucjax.readers.cells.records import Record, read_records
from nucjax.readers.cells.rows import read_number

RADII = ("nucleus", "radius", "error")
SHIFTS = ("nucleus", "reference", "dr2", "error")
MOST_MEASUREMENTS = 3000

# Halo nuclei aside, which the model does not reach, no prediction misses by this much.
_IMPLAUSIBLE_FM = 0.4


def read_measurements(path: str, expected: Callable[[np.ndarray], np.ndarray]) -> Measurements:
    """Read ``nucleus,radius,error`` in fm, or ``nucleus,reference,dr2,error`` in fm^2.

    An optional column `systematic` holds an error common to the file. `expected` gives the radii
    known so far, which turn a shift of the mean square into a difference of radii.
    """
    rows = read_records(path, RADII, SHIFTS)
    if len(rows) > MOST_MEASUREMENTS:
        raise InputError(f"{path} has over {MOST_MEASUREMENTS} rows. Give each nucleus once.")
    systematics, entries = _systematics(path, rows), {}
    for (line, cells), systematic in zip(rows, systematics, strict=True):
        where = f"{path}, {line}"
        nucleus, reference, value, error = _parse(cells, where)
        if nucleus == reference:
            continue
        if (nucleus, reference) in entries:
            raise InputError(f"{where} repeats {nucleus}. Keep one row, or average the two.")
        entries[nucleus, reference] = (where, value, error, systematic)
    if not entries:
        raise InputError(f"{path} holds only the reference itself. Add the other isotopes.")

    nuclei = np.array([nucleus for nucleus, _ in entries])
    references = np.array([reference or (0, 0) for _, reference in entries])
    places, *columns = zip(*entries.values(), strict=True)
    values, errors, systematics = np.array(columns)
    shift = references[:, 0] > 0
    radius, base = np.split(expected(np.vstack([nuclei, references[shift]])), [len(nuclei)])
    radius[shift] -= base
    measured = np.sqrt(np.maximum(base**2 + values[shift], 1e-6))
    values[shift] = measured - base
    errors[shift] /= 2 * measured
    systematics[shift] /= 2 * measured
    for row in np.flatnonzero(abs(values - radius) > _IMPLAUSIBLE_FM):
        raise InputError(
            f"{places[row]}: the value puts {Nuclide(*nuclei[row])} more than {_IMPLAUSIBLE_FM} fm "
            "from its expected radius. Check the nucleus, and give radius in fm and dr2 in fm^2."
        )
    # An error in the atomic factors moves lighter and heavier isotopes apart, and one in the
    # reference line moves them together. A file does not say which, so the sides are independent.
    groups = 1 + shift * (1 + (nuclei[:, 1] > references[:, 1]))
    return Measurements(nuclei, references, values, errors, systematics, groups)


def _parse(cells: dict[str, str], where: str) -> tuple[Nuclide, Nuclide | None, float, float]:
    def nuclide(column: str) -> Nuclide:
        found = parse_nuclide(cells.get(column, ""), where)
        check_range(found, LOWEST_Z, where)
        return found

    def number(column: str) -> float:
        return read_number(cells.get(column, ""), column, where)

    if cells.get("dr2") and cells.get("radius"):
        raise InputError(f"{where} has both radius and dr2, and one error. Keep one of the two.")
    is_shift = "radius" not in cells or bool(cells.get("dr2"))
    nucleus, reference = nuclide("nucleus"), nuclide("reference") if is_shift else None
    value = number("dr2" if is_shift else "radius")
    if nucleus == reference and value == 0:
        return nucleus, reference, 0, 0
    if reference and (reference.Z != nucleus.Z or reference == nucleus):
        raise InputError(f"{where}: the reference of {nucleus} must be another of its isotopes.")
    error = number("error")
    if not 0 < error < (5 if is_shift else 1):
        unit = "fm^2" if is_shift else "fm"
        raise InputError(f"{where}: error is {error:g}. Give a standard error above 0, in {unit}.")
    return nucleus, reference, value, error


def _systematics(path: str, rows: list[Record]) -> np.ndarray:
    """One value, in any row, stands for the file. Else each row has its own size."""
    found = np.full(len(rows), np.nan)
    for index, (line, cells) in enumerate(rows):
        for name, cell in cells.items():
            if name.startswith("sys") and cell:
                found[index] = abs(read_number(cell, name, f"{path}, {line}"))
    given = np.unique(found[found > 0])
    blank = np.isnan(found)
    if len(given) > 1 and blank.any():
        raise InputError(
            f"{path}, {rows[blank.argmax()][0]}: systematic is empty, and other rows differ. "
            "Give it once for the file, or in every row."
        )
    return np.where(blank, given.sum(), found)
