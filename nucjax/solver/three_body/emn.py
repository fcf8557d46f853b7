"""The chiral three-nucleon force at N2LO, with the non-local regulator of the EMN forces.

Each term is (pair operator) P23 (pair operator), which leaves an integral over the spectator's
momenta u and v before and after the exchange, and the cosine x between them. Momenta are in fm^-1.
"""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import eval_legendre

from nucjax.solver.basis import oscillator
from nucjax.solver.basis.angular import (
    clebsch_gordan,
    couplings,
    harmonic_in_plane,
    ls_to_jj,
    phase,
)
from nucjax.solver.basis.quadrature import gauss_legendre
from nucjax.solver.constants import AXIAL_COUPLING, HBARC, PION_DECAY_CONSTANT, PION_MASS
from nucjax.solver.three_body.basis import Sector, expansion, spin_exchange

_LARGEST_J = 5
_PION, _DECAY, _BREAKDOWN = PION_MASS / HBARC, PION_DECAY_CONSTANT / HBARC, 700 / HBARC
TWO_PION = 3 * (AXIAL_COUPLING / (2 * _DECAY**2)) ** 2 * HBARC / 1000
CONTACT = 3 / (_DECAY**4 * _BREAKDOWN)
_COSINES, _PION_COSINES = gauss_legendre(12, -1, 1), gauss_legendre(96, -1, 1)

# From j, p' and p to an array (p', p, 4, 4) between the states that `_pair_states` lists.
_Kernel = Callable[[int, np.ndarray, np.ndarray], np.ndarray]


def emn_force(
    cutoff_mev: float, couplings: tuple[float, ...], sector: Sector, quanta: int, length: float
) -> np.ndarray:
    """The force in MeV, in single precision.

    Args:
        cutoff_mev: The regulator's momentum.
        couplings: c1, c3 and c4 in GeV^-1, then cD and cE.
        sector: The antisymmetric three-nucleon states.
        quanta: Their largest number of oscillator quanta.
        length: The oscillator length of the distance between two nucleons, in fm.
    """
    c1, c3, c4, cD, cE = couplings
    integrals = _Integrals(cutoff_mev / HBARC, sector, quanta, length)
    t12, t23, t13 = isospin_operators(sector.T)
    isospin = -2 * c3 * t23 + c4 / 2 * (t12 @ t13 - t13 @ t12)
    terms = [
        (_pion_vertex, _pion_vertex, -4 * TWO_PION * _PION**2 * c1 * t23),
        (_pion_exchange, _pion_exchange, TWO_PION * isospin),
        (_pion_exchange, _contact, CONTACT * AXIAL_COUPLING / 4 * cD * t12),
        (_contact, _contact, -CONTACT * cE * t23),
    ]
    total = np.sum([integrals.between(*term) for term in terms if term[-1].any()], axis=0)
    return (HBARC * (total + total.T) / 2).astype(np.float32)


def isospin_operators(T: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """tau1.tau2, tau2.tau3 and tau1.tau3, between the isospins 0 and 1 of the first pair."""
    exchange, t12 = spin_exchange(T), np.diag([-3.0, 1.0])
    return t12, 2 * exchange - np.eye(2), exchange @ t12 @ exchange


class _Integrals:
    """Matrix elements of (pair operator) (isospin operator) P23 (pair operator) in one sector."""

    def __init__(self, cutoff: float, sector: Sector, quanta: int, length: float) -> None:
        self._cutoff, self._J, self._T, self._length = cutoff, sector.J, sector.T, length
        states, parentage = expansion(sector, quanta)
        signs = phase((2 * states["n"] + states["l"] + 2 * states["nu"] + states["lam"]) // 2)
        kept = states["j"] <= _LARGEST_J
        self._parentage = (signs[:, None].astype(np.float32) * parentage)[kept]
        self._states = states = states[kept]
        # The spectator's radial function is attached last, so a row stands for every nu.
        self._rows, self._row_of = np.unique(
            states[["j", "l", "s", "t", "lam", "iota", "n"]], return_inverse=True
        )

        self._mesh = mesh = gauss_legendre(24, 0, 1.55 * cutoff)
        self._spectator = oscillator.radial(states["nu"], states["lam"], mesh.points, 1 / length)
        self._spectator *= mesh.radial_measure**2
        # With u along z and v in the xz plane, these arrays are (u, v, x).
        u, v, x = np.meshgrid(mesh.points, mesh.points, _COSINES.points, indexing="ij")
        self._pair_momentum = np.sqrt((4 * v**2 + u**2 + 4 * u * v * x) / 3)
        before = self._pair_momentum.swapaxes(0, 1)
        self._bra_cosines = (2 * v * x + u) / (np.sqrt(3) * self._pair_momentum), np.ones(1)
        self._ket_cosines = (2 * u + v * x) / (np.sqrt(3) * before), _COSINES.points
        waves, self._wave_of = np.unique(self._rows[["j", "lam", "iota"]], return_inverse=True)
        self._angular_parts = {
            is_ket: np.array(
                [self._angular(j, lam, iota, is_ket) for j, lam, iota in waves.tolist()]
            )
            for is_ket in (False, True)
        }

    def between(self, bra: _Kernel, ket: _Kernel, isospin: np.ndarray) -> np.ndarray:
        left, right = self._factor(bra, is_ket=False), self._factor(ket, is_ket=True)
        size = len(self._states)
        total = np.zeros((size, size), np.float32)
        spectator = self._spectator.astype(np.float32)
        members = [np.flatnonzero(self._row_of == row) for row in range(len(self._rows))]
        half = np.empty((len(self._mesh.points), size, len(self._rows)), np.float32)
        for u in range(len(half)):
            over_angles = right(u) @ left(u).mT
            for row, states in enumerate(members):
                half[u, states] = spectator[states] @ over_angles[:, row]
        for row, states in enumerate(members):
            total[states] = spectator[states] @ half[:, :, row]

        t, parentage = self._states["t"], self._parentage
        factor = ((2 / np.sqrt(3)) ** 3 * isospin @ spin_exchange(self._T)).astype(np.float32)
        return parentage.T @ (total * factor[np.ix_(t, t)]) @ parentage

    def _factor(self, kernel: _Kernel, is_ket: bool) -> Callable[[int], np.ndarray]:
        """One side of the integrand at the mesh point u: an array (v, row, x and spin-orbit)."""
        radial = self._radial(kernel)
        if is_ket:
            radial = radial.swapaxes(2, 3)
        angular, wave_of = self._angular_parts[is_ket], self._wave_of

        def at(u: int) -> np.ndarray:
            result = np.zeros((len(radial), *angular.shape[3:]), np.float32)
            for output in range(4):
                rows = np.flatnonzero(radial[:, output, u].any(axis=(1, 2)))
                result[rows] += (
                    radial[rows, output, u, ..., None] * angular[wave_of[rows], output, u]
                )
            return result.reshape(*result.shape[:2], -1).swapaxes(0, 1)

        return at

    def _radial(self, kernel: _Kernel) -> np.ndarray:
        """The pair operator applied to each row's regulated state: (row, output, u, v, x)."""
        inner, spectator = gauss_legendre(48, 0, 1.55 * self._cutoff), self._mesh.points
        knots = np.linspace(0, self._pair_momentum.max(), 120)
        regulator = np.exp(-(((inner.points[:, None] ** 2 + spectator**2) / self._cutoff**2) ** 3))
        pairs, pair_of = np.unique(self._rows[["j", "l", "s", "n"]], return_inverse=True)
        functions = oscillator.radial(pairs["n"], pairs["l"], inner.points, 1 / self._length)
        functions *= inner.radial_measure**2
        kernels = [kernel(j, knots, inner.points) for j in range(_LARGEST_J + 1)]
        on_knots = np.array(
            [
                kernels[j][..., _pair_states(j).index((l, s))].mT @ (function[:, None] * regulator)
                for (j, l, s, _), function in zip(pairs.tolist(), functions, strict=True)
            ]
        )
        splined = [
            CubicSpline(knots, on_knots[..., u], axis=1)(momenta)
            for u, momenta in enumerate(self._pair_momentum)
        ]
        return _without_underflow(np.transpose(splined, (1, 4, 0, 2, 3)))[pair_of]

    def _angular(self, j: int, lam: int, iota: float, is_ket: bool) -> np.ndarray:
        """The LS components of each output state's angular part: (output, u, v, x, component)."""
        pair_cosine, spectator_cosine = self._ket_cosines if is_ket else self._bra_cosines
        components = []
        for S in (0.5, 1.5):
            for L in map(round, couplings(self._J, S)):
                l, s = np.transpose(_pair_states(j))
                recoupling = ls_to_jj(abs(l), s, j, lam, 0.5, iota, L, S, self._J) * (l >= 0)
                spins = (spin_exchange(S) if is_ket else np.eye(2))[:, s] * recoupling
                for M in range(L + 1):
                    orbital = np.zeros((4, *pair_cosine.shape))
                    for output in np.flatnonzero(recoupling):
                        orbital[output] = _coupled(
                            l[output], lam, L, M, pair_cosine, spectator_cosine
                        )
                    if is_ket:  # -M gives as much as M
                        orbital *= (2 if M else 1) * 8 * np.pi**2 / (2 * L + 1) * _COSINES.weights
                    components += [
                        x[:, None, None, None] * orbital for x in spins[round(S - 0.5) :]
                    ]
        return _without_underflow(np.stack(components, axis=-1))


def _coupled(l1: int, l2: int, L: int, M: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[Y_l1 Y_l2]_LM for two directions in the xz plane, given by their cosines."""
    result = np.zeros_like(first)
    for m in range(max(-l1, M - l2), min(l1, M + l2) + 1):
        other = clebsch_gordan(l1, m, l2, M - m, L) * harmonic_in_plane(l2, M - m, second)
        if other.any():
            result += other * harmonic_in_plane(l1, m, first)
    return result


def _without_underflow(array: np.ndarray) -> np.ndarray:
    """Single precision, less the tiny entries whose subnormal products are slow to multiply."""
    return np.where(abs(array) > 1e-9 * abs(array).max(), array, 0).astype(np.float32)


def _pair_states(j: int) -> list[tuple[int, int]]:
    """(l, s) of the four states with one j. Two of them are void for j = 0."""
    return [(j, 0), (j, 1), (j - 1, 1), (j + 1, 1)]


def spin_projections(j: int) -> tuple[np.ndarray, np.ndarray]:
    """The first and second nucleon's spin along their distance, or its momentum."""
    total, difference = np.zeros((2, 4, 4))
    total[1, 3], difference[0, 2] = np.sqrt(j / (2 * j + 1)) * np.array([-1, 1])
    total[1, 2] = difference[0, 3] = -np.sqrt((j + 1) / (2 * j + 1))
    total, difference = total + total.T, difference + difference.T
    return total + difference, total - difference


def _propagator(j: int, bra: np.ndarray, ket: np.ndarray) -> np.ndarray:
    p, k, z = bra[:, None, None], ket[:, None], _PION_COSINES.points
    waves = eval_legendre([abs(l) for l, _ in _pair_states(j)], z[:, None])
    propagator = _PION_COSINES.weights / (p**2 + k**2 - 2 * p * k * z + _PION**2)
    return (propagator @ waves)[..., None] * np.eye(4) / (4 * np.pi**2)


def _pion_exchange(j: int, bra: np.ndarray, ket: np.ndarray) -> np.ndarray:
    """(sigma1.q)(sigma2.q) / (q^2 + m^2)."""
    (a, e), g = spin_projections(j), _propagator(j, bra, ket)
    p, k = bra[:, None, None, None], ket[:, None, None]
    return p**2 * (a @ e @ g) + k**2 * (g @ a @ e) - p * k * (a @ g @ e + e @ g @ a)


def _pion_vertex(j: int, bra: np.ndarray, ket: np.ndarray) -> np.ndarray:
    """(sigma2.q) / (q^2 + m^2), which changes the pair's parity."""
    (_, e), g = spin_projections(j), _propagator(j, bra, ket)
    return bra[:, None, None, None] * (e @ g) - ket[:, None, None] * (g @ e)


def _contact(j: int, bra: np.ndarray, ket: np.ndarray) -> np.ndarray:
    s_waves = np.diag([l == 0 for l, _ in _pair_states(j)]) / (2 * np.pi**2)
    return np.broadcast_to(s_waves, (len(bra), len(ket), 4, 4))
