"""The compiled programs that take the members of one call of `train` through their data."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from nucjax.ensemble.arguments import DEVELOPMENT, TRAINING, VALIDATION, Inputs, Own
from nucjax.ensemble.backends import fused, tracing
from nucjax.ensemble.backends.devices import OverMembers, share
from nucjax.ensemble.backends.hosts import on_all_hosts
from nucjax.ensemble.member import Member, MemberState, with_hyperparams
from nucjax.ensemble.steps import Batch, mean_squared_error, takes_row_weights
from nucjax.ensemble.trees import PyTree, count, is_key, plain_leaves, rebuilt, shapes_of, take
from nucjax.errors import InputError

# The members' numbers, and how often each has been restarted.
Attempts = tuple[np.ndarray, np.ndarray]
# The `plain_leaves` of a `MemberState`, with a leading member axis.
Leaves = list[np.ndarray]
# Where the data is small, this keeps a CPU's chunk, and so its copies, to tens of megabytes.
_BYTES_AS_A_ROW = 64
# Weights times rows. A lighter step mostly starts operations, a cost that members can share.
_LIGHT_STEP = 150_000


class _Call(NamedTuple):
    program: OverMembers
    each: PyTree
    shared: PyTree
    rows: int


class Programs:
    """Arguments and results are NumPy arrays with a leading member axis.

    Attributes:
        state: The shapes of one member's state. `leaves` are its `plain_leaves`, of `bytes` in all.
        digest: Stands for the module, the optimizer and the loss as they compute now, with all
            that they close over. Calls with one digest share their compiled programs.
    """

    def __init__(
        self,
        member: Member,
        key: jax.Array,
        inputs: Inputs,
        chunk_size: int | None,
        epochs_at_once: int,
    ):
        self._key, self._inputs, self._chunk_size = key, inputs, chunk_size
        self.epochs_at_once = epochs_at_once
        self._data = share(inputs.data)
        shapes = shapes_of((key, take(inputs.own, 0), inputs.data))
        traced, (self.state, *_) = jax.make_jaxpr(partial(_outline, member), return_shape=True)(
            *shapes
        )
        self.leaves = [
            jax.eval_shape(jax.random.key_data, leaf) if is_key(leaf) else leaf
            for leaf in jax.tree.leaves(self.state)
        ]
        self.bytes = sum(leaf.size * leaf.dtype.itemsize for leaf in self.leaves)
        weights = sum(leaf.size for leaf in jax.tree.leaves(self.state.params))
        self._side_by_side = 16 if weights * member.batch_size < _LIGHT_STEP else 2
        settings = (member.batch_size, member.plateau, jax.tree.structure(self.state))
        self.digest = tracing.digest(traced, settings)
        gpu_kernel = (
            member.gpu_kernel
            and member.loss is mean_squared_error
            and fused.on_hopper()
            and fused.stands_in(member.module, _first_batch(member, *shapes[1:]))
        )
        self._member = replace(member, gpu_kernel=gpu_kernel)
        self._identity = (object() if tracing.calls_python(traced) else self.digest, gpu_kernel)

    def start_compiling(self, attempts: Attempts, state: Leaves, params: Leaves | None) -> None:
        """Start to compile `init` and `epochs`, so that neither waits for the other."""
        if jax.process_count() == 1:
            for call in (self._init(attempts, params), self._epochs(attempts, state, range(0))):
                call.program.compiling(call.each, call.shared, call.rows, self._chunk_size)

    def init(self, attempts: Attempts, params: Leaves | None) -> Leaves:
        return self._run(self._init(attempts, params))

    def epochs(
        self, attempts: Attempts, state: Leaves, numbers: range, advance: Callable[[int], None]
    ) -> tuple[Leaves, np.ndarray]:
        state, losses = self._run(self._epochs(attempts, state, numbers), advance)
        return state, losses[:, : len(numbers)]

    def validation_loss(self, members: np.ndarray, state: Leaves, last: np.ndarray) -> np.ndarray:
        """Without validation data, the loss in the history: the best one, or else `last`."""
        if VALIDATION not in self._data:
            best = rebuilt(self.state, state).best
            return last if best is None else best.loss
        each = (self._own(members), plain_leaves(self.params(state)))
        return self._run(
            self._call(_validation_loss, each, self._data, self._inputs.rows[VALIDATION])
        )

    def params(self, state: Leaves) -> PyTree:
        return rebuilt(self.state, state).params

    def check_loss_takes_weights(self, params: Leaves | None) -> None:
        """Weighted row by row, a root mean square would turn into a mean absolute error."""
        loss, inputs = self._member.loss, self._inputs
        is_weighted = inputs.own.weights or any(len(data) == 3 for data in inputs.data.values())
        if not is_weighted or loss is mean_squared_error or takes_row_weights(loss):
            return
        each = (np.zeros(1, int), take(params, slice(1)))
        whole, by_row = self._run(self._call(_whole_and_by_row, each, (self._key, self._data)))
        if abs(whole - by_row) > 1e-3 * abs(whole) + 1e-6:
            raise InputError(
                "The loss is not a mean over rows, so it cannot be weighted row by row. Make it "
                "one, or give it a third argument, row_weights, and apply them there."
            )

    def _own(self, members: np.ndarray) -> Own:
        own = self._inputs.own
        is_whole = not jax.tree.leaves(own) or len(members) == count(own)
        return own if is_whole else take(own, members)

    def _init(self, attempts: Attempts, params: Leaves | None) -> _Call:
        return self._call(_init, (attempts, take(params, attempts[0])), (self._key, self._data))

    def _epochs(self, attempts: Attempts, state: Leaves, numbers: range) -> _Call:
        """The range is data, so that a shorter one at the end needs no program of its own."""
        each = (attempts, self._own(attempts[0]), state)
        ends, losses = np.array([numbers.start, numbers.stop]), np.zeros(self.epochs_at_once)
        rows = self._inputs.rows[TRAINING] * self.epochs_at_once
        return self._call(_epochs, each, (self._key, self._data, ends, losses), rows)

    def _call(self, function: Callable, each: PyTree, shared: PyTree, rows: int = 0) -> _Call:
        """Without `rows`, the function makes no pass through the data."""
        bound = partial(function, self._member, self.state)
        program = OverMembers(bound, (function, self._identity), not rows, self._side_by_side)
        return _Call(program, each, shared, max(rows, self.bytes // _BYTES_AS_A_ROW))

    def _run(self, call: _Call, advance: Callable[[int], None] | None = None) -> PyTree:
        return on_all_hosts(*call, self._chunk_size, advance)


def member_key(key: jax.Array, member: int | jax.Array, attempt: int | jax.Array = 0) -> jax.Array:
    return jax.random.fold_in(jax.random.fold_in(key, member), attempt)


def _outline(member: Member, key: jax.Array, own: Own, data: dict[str, Batch]) -> tuple:
    """One use of each of the user's functions, on each shape that it will meet."""
    member, data = replace(member, gpu_kernel=False), _weighted(own, data)
    state = with_hyperparams(member.init(key, data[TRAINING]), own.hyperparams)
    stepped = member.trainer.step(state.now, key, member.first_batch(data.pop(TRAINING)))
    return state, stepped, [member.score(state.params, held_out) for held_out in data.values()]


def _first_batch(member: Member, own: Own, data: dict[str, Batch]) -> Batch:
    return jax.eval_shape(member.first_batch, _weighted(own, data)[TRAINING])


def _weighted(own: Own, data: dict[str, Batch]) -> dict[str, Batch]:
    return data | {role: (*data[role], weights) for role, weights in own.weights.items()}


def _init(member: Member, like: MemberState, each: tuple, shared: tuple) -> Leaves:
    (attempt, leaves), (key, data) = each, shared
    params = None if leaves is None else rebuilt(like.params, leaves)
    return plain_leaves(member.init(member_key(key, *attempt), data[TRAINING], params))


def _epochs(member: Member, like: MemberState, each: tuple, shared: tuple) -> tuple:
    (attempt, own, leaves), (key, data, (first, stop), losses) = each, shared
    key, data = member_key(key, *attempt), _weighted(own, data)

    def epoch(number: jax.Array, before: tuple) -> tuple:
        state, loss = member.epoch(key, before[0], number, data[TRAINING], data.get(DEVELOPMENT))
        return state, before[1].at[number - first].set(loss.astype(losses.dtype))

    state = with_hyperparams(rebuilt(like, leaves), own.hyperparams)
    state, losses = jax.lax.fori_loop(first, stop, epoch, (state, losses))
    return plain_leaves(state), losses


def _validation_loss(member: Member, like: MemberState, each: tuple, data: dict) -> jax.Array:
    own, leaves = each
    return member.score(rebuilt(like.params, leaves), _weighted(own, data)[VALIDATION])


def _whole_and_by_row(member: Member, like: MemberState, each: tuple, shared: tuple) -> tuple:
    params = rebuilt(like, _init(member, like, ((each[0], 0), each[1]), shared)).params
    x, y = member.first_batch(shared[1][TRAINING])[:2]
    return member.score(params, (x, y)), member.score(params, (x, y, jnp.ones(count(y))))
