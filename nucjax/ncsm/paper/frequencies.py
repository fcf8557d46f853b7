"""Which frequencies the networks see."""

import numpy as np
import pandas as pd

from nucjax.ncsm.series import variational_minimum

_COUNT = 5
_SPAN = 2.0


def choose_frequencies(energies: pd.Series) -> list[float]:
    """Up to five frequencies around the lowest energy, spread over about a factor of two.

    That is the spacing of the training data. Neighbours on a fine grid have nearly equal
    sequences, which tell a network little more than one of them does.
    """
    grid = energies.index.to_numpy()
    if len(grid) <= _COUNT:
        return grid.tolist()
    chosen = [variational_minimum(energies)]
    lowest = max(min(chosen[0] / np.sqrt(_SPAN), grid[-1] / _SPAN), grid[0])
    targets = np.geomspace(lowest, min(lowest * _SPAN, grid[-1]), _COUNT)
    # The minimum stands for the target nearest to it.
    for target in targets[np.argsort(abs(np.log(targets / chosen[0])))[1:]]:
        free = np.setdiff1d(grid, chosen)
        chosen.append(float(free[abs(np.log(free / target)).argmin()]))
    return sorted(chosen)
