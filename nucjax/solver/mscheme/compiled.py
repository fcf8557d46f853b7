"""How numba compiles the inner loops, and how threads share them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numba

from nucjax.solver.cache import fingerprint

Result = TypeVar("Result")

_STATES_PER_THREAD = 25_000
_SOURCES = sorted(Path(__file__).parent.glob("**/*.py"))
_VERSION = fingerprint(*map(Path.read_bytes, _SOURCES))[:8]


def compiled(function: Callable, **options: Any) -> Any:
    """Compile on first use, and keep the machine code on disk where a folder can be written."""
    # Numba would notice a change in the function's own file, but not in those that it calls.
    function.__qualname__ += f"_{_VERSION}"
    dispatcher = numba.njit(function, nogil=True, fastmath=True, error_model="numpy", **options)
    with suppress(RuntimeError):
        dispatcher.enable_caching()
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
    with ThreadPoolExecutor(threads - 1) as pool:
        others = pool.map(work, range(1, threads))
        return [work(0), *others]
