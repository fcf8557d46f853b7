"""A three-body force between the antisymmetric oscillator states of three nucleons."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from nucjax.solver.forces import Force
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi import hyperradial
from nucjax.solver.jacobi.induced import parent_force
from nucjax.solver.jacobi.nuclei import GroundState
from nucjax.solver.jacobi.three_body_basis import Sector

TripleTerm = Callable[[np.ndarray], np.ndarray]


def triple_terms(
    interaction: Interaction, nucleus: GroundState, sector: Sector, hw: float, quanta: int
) -> list[TripleTerm]:
    """The three-body terms in MeV, as functions of vectors in `sector` with up to `quanta`."""
    terms, changes = [], interaction.modification
    if not nucleus.parent.holds(sector):
        return []
    if interaction.three_body == "full" or (interaction.three_body != "none" and interaction.alpha):
        terms.append(_from_parent(interaction, nucleus, sector, hw, quanta))
    if changes.repulsion:
        width = changes.repulsion_range * np.sqrt(2) / interaction.length(hw)
        terms.append((changes.repulsion * hyperradial.gaussian(sector, quanta, width)).dot)
    return terms


def _from_parent(
    interaction: Interaction, nucleus: GroundState, sector: Sector, hw: float, quanta: int
) -> TripleTerm:
    """Carry vectors to the parent basis and back: one operator at every frequency and Nmax."""
    parent, force = nucleus.parent, interaction.force
    matrix, order = _by_harmonic(force, interaction.three_body, interaction.alpha, nucleus, sector)
    # A change of frequency conserves K, so a small space needs only a corner of the matrix.
    size = np.count_nonzero(quanta >= hyperradial.states(sector, parent.quanta_in(sector)).K)
    ratio = np.sqrt(hw * interaction.modification.mass_scale / parent.hw)
    there = hyperradial.overlap(sector, parent.quanta_in(sector), quanta, ratio)[order[:size]]
    corner, back = matrix[:size, :size], there.T
    return lambda vectors: back @ (corner @ (there @ vectors + 1e-20).astype(np.float32))


@lru_cache(maxsize=32)
def _by_harmonic(
    force: Force, three_body: str, alpha: float, nucleus: GroundState, sector: Sector
) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(hyperradial.states(sector, nucleus.parent.quanta_in(sector)).K)
    return parent_force(force, three_body, alpha, nucleus, sector)[np.ix_(order, order)], order
