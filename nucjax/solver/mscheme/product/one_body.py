"""Apply a one-body operator, which may lead from one M to another."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from nucjax.solver.mscheme.basis.orbitals import Orbitals
from nucjax.solver.mscheme.basis.removal import Removal
from nucjax.solver.mscheme.basis.space import Blocks, Determinants, Space
from nucjax.solver.mscheme.compiled import compiled, in_threads, inlined, kernel, threads_for

OneBody = Callable[[Orbitals], csr_array]


def species_matrix(determinants: Determinants, kind: int, operator: OneBody) -> csr_array:
    """The sum of `operator` over the protons, or the neutrons, between their determinants."""
    species, tables = determinants.species[kind], determinants.removal(kind, 1)
    between = csr_array(operator(species.orbitals), dtype=np.float32)
    between.eliminate_zeros()
    indices = between.indptr.astype(np.int64), between.indices.astype(np.int64)
    values, rows, columns = _jumps(tables, species.starts, *indices, between.data)
    return csr_array((values, (rows, columns)), shape=(len(species.occupied),) * 2)


def add_one_body(
    matrix: csr_array,
    kind: int,
    source: Space,
    vector: np.ndarray,
    target: Space,
    out: np.ndarray,
    threads: int,
) -> None:
    """Add a `species_matrix` of the target's determinants, times `vector`, to `out`."""
    starts = target.determinants.species[kind].starts
    sparse = matrix.indptr, matrix.indices, matrix.data
    threads = threads_for(target.length, threads)
    blocks = source.blocks[kind], target.blocks[kind]
    in_threads(partial(_add_blocks, *sparse, starts, *blocks, vector, out, threads), threads)


@compiled
def _jumps(
    tables: Removal, starts: np.ndarray, first: np.ndarray, columns: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each element that two parents of one spectator have: its value, row and column."""
    most = 0
    for orbital in tables.subset:
        most += first[orbital + 1] - first[orbital]
    found, places, count = np.empty(most, np.float32), np.empty((2, most), np.int32), 0
    parent, sign = np.zeros(len(first), np.int32), np.zeros(len(first), np.float32)
    for sector in range(len(starts) - 1):
        for spectator in range(tables.starts[sector], tables.starts[sector + 1]):
            entries = range(tables.first[spectator], tables.first[spectator + 1])
            for entry in entries:
                orbital, packed = tables.subset[entry], tables.parent[entry]
                parent[orbital] = starts[sector + tables.shift[orbital]] + (packed >> 1)
                sign[orbital] = 1 - 2 * (packed & 1)
            for entry in entries:
                new = tables.subset[entry]
                for element in range(first[new], first[new + 1]):
                    old = columns[element]
                    if sign[old]:
                        found[count] = sign[new] * sign[old] * values[element]
                        places[0, count], places[1, count] = parent[new], parent[old]
                        count += 1
            for entry in entries:
                sign[tables.subset[entry]] = 0
    return found[:count], places[0, :count], places[1, :count]


@kernel
def _add_blocks(
    first: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    source: Blocks,
    target: Blocks,
    vector: np.ndarray,
    out: np.ndarray,
    threads: int,
    thread: int,
) -> None:
    """Each thread takes one stretch of each block's memory, and so the same one of its mirror's."""
    at = np.uint64
    for sector in range(len(starts) - 1):
        size = starts[sector + 1] - starts[sector]
        for block in range(target.first[sector], target.first[sector + 1]):
            step, count = target.other_stride[block], target.other_size[block]
            if target.stride[block] < step:
                rows, others = range(size), _share(count, threads, thread)
            else:
                rows, others = _share(size, threads, thread), range(count)
            for old in range(len(starts) - 1):
                for origin in range(source.first[old], source.first[old + 1]):
                    if source.other[origin] != target.other[block]:
                        continue
                    factor = target.factor[block] * source.factor[origin]
                    old_step = source.other_stride[origin]
                    for index in rows:
                        row = starts[sector] + index
                        here = target.offset[block] + index * target.stride[block]
                        for element in range(first[row], first[row + 1]):
                            column = columns[element]
                            if starts[old] <= column < starts[old + 1]:
                                value = factor * values[element]
                                there = (column - starts[old]) * source.stride[origin]
                                there += source.offset[origin]
                                for j in others:
                                    term = value * vector[at(there + j * old_step)]
                                    out[at(here + j * step)] += term


@inlined
def _share(count: int, threads: int, thread: int) -> range:
    return range(count * thread // threads, count * (thread + 1) // threads)
