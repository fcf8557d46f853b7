"""The errors of members on the forces that they never saw, and what the model stores of them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import numpy as np
import pandas as pd

from nucjax.ncsm.default import correlation
from nucjax.ncsm.default.fitting.examples import USUAL_NMAX, Examples
from nucjax.ncsm.default.kinds import ENERGIES, Kind
from nucjax.ncsm.default.network import deviate_of
from nucjax.ncsm.default.planning import layout_of
from nucjax.ncsm.default.predictor import (
    CALIBRATED_LEVELS,
    HEAVIER,
    LAYOUTS,
    NO_SHRINKAGE,
    SPIN_STRENGTHS,
    STEPS,
    UNCALIBRATED,
    Ensemble,
    Prediction,
    core_risk,
    group_of,
)
from nucjax.ncsm.default.windows import FEW_BODY, FREQUENCIES, P_SHELL, REALMS
from nucjax.ncsm.grid import FINEST
from nucjax.table import RADII

_SHARES = 2 * CALIBRATED_LEVELS - 1
_FEWEST_CASES = 200
_WITHOUT_LIMITS = HEAVIER, SPIN_STRENGTHS
_SCORED_NMAX = (8, 10, 12)
_MEDIAN_AND_95 = np.array([[0.5, 0.025, 0.975]])


def calibrate(
    kind: Kind, network: Any, folds: np.ndarray, drawn: Examples, whole: Examples
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays that go with the members' `network`, and the scores. `folds` has each one's."""
    predict = partial(held_out, kind, network, folds)
    fitted = {"shrinkage": shrinkage_of(deviates_of(predict(drawn)))}
    deviates = deviates_of(predict(drawn, **fitted))
    fitted["stretch"] = stretch_of(deviates)
    fitted["core_allowance"] = core_allowance_of(deviates)
    found, whole_grids = (predict(x, **fitted) for x in (drawn, whole))
    limits, scored = limits_of(found), limits_of(whole_grids)
    paired = limits[limits["is_exact"]].merge(scored, on=["series", "nmax"], suffixes=("", "_all"))
    scored = scored[scored["nmax"].isin(_SCORED_NMAX) & scored["has_limit"]].dropna(
        subset="deviate"
    )
    # Moments have no common unit, and no exact limits to correlate.
    scored = scored[scored["observable"].isin(["energy", *RADII])]
    by_realm = [scored[scored["realm"] == realm] for realm in (FEW_BODY, P_SHELL)] + [scored]
    arrays = fitted | {
        "excess_widths": _excess_widths(paired.eval("excess = log(width95 / width95_all)")),
        "correlation": np.array([*map(correlation.fit, by_realm)]),
    }
    errors = {"few_body": _errors(kind, by_realm[0]), "p_shell": _errors(kind, by_realm[1])}
    return arrays, {"whole_grids": errors, "within_68_and_95": _coverage(deviates_of(found))}


def held_out(
    kind: Kind, network: Any, folds: np.ndarray, examples: Examples, **fitted: np.ndarray
) -> list[tuple[Prediction, Examples]]:
    """Each fold's examples, as the members that left them out predict them.

    `fitted` has any other attributes of their `Ensemble`.
    """
    found = []
    for fold in np.intersect1d(folds, examples.cases["fold"]):
        members = jax.tree.map(lambda leaf, fold=fold: leaf[folds == fold], network)
        unseen = examples.take(np.flatnonzero(examples.cases["fold"] == fold))
        found.append((Ensemble(kind, members, **fitted).predict(unseen.view), unseen))
    return found


def deviates_of(found: list[tuple[Prediction, Examples]]) -> pd.DataFrame:
    """A row for each known target, with its `step`, its `deviate`, and whether the intervals hold.

    A limit that the networks alone have labelled is no test of them.
    """
    parts = []
    for prediction, (view, targets, cases) in found:
        is_known = np.isfinite(targets) & (view.nmax <= USUAL_NMAX)[:, None]
        is_known[:, 0] &= cases["has_limit"].to_numpy()
        row, column = np.nonzero(is_known)
        sizes = abs(prediction.targets.deviate(targets)[is_known])
        spans = prediction.targets.log_span()[is_known]
        ends = prediction.stretch[row, STEPS[column]] * deviate_of(CALIBRATED_LEVELS)
        parts.append(
            cases[["family", "fold", "observable", "mass", "nmax"]]
            .iloc[row]
            .assign(
                realm=view.realm[row],
                group=group_of(view)[row],
                core_risk=core_risk(view)[row],
                frequencies=np.isfinite(view.hw).sum(axis=1)[row],
                step=STEPS[column],
                log_span=spans,
                miss=abs(targets - prediction.targets.centre)[is_known] / np.exp(spans),
                deviate=sizes,
                within_68=sizes <= ends[:, 0],
                within_95=sizes <= ends[:, 1],
            )
        )
    return pd.concat(parts, ignore_index=True).astype({"family": "category"})


def shrinkage_of(deviates: pd.DataFrame) -> np.ndarray:
    """From how much further the narrowest third of the intervals miss than the widest.

    Wide ones are left as they are: narrowing them would cost the allowance for an unseen core.
    """
    shrinkage = NO_SHRINKAGE.copy()
    for (group, step), rows in deviates.groupby(["group", "step"]):
        if len(rows) >= _FEWEST_CASES and (step or group not in _WITHOUT_LIMITS):
            thirds = rows.groupby(pd.qcut(rows["log_span"], 3, labels=False))
            misses, spans = np.log(thirds["miss"].quantile(0.9)), thirds["log_span"].mean()
            share = (misses[0] - misses[2]) / (spans[2] - spans[0])
            shrinkage[group, step] = max(share, 0), rows["log_span"].median()
    return shrinkage


def stretch_of(deviates: pd.DataFrame) -> np.ndarray:
    """The factors at which both intervals hold their share, in each group and for each step."""
    stretch = UNCALIBRATED.copy()
    for step, of_step in deviates.groupby("step"):
        for group in range(len(stretch)):
            stretch[group, step] = _factors(_enough(of_step[of_step["group"] == group], of_step))
    # Estimated limits are smoother than true ones, and cannot show that less than these will do.
    stretch[P_SHELL, 0] = np.maximum(stretch[P_SHELL, 0], stretch[FEW_BODY, 0])
    # Their forecasts say how much more these need.
    for group in _WITHOUT_LIMITS:
        more = np.mean(stretch[group, 1] / stretch[P_SHELL, 1])
        stretch[group, 0] = stretch[P_SHELL, 0] * max(more, 1)
    # The strengths are of a few transitions, which cannot show that others need less than any size.
    stretch[SPIN_STRENGTHS] = np.maximum(stretch[SPIN_STRENGTHS], stretch[P_SHELL])
    return stretch


def core_allowance_of(deviates: pd.DataFrame) -> np.ndarray:
    """How much more the exact limits' 95% interval needs where a hard core could hide."""
    exact = deviates[(deviates["group"] == FEW_BODY) & (deviates["step"] == 0)]
    risky = _enough(exact[exact["core_risk"] == 1], exact)
    return np.array(max(_factors(risky)[-1] / _factors(exact)[-1] - 1, 0.0))


def _factors(rows: pd.DataFrame) -> np.ndarray:
    """Every family counts equally, however many systems it has."""
    weights = 1 / rows.groupby("family", observed=True)["deviate"].transform("size")
    ends = np.quantile(rows["deviate"], _SHARES, weights=weights.to_numpy(), method="inverted_cdf")
    return ends / deviate_of(CALIBRATED_LEVELS)


def limits_of(found: list[tuple[Prediction, Examples]]) -> pd.DataFrame:
    """Each example's case, with the estimate of its limit and what the correlation needs."""
    parts = []
    for prediction, (view, targets, cases) in found:
        value, *ends = prediction.limit(_MEDIAN_AND_95).T
        deviates = prediction.targets.deviate(targets)[:, 0] / prediction.stretch[:, 0, 0]
        # The wide set's synthetic nuclei each have their own force, even under one name.
        is_synthetic = cases["design"].fillna("plain") != "plain"
        parts.append(
            cases.assign(
                realm=view.realm,
                layout=layout_of(view),
                is_exact=view.noise <= FINEST,
                origin=view.origin,
                value=value,
                low95=np.minimum(*ends),
                high95=np.maximum(*ends),
                width95=np.maximum(abs(ends[0] - ends[1]), 1e-12),
                deviate=np.clip(deviates, -3, 3),
                hamiltonian=cases["interaction"] + cases["nucleus"].where(is_synthetic, ""),
                **dict(zip(correlation.TRAITS, prediction.traits().T, strict=True)),
            )
        )
    return pd.concat(parts, ignore_index=True)


def _excess_widths(paired: pd.DataFrame) -> np.ndarray:
    """(realms, LAYOUTS): the log of the usual width over that of a whole grid."""
    return np.array(
        [
            [_enough(rows[rows["layout"] == n], rows)["excess"].median() for n in range(LAYOUTS)]
            for _, rows in _by_realm(paired)
        ]
    )


def _by_realm(rows: pd.DataFrame) -> Iterator[tuple[int, pd.DataFrame]]:
    return ((realm, _enough(rows[rows["realm"] == realm], rows)) for realm in REALMS)


def _enough(rows: pd.DataFrame, wider: pd.DataFrame) -> pd.DataFrame:
    return rows if len(rows) >= _FEWEST_CASES else wider


def _errors(kind: Kind, rows: pd.DataFrame) -> dict[str, Any]:
    factor, unit = (1000, "kev") if kind is ENERGIES else (1, "fm")
    errors = factor * abs(rows["value"] - rows["limit"])
    means = {
        f"{x}_absolute_error_{unit}": float(f"{errors.agg(x):.3g}") for x in ("mean", "median")
    }
    return {"held_out_cases": len(rows), **(means if len(rows) else {})}


def _coverage(deviates: pd.DataFrame) -> dict[str, dict[str, list[float]]]:
    """Of limits and of forecasts, in the groups of named nuclei that a user can tell apart."""
    named = deviates[deviates["realm"] == P_SHELL]
    light = deviates[deviates["realm"] == FEW_BODY]
    groups = {"A up to 4": light, "A up to 4, low cutoff": light[light["core_risk"] == 1]}
    for text, column, spans in [
        ("A {}", "mass", [(6, 6), (7, 8), (9, 16)]),
        ("A from 6, {} frequencies", "frequencies", [(1, 1), (2, 4), (5, FREQUENCIES)]),
        ("A from 6, Nmax {}", "nmax", [(4, 4), (6, 6), (8, 8), (10, USUAL_NMAX)]),
    ]:
        for span in spans:
            name = text.format(" to ".join(map(str, dict.fromkeys(span))))
            groups[name] = named[named[column].between(*span)]
    groups["A from 6, three-body forces"] = named[named["family"] == "three-body"]
    rank = deviates.groupby(["group", "step"])["log_span"].rank(pct=True)
    groups |= {"narrowest fifth": deviates[rank <= 0.2], "widest fifth": deviates[rank > 0.8]}
    if len(strengths := named[named["observable"] == "bm1"]):
        groups["bm1"] = strengths
    shares = ["within_68", "within_95"]
    return {
        name: {
            "forecasts" if is_later else "limits": part[shares].mean().round(3).tolist()
            for is_later, part in rows.groupby(rows["step"] > 0)
        }
        for name, rows in groups.items()
    }
