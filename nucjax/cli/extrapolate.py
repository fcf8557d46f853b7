"""nucjax extrapolate"""

from typing import Annotated

from typer import Argument, Option

import nucjax as nj
from nucjax import pretrained
from nucjax.cli.options import (
    FIGURE_SUFFIXES,
    Csv,
    Json,
    Latex,
    Plot,
    check_writable,
    chosen_format,
    parse_frequencies,
)
from nucjax.cli.terminal import emit, note
from nucjax.models import choices


def extrapolate(
    files: Annotated[
        list[str] | None,
        Argument(
            metavar="FILE...",
            help="Tables (CSV, text, xlsx), results of MFDn, BIGSTICK or KSHELL, or folders of "
            "them. Use - for standard input.",
        ),
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(help=f"{choices('extrapolation')}. Repeat it to compare."),
    ] = None,
    observable: Annotated[
        list[str] | None,
        Option(help="energy (the default), excitation, rp, rn or rm. Repeat it for more."),
    ] = None,
    nmax: Annotated[int | None, Option(help="Use the data up to this Nmax.")] = None,
    hw: Annotated[list[str] | None, Option(help="Use these frequencies, such as 16,20,24.")] = None,
    nucleus: Annotated[str | None, Option(help="Pick or name the nucleus, such as 6Li.")] = None,
    state: Annotated[
        list[str] | None, Option(help="Pick a state, such as gs or 3+1. Repeat it for more.")
    ] = None,
    columns: Annotated[
        str | None,
        Option(
            help="Name a table's columns in order, such as hw,nmax,_,energy, where _ skips one."
        ),
    ] = None,
    example: Annotated[
        bool, Option("--example", help="Use a shipped 4He table whose limit is known.")
    ] = False,
    plot: Plot = None,
    json: Json = False,
    csv: Csv = False,
    latex: Latex = False,
) -> None:
    """Estimate a converged energy or radius from results at several Nmax and frequencies."""
    if bool(files) == example:
        raise nj.InputError("Give either a FILE or --example.")
    form = chosen_format(json=json, csv=csv, latex=latex)
    if plot:
        check_writable(plot, FIGURE_SUFFIXES)
    frequencies = parse_frequencies(" ".join(hw)) if hw else None
    from nucjax.cli import extrapolation_text, output, reading_text
    from nucjax.readers.reading import read

    # Only a single observable can say what a column without a heading holds.
    hint = observable[0] if observable and len(set(observable)) == 1 else None
    reading = read(files or pretrained.EXAMPLE, columns, hint)
    try:
        result = nj.extrapolate(
            reading,
            model or "default",
            hw=frequencies,
            observable=observable,
            nmax=nmax,
            nucleus=nucleus,
            state=state,
        )
        if files:
            note(reading_text.as_text(reading))
    finally:
        output.warn(reading.warnings)  # they can explain a refusal
    output.show(result, form, extrapolation_text.as_text)
    if form != "text":
        note("\n".join(extrapolation_text.frequencies_used(result)))
    if example:
        limit = reading.table["limit"].iloc[0]
        (emit if form == "text" else note)(f"\nThe true converged value is {limit:.4f} MeV.")
    output.warn(result.warnings[len(reading.warnings) :])
    if plot:
        output.draw(result, plot)
