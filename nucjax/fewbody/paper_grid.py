"""The extrapolation paper's training set, and the example that stays out of it."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from nucjax.fewbody.parts import Parts
from nucjax.fewbody.tails import Limit
from nucjax.solver.forces import find_force
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi.nuclei import FewBodyState, find_ground_state
from nucjax.solver.jacobi.sequences import compute_sequences

FORCES = tuple(
    f"emn-{order}-{cutoff}" for order in ("n2lo", "n3lo", "n4lo") for cutoff in (450, 500, 550)
)
ALPHAS = (0.0, 0.02, 0.04, 0.08)
FREQUENCIES = (12.0, 14.0, 16.0, 20.0, 24.0, 28.0, 32.0)
LARGEST_NMAX = {"2H": 50, "3H": 40, "4He": 24}
_LIMIT_NMAX = {2: 100, 3: 60, 4: 28}
_STEP_BEYOND_GRID_MEV = 4.0
_SOLVER_PRECISION_MEV = 1e-5


def parts() -> Parts:
    """The 756 sequences, in one part for each force."""
    return {f"paper-{name}": partial(_sequences, name) for name in FORCES}


def _sequences(name: str) -> pd.DataFrame:
    interactions = [Interaction(find_force(name), alpha, True, "full") for alpha in ALPHAS]
    return pd.concat(
        with_limits(find_ground_state(nucleus), interactions, FREQUENCIES, nmax)
        for nucleus, nmax in LARGEST_NMAX.items()
    )


def example() -> pd.DataFrame:
    """4He up to Nmax 12, at a chiral order and a flow parameter that the grid lacks."""
    interaction = Interaction(find_force("emn-nlo-500"), 0.03, coulomb=True)
    return with_limits(find_ground_state("4He"), [interaction], FREQUENCIES, 12)


def with_limits(
    nucleus: FewBodyState, interactions: Sequence[Interaction], hw: Sequence[float], nmax: int
) -> pd.DataFrame:
    """The tidy table of energies, with the columns `limit` and `limit_error` in MeV.

    Each limit comes from a longer sequence, at the frequency that gave the lowest energy.
    """
    runs = [(interaction, frequency) for interaction in interactions for frequency in hw]
    table = compute_sequences(nucleus, runs, nmax, radii=False)
    best = table.loc[table.groupby("interaction")["value"].idxmin()].set_index("interaction")["hw"]
    # Hard forces converge fastest above the grid.
    best[best == max(hw)] += _STEP_BEYOND_GRID_MEV
    runs = [(interaction, best[interaction.label]) for interaction in interactions]
    longer = compute_sequences(nucleus, runs, _LIMIT_NMAX[nucleus.nuclide.A], radii=False)
    limits = pd.DataFrame(
        [
            (name, *sum_tail(rows["value"].to_numpy()))
            for name, rows in longer.groupby("interaction")
        ],
        columns=["interaction", "limit", "limit_error"],
    )
    return table.merge(limits, on="interaction")


def sum_tail(energies: np.ndarray) -> Limit:
    """Complete a nearly converged sequence, given at every even Nmax, by a geometric series.

    The series uses every second energy, as single steps are alternately large and small. The error
    is the whole of what was added, or the last step where that is larger.
    """
    earlier, later = energies[-3] - energies[-5], energies[-1] - energies[-3]
    if abs(later) < _SOLVER_PRECISION_MEV:
        return Limit(energies[-1], _SOLVER_PRECISION_MEV)
    if not earlier < later < 0:
        raise ArithmeticError(f"The sequence ending in {energies[-5:]} MeV does not converge.")
    tail = later**2 / (earlier - later)
    return Limit(
        energies[-1] + tail, max(-tail, energies[-2] - energies[-1], _SOLVER_PRECISION_MEV)
    )
