"""The semilocal momentum-space regularised chiral potentials, LO to N4LO+.

Reinert, Krebs and Epelbaum, Eur. Phys. J. A 54, 86. Momenta are in MeV.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from scipy.special import erfcx

from nucjax.solver.basis.channel import Channel
from nucjax.solver.constants import AXIAL_COUPLING, HBARC, PAIR_MASS, PION_DECAY_CONSTANT
from nucjax.solver.forces.chiral.amplitude import (
    TO_MEV_FM3,
    Amplitude,
    interpolated,
    momentum_transfer,
    project,
)
from nucjax.solver.forces.chiral.fit import ChiralForce, read_fits
from nucjax.solver.forces.chiral.sms_spectral import two_pion
from nucjax.solver.forces.force import ThreeNucleonForce

# The fits used these rounded masses.
_NEUTRAL_PION_MASS, _CHARGED_PION_MASS = 134.98, 139.57

# By order: c1, c3 and c4, and then cD and cE at each cutoff. Each fits the triton.
_THREE_NUCLEON_COUPLINGS = {
    "n2lo": (
        (-0.74, -3.61, 2.44),
        {
            400: (8.0069, -0.94276),
            450: (2.485, -0.528),
            500: (-1.6262, -0.062696),
            550: (-6.684, 0.8532),
        },
    ),
    "n4lo+": (
        (-1.23, -4.65, 3.28),
        {
            400: (3.3275, -0.45405),
            450: (0.8918, -0.38595),
            500: (-1.2788, -0.38214),
            550: (-3.6257, -0.41022),
        },
    ),
}
THREE_NUCLEON_FORCES = {
    f"sms-{order}-{cutoff}": ThreeNucleonForce(cutoff, (*pions, *contacts), semilocal=True)
    for order, (pions, by_cutoff) in _THREE_NUCLEON_COUPLINGS.items()
    for cutoff, contacts in by_cutoff.items()
}


@dataclass(frozen=True)
class SMSForce(ChiralForce):
    three_nucleon: ThreeNucleonForce | None = None
    # Pion exchange is cut off in the momentum transfer alone, so V(k', k) falls slowly.
    largest_momentum = 2000 / HBARC
    fewest_momenta = 120

    def in_momentum(self, channel: Channel, charge: str, k: np.ndarray) -> np.ndarray:
        constants, p = self.constants, k * HBARC
        each_wave = np.tile(p, len(channel.waves))
        potential = project(_pion_amplitude(self, charge, channel.t, tuple(p)), channel, p)
        if constants["order"] >= 3:
            mass_over_energy = (1 + (each_wave / PAIR_MASS[charge]) ** 2) ** -0.5
            potential *= np.add.outer(mass_over_energy, mass_over_energy) / 2
        # The constants were fitted with the opposite sign between two coupled waves.
        signs = np.repeat([1, -1][: len(channel.waves)], len(p))
        regulator = signs * np.exp(-((each_wave / constants["Lambda"]) ** 2))
        contacts = sum(term for _, term in self.contact_terms(channel, charge, p))
        return (potential + contacts * np.outer(regulator, regulator)) * TO_MEV_FM3


@cache
def sms_forces() -> list[SMSForce]:
    fits = read_fits("sms_constants.csv")
    return [SMSForce(name, fit, THREE_NUCLEON_FORCES.get(name)) for name, fit in fits.items()]


@lru_cache(maxsize=4)  # one for each isospin and charge, shared by all of their channels
def _pion_amplitude(
    force: SMSForce, charge: str, isospin: int, momenta: tuple[float, ...]
) -> Amplitude:
    constants, q = force.constants, momentum_transfer(np.array(momenta))
    one_pion = _one_pion(q, _NEUTRAL_PION_MASS, constants["Lambda"])
    if charge == "np":
        charged = _one_pion(q, _CHARGED_PION_MASS, constants["Lambda"])
        one_pion = 2 * (-1) ** (isospin + 1) * charged - one_pion
    both = interpolated(lambda q: [two_pion(q, constants)], isospin, q)
    return both._replace(spin=both.spin + one_pion[0], tensor=both.tensor + one_pion[1])


def _one_pion(q: np.ndarray, mass: float, cutoff: float) -> np.ndarray:
    """The spin-spin and tensor amplitudes. The first makes the force vanish at r = 0."""
    coupling = (AXIAL_COUPLING / (2 * PION_DECAY_CONSTANT)) ** 2
    regulated = coupling * np.exp(-(q**2 + mass**2) / cutoff**2)
    return np.array(
        [regulated * spin_spin_subtraction(mass / cutoff), -regulated / (q**2 + mass**2)]
    )


def spin_spin_subtraction(a: float) -> float:
    """For the ratio `a` of the pion's mass to the cutoff."""
    return (1 - 2 * a**2 + 2 * np.sqrt(np.pi) * a**3 * erfcx(a)) / 3
