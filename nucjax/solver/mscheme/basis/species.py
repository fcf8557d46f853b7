"""The determinants of the protons alone, or of the neutrons alone.

A determinant is a row of rising orbital indices. Those of a sector are ranked by counting the ones
that come before: `counts[k, o, Q, height]` is the number of determinants of k nucleons in that
sector whose orbitals are all `o` or higher.
"""

from functools import cached_property
from itertools import combinations

import numpy as np

from nucjax.solver.basis.angular import phase
from nucjax.solver.mscheme.basis.orbitals import (
    WIDTH,
    fewest_quanta,
    mirror_of,
    orbitals_up_to,
    twice_m_of,
)
from nucjax.solver.mscheme.compiled import compiled


class Species:
    """All determinants of so many `nucleons` in the sectors where `sizes` is not zero.

    Within a sector those with the highest orbital come first, so that the determinants which hold
    a highly excited nucleon are a leading slice. A sector of negative M is the image of its mirror
    sector under a rotation by pi about the y axis, in the same order and with that phase.

    Attributes:
        starts: Where each sector begins, and at last the number of determinants.
        occupied: The rising orbitals of each determinant.
        signs: The sign of each determinant against that order.
    """

    def __init__(self, nucleons: int, sizes: np.ndarray) -> None:
        self.nucleons, self.sizes = nucleons, sizes
        self.starts = np.r_[0, np.cumsum(sizes)]
        self.sectors = np.flatnonzero(sizes)
        self.quanta = int(self.sectors[-1]) // WIDTH
        self.orbitals = orbitals_up_to(self.quanta - fewest_quanta(nucleons - 1))
        self._counts = count_determinants(self.orbitals.sectors, nucleons, self.quanta)

        self.occupied = np.empty((self.starts[-1], nucleons), np.int16)
        self.signs = np.ones(self.starts[-1], np.int8)
        twice_m = twice_m_of(self.sectors, nucleons)
        for sector in self.sectors[twice_m >= 0]:
            found = list_determinants(self.orbitals.sectors, self._counts, sector)
            highest_first = np.argsort(-self.orbitals.quanta[found[:, -1]], kind="stable")
            self.occupied[self._rows(sector)] = found[highest_first]
        for sector in self.sectors[twice_m < 0]:
            rows = self._rows(sector)
            self.occupied[rows], self.signs[rows] = self._rotated(mirror_of(sector, nucleons))

    @cached_property
    def own_mirrors(self) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """For each sector of M = 0: what the rotation makes of each determinant, and its sign."""
        mirrors, whole = {}, np.arange(self.nucleons)[None]
        for sector in self.sectors[twice_m_of(self.sectors, self.nucleons) == 0].tolist():
            images, signs = self._rotated(sector)
            before = self._rank(self.occupied[self._rows(sector)], whole, self.sizes)[:, 0]
            after = self._rank(images, whole, self.sizes)[:, 0]
            mirrors[sector] = np.argsort(before)[after], signs.astype(np.float32)
        return mirrors

    def remainders(self, places: list[tuple[int, ...]]) -> tuple[np.ndarray, np.ndarray]:
        """Rank what is left of each determinant without the nucleons at each of `places`.

        Also return the rank with which each sector of the remainders begins.
        """
        left = self.nucleons - len(places[0])
        kept = np.array([np.delete(np.arange(self.nucleons), gone) for gone in places])
        sizes = np.zeros((len(self.sizes) // WIDTH, WIDTH), np.int64)
        sizes[: self.quanta + 1, : self._counts.shape[-1]] = self._counts[left, 0]
        starts = np.r_[0, np.cumsum(sizes)]
        return self._rank(self.occupied, kept, starts[1:]), starts

    def _rank(self, determinants: np.ndarray, kept: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return rank_parts(self.orbitals.sectors, self._counts, determinants, kept, ends)

    def _rows(self, sector: int) -> slice:
        return slice(self.starts[sector], self.starts[sector + 1])

    def _rotated(self, sector: int) -> tuple[np.ndarray, np.ndarray]:
        occupied = self.occupied[self._rows(sector)]
        orbital, sign = self.orbitals.mirrored
        images = orbital.astype(np.int16)[occupied]
        first, second = np.array([*combinations(range(self.nucleons), 2)], int).reshape(-1, 2).T
        swaps = (images[:, first] > images[:, second]).sum(axis=1)
        return np.sort(images), phase(swaps) * sign[occupied].prod(axis=1)


@compiled
def count_determinants(sectors: np.ndarray, nucleons: int, quanta: int) -> np.ndarray:
    """The table `counts` for orbitals of these `sectors`, up to so many `quanta` in all."""
    heights = 2 * quanta + nucleons + 1
    counts = np.zeros((nucleons + 1, len(sectors) + 1, quanta + 1, heights), np.int64)
    for orbital in range(len(sectors) + 1):
        counts[0, orbital, 0, 0] = 1
    for k in range(1, nucleons + 1):
        for orbital in range(len(sectors) - 1, -1, -1):
            q, h = divmod(sectors[orbital], WIDTH)
            for Q in range(q, quanta + 1):
                for H in range(heights):
                    with_it = counts[k - 1, orbital + 1, Q - q, H - h] if h <= H else 0
                    counts[k, orbital, Q, H] = counts[k, orbital + 1, Q, H] + with_it
    return counts


@compiled
def list_determinants(sectors: np.ndarray, counts: np.ndarray, sector: int) -> np.ndarray:
    """All determinants of one `sector`, in order."""
    nucleons = len(counts) - 1
    found = np.empty((counts[nucleons, 0, sector // WIDTH, sector % WIDTH], nucleons), np.int16)
    for rank in range(len(found)):
        left, orbital, later = sector, 0, len(found) - rank
        for place in range(nucleons):
            # `later` counts this determinant and those after it that begin in the same way.
            k, (Q, H) = nucleons - place, divmod(left, WIDTH)
            while counts[k, orbital + 1, Q, H] >= later:
                orbital += 1
            found[rank, place] = orbital
            later -= counts[k, orbital + 1, Q, H]
            left -= sectors[orbital]
            orbital += 1
    return found


@compiled
def rank_parts(
    sectors: np.ndarray,
    counts: np.ndarray,
    determinants: np.ndarray,
    kept: np.ndarray,
    ends: np.ndarray,
) -> np.ndarray:
    """Rank what is left of each determinant when it keeps only the places in each row of `kept`.

    The ranks of a sector are shifted so that they stop just short of `ends[sector]`.
    """
    ranks = np.empty((len(determinants), len(kept)), np.int64)
    for row in range(len(determinants)):
        for part in range(len(kept)):
            sector, later = 0, 1
            for k in range(1, kept.shape[1] + 1):
                orbital = determinants[row, kept[part, -k]]
                sector += sectors[orbital]
                later += counts[k, orbital + 1, sector // WIDTH, sector % WIDTH]
            ranks[row, part] = ends[sector] - later
    return ranks
