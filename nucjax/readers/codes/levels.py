"""Name the levels of one run by their quantum numbers, and leave out those that are unsound."""

import math
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from nucjax.readers.codes.runs import Level, Run
from nucjax.readers.points import Log

_J_TOLERANCE, _LARGEST_ERROR_MEV = 0.02, 0.01
# A spurious state can be built on the other parity, whose lowest state may lie this much deeper.
_OTHER_PARITY_MEV = 15


class State(NamedTuple):
    """`rank` counts the levels of one J, parity and T from 1."""

    J: Fraction
    parity: int
    T: Fraction
    rank: int

    def label(self, lowest_isospin: Fraction) -> str:
        isospin = f" T={self.T}" if lowest_isospin != self.T else ""
        return f"{self.J}{'+' if self.parity > 0 else '-'}{self.rank}{isospin}"


def named_levels(run: Run, log: Log) -> Iterator[tuple[State, Level]]:
    """The sound levels, from the lowest up."""
    ranks: Counter[tuple[Fraction, int, Fraction]] = Counter()
    for index, level in enumerate(run.levels):
        if (level.centre_of_mass or 0) > 0.5:
            log.leave_out(level.place, "it is a spurious state, with an excited centre of mass")
            continue
        if fault := _unknown_rank(level, run):
            above = len(run.levels) - index - 1
            rest = f". So are the {above} above it, whose ranks are then unknown" if above else ""
            log.leave_out(level.place, fault + rest)
            return
        assert level.J is not None and level.T is not None
        J = Fraction(round(2 * level.J), 2)
        ranks[kind := (J, level.parity, _isospin(level.T, J))] += 1
        if level.values["energy"] is None:
            log.leave_out(level.place, "its energy is not a number")
        elif level.error is None or level.error > _LARGEST_ERROR_MEV:
            log.leave_out(level.place, "the eigenvalue has not converged")
        else:
            yield State(*kind, ranks[kind]), level


def _unknown_rank(level: Level, run: Run) -> str | None:
    """Why this level may or may not count among those of some J."""
    if level.J is None or level.T is None:
        return "its J or T cannot be read"
    twice = round(2 * level.J)
    is_allowed = twice >= 0 and (run.nuclide is None or twice % 2 == run.nuclide.A % 2)
    if abs(level.J - twice / 2) > _J_TOLERANCE or not is_allowed:
        return f"its J is {level.J:g}, so the eigenvalue has not converged"
    energies = (level.values["energy"], run.levels[0].values["energy"])
    if run.lawson and level.centre_of_mass is None and level is not run.levels[0]:
        ceiling = run.lawson - _OTHER_PARITY_MEV * (run.nmax % 2)
        if energies[0] and energies[1] and energies[0] - energies[1] >= ceiling:
            return f"it may be spurious, with a Lawson term of only {run.lawson:g} MeV"
    return None


def _isospin(T: float, J: Fraction) -> Fraction:
    """The larger part of a mixed state. T(T + 1) is linear in the mixing, and T is not."""
    below = max(math.floor(T - J % 1), 0) + J % 1
    return below + ((below + 1) ** 2 < T * (T + 1))
