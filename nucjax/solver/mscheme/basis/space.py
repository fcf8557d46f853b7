"""A model space: its size, found by counting alone, and where its vectors keep each amplitude."""

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from nucjax.nuclide import Nuclide
from nucjax.solver.mscheme.basis.orbitals import (
    WIDTH,
    fewest_quanta,
    mirror_of,
    orbitals_up_to,
    sector_of,
    twice_m_of,
)
from nucjax.solver.mscheme.basis.removal import Removal, removal
from nucjax.solver.mscheme.basis.species import Species
from nucjax.solver.mscheme.compiled import kernel, map_in_threads

PROTONS, NEUTRONS = 0, 1


class Sizes(NamedTuple):
    """The blocks of a space, each a sector of protons times one of neutrons, by rising quanta.

    Attributes:
        quanta: Of all nucleons, at most.
        sectors: Those of the protons and of the neutrons, as an array (2, block).
        determinants: Their number as an array (2, sector), with zeros where none is needed.
    """

    quanta: int
    sectors: np.ndarray
    determinants: np.ndarray

    @property
    def shapes(self) -> np.ndarray:
        return np.take_along_axis(self.determinants, self.sectors, axis=1)


@cache
def dimension(nuclide: Nuclide, nmax: int) -> int:
    """The number of determinants with M = 0 or 1/2."""
    return int(count_space(nuclide, nmax, nuclide.A % 2).shapes.prod(axis=0).sum())


@cache
def count_space(nuclide: Nuclide, nmax: int, twice_m: int) -> Sizes:
    """The determinants of this M with `nmax`, `nmax` - 2, ... quanta above the fewest."""
    fewest = [fewest_quanta(nucleons) for nucleons in nuclide]
    quanta = sum(fewest) + nmax
    counts = np.zeros((2, (quanta + 1) * WIDTH), np.int64)
    for row, nucleons, least in zip(counts, nuclide, fewest, strict=True):
        row[: (least + nmax + 1) * WIDTH] = _count_species(nucleons, least + nmax)

    totals = sector_of(np.arange(quanta - nmax + nmax % 2, quanta + 1, 2), twice_m, nuclide.A)
    protons, neutrons = np.broadcast_arrays(own := np.flatnonzero(counts[0]), totals[:, None] - own)
    present = np.isin(neutrons, np.flatnonzero(counts[1]))
    sectors = np.array([protons[present], neutrons[present]])

    # A species keeps every smaller |M| too, so that it also serves the spaces of lower M.
    every = np.arange(counts.shape[1])
    for row, used, nucleons in zip(counts, sectors, nuclide, strict=True):
        highest = np.full(quanta + 1, -1)
        np.maximum.at(highest, used // WIDTH, np.maximum(used, mirror_of(used, nucleons)))
        row[every + np.maximum(-twice_m_of(every, nucleons), 0) > highest[every // WIDTH]] = 0
    return Sizes(quanta, sectors, counts)


@cache
def _count_species(nucleons: int, quanta: int) -> np.ndarray:
    counts = np.zeros((nucleons + 1, (quanta + 1) * WIDTH), np.int64)
    counts[0, 0] = 1
    for sector in orbitals_up_to(quanta - fewest_quanta(nucleons - 1)).sectors.tolist():
        counts[1:, sector:] += counts[:-1, : counts.shape[1] - sector]
    return counts[-1]


class Blocks(NamedTuple):
    """The blocks, in the order of one species' sectors.

    The amplitude of that species' determinant i and the other's j is
    `factor * vector[offset + i * stride + j * other_stride]`.

    Attributes:
        first: The first block of each sector.
        other: The other species' sector.
        other_size: Its number of determinants.
    """

    first: np.ndarray
    other: np.ndarray
    other_size: np.ndarray
    offset: np.ndarray
    stride: np.ndarray
    other_stride: np.ndarray
    factor: np.ndarray


class Determinants:
    """Those of the protons and neutrons up to `nmax` with one M. Tables are built on first use."""

    def __init__(self, nuclide: Nuclide, nmax: int, twice_m: int) -> None:
        self.nuclide, self.nmax, self.twice_m = nuclide, nmax, twice_m
        self.sizes = count_space(nuclide, nmax, twice_m)
        self._removals: dict[tuple[Species, int], Removal] = {}

    @cached_property
    def species(self) -> tuple[Species, Species]:
        (Z, N), sizes = self.nuclide, self.sizes.determinants
        protons = Species(Z, sizes[PROTONS])
        return protons, protons if Z == N else Species(N, sizes[NEUTRONS])

    def removal(self, kind: int, removed: int) -> Removal:
        """The tables for taking so many nucleons out of the protons or the neutrons."""
        key = self.species[kind], removed
        if key not in self._removals:
            self._removals[key] = removal(*key)
        return self._removals[key]

    def prepare_removals(self, most: int, threads: int) -> None:
        """Build the tables for up to so many nucleons side by side, the largest first."""
        kinds = (PROTONS,) if self.species[PROTONS] is self.species[NEUTRONS] else (0, 1)
        jobs = [(kind, k) for k in range(most, -1, -1) for kind in kinds if k <= self.nuclide[kind]]
        map_in_threads(lambda job: self.removal(*job), jobs, threads)


class Space:
    """The vectors over some `determinants`. The same space at a lower Nmax is a leading slice.

    At M = 0 a rotation by pi about the y axis gives a state the sign (-1)^J, its `signature`. So
    the blocks with a negative M of the protons are not stored: their mirror blocks stand for them,
    times sqrt(2), which keeps the plain scalar product. A block that is its own mirror is stored
    whole, and `symmetrise` gives it the signature. Other M have the signature 0.

    Attributes:
        length: Of a vector.
        shells: For each number of excitation quanta, its slice of a vector.
        blocks: As the protons see them, and as the neutrons do.
    """

    def __init__(self, determinants: Determinants, signature: int = 0) -> None:
        self.determinants, self.signature = determinants, signature
        nuclide, nmax, sizes = determinants.nuclide, determinants.nmax, determinants.sizes
        self.nuclide, self.quanta = nuclide, sizes.quanta

        sectors, shapes = sizes.sectors, sizes.shapes
        side = np.sign(twice_m_of(sectors[PROTONS], nuclide.Z)) * abs(signature)
        lengths = shapes.prod(axis=0) * (side >= 0)
        self.length = int(lengths.sum())
        bounds = np.r_[0, np.cumsum(lengths)]
        excitation = sectors.sum(axis=0) // WIDTH - self.quanta + nmax
        self.shells = {
            shell: slice(*bounds[np.searchsorted(excitation, [shell, shell + 1])].tolist())
            for shell in range(nmax % 2, nmax + 1, 2)
        }

        keys = excitation * sizes.determinants.shape[1] + sectors[PROTONS]
        to_stored = (side < 0) * (mirror_of(sectors[PROTONS], nuclide.Z) - sectors[PROTONS])
        offsets = bounds[np.searchsorted(keys, keys + to_stored)]
        # The neutrons of a mirrored block are rotated twice, which gives each a minus sign.
        factors = np.array([1, 1, signature * (-1) ** nuclide.N])[side] / np.sqrt(1 + abs(side))
        # The species with fewer determinants is contiguous.
        strides = np.where((shapes[0] >= shapes[1]) == [[True], [False]], shapes[::-1], 1)
        self.blocks = []
        for own, other in ((PROTONS, NEUTRONS), (NEUTRONS, PROTONS)):
            order = np.argsort(sectors[own], kind="stable")
            first = np.searchsorted(sectors[own, order], np.arange(sizes.determinants.shape[1] + 1))
            columns = sectors[other], shapes[other], offsets, strides[own], strides[other]
            ordered = [column[order] for column in (*columns, factors.astype(np.float32))]
            self.blocks.append(Blocks(first, *ordered))
        self._own_mirrors = np.c_[sectors.T, offsets, strides.T][(side == 0) & bool(signature)]

    def symmetrise(self, vector: np.ndarray, part: int = 0, parts: int = 1) -> None:
        """Project on the signature, in place. Threads may each take one `part` of the blocks."""
        protons, neutrons = (species.own_mirrors for species in self.determinants.species)
        for p, n, offset, *strides in self._own_mirrors[part::parts].tolist():
            sides = [(strides[0], *protons[p]), (strides[1], *neutrons[n])]
            outer, inner = sides if strides[0] >= strides[1] else sides[::-1]
            _average_with_image(vector[offset:], self.signature, *outer, *inner[1:])


@kernel
def _average_with_image(
    block: np.ndarray,
    signature: int,
    stride: int,
    rows: np.ndarray,
    row_signs: np.ndarray,
    columns: np.ndarray,
    column_signs: np.ndarray,
) -> None:
    for i in range(len(rows)):
        if rows[i] >= i:
            for j in range(len(columns)):
                here, there = i * stride + j, rows[i] * stride + columns[j]
                sign = signature * row_signs[i] * column_signs[j]
                mean = (block[here] + sign * block[there]) / 2
                block[here], block[there] = mean, sign * mean
