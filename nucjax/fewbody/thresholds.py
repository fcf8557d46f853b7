"""The lowest energy at which a few-body system breaks up."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nucjax.fewbody.tails import complete
from nucjax.nuclide import Nuclide
from nucjax.solver.basis import oscillator
from nucjax.solver.basis.channel import Channel
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.forces.pair import averaged_potential
from nucjax.solver.jacobi.ladder import Ladder
from nucjax.solver.jacobi.nuclei import GroundState

_PAIR_CHANNELS = [
    channel
    for channel in (Channel(s, j, t) for s in (0, 1) for j in range(3) for t in (0, 1))
    if channel.waves
]
_PAIR_QUANTA, _PAIR_FREQUENCIES = 100, (16.0, 40.0)
_CORE_NMAX, _CORE_FREQUENCIES = (8, 16, 24, 32), (16.0, 32.0)
# J and Nmax of the other three-body states, which a strong repulsion can leave as the lowest.
_OTHER_CORES = ((0.5, 15), (1.5, 15), (1.5, 16))


class Threshold(NamedTuple):
    """Its energy in MeV, and the sizes of the fragments, such as ``3+1``."""

    energy: float
    fragments: str


def lowest_thresholds(nucleus: GroundState, interactions: Sequence[Interaction]) -> list[Threshold]:
    """Each interaction's lowest threshold, with fragments that feel the nucleus's own forces."""
    A = nucleus.nuclide.A
    candidates = {"+".join("1" * A): np.zeros(len(interactions))}
    if A > 2:
        pairs = np.array([_lowest_pair(nucleus, interaction) for interaction in interactions])
        candidates |= {"2+1": pairs} if A == 3 else {"2+2": 2 * pairs}
    if A == 4:
        candidates["3+1"] = _lowest_cores(nucleus, interactions)
    return [
        min(Threshold(float(energies[i]), name) for name, energies in candidates.items())
        for i in range(len(interactions))
    ]


def _lowest_pair(nucleus: GroundState, interaction: Interaction) -> float:
    def lowest(channel: Channel, hw: float) -> float:
        charges = nucleus.charges_at(channel.t)
        kinetic = hw / 2 * oscillator.momentum_squared(*channel.states(_PAIR_QUANTA))
        potential = averaged_potential(interaction, channel, charges, hw, _PAIR_QUANTA)
        return float(np.linalg.eigvalsh(kinetic + potential)[0])

    return min(lowest(channel, hw) for channel in _PAIR_CHANNELS for hw in _PAIR_FREQUENCIES)


def _lowest_cores(nucleus: GroundState, interactions: Sequence[Interaction]) -> np.ndarray:
    core = replace(nucleus, nuclide=Nuclide(1, 2), J=0.5, T=0.5)
    runs = [(interaction, hw) for interaction in interactions for hw in _CORE_FREQUENCIES]
    ladder = Ladder(core, runs, _CORE_NMAX[-1])
    sequences = np.transpose([ladder.step(nmax)["energy"] for nmax in _CORE_NMAX])
    sequences = sequences.reshape(len(interactions), len(_CORE_FREQUENCIES), -1)
    best = [each[each[:, -1].argmin()] for each in sequences]
    energies = [np.array([complete(np.array(_CORE_NMAX), each, 1e-5).value for each in best])]
    for J, nmax in _OTHER_CORES:
        others = Ladder(replace(core, J=J), runs, nmax).step(nmax)["energy"]
        energies.append(others.reshape(len(interactions), -1).min(axis=1))
    return np.min(energies, axis=0)
