"""The nuclei that the solver knows."""

from dataclasses import dataclass, field

from nucjax.errors import InputError
from nucjax.nuclide import Nuclide, parse_nuclide


@dataclass(frozen=True)
class FewBodyState:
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

    def charges_at(self, pair_isospin: int) -> dict[str, float]:
        return self.charges if pair_isospin else {"np": 1.0}


_GROUND_STATES = (
    FewBodyState(Nuclide(1, 1), 1, 0, {}, 200),
    FewBodyState(Nuclide(1, 2), 0.5, 0.5, {"np": 1 / 3, "nn": 2 / 3}, 80),
    FewBodyState(Nuclide(2, 1), 0.5, 0.5, {"pp": 2 / 3, "np": 1 / 3}, 80),
    FewBodyState(Nuclide(2, 2), 0, 0, {"pp": 1 / 3, "np": 1 / 3, "nn": 1 / 3}, 32),
)


def find_ground_state(nucleus: str | tuple[int, int]) -> FewBodyState:
    nuclide = parse_nuclide(nucleus)
    for state in _GROUND_STATES:
        if state.nuclide == nuclide:
            return state
    raise InputError(f"The few-body solver cannot compute {nuclide}. Choose 2H, 3H, 3He or 4He.")
