"""The nuclei that the solver knows."""

from dataclasses import dataclass, field
from typing import NamedTuple

from nucjax.errors import InputError
from nucjax.nuclide import Nuclide, parse_nuclide
from nucjax.solver.jacobi.three_body_basis import Sector


class ParentSpace(NamedTuple):
    """The three-nucleon states in which a three-body force is computed. It is zero outside them.

    Attributes:
        hw: Their oscillator energy in MeV.
        quanta: Their largest number of quanta for J = 1/2, 3/2 and so on. Their isospin is 1/2.
    """

    hw: float
    quanta: tuple[int, ...]

    def holds(self, sector: Sector) -> bool:
        return sector.T == 0.5 and len(self.quanta) > sector.J

    def quanta_in(self, sector: Sector) -> int:
        return sector.shells(self.quanta[int(sector.J)])[-1]


@dataclass(frozen=True)
class GroundState:
    """A ground state of good isospin.

    Attributes:
        charges: The share of pp, np and nn among pairs of isospin 1.
        largest_nmax: The solver's limit, set by time and memory.
    """

    nuclide: Nuclide
    J: float
    T: float
    charges: dict[str, float] = field(hash=False)
    largest_nmax: int
    parent: ParentSpace

    def charges_at(self, pair_isospin: int) -> dict[str, float]:
        return self.charges if pair_isospin else {"np": 1.0}


_FOR_THREE, _FOR_FOUR = ParentSpace(32.0, (28,)), ParentSpace(32.0, (20, 20, 20))
_GROUND_STATES = (
    GroundState(Nuclide(1, 1), 1, 0, {}, 200, ParentSpace(32.0, ())),
    GroundState(Nuclide(1, 2), 0.5, 0.5, {"np": 1 / 3, "nn": 2 / 3}, 80, _FOR_THREE),
    GroundState(Nuclide(2, 1), 0.5, 0.5, {"pp": 2 / 3, "np": 1 / 3}, 80, _FOR_THREE),
    GroundState(Nuclide(2, 2), 0, 0, {"pp": 1 / 3, "np": 1 / 3, "nn": 1 / 3}, 32, _FOR_FOUR),
)


def find_ground_state(nucleus: str | tuple[int, int]) -> GroundState:
    nuclide = parse_nuclide(nucleus)
    for state in _GROUND_STATES:
        if state.nuclide == nuclide:
            return state
    raise InputError(f"The few-body solver cannot compute {nuclide}. Choose 2H, 3H, 3He or 4He.")
