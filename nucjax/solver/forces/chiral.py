"""The chiral potentials of Entem, Machleidt and Nosyk, Phys. Rev. C 96, 024004, LO to N4LO."""

import csv
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np
from scipy.interpolate import CubicSpline

from nucjax.solver.basis.channel import Channel
from nucjax.solver.constants import E_SQUARED, HBARC, PAIR_MASS
from nucjax.solver.forces.partial_waves import Amplitude, momentum_transfer, project
from nucjax.solver.forces.pion_exchange import one_pion_tensor, two_pion
from nucjax.solver.forces.spectral import spectral_terms

CHIRAL_NAMES = tuple(
    f"emn-{order}-{cutoff}"
    for order in ("lo", "nlo", "n2lo", "n3lo", "n4lo")
    for cutoff in (450, 500, 550)
)

_TO_MEV = {
    "1": 1.0,
    "MeV": 1.0,
    **{f"GeV^-{power}": 1e-3**power for power in (1, 2, 3)},
    **{f"1e4 GeV^-{power}": 1e4 * 1e-3**power for power in (2, 4, 6, 8)},
}

# For the waves (l', l) of a contact term, each constant's monomials as powers of (p', p).
_CONTACT_POWERS = {
    (0, 0): {"Ct": [(0, 0)], "C": [(2, 0), (0, 2)], "Dh": [(4, 0), (0, 4)], "D": [(2, 2)]},
    (1, 1): {"C": [(1, 1)], "D": [(3, 1), (1, 3)]},
    (2, 2): {"D": [(2, 2)]},
    (3, 3): {"E": [(3, 3)]},
    (2, 0): {"C": [(2, 0)], "Dh": [(4, 0)], "D": [(2, 2)]},
    (3, 1): {"D": [(3, 1)]},
}


@dataclass(frozen=True)
class ChiralForce:
    name: str
    coulomb = True
    hbar2_over_m = HBARC**2 / PAIR_MASS["np"]
    e_squared = E_SQUARED
    # Together these converge 2H and 3H to 1e-6 MeV.
    largest_momentum = 1200 / HBARC
    largest_j = 8

    def in_momentum(self, channel: Channel, charge: str, k: np.ndarray) -> np.ndarray:
        """V(k', k) in MeV fm^3 for momenta in fm^-1, with one block for each wave. No Coulomb."""
        constants, p = read_constants(self.name), k * HBARC
        each_wave = np.tile(p, len(channel.waves))
        potential = _contacts(constants, channel, charge, p)
        for exponent, amplitude in _pion_amplitudes(self.name, charge, channel.t, tuple(p)):
            potential += project(amplitude, channel, p) * _regulator(constants, exponent, each_wave)
        minimal_relativity = (1 + (each_wave / PAIR_MASS[charge]) ** 2) ** -0.25
        return (
            potential * np.outer(minimal_relativity, minimal_relativity) * (HBARC / np.pi / 2) ** 3
        )


@cache
def read_constants(name: str) -> Mapping[str, float]:
    """One potential's constants in powers of MeV. A constant that it lacks is zero."""
    text = files(__package__).joinpath("emn_constants.csv").read_text(encoding="utf-8")
    rows = (row for row in csv.DictReader(text.splitlines()) if row["interaction"] == name)
    return defaultdict(float, {r["name"]: float(r["value"]) * _TO_MEV[r["unit"]] for r in rows})


def multi_pion_amplitude(name: str, charge: str, isospin: int, q: np.ndarray) -> Amplitude:
    """Two- and three-pion exchange at the momentum transfer `q` in MeV, before any regulator."""
    constants = read_constants(name)
    parts = [two_pion(q, constants, PAIR_MASS[charge]), *spectral_terms(q, constants)]
    zero = np.zeros_like(q)

    def total(term: str) -> np.ndarray:
        return sum((part.get(term, zero) for part in parts), zero)

    kinds = ("C", "S", "T", "LS")
    return Amplitude(*(total(f"V{x}") + (4 * isospin - 3) * total(f"W{x}") for x in kinds))


@lru_cache(maxsize=4)  # one for each isospin and charge, shared by all of their channels
def _pion_amplitudes(
    name: str, charge: str, isospin: int, momenta: tuple[float, ...]
) -> list[tuple[float, Amplitude]]:
    """Each part of pion exchange, with the exponent of its regulator."""
    constants, q = read_constants(name), momentum_transfer(np.array(momenta))
    zero = np.zeros_like(q)
    tensor = one_pion_tensor(q, constants["order"], charge, isospin)
    parts = [(constants["n_ope"], Amplitude(zero, zero, tensor, zero))]
    if constants["order"] >= 1:
        # The amplitude is smooth in q, and its dispersion integrals are dear at a million points.
        knots = np.linspace(1e-2, q.max(), 2000)
        spline = CubicSpline(knots, multi_pion_amplitude(name, charge, isospin, knots), axis=1)
        parts.append((constants["n_tpe"], Amplitude(*np.ascontiguousarray(spline(q)))))
    return parts


def _regulator(constants: Mapping[str, float], exponent: float, p: np.ndarray) -> np.ndarray:
    factor = np.exp(-((p / constants["Lambda"]) ** (2 * exponent)))
    return np.outer(factor, factor)


def _contacts(
    constants: Mapping[str, float], channel: Channel, charge: str, p: np.ndarray
) -> np.ndarray:
    def block(bra: int, ket: int) -> np.ndarray:
        if bra < ket:
            return block(ket, bra).T
        result = np.zeros((len(p), len(p)))
        for prefix, monomials in _CONTACT_POWERS.get((bra, ket), {}).items():
            letters = "SPDF"[ket] + ("SPDF"[bra] if bra != ket else "")
            name = f"{prefix}_{2 * channel.s + 1}{letters}{channel.j}"
            if name == "Ct_1S0":
                name += f"_{charge}"
            polynomial = sum(np.outer(p**a, p**b) for a, b in monomials)
            result += (
                constants[name] * polynomial * _regulator(constants, constants[f"n_{name}"], p)
            )
        return result

    return np.block([[block(bra, ket) for ket in channel.waves] for bra in channel.waves])
