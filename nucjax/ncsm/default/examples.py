"""Training windows, cut from converged systems in the ways that users' tables are."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from nucjax.ncsm.default.views import ENERGIES, LENGTH, SHORTEST, Kind, View, Windows
from nucjax.table import SERIES

# Larger spaces than the usual are easier, and beyond the reach of most nuclei.
USUAL_NMAX, _LARGEST_NMAX, _WEIGHT_OF_LARGER = 12, 20, 0.3
# The limit must be known this much better than the window's own scale.
_SCALE_PER_ERROR = 10


class Stock(NamedTuple):
    """Every longest window of a table, at all its frequencies.

    Attributes:
        labels: Each window's series, `nmax`, `family`, `limit` and `limit_error`.
        best: The index of the frequency with the lowest energy.
    """

    values: np.ndarray
    hw: np.ndarray
    labels: pd.DataFrame
    best: np.ndarray


class Examples(NamedTuple):
    view: View
    targets: np.ndarray
    labels: pd.DataFrame


def whole_grids(table: pd.DataFrame, kind: Kind) -> Examples:
    stocks = _stocks(table, kind)
    return joined([_examples(s, kind, np.arange(len(s.values)), s.values, None) for s in stocks])


def draw(table: pd.DataFrame, kind: Kind, size: int, rng: np.random.Generator) -> Examples:
    """Up to `size` windows, most with fewer frequencies or Nmax, and some rounded."""
    stocks = _stocks(table, kind)
    each = size / sum(len(stock.values) for stock in stocks)
    return joined([_draw(s, kind, math.ceil(each * len(s.values)), rng) for s in stocks])


def _stocks(table: pd.DataFrame, kind: Kind) -> list[Stock]:
    """One for each grid of frequencies."""
    table = table[table["nmax"] <= _LARGEST_NMAX]
    grids = table.groupby(SERIES[:3])["hw"].transform(lambda hw: str(np.unique(hw).tolist()))
    is_kind = (table["observable"] == "energy") == (kind is ENERGIES)
    stocks = [_stock(rows, kind) for _, rows in table.groupby(grids) if is_kind[rows.index].any()]
    return [stock for stock in stocks if len(stock.values)]


def joined(parts: list[Examples]) -> Examples:
    views, targets, labels = zip(*parts, strict=True)
    view = View(*map(np.concatenate, zip(*views, strict=True)))
    return Examples(view, np.concatenate(targets), pd.concat(labels, ignore_index=True))


def _stock(table: pd.DataFrame, kind: Kind) -> Stock:
    grid = table.pivot(index=[*SERIES, "nmax"], columns="hw", values="value")
    labels = table.drop_duplicates([*SERIES, "nmax"]).drop(columns=["hw", "value"])
    labels = labels[(labels["observable"] == "energy") == (kind is ENERGIES)]

    def at(rows: pd.DataFrame) -> np.ndarray:
        return grid.reindex(pd.MultiIndex.from_frame(rows[[*SERIES, "nmax"]])).to_numpy()

    nmax = labels["nmax"].to_numpy()[:, None] - 2 * np.arange(LENGTH)[::-1]
    values = np.dstack([at(labels.assign(nmax=column)) for column in nmax.T])
    # The smallest space is far from the pattern, and serves only where the window needs it.
    values = np.where(((nmax < 2) & (nmax[:, -1:] >= 2 * SHORTEST))[:, None], np.nan, values)
    whole = ~np.isnan(values[:, :, -SHORTEST:]).any(axis=(1, 2))
    best = at(labels[whole].assign(observable="energy")).argmin(axis=1)
    return Stock(values[whole], grid.columns.to_numpy(), labels[whole], best)


def _draw(stock: Stock, kind: Kind, size: int, rng: np.random.Generator) -> Examples:
    weights = np.where(stock.labels["nmax"] <= USUAL_NMAX, 1, _WEIGHT_OF_LARGER)
    rows = rng.choice(len(weights), size, p=weights / weights.sum())
    values, last = stock.values[rows], len(stock.hw) - 1

    count, stride = rng.integers(1, 8, size), rng.choice([1, 1, 1, 2, 3], size)
    centre = np.clip(stock.best[rows] + rng.normal(0, 1.3, size), 0, last)
    first = np.rint(centre - stride * (count - 1) / 2)
    place = (np.arange(last + 1) - first[:, None]) / stride[:, None]
    kept = (place % 1 == 0) & (place >= 0) & (place < count[:, None])
    kept[(rng.random(size) < 0.3) | ~kept.any(axis=1)] = True
    length = rng.choice(np.arange(SHORTEST, LENGTH + 1), size, p=[0.12, 0.13, 0.75])
    recent = np.arange(LENGTH) >= LENGTH - length[:, None]
    values = np.where(kept[:, :, None] & recent[:, None], values, np.nan)
    return _examples(stock, kind, rows, values, rng)


def _examples(
    stock: Stock, kind: Kind, rows: np.ndarray, values: np.ndarray, rng: np.random.Generator | None
) -> Examples:
    labels = stock.labels.iloc[rows]
    limit, error = labels["limit"].to_numpy(), labels["limit_error"].to_numpy()
    from_lowest = labels["nmax"].to_numpy() < 2 * SHORTEST
    windows = Windows(values, stock.hw, from_lowest, np.full(len(rows), 1e-6))
    view = exact = kind.view(windows)
    size = exact.scale * (1 if kind is ENERGIES else exact.origin)
    if kind is ENERGIES:
        limit = np.minimum(limit, exact.origin - error / 2)
    if rng:
        is_rounded = rng.random(len(rows)) < 0.15
        step = size * 10 ** np.where(is_rounded, rng.uniform(-2.5, -0.5, len(rows)), -6)
        rounded = step[:, None, None] * np.rint(values / step[:, None, None])
        view = kind.view(windows._replace(values=rounded, resolution=step))
        limit = limit + (view.origin - exact.origin) * (kind is ENERGIES)
    known = size > _SCALE_PER_ERROR * error
    view = View(*(part[known] for part in view))
    return Examples(view, kind.target(view, limit[known]), labels[known])
