"""Train an ensemble: epochs, checkpoints and the decision to keep or retrain each member."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import flax.linen as nn
import jax
import numpy as np
import optax

from nucjax.ensemble.backends.devices import put, take
from nucjax.ensemble.calling import PyTree
from nucjax.ensemble.member import Loss, Member, MemberState, Plateau, mean_squared_error
from nucjax.ensemble.programs import Arrays, Programs, finite_rows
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
    data: Arrays,
    key: jax.Array,
    *,
    members: int,
    epochs: int,
    batch_size: int,
    loss: Loss = mean_squared_error,
    development: Arrays | None = None,
    validation: Arrays | None = None,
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
    member = Member(module, optimizer, loss, batch_size, plateau, gpu_kernel)
    programs = Programs(member, key, data, development, validation, chunk_size)
    state = programs.init((np.arange(members), np.zeros(members, int)))
    run = _Run(state, np.zeros((members, epochs)), np.zeros(members), np.zeros(members, int))
    stages = partial(_stages, programs, epochs_at_once, threshold, progress)
    if checkpoint is None:
        list(stages(run, resumed=0))
        return _kept_members(run)

    from nucjax.ensemble.backends.checkpoint import Checkpoints  # Orbax is slow to import

    with closing(Checkpoints(checkpoint, programs.fingerprint((sizes, threshold)))) as checkpoints:
        resumed, run = checkpoints.resume(run)
        for step in stages(run, resumed):
            checkpoints.save(step, run)
    return _kept_members(run)


def _stages(
    programs: Programs,
    epochs_at_once: int,
    threshold: float | None,
    progress: Callable[[int, int], None] | None,
    run: _Run,
    resumed: int,
) -> Iterator[int]:
    """Advance `run` in place beyond the step `resumed`, and yield each step that it reaches."""
    epochs, done, total = run.history.shape[1], 0, 0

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
        places = chosen if attempt else slice(None)  # a slice copies nothing
        total += len(chosen) * epochs
        for start in range(0, epochs, epochs_at_once):
            stop = min(start + epochs_at_once, epochs)
            step, report = attempt * epochs + stop, partial(advance, stop - start)
            if step <= resumed:
                report(len(chosen))
                continue
            state = programs.init(who) if attempt and not start else take(run.state, places)
            state, history = programs.epochs(who, state, range(start, stop), report)
            put(run.state, places, state)
            run.history[places, start:stop] = history
            if stop == epochs:
                losses = programs.validation_loss(state.variables)
                losses = history[:, -1] if losses is None else losses
                run.validation_loss[places] = losses
                run.failures[places] += ~_acceptable(state.variables, losses, threshold)
            del state
            yield step


def _acceptable(variables: PyTree, losses: np.ndarray, threshold: float | None) -> np.ndarray:
    finite = np.all([finite_rows(leaf) for leaf in jax.tree.leaves((variables, losses))], axis=0)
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
