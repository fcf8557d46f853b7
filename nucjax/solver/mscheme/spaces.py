"""The model spaces of one nucleus, with the tables that no force or frequency changes."""

from collections.abc import Callable, Mapping
from functools import cache, partial

import numpy as np
from threadpoolctl import threadpool_limits

from nucjax.nuclide import Nuclide
from nucjax.solver.basis.channel import Channel
from nucjax.solver.mscheme.basis.orbitals import Orbitals
from nucjax.solver.mscheme.basis.space import PROTONS, Determinants, Space
from nucjax.solver.mscheme.compiled import map_in_threads
from nucjax.solver.mscheme.product.clusters import Cluster
from nucjax.solver.mscheme.product.matrix import Matrix, Operator, multiplied_out
from nucjax.solver.mscheme.product.one_body import OneBody, add_one_body, species_matrix
from nucjax.solver.mscheme.product.pairs import Pairs
from nucjax.solver.mscheme.product.product import Product, Spares, most_quanta
from nucjax.solver.mscheme.product.triples import Triples
from nucjax.solver.three_body.basis import Sector
from nucjax.solver.three_body.flow import ThreeBodyForce


class Spaces:
    """Those at Nmax = `nmax`, `nmax` - 2 and so on, with M = 0 or 1/2. Each is built on first use.

    Attributes:
        has_room: As in `MemoryPlan`.
        sizes: Those Nmax, rising.
        isospin: The pair operator 2 t1.t2.
        relative_quanta: The pair operator (2 / A) (2 n + l): all quanta but the centre of mass's.
    """

    def __init__(self, nuclide: Nuclide, nmax: int, threads: int) -> None:
        self.nuclide, self.threads, self.has_room = nuclide, threads, False
        self.sizes = range(nmax % 2, nmax + 1, 2)
        self.signatures = (0,) if nuclide.A % 2 else (1, -1)
        self.pairs = Pairs(most_quanta(nuclide, nmax, 2))
        self._determinants = determinants = cache(lambda *key: Determinants(nuclide, *key))
        self._products: dict[tuple[int, int], Product] = {}
        self._spares = Spares()
        self._raised = cache(lambda nmax: Space(determinants(nmax, nuclide.A % 2 + 2)))
        self._matrices = cache(species_matrix)
        self._triples = cache(partial(Triples, most_quanta(nuclide, nmax, 3)))

        def isospin(channel: Channel, _: str) -> np.ndarray:
            return np.eye(len(self.quanta_in(channel))) * (2 * channel.t - 1.5)

        self.isospin = self.pair_operator(isospin)
        self.relative_quanta = self.pair_operator(
            lambda channel, _: np.diag(2 / nuclide.A * self.quanta_in(channel))
        )

    def pair_operator(self, in_channel: Callable[[Channel, str], np.ndarray]) -> Operator:
        """From its matrix between `channel.states(pairs.quanta)`, for each channel and charge."""
        each = self.pairs.matrices(in_channel)
        return Operator(self.pairs, self._multiplied_out(self.pairs, each))

    def triple_operator(self, force: ThreeBodyForce, hw: float) -> Operator:
        triples = self._triples(force.largest_j)

        def apply(sector: Sector, columns: np.ndarray) -> np.ndarray:
            terms = force.terms(sector, hw, triples.quanta)
            return sum((term(columns) for term in terms), np.zeros(columns.shape))

        # The first use of a force runs its flow, whose matrices are large enough to share.
        with threadpool_limits(self.threads, "blas"):
            each = triples.matrices(apply)
        mixed, like = self._multiplied_out(triples, each)
        return Operator(triples, [like, mixed, mixed, like])

    def _multiplied_out(self, cluster: Cluster, each: list[np.ndarray]) -> list[Matrix]:
        return map_in_threads(partial(multiplied_out, cluster), each, self.threads)

    def quanta_in(self, channel: Channel) -> np.ndarray:
        n, l = channel.states(self.pairs.quanta)
        return 2 * n + l

    def product(self, nmax: int, signature: int) -> Product:
        if (nmax, signature) not in self._products:
            space = Space(self._determinants(nmax, self.nuclide.A % 2), signature)
            self._products[nmax, signature] = Product(space, self.threads, self._spares)
        return self._products[nmax, signature]

    def one_body(
        self,
        operators: Mapping[int, OneBody],
        source: Space,
        vector: np.ndarray,
        target: Space | None = None,
    ) -> np.ndarray:
        """Apply an operator for the protons, the neutrons or each. It may lead to another space."""
        target = target or source
        out = np.zeros(target.length, np.float32)
        for kind, operator in operators.items() if target.length else ():
            shared = PROTONS if self.nuclide.Z == self.nuclide.N else kind
            matrix = self._matrices(target.determinants, shared, operator)
            add_one_body(matrix, kind, source, vector, target, out, self.threads)
        return out

    def raise_m(self, space: Space, vector: np.ndarray) -> tuple[Space, np.ndarray]:
        """The space with one more unit of M, and J+ times the `vector`."""
        target = self._raised(space.determinants.nmax)
        operators = dict.fromkeys(range(2), Orbitals.raising_j)
        return target, self.one_body(operators, space, vector, target)
