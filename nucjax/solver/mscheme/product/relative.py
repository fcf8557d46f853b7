"""From a pair's partial waves |n l s j> to its relative states |n+ n0 n- m_s1 m_s2>."""

from collections.abc import Callable
from math import sqrt

import numpy as np
from scipy.linalg import block_diag

from nucjax.solver.basis.angular import clebsch_gordan
from nucjax.solver.basis.channel import Channel
from nucjax.solver.mscheme.basis.orbitals import MINUS, PLUS, UP, Orbitals, orbitals_up_to


class RelativeStates:
    """The relative states up to so many `quanta`, in blocks of one parity and M.

    State 2 b + u has the quanta of orbital b. The second nucleon has that orbital's spin, and the
    first has its spin up if u is 1. Each block lists its states in that order.

    Attributes:
        block: That of each state.
        sizes: The number of states in each block.
    """

    def __init__(self, quanta: int) -> None:
        orbitals = orbitals_up_to(quanta)
        every = (Channel(s, j, t) for j in range(quanta + 2) for s in (0, 1) for t in (0, 1))
        self.channels = [c for c in every if c.waves and c.waves[0] <= quanta]
        waves = [(c.s, c.j, n, l) for c in self.channels for n, l in np.transpose(c.states(quanta))]
        s, j, n, l = np.array(waves).T

        b, first_up = np.divmod(np.arange(2 * len(orbitals)), 2)
        q, second_up = orbitals.quanta[b], orbitals.labels[b, UP]
        m_s = first_up + second_up - 1
        m = orbitals.labels[b, PLUS] - orbitals.labels[b, MINUS] + m_s
        _, self.block, self.sizes = np.unique(2 * m + q % 2, False, True, True)

        spin = np.c_[(first_up - second_up) / sqrt(2), np.where(m_s, 1, sqrt(0.5))]
        spatial, coupling = _spherical_content(orbitals), _spin_orbit_couplings(quanta)
        self._overlaps = []
        for block in range(len(self.sizes)):
            rows = np.flatnonzero(self.block == block)[:, None]
            M, parity = m[rows[0, 0]], q[rows[0, 0]] % 2
            (at,) = np.nonzero((j >= abs(M)) & (l % 2 == parity))
            overlap = (q[rows] == (2 * n + l)[at]) * spatial[b[rows], l[at]] * spin[rows, s[at]]
            overlap *= np.where(s[at], coupling[l[at], (j - l)[at], M, m_s[rows]], 1)
            self._overlaps.append((np.ix_(at, at), overlap))

    def matrices(self, in_channel: Callable[[Channel], np.ndarray]) -> np.ndarray:
        """The blocks of a scalar operator, flat and one after the other."""
        whole = block_diag(*map(in_channel, self.channels))
        return np.concatenate([(U @ whole[at] @ U.T).ravel() for at, U in self._overlaps])


def _spherical_content(orbitals: Orbitals) -> np.ndarray:
    """<n+ n0 n-|n l m> as an array (orbital, l). The orbital's quanta and m fix n and m."""
    largest = int(orbitals.quanta[-1])
    # Each column carries all of its states at once: they lie in different sectors.
    group = 2 * orbitals.sectors + orbitals.labels[:, UP]
    member = np.equal.outer(np.unique(group), group).astype(float)

    def normalised(states: np.ndarray) -> np.ndarray:
        return states / np.sqrt(member.T @ (member @ states**2) + 1e-300)

    stretched = orbitals.labels[:, PLUS] == orbitals.quanta
    content = states = 1.0 * (stretched[:, None] & (orbitals.quanta[:, None] == range(largest + 1)))
    for step in range(2 * largest):
        states = normalised(orbitals.lowering_l @ states) * (step < 2 * np.arange(largest + 1))
        content = content + states
    states = content
    for _ in range(largest // 2):
        states = normalised(orbitals.lowering_n.T @ states)
        content = content + states
    return content


def _spin_orbit_couplings(quanta: int) -> np.ndarray:
    """<l M - m_s, 1 m_s|j M> at [l, j - l, M, m_s], where negative indices count from the end."""
    table = np.zeros((quanta + 1, 3, 2 * quanta + 3, 3))
    for l in range(quanta + 1):
        for j in range(abs(l - 1), l + 2):
            for M in range(-j, j + 1):
                for m_s in range(max(-1, M - l), min(1, M + l) + 1):
                    table[l, j - l, M, m_s] = clebsch_gordan(l, M - m_s, 1, m_s, j)
    return table
