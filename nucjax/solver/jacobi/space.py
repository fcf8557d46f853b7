"""The model space of two, three or four nucleons at one Nmax.

Vectors are arrays (states, columns), so that several Hamiltonians advance together. For A = 4 the
states are antisymmetric in the first three nucleons alone, and `antisymmetrise` does the rest.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from nucjax.solver.basis.angular import couplings
from nucjax.solver.basis.channel import Channel
from nucjax.solver.jacobi.four_body_exchange import Exchange34, fourth_nucleon_states
from nucjax.solver.three_body.basis import PAIR_LABELS, Sector, three_body_block

# For each channel, an array (columns, pair states, pair states). One column serves for all.
PairOperator = Mapping[Channel, np.ndarray]


class _Block(NamedTuple):
    """The states of a core of up to three nucleons, times the orbits of a fourth.

    Attributes:
        parentage: From the core's antisymmetric states to its pair basis.
        quanta: The total number of quanta with each orbit; one entry where there is no fourth.
        labels: The quantum numbers of every pair-basis state with every orbit.
        core: The sector and number of quanta of a three-nucleon core.
    """

    parentage: np.ndarray
    quanta: np.ndarray
    labels: dict[str, np.ndarray]
    core: tuple[Sector, int] | None = None


class JacobiSpace:
    """The states of `A` nucleons with spin `J`, isospin `T` and `nmax`, `nmax` - 2, ... quanta.

    With `single`, products are taken in single precision: twice as fast, and good to 0.05 keV.

    Attributes:
        quanta: The number of oscillator quanta of each state.
        channels: The pair channels that occur.
        sectors: The sectors of the first three nucleons, each with its largest number of quanta.
    """

    def __init__(self, A: int, J: float, T: float, nmax: int, single: bool = False) -> None:
        self._dtype = np.float32 if single else np.float64
        blocks = list({2: _pair_blocks, 3: _triple_blocks, 4: _quadruple_blocks}[A](J, T, nmax))
        labels = {x: np.concatenate([b.labels[x] for b in blocks]) for x in blocks[0].labels}
        self.quanta = np.concatenate([np.tile(b.quanta, b.parentage.shape[1]) for b in blocks])
        self._parentages = [block.parentage.astype(self._dtype, copy=False) for block in blocks]
        self._orbits = [len(block.quanta) for block in blocks]
        self._exchange = Exchange34(labels, J, T, self._dtype) if A == 4 else None
        self._by_pair, self._pair_groups = _group_by_pair(labels, nmax)
        self.channels = sorted({channel for channel, _, _ in self._pair_groups})
        self.A = A
        self.sectors = dict(block.core for block in blocks if block.core and block.parentage.size)
        self._by_sector = _group_by_sector(blocks)

    def __len__(self) -> int:
        return len(self.quanta)

    def apply(self, operator: PairOperator, vectors: np.ndarray) -> np.ndarray:
        """Apply an operator on the first pair of nucleons, which can spoil full antisymmetry."""
        expanded = self._expand(vectors)
        grouped = expanded[self._by_pair]
        for channel, size, span in self._pair_groups:
            part = grouped[span].reshape(size, -1, vectors.shape[1]).transpose(2, 0, 1)
            matrices = operator[channel][:, :size, :size].astype(self._dtype, copy=False)
            part[:] = matrices @ np.ascontiguousarray(part)
        expanded[self._by_pair] = grouped
        return self._contract(expanded).astype(float, copy=False)

    def gather(
        self, sector: Sector, vectors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Arrange one sector's part of `vectors` as an array (core state, orbit, column).

        Returns:
            That array, the mask of its entries that lie within Nmax, and their rows in `vectors`.
        """
        filled, places = self._by_sector[sector]
        rectangle = np.zeros((*filled.shape, vectors.shape[1]))
        rectangle[filled] = vectors[places]
        return rectangle, filled, places

    def antisymmetrise(self, vectors: np.ndarray) -> np.ndarray:
        if self._exchange is None:
            return vectors
        return (vectors - 3 * self._contract(self._exchange(self._expand(vectors)))) / 4

    def embed(self, vectors: np.ndarray, nmax: int) -> np.ndarray:
        """Carry vectors over from the space of a lower `nmax`, whose states keep their order."""
        result = np.zeros((len(self), vectors.shape[1]))
        result[self.quanta <= nmax] = vectors
        return result

    def _expand(self, vectors: np.ndarray) -> np.ndarray:
        return self._multiply(self._parentages, vectors)

    def _contract(self, vectors: np.ndarray) -> np.ndarray:
        return self._multiply([parentage.T for parentage in self._parentages], vectors)

    def _multiply(self, matrices: list[np.ndarray], vectors: np.ndarray) -> np.ndarray:
        vectors, columns = vectors.astype(self._dtype, copy=False), vectors.shape[1]
        length = np.dot([len(matrix) for matrix in matrices], self._orbits)
        result = np.empty((length, columns), self._dtype)
        source = target = 0
        for matrix, orbits in zip(matrices, self._orbits, strict=True):
            rows, inner = matrix.shape
            part = vectors[source : source + inner * orbits].reshape(inner, orbits * columns)
            out = result[target : target + rows * orbits].reshape(rows, orbits * columns)
            np.matmul(matrix, part, out=out)
            source, target = source + inner * orbits, target + rows * orbits
        return result


def _pair_blocks(J: float, T: float, nmax: int) -> Iterator[_Block]:
    channel = Channel((nmax + round(T) + 1) % 2, round(J), round(T))
    for n, l in zip(*channel.states(nmax), strict=True):
        state = np.array([(n, l, *channel)], PAIR_LABELS)
        yield _Block(np.ones((1, 1)), np.array([2 * n + l]), _columns(state))


def _triple_blocks(J: float, T: float, nmax: int) -> Iterator[_Block]:
    for N in range(nmax % 2, nmax + 1, 2):
        states, parentage = three_body_block(N, J, T)
        yield _Block(parentage, np.array([N]), _columns(states), (Sector(J, T, N % 2), N))


def _quadruple_blocks(J: float, T: float, nmax: int) -> Iterator[_Block]:
    for N3, T3 in product(range(nmax + 1), couplings(T, 0.5)):
        for J3 in np.arange(0.5, N3 + 2).tolist():
            orbits = fourth_nucleon_states(nmax - N3, J3, J)
            if len(orbits) == 0 or T3 > 1.5:
                continue
            states, parentage = three_body_block(N3, J3, T3)
            size = len(states) * len(orbits)
            labels = _columns(states.repeat(len(orbits))) | _columns(np.tile(orbits, len(states)))
            labels |= {"J3": np.full(size, J3, np.float32), "T3": np.full(size, T3, np.float32)}
            quanta = N3 + 2 * orbits["n4"] + orbits["l4"]
            yield _Block(parentage, quanta, labels, (Sector(J3, T3, N3 % 2), N3))


def _columns(records: np.ndarray) -> dict[str, np.ndarray]:
    return {name: records[name] for name in records.dtype.names or ()}


def _group_by_sector(blocks: list[_Block]) -> dict[Sector, tuple[np.ndarray, np.ndarray]]:
    """For each sector, the mask (core state, orbit) of the states that exist, and their places."""
    orbits: dict[Sector, list[int]] = defaultdict(list)
    places, start = defaultdict(list), 0
    for block in blocks:
        cores, count = block.parentage.shape[1], len(block.quanta)
        if block.core and cores:
            orbits[block.core[0]] += [count] * cores
            places[block.core[0]].append(start + np.arange(cores * count))
        start += cores * count
    return {
        sector: (np.arange(counts[0]) < np.c_[counts], np.concatenate(places[sector]))
        for sector, counts in orbits.items()
    }


def _group_by_pair(
    labels: dict[str, np.ndarray], nmax: int
) -> tuple[np.ndarray, list[tuple[Channel, int, slice]]]:
    """Sort the pair basis into rectangles: a channel's lowest states by their spectators.

    Returns:
        The order, and each rectangle's channel, number of pair states and place in that order.
    """
    n, l, s, j, t = (labels[name] for name, _ in PAIR_LABELS)
    spectators = [column for name, column in labels.items() if name not in dict(PAIR_LABELS)]
    left = np.full(len(n), nmax)
    for name, quanta_each in (("nu", 2), ("lam", 1), ("n4", 2), ("l4", 1)):
        left -= quanta_each * labels.get(name, 0)
    order = np.lexsort((*spectators, l, 2 * n + l, left, t, j, s))
    keys = np.array([s, j, t, left])[:, order]
    edges = [0, *(np.flatnonzero(np.diff(keys).any(axis=0)) + 1), len(order)]
    groups = []
    for start, stop in pairwise(edges):
        *numbers, quanta = keys[:, start].tolist()
        channel = Channel(*numbers)
        groups.append((channel, len(channel.states(quanta)[0]), slice(start, stop)))
    return order, groups
