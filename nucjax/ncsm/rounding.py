"""How finely a table's values were written."""

import numpy as np

# A table this fine counts as exact.
FINEST = 1e-6
# Fewer values than this can end in zeros by chance.
_FEWEST_IN_ROW = 3
_STEPS = 10.0 ** -np.arange(7)


def resolution(grid: np.ndarray) -> np.ndarray:
    """The unit of each value's last digit, in a grid of Nmax by frequency with NaN for a hole.

    The values may be rounded to decimals or to significant digits, and one Nmax more coarsely than
    the others, as when it is taken from a paper.
    """
    size = np.maximum(abs(np.nan_to_num(grid)), FINEST)
    single = np.spacing(size.astype(np.float32)).astype(float)
    # A pass through float32, and printing that to six decimals, both move a value a little.
    steps = _STEPS[:, None, None]
    slack = np.minimum(single + FINEST / 2, steps / 20)
    fits = abs(grid - steps * np.rint(grid / steps)) <= slack
    fits[-1] = True
    own = np.where(np.isnan(grid), np.inf, _STEPS[fits.argmax(axis=0)])

    decade = 10.0 ** np.floor(np.log10(size))
    # The coarser of a fixed number of decimals, and of a fixed number of digits.
    found = np.maximum(own.min(), decade * (own / decade).min())
    by_row = np.where(np.isfinite(own).sum(axis=1) >= _FEWEST_IN_ROW, own.min(axis=1), 0)
    found = np.maximum(found, by_row[:, None])
    is_single = np.array_equal(grid, grid.astype(np.float32), equal_nan=True)
    return np.where(np.isnan(grid), np.nan, np.maximum(found, single * is_single))
