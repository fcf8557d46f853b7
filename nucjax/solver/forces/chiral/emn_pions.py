"""The pion exchanges of the EMN forces, in closed form and from spectral densities.

Entem, Machleidt and Nosyk, Phys. Rev. C 96, 024004. q is in MeV, and the exchanged mass u in units
of the pion mass. The contact terms were fitted with exactly these quadratures, so they are part of
the force.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numpy import pi
from numpy.polynomial.polynomial import polyval

from nucjax.solver.basis.quadrature import Mesh, gauss_legendre
from nucjax.solver.constants import AXIAL_COUPLING as g
from nucjax.solver.constants import CHARGED_PION_MASS, NEUTRAL_PION_MASS
from nucjax.solver.constants import PION_DECAY_CONSTANT as f
from nucjax.solver.constants import PION_MASS as m
from nucjax.solver.forces.chiral.amplitude import Terms

_N3LO_SCALE = m**4 / (8 * pi * f**2) ** 3
_N4LO_SCALE = m**5 / (pi**2 * (4 * f) ** 6)
_PI_F_SQUARED = (pi * f) ** 2

# RadialTerm, power of g, constant, then two polynomials with their factors: in u, and in u^2.
_THREE_PION = (
    ("WC", 4, "c4", 8 / 3, (0, 0, 0, -4, 1, -2, -1), 32, (0, 1, -4, 1)),
    ("VS", 2, "c4", 1 / 12, (27, 50, 151, -100, -185, 14, 7), 4, (-2, -10, 9, 0)),
    ("VS", 4, "c4", 1 / 12, (135, 58, -493, 76, 371, -26, -13), 4, (2, 22, -15, 0)),
    ("VT", 2, "c4", 1 / 12, (81, 150, 21, -76, -107, 10, 5), 4, (-6, 10, 3, 0)),
    ("VT", 4, "c4", 1 / 24, (405, 174, 537, 772, 257, -94, -47), 2, (6, 8, -45, 6)),
    ("WS", 2, "c1", 4 / 3, (0, -4, 1, -2, -1, 0, 0), 16, (1, -4, 1, 0)),
    ("WS", 2, "c2", 1 / 72, (27, 50, -65, 12, 39, -2, -1), 2 / 3, (-2, 10, -3, 0)),
    ("WS", 2, "c3", 1 / 12, (27, 18, -57, -4, 31, -2, -1), 4, (0, 2, -1, 0)),
    ("WS", 2, "c4", 1 / 72, (-27, -50, -151, 100, 185, -14, -7), 2 / 3, (2, 10, -9, 0)),
    ("WS", 4, "c1", 2, (0, 4, 5, -10, -5, 0, 0), 24, (-1, -4, 3, 0)),
    ("WS", 4, "c2", 1 / 48, (-135, -58, 277, 36, -147, 10, 5), 1, (-2, -2, 3, 0)),
    ("WS", 4, "c3", 1 / 8, (-27, -18, -111, 20, 145, -14, -7), 6, (0, 2, -3, 0)),
    ("WS", 4, "c4", 1 / 6, (27, 18, 3, -44, -37, 14, 7), 8, (0, -5, 5, -1)),
    ("WT", 2, "c1", 4, (0, -4, -1, 2, 1, 0, 0), 16, (3, -4, -1, 0)),
    ("WT", 2, "c2", 1 / 72, (81, 150, 21, -76, -107, 10, 5), 2 / 3, (-6, 10, 3, 0)),
    ("WT", 2, "c3", 1 / 12, (81, 54, -3, -28, -83, 10, 5), 4, (0, 2, 1, 0)),
    ("WT", 2, "c4", 1 / 72, (-81, -150, -21, 76, 107, -10, -5), 2 / 3, (6, -10, -3, 0)),
    ("WT", 4, "c1", 6, (0, 4, -3, -10, -5, 0, 0), 24, (-3, -4, 9, 0)),
    ("WT", 4, "c2", 1 / 16, (-135, -58, -59, -124, -67, 10, 5), 3, (-2, 6, 3, 0)),
    ("WT", 4, "c3", 3 / 8, (-27, -18, -31, 52, 129, -14, -7), 6, (0, -2, -9, 0)),
    ("WT", 4, "c4", 1 / 6, (81, 54, 57, -68, -151, 26, 13), 8, (0, -5, 7, -1)),
)


def one_pion_tensor(q: np.ndarray, order: float, charge: str, isospin: int) -> np.ndarray:
    """The tensor amplitude of one-pion exchange, with pion-photon exchange from N3LO on."""

    def propagator(mass: float) -> np.ndarray:
        return -1 / (4 * f**2 * (q**2 + mass**2))

    neutral = g**2 * propagator(NEUTRAL_PION_MASS)
    if charge != "np":
        return neutral
    coupling: np.ndarray | float = g**2
    if order >= 3:
        t = (q / CHARGED_PION_MASS) ** 2
        exact = (1 + t) / (2 * t) - (1 - t) ** 2 * np.log1p(t) / (2 * t**2)
        coupling += 0.06217**2 * np.where(t < 1e-5, 7 / 4 - 7 * t / 6, exact)
    return -neutral + 2 * (-1) ** (isospin + 1) * coupling * propagator(CHARGED_PION_MASS)


def two_pion(q: np.ndarray, constants: Mapping[str, float], M: float) -> Terms:
    """The one-loop terms from NLO on, for a pair of mass `M`."""
    order, cutoff = constants["order"], constants["Lambda_sfr"]
    c1, c2, c3, c4 = (constants[name] for name in ("c1", "c2", "c3", "c4"))
    q2 = q**2
    w2, v2 = 4 * m**2 + q2, 2 * m**2 + q2
    w, s = np.sqrt(w2), np.sqrt(cutoff**2 - 4 * m**2)
    # The loop functions L(q) and A(q), each with the factor that always accompanies it.
    k1, k2 = 1 / (pi * f**4), 1 / (pi**2 * f**4)
    L = k2 * w * np.log((cutoff * w + q * s) ** 2 / (4 * m**2 * (cutoff**2 + q2))) / (2 * q)
    A = k1 * np.arctan(q * (cutoff - 2 * m) / (q2 + 2 * cutoff * m)) / (2 * q)

    terms: Terms = defaultdict(lambda: np.zeros_like(q))
    polynomial = 4 * m**2 * (5 * g**4 - 4 * g**2 - 1) + q2 * (23 * g**4 - 10 * g**2 - 1)
    terms["WC"] -= L * (polynomial + 48 * g**4 * m**4 / w2) / 384
    terms["VT"] -= 3 * g**4 * L / 64
    if order >= 2:
        terms["VC"] += 3 * g**2 * (2 * m**2 * (c3 - 2 * c1) + c3 * q2) * v2 * A / 16
        terms["WT"] -= g**2 * c4 * w2 * A / 32
    if order >= 3:
        # Two c_i vertices.
        squared = (c2 * w2 / 6 + c3 * v2 - 4 * c1 * m**2) ** 2 + c2**2 * w2**2 / 45
        terms["VC"] += 3 * L * squared / 16
        terms["WT"] += c4**2 * w2 * L / 96
        # Corrections in 1/M.
        pole = k1 * m**5 / (2 * w2)
        terms["VC"] += 3 * g**4 * (pole + v2 * (q2 - m**2) * A) / (128 * M)
        central = 3 * g**2 * pole + (g**2 * (3 * m**2 + 2 * q2) - v2) * v2 * A
        terms["WC"] += g**2 * central / (64 * M)
        terms["VT"] += 3 * g**4 * (5 * m**2 + 2 * q2) * A / (256 * M)
        terms["WT"] += g**2 * (g**2 * (3 * m**2 + q2) - w2) * A / (128 * M)
        terms["VLS"] += 3 * g**4 * v2 * A / (32 * M)
        terms["WLS"] += g**2 * (1 - g**2) * w2 * A / (32 * M)
        # Corrections in c_i/M.
        central = (c2 - 6 * c3) * q2**2 + 4 * (6 * c1 + c2 - 3 * c3) * q2 * m**2
        central += 6 * (c2 - 2 * c3) * m**4 + 24 * (2 * c1 + c3) * m**6 / w2
        isovector = c4 * L * (w2 + g**2 * (8 * m**2 + 5 * q2))
        terms["VC"] -= g**2 * L * central / (32 * M)
        terms["WC"] -= q2 * isovector / (192 * M)
        terms["WT"] += c4 * L * (w2 - g**2 * (16 * m**2 + 7 * q2)) / (192 * M)
        terms["VLS"] += c2 * g**2 * w2 * L / (8 * M)
        terms["WLS"] -= isovector / (48 * M)
    terms["VS"], terms["WS"] = -q2 * terms["VT"], -q2 * terms["WT"]
    return terms


def spectral_terms(q: np.ndarray, constants: Mapping[str, float]) -> list[Terms]:
    """The two-loop terms from N3LO on and three-pion exchange at N4LO, for q in MeV."""
    top, found = constants["Lambda_sfr"] / m, []
    if constants["order"] >= 3:
        mesh = gauss_legendre(96, 2, top)
        parts = [_n3lo_densities(mesh.points, constants)]
        if constants["order"] >= 4:
            parts.append(_n4lo_densities(mesh.points, constants))
        densities = {name: sum(part[name] for part in parts) for name in parts[0]}
        densities |= {"VS": densities["VT"], "WS": densities["WT"]}
        found.append(_dispersion_integral(q, mesh, densities))
    if constants["order"] >= 4:
        mesh = gauss_legendre(24, 3, top)
        found.append(_dispersion_integral(q, mesh, _three_pion_densities(mesh.points, constants)))
    return found


def _dispersion_integral(q: np.ndarray, mesh: Mesh, densities: Mapping) -> Terms:
    u, x2 = mesh.points, (q[..., None] / m) ** 2
    kernel = 2 / (pi * m**2) * x2**2 * mesh.weights / (u**5 * (u**2 + x2))
    factor = {"C": q**2, "S": -(q**2), "T": 1}
    return {name: factor[name[1]] * (kernel @ density) for name, density in densities.items()}


def _n3lo_densities(u: np.ndarray, constants: Mapping[str, float]) -> Terms:
    d12, d3, d5, d145 = (constants[name] for name in ("d12", "d3", "d5", "d145"))
    r, B, H = _loop_functions(u)
    mesh = gauss_legendre(24, 0, 1)
    xi, average = mesh.points[:, None], mesh.weights
    y = r * xi / 2
    h = (1 + 1 / y**2) ** 1.5 * np.arcsinh(y) - 1 / y**2

    central = (1 - 2 * u**2) * (2 + (2 - u**2) * H / (2 * u)) + 4 * g**2 * (2 - u**2)
    tensor = g**6 * average @ ((1 - xi**2) * (1 / 6 + h)) / 4 - 8 * _PI_F_SQUARED * g**2 * d145
    z = 6 * y * np.sqrt(1 + y**2) * np.arcsinh(y) - 3 * y**2
    z += g**4 * (u**2 - 2 - 2 * y**2) * (5 / 6 - h)
    z += (4 + 8 * g**2 - u**2 * (1 + 5 * g**2)) * r * B / (2 * u)
    z += u**2 * (5 + 13 * g**2) / 12 - 2 - 4 * g**2
    z += 96 * _PI_F_SQUARED * ((2 - u**2) * d12 - 2 * y**2 * d3 + 4 * d5)
    densities = {
        "VC": 3 * pi**2 * g**4 * (u**2 - 2) * central / (8 * u),
        "WC": r * (average @ ((g**2 * (2 - u**2) + 2 * (g**2 - 1) * y**2) * z)) / (3 * u),
        "VT": u * r**3 * tensor,
        "WT": -(pi**2) * g**4 * r**2 * ((1 + 2 * g**2) * u - r**2 * H / 4) / 8,
    }
    return {name: _N3LO_SCALE * density for name, density in densities.items()}


def _n4lo_densities(u: np.ndarray, constants: Mapping[str, float]) -> Terms:
    c1, c2, c3, c4, e14, e17 = (constants[n] for n in ("c1", "c2", "c3", "c4", "e14", "e17"))
    r, B, H = _loop_functions(u)
    u2, u4, g2, g4 = u**2, u**4, g**2, g**4
    ca = 24 * c1 + c2 * r**2 + 6 * c3 * (u2 - 2)
    cb = 4 * c1 + c3 * (u2 - 2)
    ua = 7 * u2 - 6 - u4
    ub = 114 - 512 / u + 368 * u - 169 * u2 + 7 * u4 + 192 / (u + 2)
    uc = 6 * u4 - 30 * u2 + 35
    ud = r * (u**3 - 30 * u + 64) + 24 * (u2 - 5) * B

    vc = g2 * r * ca * ((5 - 2 * u2 - 2 / u2) * H + 4 * (2 * u2 - 1) / u)
    vc += 8 * B * (3 * cb * (1 - 10 * g4 + 4 * g4 * u2) + c2 * (6 * g4 * u2 - 10 * g4 - 3)) / u
    vc += r * (3 * (2 - u2) * cb + c2 * ua)
    vc += g4 * r * (128 * (2 * c1 + c3) / (u + 2) + 256 * (2 * c1 + c2 / 3 - c3) / u)
    vc += g4 * r * (4 * (14 * c3 - 5 * c2 - 92 * c1) + 32 * u * (6 * c3 - 5 * c2 / 3))
    vc += 2 * g4 * r * (u2 * (36 * c1 + 13 * c2 - 156 * c3) + u4 * (2 * c2 + 9 * c3)) / 3
    vc += g2 * (u2 - 2) * (2 - 1 / u2) * (2 * r * ca * B + u * (c2 * (8 - 5 * u2 / 3) - 6 * cb))
    vc += 768 * g2 * _PI_F_SQUARED * e14 * (u2 - 2) ** 3 / u

    wc = 8 * c1 * ((3 * g2 + 1) * r * (2 - u2) + 8 * B * ((3 * g2 + 1) / u - 2 * g2 * u))
    wc += c2 * (2 * r * (ua + g2 * (5 * u2 - 6 - 2 * u4)) / 3 + 16 * B * (g2 * u2 - 1 - g2) / u)
    wc += c3 * 2 * r * (3 * ua + 4 * g2 * (32 / u - 12 - 20 * u + 7 * u2 - u4) + g4 * ub) / 9
    wc += c3 * 16 * B * (g4 * uc + g2 * (6 * u2 - 8) - 3) / (3 * u)
    wc += g2 * c4 * 2 * r * (30 - 128 / u + 80 * u - 13 * u2 - 2 * u4 - g2 * ub) / 9
    wc += g2 * c4 * 16 * B * (5 - 3 * u2 - g2 * uc) / (3 * u)

    wt = -g2 * c4 * (g2 * u * ud + 4 * u * r**3 - r**5 * H) / 3
    wt -= g2 * r**2 * c4 * (2 * r**3 * B + u * (8 + 36 * g2 - 5 * u2 / 3)) / 3
    wt -= 128 * g2 * r**2 * _PI_F_SQUARED * e17 * u * (u2 - 2)

    densities = {"VC": vc, "WC": wc, "VT": g4 * (c3 - c4) * u * ud, "WT": wt}
    return {name: _N4LO_SCALE * density for name, density in densities.items()}


def _loop_functions(u: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    r = np.sqrt(u**2 - 4)
    return r, np.log((u + r) / 2), np.log((u + 2) / (u - 2))


def _three_pion_densities(u: np.ndarray, constants: Mapping[str, float]) -> Terms:
    root = np.sqrt(u**2 - 2 * u - 3)
    logarithm = np.log((u - 1 + root) / 2)
    densities: Terms = defaultdict(lambda: np.zeros_like(u))
    for name, power, constant, a, in_u, b, in_u2 in _THREE_PION:
        shape = a * root * (u - 1) * polyval(u, in_u) + b * logarithm * polyval(u**2, in_u2)
        densities[name] += _N4LO_SCALE * g**power * constants[constant] * shape / u**3
    return densities
