"""What commands print: results on standard output, and progress and messages on standard error."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from nucjax.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from nucjax.reporting.estimates import Estimates

_SECONDS_BETWEEN_LOG_LINES = 60
_MOST_NAMED = 6


def emit(result: str) -> None:
    """Print a result. If its reader has left, as `head` does, warnings and figures still follow."""
    try:
        if sys.stdout is None:
            raise OSError("it is closed")
        print(printable(result), flush=True)
    except OSError as error:
        discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise InputError(
                f"Cannot write the result to standard output: {error.strerror or error}. "
                "Send it to a file on a disk with room for it."
            ) from error


def note(message: str) -> None:
    try:
        if message and sys.stderr:
            print(printable(message), file=sys.stderr, flush=True)
    except OSError:
        discard(sys.stderr)


def discard(stream: TextIO | None) -> None:
    """Drop what a stream could not take, or Python would try it again as it exits."""
    if stream:
        with suppress(OSError), open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def printable(text: str) -> str:
    """Spell out control characters, so that a label from a file cannot steer the terminal."""
    unprintable = (c for c in set(text) if not (c.isprintable() or c == "\n"))
    return text.translate({ord(c): ascii(c)[1:-1] for c in unprintable})


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback for (done, total). A log file gets a line a minute in place of the bar."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    started = logged = time.monotonic()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(title, total=None)

        def update(done: int, total: int) -> None:
            nonlocal logged
            bar.update(task, completed=done, total=total)
            if not console.is_terminal and time.monotonic() - logged > _SECONDS_BETWEEN_LOG_LINES:
                logged = time.monotonic()
                note(f"{title}: {done / total:.0%} after {(logged - started) / 60:.0f} min")

        yield update


def show(
    result: "Estimates",
    form: str,
    as_text: Callable[["Estimates"], str],
    interval: int | None = None,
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


def draw(result: "Estimates", path: Path, kind: str | None = None) -> None:
    from nucjax.reporting.figures.plot import plot, save_figure  # Matplotlib is slow to import

    save_figure(plot(result, kind), path)
    note(f"Wrote {path}.")


def _caveats(result: "Estimates") -> Iterator[str]:
    """What each error bar means, for the formats whose columns have no place for it."""
    from nucjax.reporting.notation import title_of

    table = result.table.assign(meaning=[basis.uncertainty for basis in result.basis])
    for method, rows in table.dropna(subset="value").groupby("method", sort=False):
        for meaning, alike in rows.groupby("meaning", sort=False):
            every = map(title_of, alike.itertuples()) if "state" in alike else alike["nucleus"]
            names = list(dict.fromkeys(every))
            if len(names) > _MOST_NAMED:
                names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED} more"]
            which = f" for {', '.join(names)}" if len(alike) < len(rows) else ""
            yield f"The error bar of {method}{which} is {meaning}."


def _as_json(table: "pd.DataFrame") -> str:
    known = table.astype(object).where(table.notna(), None)
    return dumps(known.to_dict("records"), indent=2)


def _as_csv(table: "pd.DataFrame") -> str:
    table = table.astype(object).map(lambda cell: _inert(cell) if isinstance(cell, str) else cell)
    return table.to_csv(index=False, lineterminator="\n").rstrip("\n")


def _inert(label: str) -> str:
    """Keep a spreadsheet from running a label as a formula."""
    return ("'" if label.startswith(("=", "+", "-", "@")) else "") + label


RECORDS = {"json": _as_json, "csv": _as_csv}
