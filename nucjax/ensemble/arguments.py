"""Check what `train` is given for each row and for each member."""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import numpy as np
from numpy.typing import ArrayLike

from nucjax.ensemble.batches import in_runs
from nucjax.ensemble.losses import Batch
from nucjax.ensemble.trees import PyTree, as_array, as_arrays, finite_rows, shared_length
from nucjax.errors import InputError

TRAINING, DEVELOPMENT, VALIDATION = "training", "development", "validation"


class Own(NamedTuple):
    """What differs between members beside their keys, with a leading member axis."""

    weights: dict[str, np.ndarray]
    hyperparams: dict[str, np.ndarray]


class Inputs(NamedTuple):
    """`data` is what all members share, by role. The training data is in runs."""

    data: dict[str, Batch]
    own: Own
    rows: dict[str, int]


def check_sizes(**sizes: int | None) -> None:
    for name, size in sizes.items():
        if size is not None and not (isinstance(size, int | np.integer) and size >= 1):
            raise InputError(f"{name} is {size}. Give a whole number, 1 or more.")


def checked_inputs(
    sets: Mapping[str, Batch | None],
    hyperparams: Mapping[str, ArrayLike],
    members: int,
    batch_size: int,
) -> Inputs:
    inputs = Inputs({}, Own({}, {}), {})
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
