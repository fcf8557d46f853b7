"""Run each method on each state, and gather the answers and their warnings."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import pandas as pd

from nucjax.errors import InputError
from nucjax.estimates import Basis, Collector, Estimates
from nucjax.ncsm.method import Answer, Method, is_impossible
from nucjax.ncsm.series import Series
from nucjax.table import STATE, UNITS

Item = TypeVar("Item")
Result = TypeVar("Result")


class Job(NamedTuple):
    """The work for one observable, or for the table's own where that is None."""

    observable: str | None
    states: list[Series]
    methods: list[Method]
    rows: pd.DataFrame


def where_possible(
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


def estimates_of(jobs: list[Job], keep_frequencies: bool, warnings: list[str]) -> Estimates:
    collector = Collector(sum(len(job.methods) * len(x.grid) for job in jobs for x in job.states))

    def collect(job: Job) -> None:
        for method in job.methods:
            work = partial(method, keep_frequencies=keep_frequencies)
            for series, answers in where_possible(work, job.states, warnings):
                labels = series.labels | ({"observable": job.observable} if job.observable else {})
                for answer in answers:
                    warnings.extend(_add(collector, series, labels, method, answer))

    list(where_possible(collect, jobs, warnings))
    states = (tuple(series.labels[x] for x in STATE) for job in jobs for series in job.states)
    places = {labels: index for index, labels in enumerate(dict.fromkeys(states))}
    result = collector.estimates(warnings, order=lambda row: places[*(row[x] for x in STATE)])
    result.table.replace({"nucleus": {"": None}, "interaction": {"": None}}, inplace=True)
    used = pd.concat(job.rows for job in jobs).dropna(subset="value")
    return replace(result, data=used.drop(columns=["file", "place", "fault"], errors="ignore"))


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
