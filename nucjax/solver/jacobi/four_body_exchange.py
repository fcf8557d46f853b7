"""The exchange of the third and fourth nucleon, applied without building its matrix."""

from functools import cache
from itertools import product

import numpy as np
from scipy import sparse

from nucjax.solver.basis.angular import couplings, ls_to_jj, phase, six_j, triangle
from nucjax.solver.basis.oscillator import brackets_between
from nucjax.solver.cache import on_disk

_OUTER_LABELS = [
    *(("nu", np.int16), ("lam", np.int16), ("iota", np.float32)),
    *(("n4", np.int16), ("l4", np.int16), ("j4", np.float32)),
]


def fourth_nucleon_states(quanta: int, J3: float, J: float) -> np.ndarray:
    """The orbits (n4 l4 j4) that couple J3 to J, with `quanta`, `quanta` - 2, ... quanta."""
    states = [
        ((q - l4) // 2, l4, j4)
        for q in range(quanta % 2, quanta + 1, 2)
        for l4 in range(q % 2, q + 1, 2)
        for j4 in couplings(l4, 0.5)
        if abs(J3 - j4) <= J <= J3 + j4
    ]
    return np.array(states, _OUTER_LABELS[3:])


class Exchange34:
    """P34 on the states |((n l s) j t, nu lam iota) J3 T3, n4 l4 j4; J T> that `labels` lists.

    They are recoupled to |(n l s) j t, (nu lam iota, n4 l4 j4) K tau; J T>. There P34 leaves the
    first pair alone, and is one small matrix for each K and number of outer quanta.
    """

    def __init__(self, labels: dict[str, np.ndarray], J: float, T: float, dtype: type) -> None:
        j, t, iota, j4, J3, T3 = (labels[x] for x in ("j", "t", "iota", "j4", "J3", "T3"))
        entries = []
        for shift, pair_isospin in product(range(-round(J), round(J) + 1), (0, 1)):
            old = np.flatnonzero(
                triangle(iota, j4, j + shift)
                & triangle(j, j + shift, J)
                & triangle(t, pair_isospin, T)
            )
            entries.append((old, j[old] + shift, np.full(len(old), pair_isospin)))
        old, K, tau = (np.concatenate(column) for column in zip(*entries, strict=True))
        weight = _recoupling(j[old], iota[old], J3[old], j4[old], J, K)
        weight *= _recoupling(t[old], 0.5, T3[old], 0.5, T, tau)

        # In this order each (outer quanta, K) is a rectangle: outer states by first-pair states.
        quanta = (2 * labels["nu"] + labels["lam"] + 2 * labels["n4"] + labels["l4"])[old]
        names = (*(name for name, _ in _OUTER_LABELS), "n", "l", "s", "j")
        digits = np.array([quanta, K, *(labels[name][old] for name in names), tau]).astype(int)
        key = np.ravel_multi_index(tuple(digits), digits.max(axis=1) + 1)
        _, first, new = np.unique(key, return_index=True, return_inverse=True)
        shape = (len(first), len(j))
        self._recouple = sparse.csr_array((weight, (new, old)), shape, dtype)
        self._exchange_isospin_and_return = sparse.csr_array(
            (weight * phase(tau), (old, new)), shape[::-1], dtype
        )
        groups, counts = np.unique(digits[:2, first], axis=1, return_counts=True)
        self._matrices: list[np.ndarray] = [
            _outer_exchange(int(q), int(k)).astype(dtype, copy=False) for q, k in groups.T
        ]
        self._boundaries = np.cumsum(counts)[:-1]

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        recoupled = self._recouple @ vectors
        parts = np.split(recoupled, self._boundaries)
        for matrix, part in zip(self._matrices, parts, strict=True):
            part[:] = (matrix @ part.reshape(len(matrix), -1)).reshape(part.shape)
        return self._exchange_isospin_and_return @ recoupled


def _recoupling(*arguments: np.ndarray | float) -> np.ndarray:
    """<(a b) ab, c; total | a, (b c) bc; total>."""
    a, b, ab, c, total, bc = (np.asarray(x, float) for x in arguments)
    sizes = np.sqrt((2 * ab + 1) * (2 * bc + 1))
    return phase(a + b + c + total) * sizes * six_j(a, b, ab, c, total, bc)


@cache
@on_disk
def _outer_exchange(quanta: int, K: int) -> np.ndarray:
    """P34 between |nu lam iota, n4 l4 j4; K> in sorted order, without its isospin factor."""
    found = [
        (nu, lam, iota, (quanta - 2 * nu - lam - l4) // 2, l4, j4)
        for nu in range(quanta // 2 + 1)
        for lam in range(quanta - 2 * nu + 1)
        for l4 in range((quanta - lam) % 2, quanta - 2 * nu - lam + 1, 2)
        for iota in couplings(lam, 0.5)
        for j4 in couplings(l4, 0.5)
        if abs(iota - j4) <= K <= iota + j4
    ]
    states = np.array(sorted(found), _OUTER_LABELS)
    nu, lam, iota, l4, j4 = (states[x] for x in ("nu", "lam", "iota", "l4", "j4"))
    exchange = np.zeros((len(states), len(states)))
    for S in (0, 1):
        for L in couplings(K, S):
            weights = ls_to_jj(lam, 0.5, iota, l4, 0.5, j4, L, S, K)
            brackets = brackets_between(nu, lam, l4, quanta, round(L), 1 / 3)
            exchange += (-1) ** S * np.outer(weights, weights) * brackets
    return exchange
