"""Energies and radii of one nucleus at every Nmax, for many interactions and frequencies."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from nucjax.fewbody import oscillator
from nucjax.fewbody.channel import Channel
from nucjax.fewbody.eigensolver import lowest_states
from nucjax.fewbody.nuclei import GroundState
from nucjax.fewbody.pair import Interaction, pair_potential
from nucjax.fewbody.space import PairOperator, Space

Run = tuple[Interaction, float]

_COLUMNS_AT_ONCE = 14
# Energies err by the square of the residual, radii by the residual itself.
_ENERGY_RESIDUAL, _RADIUS_RESIDUAL = 1e-3, 1e-5

_space = lru_cache(maxsize=128)(Space)


def compute_sequences(
    nucleus: GroundState,
    runs: Sequence[Run],
    nmax: int,
    *,
    radii: bool,
    progress: Callable[[int, int], None] | None = None,
) -> pd.DataFrame:
    """The tidy table of each (interaction, hw) in `runs`, at every even Nmax up to `nmax`.

    `progress` is called with the number of model spaces solved, and their total.
    """
    records, solved = [], 0
    for start in range(0, len(runs), _COLUMNS_AT_ONCE):
        batch = runs[start : start + _COLUMNS_AT_ONCE]
        channels = space_of(nucleus, nmax).channels
        hamiltonian = {c: _hamiltonian(nucleus, batch, c, nmax) for c in channels}
        states = np.ones((1, len(batch)))
        for size in range(0, nmax + 1, 2):
            space = space_of(nucleus, size)
            guess = space.embed(states, max(size - 2, 0))
            tolerance = _RADIUS_RESIDUAL if radii else _ENERGY_RESIDUAL
            energies, states = lowest_states(space, hamiltonian, guess, tolerance)
            values = {"energy": energies}
            if radii:
                values |= _radii(nucleus, batch, space, states, size)
            records += [
                (str(nucleus.nuclide), interaction.label, "gs", observable, size, hw, value)
                for observable, column in values.items()
                for (interaction, hw), value in zip(batch, column, strict=True)
            ]
            solved += len(batch)
            if progress:
                progress(solved, len(runs) * (nmax // 2 + 1))
    keys = ["nucleus", "interaction", "state", "observable", "nmax", "hw"]
    return pd.DataFrame(records, columns=[*keys, "value"]).sort_values(keys, ignore_index=True)


def space_of(nucleus: GroundState, nmax: int) -> Space:
    return _space(nucleus.nuclide.A, nucleus.J, nucleus.T, nmax)


def _hamiltonian(
    nucleus: GroundState, runs: Sequence[Run], channel: Channel, nmax: int
) -> np.ndarray:
    """(A-1) T12 + A(A-1)/2 V12: between antisymmetric states, the whole intrinsic Hamiltonian."""
    A, charges = nucleus.nuclide.A, nucleus.charges_at(channel.t)
    kinetic = oscillator.momentum_squared(*channel.states(nmax)) / 2
    return (A - 1) * np.array(
        [
            hw * kinetic + A / 2 * pair_potential(interaction, channel, charges, hw, nmax)
            for interaction, hw in runs
        ]
    )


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

    distance = {c: oscillator.distance_squared(*c.states(nmax))[None] for c in space.channels}
    weighted = {c: protons_in_pair(c) * matrix for c, matrix in distance.items()}
    matter = (A - 1) / (2 * A) * expectation(distance)
    proton = (A - 1) / (2 * Z) * expectation(weighted) - matter
    neutron = (A * matter - Z * proton) / N
    return {"rp": np.sqrt(proton), "rn": np.sqrt(neutron), "rm": np.sqrt(matter)}
