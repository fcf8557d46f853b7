"""Model files: one .npz, without pickles, that holds the weights and a JSON record."""

import json
import os
import zipfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from nucjax.errors import InputError

FORMAT_VERSION = 1
LARGEST_MODEL_BYTES = 4 * 2**30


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
    """Write a model file. An interruption leaves the file that was there."""
    record = json.dumps({"format_version": FORMAT_VERSION, **model.record})
    arrays: dict[str, Any] = flatten_dict(model.params, sep="/")
    partial = Path(f"{path}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            np.savez(file, record=np.array(record), **arrays)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load_model(path: str | Path) -> StoredModel:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        if size > LARGEST_MODEL_BYTES:
            raise ValueError("larger than any model")
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        record = json.loads(str(arrays.pop("record")))
        format_version = record["format_version"]
        params = unflatten_dict(arrays, sep="/")
        if not all(x.dtype.kind in "biuf" and np.isfinite(x).all() for x in arrays.values()):
            raise ValueError("weights that are not numbers")
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}. Check the model's path.") from error
    except Exception as error:  # a damaged file can fail anywhere in the zip, NumPy or JSON reader
        raise InputError(
            f"{path} is damaged, or is not a nucjax model file. Make one with `nucjax train`."
        ) from error
    if format_version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {format_version}, and this nucjax reads version "
            f"{FORMAT_VERSION}. Upgrade nucjax."
        )
    return StoredModel(params, record)


def weights_fit(module: nn.Module, inputs: int, params: dict[str, Any], members: int) -> bool:
    """Whether `params` are variables of `members` copies of `module`."""
    one = jax.eval_shape(module.init, jax.random.key(0), np.zeros((1, inputs), np.float32))
    expected = jax.tree.map(lambda leaf: (members, *leaf.shape), one)
    return members > 0 and jax.tree.map(np.shape, params) == expected
