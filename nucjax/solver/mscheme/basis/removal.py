"""Index tables of one species: which determinant a spectator and the removed nucleons make."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from nucjax.solver.basis.angular import phase
from nucjax.solver.mscheme.basis.orbitals import fewest_quanta
from nucjax.solver.mscheme.basis.species import Species
from nucjax.solver.mscheme.compiled import compiled


class Removal(NamedTuple):
    """Every way to take up to three nucleons, a *subset*, out of a determinant, by spectator.

    Spectators are in lexicographic order, so that neighbours block the same low orbitals.

    Attributes:
        starts: The first spectator of each sector.
        first: The first entry of each spectator. Its entries rise in sector.
        subset: Of each entry, a row of `orbitals`.
        parent: Of each entry, twice its determinant's index in its sector, plus 1 for a minus sign.
        orbitals: The rising orbitals of each subset.
        shift: The sector of each subset.
    """

    starts: np.ndarray
    first: np.ndarray
    subset: np.ndarray
    parent: np.ndarray
    orbitals: np.ndarray
    shift: np.ndarray


def removal(species: Species, removed: int) -> Removal:
    places = list(combinations(range(species.nucleons), removed))
    ranks, rank_starts = species.remainders(places)
    tally = np.bincount(ranks.ravel(), minlength=rank_starts[-1])
    (spectators,) = np.nonzero(tally)
    cursor = np.cumsum(tally) - tally
    orbitals, first_subset = _subsets(species, removed)
    tables = Removal(
        starts=np.searchsorted(spectators, rank_starts),
        first=np.r_[cursor[spectators], ranks.size].astype(np.uint64),
        subset=np.empty(ranks.size, np.uint32),
        parent=np.empty(ranks.size, np.uint32),
        orbitals=orbitals,
        shift=species.orbitals.sectors[orbitals].sum(axis=1).astype(np.uint32),
    )
    gone = np.array(places, int).reshape(len(places), removed)
    signs = phase(gone.sum(axis=1))
    _fill(tables, species.starts, species.occupied, species.signs, gone, signs, first_subset,
          ranks, cursor)  # fmt: skip
    return tables


def _subsets(species: Species, removed: int) -> tuple[np.ndarray, np.ndarray]:
    """The subsets that can occur, and the table that numbers them.

    Subsets grow from their highest orbital down. Those that extend number i of k orbitals have the
    numbers `first[k, i]` plus their new orbital.
    """
    quanta = species.orbitals.quanta
    budget = species.quanta - fewest_quanta(species.nucleons - removed)
    subsets, firsts = np.empty((1, 0), int), []
    for _ in range(removed):
        fitting = np.searchsorted(quanta, budget - quanta[subsets].sum(axis=1), side="right")
        counts = np.minimum(fitting, subsets.min(axis=1, initial=len(quanta)))
        firsts.append(np.cumsum(counts) - counts)
        extended = np.arange(len(counts)).repeat(counts)
        subsets = np.c_[np.arange(len(extended)) - firsts[-1][extended], subsets[extended]]
    first = np.zeros((removed, max(map(len, firsts), default=0)), np.int64)
    for row, each in zip(first, firsts, strict=True):
        row[: len(each)] = each
    return subsets, first


@compiled
def _fill(
    tables: Removal,
    starts: np.ndarray,
    occupied: np.ndarray,
    signs: np.ndarray,
    gone: np.ndarray,
    gone_signs: np.ndarray,
    first_subset: np.ndarray,
    ranks: np.ndarray,
    cursor: np.ndarray,
) -> None:
    """A counting sort of the entries by spectator."""
    removed = gone.shape[1]
    for sector in range(len(starts) - 1):
        for index in range(starts[sector + 1] - starts[sector]):
            row = starts[sector] + index
            for way in range(len(gone)):
                subset = 0
                for k in range(removed):
                    subset = first_subset[k, subset] + occupied[row, gone[way, removed - 1 - k]]
                entry = cursor[ranks[row, way]]
                cursor[ranks[row, way]] += 1
                tables.subset[entry] = subset
                tables.parent[entry] = 2 * index + (signs[row] != gone_signs[way])
