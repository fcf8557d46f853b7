"""Start a state from what the same step in Nmax did to it at the last two frequencies."""

from math import log

import numpy as np

from nucjax.solver.mscheme.levels import Level
from nucjax.solver.mscheme.vectors import dot

# Larger states are not kept, as their runs are short of memory.
LARGEST_KEPT_BYTES = 2.5e8
FREQUENCIES_KEPT = 2
_LEAST_OVERLAP = 0.8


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
