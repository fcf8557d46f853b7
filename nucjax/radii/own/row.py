"""One row of a user's file: its nucleus, its value and its errors."""

import math
import re
from typing import Any

import numpy as np

from nucjax.errors import InputError
from nucjax.nuclide import Nuclide, parse_nuclide
from nucjax.radii.data import NO_REFERENCE, masses
from nucjax.radii.model import LOWEST_Z, check_range
from nucjax.radii.own.columns import EXCITATIONS, IAEA, NAMES, Columns
from nucjax.readers.cells.rows import as_number, read_number

Cells = dict[str, str]

# In fm or fm^2. The fit cannot resolve less, and no measurement is that good.
_SMALLEST_ERROR = 1e-5
_ACTIONS = ("add", "replace", "exclude")
_BRACKETS = re.compile(r"(\S+?) ?\(([\d.,]+)\)(?: ?[(\[{]([\d.,]+)[)\]}])?")
_PLUS_MINUS = re.compile(r"\s*(?:±|\+/?-)\s*")
_ISOMER = re.compile(r"\d+m\d?-?[a-z]{1,2}|([a-z]{1,2}-?\d+|\d+-?[a-z]{1,2})[ -]?(\(?m\d?\)?|\*)")
_GROUND = re.compile(r"(?<=\d)g(?=[A-Z]|$)")
_GROUND_WORDS = ("", "0", "0.0", "no", "n", "false", "g", "gs", "g.s.", "ground")


class SetAside(InputError):
    """A row that is sound, and of no use to the model."""


def parse_row(cells: Cells, columns: Columns, where: str) -> dict[str, Any]:
    nucleus = _nuclide(_name(cells, where), where)
    if _is_excited(cells):
        raise SetAside(f"{where}: this row of {nucleus} is an isomer's. Give ground states.")
    action = cells.get("action", "add").lower()
    if action not in _ACTIONS:
        raise InputError(f"{where}: action is {action!r}. Write add, replace or exclude.")
    row = {"Z": nucleus.Z, "N": nucleus.N, "reference": NO_REFERENCE, "action": action}
    if action == "exclude":
        return row | dict.fromkeys(("value", "error", "systematic"), np.nan)
    if "dr2" in cells and "radius" in cells:
        raise InputError(f"{where} has both radius and dr2, and one error. Keep one of the two.")
    column = next((name for name in ("dr2", "radius", *IAEA) if name in cells), None)
    if column is None:
        raise InputError(f"{where} has no radius and no dr2. Give one, or delete the row.")
    value, error, systematic = _numbers(cells, column, columns, where)
    if column == "dr2":
        name = cells.get("reference") or cells.get("reference_a", "")
        if not name:
            raise InputError(f"{where} has dr2 and no reference. Name one in a column reference.")
        mass = as_number(name)
        reference = _nuclide((nucleus.Z, int(mass) - nucleus.Z) if mass else name, where)
        if reference.Z != nucleus.Z or (reference == nucleus and value != 0):
            raise InputError(
                f"{where}: the reference of {nucleus} must be another of its isotopes."
            )
        row["reference"] = reference.N
        if reference == nucleus:
            return row | {"value": np.nan, "systematic": systematic}
    if column in IAEA and error == 0:
        raise SetAside(f"{where}: {nucleus} has the error 0, so it is its chain's reference.")
    if math.isnan(error):
        raise InputError(f"{where} has no error. Add a column error, or write it as 3.553(2).")
    largest, unit = (5, "fm^2") if column == "dr2" else (1, "fm")
    if not _SMALLEST_ERROR <= error < largest or systematic >= largest:
        found = f"systematic is {systematic:g}" if systematic >= largest else f"error is {error:g}"
        raise InputError(
            f"{where}: {found}. Give a standard error of {_SMALLEST_ERROR:g} to {largest} {unit}."
        )
    return row | {"value": value, "error": error, "systematic": systematic}


def _name(cells: Cells, where: str) -> str | tuple[int, int]:
    """From the column that names the nucleus, or else from Z or the symbol, and N or A."""
    if name := next((cells[column] for column in NAMES if column in cells), None):
        return name
    symbol = cells.get("symbol") or cells.get("element")
    if "z" not in cells or not cells.keys() & {"n", "a"}:
        return f"{symbol}-{cells.get('a', '')}" if symbol else ""
    if (mass := cells.get("a", "")).endswith("m"):
        raise SetAside(f"{where}: A = {mass} is an isomer. Give ground states.")
    Z, N, A = (read_number(cells[x], x, where) if x in cells else None for x in "zna")
    assert Z is not None
    neutrons = {x for x in (N, A and A - Z) if x is not None}
    if len(neutrons) != 1 or Z % 1 or min(neutrons) % 1:
        raise InputError(f"{where}: Z, N and A are not whole numbers with A = Z + N. Correct them.")
    if Z == 0:
        raise SetAside(f"{where}: the neutron is outside the model's range.")
    return int(Z), int(neutrons.pop())


def _nuclide(name: str | tuple[int, int], where: str) -> Nuclide:
    try:
        nuclide = parse_nuclide(_GROUND.sub("", name) if isinstance(name, str) else name, where)
    except InputError:
        if isinstance(name, str) and _ISOMER.fullmatch(name.lower()):
            raise SetAside(f"{where}: {name} is an isomer. Give ground states.") from None
        raise
    try:
        check_range(nuclide, LOWEST_Z, where)
    except InputError as error:
        # A whole table starts at hydrogen, but a mass number that does not exist is a typo.
        raise SetAside(str(error)) if nuclide in masses().index else error from None
    return nuclide


def _is_excited(cells: Cells) -> bool:
    marks = [cells.get(column, "").lower() for column in ("isomer", *EXCITATIONS)]
    return (
        any(mark not in _GROUND_WORDS and as_number(mark) != 0 for mark in marks)
        or bool(re.fullmatch(r"m\d?|iso|excited", cells.get("state", "").lower()))
        or any("isomer" in cell.lower() for cell in cells.values())
    )


def _numbers(cells: Cells, column: str, columns: Columns, where: str) -> tuple[float, float, float]:
    """The value, its error and its systematic error. A missing error is NaN."""
    value, written = _with_errors(cells[column], column, where)
    own = [IAEA.get(column, "radius_unc"), *columns.errors]
    errors, systematics = (
        [read_number(cells[name], name, where) for name in names if name in cells]
        for names in (own, columns.systematics)
    )
    errors, systematics = errors + written[:1], systematics + written[1:]
    if len(errors) > 1:
        raise InputError(
            f"{where} has two errors. Keep one, and call an error that the rows share systematic."
        )
    return value, errors[0] if errors else np.nan, math.hypot(*systematics or [np.nan])


def _with_errors(cell: str, column: str, where: str) -> tuple[float, list[float]]:
    """Read 0.531, 0.531 ± 0.005, 0.531(5), or 0.531(5)[15] with a systematic error."""
    if not (match := _BRACKETS.fullmatch(cell)) or "e" in match[1].lower():
        value, *errors = (read_number(part, column, where) for part in _PLUS_MINUS.split(cell))
        return value, errors
    last_digit = 10.0 ** -len(match[1].replace(",", ".").partition(".")[2])
    brackets = filter(None, match.groups()[1:])
    errors = [
        int(x) * last_digit if x.isdigit() else read_number(x, column, where) for x in brackets
    ]
    return read_number(match[1], column, where), errors
