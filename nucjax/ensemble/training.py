"""Train an ensemble: epochs, checkpoints and the decision to keep or retrain each member."""

import hashlib
import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import ArrayLike

from nucjax.ensemble import fused
from nucjax.ensemble.batches import in_runs
from nucjax.ensemble.calling import PyTree
from nucjax.ensemble.devices import OverMembers, put, share, take
from nucjax.ensemble.hosts import on_all_hosts
from nucjax.ensemble.member import Data, Loss, Member, MemberState, Plateau, mean_squared_error
from nucjax.errors import InputError

MOST_RETRAININGS = 3


class Fit(NamedTuple):
    """A trained ensemble. All but `discarded` have a leading axis over the members that were kept.

    Attributes:
        params: The module's variables.
        history: The loss after each epoch, on the development data or else on the batches.
        validation_loss: The loss on the validation data, or else the last of `history`.
        retrainings: How often a member was started again from a fresh key.
        discarded: The numbers of the members that failed every attempt.
    """

    params: PyTree
    history: np.ndarray
    validation_loss: np.ndarray
    retrainings: np.ndarray
    discarded: np.ndarray


class _Run(NamedTuple):
    """All that a checkpoint holds, with a leading member axis."""

    state: MemberState
    history: np.ndarray
    validation_loss: np.ndarray
    failures: np.ndarray


def train(
    module: nn.Module,
    optimizer: optax.GradientTransformation,
    data: tuple[ArrayLike, ArrayLike],
    key: jax.Array,
    *,
    members: int,
    epochs: int,
    batch_size: int,
    loss: Loss = mean_squared_error,
    development: tuple[ArrayLike, ArrayLike] | None = None,
    validation: tuple[ArrayLike, ArrayLike] | None = None,
    plateau: Plateau | None = None,
    threshold: float | None = None,
    checkpoint: str | Path | None = None,
    progress: Callable[[int, int], None] | None = None,
    chunk_size: int | None = None,
    epochs_at_once: int = 1,
    gpu_kernel: bool = True,
) -> Fit:
    """Train `members` copies of `module`, each with its own weights, batch order and schedule.

    Member i depends on `key` and i alone. The size of the ensemble, its chunks and the number of
    devices change only the rounding. Under `jax.distributed` every process makes the same call,
    and gets the whole ensemble.

    Args:
        data: Inputs and targets, rows first.
        loss: A function of a batch's predictions and targets that returns a scalar.
        development: Data whose loss, after each epoch, drives `plateau`.
        validation: Data whose loss, at the end, decides whether a member is kept.
        threshold: The largest validation loss of a kept member. One that exceeds it, or is not
            finite, is retrained from a fresh key up to three times, then discarded with a warning.
        checkpoint: A folder that receives the state after each epoch. The same call resumes there.
        progress: Called with the number of member-epochs done, and their total.
        chunk_size: The members in one compiled call. The default suits the device.
        epochs_at_once: The epochs in one compiled call, and so between checkpoints. Raise it where
            an epoch has only a few batches.
        gpu_kernel: Whether a small `MLP` may use the fused kernel on a Hopper GPU.
    """
    sizes = {"members": members, "epochs": epochs, "batch_size": batch_size}
    sizes["epochs_at_once"] = epochs_at_once
    for name, size in (sizes if chunk_size is None else sizes | {"chunk_size": chunk_size}).items():
        if size < 1:
            raise InputError(f"{name} is {size}. Give 1 or more.")
    x, y = _checked(data, "training")
    member = Member(module, optimizer, loss, min(batch_size, len(x)), plateau)
    batches = share((in_runs(x, member.batch_size), in_runs(y, member.batch_size)))
    dev = None if development is None else share(_checked(development, "development"))
    held_out = None if validation is None else share(_checked(validation, "validation"))
    gpu_kernel &= loss is mean_squared_error and fused.serves(module, x, y, member.batch_size)
    gpu_kernel = gpu_kernel and fused.on_hopper() and fused.is_trusted(module, x.shape[1])
    fastest = replace(member, gpu_kernel=gpu_kernel)

    def spread(function: Callable[[PyTree, PyTree], PyTree]) -> Callable:
        return partial(on_all_hosts, OverMembers(function), chunk_size=chunk_size)

    init = spread(lambda who, x: member.init(member_key(key, *who), x))
    run_epochs = spread(lambda m, given: fastest.epochs(member_key(key, *m[0]), m[1], *given))
    score = spread(member.score)

    first = (np.arange(members), np.zeros(members, int))
    state = init(first, batches[0], rows=1)
    run = _Run(state, np.zeros((members, epochs)), np.zeros(members), np.zeros(members, int))
    resumed, checkpoints = 0, None
    if checkpoint is not None:
        from nucjax.ensemble.checkpoint import Checkpoints  # Orbax is slow to import

        given = (batches, dev, held_out)
        checkpoints = Checkpoints(checkpoint, _fingerprint(member, key, given, (sizes, threshold)))
        resumed, run = checkpoints.resume(run)

    done = total = 0

    def advance(epochs: int, members: int) -> None:
        nonlocal done
        done += epochs * members
        if progress:
            progress(done, total)

    for attempt in range(MOST_RETRAININGS + 1):
        chosen = np.flatnonzero(run.failures >= attempt)
        if len(chosen) == 0:
            break
        who = (chosen, np.full(len(chosen), attempt))
        total += len(chosen) * epochs
        for start in range(0, epochs, epochs_at_once):
            stop = min(start + epochs_at_once, epochs)
            step, report = attempt * epochs + stop, partial(advance, stop - start)
            if step <= resumed:
                report(len(chosen))
                continue
            restart = attempt > 0 and start == 0
            state = init(who, batches[0], rows=1) if restart else take(run.state, chosen)
            shared = (np.arange(start, stop), batches, dev)
            state, history = run_epochs(
                (who, state), shared, len(x) * epochs_at_once, advance=report
            )
            put(run.state, chosen, state)
            run.history[chosen, start:stop] = history
            if stop == epochs:
                losses = history[:, -1]
                if held_out is not None:
                    losses = score(state.variables, held_out, len(held_out[0]))
                run.validation_loss[chosen] = losses
                run.failures[chosen] += ~_acceptable(state.variables, losses, threshold)
            if checkpoints:
                checkpoints.save(step, run)
    return _kept_members(run)


def member_key(key: jax.Array, member: int | jax.Array, attempt: int | jax.Array = 0) -> jax.Array:
    return jax.random.fold_in(jax.random.fold_in(key, member), attempt)


def _checked(data: tuple[ArrayLike, ArrayLike], role: str) -> tuple[np.ndarray, np.ndarray]:
    x, y = (np.atleast_1d(np.asarray(array)) for array in data)
    x, y = (array.astype(jax.dtypes.result_type(array), copy=False) for array in (x, y))
    if len(x) != len(y) or len(x) == 0:
        raise InputError(
            f"The {role} data has {len(x)} inputs and {len(y)} targets. "
            "Give one target for each input, with the rows first."
        )
    for name, array in (("input", x), ("target", y)):
        finite = _finite_rows(array)
        if not finite.all():
            raise InputError(
                f"The {role} {name} in row {finite.argmin()} is not finite. Remove that row."
            )
    return x, y


def _finite_rows(array: ArrayLike) -> np.ndarray:
    finite = np.isfinite(np.asarray(array))
    return np.asarray(finite.all(axis=tuple(range(1, finite.ndim))))


def _acceptable(variables: PyTree, losses: np.ndarray, threshold: float | None) -> np.ndarray:
    finite = np.all([_finite_rows(leaf) for leaf in jax.tree.leaves((variables, losses))], axis=0)
    return finite if threshold is None else finite & (losses <= threshold)


def _kept_members(run: _Run) -> Fit:
    kept = run.failures <= MOST_RETRAININGS
    if not kept.all():
        message = (
            f"{np.sum(~kept)} of {len(kept)} members diverged or missed the validation threshold "
            f"in {MOST_RETRAININGS + 1} attempts"
        )
        if not kept.any():
            raise InputError(f"{message}. Check the data, the learning rate and the threshold.")
        warnings.warn(f"{message}, and are left out.", RuntimeWarning, stacklevel=3)
    state, history, validation_loss, retrainings = take(run, kept)
    return Fit(state.variables, history, validation_loss, retrainings, np.flatnonzero(~kept))


def _fingerprint(member: Member, key: jax.Array, data: tuple, settings: tuple) -> str:
    """Identify a run. Its traced program stands for the module, the optimizer and the loss."""

    def program(key: jax.Array, batches: Data, dev: Data | None) -> PyTree:
        return member.epoch(key, member.init(key, batches[0]), jnp.int32(0), batches, dev)

    # Bare shapes keep the devices out of it, so that a run can resume on others.
    shapes = jax.tree.map(lambda array: jax.ShapeDtypeStruct(array.shape, array.dtype), data[:2])
    traced = jax.make_jaxpr(program)(key, *shapes)
    digest = hashlib.sha256(re.sub(r"0x[0-9a-f]+", "", f"{traced}{settings}").encode())
    for array in jax.tree.leaves((jax.random.key_data(key), traced.consts, data)):
        digest.update(np.asarray(array).tobytes())
    return digest.hexdigest()
