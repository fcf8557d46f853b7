"""nucjax radius"""

from math import isfinite, isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import nucjax as nj
from nucjax.cli import output
from nucjax.cli.options import Csv, Json, Latex, Plot, checked_outputs

if TYPE_CHECKING:
    from nucjax.reporting.estimates import Estimates

_SECONDS = {"y": 365.2422 * 86400, "d": 86400, "h": 3600, "min": 60, "s": 1}
_SECONDS |= {"ms": 1e-3, "us": 1e-6, "ns": 1e-9}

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
        list[str] | None,
        Option(help="default, pstar, hfb24, MODEL.npz or any of `nucjax info`. Repeat to compare."),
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
    options: dict[str, Any] = {"model": model or "default", "reference": reference, "data": data}
    options["accept_surprises"] = accept_surprises
    if measure_next is None:
        result = nj.charge_radius(nuclei or "all", quantity=quantity, **options)
    else:
        result = nj.measure_next(nuclei or "all", measure_next, **options)
    output.show(result, form, _as_text)
    output.warn(result.warnings)
    if plot:
        output.draw(result, plot)


def _as_text(result: "Estimates") -> str:
    """One model with its intervals, or several side by side."""
    from nucjax.radii.selection import TITLES

    table, first = result.table, result.table.iloc[0]
    bars = dict(zip(table["method"], (basis.uncertainty for basis in result.basis), strict=True))
    is_shift = isinstance(first.reference, str)
    title = f"delta<r^2> from {first.reference}" if is_shift else TITLES[first.quantity]
    # The model that reaches the most nuclei has them in the order that was asked for.
    sizes = table.groupby("method")["method"].transform("size")
    by_size = table.loc[sizes.sort_values(ascending=False, kind="stable").index]
    rows = table if len(bars) == 1 else by_size.drop_duplicates("nucleus")
    marks = rows["deformation_source"].map({"FRDM1995": "*"}).fillna("")
    columns = {"nucleus": list(rows["nucleus"] + marks)}
    if len(bars) == 1:
        columns["prediction"] = list(map(_prediction, rows.itertuples()))
        columns["95% interval"] = [
            "" if isnan(x.low95) else f"{x.low95:.4f} to {x.high95:.4f}" for x in rows.itertuples()
        ]
    else:
        for method, own in table.groupby("method", sort=False):
            cells = {row.nucleus: _prediction(row) for row in own.itertuples()}
            columns[method] = [cells.get(nucleus, "") for nucleus in rows["nucleus"]]
    for name in ("alone", "together"):
        columns[name] = [f"{share:.1%}" for share in rows.get(f"narrowing_{name}", [])]
    if "half_life" in rows:
        columns["spin"] = list(rows["spin"].fillna(""))
        columns["half-life"] = list(map(_half_life, rows["half_life"]))
    columns["measured"] = list(map(_measured, rows.itertuples()))
    pulls = table.dropna(subset="pull").groupby("nucleus")["pull"]
    written = pulls.apply(lambda each: " ".join(f"{pull:+.1f}" for pull in each))
    columns["pull"] = [written.get(nucleus, "") for nucleus in rows["nucleus"]]
    columns["source"] = list(rows["measured_source"].fillna(""))
    columns["published"] = list(rows["published"].fillna(""))

    lines = [f"{title} in {first.unit}" + f" (model: {first.method})" * (len(bars) == 1), ""]
    lines += [*_aligned({name: cells for name, cells in columns.items() if any(cells)}), ""]
    meanings: dict[str, list[str]] = {}
    for method in table.dropna(subset="value")["method"].unique():
        meanings.setdefault(bars[method], []).append(method)
    for meaning, methods in meanings.items():
        owner = f"of {', '.join(methods)} " * (len(bars) > 1)
        lines.append(f"  The error bar {owner}is {meaning}.")
    if columns["alone"]:
        lines += [
            "  Each nucleus is the best one to measure after those above it. It narrows the rms",
            "  error bar of the region by 'alone', and with those above it by 'together'.",
        ]
    if len(written):
        lines.append("  A pull is your value less the prediction without your rows, in errors.")
    if any(columns["published"]):
        lines.append("  'published' names a radius or isotope shift that gives no value here.")
    if rows["measured"].isna().any():
        lines.append("  The table lacks many results since 2013: a blank need not be unmeasured.")
    if any(marks):
        lines.append("  * Deformation from the older model, FRDM1995.")
    return "\n".join(lines).rstrip()


def _aligned(columns: dict[str, list[str]]) -> list[str]:
    widths = [max(map(len, [name, *cells])) for name, cells in columns.items()]
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return [f"  {'   '.join(map(str.ljust, row, widths))}".rstrip() for row in rows]


def _prediction(row: Any) -> str:
    from nucjax.reporting.notation import with_uncertainty

    if isnan(row.sigma):
        return "" if isnan(row.value) else f"{row.value:.4f}"
    return with_uncertainty(row.value, row.sigma) if row.sigma else "0"


def _half_life(seconds: float) -> str:
    if not isfinite(seconds):
        return "not measured" if isnan(seconds) else "stable"
    unit = next((unit for unit, size in _SECONDS.items() if seconds >= size), "ns")
    return f"{seconds / _SECONDS[unit]:.3g} {unit}"


def _measured(row: Any) -> str:
    if isnan(row.measured):
        return ""
    error = "" if isnan(row.measured_error) else f"({max(row.measured_error * 1e4, 1):.0f})"
    return f"{row.measured:.4f}{error}"
