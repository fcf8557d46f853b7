"""Charge radii as text."""

import pandas as pd

from nucjax.radii.quantities import TITLES
from nucjax.reporting.estimates import Estimates
from nucjax.reporting.notation import with_uncertainty


def as_text(result: Estimates) -> str:
    """One model with its intervals, or several side by side."""
    table, first = result.table, result.table.iloc[0]
    bars = dict(zip(table["method"], (basis.uncertainty for basis in result.basis), strict=True))
    is_shift = pd.notna(first.reference)
    title = f"delta<r^2> from {first.reference}" if is_shift else TITLES[first.quantity]
    rows = table if len(bars) == 1 else table.drop_duplicates("nucleus")
    marks = rows["deformation_source"].map({"FRDM1995": "*"}).fillna("")
    columns = {"nucleus": list(rows["nucleus"] + marks)}
    if len(bars) == 1:
        columns["prediction"] = list(map(_prediction, rows.itertuples()))
        columns["95% interval"] = [f"{x.low95:.4f} to {x.high95:.4f}" for x in rows.itertuples()]
    else:
        for method, own in table.groupby("method", sort=False):
            cells = {row.nucleus: _prediction(row) for row in own.itertuples()}
            columns[method] = [cells.get(nucleus, "") for nucleus in rows["nucleus"]]
    for name in ("alone", "together"):
        columns[name] = [f"{share:.1%}" for share in rows.get(f"narrowing_{name}", [])]
    columns["measured"] = list(map(_measured, rows.itertuples()))
    pulls = table.dropna(subset="pull").groupby("nucleus")["pull"]
    written = pulls.apply(lambda each: " ".join(f"{pull:+.1f}" for pull in each))
    columns["pull"] = [written.get(nucleus, "") for nucleus in rows["nucleus"]]
    columns["source"] = list(rows["measured_source"].fillna(""))

    lines = [f"{title} in {first.unit}" + f" (model: {first.method})" * (len(bars) == 1), ""]
    lines += [*_aligned({name: cells for name, cells in columns.items() if any(cells)}), ""]
    lines += [
        f"  The error bar {f'of {method} ' * (len(bars) > 1)}is {meaning}."
        for method, meaning in bars.items()
    ]
    if columns["alone"]:
        lines += [
            "  Each nucleus is the best one to measure after those above it. It narrows the rms",
            "  error bar of the region by 'alone', and with those above it by 'together'.",
        ]
    if len(written):
        lines.append("  A pull is your value less the prediction without your rows, in errors.")
    if rows["measured"].isna().any():
        lines.append("  The table lacks many results since 2013: a blank need not be unmeasured.")
    if any(marks):
        lines.append("  * Deformation from the older model, FRDM1995.")
    return "\n".join(lines)


def _aligned(columns: dict[str, list[str]]) -> list[str]:
    widths = [max(map(len, [name, *cells])) for name, cells in columns.items()]
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return [f"  {'   '.join(map(str.ljust, row, widths))}".rstrip() for row in rows]


def _prediction(row: pd.Series) -> str:
    return with_uncertainty(row.value, row.sigma) if row.sigma else "0"


def _measured(row: pd.Series) -> str:
    if pd.isna(row.measured):
        return ""
    error = "" if pd.isna(row.measured_error) else f"({max(row.measured_error * 1e4, 1):.0f})"
    return f"{row.measured:.4f}{error}"
