"""The model spaces of one nucleus, with the tables that no force or frequency changes."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from nucjax.nuclide import Nuclide
from nucjax.solver.basis.channel import Channel
from nucjax.solver.mscheme.basis.orbitals import Orbitals
from nucjax.solver.mscheme.basis.space import PROTONS, Determinants, Space
from nucjax.solver.mscheme.product.one_body import OneBody, add_one_body, species_matrix
from nucjax.solver.mscheme.product.pair_matrix import pair_operator
from nucjax.solver.mscheme.product.pairs import Pairs
from nucjax.solver.mscheme.product.product import Product, most_pair_quanta


class Spaces:
    """Those at Nmax = `nmax`, `nmax` - 2 and so on, with M = 0 or 1/2. Each is built on first use.

    Attributes:
        sizes: Those Nmax, rising.
        isospin: The pair operator 2 t1.t2.
        relative_quanta: The pair operator (2 / A) (2 n + l): all quanta but the centre of mass's.
    """

    def __init__(self, nuclide: Nuclide, nmax: int, threads: int) -> None:
        self.nuclide, self.threads = nuclide, threads
        self.sizes = range(nmax % 2, nmax + 1, 2)
        self.signatures = (0,) if nuclide.A % 2 else (1, -1)
        self.pairs = Pairs(most_pair_quanta(nuclide, nmax))
        self._determinants = determinants = cache(lambda *key: Determinants(nuclide, *key))
        self._products: dict[tuple[int, int], Product] = {}
        self._raised = cache(lambda nmax: Space(determinants(nmax, nuclide.A % 2 + 2)))
        self._matrices = cache(species_matrix)

        def isospin(channel: Channel, _: str) -> np.ndarray:
            return np.eye(len(self.quanta_in(channel))) * (2 * channel.t - 1.5)

        self.isospin = pair_operator(self.pairs, isospin)
        self.relative_quanta = pair_operator(
            self.pairs, lambda channel, _: np.diag(2 / nuclide.A * self.quanta_in(channel))
        )

    def quanta_in(self, channel: Channel) -> np.ndarray:
        n, l = channel.states(self.pairs.quanta)
        return 2 * n + l

    def product(self, nmax: int, signature: int) -> Product:
        if (nmax, signature) not in self._products:
            space = Space(self._determinants(nmax, self.nuclide.A % 2), signature)
            self._products[nmax, signature] = Product(space, self.pairs, self.threads)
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
