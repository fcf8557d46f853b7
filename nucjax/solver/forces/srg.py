"""The similarity renormalisation group (SRG) flow, with the kinetic energy as generator."""

import numpy as np

from nucjax.solver.basis.quadrature import Mesh
from nucjax.solver.cache import on_disk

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
    return _two_body_flow(k**2, potential, hbar2_over_m, alpha)


@on_disk
def _two_body_flow(
    kinetic: np.ndarray, potential: np.ndarray, unit: float, alpha: float
) -> np.ndarray:
    return unit * evolve(kinetic, potential / unit, stations(alpha, np.ptp(kinetic)))


def stations(alpha: float, widest_gap: float, steps: int | None = None) -> np.ndarray:
    """The values from 0 to `alpha` at which the steps end. They grow as fast elements die out."""
    span = np.log1p(alpha * widest_gap**2)
    steps = steps or int(_STEPS_PER_E_FOLD * span) + 1
    return np.expm1(np.linspace(0, span, steps + 1)) / widest_gap**2


def evolve(kinetic: np.ndarray, potential: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    r"""Integrate :math:`dh/d\alpha = [[K, h], h]` for :math:`h = K + v`, and return v(alpha).

    An element decays at the rate :math:`(K_i - K_j)^2`, which makes the flow stiff for hard cores.
    So that decay is integrated exactly, and the rest by the fourth-order exponential Runge-Kutta
    scheme of Cox and Matthews, in the precision of the `potential`.

    Args:
        kinetic: The eigenvalues of K, in fm^-2.
        potential: The symmetric matrix v in the eigenbasis of K, in fm^-2.
        alphas: The `stations` of the flow parameter, in fm^4.
    """
    # Many states share an energy, and the exponentials cost more than the products.
    energies, index = np.unique(kinetic, return_inverse=True)
    rate = (energies[:, None] - energies) ** 2

    def spread(table: np.ndarray) -> np.ndarray:
        return table.astype(potential.dtype).take(index, axis=1).take(index, axis=0)

    gap = spread(energies[:, None] - energies)

    def quadratic_part(v: np.ndarray) -> np.ndarray:
        # The offset keeps slow subnormal numbers out.
        product = (gap * v + 1e-18) @ (v + 1e-18)
        return product + product.T

    v = potential
    for step in np.diff(alphas):
        half_decay = spread(np.exp(-rate * step / 2))
        half_step = spread(step / 2 * _phi_functions(-rate * step / 2)[0])
        phi1, phi2, phi3 = step * np.array(_phi_functions(-rate * step))

        slope = quadratic_part(v)
        midpoint = half_decay * v + half_step * slope
        slope_a = quadratic_part(midpoint)
        slope_b = quadratic_part(half_decay * v + half_step * slope_a)
        slope_c = quadratic_part(half_decay * midpoint + half_step * (2 * slope_b - slope))
        v = half_decay**2 * v + spread(phi1 - 3 * phi2 + 4 * phi3) * slope
        v += spread(2 * phi2 - 4 * phi3) * (slope_a + slope_b) + spread(4 * phi3 - phi2) * slope_c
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
