"""The states of two nucleons, and the way from there to the partial waves of their distance."""

from collections.abc import Callable
from functools import partial
from math import sqrt

import numpy as np
from scipy.linalg import block_diag

from nucjax.solver.basis.angular import clebsch_gordan
from nucjax.solver.basis.channel import Channel, channels_up_to
from nucjax.solver.mscheme.basis.orbitals import (
    MINUS,
    PLUS,
    UP,
    Orbitals,
    orbitals_up_to,
)
from nucjax.solver.mscheme.product.clusters import Cluster, bracket, packed, unpacked


class RelativeStates:
    """The relative states up to so many `quanta`, in blocks of one parity and M.

    State 2 b + u has the quanta of orbital b. The second nucleon has that orbital's spin, and the
    first has its spin up if u is 1. Each block lists its states in that order.

    Attributes:
        block: That of each state, like its projection `m`.
        sizes: The number of states in each block.
    """

    def __init__(self, quanta: int) -> None:
        orbitals = orbitals_up_to(quanta)
        self.channels = channels_up_to(quanta)
        waves = [(c.s, c.j, n, l) for c in self.channels for n, l in np.transpose(c.states(quanta))]
        s, j, n, l = np.array(waves).T
        self._waves = np.array([n, l, s, j])

        b, first_up = np.divmod(np.arange(2 * len(orbitals)), 2)
        q, second_up = orbitals.quanta[b], orbitals.labels[b, UP]
        m_s = first_up + second_up - 1
        self.m = m = orbitals.labels[b, PLUS] - orbitals.labels[b, MINUS] + m_s
        _, self.block, self.sizes = np.unique(2 * m + q % 2, False, True, True)

        spin = np.c_[(first_up - second_up) / sqrt(2), np.where(m_s, 1, sqrt(0.5))]
        spatial, coupling = spherical_content(orbitals), _spin_orbit_couplings(quanta)
        self._overlaps = []
        for block in range(len(self.sizes)):
            rows = np.flatnonzero(self.block == block)[:, None]
            M, parity = m[rows[0, 0]], q[rows[0, 0]] % 2
            (at,) = np.nonzero((j >= abs(M)) & (l % 2 == parity))
            overlap = (q[rows] == (2 * n + l)[at]) * spatial[b[rows], l[at]] * spin[rows, s[at]]
            overlap *= np.where(s[at], coupling[l[at], (j - l)[at], M, m_s[rows]], 1)
            self._overlaps.append((np.ix_(at, at), overlap))

    def waves_of(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The overlaps of some `states` of one block with its waves, and their n, l, s and j."""
        block = self.block[states[0]]
        (_, at), overlap = self._overlaps[block]
        rows = np.searchsorted(np.flatnonzero(self.block == block), states)
        return overlap[rows], self._waves[:, at[0]]

    def matrices(self, in_channel: Callable[[Channel], np.ndarray]) -> np.ndarray:
        """The blocks of a scalar operator, flat and one after the other."""
        whole = block_diag(*map(in_channel, self.channels))
        return np.concatenate([(U @ whole[at] @ U.T).ravel() for at, U in self._overlaps])


def spherical_content(orbitals: Orbitals) -> np.ndarray:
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


class Pairs(Cluster):
    """The ordered pairs of orbitals with at most so many `quanta`.

    One factor, the bracket, leads to the relative states. The same labels then mean something
    else: the first orbital's quanta are those of the centre of mass, and the second's those of the
    distance.
    """

    def __init__(self, quanta: int) -> None:
        self._states, orbitals = RelativeStates(quanta), orbitals_up_to(quanta)
        a, b = np.nonzero(orbitals.quanta[:, None] <= quanta - orbitals.quanta)
        super().__init__(2, quanta, orbitals.sectors[a] + orbitals.sectors[b])
        self.offset = np.searchsorted(a, np.arange(len(orbitals))).astype(np.uint32)

        first, second = orbitals.labels[a], orbitals.labels[b]
        totals, kind = np.unique(packed(first + second, quanta), return_inverse=True)
        values = [bracket(total, 1 / 2) for total in unpacked(totals, quanta)]
        spins, centre = 2 * first[:, UP] + second[:, UP], packed(first, quanta)
        brackets = self.blocks(spins, kind, [*map(len, values)], centre)
        state = 2 * b + first[:, UP]
        relative = self.blocks(centre, self._states.block[state], self._states.sizes, state)
        self.set_factors([brackets, relative], [values], are_symmetric=True)

    def matrices(self, in_channel: Callable[[Channel, str], np.ndarray]) -> list[np.ndarray]:
        """The values of an operator's own factor, for pairs of no, one and two protons.

        `in_channel` gives it between `channel.states(quanta)`, for each channel and charge.
        """

        def antisymmetric(charge: str, channel: Channel) -> np.ndarray:
            if charge == "np":
                return in_channel(channel, charge)
            # Like nucleons enter in one order only, which holds half of their antisymmetric state.
            size = len(channel.states(self.quanta)[0])
            return 2 * in_channel(channel, charge) if channel.t else np.zeros((size, size))

        return [self._states.matrices(partial(antisymmetric, x)) for x in ("nn", "np", "pp")]
