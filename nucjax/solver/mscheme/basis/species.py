"""The determinants of the protons alone, or of the neutrons alone."""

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
from nucjax.solver.mscheme.basis.ranking import count_determinants, list_determinants, rank_parts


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
