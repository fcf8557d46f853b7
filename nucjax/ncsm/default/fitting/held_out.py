"""The errors of networks on the families that they never saw, and what follows from them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from nucjax.ensemble.trees import PyTree
from nucjax.ncsm.default import calibration, correlation
from nucjax.ncsm.default.fitting.examples import Examples
from nucjax.ncsm.default.fitting.folds import Fold
from nucjax.ncsm.default.kinds import ENERGIES, RADII, Kind
from nucjax.ncsm.default.stored import DESIGN
from nucjax.ncsm.default.views import NEAR
from nucjax.ncsm.default.windows import AHEAD, FEW_BODY, P_SHELL
from nucjax.table import SERIES

Folds = Mapping[Fold, PyTree]

_SCORED_NMAX = (8, 10, 12)
# Rounding in the table itself has its own place in the interval.
_LARGEST_NOISE_SHARE = 0.01


def calibrate(
    kind: Kind, drawn: Examples, whole: Examples, folds: Folds
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays that turn predictions into draws, and the scores on `whole` grids."""
    (limits, later), (scored, _) = (_errors(kind, cases, folds) for cases in (drawn, whole))
    quantiles = calibration.residual_quantiles(limits)
    limits, scored = (
        _with_intervals(kind, *x, quantiles) for x in ((limits, drawn), (scored, whole))
    )
    keys = [*SERIES, "nmax"]
    paired = limits.merge(scored[[*keys, "width95"]], on=keys, suffixes=("", "_whole"))
    paired = paired[paired["noise_share"] < _LARGEST_NOISE_SHARE]
    scored = scored[scored["nmax"].isin(_SCORED_NMAX)]
    pairs = zip(scored["residual"], quantiles[scored["realm"], scored["stratum"]], strict=True)
    levels = [calibration.level_of(*pair) for pair in pairs]
    scored = scored.assign(deviate=ndtri(np.clip(levels, *calibration.LEVELS[[0, -1]])))
    scored = scored.assign(hamiltonian=_hamiltonians(scored))
    by_realm = [scored[scored["realm"] == realm] for realm in (FEW_BODY, P_SHELL)] + [scored]
    arrays = {
        "quantiles": quantiles,
        "later_quantiles": calibration.later_quantiles(later),
        "excess_widths": calibration.excess_widths(
            paired.eval("excess = log(width95 / width95_whole)")
        ),
        "correlation": np.array([*map(correlation.fit, by_realm)]),
    }
    return arrays, {"few_body": _figures(kind, by_realm[0]), "p_shell": _figures(kind, by_realm[1])}


def _errors(kind: Kind, cases: Examples, folds: Folds) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each known limit, and one for each known later value near the anchor."""
    of_limits, of_later = [], []
    for fold, params in folds.items():
        rows = np.flatnonzero(fold.holds_out(cases))
        if not len(rows):
            continue
        view, targets, later_targets, labels = unseen = cases.take(rows)
        limits, later = DESIGN.predict(kind, params, view)
        settled = kind.looks_settled(view, limits.centre)
        traits = correlation.traits_of(kind, view, limits, DESIGN.traits)
        labels = labels.assign(realm=view.realm, noise_share=view.noise_share, place=rows)
        found = labels.assign(
            stratum=calibration.stratum_of(view, settled, DESIGN.cutoff_edges),
            residual=limits.residual(targets),
            width=limits.width,
            error=abs(kind.limit(view, limits.centre) - labels["limit"]),
            **dict(zip(DESIGN.traits, traits.T, strict=True)),
        )
        of_limits.append(found[np.isfinite(targets) & fold.scores_limits(unseen)])
        residuals = later.residual(later_targets)[:, NEAR]
        is_scored = fold.scores_forecasts(unseen)[:, None, None]
        row, _, step = known = np.nonzero(np.isfinite(residuals) & is_scored)
        found = labels[["family", "nmax", "realm"]].iloc[row]
        of_later.append(found.assign(ahead=AHEAD[step], residual=residuals[known]))
    return pd.concat(of_limits, ignore_index=True), pd.concat(of_later, ignore_index=True)


def _hamiltonians(cases: pd.DataFrame) -> pd.Series:
    """The wide set's synthetic nuclei each have their own, even under one name."""
    is_synthetic = cases["design"].fillna("plain") != "plain"
    return cases["interaction"] + cases["nucleus"].where(is_synthetic, "")


def _with_intervals(
    kind: Kind, errors: pd.DataFrame, cases: Examples, quantiles: np.ndarray
) -> pd.DataFrame:
    view = cases.view.take(errors["place"].to_numpy())
    found = DESIGN.prediction(kind, errors["centre"].to_numpy(), errors["width"].to_numpy())
    ends = np.searchsorted(calibration.LEVELS, [0.025, 0.975])
    residuals = quantiles[:, :, ends][errors["realm"], errors["stratum"]].T
    low, high = (kind.limit(view, found.target(residual)) for residual in residuals)
    return errors.assign(width95=np.maximum(abs(high - low), 1e-12))


def _figures(kind: Kind, scored: pd.DataFrame) -> dict[str, Any]:
    figures = {
        "held_out_cases": len(scored),
        "within_68": round(float(np.mean(abs(scored["deviate"]) <= 1)), 3),
        "within_95": round(float(np.mean(abs(scored["deviate"]) <= ndtri(0.975))), 3),
    }
    # Moments have no common unit.
    for factor, unit in {ENERGIES: [(1000, "kev")], RADII: [(1, "fm")]}.get(kind, []):
        for name in ("mean", "median"):
            error = factor * scored["error"].agg(name)
            figures[f"{name}_absolute_error_{unit}"] = float(f"{error:.3g}")
    return figures
