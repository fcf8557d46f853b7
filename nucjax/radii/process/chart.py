"""Arrays over the chart of nuclei, indexed by Z and N."""

import numpy as np
import pandas as pd
from scipy.ndimage import convolve, distance_transform_edt

from nucjax.radii import data

SHAPE = (145, 250)


def on_chart(column: pd.Series, between: bool = False) -> np.ndarray:
    """A table's column on the whole chart. Beyond the table, the nearest entry carries on.

    With `between`, the table has even-even nuclei, and the others get their neighbours' mean.
    """
    grid, known = np.full(SHAPE, np.nan), column.dropna()
    grid[tuple(data.nuclei_of(known).T)] = known
    if between:
        weights = np.outer([0.5, 1, 0.5], [0.5, 1, 0.5])
        total, count = (convolve(x, weights) for x in (np.nan_to_num(grid), 1.0 * ~np.isnan(grid)))
        grid = total / np.where(count > 0, count, np.nan)
    nearest = distance_transform_edt(np.isnan(grid), return_distances=False, return_indices=True)
    return grid[tuple(nearest)]
