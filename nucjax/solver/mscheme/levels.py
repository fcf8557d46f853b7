"""Name computed states by their quantum numbers."""

from collections import Counter
from collections.abc import Callable, Collection
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from nucjax.errors import InputError
from nucjax.nuclide import Nuclide
from nucjax.readers.quantum_numbers import (
    QuantumNumbers,
    lowest_isospin,
    natural_parity,
    parse_level,
)
from nucjax.solver.mscheme.product.matrix import Operator
from nucjax.solver.mscheme.spaces import Spaces
from nucjax.solver.mscheme.vectors import dot

DEGENERATE_MEV = 2e-3
_J_TOLERANCE = 0.02
_LEAST_WEIGHT = 0.25


class Level(NamedTuple):
    """`rank` counts the levels of one J and T from 1."""

    J: Fraction
    T: Fraction
    rank: int

    def label(self, nuclide: Nuclide, nmax: int) -> str:
        """As the readers of other codes' results write it: ``3+1``, or ``0+1 T=1``."""
        parity = natural_parity(nuclide) * (-1) ** nmax
        return QuantumNumbers(self.J, parity, self.T, self.rank).label(lowest_isospin(nuclide))


def named_level(label: str, nuclide: Nuclide, nmax: int) -> Level:
    """The inverse of `Level.label`. Without a rank, it is the lowest level."""
    if not (found := parse_level(str(label))):
        raise InputError(
            f"level={label!r} is not a level. Give J, parity and rank, as in 3+1, 1/2-2 or 0+1 T=1."
        )
    half, least = Fraction(nuclide.A % 2, 2), lowest_isospin(nuclide)
    if not found.fits(nuclide):
        raise InputError(
            f"{nuclide} has no level {label}. Its J is {half}, {half + 1} or so on, and its T "
            f"{least}, {least + 1} or so on."
        )
    if found.parity != natural_parity(nuclide) * (-1) ** nmax:
        raise InputError(
            f"The level {label} of {nuclide} needs an {('odd', 'even')[nmax % 2]} Nmax, such as "
            f"nmax={nmax + 1}. Solve each parity in a run of its own."
        )
    return Level(found.J, found.T or least, found.rank)


def signature_of(J: Fraction) -> int:
    return 0 if J % 1 else (-1) ** int(J)


def by_signature(levels: Collection[Level]) -> dict[int, set[Level]]:
    signatures = sorted({signature_of(level.J) for level in levels}, reverse=True)
    return {each: {x for x in levels if signature_of(x.J) == each} for each in signatures}


def name_levels(
    spaces: Spaces, signature: int, energies: np.ndarray, states: np.ndarray
) -> list[Level | None]:
    """The level of each of the lowest `states`, or None if it is spurious or has no sharp J.

    A central force leaves levels of different J degenerate. Those are unmixed in place.
    """
    overlap, J2, T2, centre_of_mass = _quantum_numbers(spaces, signature, states)
    rotation = np.eye(len(states))
    gaps = np.flatnonzero(np.diff(energies) > DEGENERATE_MEV)
    for group in np.split(np.arange(len(states)), gaps + 1):
        if len(group) > 1:
            block = np.ix_(group, group)
            # The weights only keep different quantum numbers from adding up to the same value.
            labels = (J2 + 7.3 * T2 + 101 * centre_of_mass)[block]
            ties = np.diag(30 * (energies[group] - energies[group[0]]) * np.diag(overlap)[group])
            _, mixing = eigh(labels + ties, overlap[block])
            rotation[block] = mixing = mixing / np.linalg.norm(mixing, axis=0)
            states[group] = mixing.T.astype(np.float32) @ states[group]
            energies[group] = energies[group] @ mixing**2

    weight, *sums = (np.diag(rotation.T @ x @ rotation) for x in (overlap, J2, T2, centre_of_mass))
    ranks: Counter[tuple[Fraction, Fraction]] = Counter()
    levels: list[Level | None] = []
    half = Fraction(spaces.nuclide.A % 2, 2)
    for J_squared, T_squared, quanta in (np.array(sums) / weight).T.tolist():
        found = (J_squared + 0.25) ** 0.5 - 0.5
        J = round(found - half) + half
        # T(T + 1) is linear in the mixing of two isospins. The larger part names the level.
        T = int(max(T_squared, 0) ** 0.5 - half) + half
        is_sound = quanta < 0.5 and abs(found - J) < _J_TOLERANCE
        is_sound &= signature in (0, signature_of(J))
        ranks[J, T] += is_sound
        levels.append(Level(J, T, ranks[J, T]) if is_sound else None)
    return levels


def _quantum_numbers(spaces: Spaces, signature: int, states: np.ndarray) -> list[np.ndarray]:
    """The matrices of 1, J^2, T^2 and the centre of mass's quanta between the `states`.

    All conserve the number of quanta, so the lowest shells that hold enough of each state suffice.
    """
    for nmax in spaces.sizes:
        product = spaces.product(nmax, signature)
        space, parts = product.space, [state[: product.space.length] for state in states]
        if all(dot(part, part) >= _LEAST_WEIGHT for part in parts):
            break

    def between(left: list[np.ndarray], right: list[np.ndarray]) -> np.ndarray:
        return np.array([[dot(a, b) for b in right] for a in left])

    def pair_sum(operator: Operator, diagonal: Callable[[int], float]) -> np.ndarray:
        images = [np.empty_like(part) for part in parts]
        for part, image in zip(parts, images, strict=True):
            product([operator], diagonal, part, image)
        return between(parts, images)

    A, overlap = spaces.nuclide.A, between(parts, parts)
    raised = [spaces.raise_m(space, part)[1] for part in parts]
    return [
        overlap,
        between(raised, raised) + A % 2 * 0.75 * overlap,
        pair_sum(spaces.isospin, lambda _: 0.75 * A),
        -pair_sum(spaces.relative_quanta, lambda shell: nmax - space.quanta - shell),
    ]
