"""Extrapolations as text."""

from collections.abc import Iterator

import pandas as pd

from nucjax.estimates import Estimates
from nucjax.ncsm.method import is_impossible, listed
from nucjax.notation import with_uncertainty, written
from nucjax.table import SERIES, title


def as_text(result: Estimates) -> str:
    groups = result.table.groupby([*SERIES, "method"], sort=False, dropna=False)
    return "\n\n".join("\n".join(_describe(result, rows)) for _, rows in groups)


def frequencies_used(result: Estimates) -> Iterator[str]:
    """A line for each estimate, for the formats whose columns have no place for frequencies."""
    for row, basis in zip(result.table.itertuples(), result.basis, strict=True):
        if basis.frequencies:
            yield f"{_title(row)}, {row.method} at Nmax {row.nmax}: hw {listed(basis.frequencies)}"


def _describe(result: Estimates, rows: pd.DataFrame) -> Iterator[str]:
    answered = rows.dropna(subset="value")
    if answered.empty:
        last = rows.iloc[-1]
        yield f"{_title(last)}: no estimate ({last.method})"
        return
    last = answered.iloc[-1]
    answer = with_uncertainty(last.value, last.sigma)
    yield f"{_title(last)}: {answer} {last.unit} ({last.method}, Nmax {last.nmax}){_mark(last)}"
    yield ""
    has_bound = bool(rows["bound"].notna().any())
    titles = ["estimate", "95% interval", *["lowest computed"] * has_bound, "hw used (MeV)"]
    lines = [["Nmax", *titles]]
    for row in rows.itertuples():
        used = listed(result.basis[row.Index].frequencies) + _mark(row)
        lines.append([f"{row.nmax:>4}", *written(row), *[f"{row.bound:.4f}"] * has_bound, used])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        yield "  ".join(["", *map(str.ljust, line, widths)]).rstrip()
    yield ""
    yield f"  The error bar is {result.basis[rows.index[0]].uncertainty}."


def _mark(row: pd.Series) -> str:
    return "  IMPOSSIBLE: above the lowest computed" if is_impossible(row.value, row.bound) else ""


def _title(row: pd.Series) -> str:
    return title((row.nucleus, row.interaction, row.state, row.observable))
