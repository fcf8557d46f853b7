"""Central, charge-independent test potentials, with r in fm and V in MeV."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import spherical_jn

from nucjax.solver.basis.quadrature import gauss_legendre

_RANGE_FM = 16.0


@dataclass(frozen=True)
class LocalForce:
    """A potential V(r, l, s), with the constants of its published benchmarks.

    Attributes:
        coulomb: Whether those benchmarks include the Coulomb force.
        s_wave_momentum: Where V(k', k) has died out for l = 0, in fm^-1.
    """

    name: str
    potential: Callable[[np.ndarray, int, int], np.ndarray] = field(repr=False)
    coulomb: bool = False
    s_wave_momentum: float = 12.0
    hbar2_over_m = 41.47
    e_squared = 1.44

    def largest_momentum(self, l: int) -> float:
        return self.s_wave_momentum if l == 0 else 12.0

    def in_momentum(self, l: int, s: int, k: np.ndarray) -> np.ndarray:
        """V(k', k) in MeV fm^3, for momenta in fm^-1."""
        mesh = gauss_legendre(400, 0, _RANGE_FM)
        bessel = spherical_jn(l, np.outer(k, mesh.points)) * mesh.radial_measure
        return 2 / np.pi * (bessel * self.potential(mesh.points, l, s)) @ bessel.T


def _minnesota(r: np.ndarray, l: int, s: int) -> np.ndarray:
    attraction = 178 * np.exp(-0.639 * r**2) if s else 91.85 * np.exp(-0.465 * r**2)
    return (l % 2 == 0) * (200 * np.exp(-1.487 * r**2) - attraction)


def _volkov(r: np.ndarray, l: int, s: int) -> np.ndarray:
    return 144.86 * np.exp(-((r / 0.82) ** 2)) - 83.34 * np.exp(-((r / 1.6) ** 2))


def _malfliet_tjon_v(r: np.ndarray, l: int, s: int) -> np.ndarray:
    return (1458.05 * np.exp(-3.11 * r) - 578.09 * np.exp(-1.55 * r)) / r


def _malfliet_tjon_i_iii(r: np.ndarray, l: int, s: int) -> np.ndarray:
    attraction = 626.885 if s else 513.968
    return (l == 0) * (1438.72 * np.exp(-3.11 * r) - attraction * np.exp(-1.55 * r)) / r


LOCAL_FORCES = {
    force.name: force
    for force in (
        LocalForce("minnesota", _minnesota, coulomb=True),
        LocalForce("volkov", _volkov),
        LocalForce("malfliet-tjon-v", _malfliet_tjon_v, s_wave_momentum=40.0),
        LocalForce("malfliet-tjon-i-iii", _malfliet_tjon_i_iii, s_wave_momentum=40.0),
    )
}
