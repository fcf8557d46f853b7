"""Turn a forecast into draws, with the distribution that errors had on held-out families."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from nucjax.ncsm.default.examples import USUAL_NMAX
from nucjax.ncsm.default.views import STRATA

LEVELS = np.linspace(0.002, 0.998, 250)
_FEWEST_CASES = 200
# These share their evolved forces, so that holding out one of them is a mild test.
_RELATIVES = {"chiral-3n": "chiral-srg", "projected": "chiral-srg"}


def residual_quantiles(held_out: pd.DataFrame) -> np.ndarray:
    """(STRATA, LEVELS) of the column `residual`: errors in units of the forecast's width.

    Every family counts equally, however many systems it has, and relatives count as one.
    """
    held_out = held_out[held_out["nmax"] <= USUAL_NMAX].replace({"family": _RELATIVES})

    def quantiles(rows: pd.DataFrame) -> np.ndarray:
        weights = 1 / rows.groupby("family")["residual"].transform("size").to_numpy()
        return np.quantile(rows["residual"], LEVELS, weights=weights, method="inverted_cdf")

    strata = [held_out[held_out["stratum"] == stratum] for stratum in range(STRATA)]
    return np.array([quantiles(s if len(s) >= _FEWEST_CASES else held_out) for s in strata])


def residuals_at(levels: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    return np.interp(ndtri(levels), ndtri(LEVELS), quantiles)


def level_of(residual: float, quantiles: np.ndarray) -> float:
    return float(ndtr(np.interp(residual, quantiles, ndtri(LEVELS), left=-np.inf)))
