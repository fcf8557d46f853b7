"""Three-body operators that depend on the hyperradius alone.

`three_body_block` makes each antisymmetric state a hyperspherical harmonic of grand angular
momentum K, times a radial function with n nodes. That function is the three-dimensional
oscillator's with l = K + 3/2, so these operators are sparse and need only one integral.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nucjax.solver.basis import oscillator
from nucjax.solver.basis.quadrature import gauss_legendre
from nucjax.solver.three_body.basis import Sector, grand_angular_momenta


class States(NamedTuple):
    """For each state of a sector: its harmonic's number, its K and its radial nodes."""

    harmonic: np.ndarray
    K: np.ndarray
    n: np.ndarray


@cache
def states(sector: Sector, quanta: int) -> States:
    shells = sector.shells(quanta)
    K = [grand_angular_momenta(N, sector.J, sector.T) for N in shells]
    harmonic = [np.arange(len(each)) for each in K]
    n = [(N - each) // 2 for N, each in zip(shells, K, strict=True)]
    return States(*(np.concatenate([np.zeros(0, int), *x]) for x in (harmonic, K, n)))


def kinetic_eigenbasis(sector: Sector, quanta: int) -> tuple[np.ndarray, sparse.csr_array]:
    """The eigenvalues of the intrinsic kinetic energy over hw, and its eigenvectors as columns."""
    size = quanta // 2 + 1
    values, vectors = np.zeros((quanta + 1, size)), np.zeros((quanta + 1, size, size))
    for K in range(sector.parity, quanta + 1, 2):
        n = np.arange((sector.shells(quanta)[-1] - K) // 2 + 1)
        kinetic = oscillator.momentum_squared(n, np.full(len(n), K + 1.5)) / 2
        values[K, : len(n)], vectors[K, : len(n), : len(n)] = np.linalg.eigh(kinetic)
    _, all_K, all_n = states(sector, quanta)
    return values[all_K, all_n], _spread(vectors, sector, quanta, quanta)


def overlap(sector: Sector, bra_quanta: int, ket_quanta: int, ratio: float) -> sparse.csr_array:
    """<bra|ket> where the bra's oscillator length is `ratio` times the ket's."""
    return _spread(_overlaps(max(bra_quanta, ket_quanta), ratio), sector, bra_quanta, ket_quanta)


def gaussian(sector: Sector, quanta: int, width: float) -> sparse.csr_array:
    """exp(-rho^2 / width^2), with the hyperradius rho in units of a nucleon's oscillator length."""
    return _spread(_gaussians(quanta, width), sector, quanta, quanta)


@lru_cache(maxsize=256)
def _overlaps(quanta: int, ratio: float) -> np.ndarray:
    return _integrals(quanta, ratio, min(ratio, 1), np.ones_like)


@lru_cache(maxsize=64)
def _gaussians(quanta: int, width: float) -> np.ndarray:
    return _integrals(quanta, 1.0, min(width, 1), lambda rho: np.exp(-((rho / width) ** 2)))


def _integrals(
    quanta: int, ratio: float, narrowest: float, function: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """An array (K, n', n) of a function's integrals between the lengths `ratio` and 1."""
    mesh = gauss_legendre(60 + 3 * quanta, 0, np.sqrt(2 * quanta + 6) + 6)
    rho, weights = mesh.points * narrowest, mesh.radial_measure**2 * narrowest**3
    result = np.zeros((quanta + 1, quanta // 2 + 1, quanta // 2 + 1))
    for K in range(quanta + 1):
        n = np.arange((quanta - K) // 2 + 1)
        l = np.full(len(n), K + 1.5)
        ket = oscillator.radial(n, l, rho, 1.0)
        bra = ket if ratio == 1 else oscillator.radial(n, l, rho, ratio)
        result[K, : len(n), : len(n)] = (bra * weights * function(rho)) @ ket.T
    return result


def _spread(radial: np.ndarray, sector: Sector, bra: int, ket: int) -> sparse.csr_array:
    """Repeat the array (K, n', n) for every harmonic."""
    rows, columns = states(sector, bra), states(sector, ket)
    row, column = _same_harmonic(sector, bra, ket)
    values = radial[rows.K[row], rows.n[row], columns.n[column]]
    return sparse.csr_array((values, (row, column)), (len(rows.n), len(columns.n)))


@cache
def _same_harmonic(sector: Sector, bra: int, ket: int) -> tuple[np.ndarray, ...]:
    return np.nonzero(states(sector, bra).harmonic[:, None] == states(sector, ket).harmonic)
