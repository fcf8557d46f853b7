"""Name the levels of one run by their quantum numbers, and leave out those that are unsound."""

import math
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from nucjax.readers.codes.runs import Level, Run
from nucjax.readers.codes.spurious import why_maybe_spurious
from nucjax.readers.points import Log
from nucjax.readers.quantum_numbers import QuantumNumbers

_J_TOLERANCE, _T_TOLERANCE, _LARGEST_ERROR_MEV = 0.02, 0.1, 0.01


class Spectrum(NamedTuple):
    """A run's sound levels."""

    run: Run
    levels: dict[QuantumNumbers, Level]

    def energy(self, state: QuantumNumbers) -> float:
        return self.levels[state].energy or 0.0

    @property
    def lowest(self) -> QuantumNumbers | None:
        """That of the run's lowest real level, unless it was left out."""
        first = next((level for level in self.run.levels if not level.is_spurious), None)
        return next((state for state, level in self.levels.items() if level is first), None)


def named_levels(run: Run, log: Log) -> Iterator[tuple[QuantumNumbers, Level]]:
    """The sound levels, from the lowest up."""
    ranks: Counter[tuple[Fraction, int, Fraction]] = Counter()
    unranked: set[tuple[Fraction, int]] = set()
    least_isospin = abs(run.nuclide.Z - run.nuclide.N) / 2 if run.nuclide else 0
    for index, level in enumerate(run.levels):
        if level.is_spurious:
            log.leave_out(level.place, "it is a spurious state, with an excited centre of mass")
            continue
        if fault := _unknown_rank(level, run):
            above = len(run.levels) - index - 1
            rest = f". So are the {above} above it, whose ranks are then unknown" if above else ""
            log.leave_out(level.place, fault + rest)
            return
        assert level.J is not None and level.parity
        J = Fraction(round(2 * level.J), 2)
        if (J, level.parity) in unranked:
            continue
        # KSHELL writes T = -1 for a level of mixed isospin.
        if level.T is None or least_isospin > level.T + _T_TOLERANCE:
            unranked.add((J, level.parity))
            log.leave_out(
                level.place,
                "its isospin is mixed or cannot be read. So are any higher levels of its J and "
                "parity, whose ranks are then unknown",
            )
            continue
        ranks[kind := (J, level.parity, _isospin(level.T, J))] += 1
        if level.energy is None:
            log.leave_out(level.place, "its energy is not a number")
        elif level.error is None or level.error > _LARGEST_ERROR_MEV:
            log.leave_out(level.place, "the eigenvalue has not converged")
        else:
            yield QuantumNumbers(*kind, ranks[kind]), level


def _unknown_rank(level: Level, run: Run) -> str | None:
    """Why this level may or may not count among those of some J."""
    if level.J is None or level.parity is None:
        return "its J or parity cannot be read"
    if reason := why_maybe_spurious(level, run):
        return reason
    twice = round(2 * level.J)
    is_allowed = twice >= 0 and (run.nuclide is None or twice % 2 == run.nuclide.A % 2)
    if abs(level.J - twice / 2) > _J_TOLERANCE or not is_allowed:
        return f"its J is {level.J:g}, so the eigenvalue has not converged"
    return None


def _isospin(T: float, J: Fraction) -> Fraction:
    """The larger part of a mixed state. T(T + 1) is linear in the mixing, and T is not."""
    below = max(math.floor(T - J % 1), 0) + J % 1
    return below + ((below + 1) ** 2 < T * (T + 1))
