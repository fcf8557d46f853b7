"""Forces that are refitted to light nuclei, in the ways that soft forces are."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from nucjax.fewbody.tails import complete
from nucjax.fewbody.tuning import rough_energies
from nucjax.nuclide import parse_nuclide
from nucjax.solver.basis import oscillator
from nucjax.solver.basis.channel import Channel
from nucjax.solver.cache import on_disk
from nucjax.solver.forces.finite_matrix import ProjectedForce
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.forces.momentum import MomentumForce
from nucjax.solver.jacobi.nuclei import find_ground_state

_1S0, _3P2 = Channel(s=0, j=0, t=1), Channel(s=1, j=2, t=1)
_TUNING_HW, _TUNING_NMAX = 16.0, 8
_TRIAL_FACTORS = (0.3, 0.8, 1.3)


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


def weakly_bound(base: Interaction, factor_1s0: float, separation: float) -> Interaction:
    """`base`, rescaled so that 6He and 6Li lie about `separation` MeV below their thresholds."""
    return _rescaled(base, factor_1s0, _factor_3p2(base, factor_1s0, separation).item())


def _rescaled(base: Interaction, factor_1s0: float, factor_3p2: float) -> Interaction:
    assert isinstance(base.force, MomentumForce)
    name = f"{base.force.name}-s{factor_1s0:g}-p{factor_3p2:g}"
    return replace(base, force=RescaledForce(name, base.force, factor_1s0, factor_3p2))


@on_disk
def _factor_3p2(base: Interaction, factor_1s0: float, separation: float) -> np.ndarray:
    found = [_separations(_rescaled(base, factor_1s0, x)).mean() for x in _TRIAL_FACTORS]
    return np.interp([separation], found, _TRIAL_FACTORS).round(2)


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
