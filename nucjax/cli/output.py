"""Print estimates as text, JSON, CSV or LaTeX."""

from collections.abc import Callable, Iterator, Sequence
from json import dumps
from pathlib import Path
from typing import Any

import pandas as pd

from nucjax.cli.terminal import emit, note
from nucjax.reporting.estimates import Estimates
from nucjax.reporting.notation import title_of

_MOST_NAMED = 6


def show(
    result: Estimates, form: str, as_text: Callable[[Estimates], str], interval: int | None = None
) -> None:
    """`interval` is that of the form ``compact``."""
    if form in RECORDS:
        emit(RECORDS[form](result.table))
    elif form == "text":
        emit(as_text(result))
    else:
        emit(result.to_latex(compact=form == "compact", interval=interval))
    if form != "text":
        note("\n".join(_caveats(result)))


def aligned(lines: Sequence[Sequence[str]]) -> Iterator[str]:
    """Cells as the indented lines of a table."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ("  ".join(["", *map(str.ljust, line, widths)]).rstrip() for line in lines)


def warn(warnings: Sequence[str]) -> None:
    if warnings:
        note("\n".join(f"Warning: {warning}" for warning in warnings))


def draw(result: Estimates, path: Path, kind: str | None = None) -> None:
    from nucjax.reporting.figures.plot import plot, save_figure  # Matplotlib is slow to import

    save_figure(plot(result, kind), path)
    note(f"Wrote {path}.")


def _caveats(result: Estimates) -> Iterator[str]:
    """What each error bar means, for the formats whose columns have no place for it."""
    table = result.table.assign(meaning=[basis.uncertainty for basis in result.basis])
    for method, rows in table.dropna(subset="value").groupby("method", sort=False):
        for meaning, alike in rows.groupby("meaning", sort=False):
            names = list(dict.fromkeys(map(_name, alike.itertuples())))
            if len(names) > _MOST_NAMED:
                names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED} more"]
            which = f" for {', '.join(names)}" if len(alike) < len(rows) else ""
            yield f"The error bar of {method}{which} is {meaning}."


def _name(row: Any) -> str:
    return title_of(row) if hasattr(row, "state") else row.nucleus


def _as_json(table: pd.DataFrame) -> str:
    known = table.astype(object).where(table.notna(), None)
    return dumps(known.to_dict("records"), indent=2)


def _as_csv(table: pd.DataFrame) -> str:
    table = table.astype(object).map(lambda cell: _inert(cell) if isinstance(cell, str) else cell)
    return table.to_csv(index=False, lineterminator="\n").rstrip("\n")


def _inert(label: str) -> str:
    """Keep a spreadsheet from running a label as a formula."""
    return ("'" if label.startswith(("=", "+", "-", "@")) else "") + label


RECORDS = {"json": _as_json, "csv": _as_csv}
