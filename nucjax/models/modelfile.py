"""Model files: one .npz, without pickles, that holds the weights and a JSON record.

Reading one needs no JAX.
"""

import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nucjax import memory
from nucjax.errors import InputError, LibraryError
from nucjax.files import written_whole

if TYPE_CHECKING:
    import flax.linen as nn

FORMAT_VERSION = 1
LARGEST_MODEL_BYTES = 4 * 2**30
_LARGEST_HEADER_BYTES = 1024  # of an array
# The record's own entry, and the names that `np.savez` keeps for itself.
_RESERVED = ("record", "file", "allow_pickle")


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
    this_format = {"format_version": FORMAT_VERSION}
    try:
        record = np.array(json.dumps(this_format | model.record | this_format))
        arrays: dict[str, Any] = dict(_entries(model.params))
        if reserved := set(arrays) & set(_RESERVED):
            raise ValueError(f"no weights may be called {reserved.pop()}")
        _checked_params(arrays)
        _check_size(_stored_bytes([record, *arrays.values()]))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{path} was not written, as it could not be opened again: {error}. Correct the model."
        ) from error
    with written_whole(path) as draft, draft.open("wb") as file:
        np.savez(file, record=record, **arrays)


def read_model(path: str | Path) -> StoredModel:
    record = read_record(path)
    with _opened(path) as file:
        return StoredModel(_checked_params({x: file[x] for x in file if x != "record"}), record)


def read_record(path: str | Path) -> dict[str, Any]:
    with _opened(path) as file:
        record = json.loads(str(file["record"]))
        format_version = record["format_version"]
    if format_version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {format_version}, and this nucjax reads version "
            f"{FORMAT_VERSION}. Upgrade nucjax."
        )
    return record


def bytes_with_members(path: str | Path, members: int | None) -> int:
    """How large a model file like this one is with another number of members."""
    params, record = read_model(path)
    arrays, own = [array for _, array in _entries(params)], record["members"]
    each = sum(array[0].nbytes for array in arrays if array.shape[:1] == (own,))
    return _stored_bytes([np.array(json.dumps(record)), *arrays]) + each * ((members or own) - own)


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


@contextmanager
def _opened(path: str | Path) -> Iterator[np.lib.npyio.NpzFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        _check_size(size)
        memory.check_fits(size, f"The model in {path}", "Open it where more memory is free.")
        with np.load(path, allow_pickle=False) as file:
            yield file
    except (InputError, ImportError):
        raise
    except MemoryError as error:
        raise InputError(
            f"The arrays that {path} lists do not fit in memory. Open it where more is free."
        ) from error
    except Exception as error:  # a damaged file can fail anywhere in the zip, NumPy or JSON reader
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"{path}: {error.strerror}. Check the model's path.") from error
        raise InputError(
            f"{path} is damaged, or is not a nucjax model file. Make one with `nucjax train`."
        ) from error


def _entries(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in tree.items():
        if isinstance(value, Mapping):
            yield from _entries(value, f"{prefix}{name}/")
        else:
            yield f"{prefix}{name}", np.asarray(value)


def _checked_params(arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """The tree of a file's entries. Saving and loading both pass through here."""
    tree: dict[str, Any] = {}
    for entry, array in arrays.items():
        if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
            raise ValueError(f"{entry} holds other values than finite numbers of NumPy's own types")
        *branches, leaf = entry.split("/")
        node = tree
        for branch in branches:
            if not isinstance(node := node.setdefault(branch, {}), dict):
                raise ValueError(f"{entry} lies inside another array")
        node[leaf] = array
    return tree


def _stored_bytes(arrays: Sequence[np.ndarray]) -> int:
    return sum(array.nbytes + _LARGEST_HEADER_BYTES for array in arrays)


def _check_size(size: int) -> None:
    if size > LARGEST_MODEL_BYTES:
        raise ValueError(f"it is larger than {LARGEST_MODEL_BYTES / 2**30:g} GiB")
