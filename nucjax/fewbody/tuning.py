"""Breakup thresholds, and the parameters that give a nucleus a wanted energy or separation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.optimize import brentq

from nucjax.fewbody.tails import complete
from nucjax.nuclide import Nuclide
from nucjax.solver.basis import oscillator
from nucjax.solver.basis.channel import Channel
from nucjax.solver.forces.interaction import Interaction, averaged_potential
from nucjax.solver.jacobi.nuclei import FewBodyState, find_ground_state
from nucjax.solver.jacobi.sequences import JacobiLadder

_PAIR_CHANNELS = [
    channel
    for channel in (Channel(s, j, t) for s in (0, 1) for j in range(3) for t in (0, 1))
    if channel.waves
]
_PAIR_QUANTA, _PAIR_FREQUENCIES = 100, (16.0, 40.0)
_CORE_NMAX, _CORE_FREQUENCIES = (8, 16, 24, 32), (16.0, 32.0)
# J and Nmax of the other three-body states, which a strong repulsion can leave as the lowest.
_OTHER_CORES = ((0.5, 15), (1.5, 15), (1.5, 16))
_TRITON_MEV = -8.482
_ROUGH_NMAX = {2: (40, 60, 80, 100), 3: (8, 16, 24, 32), 4: (4, 8, 12, 16)}
_POINTS_IN_SCAN, _SCANS = 5, 3


class Breakup(NamedTuple):
    """Its energy in MeV, and the sizes of the fragments, such as ``3+1``."""

    energy: float
    fragments: str


def lowest_thresholds(nucleus: FewBodyState, interactions: Sequence[Interaction]) -> list[Breakup]:
    """Each interaction's lowest threshold, with fragments that feel the nucleus's own forces."""
    A = nucleus.nuclide.A
    candidates = {"+".join("1" * A): np.zeros(len(interactions))}
    if A > 2:
        pairs = np.array([_lowest_pair(nucleus, interaction) for interaction in interactions])
        candidates |= {"2+1": pairs} if A == 3 else {"2+2": 2 * pairs}
    if A == 4:
        candidates["3+1"] = _lowest_cores(nucleus, interactions)
    return [
        min(Breakup(float(energies[i]), name) for name, energies in candidates.items())
        for i in range(len(interactions))
    ]


def _lowest_pair(nucleus: FewBodyState, interaction: Interaction) -> float:
    def lowest(channel: Channel, hw: float) -> float:
        charges = nucleus.charges_at(channel.t)
        kinetic = hw / 2 * oscillator.momentum_squared(*channel.states(_PAIR_QUANTA))
        potential = averaged_potential(interaction, channel, charges, hw, _PAIR_QUANTA)
        return float(np.linalg.eigvalsh(kinetic + potential)[0])

    return min(lowest(channel, hw) for channel in _PAIR_CHANNELS for hw in _PAIR_FREQUENCIES)


def _lowest_cores(nucleus: FewBodyState, interactions: Sequence[Interaction]) -> np.ndarray:
    core = replace(nucleus, nuclide=Nuclide(1, 2), J=0.5, T=0.5)
    runs = [(interaction, hw) for interaction in interactions for hw in _CORE_FREQUENCIES]
    ladder = JacobiLadder(core, runs, _CORE_NMAX[-1])
    sequences = np.transpose([ladder.step(nmax)["energy"] for nmax in _CORE_NMAX])
    sequences = sequences.reshape(len(interactions), len(_CORE_FREQUENCIES), -1)
    best = [each[each[:, -1].argmin()] for each in sequences]
    energies = [np.array([complete(np.array(_CORE_NMAX), each, 1e-5).value for each in best])]
    for J, nmax in _OTHER_CORES:
        others = JacobiLadder(replace(core, J=J), runs, nmax).step(nmax)["energy"]
        energies.append(others.reshape(len(interactions), -1).min(axis=1))
    return np.min(energies, axis=0)


def modified(interaction: Interaction, **changes: float) -> Interaction:
    rounded = {name: float(f"{value:.4g}") for name, value in changes.items()}
    return replace(interaction, modification=interaction.modification._replace(**rounded))


def deuteron_strength(make: Callable[[float], Interaction], energy: float, most: float) -> float:
    """The argument of `make`, between 0 and `most`, that gives the deuteron `energy` in MeV."""
    deuteron = find_ground_state("2H")

    def excess(strength: float) -> float:
        return JacobiLadder(deuteron, [(make(strength), 24.0)], 100).step(100)["energy"][0] - energy

    return round(brentq(excess, 0, most, xtol=1e-3), 2)


def fit_triton(interaction: Interaction) -> Interaction:
    """Add the three-body repulsion that gives the triton its measured energy, to about 20 keV."""
    strengths = np.array([-15, -7, 0, 7, 15, 30, 60, 120, 240, 480])
    trials = [modified(interaction, repulsion=each, repulsion_range=1.3) for each in strengths]
    energies = rough_energies(find_ground_state("3H"), trials, 24.0)
    strength = PchipInterpolator(energies, strengths, extrapolate=False)(_TRITON_MEV)
    return modified(trials[0], repulsion=float(strength))


def near_threshold(
    nucleus: FewBodyState,
    interaction: Interaction,
    parameter: str,
    span: tuple[float, float],
    separations: Sequence[float],
) -> list[Interaction]:
    """Move `parameter` along `span`, from bound to unbound, to each of roughly these `separations`.

    A separation, in MeV below the lowest threshold, that the span does not reach gives nothing.
    """
    wanted = np.array(separations)
    for _ in range(_SCANS):
        values = np.geomspace(*span, _POINTS_IN_SCAN)
        trials = [modified(interaction, **{parameter: value}) for value in values]
        thresholds = [threshold.energy for threshold in lowest_thresholds(nucleus, trials)]
        found = np.minimum.accumulate(thresholds - rough_energies(nucleus, trials))
        first = max(int((found > wanted.max()).sum()) - 1, 0)
        last = min(int((found > wanted.min()).sum()), len(values) - 1)
        if first == last:
            return []
        if last - first > 2:
            break
        span = values[first], values[last]
    settings = np.interp(-wanted, -found, np.log(values), left=np.nan, right=np.nan)
    return [modified(interaction, **{parameter: x}) for x in np.exp(settings[~np.isnan(settings)])]


def rough_energies(
    nucleus: FewBodyState, interactions: Sequence[Interaction], hw: float = 18.0, level: int = 0
) -> np.ndarray:
    """Estimates of the converged energies from short sequences at one frequency."""
    sizes = _ROUGH_NMAX[nucleus.nuclide.A]
    runs = [(interaction, hw) for interaction in interactions]
    ladder = JacobiLadder(nucleus, runs, sizes[-1], level=level, single=True)
    sequences = np.transpose([ladder.step(nmax)["energy"] for nmax in sizes])
    return np.array([complete(np.array(sizes), each, 1e-5).value for each in sequences])
