"""Model files: one .npz, without pickles, that holds the weights and a JSON record."""

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from nucjax.errors import InputError

FORMAT_VERSION = 1
LARGEST_MODEL_BYTES = 4 * 2**30


class StoredModel(NamedTuple):
    params: dict[str, Any]
    record: dict[str, Any]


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
        version = record["format_version"]
        params = unflatten_dict(arrays, sep="/")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the model's path.") from error
    except (zipfile.BadZipFile, zlib.error, ValueError, KeyError, TypeError, EOFError) as error:
        raise InputError(
            f"{path} is damaged, or is not a nucjax model file. Make one with `nucjax train`."
        ) from error
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this nucjax reads version "
            f"{FORMAT_VERSION}. Upgrade nucjax."
        )
    return StoredModel(params, record)
