"""The compiled programs that take the members of one call of `train` through their data."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from nucjax.ensemble.arguments import DEVELOPMENT, TRAINING, VALIDATION, Inputs, Own
from nucjax.ensemble.backends import fused, tracing
from nucjax.ensemble.backends.devices import OverMembers, share
from nucjax.ensemble.backends.hosts import on_all_hosts
from nucjax.ensemble.calling import Mode, as_network
from nucjax.ensemble.fits import BareLeaves, Fit, fitting_leaves
from nucjax.ensemble.losses import Batch, batch_loss, mean_squared_error, takes_row_weights
from nucjax.ensemble.member import Member, MemberState, injected, map_injected, with_hyperparams
from nucjax.ensemble.trees import (
    PyTree,
    count,
    finite_rows,
    is_key,
    leaf_names,
    plain_leaves,
    rebuilt,
    shapes_of,
    take,
)
from nucjax.errors import InputError

# The members' numbers, and how often each has been restarted.
Attempts = tuple[np.ndarray, np.ndarray]
# The `plain_leaves` of a `MemberState`, with a leading member axis.
Leaves = list[np.ndarray]
# Where the data is small, this keeps a CPU's chunk, and so its copies, to tens of megabytes.
_BYTES_AS_A_ROW = 64
# Weights times rows. A lighter step mostly starts operations, a cost that members can share.
_LIGHT_STEP = 150_000
# In a fit's state, the digest of the loss that `plateau` and `keep` have followed.
_FOLLOWED = "followed"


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
        traced, outline = jax.make_jaxpr(partial(_outline, member), return_shape=True)(*shapes)
        self.state = outline[0]
        if inputs.own.hyperparams:
            _check_sweep_acts(traced, shapes, outline)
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
        self._identity = (tracing.identity(traced, known_digest=self.digest), gpu_kernel)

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

    def resumed(self, fit: Fit) -> Leaves:
        """The state of a fit, under this call's optimizer and data."""
        if isinstance(fit.state, list):
            followed, state = None, self._of_format_1(fit)
        else:
            given = dict(fit.state)
            followed = given.pop(_FOLLOWED, np.zeros((1, 0), np.uint8))[0]
            state = fitting_leaves(
                BareLeaves(given), self.state, len(fit.kept), "The fit to resume"
            )
        if followed is None:
            may_be_new = self._followed is not None and DEVELOPMENT in self._data
        else:
            may_be_new = self._followed is not None and not np.array_equal(followed, self._followed)
        if not (may_be_new or self.state.built_with):
            return state
        each = (self._own(fit.kept), state, fit.history[:, -1])
        shared = (self._key, self._data, np.array(may_be_new))
        return self._run(self._call(_resumed, each, shared))

    def named(self, state: Leaves) -> dict[str, np.ndarray]:
        """As a fit holds it."""
        named = dict(zip(leaf_names(self.state), state, strict=True))
        if self._followed is not None:
            named[_FOLLOWED] = np.tile(self._followed, (count(state), 1))
        return named

    def have_diverged(self, state: Leaves, last: np.ndarray) -> np.ndarray:
        """The best parameters of a member that blows up are finite, and may be its first."""
        members = rebuilt(self.state, state)
        checked = (
            members.params if members.best is None else (members.now.params, members.best, last)
        )
        return ~finite_rows(checked)

    @cached_property
    def _followed(self) -> np.ndarray | None:
        member, inputs = self._member, self._inputs
        if not (member.plateau or member.keeps_best):
            return None
        role = DEVELOPMENT if DEVELOPMENT in inputs.data else TRAINING
        data = shapes_of(_weighted(take(inputs.own, 0), inputs.data)[role])
        batch = data if role == DEVELOPMENT else jax.eval_shape(member.first_batch, data)
        score = jax.make_jaxpr(partial(_plain_score, member))(self.state.params, batch)
        arrays = plain_leaves((inputs.data[role], inputs.own.weights.get(role)))
        return np.frombuffer(bytes.fromhex(tracing.digest((score, arrays))), np.uint8)

    def _of_format_1(self, fit: Fit) -> Leaves:
        """It does not say what its optimizer was built with. Numbers that differ were swept."""
        like = self.state._replace(built_with=[])
        state = fitting_leaves(BareLeaves(fit.state), like, len(fit.kept), "The fit to resume")
        numbers = injected(rebuilt(like, state).now.opt_state)
        return state + [
            np.where((each == each[0]).all(), each, np.nan).astype(same.dtype)
            for each, same in zip(numbers, self.state.built_with, strict=True)
        ]

    def params(self, state: Leaves) -> PyTree:
        return rebuilt(self.state, state).params

    def check_loss_takes_weights(self, params: Leaves | None) -> None:
        """Weighted row by row, a root mean square would turn into a mean absolute error."""
        loss, inputs = self._member.loss, self._inputs
        is_weighted = inputs.own.weights or any(len(data) == 3 for data in inputs.data.values())
        if not is_weighted or loss is mean_squared_error or takes_row_weights(loss):
            return
        each = (np.zeros(1, int), self._own(np.zeros(1, int)), take(params, slice(1)))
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
        each = (attempts, self._own(attempts[0]), take(params, attempts[0]))
        return self._call(_init, each, (self._key, self._data))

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
    scores = [_plain_score(member, state.params, held_out) for held_out in data.values()]
    return state, map_injected(lambda *_: None, stepped), scores


def _plain_score(member: Member, params: PyTree, data: Batch) -> jax.Array:
    """`Member.score` without its blocks and stand-ins, which follow from this and cost a trace."""
    output = as_network(member.module).call(params, data[0], Mode.PREDICT)[0]
    return batch_loss(member.loss, output, *data[1:])


def _check_sweep_acts(traced: Any, shapes: tuple, outline: tuple) -> None:
    of_step = [part is outline[1] for part in outline for _ in jax.tree.leaves(part)]
    _, own, _ = jax.tree.unflatten(jax.tree.structure(shapes), tracing.used_inputs(traced, of_step))
    for name, is_used in own.hyperparams.items():
        if not is_used:
            raise InputError(
                f"hyperparams[{name!r}] would have no effect, as the optimizer's steps do not read "
                "it: it sets at most their start. Train once for each value, with an optimizer "
                "that is built with it."
            )


def _first_batch(member: Member, own: Own, data: dict[str, Batch]) -> Batch:
    return jax.eval_shape(member.first_batch, _weighted(own, data)[TRAINING])


def _weighted(own: Own, data: dict[str, Batch]) -> dict[str, Batch]:
    return data | {role: (*data[role], weights) for role, weights in own.weights.items()}


def _init(member: Member, like: MemberState, each: tuple, shared: tuple) -> Leaves:
    (attempt, own, leaves), (key, data) = each, shared
    params = None if leaves is None else rebuilt(like.params, leaves)
    return plain_leaves(
        member.init(member_key(key, *attempt), _weighted(own, data)[TRAINING], params)
    )


def _epochs(member: Member, like: MemberState, each: tuple, shared: tuple) -> tuple:
    (attempt, own, leaves), (key, data, (first, stop), losses) = each, shared
    key, data = member_key(key, *attempt), _weighted(own, data)

    def epoch(number: jax.Array, before: tuple) -> tuple:
        state, loss = member.epoch(key, before[0], number, data[TRAINING], data.get(DEVELOPMENT))
        return state, before[1].at[number - first].set(loss.astype(losses.dtype))

    state = with_hyperparams(rebuilt(like, leaves), own.hyperparams)
    state, losses = jax.lax.fori_loop(first, stop, epoch, (state, losses))
    return plain_leaves(state), losses


def _resumed(member: Member, like: MemberState, each: tuple, shared: tuple) -> Leaves:
    (own, leaves, last), (key, data, is_new) = each, shared
    state, data = rebuilt(like, leaves), _weighted(own, data)
    if DEVELOPMENT in data:  # another JAX changes the digest of the same loss
        is_new &= ~jnp.isclose(member.score(state.now.params, data[DEVELOPMENT]), last, 1e-5, 0)
    fresh = member.init(key, data[TRAINING], state.now.params)
    return plain_leaves(member.resumed(state, fresh, is_new))


def _validation_loss(member: Member, like: MemberState, each: tuple, data: dict) -> jax.Array:
    own, leaves = each
    return member.score(rebuilt(like.params, leaves), _weighted(own, data)[VALIDATION])


def _whole_and_by_row(member: Member, like: MemberState, each: tuple, shared: tuple) -> tuple:
    (number, own, leaves), (_, data) = each, shared
    params = rebuilt(like, _init(member, like, ((number, 0), own, leaves), shared)).params
    x, y = member.first_batch(_weighted(own, data)[TRAINING])[:2]
    return member.score(params, (x, y)), member.score(params, (x, y, jnp.ones(count(y))))
