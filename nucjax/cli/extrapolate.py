"""nucjax extrapolate"""

from typing import Annotated

from typer import Option

import nucjax as nj
from nucjax import pretrained
from nucjax.cli import options
from nucjax.cli.options import (
    FIGURE_SUFFIXES,
    Csv,
    Json,
    Latex,
    Plot,
    check_writable,
    chosen_format,
)
from nucjax.cli.reading import reading_of
from nucjax.cli.terminal import emit, note
from nucjax.models.catalogue import choices


def extrapolate(
    files: options.Files = None,
    model: Annotated[
        list[str] | None,
        Option(help=f"{choices('extrapolation')}. Repeat it to compare."),
    ] = None,
    observable: options.Observables = None,
    minus: options.Minus = None,
    nmax: options.Nmax = None,
    hw: options.Frequencies = None,
    nucleus: options.Nucleus = None,
    state: options.States = None,
    columns: options.Columns = None,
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
        from nucjax.reporting.figures.plot import checked_kind

        checked_kind(kind)
    with reading_of(files or [pretrained.EXAMPLE], columns, observable, hw) as (reading, chosen):
        result = nj.extrapolate(
            reading,
            model or "default",
            observable=observable,
            minus=minus,
            nmax=nmax,
            hw=chosen,
            nucleus=nucleus,
            state=state,
        )
    from nucjax.cli import extrapolation_text, output

    if experiment:
        from nucjax.reporting.measured import with_experiment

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
