"""Several Hamiltonians in one space, one for each column of vectors, and their lowest states."""

from collections.abc import Sequence
from math import comb
from typing import NamedTuple

import numpy as np

from nucjax.solver.basis import oscillator
from nucjax.solver.basis.channel import Channel
from nucjax.solver.forces.interaction import AtFrequency, averaged_potential
from nucjax.solver.jacobi.nuclei import FewBodyState
from nucjax.solver.jacobi.space import JacobiSpace, PairOperator
from nucjax.solver.three_body.basis import Sector
from nucjax.solver.three_body.flow import ThreeBodyForce, TripleTerm

_LIFT_MEV = 200
_LARGEST_DENSE = 60
_MOST_STEPS = 2000


class Hamiltonians(NamedTuple):
    """Operators on the first pair and triple, which equal H between antisymmetric states.

    Attributes:
        triples: For each column, the three-body terms of each sector.
        lower: Blocks of states to lift out of the way, so that the next level is the lowest.
    """

    space: JacobiSpace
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


def pair_part(
    nucleus: FewBodyState, runs: Sequence[AtFrequency], channel: Channel, nmax: int
) -> np.ndarray:
    """(A-1) T12 + A(A-1)/2 V12. It serves every lower Nmax too."""
    A, charges = nucleus.nuclide.A, nucleus.charges_at(channel.t)
    kinetic = oscillator.momentum_squared(*channel.states(nmax)) / 2
    return (A - 1) * np.array(
        [
            hw * kinetic + A / 2 * averaged_potential(interaction, channel, charges, hw, nmax)
            for interaction, hw in runs
        ]
    )


def triple_part(
    force: ThreeBodyForce, hw: float, space: JacobiSpace
) -> dict[Sector, list[TripleTerm]]:
    sectors = space.sectors.items()
    return {each: terms for each, quanta in sectors if (terms := force.terms(each, hw, quanta))}


def lowest_states(
    hamiltonians: Hamiltonians, guess: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's lowest energy and its state, to a residual of `tolerance` in MeV.

    Large spaces use the locally optimal conjugate gradient method, whose memory does not grow with
    the number of steps. SciPy's solvers take one matrix at a time, which forgoes the matrix-matrix
    products that the columns share.
    """
    space, columns = hamiltonians.space, guess.shape[1]
    if len(space) <= _LARGEST_DENSE:
        return _diagonalise(hamiltonians, columns)

    # A central force conserves more than J and T, so the guess may lack the lowest state entirely.
    noise = np.random.default_rng(0).normal(size=(len(space), 1))
    state = _normalised(space.antisymmetrise(guess + 1e-3 * _normalised(noise)))
    image = space.antisymmetrise(hamiltonians(state))
    # States of the wrong symmetry, which rounding brings in, are parked at this energy.
    parked = _dot(state, image) + 200
    image -= parked * state
    # The kinetic energy grows with the quanta, and the antisymmetriser conserves them.
    preconditioner = 1 / (space.quanta[:, None] + 4.0)

    energies, states = np.empty(columns), np.empty_like(state)
    active = np.arange(columns)
    last: list[np.ndarray] = []
    last_image: list[np.ndarray] = []
    for _ in range(_MOST_STEPS):
        energy = _dot(state, image)
        residual = image - energy * state
        energies[active], states[:, active] = energy + parked[active], state
        going = _dot(residual, residual) > tolerance**2
        if not going.any():
            return energies, states
        if not going.all():
            active, hamiltonians = active[going], hamiltonians.select(np.flatnonzero(going))
            state, image, residual = state[:, going], image[:, going], residual[:, going]
            last, last_image = [x[:, going] for x in last], [x[:, going] for x in last_image]

        search = _normalised(preconditioner * residual)
        search_image = hamiltonians(search) - parked[active] * search
        basis = np.array([state, search, *last])
        images = np.array([image, space.antisymmetrise(search_image), *last_image])
        weights = _lowest_combination(basis, images)
        step = np.einsum("ca,asc->sc", weights[:, 1:], basis[1:])
        step_image = np.einsum("ca,asc->sc", weights[:, 1:], images[1:])
        state, image = weights[:, 0] * state + step, weights[:, 0] * image + step_image
        size = np.sqrt(_dot(step, step))
        last, last_image = [step / size], [step_image / size]
    raise ArithmeticError(f"The lowest state did not converge in {_MOST_STEPS} steps.")


def _lowest_combination(basis: np.ndarray, images: np.ndarray) -> np.ndarray:
    """For each column, the normalised combination of the `basis` vectors of lowest energy."""
    overlap = np.einsum("asc,bsc->cab", basis, basis)
    energy = np.einsum("asc,bsc->cab", basis, images)
    whiten = np.linalg.inv(np.linalg.cholesky(overlap))
    _, vectors = np.linalg.eigh(whiten @ energy @ whiten.mT)
    return (whiten.mT @ vectors)[:, :, 0]


def _diagonalise(hamiltonians: Hamiltonians, columns: int) -> tuple[np.ndarray, np.ndarray]:
    space = hamiltonians.space
    weights, vectors = np.linalg.eigh(space.antisymmetrise(np.eye(len(space))))
    physical = vectors[:, weights > 0.5]
    matrices = [
        physical.T @ hamiltonians.select(np.array([column]))(physical) for column in range(columns)
    ]
    energies, states = np.linalg.eigh(np.array(matrices))
    return energies[:, 0], physical @ states[:, :, 0].T


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("sc,sc->c", a, b)


def _normalised(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(_dot(vectors, vectors))
