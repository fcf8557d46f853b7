"""From results in finite spaces to estimates of the converged value."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import pandas as pd

from nucjax.errors import InputError
from nucjax.estimates import Basis, Collector, Estimates
from nucjax.ncsm import checks, excitation, selection
from nucjax.ncsm.method import Answer, Method, is_impossible
from nucjax.ncsm.registry import Model, find_method
from nucjax.ncsm.series import Series, split_series
from nucjax.readers.reading import Reading, Source, read
from nucjax.table import OBSERVABLES, SERIES

Result = TypeVar("Result")


def extrapolate(
    table: Source | Iterable[Source] | Reading,
    model: Model | Sequence[Model] = "default",
    *,
    observable: str | None = None,
    nmax: int | None = None,
    hw: float | Sequence[float] | None = None,
    nucleus: str | tuple[int, int] | None = None,
    state: str | Sequence[str] | None = None,
    columns: str | Sequence[str] | None = None,
) -> Estimates:
    """Estimate the converged energy or radius of each state.

    Args:
        table: Whatever `read_ncsm` takes.
        model: ``default``, ``diff``, ``abs``, ``abs-per-nucleon``, ``exponential``, ``infrared``
            or a model file, or several of them.
        observable: ``energy``, ``excitation``, ``rp``, ``rn`` or ``rm``. By default the energies,
            or the radii of a table that has nothing else.
        nmax: Use the data up to this Nmax.
        hw: Use these frequencies, in place of a few around the lowest energy.
        nucleus: Take this nucleus from the table, or name that of a table without one.
        state: Take these states, such as ``gs`` or ``3+1``.
        columns: As for `read_ncsm`.

    Returns:
        A row for each state, model and usable largest Nmax. For an energy, `bound` is the lowest
        in the table up to that Nmax. Where some states can be used, the others are left out with a
        warning.
    """
    observable = observable and observable.lower()
    if observable not in (None, "excitation", *OBSERVABLES):
        raise InputError(
            f"The observable {observable!r} is unknown. "
            f"Choose {', '.join(OBSERVABLES)} or excitation."
        )
    reading = table if isinstance(table, Reading) else read(table, columns, observable)
    data = reading.table if nucleus is None else selection.of_nucleus(reading.table, nucleus)
    refusals, warnings = checks.not_variational(data), list(reading.warnings)
    if observable or "energy" in data["observable"].unique():
        wanted = observable if observable and observable in OBSERVABLES else "energy"
        data = selection.with_labels(data, "observable", [wanted])
    data = data if nmax is None else selection.up_to(data, nmax)
    methods = _methods(model, has_radii=(data["observable"] != "energy").any())

    def prepared(series: Series) -> Series:
        if series.hamiltonian in refusals:
            raise refusals[series.hamiltonian]
        checks.check_series(series)
        series = series if hw is None else selection.at_frequencies(series, hw)
        warnings.extend(checks.missing_points(series))
        return series

    states = [state] if isinstance(state, str) else state
    chosen = selection.with_labels(data, "state", states) if states else data
    usable = [x for _, x in _where_possible(prepared, split_series(chosen), warnings)]
    if observable == "excitation":
        usable, grounds = excitation.with_ground_states(usable, split_series(data))
        warnings += [
            f"{lowest.name} is the lowest state, and none is labelled gs, so excitation energies "
            "count from it."
            for lowest in grounds.values()
            if lowest.labels["state"] != "gs"
        ]
        methods = [excitation.Excitation(method, grounds, prepared) for method in methods]
        chosen = pd.concat(excitation.computed(x, grounds[x.hamiltonian]) for x in usable)
    result = _estimates(usable, methods, observable, hw is not None, warnings)
    return replace(result, data=chosen.drop(columns=["file", "place"]))


def _methods(model: Model | Sequence[Model], has_radii: bool) -> list[Method]:
    names = [model] if isinstance(model, Model) else model
    methods = list({method.name: method for method in map(find_method, names)}.values())
    if not methods:
        raise InputError("No model was given. Name default, another model or a model file.")
    for method in methods:
        if has_radii and not method.takes_radii:
            raise InputError(
                f"{method.name} takes energies alone. Use the default model for radii."
            )
    return methods


def _where_possible(
    work: Callable[[Series], Result], states: Iterable[Series], warnings: list[str]
) -> Iterator[tuple[Series, Result]]:
    """A state that is refused becomes a warning, unless every state is."""
    refusals, succeeded = [], False
    for series in states:
        try:
            result = work(series)
        except InputError as error:
            refusals.append(error)
            warnings.append(f"Left out: {error}")
        else:
            succeeded = True
            yield series, result
    if not succeeded:
        raise refusals[0]


def _estimates(
    states: list[Series],
    methods: list[Method],
    observable: str | None,
    keep_frequencies: bool,
    warnings: list[str],
) -> Estimates:
    collector = Collector(most_rows=len(methods) * sum(len(series.grid) for series in states))
    for method in methods:
        work = partial(method, keep_frequencies=keep_frequencies)
        for series, answers in _where_possible(work, states, warnings):
            unit = "MeV" if series.labels["observable"] == "energy" else "fm"
            labels = series.labels | ({"observable": observable} if observable else {})
            uncertainty = method.uncertainty(labels)
            for answer in answers:
                bound = math.nan if observable == "excitation" else series.bounds[answer.nmax]
                place = {"nmax": answer.nmax, "bound": bound, "method": method.name, "unit": unit}
                basis = Basis(uncertainty, answer.frequencies, answer.skewed)
                collector.add(labels | place, answer.draws, basis)
                warnings += [
                    f"{series.name}, {method.name} at Nmax {answer.nmax}: {doubt}."
                    for doubt in _doubts(answer, bound)
                ]
    places = {
        (*series.hamiltonian, series.labels["state"]): index for index, series in enumerate(states)
    }
    result = collector.estimates(warnings, order=lambda row: places[*(row[x] for x in SERIES[:3])])
    result.table.replace({"nucleus": {"": None}, "interaction": {"": None}}, inplace=True)
    return result


def _doubts(answer: Answer, bound: float) -> list[str]:
    if answer.draws is None:
        return [f"no estimate, as {reason}" for reason in answer.doubts]
    if is_impossible(answer.draws.mean(), bound):
        return [*answer.doubts, f"the estimate is impossible, as it lies above the bound {bound:g}"]
    return list(answer.doubts)
