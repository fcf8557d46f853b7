"""Estimates in the field's notation, as text, HTML and LaTeX."""

import html
import math
import re
from collections.abc import Sequence

import pandas as pd

from nucjax.latex import latex_text
from nucjax.table import SERIES

# What tells rows apart, for extrapolations and for charge radii.
_LABELS = [*SERIES, "quantity", "reference", "method", "nmax"]
_NUMBERS = ("estimate", "95% interval")
_IN_LATEX = {
    "nmax": r"$N_\mathrm{max}$",
    "fm^2": "fm$^2$",
    "energy": "$E$",
    "excitation": "$E_x$",
    **{f"r{x}": f"$r_{x}$" for x in "pnm"},
}
_STATE = re.compile(r"([\d/]+)([+-])(\d*)( T=[\d/]+)?", re.ASCII)
_MOST_ROWS, _MOST_WARNINGS = 60, 20


def with_uncertainty(value: float, sigma: float) -> str:
    """Write ``-32.02(4)``. The uncertainty has two digits where it starts with a 1 or a 2."""
    if sigma == 0:
        return f"{value:.6f}(0)"
    sigma = max(sigma, math.ulp(value))
    decimals = max(0, -math.floor(math.log10(sigma / 2.95)))
    digits = round(sigma * 10**decimals)
    spread = f"{sigma:.{decimals}f}" if digits >= 10**decimals else digits
    return f"{value:.{decimals}f}({spread})"


def written(row: pd.Series) -> tuple[str, str]:
    """A row's estimate, and its 95% interval to as many decimals."""
    if pd.isna(row.value):
        return "none", ""
    text = with_uncertainty(row.value, row.sigma)
    decimals = len(text.partition("(")[0].partition(".")[2])
    return text, f"{row.low95:.{decimals}f} to {row.high95:.{decimals}f}"


def as_html(table: pd.DataFrame, warnings: Sequence[str]) -> str:
    notes = [f"Warning: {text}" for text in warnings[:_MOST_WARNINGS]]
    if len(warnings) > _MOST_WARNINGS:
        notes.append(f"{len(warnings) - _MOST_WARNINGS} more stand in the attribute warnings.")
    body = _for_reading(table).to_html(index=False, max_rows=_MOST_ROWS, border=0)
    body += "".join(f"<p>{html.escape(note)}</p>" for note in notes)
    # Notebooks would typeset whatever stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def as_latex(table: pd.DataFrame) -> str:
    cells = _for_reading(table)
    header = [_IN_LATEX.get(name) or latex_text(name.capitalize()) for name in cells]
    rows = [[_latex_cell(*each) for each in row.items()] for _, row in cells.iterrows()]
    first, *others = (" & ".join(line) + r" \\" for line in (header, *rows))
    sides = "".join("r" if name in (*_NUMBERS, "nmax") else "l" for name in cells)
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\hline", first, r"\hline", *others, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}"])


def _for_reading(table: pd.DataFrame) -> pd.DataFrame:
    labels = table.filter(_LABELS).replace({"quantity": {"radius": None}})  # it goes unsaid
    labels = labels.dropna(axis=1, how="all").fillna("").astype(str)
    numbers = pd.DataFrame(map(written, table.itertuples()), table.index, list(_NUMBERS))
    return pd.concat([labels, numbers, table["unit"]], axis=1)


def _latex_cell(column: str, cell: str) -> str:
    if column in _NUMBERS:
        return "--" if cell in ("none", "") else "$" + cell.replace(" to ", "$ to $") + "$"
    if column in ("observable", "unit") and cell in _IN_LATEX:
        return _IN_LATEX[cell]
    if column in ("nucleus", "reference") and (name := re.fullmatch(r"([0-9]+)([A-Za-z]+)", cell)):
        return f"$^{{{name[1]}}}${name[2]}"
    if column == "state" and (state := _STATE.fullmatch(cell)):
        return f"${state[1]}^{state[2]}_{{{state[3]}}}$" + (
            f" ${state[4][1:]}$" if state[4] else ""
        )
    return latex_text(" ".join(cell.split()))
