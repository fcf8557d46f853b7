"""Errors and coverage over the cases of `known`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nucjax.ncsm.method import is_impossible
from nucjax.reporting.notation import with_uncertainty
from nucjax.table import SERIES


def interval_scores(cases: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean error, coverage and interval score, in thousandths of the unit.

    The score is the width of the 95% interval plus 40 times any miss, so width cannot buy coverage.
    A case without an answer counts as not covered.
    """
    keys, limit = [*SERIES, "nmax"], cases["limit"]
    miss = (cases["low95"] - limit).clip(lower=0) + (limit - cases["high95"]).clip(lower=0)
    default = cases[cases["method"] == "default"].set_index(keys)["error"].rename("default")
    table = cases.assign(
        within_68=limit.between(cases["low68"], cases["high68"]),
        within_95=limit.between(cases["low95"], cases["high95"]),
        score=1000 * (cases["high95"] - cases["low95"] + 40 * miss),
        error=1000 * cases["error"],
        default=1000 * cases.join(default, on=keys)["default"].where(cases["value"].notna()),
    )
    return table.groupby("method", sort=False).agg(
        cases=("nmax", "size"),
        answered=("value", "count"),
        mean_error=("error", "mean"),
        default_on_the_same=("default", "mean"),
        median_error=("error", "median"),
        within_68=("within_68", "sum"),
        within_95=("within_95", "sum"),
        interval_score=("score", "mean"),
    )


def scores(cases: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Errors and bars in keV over the cases that have an answer, and counts among them."""
    groups = cases.assign(
        one=cases["error"] <= cases["sigma"],
        two=cases["error"] <= 2 * cases["sigma"],
        impossible=is_impossible(cases["value"], cases["bound"]),
        error=1000 * cases["error"],
        sigma=1000 * cases["sigma"],
    ).groupby(list(by), sort=False)
    return groups.agg(
        cases=("nmax", "size"),
        answered=("value", "count"),
        mean_error_kev=("error", "mean"),
        median_error_kev=("error", "median"),
        median_sigma_kev=("sigma", "median"),
        within_1_sigma=("one", "sum"),
        within_2_sigma=("two", "sum"),
        impossible=("impossible", "sum"),
    ).round()


def filter_shifts(cases: pd.DataFrame) -> pd.DataFrame:
    """How far a survey's filters move the estimates from filter (a), in keV and in its bars."""
    parts = cases["method"].str.extract(r"(?P<mode>.*) \((?P<filter>.)\)")
    table = cases.join(parts).dropna(subset="filter")
    table = table.merge(
        table[table["filter"] == "a"], on=[*SERIES, "nmax", "mode"], suffixes=("", "_a")
    ).query("filter != 'a'")
    shift = abs(table["value"] - table["value_a"])
    shifts = pd.DataFrame({"kev": 1000 * shift, "sigmas": shift / table["sigma_a"]})
    return shifts.groupby(table["method"]).agg(["median", "max"]).round(1)


def table1(cases: pd.DataFrame) -> pd.DataFrame:
    """The paper's Table 1: each state's bound, estimates and limit, against the largest Nmax."""
    rows = []
    for row in cases.itertuples():
        place = (row.nucleus, row.interaction, row.nmax)
        estimate = "none" if np.isnan(row.value) else with_uncertainty(row.value, row.sigma)
        known = {k: f"{x:.3f}" for k in ("bound", "limit") if not np.isnan(x := getattr(row, k))}
        rows += [(*place, *cell) for cell in (known | {row.method: estimate}).items()]
    cells = pd.DataFrame(rows, columns=["nucleus", "interaction", "nmax", "row", "cell"])
    index = ["nucleus", "interaction", "row"]
    return cells.pivot_table("cell", index, "nmax", aggfunc="first", sort=False)
