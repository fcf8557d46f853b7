"""A Pallas kernel for Hopper GPUs: one member's loss and gradient, without leaving the chip.

XLA writes every activation of every member to device memory and reads it back. Here a warpgroup
takes a member's batch through the network 64 rows at a time, in registers and shared memory.

Tensor cores multiply bfloat16, and three of those hold a float32 exactly. Six of the nine products
between the parts then give the float32 product to its last bit or two.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu

ROWS = 64

Ref = Any
Layer = tuple[jax.Array, jax.Array]

# The smallest first, since a tensor core truncates what it adds to a larger sum.
_PRODUCTS = ((0, 2), (2, 0), (1, 1), (0, 1), (1, 0), (0, 0))
_PARTS = range(3)
_TILE = plgpu.Layout.WGMMA
# JAX 0.10 wants an index for a load, and later versions take none.
_WHOLE: Any = [()] if jax.__version_info__ < (0, 11) else []


def loss_and_gradient(
    layers: Sequence[Layer], x: jax.Array, y: jax.Array
) -> tuple[jax.Array, list[Layer]]:
    """The mean squared error of a ReLU network with one output, and its gradient.

    Args:
        layers: Each layer's kernel (inputs, outputs) and bias, fewer than 64 wide.
        x: The inputs (rows, inputs), with a multiple of `ROWS` rows.
        y: The targets (rows,).
    """
    *hidden, (last_kernel, last_bias) = layers
    widths = [len(kernel) for kernel, _ in layers]
    # Padding units are always 1, so the first of them collects the gradient of the next bias.
    held = [_round_up(width + 1) for width in widths]
    used = [held[0], *map(_round_up, widths[1:-1]), held[-1]]
    kernels = [
        jnp.stack(_split_outside(_pad(kernel, shape, 0)))
        for (kernel, _), shape in zip(hidden, pairwise(used), strict=True)
    ]
    biases = [_pad(bias, (size,), 1) for (_, bias), size in zip(hidden, used[1:], strict=True)]
    last = _pad(jnp.append(last_kernel, last_bias), (used[-1],), 0)

    def float32(*shape: int) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct(shape, jnp.float32)

    squares, last_gradient, *gradients = plgpu.kernel(
        lambda *refs: _body(len(hidden), *refs),
        out_type=[float32(ROWS), float32(used[-1]), *(float32(64, size) for size in held[:-1])],
        scratch_types=[
            [_shared(*shape) for shape in pairwise(used)],
            [_shared(ROWS, size) for size in held[:-1]],
            _shared(ROWS, 64),
            plgpu.Barrier(num_arrivals=len(hidden) * len(_PARTS)),
        ],
        compiler_params=plgpu.CompilerParams(lowering_semantics=plgpu.LoweringSemantics.Lane),
    )(_pad(x, (len(x), used[0]), 1), y, last, *kernels, *biases)

    transposed = [*gradients, last_gradient[None]]
    return squares.sum() / len(x), [
        (whole[: len(bias), :width].T, whole[: len(bias), width])
        for whole, width, (_, bias) in zip(transposed, widths, layers, strict=True)
    ]


def _body(depth: int, x: Ref, y: Ref, last: Ref, *refs: Ref) -> None:
    stored_kernels, biases = refs[:depth], refs[depth : 2 * depth]
    squares_out, last_out, *gradients_out = refs[2 * depth : -4]
    kernels, inputs, deltas, arrival = refs[-4:]

    for stored, kernel in zip(stored_kernels, kernels, strict=True):
        for part in _PARTS:
            plgpu.copy_gmem_to_smem(stored.at[part], kernel.at[part], arrival)
    for buffer, kernel in zip(inputs, kernels, strict=True):
        if buffer.shape[2] > kernel.shape[1]:
            _store(buffer, _split(_filled(buffer.shape[1:], 1)))
    plgpu.barrier_wait(arrival)

    def load(tile: jax.Array | int) -> tuple[jax.Array, jax.Array]:
        rows = pl.ds(tile * ROWS, ROWS)
        return _load(x.at[rows], _TILE), _load(y.at[rows], _TILE.reduce(1))

    def add_tile(tile: jax.Array, carry: tuple) -> tuple:
        (activation, target), squares, last_total, totals = carry
        for kernel, bias, buffer in zip(kernels, biases, inputs, strict=True):
            parts = _split(activation)
            _store(buffer, parts)
            activation = _product(parts, [kernel.at[part] for part in _PARTS])
            activation = jnp.maximum(activation + _in_every_row(bias), 0)

        last_kernel = _in_every_row(last)
        error = (activation * last_kernel).sum(axis=1) - target
        slope = jax.lax.broadcast_in_dim(error * (2 / x.shape[0]), activation.shape, [0])
        last_total += slope * activation
        delta = jnp.where(activation > 0, slope * last_kernel, 0)

        for layer in reversed(range(depth)):
            if layer == 0:  # early, to hide the wait for device memory
                following = load(jnp.minimum(tile + 1, tiles - 1))
            parts = _split(delta)
            _store(deltas, parts)
            plgpu.commit_smem()
            totals[layer] += _product(_transposed(deltas), [inputs[layer].at[p] for p in _PARTS])
            if layer:
                delta = _product(parts, _transposed(kernels[layer]))
                active = inputs[layer][0, :, : delta.shape[1]].astype(jnp.float32) > 0
                delta = jnp.where(active, delta, 0)
        return following, squares + error * error, last_total, totals

    tiles = x.shape[0] // ROWS
    zeros = (
        plgpu.layout_cast(jnp.zeros(ROWS, jnp.float32), _TILE.reduce(1)),
        _filled((ROWS, last.shape[0]), 0),
        [_filled(out.shape, 0) for out in gradients_out],
    )
    _, squares, last_total, totals = jax.lax.fori_loop(0, tiles, add_tile, (load(0), *zeros))
    squares_out[...] = squares
    last_out[...] = last_total.sum(axis=0)
    for out, total in zip(gradients_out, totals, strict=True):
        out[...] = total


def _product(left: Sequence[Ref], right: Sequence[Ref]) -> jax.Array:
    def accumulate(total: Ref) -> jax.Array:
        for i, j in _PRODUCTS:
            plgpu.wgmma(total, left[i], right[j])
        return total[...]

    return pl.run_scoped(accumulate, plgpu.ACC((left[0].shape[0], right[0].shape[1]), jnp.float32))


def _split(value: jax.Array) -> list[jax.Array]:
    parts = []
    for _ in _PARTS:
        parts.append(value.astype(jnp.bfloat16))
        value -= parts[-1].astype(jnp.float32)
    return parts


def _split_outside(value: jax.Array) -> list[jax.Array]:
    """`_split` for XLA, which would skip a conversion to bfloat16 and back."""
    parts = []
    for _ in _PARTS:
        rounded = jax.lax.reduce_precision(value, exponent_bits=8, mantissa_bits=7)
        parts.append(rounded.astype(jnp.bfloat16))
        value -= rounded
    return parts


def _shared(rows: int, columns: int) -> Ref:
    """Shared memory for a matrix's parts. The narrowest swizzle allows any 16 columns."""
    transforms = (plgpu.TilingTransform((8, 16)), plgpu.SwizzleTransform(32))
    return plgpu.SMEM((len(_PARTS), rows, columns), jnp.bfloat16, transforms=transforms)


def _store(buffer: Ref, parts: list[jax.Array]) -> None:
    for index, part in enumerate(parts):
        buffer[index, :, : part.shape[1]] = part


def _transposed(buffer: Ref) -> list[Ref]:
    return [buffer.at[part].transpose((1, 0)) for part in _PARTS]


def _load(ref: Ref, layout: Any) -> jax.Array:
    return plgpu.load(ref, *_WHOLE, layout=layout, optimized=False)


def _in_every_row(vector: Ref) -> jax.Array:
    return jax.lax.broadcast_in_dim(_load(vector, _TILE.reduce(0)), (ROWS, *vector.shape), [1])


def _filled(shape: Sequence[int], value: float) -> jax.Array:
    return plgpu.layout_cast(jnp.full(shape, value, jnp.float32), _TILE)


def _pad(array: jax.Array, shape: Sequence[int], value: float) -> jax.Array:
    padding = [(0, new - old) for new, old in zip(shape, array.shape, strict=True)]
    return jnp.pad(array, padding, constant_values=value)


def _round_up(width: int) -> int:
    return -(-width // 16) * 16
