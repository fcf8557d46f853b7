"""Recoupling coefficients with Condon-Shortley phases. Arguments broadcast; halves are floats."""

from functools import cache
from math import factorial, prod, sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, lpmv


def phase(exponent: ArrayLike) -> np.ndarray:
    """Return (-1) to a whole power."""
    return 1 - 2 * (np.asarray(exponent) % 2)


def triangle(a: ArrayLike, b: ArrayLike, c: ArrayLike) -> np.ndarray:
    """Whether `a` and `b` can couple to `c`."""
    a, b, c = np.asarray(a), np.asarray(b), np.asarray(c)
    return (abs(a - b) <= c) & (c <= a + b) & ((a + b + c) % 1 == 0)


def couplings(a: float, b: float) -> list[float]:
    """Every angular momentum that `a` and `b` couple to, in rising order."""
    return [abs(a - b) + step for step in range(round(2 * min(a, b)) + 1)]


@cache
def clebsch_gordan(l1: float, m1: float, l2: float, m2: float, L: float) -> float:
    """<l1 m1, l2 m2 | L, m1 + m2> for angular momenta that can couple, by Racah's series."""
    M = m1 + m2
    norm = (2 * L + 1) / _factorial(l1 + l2 + L + 1)
    for x in (l1 + l2 - L, L + l1 - l2, L - l1 + l2, l1 + m1, l1 - m1, l2 + m2, l2 - m2):
        norm *= _factorial(x)
    series = 0.0
    first, last = max(0, l2 - L - m1, l1 - L + m2), min(l1 + l2 - L, l1 - m1, l2 + m2)
    for k in range(int(first), int(last) + 1):
        parts = (k, l1 + l2 - L - k, l1 - m1 - k, l2 + m2 - k, L - l2 + m1 + k, L - l1 - m2 + k)
        series += (-1) ** k / prod(map(_factorial, parts))
    return sqrt(norm * _factorial(L + M) * _factorial(L - M)) * series


def _factorial(whole: float) -> int:
    return factorial(int(whole))


def harmonic_in_plane(l: int, m: int, cosine: np.ndarray) -> np.ndarray:
    """The spherical harmonic Y_lm at zero azimuth, where it is real."""
    norm = sqrt((2 * l + 1) / (4 * np.pi) * factorial(l - m) / factorial(l + m))
    return norm * lpmv(m, l, cosine)


def six_j(*arguments: ArrayLike) -> np.ndarray:
    """The symbol {a b c; d e f}, by Racah's series.

    The series has at most 2x + 1 terms, where x is the smallest argument. Every symbol of the
    few-body problem holds a spin or a total J, so floating point loses nothing to cancellation.
    """
    a, b, c, d, e, f = np.broadcast_arrays(*(np.asarray(x, float) for x in arguments))
    allowed = triangle(a, b, c) & triangle(a, e, f) & triangle(d, b, f) & triangle(d, e, c)
    result = np.zeros(allowed.shape)
    a, b, c, d, e, f = (x[allowed] for x in (a, b, c, d, e, f))
    triads = np.array([[a, b, c], [a, e, f], [d, b, f], [d, e, c]])
    lower = triads.sum(axis=1)
    upper = np.array([a + b + d + e, b + c + e + f, a + c + d + f])
    first, last = lower.max(axis=0), upper.min(axis=0)

    log_triads = gammaln(lower[:, None] - 2 * triads + 1).sum(axis=1) - gammaln(lower + 2)
    log_first_term = (
        gammaln(first + 2)
        - gammaln(first - lower + 1).sum(axis=0)
        - gammaln(upper - first + 1).sum(axis=0)
    )
    term, series = np.ones_like(first), np.ones_like(first)
    for step in range(int((last - first).max(initial=0))):
        z = first + step
        term = -term * (z + 2) * (upper - z).prod(axis=0) / (z + 1 - lower).prod(axis=0)
        series += term
    result[allowed] = phase(first) * series * np.exp(log_first_term + log_triads.sum(axis=0) / 2)
    return result


def ls_to_jj(*arguments: ArrayLike) -> np.ndarray:
    """The normalised 9j symbol with rows (l1 s1 j1), (l2 s2 j2) and (L S J)."""
    l1, s1, j1, l2, s2, j2, L, S, J = (np.asarray(x, float) for x in arguments)
    # x couples s1 with j2, so it has few values.
    candidates = (abs(j2 - s1) + step for step in range(round(2 * s1.max(initial=0)) + 1))
    nine_j = sum(
        phase(2 * x)
        * (2 * x + 1)
        * six_j(l1, l2, L, S, J, x)
        * six_j(s1, s2, S, l2, x, j2)
        * six_j(j1, j2, J, x, l1, s1)
        for x in candidates
    )
    return np.sqrt((2 * j1 + 1) * (2 * j2 + 1) * (2 * L + 1) * (2 * S + 1)) * nine_j
