"""One member's epochs: its batches, its learning-rate schedule and its best weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from nucjax.ensemble import batches
from nucjax.ensemble.backends import fused
from nucjax.ensemble.calling import Model, as_network, evaluate
from nucjax.ensemble.steps import Batch, Loss, Trainer, TrainState, batch_loss, trainer
from nucjax.ensemble.trees import PyTree, take
from nucjax.errors import InputError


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


class Best(NamedTuple):
    params: PyTree
    loss: jax.Array


class MemberState(NamedTuple):
    """The state of the optimizer in `now` is a pair: the user's, and the plateau's."""

    now: TrainState
    best: Best | None

    @property
    def params(self) -> PyTree:
        return (self.best or self.now).params


@dataclass(frozen=True)
class Member:
    """How one member trains, on data from `batches.in_runs`. It depends on its key alone."""

    module: Model
    optimizer: optax.GradientTransformation
    loss: Loss
    batch_size: int
    plateau: Plateau | None = None
    keeps_best: bool = False
    gpu_kernel: bool = False

    @cached_property
    def trainer(self) -> Trainer:
        def scale(updates: PyTree, state: Any, params: PyTree) -> tuple[PyTree, Any]:
            return jax.tree.map(lambda update: state.scale * update, updates), state

        scaled = optax.chain(
            self.optimizer, optax.GradientTransformation(self._schedule.init, scale)
        )
        kernel = fused.loss_and_gradient if self.gpu_kernel else None
        return trainer(self.module, scaled, self.loss, loss_and_gradient=kernel)

    def init(self, key: jax.Array, data: Batch, params: PyTree = None) -> MemberState:
        now = self.trainer.init(jax.random.fold_in(key, 0), self.first_batch(data)[0], params)
        return MemberState(
            now, Best(now.params, jnp.array(np.inf, float)) if self.keeps_best else None
        )

    def first_batch(self, data: Batch) -> Batch:
        return batches.as_rows(take(data, slice(self._sizes(data)[1])))

    def epoch(
        self, key: jax.Array, state: MemberState, epoch: jax.Array, data: Batch, dev: Batch | None
    ) -> tuple[MemberState, jax.Array]:
        """Pass through `data` once. Return the loss on `dev`, or else the mean over the batches."""
        order_key, dropout_key = jax.random.split(jax.random.fold_in(key, epoch + 1))
        order, sizes = batches.draw_order(order_key), self._sizes(data)

        def advance(now: TrainState, step: jax.Array) -> tuple[TrainState, jax.Array]:
            chosen = batches.batch_rows(order, step, *sizes)
            runs = jax.tree.map(lambda leaf: leaf.at[chosen].get(mode="promise_in_bounds"), data)
            step_key = jax.random.fold_in(dropout_key, step)
            return self.trainer.step(now, step_key, batches.as_rows(runs))

        now, losses = jax.lax.scan(advance, state.now, jnp.arange(batches.steps_per_epoch(*sizes)))
        loss = losses.mean() if dev is None else self.score(now.params, dev)
        if self.plateau is not None:
            own, plateau = now.opt_state
            now = now._replace(opt_state=(own, self._schedule.update({}, plateau, value=loss)[1]))
        best = state.best
        if best is not None:
            best = optax.tree.where(loss < best.loss, Best(now.params, loss), best)
        return MemberState(now, best), loss

    def score(self, params: PyTree, data: Batch) -> jax.Array:
        return batch_loss(self.loss, evaluate(as_network(self.module), params, data[0]), *data[1:])

    def _sizes(self, data: Batch) -> tuple[int, int]:
        """The runs of an epoch, and those of a batch."""
        runs, run_length = jax.tree.leaves(data)[0].shape[:2]
        return runs, self.batch_size // run_length

    @cached_property
    def _schedule(self) -> optax.GradientTransformationExtraArgs:
        factor, patience, threshold = self.plateau or Plateau()
        if not (0 < factor < 1 and patience >= 0 and 0 <= threshold <= 1):
            raise InputError(
                f"{self.plateau} is out of range. Give a factor between 0 and 1, a patience of 0 "
                "or more, and a threshold from 0 to 1."
            )
        # Optax cuts one bad epoch sooner than PyTorch, and wants one tolerance above zero.
        atol = 0 if threshold else float(np.finfo(float).tiny)
        return optax.contrib.reduce_on_plateau(factor, patience + 1, rtol=threshold, atol=atol)


def with_hyperparams(state: MemberState, values: dict[str, Any]) -> MemberState:
    """Set numbers that `optax.inject_hyperparams` keeps, wherever it stands in the optimizer."""
    found: set[str] = set()

    def is_injected(node: Any) -> bool:
        return isinstance(node, optax.InjectStatefulHyperparamsState)

    def replaced(node: Any) -> Any:
        if not is_injected(node):
            return node
        old = node.hyperparams
        # A schedule would overwrite the value, and an integer would round it.
        names = [name for name in values if name in old and name not in node.hyperparams_states]
        new = {
            name: jnp.broadcast_to(values[name], old[name].shape).astype(old[name].dtype)
            for name in names
            if jnp.can_cast(values[name].dtype, old[name].dtype, "same_kind")
        }
        found.update(new)
        return node._replace(hyperparams=old | new, inner_state=visit(node.inner_state))

    def visit(tree: PyTree) -> PyTree:
        return jax.tree.map(replaced, tree, is_leaf=is_injected)

    opt_state = visit(state.now.opt_state)
    if missing := sorted(set(values) - found):
        raise InputError(
            f"The optimizer keeps no number {missing[0]!r} that these values can replace. Build it "
            "as in optax.inject_hyperparams(optax.adam)(learning_rate=0.01), with a float for "
            "each name in hyperparams, and no schedule."
        )
    return state._replace(now=state.now._replace(opt_state=opt_state))
