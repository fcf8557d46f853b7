"""nucjax extrapolate"""

from typing import Annotated

from typer import Argument, Option

import nucjax as nj
from nucjax import pretrained
from nucjax.cli.options import parse_frequencies
from nucjax.cli.terminal import note


def extrapolate(
    files: Annotated[
        list[str] | None,
        Argument(metavar="FILE...", help="CSV with the columns nmax, hw and value, in MeV."),
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(help="diff (the default), exponential or MODEL.npz. Repeat it to compare."),
    ] = None,
    nmax: Annotated[int | None, Option(help="Use the data up to this Nmax.")] = None,
    hw: Annotated[str | None, Option(help="Use these frequencies, such as 16,20,24.")] = None,
    nucleus: Annotated[str | None, Option(help="Pick or name the nucleus, such as 6Li.")] = None,
    example: Annotated[
        bool, Option("--example", help="Use a shipped 4He table whose limit is known.")
    ] = False,
    json: Annotated[bool, Option("--json", help="Print a list of JSON records.")] = False,
    csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Estimate the converged energy from energies at several Nmax and frequencies."""
    if bool(files) == example:
        raise nj.InputError("Give either a FILE or --example.")
    if json and csv:
        raise nj.InputError("Give --json or --csv, not both.")
    from nucjax.cli import output

    result = nj.extrapolate(
        files or pretrained.EXAMPLE,
        model or "default",
        nmax=nmax,
        hw=None if hw is None else parse_frequencies(hw),
        nucleus=nucleus,
    )
    if json or csv:
        print(output.as_json(result) if json else output.as_csv(result))
        note("\n".join(output.frequencies_used(result)))
    else:
        print(output.as_text(result), flush=True)
    if example:
        limit = nj.read_ncsm(pretrained.EXAMPLE)["limit"].iloc[0]
        (note if json or csv else print)(f"\nThe true converged value is {limit:.4f} MeV.")
    for warning in result.warnings:
        note(f"Warning: {warning}")
