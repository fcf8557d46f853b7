"""Scores for p-shell nuclei: of limits in units of the gap, and of forecasts."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from nucjax.ncsm.default.windows import is_p_shell
from nucjax.ncsm.forecast import backtest
from nucjax.ncsm.registry import Model
from nucjax.pshell import dataset, runs
from nucjax.readers.reading import read_ncsm
from nucjax.reporting.estimates import Estimates
from nucjax.table import COLUMNS, SERIES
from studies import known

SIZES = (6, 8, 10)
_CASE = [*SERIES, "nmax", "target_nmax"]


def reserved_tables() -> pd.DataFrame:
    """The rotated forces, which the shipped default never saw.

    Like real ones, a limit scores only spaces four below its source.
    """
    table = dataset.read_jobs(job for job in runs.light_jobs() if job.family == "rotated")
    depth = table.groupby(SERIES)["nmax"].transform("max")
    return table[[*COLUMNS, "limit"]].assign(scored_up_to=depth - 4)


def real_tables(folder: Path) -> pd.DataFrame:
    """Every variational table beyond A = 4 in NUCLEUS_INTERACTION.csv, with or without a limit."""
    table = read_ncsm([x for x in sorted(folder.glob("*_*.csv")) if not x.stem.endswith("_ls")])
    return table[is_p_shell(table)]


def gap_cases(table: pd.DataFrame, methods: Sequence[Model]) -> pd.DataFrame:
    """`gap` runs from the lowest computed energy to the limit. Each case has three Nmax."""
    table = table[is_p_shell(table) & (table["observable"] == "energy")].dropna(subset="limit")
    cases = known.extrapolated_cases(table, methods, SIZES).dropna(subset="bound")
    gap = cases["bound"] - cases["limit"]
    return cases.assign(
        error=cases["error"] / gap,
        bias=(cases["value"] - cases["limit"]) / gap,
        width95=(cases["high95"] - cases["low95"]) / gap,
        within_68=cases["limit"].between(cases["low68"], cases["high68"]),
        within_95=cases["limit"].between(cases["low95"], cases["high95"]),
    )


def gap_scores(cases: pd.DataFrame) -> pd.DataFrame:
    return cases.groupby("method", sort=False).agg(
        cases=("nmax", "size"),
        answered=("value", "count"),
        mean_error=("error", "mean"),
        bias=("bias", "mean"),
        mean_width95=("width95", "mean"),
        median_width95=("width95", "median"),
        within_68=("within_68", "sum"),
        within_95=("within_95", "sum"),
    )


def energy_forecasts(table: pd.DataFrame, model: Model = "default") -> pd.DataFrame:
    """Two steps ahead, beside the exponential's error at the same frequency."""
    cases = _checked(backtest(table, [model, "exponential"], observable="energy"))
    is_rival = cases["method"] == "exponential"
    rival = cases.loc[is_rival, [*_CASE, "hw", "error"]].rename(columns={"error": "rival"})
    return _two_steps(cases[~is_rival].merge(rival).dropna(subset="rival"))


def radius_forecasts(table: pd.DataFrame, model: Model = "default") -> pd.DataFrame:
    """Two steps ahead, beside the error of the last computed value."""
    return _two_steps(_checked(backtest(table, model, observable=["rp", "rn", "rm"])))


def moment_forecasts(table: pd.DataFrame, name: str, model: Model = "default") -> pd.DataFrame:
    """From Nmax 6, 8 and 10 to every larger one, beside the last computed value."""
    return _checked(backtest(table, model, observable=name)).query("nmax in @SIZES")


def forecast_scores(cases: pd.DataFrame) -> pd.DataFrame:
    """Mean errors at the best frequency of each case, and at all that were forecast."""
    parts = {"best frequency": cases[cases["is_best"]], "all frequencies": cases}
    return pd.DataFrame(
        {
            "cases": len(rows),
            "mean_error": rows["error"].mean(),
            "of_rival": rows["rival"].mean(),
            "ratio": rows["error"].mean() / rows["rival"].mean(),
            "within_68": rows["computed"].between(rows["low68"], rows["high68"]).mean(),
            "within_95": rows["computed"].between(rows["low95"], rows["high95"]).mean(),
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
    return cases.query("nmax in @SIZES and target_nmax == nmax + 4")
