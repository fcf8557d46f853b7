"""Leading-order forces: S-wave contact terms, alone or with locally regulated pion exchange."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from nucjax.solver.basis.channel import Channel
from nucjax.solver.basis.quadrature import gauss_legendre
from nucjax.solver.constants import HBARC, PION_MASS
from nucjax.solver.forces.chiral.amplitude import TO_MEV_FM3, Amplitude, momentum_transfer, project
from nucjax.solver.forces.chiral.emn_pions import one_pion_tensor
from nucjax.solver.forces.momentum import MomentumForce

_DEUTERON_MEV = -2.224575


@dataclass(frozen=True)
class ContactForce(MomentumForce):
    """A charge-independent force that binds the deuteron, and the 1S0 pair at zero energy.

    Attributes:
        cutoff: Lambda in MeV.
        exponent: The n of the contacts' regulator exp(-(p / Lambda)^2n).
        pion: Whether one-pion exchange acts too, times exp(-(q^2 + m^2) / Lambda^2).
    """

    name: str
    cutoff: float
    exponent: int
    pion: bool
    largest_j = 5

    def in_momentum(self, channel: Channel, charge: str, k: np.ndarray) -> np.ndarray:
        potential = _pion_part(self, channel, k)
        if 0 in channel.waves:
            shape = _contact_shape(self, channel, k)
            potential += _fitted_strength(self, channel) * np.outer(shape, shape)
        return potential


def _contact_shape(force: ContactForce, channel: Channel, k: np.ndarray) -> np.ndarray:
    regulator = np.exp(-((k * HBARC / force.cutoff) ** (2 * force.exponent)))
    return np.concatenate([regulator * (wave == 0) for wave in channel.waves])


@cache
def _fitted_strength(force: ContactForce, channel: Channel) -> float:
    """H + C |g><g| has a state at E where 1 / C = -<g| (H - E)^-1 |g>."""
    mesh = gauss_legendre(100, 0, force.largest_momentum)
    k, measure = (np.tile(x, len(channel.waves)) for x in (mesh.points, mesh.radial_measure))
    shifted = _pion_part(force, channel, mesh.points) * np.outer(measure, measure)
    shifted += np.diag(force.hbar2_over_m * k**2 - (_DEUTERON_MEV if channel.s else 0))
    shape = _contact_shape(force, channel, mesh.points) * measure
    return float(-1 / (shape @ np.linalg.solve(shifted, shape)))


def _pion_part(force: ContactForce, channel: Channel, k: np.ndarray) -> np.ndarray:
    if not force.pion:
        return np.zeros((len(k) * len(channel.waves),) * 2)
    amplitude = _pion_amplitude(force.cutoff, channel.t, tuple(k * HBARC))
    return project(amplitude, channel, k * HBARC) * TO_MEV_FM3


@lru_cache(maxsize=2)
def _pion_amplitude(cutoff: float, isospin: int, momenta: tuple[float, ...]) -> Amplitude:
    q = momentum_transfer(np.array(momenta))
    tensor = one_pion_tensor(q, 0, "np", isospin) * np.exp(-(q**2 + PION_MASS**2) / cutoff**2)
    zero = np.zeros_like(q)
    return Amplitude(zero, zero, tensor, zero)
