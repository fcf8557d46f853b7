"""Number the determinants of a sector in lexicographic order, by counting those that come before.

A determinant is a row of rising orbital indices. `counts[k, o, Q, height]` is the number of
determinants of k nucleons in that sector whose orbitals are all `o` or higher.
"""

import numpy as np

from nucjax.solver.mscheme.basis.orbitals import WIDTH
from nucjax.solver.mscheme.compiled import compiled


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
