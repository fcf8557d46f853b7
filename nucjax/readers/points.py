"""What every reader yields: checked values, and a log of what it left out or converted."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from nucjax.errors import InputError

LARGEST_NMAX, LARGEST_HW_MEV = 1000, 1000
# No nucleus is bound by this much, and even the deuteron is by this many keV.
DEEPEST_ENERGY_MEV = -2000


class Point(NamedTuple):
    """A row of the tidy table. `place` is its file and line."""

    nucleus: str
    interaction: str
    state: str
    observable: str
    nmax: int
    hw: float
    value: float
    file: str
    place: str
    limit: float = math.nan


@dataclass
class Log:
    """`warnings` can bear on an answer. `remarks` only describe what was read."""

    warnings: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def leave_out(self, where: str, reason: str) -> None:
        self.warnings.append(f"{where} is left out: {reason}.")


def checked_space(nmax: float, hw: float, where: str) -> tuple[int, float]:
    if not 0 <= nmax <= LARGEST_NMAX or nmax % 1:
        raise InputError(f"{where}: nmax is {nmax:g}. Give a whole number, 0 to {LARGEST_NMAX}.")
    if not 0 < hw <= LARGEST_HW_MEV:
        raise InputError(
            f"{where}: hw is {hw:g}. Give the oscillator energy in MeV, above 0 and up to "
            f"{LARGEST_HW_MEV}."
        )
    return int(nmax), hw
