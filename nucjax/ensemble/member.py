"""One member's epochs: its batches, its learning-rate schedule and its best weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from nucjax.ensemble import batches
from nucjax.ensemble.backends import fused
from nucjax.ensemble.calling import Mode, Model, as_network, evaluate, rows_may_interact
from nucjax.ensemble.losses import Batch, Loss, batch_loss, stand_ins, without_unweighted
from nucjax.ensemble.steps import Trainer, TrainState, plain_trainer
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
    """One member between two epochs.

    Attributes:
        now: Its optimizer's state is a pair: the user's, and the plateau's.
        built_with: The `injected` numbers as the optimizer was built, before any sweep.
    """

    now: TrainState
    best: Best | None
    built_with: list[jax.Array]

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
        return plain_trainer(as_network(self.module), scaled, self.loss, kernel)

    def init(self, key: jax.Array, data: Batch, params: PyTree = None) -> MemberState:
        now = self.trainer.init(jax.random.fold_in(key, 0), self.first_batch(data)[0], params)
        best = Best(now.params, jnp.array(np.inf, float)) if self.keeps_best else None
        return MemberState(now, best, [value.astype(float) for value in injected(now.opt_state)])

    def first_batch(self, data: Batch) -> Batch:
        """With weights, of rows that have one, since a module may take its start from the data."""
        if len(data) == 2:
            return batches.as_rows(take(data, slice(self._sizes(data)[1])))
        rows = jax.tree.map(jnp.asarray, batches.as_rows(data))
        is_used = rows[2] > 0
        return take(
            rows, jnp.flatnonzero(is_used, size=self.batch_size, fill_value=is_used.argmax())
        )

    def epoch(
        self, key: jax.Array, state: MemberState, epoch: jax.Array, data: Batch, dev: Batch | None
    ) -> tuple[MemberState, jax.Array]:
        """Pass through `data` once. Return the loss on `dev`, or else the mean over the batches."""
        order_key, dropout_key = jax.random.split(jax.random.fold_in(key, epoch + 1))
        order, sizes = batches.draw_order(order_key), self._sizes(data)
        prepared = self._preparation(state.now.params, key, data)

        def advance(now: TrainState, step: jax.Array) -> tuple[TrainState, jax.Array]:
            chosen = batches.batch_rows(order, step, *sizes)
            runs = jax.tree.map(lambda leaf: leaf.at[chosen].get(mode="promise_in_bounds"), data)
            step_key = jax.random.fold_in(dropout_key, step)
            return self.trainer.step(now, step_key, prepared(batches.as_rows(runs)))

        now, losses = jax.lax.scan(advance, state.now, jnp.arange(batches.steps_per_epoch(*sizes)))
        loss = losses.mean() if dev is None else self.score(now.params, dev)
        if self.plateau is not None:
            own, plateau = now.opt_state
            now = now._replace(opt_state=(own, self._schedule.update({}, plateau, value=loss)[1]))
        best = state.best
        if best is not None:
            best = optax.tree.where(loss < best.loss, Best(now.params, loss), best)
        return state._replace(now=now, best=best), loss

    def score(self, params: PyTree, data: Batch) -> jax.Array:
        network = as_network(self.module)
        if len(data) == 3:
            interact = rows_may_interact(network, params, data[0], Mode.PREDICT)
            data = without_unweighted(data, stand_ins(data, interact))
        return batch_loss(self.loss, evaluate(network, params, data[0]), *data[1:])

    def resumed(self, state: MemberState, fresh: MemberState, is_new: jax.Array) -> MemberState:
        """Take from `fresh` the numbers of an optimizer that was built with others than before.

        If the loss `is_new`, as with other data, its best values so far say nothing any more.
        """
        numbers = zip(state.built_with, fresh.built_with, strict=True)

        def current(name: str, value: jax.Array, is_scheduled: bool) -> jax.Array:
            old, new = next(numbers)
            return jnp.where(abs(new - old) > 0, new.astype(value.dtype), value)

        own, plateau = map_injected(current, state.now.opt_state)
        anew = fresh.now.opt_state[1]._replace(scale=plateau.scale)
        now = state.now._replace(opt_state=(own, optax.tree.where(is_new, anew, plateau)))
        best = state.best and state.best._replace(loss=jnp.where(is_new, np.inf, state.best.loss))
        return MemberState(now, best, fresh.built_with)

    def _preparation(self, params: PyTree, key: jax.Array, data: Batch) -> Callable[[Batch], Batch]:
        if len(data) == 2:
            return lambda batch: batch
        x = jax.eval_shape(self.first_batch, data)[0]
        if rows_may_interact(as_network(self.module), params, x, Mode.TRAIN, key):
            return lambda batch: without_unweighted(batch, stand_ins(batch, True))
        return partial(without_unweighted, others=stand_ins(batches.as_rows(data), False))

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


def map_injected(function: Callable[[str, Any, bool], Any], tree: PyTree) -> PyTree:
    """Apply ``function(name, value, is_scheduled)`` to what `optax.inject_hyperparams` holds."""

    def is_injected(node: Any) -> bool:
        return isinstance(node, optax.InjectStatefulHyperparamsState)

    def replaced(node: Any) -> Any:
        if not is_injected(node):
            return node
        old, schedules = node.hyperparams, node.hyperparams_states
        new = {name: function(name, old[name], name in schedules) for name in sorted(old)}
        return node._replace(hyperparams=new, inner_state=map_injected(function, node.inner_state))

    return jax.tree.map(replaced, tree, is_leaf=is_injected)


def injected(tree: PyTree) -> list:
    values: list = []
    map_injected(lambda name, value, is_scheduled: values.append(value), tree)
    return values


def with_hyperparams(state: MemberState, values: dict[str, Any]) -> MemberState:
    """Set injected numbers by their names, wherever they stand in the optimizer."""
    found: set[str] = set()

    def replaced(name: str, old: jax.Array, is_scheduled: bool) -> jax.Array:
        # A schedule would overwrite the value, and an integer would round it.
        if (
            name not in values
            or is_scheduled
            or not jnp.can_cast(values[name].dtype, old.dtype, "same_kind")
        ):
            return old
        found.add(name)
        return jnp.broadcast_to(values[name], old.shape).astype(old.dtype)

    opt_state = map_injected(replaced, state.now.opt_state)
    if missing := sorted(set(values) - found):
        raise InputError(
            f"The optimizer keeps no number {missing[0]!r} that these values can replace. Build it "
            "as in optax.inject_hyperparams(optax.adam)(learning_rate=0.01), with a float for "
            "each name in hyperparams, and no schedule."
        )
    return state._replace(now=state.now._replace(opt_state=opt_state))
