"""An operator between the states of two or three nucleons, applied to rows of lanes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nucjax.solver.mscheme.compiled import inlined, kernel
from nucjax.solver.mscheme.product.clusters import Cluster, Factors
from nucjax.solver.mscheme.product.lanes import LANES, add_scaled, empty_rows, load, store, zeros

# By the number of nucleons: the most states of a dense matrix, and how many of its elements cost
# as much as the factors do for each state.
_LARGEST_DENSE, _FACTORED_COST = {2: 400, 3: 1500}, {2: 70, 3: 150}


class Matrix(NamedTuple):
    """The factors, the operator and their transposes, and all multiplied out for the lowest states.

    Attributes:
        own_values: The operator's. `factors`, `steps` and `values` are the cluster's.
        dense_size: For each group, how many leading states its matrix in `dense` holds.
    """

    factors: Factors
    steps: np.ndarray
    values: np.ndarray
    own_values: np.ndarray
    dense: np.ndarray
    dense_offset: np.ndarray
    dense_size: np.ndarray
    factored_cost: int


class Operator(NamedTuple):
    """A sum over all pairs, or all triples. `matrices` has one for each number of protons."""

    cluster: Cluster
    matrices: Sequence[Matrix]


def multiplied_out(cluster: Cluster, own_values: np.ndarray) -> Matrix:
    """From one of the `matrices` of the `cluster`."""
    largest = _LARGEST_DENSE[cluster.nucleons]
    dense_size = np.zeros(cluster.group.max() + 1, np.int64)
    np.maximum.at(dense_size, cluster.group, cluster.size * (cluster.size <= largest))
    offsets = np.r_[0, np.cumsum(dense_size**2)]
    matrix = Matrix(
        cluster.factors,
        cluster.steps,
        cluster.values,
        own_values.astype(np.float32),
        np.empty(offsets[-1], np.float32),
        offsets,
        dense_size,
        _FACTORED_COST[cluster.nucleons],
    )
    _multiply_out(matrix, empty_rows(largest), empty_rows(largest))
    return matrix


@inlined
def is_dense(matrix: Matrix, group: int, size: int, count: int) -> bool:
    """Whether the dense matrix serves best where `count` of a group's first `size` states occur."""
    return size <= matrix.dense_size[group] and count * count <= matrix.factored_cost * size


@inlined
def apply_dense(
    matrix: Matrix, group: int, states: np.ndarray, count: int, x: np.ndarray, y: np.ndarray
) -> None:
    """y = matrix x among the first `count` of `states`, which x holds without gaps."""
    offset, stride = matrix.dense_offset[group], matrix.dense_size[group]
    _multiply(matrix.dense, offset, stride, states, states, 0, count, x, y)


@kernel
def apply_factored(matrix: Matrix, group: int, size: int, x: np.ndarray, y: np.ndarray) -> None:
    """y = matrix y among a group's first `size` states. It overwrites x."""
    first, starts, members, offsets, strides = matrix.factors
    for step in range(len(matrix.steps)):
        factor, base = matrix.steps[step, 0], matrix.steps[step, 1]
        values = matrix.own_values if factor == len(first) - 1 else matrix.values
        for block in range(first[factor, group], first[factor, group + 1]):
            start, stop = np.int64(starts[block]), np.int64(starts[block + 1])
            if members[start] >= size:
                break
            while members[stop - 1] >= size:
                stop -= 1
            offset, stride = base + offsets[block], np.int64(strides[block])
            # Most blocks are tiny, and a constant size lets the compiler unroll their loops.
            if stop - start == 1:
                _in_place(values, offset, stride, members, start, 1, x, y)
            elif stop - start == 2:
                _in_place(values, offset, stride, members, start, 2, x, y)
            elif stop - start == 3:
                _in_place(values, offset, stride, members, start, 3, x, y)
            elif stop - start == 4:
                _in_place(values, offset, stride, members, start, 4, x, y)
            else:
                _in_place(values, offset, stride, members, start, stop - start, x, y)


@inlined
def _in_place(
    values: np.ndarray,
    offset: int,
    stride: int,
    rows: np.ndarray,
    start: int,
    count: int,
    x: np.ndarray,
    y: np.ndarray,
) -> None:
    """Multiply one block of y. A second whole array would double the traffic to the cache."""
    for j in range(count):
        store(x, j, load(y, rows[np.uint64(start + j)]))
    _multiply(values, offset, stride, None, rows, start, count, x, y)


@inlined
def _multiply(
    values: np.ndarray,
    offset: int,
    stride: int,
    index: np.ndarray | None,
    rows: np.ndarray,
    start: int,
    count: int,
    x: np.ndarray,
    y: np.ndarray,
) -> None:
    """y[rows[start + i]] = sum_j values[offset + index[i] * stride + index[j]] x[j]

    Four sums run at once, to share each load of x. Past the end the last row is repeated.
    """
    at = np.uint64  # An unsigned index spares the test for a negative one.
    for i0 in range(0, count, 4):
        i1, i2, i3 = min(i0 + 1, count - 1), min(i0 + 2, count - 1), min(i0 + 3, count - 1)
        a0, a1 = at(offset + _of(index, i0) * stride), at(offset + _of(index, i1) * stride)
        a2, a3 = at(offset + _of(index, i2) * stride), at(offset + _of(index, i3) * stride)
        sum0 = sum1 = sum2 = sum3 = zeros()
        for j in range(count):
            column, row = at(_of(index, j)), load(x, j)
            sum0 = add_scaled(sum0, values[a0 + column], row)
            sum1 = add_scaled(sum1, values[a1 + column], row)
            sum2 = add_scaled(sum2, values[a2 + column], row)
            sum3 = add_scaled(sum3, values[a3 + column], row)
        store(y, rows[at(start + i0)], sum0)
        store(y, rows[at(start + i1)], sum1)
        store(y, rows[at(start + i2)], sum2)
        store(y, rows[at(start + i3)], sum3)


@inlined
def _of(index: np.ndarray | None, i: int) -> int | np.int64:
    """None stands for 0, 1, 2 and so on."""
    return i if index is None else np.int64(index[np.uint64(i)])


@kernel
def _multiply_out(matrix: Matrix, x: np.ndarray, y: np.ndarray) -> None:
    for group in range(len(matrix.dense_size)):
        size, offset = matrix.dense_size[group], matrix.dense_offset[group]
        for first in range(0, size, LANES):
            count = min(LANES, size - first)
            for state in range(size):
                store(y, state, zeros())
            for lane in range(count):
                y[(first + lane) * LANES + lane] = 1
            apply_factored(matrix, group, size, x, y)
            for state in range(size):
                for lane in range(count):
                    matrix.dense[offset + state * size + first + lane] = y[state * LANES + lane]
