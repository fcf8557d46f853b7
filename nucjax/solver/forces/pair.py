"""An interaction between the oscillator states of a pair, as both solvers take it."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from nucjax.solver.basis import oscillator
from nucjax.solver.basis.channel import Channel
from nucjax.solver.forces.interaction import Interaction

_WEAK_MIXING_MEV = 1.0


def pair_potential(
    interaction: Interaction, channel: Channel, charge: str, hw: float, quanta: int
) -> np.ndarray:
    """V in MeV between `channel.states(quanta)` of a pp, np or nn pair, with Coulomb for pp."""
    force, changes, length = interaction.force, interaction.modification, interaction.length(hw)
    scale = changes.scale_t1 if channel.t else changes.scale_t0
    potential = scale * force.between_states(channel, charge, interaction.alpha, length, quanta)
    if interaction.coulomb and charge == "pp":
        strength = changes.coulomb_scale * force.e_squared
        potential += strength / length * _inverse_distance(channel, quanta)
    return potential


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
