"""The specification of a few-body Hamiltonian."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nucjax.solver.forces.force import Force

THREE_BODY_CHOICES = ("none", "induced", "full")


class Modification(NamedTuple):
    """The changes that make a synthetic nucleus. They apply after the SRG flow.

    Attributes:
        scale_t0: A factor on the potential between pairs of isospin 0, such as the deuteron.
        scale_t1: The same for isospin 1.
        coulomb_scale: A factor on the Coulomb force.
        mass_scale: A factor on the nucleon's mass.
        repulsion: W in MeV of the three-body force W exp(-(r12^2 + r13^2 + r23^2) / (3 R^2)).
        repulsion_range: Its R in fm.
    """

    scale_t0: float = 1.0
    scale_t1: float = 1.0
    coulomb_scale: float = 1.0
    mass_scale: float = 1.0
    repulsion: float = 0.0
    repulsion_range: float = 1.0


@dataclass(frozen=True)
class Interaction:
    """A force, evolved to the SRG parameter `alpha` in fm^4. Coulomb is added after the flow."""

    force: Force
    alpha: float
    coulomb: bool
    three_body: str = "none"
    modification: Modification = field(default_factory=Modification)

    @property
    def label(self) -> str:
        coulomb = "-coulomb" if self.coulomb else "-nocoulomb"
        return (
            self.force.name
            + (coulomb if self.coulomb != self.force.coulomb else "")
            + (f"-3n{self.three_body}" if self.three_body != "none" else "")
            + (f"-srg{self.alpha:g}" if self.alpha else "")
        )

    def length(self, hw: float) -> float:
        """The oscillator length of the distance between two nucleons, in fm."""
        return float(np.sqrt(2 * self.force.hbar2_over_m / self.modification.mass_scale / hw))


Run = tuple[Interaction, float]
