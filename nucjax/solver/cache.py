"""Arrays that are dear to compute, kept between runs in the user's cache folder."""

import json
import os
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from hashlib import sha256
from pathlib import Path
from typing import ParamSpec

import numpy as np
from platformdirs import user_cache_path

from nucjax.files import written_whole

Arguments = ParamSpec("Arguments")

# Raise this with any change to what a cached function returns.
_FORMAT = 3
# Digits beyond these vary with the number of threads.
_DECIMALS = 9


def cache_folder() -> Path:
    """The platform's cache folder for nucjax, or the one that `NUCJAX_CACHE` names."""
    return Path(os.environ.get("NUCJAX_CACHE") or user_cache_path("nucjax", appauthor=False))


def fingerprint(*values: object) -> str:
    """A file name that stands for numbers, text, bytes, arrays and collections of them.

    Any other object is refused: its fields would not show a change to its code. So a force enters
    by its matrix elements.
    """
    return sha256(json.dumps((_FORMAT, values), default=_as_data).encode()).hexdigest()[:32]


def _as_data(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.shape, (value.round(_DECIMALS) + 0.0).tobytes()
    if isinstance(value, bytes):
        return sha256(value).hexdigest()
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"{value!r} is not plain data, so it cannot identify a cached result.")


def on_disk(compute: Callable[Arguments, np.ndarray]) -> Callable[Arguments, np.ndarray]:
    """Keep each result in a file named by the `fingerprint` of the arguments.

    A damaged file is computed again, and a folder that cannot be written only costs time.
    """

    @wraps(compute)
    def load_or_compute(*args: Arguments.args, **kwargs: Arguments.kwargs) -> np.ndarray:
        path = cache_folder() / compute.__name__.strip("_") / f"{fingerprint(args, kwargs)}.npz"
        damage = (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile)
        with suppress(*damage), path.open("rb") as file, np.load(file) as stored:
            return stored["array"]
        array = compute(*args, **kwargs)
        with suppress(OSError), written_whole(path) as draft:
            np.savez(draft, array=array)
        return array

    return load_or_compute
