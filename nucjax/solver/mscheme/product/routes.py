"""For each sector of the lane species, the spectators of the row species that its tiles visit.

A route holds only the entries that fit beside that sector, in the order of their use. Picking them
out of the whole table for each tile would take longer than the arithmetic.
"""

from typing import NamedTuple

import numpy as np

from nucjax.solver.mscheme.basis.removal import Removal
from nucjax.solver.mscheme.basis.space import Blocks
from nucjax.solver.mscheme.compiled import compiled

_STOP = np.dtype([("sector", np.uint16), ("weight", np.uint8), ("entries", np.uint32)], align=True)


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
