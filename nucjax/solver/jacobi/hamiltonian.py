"""Several Hamiltonians in one model space, one for each column of a block of vectors."""

from collections.abc import Sequence
from math import comb
from typing import NamedTuple

import numpy as np

from nucjax.solver.basis import oscillator
from nucjax.solver.basis.channel import Channel
from nucjax.solver.forces.interaction import Run
from nucjax.solver.forces.pair import averaged_potential
from nucjax.solver.jacobi.nuclei import GroundState
from nucjax.solver.jacobi.space import PairOperator, Space
from nucjax.solver.jacobi.three_body_basis import Sector
from nucjax.solver.jacobi.three_body_force import TripleTerm, triple_terms

_LIFT_MEV = 200


class Hamiltonians(NamedTuple):
    """Operators on the first pair and triple, which equal H between antisymmetric states.

    Attributes:
        triples: For each column, the three-body terms of each sector.
        lower: Blocks of states to lift out of the way, so that the next level is the lowest.
    """

    space: Space
    pairs: PairOperator
    triples: Sequence[dict[Sector, list[TripleTerm]]]
    lower: Sequence[np.ndarray] = ()

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """Apply each Hamiltonian to its column, or a single one to every column."""
        result = self.space.apply(self.pairs, vectors)
        alone = len(self.triples) == 1
        for column, sectors in enumerate(self.triples):
            columns = slice(None) if alone else slice(column, column + 1)
            for sector, terms in sectors.items():
                rectangle, filled, places = self.space.gather(sector, vectors[:, columns])
                image = sum(term(rectangle.reshape(len(rectangle), -1)) for term in terms)
                image = np.reshape(image, rectangle.shape)[filled]
                result[places, columns] += comb(self.space.A, 3) * image
        for states in self.lower:
            result += _LIFT_MEV * states * (states * vectors).sum(axis=0)
        return result

    def select(self, columns: np.ndarray) -> "Hamiltonians":
        return Hamiltonians(
            self.space,
            {channel: matrices[columns] for channel, matrices in self.pairs.items()},
            [self.triples[column] for column in columns],
            [states[:, columns] for states in self.lower],
        )


def pair_part(nucleus: GroundState, runs: Sequence[Run], channel: Channel, nmax: int) -> np.ndarray:
    """(A-1) T12 + A(A-1)/2 V12. It serves every lower Nmax too."""
    A, charges = nucleus.nuclide.A, nucleus.charges_at(channel.t)
    kinetic = oscillator.momentum_squared(*channel.states(nmax)) / 2
    return (A - 1) * np.array(
        [
            hw * kinetic + A / 2 * averaged_potential(interaction, channel, charges, hw, nmax)
            for interaction, hw in runs
        ]
    )


def triple_part(nucleus: GroundState, run: Run, space: Space) -> dict[Sector, list[TripleTerm]]:
    interaction, hw = run
    return {
        sector: terms
        for sector, quanta in space.sectors.items()
        if (terms := triple_terms(interaction, nucleus, sector, hw, quanta))
    }
