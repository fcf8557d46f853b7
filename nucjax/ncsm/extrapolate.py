"""From results in finite spaces to estimates of the converged value."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import pandas as pd

from nucjax.errors import InputError
from nucjax.estimates import Basis, Collector, Estimates
from nucjax.ncsm import excitation, selection
from nucjax.ncsm.method import Answer, Method, is_impossible
from nucjax.ncsm.preparation import Preparation
from nucjax.ncsm.registry import Model, find_method
from nucjax.ncsm.series import Series, split_series
from nucjax.readers.reading import Reading, Source, read
from nucjax.table import OBSERVABLES, STATE, UNITS

Item = TypeVar("Item")
Result = TypeVar("Result")


def extrapolate(
    table: Source | Iterable[Source] | Reading,
    model: Model | Sequence[Model] = "default",
    *,
    observable: str | Sequence[str] | None = None,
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
        observable: ``energy``, ``excitation``, ``rp``, ``rn`` or ``rm``, or several of them. By
            default the energies, or the radii of a table that has nothing else.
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
    asked = _observables(observable)
    hint = asked[0] if len(asked) == 1 else None
    reading = table if isinstance(table, Reading) else read(table, columns, hint)
    data = reading.table if nucleus is None else selection.of_nucleus(reading.table, nucleus)
    data = data if nmax is None else selection.up_to(data, nmax)
    warnings, states = list(reading.warnings), [state] if isinstance(state, str) else state
    chosen = selection.with_labels(data, "state", states, reading.warnings) if states else data
    prepared = Preparation(chosen, hw, warnings)

    def job_for(name: str | None) -> _Job:
        rows = selection.with_observable(chosen, name)
        methods = _methods(model, has_radii=(rows["observable"] != "energy").any())
        usable = [x for _, x in _where_possible(prepared, split_series(rows), warnings)]
        if name != "excitation":
            return _Job(name, usable, methods, rows)
        everything = split_series(selection.with_observable(data, name))
        usable, grounds = excitation.with_ground_states(usable, everything)
        warnings.extend(
            f"{lowest.name} is the lowest state, and none is labelled gs, so excitation energies "
            "count from it."
            for lowest in grounds.values()
            if lowest.labels["state"] != "gs"
        )
        methods = [excitation.Excitation(method, grounds, prepared) for method in methods]
        rows = pd.concat(excitation.computed(x, grounds[x.hamiltonian]) for x in usable)
        return _Job(name, usable, methods, rows)

    jobs = [job for _, job in _where_possible(job_for, asked or [None], warnings)]
    used = pd.concat(job.rows for job in jobs).dropna(subset="value")
    result = _estimates(jobs, hw is not None, warnings)
    return replace(result, data=used.drop(columns=["file", "place", "fault"], errors="ignore"))


class _Job(NamedTuple):
    """The work for one observable, or for the table's own where that is None."""

    observable: str | None
    states: list[Series]
    methods: list[Method]
    rows: pd.DataFrame


def _observables(observable: str | Sequence[str] | None) -> list[str]:
    names = [observable] if isinstance(observable, str) else observable or []
    names = list(dict.fromkeys(name.lower() for name in names if name))
    for name in names:
        if name not in ("excitation", *OBSERVABLES):
            raise InputError(
                f"The observable {name!r} is unknown. "
                f"Choose {', '.join(OBSERVABLES)} or excitation."
            )
    return names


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
    work: Callable[[Item], Result], items: Iterable[Item], warnings: list[str]
) -> Iterator[tuple[Item, Result]]:
    """An item that is refused becomes a warning, unless every item is."""
    refusals, succeeded = [], False
    for item in items:
        try:
            result = work(item)
        except InputError as error:
            refusals.append(error)
            warnings.append(f"Left out: {error}")
        else:
            succeeded = True
            yield item, result
    if not succeeded:
        raise refusals[0]


def _estimates(jobs: list[_Job], keep_frequencies: bool, warnings: list[str]) -> Estimates:
    collector = Collector(sum(len(job.methods) * len(x.grid) for job in jobs for x in job.states))

    def collect(job: _Job) -> None:
        for method in job.methods:
            work = partial(method, keep_frequencies=keep_frequencies)
            for series, answers in _where_possible(work, job.states, warnings):
                labels = series.labels | ({"observable": job.observable} if job.observable else {})
                for answer in answers:
                    warnings.extend(_add(collector, series, labels, method, answer))

    list(_where_possible(collect, jobs, warnings))
    states = (tuple(series.labels[x] for x in STATE) for job in jobs for series in job.states)
    places = {labels: index for index, labels in enumerate(dict.fromkeys(states))}
    result = collector.estimates(warnings, order=lambda row: places[*(row[x] for x in STATE)])
    result.table.replace({"nucleus": {"": None}, "interaction": {"": None}}, inplace=True)
    return result


def _add(
    collector: Collector, series: Series, labels: dict[str, str], method: Method, answer: Answer
) -> list[str]:
    """Collect an answer, and return its warnings."""
    bound = series.bounds[answer.nmax] if labels["observable"] == "energy" else math.nan
    row = {"nmax": answer.nmax, "bound": bound, "method": method.name}
    basis = Basis(method.uncertainty(labels), answer.frequencies, answer.skewed)
    collector.add(labels | row | {"unit": UNITS[labels["observable"]]}, answer.draws, basis)
    name = series.name if series.is_energy else f"{series.name}, {labels['observable']}"
    return [f"{name}, {method.name} at Nmax {answer.nmax}: {x}." for x in _doubts(answer, bound)]


def _doubts(answer: Answer, bound: float) -> list[str]:
    if answer.draws is None:
        return [f"no estimate, as {reason}" for reason in answer.doubts]
    if is_impossible(answer.draws.mean(), bound):
        return [*answer.doubts, f"the estimate is impossible, as it lies above the bound {bound:g}"]
    return list(answer.doubts)
