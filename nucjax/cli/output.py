"""Print estimates as text, JSON or CSV."""

from collections.abc import Callable
from json import dumps
from pathlib import Path

import nucjax as nj
from nucjax.cli.terminal import note, printable
from nucjax.estimates import Estimates


def show(result: Estimates, json: bool, csv: bool, as_text: Callable[[Estimates], str]) -> None:
    render = _as_json if json else _as_csv if csv else as_text
    print(printable(render(result)), flush=True)


def warn(result: Estimates) -> None:
    for warning in result.warnings:
        note(f"Warning: {warning}")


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
