"""The inner loop of the product.

A two-body operator takes a pair out of a determinant, changes it, and puts it back beside the same
spectators. A *tile* is up to `LANES` spectators of one species, the *lane* species, which are
worked on side by side. The other is the *row* species. For each tile:

1. Each subset that can join the tile's spectators, with each sector of the row species, makes a
   *panel*: a row of lanes for each of that sector's determinants. It is copied from the vector.
2. For each spectator of the row species, the amplitudes of all pairs are then whole rows of panels.
   Only the pairs that Pauli allows are multiplied, and the results are summed in panels again.
3. Those are added to the product.

Only steps 1 and 3 move single numbers, and each serves all nucleons of the row species.
"""

import numpy as np

from nucjax.solver.mscheme.compiled import inlined, kernel
from nucjax.solver.mscheme.product.lanes import add_scaled, load, store, zeros
from nucjax.solver.mscheme.product.pair_matrix import (
    PairMatrix,
    apply_dense,
    apply_factored,
    is_dense,
)
from nucjax.solver.mscheme.product.panels import Workspace, copy_panels, forget, lay_out
from nucjax.solver.mscheme.product.sweeps import Sweep


@kernel
def add_tiles(
    sweep: Sweep,
    matrix: PairMatrix,
    work: Workspace,
    vector: np.ndarray,
    product: np.ndarray,
    first: int,
    step: int,
) -> None:
    """Add the share of the tiles `first`, `first + step` and so on to the `product`."""
    for index in range(first, len(sweep.tiles), step):
        tile = sweep.tiles[index]
        panels, rows = lay_out(sweep, tile, work)
        if rows:
            for row in range(rows):
                store(work.source, row, zeros())
                store(work.target, row, zeros())
            copy_panels(sweep.blocks, work, panels, vector, False)
            _multiply_panels(sweep, matrix, work, tile)
            copy_panels(sweep.blocks, work, panels, product, True)
        forget(sweep.blocks, work, panels)


@kernel
def _multiply_panels(sweep: Sweep, matrix: PairMatrix, work: Workspace, tile: np.record) -> None:
    routes, at = sweep.routes, np.uint64
    entry = routes.first[tile.route, 1]
    for index in range(routes.first[tile.route, 0], routes.first[tile.route + 1, 0]):
        stop, count = routes.stops[at(index)], 0
        for _ in range(stop.entries):
            subset, parent = routes.subset[at(entry)], routes.parent[at(entry)]
            sign = np.float32(1 - 2 * (parent & 1))
            panel = work.head[at(stop.sector + routes.shift[subset])]
            while panel:
                link = work.links[panel]
                state, row = sweep.position[at(link.pairs + subset)], link.row + (parent >> 1)
                work.state[at(count)], work.row[at(count)], work.sign[at(count)] = state, row, sign
                panel, count = link.next, count + 1
            entry += 1
        if count:
            pair_sector = at(sweep.top - tile.sector - stop.sector)
            group, size = sweep.pair_group[pair_sector], sweep.pair_size[pair_sector]
            _multiply_pairs(matrix, work, at(group), size, count, np.float32(stop.weight))


@inlined
def _multiply_pairs(
    matrix: PairMatrix, work: Workspace, group: int, size: int, count: int, weight: np.float32
) -> None:
    """Beside one spectator, `count` of the first `size` pairs of a `group` occur."""
    dense = is_dense(matrix, group, size, count)
    if not dense and count < size:
        for state in range(size):
            store(work.x, state, zeros())
    for i in range(count):
        amplitudes = add_scaled(zeros(), weight * work.sign[i], load(work.source, work.row[i]))
        store(work.x, work.state[i], amplitudes)
    if dense:
        apply_dense(matrix, group, work.state, count, work.x, work.y)
    else:
        apply_factored(matrix, group, size, work.x, work.y)
    for i in range(count):
        total, result = load(work.target, work.row[i]), load(work.y, work.state[i])
        store(work.target, work.row[i], add_scaled(total, work.sign[i], result))
