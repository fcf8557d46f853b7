"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nucjax import files
from nucjax.errors import InputError

Json = Annotated[bool, Option("--json", help="Print JSON.")]
Csv = Annotated[bool, Option("--csv", help="Print CSV.")]
Latex = Annotated[bool, Option("--latex", help="Print a LaTeX table.")]
Plot = Annotated[
    Path | None, Option(metavar="FIGURE", help="Draw the result, as .png, .pdf or .svg.")
]
Files = Annotated[
    list[str] | None,
    Argument(
        metavar="FILE...",
        help="Tables (CSV, text, xlsx), results of MFDn, BIGSTICK or KSHELL, or folders of them. "
        "Use - for standard input.",
    ),
]
Observables = Annotated[
    list[str] | None,
    Option(
        help="energy (the default), excitation, the radii rp, rn, rm and rch, skin, the moments q "
        "and mu, or be2. Repeat it for more."
    ),
]
Minus = Annotated[
    str | None,
    Option(
        metavar="NUCLEUS",
        help="Subtract this nucleus's value, such as 4He, or a threshold such as 4He+2H.",
    ),
]
Nmax = Annotated[int | None, Option(help="Use the data up to this Nmax.")]
Frequencies = Annotated[list[str] | None, Option(help="Use these frequencies, such as 16,20,24.")]
Nucleus = Annotated[str | None, Option(help="Pick or name the nucleus, such as 6Li.")]
States = Annotated[
    list[str] | None, Option(help="Pick a state or level, such as gs or 3+1. Repeat it for more.")
]
Columns = Annotated[
    str | None,
    Option(help="Name a table's columns in order, such as hw,nmax,_,energy, where _ skips one."),
]
FIGURE_SUFFIXES = (".png", ".pdf", ".svg")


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
        check_writable(plot, FIGURE_SUFFIXES)
    return form
