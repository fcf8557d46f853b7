"""What the solvers need of a force."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from nucjax.solver.basis.channel import Channel
from nucjax.solver.constants import E_SQUARED, HBARC, PAIR_MASS


class ThreeNucleonForce(NamedTuple):
    """The chiral three-nucleon force at N2LO.

    Attributes:
        cutoff: The regulator's momentum in MeV.
        couplings: The pion-nucleon constants c1, c3 and c4 in GeV^-1, then the contacts cD and cE.
        semilocal: Whether it is regulated as the SMS forces are, and not as the EMN ones.
    """

    cutoff: float
    couplings: tuple[float, ...]
    semilocal: bool = False


class Force(ABC):
    """A nucleon-nucleon force. A subclass needs a `name` and `between_states`.

    The cache knows a force by its matrix elements, and not by its name.

    Attributes:
        name: Its label in tables.
        coulomb: Whether it is usually combined with the Coulomb force.
        hbar2_over_m: For the nucleon's mass that it was fitted with, in MeV fm^2.
        e_squared: The strength of the Coulomb force in its benchmarks, in MeV fm.
        three_nucleon: The three-nucleon force that was fitted with it.
    """

    name: str
    coulomb: bool = True
    hbar2_over_m: float = HBARC**2 / PAIR_MASS["np"]
    e_squared: float = E_SQUARED
    three_nucleon: ThreeNucleonForce | None = None

    @abstractmethod
    def between_states(
        self, channel: Channel, charge: str, alpha: float, length: float, quanta: int
    ) -> np.ndarray:
        """V in MeV between `channel.states(quanta)`, without Coulomb.

        Args:
            channel: The pair's spin, angular momentum and isospin.
            charge: pp, np or nn.
            alpha: The SRG flow parameter in fm^4.
            length: The oscillator length of the distance between the nucleons, in fm.
            quanta: The largest 2n + l.
        """
