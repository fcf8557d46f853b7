"""A trained ensemble, and its file."""

from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from nucjax.ensemble.backends import archive
from nucjax.ensemble.calling import Network
from nucjax.ensemble.trees import PyTree, is_key, plain_leaves, rebuilt, shapes_of
from nucjax.errors import InputError

_FORMAT = "nucjax fit 1"


class Fit(NamedTuple):
    """A trained ensemble. All but `discarded` have a leading axis over the members that were kept.

    Attributes:
        params: The module's variables, or what the `init` of a pair of functions returns.
        history: The loss after each epoch, on the development data or else on the batches.
        validation_loss: The loss of `params` on the validation data, or else theirs in `history`.
        retrainings: How often a member was started again from a fresh key.
        discarded: The numbers of the members that failed every attempt.
        state: The arrays that ``train(resume=fit)`` goes on from, the optimizer's among them.
    """

    params: PyTree
    history: np.ndarray
    validation_loss: np.ndarray
    retrainings: np.ndarray
    discarded: np.ndarray
    state: list[np.ndarray]

    @property
    def kept(self) -> np.ndarray:
        """The numbers of the members, which index the `weights` and `hyperparams` that they had."""
        return np.delete(np.arange(len(self.history) + len(self.discarded)), self.discarded)


class BareLeaves(NamedTuple):
    """Loaded parameters of classes that a file cannot name. The model's `init` restores them."""

    leaves: list[np.ndarray]


def save(path: str | Path, fit: Fit) -> None:
    """Write `fit` to one .npz file, without pickles. It appears whole or not at all."""
    if not isinstance(fit, Fit):
        raise InputError("save takes a path, and then the Fit that train returns.")
    params = _as_builtins(fit.params)
    is_bare = isinstance(params, BareLeaves)
    contents = fit._asdict() | {"params": params.leaves if is_bare else params, "is_bare": is_bare}
    archive.write(Path(path), _FORMAT, contents)


def load(path: str | Path) -> Fit:
    """Read what `save` wrote."""
    contents = archive.read(Path(path), _FORMAT, "Name a file that ensemble.save wrote.")
    if contents.pop("is_bare"):
        contents["params"] = BareLeaves(contents["params"])
    return Fit(**contents)


def with_classes(network: Network, params: PyTree, x: PyTree) -> PyTree:
    if not isinstance(params, BareLeaves):
        return params
    like = jax.eval_shape(network.init, jax.random.key(0), shapes_of(x))
    return rebuilt(like, fitting_leaves(params, like, len(params.leaves[0]), "params"))


def fitting_leaves(given: PyTree, like: PyTree, members: int, name: str) -> list[np.ndarray]:
    """The `plain_leaves` of `given`, which must be `members` trees like `like`."""
    leaves, wanted = plain_leaves(given), jax.eval_shape(plain_leaves, like)
    paths, shapes = _paths(like), [(members, *leaf.shape) for leaf in wanted]
    found = paths if isinstance(given, BareLeaves) else _paths(given)
    cure = f"Give the arrays of this model and these settings, with the {members} members first."
    if len(leaves) != len(paths) or found != paths:
        odd = sorted(set(found) ^ set(paths))
        fault = f"differ at {odd[0]}" if odd else f"have {len(leaves)} arrays for {len(paths)}"
        raise InputError(f"{name} and the model {fault}. {cure}")
    for path, leaf, shape in zip(paths, leaves, shapes, strict=True):
        if np.shape(leaf) != shape:
            raise InputError(
                f"{name} has the shape {np.shape(leaf)} at {path}, not {shape}. {cure}"
            )
    return [leaf.astype(same.dtype, copy=False) for leaf, same in zip(leaves, wanted, strict=True)]


def _paths(tree: PyTree) -> list[str]:
    paths = [path for path, _ in jax.tree.leaves_with_path(tree)]
    return [jax.tree_util.keystr(path, simple=True, separator="/") for path in paths]


def _as_builtins(params: PyTree) -> Any:
    def is_foreign(node: Any) -> bool:
        is_dict = type(node) is dict and all(isinstance(name, str) for name in node)
        return not (is_dict or node is None or type(node) in (list, tuple))

    parts = jax.tree.leaves(params, is_leaf=is_foreign)
    if all(isinstance(part, np.ndarray | jax.Array) and not is_key(part) for part in parts):
        return params
    return BareLeaves(plain_leaves(params))
