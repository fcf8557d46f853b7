"""nucjax forecast, nucjax backtest and nucjax plan"""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import nucjax as nj
from nucjax.cli import options
from nucjax.cli.options import checked_outputs, chosen_format
from nucjax.cli.reading import reading_of
from nucjax.cli.terminal import emit

if TYPE_CHECKING:
    from nucjax.readers.reading import Reading
    from nucjax.reporting.estimates import Estimates

Forecasters = Annotated[
    list[str] | None,
    Option(help="default, exponential or the path of a .npz file. Repeat it to compare."),
]


def forecast(
    to: Annotated[int, Option(metavar="NMAX", help="The Nmax of the runs to predict.")],
    files: options.Files = None,
    model: Forecasters = None,
    observable: options.Observables = None,
    minus: options.Minus = None,
    nmax: options.Nmax = None,
    hw: options.Frequencies = None,
    nucleus: options.Nucleus = None,
    state: options.States = None,
    columns: options.Columns = None,
    plot: options.Plot = None,
    json: options.Json = False,
    csv: options.Csv = False,
    latex: options.Latex = False,
) -> None:
    """Predict what runs at a larger Nmax will give."""
    form = checked_outputs(plot, json=json, csv=csv, latex=latex)
    with reading_of(files, columns, observable, hw) as (reading, chosen):
        result = nj.forecast(
            reading,
            to,
            model or "default",
            observable=observable,
            minus=minus,
            nmax=nmax,
            hw=chosen,
            nucleus=nucleus,
            state=state,
        )
    from nucjax.cli import forecast_text

    _show(result, reading, form, forecast_text.of_forecast, plot)


def backtest(
    files: options.Files = None,
    model: Forecasters = None,
    observable: options.Observables = None,
    minus: options.Minus = None,
    nmax: options.Nmax = None,
    hw: options.Frequencies = None,
    nucleus: options.Nucleus = None,
    state: options.States = None,
    columns: options.Columns = None,
    plot: options.Plot = None,
    json: options.Json = False,
    csv: options.Csv = False,
    latex: options.Latex = False,
) -> None:
    """Forecast a table's larger Nmax from its smaller ones, and show how each method did."""
    form = checked_outputs(plot, json=json, csv=csv, latex=latex)
    with reading_of(files, columns, observable, hw) as (reading, chosen):
        result = nj.backtest(
            reading,
            model or None,
            observable=observable,
            minus=minus,
            nmax=nmax,
            hw=chosen,
            nucleus=nucleus,
            state=state,
        )
    from nucjax.cli import forecast_text

    _show(result, reading, form, forecast_text.of_backtest, plot)


def plan(
    files: options.Files = None,
    model: Annotated[str, Option(help="default, or the path of a .npz file like it.")] = "default",
    observable: Annotated[
        list[str] | None,
        Option(help="energy (the default), rp, rn, rm, q, mu or be2. Repeat it for more."),
    ] = None,
    nmax: options.Nmax = None,
    hw: options.Frequencies = None,
    nucleus: options.Nucleus = None,
    state: options.States = None,
    columns: options.Columns = None,
    json: options.Json = False,
    csv: options.Csv = False,
) -> None:
    """Rank the next runs by how much each would narrow the interval, for its cost."""
    form = chosen_format(json=json, csv=csv)
    with (
        reading_of(files, columns, observable, hw) as (reading, chosen),
        warnings.catch_warnings(record=True, action="always", category=nj.InputWarning) as caught,
    ):
        runs = nj.plan(
            reading,
            model,
            observable=observable,
            nmax=nmax,
            hw=chosen,
            nucleus=nucleus,
            state=state,
        )
    from nucjax.cli import forecast_text, output

    emit((output.RECORDS | {"text": forecast_text.of_plan})[form](runs))
    notes = (str(each.message) for each in caught or () if each.category is nj.InputWarning)
    output.warn([text for text in notes if text not in reading.warnings])


def _show(
    result: "Estimates",
    reading: "Reading",
    form: str,
    as_text: Callable[["Estimates"], str],
    plot: Path | None,
) -> None:
    from nucjax.cli import output

    output.show(result, form, as_text)
    output.warn([text for text in result.warnings if text not in reading.warnings])
    if plot:
        output.draw(result, plot)
