"""Apply operators on pairs and triples to the vectors of one space, on several threads."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import pairwise

import numpy as np

from nucjax.nuclide import Nuclide
from nucjax.solver.mscheme.basis.orbitals import fewest_quanta
from nucjax.solver.mscheme.basis.space import Space
from nucjax.solver.mscheme.compiled import in_threads, map_in_threads, threads_for
from nucjax.solver.mscheme.product.clusters import Cluster
from nucjax.solver.mscheme.product.matrix import Operator
from nucjax.solver.mscheme.product.sweeps import Sweep, plan_sweeps
from nucjax.solver.mscheme.product.tiles import Workspace, add_tiles, count_rows

_RUNS_PER_THREAD = 128


def most_quanta(nuclide: Nuclide, nmax: int, nucleons: int) -> int:
    """What is left for a cluster of so many `nucleons` beside spectators in the lowest orbitals."""
    (Z, N), splits = nuclide, range(nucleons + 1)
    spectators = (fewest_quanta(Z - k) + fewest_quanta(N - nucleons + k) for k in splits)
    return fewest_quanta(Z) + fewest_quanta(N) + nmax - min(spectators)


class Spares:
    """The sums of all threads but the first. They are kept, as fresh memory is slow to touch."""

    def __init__(self) -> None:
        self._numbers = np.empty(0, np.float32)

    def rows(self, count: int, length: int) -> np.ndarray:
        if len(self._numbers) < count * length:
            self._numbers = np.empty(count * length, np.float32)
        return self._numbers[: count * length].reshape(count, length)


class Product:
    """Each thread sums a fixed share of the tiles in a vector of its own, so results repeat."""

    def __init__(self, space: Space, threads: int, spares: Spares) -> None:
        self.space, self.threads, self._spares = space, threads_for(space.length, threads), spares
        self._plan = cache(partial(_plan, space, self.threads))

    def __call__(
        self,
        terms: Sequence[Operator],
        diagonal: Callable[[int], float],
        vector: np.ndarray,
        out: np.ndarray,
    ) -> None:
        """out = (sum of the `terms` + `diagonal` of the excitation quanta) vector"""
        threads, plans = self.threads, [self._plan(term.cluster) for term in terms]
        spares = self._spares.rows(threads - 1, len(out))
        sums = [out, *spares]

        def add_share(thread: int) -> None:
            total = sums[thread]
            for excitation, shell in self.space.shells.items():
                if thread:
                    total[shell] = 0
                else:
                    np.multiply(vector[shell], np.float32(diagonal(excitation)), out=total[shell])
            for term, plan in zip(terms, plans, strict=True):
                sweeps, work = plan[thread]
                for sweep in sweeps:
                    add_tiles(sweep, term.matrices[sweep.protons], work, vector, total)

        def add_up(thread: int) -> None:
            part = slice(len(out) * thread // threads, len(out) * (thread + 1) // threads)
            for spare in spares:
                out[part] += spare[part]

        in_threads(add_share, threads)
        in_threads(add_up, threads)
        in_threads(partial(self.space.symmetrise, out, parts=threads), threads)


def _plan(space: Space, threads: int, cluster: Cluster) -> list[tuple[list[Sweep], Workspace]]:
    """For each thread, the sweeps with its own tiles, and its scratch arrays."""
    sweeps = plan_sweeps(space, cluster, threads)
    subsets = max((len(sweep.lanes.shift) for sweep in sweeps), default=0)
    allocate = partial(Workspace.allocate, subsets, space.quanta, cluster.size.max())
    bounds = np.cumsum([0, *(len(sweep.tiles) for sweep in sweeps)])
    parts = [(x, slice(*ends)) for x, ends in zip(sweeps, pairwise(bounds), strict=True)]
    rows = np.empty(bounds[-1], np.int64)
    map_in_threads(lambda x: count_rows(x[0], allocate(rows=0), rows[x[1]]), parts, threads)
    # A tile's time grows about as this power of its rows.
    owners = _share_out(rows**1.5, threads)
    return [
        (
            [sweep._replace(tiles=sweep.tiles[owners[part] == thread]) for sweep, part in parts],
            allocate(rows[owners == thread].max(initial=0)),
        )
        for thread in range(threads)
    ]


def _share_out(costs: np.ndarray, threads: int) -> np.ndarray:
    """The thread of each tile. Neighbours stay together in runs, as they share lines of the cache.

    The dearest run goes first, each to the thread that has the least to do.
    """
    runs = (np.cumsum(costs) * _RUNS_PER_THREAD * threads // (costs.sum() + 1)).astype(int)
    totals = np.bincount(runs, costs)
    owners, loads = np.empty(len(totals), int), np.zeros(threads)
    for run in np.argsort(-totals, kind="stable"):
        owners[run] = loads.argmin()
        loads[owners[run]] += totals[run]
    return owners[runs]
