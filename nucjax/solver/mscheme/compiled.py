"""How numba compiles the inner loops, and how threads share them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba

Result = TypeVar("Result")

# Numba keeps the machine code on disk. It notices a change only in a function's own file, so
# delete the package's *.nbi files after editing a function that another file calls.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
compiled = numba.njit(cache=True, **_OPTIONS)
# For loops that allocate nothing: without reference counts, an array argument costs no atomic step.
_UNCOUNTED: dict[str, Any] = _OPTIONS | {"_nrt": False}
kernel = numba.njit(cache=True, **_UNCOUNTED)
inlined = numba.njit(forceinline=True, **_UNCOUNTED)

_STATES_PER_THREAD = 25_000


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
