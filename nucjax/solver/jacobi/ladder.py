"""Solve several Hamiltonians in ever larger model spaces, each from its states in the last."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from nucjax.solver.basis import oscillator
from nucjax.solver.basis.channel import Channel
from nucjax.solver.forces.interaction import Run
from nucjax.solver.jacobi.eigensolver import lowest_states
from nucjax.solver.jacobi.hamiltonian import Hamiltonians, pair_part, triple_part
from nucjax.solver.jacobi.nuclei import GroundState
from nucjax.solver.jacobi.space import PairOperator, Space

# In MeV. Energies err by the square of the residual, radii by the residual itself.
ENERGY_RESIDUAL, RADIUS_RESIDUAL = 1e-3, 1e-5
_LOWER_LEVEL_RESIDUAL = 3e-3

_space = lru_cache(maxsize=128)(Space)


class Ladder:
    """One level with the spin and isospin of `nucleus`, for each (interaction, hw) in `runs`.

    `level` counts from 0, the ground state. `single` is the precision of `Space`.

    Attributes:
        hamiltonians: Those of the last step.
        states: For each level up to `level`, its states there, as an array (basis state, run).
    """

    def __init__(
        self,
        nucleus: GroundState,
        runs: Sequence[Run],
        largest_nmax: int,
        *,
        level: int = 0,
        residual: float = ENERGY_RESIDUAL,
        single: bool = False,
    ) -> None:
        self._nucleus, self._runs, self._single = nucleus, list(runs), single
        self._largest = largest_nmax
        self._residuals = [*[_LOWER_LEVEL_RESIDUAL] * level, residual]
        self._pairs: dict[Channel, np.ndarray] = {}
        self.states: list[np.ndarray] = []
        self._nmax = 0

    def step(self, nmax: int) -> dict[str, np.ndarray]:
        """Solve at the next `nmax`. Return each observable, with one value for each run."""
        nucleus, runs = self._nucleus, self._runs
        space = _space(nucleus.nuclide.A, nucleus.J, nucleus.T, nmax, self._single)
        for channel in set(space.channels) - set(self._pairs):
            self._pairs[channel] = pair_part(nucleus, runs, channel, self._largest)
        triples = [triple_part(nucleus, run, space) for run in runs]
        guesses = [space.embed(states, self._nmax) for states in self.states]
        guesses = guesses or [np.zeros((len(space), len(runs)))] * len(self._residuals)

        self.hamiltonians = Hamiltonians(space, self._pairs, triples)
        self.states, self._nmax = [], nmax
        for guess, residual in zip(guesses, self._residuals, strict=True):
            lifted = self.hamiltonians._replace(lower=tuple(self.states))
            energies, states = lowest_states(lifted, guess, residual)
            self.states.append(states)
        return {"energy": energies} | _radii(nucleus, runs, space, states, nmax)

    def keep(self, wanted: np.ndarray) -> None:
        """Go on with only the runs that the mask `wanted` marks."""
        self._runs = [run for run, kept in zip(self._runs, wanted, strict=True) if kept]
        self._pairs = {channel: each[wanted] for channel, each in self._pairs.items()}
        self.states = [states[:, wanted] for states in self.states]


def matter_radius_squared(space: Space, nmax: int) -> PairOperator:
    """In units of a nucleon's oscillator length squared."""
    share = (space.A - 1) / (2 * space.A)
    return {c: share * oscillator.distance_squared(*c.states(nmax))[None] for c in space.channels}


def _radii(
    nucleus: GroundState, runs: Sequence[Run], space: Space, states: np.ndarray, nmax: int
) -> dict[str, np.ndarray]:
    """Point-proton, point-neutron and matter rms radii, from the unevolved operator r12^2."""
    Z, N, A = *nucleus.nuclide, nucleus.nuclide.A
    lengths = np.array([interaction.length(hw) for interaction, hw in runs])

    def expectation(operator: PairOperator) -> np.ndarray:
        return lengths**2 * np.einsum("sc,sc->c", states, space.apply(operator, states))

    def protons_in_pair(channel: Channel) -> float:
        charges = nucleus.charges_at(channel.t)
        return sum(charge.count("p") * share for charge, share in charges.items())

    operator = matter_radius_squared(space, nmax)
    matter = expectation(operator)
    proton = A / Z * expectation({c: protons_in_pair(c) * x for c, x in operator.items()}) - matter
    neutron = (A * matter - Z * proton) / N
    return {"rp": np.sqrt(proton), "rn": np.sqrt(neutron), "rm": np.sqrt(matter)}
