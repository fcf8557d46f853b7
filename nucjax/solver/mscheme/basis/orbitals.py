"""Oscillator orbitals |n+ n0 n- m_s>, which count the quanta of each spherical component.

A shell spans the same space as the usual |n l j m>. But the bracket from two nucleons to their
centre of mass factorises into three one-dimensional ones, and all matrices are real.

Any number of nucleons has a *sector*: its quanta Q and its projection M, packed into one whole
number so that the sectors of the parts add up to that of the whole.
"""

from functools import cache, cached_property
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array, diags_array

from nucjax.solver.basis.angular import phase

Whole = TypeVar("Whole", int, np.ndarray)

# A sector is Q * WIDTH + height. The height, Q + M + nucleons / 2, lies in 0 to 2 Q + nucleons.
WIDTH = 128
PLUS, ZERO, MINUS, UP = range(4)


def sector_of(quanta: Whole, twice_m: Whole | int, nucleons: int) -> Whole:
    return quanta * (WIDTH + 1) + (twice_m + nucleons) // 2


def twice_m_of(sector: Whole, nucleons: int) -> Whole:
    return 2 * (sector % WIDTH - sector // WIDTH) - nucleons


def mirror_of(sector: Whole, nucleons: int) -> Whole:
    """The sector with the opposite M."""
    return sector - twice_m_of(sector, nucleons)


def fewest_quanta(nucleons: int) -> int:
    """Of so many protons, or neutrons, in the lowest orbitals."""
    return int(orbitals_up_to(2).quanta[: max(nucleons, 0)].sum())


class Orbitals:
    """The orbitals with at most `largest` quanta, ordered by sector.

    Attributes:
        labels: For each orbital n+, n0, n-, and 1 if its spin is up.
    """

    def __init__(self, largest: int) -> None:
        shape = (*3 * [largest + 1], 2)
        labels = np.indices(shape).reshape(4, -1).T
        sectors = labels @ [WIDTH + 2, WIDTH + 1, WIDTH, 1]
        order = np.argsort(sectors, kind="stable")[: np.sum(sectors // WIDTH <= largest)]
        self.labels, self.sectors = labels[order], sectors[order]
        self.quanta = self.sectors // WIDTH
        self._index = np.full(shape, -1)
        self._index[*self.labels.T] = np.arange(len(order))

    def __len__(self) -> int:
        return len(self.labels)

    def index(self, labels: np.ndarray) -> np.ndarray:
        return self._index[*labels.T]

    @cached_property
    def mirrored(self) -> tuple[np.ndarray, np.ndarray]:
        """The orbital that a rotation by pi about the y axis makes of each, and its sign."""
        plus, zero, minus, up = self.labels.T
        return self.index(np.c_[minus, zero, plus, 1 - up]), phase(zero + 1 - up)

    @cached_property
    def lowering(self) -> list[csr_array]:
        """The operators a+, a0 and a-, and that which turns the spin down."""
        operators = []
        for count, step in zip(self.labels.T, np.eye(4, dtype=int), strict=True):
            (source,) = np.nonzero(count)
            entries = np.sqrt(count[source]), (self.index(self.labels[source] - step), source)
            operators.append(csr_array(entries, shape=(len(self), len(self))))
        return operators

    @cached_property
    def lowering_l(self) -> csr_array:
        plus, zero, minus, _ = self.lowering
        return np.sqrt(2) * (zero.T @ plus + minus.T @ zero)

    @cached_property
    def lowering_n(self) -> csr_array:
        """The scalar -a.a, whose sign suits radial functions that are positive at the origin."""
        plus, zero, minus, _ = self.lowering
        return 2 * plus @ minus - zero @ zero

    def raising_j(self) -> csr_array:
        return (self.lowering_l + self.lowering[UP]).T

    def radius_squared(self) -> csr_array:
        """For unit oscillator length."""
        return diags_array(self.quanta + 1.5) - (self.lowering_n + self.lowering_n.T) / 2

    def quadrupole(self) -> csr_array:
        """2 z^2 - x^2 - y^2, for unit oscillator length."""
        plus, zero, minus, _ = self.lowering
        lowering = zero @ zero + plus @ minus
        return diags_array(3.0 * self.labels[:, ZERO] - self.quanta) + lowering + lowering.T

    def magnetic(self, g_l: float, g_s: float) -> csr_array:
        plus, _, minus, up = self.labels.T
        return diags_array(g_l * (plus - minus) + g_s * (up - 0.5))


orbitals_up_to = cache(Orbitals)
