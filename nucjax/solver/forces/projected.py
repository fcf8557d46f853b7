"""Forces that are finite matrices in one oscillator basis, as JISP16 and Daejeon16 are."""

from dataclasses import dataclass

import numpy as np

from nucjax.solver.basis import oscillator
from nucjax.solver.basis.channel import Channel
from nucjax.solver.basis.quadrature import gauss_legendre
from nucjax.solver.constants import E_SQUARED
from nucjax.solver.forces import srg
from nucjax.solver.forces.chiral import ChiralForce


@dataclass(frozen=True)
class ProjectedForce:
    """The force `source`, evolved to `alpha` and cut to 2n + l <= `quanta` at the energy `hw`."""

    source: ChiralForce
    alpha: float
    hw: float
    quanta: int
    coulomb = True
    hbar2_over_m = ChiralForce.hbar2_over_m
    e_squared = E_SQUARED
    largest_momentum = ChiralForce.largest_momentum
    largest_j = 4

    @property
    def name(self) -> str:
        return f"{self.source.name}-srg{self.alpha:g}-hw{self.hw:g}-n{self.quanta}"

    def in_momentum(self, channel: Channel, charge: str, k: np.ndarray) -> np.ndarray:
        """V(k', k) in MeV fm^3 for momenta in fm^-1, with one block for each wave. No Coulomb."""
        n, l = channel.states(self.quanta)

        def functions(k: np.ndarray) -> np.ndarray:
            each = oscillator.radial_in_momentum(n, l, k, np.sqrt(2 * self.hbar2_over_m / self.hw))
            return np.hstack([each * (l == wave)[:, None] for wave in channel.waves])

        mesh = gauss_legendre(100, 0, self.largest_momentum)
        bare = self.source.in_momentum(channel, charge, mesh.points)
        evolved = srg.evolve_on_mesh(bare, mesh, self.hbar2_over_m, self.alpha)
        overlap = functions(mesh.points) * np.tile(mesh.radial_measure, len(channel.waves))
        return functions(k).T @ (overlap @ evolved @ overlap.T) @ functions(k)
