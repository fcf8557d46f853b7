"""How a model space divides into blocks, found by counting alone."""

from functools import cache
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
