"""Divide the spectators of a space into tiles, whose lanes run along the more numerous species."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nucjax.solver.mscheme.basis.orbitals import WIDTH, sector_of, twice_m_of
from nucjax.solver.mscheme.basis.removal import Removal
from nucjax.solver.mscheme.basis.space import NEUTRONS, PROTONS, Blocks, Space
from nucjax.solver.mscheme.product.lanes import LANES
from nucjax.solver.mscheme.product.pairs import Pairs
from nucjax.solver.mscheme.product.routes import Routes, plan_routes

# A sector of fewer determinants leaves too many lanes empty beside a pair of the other species.
_FEWEST_LANES = 8
_TILE = np.dtype([(name, np.int64) for name in ("sector", "route", "first", "count")])


class Sweep(NamedTuple):
    """The tiles for one kind of pair, with one species along the lanes.

    Attributes:
        tiles: Each has its `sector` and `route`, its `first` spectator and their `count`.
        position: Of the pair that each (lane subset, row subset) makes, as a flat array.
        top: The sector of all nucleons at the most quanta.
    """

    tiles: np.ndarray
    lanes: Removal
    routes: Routes
    blocks: Blocks
    position: np.ndarray
    pair_size: np.ndarray
    pair_group: np.ndarray
    top: int


def plan_sweeps(space: Space, pairs: Pairs) -> Iterator[tuple[str, Sweep]]:
    """Sweeps that together meet each spectator once, with the charge of their pairs."""
    removal = space.determinants.removal
    for own, other in ((PROTONS, NEUTRONS), (NEUTRONS, PROTONS)):
        lanes, rows = removal(own, 1), removal(other, 1)
        # Ties go to the protons.
        yield "np", _sweep(space, pairs, own, lanes, rows, _widths(lanes) - own, _widths(rows))

        if space.nuclide[own] >= 2:
            charge = "pp" if own == PROTONS else "nn"
            like, others = removal(own, 2), removal(other, 0)
            sizes = np.diff(others.starts)
            fewest = np.full_like(sizes, _FEWEST_LANES)
            yield charge, _sweep(space, pairs, other, others, like, sizes, fewest)
            yield charge, _sweep(space, pairs, own, like, others, fewest - 1, sizes)


def _widths(tables: Removal) -> np.ndarray:
    """For each sector, the spectators in the largest sector of as many quanta."""
    return np.diff(tables.starts).reshape(-1, WIDTH).max(axis=1).repeat(WIDTH)


def _sweep(
    space: Space,
    pairs: Pairs,
    kind: int,
    lanes: Removal,
    rows: Removal,
    lane_claims: np.ndarray,
    row_claims: np.ndarray,
) -> Sweep:
    """`kind` is the lane species. Each of its sectors takes the row sectors of no higher claim."""
    every, sizes = np.arange(len(lane_claims)), np.diff(lanes.starts)
    sectors = np.flatnonzero(sizes)
    lane_side, row_side = (
        np.sign(twice_m_of(every, space.nuclide[species] - tables.orbitals.shape[1]))
        for species, tables in ((kind, lanes), (1 - kind, rows))
    )
    # Of two mirrored pairs of sectors, one stands for both.
    side = np.where(lane_side[sectors, None], lane_side[sectors, None], row_side)
    weights = (1 + side * abs(space.signature)) * (lane_claims[sectors, None] >= row_claims)
    routes = plan_routes(lanes, rows, space.blocks[kind], sectors, weights.astype(np.uint8))

    counts = -(-sizes[sectors] // LANES) * (np.diff(routes.first[:, 0]) > 0)
    route = np.arange(len(sectors)).repeat(counts)
    tiles = np.empty(len(route), _TILE)
    tiles["sector"], tiles["route"] = sectors[route], route
    tiles["first"] = lanes.starts[sectors[route]]
    tiles["first"] += LANES * (np.arange(len(route)) - np.searchsorted(route, route))
    tiles["count"] = np.minimum(LANES, lanes.starts[sectors[route] + 1] - tiles["first"])

    orbitals = [*lanes.orbitals.T[:, :, None], *rows.orbitals.T[:, None, :]]
    if kind == NEUTRONS and lanes.orbitals.shape[1] == 1:
        orbitals.reverse()
    position = pairs.position[*orbitals].ravel()
    top = sector_of(space.quanta, space.determinants.twice_m, space.nuclide.A)
    return Sweep(tiles, lanes, routes, space.blocks[kind], position, pairs.size, pairs.group, top)
