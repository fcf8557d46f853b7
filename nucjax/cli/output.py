"""Print estimates as text, JSON, CSV or LaTeX."""

from collections.abc import Callable, Sequence
from json import dumps
from pathlib import Path

import nucjax as nj
from nucjax.cli.terminal import note, printable
from nucjax.estimates import Estimates


def show(result: Estimates, form: str, as_text: Callable[[Estimates], str]) -> None:
    render = {"text": as_text, "json": _as_json, "csv": _as_csv, "latex": Estimates.to_latex}[form]
    print(printable(render(result)), flush=True)


def warn(warnings: Sequence[str]) -> None:
    if warnings:
        note("\n".join(f"Warning: {warning}" for warning in warnings))


def draw(result: Estimates, path: Path) -> None:
    nj.plot(result).savefig(path, dpi=200)
    note(f"Wrote {path}.")


def _as_json(result: Estimates) -> str:
    known = result.table.astype(object).where(result.table.notna(), None)
    return dumps(known.to_dict("records"), indent=2)


def _as_csv(result: Estimates) -> str:
    table = result.table.map(lambda cell: _inert(cell) if isinstance(cell, str) else cell)
    return table.to_csv(index=False, lineterminator="\n").rstrip("\n")


def _inert(label: str) -> str:
    """Keep a spreadsheet from running a label as a formula."""
    return ("'" if label.startswith(("=", "+", "-", "@")) else "") + label
