"""Apply operators on pairs and triples to the vectors of one space, on several threads."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from nucjax.nuclide import Nuclide
from nucjax.solver.mscheme.basis.orbitals import fewest_quanta
from nucjax.solver.mscheme.basis.space import Space
from nucjax.solver.mscheme.compiled import in_threads, threads_for
from nucjax.solver.mscheme.product.clusters import Cluster
from nucjax.solver.mscheme.product.matrix import Operator
from nucjax.solver.mscheme.product.sweeps import Sweep, plan_sweeps
from nucjax.solver.mscheme.product.tiles import Workspace, add_tiles, most_rows


def most_quanta(nuclide: Nuclide, nmax: int, nucleons: int) -> int:
    """What is left for a cluster of so many `nucleons` beside spectators in the lowest orbitals."""
    (Z, N), splits = nuclide, range(nucleons + 1)
    spectators = (fewest_quanta(Z - k) + fewest_quanta(N - nucleons + k) for k in splits)
    return fewest_quanta(Z) + fewest_quanta(N) + nmax - min(spectators)


class Product:
    """Each thread takes every n-th tile and sums in a vector of its own, so results repeat."""

    def __init__(self, space: Space, threads: int) -> None:
        self.space, self.threads = space, threads_for(space.length, threads)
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
        spares = np.empty((threads - 1, len(out)), np.float32)
        sums = [out, *spares]

        def add_share(thread: int) -> None:
            total = sums[thread]
            for excitation, shell in self.space.shells.items():
                if thread:
                    total[shell] = 0
                else:
                    np.multiply(vector[shell], np.float32(diagonal(excitation)), out=total[shell])
            for term, (sweeps, workspaces) in zip(terms, plans, strict=True):
                for turn, (protons, sweep) in enumerate(sweeps, thread):
                    matrix, work = term.matrices[protons], workspaces[thread]
                    add_tiles(sweep, matrix, work, vector, total, turn % threads, threads)

        def add_up(thread: int) -> None:
            part = slice(len(out) * thread // threads, len(out) * (thread + 1) // threads)
            for spare in spares:
                out[part] += spare[part]

        in_threads(add_share, threads)
        in_threads(add_up, threads)
        in_threads(partial(self.space.symmetrise, out, parts=threads), threads)


def _plan(
    space: Space, threads: int, cluster: Cluster
) -> tuple[list[tuple[int, Sweep]], list[Workspace]]:
    sweeps = [*plan_sweeps(space, cluster)]
    subsets = max((len(sweep.lanes.shift) for _, sweep in sweeps), default=0)
    allocate = partial(Workspace.allocate, subsets, space.quanta, cluster.size.max())
    bare = allocate(rows=0)
    rows = max((most_rows(sweep, bare) for _, sweep in sweeps), default=0)
    return sweeps, [allocate(rows) for _ in range(threads)]
