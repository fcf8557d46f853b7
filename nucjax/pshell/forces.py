"""Forces that are softened or refitted, in the ways that those of real calculations are."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, lru_cache

import numpy as np
from scipy.linalg import polar

from nucjax.fewbody.tails import complete
from nucjax.fewbody.tuning import rough_energies
from nucjax.nuclide import parse_nuclide
from nucjax.solver.basis import oscillator
from nucjax.solver.basis.channel import Channel
from nucjax.solver.basis.quadrature import Mesh, gauss_legendre
from nucjax.solver.forces import srg
from nucjax.solver.forces.finite_matrix import ProjectedForce
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.forces.momentum import MomentumForce, states_on_mesh
from nucjax.solver.jacobi.nuclei import find_ground_state

_1S0, _3P2 = Channel(s=0, j=0, t=1), Channel(s=1, j=2, t=1)
_TUNING_HW, _TUNING_NMAX = 16.0, 8
_TRIAL_FACTORS = (0.3, 0.8, 1.3)
# A low-momentum force is decoupled at this multiple of its cutoff, where its taper is 1%.
_DECOUPLING, _TAPER_POWER = 1.1, 16


@dataclass(frozen=True)
class RescaledForce(MomentumForce):
    """The force `source`, with a factor on two waves after its SRG flow.

    The 3P2 wave binds a nucleon in the p shell to the core, and 1S0 binds the neutrons of a halo.
    """

    name: str
    source: MomentumForce
    factor_1s0: float
    factor_3p2: float

    def in_momentum(self, channel: Channel, charge: str, k: np.ndarray) -> np.ndarray:
        return self._factor(channel) * self.source.in_momentum(channel, charge, k)

    def between_states(
        self, channel: Channel, charge: str, alpha: float, length: float, quanta: int
    ) -> np.ndarray:
        evolved = self.source.between_states(channel, charge, alpha, length, quanta)
        return self._factor(channel) * evolved

    def _factor(self, channel: Channel) -> float:
        return {_1S0: self.factor_1s0, _3P2: self.factor_3p2}.get(channel, 1.0)


@dataclass(frozen=True)
class RotatedForce(ProjectedForce):
    """A projected force after a unitary transformation, which keeps every phase shift.

    `angles`, in degrees, mix the two lowest oscillator states of each S wave and of each P wave.
    Shirokov et al. fitted JISP16 and Daejeon16 by such rotations.
    """

    angles: tuple[float, float]

    def matrix(self, channel: Channel, charge: str) -> np.ndarray:
        potential, wave = super().matrix(channel, charge), channel.waves[0]
        if wave >= len(self.angles):
            return potential
        n, l = channel.states(self.quanta)
        kinetic = self.hw / 2 * oscillator.momentum_squared(n, l)
        angle, lowest = np.radians(self.angles[wave]), np.flatnonzero(l == wave)[:2]
        rotation = np.eye(len(n))
        cos, sin = np.cos(angle), np.sin(angle)
        rotation[np.ix_(lowest, lowest)] = [[cos, sin], [-sin, cos]]
        return rotation @ (kinetic + potential) @ rotation.T - kinetic


@dataclass(frozen=True)
class LowMomentumForce(MomentumForce):
    """The force `source` without momenta above `cutoff` in fm^-1, by no SRG flow.

    Okubo's unitary transformation decouples the higher momenta. A taper then rounds the edge,
    which oscillator states would resolve only slowly.
    """

    name: str
    source: MomentumForce
    cutoff: float

    def in_momentum(self, channel: Channel, charge: str, k: np.ndarray) -> np.ndarray:
        raise NotImplementedError("A low-momentum force is known on its own mesh alone.")

    def between_states(
        self, channel: Channel, charge: str, alpha: float, length: float, quanta: int
    ) -> np.ndarray:
        mesh, potential = decoupled(self.source, channel, charge, _DECOUPLING * self.cutoff)
        taper = np.exp(-((mesh.points / self.cutoff) ** _TAPER_POWER))
        overlap = states_on_mesh(channel, quanta, length, mesh) * np.tile(taper, len(channel.waves))
        return overlap @ potential @ overlap.T


@lru_cache(maxsize=512)
def decoupled(
    force: MomentumForce, channel: Channel, charge: str, edge: float
) -> tuple[Mesh, np.ndarray]:
    """A mesh below the momentum `edge`, and the potential on it that keeps the lowest energies."""
    low, high = gauss_legendre(60, 0, edge), gauss_legendre(40, edge, force.largest_momentum)
    mesh = Mesh(*map(np.concatenate, zip(low, high, strict=True)))
    k = np.tile(mesh.points, len(channel.waves))
    kinetic, is_low = np.diag(force.hbar2_over_m * k**2), k < edge
    bare = force.in_momentum(channel, charge, mesh.points) * (channel.j <= force.largest_j)
    energies, states = np.linalg.eigh(kinetic + srg.evolve_on_mesh(bare, mesh, 1, 0))
    rotation, _ = polar(states[is_low, : is_low.sum()])
    effective = rotation * energies[: is_low.sum()] @ rotation.T
    return low, effective - kinetic[np.ix_(is_low, is_low)]


def weakly_bound(base: Interaction, factor_1s0: float, separation: float) -> Interaction:
    """`base`, rescaled so that 6He and 6Li lie about `separation` MeV below their thresholds."""
    return _rescaled(base, factor_1s0, _factor_3p2(base, factor_1s0, separation))


def _rescaled(base: Interaction, factor_1s0: float, factor_3p2: float) -> Interaction:
    assert isinstance(base.force, MomentumForce)
    name = f"{base.force.name}-s{factor_1s0:g}-p{factor_3p2:g}"
    return replace(base, force=RescaledForce(name, base.force, factor_1s0, factor_3p2))


@cache
def _factor_3p2(base: Interaction, factor_1s0: float, separation: float) -> float:
    found = [_separations(_rescaled(base, factor_1s0, x)).mean() for x in _TRIAL_FACTORS]
    return round(float(np.interp(separation, found, _TRIAL_FACTORS)), 2)


def _separations(interaction: Interaction) -> np.ndarray:
    """Of 6He from 4He and two neutrons, and of 6Li from 4He and 2H."""
    from nucjax.solver.mscheme.sequences import compute_sequences

    def energy(nucleus: str, spin: int) -> float:
        table = compute_sequences(
            parse_nuclide(nucleus),
            interaction,
            [_TUNING_HW],
            _TUNING_NMAX,
            tolerance=1e-4,
            spin=Fraction(spin),
        ).query("observable == 'energy'")
        return complete(table["nmax"].to_numpy(), table["value"].to_numpy(), 1e-4).value

    alpha, deuteron = (
        rough_energies(find_ground_state(x), [interaction])[0] for x in ("4He", "2H")
    )
    return np.array([alpha - energy("6He", 0), alpha + deuteron - energy("6Li", 1)])
