"""What can be asked of a nucleus: each quantity is a weighted sum of radii, or of their squares."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nucjax.errors import InputError
from nucjax.nuclide import Nuclide, parse_nuclide
from nucjax.radii.model import RadiusDraws

# The weight of the isotope with so many neutrons more.
_ALONG_CHAIN = {
    "radius": {0: 1.0},
    "staggering": {-1: -0.5, 0: 1.0, 1: -0.5},
    "kink": {-2: 1.0, 0: -2.0, 2: 1.0},
}
QUANTITIES = (*_ALONG_CHAIN, "mirror")
TITLES = {
    "radius": "Charge radius",
    "staggering": "Odd-even staggering",
    "kink": "Kink",
    "mirror": "Mirror difference",
}


class Quantity(NamedTuple):
    """One of `QUANTITIES`. With a `reference`, the change in the mean-square radius from it."""

    name: str
    reference: Nuclide | None = None

    @property
    def unit(self) -> str:
        return "fm^2" if self.reference else "fm"

    @property
    def weights(self) -> np.ndarray:
        if self.reference or self.name == "mirror":
            return np.array([1.0, -1.0])
        return np.array(list(_ALONG_CHAIN[self.name].values()))

    def terms(self, nuclide: Nuclide) -> list[Nuclide]:
        """The nuclei that `weights` belong to."""
        Z, N = nuclide
        if self.reference or self.name == "mirror":
            return [nuclide, self.reference or Nuclide(N, Z)]
        return [Nuclide(Z, N + step) for step in _ALONG_CHAIN[self.name]]

    def draw(
        self, draw_radii: Callable[[np.ndarray], RadiusDraws], nuclides: list[Nuclide]
    ) -> RadiusDraws:
        """Joint draws of the quantity itself, with a row for each of `nuclides`."""
        terms = np.array([self.terms(nuclide) for nuclide in nuclides])
        distinct, rows = np.unique(terms.reshape(-1, 2), axis=0, return_inverse=True)
        rows = rows.reshape(terms.shape[:2])
        radii, offsets, statistics = draw_radii(distinct)
        if len(self.weights) == 1:
            exact = None if statistics is None else statistics[rows[:, 0]]
            return RadiusDraws(radii[rows[:, 0]], statistics=exact)
        if not self.reference:
            return RadiusDraws(np.einsum("t,rtd->rd", self.weights, radii[rows]))
        # An isotope shift is measured directly, so the offset of its chain has no part in it.
        shifts, changes = (
            x[rows[:, 0]] ** 2 - x[rows[0, 1]] ** 2 for x in (radii - offsets, radii)
        )
        return RadiusDraws(np.where(terms[:, :1, 0] == self.reference.Z, shifts, changes))


def parse_quantity(name: str, reference: str | tuple[int, int] | None) -> Quantity:
    if (word := name.lower()) not in QUANTITIES:
        raise InputError(f"There is no quantity {name!r}. Choose {', '.join(QUANTITIES)}.")
    if reference is not None and word != "radius":
        raise InputError(f"The quantity {word} takes no reference. Omit one of the two.")
    return Quantity(word, None if reference is None else parse_nuclide(reference))
