"""Divide the spectators of a space into tiles, whose lanes run along the more numerous species."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nucjax.solver.mscheme.basis.orbitals import WIDTH, sector_of, twice_m_of
from nucjax.solver.mscheme.basis.removal import Removal
from nucjax.solver.mscheme.basis.space import NEUTRONS, PROTONS, Blocks, Space
from nucjax.solver.mscheme.product.lanes import LANES
from nucjax.solver.mscheme.product.pairs import Pairs

# A sector of fewer determinants leaves too many lanes empty beside a pair of the other species.
_FEWEST_LANES = 8
_TILE = np.dtype([(name, np.int64) for name in ("sector", "first", "count", "cap", "weight")])


class Sweep(NamedTuple):
    """The tiles for one kind of pair, with one species along the lanes.

    Attributes:
        tiles: Each has its `sector`, its `first` spectator and their `count`, the most quanta of
            the row spectators that it meets, `cap`, and a `weight` of 2 if it stands for its
            mirror too.
        partners: The sectors of row spectators that take part.
        position: Of the pair that each (lane subset, row subset) makes, as a flat array.
        top: The sector of all nucleons at the most quanta.
    """

    tiles: np.ndarray
    lanes: Removal
    rows: Removal
    blocks: Blocks
    partners: np.ndarray
    position: np.ndarray
    pair_size: np.ndarray
    pair_group: np.ndarray
    top: int


def plan_sweeps(space: Space, pairs: Pairs) -> Iterator[tuple[str, Sweep]]:
    """Sweeps that together meet each spectator once, with the charge of their pairs."""
    removal = space.determinants.removal
    for own, other in ((PROTONS, NEUTRONS), (NEUTRONS, PROTONS)):
        lanes, rows = removal(own, 1), removal(other, 1)
        widths = [np.maximum.accumulate(_sizes(x).reshape(-1, WIDTH).max(1)) for x in (rows, lanes)]
        caps = np.searchsorted(widths[0], widths[1], side="right" if own == PROTONS else "left") - 1
        yield "np", _sweep(space, pairs, own, lanes, rows, caps.repeat(WIDTH))

        if space.nuclide[own] >= 2:
            charge = "pp" if own == PROTONS else "nn"
            like, others = removal(own, 2), removal(other, 0)
            wide = _sizes(others) >= _FEWEST_LANES
            yield (
                charge,
                _sweep(space, pairs, other, others, like, np.where(wide, space.quanta, -1)),
            )
            narrow = others._replace(reach=others.reach * ~wide)
            yield charge, _sweep(space, pairs, own, like, narrow, np.full(len(wide), space.quanta))


def _sizes(tables: Removal) -> np.ndarray:
    return np.diff(tables.starts)


def _sweep(
    space: Space, pairs: Pairs, kind: int, lanes: Removal, rows: Removal, caps: np.ndarray
) -> Sweep:
    """`kind` is the lane species. `caps` has the cap of each of its sectors, or -1 to skip it."""
    every = np.arange(len(caps))
    twice_m = twice_m_of(every, space.nuclide[kind] - lanes.orbitals.shape[1])
    weights = 1 + np.sign(twice_m) * abs(space.signature)
    counts = -(-_sizes(lanes) // LANES) * (weights > 0) * (caps >= 0)
    sector = every.repeat(counts)
    tiles = np.empty(len(sector), _TILE)
    tiles["sector"], tiles["weight"] = sector, weights[sector]
    tiles["cap"] = np.minimum(caps[sector], space.quanta - sector // WIDTH)
    tiles["first"] = lanes.starts[sector]
    tiles["first"] += LANES * (np.arange(len(sector)) - np.searchsorted(sector, sector))
    tiles["count"] = np.minimum(LANES, lanes.starts[sector + 1] - tiles["first"])

    # Where no nucleon leaves the row species, a spectator is a determinant and needs a panel.
    partners = np.flatnonzero(_sizes(rows) if rows.orbitals.size else rows.reach[-1])
    orbitals = [*lanes.orbitals.T[:, :, None], *rows.orbitals.T[:, None, :]]
    if kind == NEUTRONS and lanes.orbitals.shape[1] == 1:
        orbitals.reverse()
    position = pairs.position[*orbitals].ravel()
    top = sector_of(space.quanta, space.determinants.twice_m, space.nuclide.A)
    blocks = space.blocks[kind]
    return Sweep(tiles, lanes, rows, blocks, partners, position, pairs.size, pairs.group, top)
