"""SOAP, as an Optax transformation that stays fast under `jax.vmap`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.scipy.linalg import solve_triangular

from nucjax.ensemble.trees import PyTree

# A longer side of a matrix keeps its own axes, as its basis would cost more than the gradient.
_LONGEST_ROTATED = 512
# The first keeps every direction alive, and the second keeps a Gram matrix positive in float32.
_DAMPING, _SHIFT = 1e-6, 2e-5


class Side(NamedTuple):
    """The running sum of G Gᵀ, or of Gᵀ G, and its approximate eigenvectors as columns."""

    statistics: jax.Array
    basis: jax.Array


class Moments(NamedTuple):
    """Adam's two moments of one matrix of gradients G, in the bases of its sides."""

    mean: jax.Array
    square: jax.Array
    left: Side | None
    right: Side | None


class SoapState(NamedTuple):
    steps: jax.Array
    moments: PyTree  # in the place of each layer, its `Moments`


def soap(
    learning_rate: optax.ScalarOrSchedule,
    b1: float = 0.9,
    b2: float = 0.98,
    eps: float = 1e-8,
    weight_decay: float = 0.0,
    refresh_every: int = 20,
) -> optax.GradientTransformation:
    """Adam in the eigenbasis of each layer's gradient statistics.

    This is SOAP, by Vyas et al., arXiv:2409.11321. It departs from the paper in three ways. A
    layer's bias is one more row of its kernel. Both moments are turned with the basis. The basis
    is orthogonalised by Cholesky factors, which a GPU computes for all members at once.

    Args:
        learning_rate: A number or an Optax schedule. Let it rise over the first 50 steps or so.
        b1: The decay of the mean gradient.
        b2: The decay of its square, and of the statistics.
        eps: Added to the root of the square.
        weight_decay: As in AdamW.
        refresh_every: The steps between two power iterations of the basis.
    """

    def init(params: PyTree) -> SoapState:
        moments = jax.tree.map(lambda layer: _fresh(_as_matrix(layer)), params, is_leaf=_is_layer)
        return SoapState(jnp.zeros((), jnp.int32), moments)

    @jax.default_matmul_precision("highest")
    def update(gradient: PyTree, state: SoapState, params: PyTree = None) -> tuple:
        structure: Any = jax.tree.structure(gradient, is_leaf=_is_layer)
        layers = structure.flatten_up_to(gradient)
        steps, directions, moments = optax.safe_increment(state.steps), [], []
        for layer, old in zip(layers, structure.flatten_up_to(state.moments), strict=True):
            new = _gathered(old, _as_matrix(layer), b1, b2)
            mean = optax.tree.bias_correction(new.mean, b1, steps)
            square = optax.tree.bias_correction(new.square, b2, steps)
            left, right = (side and side.basis for side in (new.left, new.right))
            direction = _turned(left, mean / (jnp.sqrt(square) + eps), right)
            directions.append(_shaped_like(layer, direction))
            moments.append(new)
        is_due = state.steps % refresh_every == 0
        moments = jax.lax.cond(
            _in_any_member(is_due),
            lambda: optax.tree.where(is_due, [*map(_refreshed, moments)], moments),
            lambda: moments,
        )
        return structure.unflatten(directions), SoapState(steps, structure.unflatten(moments))

    return optax.chain(
        optax.GradientTransformation(init, update),
        optax.add_decayed_weights(weight_decay),
        optax.scale_by_learning_rate(learning_rate),
    )


def _is_layer(node: Any) -> bool:
    if not (isinstance(node, Mapping) and set(node) == {"kernel", "bias"}):
        return False
    return jnp.ndim(node["bias"]) == 1 and jnp.shape(node["kernel"])[-1:] == node["bias"].shape


def _as_matrix(layer: Any) -> jax.Array:
    if _is_layer(layer):
        return jnp.vstack([_as_matrix(layer["kernel"]), layer["bias"]])
    return jnp.reshape(layer, (-1, *(jnp.shape(layer)[-1:] or (1,))))


def _shaped_like(layer: Any, matrix: jax.Array) -> Any:
    if _is_layer(layer):
        return type(layer)(kernel=_shaped_like(layer["kernel"], matrix[:-1]), bias=matrix[-1])
    return matrix.reshape(jnp.shape(layer))


def _fresh(matrix: jax.Array) -> Moments:
    left, right = (
        Side(jnp.zeros((n, n), matrix.dtype), jnp.eye(n, dtype=matrix.dtype))
        if 1 < n <= _LONGEST_ROTATED
        else None
        for n in matrix.shape
    )
    return Moments(jnp.zeros_like(matrix), jnp.zeros_like(matrix), left, right)


def _turned(left: jax.Array | None, matrix: jax.Array, right: jax.Array | None) -> jax.Array:
    """``left @ matrix @ right.T``, where None is the identity."""
    matrix = matrix if left is None else left @ matrix
    return matrix if right is None else matrix @ right.T


def _gathered(old: Moments, gradient: jax.Array, b1: float, b2: float) -> Moments:
    left, right = old.left, old.right
    turned = _turned(left and left.basis.T, gradient, right and right.basis.T)
    return Moments(
        b1 * old.mean + (1 - b1) * turned,
        b2 * old.square + (1 - b2) * turned**2,
        left and Side(b2 * left.statistics + gradient @ gradient.T, left.basis),
        right and Side(b2 * right.statistics + gradient.T @ gradient, right.basis),
    )


def _refreshed(old: Moments) -> Moments:
    (left, to_left), (right, to_right) = _iterated(old.left), _iterated(old.right)
    shares = [None if change is None else change**2 for change in (to_left, to_right)]
    mean, square = _turned(to_left, old.mean, to_right), _turned(shares[0], old.square, shares[1])
    return Moments(mean, square, left, right)


def _iterated(side: Side | None) -> tuple[Side | None, jax.Array | None]:
    """One step of orthogonal iteration, and the matrix from the old coordinates to the new."""
    if side is None:
        return None, None
    total = jnp.trace(side.statistics) + jnp.finfo(side.basis.dtype).tiny
    rows = side.basis.T @ (side.statistics / total) + _DAMPING * side.basis.T

    def straighten(_: int, rows: jax.Array) -> jax.Array:
        rows = rows / jnp.linalg.norm(rows, axis=1, keepdims=True)
        gram = rows @ rows.T + _SHIFT * jnp.eye(len(rows), dtype=rows.dtype)
        return solve_triangular(jnp.linalg.cholesky(gram), rows, lower=True)

    # Each pass divides the condition number by a few hundred.
    rows = jax.lax.fori_loop(0, 3, straighten, rows)
    return Side(side.statistics, rows.T), rows @ side.basis


@jax.custom_batching.custom_vmap
def _in_any_member(flag: jax.Array) -> jax.Array:
    """Under `vmap`, a `cond` on each member's own flag would run both branches in every step."""
    return flag


@_in_any_member.def_vmap
def _(size: int, is_batched: list[bool], flags: jax.Array) -> tuple[jax.Array, bool]:
    return _in_any_member(flags.any()), False
