"""Windows of results, and the frequencies that the networks read of them.

Everything here but `of_series` is a pure function on the array API, which JAX can trace.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nucjax.ncsm.series import Series
from nucjax.nuclide import parse_nuclide

Array = Any  # of NumPy or of JAX

LENGTH, SHORTEST, FREQUENCIES = 5, 3, 8
# Nuclei of up to four nucleons, heavier ones, and those of a table that does not name them.
REALMS = FEW_BODY, P_SHELL, UNNAMED = range(3)
# In MeV: a little beyond the training sets.
_KNOWN_HW = 7, 55
# In log hw: how near two frequencies can be and still differ, where those of a fine grid are
# taken from, and how much nearer to such a place the largest Nmax brings one.
_NEAREST, _OFFSETS, _DEEPER = 0.04, (0.2, -0.2, 0.4, -0.4, 0.6, -0.65, 0.9), 0.15
# In log hw: how far the anchor may move to that of a related series, and what is near to it.
PULL, NEAR = 0.5, 0.3
# In fm^-1: a hard core can leave a false plateau below the first cutoff, and shows at the second.
PLATEAU_CUTOFF, AMPLE_CUTOFF = 3.0, 4.25
# The nucleon's hbar^2 / m in MeV fm^2.
_HBAR2_OVER_M = 41.47


class Windows(NamedTuple):
    """A batch of results at up to `LENGTH` consecutive Nmax.

    Attributes:
        values: (windows, frequencies, LENGTH), with NaN for what is absent.
        hw: (windows, frequencies).
        noise: (windows, frequencies): the full width of the values' own error.
        nmax: Each window's largest Nmax.
        mass: Its A, or 0 if its nucleus has no name.
        observable: The name of what it holds.
        bound: An energy that the limit is sure to lie below, or infinity.
        anchor: A frequency to centre it on in place of its own best, or NaN.
    """

    values: Array
    hw: Array
    noise: Array
    nmax: np.ndarray
    mass: np.ndarray
    observable: np.ndarray
    bound: Array
    anchor: Array

    @property
    def known(self) -> Array:
        """Nmax 0 and 1 differ most between forces, and serve only where a window needs them."""
        is_wanted = (self.sizes >= 2) | (np.arange(LENGTH) >= LENGTH - SHORTEST)[None]
        known = (self.values == self.values) & is_wanted[:, None]
        # A window ends at an Nmax that no frequency has.
        return known & (known.any(axis=1)[:, ::-1].cumprod(axis=1)[:, None, ::-1] > 0)

    @property
    def sizes(self) -> np.ndarray:
        """(windows, LENGTH): the Nmax of `values`."""
        return self.nmax[:, None] - 2 * np.arange(LENGTH)[::-1]

    @property
    def usable(self) -> Array:
        """(windows, frequencies): whether a frequency has the last `SHORTEST` Nmax."""
        return self.known[:, :, -SHORTEST:].all(axis=2)

    @property
    def reach(self) -> tuple[Array, Array]:
        """The highest frequency and ultraviolet cutoff of the last `SHORTEST` Nmax."""
        hw = (self.known * self.hw[..., None])[..., -SHORTEST:].max(axis=1)
        return hw.max(axis=1), ultraviolet_cutoff(self.sizes[:, -SHORTEST:], hw).max(axis=1)

    @property
    def traits(self) -> tuple[Array, ...]:
        return self.bound, self.nmax, self.mass, self.observable

    @property
    def lowest(self) -> Array:
        """The variational bound of energies."""
        xp = namespace(self.values)
        return xp.minimum(xp.where(self.known, self.values, xp.inf).min(axis=(1, 2)), self.bound)

    def take(self, rows: Any) -> "Windows":
        return Windows(*(part[rows] for part in self))


def namespace(array: Array) -> Any:
    return array.__array_namespace__()


def chosen(windows: Windows, badness: Array) -> tuple[Array, Array]:
    """The places of up to `FREQUENCIES` of each window, and whether each is filled.

    The first is the anchor, the least bad of the usable ones. A grid that has more is thinned
    to an even spacing around it.
    """
    xp, hw, known = namespace(windows.values), windows.hw, windows.known
    place, is_trained = xp.log(hw), (hw >= _KNOWN_HW[0]) & (hw <= _KNOWN_HW[1])
    is_open = is_trained | ~(windows.usable & is_trained).any(axis=1, keepdims=True)

    def least(cost: Array) -> Array:
        return xp.argmin(xp.where(windows.usable & is_open, cost, xp.inf), axis=1, keepdims=True)

    def at(index: Array) -> Array:
        return xp.take_along_axis(place, index, axis=1)

    # Among equals, as in a converged table, the middle one.
    is_best = badness == xp.take_along_axis(badness, least(badness), axis=1)
    own = least(xp.where(is_best, abs(place - place.mean(axis=1, keepdims=True)), xp.inf))
    pull = abs(place - xp.log(windows.anchor)[:, None])
    places = [xp.where(xp.take_along_axis(pull, own, axis=1) < PULL, least(pull), own)]
    filled, offset = [windows.usable.any(axis=1, keepdims=True)], place - at(places[0])
    is_left = is_open & known[:, :, -SHORTEST:].any(axis=2)
    for wanted in _OFFSETS:
        is_left = is_left & (abs(place - at(places[-1])) > _NEAREST)
        cost = xp.where(is_left, abs(offset - wanted) - _DEEPER * known[:, :, -1], xp.inf)
        places.append(xp.argmin(cost, axis=1, keepdims=True))
        filled.append(is_left.any(axis=1, keepdims=True))
    return xp.concat(places, axis=1), xp.concat(filled, axis=1)


def derivatives(hw: Array, values: Array, known: Array) -> tuple[Array, Array]:
    """The slope and curvature in log hw of `values` (windows, frequencies, any).

    They are those of the parabola through two neighbours, one on each side where there is one.
    """
    xp = namespace(values)
    offsets = xp.log(hw[:, None] / hw[:, :, None])[..., None]
    costs = xp.where(known[:, None] & (abs(offsets) > _NEAREST), abs(offsets), xp.inf)

    def neighbour(costs: Array) -> tuple[Array, Array, Array]:
        index = xp.argmin(costs, axis=2)
        exists = known & xp.isfinite(costs.min(axis=2))
        offset = xp.where(exists, xp.take_along_axis(offsets[..., 0], index, axis=2), 1)
        rise = xp.take_along_axis(values, index, axis=1) - values
        return exists, offset, xp.where(exists, rise / offset, 0)

    _, near, first = neighbour(costs)
    is_other = abs(offsets - near[:, :, None]) > _NEAREST
    exists, far, second = neighbour(
        xp.where(is_other, costs + 10 * (offsets * near[:, :, None] > 0), xp.inf)
    )
    bend = xp.where(exists, (second - first) / xp.where(exists, far - near, 1), 0)
    return first - bend * near, 2 * bend


def ultraviolet_cutoff(nmax: np.ndarray, hw: Array) -> Array:
    """The largest momentum of one nucleon's orbits, sqrt(2 (Nmax + 3/2)) / b, in fm^-1."""
    return (2 * (nmax // 2 * 2 + 1.5) * hw / _HBAR2_OVER_M + 1e-12) ** 0.5


def mass_of(nucleus: str | None) -> int:
    return parse_nuclide(nucleus).A if nucleus else 0


def realm_of(mass: np.ndarray) -> np.ndarray:
    return np.select([mass == 0, mass <= 4], [UNNAMED, FEW_BODY], P_SHELL)


def masses_of(table: pd.DataFrame) -> np.ndarray:
    nuclei = table["nucleus"]
    return nuclei.map({name: mass_of(name) for name in nuclei.unique()}).to_numpy()


def is_p_shell(table: pd.DataFrame) -> pd.Series:
    return pd.Series(realm_of(masses_of(table)) == P_SHELL, table.index)


def of_series(series: Series, largest: Sequence[int], ragged: bool = True) -> Windows:
    """A window for each of the `largest` Nmax, interpolated where the frequencies differ.

    Args:
        ragged: Whether the frequencies count that lack one of the last `SHORTEST` Nmax.
    """
    hw, grid, count = series.grid.columns, series.grid.to_numpy(), len(largest)
    values = np.full((count, len(hw), LENGTH), np.nan)
    noise = np.zeros(values.shape[:2])
    for index, nmax in enumerate(largest):
        rows = series.grid.index.get_indexer(range(nmax - 2 * LENGTH + 2, nmax + 1, 2))
        own = np.where(rows >= 0, grid[rows].T, np.nan)
        is_usable = hw.isin(series.window(nmax, SHORTEST).columns)
        is_interpolated = np.isnan(own[is_usable, -SHORTEST:]).any()
        if is_interpolated or not ragged:
            for length in range(LENGTH, SHORTEST - 1, -1):
                window = series.window(nmax, length)
                values[index, hw.isin(window.columns), -length:] = window.to_numpy().T
            values[index, ~is_usable] = np.nan
        else:
            values[index] = own
        noise[index, is_usable] = series.noise(nmax, SHORTEST)
    return Windows(
        values,
        np.tile(hw.to_numpy(float), (count, 1)),
        noise,
        np.array(largest),
        np.full(count, mass_of(series.labels["nucleus"])),
        np.full(count, series.labels["observable"]),
        np.array([series.ceiling(nmax) if series.is_energy else np.inf for nmax in largest]),
        np.array([series.anchors.get(nmax, np.nan) for nmax in largest]),
    )
