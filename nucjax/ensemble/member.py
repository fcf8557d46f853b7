"""How one member trains, as pure functions: its steps, its batches and its epochs.

`jax.vmap` makes them an ensemble.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from nucjax.ensemble.adapters import (
    Adapter,
    Mode,
    ModuleLike,
    adapter_for,
    evaluate,
    rows_may_interact,
)
from nucjax.ensemble.losses import (
    Batch,
    Loss,
    batch_loss,
    mean_squared_error,
    stand_ins,
    without_unweighted,
)
from nucjax.ensemble.trees import PyTree, as_arrays, is_key, take, threefry
from nucjax.errors import InputError

_ROUNDS = 3
_RUN, _FEWEST_RUNS = 64, 1024


class TrainState(NamedTuple):
    """One member between two steps. `params` are as `predict` takes them."""

    params: PyTree
    opt_state: optax.OptState


class Trainer(NamedTuple):
    init: Callable[..., TrainState]
    step: Callable[[TrainState, jax.Array, Batch], tuple[TrainState, jax.Array]]


def trainer(
    module: ModuleLike,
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
    adapter = adapter_for(module)
    init, plain_step = _plain_trainer(
        adapter, checked_optimizer(optimizer), loss, loss_and_gradient
    )

    def step(state: TrainState, key: jax.Array, batch: Batch) -> tuple[TrainState, jax.Array]:
        key, batch = threefry(key), tuple(map(as_arrays, batch))
        if len(batch) == 3:
            interact = rows_may_interact(adapter, state.params, batch[0], Mode.TRAIN, key)
            batch = without_unweighted(batch, stand_ins(batch, interact))
        return plain_step(state, key, batch)

    return Trainer(init, step)


def _plain_trainer(
    adapter: Adapter,
    optimizer: optax.GradientTransformationExtraArgs,
    loss: Loss,
    loss_and_gradient: Callable | None,
) -> Trainer:
    """`trainer`, for batches in which the rows without weight have been replaced."""

    def init(key: jax.Array, x: PyTree, params: PyTree = None) -> TrainState:
        key = threefry(key)
        params = adapter.init(key, as_arrays(x)) if params is None else params

        # An optimizer that draws noise would otherwise give all members the same.
        def with_own_key(leaf: jax.Array) -> jax.Array:
            if not is_key(leaf):
                return leaf
            return jax.random.fold_in(leaf, jax.random.bits(key, (), jnp.uint32))

        opt_state = optimizer.init(adapter.weights(params))
        return TrainState(params, jax.tree.map(with_own_key, opt_state))

    def step(state: TrainState, key: jax.Array, batch: Batch) -> tuple[TrainState, jax.Array]:
        (x, *targets), weights = batch, adapter.weights(state.params)

        def objective(weights: PyTree) -> tuple[jax.Array, PyTree]:
            now = adapter.with_weights(state.params, weights)
            output, params = adapter.call(now, x, Mode.TRAIN, key)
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
        params = adapter.with_weights(params, optax.apply_updates(weights, updates))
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
    """How one member trains, on data from `in_runs`. It depends on its key alone."""

    adapter: Adapter
    optimizer: optax.GradientTransformation
    loss: Loss
    batch_size: int
    plateau: Plateau | None = None
    keeps_best: bool = False
    loss_and_gradient: Callable | None = None

    @cached_property
    def trainer(self) -> Trainer:
        def scale(updates: PyTree, state: Any, params: PyTree) -> tuple[PyTree, Any]:
            return jax.tree.map(lambda update: state.scale * update, updates), state

        scaled = optax.chain(
            self.optimizer, optax.GradientTransformation(self._schedule.init, scale)
        )
        return _plain_trainer(self.adapter, scaled, self.loss, self.loss_and_gradient)

    def init(self, key: jax.Array, data: Batch, params: PyTree = None) -> MemberState:
        now = self.trainer.init(jax.random.fold_in(key, 0), self.first_batch(data)[0], params)
        best = Best(now.params, jnp.array(np.inf, float)) if self.keeps_best else None
        return MemberState(now, best, [value.astype(float) for value in injected(now.opt_state)])

    def first_batch(self, data: Batch) -> Batch:
        """With weights, of rows that have one, since a module may take its start from the data."""
        if len(data) == 2:
            return as_rows(take(data, slice(self._sizes(data)[1])))
        rows = jax.tree.map(jnp.asarray, as_rows(data))
        is_used = rows[2] > 0
        places = jnp.flatnonzero(is_used, size=self.batch_size, fill_value=is_used.argmax())
        return take(rows, places)

    def epoch(
        self, key: jax.Array, state: MemberState, epoch: jax.Array, data: Batch, dev: Batch | None
    ) -> tuple[MemberState, jax.Array]:
        """Pass through `data` once. Return the loss on `dev`, or else the batches' mean."""
        order_key, dropout_key = jax.random.split(jax.random.fold_in(key, epoch + 1))
        order, sizes = draw_order(order_key), self._sizes(data)
        prepared = self._preparation(state.now.params, key, data)

        def advance(now: TrainState, step: jax.Array) -> tuple[TrainState, jax.Array]:
            chosen = batch_rows(order, step, *sizes)
            runs = jax.tree.map(lambda leaf: leaf.at[chosen].get(mode="promise_in_bounds"), data)
            step_key = jax.random.fold_in(dropout_key, step)
            return self.trainer.step(now, step_key, prepared(as_rows(runs)))

        now, losses = jax.lax.scan(advance, state.now, jnp.arange(steps_per_epoch(*sizes)))
        loss = losses.mean() if dev is None else self.score(now.params, dev)
        if self.plateau is not None:
            own, plateau = now.opt_state
            now = now._replace(opt_state=(own, self._schedule.update({}, plateau, value=loss)[1]))
        best = state.best
        if best is not None:
            best = optax.tree.where(loss < best.loss, Best(now.params, loss), best)
        return state._replace(now=now, best=best), loss

    def score(self, params: PyTree, data: Batch) -> jax.Array:
        if len(data) == 3:
            interact = rows_may_interact(self.adapter, params, data[0], Mode.PREDICT)
            data = without_unweighted(data, stand_ins(data, interact))
        return batch_loss(self.loss, evaluate(self.adapter, params, data[0]), *data[1:])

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
        if rows_may_interact(self.adapter, params, x, Mode.TRAIN, key):
            return lambda batch: without_unweighted(batch, stand_ins(batch, True))
        return partial(without_unweighted, others=stand_ins(as_rows(data), False))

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


def member_key(key: jax.Array, member: int | jax.Array, attempt: int | jax.Array = 0) -> jax.Array:
    return jax.random.fold_in(jax.random.fold_in(key, member), attempt)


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
        is_free = name in values and not is_scheduled
        if not (is_free and jnp.can_cast(values[name].dtype, old.dtype, "same_kind")):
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


def in_runs(array: np.ndarray, batch_size: int) -> np.ndarray:
    """Group rows into the runs that batches are drawn from, as (runs, rows of a run, ...).

    Large data outgrows the caches, where single random rows are slow to fetch. It is shuffled
    once, the same way for every array of its length, and then read 64 rows at a time.
    """
    if len(array) < _RUN * _FEWEST_RUNS or batch_size % _RUN:
        return array[:, None]
    order = np.random.default_rng(0).permutation(len(array))
    return array[np.resize(order, (-(-len(array) // _RUN), _RUN))]


def as_rows(runs: PyTree) -> PyTree:
    return jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), runs)


def steps_per_epoch(rows: int, batch_size: int) -> int:
    return -(-rows // batch_size)


def draw_order(key: jax.Array) -> jax.Array:
    """The few random words that fix one epoch's order.

    Sorting a million random numbers takes three times as long as the epoch that it shuffles, and
    storing each member's order takes gigabytes. `batch_rows` is a Feistel network, a permutation
    that needs neither.
    """
    return jax.random.bits(key, (2 * _ROUNDS + 1,), jnp.uint32)


def batch_rows(order: jax.Array, step: jax.Array, rows: int, batch_size: int) -> jax.Array:
    """The rows, or runs, of one batch. An epoch visits all, and a few twice to fill its batches."""
    steps = steps_per_epoch(rows, batch_size)
    block = jnp.full(batch_size, step, jnp.uint32)
    slot = jnp.arange(batch_size, dtype=jnp.uint32)
    for turn in range(_ROUNDS):
        block = (block + _scramble(slot ^ order[2 * turn])) % steps
        slot = (slot + _scramble(block ^ order[2 * turn + 1])) % batch_size
    return (block * batch_size + slot + order[-1] % rows) % rows


def _scramble(x: jax.Array) -> jax.Array:
    """MurmurHash3's finaliser, cut to 31 bits so that adding an index cannot overflow."""
    x = (x ^ (x >> 16)) * jnp.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * jnp.uint32(0xC2B2AE35)
    return (x ^ (x >> 16)) >> 1
