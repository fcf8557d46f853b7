"""Set one parameter of a Hamiltonian so that a nucleus has a given energy."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.optimize import brentq

from nucjax.fewbody.tails import complete
from nucjax.fewbody.thresholds import lowest_thresholds
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi.ladder import Ladder
from nucjax.solver.jacobi.nuclei import GroundState, find_ground_state

_TRITON_MEV = -8.482
_ROUGH_NMAX = {2: (40, 60, 80, 100), 3: (8, 16, 24, 32), 4: (4, 8, 12, 16)}
_POINTS_IN_SCAN, _SCANS = 5, 3


def modified(interaction: Interaction, **changes: float) -> Interaction:
    rounded = {name: float(f"{value:.4g}") for name, value in changes.items()}
    return replace(interaction, modification=interaction.modification._replace(**rounded))


def deuteron_strength(make: Callable[[float], Interaction], energy: float, most: float) -> float:
    """The argument of `make`, between 0 and `most`, that gives the deuteron `energy` in MeV."""
    deuteron = find_ground_state("2H")

    def excess(strength: float) -> float:
        return Ladder(deuteron, [(make(strength), 24.0)], 100).step(100)["energy"][0] - energy

    return round(brentq(excess, 0, most, xtol=1e-3), 2)


def fit_triton(interaction: Interaction) -> Interaction:
    """Add the three-body repulsion that gives the triton its measured energy, to about 20 keV."""
    strengths = np.array([-15, -7, 0, 7, 15, 30, 60, 120, 240, 480])
    trials = [modified(interaction, repulsion=each, repulsion_range=1.3) for each in strengths]
    energies = rough_energies(find_ground_state("3H"), trials, 24.0)
    strength = PchipInterpolator(energies, strengths, extrapolate=False)(_TRITON_MEV)
    return modified(trials[0], repulsion=float(strength))


def near_threshold(
    nucleus: GroundState,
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
    nucleus: GroundState, interactions: Sequence[Interaction], hw: float = 18.0, level: int = 0
) -> np.ndarray:
    """Estimates of the converged energies from short sequences at one frequency."""
    sizes = _ROUGH_NMAX[nucleus.nuclide.A]
    runs = [(interaction, hw) for interaction in interactions]
    ladder = Ladder(nucleus, runs, sizes[-1], level=level, single=True)
    sequences = np.transpose([ladder.step(nmax)["energy"] for nmax in sizes])
    return np.array([complete(np.array(sizes), each, 1e-5).value for each in sequences])
