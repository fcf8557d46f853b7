"""How numba compiles the inner loops, and how threads share them."""

import gzip
import os
import pickle
import sys
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import caching, serialize

from nucjax.files import written_whole
from nucjax.solver.cache import fingerprint

Job = TypeVar("Job")
Result = TypeVar("Result")

_STATES_PER_THREAD = 25_000
# Numba would notice a change in a function's own file, but not in those that it calls.
_FOLDER = Path(__file__).parent
_SOURCES = [*sorted(_FOLDER.glob("*/*.py")), _FOLDER / "vectors.py", Path(__file__)]
_VERSION = fingerprint(*map(Path.read_bytes, _SOURCES))


class _MachineCode(caching.FunctionCache):
    """Numba's cache, but with checked files and no index, so that a fault only costs time."""

    def __init__(self, function: Callable) -> None:
        super().__init__(function)
        self._cache_file: Any = self
        self._name = function.__name__

    def load(self, key: tuple) -> Any:
        with suppress(OSError, EOFError, zlib.error):
            return pickle.loads(gzip.decompress(self._path(key).read_bytes()))

    def save(self, key: tuple, code: Any) -> None:
        with written_whole(self._path(key)) as draft:
            draft.write_bytes(gzip.compress(serialize.dumps(code), 1))

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)

    def _path(self, key: tuple) -> Path:
        version = fingerprint(_VERSION, numba.__version__, sys.version, repr(key))
        return Path(self.cache_path, f"{self._name}-{version}.gz")


def compiled(function: Callable, **options: Any) -> Any:
    """Compile on first use, and keep the machine code on disk where a folder can be written."""
    dispatcher: Any = numba.njit(
        function, nogil=True, fastmath=True, error_model="numpy", **options
    )
    with suppress(RuntimeError):
        dispatcher._cache = _MachineCode(function)
    return dispatcher


# For loops that allocate nothing: without reference counts, an array argument costs no atomic step.
kernel = partial(compiled, _nrt=False)
inlined = partial(kernel, forceinline=True)


def cores() -> int:
    """The cores that this process may use, or the number that `NUMBA_NUM_THREADS` gives."""
    return vars(numba.config)["NUMBA_NUM_THREADS"]


def threads_for(states: int, most: int) -> int:
    """As many threads as so many basis states keep busy."""
    return max(1, min(most, states // _STATES_PER_THREAD))


def in_threads(work: Callable[[int], Result], threads: int) -> list[Result]:
    """Return `work(0)`, `work(1)` and so on, each from a thread of its own."""
    if threads == 1:
        return [work(0)]
    others = _pool(threads - 1, os.getpid()).map(work, range(1, threads))
    return [work(0), *others]


def map_in_threads(
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int
) -> list[Result]:
    """For jobs of unequal length: each goes to the next of so many `threads` that is free."""
    return [*(_pool(threads, os.getpid()).map if threads > 1 else map)(work, jobs)]


@cache
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """A solve makes thousands of short calls. A forked process lacks its parent's threads."""
    return ThreadPoolExecutor(threads)
