"""nucjax radius"""

from typing import Annotated

from typer import Argument, Option

import nucjax as nj
from nucjax.cli.options import (
    FIGURE_SUFFIXES,
    Csv,
    Json,
    Latex,
    Plot,
    check_writable,
    chosen_format,
)


def radius(
    nuclei: Annotated[
        list[str] | None,
        Argument(metavar="NUCLEUS...", help="Such as 52Ca, or an element for its whole chain."),
    ] = None,
    chart: Annotated[
        bool, Option("--all", help="Every nucleus of the mass table in the model's range.")
    ] = False,
    model: Annotated[str, Option(help="default, pstar, p, formula or MODEL.npz.")] = "default",
    reference: Annotated[
        str | None, Option(metavar="NUCLEUS", help="Give the change in <r^2> from this nucleus.")
    ] = None,
    plot: Plot = None,
    json: Json = False,
    csv: Csv = False,
    latex: Latex = False,
) -> None:
    """Predict nuclear charge radii, with intervals."""
    if bool(nuclei) == chart:
        raise nj.InputError("Give either a NUCLEUS such as 52Ca, an element, or --all.")
    form = chosen_format(json=json, csv=csv, latex=latex)
    if plot:
        check_writable(plot, FIGURE_SUFFIXES)
    from nucjax.cli import output, radius_text

    result = nj.charge_radius(nuclei or "all", model, reference=reference)
    output.show(result, form, radius_text.as_text)
    output.warn(result.warnings)
    if plot:
        output.draw(result, plot)
