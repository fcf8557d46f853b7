"""nucjax radius"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import nucjax as nj
from nucjax.cli.options import Csv, Json, Latex, Plot, checked_outputs

AcceptSurprises = Annotated[
    bool, Option("--accept-surprises", help="Take radii of --data that lie far from the model.")
]


def radius(
    nuclei: Annotated[
        list[str] | None,
        Argument(metavar="NUCLEUS...", help="Such as 52Ca, the chain Ca, Ca48-60 or N=28."),
    ] = None,
    chart: Annotated[
        bool, Option("--all", help="Every nucleus of the mass table in the model's range.")
    ] = False,
    model: Annotated[
        list[str] | None, Option(help="default, pstar, p, formula or MODEL.npz. Repeat to compare.")
    ] = None,
    quantity: Annotated[str, Option(help="radius, staggering, kink or mirror.")] = "radius",
    reference: Annotated[
        str | None, Option(metavar="NUCLEUS", help="Give the change in <r^2> from this nucleus.")
    ] = None,
    data: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Your own radii or shifts, to use at once.")
    ] = None,
    accept_surprises: AcceptSurprises = False,
    measure_next: Annotated[
        float | None,
        Option(metavar="ERROR", help="Rank the nuclei to measure to this error, in fm or fm^2."),
    ] = None,
    plot: Plot = None,
    json: Json = False,
    csv: Csv = False,
    latex: Latex = False,
) -> None:
    """Predict nuclear charge radii, with intervals."""
    if bool(nuclei) == chart:
        raise nj.InputError("Give either a NUCLEUS such as 52Ca, an element, or --all.")
    if measure_next is not None and quantity.lower() != "radius":
        raise nj.InputError("--measure-next ranks radii or isotope shifts. Omit --quantity.")
    form = checked_outputs(plot, json=json, csv=csv, latex=latex)
    from nucjax.cli import output, radius_text

    options: dict[str, Any] = {"model": model or "default", "reference": reference, "data": data}
    options["accept_surprises"] = accept_surprises
    if measure_next is None:
        result = nj.charge_radius(nuclei or "all", quantity=quantity, **options)
    else:
        result = nj.measure_next(nuclei or "all", measure_next, **options)
    output.show(result, form, radius_text.as_text)
    output.warn(result.warnings)
    if plot:
        output.draw(result, plot)
