"""Turn a prediction into draws, with the distribution that errors had on held-out families."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from nucjax.ncsm.default.views import View
from nucjax.ncsm.default.windows import AHEAD, P_SHELL, REALMS, USUAL_NMAX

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
    """(realms, strata, LEVELS) of the column `residual`: errors in units of the predicted width."""
    strata = range(count_strata(CUTOFF_EDGES))
    found = []
    for _, cases in _realms(held_out):
        *usual, plateaus = (_enough(cases[cases["stratum"] == n], cases) for n in strata)
        found.append([*map(_of_all_families, usual), _with_worst_tails(plateaus)])
    quantiles = np.array(found)
    quantiles[P_SHELL] = _centred(quantiles[P_SHELL])
    return quantiles


def later_quantiles(held_out: pd.DataFrame) -> np.ndarray:
    """The same for forecasts, as (realms, AHEAD, LEVELS)."""
    return np.array(
        [
            [_of_realm(realm, _enough(cases[cases["ahead"] == n], cases)) for n in AHEAD]
            for realm, cases in _realms(held_out)
        ]
    )


def excess_widths(held_out: pd.DataFrame) -> np.ndarray:
    """(realms, strata): the median of the column `excess`."""
    strata = range(count_strata(CUTOFF_EDGES))
    return np.array(
        [
            [_enough(cases[cases["stratum"] == n], cases)["excess"].median() for n in strata]
            for _, cases in _realms(held_out)
        ]
    )


def residuals_at(levels: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    return np.interp(ndtri(levels), ndtri(LEVELS), quantiles)


def level_of(residual: float, quantiles: np.ndarray) -> float:
    return float(ndtr(np.interp(residual, quantiles, ndtri(LEVELS), left=-np.inf)))


def _realms(held_out: pd.DataFrame) -> Iterator[tuple[int, pd.DataFrame]]:
    held_out = held_out[held_out["nmax"] <= USUAL_NMAX]
    for realm in REALMS:
        cases = _enough(held_out[held_out["realm"] == realm], held_out)
        yield realm, cases if realm == P_SHELL else cases.replace({"family": _RELATIVES})


def _centred(quantiles: np.ndarray) -> np.ndarray:
    """Move the medians to zero, and keep the intervals.

    Networks that never saw a bare force underbind those. The final networks have seen them.
    """
    share = np.interp(abs(ndtri(LEVELS)), [0, 1], [1, 0])
    return np.sort(quantiles - share * np.median(quantiles, axis=1, keepdims=True))


def _enough(rows: pd.DataFrame, wider: pd.DataFrame) -> pd.DataFrame:
    return rows if len(rows) >= _FEWEST_CASES else wider


def _of_realm(realm: int, rows: pd.DataFrame) -> np.ndarray:
    # P-shell forecasts are sharp, and our forces differ less among themselves than a user's may.
    return _with_worst_tails(rows) if realm == P_SHELL else _of_all_families(rows)


def _of_all_families(rows: pd.DataFrame) -> np.ndarray:
    """Every family counts equally, however many systems it has."""
    weights = 1 / rows.groupby("family")["residual"].transform("size").to_numpy()
    return np.quantile(rows["residual"], LEVELS, weights=weights, method="inverted_cdf")


def _with_worst_tails(rows: pd.DataFrame) -> np.ndarray:
    """The 95% interval holds for each family, such as the few that have false plateaus."""
    pooled, families = _of_all_families(rows), rows.groupby("family")["residual"]
    each = [np.quantile(x, LEVELS) for _, x in families if len(x) >= _FEWEST_CASES]
    return with_tails_of(each, pooled)


def with_tails_of(others: list[np.ndarray], pooled: np.ndarray) -> np.ndarray:
    """The quantiles `pooled`, whose 95% interval widens to hold that of each of the `others`."""
    each = [pooled, *others]
    worst = np.where(LEVELS < 0.5, np.min(each, axis=0), np.max(each, axis=0))
    share = np.interp(abs(ndtri(LEVELS)), [1, ndtri(0.975)], [0, 1])
    return np.maximum.accumulate(pooled + share * (worst - pooled))
