"""Print estimates as text, JSON, CSV or LaTeX."""

from collections.abc import Callable, Iterator, Sequence
from json import dumps
from pathlib import Path

from nucjax.cli.terminal import emit, note
from nucjax.estimates import Estimates
from nucjax.table import SERIES, title

_MOST_NAMED = 6


def show(
    result: Estimates, form: str, as_text: Callable[[Estimates], str], interval: int | None = None
) -> None:
    """`interval` is that of the form ``compact``."""
    render = {"text": as_text, "json": _as_json, "csv": _as_csv, "latex": Estimates.to_latex}
    render["compact"] = lambda result: result.to_latex(compact=True, interval=interval)
    emit(render[form](result))
    if form != "text":
        note("\n".join(_caveats(result)))


def warn(warnings: Sequence[str]) -> None:
    if warnings:
        note("\n".join(f"Warning: {warning}" for warning in warnings))


def draw(result: Estimates, path: Path, kind: str | None = None) -> None:
    from nucjax.figures.plot import plot, save_figure  # Matplotlib is slow to import

    save_figure(plot(result, kind), path)
    note(f"Wrote {path}.")


def _caveats(result: Estimates) -> Iterator[str]:
    """What each error bar means, for the formats whose columns have no place for it."""
    table = result.table.assign(meaning=[basis.uncertainty for basis in result.basis])
    for method, rows in table.dropna(subset="value").groupby("method", sort=False):
        for meaning, alike in rows.groupby("meaning", sort=False):
            names = list(dict.fromkeys(map(title, alike.filter(SERIES).to_numpy())))
            if len(names) > _MOST_NAMED:
                names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED} more"]
            which = f" for {', '.join(names)}" if len(alike) < len(rows) else ""
            yield f"The error bar of {method}{which} is {meaning}."


def _as_json(result: Estimates) -> str:
    known = result.table.astype(object).where(result.table.notna(), None)
    return dumps(known.to_dict("records"), indent=2)


def _as_csv(result: Estimates) -> str:
    table = result.table.map(lambda cell: _inert(cell) if isinstance(cell, str) else cell)
    return table.to_csv(index=False, lineterminator="\n").rstrip("\n")


def _inert(label: str) -> str:
    """Keep a spreadsheet from running a label as a formula."""
    return ("'" if label.startswith(("=", "+", "-", "@")) else "") + label
