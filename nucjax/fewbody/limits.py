"""The converged energy of a few-body system, and how well it is known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi.nuclei import GroundState
from nucjax.solver.jacobi.sequences import compute_sequences

_LIMIT_NMAX = {2: 100, 3: 60, 4: 28}
_STEP_BEYOND_GRID_MEV = 4.0
_SOLVER_PRECISION_MEV = 1e-5


class Limit(NamedTuple):
    value: float
    error: float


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


def sequences_with_limits(
    nucleus: GroundState, interactions: Sequence[Interaction], hw: Sequence[float], nmax: int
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
