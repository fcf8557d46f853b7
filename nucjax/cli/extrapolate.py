"""nucjax extrapolate"""

from typing import Annotated, Any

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
        Option(
            help="energy (the default), excitation, the radii rp, rn, rm and rch, skin, the "
            "moments q and mu, or be2. Repeat it for more."
        ),
    ] = None,
    minus: Annotated[
        str | None,
        Option(
            metavar="NUCLEUS",
            help="Subtract this nucleus's value, such as 4He, or a threshold such as 4He+2H.",
        ),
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
    experiment: Annotated[
        bool,
        Option("--experiment", help="Show the measured energy or rch of each ground state."),
    ] = False,
    plot: Plot = None,
    kind: Annotated[
        str | None,
        Option(
            help="The figure: overview (the default), nmax, hw, nuclei, or levels (the default "
            "for excitation)."
        ),
    ] = None,
    json: Json = False,
    csv: Csv = False,
    latex: Latex = False,
    compact: Annotated[
        bool,
        Option("--compact", help="Print a LaTeX table with a row a state and asymmetric errors."),
    ] = False,
    interval: Annotated[
        int | None, Option(help="What the errors of --compact span: 68 (the default) or 95.")
    ] = None,
) -> None:
    """Estimate converged energies, radii or moments from results at several Nmax and hw."""
    if bool(files) == example:
        raise nj.InputError("Give either a FILE or --example.")
    form = chosen_format(json=json, csv=csv, latex=latex and not compact, compact=compact)
    if interval is not None and not (compact and interval in (68, 95)):
        raise nj.InputError("--interval is 68 or 95, and sets the errors of --compact. Give both.")
    if plot:
        check_writable(plot, FIGURE_SUFFIXES)
    if kind is not None:
        if not plot:
            raise nj.InputError("--kind chooses a figure. Name its file too, as in --plot 6Li.pdf.")
        from nucjax.figures.plot import checked_kind

        checked_kind(kind)
    frequencies = parse_frequencies(" ".join(hw)) if hw else None
    from nucjax.cli import extrapolation_text, output, reading_text
    from nucjax.readers.reading import read

    # Only a single observable can say what a column without a heading holds.
    hint = observable[0] if observable and len(set(observable)) == 1 else None
    reading = read(files or pretrained.EXAMPLE, columns, hint)
    difference: dict[str, Any] = {} if minus is None else {"minus": minus}
    try:
        result = nj.extrapolate(
            reading,
            model or "default",
            hw=frequencies,
            observable=observable,
            nmax=nmax,
            nucleus=nucleus,
            state=state,
            **difference,
        )
        if files:
            note(reading_text.as_text(reading))
    finally:
        output.warn(reading.warnings)  # they can explain a refusal
    if experiment:
        from nucjax.measured import with_experiment

        result = with_experiment(result)
    output.show(result, form, extrapolation_text.as_text, interval)
    if form != "text":
        note("\n".join(extrapolation_text.frequencies_used(result)))
    if example:
        limit = reading.table["limit"].iloc[0]
        (emit if form == "text" else note)(f"\nThe true converged value is {limit:.4f} MeV.")
    output.warn(result.warnings[len(reading.warnings) :])
    if plot:
        output.draw(result, plot, kind)
