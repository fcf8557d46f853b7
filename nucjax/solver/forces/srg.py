"""The similarity renormalisation group (SRG) flow, with the kinetic energy as generator."""

from itertools import pairwise

import numpy as np

from nucjax.solver.basis.quadrature import Mesh

_STEPS_PER_E_FOLD = 12


def evolve_on_mesh(
    potential: np.ndarray, mesh: Mesh, hbar2_over_m: float, alpha: float
) -> np.ndarray:
    """Evolve V(k', k) in MeV fm^3. Return it in MeV, between the mesh's normalised states."""
    waves = len(potential) // len(mesh.points)
    k, measure = np.tile(mesh.points, waves), np.tile(mesh.radial_measure, waves)
    potential = potential * np.outer(measure, measure)
    if not alpha or not potential.any():
        return potential
    return hbar2_over_m * evolve(k**2, potential / hbar2_over_m, alpha)


def evolve(kinetic: np.ndarray, potential: np.ndarray, alpha: float) -> np.ndarray:
    r"""Integrate :math:`dh/d\alpha = [[K, h], h]` for :math:`h = K + v`, and return v(alpha).

    An element decays at the rate :math:`(K_i - K_j)^2`, which makes the flow stiff for hard cores.
    So that decay is integrated exactly, and the rest by the fourth-order exponential Runge-Kutta
    scheme of Cox and Matthews, in steps that grow with alpha.

    Args:
        kinetic: The eigenvalues of K, in fm^-2.
        potential: The symmetric matrix v in the eigenbasis of K, in fm^-2.
        alpha: The flow parameter, in fm^4.
    """
    gap = kinetic[:, None] - kinetic
    rate = gap**2

    def quadratic_part(v: np.ndarray) -> np.ndarray:
        product = (gap * v) @ v
        return product + product.T

    span = np.log1p(alpha * rate.max())
    stations = np.expm1(np.linspace(0, span, int(_STEPS_PER_E_FOLD * span) + 2)) / rate.max()
    v = potential
    for start, stop in pairwise(stations):
        step = stop - start
        half_decay = np.exp(-rate * step / 2)
        half_phi, _, _ = _phi_functions(-rate * step / 2)
        phi1, phi2, phi3 = _phi_functions(-rate * step)
        half_step = step / 2 * half_phi

        slope = quadratic_part(v)
        midpoint = half_decay * v + half_step * slope
        slope_a = quadratic_part(midpoint)
        slope_b = quadratic_part(half_decay * v + half_step * slope_a)
        slope_c = quadratic_part(half_decay * midpoint + half_step * (2 * slope_b - slope))
        v = half_decay**2 * v + step * (
            (phi1 - 3 * phi2 + 4 * phi3) * slope
            + (2 * phi2 - 4 * phi3) * (slope_a + slope_b)
            + (4 * phi3 - phi2) * slope_c
        )
    return v


def _phi_functions(z: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return phi_k(z) = sum_m z^m / (m + k)! for k = 1, 2 and 3."""
    small = abs(z) < 0.01
    safe = np.where(small, 1, z)
    phi1 = np.expm1(safe) / safe
    phi2 = (phi1 - 1) / safe
    phi3 = (phi2 - 0.5) / safe
    tiny = z[small]
    series = 1 / 6 + tiny * (1 / 24 + tiny * (1 / 120 + tiny * (1 / 720 + tiny / 5040)))
    phi3[small] = series
    phi2[small] = series = 1 / 2 + tiny * series
    phi1[small] = 1 + tiny * series
    return phi1, phi2, phi3
