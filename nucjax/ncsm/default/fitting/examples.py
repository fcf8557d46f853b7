"""Training windows, cut from the curves in the ways that users' tables are."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from nucjax.ncsm.default.fitting.curves import GRID, Curves
from nucjax.ncsm.default.kinds import AHEAD, ENERGIES, Kind, View
from nucjax.ncsm.default.windows import LENGTH, P_SHELL, PULL, SHORTEST, Windows, realm_of
from nucjax.ncsm.grid import FINEST
from nucjax.pshell.families import THREE_BODY
from nucjax.table import RADII

# Larger spaces than the usual are easier, and beyond the reach of most nuclei.
USUAL_NMAX, _WEIGHT_OF_LARGER = 12, 0.3
_WEIGHT_WITHOUT_LIMIT = 0.5
# Among the many moments, too few samples would teach the limits of radii.
_WEIGHT_OF_RADII = 3
# The excited few-body states are diffuse, and converge unlike any others.
_WEIGHT_OF_DIFFUSE = 2
# A few-body limit must be known this much better than the window's own scale.
_SCALE_PER_ERROR = 10
_LARGEST_LOG_ERROR = 0.6
_CANDIDATES, _AT_ONCE = 12, 8192
# The shares of windows with a wide grid, with a few frequencies, with one, with a few that lie
# far apart, and with low ones.
_LAYOUTS = 0.31, 0.38, 0.13, 0.08, 0.1
_ANYWHERE, _ANY_HW = 0.4, (9, 40)
_RAGGED, _THIN_BELOW, _HOLED, _BOUNDED = 0.25, 0.05, 0.04, 0.08
_NOISY, _UNNAMED, _PULLED = 0.15, 0.12, 0.2
# In log hw. It keeps the networks from knowing a force by its best frequency.
_SHIFT = 0.08


class Examples(NamedTuple):
    """`targets` is (windows, any), as the network's outputs are, with NaN for an unknown one."""

    view: View
    targets: np.ndarray
    cases: pd.DataFrame

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(self.view.take(rows), self.targets[rows], self.cases.iloc[rows])


def whole_grids(kind: Kind, curves: Curves, cases: pd.DataFrame) -> Examples:
    """Each of the `cases` at all frequencies, with its limit as it is known."""
    places = np.tile(np.arange(1, len(GRID), 4), (len(cases), 1))
    return _examples(
        kind, curves, cases, _windows(curves, cases, places), cases["limit"].to_numpy()
    )


def draw(
    kind: Kind, curves: Curves, size: int, p_shell: float, rng: np.random.Generator
) -> Examples:
    """`size` windows, of which about the share `p_shell` are of nuclei beyond A = 4."""
    odds, parts = _odds(curves.cases, p_shell), list[Examples]()
    while sum(len(part.cases) for part in parts) < size:
        cases = curves.cases.iloc[rng.choice(len(odds), _AT_ONCE, p=odds)]
        exact = _cut(curves, cases, rng)
        windows = _disturbed(exact, rng)
        limit = _varied(kind, cases, rng)
        if kind is ENERGIES:  # the noise moves the bound, and the limit keeps its distance
            limit = limit + np.minimum(windows.lowest, 1e4) - np.minimum(exact.lowest, 1e4)
        found = _examples(kind, curves, cases, windows, limit, exact)
        parts.append(found.take(np.flatnonzero(np.isfinite(found.targets).any(axis=1))))
    views, targets, labels = zip(*parts, strict=True)
    view = View(*map(np.concatenate, zip(*views, strict=True)))
    return Examples(view, np.concatenate(targets), pd.concat(labels)).take(np.arange(size))


def _odds(cases: pd.DataFrame, p_shell: float) -> np.ndarray:
    """Rare observables, masses, states and three-body forces come more often than by number."""
    is_heavy = realm_of(cases["mass"].to_numpy()) == P_SHELL
    is_excited = ~cases["state"].str.startswith("gs")
    masses = np.digitize(cases["mass"], [5, 7, 9, 11])
    groups = cases.groupby([masses, "observable", is_excited, cases["family"] == THREE_BODY])
    odds = groups["series"].transform("nunique").to_numpy() ** -0.5
    odds = odds * np.where(cases["nmax"] <= USUAL_NMAX, 1, _WEIGHT_OF_LARGER)
    of_limit = np.where(cases["observable"].isin(RADII), _WEIGHT_OF_RADII, 1)
    odds = odds * np.where(cases["has_limit"], of_limit, _WEIGHT_WITHOUT_LIMIT)
    odds = odds * np.where(is_excited & ~is_heavy, _WEIGHT_OF_DIFFUSE, 1)
    odds *= np.where(is_heavy, p_shell, 1 - p_shell) / np.bincount(is_heavy, odds)[1 * is_heavy]
    return odds / odds.sum()


def _windows(curves: Curves, cases: pd.DataFrame, places: np.ndarray) -> Windows:
    nmax, mass = cases["nmax"].to_numpy(), cases["named_mass"].to_numpy()
    values, noise = (
        curves.at(cases, places, np.arange(1 - LENGTH, 1)),
        np.full(places.shape, FINEST),
    )
    observable, unset = (
        cases["observable"].to_numpy("U6"),
        np.full((2, len(cases)), [[np.inf], [np.nan]]),
    )
    return Windows(values, GRID[places], noise, nmax, mass, observable, *unset)


def _examples(
    kind: Kind,
    curves: Curves,
    cases: pd.DataFrame,
    windows: Windows,
    limit: np.ndarray,
    exact: Windows | None = None,
) -> Examples:
    rows = np.flatnonzero(windows.usable.any(axis=1))
    cases, limit, view = cases.iloc[rows], limit[rows], kind.view(windows.take(rows))
    error, hw = cases["limit_error"].to_numpy(), (exact or windows).hw[rows]
    size = kind.size(view)
    # On a false plateau the steps are small, and what remains is large and well known.
    is_known = np.maximum(size, abs(limit - view.origin) / 3) > _SCALE_PER_ERROR * error
    is_estimate = realm_of(cases["mass"].to_numpy()) == P_SHELL
    if kind is ENERGIES:
        limit = np.minimum(limit, view.origin - np.where(is_estimate, 0, error / 2) - size / 1000)
    places = np.take_along_axis(GRID.searchsorted(hw), view.places, axis=1)
    change = curves.at(cases, places, AHEAD) - curves.at(cases, places, np.zeros(1, int))
    later = np.where(view.usable[..., None], view.values[..., -1:] + change, np.nan)
    targets = (
        kind.target(view, np.where(is_known | is_estimate, limit, np.nan))[:, None],
        kind.later_target(view, later).reshape(len(rows), -1),
    )
    return Examples(view, np.hstack(targets), cases)


def _varied(kind: Kind, cases: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """A p-shell limit is drawn anew within its error. That of an energy is a factor on its tail."""
    limit, lowest = cases["limit"].to_numpy(), cases["lowest"].to_numpy()
    error = cases["limit_error"].to_numpy() * (realm_of(cases["mass"].to_numpy()) == P_SHELL)
    normal = rng.standard_normal(len(cases))
    if kind is not ENERGIES:
        return limit + error * normal
    tail = np.maximum(lowest - limit, FINEST)
    return limit - tail * np.expm1(np.minimum(error / tail, _LARGEST_LOG_ERROR) * normal)


def _somewhere(cases: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """(cases, 1): a frequency in MeV, most often near that of the lowest energy."""
    shape = len(cases), 1
    near = cases[["best_hw"]].to_numpy() * np.exp(rng.normal(-0.05, 0.17, shape))
    anywhere = np.exp(rng.uniform(np.log(_ANY_HW[0]), np.log(_ANY_HW[1]), shape))
    return np.where(rng.random(shape) < _ANYWHERE, anywhere, near).clip(GRID[0], _ANY_HW[1])


def _frequencies(cases: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """(cases, _CANDIDATES) in MeV, with NaN for none."""

    def uniform(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, (len(cases), 1))

    layout = rng.choice(len(_LAYOUTS), (len(cases), 1), p=_LAYOUTS)
    index, count = np.arange(_CANDIDATES), np.floor(uniform(2, 7))
    centre = _somewhere(cases, rng)
    few = centre * (1 + uniform(0.07, 0.3) * (index - (count - 1) / 2))
    # Even steps in hw, in its logarithm, and between.
    start, power = uniform(7, 15), uniform(0.01, 1)
    wide = start * (1 + power * uniform(0.15, 0.45) * index) ** (1 / power)
    apart = uniform(8, 20) * uniform(1.4, 3.2) ** (index * uniform(0.6, 1))
    low = uniform(7.5, 11) + uniform(1.2, 3) * index
    return np.select(
        [layout == 0, layout == 1, layout == 2, layout == 3],
        [
            np.where(wide <= centre * uniform(1.2, 3.5), wide, np.nan),
            np.where(index < count, few, np.nan),
            np.where(index == 0, centre, np.nan),
            np.where(index < np.minimum(count, 3), apart, np.nan),
        ],
        np.where(low <= uniform(11, 21), low, np.nan),
    )


def _cut(curves: Curves, cases: pd.DataFrame, rng: np.random.Generator) -> Windows:
    def sometimes(share: float) -> np.ndarray:
        return rng.random((len(cases), 1, 1)) < share

    hw = _frequencies(cases, rng)
    places = abs(np.nan_to_num(hw)[..., None] - GRID).argmin(axis=2)
    windows, back = _windows(curves, cases, places), np.arange(LENGTH)[::-1]
    is_kept = ((hw > 0.98 * GRID[0]) & (hw < 1.02 * GRID[-1]))[..., None]
    is_kept = is_kept & (
        back < rng.choice([SHORTEST, 4, LENGTH], (len(cases), 1, 1), p=[0.1, 0.1, 0.8])
    )
    # The largest spaces are often run at a few frequencies, and sometimes the smallest are.
    favourite = _somewhere(cases, rng)
    rank = (
        abs(np.log(windows.hw / favourite) + 9 * ~is_kept[..., -1]).argsort().argsort()[..., None]
    )
    deep = rng.choice([1, 2, 3, 4], (len(cases), 1, 1), p=[0.45, 0.25, 0.2, 0.1])
    wider = np.where(sometimes(0.3), deep + rng.integers(0, 3, deep.shape), _CANDIDATES)
    is_kept &= ~sometimes(_RAGGED) | (rank < np.select([back == 0, back == 1], [deep, wider], 99))
    is_kept &= ~sometimes(_THIN_BELOW) | (rank < deep) | (back < rng.integers(1, 5, deep.shape))
    is_kept &= ~sometimes(_HOLED) | (rng.random(is_kept.shape) > 0.1)
    everywhere = curves.values[cases["series"], :, cases["row"]]
    is_bounded = sometimes(_BOUNDED).ravel() & (windows.observable == "energy")
    bound = np.where(is_bounded, np.fmin.reduce(everywhere, axis=1, initial=np.inf), np.inf)
    return windows._replace(values=np.where(is_kept, windows.values, np.nan), bound=bound)


def _disturbed(windows: Windows, rng: np.random.Generator) -> Windows:
    """Some are rounded, scattered or shifted by Nmax, as by an interpolation. Some lack a name."""
    values, count = windows.values, len(windows.nmax)
    changes = abs(np.diff(values[..., -SHORTEST:])).sum(axis=2)
    size = np.nan_to_num(np.fmin.reduce(changes, axis=1)) + FINEST
    width = size * 10 ** rng.uniform(-2.3, 1.2, count)
    largest = np.fmin.reduce(abs(values), axis=(1, 2), initial=1e3) / 8
    width = np.where(np.isin(windows.observable, RADII), np.minimum(width, largest), width)
    is_noisy = rng.random(count) < _NOISY
    step, way = width[:, None, None], rng.choice(3, (count, 1, 1), p=[0.55, 0.2, 0.25])
    noisy = np.select(
        [way == 0, way == 1],
        [step * np.rint(values / step), values + step * rng.uniform(-0.5, 0.5, (count, 1, LENGTH))],
        values + step / 6 * rng.standard_normal(values.shape),
    )
    hw = windows.hw * np.exp(rng.normal(0, _SHIFT, (count, 1)) * (windows.mass[:, None] > 4))
    near = np.take_along_axis(hw, np.nan_to_num(changes, nan=np.inf).argmin(axis=1)[:, None], 1)
    pull = np.where(rng.random(count) < _PULLED, rng.uniform(-PULL, PULL, count), np.nan)
    return windows._replace(
        values=np.where(is_noisy[:, None, None], noisy, values),
        hw=hw,
        noise=windows.noise + (is_noisy * width)[:, None],
        mass=np.where(rng.random(count) < _UNNAMED, 0, windows.mass),
        anchor=near[:, 0] * np.exp(pull),
    )
