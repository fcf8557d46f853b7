"""A trained ensemble, and its file."""

from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from nucjax import archive
from nucjax.ensemble.adapters import Adapter
from nucjax.ensemble.trees import (
    PyTree,
    as_array,
    count,
    is_key,
    leaf_names,
    plain_leaves,
    rebuilt,
    shapes_of,
)
from nucjax.errors import InputError

_FORMAT_VERSION = 2


class Fit(NamedTuple):
    """A trained ensemble. All but `discarded` have a leading axis over the members that were kept.

    Attributes:
        params: The module's variables, or what the `init` of a pair of functions returns.
        history: The loss after each epoch, on the development data or else on the batches.
        validation_loss: The loss of `params` on the validation data, or else theirs in `history`.
        retrainings: How often a member was started again from a fresh key.
        discarded: The numbers of the members that failed every attempt.
        state: By name, the arrays that ``train(resume=fit)`` goes on from, such as the optimizer's.
    """

    params: PyTree
    history: np.ndarray
    validation_loss: np.ndarray
    retrainings: np.ndarray
    discarded: np.ndarray
    state: dict[str, np.ndarray]

    @property
    def kept(self) -> np.ndarray:
        """The numbers of the members, which index the `weights` and `hyperparams` that they had."""
        return np.delete(np.arange(len(self.history) + len(self.discarded)), self.discarded)


class BareLeaves(NamedTuple):
    """Loaded parameters of classes that a file cannot name. The model's `init` restores them.

    They are matched by their `leaf_names`. A file of format 1 has no names, and gives a list.
    """

    leaves: dict[str, np.ndarray] | list[np.ndarray]


def save(path: str | Path, fit: Fit) -> None:
    """Write `fit` to one .npz file, without pickles. It appears whole or not at all."""
    if not isinstance(fit, Fit):
        raise InputError("save takes a path, and then the Fit that train returns.")
    params = _as_builtins(fit.params)
    is_bare = isinstance(params, BareLeaves)
    contents = fit._asdict() | {"params": params.leaves if is_bare else params, "is_bare": is_bare}
    archive.write(path, contents, {"fit_format_version": _FORMAT_VERSION})


def load(path: str | Path) -> Fit:
    """Read what `save` wrote."""
    with archive.opened(path, "saved fit", "Name a file that ensemble.save wrote.") as file:
        record = file.record()
        if "nucjax fit 1" in record:  # its record is the outline alone
            record = {"fit_format_version": 1, "outline": record["nucjax fit 1"]}
        if record["fit_format_version"] > _FORMAT_VERSION:
            raise InputError(f"{path} was saved by a newer nucjax. Upgrade nucjax.")
        contents = file.tree(record)
        if contents.pop("is_bare"):
            contents["params"] = BareLeaves(contents["params"])
        return Fit(**contents)


def with_classes(adapter: Adapter, params: PyTree, x: PyTree) -> PyTree:
    if not isinstance(params, BareLeaves):
        return params
    like = jax.eval_shape(lambda x: adapter.init(jax.random.key(0), x), shapes_of(x))
    return rebuilt(like, fitting_leaves(params, like, count(params), "params"))


def fitting_leaves(given: PyTree, like: PyTree, members: int, name: str) -> list[np.ndarray]:
    """The `plain_leaves` of `members` trees like `like`, each taken from `given` by its name."""
    names, wanted = leaf_names(like), jax.eval_shape(plain_leaves, like)
    cure = f"Give the arrays of this model and these settings, with the {members} members first."
    found = given.leaves if isinstance(given, BareLeaves) else _by_name(given)
    if isinstance(found, list):
        if len(found) != len(names):
            raise InputError(f"{name} has {len(found)} arrays, and the model {len(names)}. {cure}")
        found = dict(zip(names, found, strict=True))
    if odd := sorted(set(found) ^ set(names)):
        raise InputError(f"{name} and the model differ at {odd[0]}. {cure}")
    for path, leaf in zip(names, wanted, strict=True):
        if (shape := np.shape(found[path])) != (members, *leaf.shape):
            raise InputError(
                f"{name} has the shape {shape} at {path}, not {(members, *leaf.shape)}. {cure}"
            )
    return [as_array(found[n], name, leaf.dtype) for n, leaf in zip(names, wanted, strict=True)]


def _by_name(tree: PyTree) -> dict[str, np.ndarray]:
    return dict(zip(leaf_names(tree), plain_leaves(tree), strict=True))


def _as_builtins(params: PyTree) -> Any:
    if isinstance(params, BareLeaves):
        return params

    def is_foreign(node: Any) -> bool:
        is_dict = type(node) is dict and all(isinstance(name, str) for name in node)
        return not (is_dict or node is None or type(node) in (list, tuple))

    parts = jax.tree.leaves(params, is_leaf=is_foreign)
    if all(isinstance(part, np.ndarray | jax.Array) and not is_key(part) for part in parts):
        return params
    return BareLeaves(_by_name(params))
