"""Central, charge-independent test potentials, with r in fm and V in MeV."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import spherical_jn

from nucjax.solver.basis import oscillator
from nucjax.solver.basis.channel import Channel
from nucjax.solver.basis.quadrature import gauss_legendre
from nucjax.solver.forces import srg
from nucjax.solver.forces.force import Force
from nucjax.solver.forces.momentum import mesh_size

_DISTANCES_FM = gauss_legendre(400, 0, 16.0)
# The flow leaves the potential in higher waves, which the centrifugal barrier hides, as it is.
_LARGEST_EVOLVED_L = 8
_LARGEST_MOMENTUM, _FEWEST_MOMENTA = 12.0, 100

_SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "gaussian": lambda x: np.exp(-(x**2)),
    "exponential": lambda x: np.exp(-x),
    "yukawa": lambda x: np.exp(-x) / x,
    "sech": lambda x: np.cosh(x) ** -2.0,
    "woods-saxon": lambda x: 1 / (1 + np.exp(4 * (x - 1))),
}


class RadialTerm(NamedTuple):
    """A strength times shape(r / `reach`).

    Attributes:
        singlet: The strength for spin 0.
        triplet: The strength for spin 1.
        waves: Where it acts: in ``all`` waves, in ``even`` ones, or in ``s`` waves.
    """

    shape: str
    reach: float
    singlet: float
    triplet: float
    waves: str = "all"

    def at(self, r: np.ndarray, l: int, s: int) -> np.ndarray:
        acts = {"all": True, "even": l % 2 == 0, "s": l == 0}[self.waves]
        return acts * (self.triplet if s else self.singlet) * _SHAPES[self.shape](r / self.reach)


@dataclass(frozen=True)
class LocalForce(Force):
    """A sum of terms, with the constants of the published benchmarks.

    Attributes:
        s_wave_momentum: Where V(k', k) has died out for l = 0, in fm^-1.
    """

    name: str
    terms: tuple[RadialTerm, ...]
    coulomb: bool = False
    s_wave_momentum: float = _LARGEST_MOMENTUM
    hbar2_over_m = 41.47
    e_squared = 1.44

    def potential(self, r: np.ndarray, l: int, s: int) -> np.ndarray:
        return np.sum([term.at(r, l, s) for term in self.terms], axis=0)

    def between_states(
        self, channel: Channel, charge: str, alpha: float, length: float, quanta: int
    ) -> np.ndarray:
        return _between_states(self, channel, alpha, length, quanta)


@lru_cache(maxsize=1)  # for the three charges
def _between_states(
    force: LocalForce, channel: Channel, alpha: float, length: float, quanta: int
) -> np.ndarray:
    def in_wave(l: int, count: int) -> np.ndarray:
        if not alpha or l > _LARGEST_EVOLVED_L:
            potential = partial(force.potential, l=l, s=channel.s)
            return oscillator.function_of_distance(potential, l, count, length)
        largest = force.s_wave_momentum if l == 0 else _LARGEST_MOMENTUM
        size = mesh_size(largest, _FEWEST_MOMENTA, length, quanta)
        mesh, n = gauss_legendre(size, 0, largest), np.arange(count)
        overlap = oscillator.radial_in_momentum(n, np.full(count, l), mesh.points, length)
        overlap *= mesh.radial_measure
        return overlap @ wave_on_mesh(force, l, channel.s, alpha, largest, size) @ overlap.T

    return channel.diagonal_in_l(quanta, in_wave)


@lru_cache(maxsize=64)
def wave_on_mesh(
    force: LocalForce, l: int, s: int, alpha: float, largest_momentum: float, size: int
) -> np.ndarray:
    """The evolved potential in MeV between the normalised states of a momentum mesh."""
    mesh, r = gauss_legendre(size, 0, largest_momentum), _DISTANCES_FM.points
    bessel = spherical_jn(l, np.outer(mesh.points, r)) * _DISTANCES_FM.radial_measure
    in_momentum = 2 / np.pi * (bessel * force.potential(r, l, s)) @ bessel.T
    return srg.evolve_on_mesh(in_momentum, mesh, force.hbar2_over_m, alpha)


def _yukawa(mass: float, singlet: float, triplet: float, waves: str = "all") -> RadialTerm:
    """A strength in MeV fm times exp(-`mass` r) / r."""
    return RadialTerm("yukawa", 1 / mass, singlet * mass, triplet * mass, waves)


MINNESOTA = LocalForce(
    "minnesota",
    (
        RadialTerm("gaussian", 1.487**-0.5, 200, 200, "even"),
        RadialTerm("gaussian", 0.639**-0.5, 0, -178, "even"),
        RadialTerm("gaussian", 0.465**-0.5, -91.85, 0, "even"),
    ),
    coulomb=True,
)
VOLKOV = LocalForce(
    "volkov",
    (RadialTerm("gaussian", 0.82, 144.86, 144.86), RadialTerm("gaussian", 1.6, -83.34, -83.34)),
)
MALFLIET_TJON_V = LocalForce(
    "malfliet-tjon-v",
    (_yukawa(3.11, 1458.05, 1458.05), _yukawa(1.55, -578.09, -578.09)),
    s_wave_momentum=40.0,
)
MALFLIET_TJON_I_III = LocalForce(
    "malfliet-tjon-i-iii",
    (_yukawa(3.11, 1438.72, 1438.72, "s"), _yukawa(1.55, -513.968, -626.885, "s")),
    s_wave_momentum=40.0,
)
LOCAL_FORCES = (MINNESOTA, VOLKOV, MALFLIET_TJON_V, MALFLIET_TJON_I_III)
