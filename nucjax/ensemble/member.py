"""The pure functions that train one member. `jax.vmap` makes them an ensemble."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

from nucjax.ensemble import batches
from nucjax.ensemble.backends import fused
from nucjax.ensemble.calling import PyTree, call, evaluate, initialise
from nucjax.errors import InputError

Data = tuple[jax.Array, jax.Array]
Loss = Callable[[jax.Array, jax.Array], jax.Array]


def mean_squared_error(prediction: jax.Array, target: jax.Array) -> jax.Array:
    # Left to broadcasting, (rows, 1) against (rows,) would compare every row with every other.
    if prediction.squeeze().shape != target.squeeze().shape:
        raise InputError(
            f"The module returns the shape {prediction.shape} for targets of shape {target.shape}. "
            "Make them match, or pass a loss that relates them."
        )
    return jnp.mean((prediction.squeeze() - target.squeeze()) ** 2)


class Plateau(NamedTuple):
    """Cut a member's learning rate when its loss stalls, as PyTorch's `ReduceLROnPlateau` does.

    Attributes:
        factor: What each cut multiplies the learning rate by.
        patience: How many epochs without improvement pass before the one that brings a cut.
        threshold: The fraction by which the loss must undercut its best value to be an improvement.
    """

    factor: float = 0.1
    patience: int = 10
    threshold: float = 1e-4


class MemberState(NamedTuple):
    variables: PyTree
    opt_state: optax.OptState
    plateau_state: optax.contrib.ReduceLROnPlateauState


@dataclass(frozen=True)
class Member:
    """How one member trains, on data from `batches.in_runs`. It depends on its key alone."""

    module: nn.Module
    optimizer: optax.GradientTransformation
    loss: Loss
    batch_size: int
    plateau: Plateau | None
    gpu_kernel: bool = False

    def init(self, key: jax.Array, x: jax.Array) -> MemberState:
        batch = batches.as_rows(x[: self.batch_size // x.shape[1]])
        variables = initialise(self.module, jax.random.fold_in(key, 0), batch)
        weights = variables["params"]
        return MemberState(variables, self.optimizer.init(weights), self._schedule.init(weights))

    def gradient(self, variables: PyTree, key: jax.Array, batch: Data) -> tuple[tuple, PyTree]:
        """The loss with the updated variables other than weights, and its gradient."""
        if self.gpu_kernel:
            loss, gradient = fused.loss_and_gradient(variables["params"], *batch)
            return (loss, {}), gradient

        def objective(weights: PyTree) -> tuple[jax.Array, PyTree]:
            now = {**variables, "params": weights}
            output, rest = call(self.module, now, batch[0], training=True, dropout_key=key)
            return self.loss(output, batch[1]), rest

        return jax.value_and_grad(objective, has_aux=True)(variables["params"])

    def descend(self, state: MemberState, gradient: PyTree, rest: PyTree) -> MemberState:
        weights = state.variables["params"]
        updates, opt_state = self.optimizer.update(gradient, state.opt_state, weights)
        updates = jax.tree.map(lambda update: state.plateau_state.scale * update, updates)
        variables = {**rest, "params": optax.apply_updates(weights, updates)}
        return MemberState(variables, opt_state, state.plateau_state)

    def epoch(
        self, key: jax.Array, state: MemberState, epoch: jax.Array, data: Data, dev: Data | None
    ) -> tuple[MemberState, jax.Array]:
        """Pass through `data` once. Return the loss on `dev`, or else the mean over the batches."""
        order_key, dropout_key = jax.random.split(jax.random.fold_in(key, epoch + 1))
        order, (runs, run_length) = batches.draw_order(order_key), data[0].shape[:2]
        sizes = (runs, self.batch_size // run_length)

        def advance(state: MemberState, step: jax.Array) -> tuple[MemberState, jax.Array]:
            chosen = batches.batch_rows(order, step, *sizes)
            x, y = (batches.as_rows(a.at[chosen].get(mode="promise_in_bounds")) for a in data)
            step_key = jax.random.fold_in(dropout_key, step)
            (loss, rest), gradient = self.gradient(state.variables, step_key, (x, y))
            return self.descend(state, gradient, rest), loss

        steps = jnp.arange(batches.steps_per_epoch(*sizes))
        state, losses = jax.lax.scan(advance, state, steps)
        loss = losses.mean() if dev is None else self.score(state.variables, dev)
        if self.plateau is not None:
            _, plateau_state = self._schedule.update({}, state.plateau_state, value=loss)
            state = state._replace(plateau_state=plateau_state)
        return state, loss

    def epochs(
        self, key: jax.Array, state: MemberState, numbers: jax.Array, data: Data, dev: Data | None
    ) -> tuple[MemberState, jax.Array]:
        return jax.lax.scan(lambda now, n: self.epoch(key, now, n, data, dev), state, numbers)

    def score(self, variables: PyTree, data: Data) -> jax.Array:
        return self.loss(evaluate(self.module, variables, data[0]), data[1])

    @property
    def _schedule(self) -> optax.GradientTransformationExtraArgs:
        factor, patience, threshold = self.plateau or Plateau()
        # Optax cuts one bad epoch sooner than PyTorch.
        return optax.contrib.reduce_on_plateau(factor, patience + 1, rtol=threshold)
