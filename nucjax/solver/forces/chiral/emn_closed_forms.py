"""One-pion exchange and the closed forms of two-pion exchange, with q in MeV.

Entem, Machleidt and Nosyk, Phys. Rev. C 96, 024004.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numpy import pi

from nucjax.solver.constants import AXIAL_COUPLING as g
from nucjax.solver.constants import CHARGED_PION_MASS, NEUTRAL_PION_MASS
from nucjax.solver.constants import PION_DECAY_CONSTANT as f
from nucjax.solver.constants import PION_MASS as m
from nucjax.solver.forces.chiral.amplitude import Terms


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
