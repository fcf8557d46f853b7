"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nucjax import files
from nucjax.errors import InputError

Json = Annotated[bool, Option("--json", help="Print JSON.")]
Csv = Annotated[bool, Option("--csv", help="Print CSV.")]
Latex = Annotated[bool, Option("--latex", help="Print a LaTeX table.")]
Plot = Annotated[
    Path | None, Option(metavar="FIGURE", help="Draw the result, as .png, .pdf or .svg.")
]
_FIGURE_SUFFIXES = (".png", ".pdf", ".svg")


def chosen_format(**flags: bool) -> str:
    """The name of the flag that is set, or else ``text``."""
    first, *others = [name for name, is_set in flags.items() if is_set] or ["text"]
    if others:
        raise InputError(f"Give --{first} or --{others[0]}, not both.")
    return first


def check_writable(path: Path, suffixes: tuple[str, ...]) -> None:
    """Refuse an output path before the work that it would hold."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path}. Name a {' or '.join(suffixes)} file.")
    files.check_writable(path)


def parse_frequencies(text: str) -> list[float]:
    try:
        return [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"--hw {text!r} is not a list of numbers. Write it as 16,20,24.") from None


def checked_outputs(plot: Path | None, **flags: bool) -> str:
    """The `chosen_format`, once the figure is known to be writable."""
    form = chosen_format(**flags)
    if plot:
        check_writable(plot, _FIGURE_SUFFIXES)
    return form
