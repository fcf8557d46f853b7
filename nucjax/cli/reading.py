"""Read the files of a command that takes NCSM results."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from nucjax import pretrained
from nucjax.cli.options import parse_frequencies
from nucjax.cli.output import note, warn
from nucjax.errors import InputError

if TYPE_CHECKING:
    from nucjax.readers.reading import Reading


@contextmanager
def reading_of(
    files: Sequence[str | Path] | None,
    columns: str | None,
    observable: list[str] | None,
    hw: list[str] | None,
) -> Iterator[tuple["Reading", list[float] | None]]:
    """The reading and the chosen frequencies. What was read is told once the work has succeeded."""
    if not files:
        raise InputError("Give a FILE of results, or a folder of them.")
    frequencies = parse_frequencies(" ".join(hw)) if hw else None
    from nucjax.cli import reading_text
    from nucjax.ncsm.request import hint_of
    from nucjax.readers.reading import read

    reading = read(files, columns, hint_of(observable or []))
    try:
        yield reading, frequencies
        if files != [pretrained.EXAMPLE]:
            note(reading_text.as_text(reading))
    finally:
        warn(reading.warnings)  # they can explain a refusal
