"""A batch's loss: each row meets its own target, and counts by its weight."""

import inspect
from collections.abc import Callable
from itertools import product

import jax
import jax.numpy as jnp

from nucjax.ensemble import tracing
from nucjax.ensemble.trees import PyTree, count, shapes_of
from nucjax.errors import InputError

Loss = Callable[..., jax.Array]
# Inputs and targets, and perhaps a weight for each row.
Batch = tuple[PyTree, ...]


def mean_squared_error(prediction: PyTree, target: PyTree) -> jax.Array:
    """The mean over all elements of all leaves."""
    # Left to broadcasting, (rows, 1) against (rows,) would compare every row with every other.
    trees = [jax.tree.map(jnp.squeeze, tree) for tree in (prediction, target)]
    if _shapes(trees[0]) != _shapes(trees[1]):
        raise InputError(
            f"The module returns the shape {_shapes(prediction)} for targets of shape "
            f"{_shapes(target)}. Make them match, or pass a loss that relates them."
        )
    errors = jax.tree.leaves(jax.tree.map(jnp.subtract, *trees))
    return jnp.mean((errors[0] if len(errors) == 1 else jnp.hstack([*map(jnp.ravel, errors)])) ** 2)


def batch_loss(
    loss: Loss, output: PyTree, y: PyTree, row_weights: jax.Array | None = None
) -> jax.Array:
    """`loss` itself, or with weights the mean of each row's loss times its weight."""
    rows = count(y)
    if takes_row_weights(loss):

        def weighted(output: PyTree, y: PyTree, weights: jax.Array) -> jax.Array:
            return loss(output, y, row_weights=weights)

        weights = jnp.ones(rows) if row_weights is None else row_weights
        return _scalar(weighted(output, *_aligned(weighted, output, y, weights)))
    if loss is not mean_squared_error:
        (y,) = _aligned(loss, output, y)
    if row_weights is None:
        return _scalar(loss(output, y))
    axes = jax.tree.map(lambda leaf: 0 if _has_rows(leaf, rows) else None, (output, y))

    def of_row(*row: PyTree) -> jax.Array:
        return _scalar(loss(*jax.tree.map(lambda a, axis: a[None] if axis == 0 else a, row, axes)))

    return jnp.mean(jnp.where(row_weights > 0, row_weights * jax.vmap(of_row, axes)(output, y), 0))


def takes_row_weights(loss: Loss) -> bool:
    return "row_weights" in inspect.signature(loss).parameters


def stand_ins(batch: Batch, rows_interact: bool) -> PyTree:
    """Inputs and targets of a row that has weight or, where rows interact, of all such by turns."""
    *data, weights = batch
    is_used = weights > 0
    if rows_interact:
        places = jnp.argsort(~is_used)[jnp.cumsum(~is_used) % jnp.maximum(is_used.sum(), 1)]
    else:
        places = jnp.argmax(is_used)[None]
    return jax.tree.map(lambda a: jnp.asarray(a)[places] if _has_rows(a, len(weights)) else a, data)


def without_unweighted(batch: Batch, others: PyTree) -> Batch:
    """Put `stand_ins` in the place of the rows without weight, and leave the weights as they are.

    A weight of zero alone would not keep a row out of batch statistics, nor its infinite gradient
    out of the sum.
    """
    *data, weights = batch

    def replaced(leaf: jax.Array, other: jax.Array) -> jax.Array:
        if not _has_rows(leaf, len(weights)):
            return leaf
        return jnp.where((weights > 0).reshape(-1, *[1] * (leaf.ndim - 1)), leaf, other)

    return (*jax.tree.map(replaced, data, others), weights)


def _aligned(loss: Loss, output: PyTree, y: PyTree, *weights: jax.Array) -> tuple:
    """The targets and weights, as (rows,) or as (rows, 1), whichever `loss` was written for.

    With the other shape, broadcasting compares every row with every other, and the fit is constant.
    """
    rows = count(y)

    def shaped(tree: PyTree, tail: tuple[int, ...]) -> PyTree:
        return jax.tree.map(lambda a: a.reshape(rows, *tail) if a.size == rows else a, tree)

    def pairs(*arguments: PyTree, promotion: str = "allow") -> tracing.RowPairs | None:
        with jax.numpy_rank_promotion(promotion):
            return tracing.row_pairs(loss, shapes_of((output, *arguments)), rows)

    as_given = pairs(y, *weights)
    if rows == 1 or (as_given and not as_given.of_two_arrays):
        return y, *weights
    targets = []
    if _shapes(jax.tree.map(jnp.squeeze, y)) == _shapes(jax.tree.map(jnp.squeeze, output)):
        targets.append(jax.tree.map(lambda a, like: a.reshape(like.shape), y, output))
    if as_given:  # a loss that fails is not mended by guesses
        targets += [y, shaped(y, (1,)), shaped(y, ())]
    for arguments in product(targets, *([each, shaped(each, (1,))] for each in weights)):
        if (found := pairs(*arguments)) and not found.at_all:
            return arguments
    if as_given and not pairs(y, *weights, promotion="raise"):
        raise InputError(
            f"The loss compares every row with every other, as it broadcasts (rows, 1) against "
            f"(rows,). It gets outputs of shape {_shapes(output)} and targets of shape "
            f"{_shapes(y)}. Give its terms one shape, or for pairs write a[:, None] - b[None, :]."
        )
    return y, *weights


def _has_rows(leaf: jax.Array, rows: int) -> bool:
    return jnp.shape(leaf)[:1] == (rows,)


def _shapes(tree: PyTree) -> PyTree:
    return jax.tree.map(jnp.shape, tree)


def _scalar(value: jax.Array) -> jax.Array:
    if jnp.shape(value) != ():
        raise InputError(f"The loss returns the shape {value.shape}. Return its mean, a scalar.")
    return value
