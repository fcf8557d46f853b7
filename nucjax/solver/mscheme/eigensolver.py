"""The lowest states of one Hamiltonian."""

import os
from collections.abc import Callable
from functools import partial
from math import prod
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np

from nucjax.errors import InputError
from nucjax.memory import check_fits
from nucjax.solver.cache import cache_folder
from nucjax.solver.mscheme.basis.space import Space
from nucjax.solver.mscheme.vectors import Vectors, dot

# For each state: itself, its last step, the next direction to search, and H times each.
VECTORS_PER_STATE = 6
# The step, and H times the state and the step. No product touches them, so they can lie in files.
STREAMED = (1, 3, 4)
_MOST_STEPS = 1000
_SMALLEST_OVERLAP = 1e-5
# With a three-body force: the most rounds, each of which keeps two more vectors for each state,
# and the length of a vector from which they pay.
ROUNDS, _SHORTEST_FOR_ROUNDS = 6, 50_000
# How far the error falls before the first round and in each. Beyond that the model is too rough.
_GAIN_BEFORE_ROUNDS, _GAIN_OF_A_ROUND = 0.1, 0.01
# A round leaves at most about a fifth of the error that it started with.
_LAST_ROUND = 5
# Larger sets of the rounds' vectors lie in files, and the streamed ones too where memory is short.
LARGEST_IN_MEMORY_BYTES = 2e8

# `apply(vector, out, shift)` sets out to (operator - shift) vector.
Apply = Callable[[np.ndarray, np.ndarray, float], None]


class NotConverged(InputError, ArithmeticError):
    """The eigensolver gave up."""


class Parts(NamedTuple):
    """The two-body and the three-body part of a Hamiltonian.

    Attributes:
        lower: A smaller space, in which `lower_triples` is cheap enough to apply at every step.
    """

    pairs: Apply
    triples: Apply
    lower: Space
    lower_triples: Apply


class Problem(NamedTuple):
    """A Hamiltonian in one space, and how to solve it.

    Attributes:
        apply: The whole Hamiltonian.
        parts: None without a three-body force.
        tolerance: The estimated error of an energy at which to stop, in MeV.
        has_room: Whether the streamed vectors may stay in memory, however large they are.
        report: Called at each step with the share of the way to `tolerance` that is done.
    """

    space: Space
    apply: Apply
    parts: Parts | None
    hw: float
    tolerance: float
    threads: int
    has_room: bool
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
    """The `count` lowest energies and states.

    It begins with the `starts`, padded with zeros, and with random vectors where they are too few.
    `improve` may change each padded start in place, given its number.
    `shift` is a rough energy, whose removal keeps rounding small.
    """
    space, shape = problem.space, (count, problem.space.length)
    has_files = bool(problem.parts) and 4 * prod(shape) > LARGEST_IN_MEMORY_BYTES
    filed = STREAMED if has_files and not problem.has_room else ()
    if count > 1:
        job = f"Solving for the {count} lowest states at hw={problem.hw:g}"
        check_fits(4 * (VECTORS_PER_STATE - len(filed)) * prod(shape), job, "Ask for fewer states.")
    arrays = [_zeros(shape, place in filed) for place in range(VECTORS_PER_STATE)]
    for row, vector in enumerate(arrays[0]):
        if row < len(starts):
            vector[: len(starts[row])] = starts[row]
            improve(row, vector)
        else:
            _randomise(space, vector, rng)

    search = _Search(problem, arrays)
    if problem.parts and count <= len(starts) and space.length >= _SHORTEST_FOR_ROUNDS:
        kept = _zeros((2 * ROUNDS, *shape), has_files)
        known = _KnownPart(problem, problem.parts, arrays, kept)
        apply = partial(known.apply, shift=shift)
        # Starts in the lower space alone gain more from its force than from a dear product.
        if not arrays[0][:, problem.parts.lower.length :].any():
            search.run(apply, _GAIN_BEFORE_ROUNDS)
        for turn in range(ROUNDS):
            # States that have moved far may have followed a level that the constant misplaces.
            if known.learn() > 0.5 and turn:
                known.restore()
                break
            energies = search.run(apply, _GAIN_OF_A_ROUND, has_images=bool(search.errors))
            if search.errors[0] <= _LAST_ROUND * problem.tolerance:
                return energies + shift, arrays[0]
    vectors = search.vectors
    energies = search.run(lambda row, image: problem.apply(vectors[row], vectors[image], shift))
    return energies + shift, arrays[0]


class _Search:
    """Locally optimal block conjugate gradients, from the states in the first of the `arrays`.

    A residual's shell of N excitation quanta is divided by D = (N + 3/2) hw. That commutes with J,
    T and the centre of mass, and the sum of residual^2 / D estimates the error of the energy.

    Attributes:
        errors: The largest such estimate at each step of the last run.
    """

    def __init__(self, problem: Problem, arrays: list[np.ndarray]) -> None:
        self.vectors = Vectors(arrays, problem.threads)
        self.errors: list[float] = []
        self._problem, self._count = problem, len(arrays[0])
        self._first_error = self._done = 0.0

    def run(
        self, apply: Callable[[int, int], None], gain: float = 0.0, has_images: bool = False
    ) -> np.ndarray:
        """Return the energies, once their error is within the tolerance, or has fallen by `gain`.

        `apply` sets its second row of `vectors` to the Hamiltonian times its first. With
        `has_images`, the states' images are already those of this Hamiltonian.
        """
        problem, count, vectors, self.errors = self._problem, self._count, self.vectors, []
        space, image = problem.space, 3 * count
        states, steps, searches = np.arange(3 * count).reshape(3, count)
        basis, new = (states, states[:0]) if has_images else (searches, searches)
        for state, search in zip(states, new, strict=False):
            vectors[search][:] = vectors[state]
        for _ in range(_MOST_STEPS):
            for row in new:
                apply(row, row + image)
            energies, weights = _rayleigh_ritz(vectors, basis, image, space.length, count)
            step = weights * (basis >= count) * bool(self.errors)
            none = np.zeros_like(weights)
            update = np.block([[weights, none], [step, none], [none, weights], [none, step]])
            residuals = np.c_[-energies[:, None] * weights, weights]
            targets = np.r_[states, steps, states + image, steps + image, searches]
            errors = np.zeros(count)
            for excitation, shell in space.shells.items():
                gap = (excitation + 1.5) * problem.hw
                matrix, sources = np.r_[update, residuals / gap], np.r_[basis, basis + image]
                errors += gap * vectors.recombine(targets, matrix, sources, shell)[-count:]

            self.errors.append(errors.max())
            going = ~(errors <= max(problem.tolerance, gain * self.errors[0]))
            if not going.any():
                return energies
            self._first_error = first = max(self._first_error, errors.max())
            share = np.log(first / errors.max()) / np.log(first / problem.tolerance)
            # Each round of a three-body force starts above the error that the last one ended with.
            self._done = max(self._done, share)
            problem.report(self._done)
            new = searches[going]
            basis = np.r_[states, steps[going & step.any(axis=1)], new]
        raise NotConverged(
            f"{space.nuclide} did not converge in {_MOST_STEPS} steps at Nmax "
            f"{space.determinants.nmax} and hw={problem.hw:g}. Ask for fewer states, a larger "
            "tolerance or a softer interaction."
        )


class _KnownPart:
    """A model of the Hamiltonian H2 + W that takes no three-body product in the whole space.

    C is W within the lower space, and a constant outside it. With a few vectors B and
    D = (W - C) B, the model is H2 + C + D B' + B D' - B (B' D) B', which is exact on B.
    """

    def __init__(
        self, problem: Problem, parts: Parts, arrays: list[np.ndarray], kept: np.ndarray
    ) -> None:
        self._parts, self._count = parts, len(arrays[0])
        self._vectors = Vectors([*arrays, *kept], problem.threads)
        self._whole, self._negligible = slice(0, problem.space.length), problem.tolerance / 100
        self._first, self._to_image = len(arrays) * self._count, ROUNDS * self._count
        self._rows, self._between, self._constant = np.empty(0, int), np.empty((0, 0)), 0.0
        lowest = arrays[0][0, : parts.lower.length]
        self._constant = dot(lowest, self._lower_image(0)) / max(dot(lowest, lowest), 1e-6)

    def learn(self) -> float:
        """Make W exact on the states too, and keep their images up to date.

        Return the largest share of a state's weight that was new.
        """
        states = range(self._count)
        for state in states:
            self._add_known(state, state + 3 * self._count, -1)
        new = max(map(self._learn, states))
        for state in states:
            self._add_known(state, state + 3 * self._count)
        return new

    def restore(self) -> None:
        """Put back the states that it learnt first."""
        for state in range(self._count):
            self._vectors[state][:] = self._vectors[self._first + state]

    def apply(self, row: int, image: int, shift: float) -> None:
        self._parts.pairs(self._vectors[row], self._vectors[image], shift - self._constant)
        self._vectors[image][: self._parts.lower.length] += self._lower_image(row)
        self._add_known(row, image)

    def _learn(self, state: int) -> float:
        # Between two runs, the search's rows are free. Unlike those of B, they lie in memory.
        vectors, row, image = self._vectors, 2 * self._count, 5 * self._count
        weight = self._overlaps(np.array([state]), state)[0]
        new = self._combine(row, np.r_[1, -self._overlaps(self._rows, state)], [state, *self._rows])
        if new > self._negligible * weight:
            # Rounding is large beside a small remainder, so it is projected once more.
            weights = np.r_[1, -self._overlaps(self._rows, row)] / np.sqrt(new)
            self._combine(row, weights, [row, *self._rows])
            self._parts.triples(vectors[row], vectors[image], self._constant)
            vectors[image][: self._parts.lower.length] -= self._lower_image(row)
            place = self._first + len(self._rows)
            vectors[place][:], vectors[place + self._to_image][:] = vectors[row], vectors[image]
            self._rows = np.r_[self._rows, place]
            self._between = np.pad(self._between, (0, 1))
            self._between[-1] = self._between[:, -1] = self._overlaps(self._rows, image)
        return new / weight

    def _lower_image(self, row: int) -> np.ndarray:
        """C less its constant, times a row."""
        out = np.empty(self._parts.lower.length, np.float32)
        self._parts.lower_triples(self._vectors[row][: len(out)], out, self._constant)
        return out

    def _add_known(self, row: int, image: int, sign: int = 1) -> None:
        """Add the terms with B and D, times a row, to its `image`."""
        if len(self._rows):
            known = np.r_[self._rows, self._rows + self._to_image]
            on_b, on_d = sign * self._overlaps(known, row).reshape(2, -1)
            self._combine(image, np.r_[1, on_d - self._between @ on_b, on_b], [image, *known])

    def _overlaps(self, rows: np.ndarray, other: int) -> np.ndarray:
        return self._vectors.overlaps(rows, np.full(len(rows), other), self._whole)

    def _combine(self, target: int, weights: np.ndarray, sources: list[int]) -> float:
        rows = np.array([target]), weights[None], np.array(sources)
        return self._vectors.recombine(*rows, self._whole)[0]


def _zeros(shape: tuple[int, ...], in_file: bool) -> np.ndarray:
    if not in_file:
        return np.zeros(shape, np.float32)
    # The system's temporary folder may itself lie in memory.
    with TemporaryFile(dir=cache_folder() if os.access(cache_folder(), os.W_OK) else None) as file:
        if hasattr(os, "posix_fallocate"):  # a full disk is then an error, and no crash
            os.posix_fallocate(file.fileno(), 0, 4 * prod(shape))
        return np.asarray(np.memmap(file, np.float32, "w+", shape=shape))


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
