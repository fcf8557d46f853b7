"""Harmonic-oscillator radial functions and brackets."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
from scipy.linalg import expm
from scipy.special import eval_genlaguerre, gammaln

from nucjax.solver.basis.angular import phase, six_j, triangle
from nucjax.solver.basis.quadrature import gauss_legendre

_DISTANCES = gauss_legendre(400, 0, 22)  # in oscillator lengths


def radial(n: np.ndarray, l: np.ndarray, r: np.ndarray, length: float) -> np.ndarray:
    """R_nl(r), positive near the origin, as an array (states, points)."""
    # Far out the function is zero, but its polynomial alone would overflow.
    n, l, x = n[:, None], l[:, None], np.minimum(r[None, :] / length, 40)
    log_norm = (np.log(2 / length**3) + gammaln(n + 1) - gammaln(n + l + 1.5)) / 2
    return np.exp(log_norm + l * np.log(x) - x**2 / 2) * eval_genlaguerre(n, l + 0.5, x**2)


def radial_in_momentum(n: np.ndarray, l: np.ndarray, k: np.ndarray, length: float) -> np.ndarray:
    """The transform of `radial` with plain spherical Bessel functions, without a factor i^l."""
    return phase(n)[:, None] * radial(n, l, k, 1 / length)


def momentum_squared(n: np.ndarray, l: np.ndarray) -> np.ndarray:
    """The matrix of k^2 between the states (n, l), for unit oscillator length."""
    raising = (l[:, None] == l) & (n[:, None] == n + 1)
    off_diagonal = raising * np.sqrt((n + 1) * (n + l + 1.5))
    return np.diag(2 * n + l + 1.5) + off_diagonal + off_diagonal.T


def distance_squared(n: np.ndarray, l: np.ndarray) -> np.ndarray:
    """The matrix of r^2 between the states (n, l), for unit oscillator length."""
    return np.outer(phase(n), phase(n)) * momentum_squared(n, l)


def function_of_distance(
    function: Callable[[np.ndarray], np.ndarray], l: int, count: int, length: float
) -> np.ndarray:
    """The matrix of `function`(r) between the lowest `count` states of one wave."""
    states = _on_distances(l, count)
    return (states * function(_DISTANCES.points * length)) @ states.T


@lru_cache(maxsize=512)
def _on_distances(l: int, count: int) -> np.ndarray:
    states = radial(np.arange(count), np.full(count, l), _DISTANCES.points, 1.0)
    return states * _DISTANCES.radial_measure


def brackets_between(
    n1: np.ndarray, l1: np.ndarray, l2: np.ndarray, quanta: int, L: int, cosine: float
) -> np.ndarray:
    """The reflection (x, y) -> (x cos + y sin, x sin - y cos) between |n1 l1, n2 l2; L>.

    `quanta` is 2 n1 + l1 + 2 n2 + l2, which fixes n2. States that cannot couple to `L` get zeros.
    """
    position, matrix = _brackets(quanta, L, cosine)
    index = position[n1, l1, l2]
    return matrix[np.ix_(index, index)]


@cache
def _brackets(quanta: int, L: int, cosine: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each (n1, l1, l2)'s row, and the matrix. Absent states share a last row of zeros."""
    n1, l1, l2 = np.indices((quanta // 2 + 1, quanta + 1, quanta + 1))
    left = quanta - 2 * n1 - l1 - l2
    present = (left >= 0) & (left % 2 == 0) & triangle(l1, l2, L)
    n1, l1, l2, n2 = n1[present], l1[present], l2[present], left[present] // 2
    position = np.full(present.shape, len(n1), np.int16)
    position[present] = np.arange(len(n1))

    # The generator of the rotation moves one quantum from the second oscillator to the first.
    dn1, dl1, dn2, dl2 = (x[:, None] - x for x in (n1, l1, n2, l2))
    up = ((dn1 == 0) & (dl1 == 1)) * np.sqrt((l1 + 1) * (2 * n1 + 2 * l1 + 3))
    up += ((dn1 == 1) & (dl1 == -1)) * np.sqrt(l1 * (2 * n1 + 2))
    down = ((dn2 == 0) & (dl2 == -1)) * -np.sqrt(l2 * (2 * n2 + 2 * l2 + 1))
    down -= ((dn2 == -1) & (dl2 == 1)) * np.sqrt(2 * n2 * (l2 + 1))
    generator = up * down
    bra, ket = np.nonzero(generator)
    generator[bra, ket] *= phase(l1[ket] + l2[bra] + L)
    generator[bra, ket] *= six_j(L, l2[bra], l1[bra], 1, l1[ket], l2[ket])
    rotation = expm(np.arccos(cosine) * (generator - generator.T))
    return position, np.pad(phase(l2)[:, None] * rotation, (0, 1))
