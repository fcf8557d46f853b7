"""Layers as the matrix products that XLA runs fastest on a CPU. Only the rounding changes.

XLA gives a product whose first factor is transposed to a slower routine, and is far slower
still at the gradient of a convolution's kernel.
"""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

# Above these, a transposed copy costs as much as it saves. The second is rows times weights.
_FEW_WEIGHTS, _SMALL_PRODUCT = 2**12, 2**17
# Unfolding copies the inputs for each place in the window, and compiles each copy.
_LARGEST_WINDOW, _MOST_UNFOLDED = 128, 2**26


def _transposed(matrix: jax.Array) -> jax.Array:
    """A copy, which XLA cannot fold back into a product."""
    return jax.lax.optimization_barrier(matrix.mT)


@jax.custom_jvp
def rows_last(weights: jax.Array, x: jax.Array) -> jax.Array:
    """``weights.mT @ x``"""
    return (_transposed(weights) if weights.size <= _FEW_WEIGHTS else weights.mT) @ x


@rows_last.defjvp
def _rows_last_jvp(primals: tuple, tangents: tuple) -> tuple[jax.Array, jax.Array]:
    (weights, x), (d_weights, d_x) = primals, tangents
    return rows_last(weights, x), d_weights.mT @ x + weights.mT @ d_x


def dense(x: jax.Array, kernel: jax.Array, dimension_numbers: Any, **options: Any) -> jax.Array:
    """`lax.dot_general`, as Flax's dense layers call it."""

    def plain(x: jax.Array, kernel: jax.Array) -> jax.Array:
        return jax.lax.dot_general(x, kernel, dimension_numbers, **options)

    if x.ndim != 2 or len(x) * kernel.size > _SMALL_PRODUCT:
        return plain(x, kernel)

    def slope_of_kernel(d_kernel: jax.Array, _: Any, x: jax.Array, kernel: Any) -> jax.Array:
        return plain(_transposed(x).mT, d_kernel)

    product = jax.custom_jvp(plain)
    product.defjvps(lambda d_x, _, x, kernel: plain(d_x, kernel), slope_of_kernel)
    return product(x, kernel)


def convolution(
    x: jax.Array,
    kernel: jax.Array,
    strides: Sequence[int],
    padding: Any,
    *,
    lhs_dilation: Sequence[int],
    rhs_dilation: Sequence[int],
    **options: Any,
) -> jax.Array:
    """`lax.conv_general_dilated` with the channels last, as Flax's convolutions call it."""
    *window, inputs, outputs = kernel.shape

    def plain() -> jax.Array:
        geometry = strides, padding, lhs_dilation, rhs_dilation
        return jax.lax.conv_general_dilated(x, kernel, *geometry, **options)

    shape, places = jax.eval_shape(plain).shape, math.prod(window)
    unfolded = math.prod(shape[:-1]) * places * x.shape[-1]
    if places > _LARGEST_WINDOW or not 0 < unfolded <= _MOST_UNFOLDED:
        return plain()
    if isinstance(padding, str):
        spans = [(size - 1) * gap + 1 for size, gap in zip(window, rhs_dilation, strict=True)]
        padding = jax.lax.padtype_to_pads(x.shape[1:-1], spans, strides, padding)
    edges = [(low, high, gap - 1) for (low, high), gap in zip(padding, lhs_dilation, strict=True)]
    padded = jax.lax.pad(x, x.dtype.type(0), [(0, 0, 0), *edges, (0, 0, 0)])

    def seen_at(place: tuple[int, ...]) -> jax.Array:
        first = np.multiply(place, rhs_dilation)
        stop = first + (np.array(shape[1:-1]) - 1) * strides + 1
        return jax.lax.slice(padded, (0, *first, 0), (len(x), *stop, x.shape[-1]), (1, *strides, 1))

    groups = x.shape[-1] // inputs
    windows = jnp.concat([*map(seen_at, np.ndindex(*window))], axis=-1)
    windows = jnp.moveaxis(windows.reshape(-1, places, groups, inputs), 2, 0)
    # An `einsum` would transpose the windows.
    by_group = jnp.matmul(
        windows.reshape(groups, -1, places * inputs),
        jnp.moveaxis(kernel.reshape(-1, groups, outputs // groups), 1, 0),
        precision=options["precision"],
        preferred_element_type=options.get("preferred_element_type"),
    )
    return jnp.moveaxis(by_group, 0, 1).reshape(shape)
