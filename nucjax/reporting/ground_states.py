"""Which level is the ground state in nature, and whether it is bound, from NUBASE2020."""

import csv
import math
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import NamedTuple

from nucjax.nuclide import Nuclide
from nucjax.readers.quantum_numbers import lowest_isospin, natural_parity, parse_level

TABLES = Path(__file__).with_name("tables")


class GroundState(NamedTuple):
    """`J` and `parity` are None where they are not measured.

    Attributes:
        spin: As NUBASE writes it, with brackets if it is tentative and # if it is estimated.
        half_life: In seconds.
    """

    J: Fraction | None
    parity: int | None
    is_bound: bool
    spin: str | None = None
    half_life: float = math.nan


def measured_ground_state(nuclide: Nuclide) -> GroundState:
    """A nucleus that the table lacks lies beyond a drip line, or is not known to exist."""
    return _table().get(nuclide, GroundState(None, None, nuclide.A == 1))


def is_natures_ground_state(nuclide: Nuclide, state: str, level: str | None, nmax: int) -> bool:
    """Whether a computed state can be it. Without a level, its Nmax still tells its parity."""
    known, own = measured_ground_state(nuclide), parse_level(level or state)
    parity = own.parity if own else natural_parity(nuclide) * (-1) ** (nmax % 2)
    if known.parity not in (None, parity) or (own and own.rank > 1):
        return False
    if own is None or known.J is None:
        return state == "gs"
    # Two odd nucleons in one orbit reach J = 0 only with T = 1.
    is_analogue = nuclide.Z == nuclide.N and nuclide.Z % 2 and known.J == 0
    lowest = lowest_isospin(nuclide)
    return own.J == known.J and (lowest if own.T is None else own.T) == lowest + is_analogue


@cache
def _table() -> dict[Nuclide, GroundState]:
    lines = (TABLES / "ground_states.csv").read_text("ascii").splitlines()
    return {
        Nuclide(int(row["Z"]), int(row["N"])): GroundState(
            Fraction(row["J"]) if row["J"] else None,
            int(row["parity"]) if row["parity"] else None,
            row["bound"] == "1",
            row["spin"] or None,
            float(row["half_life"] or math.nan),
        )
        for row in csv.DictReader(lines)
    }
