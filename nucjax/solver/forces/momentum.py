"""Forces given in momentum space, and their way through the SRG flow to oscillator states."""

from abc import abstractmethod
from functools import lru_cache

import numpy as np

from nucjax.solver.basis import oscillator
from nucjax.solver.basis.channel import Channel
from nucjax.solver.basis.quadrature import Mesh, gauss_legendre
from nucjax.solver.constants import HBARC, PAIR_MASS
from nucjax.solver.forces import srg
from nucjax.solver.forces.force import Force

_RANGE_FM = 20


class MomentumForce(Force):
    """A force that is given as V(k', k), as a frozen dataclass. Its SRG flow follows from that.

    Attributes:
        largest_momentum: Where V(k', k) has died out, in fm^-1.
        fewest_momenta: The size of a mesh that resolves it.
        largest_j: It is zero in higher waves.
    """

    # Together these converge 2H and 3H to 1e-6 MeV, with a regulator of up to 550 MeV on k.
    largest_momentum = 1200 / HBARC
    fewest_momenta = 100
    largest_j = 8

    @abstractmethod
    def in_momentum(self, channel: Channel, charge: str, k: np.ndarray) -> np.ndarray:
        """V(k', k) in MeV fm^3 for momenta in fm^-1, with one block for each wave. No Coulomb."""

    def between_states(
        self, channel: Channel, charge: str, alpha: float, length: float, quanta: int
    ) -> np.ndarray:
        if channel.j > self.largest_j:
            return np.zeros((len(channel.states(quanta)[0]),) * 2)
        size = mesh_size(self.largest_momentum, self.fewest_momenta, length, quanta)
        overlap = _overlap(channel, quanta, length, self.largest_momentum, size)
        return overlap @ on_mesh(self, channel, charge, alpha, size) @ overlap.T


def mesh_size(largest_momentum: float, fewest: int, length: float, quanta: int) -> int:
    """How many momenta resolve the most extended oscillator state."""
    reach_fm = length * np.sqrt(2 * quanta + 3) + _RANGE_FM
    if largest_momentum * reach_fm / 4 <= fewest:
        return fewest
    # Rounding up lets spaces share a mesh, and so a flow.
    return int(largest_momentum * 30 * np.ceil(reach_fm / 30) / 4)


def states_in_momentum(channel: Channel, quanta: int, length: float, k: np.ndarray) -> np.ndarray:
    """The radial functions of `channel.states(quanta)`, with one block of `k` for each wave."""
    n, l = channel.states(quanta)
    functions = oscillator.radial_in_momentum(n, l, k, length)
    return np.hstack([functions * (l == wave)[:, None] for wave in channel.waves])


def states_on_mesh(channel: Channel, quanta: int, length: float, mesh: Mesh) -> np.ndarray:
    """The overlaps of `channel.states(quanta)` with the normalised states of a mesh."""
    measure = np.tile(mesh.radial_measure, len(channel.waves))
    return states_in_momentum(channel, quanta, length, mesh.points) * measure


@lru_cache(maxsize=1)  # for the three charges
def _overlap(channel: Channel, quanta: int, length: float, largest: float, size: int) -> np.ndarray:
    return states_on_mesh(channel, quanta, length, gauss_legendre(size, 0, largest))


@lru_cache(maxsize=512)
def on_mesh(
    force: MomentumForce, channel: Channel, charge: str, alpha: float, size: int
) -> np.ndarray:
    """The evolved potential in MeV between the normalised states of a momentum mesh."""
    mesh = gauss_legendre(size, 0, force.largest_momentum)
    potential = force.in_momentum(channel, charge, mesh.points)
    return srg.evolve_on_mesh(potential, mesh, HBARC**2 / PAIR_MASS[charge], alpha)
