"""The lowest state of several Hamiltonians at once."""

import numpy as np

from nucjax.solver.jacobi.hamiltonian import Hamiltonians

_LARGEST_DENSE = 60
_MOST_STEPS = 2000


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
