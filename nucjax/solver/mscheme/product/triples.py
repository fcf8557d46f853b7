"""The states of three nucleons, and the way from there to their intrinsic partial waves."""

from collections.abc import Callable
from functools import cache
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh_tridiagonal

from nucjax.solver.mscheme.basis.orbitals import UP, orbitals_up_to, twice_m_of
from nucjax.solver.mscheme.product.clusters import (
    Cluster,
    Factors,
    bracket,
    packed,
    unpacked,
)
from nucjax.solver.mscheme.product.pairs import RelativeStates, spherical_content
from nucjax.solver.three_body.basis import Sector, expansion, pair_basis

_ISOSPINS = (0.5, 1.5)


class _Waves(NamedTuple):
    """The way from the states of one Jacobi vector to its partial waves.

    Attributes:
        kind: For each triple, which of the `matrices` acts on it, and its `row` there.
        labels: Those of the wave that takes its place.
    """

    matrices: list[np.ndarray]
    kind: np.ndarray
    row: np.ndarray
    labels: np.ndarray


class Triples(Cluster):
    """Two like nucleons in the orbitals a < b, and a third in c, with at most so many `quanta`.

    Four factors lead to the states |(n l s) j, (nu lam 1/2) iota; J M> of a pair of isospin 1:

    1. a and b to the pair's centre and its relative state.
    2. That centre and c to the centre of mass and the second Jacobi vector.
    3. The relative state to n l s j m, and the second vector with the spin of c to nu lam iota m.
    4. j and iota to J.

    An operator is zero beyond the `largest_j`.
    """

    def __init__(self, quanta: int, largest_j: float) -> None:
        self._orbitals = orbitals = orbitals_up_to(quanta)
        a, b = np.nonzero(np.triu(orbitals.quanta[:, None] <= quanta - orbitals.quanta, 1))
        left = quanta - orbitals.quanta[a] - orbitals.quanta[b]
        thirds = np.searchsorted(orbitals.quanta, left, side="right")
        self.offset = np.zeros((len(orbitals), len(orbitals)), np.uint32)
        self.offset[a, b] = first = np.cumsum(thirds) - thirds
        pair = np.arange(len(a)).repeat(thirds)
        c = np.arange(len(pair)) - first[pair]
        super().__init__(
            3, quanta, orbitals.sectors[[a, b]].sum(axis=0)[pair] + orbitals.sectors[c]
        )

        self._blocks: list[Factors] = []
        self._values: list[list[np.ndarray]] = []
        self._spins = np.arange(0.5, min(largest_j, quanta + 1.5) + 1)
        self._sectors = [(J, parity) for J in self._spins.tolist() for parity in (0, 1)]
        centre, relative = self._to_pair_centre(a, b, pair, c)
        centre, second = self._to_centre_of_mass(centre, c, relative)
        pair_waves, third_waves = self._pair_waves(relative), self._third_waves(second)
        self._to_waves(pair_waves, third_waves, centre)
        self._to_total_spin(pair_waves.labels, third_waves.labels, centre)
        self.set_factors(self._blocks, self._values, are_symmetric=False)
        del self._blocks, self._values

    def matrices(self, in_sector: Callable[[Sector, np.ndarray], np.ndarray]) -> list[np.ndarray]:
        """The values of an operator's own factor, for triples of both species and of one.

        `in_sector` applies it to columns in a sector's antisymmetric states of up to `quanta`.
        """
        mixed, like = [], []
        for J, parity in self._sectors:
            half, three_halves = (self._between(Sector(J, T, parity), in_sector) for T in _ISOSPINS)
            mixed.append(2 * half + three_halves)
            like.append(3 * three_halves)
        return [np.concatenate([*map(np.ravel, each), [0]]) for each in (mixed, like)]

    def _between(
        self, sector: Sector, apply: Callable[[Sector, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        if not sector.shells(self.quanta):
            return np.zeros((0, 0))
        states, parentage = expansion(sector, self.quanta)
        rows = parentage[states["t"] == 1]
        return rows @ apply(sector, rows.T) if rows.size else np.zeros((len(rows), len(rows)))

    def _add(
        self, conserved: np.ndarray, kind: np.ndarray, matrices: list[np.ndarray], row: np.ndarray
    ) -> None:
        self._blocks.append(self.blocks(conserved, kind, [*map(len, matrices)], row))
        self._values.append(matrices)

    def _to_pair_centre(
        self, a: np.ndarray, b: np.ndarray, pair: np.ndarray, c: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the centre's packed quanta, and the state among `RelativeStates`.

        Opposite spins stand with the first one up, for their antisymmetric combination.
        """
        labels, quanta = self._orbitals.labels, self.quanta
        is_swapped = labels[a, UP] < labels[b, UP]
        first = labels[np.where(is_swapped, b, a)]
        both = labels[a] + labels[b]
        kinds, kind = np.unique(3 * packed(both, quanta) + both[:, UP], return_inverse=True)
        order = np.argsort(kind, kind="stable")
        centre, relative, matrices = np.empty_like(a), np.empty_like(a), []
        for key, inputs in zip(kinds, np.split(order, np.bincount(kind).cumsum()), strict=False):
            total, ups = unpacked(key // 3, quanta), key % 3
            centres = np.indices(total + 1).reshape(3, -1).T
            is_allowed = ((total - centres).sum(axis=1) % 2 == 1) | (ups == 1)
            columns = np.ravel_multi_index(first[inputs, :UP].T, total + 1)
            factors = 1 - 2 * is_swapped[inputs] if ups == 1 else sqrt(2)
            matrices.append(bracket(total, 1 / 2)[is_allowed][:, columns] * factors)
            centres = centres[is_allowed]
            orbital = self._orbitals.index(np.c_[total - centres, np.full(len(centres), ups // 2)])
            centre[inputs], relative[inputs] = packed(centres, quanta), 2 * orbital + (ups > 0)
        self._add(c, kind[pair], matrices, pair)
        return centre[pair], relative[pair]

    def _to_centre_of_mass(
        self, centre: np.ndarray, c: np.ndarray, relative: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The labels stay, and mean the centre of mass and the second Jacobi vector from now on."""
        labels, quanta = self._orbitals.labels, self.quanta
        totals, kind = np.unique(centre + packed(labels, quanta)[c], return_inverse=True)
        matrices = [bracket(total, 2 / 3) for total in unpacked(totals, quanta)]
        self._add(2 * relative + labels[c, UP], kind, matrices, centre)
        return centre, c

    def _pair_waves(self, relative: np.ndarray) -> _Waves:
        """The labels are n, l, s, j and 2 m."""
        states = RelativeStates(self.quanta)
        present = np.unique(relative)
        q, m = self._orbitals.quanta[present // 2], states.m[present]
        _, kind = np.unique(q * (2 * self.quanta + 3) + m, return_inverse=True)
        waves, matrices = np.zeros((5, len(states.m)), np.int8), []
        kinds, rows = np.zeros((2, len(states.m)), int)
        for index in range(kind.max() + 1):
            inputs = present[kind == index]
            kinds[inputs], rows[inputs] = index, range(len(inputs))
            overlap, (n, l, s, j) = states.waves_of(inputs)
            kept = ((l + s) % 2 == 0) & (2 * n + l == self._orbitals.quanta[inputs[0] // 2])
            is_opposite = inputs % 2 != self._orbitals.labels[inputs // 2, UP]
            matrices.append(overlap[:, kept].T * np.where(is_opposite, sqrt(2), 1))
            waves[:, inputs] = n[kept], l[kept], s[kept], j[kept], 2 * states.m[inputs]
        return _Waves(matrices, kinds[relative], rows[relative], waves[:, relative])

    def _third_waves(self, second: np.ndarray) -> _Waves:
        """The labels are nu, lam, 2 iota and 2 m."""
        orbitals = self._orbitals
        content, (sectors, kind) = (
            spherical_content(orbitals),
            np.unique(orbitals.sectors, False, True),
        )
        waves, row, matrices = np.zeros((4, len(orbitals)), np.int8), np.empty_like(kind), []
        for index, sector in enumerate(sectors.tolist()):
            (inputs,) = np.nonzero(kind == index)
            row[inputs] = range(len(inputs))
            q, twice_m = int(orbitals.quanta[inputs[0]]), twice_m_of(sector, 1)
            pairs = [(l, 2 * l + side) for l in range(q % 2, q + 1, 2) for side in (-1, 1)]
            lam, twice_iota = np.array([x for x in pairs if x[1] >= abs(twice_m)]).T
            side, spin = (twice_iota - 2 * lam)[:, None], 2 * orbitals.labels[inputs, UP] - 1
            coupling = np.sqrt((1 + side * spin * twice_m / (2 * lam[:, None] + 1)) / 2)
            signs = np.where((side < 0) & (spin > 0), -1, 1)
            matrices.append(signs * coupling * content[np.ix_(inputs, lam)].T)
            waves[:, inputs] = (q - lam) // 2, lam, twice_iota, np.full(len(lam), twice_m)
        return _Waves(matrices, kind[second], row[second], waves[:, second])

    def _to_waves(self, pair: _Waves, third: _Waves, centre: np.ndarray) -> None:
        """Both at once, as their blocks are so small that each pass costs more than its sums."""
        count = len(third.matrices)
        kinds, kind = np.unique(pair.kind * count + third.kind, return_inverse=True)
        matrices = [np.kron(pair.matrices[x // count], third.matrices[x % count]) for x in kinds]
        self._add(centre, kind, matrices, pair.row * (third.row.max() + 1) + third.row)

    def _to_total_spin(self, pair: np.ndarray, third: np.ndarray, centre: np.ndarray) -> None:
        """Add the last factor, and the blocks of the operator."""
        (n, l, s, j, twice_mj), (nu, lam, twice_iota, twice_mi) = pair, third
        twice_m, size = twice_mj + twice_mi.astype(int), 2 * self.quanta + 4
        shape = size, size, 4 * size
        keys = np.ravel_multi_index((j, twice_iota, twice_m + 2 * size), shape)
        kinds, kind = np.unique(keys, return_inverse=True)
        spins = np.transpose(np.unravel_index(kinds, shape)) - [0, 0, 2 * size]
        matrices = [_couplings(j, twice_iota / 2, twice_m / 2) for j, twice_iota, twice_m in spins]
        wave = self._wave(n, l, s, j, nu, lam, twice_iota)
        row = (twice_mj - np.maximum(-2 * j, twice_m - twice_iota)) // 2
        self._add(wave * (centre.max() + 1) + centre, kind, matrices, row)

        twice_j = np.maximum(abs(2 * j - twice_iota), abs(twice_m)) + 2 * row
        kind = np.minimum(twice_j // 2 * 2 + (l + lam) % 2, len(self._sectors))
        row, sizes = np.zeros_like(kind), []
        for index, (J, parity) in enumerate(self._sectors):
            shells = [pair_basis(N, J, 1.5) for N in range(parity, self.quanta + 1, 2)]
            sizes.append(sum(map(len, shells)))
            if sizes[-1]:
                states = np.concatenate(shells)
                labels = (states[name] for name in ("n", "l", "s", "j", "nu", "lam"))
                waves = self._wave(*labels, (2 * states["iota"]).astype(int))
                order, here = np.argsort(waves), kind == index
                row[here] = order[np.searchsorted(waves[order], wave[here])]
        # Each state beyond the largest J is a block of its own, with the value zero.
        conserved = centre * 4 * size + twice_m + 2 * size
        conserved = np.where(kind < len(sizes), conserved, np.arange(len(kind)))
        self._blocks.append(self.blocks(conserved, kind, [*sizes, 1], row))

    def _wave(self, *labels: np.ndarray) -> np.ndarray:
        """One number for n, l, s, j, nu, lam and 2 iota."""
        return np.ravel_multi_index(labels, [2 * self.quanta + 4] * len(labels))


@cache
def _couplings(j: int, iota: float, M: float) -> np.ndarray:
    """<j m, iota M - m|J M> at [J, m], both rising, as the eigenvectors of J^2."""
    m = np.arange(max(-j, M - iota), min(j, M + iota) + 1)
    other, lower = M - m, m[:-1]
    raising = (j * (j + 1) - lower * (lower + 1)) * (iota * (iota + 1) - other[1:] * other[:-1])
    _, vectors = eigh_tridiagonal(2 * m * other, np.sqrt(raising))
    return (vectors * np.sign(vectors[-1])).T
