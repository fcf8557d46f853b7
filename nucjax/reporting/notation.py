"""Estimates in the field's notation, as text, HTML and LaTeX."""

import html
import math
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from nucjax.errors import InputError
from nucjax.nuclide import can_break_up, fragments, parse_nuclide
from nucjax.reporting import latex
from nucjax.reporting.latex import latex_text
from nucjax.table import STATE, title

INTERVALS = (68, 95)

# What tells rows apart, for extrapolations, forecasts and charge radii.
_LABELS = [
    *(*STATE, "level", "observable", "quantity", "reference", "reference_level"),
    *("method", "nmax", "target_nmax", "hw"),
]
_NUMBERS = ("estimate", "95% interval", "total 95% interval", "total", "computed", "measured")
_FLUSH_RIGHT = (*_NUMBERS, "nmax", "target_nmax", "hw", "P(bound)")
_HEADINGS = {
    "nmax": latex.NMAX,
    "target_nmax": f"Target {latex.NMAX}",
    "hw": latex.FREQUENCY,
    "P(bound)": "$P$(bound)",
    "reference_level": "From level",
}
_MOST_ROWS, _MOST_WARNINGS = 60, 20


def with_uncertainty(value: float, sigma: float) -> str:
    """Write ``-32.02(4)``. The uncertainty has two digits where it starts with a 1 or a 2."""
    if sigma == 0:
        return f"{value:.6f}(0)"
    sigma = max(sigma, math.ulp(value))
    return _in_brackets(value, sigma, _decimals(sigma))


def with_interval(value: float, low: float, high: float) -> str:
    """Write ``-32.02^{+0.03}_{-0.05}``, with enough decimals for the shorter side."""
    shorter, longer = sorted([abs(high - value), abs(value - low)])
    # A side that ends at the variational bound can be as short as it likes.
    decimals = _decimals(max(shorter, longer / 10, math.ulp(value))) if longer else 6
    above, below = f"{high - value:+z.{decimals}f}", f"{value - low:+z.{decimals}f}"
    below = below.translate(str.maketrans("+-", "-+"))
    return f"{value:z.{decimals}f}^{{{above}}}_{{{below}}}"


def _decimals(error: float) -> int:
    return max(0, -math.floor(math.log10(error / 2.95)))


def _in_brackets(value: float, error: float, decimals: int) -> str:
    digits = round(error * 10**decimals)
    spread = f"{error:.{decimals}f}" if digits >= 10**decimals else digits
    return f"{value:.{decimals}f}({spread})"


def written(row: pd.Series) -> tuple[str, str]:
    """A row's estimate, and its 95% interval to as many decimals."""
    if pd.isna(row.value):
        return "none", ""
    if pd.isna(row.sigma):
        return f"{row.value:.4f}", ""
    text = with_uncertainty(row.value, row.sigma)
    decimals = len(text.partition("(")[0].partition(".")[2])
    return text, f"{row.low95:.{decimals}f} to {row.high95:.{decimals}f}"


def total_interval(row: Any, level: int) -> str:
    """That with the truncation error, or nothing for a row without one."""
    low, high = (getattr(row, f"total_{end}{level}", math.nan) for end in ("low", "high"))
    if pd.isna(low):
        return ""
    decimals = _decimals(max((row.total_high68 - row.total_low68) / 2, 1e-6))
    return f"{low:z.{decimals}f} to {high:z.{decimals}f}"


def is_unsigned(row: Any) -> bool:
    """Whether only the magnitude of a row's measured value is known."""
    return getattr(row, "measured_signed", None) in (False,)


def as_measured(value: float, error: float, unit: str) -> str:
    """With two digits of its error. Without one, an energy has keV and a radius 0.0001 fm."""
    if pd.isna(value):
        return ""
    if error > 0:
        return _in_brackets(value, error, max(0, 1 - math.floor(math.log10(error))))
    return format(value, {"MeV": ".3f", "fm": ".4f", "fm^2": ".4f"}.get(unit, ".4g"))


def as_percentage(share: float) -> str:
    """No number of draws shows certainty, so it is never 0% or 100%."""
    return "over 99%" if share > 0.99 else "under 1%" if share < 0.01 else f"{share:.0%}"


def state_name(row: Any) -> str:
    """A row's state, with its level where that says more, as in ``gs (1+1)``."""
    level = title([getattr(row, "level", None)])
    return row.state if level in ("", row.state) else f"{row.state} ({level})"


def title_of(row: Any) -> str:
    """What a row is of, as in ``7Be jisp16 gs (3/2-1) energy minus 7Li (3/2-1)``."""
    reference, level = (getattr(row, x, None) for x in ("reference", "reference_level"))
    origin = None
    if isinstance(reference, str):
        origin = f"minus {reference}" + f" ({level})" * isinstance(level, str)
    elif isinstance(level, str):
        origin = f"above {level}"
    return title((row.nucleus, row.interaction, state_name(row), row.observable, origin))


def chance_of_binding(row: pd.Series) -> float:
    """`probability_bound` if the nucleus can break up into its reference, as a mirror cannot."""
    share = getattr(row, "probability_bound", math.nan)
    if pd.isna(share) or not isinstance(row.nucleus, str):
        return math.nan
    is_threshold = can_break_up(parse_nuclide(row.nucleus), fragments(row.reference))
    return share if is_threshold else math.nan


def at_largest_nmax(table: pd.DataFrame) -> pd.DataFrame:
    """Each series and method at its largest Nmax with an estimate, or else at its largest."""
    if "nmax" not in table:
        return table
    keys = [table[name] for name in _LABELS if name in table and name not in ("nmax", "hw")]
    answered, every = (
        sizes.groupby(keys, dropna=False).transform("max")
        for sizes in (table["nmax"].where(table["value"].notna()), table["nmax"])
    )
    return table[table["nmax"] == answered.fillna(every)]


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
    rows = [[_latex_cell(*each) for each in row.items()] for _, row in cells.iterrows()]
    sides = "".join("r" if name in _FLUSH_RIGHT else "l" for name in cells)
    return latex.tabular(sides, [list(map(_heading, cells))], rows)


def as_compact_latex(table: pd.DataFrame, interval: int, truncation: float | None) -> str:
    """A row for each state at its largest Nmax, and a column for each observable and method."""
    if interval not in INTERVALS:
        raise InputError(f"There is no {interval}% interval. Choose 68 or 95.")
    table = at_largest_nmax(table).reset_index(drop=True)
    cells = _for_reading(table)
    # What all rows share belongs in the caption.
    shared = [x for x in ("interaction", "method") if x in cells and cells[x].nunique() == 1]
    across = ("observable", "quantity", "method", "nmax", *shared)
    labels = [name for name in _LABELS if name in cells and name not in across]
    # A state's energy has no level to start from, and shares its row with its excitation energy.
    keys = [name for name in labels if name != "reference_level"]
    cells["row"] = cells.groupby(keys, sort=False).ngroup()
    cells["heading"] = list(map(_quantity, table.itertuples()))
    for name, prefix in (("estimate", ""), ("total", "total_")):
        ends = table.reindex(columns=["value", f"{prefix}low{interval}", f"{prefix}high{interval}"])
        cells[name] = ["" if any(pd.isna(x)) else with_interval(*x) for x in ends.to_numpy()]
    by_row = cells.groupby("row")
    columns = [
        (_heading(name), "", [_latex_cell(name, cell) for cell in by_row[name].max()])
        for name in labels
    ]
    in_order = []
    for heading, quantity in cells.groupby("heading", sort=False):
        parts = []
        for method, own in quantity.groupby("method", sort=False):
            parts.append(("" if "method" in shared else latex_text(method), "estimate", own))
            parts.append(("total", "total", own))
            parts.append((_heading("P(bound)"), "P(bound)", own))
            in_order.append(own)
        parts += [(name, name, quantity) for name in ("computed", "measured")]
        parts = [(x, y, own) for x, y, own in parts if y == "estimate" or any(own.get(y, ()))]
        for subheading, name, rows in parts:
            values = rows.groupby("row")[name].first().reindex(by_row.groups, fill_value="")
            cells_below = [_latex_cell(name, x) for x in values]
            columns.append((heading, subheading or name * (len(parts) > 1), cells_below))
    if "nmax" in cells:
        sizes = pd.concat(in_order).groupby("row")["nmax"].agg(_one_or_each)
        columns.insert(len(labels), (latex.NMAX, "", list(sizes)))
    headings, subheadings, body = zip(*columns, strict=True)
    header = [latex.spanning(headings), *[subheadings] * any(subheadings)]
    sides = "l" * len(labels) + "c" * (len(columns) - len(labels))
    note = "".join(f" The {x} is {latex_text(title([cells[x].iloc[0]]))}." for x in shared)
    if truncation:
        note = f" The total includes the truncation error at Q = {truncation:g}.{note}"
    note = f"The errors span the {interval}% interval.{note}"
    return latex.tabular(sides, header, zip(*body, strict=True), note, is_tall=True)


def _one_or_each(sizes: Iterable[str]) -> str:
    return "/".join(sizes) if len(set(sizes)) > 1 else next(iter(sizes))


def _quantity(row: pd.Series) -> str:
    symbol = latex.symbol(row.observable if hasattr(row, "observable") else row.quantity)
    if isinstance(getattr(row, "reference", None), str):
        is_shift = row.unit == "fm^2" and hasattr(row, "quantity")
        symbol = latex.SHIFT if is_shift else latex.change_in(symbol)
    return latex.with_unit(symbol, row.unit)


def _for_reading(table: pd.DataFrame) -> pd.DataFrame:
    labels = table.filter(_LABELS).replace({"quantity": {"radius": None}})  # it goes unsaid
    if "level" in labels and not (labels["level"].fillna(labels["state"]) != labels["state"]).any():
        labels = labels.drop(columns="level")  # the states are named by them
    labels = labels.dropna(axis=1, how="all").map(_label)
    rows = list(table.itertuples())
    numbers = pd.DataFrame(map(written, rows), table.index, list(_NUMBERS[:2]))
    beside = {
        "total 95% interval": [total_interval(row, 95) for row in rows],
        "P(bound)": [_label(chance_of_binding(row), is_share=True) for row in rows],
    }
    if "computed" in table:
        beside["computed"] = ["" if pd.isna(x) else f"{x:.4f}" for x in table["computed"]]
    if "measured" in table:
        beside["measured"] = list(map(_measured, rows))
    numbers = numbers.assign(**{name: cells for name, cells in beside.items() if any(cells)})
    return pd.concat([labels, numbers, table["unit"]], axis=1)


def _measured(row: Any) -> str:
    text = as_measured(row.measured, row.measured_error, row.unit)
    return f"|{text.removeprefix('-')}|" if is_unsigned(row) else text


def _label(cell: str | float, is_share: bool = False) -> str:
    if isinstance(cell, str):
        return cell
    return "" if pd.isna(cell) else as_percentage(cell) if is_share else f"{cell:g}"


def _heading(column: str) -> str:
    return _HEADINGS.get(column) or latex_text(column.capitalize())


def _latex_cell(column: str, cell: str) -> str:
    if column in _NUMBERS:
        return "--" if cell in ("none", "") else "$" + cell.replace(" to ", "$ to $") + "$"
    typeset = {"observable": latex.symbol, "unit": latex.unit}
    typeset |= dict.fromkeys(["state", "level", "reference_level"], latex.state)
    typeset |= dict.fromkeys(["nucleus", "reference"], latex.nuclei)
    return typeset[column](title([cell])) if column in typeset else latex_text(title([cell]))
