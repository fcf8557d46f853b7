"""Held-out tests of the radius models, scored as predictions of the tabulated values."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

from nucjax.estimates import LEVELS, STATISTICS
from nucjax.radii import data
from nucjax.radii.formula import Formula
from nucjax.radii.network.model import DropoutModel
from nucjax.radii.network.training import train_network
from nucjax.radii.process.model import TAILS, ProcessModel, Tails
from nucjax.radii.process.training import train_process

_FOLDS = 5
INTERVALS = STATISTICS[2:]

# From the rows to fit and the rows to predict, to the latter's `value` and `INTERVALS`.
Predictor = Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]


def held_out_sets(rows: pd.DataFrame) -> dict[str, list[np.ndarray]]:
    """For each test, masks of the rows that are held out together."""
    Z, N = data.nuclei_of(rows).T
    chain = pd.Series(N).groupby(Z)
    from_end = np.minimum(chain.rank(), chain.rank(ascending=False)).to_numpy()
    length = chain.transform("size").to_numpy()
    fold = np.random.default_rng(0).permutation(len(rows)) % _FOLDS
    return {
        "5-fold": [fold == k for k in range(_FOLDS)],
        # A shorter chain would vanish whole, which is the next test.
        "chain ends": [(from_end <= 2) & (length >= 5)],
        "elements": [k == Z % _FOLDS for k in range(_FOLDS)],
        "outer thirds": [(from_end <= length / 3) & (length >= 9)],
    }


def predict_held_out(
    predictor: Predictor, rows: pd.DataFrame, also_fitted: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Refit for every mask of `held_out_sets(rows)`, and join the predictions to the rows."""
    return pd.concat(
        predictor(pd.concat([rows[~mask], also_fitted]), rows[mask]).assign(test=test)
        for test, masks in held_out_sets(rows).items()
        for mask in masks
    )


def predict_with(model: str) -> Predictor:
    def predictor(fitted: pd.DataFrame, asked: pd.DataFrame) -> pd.DataFrame:
        nuclei = data.nuclei_of(asked)
        if model == "default":
            return _predict_with_process(fitted, asked)
        if model == "formula":
            statistics = np.array(Formula().draw(nuclei).statistics)
            value, bounds = statistics[:, 0], statistics[:, 2:].T
        else:
            draws = (
                DropoutModel(model, train_network(model, measurements=fitted)).draw(nuclei).radii
            )
            value, bounds = draws.mean(axis=1), np.quantile(draws, LEVELS, axis=1)
        return asked.assign(value=value, **dict(zip(INTERVALS, bounds, strict=True)))

    return predictor


def _predict_with_process(fitted: pd.DataFrame, asked: pd.DataFrame) -> pd.DataFrame:
    nuclei = data.nuclei_of(asked)
    mean, covariance, *_ = ProcessModel("default", train_process(fitted)).posterior(nuclei)
    # The tabulated value of a new element has an experimental error of its own.
    is_new = ~np.isin(nuclei[:, 0], data.nuclei_of(fitted)[:, 0])
    size = np.sqrt(covariance.diagonal() + is_new * asked["error"].to_numpy() ** 2)
    bounds = mean + np.outer(TAILS.quantiles, size)
    return asked.assign(value=mean, size=size, **dict(zip(INTERVALS, bounds, strict=True)))


def score(predictions: pd.DataFrame) -> pd.Series:
    radius = predictions["radius"]
    covered = {
        f"in {level}%": radius.between(
            predictions[f"low{level}"], predictions[f"high{level}"]
        ).mean()
        for level in (68, 95)
    }
    rmsd = np.sqrt(np.mean((predictions["value"] - radius) ** 2))
    return pd.Series({"nuclei": len(radius), "RMSD (fm)": rmsd, **covered})


def fit_tails(predictions: pd.DataFrame) -> Tails:
    """The most likely scales for the default's held-out errors, at its degrees of freedom.

    Those stay fixed: a free fit comes close to 3, where a sampled sigma hardly converges.
    """
    errors = (predictions["radius"] - predictions["value"]) / predictions["size"]
    freedom = TAILS.degrees_of_freedom
    scale, at_ends = (
        float(stats.t.fit(errors[predictions["test"] == test], fdf=freedom, floc=0)[2])
        for test in ("5-fold", "chain ends")
    )
    return Tails(freedom, scale, TAILS.beyond_chain * at_ends / scale)


def largest_errors(predictions: pd.DataFrame, test: str) -> pd.DataFrame:
    """The three elements that add most to a test's error, and its RMSD in fm without each."""
    rows = predictions[predictions["test"] == test]
    squares = ((rows["value"] - rows["radius"]) ** 2).groupby("Z").agg(["sum", "size"])
    rest = squares.sum() - squares
    return np.sqrt(rest["sum"] / rest["size"]).nsmallest(3).round(4).to_frame("RMSD without")
