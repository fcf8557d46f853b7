"""The partial waves of a pair of nucleons."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Channel(NamedTuple):
    """Spin, angular momentum and isospin of a pair. They fix its parity, as l + s + t is odd."""

    s: int
    j: int
    t: int

    @property
    def waves(self) -> tuple[int, ...]:
        """The orbital angular momenta: two where the tensor force couples them, else one."""
        candidates = range(abs(self.j - self.s), self.j + self.s + 1)
        return tuple(l for l in candidates if (l + self.s + self.t) % 2)

    def states(self, quanta: int) -> tuple[np.ndarray, np.ndarray]:
        """Return n and l with 2n + l <= `quanta`, ordered so that smaller spaces come first."""
        found = sorted((q, l) for l in self.waves for q in range(l, quanta + 1, 2))
        q, l = np.array(found, int).reshape(-1, 2).T
        return (q - l) // 2, l

    def diagonal_in_l(self, quanta: int, block: Callable[[int, int], np.ndarray]) -> np.ndarray:
        """The matrix between `states(quanta)` that is `block(l, number of states)` in each wave."""
        _, l = self.states(quanta)
        matrix = np.zeros((len(l), len(l)))
        for wave in np.unique(l).tolist():
            rows = np.flatnonzero(l == wave)
            matrix[np.ix_(rows, rows)] = block(wave, len(rows))
        return matrix


def channels_up_to(quanta: int) -> list[Channel]:
    """Those that have states with so many oscillator quanta."""
    every = (Channel(s, j, t) for j in range(quanta + 2) for s in (0, 1) for t in (0, 1))
    return [channel for channel in every if channel.waves and channel.waves[0] <= quanta]
