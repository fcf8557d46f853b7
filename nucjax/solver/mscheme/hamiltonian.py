"""The intrinsic Hamiltonian of one nucleus at one frequency, as a list of terms."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from nucjax.solver.basis import oscillator
from nucjax.solver.basis.channel import Channel
from nucjax.solver.cache import fingerprint
from nucjax.solver.forces.interaction import Interaction, is_nearly_central, pair_potentials
from nucjax.solver.mscheme.basis.space import dimension
from nucjax.solver.mscheme.eigensolver import Apply, Parts, Problem
from nucjax.solver.mscheme.product.matrix import Operator
from nucjax.solver.mscheme.product.product import Product
from nucjax.solver.mscheme.spaces import Spaces
from nucjax.solver.three_body.flow import ThreeBodyForce

# Each quantum of the centre of mass costs this many hw.
_LAWSON = 2.0
# In a space so many times smaller, a three-body product costs less than a two-body one here.
_CHEAP_RATIO = 12


class Hamiltonian:
    """(2 / A) T12 + V12 for each pair, W123 for each triple, and Lawson's term.

    Attributes:
        is_central: Whether it nearly conserves L and S too.
        content: A fingerprint of all that its states and radii depend on.
    """

    def __init__(self, spaces: Spaces, interaction: Interaction, hw: float) -> None:
        self.spaces, self.hw, self.is_central = spaces, hw, is_nearly_central(interaction)
        self._potentials = pair_potentials(interaction, hw, spaces.pairs.quanta)
        self._three_body = ThreeBodyForce(interaction)
        parts = [*self._potentials.values()], self._three_body.content, interaction.modification
        self.content = fingerprint(
            spaces.nuclide, hw, interaction.length(hw), interaction.parent, *parts
        )

    @cached_property
    def terms(self) -> list[Operator]:
        spaces = self.spaces

        def in_channel(channel: Channel, charge: str) -> np.ndarray:
            kinetic = oscillator.momentum_squared(*channel.states(spaces.pairs.quanta)) / 2
            lawson = _LAWSON * np.diag(spaces.quanta_in(channel))
            motion = 2 / spaces.nuclide.A * self.hw * (kinetic - lawson)
            return self._potentials[channel, charge] + motion

        terms = [spaces.pair_operator(in_channel)]
        if self._three_body and spaces.nuclide.A > 2:
            terms.append(spaces.triple_operator(self._three_body, self.hw))
        return terms

    def problem(
        self, nmax: int, signature: int, tolerance: float, report: Callable[[float], None]
    ) -> Problem:
        product = self.spaces.product(nmax, signature)
        fewest, lawson = product.space.quanta - nmax, _LAWSON * self.hw

        def summed(product: Product, terms: list[Operator], lawson: float) -> Apply:
            def apply(vector: np.ndarray, out: np.ndarray, shift: float) -> None:
                product(terms, lambda shell: lawson * (fewest + shell) - shift, vector, out)

            return apply

        (pairs, *others), parts = self.terms, None
        if others:
            nuclide, sizes = self.spaces.nuclide, self.spaces.sizes
            most = dimension(nuclide, nmax) / _CHEAP_RATIO
            size = max((x for x in sizes if dimension(nuclide, x) <= most), default=sizes[0])
            lower = self.spaces.product(size, signature)
            two, three = summed(product, [pairs], lawson), summed(product, others, 0)
            parts = Parts(two, three, lower.space, summed(lower, others, 0))
        whole = summed(product, self.terms, lawson)
        resources = product.threads, self.spaces.has_room
        return Problem(product.space, whole, parts, self.hw, tolerance, *resources, report)
