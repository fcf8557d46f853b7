"""Train an ensemble in one call."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Literal

import jax
import optax
from numpy.typing import ArrayLike

from nucjax.ensemble import arguments
from nucjax.ensemble.arguments import DEVELOPMENT, TRAINING, VALIDATION
from nucjax.ensemble.backends import checkpoint as checkpoints
from nucjax.ensemble.backends import tracing
from nucjax.ensemble.batches import steps_per_epoch
from nucjax.ensemble.calling import Model
from nucjax.ensemble.fits import Fit, fitting_leaves
from nucjax.ensemble.losses import Batch, Loss, mean_squared_error
from nucjax.ensemble.member import Member, Plateau
from nucjax.ensemble.programs import Programs
from nucjax.ensemble.run import Run
from nucjax.ensemble.steps import checked_optimizer
from nucjax.ensemble.trees import PyTree, finite_rows, plain_leaves, threefry
from nucjax.errors import InputError

# So many steps outweigh the way of a member's state to the device and back.
_STEPS_AT_ONCE = 128


def train(
    module: Model,
    optimizer: optax.GradientTransformation,
    data: Batch,
    key: jax.Array,
    *,
    members: int,
    epochs: int,
    batch_size: int,
    loss: Loss = mean_squared_error,
    params: PyTree = None,
    weights: ArrayLike | None = None,
    hyperparams: Mapping[str, ArrayLike] | None = None,
    keep: Literal["last", "best"] = "last",
    resume: Fit | None = None,
    development: Batch | None = None,
    validation: Batch | None = None,
    plateau: Plateau | None = None,
    threshold: float | None = None,
    checkpoint: str | Path | None = None,
    progress: Callable[[int, int], None] | None = None,
    chunk_size: int | None = None,
    epochs_at_once: int | None = None,
    gpu_kernel: bool = True,
) -> Fit:
    """Train `members` copies of `module`, each with its own weights, batch order and schedule.

    Member i depends on `key` and i alone. The size of the ensemble, its chunks and the number of
    devices change only the rounding. Under `jax.distributed` every process makes the same call,
    and gets the whole ensemble.

    Args:
        module: A Linen module, what `from_nnx` gives, or a pair of functions ``(init, apply)``.
        optimizer: Any of Optax's, or `soap`.
        data: Inputs and targets, each an array or a pytree of arrays, rows first.
        key: From `jax.random.key`.
        loss: A function of a batch's predictions and targets that returns a scalar.
        params: The parameters to start from, with a leading member axis.
        weights: Of the rows in the loss, as (rows,) or (members, rows). Only their ratios count.
        hyperparams: By name, a value for each member, for an `optax.inject_hyperparams`.
        keep: Each member's last parameters, or those of its best development loss.
        resume: A finished fit, to go on from until it has had `epochs` in all.
        development: Data whose loss, after each epoch, drives `plateau` and `keep`.
        validation: Data whose loss, at the end, decides whether a member is kept. Both may have
            row weights as a third part.
        threshold: The largest validation loss of a kept member. One that exceeds it, or is not
            finite, is retrained from a fresh key up to three times, then discarded with a warning.
        checkpoint: A folder that receives the state after each epoch. The same call resumes there,
            and one with more epochs goes on.
        progress: Called with the number of member-epochs done, and their total.
        chunk_size: The members in one compiled call. The default suits the device.
        epochs_at_once: The epochs in one compiled call, and so between checkpoints. The default
            is 1 with a checkpoint, and otherwise about a hundred batches' worth.
        gpu_kernel: Whether a small `MLP` may use the fused kernel on a Hopper GPU.

    Returns:
        A `Fit`, whose `params` go to `predict` and `sample`.
    """
    arguments.check_sizes(members=members, epochs=epochs, batch_size=batch_size)
    arguments.check_sizes(chunk_size=chunk_size, epochs_at_once=epochs_at_once)
    if keep != "last" and (keep != "best" or development is None):
        raise InputError(f'keep is {keep!r}. Give "last", or "best" with development data.')
    training = data if weights is None else (*data, weights)
    sets = {TRAINING: training, DEVELOPMENT: development, VALIDATION: validation}
    inputs = arguments.checked_inputs(sets, hyperparams or {}, members, batch_size)
    key, optimizer = threefry(key), checked_optimizer(optimizer)
    batch_size = min(batch_size, inputs.rows[TRAINING])
    member = Member(module, optimizer, loss, batch_size, plateau, keep == "best", gpu_kernel)
    if epochs_at_once is None:
        steps = steps_per_epoch(inputs.rows[TRAINING], batch_size)
        epochs_at_once = 1 if checkpoint is not None else max(_STEPS_AT_ONCE // steps, 1)
    programs = Programs(
        member, key, inputs, chunk_size, min(epochs_at_once, max(epochs, _STEPS_AT_ONCE))
    )

    run = Run.fresh(programs, members, epochs, copies=3 if checkpoint is None else 4)
    start = None
    if params is not None:
        start = fitting_leaves(params, programs.state.params, members, "params")
        if not (finite := finite_rows(start)).all():
            raise InputError(f"params of member {finite.argmin()} are not finite. Leave it out.")
    if resume is not None:
        run.take_over(resume, programs)
    programs.check_loss_takes_weights(start)

    stages = partial(run.advance, programs, start, threshold, progress)
    if checkpoint is None:
        stages()
        return run.fit(programs)
    given = plain_leaves((key, inputs.data, inputs.own, start, resume and resume.state))
    identity = tracing.digest(given, (programs.digest, members, threshold, jax.__version__))
    with checkpoints.opened(Path(checkpoint), identity) as (saved, save):
        if saved is not None:
            run.go_on_from(Run(**saved), Path(checkpoint))
        stages(lambda: save(run._asdict()))
    return run.fit(programs)
