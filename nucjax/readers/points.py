"""What every reader yields: checked values, and a log of what it left out or converted."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from nucjax.errors import InputError

LARGEST_NMAX, SMALLEST_HW_MEV, LARGEST_HW_MEV = 1000, 0.1, 1000
# Result files print three decimals, and two runs can round either way.
SAME = 1.1e-3

# A row's cells in the columns that nucjax has no use for, each with its heading.
OtherCells = tuple[tuple[str, str], ...]


class Point(NamedTuple):
    """A row of the tidy table.

    Attributes:
        place: Its file and line.
        level: Such as ``3+1``, or empty. Where it is given, `state` may be empty instead.
        error: The standard deviation of its value.
        fault: Why it has no value. That is a refusal only for those who ask for this point.
    """

    nucleus: str
    interaction: str
    state: str
    observable: str
    nmax: int
    hw: float
    value: float
    file: str
    place: str
    level: str = ""
    limit: float = math.nan
    error: float = math.nan
    fault: str | None = None
    others: OtherCells = ()

    @property
    def labels(self) -> tuple[str, ...]:
        """What tells its state from any other."""
        return self.nucleus, self.interaction, self.state, self.level

    def refused(self, fault: str) -> "Point":
        return self._replace(value=math.nan, fault=self.fault or fault)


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
    if not SMALLEST_HW_MEV <= hw <= LARGEST_HW_MEV:
        raise InputError(
            f"{where}: hw is {hw:g}. Give the oscillator energy in MeV, "
            f"{SMALLEST_HW_MEV} to {LARGEST_HW_MEV}."
        )
    return int(nmax), hw
