"""Recoupling coefficients with Condon-Shortley phases. Arguments broadcast; halves are floats."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln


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
