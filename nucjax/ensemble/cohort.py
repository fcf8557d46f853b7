"""The members that one host trains in a call of `train`: their arrays, and their programs."""

import warnings
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from nucjax.ensemble import checkpoints, devices, mlp, tracing
from nucjax.ensemble.adapters import Mode
from nucjax.ensemble.fingerprints import recalled
from nucjax.ensemble.fits import BareLeaves, Fit, fitting_leaves
from nucjax.ensemble.losses import Batch, batch_loss, mean_squared_error, takes_row_weights
from nucjax.ensemble.member import (
    Member,
    MemberState,
    injected,
    map_injected,
    member_key,
    with_hyperparams,
)
from nucjax.ensemble.trees import (
    PyTree,
    count,
    finite_rows,
    is_key,
    leaf_names,
    plain_leaves,
    put,
    rebuilt,
    shapes_of,
    take,
)
from nucjax.errors import InputError
from nucjax.memory import check_fits

TRAINING, DEVELOPMENT, VALIDATION = "training", "development", "validation"
MOST_RETRAININGS = 3
# The `plain_leaves` of a `MemberState`, with a leading member axis.
Leaves = list[np.ndarray]
# Where the data is small, this keeps a CPU's chunk, and so its copies, to tens of megabytes.
_BYTES_AS_A_ROW = 64
# A light step mostly starts operations, a cost that members can share. They do so while the values
# of their steps, as `tracing.bytes_bound` counts them, sum to no more than this.
_SIDE_BY_SIDE_BYTES = 10_000_000
# In a fit's state: digests of the loss that `plateau` and `keep` followed, and of its `params`.
_FOLLOWED, _START = "followed", "start"


class Own(NamedTuple):
    """What differs between members beside their keys, with a leading member axis."""

    weights: dict[str, np.ndarray]
    hyperparams: dict[str, np.ndarray]


class Inputs(NamedTuple):
    """`data` is what all members share, by role. The training data is `in_runs`."""

    key: jax.Array
    members: int
    data: dict[str, Batch]
    own: Own
    rows: dict[str, int]


class Standing(NamedTuple):
    """All that a checkpoint holds, with a leading member axis. The arrays change in place.

    Attributes:
        failures: The attempts that a member has failed.
        done: The epochs of its present attempt.
    """

    state: Leaves
    history: np.ndarray
    validation_loss: np.ndarray
    failures: np.ndarray
    done: np.ndarray

    def up_to(self, epochs: int) -> "Standing":
        return self._replace(history=self.history[:, :epochs])


class Cohort:
    """Hosts exchange only counts while they train, and their members once, for the `fit`.

    A member's number counts through the whole ensemble, and its place through this host's arrays.
    """

    def __init__(
        self,
        member: Member,
        inputs: Inputs,
        chunk_size: int | None,
        epochs_at_once: int,
        gpu_kernel: bool,
    ):
        self._inputs, self._chunk_size, self._epochs_at_once = inputs, chunk_size, epochs_at_once
        self._numbers = devices.own_members(inputs.members)
        self._shared = (inputs.key, devices.share(inputs.data))
        shapes = shapes_of((inputs.key, take(inputs.own, 0), inputs.data))
        outlined = partial(_outlined, member, shapes)
        self._like, self._digest, identity, self._step_bytes = recalled(outlined, outlined)
        self._data_shapes = _weighted(*shapes[1:])
        if gpu_kernel and member.loss is mean_squared_error and mlp.on_hopper():
            batch = jax.eval_shape(member.first_batch, self._data_shapes[TRAINING])
            if mlp.kernel_stands_in(getattr(member.adapter, "module", None), batch):
                member = replace(member, loss_and_gradient=mlp.kernel_loss_and_gradient)
        self._member = member
        self._identity = identity, member.loss_and_gradient

    def begin(self, epochs: int, params: PyTree, resume: Fit | None, copies: int) -> None:
        """`copies` is how often the ensemble stands in memory at the peak."""
        members, size = self._inputs.members, len(self._numbers)
        leaves = [
            jax.eval_shape(jax.random.key_data, leaf) if is_key(leaf) else leaf
            for leaf in jax.tree.leaves(self._like)
        ]
        self._bytes = sum(leaf.size * leaf.dtype.itemsize for leaf in leaves)
        job = f"Training {members:,} members for {epochs:,} epochs"
        needed = copies * members * (self._bytes + 8 * float(epochs))
        check_fits(needed, job, "Train fewer members at a time.")
        state = [np.zeros((size, *leaf.shape), leaf.dtype) for leaf in leaves]
        counts = np.zeros((2, size), int)
        self._standing = Standing(state, np.zeros((size, epochs)), np.zeros(size), *counts)
        self._start: Leaves | None = None
        self._resumed_state = resume and resume.state
        if params is not None:
            self._start = fitting_leaves(params, self._like.params, members, "params")
            if not (finite := finite_rows(self._start)).all():
                raise InputError(
                    f"params of member {finite.argmin()} are not finite. Leave it out."
                )
        if resume is not None:
            self._take_over(resume)
        self._check_loss_takes_weights()

    def train(
        self,
        threshold: float | None,
        progress: Callable[[int, int], None] | None,
        save: Callable[[], None] = lambda: None,
    ) -> None:
        """Take each member to the last epoch of an attempt that it passes, or of its last one."""
        standing, done = self._standing, 0
        epochs = standing.history.shape[1]

        def report(member_epochs: int) -> None:
            nonlocal done
            done += member_epochs
            if progress and member_epochs:
                progress(done, total)

        while True:
            attempts = np.minimum(standing.failures, MOST_RETRAININGS) + 1
            own = [np.sum(standing.failures * epochs + standing.done), attempts.sum() * epochs]
            counts = devices.from_all_hosts(np.array([own]), jax.process_count())
            by_all, total = counts.sum(axis=0).tolist()
            report(by_all - done)
            if done == total:
                return
            if (
                waiting := (standing.done < epochs) & (standing.failures <= MOST_RETRAININGS)
            ).any():
                first = int(standing.done[waiting].max())
                places = np.flatnonzero(waiting & (standing.done == first))
                span = range(first, min(first + self._epochs_at_once, epochs))
                self._advance(places, span, report)
                if span.stop == epochs:
                    self._judge(places, threshold)
            save()

    def train_with_checkpoint(
        self, folder: Path, threshold: float | None, progress: Callable[[int, int], None] | None
    ) -> None:
        """Go on from the checkpoint in `folder`, which may have been meant for fewer epochs."""
        key, members, data, own, _ = self._inputs
        given = plain_leaves((key, data, own, self._start, self._resumed_state))
        identity = tracing.digest(given, (self._digest, members, threshold, jax.__version__))
        standing, epochs = self._standing, self._standing.history.shape[1]
        names = [*leaf_names({"state": self._like}), *Standing._fields[1:]]
        with checkpoints.opened(folder, identity, names, members) as checkpoint:
            with devices.failing_together():
                if saved := checkpoint.read():
                    had = saved[names.index("history")].shape[1]
                    if had > epochs:
                        raise InputError(
                            f"{folder} holds a run with other settings: {had} epochs. Ask for as "
                            "many or more, or delete the folder to start afresh."
                        )
                    put(standing.up_to(had), slice(None), saved)
                    saved.clear()
            self.train(threshold, progress, lambda: checkpoint.save(jax.tree.leaves(standing)))

    def fit(self) -> Fit:
        members = self._inputs.members
        whole = jax.tree.map(lambda own: devices.from_all_hosts(own, members), self._standing)
        kept = whole.failures <= MOST_RETRAININGS
        if not kept.all():
            message = (
                f"{np.sum(~kept)} of {members} members diverged or missed the validation "
                f"threshold in {MOST_RETRAININGS + 1} attempts"
            )
            if not kept.any():
                raise InputError(f"{message}. Check the data, the learning rate and the threshold.")
            warnings.warn(f"{message}, and are left out.", RuntimeWarning, stacklevel=3)
        state, history, losses, retrainings, _ = whole if kept.all() else take(whole, kept)
        named = dict(zip(leaf_names(self._like), state, strict=True))
        named |= {name: np.tile(each, (len(history), 1)) for name, each in self._digests.items()}
        params = rebuilt(self._like, state).params
        return Fit(params, history, losses, retrainings, np.flatnonzero(~kept), named)

    def _advance(self, places: np.ndarray, span: range, report: Callable[[int], None]) -> None:
        standing, numbers = self._standing, places + self._numbers.start
        where = self._as_slice(places)
        each = ((numbers, standing.failures[places]), self._own(numbers))
        state = take(standing.state, where)
        # The span is data, so that a shorter one at the end needs no program of its own.
        shared = (*self._shared, np.array([span.start, span.stop]), np.zeros(self._epochs_at_once))
        epochs = self._program(_epochs, self._inputs.rows[TRAINING] * self._epochs_at_once)
        if not span.start:
            init, first = self._program(_init), (*each, take(self._start, numbers))
            init.compiling(first, self._shared)  # in the background, so that neither waits
            epochs.compiling((*each, state), shared)
            state = init(first, self._shared)
        state, losses = epochs((*each, state), shared, lambda members: report(members * len(span)))
        put(standing.state, where, state)
        standing.history[where, span.start : span.stop] = losses[:, : len(span)]
        standing.done[where] = span.stop

    def _judge(self, places: np.ndarray, threshold: float | None) -> None:
        standing, where = self._standing, self._as_slice(places)
        state = rebuilt(self._like, take(standing.state, where))
        losses = last = standing.history[where, -1]
        if VALIDATION in self._inputs.data:
            each = (self._own(places + self._numbers.start), plain_leaves(state.params))
            program = self._program(_validation_loss, self._inputs.rows[VALIDATION])
            losses = program(each, self._shared[1])
        elif state.best:
            losses = state.best.loss
        # The best parameters of a member that blows up are finite, and may be its first.
        passed = finite_rows((state.now.params, losses, state.best and (state.best, last)))
        if threshold is not None:
            passed &= losses <= threshold
        standing.validation_loss[where] = losses
        standing.failures[places[~passed]] += 1
        standing.done[places[~passed]] = 0

    def _take_over(self, fit: Fit) -> None:
        standing, (kept, done) = self._standing, fit.history.shape
        if kept + len(fit.discarded) != self._inputs.members or standing.history.shape[1] <= done:
            raise InputError(
                f"The fit to resume has had {done} epochs, with {kept + len(fit.discarded)} "
                "members. Give as many members, and as epochs the new, larger total."
            )
        state, may_be_new = self._state_of(fit)
        is_own = (self._numbers.start <= fit.kept) & (fit.kept < self._numbers.stop)
        so_far = (fit.kept, state, fit.history, fit.validation_loss, fit.retrainings)
        numbers, state, history, *others = so_far if is_own.all() else take(so_far, is_own)
        if len(numbers) and (may_be_new or self._like.built_with):
            each = (self._own(numbers), state, history[:, -1])
            state = self._program(_resumed)(each, (*self._shared, np.array(may_be_new)))
        standing.failures[:] = MOST_RETRAININGS + 1
        put(standing.up_to(done), numbers - self._numbers.start, (state, history, *others, done))

    def _state_of(self, fit: Fit) -> tuple[Leaves, bool]:
        """Also whether its `plateau` and `keep` may have followed another loss than this call's."""
        follows, name = _FOLLOWED in self._digests, "The fit to resume"
        if isinstance(fit.state, dict):
            named = dict(fit.state)
            old = {what: named.pop(what, np.zeros(1))[0] for what in (_FOLLOWED, _START)}
            changed = {n for n, new in self._digests.items() if not np.array_equal(old[n], new)}
            state = fitting_leaves(BareLeaves(named), self._like, len(fit.kept), name)
            given = [fitting_leaves(fit.params, self._like.params, len(fit.kept), name)]
            given += [take(self._start, fit.kept)] if _START in changed else []
            held = plain_leaves(rebuilt(self._like, state).params)
            if not all(all(map(np.array_equal, leaves, held)) for leaves in given):
                raise InputError(
                    "resume goes on from the parameters that the fit ended with, and would ignore "
                    "other ones. To start from those, give them as params, and leave resume out."
                )
            return state, _FOLLOWED in changed
        # Format 1 has a list, without `built_with`. Numbers that differ between members were swept.
        like = self._like._replace(built_with=[])
        state = fitting_leaves(BareLeaves(fit.state), like, len(fit.kept), name)
        numbers = zip(injected(rebuilt(like, state)), self._like.built_with, strict=True)
        state += [np.where((a == a[0]).all(), a, np.nan).astype(b.dtype) for a, b in numbers]
        return state, follows and DEVELOPMENT in self._inputs.data

    @cached_property
    def _digests(self) -> dict[str, np.ndarray]:
        """What a later call that resumes the fit must be able to compare."""
        member, inputs = self._member, self._inputs
        contents: dict[str, Any] = {} if self._start is None else {_START: self._start}
        if member.plateau or member.keeps_best:
            role = DEVELOPMENT if DEVELOPMENT in inputs.data else TRAINING
            data = self._data_shapes[role]
            batch = data if role == DEVELOPMENT else jax.eval_shape(member.first_batch, data)
            score = jax.make_jaxpr(partial(_plain_score, member))(self._like.params, batch)
            arrays = plain_leaves((inputs.data[role], inputs.own.weights.get(role)))
            contents[_FOLLOWED] = score, arrays
        digests = {name: bytes.fromhex(tracing.digest(each)) for name, each in contents.items()}
        return {name: np.frombuffer(each, np.uint8) for name, each in digests.items()}

    def _check_loss_takes_weights(self) -> None:
        """Weighted row by row, a root mean square would turn into a mean absolute error."""
        loss, first = self._member.loss, np.zeros(1, int)
        is_weighted = any(len(data) == 3 for data in self._data_shapes.values())
        if not is_weighted or loss is mean_squared_error or takes_row_weights(loss):
            return
        each = ((first, first), self._own(first), take(self._start, first))
        whole, by_row = self._program(_whole_and_by_row)(each, self._shared)
        if abs(whole - by_row) > 1e-3 * abs(whole) + 1e-6:
            raise InputError(
                "The loss is not a mean over rows, so it cannot be weighted row by row. Make it "
                "one, or give it a third argument, row_weights, and apply them there."
            )

    def _own(self, numbers: np.ndarray) -> Own:
        own = self._inputs.own
        return own if len(numbers) == self._inputs.members else take(own, numbers)

    def _as_slice(self, places: np.ndarray) -> np.ndarray | slice:
        return slice(None) if len(places) == len(self._numbers) else places  # it copies nothing

    def _program(self, function: Callable, rows: int = 0) -> devices.OverMembers:
        """Without `rows`, the function makes no pass through the data."""
        room = _SIDE_BY_SIDE_BYTES / self._step_bytes
        return devices.OverMembers(
            partial(function, self._member, self._like),
            (function, self._identity),
            rows=max(rows, self._bytes // _BYTES_AS_A_ROW),
            chunk_size=self._chunk_size,
            is_brief=not rows,
            side_by_side=next((n for n in (16, 8, 4) if n <= room), 2),
        )


def _outlined(member: Member, shapes: tuple) -> tuple[MemberState, str, Hashable, int]:
    """The shapes of a member's state, its training's digest and identity, and a step's bytes."""
    traced, outline = jax.make_jaxpr(partial(_outline, member), return_shape=True)(*shapes)
    of_step = [part is outline[1] for part in outline for _ in jax.tree.leaves(part)]
    step, used_inputs = tracing.cut_down(traced, of_step)
    _check_sweep_acts(jax.tree.unflatten(jax.tree.structure(shapes), used_inputs)[1])
    # It stands for the module, the optimizer and the loss, with all that they close over.
    settings = (member.batch_size, member.plateau, jax.tree.structure(outline[0]))
    digest = tracing.digest(traced, settings)
    identity = tracing.identity(traced, known_digest=digest)
    return outline[0], digest, identity, tracing.bytes_bound(step)


def _outline(member: Member, key: jax.Array, own: Own, data: dict[str, Batch]) -> tuple:
    """One use of each of the user's functions, on each shape that it will meet."""
    data = _weighted(own, data)
    state = with_hyperparams(member.init(key, data[TRAINING]), own.hyperparams)
    stepped = member.trainer.step(state.now, key, member.first_batch(data.pop(TRAINING)))
    scores = [_plain_score(member, state.params, held_out) for held_out in data.values()]
    return state, map_injected(lambda *_: None, stepped), scores


def _plain_score(member: Member, params: PyTree, data: Batch) -> jax.Array:
    """`Member.score` without its blocks and stand-ins, which follow from this and cost a trace."""
    output = member.adapter.call(params, data[0], Mode.PREDICT)[0]
    return batch_loss(member.loss, output, *data[1:])


def _check_sweep_acts(used: Own) -> None:
    for name, is_used in used.hyperparams.items():
        if not is_used:
            raise InputError(
                f"hyperparams[{name!r}] would have no effect, as the optimizer's steps do not read "
                "it: it sets at most their start. Train once for each value, with an optimizer "
                "that is built with it."
            )


def _weighted(own: Own, data: dict[str, Batch]) -> dict[str, Batch]:
    return data | {role: (*data[role], weights) for role, weights in own.weights.items()}


def _init(member: Member, like: MemberState, each: tuple, shared: tuple) -> Leaves:
    (attempt, own, leaves), (key, data) = each, shared
    params = None if leaves is None else rebuilt(like.params, leaves)
    data = _weighted(own, data)[TRAINING]
    return plain_leaves(member.init(member_key(key, *attempt), data, params))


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
    params = rebuilt(like, _init(member, like, each, shared)).params
    x, y = member.first_batch(_weighted(each[1], shared[1])[TRAINING])[:2]
    return member.score(params, (x, y)), member.score(params, (x, y, jnp.ones(count(y))))
