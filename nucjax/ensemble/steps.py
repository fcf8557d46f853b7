"""The pure functions that train one member. `jax.vmap` makes them an ensemble."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from nucjax.ensemble.calling import Mode, Model, Network, as_network, rows_may_interact
from nucjax.ensemble.losses import (
    Batch,
    Loss,
    batch_loss,
    mean_squared_error,
    stand_ins,
    without_unweighted,
)
from nucjax.ensemble.trees import PyTree, as_arrays, is_key, threefry
from nucjax.errors import InputError


class TrainState(NamedTuple):
    """One member between two steps. `params` are as `predict` takes them."""

    params: PyTree
    opt_state: optax.OptState


class Trainer(NamedTuple):
    init: Callable[..., TrainState]
    step: Callable[[TrainState, jax.Array, Batch], tuple[TrainState, jax.Array]]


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
        module: A Linen module, what `from_nnx` gives, or a pair of functions ``(init, apply)``.
        loss: A function of a batch's predictions and targets that returns a scalar.
        loss_and_gradient: A function of the weights and ``*batch`` that stands in for
            `jax.value_and_grad`, as the GPU kernel does.
    """
    network = as_network(module)
    init, plain_step = plain_trainer(network, checked_optimizer(optimizer), loss, loss_and_gradient)

    def step(state: TrainState, key: jax.Array, batch: Batch) -> tuple[TrainState, jax.Array]:
        key, batch = threefry(key), tuple(map(as_arrays, batch))
        if len(batch) == 3:
            interact = rows_may_interact(network, state.params, batch[0], Mode.TRAIN, key)
            batch = without_unweighted(batch, stand_ins(batch, interact))
        return plain_step(state, key, batch)

    return Trainer(init, step)


def plain_trainer(
    network: Network,
    optimizer: optax.GradientTransformationExtraArgs,
    loss: Loss,
    loss_and_gradient: Callable | None,
) -> Trainer:
    """`trainer`, for batches in which the rows without weight have been replaced."""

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
        (x, *targets), weights = batch, network.weights(state.params)

        def objective(weights: PyTree) -> tuple[jax.Array, PyTree]:
            now = network.with_weights(state.params, weights)
            output, params = network.call(now, x, Mode.TRAIN, key)
            return batch_loss(loss, output, *targets), params

        if loss_and_gradient is None:
            (value, params), gradient = jax.value_and_grad(objective, has_aux=True)(weights)
        else:
            params, (value, gradient) = state.params, loss_and_gradient(weights, x, *targets)
        if len(batch) == 3:  # a batch may have no row with weight
            nothing = (jnp.zeros_like(value), optax.tree.zeros_like(gradient), state.params)
            value, gradient, params = jax.tree.map(
                partial(jnp.where, jnp.any(batch[2] > 0)), (value, gradient, params), nothing
            )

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
