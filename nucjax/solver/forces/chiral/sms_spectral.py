"""Two-pion exchange of the SMS potentials, from its spectral densities.

Reinert, Krebs and Epelbaum, Eur. Phys. J. A 54, 86. Everything is in units of the pion mass, and u
is the exchanged mass. Subtractions make the potential vanish at r = 0: the densities `a` need
fewer of them, and the densities `b` one more.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numpy import pi
from scipy.special import erfcx

from nucjax.solver.basis.quadrature import gauss_legendre
from nucjax.solver.constants import AXIAL_COUPLING as g
from nucjax.solver.constants import PAIR_MASS, PION_DECAY_CONSTANT
from nucjax.solver.forces.chiral.amplitude import Terms

_PION_MASS = 138.03  # in MeV, as rounded in the fits
M = PAIR_MASS["np"] / _PION_MASS
k = (_PION_MASS / PION_DECAY_CONSTANT) ** 4
k5, k6 = k**1.5 / pi**2, k**1.5 / pi**3

# Some densities diverge at u = 2, which u = 2 cosh(theta) takes care of.
_THETA = gauss_legendre(100, 0, np.arccosh(1 + 1250 / _PION_MASS))
u, r = 2 * np.cosh(_THETA.points), 2 * np.sinh(_THETA.points)
R, t = u**2 - 4, u**2 - 2
B, H = _THETA.points, np.log((u + 2) / (u - 2))


def two_pion(q_mev: np.ndarray, constants: Mapping[str, float]) -> Terms:
    """The regulated terms in powers of MeV, for a list of momentum transfers."""
    q, width = q_mev / _PION_MASS, np.sqrt(2) * constants["Lambda"] / _PION_MASS
    weights = 2 / pi * _THETA.weights * r * np.exp(-((u / width) ** 2)) / u
    terms: Terms = defaultdict(lambda: np.zeros_like(q))
    for densities, kernels in zip(_densities(constants), _kernels(q, u, width), strict=True):
        for name, density in densities.items():
            isospin, kind = name[0], name[1:]
            terms[name] += kernels[kind] @ (weights * density) * (-2 if kind == "LS" else 1)
            if kind == "S":
                terms[f"{isospin}T"] += kernels["T"] @ (weights * density / u**2)
    if constants["order"] >= 3:
        at_threshold = _kernels(q, np.array([2.0]), width)[0]["C"][:, 0]
        pole = 3 * k * g**4 * np.exp(-4 / width**2) * at_threshold / (1024 * pi * M)
        terms["VC"] += pole
        terms["WC"] += 2 * pole
    regulator = np.exp(-((q / width) ** 2))
    return {
        name: term * regulator / _PION_MASS ** (2 if name[1:] in ("C", "S") else 4)
        for name, term in terms.items()
    }


def _kernels(q: np.ndarray, u: np.ndarray, width: float) -> tuple[Terms, Terms]:
    """The subtracted propagators of the densities `a` and `b`, as arrays (q, u)."""
    x, y = (q[:, None] / u) ** 2, (u / width) ** 2
    G, P = np.sqrt(pi * y) * erfcx(u / width), 1 / (1 + x)
    ka = G * y * (2 * y + 5) - 2 * y**2 - 4 * y
    kb = G * y * (4 * y**2 + 28 * y + 35) / 4 - y**3 - 13 * y**2 / 2 - 6 * y
    KCa = P + ka + x * y**2 * (4 * y + 4 - 2 * G * (2 * y + 3)) / 3
    KSa = P + (2 * ka - 1) / 3 + x * y * (16 * y**2 + 12 * y + 2 - 4 * G * y * (4 * y + 5)) / 15
    KTa = P + y * (8 * G * y**2 - 8 * y**2 + 4 * y - 6) / 15
    KLa = P + y * (4 * y - 2 - 4 * G * y) / 3
    KCb = P + kb + x * y**2 * (4 * y**2 + 22 * y + 12 - G * (4 * y**2 + 24 * y + 21)) / 3
    KCb += x**2 * y**3 * (G * (4 * y**2 + 20 * y + 15) - 4 * y**2 - 18 * y - 8) / 15
    KSb = P + (2 * kb - 1) / 3 + x * y * (16 * y**3 + 84 * y**2 + 36 * y + 4) / 15
    KSb -= 2 * G * x * y**2 * (8 * y**2 + 46 * y + 35) / 15
    KSb += 2 * G * x**2 * y**3 * (12 * y**2 + 56 * y + 35) / 105
    KSb -= x**2 * y**2 * (24 * y**3 + 100 * y**2 + 32 * y + 4) / 105
    KTb = P + y * (4 * G * y**2 * (2 * y + 9) - 8 * y**3 - 32 * y**2 + 12 * y - 12) / 15
    KTb += x * y**2 * (16 * y**3 + 48 * y**2 - 16 * y + 12 - 8 * G * y**2 * (2 * y + 7)) / 105
    KLb = P + y * (4 * y**2 + 12 * y - 4 - 2 * G * y * (2 * y + 7)) / 3
    KLb += x * y**2 * (4 * G * y * (2 * y + 5) - 8 * y**2 - 16 * y + 4) / 15
    return {"C": KCa, "S": KSa, "T": KTa, "LS": KLa}, {"C": KCb, "S": KSb, "T": KTb, "LS": KLb}


def _densities(constants: Mapping[str, float]) -> tuple[Terms, Terms]:
    a: Terms = defaultdict(lambda: np.zeros_like(u))
    b: Terms = defaultdict(lambda: np.zeros_like(u))
    # The letter of a constant says how many inverse masses its unit has.
    powers = {"c": 1, "d": 2, "e": 3}
    scaled = {name: x * _PION_MASS ** powers.get(name[0], 0) for name, x in constants.items()}
    for add in (_add_nlo, _add_n2lo, _add_n3lo, _add_n4lo)[: int(constants["order"])]:
        add(a, b, scaled)
    return a, b


def _add_nlo(a: Terms, b: Terms, constants: Mapping[str, float]) -> None:
    central = g**4 * (23 * u**4 - 112 * u**2 + 128) - 2 * g**2 * R * (5 * u**2 - 8) - R**2
    a["WC"] -= k * central / (768 * pi * u * r)
    a["VS"] += 3 * k * g**4 * r * u / (128 * pi)


def _add_n2lo(a: Terms, b: Terms, constants: Mapping[str, float]) -> None:
    c1, c3, c4 = (constants[name] for name in ("c1", "c3", "c4"))
    a["VC"] += 3 * k * g**2 * t * (4 * c1 + c3 * t) / (64 * u)
    a["WS"] += k * g**2 * c4 * u * R / 128


def _add_n3lo(a: Terms, b: Terms, constants: Mapping[str, float]) -> None:
    c1, c2, c3, c4 = (constants[name] for name in ("c1", "c2", "c3", "c4"))
    d12, d3, d5, d145 = (constants[name] for name in ("d12", "d3", "d5", "d145"))
    # Corrections in 1/M.
    a["VC"] += 3 * k * g**4 * t * (u**2 + 1) / (512 * M * u)
    a["WC"] += k * g**2 * t * (g**2 * (2 * u**2 - 3) - t) / (256 * M * u)
    a["VS"] -= 3 * k * g**4 * u * (2 * u**2 - 5) / (1024 * M)
    a["WS"] -= k * g**2 * u * (g**2 * (u**2 - 3) - R) / (512 * M)
    a["VLS"] += 3 * k * g**4 * t / (256 * M * u)
    a["WLS"] += k * g**2 * (1 - g**2) * R / (256 * M * u)
    # Corrections in c_i/M.
    z = g**2 * (5 * u**2 - 8) + R
    central = c2 * R * (u**4 - 4 * u**2 + 6) - 6 * (4 * c1 + c3 * t) * (u**4 - 4 * u**2 + 2)
    b["VC"] += k * g**2 * central / (64 * pi * M * u * r)
    b["WC"] += k * c4 * r * u * z / (384 * pi * M)
    b["WS"] -= k * c4 * r * u * (g**2 * (7 * u**2 - 16) - R) / (384 * pi * M)
    b["VLS"] -= k * g**2 * c2 * r * R / (32 * pi * M * u)
    b["WLS"] += k * c4 * r * z / (192 * pi * M * u)
    # Two c_i vertices.
    squared = (4 * c1 + c2 * R / 6 + c3 * t) ** 2 + c2**2 * R**2 / 45
    b["VC"] -= 3 * k * r * squared / (32 * pi * u)
    b["WS"] += k * c4**2 * r * u * R / (192 * pi)
    # Two loops.
    xi = gauss_legendre(48, 0, 1)
    v = r[:, None] * xi.points / 2
    h = 1 / v**2 - (1 + 1 / v**2) ** 1.5 * np.arcsinh(v)
    J1, J2 = h @ xi.weights, h @ (xi.points**2 * xi.weights)
    central = (2 * u**2 - 1) * (4 - t * H / u) + 8 * g**2 * t
    b["VC"] += 3 * pi**2 * k6 * g**4 * t * central / (8192 * u)
    b["VS"] += u * r * R * (k6 * g**6 * (1 / 9 - J1 + J2) / 2048 - k * g**2 * d145 / (64 * pi))
    b["WS"] += pi**2 * k6 * g**4 * R * (R * H - 4 * u * (1 + 2 * g**2)) / 16384
    with_d = z * (10 * d12 * t - 40 * d5) + d3 * R * (3 * R + g**2 * (7 * u**2 - 8))
    with_B = 4 * (u**6 - 60 * u**2 + 80) - g**2 * (29 * u**6 - 480 * u**4 + 1440 * u**2 - 1280)
    with_B -= g**4 * (2 * (61 * u**6 - 450 * u**4 + 960 * u**2 - 640) + 3 * g**2 * u**6)
    with_r = g**2 * (389 * u**4 - 6992 * u**2 + 10464) - 4 * (16 * u**4 - 73 * u**2 - 684)
    with_r += 2 * g**4 * (891 * u**4 - 5098 * u**2 + 6016)
    with_r += g**6 * (1093 * u**4 - 2904 * u**2 + 1568)
    b["WC"] -= k * r * with_d / (960 * pi * u)
    b["WC"] += k6 * (B * with_B / (92160 * u**2) + r * with_r / (2764800 * u))
    b["WC"] += k6 * r * g**4 * t * (2 * g**2 * t * J1 + (1 - 2 * g**2) * R * J2) / (3072 * u)


def _add_n4lo(a: Terms, b: Terms, constants: Mapping[str, float]) -> None:
    c1, c2, c3, c4, e14, e17 = (constants[n] for n in ("c1", "c2", "c3", "c4", "e14", "e17"))
    ca, cb = 24 * c1 + c2 * R + 6 * c3 * t, 4 * c1 + c3 * t
    ua, ud = u**4 - 7 * u**2 + 6, r * (u**3 - 30 * u + 64) + 24 * (u**2 - 5) * B
    p1 = 36 * u**4 + 72 * u**3 - 552 * u**2 + 48 * u + 1536
    p2 = 2 * u**6 + 4 * u**5 + 13 * u**4 - 54 * u**3 - 190 * u**2 + 68 * u + 256
    p3 = 9 * u**6 + 18 * u**5 - 156 * u**4 - 24 * u**3 + 660 * u**2 - 24 * u - 768
    p4 = 4 * u**5 - 28 * u**3 + 80 * u**2 + 48 * u - 128
    p5 = 2 * u**5 + 13 * u**3 - 80 * u**2 - 30 * u + 128
    p6 = 7 * u**6 + 14 * u**5 - 169 * u**4 + 30 * u**3 + 850 * u**2 - 92 * u - 1024

    central = t * (18 * cb + c2 * (5 * u**2 - 24)) + 3 * r * ca * (t * (H - 2 * B) / u - 4)
    b["VC"] -= 3 * k * g**2 * e14 * t**3 / (16 * u)
    b["VC"] += k5 * (r * (3 * t * cb + c2 * ua) / 4096 - 3 * B * (cb - c2) / (512 * u))
    b["VC"] += k5 * g**2 * (2 * u**2 - 1) * central / (12288 * u)
    b["VC"] -= k5 * g**4 * B * (3 * cb * (2 * u**2 - 5) + c2 * (3 * u**2 - 5)) / (256 * u)
    b["VC"] -= k5 * g**4 * r * (c1 * p1 + c2 * p2 + c3 * p3) / (6144 * u * (u + 2))

    with_r = 108 * c1 * u * t + 3 * c2 * u * (2 * u**4 - 5 * u**2 + 6) + c3 * p4 + c4 * p5
    with_B = 12 * c1 * (2 * u**2 - 3) - 3 * c2 * (u**2 - 1) - 2 * c3 * (3 * u**2 - 4)
    with_B += c4 * (3 * u**2 - 5)
    with_g4 = r * p6 / (u + 2) + 24 * B * (6 * u**4 - 30 * u**2 + 35)
    b["WC"] += k5 * (r * (12 * c1 * t + (c2 + c3) * ua) / 6144 - B * (4 * c1 - c2 - c3) / (256 * u))
    b["WC"] += k5 * g**2 * (r * with_r / (18432 * u) + B * with_B / (768 * u))
    b["WC"] -= k5 * g**4 * (c3 - c4) * with_g4 / (18432 * u)

    b["VS"] += k5 * g**4 * (c3 - c4) * u * ud / 4096
    b["WS"] -= k * g**2 * e17 * u * R * t / 32 + k5 * g**4 * c4 * u * (36 * R + ud) / 12288
    b["WS"] += k5 * g**2 * c4 * R * (u * (5 * u**2 - 24 - 12 * r) + 3 * r * R * (H - 2 * B)) / 36864
