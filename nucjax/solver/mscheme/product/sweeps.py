"""Divide the spectators of a space into tiles, whose lanes run along the more numerous species.

Each sector of that species has a *route* through the spectators of the other. It holds only the
entries that fit beside that sector, in the order of their use. Picking them out of the whole table
for each tile would take longer than the arithmetic.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from nucjax.solver.mscheme.basis.orbitals import WIDTH, sector_of, twice_m_of
from nucjax.solver.mscheme.basis.removal import Removal
from nucjax.solver.mscheme.basis.space import NEUTRONS, PROTONS, Blocks, Space
from nucjax.solver.mscheme.compiled import compiled, map_in_threads
from nucjax.solver.mscheme.product.clusters import Cluster
from nucjax.solver.mscheme.product.lanes import LANES

_STOP = np.dtype([("sector", np.uint16), ("weight", np.uint8), ("entries", np.uint32)], align=True)
# A sector of fewer determinants leaves too many lanes empty beside a cluster of the other species.
_FEWEST_LANES = 8
_TILE = np.dtype([(name, np.int64) for name in ("sector", "route", "first", "count")])


class Routes(NamedTuple):
    """One route after the other. Each row spectator on it is a *stop*.

    Attributes:
        first: The first stop and the first entry of each route, as an array (route, 2).
        stops: The `sector` of each, its number of `entries`, and its `weight`.
        subset: As in `Removal`, like `parent` and `shift`.
        reach: `reach[route, sector]` is how many leading determinants of a sector it takes to hold
            all parents on a route.
    """

    first: np.ndarray
    stops: np.ndarray
    subset: np.ndarray
    parent: np.ndarray
    shift: np.ndarray
    reach: np.ndarray


def plan_routes(
    lanes: Removal, rows: Removal, blocks: Blocks, sectors: np.ndarray, weights: np.ndarray
) -> Routes:
    """A route for each of the lane `sectors`, through the row sectors with a non-zero weight.

    `weights` is an array (route, row sector).
    """
    first = np.zeros((len(sectors) + 1, 2), np.int64)
    fits = _find_fits(lanes, blocks, sectors, weights.shape[1])
    # The first walk only counts.
    for is_filling in (False, True):
        stops, entries = first[-1]
        routes = Routes(
            first,
            np.empty(stops, _STOP),
            np.empty(entries, np.uint32),
            np.empty(entries, np.uint32),
            rows.shift,
            np.zeros(weights.shape, np.int32),
        )
        _walk(routes, rows, fits, weights, is_filling)
    return routes


@compiled
def _find_fits(lanes: Removal, blocks: Blocks, sectors: np.ndarray, count: int) -> np.ndarray:
    """Whether each row sector makes a block with some parent of each of the lane `sectors`."""
    fits = np.zeros((len(sectors), count), np.bool_)
    for route, sector in enumerate(sectors):
        is_parent = np.zeros(count, np.bool_)
        for entry in range(
            lanes.first[lanes.starts[sector]], lanes.first[lanes.starts[sector + 1]]
        ):
            is_parent[sector + lanes.shift[lanes.subset[entry]]] = True
        for parent in range(count):
            for block in range(blocks.first[parent], blocks.first[parent + 1]):
                fits[route, blocks.other[block]] |= is_parent[parent]
    return fits


@compiled
def _walk(
    routes: Routes, rows: Removal, fits: np.ndarray, weights: np.ndarray, is_filling: bool
) -> None:
    stops = entries = 0
    for route in range(len(fits)):
        last = len(fits[route]) - 1
        while last >= 0 and not fits[route, last]:
            last -= 1
        for sector in range(last + 1):
            if not weights[route, sector]:
                continue
            for spectator in range(rows.starts[sector], rows.starts[sector + 1]):
                before = entries
                for entry in range(rows.first[spectator], rows.first[spectator + 1]):
                    parent, other = rows.parent[entry], sector + rows.shift[rows.subset[entry]]
                    if other > last:
                        break
                    if is_filling and fits[route, other]:
                        routes.subset[entries], routes.parent[entries] = rows.subset[entry], parent
                        reach = max(routes.reach[route, other], (parent >> 1) + 1)
                        routes.reach[route, other] = reach
                    entries += fits[route, other]
                if is_filling and entries > before:
                    stop = routes.stops[stops]
                    stop.sector, stop.weight = sector, weights[route, sector]
                    stop.entries = entries - before
                stops += entries > before
        routes.first[route + 1, 0], routes.first[route + 1, 1] = stops, entries


class Sweep(NamedTuple):
    """The tiles for one kind of cluster, with one species along the lanes.

    Attributes:
        tiles: Each has its `sector` and `route`, its `first` spectator and their `count`.
        position: Of the state that two subsets make, at the sum of `lane_key` and `row_key`.
        top: The sector of all nucleons at the most quanta.
        protons: How many the cluster holds.
    """

    tiles: np.ndarray
    lanes: Removal
    routes: Routes
    blocks: Blocks
    position: np.ndarray
    lane_key: np.ndarray
    row_key: np.ndarray
    size: np.ndarray
    group: np.ndarray
    top: int
    protons: int


def plan_sweeps(space: Space, cluster: Cluster, threads: int) -> list[Sweep]:
    """Sweeps that together meet each spectator once."""
    nuclide, size = space.nuclide, cluster.nucleons
    space.determinants.prepare_removals(size, threads)

    def plan(split: tuple[int, int]) -> Sweep:
        own, taken = split
        rest = size - taken
        lanes, rows = (space.determinants.removal(*x) for x in ((own, taken), (1 - own, rest)))
        if taken and rest:
            claims = _widths(lanes) - own, _widths(rows)  # Ties go to the protons.
        else:
            sizes = np.diff((rows if taken else lanes).starts)
            fewest = np.full_like(sizes, _FEWEST_LANES)
            claims = (fewest - 1, sizes) if taken else (sizes, fewest)
        return _sweep(space, cluster, own, lanes, rows, *claims)

    every = product((PROTONS, NEUTRONS), range(size + 1))
    splits = [(own, k) for own, k in every if size - nuclide[1 - own] <= k <= nuclide[own]]
    return [sweep for sweep in map_in_threads(plan, splits, threads) if len(sweep.tiles)]


def _widths(tables: Removal) -> np.ndarray:
    """For each sector, the spectators in the largest sector of as many quanta."""
    return np.diff(tables.starts).reshape(-1, WIDTH).max(axis=1).repeat(WIDTH)


def _sweep(
    space: Space,
    cluster: Cluster,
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

    # The species with more nucleons in the cluster leads, or else the protons.
    leads = (lanes.orbitals.shape[1], -kind) > (rows.orbitals.shape[1], kind - 1)
    keys = _keys(cluster, lanes.orbitals, leads), _keys(cluster, rows.orbitals, not leads)
    top = sector_of(space.quanta, space.determinants.twice_m, space.nuclide.A)
    tables = cluster.position, *keys, cluster.size, cluster.group
    protons = (lanes if kind == PROTONS else rows).orbitals.shape[1]
    return Sweep(tiles, lanes, routes, space.blocks[kind], *tables, top, protons)


def _keys(cluster: Cluster, subsets: np.ndarray, leads: bool) -> np.ndarray:
    leading = (cluster.nucleons - 1) * leads
    offsets = cluster.offset[*subsets.T[:leading]] if leads else 0
    return (offsets + subsets[:, leading:].sum(axis=1)).astype(np.uint32)
