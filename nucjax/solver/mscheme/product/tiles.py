"""The inner loop of the product.

An operator takes a cluster of two or three nucleons out of a determinant, changes it, and puts it
back beside the same spectators. A *tile* is up to `LANES` spectators of one species, the *lane*
species, which are worked on side by side. The other is the *row* species. For each tile:

1. Each subset that can join the tile's spectators, with each sector of the row species, makes a
   *panel*: a row of lanes for each of that sector's determinants. It is copied from the vector.
2. For each spectator of the row species, the cluster's amplitudes are then whole rows of panels.
   Only the states that Pauli allows are multiplied, and the results are summed in panels again.
3. Those are added to the product.

Only steps 1 and 3 move single numbers, and each serves all nucleons of the row species.
"""

from typing import NamedTuple

import numpy as np

from nucjax.solver.mscheme.basis.orbitals import WIDTH
from nucjax.solver.mscheme.basis.space import Blocks
from nucjax.solver.mscheme.compiled import inlined, kernel
from nucjax.solver.mscheme.product.lanes import LANES, add_scaled, empty_rows, load, store, zeros
from nucjax.solver.mscheme.product.matrix import (
    Matrix,
    apply_dense,
    apply_factored,
    is_dense,
)
from nucjax.solver.mscheme.product.sweeps import Sweep

_ROWS_AT_ONCE = 64
_PANEL = np.dtype([(name, np.int64) for name in ("slot", "block", "row", "rows")])
_LINK = np.dtype([(name, np.uint32) for name in ("next", "row", "key")])


class Workspace(NamedTuple):
    """The scratch arrays of one thread. Each subset that a tile meets gets a *slot*.

    Attributes:
        slot: Of each subset, or -1.
        subset: Of each slot.
        filled: How many lanes of each slot Pauli allows.
        lane: Those lanes, as an array (slot, count).
        parent: Their entries of `Removal.parent`.
        head: For each row sector, its first panel. Panel 0 is none, and `links` go on from there.
        panels: The `slot` and `block` of each, its first `row` and its number of `rows`.
        links: For each panel the `next`, its first `row`, and its subset's `key`.
        source: The rows of all panels of the vector.
        target: Those of the product.
        state: Those beside one spectator, with their `row` in the panels and their `sign`.
        x: Their amplitudes, or those of one block.
        y: Those times the operator, at the place of each state.
    """

    slot: np.ndarray
    subset: np.ndarray
    filled: np.ndarray
    lane: np.ndarray
    parent: np.ndarray
    head: np.ndarray
    panels: np.ndarray
    links: np.ndarray
    source: np.ndarray
    target: np.ndarray
    state: np.ndarray
    row: np.ndarray
    sign: np.ndarray
    x: np.ndarray
    y: np.ndarray

    @classmethod
    def allocate(cls, subsets: int, quanta: int, states: int, rows: int) -> "Workspace":
        panels = 1 + subsets * (quanta // 2 + 1)
        return cls(
            slot=np.full(subsets, -1, np.int32),
            subset=np.empty(subsets, np.uint32),
            filled=np.empty(subsets, np.uint32),
            lane=np.empty((subsets, LANES), np.uint32),
            parent=np.empty((subsets, LANES), np.uint32),
            head=np.zeros((quanta + 1) * WIDTH, np.uint32),
            panels=np.empty(panels, _PANEL),
            links=np.empty(panels, _LINK),
            source=empty_rows(rows),
            target=empty_rows(rows),
            state=np.empty(states, np.uint32),
            row=np.empty(states, np.uint32),
            sign=np.empty(states, np.float32),
            x=empty_rows(states),
            y=empty_rows(states),
        )


@kernel
def count_rows(sweep: Sweep, work: Workspace, rows: np.ndarray) -> None:
    """Set how many `rows` the panels of each tile take."""
    for index in range(len(sweep.tiles)):
        panels, rows[index] = lay_out(sweep, sweep.tiles[index], work)
        forget(sweep.blocks, work, panels)


@kernel
def lay_out(sweep: Sweep, tile: np.record, work: Workspace) -> tuple[int, int]:
    """Find a tile's panels. Return the index past the last one, and the number of their rows."""
    lanes, blocks, slots = sweep.lanes, sweep.blocks, 0
    for lane in range(tile.count):
        for entry in range(lanes.first[tile.first + lane], lanes.first[tile.first + lane + 1]):
            subset = lanes.subset[entry]
            if work.slot[subset] < 0:
                work.slot[subset], work.subset[slots], work.filled[slots] = slots, subset, 0
                slots += 1
            slot = np.uint32(work.slot[subset])
            work.lane[slot, work.filled[slot]] = lane
            work.parent[slot, work.filled[slot]] = lanes.parent[entry]
            work.filled[slot] += 1

    panels, rows = 1, 0
    for index in range(slots):
        subset = work.subset[index]
        work.slot[subset] = -1
        sector = tile.sector + lanes.shift[subset]
        for block in range(blocks.first[sector], blocks.first[sector + 1]):
            other = blocks.other[block]
            needed = sweep.routes.reach[tile.route, other]
            if needed > 0:
                panel, link = work.panels[panels], work.links[panels]
                panel.slot, panel.block, panel.row, panel.rows = index, block, rows, needed
                link.next, link.row = work.head[other], rows
                link.key = sweep.lane_key[subset]
                work.head[other] = panels
                panels, rows = panels + 1, rows + needed
    return panels, rows


@inlined
def forget(blocks: Blocks, work: Workspace, panels: int) -> None:
    for panel in range(1, panels):
        work.head[blocks.other[work.panels[panel].block]] = 0


@inlined
def copy_panels(
    blocks: Blocks, work: Workspace, panels: int, vector: np.ndarray, back: bool
) -> None:
    """Fill the panels of the source from `vector`, or add those of the target `back` to it."""
    at = np.uint64
    for index in range(1, panels):
        panel = work.panels[index]
        slot, block = at(panel.slot), panel.block
        stride, step = blocks.stride[block], blocks.other_stride[block]
        factor = blocks.factor[block]
        for first in range(0, panel.rows, _ROWS_AT_ONCE):
            count = min(_ROWS_AT_ONCE, panel.rows - first)
            offset = blocks.offset[block] + first * step
            for filled in range(work.filled[slot]):
                parent = work.parent[slot, filled]
                here = (panel.row + first) * LANES + work.lane[slot, filled]
                there = offset + (parent >> 1) * stride
                signed = factor * np.float32(1 - 2 * (parent & 1))
                for _ in range(count):
                    if back:
                        vector[at(there)] += signed * work.target[at(here)]
                    else:
                        work.source[at(here)] = signed * vector[at(there)]
                    here, there = here + LANES, there + step


@kernel
def add_tiles(
    sweep: Sweep, matrix: Matrix, work: Workspace, vector: np.ndarray, product: np.ndarray
) -> None:
    """Add the share of the sweep's tiles to the `product`."""
    for tile in sweep.tiles:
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
def _multiply_panels(sweep: Sweep, matrix: Matrix, work: Workspace, tile: np.record) -> None:
    routes, at = sweep.routes, np.uint64
    entry = routes.first[tile.route, 1]
    for index in range(routes.first[tile.route, 0], routes.first[tile.route + 1, 0]):
        stop, count = routes.stops[at(index)], 0
        for _ in range(stop.entries):
            subset, parent = routes.subset[at(entry)], routes.parent[at(entry)]
            sign = np.float32(1 - 2 * (parent & 1))
            panel, key = work.head[at(stop.sector + routes.shift[subset])], sweep.row_key[subset]
            while panel:
                link = work.links[panel]
                state, row = sweep.position[at(link.key + key)], link.row + (parent >> 1)
                work.state[at(count)], work.row[at(count)], work.sign[at(count)] = state, row, sign
                panel, count = link.next, count + 1
            entry += 1
        if count:
            sector = at(sweep.top - tile.sector - stop.sector)
            group, size = sweep.group[sector], sweep.size[sector]
            _multiply_states(matrix, work, at(group), size, count, np.float32(stop.weight))


@inlined
def _multiply_states(
    matrix: Matrix, work: Workspace, group: int, size: int, count: int, weight: np.float32
) -> None:
    """Beside one spectator, `count` of the first `size` states of a `group` occur."""
    dense = is_dense(matrix, group, size, count)
    if not dense and count < size:
        for state in range(size):
            store(work.y, state, zeros())
    for i in range(count):
        amplitudes = add_scaled(zeros(), weight * work.sign[i], load(work.source, work.row[i]))
        if dense:
            store(work.x, i, amplitudes)
        else:
            store(work.y, work.state[i], amplitudes)
    if dense:
        apply_dense(matrix, group, work.state, count, work.x, work.y)
    else:
        apply_factored(matrix, group, size, work.x, work.y)
    for i in range(count):
        total, result = load(work.target, work.row[i]), load(work.y, work.state[i])
        store(work.target, work.row[i], add_scaled(total, work.sign[i], result))
