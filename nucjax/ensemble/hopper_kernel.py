"""A Pallas kernel for Hopper GPUs: one member's loss and gradient, without leaving the chip.

XLA writes every activation of every member to device memory and reads it back. Here a warpgroup
takes a member's batch through the network 64 rows at a time, in registers and shared memory.

Tensor cores multiply bfloat16, and three of those hold a float32 exactly. Six of the nine products
between the parts then give the float32 product to its last bit or two.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise, product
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


def tiles(x: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Cut inputs (..., inputs) and their targets into the kernel's tiles of `ROWS` rows."""
    x = x.reshape(-1, ROWS, x.shape[-1])
    return _pad(x, (len(x), ROWS, _round_up(x.shape[2] + 1)), 1), y.reshape(-1, ROWS)


def loss_and_gradient(
    layers: Sequence[Layer], x: jax.Array, y: jax.Array, chosen: jax.Array
) -> tuple[jax.Array, list[Layer]]:
    """The mean squared error of a ReLU network with one output, and its gradient.

    Args:
        layers: Each layer's kernel (inputs, outputs) and bias, fewer than 64 wide.
        x, y: The data, from `tiles`.
        chosen: The numbers of the tiles in the batch.
    """
    *hidden, (last_kernel, last_bias) = layers
    widths = [len(kernel) for kernel, _ in layers]
    # Padding units are always 1, so the first of them collects the gradient of the next bias.
    sizes = [x.shape[2], *map(_round_up, widths[1:-1]), _round_up(widths[-1] + 1)]
    shapes = list(pairwise(sizes))
    kernels = [
        part
        for (kernel, _), shape in zip(hidden, shapes, strict=True)
        for part in _split(_pad(kernel, shape, 0))
    ]
    biases = [_pad(bias, (size,), 1) for (_, bias), size in zip(hidden, sizes[1:], strict=True)]
    last = _pad(jnp.append(last_kernel, last_bias), (sizes[-1],), 0)
    # A product has 64 rows. The first gradient is transposed, to keep the inputs narrow.
    columns = [sizes[0], *sizes[2:]]
    outputs = [(ROWS,), (sizes[-1],), *((64, size) for size in columns)]

    squares, last_gradient, first_gradient, *gradients = plgpu.kernel(
        partial(_body, len(hidden)),
        out_type=[jax.ShapeDtypeStruct(shape, jnp.float32) for shape in outputs],
        scratch_types=[
            [_shared(*shape) for shape in shapes],
            [_shared(ROWS, 64 if layer else sizes[0]) for layer in range(len(hidden))],
            _shared(ROWS, 64),
            plgpu.Barrier(num_arrivals=len(kernels)),
        ],
        compiler_params=plgpu.CompilerParams(lowering_semantics=plgpu.LoweringSemantics.Lane),
    )(x, y, chosen.astype(jnp.int32), last, *kernels, *biases)

    padded = [first_gradient.T, *gradients, last_gradient[:, None]]
    return squares.sum() / (ROWS * len(chosen)), [
        (whole[:width, : len(bias)], whole[width, : len(bias)])
        for whole, width, (_, bias) in zip(padded, widths, layers, strict=True)
    ]


def _body(depth: int, x: Ref, y: Ref, chosen: Ref, last: Ref, *refs: Ref) -> None:
    stored_parts, biases = refs[: 3 * depth], refs[3 * depth : 4 * depth]
    squares_out, last_out, *gradients_out = refs[4 * depth : -4]
    kernels, inputs, deltas, arrival = refs[-4:]
    count = chosen.shape[0]

    for stored, (kernel, part) in zip(stored_parts, product(kernels, _PARTS), strict=True):
        plgpu.copy_gmem_to_smem(stored, kernel.at[part], arrival)
    for buffer in inputs[1:]:
        _store(_parts_of(buffer), _split(_filled(buffer.shape[1:], 1)))

    def load(index: jax.Array | int) -> tuple[jax.Array, jax.Array]:
        tile = chosen[index]
        return _load(x.at[tile], _TILE), _load(y.at[tile], _TILE.reduce(1))

    def add_tile(index: jax.Array, carry: tuple) -> tuple:
        (activation, target), squares, last_total, totals = carry
        # The compiler cannot know that this is 0. It would otherwise compute every address before
        # the loop, and run out of registers to keep them in.
        zero = chosen[index] >> 31
        weights, seen = ([_parts_of(b, zero) for b in buffers] for buffers in (kernels, inputs))
        for kernel, bias, buffer in zip(weights, biases, seen, strict=True):
            parts = _split(activation)
            _store(buffer, parts)
            activation = jnp.maximum(_product(parts, kernel) + _in_every_row(bias), 0)

        last_kernel = _in_every_row(last)
        error = (activation * last_kernel).sum(axis=1) - target
        slope = jax.lax.broadcast_in_dim(error * (2 / ROWS / count), activation.shape, [0])
        last_total += slope * activation
        delta, shared = jnp.where(activation > 0, slope * last_kernel, 0), _parts_of(deltas, zero)

        for layer in range(depth - 1, 0, -1):
            parts, width = _split(delta), delta.shape[1]
            _store(shared, parts)
            delta = _product(parts, _transposed(weights[layer]))
            plgpu.commit_smem()
            totals[layer] += _product(_transposed(seen[layer]), [d.at[:, :width] for d in shared])
            active = seen[layer][0][:, : delta.shape[1]].astype(jnp.float32) > 0
            delta = jnp.where(active, delta, 0)
        following = load(jnp.minimum(index + 1, count - 1))  # early, to hide the wait for it
        _store(shared, _split(delta))
        plgpu.commit_smem()
        totals[0] += _product(_transposed(shared), seen[0])
        return following, squares + error * error, last_total, totals

    start = (
        load(0),
        plgpu.layout_cast(jnp.zeros(ROWS, jnp.float32), _TILE.reduce(1)),
        _filled((ROWS, last.shape[0]), 0),
        [_filled(out.shape, 0) for out in gradients_out],
    )
    plgpu.barrier_wait(arrival)
    _, squares, last_total, totals = jax.lax.fori_loop(0, count, add_tile, start)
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
    """Three bfloat16 arrays that sum to `value`. A mask is faster than rounding."""
    parts = []
    for _ in _PARTS[1:]:
        bits = jax.lax.bitcast_convert_type(value, jnp.int32) & -(1 << 16)
        parts.append(jax.lax.bitcast_convert_type(bits, jnp.float32))
        value -= parts[-1]
    return [part.astype(jnp.bfloat16) for part in (*parts, value)]


def _shared(rows: int, columns: int) -> Ref:
    """Shared memory for a matrix's parts. The narrowest swizzle allows any 16 columns."""
    transforms = (plgpu.TilingTransform((8, 16)), plgpu.SwizzleTransform(32))
    return plgpu.SMEM((len(_PARTS), rows, columns), jnp.bfloat16, transforms=transforms)


def _parts_of(buffer: Ref, offset: jax.Array | int = 0) -> list[Ref]:
    return [buffer.at[part + offset] for part in _PARTS]


def _store(buffers: list[Ref], parts: list[jax.Array]) -> None:
    for buffer, part in zip(buffers, parts, strict=True):
        buffer[:, : part.shape[1]] = part


def _transposed(buffers: list[Ref]) -> list[Ref]:
    return [buffer.transpose((1, 0)) for buffer in buffers]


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
