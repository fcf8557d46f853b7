"""What the solvers need of a force."""

from typing import NamedTuple, Protocol

import numpy as np

from nucjax.solver.basis.channel import Channel


class ThreeNucleonForce(NamedTuple):
    """The chiral three-nucleon force at N2LO.

    Attributes:
        cutoff: The regulator's momentum in MeV.
        couplings: The pion-nucleon constants c1, c3 and c4 in GeV^-1, then the contacts cD and cE.
    """

    cutoff: float
    couplings: tuple[float, ...]


class Force(Protocol):
    """A nucleon-nucleon force, as a frozen dataclass whose fields hold all of its parameters.

    The caches know a force by its class and those fields, so they are plain data, never functions.
    """

    @property
    def name(self) -> str:
        """Its label in tables."""

    @property
    def coulomb(self) -> bool:
        """Whether it is usually combined with the Coulomb force."""

    @property
    def hbar2_over_m(self) -> float:
        """For the nucleon's mass that it was fitted with, in MeV fm^2."""

    @property
    def e_squared(self) -> float:
        """The strength of the Coulomb force in its benchmarks, in MeV fm."""

    @property
    def hard_core(self) -> bool:
        """Whether it is too hard for an SRG flow in an oscillator basis."""

    @property
    def three_nucleon(self) -> ThreeNucleonForce | None:
        """The three-nucleon force that was fitted with it."""

    def __hash__(self) -> int: ...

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
