"""nucjax extrapolate"""

from typing import Annotated

from typer import Argument, Option

import nucjax as nj
from nucjax import pretrained
from nucjax.cli.options import (
    FIGURE_SUFFIXES,
    Csv,
    Json,
    Plot,
    check_format,
    check_writable,
    parse_frequencies,
)
from nucjax.cli.terminal import note


def extrapolate(
    files: Annotated[
        list[str] | None,
        Argument(metavar="FILE...", help="CSV with the columns nmax, hw and value."),
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(
            help="default, diff, abs, abs-per-nucleon, exponential, infrared or MODEL.npz. "
            "Repeat it to compare."
        ),
    ] = None,
    observable: Annotated[
        str | None, Option(help="energy (the default), excitation, rp, rn or rm.")
    ] = None,
    nmax: Annotated[int | None, Option(help="Use the data up to this Nmax.")] = None,
    hw: Annotated[str | None, Option(help="Use these frequencies, such as 16,20,24.")] = None,
    nucleus: Annotated[str | None, Option(help="Pick or name the nucleus, such as 6Li.")] = None,
    example: Annotated[
        bool, Option("--example", help="Use a shipped 4He table whose limit is known.")
    ] = False,
    plot: Plot = None,
    json: Json = False,
    csv: Csv = False,
) -> None:
    """Estimate a converged energy or radius from results at several Nmax and frequencies."""
    if bool(files) == example:
        raise nj.InputError("Give either a FILE or --example.")
    check_format(json, csv)
    if plot:
        check_writable(plot, FIGURE_SUFFIXES)
    from nucjax.cli import extrapolation_text, output

    result = nj.extrapolate(
        files or pretrained.EXAMPLE,
        model or "default",
        observable=observable,
        nmax=nmax,
        hw=None if hw is None else parse_frequencies(hw),
        nucleus=nucleus,
    )
    output.show(result, json, csv, extrapolation_text.as_text)
    if json or csv:
        note("\n".join(extrapolation_text.frequencies_used(result)))
    if example:
        limit = nj.read_ncsm(pretrained.EXAMPLE)["limit"].iloc[0]
        (note if json or csv else print)(f"\nThe true converged value is {limit:.4f} MeV.")
    output.warn(result)
    if plot:
        output.draw(result, plot)
