"""A two-body force between the oscillator states of a pair."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nucjax.fewbody import oscillator, srg
from nucjax.fewbody.channel import Channel
from nucjax.fewbody.constants import HBARC, PAIR_MASS
from nucjax.fewbody.interactions import ChiralForce, Force, LocalForce
from nucjax.fewbody.quadrature import Mesh, gauss_legendre

# The flow leaves the potential in higher waves, which the centrifugal barrier hides, as it is.
_LARGEST_EVOLVED_L = 8


@dataclass(frozen=True)
class Interaction:
    """A force, evolved to the SRG parameter `alpha` in fm^4. Coulomb is added after the flow."""

    force: Force
    alpha: float
    coulomb: bool

    @property
    def label(self) -> str:
        coulomb = "-coulomb" if self.coulomb else "-nocoulomb"
        return (
            self.force.name
            + (coulomb if self.coulomb != self.force.coulomb else "")
            + (f"-srg{self.alpha:g}" if self.alpha else "")
        )

    def length(self, hw: float) -> float:
        """The oscillator length of the distance between two nucleons, in fm."""
        return float(np.sqrt(2 * self.force.hbar2_over_m / hw))


def pair_potential(
    interaction: Interaction, channel: Channel, charges: dict[str, float], hw: float, quanta: int
) -> np.ndarray:
    """V in MeV between `channel.states(quanta)`, averaged over pp, np and nn with `charges`."""
    force, length = interaction.force, interaction.length(hw)
    n, l = channel.states(quanta)
    # The momentum mesh must resolve the most extended state. Rounding up lets spaces share a mesh.
    reach_fm = 30 * np.ceil((length * np.sqrt(2 * quanta + 3) + 20) / 30)

    potential = np.zeros((len(n), len(n)))
    if isinstance(force, ChiralForce):
        if channel.j <= force.largest_j:
            mesh = _momentum_mesh(force.largest_momentum, reach_fm)
            alpha, size = interaction.alpha, len(mesh.points)
            each = [chiral_on_mesh(force, channel, charge, alpha, size) for charge in charges]
            on_mesh = np.tensordot(list(charges.values()), each, axes=1)
            functions = _functions_on_mesh(n, l, mesh, length)
            overlap = np.hstack([functions * (l == wave)[:, None] for wave in channel.waves])
            potential = overlap @ on_mesh @ overlap.T
    else:
        for wave in np.unique(l):
            rows = l == wave
            potential[np.ix_(rows, rows)] = _local_wave(
                force, interaction.alpha, n[rows], int(wave), channel.s, length, reach_fm
            )
    if interaction.coulomb and "pp" in charges:
        potential += charges["pp"] * force.e_squared / length * _inverse_distance(channel, quanta)
    return potential


def _local_wave(
    force: LocalForce, alpha: float, n: np.ndarray, wave: int, s: int, length: float, reach: float
) -> np.ndarray:
    l = np.full_like(n, wave)
    if not alpha or wave > _LARGEST_EVOLVED_L:
        return _by_quadrature(lambda r: force.potential(r, wave, s), n, l, length)
    mesh = _momentum_mesh(force.largest_momentum(wave), reach)
    overlap = _functions_on_mesh(n, l, mesh, length)
    return overlap @ local_on_mesh(force, wave, s, alpha, len(mesh.points)) @ overlap.T


@lru_cache(maxsize=512)
def chiral_on_mesh(
    force: ChiralForce, channel: Channel, charge: str, alpha: float, size: int
) -> np.ndarray:
    """The evolved potential in MeV between the normalised states of a momentum mesh."""
    mesh = gauss_legendre(size, 0, force.largest_momentum)
    potential = force.in_momentum(channel, charge, mesh.points)
    return _evolved(potential, mesh, HBARC**2 / PAIR_MASS[charge], alpha)


@lru_cache(maxsize=32)
def local_on_mesh(force: LocalForce, l: int, s: int, alpha: float, size: int) -> np.ndarray:
    """The evolved potential in MeV between the normalised states of a momentum mesh."""
    mesh = gauss_legendre(size, 0, force.largest_momentum(l))
    return _evolved(force.in_momentum(l, s, mesh.points), mesh, force.hbar2_over_m, alpha)


def _evolved(potential: np.ndarray, mesh: Mesh, hbar2_over_m: float, alpha: float) -> np.ndarray:
    waves = len(potential) // len(mesh.points)
    k, measure = np.tile(mesh.points, waves), np.tile(mesh.radial_measure, waves)
    potential = potential * np.outer(measure, measure)
    if not alpha or not potential.any():
        return potential
    return hbar2_over_m * srg.evolve(k**2, potential / hbar2_over_m, alpha)


def _momentum_mesh(largest_momentum: float, reach_fm: float) -> Mesh:
    return gauss_legendre(max(100, int(largest_momentum * reach_fm / 4)), 0, largest_momentum)


def _functions_on_mesh(n: np.ndarray, l: np.ndarray, mesh: Mesh, length: float) -> np.ndarray:
    return oscillator.radial_in_momentum(n, l, mesh.points, length) * mesh.radial_measure


@lru_cache(maxsize=512)
def _inverse_distance(channel: Channel, quanta: int) -> np.ndarray:
    return _by_quadrature(np.reciprocal, *channel.states(quanta), 1.0)


def _by_quadrature(
    potential: Callable[[np.ndarray], np.ndarray], n: np.ndarray, l: np.ndarray, length: float
) -> np.ndarray:
    mesh = gauss_legendre(400, 0, 22)
    functions = oscillator.radial(n, l, mesh.points, 1.0) * mesh.radial_measure
    return (functions * potential(mesh.points * length)) @ functions.T * (l[:, None] == l)
