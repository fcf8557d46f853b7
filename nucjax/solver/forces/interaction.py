"""The specification of a Hamiltonian, and its potential between the oscillator states of a pair."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nucjax.errors import InputError
from nucjax.solver.basis import oscillator
from nucjax.solver.basis.channel import Channel, channels_up_to
from nucjax.solver.forces.force import Force

THREE_BODY_CHOICES = ("none", "induced", "full")
_WEAK_MIXING_MEV = 1.0


class Modification(NamedTuple):
    """The changes that make a synthetic nucleus. They apply after the SRG flow.

    Attributes:
        scale_t0: A factor on the potential between pairs of isospin 0, such as the deuteron.
        scale_t1: The same for isospin 1.
        coulomb_scale: A factor on the Coulomb force.
        mass_scale: A factor on the nucleon's mass.
        repulsion: W in MeV of the three-body force W exp(-(r12^2 + r13^2 + r23^2) / (3 R^2)).
        repulsion_range: Its R in fm.
    """

    scale_t0: float = 1.0
    scale_t1: float = 1.0
    coulomb_scale: float = 1.0
    mass_scale: float = 1.0
    repulsion: float = 0.0
    repulsion_range: float = 1.0


class ParentSpace(NamedTuple):
    """The three-nucleon states in which a three-body force is computed. It is zero outside them.

    Attributes:
        hw: Their oscillator energy in MeV.
        quanta: Their largest number of quanta for J = 1/2, 3/2 and so on.
    """

    hw: float = 40.0
    quanta: tuple[int, ...] = (28, 20, 20, 20, 16, 16)


@dataclass(frozen=True)
class Interaction:
    """A force, evolved to the SRG parameter `alpha` in fm^4. Coulomb is added after the flow."""

    force: Force
    alpha: float
    coulomb: bool
    three_body: str = "none"
    modification: Modification = field(default_factory=Modification)
    parent: ParentSpace = field(default_factory=ParentSpace)

    @property
    def label(self) -> str:
        coulomb = "-coulomb" if self.coulomb else "-nocoulomb"
        return (
            self.force.name
            + (coulomb if self.coulomb != self.force.coulomb else "")
            + (f"-3n{self.three_body}" if self.three_body != "none" else "")
            + (f"-srg{self.alpha:g}" if self.alpha else "")
        )

    def length(self, hw: float) -> float:
        """The oscillator length of the distance between two nucleons, in fm."""
        return float(np.sqrt(2 * self.force.hbar2_over_m / self.modification.mass_scale / hw))


AtFrequency = tuple[Interaction, float]


def pair_potential(
    interaction: Interaction, channel: Channel, charge: str, hw: float, quanta: int
) -> np.ndarray:
    """V in MeV between `channel.states(quanta)` of a pp, np or nn pair, with Coulomb for pp."""
    force, changes, length = interaction.force, interaction.modification, interaction.length(hw)
    scale = changes.scale_t1 if channel.t else changes.scale_t0
    potential = scale * force.between_states(channel, charge, interaction.alpha, length, quanta)
    size = len(channel.states(quanta)[0])
    if np.shape(potential) != (size, size) or not np.allclose(potential, potential.T, atol=1e-6):
        raise InputError(
            f"{force.name} must give a finite, symmetric {size} x {size} matrix for {channel} and "
            f"{quanta} quanta. Order its states as channel.states(quanta) does."
        )
    if interaction.coulomb and charge == "pp":
        strength = changes.coulomb_scale * force.e_squared
        potential += strength / length * _inverse_distance(channel, quanta)
    return potential


def pair_potentials(
    interaction: Interaction, hw: float, quanta: int
) -> dict[tuple[Channel, str], np.ndarray]:
    """`pair_potential` for every channel and charge."""
    return {
        (channel, charge): pair_potential(interaction, channel, charge, hw, quanta)
        for channel in channels_up_to(quanta)
        for charge in (("np", "pp", "nn") if channel.t else ("np",))
    }


def is_nearly_central(interaction: Interaction) -> bool:
    """Whether the tensor and spin-orbit forces are too weak to mix levels of different L and S."""

    def lowest(j: int, t: int) -> np.ndarray:
        return pair_potential(interaction, Channel(1, j, t), "np", 20.0, 2)

    tensor, splitting = abs(lowest(1, 0)[0, 2]), np.ptp([lowest(j, 1)[0, 0] for j in range(3)])
    return bool(min(tensor, splitting) < _WEAK_MIXING_MEV)


def averaged_potential(
    interaction: Interaction, channel: Channel, charges: Mapping[str, float], hw: float, quanta: int
) -> np.ndarray:
    """`pair_potential`, averaged with the share of each charge."""
    each = [pair_potential(interaction, channel, charge, hw, quanta) for charge in charges]
    return np.tensordot(list(charges.values()), each, axes=1)


@lru_cache(maxsize=512)
def _inverse_distance(channel: Channel, quanta: int) -> np.ndarray:
    return channel.diagonal_in_l(
        quanta, lambda l, count: oscillator.function_of_distance(np.reciprocal, l, count, 1.0)
    )
