"""Radii, moments, and E2 and M1 strengths, from one-body operators.

The centre of mass rests in its lowest oscillator state. So it adds 3 b^2 / (2 A) to each squared
radius, and nothing to the moments.
"""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, product
from math import pi, sqrt

import numpy as np

from nucjax.solver.basis.angular import clebsch_gordan, triangle
from nucjax.solver.mscheme.basis.orbitals import Orbitals
from nucjax.solver.mscheme.basis.space import NEUTRONS, PROTONS
from nucjax.solver.mscheme.ladder import State
from nucjax.solver.mscheme.levels import Level
from nucjax.solver.mscheme.product.one_body import OneBody
from nucjax.solver.mscheme.spaces import Spaces
from nucjax.solver.mscheme.vectors import dot

_QUADRUPOLE: dict[int, OneBody] = {PROTONS: Orbitals.quadrupole}
_MAGNETIC: dict[int, OneBody] = {
    PROTONS: partial(Orbitals.magnetic, g_l=1, g_s=5.586),
    NEUTRONS: partial(Orbitals.magnetic, g_l=0, g_s=-3.826),
}


def observe(
    spaces: Spaces, states: dict[Level, State], length: float
) -> Iterator[tuple[str, Level, Level, float]]:
    """Each observable with its initial and final level, and its value. `length` is b in fm."""

    def element(final: State, operators: dict[int, OneBody], initial: State) -> float:
        image = spaces.one_body(operators, initial.space, initial.vector, final.space)
        return dot(final.vector, image)

    nuclide, tilted = spaces.nuclide, {}
    M = 0.5 if nuclide.A % 2 else 1
    for level, state in states.items():
        yield "energy", level, level, state.energy
        sums = np.array([element(state, {kind: Orbitals.radius_squared}, state) for kind in (0, 1)])
        means = np.r_[sums / nuclide, sums.sum() / nuclide.A]
        for name, mean in zip(("rp", "rn", "rm"), means, strict=True):
            yield name, level, level, length * sqrt(mean - 1.5 / nuclide.A)

        J = float(level.J)
        if J > 0:
            tilted[level] = state = state if J % 1 else _with_m_of_one(spaces, state)
            yield "mu", level, level, element(state, _MAGNETIC, state) * J / M
        if J >= 1:
            stretch = J * (2 * J - 1) / (3 * M**2 - J * (J + 1))
            yield "q", level, level, length**2 * stretch * element(state, _QUADRUPOLE, state)

    transitions = [
        ("be2", 2, _QUADRUPOLE, 5 / (16 * pi) * length**4),
        ("bm1", 1, _MAGNETIC, 3 / (4 * pi)),
    ]
    for (a, b), (name, rank, operators, unit) in product(combinations(states, 2), transitions):
        Ja, Jb = float(a.J), float(b.J)
        if triangle(Ja, rank, Jb):
            these, m = (tilted, M) if Ja and Jb else (states, 0)
            reduced = element(these[b], operators, these[a]) / clebsch_gordan(Ja, m, rank, 0, Jb)
            yield name, a, b, unit * reduced**2 * (2 * Jb + 1) / (2 * Ja + 1)
            yield name, b, a, unit * reduced**2


def _with_m_of_one(spaces: Spaces, state: State) -> State:
    """At M = 0 the magnetic moment vanishes, and so does E2 between an even and an odd J."""
    space, vector = spaces.raise_m(state.space, state.vector)
    vector /= sqrt(dot(vector, vector))
    return State(state.energy, space, vector)
