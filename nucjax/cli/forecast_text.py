"""Forecasts, their checks and planned runs as text."""

from collections.abc import Callable, Iterator

import pandas as pd

from nucjax.cli.output import aligned
from nucjax.reporting.estimates import Estimates
from nucjax.reporting.notation import title_of, written
from nucjax.table import SERIES

_NO_CHANGE = "last value"


def of_forecast(result: Estimates) -> str:
    def describe(rows: pd.DataFrame) -> Iterator[str]:
        rows = rows[rows["nmax"] == rows["nmax"].max()]
        last = rows.iloc[-1]
        yield (
            f"{title_of(last)} in {last.unit} at Nmax {last.target_nmax} "
            f"({last.method}, from Nmax {last.nmax})\n"
        )
        lines = [["hw", f"Nmax {last.nmax}", "forecast", "95% interval"]]
        lines += [[f"{x.hw:g}", _number(x.last, ".4f"), *written(x)] for x in rows.itertuples()]
        yield from aligned(lines)
        yield f"\n  The error bar is {result.basis[last.name].uncertainty}."

    return _by(_with_last_values(result), [*SERIES, "method"], describe)


def of_backtest(result: Estimates) -> str:
    def describe(rows: pd.DataFrame) -> Iterator[str]:
        first, methods = rows.iloc[0], list(rows["method"].unique())
        yield f"{title_of(first)}: mean errors in {first.unit}\n"
        titles = [text for name in methods for text in (name, "in 95%")]
        lines = [["From Nmax", "to", *titles, _NO_CHANGE]]
        for (nmax, target), cases in rows.groupby(["nmax", "target_nmax"]):
            cases = _at_common_frequencies(cases)
            cells = [text for name in methods for text in _score(cases[cases["method"] == name])]
            unchanged = abs(cases["last"] - cases["computed"]).mean()
            lines.append([f"{nmax:>9}", f"{target:>2}", *cells, _number(unchanged)])
        yield from aligned(lines)

    text = _by(_with_last_values(result), SERIES, describe)
    return (
        f"{text}\n\nEach line covers the frequencies near the best one that all methods answer. "
        f'"{_NO_CHANGE}" is the error of expecting no further change.'
    )


def of_plan(runs: pd.DataFrame) -> str:
    def describe(rows: pd.DataFrame) -> Iterator[str]:
        first = rows.iloc[0]
        state = f"the 95% interval is {first.width95_now:.3g} {first.unit} wide"
        yield f"{title_of(first)}: {'no estimate yet' if pd.isna(first.width95_now) else state}\n"
        lines = [["Rank", "Nmax", "hw", "dimension", f"width after ({first.unit})", "narrowing"]]
        for run in rows.itertuples():
            sizes = f"{run.from_nmax} to " * (run.from_nmax < run.nmax) + str(run.nmax)
            outcome = (
                _number(run.dimension, ","),
                _number(run.width95),
                _number(run.narrowing, ".0%"),
            )
            lines.append([f"{run.rank:>4}", sizes, f"{run.hw:g}", *outcome])
        yield from aligned(lines)

    if runs.empty:
        return "No run is expected to narrow the interval. More digits in the table might."
    return (
        f"{_by(runs, SERIES, describe)}\n\nRuns of one rank help only together. The width after a "
        "larger Nmax includes its runs of better rank."
    )


def _by(
    table: pd.DataFrame, keys: list[str], describe: Callable[[pd.DataFrame], Iterator[str]]
) -> str:
    groups = table.groupby(keys, sort=False, dropna=False)
    return "\n\n".join("\n".join(describe(rows)) for _, rows in groups)


def _with_last_values(result: Estimates) -> pd.DataFrame:
    return result.table.assign(last=result.computed_at("nmax"))


def _at_common_frequencies(cases: pd.DataFrame) -> pd.DataFrame:
    counts = cases.groupby("hw")["value"].transform("count")
    return cases[counts == counts.max()]


def _score(cases: pd.DataFrame) -> tuple[str, str]:
    if (cases := cases.dropna(subset="value")).empty:
        return "none", ""
    held = cases["computed"].between(cases["low95"], cases["high95"]).sum()
    return _number(abs(cases["value"] - cases["computed"]).mean()), f"{held} of {len(cases)}"


def _number(value: float, form: str = "#.3g") -> str:
    return "" if pd.isna(value) else format(value, form)
