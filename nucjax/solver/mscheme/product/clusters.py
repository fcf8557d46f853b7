"""The states of two or three nucleons, and operators on them as products of sparse factors."""

from collections.abc import Sequence
from functools import cache
from math import comb, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nucjax.solver.mscheme.basis.orbitals import UP, WIDTH, twice_m_of


class Factors(NamedTuple):
    """Matrices between a cluster's states that fall into small dense blocks, without their values.

    Attributes:
        first: The first block of each (matrix, group). A group's blocks rise in their fewest
            quanta, and then in size, which keeps the loops over them predictable.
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


class Cluster:
    """The states of so many `nucleons` with at most so many `quanta`.

    An operator connects the states of one *group*, which share parity and M. They rise in quanta,
    so those that fit beside a spectator are a leading slice. Each factor of the way to the partial
    waves has square blocks and conserves quanta, so its results take the places of its inputs.

    Attributes:
        position: Of each state in its group, at `offset[leading orbitals] + last orbital`.
        group: For each sector, the group that it belongs to.
        size: For each sector, the number of states in its group with no more quanta.
        factors: The blocks of each factor. The last is that of the operator itself.
        values: Those of all but the last, and of their transposes. Every operator shares them.
        steps: For the factors, the operator and the transposes in turn, the number among
            `factors`, and where the values begin.
    """

    offset: np.ndarray
    factors: Factors
    values: np.ndarray
    steps: np.ndarray

    def __init__(self, nucleons: int, quanta: int, sectors: np.ndarray) -> None:
        """The states have these `sectors`, in the order of `position`."""
        self.nucleons, self.quanta = nucleons, quanta
        every = np.arange((quanta + 1) * WIDTH)
        self.group = twice_m_of(every, nucleons) + 2 * quanta + nucleons + every // WIDTH % 2
        self._groups = groups = self.group[sectors]
        self._ordinal = groups * len(every) + sectors
        order = np.argsort(self._ordinal, kind="stable")
        self._first = np.searchsorted(groups[order], np.arange(self.group.max() + 2))
        self.position = np.empty(len(sectors), np.uint32)
        self.position[order] = np.arange(len(order)) - self._first[groups[order]]
        self.size = np.zeros(len(every), np.int64)
        np.maximum.at(self.size, sectors, self.position + np.int64(1))

    def blocks(
        self, conserved: np.ndarray, kind: np.ndarray, sizes: ArrayLike, row: np.ndarray
    ) -> Factors:
        """One factor, whose blocks hold the states that share `conserved` and `kind`, by `row`.

        The values of a block are the square matrix number `kind` among those of these `sizes`.
        """
        strides = np.array(sizes)
        _, block = np.unique(conserved * len(strides) + kind, return_inverse=True)
        lowest = np.full(block.max() + 1, self._ordinal.max())
        np.minimum.at(lowest, block, self._ordinal)
        place = np.argsort(np.lexsort((np.bincount(block), lowest)))
        order = np.argsort(place[block] * (row.max() + 1) + row)
        start = np.r_[0, np.flatnonzero(np.diff(block[order])) + 1]
        kinds = kind[order[start]]
        return Factors(
            first=np.searchsorted(self._groups[order[start]], np.arange(len(self._first)))[None],
            start=np.r_[start, len(order)],
            members=self.position[order],
            offset=(np.cumsum(strides**2) - strides**2)[kinds],
            stride=strides[kinds],
        )

    def set_factors(
        self, blocks: Sequence[Factors], values: list[list[np.ndarray]], are_symmetric: bool
    ) -> None:
        parts = values + [[x.T for x in each] for each in values if not are_symmetric]
        starts = np.cumsum([0, *(sum(x.size for x in each) for each in parts)])
        self.factors = _chained(blocks)
        self.values = np.concatenate([x.ravel() for each in parts for x in each], dtype=np.float32)
        forth, back = [*enumerate(starts[: len(values)])], starts[-1 - len(values) : -1]
        self.steps = np.array([*forth, (len(values), 0), *[*enumerate(back)][::-1]])


def _chained(factors: Sequence[Factors]) -> Factors:
    """Several factors in one set of arrays. Each one's offsets still count from its own values."""
    first, start, members, offset, stride = zip(*factors, strict=True)
    blocks, states = np.cumsum([0, *map(len, offset)]), len(members[0])
    starts = [each[:-1] + place * states for place, each in enumerate(start)]
    return Factors(
        np.concatenate([each + blocks[place] for place, each in enumerate(first)]),
        np.concatenate([*starts, [len(factors) * states]]).astype(np.uint32),
        np.concatenate(members),
        np.concatenate(offset).astype(np.uint32),
        np.concatenate(stride).astype(np.uint32),
    )


def packed(labels: np.ndarray, quanta: int) -> np.ndarray:
    """The spatial quanta (n+, n0, n-) in each row of `labels`, as one number."""
    return labels[..., :UP] @ (quanta + 1) ** np.array([2, 1, 0])


def unpacked(numbers: np.ndarray, quanta: int) -> np.ndarray:
    return numbers[..., None] // (quanta + 1) ** np.array([2, 1, 0]) % (quanta + 1)


def bracket(totals: np.ndarray, share: float) -> np.ndarray:
    """From two oscillators to their centre and their distance, which share these `totals`.

    The first oscillator has this `share` of the mass. Rows rise in the `packed` quanta of the
    centre, and columns in those of the first oscillator.
    """
    plus, zero, minus = (_in_one_dimension(int(total), share) for total in totals)
    whole = np.einsum("ad,be,cf->abcdef", plus, zero, minus).astype(np.float32, "C")
    return whole.reshape(len(plus) * len(zero) * len(minus), -1)


@cache
def _in_one_dimension(total: int, share: float) -> np.ndarray:
    """<N, total - N|n1, total - n1> at [N, n1], where N counts the centre's quanta."""

    def element(n: int, n1: int) -> float:
        n2 = total - n1
        terms = (
            (-1) ** k
            * comb(n2, k)
            * comb(n1, n - k)
            * sqrt(share ** (n1 - n + 2 * k) * (1 - share) ** (n2 + n - 2 * k))
            for k in range(n + 1)
        )
        return sum(terms) * sqrt(comb(total, n1) / comb(total, n))

    return np.array([[element(total - N, n1) for n1 in range(total + 1)] for N in range(total + 1)])
