"""The pure functions that train one member. `jax.vmap` makes them an ensemble."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from nucjax.ensemble.calling import Mode, Model, as_network
from nucjax.ensemble.trees import PyTree, as_arrays, count, is_key, threefry
from nucjax.errors import InputError

Loss = Callable[..., jax.Array]
# Inputs and targets, and perhaps a weight for each row.
Batch = tuple[PyTree, ...]


class TrainState(NamedTuple):
    """One member between two steps. `params` are as `predict` takes them."""

    params: PyTree
    opt_state: optax.OptState


class Trainer(NamedTuple):
    init: Callable[..., TrainState]
    step: Callable[[TrainState, jax.Array, Batch], tuple[TrainState, jax.Array]]


def mean_squared_error(prediction: PyTree, target: PyTree) -> jax.Array:
    """The mean over all elements of all leaves."""
    # Left to broadcasting, (rows, 1) against (rows,) would compare every row with every other.
    trees = [jax.tree.map(jnp.squeeze, tree) for tree in (prediction, target)]
    if jax.tree.map(jnp.shape, trees[0]) != jax.tree.map(jnp.shape, trees[1]):
        returned, wanted = (jax.tree.map(jnp.shape, tree) for tree in (prediction, target))
        raise InputError(
            f"The module returns the shape {returned} for targets of shape {wanted}. "
            "Make them match, or pass a loss that relates them."
        )
    errors = jax.tree.leaves(jax.tree.map(jnp.subtract, *trees))
    return jnp.mean((errors[0] if len(errors) == 1 else jnp.hstack([*map(jnp.ravel, errors)])) ** 2)


def trainer(
    module: Model,
    optimizer: optax.GradientTransformation,
    loss: Loss = mean_squared_error,
    *,
    loss_and_gradient: Callable | None = None,
) -> Trainer:
    """The pure functions ``init(key, x, params=None)`` and ``step(state, key, batch)``.

    `init` gives a `TrainState`, from fresh weights or from `params`. `step` gives the next one,
    and the loss before the update. Its key drives dropout, and its batch is ``(x, y)`` or
    ``(x, y, row_weights)``.

    Args:
        module: A Flax module, or a pair of pure functions ``(init, apply)``.
        loss: A function of a batch's predictions and targets that returns a scalar.
        loss_and_gradient: A function of the weights and ``*batch`` that stands in for
            `jax.value_and_grad`, as the GPU kernel does.
    """
    network, optimizer = as_network(module), checked_optimizer(optimizer)

    def init(key: jax.Array, x: PyTree, params: PyTree = None) -> TrainState:
        key = threefry(key)
        params = network.init(key, as_arrays(x)) if params is None else params

        # An optimizer that draws noise would otherwise give all members the same.
        def with_own_key(leaf: jax.Array) -> jax.Array:
            if not is_key(leaf):
                return leaf
            return jax.random.fold_in(leaf, jax.random.bits(key, (), jnp.uint32))

        opt_state = optimizer.init(network.weights(params))
        return TrainState(params, jax.tree.map(with_own_key, opt_state))

    def step(state: TrainState, key: jax.Array, batch: Batch) -> tuple[TrainState, jax.Array]:
        key, (x, *targets) = threefry(key), map(as_arrays, batch)
        weights = network.weights(state.params)

        def objective(weights: PyTree) -> tuple[jax.Array, PyTree]:
            now = network.with_weights(state.params, weights)
            output, params = network.call(now, x, Mode.TRAIN, key)
            return batch_loss(loss, output, *targets), params

        if loss_and_gradient is None:
            (value, params), gradient = jax.value_and_grad(objective, has_aux=True)(weights)
        else:
            params, (value, gradient) = state.params, loss_and_gradient(weights, x, *targets)

        update = partial(optimizer.update, gradient, state.opt_state, weights)
        updates, opt_state = _with_loss(update, value, gradient, lambda at: objective(at)[0])
        params = network.with_weights(params, optax.apply_updates(weights, updates))
        return TrainState(params, opt_state), value

    return Trainer(init, step)


def checked_optimizer(optimizer: Any) -> optax.GradientTransformationExtraArgs:
    if not (hasattr(optimizer, "init") and hasattr(optimizer, "update")):
        raise InputError("The optimizer is none of Optax's. Give one such as optax.adam(0.01).")
    return optax.with_extra_args_support(optimizer)


def _with_loss(update: Callable, value: jax.Array, gradient: PyTree, value_fn: Callable) -> tuple:
    """Offer an optimizer's update the loss under each name that Optax has for it."""
    extras = {"value": value, "grad": gradient, "value_fn": value_fn, "obj_fn": value_fn}
    extras["grad_fn"] = lambda weights, _: jax.grad(value_fn)(weights)
    while True:
        try:
            return update(**extras)
        except (TypeError, ValueError, AttributeError) as error:
            # A chain hides the signatures of its parts, so only their errors tell what they refuse.
            text = str(error)
            refused = {n for n in extras if f"'{n}'" in text and "unexpected" in text.lower()}
            if not refused:
                raise InputError(
                    f"The optimizer fails on a batch's gradient and loss: {text.rstrip('.')}. "
                    "Choose one that needs neither each row's gradient nor its own kind of weights."
                ) from error
            extras = {name: extras[name] for name in extras if name not in refused}


def batch_loss(
    loss: Loss, output: PyTree, y: PyTree, row_weights: jax.Array | None = None
) -> jax.Array:
    """`loss` itself, or with weights the mean of each row's loss times its weight."""
    rows = count(y)
    if takes_row_weights(loss):
        weights = jnp.ones(rows) if row_weights is None else row_weights
        return _scalar(loss(output, y, row_weights=weights))
    if row_weights is None:
        return _scalar(loss(output, y))
    axes = jax.tree.map(lambda leaf: 0 if leaf.shape[:1] == (rows,) else None, (output, y))

    def of_row(*row: PyTree) -> jax.Array:
        return _scalar(loss(*jax.tree.map(lambda a, axis: a[None] if axis == 0 else a, row, axes)))

    return jnp.mean(jnp.where(row_weights > 0, row_weights * jax.vmap(of_row, axes)(output, y), 0))


def takes_row_weights(loss: Loss) -> bool:
    return "row_weights" in inspect.signature(loss).parameters


def _scalar(value: jax.Array) -> jax.Array:
    if jnp.shape(value) != ():
        raise InputError(f"The loss returns the shape {value.shape}. Return its mean, a scalar.")
    return value
