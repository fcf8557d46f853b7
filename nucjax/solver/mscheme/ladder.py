"""Solve one Hamiltonian in ever larger spaces, each from its states in the last."""

from collections.abc import Callable, Collection
from math import log
from typing import NamedTuple

import numpy as np

from nucjax.solver.mscheme.basis.space import Space
from nucjax.solver.mscheme.eigensolver import Problem, all_states, lowest_states
from nucjax.solver.mscheme.hamiltonian import Hamiltonian
from nucjax.solver.mscheme.levels import DEGENERATE_MEV, Level, name_levels
from nucjax.solver.mscheme.vectors import dot

# Larger states are not kept, as their runs are short of memory.
LARGEST_KEPT_BYTES = 2.5e8
FREQUENCIES_KEPT = 2
_LEAST_OVERLAP = 0.8
_LARGEST_DENSE = 700
# How many levels beyond those expected to search before one counts as absent.
_MOST_EXTRA = 12
# How many more than needed to solve for in the first space, where they cost little.
_SPARE_LEVELS = 2
_RIVAL_MEV = 0.5
# At a looser one, a search from a random start could stop between two levels.
_SEARCH_TOLERANCE_MEV = 1e-5


class Guesses:
    """The states of the frequency in hand, and of those just before it."""

    def __init__(self) -> None:
        self._states: dict[float, dict[tuple[int, Level | None], np.ndarray]] = {}

    def keep(self, hw: float, nmax: int, levels: list[Level | None], vectors: np.ndarray) -> None:
        kept = self._states.setdefault(hw, {})
        if vectors.nbytes <= LARGEST_KEPT_BYTES:
            kept.update({(nmax, x): vector for x, vector in zip(levels, vectors, strict=True) if x})
        if len(self._states) > FREQUENCIES_KEPT + 1:
            del self._states[next(iter(self._states))]

    def improve(self, hw: float, nmax: int, level: Level | None, start: np.ndarray) -> None:
        """Add to a padded state of `nmax` - 2 its step to `nmax`, extrapolated in ln hw."""
        steps = []
        for other, states in self._states.items():
            lower, upper = states.get((nmax - 2, level)), states.get((nmax, level))
            if other == hw or lower is None or upper is None:
                continue
            here, there = dot(lower, start[: len(lower)]), dot(lower, upper[: len(lower)])
            if min(abs(here), abs(there)) >= _LEAST_OVERLAP:
                steps.append((log(other / hw), np.sign(here), np.sign(there), lower, upper))
        weights = [1.0] * len(steps)
        if len(steps) == 2:
            reach = float(np.clip(steps[1][0] / (steps[0][0] - steps[1][0]), 0, 1))
            weights = [-reach, 1 + reach]
        for weight, (_, here, there, lower, upper) in zip(weights, steps, strict=True):
            start += np.float32(weight * here * there) * upper
            start[: len(lower)] -= np.float32(weight * here) * lower


class State(NamedTuple):
    energy: float
    space: Space
    vector: np.ndarray


class Ladder:
    """The lowest states of one signature.

    A level is never computed without those below it, so rounding cannot make it slide into one.

    Attributes:
        levels: Those of the last step, from the lowest up. None stands for a spurious state.
    """

    def __init__(
        self,
        hamiltonian: Hamiltonian,
        signature: int,
        tolerance: float,
        guesses: Guesses | None = None,
    ) -> None:
        self._guesses = guesses or Guesses()
        self._hamiltonian, self._signature, self._tolerance = hamiltonian, signature, tolerance
        if hamiltonian.is_central:
            self._tolerance = min(tolerance, _SEARCH_TOLERANCE_MEV)
        self._rng = np.random.default_rng(0)
        self.levels: list[Level | None] = []
        self._energies, self._vectors = np.empty(0), np.empty((0, 0), np.float32)

    def step(
        self,
        nmax: int,
        count: int,
        missing: Callable[[Collection[Level]], int],
        report: Callable[[float], None] = lambda share: None,
    ) -> dict[Level, State]:
        """Solve for the lowest `count` states, and for more while some levels are `missing`."""
        problem = self._hamiltonian.problem(nmax, self._signature, self._tolerance, report)
        spaces, space, most = self._hamiltonian.spaces, problem.space, count + _MOST_EXTRA
        starts_afresh = not self.levels or count > len(self.levels)
        is_dense = space.length <= max(_LARGEST_DENSE * starts_afresh, 8 * most)
        spectrum = all_states(problem) if is_dense else None

        def improve(row: int, start: np.ndarray) -> None:
            if len(self._vectors[row]) < len(start):
                self._guesses.improve(problem.hw, nmax, self.levels[row], start)

        while True:
            if spectrum:
                # The J of degenerate states can be told only from all of them.
                gaps = np.diff(spectrum[0][count - 1 :])
                count += int(np.argmax(np.r_[gaps, np.inf] > DEGENERATE_MEV))
                self._energies, self._vectors = (each[:count].copy() for each in spectrum)
            else:
                shift = self._energies[0] if self.levels else 0.0
                solved = lowest_states(problem, count, self._vectors, improve, shift, self._rng)
                self._energies, self._vectors = solved
                if self._hamiltonian.is_central:
                    self._search_other_symmetries(problem)
                    count = len(self._energies)
            self.levels = name_levels(spaces, self._signature, self._energies, self._vectors)
            states = zip(self.levels, self._energies.tolist(), self._vectors, strict=True)
            found = {level: State(energy, space, x) for level, energy, x in states if level}
            if not missing(found) or count >= most or len(self.levels) < count:
                self._guesses.keep(problem.hw, nmax, self.levels, self._vectors)
                return found
            count += missing(found)

    def _search_other_symmetries(self, problem: Problem) -> None:
        """Add a random start, until it ends above the other states and leaves them as they are.

        The iteration keeps the L and S that it starts with, so a level of others cannot enter it.
        This also completes a degenerate multiplet at the top, whose J can be told only as a whole.
        """
        while True:
            count, before = len(self._energies), self._energies
            energies, vectors = lowest_states(
                problem, count + 1, self._vectors, lambda *_: None, before[0], self._rng
            )
            is_apart = energies[-1] - energies[-2] > DEGENERATE_MEV
            self._energies, self._vectors = (x[: count + 1 - is_apart] for x in (energies, vectors))
            if is_apart and (energies[:count] > before - DEGENERATE_MEV / 4).all():
                return

    def reach(
        self, nmax: int, wanted: set[Level], report: Callable[[float], None]
    ) -> dict[Level, State]:
        """Solve for the `wanted` levels, and for those that lay below them in the last step."""
        count = self.depth(wanted) + (0 if self.levels else _SPARE_LEVELS)
        return self.step(nmax, count, lambda found: len(wanted.difference(found)), report)

    def depth(self, wanted: Collection[Level]) -> int:
        """How many states it took in the last step to reach the `wanted` levels and their rivals.

        A rival lies just above one, with the same J and T, and may yet take its rank.
        """
        places = {level: place for place, level in enumerate(self.levels) if level}
        needed = [places[level] for level in wanted if level in places]
        absent = len(wanted) - len(needed)
        for level in wanted:
            if (rival := places.get(level._replace(rank=level.rank + 1))) is not None:
                is_close = self._energies[rival] - self._energies[places[level]] < _RIVAL_MEV
                needed += [rival] * int(is_close)
        return max(needed, default=-1) + 1 + absent
