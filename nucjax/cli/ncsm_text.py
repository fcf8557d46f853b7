"""Extrapolations, forecasts, their checks and planned runs as text."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from statistics import fmean
from typing import Any

import pandas as pd

from nucjax.cli.output import aligned
from nucjax.ncsm.method import is_impossible
from nucjax.reporting.estimates import Basis, Estimates
from nucjax.reporting.notation import (
    as_measured,
    as_percentage,
    chance_of_binding,
    is_unsigned,
    title_of,
    total_interval,
    with_uncertainty,
    written,
)
from nucjax.table import SERIES, listed, title

# Below this probability for either answer, the text leaves open whether a state is bound.
_CONVINCING = 0.95
_NO_CHANGE = "last value"
_FROM_AND_TO = attrgetter("nmax", "target_nmax")


def of_extrapolation(result: Estimates) -> str:
    return _by(result.table, [*SERIES, "method"], lambda rows: _describe(result, rows))


def frequencies_used(result: Estimates) -> Iterator[str]:
    """A line for each estimate, for the formats whose columns have no place for frequencies."""
    for row, basis in zip(result.table.itertuples(), result.basis, strict=True):
        if basis.frequencies:
            used = listed(basis.frequencies)
            yield f"{title_of(row)}, {row.method} at Nmax {row.nmax}: hw {used}"


def of_forecast(result: Estimates) -> str:
    def describe(rows: pd.DataFrame) -> Iterator[str]:
        rows = rows[rows["nmax"] == rows["nmax"].max()]
        last = rows.iloc[-1]
        yield (
            f"{title_of(last)}{_in(last.unit)} at Nmax {last.target_nmax} "
            f"({last.method}, from Nmax {last.nmax})\n"
        )
        lines = [["hw", f"Nmax {last.nmax}", "forecast", "95% interval"]]
        lines += [[f"{x.hw:g}", _number(x.last, ".4f"), *written(x)] for x in rows.itertuples()]
        yield from aligned(lines)
        yield ""
        yield from _subtracted(result.basis[last.name])
        yield f"  The error bar is {result.basis[last.name].uncertainty}."

    return _by(_with_last_values(result), [*SERIES, "method"], describe)


def of_backtest(result: Estimates) -> str:
    def describe(rows: pd.DataFrame) -> Iterator[str]:
        first, methods = rows.iloc[0], list(rows["method"].unique())
        yield f"{title_of(first)}: mean errors{_in(first.unit)}\n"
        titles = [text for name in methods for text in (name, "in 95%")]
        lines = [["From Nmax", "to", *titles, _NO_CHANGE]]
        ordered = sorted(rows.itertuples(), key=_FROM_AND_TO)
        for (nmax, target), cases in groupby(ordered, _FROM_AND_TO):
            common = _at_common_frequencies(list(cases))
            cells = [text for name in methods for text in _score(common, name)]
            unchanged = _mean(abs(case.last - case.computed) for case in common)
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
        state = title([f"the 95% interval is {first.width95_now:.3g}", first.unit, "wide"])
        yield f"{title_of(first)}: {'no estimate yet' if pd.isna(first.width95_now) else state}\n"
        width = "width after" + f" ({first.unit})" * bool(first.unit)
        lines = [["Rank", "Nmax", "hw", "dimension", width, "narrowing"]]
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


def _describe(result: Estimates, rows: pd.DataFrame) -> Iterator[str]:
    answered = rows.dropna(subset="value")
    if answered.empty:
        last = rows.iloc[-1]
        yield f"{title_of(last)}: no estimate ({last.method})"
        yield from _measured(last)
        return
    last = answered.iloc[-1]
    answer = title([with_uncertainty(last.value, last.sigma), last.unit])
    source = f"({last.method}, Nmax {last.nmax}){_mark(result, last.name)}"
    if result.basis[last.name].skewed:  # the manual says to quote this one
        answer += f", 95% interval {written(last)[1]}"
    yield f"{title_of(last)}: {answer} {source}"
    if total := total_interval(last, 68):
        Q = result.basis[last.name].truncation
        yield (
            f"  With the truncation error of {last.order} at Q = {Q:g}, the 68% interval is "
            f"{total}, and the 95% interval {total_interval(last, 95)}."
        )
    yield from _binding(last)
    yield from _subtracted(result.basis[last.name])
    yield from _measured(last)
    yield ""
    has_bound = bool(rows["bound"].notna().any())
    titles = ["estimate", "95% interval", *["lowest computed"] * has_bound, "hw used (MeV)"]
    lines = [["Nmax", *titles]]
    for row in rows.itertuples():
        used = listed(result.basis[row.Index].frequencies) + _mark(result, row.Index)
        lines.append([f"{row.nmax:>4}", *written(row), *[f"{row.bound:.4f}"] * has_bound, used])
    yield from aligned(lines)
    meaning = result.basis[rows.index[0]].uncertainty
    above = result.table["value"].iloc[: rows.index[0]].last_valid_index()
    if above is None or result.basis[above].uncertainty != meaning:
        yield f"\n  The error bar is {meaning}."


def _subtracted(basis: Basis) -> Iterator[str]:
    if basis.parts:
        yield f"  Each line subtracts the estimate of {' and '.join(basis.parts)}."


def _binding(row: pd.Series) -> Iterator[str]:
    if pd.isna(share := chance_of_binding(row)):
        return
    if max(share, 1 - share) < _CONVINCING:
        verdict = f"may or may not be bound relative to {row.reference}. It is bound"
    elif share > 0.5:
        verdict = f"is bound relative to {row.reference},"
    else:
        verdict, share = f"is unbound relative to {row.reference},", 1 - share
    scope = " Without the truncation error, the" if total_interval(row, 68) else " The"
    yield f" {scope} state {verdict} with a probability of {as_percentage(share)}."
    separation = row.copy()
    separation[["value", "low95", "high95"]] = [-row.value, -row.high95, -row.low95]
    estimate, interval = written(separation)
    yield f"  The separation energy is {estimate} {row.unit} (95% interval {interval})."


def _measured(row: pd.Series) -> Iterator[str]:
    if pd.isna(row.get("measured")):
        return
    value, opposite, size = (
        title([as_measured(x, row.measured_error, row.unit), row.unit])
        for x in (row.measured, -row.measured, abs(row.measured))
    )
    if is_unsigned(row):
        yield f"  The measured magnitude is {size} ({row.measured_source}), of unmeasured sign."
    else:
        separation = f", a separation energy of {opposite}" * pd.notna(chance_of_binding(row))
        yield f"  The measured value is {value}{separation} ({row.measured_source})."


def _mark(result: Estimates, place: int) -> str:
    """A method with skewed draws keeps to the bound, as far as the table's own errors let it."""
    row = result.table.loc[place]
    is_marked = is_impossible(row.value, row.bound) and not result.basis[place].skewed
    return "  IMPOSSIBLE: above the lowest computed" if is_marked else ""


def _with_last_values(result: Estimates) -> pd.DataFrame:
    return result.table.assign(last=result.computed_at("nmax"))


def _at_common_frequencies(cases: list[Any]) -> list[Any]:
    counts = Counter(case.hw for case in cases if pd.notna(case.value))
    return [case for case in cases if counts[case.hw] == max(counts.values(), default=0)]


def _score(cases: list[Any], method: str) -> tuple[str, str]:
    if not (own := [case for case in cases if case.method == method and pd.notna(case.value)]):
        return "none", ""
    held = sum(case.low95 <= case.computed <= case.high95 for case in own)
    return _number(_mean(abs(case.value - case.computed) for case in own)), f"{held} of {len(own)}"


def _mean(values: Iterable[float]) -> float:
    return fmean([*filter(pd.notna, values)] or [math.nan])


def _in(unit: str) -> str:
    return f" in {unit}" * bool(unit)


def _number(value: float, form: str = "#.3g") -> str:
    return "" if pd.isna(value) else format(value, form)
