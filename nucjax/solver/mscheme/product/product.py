"""Apply two-body operators to the vectors of one space, on several threads."""

from collections.abc import Callable
from functools import partial

import numpy as np

from nucjax.nuclide import Nuclide
from nucjax.solver.mscheme.basis.orbitals import fewest_quanta
from nucjax.solver.mscheme.basis.space import Space
from nucjax.solver.mscheme.compiled import in_threads, threads_for
from nucjax.solver.mscheme.product.pair_matrix import PairOperator
from nucjax.solver.mscheme.product.pairs import Pairs
from nucjax.solver.mscheme.product.panels import Workspace, most_rows
from nucjax.solver.mscheme.product.sweeps import plan_sweeps
from nucjax.solver.mscheme.product.tiles import add_tiles


def most_pair_quanta(nuclide: Nuclide, nmax: int) -> int:
    """What is left for a pair beside spectators in their lowest orbitals."""
    Z, N = nuclide
    spectators = (fewest_quanta(Z - k) + fewest_quanta(N - 2 + k) for k in range(3))
    return fewest_quanta(Z) + fewest_quanta(N) + nmax - min(spectators)


class Product:
    """Each thread takes every n-th tile and sums in a vector of its own, so results repeat."""

    def __init__(self, space: Space, pairs: Pairs, threads: int) -> None:
        self.space, self.threads = space, threads_for(space.length, threads)
        self._sweeps = [each for each in plan_sweeps(space, pairs) if len(each[1].tiles)]
        subsets = max((len(sweep.lanes.shift) for _, sweep in self._sweeps), default=0)
        allocate = partial(Workspace.allocate, subsets, space.quanta, pairs.size.max())
        bare = allocate(rows=0)
        rows = max((most_rows(sweep, bare) for _, sweep in self._sweeps), default=0)
        self._workspaces = [allocate(rows) for _ in range(self.threads)]

    def __call__(
        self,
        operator: PairOperator,
        diagonal: Callable[[int], float],
        vector: np.ndarray,
        out: np.ndarray,
    ) -> None:
        """out = (sum of `operator` over all pairs + `diagonal` of the excitation quanta) vector"""
        threads = self.threads
        spares = np.empty((threads - 1, len(out)), np.float32)
        sums = [out, *spares]

        def add_share(thread: int) -> None:
            total, work = sums[thread], self._workspaces[thread]
            for excitation, shell in self.space.shells.items():
                if thread:
                    total[shell] = 0
                else:
                    np.multiply(vector[shell], np.float32(diagonal(excitation)), out=total[shell])
            for turn, (charge, sweep) in enumerate(self._sweeps, thread):
                add_tiles(sweep, operator[charge], work, vector, total, turn % threads, threads)

        def add_up(thread: int) -> None:
            part = slice(len(out) * thread // threads, len(out) * (thread + 1) // threads)
            for spare in spares:
                out[part] += spare[part]

        in_threads(add_share, threads)
        in_threads(add_up, threads)
        in_threads(partial(self.space.symmetrise, out, parts=threads), threads)
