"""Turn a forecast into draws, with the distribution that errors had on held-out families."""

from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from nucjax.ncsm.default.views import STRATA

LEVELS = np.linspace(0.002, 0.998, 250)
_DRAWS, _FEWEST_CASES = 6000, 200
# Larger spaces are easier, and beyond the reach of most nuclei.
_LARGEST_NMAX = 12
# These share their evolved forces, so that holding out one of them is a mild test.
_RELATIVES = {"chiral-3n": "chiral-srg", "projected": "chiral-srg"}


def residual_quantiles(held_out: pd.DataFrame) -> np.ndarray:
    """(STRATA, LEVELS) of the column `residual`: errors in units of the forecast's width.

    Every family counts equally, however many systems it has, and relatives count as one.
    """
    held_out = held_out[held_out["nmax"] <= _LARGEST_NMAX].replace({"family": _RELATIVES})

    def quantiles(rows: pd.DataFrame) -> np.ndarray:
        weights = 1 / rows.groupby("family")["residual"].transform("size").to_numpy()
        return np.quantile(rows["residual"], LEVELS, weights=weights, method="inverted_cdf")

    strata = [held_out[held_out["stratum"] == stratum] for stratum in range(STRATA)]
    return np.array([quantiles(s if len(s) >= _FEWEST_CASES else held_out) for s in strata])


def state_correlation(held_out: pd.DataFrame) -> float:
    """How closely an excited state's residual follows that of its ground state, on whole grids."""
    keys, is_ground = ["nucleus", "interaction", "observable", "nmax"], held_out["state"] == "gs"
    pairs = held_out[is_ground].merge(held_out[~is_ground], on=keys)
    if len(pairs) < 10:
        return 0.0
    rank_correlation = pairs["residual_x"].corr(pairs["residual_y"], method="spearman")
    return round(float(max(2 * np.sin(np.pi / 6 * rank_correlation), 0)), 2)


def levels_of(state: str, correlation: float) -> np.ndarray:
    """Evenly spaced levels in (0, 1), ordered so that two states' draws have that correlation."""
    shared, own = (
        np.random.default_rng(crc32(name.encode())).standard_normal(_DRAWS)
        for name in ("", f"state {state}")
    )
    order = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
    return (order.argsort().argsort() + 0.5) / _DRAWS


def residuals_at(levels: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    return np.interp(ndtri(levels), ndtri(LEVELS), quantiles)


def level_of(residual: float, quantiles: np.ndarray) -> float:
    return float(ndtr(np.interp(residual, quantiles, ndtri(LEVELS), left=-np.inf)))
