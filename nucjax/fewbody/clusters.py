"""Many-body systems with a known limit: independent clusters that share one Nmax.

For H = H1 + H2 the limit is the sum of the clusters' limits. In a finite space the clusters compete
for quanta, N1 + N2 <= Nmax, as the core and the outer nucleons of a heavier nucleus do.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi.ladder import Ladder, matter_radius_squared
from nucjax.solver.jacobi.nuclei import GroundState

_VECTORS_PER_SHELL, _NEGLIGIBLE = 4, 1e-4
_RESIDUAL_MEV = 2e-4


class Cluster(NamedTuple):
    """A system at one frequency, in a basis of a few states for each number of quanta.

    Attributes:
        quanta: Of each basis state, rising.
        size: The sum of the nucleons' squared distances from their centre of mass, in fm^2.
    """

    quanta: np.ndarray
    hamiltonian: np.ndarray
    size: np.ndarray

    def ground_states(self) -> np.ndarray:
        """An array (basis state, Nmax), for Nmax 0, 2 and so on."""
        ends = np.searchsorted(self.quanta, np.arange(0, self.quanta[-1] + 1, 2), side="right")
        states = np.zeros((len(self.quanta), len(ends)))
        for column, end in enumerate(ends):
            _, lowest = eigh(self.hamiltonian[:end, :end], subset_by_index=(0, 0))
            states[:end, column] = lowest[:, 0]
        return states

    def sequences(self) -> tuple[np.ndarray, np.ndarray]:
        """The energy and the size at Nmax 0, 2 and so on."""
        states = self.ground_states()
        energy, size = ((states * (x @ states)).sum(axis=0) for x in (self.hamiltonian, self.size))
        return energy, size

    def reduced(self) -> "Cluster":
        quanta, basis = _shell_basis(self.quanta, self.ground_states())
        return Cluster(quanta, basis.T @ self.hamiltonian @ basis, basis.T @ self.size @ basis)


def clusters_of(
    nucleus: GroundState, interaction: Interaction, hw: Sequence[float], nmax: int
) -> list[Cluster]:
    """The nucleus at each frequency."""
    ladder = Ladder(nucleus, [(interaction, each) for each in hw], nmax, residual=_RESIDUAL_MEV)
    history = {}
    for size in range(0, nmax + 1, 2):
        ladder.step(size)
        history[size] = ladder.states[0]
    space, clusters = ladder.hamiltonians.space, []
    states = np.dstack([space.embed(each, size) for size, each in history.items()])
    for column, frequency in enumerate(hw):
        quanta, basis = _shell_basis(space.quanta, states[:, column])
        energy = ladder.hamiltonians.select(np.array([column]))(basis)
        radius = space.apply(matter_radius_squared(space, nmax), basis)
        size_matrix = space.A * interaction.length(frequency) ** 2 * basis.T @ radius
        clusters.append(Cluster(quanta, basis.T @ energy, size_matrix))
    return clusters


def joined(first: Cluster, second: Cluster) -> Cluster:
    """Both clusters in the product states that fit the first one's Nmax."""
    total = first.quanta[:, None] + second.quanta
    i, j = np.nonzero(total <= first.quanta[-1])
    order = np.argsort(total[i, j], kind="stable")
    i, j = i[order], j[order]

    def summed(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return one[np.ix_(i, i)] * (j[:, None] == j) + other[np.ix_(j, j)] * (i[:, None] == i)

    return Cluster(
        total[i, j], summed(first.hamiltonian, second.hamiltonian), summed(first.size, second.size)
    )


def _shell_basis(quanta: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The quanta and the vectors of a basis that holds each shell's part of all `states`."""
    shells, blocks = [], []
    for shell in np.unique(quanta):
        parts = states[quanta == shell, shell // 2 :]
        parts = parts / np.maximum(np.linalg.norm(parts, axis=0), 1e-300)
        vectors, weights, _ = np.linalg.svd(parts, full_matrices=False)
        count = min(_VECTORS_PER_SHELL, int((weights > _NEGLIGIBLE).sum()))
        blocks.append(np.zeros((len(quanta), count)))
        blocks[-1][quanta == shell] = vectors[:, :count]
        shells += [shell] * count
    return np.array(shells), np.hstack(blocks)
