"""Model files: an `archive` of the weights, as nested dicts of finite numbers, and their record."""

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nucjax import archive
from nucjax.errors import InputError, LibraryError

if TYPE_CHECKING:
    import flax.linen as nn

# A record names the version that it needs. Only the default extrapolator has a second.
_FORMAT_VERSIONS = (1, 2)
LARGEST_MODEL_BYTES = 4 * 2**30
_LARGEST_HEADER_BYTES = 1024  # of an array

# The inputs and outputs of each dense layer, by its name.
Shapes = dict[str, tuple[int, int]]


class StoredModel(NamedTuple):
    params: dict[str, Any]
    record: dict[str, Any]


def provenance(model: str, data: Sequence[str] = (), **options: object) -> dict[str, Any]:
    """For a model's record: a command gives the same weights only with the same libraries."""
    words = [f"--{name} {value}" for name, value in options.items() if value is not None]
    words += [f"--data {file}" for file in data]
    return {
        "command": " ".join(["nucjax train", model, *words, f"--out {model}.npz"]),
        "versions": {name: version(name) for name in ("nucjax", "jax", "flax", "optax")},
    }


def save_model(path: str | Path, model: StoredModel) -> None:
    """Write a file that `read_model` opens. A refusal or an interruption leaves the old file."""
    named = model.record.get("format_version")
    this_format = {"format_version": named if named in _FORMAT_VERSIONS else _FORMAT_VERSIONS[0]}
    record = this_format | model.record | this_format
    try:
        # As views, so that an array in two places gets two entries.
        arrays = {entry: array.view() for entry, array in archive.flattened(model.params)}
        if reserved := set(arrays) & set(archive.RESERVED):
            raise ValueError(f"no weights may be called {reserved.pop()}")
        params = _checked(archive.nested(arrays))
        if _stored_bytes(params, record) > LARGEST_MODEL_BYTES:
            raise ValueError(f"it is larger than {LARGEST_MODEL_BYTES / 2**30:g} GiB")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{path} was not written, as it could not be opened again: {error}. Correct the model."
        ) from error
    archive.write(path, params, record)


def read_model(path: str | Path) -> StoredModel:
    record = read_record(path)
    with _opened(path) as file:
        return StoredModel(_checked(file.tree(record)), record)


def read_record(path: str | Path) -> dict[str, Any]:
    with _opened(path) as file:
        record = file.record()
        format_version = record["format_version"]
    if format_version not in _FORMAT_VERSIONS:
        raise InputError(
            f"{path} has format version {format_version}, and this nucjax reads up to "
            f"version {_FORMAT_VERSIONS[-1]}. Upgrade nucjax."
        )
    return record


def bytes_with_members(path: str | Path, members: int | None) -> int:
    """How large a model file like this one is with another number of members."""
    params, record = read_model(path)
    arrays, own = [array for _, array in archive.flattened(params)], record["members"]
    each = sum(array[0].nbytes for array in arrays if array.shape[:1] == (own,))
    return _stored_bytes(params, record) + each * ((members or own) - own)


def layers_fit(params: Any, shapes: Shapes, members: Any) -> bool:
    """Whether `params` are the variables of so many members with these layers, and no more."""
    expected = {
        name: {"kernel": (members, *shape), "bias": (members, shape[1])}
        for name, shape in shapes.items()
    }

    def outline(tree: Any) -> Any:
        return {x: outline(tree[x]) for x in tree} if isinstance(tree, dict) else np.shape(tree)

    return outline(params) == {"params": expected} and members > 0


def weights_fit(module: "nn.Module", inputs: int, params: Any, members: Any) -> bool:
    """Whether `params` are variables of `members` copies of `module`."""
    import jax

    try:
        one = jax.eval_shape(module.init, jax.random.key(0), np.zeros((1, inputs), np.float32))
    except Exception as error:  # no weight has been looked at, so the file is not to blame
        raise LibraryError(
            f"Flax {version('flax')} with JAX {version('jax')} cannot build the network "
            f"({type(error).__name__}: {error}). Install versions that go together: "
            "pip install --upgrade flax jax"
        ) from error
    expected = jax.tree.map(lambda leaf: (members, *leaf.shape), one)
    return isinstance(members, int) and members > 0 and jax.tree.map(np.shape, params) == expected


def _opened(path: str | Path) -> AbstractContextManager[archive.Archive]:
    cure = "Make one with `nucjax train`."
    return archive.opened(path, "model file", cure, LARGEST_MODEL_BYTES)


def _checked(params: dict[str, Any]) -> dict[str, Any]:
    """Saving and reading both pass through here."""
    for entry, array in archive.flattened(params):
        if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
            raise ValueError(f"{entry} holds other values than finite numbers of NumPy's own types")
    return params


def _stored_bytes(params: Mapping[str, Any], record: Mapping[str, Any]) -> int:
    arrays = [np.array(json.dumps(record)), *(array for _, array in archive.flattened(params))]
    return sum(array.nbytes + _LARGEST_HEADER_BYTES for array in arrays)
