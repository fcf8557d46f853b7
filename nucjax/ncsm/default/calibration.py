"""Turn a forecast into draws, with the distribution that errors had on held-out families."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from nucjax.ncsm.default.examples import USUAL_NMAX
from nucjax.ncsm.default.views import View

LEVELS = np.linspace(0.002, 0.998, 250)
# In fm^-1. Below each, a force can hide more that the table does not show.
CUTOFF_EDGES = (4.2, 3.4)
# A window has frequencies on both sides of its anchor, on one or on none, and is long or short.
_SHAPES = 6
_FEWEST_CASES = 200
# These share their evolved forces, so that holding out one of them is a mild test.
_RELATIVES = {"chiral-3n": "chiral-srg", "projected": "chiral-srg"}


def count_strata(edges: Sequence[float]) -> int:
    """Each shape in each range of cutoffs, and last the plateaus below the lowest edge."""
    return _SHAPES * (len(edges) + 1) + bool(edges)


def stratum_of(view: View, looks_settled: np.ndarray, edges: Sequence[float]) -> np.ndarray:
    shape = 2 * (view.has_lower.astype(int) + view.has_higher) + view.is_short
    below = (view.cutoff[:, None] < np.array([edges])).sum(axis=1)
    is_plateau = looks_settled & (below == len(edges)) & (below > 0)
    return np.where(is_plateau, count_strata(edges) - 1, _SHAPES * below + shape)


def residual_quantiles(held_out: pd.DataFrame) -> np.ndarray:
    """(strata, LEVELS) of the column `residual`: errors in units of the forecast's width.

    Every family counts equally, however many systems it has, and relatives count as one.
    """
    held_out = held_out[held_out["nmax"] <= USUAL_NMAX].replace({"family": _RELATIVES})
    strata = (held_out[held_out["stratum"] == n] for n in range(count_strata(CUTOFF_EDGES)))
    *usual, plateaus = (rows if len(rows) >= _FEWEST_CASES else held_out for rows in strata)
    return np.array([*map(_of_all_families, usual), _with_worst_tails(plateaus)])


def residuals_at(levels: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    return np.interp(ndtri(levels), ndtri(LEVELS), quantiles)


def level_of(residual: float, quantiles: np.ndarray) -> float:
    return float(ndtr(np.interp(residual, quantiles, ndtri(LEVELS), left=-np.inf)))


def _of_all_families(rows: pd.DataFrame) -> np.ndarray:
    weights = 1 / rows.groupby("family")["residual"].transform("size").to_numpy()
    return np.quantile(rows["residual"], LEVELS, weights=weights, method="inverted_cdf")


def _with_worst_tails(rows: pd.DataFrame) -> np.ndarray:
    """Only some families have false plateaus, so the 95% interval must hold for each."""
    pooled, families = _of_all_families(rows), rows.groupby("family")["residual"]
    each = [pooled, *(np.quantile(x, LEVELS) for _, x in families if len(x) >= _FEWEST_CASES)]
    worst = np.where(LEVELS < 0.5, np.min(each, axis=0), np.max(each, axis=0))
    share = np.interp(abs(ndtri(LEVELS)), [1, ndtri(0.975)], [0, 1])
    return np.maximum.accumulate(pooled + share * (worst - pooled))
