"""A two-body operator between the states of one kind of pair, applied to rows of lanes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nucjax.solver.basis.channel import Channel
from nucjax.solver.mscheme.compiled import inlined, kernel
from nucjax.solver.mscheme.product.lanes import LANES, add_scaled, empty_rows, load, store, zeros
from nucjax.solver.mscheme.product.pairs import Factor, Pairs

CHARGES = ("np", "pp", "nn")
_LARGEST_DENSE = 400
# The three factors cost about as much for each pair state as so many elements of a dense matrix.
_FACTORED_COST = 70


class PairMatrix(NamedTuple):
    """The product bracket * relative * bracket, and the same multiplied out for the lowest states.

    Attributes:
        dense_size: For each group, how many leading states its matrix in `dense` holds.
        counting: 0, 1, 2 and so on.
    """

    bracket: Factor
    bracket_values: np.ndarray
    relative: Factor
    relative_values: np.ndarray
    dense: np.ndarray
    dense_offset: np.ndarray
    dense_size: np.ndarray
    counting: np.ndarray


PairOperator = dict[str, PairMatrix]


def pair_operator(pairs: Pairs, in_channel: Callable[[Channel, str], np.ndarray]) -> PairOperator:
    """From the matrix between `channel.states(pairs.quanta)` for each channel and charge."""
    dense_size = np.zeros(pairs.group.max() + 1, np.int64)
    np.maximum.at(dense_size, pairs.group, pairs.size * (pairs.size <= _LARGEST_DENSE))
    offsets = np.r_[0, np.cumsum(dense_size**2)]

    def matrix(charge: str) -> PairMatrix:
        def antisymmetric(channel: Channel) -> np.ndarray:
            if charge == "np":
                return in_channel(channel, charge)
            # Like nucleons enter in one order only, which holds half of their antisymmetric state.
            size = len(channel.states(pairs.quanta)[0])
            return 2 * in_channel(channel, charge) if channel.t else np.zeros((size, size))

        result = PairMatrix(
            pairs.bracket,
            pairs.bracket_values,
            pairs.relative,
            pairs.states.matrices(antisymmetric).astype(np.float32),
            np.empty(offsets[-1], np.float32),
            offsets,
            dense_size,
            np.arange(pairs.size.max(), dtype=np.uint32),
        )
        _multiply_out(result, empty_rows(_LARGEST_DENSE), empty_rows(_LARGEST_DENSE))
        return result

    return {charge: matrix(charge) for charge in CHARGES}


@inlined
def is_dense(matrix: PairMatrix, group: int, size: int, count: int) -> bool:
    """Whether the dense matrix serves best where `count` of a group's first `size` states occur."""
    return size <= matrix.dense_size[group] and count * count <= _FACTORED_COST * size


@inlined
def apply_dense(
    matrix: PairMatrix, group: int, states: np.ndarray, count: int, x: np.ndarray, y: np.ndarray
) -> None:
    """y = matrix x among the first `count` of `states`."""
    offset, stride = matrix.dense_offset[group], matrix.dense_size[group]
    _multiply(matrix.dense, offset, stride, states, states, 0, count, x, y)


@kernel
def apply_factored(matrix: PairMatrix, group: int, size: int, x: np.ndarray, y: np.ndarray) -> None:
    """y = matrix x among a group's first `size` states. It overwrites x."""
    _apply_factor(matrix.bracket, matrix.bracket_values, matrix.counting, group, size, x, y)
    _apply_factor(matrix.relative, matrix.relative_values, matrix.counting, group, size, y, x)
    _apply_factor(matrix.bracket, matrix.bracket_values, matrix.counting, group, size, x, y)


@inlined
def _apply_factor(
    factor: Factor,
    values: np.ndarray,
    counting: np.ndarray,
    group: int,
    size: int,
    x: np.ndarray,
    y: np.ndarray,
) -> None:
    members = factor.members
    for block in range(factor.first[group], factor.first[group + 1]):
        start, stop = factor.start[block], factor.start[block + 1]
        if members[start] >= size:
            break
        while members[stop - 1] >= size:
            stop -= 1
        offset, stride = factor.offset[block], factor.stride[block]
        _multiply(values, offset, stride, counting, members, start, stop - start, x, y)


@inlined
def _multiply(
    values: np.ndarray,
    offset: int,
    stride: int,
    index: np.ndarray,
    rows: np.ndarray,
    start: int,
    count: int,
    x: np.ndarray,
    y: np.ndarray,
) -> None:
    """y[rows[start + i]] = sum_j values[offset + index[i] * stride + index[j]] x[rows[start + j]]

    Four sums run at once, to share each load of x. Past the end the last row is repeated.
    """
    at = np.uint64  # An unsigned index spares the test for a negative one.
    for i0 in range(0, count, 4):
        i1, i2, i3 = min(i0 + 1, count - 1), min(i0 + 2, count - 1), min(i0 + 3, count - 1)
        a0, a1 = at(offset + index[at(i0)] * stride), at(offset + index[at(i1)] * stride)
        a2, a3 = at(offset + index[at(i2)] * stride), at(offset + index[at(i3)] * stride)
        sum0 = sum1 = sum2 = sum3 = zeros()
        for j in range(count):
            column, row = index[at(j)], load(x, rows[at(start + j)])
            sum0 = add_scaled(sum0, values[a0 + column], row)
            sum1 = add_scaled(sum1, values[a1 + column], row)
            sum2 = add_scaled(sum2, values[a2 + column], row)
            sum3 = add_scaled(sum3, values[a3 + column], row)
        store(y, rows[at(start + i0)], sum0)
        store(y, rows[at(start + i1)], sum1)
        store(y, rows[at(start + i2)], sum2)
        store(y, rows[at(start + i3)], sum3)


@kernel
def _multiply_out(matrix: PairMatrix, x: np.ndarray, y: np.ndarray) -> None:
    for group in range(len(matrix.dense_size)):
        size, offset = matrix.dense_size[group], matrix.dense_offset[group]
        for first in range(0, size, LANES):
            count = min(LANES, size - first)
            for state in range(size):
                store(x, state, zeros())
            for lane in range(count):
                x[(first + lane) * LANES + lane] = 1
            apply_factored(matrix, group, size, x, y)
            for state in range(size):
                for lane in range(count):
                    matrix.dense[offset + state * size + first + lane] = y[state * LANES + lane]
