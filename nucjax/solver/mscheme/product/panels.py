"""The panels of one tile: the parts of a vector that it touches, turned into rows of lanes."""

from typing import NamedTuple

import numpy as np

from nucjax.solver.mscheme.basis.orbitals import WIDTH
from nucjax.solver.mscheme.basis.space import Blocks
from nucjax.solver.mscheme.compiled import inlined, kernel
from nucjax.solver.mscheme.product.lanes import LANES, empty_rows
from nucjax.solver.mscheme.product.sweeps import Sweep

_ROWS_AT_ONCE = 64
_PANEL = np.dtype([(name, np.int64) for name in ("slot", "block", "row", "rows")])
_LINK = np.dtype([(name, np.uint32) for name in ("next", "row", "pairs")])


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
        links: For each panel the `next`, its first `row`, and where its `pairs` begin in
            `Sweep.position`.
        source: The rows of all panels of the vector.
        target: Those of the product.
        state: The pairs beside one spectator, with their `row` in the panels and their `sign`.
        x: Their amplitudes.
        y: Those times the operator.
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
    def allocate(cls, subsets: int, quanta: int, pairs: int, rows: int) -> "Workspace":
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
            state=np.empty(pairs, np.uint32),
            row=np.empty(pairs, np.uint32),
            sign=np.empty(pairs, np.float32),
            x=empty_rows(pairs),
            y=empty_rows(pairs),
        )


@kernel
def most_rows(sweep: Sweep, work: Workspace) -> int:
    """How many rows the panels of a tile take at most."""
    most = 0
    for tile in sweep.tiles:
        panels, rows = lay_out(sweep, tile, work)
        forget(sweep.blocks, work, panels)
        most = max(most, rows)
    return most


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
                link.pairs = subset * len(sweep.routes.shift)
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
