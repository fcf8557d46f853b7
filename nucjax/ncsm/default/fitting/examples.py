"""Training windows, cut from solved systems in the ways that users' tables are."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from nucjax.ncsm.default.kinds import ENERGIES, RADII, Kind, kind_of
from nucjax.ncsm.default.views import ANCHOR, View
from nucjax.ncsm.default.windows import (
    AHEAD,
    LENGTH,
    P_SHELL,
    SHORTEST,
    USUAL_NMAX,
    Windows,
    masses_of,
    sizes_up_to,
)
from nucjax.ncsm.grid import FINEST
from nucjax.table import ARROW, HAMILTONIAN, SERIES

_LARGEST_NMAX, _WEIGHT_OF_LARGER = 20, 0.3
_WEIGHT_WITHOUT_LIMIT = 0.4
# A few-body limit must be known this much better than the window's own scale.
_SCALE_PER_ERROR = 10
# A p-shell energy serves while its limit's error is below this share of the gap.
_VAGUEST, _LARGEST_LOG_ERROR = 0.4, 0.6
# The shares of windows with every frequency, with a few around the best, and with a few anywhere.
_WHOLE, _CENTRED, _ANYWHERE = 0.25, 0.45, 0.3
_NOISY, _UNNAMED, _PULLED = 0.18, 0.15, 0.4


class Systems(NamedTuple):
    """Every window of the states that share a grid, at all its frequencies.

    Attributes:
        labels: Each window's series, `nmax`, `family`, `limit` and `limit_error`.
        best: The index of the frequency with the lowest energy.
        change: (windows, frequencies, AHEAD): what the next Nmax add, with NaN where unknown.
    """

    windows: Windows
    labels: pd.DataFrame
    best: np.ndarray
    change: np.ndarray

    def take(self, rows: np.ndarray) -> "Systems":
        return Systems(
            self.windows.take(rows), self.labels.iloc[rows], self.best[rows], self.change[rows]
        )


class Examples(NamedTuple):
    """`limits` is (windows,) and `later` (windows, slots, AHEAD). Unknown targets are NaN."""

    view: View
    limits: np.ndarray
    later: np.ndarray
    labels: pd.DataFrame

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(
            self.view.take(rows), self.limits[rows], self.later[rows], self.labels.iloc[rows]
        )


def systems_of(table: pd.DataFrame, kind: Kind) -> list[Systems]:
    """One for each grid of frequencies."""
    names = [name for name in table["observable"].unique() if kind_of(name) is kind]
    table = table[table["observable"].isin(["energy", *names])]
    grids = table.groupby(HAMILTONIAN)["hw"].transform(lambda hw: str(np.unique(hw).tolist()))
    wanted = (rows for _, rows in table.groupby(grids) if rows["observable"].isin(names).any())
    return [systems for rows in wanted if len((systems := _systems(rows, names)).labels)]


def whole_grids(grids: list[Systems], kind: Kind) -> Examples:
    return joined([examples_of(systems, kind) for systems in grids])


def draw(grids: list[Systems], kind: Kind, size: int, rng: np.random.Generator) -> Examples:
    """Up to `size` windows, most with fewer frequencies or Nmax, and some with noise."""
    weights = [_weights(systems.labels) for systems in grids]
    each = size / sum(map(sum, weights))
    chosen = (
        systems.take(rng.choice(len(odds), math.ceil(each * odds.sum()), p=odds / odds.sum()))
        for systems, odds in zip(grids, weights, strict=True)
    )
    return joined([examples_of(_cut(systems, rng), kind, rng) for systems in chosen])


def joined(parts: list[Examples]) -> Examples:
    views, limits, later, labels = zip(*parts, strict=True)
    view = View(*map(np.concatenate, zip(*views, strict=True)))
    targets = np.concatenate(limits), np.concatenate(later)
    return Examples(view, *targets, pd.concat(labels, ignore_index=True))


def examples_of(systems: Systems, kind: Kind, rng: np.random.Generator | None = None) -> Examples:
    """With `rng`, limits vary within their errors, and some windows are disturbed."""
    windows, labels = systems.windows, systems.labels
    limit, error = labels["limit"].to_numpy(), labels["limit_error"].to_numpy()
    view = exact = kind.view(windows)
    size = kind.size(exact)
    # On a false plateau the steps are small, and what remains is large and well known.
    is_known = np.maximum(size, abs(limit - exact.origin) / 3) > _SCALE_PER_ERROR * error
    # The limits of the p shell are estimates. So strict a rule would drop its slowest states.
    is_estimate = exact.realm == P_SHELL
    is_vague = (kind is ENERGIES) & (error > _VAGUEST * (exact.origin - limit))
    limit = np.where(is_known | (is_estimate & ~is_vague), limit, np.nan)
    if kind is ENERGIES:
        limit = np.minimum(limit, exact.origin - error / 2)
    if rng:
        limit = exact.origin + _varied(limit - exact.origin, is_estimate * error, rng)
        mass = np.where(rng.random(len(limit)) < _UNNAMED, 0, windows.mass)
        pull = np.where(rng.random(len(limit)) < _PULLED * kind.reach, kind.reach / 2, np.nan)
        anchor = exact.hw[:, ANCHOR] * np.exp(pull * rng.standard_normal(len(limit)))
        noisy = _with_noise(windows, size, exact.origin, kind, rng)
        view = kind.view(noisy._replace(mass=mass, anchor=anchor))
        # The noise moves the bound, and the limit keeps its distance.
        places = np.searchsorted(windows.hw, view.hw[:, ANCHOR])
        origin = windows.values[np.arange(len(limit)), places, -1]
        limit = limit + (view.origin - origin) * (kind is ENERGIES)
    places = np.searchsorted(windows.hw, np.nan_to_num(view.hw))[:, :, None]
    later = view.values[:, :, -1:] + np.take_along_axis(systems.change, places, axis=1)
    found = Examples(view, kind.target(view, limit), kind.later_target(view, later, AHEAD), labels)
    has_target = np.isfinite(found.limits) | np.isfinite(found.later).any(axis=(1, 2))
    return found.take(np.flatnonzero(has_target))


def _varied(gap: np.ndarray, error: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An error is a factor on the gap, as far as it can be, so that the gap keeps its sign."""
    share, normal = error / np.maximum(abs(gap), FINEST), rng.standard_normal(len(gap))
    factor = np.minimum(share, _LARGEST_LOG_ERROR)
    return gap * (np.exp(factor * normal) + (share - factor) * normal)


def _systems(table: pd.DataFrame, observables: list[str]) -> Systems:
    grid = table.pivot(index=[*SERIES, "nmax"], columns="hw", values="value")
    labels = table.drop_duplicates([*SERIES, "nmax"]).drop(columns=["hw", "value"])
    labels = labels[labels["observable"].isin(observables) & (labels["nmax"] <= _LARGEST_NMAX)]

    def at(rows: pd.DataFrame) -> np.ndarray:
        return grid.reindex(pd.MultiIndex.from_frame(rows[[*SERIES, "nmax"]])).to_numpy()

    nmax = labels["nmax"].to_numpy()
    values, later = (
        np.dstack([at(labels.assign(nmax=column)) for column in sizes.T])
        for sizes in (sizes_up_to(nmax), nmax[:, None] + 2 * AHEAD)
    )
    mass = masses_of(labels)
    noise, names = np.full(values.shape[:2], FINEST), labels["observable"].to_numpy("U6")
    windows = Windows(values, grid.columns.to_numpy(), nmax, noise, mass, names, np.nan * nmax)
    initial = labels["state"].str.split(ARROW).str[0]
    energies = at(labels.assign(observable="energy", state=initial))
    best = np.nan_to_num(energies, nan=np.inf).argmin(axis=1)
    systems = Systems(windows, labels, best, later - values[:, :, -1:])
    return systems.take(np.flatnonzero(windows.usable.any(axis=1)))


def _weights(labels: pd.DataFrame) -> np.ndarray:
    by_size = np.where(labels["nmax"] <= USUAL_NMAX, 1, _WEIGHT_OF_LARGER)
    return by_size * np.where(labels["limit"].isna(), _WEIGHT_WITHOUT_LIMIT, 1)


def _cut(systems: Systems, rng: np.random.Generator) -> Systems:
    windows, size, last = systems.windows, len(systems.best), len(systems.windows.hw) - 1
    way = rng.choice(3, size, p=[_WHOLE, _CENTRED, _ANYWHERE])
    centred = np.clip(systems.best + rng.normal(0, 1.3, size), 0, last)
    # Frequencies that stop too low mislead most, so they come more often.
    centre = np.where(way == 1, centred, rng.triangular(-2, -1, 1.5 * last, size))
    count, stride = rng.integers(1, 8, size), rng.choice([1, 1, 1, 2, 3], size)
    first = np.rint(centre - stride * (count - 1) / 2)
    place = (np.arange(last + 1) - first[:, None]) / stride[:, None]
    kept = (place % 1 == 0) & (place >= 0) & (place < count[:, None])
    kept[(way == 0) | ~(kept & windows.usable).any(axis=1)] = True
    length = rng.choice(np.arange(SHORTEST, LENGTH + 1), size, p=[0.12, 0.13, 0.75])
    recent = np.arange(LENGTH) >= LENGTH - length[:, None]
    values = np.where(kept[:, :, None] & recent[:, None], windows.values, np.nan)
    return systems._replace(windows=windows._replace(values=values))


def _with_noise(
    windows: Windows, size: np.ndarray, origin: np.ndarray, kind: Kind, rng: np.random.Generator
) -> Windows:
    """Round some windows, and shift each Nmax of others, as an interpolation would."""
    count = len(size)
    width = size * 10 ** np.where(rng.random(count) < _NOISY, rng.uniform(-2.5, 1, count), -6)
    if kind is RADII:
        width = np.minimum(width, origin / 8)
    step = width[:, None, None]
    values = np.where(
        rng.random((count, 1, 1)) < 0.65,
        step * np.rint(windows.values / step),
        windows.values + step * rng.uniform(-0.5, 0.5, (count, 1, LENGTH)),
    )
    return windows._replace(values=values, noise=np.broadcast_to(width[:, None], values.shape[:2]))
