"""nucjax extrapolate, forecast, backtest and plan"""

import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import nucjax as nj
from nucjax import pretrained
from nucjax.cli import output
from nucjax.cli.options import Csv, Json, Latex, Plot, checked_outputs, chosen_format
from nucjax.cli.reading import reading_of
from nucjax.models.catalogue import choices

if TYPE_CHECKING:
    from nucjax.readers.reading import Reading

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
        "and mu, or the strengths be2, bm1 and bgt. Repeat it for more."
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
Forecasters = Annotated[
    list[str] | None,
    Option(help="default, exponential or the path of a .npz file. Repeat it to compare."),
]


def extrapolate(
    files: Files = None,
    model: Annotated[
        list[str] | None,
        Option(help=f"{choices('extrapolation')}. Repeat it to compare."),
    ] = None,
    observable: Observables = None,
    minus: Minus = None,
    nmax: Nmax = None,
    hw: Frequencies = None,
    nucleus: Nucleus = None,
    state: States = None,
    columns: Columns = None,
    truncation: Annotated[
        float | None,
        Option(
            metavar="Q",
            help="Add the error of each chiral order, with this expansion parameter, such as 0.3.",
        ),
    ] = None,
    example: Annotated[
        bool, Option("--example", help="Use a shipped 4He table whose limit is known.")
    ] = False,
    experiment: Annotated[
        bool,
        Option("--experiment", help="Show the measured energies, radii, moments and strengths."),
    ] = False,
    measured: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="Your own measured values for --experiment, with the columns nucleus, level, "
            "observable, value and error.",
        ),
    ] = None,
    plot: Plot = None,
    kind: Annotated[
        str | None,
        Option(
            help="The figure: overview (the default), nmax, hw, nuclei, levels (the default for "
            "excitation), or orders (the default with --truncation)."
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
    form = checked_outputs(plot, json=json, csv=csv, latex=latex and not compact, compact=compact)
    if interval is not None and not (compact and interval in (68, 95)):
        raise nj.InputError("--interval is 68 or 95, and sets the errors of --compact. Give both.")
    if kind is not None:
        if not plot:
            raise nj.InputError("--kind chooses a figure. Name its file too, as in --plot 6Li.pdf.")
        from nucjax.reporting.figures.plot import checked_kind

        if checked_kind(kind) == "orders" and truncation is None:
            raise nj.InputError("--kind orders shows truncation errors. Add --truncation 0.3.")
    work = partial(nj.extrapolate, model=model or "default", minus=minus, truncation=truncation)
    sources: Sequence[str | Path] = files or [pretrained.EXAMPLE]
    reading, result = _run(work, sources, observable, nmax, hw, nucleus, state, columns)
    from nucjax.cli import ncsm_text

    result = nj.with_experiment(result, measured) if experiment or measured else result
    output.show(result, form, ncsm_text.of_extrapolation, interval)
    if form != "text":
        output.note("\n".join(ncsm_text.frequencies_used(result)))
    if example:
        limit = reading.table["limit"].iloc[0]
        say = output.emit if form == "text" else output.note
        say(f"\nThe true converged value is {limit:.4f} MeV.")
    _warn(result.warnings, reading)
    if plot:
        output.draw(result, plot, kind)


def forecast(
    to: Annotated[int, Option(metavar="NMAX", help="The Nmax of the runs to predict.")],
    files: Files = None,
    model: Forecasters = None,
    observable: Observables = None,
    minus: Minus = None,
    nmax: Nmax = None,
    hw: Frequencies = None,
    nucleus: Nucleus = None,
    state: States = None,
    columns: Columns = None,
    plot: Plot = None,
    json: Json = False,
    csv: Csv = False,
    latex: Latex = False,
) -> None:
    """Predict what runs at a larger Nmax will give."""
    form = checked_outputs(plot, json=json, csv=csv, latex=latex)
    work = partial(nj.forecast, to=to, model=model or "default", minus=minus)
    reading, result = _run(work, files, observable, nmax, hw, nucleus, state, columns)
    from nucjax.cli import ncsm_text

    output.show(result, form, ncsm_text.of_forecast)
    _warn(result.warnings, reading)
    if plot:
        output.draw(result, plot)


def backtest(
    files: Files = None,
    model: Forecasters = None,
    observable: Observables = None,
    minus: Minus = None,
    nmax: Nmax = None,
    hw: Frequencies = None,
    nucleus: Nucleus = None,
    state: States = None,
    columns: Columns = None,
    plot: Plot = None,
    json: Json = False,
    csv: Csv = False,
    latex: Latex = False,
) -> None:
    """Forecast a table's larger Nmax from its smaller ones, and show how each method did."""
    form = checked_outputs(plot, json=json, csv=csv, latex=latex)
    work = partial(nj.backtest, model=model or None, minus=minus)
    reading, result = _run(work, files, observable, nmax, hw, nucleus, state, columns)
    from nucjax.cli import ncsm_text

    output.show(result, form, ncsm_text.of_backtest)
    _warn(result.warnings, reading)
    if plot:
        output.draw(result, plot)


def plan(
    files: Files = None,
    model: Annotated[str, Option(help="default, or the path of a .npz file like it.")] = "default",
    observable: Annotated[
        list[str] | None,
        Option(
            help="energy (the default), rp, rn, rm, q, mu, be2, bm1 or bgt. Repeat it for more."
        ),
    ] = None,
    nmax: Nmax = None,
    hw: Frequencies = None,
    nucleus: Nucleus = None,
    state: States = None,
    columns: Columns = None,
    json: Json = False,
    csv: Csv = False,
) -> None:
    """Rank the next runs by how much each would narrow the interval, for its cost."""
    form = chosen_format(json=json, csv=csv)
    with warnings.catch_warnings(record=True, action="always", category=nj.InputWarning) as caught:
        work = partial(nj.plan, model=model)
        reading, runs = _run(work, files, observable, nmax, hw, nucleus, state, columns)
    from nucjax.cli import ncsm_text

    output.emit((output.RECORDS | {"text": ncsm_text.of_plan})[form](runs))
    _warn((str(x.message) for x in caught or () if x.category is nj.InputWarning), reading)


def _run(
    work: Callable[..., Any],
    files: Sequence[str | Path] | None,
    observable: Observables,
    nmax: Nmax,
    hw: Frequencies,
    nucleus: Nucleus,
    state: States,
    columns: Columns,
) -> tuple["Reading", Any]:
    """Read the files, and do the `work` on the chosen part of them."""
    with reading_of(files, columns, observable, hw) as (reading, frequencies):
        return reading, work(
            reading, observable=observable, nmax=nmax, hw=frequencies, nucleus=nucleus, state=state
        )


def _warn(texts: Iterable[str], reading: "Reading") -> None:
    """The reader's own warnings have been shown."""
    output.warn([text for text in texts if text not in reading.warnings])
