"""The states of two nucleons, and the bracket that takes them to centre of mass and distance."""

from functools import cache, lru_cache
from math import comb, sqrt
from typing import NamedTuple

import numpy as np

from nucjax.solver.mscheme.basis.orbitals import UP, WIDTH, orbitals_up_to, twice_m_of
from nucjax.solver.mscheme.product.relative import RelativeStates


class Factor(NamedTuple):
    """A matrix between pair states that falls into small dense blocks, without its values.

    Attributes:
        first: The first block of each group. A group's blocks rise in their lowest state.
        start: Where each block begins in `members`.
        members: The positions of a block's states.
        offset: Where each block's values begin. They may be those of a larger block.
        stride: The length of a row of those values.
    """

    first: np.ndarray
    start: np.ndarray
    members: np.ndarray
    offset: np.ndarray
    stride: np.ndarray


class Pairs:
    """The ordered pairs of orbitals with at most so many `quanta`.

    A two-body operator connects the pairs of one *group*, which share parity and M. They rise in
    quanta, so those that fit beside a spectator are a leading slice. After the bracket the same
    labels mean something else: the first orbital's quanta are those of the centre of mass, and the
    second's those of the distance.

    Attributes:
        position: Of each (orbital, orbital) in its group.
        group: For each sector, the group that it belongs to.
        size: For each sector, the number of pairs in its group with no more quanta.
        bracket: The bracket, which is its own inverse. Its values are `bracket_values`.
        relative: The blocks of an operator on the distance, for the values of `states.matrices`.
    """

    def __init__(self, quanta: int) -> None:
        self.quanta, self.states = quanta, RelativeStates(quanta)
        orbitals = orbitals_up_to(quanta)
        a, b = np.nonzero(orbitals.quanta[:, None] <= quanta - orbitals.quanta)
        sectors: np.ndarray = orbitals.sectors[a] + orbitals.sectors[b]
        every = np.arange((quanta + 1) * WIDTH)
        self.group = twice_m_of(every, 2) + 2 * quanta + 2 + every // WIDTH % 2
        order = np.argsort(self.group[sectors] * len(every) + sectors, kind="stable")
        a, b, sectors = a[order], b[order], sectors[order]

        self._groups = groups = self.group[sectors]
        self._positions = np.arange(len(a)) - np.searchsorted(groups, groups)
        self.position = np.zeros((len(orbitals), len(orbitals)), np.uint32)
        self.position[a, b] = self._positions
        self.size = np.zeros(len(every), np.int64)
        np.maximum.at(self.size, sectors, self._positions + 1)

        first, second = orbitals.labels[a], orbitals.labels[b]
        cube = (quanta + 1) ** np.array([2, 1, 0])
        total, centre = (first + second)[:, :UP] @ cube, first[:, :UP] @ cube
        totals, kind = np.unique(total, return_inverse=True)
        brackets = [_bracket(*counts) for counts in totals[:, None] // cube % (quanta + 1)]
        self.bracket_values = np.concatenate([x.ravel() for x in brackets], dtype=np.float32)
        spins = 2 * first[:, UP] + second[:, UP]
        self.bracket = self._factor(spins, kind, np.array([*map(len, brackets)]), centre)
        state = 2 * b + first[:, UP]
        self.relative = self._factor(centre, self.states.block[state], self.states.sizes, state)

    def _factor(
        self, conserved: np.ndarray, kind: np.ndarray, sizes: np.ndarray, row: np.ndarray
    ) -> Factor:
        """Blocks of the pairs that share `conserved` and `kind`, ordered by `row`.

        The values of a block are the square matrix number `kind` among those of these `sizes`.
        """
        _, lowest, block = np.unique(conserved * len(sizes) + kind, True, True)
        order = np.argsort(lowest[block] * (row.max() + 1) + row)
        lowest = np.sort(lowest)
        return Factor(
            first=np.searchsorted(self._groups[lowest], np.arange(self.group.max() + 2)),
            start=np.r_[0, np.flatnonzero(np.diff(block[order])) + 1, len(order)],
            members=self._positions[order].astype(np.uint32),
            offset=(np.cumsum(sizes**2) - sizes**2)[kind[lowest]],
            stride=sizes[kind[lowest]],
        )


pairs_up_to = lru_cache(maxsize=2)(Pairs)


def _bracket(plus: int, zero: int, minus: int) -> np.ndarray:
    """The Kronecker product of the brackets of the three components."""
    factors = _in_one_dimension(plus), _in_one_dimension(zero), _in_one_dimension(minus)
    return np.einsum("ad,be,cf->abcdef", *factors).reshape(
        (plus + 1) * (zero + 1) * (minus + 1), -1
    )


@cache
def _in_one_dimension(total: int) -> np.ndarray:
    """<N, total - N|n1, total - n1> at [N, n1], where N counts the centre of mass's quanta."""

    def element(n: int, n1: int) -> float:
        terms = ((-1) ** k * comb(total - n1, k) * comb(n1, n - k) for k in range(n + 1))
        return sum(terms) * sqrt(comb(total, n1) / comb(total, n) / 2**total)

    return np.array([[element(total - N, n1) for n1 in range(total + 1)] for N in range(total + 1)])
