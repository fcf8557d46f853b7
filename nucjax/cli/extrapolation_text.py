"""Extrapolations as text."""

from collections.abc import Iterator

import pandas as pd

from nucjax.cli.output import aligned
from nucjax.ncsm.method import is_impossible, listed
from nucjax.reporting.estimates import Estimates
from nucjax.reporting.notation import (
    as_measured,
    as_percentage,
    chance_of_binding,
    title_of,
    with_uncertainty,
    written,
)
from nucjax.table import SERIES

# Below this probability for either answer, the text leaves open whether a state is bound.
_CONVINCING = 0.95


def as_text(result: Estimates) -> str:
    groups = result.table.groupby([*SERIES, "method"], sort=False, dropna=False)
    return "\n\n".join("\n".join(_describe(result, rows)) for _, rows in groups)


def frequencies_used(result: Estimates) -> Iterator[str]:
    """A line for each estimate, for the formats whose columns have no place for frequencies."""
    for row, basis in zip(result.table.itertuples(), result.basis, strict=True):
        if basis.frequencies:
            used = listed(basis.frequencies)
            yield f"{title_of(row)}, {row.method} at Nmax {row.nmax}: hw {used}"


def _describe(result: Estimates, rows: pd.DataFrame) -> Iterator[str]:
    answered = rows.dropna(subset="value")
    if answered.empty:
        last = rows.iloc[-1]
        yield f"{title_of(last)}: no estimate ({last.method})"
        yield from _measured(last)
        return
    last = answered.iloc[-1]
    answer = with_uncertainty(last.value, last.sigma)
    source = f"({last.method}, Nmax {last.nmax}){_mark(result, last.name)}"
    yield f"{title_of(last)}: {answer} {last.unit} {source}"
    yield from _binding(last)
    if parts := result.basis[last.name].parts:
        yield f"  Each line subtracts the estimate of {' and '.join(parts)}."
    yield from _measured(last)
    yield ""
    has_bound = bool(rows["bound"].notna().any())
    titles = ["estimate", "95% interval", *["lowest computed"] * has_bound, "hw used (MeV)"]
    lines = [["Nmax", *titles]]
    for row in rows.itertuples():
        used = listed(result.basis[row.Index].frequencies) + _mark(result, row.Index)
        lines.append([f"{row.nmax:>4}", *written(row), *[f"{row.bound:.4f}"] * has_bound, used])
    yield from aligned(lines)
    yield ""
    yield f"  The error bar is {result.basis[rows.index[0]].uncertainty}."


def _binding(row: pd.Series) -> Iterator[str]:
    if pd.isna(share := chance_of_binding(row)):
        return
    if max(share, 1 - share) < _CONVINCING:
        verdict = f"may or may not be bound relative to {row.reference}. It is bound"
    elif share > 0.5:
        verdict = f"is bound relative to {row.reference},"
    else:
        verdict, share = f"is unbound relative to {row.reference},", 1 - share
    yield f"  The state {verdict} with a probability of {as_percentage(share)}."
    separation = row.copy()
    separation[["value", "low95", "high95"]] = [-row.value, -row.high95, -row.low95]
    estimate, interval = written(separation)
    yield f"  The separation energy is {estimate} {row.unit} (95% interval {interval})."


def _measured(row: pd.Series) -> Iterator[str]:
    if pd.notna(row.get("measured")):
        value, opposite = (
            f"{as_measured(sign * row.measured, row.measured_error, row.unit)} {row.unit}"
            for sign in (1, -1)
        )
        separation = f", a separation energy of {opposite}" * pd.notna(chance_of_binding(row))
        yield f"  The measured value is {value}{separation} ({row.measured_source})."


def _mark(result: Estimates, place: int) -> str:
    """A method with skewed draws keeps to the bound, as far as the table's own errors let it."""
    row = result.table.loc[place]
    is_marked = is_impossible(row.value, row.bound) and not result.basis[place].skewed
    return "  IMPOSSIBLE: above the lowest computed" if is_marked else ""
