"""Scores of forecasts, which need no limit, beside the errors of simpler ones."""

import pandas as pd

from nucjax.models.catalogue import ModelName
from nucjax.ncsm.forecast import backtest
from nucjax.reporting.estimates import Estimates
from nucjax.table import SERIES
from studies.known import P_SHELL_SIZES, within

_CASE = [*SERIES, "nmax", "target_nmax"]


def energy_forecasts(table: pd.DataFrame, model: ModelName = "default") -> pd.DataFrame:
    """Two steps ahead, beside the exponential's error at the same frequency."""
    cases = _checked(backtest(table, [model, "exponential"], observable="energy"))
    is_rival = cases["method"] == "exponential"
    rival = cases.loc[is_rival, [*_CASE, "hw", "error"]].rename(columns={"error": "rival"})
    return _two_steps(cases[~is_rival].merge(rival).dropna(subset="rival"))


def radius_forecasts(table: pd.DataFrame, model: ModelName = "default") -> pd.DataFrame:
    """Two steps ahead, beside the error of the last computed value."""
    return _two_steps(_checked(backtest(table, model, observable=["rp", "rn", "rm"])))


def moment_forecasts(table: pd.DataFrame, name: str, model: ModelName = "default") -> pd.DataFrame:
    """From Nmax 6, 8 and 10 to every larger one, beside the last computed value."""
    return _from_p_shell_sizes(_checked(backtest(table, model, observable=name)))


def each_energy_forecast(table: pd.DataFrame) -> pd.DataFrame:
    """To each larger Nmax. `share` is the mean error at the best frequency, over the change there.

    `bias` is the same with its sign. The counts are over all frequencies.
    """
    result = backtest(table, "default", observable="energy")
    cases = _checked(result).assign(change=result.computed_at("nmax") - result.table["computed"])
    cases = cases.eval("share = (value - computed) / change").join(within(cases, "computed"))
    bias = cases["share"].where(cases["is_best"])
    groups = cases.assign(states=cases["is_best"], share=abs(bias), bias=bias).groupby(
        ["nucleus", "nmax", "target_nmax"], sort=False
    )
    sums = dict.fromkeys(["within_68", "within_95"], "sum")
    return groups.agg({"states": "sum", "share": "mean", "bias": "mean", "hw": "size", **sums})


def forecast_scores(cases: pd.DataFrame) -> pd.DataFrame:
    """Mean errors at the best frequency of each case, and at all that were forecast."""
    parts = {"best frequency": cases[cases["is_best"]], "all frequencies": cases}
    return pd.DataFrame(
        {
            "cases": len(rows),
            "mean_error": rows["error"].mean(),
            "of_rival": rows["rival"].mean(),
            "ratio": rows["error"].mean() / rows["rival"].mean(),
            **within(rows, "computed").mean(),
        }
        for rows in parts.values()
    ).set_axis(list(parts))


def _checked(result: Estimates) -> pd.DataFrame:
    """With `error`, the last value's error as `rival`, and the lowest or steadiest frequency."""
    last = result.computed_at("nmax")
    earlier = Estimates(result.table.eval("before = nmax - 2"), result.draws, (), (), result.data)
    is_energy = result.table["observable"] == "energy"
    badness = last.where(is_energy, abs(last - earlier.computed_at("before")))
    cases = result.table.assign(
        error=abs(result.table["value"] - result.table["computed"]),
        is_best=badness == badness.groupby([result.table[x] for x in _CASE]).transform("min"),
    )
    if not is_energy.all():
        cases["rival"] = abs(last - cases["computed"])
    return cases.dropna(subset="value")


def _two_steps(cases: pd.DataFrame) -> pd.DataFrame:
    return _from_p_shell_sizes(cases).query("target_nmax == nmax + 4")


def _from_p_shell_sizes(cases: pd.DataFrame) -> pd.DataFrame:
    return cases[cases["nmax"].isin(P_SHELL_SIZES)]
