"""Charge radii as text."""

import pandas as pd

from nucjax.estimates import Estimates
from nucjax.notation import with_uncertainty


def as_text(result: Estimates) -> str:
    table, first = result.table, result.table.iloc[0]
    is_shift = pd.notna(first.reference)
    quantity = f"delta<r^2> from {first.reference}" if is_shift else "Charge radius"
    lines = [
        f"{quantity} in {first.unit} (model: {first.method})",
        "",
        f"  {'nucleus':<8} {'prediction':<13} {'95% interval':<19} measured",
    ]
    for row in table.itertuples():
        name = row.nucleus + ("*" if row.deformation_source == "FRDM1995" else "")
        prediction = with_uncertainty(row.value, row.sigma) if row.sigma else "0"
        interval = f"{row.low95:.4f} to {row.high95:.4f}"
        lines.append(f"  {name:<8} {prediction:<13} {interval:<19} {_measured(row)}".rstrip())
    lines += ["", f"  The error bar is {result.basis[0].uncertainty}."]
    lines.append("  The measured values date mostly from 2013, so a blank need not be unmeasured.")
    if (table["deformation_source"] == "FRDM1995").any():
        lines.append("  * Deformation from the older model, FRDM1995.")
    return "\n".join(lines)


def _measured(row: pd.Series) -> str:
    if pd.isna(row.measured):
        return ""
    error = "" if pd.isna(row.measured_error) else f"({row.measured_error * 1e4:.0f})"
    return f"{row.measured:.4f}{error}"
