"""Sums over long float32 vectors, each in one pass through memory and on several threads.

Scalar products add short runs into float64: a plain float32 sum of 10^7 terms is off by 10^-3.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nucjax.solver.mscheme.compiled import compiled, in_threads, inlined, kernel, threads_for

_RUN = 1024


class Vectors:
    """The rows of several arrays of one shape, numbered in turn. Each array can be freed alone."""

    def __init__(self, arrays: Sequence[np.ndarray], threads: int) -> None:
        self._arrays, self._threads = tuple(arrays), threads

    def __getitem__(self, row: int) -> np.ndarray:
        array, index = divmod(row, len(self._arrays[0]))
        return self._arrays[array][index]

    def overlaps(self, left: np.ndarray, right: np.ndarray, part: slice) -> np.ndarray:
        """The scalar product of each row in `left` with the row at the same place in `right`."""
        return self._summed(_overlaps, part, left, right)

    def recombine(
        self, targets: np.ndarray, weights: np.ndarray, sources: np.ndarray, part: slice
    ) -> np.ndarray:
        """Set rows `targets` to `weights` @ rows `sources`. Return their squared norms."""
        weights = weights.astype(np.float32, "C")
        return self._summed(_recombine, part, targets, weights, sources)

    def _summed(self, work: Callable, part: slice, *arguments: Any) -> np.ndarray:
        threads = threads_for(part.stop - part.start, self._threads)
        edges = [part.start + (part.stop - part.start) * i // threads for i in range(threads + 1)]
        shares = in_threads(lambda i: work(self._arrays, *arguments, *edges[i : i + 2]), threads)
        return np.sum(shares, axis=0)


@kernel
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for start in range(0, len(a), _RUN):
        total += np.float64(_dot(a[start : start + _RUN], b[start : start + _RUN]))
    return total


@inlined
def _dot(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled
def _run(arrays: tuple[np.ndarray, ...], row: int, start: int, stop: int) -> np.ndarray:
    array, index = divmod(row, len(arrays[0]))
    return arrays[array][index, start : min(start + _RUN, stop)]


@compiled
def _overlaps(
    arrays: tuple[np.ndarray, ...], left: np.ndarray, right: np.ndarray, first: int, stop: int
) -> np.ndarray:
    totals = np.zeros(len(left))
    for start in range(first, stop, _RUN):
        for i in range(len(left)):
            totals[i] += _dot(
                _run(arrays, left[i], start, stop), _run(arrays, right[i], start, stop)
            )
    return totals


@compiled
def _recombine(
    arrays: tuple[np.ndarray, ...],
    targets: np.ndarray,
    weights: np.ndarray,
    sources: np.ndarray,
    first: int,
    stop: int,
) -> np.ndarray:
    drafts, norms = np.empty((len(targets), _RUN), np.float32), np.zeros(len(targets))
    for start in range(first, stop, _RUN):
        drafts[:] = 0
        for i in range(len(targets)):
            for j in range(len(sources)):
                if weights[i, j]:
                    weight, source = weights[i, j], _run(arrays, sources[j], start, stop)
                    for k in range(len(source)):
                        drafts[i, k] += weight * source[k]
        for i in range(len(targets)):
            target = _run(arrays, targets[i], start, stop)
            for k in range(len(target)):
                target[k] = drafts[i, k]
            norms[i] += _dot(target, target)
    return norms
