"""Pytrees of arrays that share a leading axis, of members or of rows, and random keys."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from nucjax.errors import InputError

PyTree = Any


def as_arrays(tree: PyTree, name: str = "The data") -> PyTree:
    """A user's data in JAX's dtypes. Lists of numbers or of rows, and DataFrames, become arrays."""
    return jax.tree.map(lambda leaf: as_array(leaf, name), tree, is_leaf=_is_array_like)


def as_array(given: Any, name: str, dtype: Any = None) -> Any:
    """In `dtype`, or else in JAX's own. Rounding is the only change that passes."""
    if isinstance(given, jax.core.Tracer) or is_key(given):
        return given
    if any(map(np.ma.is_masked, _items(given))):
        raise InputError(
            f"{name}: some values are masked, and JAX has no masks. Remove those rows, or fill "
            "them and give them the weight 0."
        )
    try:
        array = jnp.asarray(given) if is_traced(given) else np.asarray(given)
    except ValueError as error:
        raise InputError(
            f"{name}: the rows of a list differ in length. Make them equal."
        ) from error
    if array.dtype.kind in "OSUMm":
        raise InputError(f"{name}: an array holds {array.dtype} values. Give rows of numbers.")
    dtype = np.dtype(dtype or jax.dtypes.canonicalize_dtype(array.dtype))
    if array.dtype == dtype or is_traced(array):
        return array
    with np.errstate(all="ignore"):
        narrow = array.astype(dtype)
    is_float = jnp.issubdtype(dtype, jnp.inexact)
    is_lost = np.isinf(narrow) & np.isfinite(array) if is_float else narrow != array
    if is_lost.any():
        raise InputError(
            f"{name}: {array[is_lost][0]} does not fit in {dtype}. "
            f"{'Choose larger units' if is_float else 'Give floats'}, or work within "
            "`with jax.enable_x64(True):`."
        )
    return narrow


def _is_array_like(node: Any) -> bool:
    if type(node) not in (list, tuple):
        return False
    shapes = {getattr(leaf, "shape", () if np.isscalar(leaf) else None) for leaf in _items(node)}
    is_rows = type(node) is list and [len(shape or ()) for shape in shapes] == [1]
    return shapes == {()} or is_rows


def _items(node: Any) -> list:
    return jax.tree.leaves(node, is_leaf=lambda part: type(part) not in (list, tuple))


def is_traced(tree: PyTree) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def shared_length(tree: PyTree, name: str, axis: str) -> int:
    lengths = {np.shape(leaf)[:1] for leaf in jax.tree.leaves(tree)}
    if len(lengths) != 1 or () in lengths:
        shapes = [np.shape(leaf) for leaf in jax.tree.leaves(tree)[:6]]
        raise InputError(f"{name} have the shapes {shapes}. Give arrays with the {axis} first.")
    return lengths.pop()[0]


def count(tree: PyTree) -> int:
    return jax.tree.leaves(tree)[0].shape[0]


def take(tree: PyTree, places: Any) -> PyTree:
    return jax.tree.map(lambda leaf: leaf[places], tree)


def take_padded(tree: PyTree, start: int, size: int) -> PyTree:
    """`size` members. The last one fills a short chunk, so that one program serves all chunks."""
    members = count(tree)
    if start + size <= members:
        return take(tree, slice(start, start + size))
    return take(tree, np.minimum(np.arange(start, start + size), members - 1))


def put(tree: PyTree, places: Any, values: PyTree) -> None:
    for whole, part in zip(jax.tree.leaves(tree), jax.tree.leaves(values), strict=True):
        whole[places] = part


def finite_rows(tree: PyTree) -> np.ndarray:
    flags = [np.isfinite(leaf) for leaf in jax.tree.leaves(tree) if not is_key(leaf)]
    return np.all([each.all(axis=tuple(range(1, each.ndim))) for each in flags], axis=0)


def shapes_of(tree: PyTree) -> PyTree:
    """Shapes and dtypes alone, without the devices."""
    types = jax.tree.map(jax.typeof, tree)
    return jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), types)


def plain_leaves(tree: PyTree) -> list:
    """The leaves, with keys as their integers: what NumPy and a file can hold."""
    return [jax.random.key_data(leaf) if is_key(leaf) else leaf for leaf in jax.tree.leaves(tree)]


def leaf_names(tree: PyTree) -> list[str]:
    """The path of each leaf, as in ``params/Dense_0/kernel``."""

    def part(key: Any) -> str:
        return jax.tree_util.keystr((key,), simple=True).replace("%", "%25").replace("/", "%2F")

    return ["/".join(map(part, path)) for path, _ in jax.tree.leaves_with_path(tree)]


def rebuilt(like: PyTree, leaves: Sequence) -> PyTree:
    """Undo `plain_leaves`, for a tree of the structure of `like`."""
    old, structure = jax.tree.flatten(like)
    new = [
        jax.random.wrap_key_data(leaf, impl=_generator(same)) if is_key(same) else leaf
        for same, leaf in zip(old, leaves, strict=True)
    ]
    return jax.tree.unflatten(structure, new)


def _generator(key: Any) -> Any:
    found = []
    jax.eval_shape(lambda traced: found.append(jax.random.key_impl(traced)), key)
    return found[0]


def is_key(leaf: Any) -> bool:
    is_jax = isinstance(leaf, jax.Array | jax.ShapeDtypeStruct)
    return is_jax and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def threefry(key: jax.Array) -> jax.Array:
    """`key` as one of JAX's default generator. Under `vmap`, ``rbg`` reads only the first key."""
    is_raw = getattr(key, "dtype", None) == np.uint32 and key.ndim == 1
    if not (is_raw or (is_key(key) and key.ndim == 0)):
        raise InputError("The key is not a single JAX key. Make one with jax.random.key(seed).")
    words = key if is_raw else jax.random.key_data(key)
    key = jax.random.wrap_key_data(words[:2] if len(words) > 2 else words, impl="threefry2x32")
    for index in range(2, len(words)):
        key = jax.random.fold_in(key, words[index])
    return key
