"""The chiral potentials of Entem, Machleidt and Nosyk, Phys. Rev. C 96, 024004, LO to N4LO."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from nucjax.solver.basis.channel import Channel
from nucjax.solver.constants import HBARC, PAIR_MASS
from nucjax.solver.forces.chiral.amplitude import (
    TO_MEV_FM3,
    Amplitude,
    Terms,
    interpolated,
    momentum_transfer,
    project,
)
from nucjax.solver.forces.chiral.emn_pions import one_pion_tensor, spectral_terms, two_pion
from nucjax.solver.forces.chiral.fit import ChiralForce, read_fits
from nucjax.solver.forces.force import ThreeNucleonForce

# At N2LO, cD and cE are those of Hüther et al., Phys. Lett. B 808, 135651. The higher orders are
# nucjax's own: cD = 0, and cE fitted to a triton of -8.482 MeV.
THREE_NUCLEON_FORCES = {
    "emn-n2lo-450": ThreeNucleonForce(450.0, (-0.74, -3.61, 2.44, 10, 0.909)),
    "emn-n2lo-500": ThreeNucleonForce(500.0, (-0.74, -3.61, 2.44, 5, -0.159)),
    "emn-n2lo-550": ThreeNucleonForce(550.0, (-0.74, -3.61, 2.44, 2, -0.966)),
    "emn-n3lo-450": ThreeNucleonForce(450.0, (-1.20, -4.43, 2.67, 0, -0.223)),
    "emn-n3lo-500": ThreeNucleonForce(500.0, (-1.20, -4.43, 2.67, 0, -0.897)),
    "emn-n3lo-550": ThreeNucleonForce(550.0, (-1.20, -4.43, 2.67, 0, -2.046)),
    "emn-n4lo-450": ThreeNucleonForce(450.0, (-0.73, -3.38, 1.69, 0, -0.083)),
    "emn-n4lo-500": ThreeNucleonForce(500.0, (-0.73, -3.38, 1.69, 0, -0.641)),
    "emn-n4lo-550": ThreeNucleonForce(550.0, (-0.73, -3.38, 1.69, 0, -1.305)),
}


@dataclass(frozen=True)
class EMNForce(ChiralForce):
    three_nucleon: ThreeNucleonForce | None = None

    def in_momentum(self, channel: Channel, charge: str, k: np.ndarray) -> np.ndarray:
        constants, p = self.constants, k * HBARC
        each_wave = np.tile(p, len(channel.waves))
        terms = dict(self.contact_terms(channel, charge, p))
        for name, amplitude in _pion_amplitudes(self, charge, channel.t, tuple(p)).items():
            terms[name] = project(amplitude, channel, p)

        def regulated(name: str) -> np.ndarray:
            factor = np.exp(-((each_wave / constants["Lambda"]) ** (2 * constants[f"n_{name}"])))
            return terms[name] * np.outer(factor, factor)

        minimal_relativity = (1 + (each_wave / PAIR_MASS[charge]) ** 2) ** -0.25
        potential = sum(map(regulated, terms))
        return potential * np.outer(minimal_relativity, minimal_relativity) * TO_MEV_FM3


@cache
def emn_forces() -> list[EMNForce]:
    fits = read_fits("emn_constants.csv")
    return [EMNForce(name, fit, THREE_NUCLEON_FORCES.get(name)) for name, fit in fits.items()]


@lru_cache(maxsize=4)  # one for each isospin and charge, shared by all of their channels
def _pion_amplitudes(
    force: EMNForce, charge: str, isospin: int, momenta: tuple[float, ...]
) -> dict[str, Amplitude]:
    """One-pion exchange, and that of two and three pions. Each has its own regulator."""
    constants, q = force.constants, momentum_transfer(np.array(momenta))

    def several_pions(q: np.ndarray) -> list[Terms]:
        return [two_pion(q, constants, PAIR_MASS[charge]), *spectral_terms(q, constants)]

    zero = np.zeros_like(q)
    tensor = one_pion_tensor(q, constants["order"], charge, isospin)
    parts = {"ope": Amplitude(zero, zero, tensor, zero)}
    if constants["order"] >= 1:
        parts["tpe"] = interpolated(several_pions, isospin, q)
    return parts
