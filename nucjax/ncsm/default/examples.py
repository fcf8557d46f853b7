"""Training windows, cut from converged systems in the ways that users' tables are."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from nucjax.ncsm.default.views import ENERGIES, Kind, View
from nucjax.ncsm.default.windows import LENGTH, SHORTEST, Windows, sizes_up_to
from nucjax.ncsm.rounding import FINEST
from nucjax.table import SERIES, STATE

# Larger spaces than the usual are easier, and beyond the reach of most nuclei.
USUAL_NMAX, _LARGEST_NMAX, _WEIGHT_OF_LARGER = 12, 20, 0.3
# The limit must be known this much better than the window's own scale.
_SCALE_PER_ERROR = 10
# The shares of windows with every frequency, with a few around the best, and with a few anywhere.
_WHOLE, _CENTRED, _ANYWHERE = 0.25, 0.45, 0.3
_NOISY = 0.18


class Systems(NamedTuple):
    """Every window of the states that share a grid, at all its frequencies.

    Attributes:
        labels: Each window's series, `nmax`, `family`, `limit` and `limit_error`.
        best: The index of the frequency with the lowest energy.
    """

    windows: Windows
    labels: pd.DataFrame
    best: np.ndarray


class Examples(NamedTuple):
    view: View
    targets: np.ndarray
    labels: pd.DataFrame


def systems_of(table: pd.DataFrame, kind: Kind) -> list[Systems]:
    """One for each grid of frequencies."""
    table = table[table["nmax"] <= _LARGEST_NMAX]
    grids = table.groupby(STATE)["hw"].transform(lambda hw: str(np.unique(hw).tolist()))
    is_kind = (table["observable"] == "energy") == (kind is ENERGIES)
    each = [_systems(rows, kind) for _, rows in table.groupby(grids) if is_kind[rows.index].any()]
    return [systems for systems in each if len(systems.labels)]


def whole_grids(grids: list[Systems], kind: Kind) -> Examples:
    return joined([examples_of(systems.windows, systems.labels, kind) for systems in grids])


def draw(grids: list[Systems], kind: Kind, size: int, rng: np.random.Generator) -> Examples:
    """Up to `size` windows, most with fewer frequencies or Nmax, and some with noise."""
    each = size / sum(len(systems.labels) for systems in grids)
    return joined([_draw(x, kind, math.ceil(each * len(x.labels)), rng) for x in grids])


def joined(parts: list[Examples]) -> Examples:
    views, targets, labels = zip(*parts, strict=True)
    view = View(*map(np.concatenate, zip(*views, strict=True)))
    return Examples(view, np.concatenate(targets), pd.concat(labels, ignore_index=True))


def examples_of(
    windows: Windows, labels: pd.DataFrame, kind: Kind, rng: np.random.Generator | None = None
) -> Examples:
    """Those windows whose limit is known well enough. With `rng`, some get noise."""
    limit, error = labels["limit"].to_numpy(), labels["limit_error"].to_numpy()
    view = exact = kind.view(windows)
    size = exact.scale * (1 if kind is ENERGIES else exact.origin)
    # On a false plateau the steps are small, and what remains is large and well known.
    known = np.maximum(size, abs(limit - exact.origin) / 3) > _SCALE_PER_ERROR * error
    if kind is ENERGIES:
        limit = np.minimum(limit, exact.origin - error / 2)
    if rng:
        view = kind.view(_with_noise(windows, size, exact.origin, kind, rng))
        limit = limit + (view.origin - exact.origin) * (kind is ENERGIES)
    view = view.take(known)
    return Examples(view, kind.target(view, limit[known]), labels[known])


def _systems(table: pd.DataFrame, kind: Kind) -> Systems:
    grid = table.pivot(index=[*SERIES, "nmax"], columns="hw", values="value")
    labels = table.drop_duplicates([*SERIES, "nmax"]).drop(columns=["hw", "value"])
    labels = labels[(labels["observable"] == "energy") == (kind is ENERGIES)]

    def at(rows: pd.DataFrame) -> np.ndarray:
        return grid.reindex(pd.MultiIndex.from_frame(rows[[*SERIES, "nmax"]])).to_numpy()

    nmax = labels["nmax"].to_numpy()
    values = np.dstack([at(labels.assign(nmax=column)) for column in sizes_up_to(nmax).T])
    windows = Windows(values, grid.columns.to_numpy(), nmax, np.full(values.shape[:2], FINEST))
    whole = np.asarray(windows.usable.all(axis=1))
    best = at(labels[whole].assign(observable="energy")).argmin(axis=1)
    return Systems(windows.take(whole), labels[whole], best)


def _draw(systems: Systems, kind: Kind, size: int, rng: np.random.Generator) -> Examples:
    weights = np.where(systems.labels["nmax"] <= USUAL_NMAX, 1, _WEIGHT_OF_LARGER)
    rows = rng.choice(len(weights), size, p=weights / weights.sum())
    windows, last = systems.windows.take(rows), len(systems.windows.hw) - 1

    way = rng.choice(3, size, p=[_WHOLE, _CENTRED, _ANYWHERE])
    centred = np.clip(systems.best[rows] + rng.normal(0, 1.3, size), 0, last)
    # Frequencies that stop too low mislead most, so they come more often.
    centre = np.where(way == 1, centred, rng.triangular(-2, -1, 1.5 * last, size))
    count, stride = rng.integers(1, 8, size), rng.choice([1, 1, 1, 2, 3], size)
    first = np.rint(centre - stride * (count - 1) / 2)
    place = (np.arange(last + 1) - first[:, None]) / stride[:, None]
    kept = (place % 1 == 0) & (place >= 0) & (place < count[:, None])
    kept[(way == 0) | ~kept.any(axis=1)] = True
    length = rng.choice(np.arange(SHORTEST, LENGTH + 1), size, p=[0.12, 0.13, 0.75])
    recent = np.arange(LENGTH) >= LENGTH - length[:, None]
    values = np.where(kept[:, :, None] & recent[:, None], windows.values, np.nan)
    return examples_of(windows._replace(values=values), systems.labels.iloc[rows], kind, rng)


def _with_noise(
    windows: Windows, size: np.ndarray, origin: np.ndarray, kind: Kind, rng: np.random.Generator
) -> Windows:
    """Round some windows, and shift each Nmax of others, as an interpolation would."""
    count = len(size)
    width = size * 10 ** np.where(rng.random(count) < _NOISY, rng.uniform(-2.5, 1, count), -6)
    if kind is not ENERGIES:
        width = np.minimum(width, origin / 8)
    step = width[:, None, None]
    values = np.where(
        rng.random((count, 1, 1)) < 0.65,
        step * np.rint(windows.values / step),
        windows.values + step * rng.uniform(-0.5, 0.5, (count, 1, LENGTH)),
    )
    return windows._replace(values=values, noise=np.broadcast_to(width[:, None], values.shape[:2]))
