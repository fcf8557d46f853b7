"""The chiral three-nucleon force at N2LO with the semilocal regulator of the SMS forces.

After Maris et al., Phys. Rev. C 103, 054001. Two-pion exchange is a product of two local pair
operators, so oscillator states between them leave only radial integrals. Lengths are in fm.
"""

from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.special import spherical_jn

from nucjax.solver.basis import oscillator
from nucjax.solver.basis.angular import phase, six_j
from nucjax.solver.basis.quadrature import gauss_legendre
from nucjax.solver.constants import AXIAL_COUPLING, HBARC
from nucjax.solver.forces.chiral.sms import spin_spin_subtraction
from nucjax.solver.three_body.basis import Sector, exchange, expansion, pair_basis, spin_exchange
from nucjax.solver.three_body.emn import (
    CONTACT,
    TWO_PION,
    isospin_operators,
    spin_projections,
)

_PION = 138.03 / HBARC
_DISTANCES = gauss_legendre(200, 0, 16.0)
# Of the states between the two pions. Twelve more quanta move the triton by 0.1 keV.
_FEWEST_QUANTA_BETWEEN, _LARGEST_J = 20, 8

# A pair operator: a sum of spin matrices (j, 4, 4), each times a function of the distance.
_Parts = list[tuple[np.ndarray, np.ndarray]]


def sms_force(
    cutoff_mev: float, couplings: tuple[float, ...], sector: Sector, quanta: int, length: float
) -> np.ndarray:
    """As `emn.emn_force`."""
    c1, c3, c4, cD, cE = couplings
    states, parentage = expansion(sector, quanta)
    cutoff, (t12, t23, t13) = cutoff_mev / HBARC, isospin_operators(sector.T)
    y0, y1, y2 = _radial_functions(cutoff)
    first, second = np.swapaxes([spin_projections(j) for j in range(_LARGEST_J + 1)], 0, 1)
    spins = np.broadcast_to(np.diag([-3.0, 1, 1, 1]), first.shape)

    def twice(parts: _Parts, flips: int, isospin: np.ndarray) -> np.ndarray:
        shells = range((sector.parity + flips) % 2, max(quanta, _FEWEST_QUANTA_BETWEEN) + 1, 2)
        factor = (isospin @ spin_exchange(sector.T)).astype(np.float32)
        return _exchanged(parts, shells, factor, sector.J, states, parentage, length)

    pions = twice([(second, y1)], 1, -4 * c1 * _PION**2 * t23)
    isospin = -2 * c3 * t23 + c4 / 2 * (t12 @ t13 - t13 @ t12)
    pions += twice([(spins, y0 + y2 / 3), (first @ second, -y2)], 0, isospin)

    is_s_wave = states["l"] == 0
    with_pion, alone = _contacts(states[is_s_wave], sector.J, cutoff, length, y0 + y2 / 3, y2)
    t, rows = states["t"][is_s_wave], parentage[is_s_wave]
    contacts = cE * alone * t12[np.ix_(t, t)]
    contacts -= AXIAL_COUPLING / 4 * cD * with_pion * t13[np.ix_(t, t)]
    total = TWO_PION * pions + CONTACT * (rows.T @ contacts.astype(np.float32) @ rows)
    return (HBARC * (total + total.T) / 2).astype(np.float32)


def _radial_functions(cutoff: float) -> np.ndarray:
    """The scalar, vector and tensor parts of the regulated pion exchange, on `_DISTANCES`."""
    q, weights = gauss_legendre(300, 0, 5 * cutoff)
    energy = q**2 + _PION**2
    measure = weights * q**2 * np.exp(-energy / cutoff**2) / (2 * np.pi**2)
    parts = q**2 / (3 * energy) - spin_spin_subtraction(_PION / cutoff), q / energy, q**2 / energy
    phases = np.outer(_DISTANCES.points, q)
    return np.array([spherical_jn(l, phases) @ (measure * part) for l, part in enumerate(parts)])


def _on_distances(n: np.ndarray, l: np.ndarray, length: float) -> np.ndarray:
    return oscillator.radial(n, l, _DISTANCES.points, length) * _DISTANCES.radial_measure


def _exchanged(
    parts: _Parts,
    shells: range,
    isospin: np.ndarray,
    J: float,
    states: np.ndarray,
    parentage: np.ndarray,
    length: float,
) -> np.ndarray:
    """O (isospin operator) P23 O, summed over the states of these `shells` in between."""
    total = np.zeros((parentage.shape[1],) * 2, np.float32)
    for N in shells:
        between, swap = _exchange_in_space_and_spin(N, J)
        operator = _pair_operator(parts, between, states, length)
        # The vector operator reaches each state in between with either isospin of the pair.
        each = [operator * (states["t"] == t) for t in (0, 1)]
        reached = sparse.vstack(each, format="csr")
        (kept,) = np.nonzero(abs(reached).sum(axis=1))
        t, row = np.divmod(kept, len(between))
        images = reached[kept] @ parentage
        total += images.T @ (swap[np.ix_(row, row)] * isospin[np.ix_(t, t)] @ images)
    return total


@lru_cache(maxsize=32)  # for both isospins and parities
def _exchange_in_space_and_spin(N: int, J: float) -> tuple[np.ndarray, np.ndarray]:
    states = pair_basis(N, J, 0.5)
    states = states[states["j"] <= _LARGEST_J]
    return states, exchange(states, N, J).astype(np.float32)


def _pair_operator(
    parts: _Parts, bras: np.ndarray, kets: np.ndarray, length: float
) -> sparse.csr_array:
    def conserved(states: np.ndarray) -> np.ndarray:
        labels = states["j"], states["nu"], states["lam"], states["iota"] > states["lam"]
        return np.ravel_multi_index(labels, (100, 100, 100, 2))

    def place(states: np.ndarray) -> np.ndarray:
        """Among the four waves of `spin_projections`."""
        return states["s"] * np.array([1, 3, 2])[states["l"] - states["j"]]

    def radial(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        waves, index = np.unique(100 * states["n"].astype(int) + states["l"], return_inverse=True)
        return _on_distances(*np.divmod(waves, 100), length), index

    row, column = np.nonzero(conserved(bras)[:, None] == conserved(kets))
    (left, bra), (right, ket) = radial(bras), radial(kets)
    values = sum(
        spin[bras["j"][row], place(bras)[row], place(kets)[column]]
        * ((left * function) @ right.T)[bra[row], ket[column]]
        for spin, function in parts
    )
    return sparse.csr_array((values, (row, column)), (len(bras), len(kets)), np.float32)


def _contacts(
    states: np.ndarray, J: float, cutoff: float, length: float, y0: np.ndarray, y2: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The space and spin parts of the terms with cD and cE, between `states` of a pair's S wave."""
    n, s, nu, lam, iota = (states[name] for name in ("n", "s", "nu", "lam", "iota"))
    third_length, mesh = length * np.sqrt(3) / 2, gauss_legendre(100, 0, 6 * cutoff)

    def regulated(nodes: np.ndarray, length: float, share: float) -> np.ndarray:
        functions = oscillator.radial_in_momentum(nodes, 0 * nodes, mesh.points, length)
        regulator = np.exp(-share * (mesh.points / cutoff) ** 2)
        return functions @ (regulator * mesh.radial_measure**2) / (np.sqrt(2) * np.pi)

    pair = regulated(n, length, 1)
    all_three = pair * regulated(nu, third_length, 0.75) * (lam == 0)
    alone = np.outer(all_three, all_three) * (s[:, None] == s)

    waves, wave = np.unique(np.c_[s, lam, iota], axis=0, return_inverse=True)
    (s1, lam1, iota1), (s0, lam0, iota0) = waves.T[:, :, None], waves.T[:, None, :]
    kappa, sizes = 2 * iota0 - lam0, np.sqrt((2 * iota0 + 1) * (2 * iota1 + 1))
    spins = phase(iota1 + J) * six_j(J, iota1, s1, 1, s0, iota0) * sizes
    spins *= np.sqrt(6 * (2 * s0 + 1) * (2 * s1 + 1)) * six_j(0.5, s1, 0.5, s0, 0.5, 1)
    scalar = (lam1 == lam0) * np.sqrt(6) * phase(lam0 + iota1 + 1.5)
    scalar *= six_j(0.5, iota1, lam0, iota0, 0.5, 1)
    tensor = (lam1 == kappa + 1) * np.sqrt(lam1) - (lam1 == kappa - 1) * np.sqrt(kappa)
    tensor *= phase(lam1 + iota0 + 1.5) * six_j(lam1, iota1, 0.5, iota0, kappa, 1)
    functions = _on_distances(nu, lam, third_length)
    with_pion = sum(
        (spins * angular)[np.ix_(wave, wave)] * ((functions * y) @ functions.T)
        for angular, y in ((scalar, y0), (tensor, y2))
    )
    return np.outer(pair, pair) * with_pion, alone
