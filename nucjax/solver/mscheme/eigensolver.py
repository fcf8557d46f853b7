"""The lowest states of one Hamiltonian."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nucjax.errors import InputError
from nucjax.memory import check_fits
from nucjax.solver.mscheme.basis.space import Space
from nucjax.solver.mscheme.vectors import Vectors

# For each state: itself, its last step, the next direction to search, and H times each.
VECTORS_PER_STATE = 6
_MOST_STEPS = 1000
_SMALLEST_OVERLAP = 1e-5


class NotConverged(InputError, ArithmeticError):
    """The eigensolver gave up."""


class Problem(NamedTuple):
    """A Hamiltonian in one space, and how to solve it.

    Attributes:
        apply: `apply(vector, out, shift)` sets out to (H - shift) vector.
        tolerance: The estimated error of an energy at which to stop, in MeV.
        report: Called at each step with the share of the way to `tolerance` that is done.
    """

    space: Space
    apply: Callable[[np.ndarray, np.ndarray, float], None]
    hw: float
    tolerance: float
    threads: int
    report: Callable[[float], None]


def all_states(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """The energies and states of a small space, from its whole matrix."""
    basis = np.eye(problem.space.length, dtype=np.float32)
    for vector in basis:
        problem.space.symmetrise(vector)
    # A determinant and its image project on the same state.
    basis = basis[(np.diag(basis) > 0) & ~np.tril(basis, -1).any(axis=1)]
    basis /= np.linalg.norm(basis, axis=1, keepdims=True)
    images = np.empty_like(basis)
    for vector, image in zip(basis, images, strict=True):
        problem.apply(vector, image, 0)
    energies, states = np.linalg.eigh(basis.astype(float) @ images.T)
    return energies, (states.T @ basis).astype(np.float32)


def lowest_states(
    problem: Problem,
    count: int,
    starts: np.ndarray,
    improve: Callable[[int, np.ndarray], None],
    shift: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The `count` lowest energies and states, by locally optimal block conjugate gradients.

    It begins with the `starts`, padded with zeros, and with random vectors where they are too few.
    `improve` may change each padded start in place, given its number.
    `shift` is a rough energy, whose removal keeps rounding small.

    A residual's shell of N excitation quanta is divided by D = (N + 3/2) hw. That commutes with J,
    T and the centre of mass, and the sum of residual^2 / D estimates the error of the energy.
    """
    space = problem.space
    if count > 1:
        job = f"Solving for the {count} lowest states at hw={problem.hw:g}"
        check_fits(4 * VECTORS_PER_STATE * count * space.length, job, "Ask for fewer states.")
    arrays = [np.zeros((count, space.length), np.float32) for _ in range(VECTORS_PER_STATE)]
    vectors = Vectors(arrays, problem.threads)
    states, steps, searches = np.arange(3 * count).reshape(3, count)
    image = 3 * count
    for row, vector in enumerate(arrays[0]):
        if row < len(starts):
            vector[: len(starts[row])] = starts[row]
            improve(row, vector)
        else:
            _randomise(space, vector, rng)

    basis = new = states
    first_error = 0.0
    for _ in range(_MOST_STEPS):
        for row in new:
            problem.apply(vectors[row], vectors[row + image], shift)
        energies, weights = _rayleigh_ritz(vectors, basis, image, space.length, count)
        step = weights * (basis >= count)
        none = np.zeros_like(weights)
        update = np.block([[weights, none], [step, none], [none, weights], [none, step]])
        residuals = np.c_[-energies[:, None] * weights, weights]
        targets = np.r_[states, steps, states + image, steps + image, searches]
        errors = np.zeros(count)
        for excitation, shell in space.shells.items():
            gap = (excitation + 1.5) * problem.hw
            matrix, sources = np.r_[update, residuals / gap], np.r_[basis, basis + image]
            errors += gap * vectors.recombine(targets, matrix, sources, shell)[-count:]

        going = ~(errors <= problem.tolerance)
        if not going.any():
            return energies + shift, arrays[0]
        first_error = max(first_error, errors.max())
        problem.report(np.log(first_error / errors.max()) / np.log(first_error / problem.tolerance))
        new = searches[going]
        basis = np.r_[states, steps[going & step.any(axis=1)], new]
    raise NotConverged(
        f"{space.nuclide} did not converge in {_MOST_STEPS} steps at Nmax "
        f"{space.determinants.nmax} and hw={problem.hw:g}. Ask for fewer states, a larger "
        "tolerance or a softer interaction."
    )


def _randomise(space: Space, vector: np.ndarray, rng: np.random.Generator) -> None:
    """Each shell gets a tenth of the weight of the one below."""
    rng.standard_normal(out=vector, dtype=np.float32)
    for excitation, shell in space.shells.items():
        vector[shell] *= (10 ** (excitation / 2) * max(shell.stop - shell.start, 1)) ** -0.5
    space.symmetrise(vector)


def _rayleigh_ritz(
    vectors: Vectors, basis: np.ndarray, image: int, length: int, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The `count` lowest energies among the rows `basis`, and the weights of each state."""
    i, j = np.tril_indices(len(basis))
    left, right = np.r_[basis[i], basis[i]], np.r_[basis[j], basis[j] + image]
    matrices = np.zeros((2, len(basis), len(basis)))
    matrices[:, i, j] = vectors.overlaps(left, right, slice(0, length)).reshape(2, -1)
    matrices[:, j, i] = matrices[:, i, j]
    overlap, hamiltonian = matrices
    scale = np.diag(overlap) ** -0.5
    sizes, directions = np.linalg.eigh(overlap * np.outer(scale, scale))
    sound = sizes > _SMALLEST_OVERLAP
    whiten = scale[:, None] * directions[:, sound] / np.sqrt(sizes[sound])
    energies, states = np.linalg.eigh(whiten.T @ hamiltonian @ whiten)
    return energies[:count], (whiten @ states[:, :count]).T
