"""Train an ensemble in one call, after checking what the call is given."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

import jax
import numpy as np
import optax
from numpy.typing import ArrayLike

from nucjax.ensemble.adapters import ModuleLike, adapter_for
from nucjax.ensemble.cohort import DEVELOPMENT, TRAINING, VALIDATION, Cohort, Inputs, Own
from nucjax.ensemble.fits import Fit
from nucjax.ensemble.losses import Batch, Loss, mean_squared_error
from nucjax.ensemble.member import Member, Plateau, checked_optimizer, in_runs, steps_per_epoch
from nucjax.ensemble.trees import PyTree, as_array, as_arrays, finite_rows, shared_length, threefry
from nucjax.errors import InputError

# So many steps outweigh the way of a member's state to the device and back.
_STEPS_AT_ONCE = 128


def train(
    module: ModuleLike,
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
    check_sizes(members=members, epochs=epochs, batch_size=batch_size)
    check_sizes(chunk_size=chunk_size, epochs_at_once=epochs_at_once)
    if keep != "last" and (keep != "best" or development is None):
        raise InputError(f'keep is {keep!r}. Give "last", or "best" with development data.')
    training = data if weights is None else (*data, weights)
    sets = {TRAINING: training, DEVELOPMENT: development, VALIDATION: validation}
    inputs = _checked_inputs(threefry(key), sets, hyperparams or {}, members, batch_size)
    batch_size = min(batch_size, inputs.rows[TRAINING])
    member = Member(
        adapter_for(module), checked_optimizer(optimizer), loss, batch_size, plateau, keep == "best"
    )
    if epochs_at_once is None:
        steps = steps_per_epoch(inputs.rows[TRAINING], batch_size)
        epochs_at_once = 1 if checkpoint is not None else max(_STEPS_AT_ONCE // steps, 1)
    epochs_at_once = min(epochs_at_once, max(epochs, _STEPS_AT_ONCE))

    cohort = Cohort(member, inputs, chunk_size, epochs_at_once, gpu_kernel)
    cohort.begin(epochs, params, resume, copies=3 if checkpoint is None else 4)
    if checkpoint is None:
        cohort.train(threshold, progress)
    else:
        cohort.train_with_checkpoint(Path(checkpoint), threshold, progress)
    return cohort.fit()


def check_sizes(**sizes: int | None) -> None:
    for name, size in sizes.items():
        if size is not None and not (isinstance(size, int | np.integer) and size >= 1):
            raise InputError(f"{name} is {size}. Give a whole number, 1 or more.")


def _checked_inputs(
    key: jax.Array,
    sets: Mapping[str, Batch | None],
    hyperparams: Mapping[str, ArrayLike],
    members: int,
    batch_size: int,
) -> Inputs:
    inputs = Inputs(key, members, {}, Own({}, {}), {})
    for role, given in sets.items():
        if given is None:
            continue
        if len(given) not in (2, 3):
            raise InputError(f"The {role} data has {len(given)} parts. Give (inputs, targets).")
        data, rows = _checked_rows(given[0], given[1], role)

        def arranged(array: np.ndarray, role: str = role) -> np.ndarray:
            return in_runs(array, min(batch_size, len(array))) if role == TRAINING else array

        if len(given) == 3:
            weights = _checked_weights(given[2], role, members, rows)
            if weights.ndim == 1:
                data = (*data, weights)
            else:
                inputs.own.weights[role] = weights[:, arranged(np.arange(rows))]
        inputs.data[role], inputs.rows[role] = jax.tree.map(arranged, data), rows
    for name, numbers in hyperparams.items():
        values = as_array(numbers, f"hyperparams[{name!r}]")
        if values.shape[:1] != (members,) or not np.isfinite(values).all():
            raise InputError(
                f"hyperparams[{name!r}] has the shape {values.shape}. Give one finite number for "
                f"each of the {members} members."
            )
        inputs.own.hyperparams[name] = values
    return inputs


def _checked_rows(x: PyTree, y: PyTree, role: str) -> tuple[Batch, int]:
    x, y = _checked_arrays(x, f"The {role} inputs"), _checked_arrays(y, f"The {role} targets")
    rows = shared_length(x, f"The {role} inputs", "rows")
    targets = shared_length(y, f"The {role} targets", "rows")
    if rows != targets or rows == 0:
        raise InputError(
            f"The {role} data has {rows} inputs and {targets} targets. Give one target for each "
            "input, with the rows first, and several arrays as a tuple or a dict."
        )
    for name, tree in (("input", x), ("target", y)):
        if not (finite := finite_rows(tree)).all():
            raise InputError(
                f"The {role} {name} in row {finite.argmin()} is not finite. Remove that row."
            )
    return (x, y), rows


def _checked_arrays(tree: PyTree, name: str) -> PyTree:
    with jax.enable_x64(True):
        given = as_arrays(tree, name)
    arrays = as_arrays(given, name)
    for exact, array in zip(jax.tree.leaves(given), jax.tree.leaves(arrays), strict=True):
        is_rounded = exact.dtype != array.dtype and array.dtype.kind == "f" and array.size
        if is_rounded and np.abs(array).max() < np.finfo(array.dtype).tiny and exact.any():
            raise InputError(
                f"{name}: all values are too small for {array.dtype}. Choose smaller units."
            )
    return jax.tree.map(np.atleast_1d, arrays)


def _checked_weights(given: ArrayLike, role: str, members: int, rows: int) -> np.ndarray:
    """With a mean of 1, so that the mean over an epoch's batches is the weighted mean."""
    weights = as_array(given, f"The {role} weights", np.float64)
    if weights.shape not in ((rows,), (members, rows)):
        raise InputError(
            f"The {role} weights have the shape {weights.shape}. Give one for each row, as "
            f"{(rows,)}, or for each member and row, as {(members, rows)}."
        )
    means = weights.mean(axis=-1, keepdims=True)
    if not (np.isfinite(means).all() and weights.min() >= 0 and means.min() > 0):
        raise InputError(
            f"The {role} weights are negative, not finite, or all zero for a member. Give numbers "
            "of 0 or more, and each member a row with weight."
        )
    return as_arrays(weights / means)
