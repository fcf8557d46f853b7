"""The chiral three-nucleon force at N2LO, with the non-local regulator of the EMN forces.

Each term is (pair operator) P23 (pair operator), which leaves an integral over the spectator's
momenta u and v before and after the exchange, and the cosine x between them. Momenta are in fm^-1.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial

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
# From l and m to the spherical harmonic of one direction at each mesh point.
_Harmonic = Callable[[int, int], np.ndarray]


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
            states[["j", "lam", "iota", "l", "s", "t", "n"]], return_inverse=True
        )

        self._mesh = mesh = gauss_legendre(24, 0, 1.55 * cutoff)
        self._spectator = oscillator.radial(states["nu"], states["lam"], mesh.points, 1 / length)
        self._spectator *= mesh.radial_measure**2
        # With u along z and v in the xz plane, these arrays are (u, v, x).
        u, v, x = np.meshgrid(mesh.points, mesh.points, _COSINES.points, indexing="ij")
        self._pair_momentum = np.sqrt((4 * v**2 + u**2 + 4 * u * v * x) / 3)
        before = self._pair_momentum.swapaxes(0, 1)
        cosines = {
            False: ((2 * v * x + u) / (np.sqrt(3) * self._pair_momentum), np.ones(1)),
            True: ((2 * u + v * x) / (np.sqrt(3) * before), _COSINES.points),
        }
        self._harmonics = {
            is_ket: [cache(partial(harmonic_in_plane, cosine=each)) for each in both]
            for is_ket, both in cosines.items()
        }
        waves, self._wave_of = np.unique(self._rows[["j", "lam", "iota"]], return_inverse=True)
        self._angular_parts = {
            is_ket: np.array(
                [self._angular(j, lam, iota, is_ket) for j, lam, iota in waves.tolist()]
            )
            for is_ket in (False, True)
        }

    def between(self, bra: _Kernel, ket: _Kernel, isospin: np.ndarray) -> np.ndarray:
        left, right = self._radial(bra), self._radial(ket).swapaxes(2, 3)
        size, spectator = len(self._states), self._spectator.astype(np.float32)
        members = [np.flatnonzero(self._row_of == row) for row in range(len(self._rows))]
        # A contact acts on few rows.
        bras, kets = (np.flatnonzero(x.any(axis=(1, 2, 3, 4))) for x in (left, right))
        total = np.zeros((size, size), np.float32)
        half = np.zeros((len(self._mesh.points), len(bras), size), np.float32)
        for u in range(len(half) if len(bras) else 0):
            over_angles = self._over_angles(u, left[bras, :, u], right[:, :, u], bras)
            of_states = np.zeros((size, len(bras)), np.float32)
            for row in kets:
                of_states[members[row]] = spectator[members[row]] @ over_angles[row]
            half[u] = of_states.T
        for place, row in enumerate(bras):
            total[members[row]] = spectator[members[row]] @ half[:, place]

        t, parentage = self._states["t"], self._parentage
        factor = ((2 / np.sqrt(3)) ** 3 * isospin @ spin_exchange(self._T)).astype(np.float32)
        return parentage.T @ (total * factor[np.ix_(t, t)]) @ parentage

    def _over_angles(
        self, u: int, left: np.ndarray, right: np.ndarray, bras: np.ndarray
    ) -> np.ndarray:
        """(row, v, bra) at the mesh point u, from radial parts (bra or row, output, v, x).

        The rows of a wave share their angular part, so the sum over spins is done once for all.
        """
        of_bra, of_ket = (self._angular_parts[is_ket][:, :, u] for is_ket in (False, True))
        whole = np.zeros((len(bras), *of_bra.shape[2:]), np.float32)
        for wave, place, outputs in self._waves(left, bras):
            for output in outputs:
                whole[place] += left[place, output, ..., None] * of_bra[wave, output]

        waves = [*self._waves(right, np.arange(len(right)))]
        result = np.zeros((len(right), whole.shape[1], len(bras)), np.float32)
        if not waves:
            return result
        angular = np.concatenate([of_ket[wave, outputs] for wave, _, outputs in waves])
        over_spins = np.empty((result.shape[1], *angular.shape[::2], len(bras)), np.float32)
        np.matmul(
            angular.transpose(1, 2, 0, 3), whole.transpose(1, 2, 3, 0), over_spins.swapaxes(1, 2)
        )
        ends = np.cumsum([len(outputs) for *_, outputs in waves])
        for (_, place, outputs), part in zip(
            waves, np.split(over_spins, ends[:-1], 1), strict=True
        ):
            radial = right[place, outputs].transpose(2, 0, 1, 3)
            radial = radial.reshape(*radial.shape[:2], -1)
            np.matmul(radial, part.reshape(len(part), -1, len(bras)), result[place].swapaxes(0, 1))
        return result

    def _waves(
        self, radial: np.ndarray, rows: np.ndarray
    ) -> Iterator[tuple[int, slice, np.ndarray]]:
        """Each wave that does not vanish, with its place among the `rows` and its outputs."""
        waves, starts = np.unique(self._wave_of[rows], return_index=True)
        for wave, place in zip(waves, map(slice, starts, [*starts[1:], None]), strict=True):
            if len(outputs := np.flatnonzero(radial[place].any(axis=(0, 2, 3)))):
                yield wave, place, outputs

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
        components = []
        for S in (0.5, 1.5):
            for L in map(round, couplings(self._J, S)):
                l, s = np.transpose(_pair_states(j))
                recoupling = ls_to_jj(abs(l), s, j, lam, 0.5, iota, L, S, self._J) * (l >= 0)
                spins = (spin_exchange(S) if is_ket else np.eye(2))[:, s] * recoupling
                for M in range(L + 1):
                    orbital = np.zeros((4, *self._pair_momentum.shape))
                    for output in np.flatnonzero(recoupling):
                        orbital[output] = _coupled(l[output], lam, L, M, *self._harmonics[is_ket])
                    if is_ket:  # -M gives as much as M
                        orbital *= (2 if M else 1) * 8 * np.pi**2 / (2 * L + 1) * _COSINES.weights
                    components += [
                        x[:, None, None, None] * orbital for x in spins[round(S - 0.5) :]
                    ]
        return _without_underflow(np.stack(components, axis=-1))


def _coupled(l1: int, l2: int, L: int, M: int, first: _Harmonic, second: _Harmonic) -> np.ndarray:
    """[Y_l1 Y_l2]_LM for two directions in the xz plane."""
    result = np.zeros_like(first(0, 0))
    for m in range(max(-l1, M - l2), min(l1, M + l2) + 1):
        other = clebsch_gordan(l1, m, l2, M - m, L) * second(l2, M - m)
        if other.any():
            result += other * first(l1, m)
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
