"""Energies and radii of one nucleus in ever larger spaces, each from its states in the last."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import compress

import numpy as np
import pandas as pd

from nucjax.solver.basis import oscillator
from nucjax.solver.basis.channel import Channel
from nucjax.solver.forces.interaction import AtFrequency
from nucjax.solver.jacobi.hamiltonian import Hamiltonians, lowest_states, pair_part, triple_part
from nucjax.solver.jacobi.nuclei import FewBodyState
from nucjax.solver.jacobi.space import JacobiSpace, PairOperator
from nucjax.solver.three_body.flow import ThreeBodyForce

# In MeV. Energies err by the square of the residual, radii by the residual itself.
ENERGY_RESIDUAL, RADIUS_RESIDUAL = 1e-3, 1e-5
_LOWER_LEVEL_RESIDUAL = 3e-3

_space = lru_cache(maxsize=128)(JacobiSpace)
_COLUMNS_AT_ONCE = 14


class JacobiLadder:
    """One level with the spin and isospin of `nucleus`, for each (interaction, hw) in `runs`.

    `level` counts from 0, the ground state. `single` is the precision of `JacobiSpace`.

    Attributes:
        hamiltonians: Those of the last step.
        states: For each level up to `level`, its states there, as an array (basis state, run).
    """

    def __init__(
        self,
        nucleus: FewBodyState,
        runs: Sequence[AtFrequency],
        largest_nmax: int,
        *,
        level: int = 0,
        residual: float = ENERGY_RESIDUAL,
        single: bool = False,
    ) -> None:
        self._nucleus, self._runs, self._single = nucleus, list(runs), single
        self._largest = largest_nmax
        self._three_body = [ThreeBodyForce(interaction) for interaction, _ in runs]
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
        triples = [
            triple_part(force, hw, space)
            for force, (_, hw) in zip(self._three_body, runs, strict=True)
        ]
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
        self._runs = [*compress(self._runs, wanted)]
        self._three_body = [*compress(self._three_body, wanted)]
        self._pairs = {channel: each[wanted] for channel, each in self._pairs.items()}
        self.states = [states[:, wanted] for states in self.states]


def matter_radius_squared(space: JacobiSpace, nmax: int) -> PairOperator:
    """In units of a nucleon's oscillator length squared."""
    share = (space.A - 1) / (2 * space.A)
    return {c: share * oscillator.distance_squared(*c.states(nmax))[None] for c in space.channels}


def _radii(
    nucleus: FewBodyState,
    runs: Sequence[AtFrequency],
    space: JacobiSpace,
    states: np.ndarray,
    nmax: int,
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


def compute_sequences(
    nucleus: FewBodyState,
    runs: Sequence[AtFrequency],
    nmax: int,
    *,
    radii: bool,
    progress: Callable[[int, int], None] | None = None,
) -> pd.DataFrame:
    """The tidy table of each (interaction, hw) in `runs`, at every even Nmax up to `nmax`.

    `progress` is called with the number of model spaces solved, and their total.
    """
    records, solved, sizes = [], 0, range(0, nmax + 1, 2)
    residual = RADIUS_RESIDUAL if radii else ENERGY_RESIDUAL
    for start in range(0, len(runs), _COLUMNS_AT_ONCE):
        batch = runs[start : start + _COLUMNS_AT_ONCE]
        ladder = JacobiLadder(nucleus, batch, nmax, residual=residual)
        for size in sizes:
            values = ladder.step(size)
            records += [
                (str(nucleus.nuclide), interaction.label, "gs", observable, size, hw, value)
                for observable in (values if radii else ["energy"])
                for (interaction, hw), value in zip(batch, values[observable], strict=True)
            ]
            solved += len(batch)
            if progress:
                progress(solved, len(runs) * len(sizes))
    keys = ["nucleus", "interaction", "state", "observable", "nmax", "hw"]
    return pd.DataFrame(records, columns=[*keys, "value"]).sort_values(keys, ignore_index=True)
