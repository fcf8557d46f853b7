"""Results on standard output, and progress and messages on standard error."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from nucjax.errors import InputError

_SECONDS_BETWEEN_LOG_LINES = 60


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
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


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
