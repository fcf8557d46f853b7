"""Arrays that are dear to compute, kept between runs in the user's cache folder."""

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
_FORMAT = 1


def cache_folder() -> Path:
    """The platform's cache folder for nucjax, or the one that `NUCJAX_CACHE` names."""
    return Path(os.environ.get("NUCJAX_CACHE") or user_cache_path("nucjax", appauthor=False))


def on_disk(compute: Callable[Arguments, np.ndarray]) -> Callable[Arguments, np.ndarray]:
    """Keep each result in a file named after the arguments, whose `repr` must identify them.

    A damaged file is computed again, and a folder that cannot be written only costs time.
    """

    @wraps(compute)
    def load_or_compute(*args: Arguments.args, **kwargs: Arguments.kwargs) -> np.ndarray:
        key = sha256(repr((_FORMAT, args, kwargs)).encode()).hexdigest()[:32]
        path = cache_folder() / compute.__name__.strip("_") / f"{key}.npz"
        damage = (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile)
        with suppress(*damage), path.open("rb") as file, np.load(file) as stored:
            return stored["array"]
        array = compute(*args, **kwargs)
        with suppress(OSError), written_whole(path) as draft:
            np.savez(draft, array=array)
        return array

    return load_or_compute
