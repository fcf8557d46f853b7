"""Progress and messages, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

_SECONDS_BETWEEN_LOG_LINES = 60


def note(message: str) -> None:
    print(printable(message), file=sys.stderr)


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
