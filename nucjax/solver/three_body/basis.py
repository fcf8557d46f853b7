"""Antisymmetric states of three nucleons."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from nucjax.solver.basis.angular import couplings, ls_to_jj, phase, six_j
from nucjax.solver.basis.oscillator import brackets_between
from nucjax.solver.cache import on_disk

PAIR_LABELS = [(name, np.int16) for name in ("n", "l", "s", "j", "t")]
_LABELS = [*PAIR_LABELS, ("nu", np.int16), ("lam", np.int16), ("iota", np.float32)]


class Sector(NamedTuple):
    """Three nucleons of angular momentum J, isospin T and parity (-1)^`parity`."""

    J: float
    T: float
    parity: int

    def shells(self, quanta: int) -> range:
        """Its numbers of oscillator quanta, up to `quanta`."""
        return range(self.parity, quanta + 1, 2)


class ThreeBodyBlock(NamedTuple):
    """The states with one number of quanta N, angular momentum J and isospin T.

    Attributes:
        states: The pair basis |(n l s) j t, (nu lam 1/2) iota; J T>, antisymmetric in 1 and 2.
        parentage: Orthonormal columns that span its fully antisymmetric states. Column i is the
            same hyperspherical harmonic at every N.
    """

    states: np.ndarray
    parentage: np.ndarray


@cache
def three_body_block(N: int, J: float, T: float) -> ThreeBodyBlock:
    states, new = pair_basis(N, J, T), _new_harmonics(N, float(J), float(T))
    return ThreeBodyBlock(states, np.hstack([_raised(states, N, J, T), new]))


@cache
def grand_angular_momenta(N: int, J: float, T: float) -> np.ndarray:
    """The K of each column of a block's `parentage`."""
    new = np.full(_new_harmonics(N, float(J), float(T)).shape[1], N)
    return np.r_[grand_angular_momenta(N - 2, J, T), new] if N >= 2 else new


def expansion(sector: Sector, quanta: int) -> tuple[np.ndarray, np.ndarray]:
    """The pair basis up to so many `quanta`, and the antisymmetric states in it as columns."""
    blocks = [three_body_block(N, sector.J, sector.T) for N in sector.shells(quanta)]
    parentage = block_diag(*(block.parentage.astype(np.float32) for block in blocks))
    return np.concatenate([block.states for block in blocks]), parentage


def _raised(states: np.ndarray, N: int, J: float, T: float) -> np.ndarray:
    """The antisymmetric states of N - 2 quanta, each with one more node in the hyperradius."""
    if N < 2:
        return np.zeros((len(states), 0))
    below = three_body_block(N - 2, J, T)
    place = {state: row for row, state in enumerate(states.tolist())}
    result = np.zeros((len(states), below.parentage.shape[1]))
    for nodes, wave in (("n", "l"), ("nu", "lam")):
        above = below.states.copy()
        above[nodes] += 1
        factors = np.sqrt(above[nodes] * (above[wave] + 0.5 + above[nodes]), dtype=float)
        result[[place[state] for state in above.tolist()]] += factors[:, None] * below.parentage
    return result / np.linalg.norm(result, axis=0)


@cache
@on_disk
def _new_harmonics(N: int, J: float, T: float) -> np.ndarray:
    """The antisymmetric states with K = N.

    Stored three-body forces rely on this basis being the same on every machine. So it is projected
    from fixed vectors: eigenvectors or pivots of a projector would depend on the rounding.
    """
    states = pair_basis(N, J, T)
    if len(states) == 0:
        return np.zeros((0, 0))
    projector, raised = antisymmetriser(states, N, J, T), _raised(states, N, J, T)
    count = round(np.trace(projector)) - raised.shape[1]
    # Unlike the newer generators, RandomState promises the same numbers in every NumPy.
    vectors = np.random.RandomState(0).normal(size=(len(states), count))
    for _ in range(2):
        vectors = projector @ vectors
        vectors, triangle = np.linalg.qr(vectors - raised @ (raised.T @ vectors))
        vectors *= np.sign(triangle.diagonal())
    return vectors


def pair_basis(N: int, J: float, T: float) -> np.ndarray:
    states = [
        (n, l, s, j, t, (N - l - lam) // 2 - n, lam, iota)
        for l in range(N + 1)
        for lam in range((N - l) % 2, N - l + 1, 2)
        for s, t in ((0, (l + 1) % 2), (1, l % 2))
        if t + 0.5 >= T
        for j in couplings(l, s)
        for iota in couplings(lam, 0.5)
        if abs(j - iota) <= J <= j + iota
        for n in range((N - l - lam) // 2 + 1)
    ]
    return np.array(states, _LABELS)


def antisymmetriser(states: np.ndarray, N: int, J: float, T: float) -> np.ndarray:
    """The projector (1 - 2 P23) / 3 on `pair_basis(N, J, T)`."""
    isospin = spin_exchange(T)[np.ix_(states["t"], states["t"])]
    return (np.eye(len(states)) - 2 * isospin * exchange(states, N, J)) / 3


def exchange(states: np.ndarray, N: int, J: float) -> np.ndarray:
    """P23 between `states` of the pair basis, without its factor for isospin."""
    n, l, s, j, lam, iota = (states[x] for x in ("n", "l", "s", "j", "lam", "iota"))
    waves, wave = np.unique(np.c_[l, s, j, lam, iota], axis=0, return_inverse=True)
    total = np.zeros((len(states), len(states)))
    for L in sorted({*couplings(J, 0.5), *couplings(J, 1.5)}):
        spin = np.zeros_like(total)
        for S in (0.5, 1.5):
            # The spin exchange is 2 x 2 in s, so this sum is a product of thin matrices.
            recoupling = ls_to_jj(*waves.T[:4], 0.5, waves[:, 4], L, S, J)[wave]
            weights = recoupling[:, None] * np.eye(2)[s]
            spin += weights @ spin_exchange(S) @ weights.T
        total += spin * brackets_between(n, l, lam, N, round(L), 1 / 2)
    return total


def spin_exchange(total: float) -> np.ndarray:
    """P23 for three spins or isospins 1/2, between the values 0 and 1 of the first pair."""
    bra, ket = np.indices((2, 2))
    sizes = np.sqrt((2 * bra + 1) * (2 * ket + 1))
    return phase(1 + bra + ket) * sizes * six_j(0.5, 0.5, ket, 0.5, total, bra)
