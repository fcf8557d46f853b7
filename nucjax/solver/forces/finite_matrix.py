"""Forces that are finite matrices in one oscillator basis, and zero outside it."""

import lzma
from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.resources import files
from io import BytesIO

import numpy as np

from nucjax.solver.basis.channel import Channel
from nucjax.solver.basis.quadrature import gauss_legendre
from nucjax.solver.constants import HBARC
from nucjax.solver.forces import srg
from nucjax.solver.forces.momentum import MomentumForce, states_in_momentum, states_on_mesh


class FiniteMatrixForce(MomentumForce):
    """A force between the states with 2n + l <= `quanta` of the oscillator energy `hw` in MeV."""

    hw: float
    quanta: int

    @abstractmethod
    def matrix(self, channel: Channel, charge: str) -> np.ndarray:
        """V in MeV between `channel.states(self.quanta)`."""

    @property
    def length(self) -> float:
        return float(np.sqrt(2 * self.hbar2_over_m / self.hw))

    def in_momentum(self, channel: Channel, charge: str, k: np.ndarray) -> np.ndarray:
        functions = states_in_momentum(channel, self.quanta, self.length, k)
        return functions.T @ self.matrix(channel, charge) @ functions


class ListedForce(FiniteMatrixForce):
    """Its elements are listed, for radial functions that are positive near the origin."""

    hbar2_over_m = HBARC**2 / 938.92

    @abstractmethod
    def listed(self, channel: Channel, charge: str) -> np.ndarray:
        """Rows of l1, n1, l2, n2 and the value in MeV. One triangle suffices, and the rest is 0."""

    def between_states(
        self, channel: Channel, charge: str, alpha: float, length: float, quanta: int
    ) -> np.ndarray:
        # One flow serves the charges that share a matrix, and keeps them equal.
        is_shared = np.array_equal(self.listed(channel, charge), self.listed(channel, "np"))
        return super().between_states(channel, "np" if is_shared else charge, alpha, length, quanta)

    def matrix(self, channel: Channel, charge: str) -> np.ndarray:
        rows, (n, l) = self.listed(channel, charge), channel.states(self.quanta)
        l1, n1, l2, n2 = rows[:, :-1].T.astype(int)
        place = np.zeros((max(channel.waves) + 1, self.quanta // 2 + 1), int)
        place[l, n] = np.arange(len(n))
        matrix = np.zeros((len(n), len(n)))
        bra, ket = np.sort([place[l1, n1], place[l2, n2]], axis=0)
        matrix[bra, ket] = matrix[ket, bra] = rows[:, -1]
        return matrix


@dataclass(frozen=True)
class TabulatedForce(ListedForce):
    """A published, charge-independent matrix.

    Attributes:
        table: An xz-compressed CSV file with the columns s, j, l1, n1, l2, n2 and the value in MeV.
    """

    name: str
    hw: float
    quanta: int
    table: bytes = field(repr=False)
    largest_j: int
    largest_momentum = 8.0

    def listed(self, channel: Channel, charge: str) -> np.ndarray:
        s, j, l1 = self._rows[:, :3].T
        return self._rows[(s == channel.s) & (j == channel.j) & np.isin(l1, channel.waves), 2:]

    @cached_property
    def _rows(self) -> np.ndarray:
        return np.loadtxt(BytesIO(lzma.decompress(self.table)), delimiter=",", skiprows=1)


@cache
def tabulated_forces() -> list[TabulatedForce]:
    """Daejeon16, Phys. Lett. B 761, 87, and JISP16, Phys. Lett. B 644, 33, by Shirokov et al."""
    tables = files("nucjax.solver.forces") / "tables"
    return [
        TabulatedForce(name, hw, quanta, (tables / f"{name}.csv.xz").read_bytes(), largest_j)
        for name, hw, quanta, largest_j in (("daejeon16", 25.0, 61, 6), ("jisp16", 40.0, 9, 4))
    ]


@dataclass(frozen=True)
class ProjectedForce(FiniteMatrixForce):
    """The force `source`, evolved to `alpha` and then cut to a finite matrix."""

    name: str
    source: MomentumForce
    alpha: float
    hw: float
    quanta: int
    largest_j = 4

    def matrix(self, channel: Channel, charge: str) -> np.ndarray:
        mesh = gauss_legendre(self.source.fewest_momenta, 0, self.source.largest_momentum)
        bare = self.source.in_momentum(channel, charge, mesh.points)
        overlap = states_on_mesh(channel, self.quanta, self.length, mesh)
        return overlap @ srg.evolve_on_mesh(bare, mesh, self.hbar2_over_m, self.alpha) @ overlap.T
